//! Channel authentication records: who may use a channel, and as which user.

use std::fmt;
use std::net::IpAddr;

use super::{AddressPattern, NameParts, PeerPattern, profile_rank, quoted, wildcard_matches};

/// In USERLIST, every administrator.
pub const PRIVILEGED_USERS: &str = "*MQADMIN";

/// The TYPE of a rule. Among the mapping types, a later variant takes precedence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleType {
    BlockAddress,
    BlockUser,
    #[default]
    AddressMap,
    QMgrMap,
    UserMap,
    PeerMap,
}

const TYPES: [(RuleType, &str); 6] = [
    (RuleType::BlockAddress, "BLOCKADDR"),
    (RuleType::BlockUser, "BLOCKUSER"),
    (RuleType::AddressMap, "ADDRESSMAP"),
    (RuleType::QMgrMap, "QMGRMAP"),
    (RuleType::UserMap, "USERMAP"),
    (RuleType::PeerMap, "SSLPEERMAP"),
];

impl RuleType {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        TYPES.iter().find(|(_, known)| *known == keyword).map(|(kind, _)| *kind)
    }

    pub fn keyword(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// Whether rules of this type map a caller to a user, rather than list users or addresses to block.
    pub fn is_mapping(self) -> bool {
        self >= Self::AddressMap
    }
}

/// USERSRC.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum UserSource {
    /// The caller is refused.
    #[default]
    NoAccess,
    /// The user is whoever it would be without the rule.
    Channel,
    /// The user is this MCAUSER.
    Map(String),
}

/// The other end of a channel, as rules see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Caller {
    pub address: IpAddr,
    /// The user that a client gives.
    pub user: Option<String>,
    /// The name that a queue manager gives.
    pub queue_manager: Option<String>,
    /// The subject of its certificate, or nothing.
    pub subject: NameParts,
    /// The issuer of its certificate, or nothing.
    pub issuer: NameParts,
}

/// One CHLAUTH rule. Fields that its type does not use are empty. `Display` writes the keywords that identify it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChannelRule {
    /// The channels' name, in which `*` is generic.
    pub profile: String,
    /// TYPE.
    pub kind: RuleType,
    pub address: Option<AddressPattern>,
    /// CLNTUSER.
    pub client_user: Option<String>,
    /// QMNAME.
    pub queue_manager: Option<String>,
    /// SSLPEER.
    pub subject: Option<PeerPattern>,
    /// SSLCERTI.
    pub issuer: Option<PeerPattern>,
    /// USERLIST.
    pub users: Vec<String>,
    /// ADDRLIST.
    pub addresses: Vec<AddressPattern>,
    /// USERSRC and MCAUSER.
    pub source: UserSource,
    /// CHCKCLNT, unless it is ASQMGR.
    pub check_client: Option<String>,
    /// `WARN(YES)`: the rule only logs the callers that it would block.
    pub warns: bool,
    /// DESCR.
    pub description: String,
    pub custom: String,
}

/// A keyword of a rule, with its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub keyword: &'static str,
    /// The keyword's value, or the items of its list.
    pub values: Vec<&'a str>,
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = matches!(self.keyword, "TYPE" | "USERSRC" | "CHCKCLNT" | "WARN");
        let values: Vec<_> =
            self.values.iter().map(|value| if is_word { (*value).into() } else { quoted(value) }).collect();
        write!(f, "{}({})", self.keyword, values.join(","))
    }
}

fn present<'a>(fields: impl IntoIterator<Item = (&'static str, Vec<&'a str>)>) -> Vec<Field<'a>> {
    let given = fields.into_iter().filter(|(_, values)| values.iter().any(|value| !value.is_empty()));
    given.map(|(keyword, values)| Field { keyword, values }).collect()
}

impl ChannelRule {
    /// Whether the two rules have the same key (profile, type and callers), so that only one of them can exist.
    pub fn has_key_of(&self, other: &Self) -> bool {
        // No ADDRESS means any.
        let address = |rule: &Self| rule.address.clone().filter(|address| address.text() != "*");
        (&self.profile, self.kind, &self.client_user, &self.queue_manager, &self.subject, &self.issuer)
            == (&other.profile, other.kind, &other.client_user, &other.queue_manager, &other.subject, &other.issuer)
            && address(self) == address(other)
    }

    /// Whether this is a mapping rule that matches the caller. A rule that blocks a host name matches every address,
    /// because any address might be that host's.
    pub fn maps(&self, channel: &str, caller: &Caller) -> bool {
        let named = |pattern: &Option<String>, name: &Option<String>, matches: fn(&str, &str) -> bool| {
            pattern.as_ref().is_none_or(|pattern| name.as_ref().is_some_and(|name| matches(pattern, name)))
        };
        let blocks = self.source == UserSource::NoAccess;
        self.kind.is_mapping()
            && wildcard_matches(&self.profile, channel)
            && self.address.as_ref().is_none_or(|it| it.matches(caller.address) || blocks && it.is_host_name())
            && named(&self.client_user, &caller.user, |a, b| a == b)
            && named(&self.queue_manager, &caller.queue_manager, wildcard_matches)
            && self.subject.as_ref().is_none_or(|pattern| pattern.matches(&caller.subject))
            && self.issuer.as_ref().is_none_or(|pattern| pattern.matches(&caller.issuer))
    }

    /// Of two rules that match a caller, the one with the greater rank applies. In a tie, a rule that blocks wins.
    pub fn rank(&self) -> impl Ord + use<> {
        (
            profile_rank(&self.profile),
            self.kind,
            self.subject.as_ref().map(PeerPattern::rank),
            self.issuer.as_ref().map(PeerPattern::rank),
            self.queue_manager.as_deref().map(profile_rank),
            self.address.as_ref().map(AddressPattern::rank).unwrap_or_default(),
            self.source == UserSource::NoAccess,
        )
    }

    /// Every keyword that has a value, starting with those that identify the rule.
    pub fn fields(&self) -> Vec<Field<'_>> {
        let (source, user) = match &self.source {
            _ if !self.kind.is_mapping() => ("", ""),
            UserSource::NoAccess => ("NOACCESS", ""),
            UserSource::Channel => ("CHANNEL", ""),
            UserSource::Map(user) => ("MAP", user.as_str()),
        };
        let blocks = self.source == UserSource::NoAccess;
        let warn = match (self.warns, blocks) {
            (true, _) => "YES",
            (false, true) => "NO",
            (false, false) => "",
        };
        let effects = present([
            ("USERLIST", self.users.iter().map(String::as_str).collect()),
            ("ADDRLIST", self.addresses.iter().map(AddressPattern::text).collect()),
            ("USERSRC", vec![source]),
            ("MCAUSER", vec![user]),
            ("CHCKCLNT", vec![self.check_client.as_deref().unwrap_or(if blocks { "" } else { "ASQMGR" })]),
            ("WARN", vec![warn]),
            ("DESCR", vec![&self.description]),
            ("CUSTOM", vec![&self.custom]),
        ]);
        [self.key(), effects].concat()
    }

    /// The command that creates this rule, or replaces an existing one.
    pub fn as_mqsc(&self) -> String {
        format!("SET {} ACTION(REPLACE)", spelled(&self.fields()))
    }

    fn key(&self) -> Vec<Field<'_>> {
        present([
            ("CHLAUTH", vec![self.profile.as_str()]),
            ("TYPE", vec![self.kind.keyword()]),
            ("SSLPEER", self.subject.iter().map(PeerPattern::text).collect()),
            ("SSLCERTI", self.issuer.iter().map(PeerPattern::text).collect()),
            ("CLNTUSER", self.client_user.as_deref().into_iter().collect()),
            ("QMNAME", self.queue_manager.as_deref().into_iter().collect()),
            ("ADDRESS", self.address.iter().map(AddressPattern::text).collect()),
        ])
    }
}

fn spelled(fields: &[Field<'_>]) -> String {
    fields.iter().map(Field::to_string).collect::<Vec<_>>().join(" ")
}

impl fmt::Display for ChannelRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spelled(&self.key()))
    }
}

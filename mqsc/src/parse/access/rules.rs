//! Reads SET CHLAUTH and DISPLAY CHLAUTH.

use super::{RULE_FIELDS, Reader, is_generic_name};
use crate::access::{
    AccessAction, AddressPattern, Caller, ChannelRule, PeerPattern, RuleChange, RuleMatch, RuleQuery, RuleType,
    UserSource,
};
use crate::parse::error::{ErrorKind, SyntaxError};

const CHANNEL_NAME_LENGTH: usize = 20;

impl Reader<'_> {
    fn channel(&self) -> Result<String, SyntaxError> {
        let Some([word]) = self.object.values.as_deref() else {
            return Err(self.missing("name", "write one channel's name, or a pattern, in parentheses after CHLAUTH"));
        };
        let name = word.text.trim_end_matches(' ');
        if !is_generic_name(name, "*") || name.len() > CHANNEL_NAME_LENGTH {
            let detail = format!("expected up to {CHANNEL_NAME_LENGTH} letters, digits and the characters . / _ % *");
            return Err(word.error(ErrorKind::BadValue, detail));
        }
        Ok(name.to_owned())
    }

    fn address(&self, keyword: &str, text: &str) -> Result<AddressPattern, SyntaxError> {
        let address = AddressPattern::parse(text).filter(|address| keyword == "ADDRESS" || !address.is_host_name());
        let detail = "expected an IP address or a pattern, such as 192.0.2.1, 192.0.*, 192.0.2.1-8 or 2001:DB8:*";
        address.ok_or_else(|| self.bad(keyword, text, detail))
    }

    fn peer(&self, keyword: &str) -> Result<Option<PeerPattern>, SyntaxError> {
        self.text(keyword).map(|text| PeerPattern::parse(text).map_err(|why| self.bad(keyword, text, why))).transpose()
    }

    pub(super) fn set_rule(&self) -> Result<AccessAction, SyntaxError> {
        let profile = self.channel()?;
        let kind = self.text("TYPE").and_then(RuleType::from_keyword);
        let kind = kind.ok_or_else(|| self.missing("TYPE", "add the rule's type, such as TYPE(ADDRESSMAP)"))?;
        let change = match self.text("ACTION") {
            Some("REPLACE") => RuleChange::Replace,
            Some("REMOVE") => RuleChange::Remove,
            Some("REMOVEALL") => RuleChange::RemoveAll,
            _ => RuleChange::Add,
        };
        self.check_keywords(kind, change)?;
        if kind == RuleType::BlockAddress && profile != "*" {
            return Err(self.bad("CHLAUTH", &profile, "BLOCKADDR is for every channel: write CHLAUTH('*')"));
        }
        let addresses = self.list("ADDRLIST").into_iter().map(|text| self.address("ADDRLIST", &text));
        let is_removal = matches!(change, RuleChange::Remove | RuleChange::RemoveAll);
        let source = if kind.is_mapping() && !is_removal { self.user_source()? } else { UserSource::NoAccess };
        let owned = |keyword| self.text(keyword).map(str::to_owned);
        let rule = ChannelRule {
            address: self.text("ADDRESS").map(|text| self.address("ADDRESS", text)).transpose()?,
            client_user: owned("CLNTUSER"),
            queue_manager: owned("QMNAME"),
            subject: self.peer("SSLPEER")?,
            issuer: self.peer("SSLCERTI")?,
            users: self.list("USERLIST"),
            addresses: addresses.collect::<Result<_, _>>()?,
            check_client: owned("CHCKCLNT").filter(|check| check != "ASQMGR"),
            warns: self.text("WARN") == Some("YES"),
            description: owned("DESCR").unwrap_or_default(),
            custom: owned("CUSTOM").unwrap_or_default(),
            profile,
            kind,
            source,
        };
        if rule.warns && rule.source != UserSource::NoAccess {
            return Err(self.place("WARN").error(ErrorKind::Invalid, "only a rule that blocks can warn instead"));
        }
        Ok(AccessAction::SetChannelRule(Box::new(rule), change))
    }

    /// Refuses a keyword that the rule's type would ignore, because the user probably meant it to narrow the rule.
    fn check_keywords(&self, kind: RuleType, change: RuleChange) -> Result<(), SyntaxError> {
        let (needed, optional) = match kind {
            RuleType::BlockUser => ("USERLIST", ""),
            RuleType::BlockAddress => ("ADDRLIST", ""),
            RuleType::AddressMap => ("ADDRESS", "USERSRC MCAUSER CHCKCLNT"),
            RuleType::UserMap => ("CLNTUSER", "ADDRESS USERSRC MCAUSER CHCKCLNT"),
            RuleType::QMgrMap => ("QMNAME", "ADDRESS USERSRC MCAUSER CHCKCLNT"),
            RuleType::PeerMap => ("SSLPEER", "SSLCERTI ADDRESS USERSRC MCAUSER CHCKCLNT"),
        };
        let all = "USERLIST ADDRLIST ADDRESS CLNTUSER QMNAME SSLPEER SSLCERTI USERSRC MCAUSER CHCKCLNT";
        let is_foreign = |keyword: &&str| *keyword != needed && !optional.split(' ').any(|own| own == *keyword);
        if let Some(keyword) = all.split(' ').filter(is_foreign).find(|keyword| self.has(keyword)) {
            let detail = format!("it does not apply to TYPE({})", kind.keyword());
            return Err(self.place(keyword).error(ErrorKind::Invalid, detail));
        }
        // A list may be replaced by an empty one.
        let may_lack = change == RuleChange::RemoveAll || change == RuleChange::Replace && !kind.is_mapping();
        if !self.has(needed) && !may_lack {
            return Err(self.missing(needed, format!("TYPE({}) needs it", kind.keyword())));
        }
        Ok(())
    }

    fn user_source(&self) -> Result<UserSource, SyntaxError> {
        match (self.text("USERSRC").unwrap_or("MAP"), self.text("MCAUSER")) {
            ("MAP", Some(user)) => Ok(UserSource::Map(user.to_owned())),
            ("MAP", None) => Err(self.missing("MCAUSER", "add MCAUSER('user'), USERSRC(CHANNEL) or USERSRC(NOACCESS)")),
            (_, Some(_)) => Err(self.place("MCAUSER").error(ErrorKind::Invalid, "it goes with USERSRC(MAP)")),
            ("CHANNEL", None) => Ok(UserSource::Channel),
            _ => Ok(UserSource::NoAccess),
        }
    }

    pub(super) fn rule_query(&self) -> Result<RuleQuery, SyntaxError> {
        let name = self.channel()?;
        let matching = match self.text("MATCH") {
            Some("RUNCHECK") if name.contains('*') => {
                return Err(self.bad("CHLAUTH", &name, "MATCH(RUNCHECK) takes one channel's name"));
            }
            Some("RUNCHECK") => RuleMatch::RunCheck(self.caller()?),
            _ if ["ADDRESS", "CLNTUSER", "QMNAME", "SSLPEER", "SSLCERTI"].iter().any(|keyword| self.has(keyword)) => {
                return Err(self.missing("MATCH", "a caller's details go with MATCH(RUNCHECK); to select, use WHERE"));
            }
            Some("EXACT") => RuleMatch::Exact,
            Some("ALL") => RuleMatch::All,
            _ => RuleMatch::Generic,
        };
        let is_field = |keyword: &str| RULE_FIELDS.split(' ').any(|field| field == keyword);
        let filter = match &self.list("WHERE")[..] {
            [] => None,
            [keyword, operator, value] if is_field(keyword) && ["EQ", "LK", "CT", "CTG"].contains(&&**operator) => {
                Some((keyword.clone(), true, value.clone()))
            }
            [keyword, operator, value] if is_field(keyword) && ["NE", "NL", "EX", "EXG"].contains(&&**operator) => {
                Some((keyword.clone(), false, value.clone()))
            }
            _ => {
                let detail = "expected a rule's keyword, one of EQ, NE, LK, NL, CT, EX, CTG and EXG, and a value";
                return Err(self.place("WHERE").error(ErrorKind::Invalid, detail));
            }
        };
        let kind = self.text("TYPE").and_then(RuleType::from_keyword);
        Ok(RuleQuery { name, kind, matching, filter, as_mqsc: self.given.flag("MQSC") })
    }

    fn caller(&self) -> Result<Caller, SyntaxError> {
        let address = self.text("ADDRESS").ok_or_else(|| self.missing("ADDRESS", "add the caller's IP address"))?;
        if self.has("CLNTUSER") == self.has("QMNAME") {
            return Err(self.missing("CLNTUSER", "add either CLNTUSER('user') or QMNAME(name)"));
        }
        let name = |keyword| self.peer(keyword).map(|name| name.map(|name| name.as_name()).unwrap_or_default());
        Ok(Caller {
            address: address.parse().map_err(|_| self.bad("ADDRESS", address, "expected one IP address"))?,
            user: self.text("CLNTUSER").map(str::to_owned),
            queue_manager: self.text("QMNAME").map(str::to_owned),
            subject: name("SSLPEER")?,
            issuer: name("SSLCERTI")?,
        })
    }
}

//! Authority records: what a user or a group may do to the objects that a profile covers.

use std::fmt;

use super::quoted;

/// The profile of the queue manager itself.
pub const QMGR_PROFILE: &str = "self";
/// The profile that holds the authority to create any object of a type.
pub const CLASS_PROFILE: &str = "@class";
/// The profile for every temporary queue that no other profile covers.
pub const TEMPORARY_PROFILE: &str = "@temporary";

bitflags::bitflags! {
    /// A set of authorities, by their names in AUTHADD.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Authority: u32 {
        const ALTUSR = 1;
        const BROWSE = 1 << 1;
        const CHG = 1 << 2;
        const CLR = 1 << 3;
        const CONNECT = 1 << 4;
        const CRT = 1 << 5;
        const DLT = 1 << 6;
        const DSP = 1 << 7;
        const GET = 1 << 8;
        const INQ = 1 << 9;
        const PUT = 1 << 10;
        const PASSALL = 1 << 11;
        const PASSID = 1 << 12;
        const SET = 1 << 13;
        const SETALL = 1 << 14;
        const SETID = 1 << 15;
        const CTRL = 1 << 16;
        const CTRLX = 1 << 17;
        const PUB = 1 << 18;
        const SUB = 1 << 19;
        const RESUME = 1 << 20;
        const SYSTEM = 1 << 21;
    }
}

impl Authority {
    /// The authorities that an AUTHADD keyword grants on a type of object. ALL, as in IBM MQ, leaves out CRT.
    pub fn named(word: &str, resource: Resource) -> Self {
        let administration = Self::CHG | Self::CLR | Self::DLT | Self::DSP | Self::CTRL | Self::CTRLX;
        match word {
            "ALL" => resource.authorities(),
            "ALLADM" => resource.authorities() & administration,
            "ALLMQI" => resource.authorities() - administration - Self::SYSTEM,
            _ => Self::from_name(word).unwrap_or_default(),
        }
    }

    /// These authorities, plus the context authorities that they imply.
    #[must_use]
    pub fn with_implied(mut self) -> Self {
        if self.contains(Self::SETALL) {
            self |= Self::SETID | Self::PASSALL;
        }
        if self.intersects(Self::SETID | Self::PASSALL) {
            self |= Self::PASSID;
        }
        self
    }
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter_names().map(|(name, _)| name).collect();
        f.write_str(&if names.is_empty() { "NONE".into() } else { names.join(",") })
    }
}

/// The OBJTYPE of an authority record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    QMgr,
    Queue,
    Topic,
    Channel,
    ClientChannel,
    AuthInfo,
    CommInfo,
    Listener,
    NameList,
    Process,
    RemoteQMgr,
    Service,
}

/// Each type's keyword, and the authorities that mean something for it besides CHG, DLT and DSP.
const RESOURCES: [(Resource, &str, &str); 12] = [
    (Resource::QMgr, "QMGR", "ALTUSR CONNECT INQ SET SETALL SETID CTRL SYSTEM"),
    (Resource::Queue, "QUEUE", "BROWSE CLR GET INQ PUT PASSALL PASSID SET SETALL SETID"),
    (Resource::Topic, "TOPIC", "CLR PASSALL PASSID SETALL SETID CTRL PUB SUB RESUME"),
    (Resource::Channel, "CHANNEL", "CTRL CTRLX"),
    (Resource::ClientChannel, "CLNTCONN", ""),
    (Resource::AuthInfo, "AUTHINFO", "INQ"),
    (Resource::CommInfo, "COMMINFO", ""),
    (Resource::Listener, "LISTENER", "CTRL"),
    (Resource::NameList, "NAMELIST", "INQ"),
    (Resource::Process, "PROCESS", "INQ SET"),
    (Resource::RemoteQMgr, "RQMNAME", "PUT PASSALL PASSID SETALL SETID"),
    (Resource::Service, "SERVICE", "CTRL"),
];

impl Resource {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        RESOURCES.iter().find(|(_, known, _)| *known == keyword).map(|(resource, ..)| *resource)
    }

    pub fn keyword(self) -> &'static str {
        RESOURCES[self as usize].1
    }

    fn authorities(self) -> Authority {
        let own = RESOURCES[self as usize].2.split_whitespace().filter_map(Authority::from_name);
        own.chain([Authority::CHG | Authority::DLT | Authority::DSP]).collect()
    }
}

/// Whom a record is for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entity {
    Principal(String),
    /// Every user of a group.
    Group(String),
}

impl Entity {
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Principal(name) => ("PRINCIPAL", name),
            Self::Group(name) => ("GROUP", name),
        }
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (keyword, name) = self.parts();
        write!(f, "{keyword}({})", quoted(name))
    }
}

/// One authority record. `Display` writes the keywords that identify it in a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthorityRecord {
    pub resource: Resource,
    /// The objects' name, which may be generic.
    pub profile: String,
    pub entity: Entity,
    pub authority: Authority,
}

impl AuthorityRecord {
    /// The command that creates this record, or replaces an existing one.
    pub fn as_mqsc(&self) -> String {
        format!("SET {self} AUTHRMV(ALL) AUTHADD({})", self.authority)
    }
}

impl fmt::Display for AuthorityRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AUTHREC PROFILE({}) OBJTYPE({}) {}", quoted(&self.profile), self.resource.keyword(), self.entity)
    }
}

//! Channel authentication records and authority records, whose keywords are not in the attribute table.

use super::families::MqscForm::{Choice, Choices, List, Value};
use super::families::{CHANNEL_NAME, Family, NO_YES, Spellings, Words, family};

pub(super) const ENTITY_NAME: i32 = 3068;
pub(super) const ENTITY_TYPE: i32 = 1118;
pub(super) const ENTITY_TYPES: Words = &[("PRINCIPAL", 1), ("GROUP", 2)];
pub(super) const AUTH_OPTIONS: i32 = 1228;
pub(super) const PROFILE_NAME: i32 = 3067;

/// `MQAUTHOPT_*`.
pub(super) const ENTITY_SET: i32 = 0x02;
pub(super) const NAME_EXPLICIT: i32 = 0x10;
pub(super) const NAME_AS_WILDCARD: i32 = 0x40;

pub(super) const CHLAUTH: Family = family("CHLAUTH", CHANNEL_NAME, 1355).by(RULE);
pub(super) const AUTHREC: Family = family("AUTHREC", 0, 1114).by(RECORD);
pub(super) const ENTAUTH: Family = family("ENTAUTH", 0, 1114).by(RECORD);

const RULE_TYPES: Words = &[
    ("", 0),
    ("BLOCKUSER", 1),
    ("BLOCKADDR", 2),
    ("SSLPEERMAP", 3),
    ("ADDRESSMAP", 4),
    ("USERMAP", 5),
    ("QMGRMAP", 6),
];

/// The parameters of the CHLAUTH commands, and of the responses to an inquiry.
pub(super) const RULE: Spellings = &[
    (CHANNEL_NAME, Value("CHLAUTH")),
    (1352, Choice("TYPE", RULE_TYPES)),
    (1086, Choice("ACTION", &[("ADD", 5), ("REPLACE", 6), ("REMOVE", 7), ("REMOVEALL", 8)])),
    (1637, Choice("MATCH", &[("GENERIC", 0), ("RUNCHECK", 1), ("EXACT", 2), ("ALL", 3)])),
    (1638, Choice("USERSRC", &[("MAP", 0), ("NOACCESS", 1), ("CHANNEL", 2)])),
    (1639, Choice("WARN", NO_YES)),
    (258, Choice("CHCKCLNT", &[("REQDADM", 2), ("REQUIRED", 3), ("ASQMGR", 4)])),
    (3506, Value("ADDRESS")),
    (3566, List("ADDRLIST")),
    (3567, Value("CLNTUSER")),
    (3568, List("USERLIST")),
    (3527, Value("MCAUSER")),
    (2017, Value("QMNAME")),
    (3545, Value("SSLPEER")),
    (2130, Value("SSLCERTI")),
    (2118, Value("DESCR")),
    (2119, Value("CUSTOM")),
    (2027, Value("ALTDATE")),
    (2028, Value("ALTTIME")),
];

pub(super) const RECORD: Spellings = &[
    (PROFILE_NAME, Value("PROFILE")),
    (3046, Value("OBJNAME")),
    (1016, Choice("OBJTYPE", OBJECT_TYPES)),
    (3065, List("PRINCIPAL")),
    (3066, List("GROUP")),
    (ENTITY_NAME, Value("ENTITY")),
    (ENTITY_TYPE, Choice("ENTTYPE", ENTITY_TYPES)),
    (1115, Choices("AUTHLIST", AUTHORITIES)),
    (1116, Choices("AUTHADD", AUTHORITIES)),
    (1117, Choices("AUTHRMV", AUTHORITIES)),
    (3069, Value("SERVCOMP")),
    (1423, Choice("IGNSTATE", NO_YES)),
];

const OBJECT_TYPES: Words = &[
    ("QUEUE", 1),
    ("NAMELIST", 2),
    ("PROCESS", 3),
    ("QMGR", 5),
    ("CHANNEL", 6),
    ("AUTHINFO", 7),
    ("TOPIC", 8),
    ("COMMINFO", 9),
    ("LISTENER", 11),
    ("SERVICE", 12),
    ("", 1001),
    ("CLNTCONN", 1014),
    ("RQMNAME", 1017),
];

const AUTHORITIES: Words = &[
    ("ALLMQI", -3),
    ("ALLADM", -2),
    ("ALL", -1),
    ("NONE", 0),
    ("ALTUSR", 1),
    ("BROWSE", 2),
    ("CHG", 3),
    ("CLR", 4),
    ("CONNECT", 5),
    ("CRT", 6),
    ("DLT", 7),
    ("DSP", 8),
    ("GET", 9),
    ("INQ", 10),
    ("PUT", 11),
    ("PASSALL", 12),
    ("PASSID", 13),
    ("SET", 14),
    ("SETALL", 15),
    ("SETID", 16),
    ("CTRL", 17),
    ("CTRLX", 18),
    ("PUB", 19),
    ("SUB", 20),
    ("RESUME", 21),
    ("SYSTEM", 22),
];

//! The names of properties. A handle keeps each name in full, with the MQRFH2 folder that it goes in: `usr.colour`.

use mqwire::Reason;

use crate::{mq, require};

/// How the name of each field of the descriptor begins.
pub(crate) const DESCRIPTOR: &str = "Root.MQMD.";
const USER_FOLDER: &str = "usr.";
const MAX_NAME_LENGTH: usize = mq::MQ_MAX_PROPERTY_NAME_LENGTH as usize;
const KEYWORDS: [&str; 11] = ["NULL", "TRUE", "FALSE", "NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE"];
const SETTABLE_JMS_NAMES: [&str; 5] = ["JMSCorrelationID", "JMSReplyTo", "JMSType", "JMSXGroupID", "JMSXGroupSeq"];

/// Each synonym, with the property that it stands for, and the field of the descriptor that serves without that.
const SYNONYMS: [(&str, &str, &str); 23] = [
    ("JMSCorrelationID", "jms.Cid", "CorrelId"),
    ("JMSDeliveryMode", "jms.Dlv", "Persistence"),
    ("JMSDestination", "jms.Dst", ""),
    ("JMSExpiration", "jms.Exp", "Expiry"),
    ("JMSMessageID", "", "MsgId"),
    ("JMSPriority", "jms.Pri", "Priority"),
    ("JMSRedelivered", "", "BackoutCount"),
    ("JMSReplyTo", "jms.Rto", "ReplyToQ"),
    ("JMSTimestamp", "jms.Tms", ""),
    ("JMSType", "mcd.Type", ""),
    ("JMSXAppID", "", "PutApplName"),
    ("JMSXGroupID", "jms.Gid", "GroupId"),
    ("JMSXGroupSeq", "jms.Seq", "MsgSeqNumber"),
    ("JMSXUserID", "", "UserIdentifier"),
    ("MQIsRetained", "mqps.Ret", ""),
    ("MQPubFormat", "mqps.Fmt", ""),
    ("MQPubLevel", "mqps.Pbl", ""),
    ("MQPubOptions", "mqps.Pub", ""),
    ("MQPubSeqNum", "mqps.Seq", ""),
    ("MQPubStrIntData", "mqps.Sid", ""),
    ("MQPubTime", "mqps.Pts", ""),
    ("MQSubUserData", "mqps.Sud", ""),
    ("MQTopicString", "mqps.Top", ""),
];

pub(crate) fn folder_of(full: &str) -> &str {
    full.split('.').next().unwrap_or_default()
}

/// The full names that an application's name may stand for, the likeliest first. There is at least one.
pub(crate) fn meanings(name: &str) -> Vec<String> {
    match SYNONYMS.iter().find(|(synonym, ..)| *synonym == name) {
        Some(&(_, full, "")) => vec![full.into()],
        Some(&(_, "", field)) => vec![[DESCRIPTOR, field].concat()],
        Some(&(_, full, field)) => vec![full.into(), [DESCRIPTOR, field].concat()],
        // JMS keeps a name that has dots in `usr` too.
        None if name.contains('.') => vec![name.into(), [USER_FOLDER, name].concat()],
        None => vec![[USER_FOLDER, name].concat()],
    }
}

/// The name by which an application is told of a property.
pub(crate) fn shown(full: &str) -> &str {
    let synonym = SYNONYMS.iter().find(|(_, meaning, _)| *meaning == full).map(|(synonym, ..)| *synonym);
    synonym.or_else(|| full.strip_prefix(USER_FOLDER)).unwrap_or(full)
}

/// Whether a property matches `start` and a wildcard. The descriptor's fields match only if they are asked for.
pub(crate) fn starts_with(full: &str, start: &str) -> bool {
    (full.starts_with(start) || shown(full).starts_with(start))
        && (!full.starts_with(DESCRIPTOR) || start.starts_with("Root."))
}

pub(crate) fn check_length(name: &str) -> Result<(), Reason> {
    require((1..=MAX_NAME_LENGTH).contains(&name.len()), mq::MQRC_PROPERTY_NAME_LENGTH_ERR)
}

/// Checks the name of a property that is to be set. Without validation it need only be one that XML can carry.
pub(crate) fn check(name: &str, validates: bool) -> Result<(), Reason> {
    let is_allowed = |c: char| c.is_alphanumeric() || "_$".contains(c) || !validates && "-:".contains(c);
    let is_well_formed = name.split('.').all(|part| !part.is_empty() && part.chars().all(is_allowed));
    let own = name.strip_prefix(USER_FOLDER).unwrap_or(name);
    let is_reserved = own.starts_with("JMS") && !SETTABLE_JMS_NAMES.contains(&name)
        || KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(own))
        || name.starts_with(|c: char| c.is_numeric());
    require(is_well_formed && !(validates && is_reserved), mq::MQRC_PROPERTY_NAME_ERROR)
}

/// Whether one name is that of a group which holds the other. A property can't be both.
pub(crate) fn are_nested(one: &str, other: &str) -> bool {
    let holds = |group: &str, member: &str| member.strip_prefix(group).is_some_and(|rest| rest.starts_with('.'));
    holds(one, other) || holds(other, one)
}

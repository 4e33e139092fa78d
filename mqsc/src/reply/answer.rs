//! A command's result, both as MQSC text and as values, so that PCF and JSON never have to parse the text.

use super::Message;
use crate::{Attrs, ErrorKind, Subject, Value};

/// The whole reply to a command. Iterating gives its lines.
#[derive(Clone, Debug)]
pub struct Answer {
    /// The text, as the command queue sends it.
    pub lines: Vec<String>,
    /// The result from the member that received the command.
    pub own: Part,
    /// The result from each member, if the command was routed to several members or to another one.
    pub members: Vec<Part>,
    /// Whether the command was routed to update the members' copies of a GROUP object, rather than by CMDSCOPE.
    pub is_generated: bool,
}

impl Answer {
    /// Every part, the receiving member's first.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        [&self.own].into_iter().chain(&self.members)
    }

    /// Whether any object, status or rule was shown.
    pub fn shows_anything(&self) -> bool {
        self.parts().any(|part| !part.items.is_empty() || !part.records.is_empty())
    }

    /// The first part that failed.
    pub fn failed(&self) -> Option<&Part> {
        self.parts().find(|part| part.failure.is_some())
    }
}

impl IntoIterator for Answer {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.lines.into_iter()
    }
}

/// One member's result.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Part {
    pub member: String,
    /// The objects or statuses that it showed.
    pub items: Vec<Item>,
    /// The CHLAUTH or AUTHREC records that it showed, as keywords with their values.
    pub records: Vec<Vec<(String, String)>>,
    /// The rows of a report such as DISPLAY GROUP's. They have no keywords, so each value has its PCF selector.
    pub figures: Vec<Vec<(i32, Value)>>,
    /// Its lines other than those for items.
    pub messages: Vec<String>,
    /// Whether it was asked to show something, and nothing matched.
    pub found_nothing: bool,
    /// If it failed, the `MQRC_*` or `MQRCCF_*` code of the first cause.
    pub failure: Option<i32>,
}

/// An object or a status, as shown.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Item {
    pub subject: Subject,
    pub name: String,
    /// The attributes that were asked for.
    pub attrs: Attrs,
}

impl Item {
    /// The keyword under which DISPLAY gives its name.
    pub fn keyword(&self) -> &'static str {
        super::message::object_layout(self.subject).1
    }
}

/// `MQRC_NOT_AUTHORIZED`.
pub(super) const NOT_AUTHORIZED: i32 = 2035;

/// The reason code of a failure that this message reports.
pub(super) fn reason_of(message: Message) -> i32 {
    match message {
        Message::NotAuthorized => NOT_AUTHORIZED,
        Message::HasMessages => 2055,                         // Q_NOT_EMPTY
        Message::NotFound | Message::NotFoundInGroup => 2085, // UNKNOWN_OBJECT_NAME
        Message::Unavailable => 2102,                         // RESOURCE_PROBLEM
        Message::Unsupported => 2298,                         // FUNCTION_NOT_SUPPORTED
        Message::NoneFound => 3200,                           // NONE_FOUND
        Message::NotAllowed => 3203,                          // PARM_CONFLICT
        Message::Limit => 3209,                               // OBJECT_LIMIT_EXCEEDED
        Message::NeedsForce => 3210,                          // OBJECT_OPEN_FORCE
        Message::ScopeFailed => 3225,                         // COMMAND_SCOPE_ERROR
        Message::BadValue => 3229,                            // PARM_VALUE_ERROR
        Message::StructureBusy
        | Message::NotFailed
        | Message::NeverUsed
        | Message::NotRecoverable
        | Message::StructureWorkFailed => 3236, // CF_STRUC_ERROR
        Message::AlreadyFailed => 3351,                       // CF_STRUC_ALREADY_FAILED
        Message::AlreadyExists => 4001,                       // OBJECT_ALREADY_EXISTS
        Message::WrongType => 4002,                           // OBJECT_WRONG_TYPE
        Message::InUse => 4004,                               // OBJECT_OPEN
        Message::ChannelFailed => 4030,                       // PING_ERROR
        _ => 3008,                                            // COMMAND_FAILED
    }
}

/// The reason code of a command that could not be parsed.
pub(super) fn syntax_reason(kind: ErrorKind) -> i32 {
    match kind {
        ErrorKind::Invalid => 3097, // PARM_SYNTAX_ERROR
        ErrorKind::Missing => 3228, // PARM_MISSING
        ErrorKind::Repeated => reason_of(Message::NotAllowed),
        ErrorKind::BadValue => reason_of(Message::BadValue),
        ErrorKind::Unsupported => reason_of(Message::Unsupported),
    }
}

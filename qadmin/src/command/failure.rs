//! Why a valid command did not work.

use mqsc::{Disposition, Message, ObjectType, Reply};
use mqwire::Reason;
use qcatalog::Object;
use qstore::MqError;

/// A command's failure, as its reply will give it.
#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub message: Message,
    pub text: String,
    /// What the user can do about it.
    pub hint: Option<String>,
    /// The reason code for an MQI call that needed the change, such as the MQOPEN of a model queue.
    pub reason: Reason,
    /// Whether PCF gives that reason too, in place of the one that goes with the message.
    pub is_reported: bool,
}

impl Failure {
    pub fn new(message: Message, text: impl Into<String>) -> Self {
        let reason = match message {
            Message::AlreadyExists | Message::WrongType => Reason::OBJECT_ALREADY_EXISTS,
            Message::Limit => Reason::RESOURCE_PROBLEM,
            // Opening a model queue can otherwise fail only for want of a suitable structure.
            _ => Reason::CF_STRUC_ERROR,
        };
        Self { message, text: text.into(), hint: None, reason, is_reported: false }
    }

    /// Gives the failure a reason code that is more exact than its message's.
    pub fn because(self, reason: Reason) -> Self {
        Self { reason, is_reported: true, ..self }
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self.message, Message::NotFound | Message::NotFoundInGroup)
    }

    pub fn not_allowed(text: impl Into<String>) -> Self {
        Self::new(Message::NotAllowed, text)
    }

    pub fn unavailable(text: impl Into<String>) -> Self {
        Self::new(Message::Unavailable, text)
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The failure of an attempt to change, empty or delete this object.
    pub fn on(object: &Object, error: MqError) -> Self {
        let (message, state) = match error.reason {
            Reason::OBJECT_IN_USE => (Message::InUse, "IS CURRENTLY IN USE"),
            Reason::Q_NOT_EMPTY => (Message::HasMessages, "HAS MESSAGES ASSOCIATED WITH IT"),
            _ => return error.into(),
        };
        Self { reason: error.reason, ..Self::new(message, format!("{} {state}", label(object))).hint(error.detail) }
    }

    pub fn report(self, reply: &mut Reply) {
        if self.is_reported {
            reply.fail_with(self.reason.0);
        }
        reply.fail(self.message, self.text);
        if let Some(hint) = self.hint {
            reply.say(Message::Note, hint);
        }
    }
}

impl From<MqError> for Failure {
    fn from(MqError { reason, detail }: MqError) -> Self {
        if reason == qstore::LOCKOUT_REFUSED {
            return Self { reason, ..Self::new(Message::InUse, detail) };
        }
        Self {
            reason,
            is_reported: reason != Reason::CF_STRUC_ERROR,
            ..Self::unavailable(format!("{reason}: {detail}"))
        }
    }
}

impl From<db2shim::Error> for Failure {
    fn from(error: db2shim::Error) -> Self {
        MqError::from(error).into()
    }
}

impl From<Failure> for MqError {
    fn from(Failure { text, hint, reason, .. }: Failure) -> Self {
        Self { reason, detail: hint.map_or(text.clone(), |hint| format!("{text}. {hint}")) }
    }
}

/// An object as z/OS's messages name it: `QLOCAL (Q1) QSGDISP(SHARED)`.
pub(super) fn label(object: &Object) -> String {
    label_of(object.kind, &object.name, object.disposition)
}

pub(super) fn label_of(kind: ObjectType, name: &str, disposition: Disposition) -> String {
    if kind.has_disposition() { format!("{kind} ({name}) QSGDISP({disposition})") } else { format!("{kind} ({name})") }
}

pub(super) fn not_found(what: impl std::fmt::Display) -> Failure {
    Failure::new(Message::NotFoundInGroup, format!("{what} WAS NOT FOUND"))
}

pub(super) fn already_exists(object: &Object) -> Failure {
    Failure::new(Message::AlreadyExists, format!("{} ALREADY EXISTS", label(object)))
}

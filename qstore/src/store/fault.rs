//! Failures on which a call is retried: a stale definition, a shut list, a structure being rebuilt.

use cfstruct::Refusal;
use mqwire::Reason;

use super::{Binding, Queue};
use crate::error::MqError;

/// Why one attempt at a call failed.
pub enum Fault {
    /// A retry would not help: the call fails with this error.
    Final(MqError),
    /// The queue's definition has changed (storage rule 19).
    Stale(Binding),
    /// The queue's list is shut for a change, which may have been abandoned.
    Shut(cfstruct::ListRef),
    /// The structure has failed or is busy with a recovery, so the call should try again shortly.
    Unsettled,
}

impl From<MqError> for Fault {
    fn from(error: MqError) -> Self {
        Self::Final(error)
    }
}

/// For operations that name no list.
impl From<cfstruct::Error> for Fault {
    fn from(error: cfstruct::Error) -> Self {
        match error {
            cfstruct::Error::Failed | cfstruct::Error::Refused(Refusal::Busy) => Self::Unsettled,
            other => MqError::new(Reason::UNEXPECTED_ERROR, other.to_string()).into(),
        }
    }
}

impl Queue {
    /// Converts the error of an operation on this queue's list.
    pub fn fault(&self, error: cfstruct::Error) -> Fault {
        let name = &self.object.name;
        let refuse = |reason, detail: String| Fault::Final(MqError::new(reason, detail));
        match error {
            cfstruct::Error::Refused(Refusal::Stale) => Fault::Stale(self.binding.clone()),
            cfstruct::Error::Refused(Refusal::Closed) => Fault::Shut(self.list),
            cfstruct::Error::Refused(Refusal::Deleted) => MqError::deleted(&self.object).into(),
            cfstruct::Error::Refused(Refusal::InUse) => {
                refuse(Reason::OBJECT_IN_USE, format!("queue {name} is in use"))
            }
            cfstruct::Error::Refused(Refusal::NotEmpty) => {
                refuse(Reason::Q_NOT_EMPTY, format!("queue {name} holds messages, committed or not"))
            }
            cfstruct::Error::Refused(Refusal::ListFull) => {
                refuse(Reason::Q_FULL, format!("queue {name} is at its MAXDEPTH({})", self.object.queue().max_depth))
            }
            other => other.into(),
        }
    }
}

/// Why a series of puts stopped short.
pub struct Refused {
    /// How many of them, from the first, were put.
    pub accepted: usize,
    pub fault: Fault,
}

impl<T: Into<Fault>> From<T> for Refused {
    fn from(fault: T) -> Self {
        Self { accepted: 0, fault: fault.into() }
    }
}

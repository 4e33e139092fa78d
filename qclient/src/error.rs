//! Why a call failed, and whether it may have taken effect all the same.

use mqwire::Reason;
use mqwire::protocol::XaCode;

/// A failed call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No connection was made.
    #[error("cannot connect to {address}: {reason}{}", in_brackets(detail))]
    #[non_exhaustive]
    Connect {
        /// The address that answered, or all of them if none did.
        address: String,
        /// The user that was given, if any.
        user: Option<String>,
        /// The reason code.
        reason: Reason,
        /// What happened, in words.
        detail: String,
    },
    /// The call was refused. The connection can still be used.
    #[error("{call}{} failed: {reason}", of(object))]
    Refused {
        /// The call, such as `MQPUT`.
        call: &'static str,
        /// The object that it was for, or an empty string.
        object: String,
        /// The reason code.
        reason: Reason,
    },
    /// An XA call returned a code other than `XA_OK`. The connection can still be used.
    #[error("{call}{} returned {code}", of(object))]
    Xa {
        /// The call, such as `xa_commit`.
        call: &'static str,
        /// The branch that it was for, or an empty string.
        object: String,
        /// The code that it returned.
        code: XaCode,
    },
    /// The connection is gone, and the call had no lasting effect: its unit of work is backed out.
    #[error("{call}{} failed: {}{}", of(object), Reason::CONNECTION_BROKEN, in_brackets(detail))]
    Broken {
        /// The call, such as `MQGET`.
        call: &'static str,
        /// The object that it was for, or an empty string.
        object: String,
        /// What happened, in words.
        detail: String,
    },
    /// No answer came, and the call may have taken effect. Connect again, and find out before repeating it.
    #[error("the outcome of {call}{} is unknown: {}{}", of(object), Reason::CONNECTION_BROKEN, in_brackets(detail))]
    OutcomeUnknown {
        /// The call, such as `MQCMIT`.
        call: &'static str,
        /// The object that it was for, or an empty string.
        object: String,
        /// What happened, in words.
        detail: String,
    },
    /// The socket broke during a call that may have taken effect, and the client is
    /// [reconnecting](crate::Connector::reconnect). Find out before repeating the call.
    #[error("the outcome of {call}{} is unknown: {}", of(object), Reason::CALL_INTERRUPTED)]
    #[non_exhaustive]
    Interrupted {
        /// The call, such as `MQCMIT`.
        call: &'static str,
        /// The object that it was for, or an empty string.
        object: String,
    },
}

impl Error {
    /// The reason code that an MQI application would get.
    pub fn reason(&self) -> Reason {
        match self {
            Self::Connect { reason, .. } | Self::Refused { reason, .. } => *reason,
            Self::Broken { .. } | Self::OutcomeUnknown { .. } => Reason::CONNECTION_BROKEN,
            Self::Interrupted { .. } => Reason::CALL_INTERRUPTED,
            Self::Xa { code: XaCode::ROLLED_BACK, .. } => Reason::BACKED_OUT,
            Self::Xa { code: XaCode::RETRY | XaCode::UNAVAILABLE, .. } => Reason::RESOURCE_PROBLEM,
            Self::Xa { .. } => Reason::ENVIRONMENT_ERROR,
        }
    }

    /// The object that the call was for, or an empty string.
    pub fn object(&self) -> &str {
        match self {
            Self::Connect { .. } => "",
            Self::Refused { object, .. }
            | Self::Xa { object, .. }
            | Self::Broken { object, .. }
            | Self::Interrupted { object, .. }
            | Self::OutcomeUnknown { object, .. } => object,
        }
    }
}

fn of(object: &str) -> String {
    if object.is_empty() { String::new() } else { format!(" of {object}") }
}

fn in_brackets(detail: &str) -> String {
    if detail.is_empty() { String::new() } else { format!(" [{detail}]") }
}

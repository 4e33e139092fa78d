//! The MQMD's report options: which reports a message asks for.

use mqwire::constants::{feedback, format, msg_type, report};
use mqwire::{Md, Reason};
use qstore::MqError;

use super::require;

/// What has happened to a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Arrival,
    Delivery,
    Expiry,
    /// A channel could not deliver it.
    Exception(Reason),
}

impl Event {
    /// The options that ask for its report: bare, with data, and with full data.
    pub(super) fn options(self) -> [i32; 3] {
        match self {
            Self::Arrival => [report::COA, report::COA_WITH_DATA, report::COA_WITH_FULL_DATA],
            Self::Delivery => [report::COD, report::COD_WITH_DATA, report::COD_WITH_FULL_DATA],
            Self::Expiry => [report::EXPIRATION, report::EXPIRATION_WITH_DATA, report::EXPIRATION_WITH_FULL_DATA],
            Self::Exception(_) => [report::EXCEPTION, report::EXCEPTION_WITH_DATA, report::EXCEPTION_WITH_FULL_DATA],
        }
    }

    pub(super) fn feedback(self) -> i32 {
        match self {
            Self::Arrival => feedback::COA,
            Self::Delivery => feedback::COD,
            Self::Expiry => feedback::EXPIRATION,
            Self::Exception(reason) => reason.0,
        }
    }

    pub fn is_asked_for(self, md: &Md) -> bool {
        md.report & self.options()[0] != 0
    }

    /// Whether to send this report. A message with an MQDLH or MQXQH is not at its destination, so gets no COA or COD.
    pub(super) fn is_reported(self, md: &Md) -> bool {
        let is_astray = || matches!(md.format.as_str(), format::DEAD_LETTER_HEADER | format::XMIT_Q_HEADER);
        self.is_asked_for(md) && (matches!(self, Self::Expiry | Self::Exception(_)) || !is_astray())
    }
}

/// Checks a put's report options.
pub(crate) fn check(md: &Md) -> Result<(), MqError> {
    let kinds = [Event::Arrival, Event::Delivery, Event::Expiry, Event::Exception(Reason::NONE)].map(Event::options);
    let is_one_of = |options: &[i32; 3]| md.report & options[2] == 0 || options.contains(&(md.report & options[2]));
    let is_valid = md.report & report::REJECT_UNSUP_MASK == 0 && kinds.iter().all(is_one_of);
    require(is_valid, Reason::REPORT_OPTIONS_ERROR, "the report options are unknown")?;
    let answered = report::COA | report::COD | report::EXPIRATION | report::EXCEPTION | report::PAN | report::NAN;
    let wants_answer = md.msg_type == msg_type::REQUEST || md.report & answered != 0;
    require(
        !wants_answer || !md.reply_to_q.is_empty(),
        Reason::MISSING_REPLY_TO_Q,
        "the message needs a reply-to queue",
    )
}

//! Turns the reply to a call into its result.

use std::time::Duration;

use mqwire::Reason;
use mqwire::constants::NAME_LENGTH;
use mqwire::protocol::{self, Call, Completion, Flow, Verb};

use crate::link::Lost;
use crate::{Error, Message};

/// What is needed to report a call's failure.
pub(crate) struct Context {
    call: &'static str,
    object: String,
    /// Whether the call's effect would survive a broken connection, so that a lost reply leaves its outcome unknown.
    lasting: bool,
    /// How long the call may wait in the member, as a get does for a message. `None` is for ever.
    pub wait: Option<Duration>,
}

impl Context {
    pub fn new(call: &'static str, object: &str) -> Self {
        Self { call, object: object.to_owned(), lasting: false, wait: Some(Duration::ZERO) }
    }

    pub fn lasting(self, lasting: bool) -> Self {
        Self { lasting, ..self }
    }

    pub fn waiting(self, wait: Option<Duration>) -> Self {
        Self { wait, ..self }
    }

    /// Returns the reply to one call, or an error if the call failed or the reply was lost.
    pub fn reply(&self, reply: Result<Flow, Lost>) -> Result<Call, Error> {
        match reply.map_err(|lost| self.lost(lost))? {
            Flow::Reply(call) if call.reason == Reason::CALL_INTERRUPTED => {
                Err(Error::Interrupted { call: self.call, object: self.object.clone() })
            }
            Flow::Reply(call) if call.completion == Completion::Failed => Err(self.refused(call.reason)),
            Flow::Reply(call) => Ok(call),
            _ => Err(self.wrong_reply()),
        }
    }

    /// The message in the reply to a get.
    pub fn message(&self, reply: Call) -> Result<Message, Error> {
        let warning = warning(&reply);
        let Verb::Get(got) = reply.verb else { return Err(self.wrong_reply()) };
        let protocol::Get { md, gmo, length, data } = *got;
        Ok(Message { md, body: data, length, token: gmo.msg_token, queue: gmo.resolved_q_name, warning })
    }

    /// Refuses names that are too long: truncated to fit its field, a name could match another object.
    pub fn check_names<const N: usize>(&self, names: [&str; N]) -> Result<(), Error> {
        let fit = names.iter().all(|name| name.len() <= NAME_LENGTH);
        if fit { Ok(()) } else { Err(self.refused(Reason::OBJECT_NAME_ERROR)) }
    }

    pub fn refused(&self, reason: Reason) -> Error {
        Error::Refused { call: self.call, object: self.object.clone(), reason }
    }

    pub fn lost(&self, Lost { sent, detail, .. }: Lost) -> Error {
        let (call, object) = (self.call, self.object.clone());
        match sent && self.lasting {
            true => Error::OutcomeUnknown { call, object, detail },
            false => Error::Broken { call, object, detail },
        }
    }

    pub fn wrong_reply(&self) -> Error {
        self.lost(Lost::wrong_reply())
    }
}

pub(crate) fn warning(reply: &Call) -> Option<Reason> {
    (reply.completion == Completion::Warning).then_some(reply.reason)
}

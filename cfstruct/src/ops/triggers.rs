//! The state that members need for triggering. Each query also has the list publish its next arrivals.

use bytes::BufMut;

use super::ListRef;
use crate::operation::Op;
use crate::{Error, Link, ListId};

/// A list as triggering by FIRST or DEPTH sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TriggerState {
    /// The messages of sufficient priority that can be got.
    pub messages: u64,
    /// Rises when `messages` goes from 0 to 1, and when a handle for input closes.
    pub round: u64,
    pub total_puts: u64,
    pub inputs: u64,
    pub is_exclusive: bool,
}

/// Why a list may need triggers beyond those for its arrivals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retrigger {
    None,
    /// The queue's trigger attributes have changed. It needs one trigger, unless a claim was made under this
    /// definition.
    Definition,
    /// A trigger monitor has started. The queue needs one trigger.
    Monitor,
    /// Triggers may have been lost. The queue needs one for each message.
    Loss,
}

/// Trigger messages that the caller is to write. They pass to another member unless it reports back within seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Claim {
    pub count: u64,
    serial: u64,
}

impl Link {
    /// Messages count if their rank is below `ranks`.
    pub async fn trigger_state(&self, list: ListRef, ranks: u8) -> Result<TriggerState, Error> {
        let mut arguments = list.arguments();
        arguments.put_u8(ranks);
        let mut reply = self.call(Op::TriggerState, arguments, "").await?;
        let (messages, round, total_puts, inputs) = (reply.int()?, reply.int()?, reply.int()?, reply.int()?);
        Ok(TriggerState { messages, round, total_puts, inputs, is_exclusive: reply.int::<u64>()? > 0 })
    }

    /// Ends the claim `written`, whose count is how many trigger messages were written, and claims the next ones.
    pub async fn claim_triggers(
        &self,
        list: ListRef,
        ranks: u8,
        retrigger: Retrigger,
        written: Claim,
    ) -> Result<Claim, Error> {
        let mut arguments = list.arguments();
        arguments.put_u8(ranks);
        arguments.put_u8(retrigger as u8);
        arguments.put_u64(list.changed);
        arguments.put_u64(written.serial);
        arguments.put_u64(written.count);
        let mut reply = self.call(Op::ClaimTriggers, arguments, "").await?;
        Ok(Claim { count: reply.int()?, serial: reply.int()? })
    }

    /// A list's depth, as CURDEPTH counts it.
    pub async fn depth(&self, list: ListId) -> Result<u64, Error> {
        self.call(Op::Depth, list.0.to_be_bytes().into(), "").await?.int()
    }
}

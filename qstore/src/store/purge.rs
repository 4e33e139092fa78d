//! Discarding messages, for CLEAR and DELETE PURGE. Each is a get that is committed (storage rule 6).

use std::sync::Arc;

use cfstruct::{Header, ListStatus};
use mqwire::Reason;
use qcatalog::Object;

use super::unit::Hold;
use super::{Binding, ConnectedStructure, Fault, Queue, Store, Unit};
use crate::error::MqError;
use crate::retrying;

/// How many messages one unit discards.
pub(super) const PURGE_STEP: u32 = 1000;

impl Store {
    /// Empties a queue that nobody has open, and returns how many messages it held.
    pub async fn clear(self: &Arc<Self>, object: &Arc<Object>) -> Result<u64, MqError> {
        let binding = Binding::to(object.clone());
        let queue = || self.queue(&self.catalog(), &binding);
        let status = retrying!(self, self.list_status(&queue()?).await)?;
        if status.handles + status.uncommitted_puts + status.uncommitted_gets > 0 {
            let detail = format!("queue {} is open, or has uncommitted messages", object.name);
            return Err(MqError::new(Reason::OBJECT_IN_USE, detail));
        }
        // Discard no more than the initial depth, so that a putter can't keep the command running.
        let mut cleared = 0;
        while cleared < status.depth {
            match retrying!(self, self.purge_step(&queue()?, status.depth - cleared).await)? {
                0 => break,
                step => cleared += step,
            }
        }
        Ok(cleared)
    }

    /// A queue's depth and other counts, across the whole group.
    pub async fn list_status(&self, queue: &Queue) -> Result<ListStatus, Fault> {
        Ok(self.structure(&queue.structure_ref).await?.link.list_status(queue.list.id).await?)
    }

    /// Discards some messages from the head of a queue, and returns how many.
    pub(crate) async fn purge_step(&self, queue: &Queue, most: u64) -> Result<u64, Fault> {
        let connected = self.structure(&queue.structure_ref).await?;
        let taken = connected.link.take(queue.list, most.min(PURGE_STEP.into()) as u32).await;
        let headers = taken.map_err(|error| queue.fault(error))?;
        self.discard(&connected, &headers).await?;
        Ok(headers.len() as u64)
    }

    /// Commits the gets of entries that this epoch has just locked.
    pub(crate) async fn discard(&self, connected: &Arc<ConnectedStructure>, headers: &[Header]) -> Result<(), Fault> {
        let mut unit = Unit::default();
        for header in headers.iter() {
            unit.adopt(Hold::new(connected, header));
        }
        self.commit_alone(unit).await
    }
}

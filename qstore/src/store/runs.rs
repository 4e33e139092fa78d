//! Runs: series of similar puts or gets that a client has pipelined, each done as one operation on the structure.
//!
//! This is only a fast path. Anything else falls back to `put` and `get`, which also report why a call fails.

use std::collections::VecDeque;
use std::sync::Arc;

use cfstruct::{Entry, EntryId, Header, Heads, Search};

use super::put::{MAX_INLINE_BYTES, check_fit};
use super::unit::Hold;
use super::{ConnectedStructure, Fault, Found, Message, Queue, Refused, Store, Unit, read};
use crate::memory::Reservation;

/// The messages that the first get of a run has locked for the whole run. Dropping this unlocks those that remain.
#[derive(Default)]
pub struct Prefetched {
    locked: VecDeque<(Arc<ConnectedStructure>, Entry, Hold)>,
    /// How many gets after those found the queue empty.
    misses: usize,
    memory: Option<Reservation>,
}

/// The result that a run has prefetched for its next get.
pub enum PrefetchOutcome {
    Message(Box<Found>),
    Miss,
    /// Nothing usable was prefetched. Drop the [`Prefetched`], and do an ordinary get.
    Unknown,
}

impl Prefetched {
    pub fn is_empty(&self) -> bool {
        self.locked.is_empty() && self.misses == 0
    }

    pub async fn next(&mut self) -> Result<PrefetchOutcome, Fault> {
        let Some((connected, entry, hold)) = self.locked.pop_front() else {
            let Some(misses) = self.misses.checked_sub(1) else { return Ok(PrefetchOutcome::Unknown) };
            self.misses = misses;
            return Ok(PrefetchOutcome::Miss);
        };
        self.memory.take_if(|_| self.locked.is_empty());
        let message = if hold.is_lost() { None } else { read(&connected, entry).await? };
        Ok(message.map_or(PrefetchOutcome::Unknown, |message| {
            PrefetchOutcome::Message(Found { message, hold: Some(hold) }.into())
        }))
    }
}

impl Store {
    /// Locks the messages for up to `gets` gets, provided that `search` simply takes the head of the queue.
    pub async fn find_run(&self, queue: &Queue, search: &Search, gets: usize) -> Result<Prefetched, Fault> {
        let (connected, gets) = (self.structure(&queue.structure_ref).await?, gets.min(cfstruct::MAX_RUN));
        let Some(mut memory) = self.memory.spare(gets * MAX_INLINE_BYTES) else { return Ok(Prefetched::default()) };
        let heads = connected.link.get_heads(queue.list, search, gets).await;
        let Heads { entries, is_drained } = heads.map_err(|error| queue.fault(error))?;
        let misses = if is_drained { gets - entries.len() } else { 0 };
        memory.shrink_to(entries.iter().map(|entry| entry.payload.len()).sum());
        let held = |entry: Entry| {
            let hold = Hold::new(&connected, &entry.header);
            (connected.clone(), entry, hold)
        };
        Ok(Prefetched { locked: entries.into_iter().map(held).collect(), misses, memory: Some(memory) })
    }

    /// Adds messages to a unit in order, until one is refused.
    pub async fn put_all(
        self: &Arc<Self>,
        unit: &mut Unit,
        queue: &Queue,
        messages: Vec<Message>,
    ) -> Result<(), Refused> {
        let added = if messages.len() > 1 { self.put_run(unit, queue, &messages).await } else { 0 };
        for (accepted, message) in messages.into_iter().enumerate().skip(added) {
            self.put(unit, queue, message).await.map_err(|fault| Refused { accepted, fault })?;
        }
        Ok(())
    }

    /// Adds messages to a unit in order, until one needs the ordinary [`put`](Self::put). Returns how many were added.
    async fn put_run(self: &Arc<Self>, unit: &mut Unit, queue: &Queue, messages: &[Message]) -> usize {
        let Some(connected) =
            self.structures.connected(queue.structure_ref.id()).filter(|connected| connected.link.is_up())
        else {
            return 0;
        };
        let longest = messages.iter().map(|message| message.body.len()).max().unwrap_or(0);
        // A body that is bound for a data set, and may be of any length, must not be sent to the structure.
        let limits = self.limits(&connected, queue, longest).ok();
        let Some(limits) = limits.filter(|limits| limits.offload_from != Some(0)) else { return 0 };
        let (mut entries, mut bytes) = (Vec::with_capacity(messages.len()), 0);
        for message in messages {
            let length = message.body.len();
            if check_fit(unit, bytes, queue, message).is_err()
                || message.header.persistent && self.reserve_disk_space(length).await.is_err()
            {
                break;
            }
            let Ok((entry, _)) = self.entry_for(&connected, &queue.structure_ref, message).await else { break };
            let id = EntryId::new(self.epoch, self.next_serial());
            entries.push(Entry { header: Header { list: queue.list.id, id, ..entry.header }, ..entry });
            bytes += length;
        }
        if self.has_changed(queue) {
            return 0;
        }
        let places = connected.link.put_plain(queue.list, limits, &entries).await.unwrap_or_default();
        let mut added = 0;
        for ((message, entry), place) in messages.iter().cloned().zip(entries).zip(places) {
            crashpoint::at("commit.added");
            let header = Header { place, ..entry.header };
            unit.own_puts.add(&header);
            if self.enlist(unit, &connected, Message { header, ..message }).await.is_err() {
                break;
            }
            added += 1;
        }
        added
    }
}

//! Copies a message to a new entry id, its *successor*. Recovery computes all puts less all gets, so a durable change
//! to an entry must be logged as a get and a new put.

use std::sync::Arc;

use cfstruct::{Doubt, EntryId, Header};

use crate::store::{ConnectedStructure, Fault, Message, SharedBody, Store, Unit, read_shared};

/// How many entries one call copies, and so how many payloads its reply holds.
const COPY_STEP: usize = 64;

/// The state of the new entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SuccessorState {
    GotInDoubt,
    /// Ordinary messages on their queues.
    Committed,
    /// Ordinary messages on their queues, with their backout counts raised.
    BackedOut,
}

/// Adds to a unit a put for each of these entries, which it has got. Returns each old id with its new one.
pub(super) async fn copy_to_successors(
    store: &Store,
    unit: &mut Unit,
    connected: &Arc<ConnectedStructure>,
    old: &[EntryId],
    state: SuccessorState,
) -> Result<Vec<[EntryId; 2]>, Fault> {
    let pairs: Vec<_> = old.iter().map(|&old| [old, EntryId::new(store.epoch, store.next_serial())]).collect();
    let doubt = (state == SuccessorState::GotInDoubt).then_some(Doubt::Get);
    let mut shared = None;
    for step in pairs.chunks(COPY_STEP) {
        // List the new ids as puts for now, so that a backout removes the copies that are not yet enlisted.
        let others = &mut unit.section(connected).other_puts;
        let provisional = others.len()..others.len() + step.len();
        others.extend(step.iter().map(|[_, new]| *new));
        let copies = connected.link.copy_to_successors(step, doubt, state == SuccessorState::BackedOut).await?;
        // A shared body is logged apart from the unit's record, which costs a log force. So only likely copies share.
        if shared.is_none() && copies.windows(2).any(|pair| may_share_body(&pair[0].header, &pair[1].header)) {
            shared = Some(SharedBody::for_copies());
        }
        let shared = shared.clone().unwrap_or_default();
        for copy in copies {
            let message = match copy.header.persistent {
                true => read_shared(connected, copy, &shared).await?.ok_or(Fault::Unsettled)?,
                false => Message { header: copy.header, data_set: None, descriptor: "".into(), body: "".into() },
            };
            store.enlist(unit, connected, message, &shared).await?;
        }
        unit.section(connected).other_puts.drain(provisional);
    }
    Ok(pairs)
}

/// Whether two entries may be copies of one message, as a publication or a STREAMQ makes them.
fn may_share_body(one: &Header, other: &Header) -> bool {
    one.list != other.list && one.length == other.length
}

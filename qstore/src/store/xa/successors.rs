//! Carrying a message over to a new entry id. Logs are a set of puts less a set of gets, so an entry that changes for
//! good must be got, and put again.

use std::sync::Arc;

use cfstruct::{Doubt, EntryId};

use crate::store::{ConnectedStructure, Fault, Message, Store, Unit, read};

/// How many entries one call copies, and so how many payloads its reply holds.
const COPY_STEP: usize = 64;

/// What the successors are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Becoming {
    GotInDoubt,
    /// Messages on their queues.
    Committed,
    /// The same, with their backout counts raised.
    BackedOut,
}

impl Store {
    /// Adds to a unit a put for each of these entries, which it has got. Returns each old id with its new one.
    pub(super) async fn succeed(
        &self,
        unit: &mut Unit,
        connected: &Arc<ConnectedStructure>,
        old: &[EntryId],
        becoming: Becoming,
    ) -> Result<Vec<[EntryId; 2]>, Fault> {
        let pairs: Vec<_> = old.iter().map(|&old| [old, EntryId::new(self.epoch, self.next_serial())]).collect();
        let doubt = (becoming == Becoming::GotInDoubt).then_some(Doubt::Get);
        for step in pairs.chunks(COPY_STEP) {
            // Until each copy is enlisted, this has the unit back it out.
            let others = &mut unit.section(connected).other_puts;
            let provisional = others.len()..others.len() + step.len();
            others.extend(step.iter().map(|[_, new]| *new));
            for copy in connected.link.succeed(step, doubt, becoming == Becoming::BackedOut).await? {
                let message = match copy.header.persistent {
                    true => read(connected, copy).await?.ok_or(Fault::Unsettled)?,
                    false => Message { header: copy.header, data_set: None, descriptor: "".into(), body: "".into() },
                };
                self.enlist(unit, connected, message).await?;
            }
            unit.section(connected).other_puts.drain(provisional);
        }
        Ok(pairs)
    }
}

//! A unit's uncommitted puts, as its own gets see them.
//!
//! A message that one unit puts and then gets is gone whether or not the unit commits. So such a get takes the put
//! back at once, and the unit's record names neither.

use cfstruct::{Header, Order, Search};

use super::{Fault, Message, Queue, Unit, now_ms, read};

impl Unit {
    pub fn has_put_to(&self, queue: &Queue) -> bool {
        self.own_puts.on(queue.list.id).next().is_some()
    }

    /// The unit's first put to a queue that lies before `before`, matches `search` and is accepted by `takes`. A
    /// message group never counts as complete until it is committed.
    pub async fn first_put(
        &self,
        queue: &Queue,
        search: &Search,
        before: Option<Order>,
        mut takes: impl FnMut(&Message) -> bool,
    ) -> Result<Option<Message>, Fault> {
        // Puts in a failed generation were lost with it.
        let mut generations = self.parts.iter().map(|part| &part.connected).filter(|connected| !connected.is_retired());
        let Some(connected) = generations.find(|it| it.generation.structure == queue.structure_ref.id()) else {
            return Ok(None);
        };
        let now = now_ms();
        for header in self.own_puts.on(queue.list.id) {
            let is_current = header.due_ms <= now && (header.expires_ms == 0 || header.expires_ms > now);
            if !is_current || !search.allows(header) || search.group.whole && header.group_id != [0; _] {
                continue;
            }
            if before.as_ref().is_some_and(|before| *before < header.order()) {
                break;
            }
            if let Some(entry) = connected.link.entry(header.id).await?
                && let Some(message) = read(connected, entry).await?.filter(&mut takes)
            {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    /// Gets a message that [`first_put`](Self::first_put) has found.
    pub async fn take_back(&mut self, header: &Header) {
        self.own_puts.remove(header);
        self.messages += 1;
        for part in &mut self.parts {
            let count = part.section.persistent_puts.len() + part.section.other_puts.len();
            part.section.persistent_puts.retain(|put| put.message.header.id != header.id);
            part.section.other_puts.retain(|id| *id != header.id);
            if part.section.persistent_puts.len() + part.section.other_puts.len() < count {
                // If the generation has failed, the entry went with it, and the unit will be backed out.
                let _ = part.connected.link.undo(&[header.id]).await;
            }
        }
    }
}

//! The operations of a [`Link`](crate::Link), typed. Each file here matches the Lua file of the same name.

mod doubts;
mod epochs;
mod groups;
mod lists;
mod marks;
mod messages;
mod rebuild;
mod retained;
mod subscriptions;
mod surveys;
mod temporary;
mod triggers;

use bytes::{BufMut, Bytes};

pub use doubts::{BranchKey, Intent};
pub use epochs::{Apply, SegmentUse, Status};
pub use groups::GroupSearch;
pub use lists::{ListStatistics, ListStatus, OpenMode};
pub use marks::{Marked, Marker, Marking};
pub use messages::{Added, Got, Index, Limits, MAX_BATCH, MAX_CHOICES, Put, Search, Stop};
pub use rebuild::Cursor;
pub use retained::RetainedPage;
pub use subscriptions::{IdleList, Subscribers};
pub use surveys::{Page, Progress};
pub use temporary::{DefineMode, Owner, Temporary};
pub use triggers::{Claim, Retrigger, TriggerState};

use crate::{EntryId, Error, Header, ListId, Refusal};

/// A list, with the versions of the definitions by which the caller knows it (storage rule 19).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ListRef {
    pub id: ListId,
    /// The version of all the definitions that the caller holds.
    pub seen: u64,
    /// The version at which this queue's definition last changed.
    pub changed: u64,
}

impl ListRef {
    fn arguments(&self) -> Vec<u8> {
        let mut arguments = Vec::with_capacity(64);
        arguments.put_u64(self.id.0);
        arguments.put_u64(self.seen);
        arguments.put_u64(self.changed);
        arguments
    }
}

/// A message as a structure holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub header: Header,
    pub payload: Bytes,
}

/// Packs flags into a byte, the first in its lowest bit.
fn pack_flags<const N: usize>(flags: [bool; N]) -> u8 {
    flags.into_iter().rev().fold(0, |byte, flag| byte << 1 | u8::from(flag))
}

fn concat_ids(ids: &[EntryId]) -> Vec<u8> {
    ids.iter().flat_map(|id| id.0).collect()
}

/// Repeats an operation that works in bounded steps until it is done.
async fn in_steps<T, F: Future<Output = Result<T, Error>>>(step: impl Fn() -> F) -> Result<T, Error> {
    loop {
        match step().await {
            Err(Error::Refused(Refusal::Again)) => {}
            done => return done,
        }
    }
}

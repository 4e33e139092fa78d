//! Lets the copies of a large message share one body: in the log, in a data set and in memory (storage rule 37).

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use qlog::Rba;
use smds::{DataSets, Pin, Pointer};

/// The longest body that a structure holds itself: 63 KB.
pub const MAX_INLINE_BYTES: usize = 64_512;

/// Remembers where the latest large body has been written, or was read from. A message is a copy of that one if its
/// body is the same memory. Use one for a single unit of work, and only briefly: it keeps that memory in use.
///
/// The default shares nothing.
#[derive(Clone, Default)]
pub struct SharedBody(Option<Arc<Mutex<Latest>>>);

#[derive(Default)]
struct Latest {
    body: Bytes,
    /// Whether the unit has counted its bytes.
    is_counted: bool,
    chunks: Vec<Rba>,
    /// Where it has been written, by structure and generation.
    written: Vec<((u32, u32), Pointer, Pin)>,
    read_from: Option<((u32, u32), Pointer)>,
}

fn generation_of(data_sets: &DataSets) -> (u32, u32) {
    (data_sets.structure, data_sets.generation)
}

impl SharedBody {
    pub fn for_copies() -> Self {
        Self(Some(Arc::default()))
    }

    pub(super) fn applies_to(&self, body: &[u8]) -> bool {
        self.0.is_some() && body.len() > MAX_INLINE_BYTES
    }

    /// Calls `action` with what is known of a body, which becomes the latest. `None` if it is not one that is shared.
    fn with<T>(&self, body: &Bytes, action: impl FnOnce(&mut Latest) -> T) -> Option<T> {
        let mut latest = self.0.as_ref().filter(|_| self.applies_to(body))?.lock();
        if !std::ptr::eq(&*latest.body, &**body) {
            *latest = Latest { body: body.clone(), ..Latest::default() };
        }
        Some(action(&mut latest))
    }

    /// The bytes that a body adds to its unit of work: none if it has been counted.
    pub(super) fn uncounted_bytes(&self, body: &Bytes) -> usize {
        if self.with(body, |latest| latest.is_counted) == Some(true) { 0 } else { body.len() }
    }

    pub(super) fn set_counted(&self, body: &Bytes) {
        self.with(body, |latest| latest.is_counted = true);
    }

    /// The chunks of the log that hold a body. There are none until [`set_chunks`](Self::set_chunks).
    pub(super) fn chunks(&self, body: &Bytes) -> Vec<Rba> {
        self.with(body, |latest| latest.chunks.clone()).unwrap_or_default()
    }

    pub(super) fn set_chunks(&self, body: &Bytes, chunks: &[Rba]) {
        self.with(body, |latest| latest.chunks = chunks.into());
    }

    /// Where a body is in a member's data set, if it has been written there.
    pub(super) fn written(&self, body: &Bytes, data_sets: &DataSets, owner: u16) -> Option<(Pointer, Pin)> {
        self.with(body, |latest| {
            let mut written = latest.written.iter().filter(|(at, ..)| *at == generation_of(data_sets));
            written.find(|(_, pointer, _)| pointer.owner == owner).map(|(_, pointer, pin)| (*pointer, pin.clone()))
        })?
    }

    pub(super) fn set_written(&self, body: &Bytes, data_sets: &DataSets, (pointer, pin): &(Pointer, Pin)) {
        self.with(body, |latest| latest.written.push((generation_of(data_sets), *pointer, pin.clone())));
    }

    /// The latest body, if it was read from this place. Any other is forgotten, to free its memory for the next.
    pub(super) fn read_from(&self, data_sets: &DataSets, pointer: Pointer) -> Option<Bytes> {
        let mut latest = self.0.as_ref()?.lock();
        if latest.read_from == Some((generation_of(data_sets), pointer)) {
            return Some(latest.body.clone());
        }
        *latest = Latest::default();
        None
    }

    pub(super) fn set_read_from(&self, body: &Bytes, data_sets: &DataSets, pointer: Pointer) {
        self.with(body, |latest| latest.read_from = Some((generation_of(data_sets), pointer)));
    }
}

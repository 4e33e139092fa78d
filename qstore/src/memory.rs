//! A member's memory budget for message bodies in transit.
//!
//! Memory is reserved before a body is read from a socket or a data set, and released when the body is dropped.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use mqwire::Reason;
use tokio::time::{Instant, sleep};

use crate::MqError;

/// A body up to this size needs no reservation, so large ones can't block logins, commands and small messages.
pub const FREE_BYTES: usize = 64 << 10;
/// How long a reservation waits for memory.
const TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Memory {
    limit: usize,
    used: Arc<AtomicUsize>,
}

/// Part of the budget, until it is dropped.
pub struct Reservation {
    memory: Memory,
    bytes: usize,
}

impl Memory {
    pub fn new(limit: u64) -> Self {
        Self { limit: limit.try_into().unwrap_or(usize::MAX), used: Arc::default() }
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    /// A reservation of nothing, which can [grow](Reservation::grow_to).
    pub fn nothing(&self) -> Reservation {
        Reservation { memory: self.clone(), bytes: 0 }
    }

    /// Waits for room for a body.
    pub async fn reserve(&self, bytes: usize) -> Result<Reservation, MqError> {
        let mut reservation = self.nothing();
        reservation.grow_to(bytes).await.map(|()| reservation)
    }

    /// Reserves memory for prefetching, without waiting. Gives `None` if over half of the budget would then be in use.
    pub fn spare(&self, bytes: usize) -> Option<Reservation> {
        let is_taken = self.take_if(bytes, |used| used.saturating_add(bytes) <= self.limit / 2);
        is_taken.then(|| Reservation { memory: self.clone(), bytes })
    }

    /// Charges the budget, without waiting, for a copy of a body that replaces its original.
    pub fn count(&self, copy: Bytes) -> Bytes {
        if copy.len() <= FREE_BYTES {
            return copy;
        }
        self.used.fetch_add(copy.len(), Ordering::Relaxed);
        Reservation { memory: self.clone(), bytes: copy.len() }.hold(copy)
    }

    fn take_if(&self, bytes: usize, has_room: impl Fn(usize) -> bool) -> bool {
        self.used
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |used| has_room(used).then(|| used + bytes))
            .is_ok()
    }
}

impl Reservation {
    /// The length of the longest body that it has room for.
    pub fn room(&self) -> usize {
        self.bytes.max(FREE_BYTES)
    }

    /// Waits until a body of this length is reserved. It must leave as much free as it takes, so that small bodies
    /// still fit while large ones wait. It always fits if nothing else is reserved. Cancel-safe.
    pub async fn grow_to(&mut self, bytes: usize) -> Result<(), MqError> {
        if bytes <= self.room() {
            return Ok(());
        }
        let (own, limit, deadline) = (self.bytes, self.memory.limit, Instant::now() + TIMEOUT);
        while !self.memory.take_if(bytes - own, |used| used == own || (used - own).saturating_add(2 * bytes) <= limit) {
            if Instant::now() >= deadline {
                let used = self.memory.used();
                let detail = format!(
                    "a body of {bytes} bytes has waited {TIMEOUT:?} for room, as others take {used} bytes of `memory` in [limits]"
                );
                tracing::warn!("{detail}");
                return Err(MqError::new(Reason::STORAGE_NOT_AVAILABLE, detail));
            }
            sleep(POLL).await;
        }
        self.bytes = bytes;
        Ok(())
    }

    /// Releases whatever is reserved beyond `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        if bytes < self.bytes {
            self.memory.used.fetch_sub(self.bytes - bytes, Ordering::Relaxed);
            self.bytes = bytes;
        }
    }

    /// Attaches the reservation to `body`, until the last clone or slice of that is dropped.
    pub fn hold(self, body: Bytes) -> Bytes {
        if self.bytes == 0 { body } else { Bytes::from_owner(Held { body, _reservation: self }) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

struct Held {
    body: Bytes,
    _reservation: Reservation,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

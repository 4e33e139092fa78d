//! Where committed records wait for a synchronous mirror, between their force and their apply (storage rules 26 to 29).
//!
//! The log never waits for the mirror, so any number of forces may be on their way there at once.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use db2shim::{EpochState, MirrorState, Snapshot};
use parking_lot::Mutex;
use qconfig::Config;
use qlog::Rba;
use tokio::sync::Notify;

/// How long after a request is sent the mirror's receipt for it guarantees that no promoted group is serving.
pub const LEASE: Duration = Duration::from_secs(2);

/// Holds the callback of each forced record, in log order, until the mirror has the log up to that record.
#[derive(Default)]
pub struct Barrier {
    state: Mutex<State>,
    /// Tells the sender that there is more to send.
    pub wanted: Notify,
}

#[derive(Default)]
struct State {
    held: VecDeque<Held>,
    /// How many callbacks have been released so far.
    released: u64,
    /// The log is committed up to here.
    end: Rba,
    /// The mirror term in which commits need not wait, if the barrier is lifted.
    lifted_in: Option<u64>,
    has_ended: bool,
    lease_ends: Option<Instant>,
}

struct Held {
    end: Rba,
    since: Instant,
    then: Box<dyn FnOnce() + Send>,
}

/// What the receipt for a request releases: the callbacks held before the request, for records that end by `end`.
#[derive(Clone, Copy)]
pub struct Mark {
    arrivals: u64,
    pub end: Rba,
    at: Instant,
}

impl Barrier {
    /// The barrier for an epoch that starts from these records. `None` unless the mirror is synchronous.
    pub(super) fn new(config: &Config, records: &Snapshot) -> Option<Arc<Self>> {
        let barrier = config.mirror.as_ref().filter(|mirror| mirror.is_synchronous).map(|_| Arc::new(Self::default()));
        barrier.inspect(|barrier| barrier.follow(records))
    }

    /// Lifts or restores the barrier according to a new snapshot. Call this before the snapshot is published.
    pub(super) fn follow(&self, Snapshot { mirror, epochs, .. }: &Snapshot) {
        let mut state = self.state.lock();
        // A member that has not loaded this term would still tell the mirror that it is in step (storage rule 28).
        let all_know = epochs.iter().all(|epoch| epoch.state == EpochState::Sealed || epoch.loaded >= mirror.term);
        let is_excused = matches!(mirror.state, MirrorState::Free | MirrorState::Suspended);
        let is_lifted = is_excused && (all_know || state.lifted_in == Some(mirror.term));
        state.lifted_in = is_lifted.then_some(mirror.term);
        if is_lifted {
            state.release(u64::MAX, Rba::MAX);
        }
    }

    /// Discards the pending applies, and any that arrive later. The seal and the mirror decide their outcome.
    pub(super) fn end(&self) {
        let mut state = self.state.lock();
        state.has_ended = true;
        state.held.clear();
    }

    pub fn is_lifted(&self) -> bool {
        self.state.lock().lifted_in.is_some()
    }

    /// Marks the callbacks held so far. Call this before reading the view that is sent with the request.
    pub fn mark(&self) -> Mark {
        let state = self.state.lock();
        Mark { arrivals: state.released + state.held.len() as u64, end: state.end, at: Instant::now() }
    }

    /// Releases the callbacks up to `mark` and extends the lease. Call this on a receipt that says "in step".
    pub fn release(&self, mark: Mark) {
        let mut state = self.state.lock();
        state.lease_ends = state.lease_ends.max(Some(mark.at + LEASE));
        state.release(mark.arrivals, mark.end);
    }

    /// How many callbacks are held, and how long the oldest has waited.
    pub fn waiting(&self) -> (usize, Duration) {
        let state = self.state.lock();
        (state.held.len(), state.held.front().map_or(Duration::ZERO, |first| first.since.elapsed()))
    }

    /// Holds `then` until the mirror has the log up to `end`. It runs under the lock, which keeps callbacks in order.
    pub(super) fn hold(&self, end: Rba, then: Box<dyn FnOnce() + Send>) {
        let mut state = self.state.lock();
        state.end = state.end.max(end);
        if state.has_ended {
            return;
        }
        match state.lifted_in {
            Some(_) => then(),
            None => state.held.push_back(Held { end, since: Instant::now(), then }),
        }
        drop(state);
        self.wanted.notify_one();
    }

    pub(super) fn has_lease(&self) -> bool {
        let state = self.state.lock();
        state.lifted_in.is_some() || state.lease_ends.is_some_and(|end| Instant::now() < end)
    }
}

impl State {
    fn release(&mut self, arrivals: u64, end: Rba) {
        while self.released < arrivals
            && let Some(first) = self.held.pop_front_if(|first| first.end <= end)
        {
            self.released += 1;
            (first.then)();
        }
    }
}

impl Mark {
    /// The same mark, for a request that is sent now and brings the mirror's copy of the log up to `end`.
    pub fn up_to(self, end: Rba) -> Self {
        Self { end, at: Instant::now(), ..self }
    }
}

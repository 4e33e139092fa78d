//! When a client that has lost its socket tries for another, and when it gives up.

use std::time::{Duration, Instant};

use mqwire::Reason;

/// A connection that is lost sooner than this after it was restored counts as one more failed attempt.
const STEADY_AFTER: Duration = Duration::from_secs(10);

/// The settings of automatic reconnection.
#[derive(Clone, Debug)]
pub struct Reconnect {
    /// How long to go on trying.
    pub timeout: Duration,
    /// The pause before each attempt but the first, and the most that is added to it. The last pair repeats.
    pub delays: Vec<(Duration, Duration)>,
    /// Whether only the first connection's queue manager will do.
    pub is_same_queue_manager: bool,
}

impl Default for Reconnect {
    fn default() -> Self {
        let pauses = [250, 500, 1000, 2000, 4000].map(Duration::from_millis);
        let delays = pauses.map(|pause| (pause, pause / 4)).into();
        Self { timeout: Duration::from_secs(1800), delays, is_same_queue_manager: false }
    }
}

/// Whether a refusal to connect, or to open a handle again, would be the same on every later attempt.
pub(crate) fn is_final(reason: Reason) -> bool {
    [Reason::NOT_AUTHORIZED, Reason::UNKNOWN_OBJECT_NAME, Reason::UNKNOWN_ALIAS_BASE_Q, Reason::NO_SUBSCRIPTION]
        .contains(&reason)
}

#[derive(Debug)]
pub(crate) struct Attempts {
    pub settings: Reconnect,
    /// When the present run of attempts began, and how many it has had.
    run: Option<(Instant, usize)>,
    restored: Option<Instant>,
}

impl Attempts {
    pub fn new(settings: Reconnect) -> Self {
        Self { settings, run: None, restored: None }
    }

    pub fn succeeded(&mut self, now: Instant) {
        self.restored = Some(now);
    }

    /// The pause before the next attempt, or `None` if the time is up. The connection's id spreads clients' pauses.
    pub fn next(&mut self, now: Instant, id: &[u8; 24]) -> Option<Duration> {
        if let Some(restored) = self.restored.take() {
            self.run = self.run.filter(|_| now - restored < STEADY_AFTER).map(|(_, count)| (now, count));
        }
        let (began, count) = self.run.get_or_insert((now, 0));
        let left = self.settings.timeout.checked_sub(now - *began).filter(|left| !left.is_zero())?;
        let share = id.iter().fold(*count as u8, |mixed, byte| mixed.wrapping_add(*byte).wrapping_mul(151));
        let delay = self.settings.delays.iter().take(*count).next_back();
        *count += 1;
        Some(delay.map_or(Duration::ZERO, |(pause, extra)| *pause + *extra * share.into() / 255).min(left))
    }
}

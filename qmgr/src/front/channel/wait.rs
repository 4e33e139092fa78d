//! What a get asks for, and how long it waits.

use std::time::Duration;

use mqwire::constants::WAIT_UNLIMITED;
use mqwire::protocol::{Get, Header};
use mqwire::{GetOptions, Reason};
use qstore::MqError;
use tokio::time::Instant;

/// How long a get may wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wait {
    No,
    Until(Instant),
    ForEver,
}

impl Wait {
    pub fn of(options: GetOptions, interval: i32) -> Result<Self, MqError> {
        match interval {
            _ if !options.contains(GetOptions::WAIT) => Ok(Self::No),
            0 => Ok(Self::No),
            1.. => Ok(Self::Until(Instant::now() + Duration::from_millis(interval.unsigned_abs().into()))),
            WAIT_UNLIMITED => Ok(Self::ForEver),
            _ => Err(MqError::new(Reason::WAIT_INTERVAL_ERROR, format!("a get can't wait for {interval} ms"))),
        }
    }

    pub fn deadline(self) -> Option<Instant> {
        if let Self::Until(deadline) = self { Some(deadline) } else { None }
    }

    pub fn is_over(self) -> bool {
        self == Self::No || self.deadline().is_some_and(|deadline| deadline <= Instant::now())
    }
}

/// The parameters of one get.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub hobj: i32,
    pub options: GetOptions,
    pub buffer_length: usize,
    pub wait: Wait,
    /// When the application's wait ends. The last request of a wait has this, though it does not wait itself.
    pub deadline: Option<Instant>,
    /// Whether it is for the client's read-ahead buffer.
    pub is_ahead: bool,
    /// How many identical gets have arrived in a row, counting this one. See [`crate::mqi::GetRequest`].
    pub run: usize,
}

/// A plain MQGET that has no reply yet.
pub(super) struct WaitingGet {
    pub reply: Header,
    pub get: Box<Get>,
    pub wanted: Wanted,
    /// Whether the get is new or has been woken since its last attempt.
    pub due: bool,
    /// When to send a heartbeat. Without shared conversations, a client takes a long silence for a broken socket.
    pub next_heartbeat: Option<Instant>,
}

impl WaitingGet {
    pub fn alarm(&self) -> Option<Instant> {
        self.wanted.wait.deadline().into_iter().chain(self.next_heartbeat).min()
    }

    pub fn wake(&mut self) {
        self.due = true;
    }
}

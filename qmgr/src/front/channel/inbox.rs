//! A conversation's queue of received segments, with look-ahead.

use std::collections::VecDeque;

use mqwire::protocol::{MAX_SEGMENT_LENGTH, Segment};
use qstore::memory::{Memory, Reservation};
use tokio::sync::mpsc;

/// The most segments that may wait for one conversation. Beyond that the socket is not read.
const WAITING_SEGMENTS: usize = cfstruct::MAX_BATCH;
/// This many segments may be queued without a memory reservation.
const FREE_SEGMENTS: usize = 2;
/// Look-ahead stops once it has buffered this many bytes.
const SEEN_BYTES: usize = 128 << 10;

type Waiting = (Segment, Option<Reservation>);

pub(super) struct Inbox {
    receiver: mpsc::Receiver<Waiting>,
    seen: VecDeque<Segment>,
}

/// The sending half of an [`Inbox`]. Dropping it closes the inbox.
pub(super) struct Sender(mpsc::Sender<Waiting>);

impl Sender {
    /// Queues a segment. Waits while the inbox is full, or until it is empty if no memory can be reserved.
    pub async fn send(&self, segment: Segment, memory: &Memory) {
        let (capacity, mut room) = (self.0.max_capacity(), None);
        if capacity - self.0.capacity() >= FREE_SEGMENTS {
            room = memory.spare(segment.body_length());
            if room.is_none() {
                drop(self.0.reserve_many(capacity).await);
            }
        }
        // This fails only once the link is closed, which ends the sender's task too.
        let _ = self.0.send((segment, room)).await;
    }
}

impl Inbox {
    /// Makes an inbox that holds at most `bytes`, but at least one segment.
    pub fn new(bytes: usize) -> (Sender, Self) {
        let (sender, receiver) = mpsc::channel((bytes / MAX_SEGMENT_LENGTH).clamp(1, WAITING_SEGMENTS));
        (Sender(sender), Self { receiver, seen: VecDeque::new() })
    }

    /// Waits for the next segment. Gives `None` once there will be no more.
    pub async fn next(&mut self) -> Option<Segment> {
        match self.skip() {
            Some(segment) => Some(segment),
            None => self.receiver.recv().await.map(|(segment, _)| segment),
        }
    }

    /// Peeks at some of the queued segments, in order, starting with the next.
    pub fn look_ahead(&mut self) -> impl Iterator<Item = &Segment> {
        if self.seen.is_empty() {
            let mut bytes = 0;
            while self.seen.len() + 1 < cfstruct::MAX_BATCH
                && bytes < SEEN_BYTES
                && let Ok((segment, _)) = self.receiver.try_recv()
            {
                bytes += segment.body_length();
                self.seen.push_back(segment);
            }
        }
        self.seen.iter()
    }

    /// Takes the first segment that [`look_ahead`](Self::look_ahead) has shown.
    pub fn skip(&mut self) -> Option<Segment> {
        self.seen.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.seen.is_empty() && self.receiver.is_empty()
    }

    /// Whether no more will arrive.
    pub fn is_closed(&self) -> bool {
        self.receiver.is_closed()
    }

    /// Drops the queued segments and closes the inbox.
    pub fn discard(&mut self) {
        self.receiver.close();
        self.seen.clear();
        while self.receiver.try_recv().is_ok() {}
    }
}

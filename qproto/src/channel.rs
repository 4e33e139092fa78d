//! The flows of one socket: cutting and joining them, and heartbeats.

use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use mqwire::constants::MAX_MSG_LENGTH;
use mqwire::protocol::{
    Assembler, Flags, Flow, Header, Id, MAX_FLOW_OVERHEAD, MAX_SEGMENT_LENGTH, Output, Route, Segment, Status,
};
use mqwire::{Dialect, WireError};

/// The wait for a heartbeat's answer is one heartbeat interval, clamped to these bounds.
const HEARTBEAT_ANSWER: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(60));
const MAX_FLOW_LENGTH: usize = MAX_MSG_LENGTH + MAX_FLOW_OVERHEAD;
/// The free space in the buffer before a read in the middle of a long flow.
const BULK_READ_ROOM: usize = 4 * MAX_SEGMENT_LENGTH;

/// What has come from one socket, and what is to go to it.
#[derive(Debug)]
pub struct Channel {
    input: BytesMut,
    assembler: Assembler,
    output: Output,
    route: Route,
    max_segment_length: usize,
    heartbeat_interval: Option<Duration>,
    is_heartbeat_unanswered: bool,
    last_traffic: Instant,
    /// When part of a call or a reply last moved. Heartbeats don't count.
    pub(crate) last_progress: Instant,
}

impl Channel {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            input: BytesMut::new(),
            assembler: Assembler::default(),
            output: Output::default(),
            route: Route::Plain,
            max_segment_length: MAX_SEGMENT_LENGTH,
            heartbeat_interval: None,
            is_heartbeat_unanswered: false,
            last_traffic: now,
            last_progress: now,
        }
    }

    /// The buffer to read into, which has room, and the bytes to write.
    pub fn buffers(&mut self) -> (&mut BytesMut, &mut Output) {
        self.input.reserve(if self.assembler.is_idle() { MAX_SEGMENT_LENGTH } else { BULK_READ_ROOM });
        (&mut self.input, &mut self.output)
    }

    pub fn has_output(&self) -> bool {
        self.output.has_remaining()
    }

    /// Call this after adding to the input.
    pub fn received(&mut self, now: Instant) {
        (self.is_heartbeat_unanswered, self.last_traffic) = (false, now);
    }

    /// Call this after taking from the output.
    pub fn sent(&mut self, now: Instant) {
        self.last_traffic = now;
        if self.has_output() {
            self.last_progress = now;
        }
    }

    /// Applies the channel parameters in the server's answer.
    pub(crate) fn agree(&mut self, terms: &Id) {
        let shared = terms.conversations > 0;
        self.route = if shared { Route::FIRST } else { Route::Plain };
        self.max_segment_length = terms.max_segment_length.min(MAX_SEGMENT_LENGTH);
        // Without shared conversations only the server sends heartbeats.
        let interval = Duration::from_secs(terms.heartbeat_interval as u64);
        self.heartbeat_interval = (shared && !interval.is_zero()).then_some(interval);
    }

    pub(crate) fn send(&mut self, flags: Flags, flow: Flow) {
        let for_socket = flow == Flow::Heartbeat && self.route != Route::Plain;
        let mut header = Header::new(if for_socket { Route::Socket } else { self.route }).with_flags(flags);
        header.dialect = Dialect::NATIVE;
        self.output.push(header, flow, self.max_segment_length);
    }

    /// The next whole flow in the input that is not a heartbeat.
    pub(crate) fn next_flow(&mut self) -> Result<Option<Flow>, WireError> {
        while let Some(segment) = Segment::take(&mut self.input, MAX_SEGMENT_LENGTH)? {
            if segment.is_work() {
                self.last_progress = self.last_traffic;
            }
            match self.assembler.push(segment, MAX_FLOW_LENGTH)? {
                Some((header, Flow::Heartbeat)) if header.flags.contains(Flags::CONFIRM_REQUEST) => {
                    self.send(Flags::empty(), Flow::Heartbeat);
                }
                Some((_, Flow::Heartbeat)) => {}
                Some((_, flow)) => return Ok(Some(flow)),
                None => self.assembler.reserve(self.assembler.expected().min(MAX_FLOW_LENGTH)),
            }
        }
        Ok(None)
    }

    /// When to send a heartbeat, or to give up on the one that was sent.
    pub(crate) fn heartbeat_due(&self) -> Option<Instant> {
        let interval = self.heartbeat_interval?;
        let for_answer = interval.clamp(HEARTBEAT_ANSWER.0, HEARTBEAT_ANSWER.1);
        Some(self.last_traffic + if self.is_heartbeat_unanswered { for_answer } else { interval })
    }

    /// Sends a heartbeat if one is due. Returns false if the last has had no answer in time.
    pub(crate) fn keep_alive(&mut self, now: Instant) -> bool {
        if self.heartbeat_due().is_some_and(|due| due <= now) {
            if std::mem::replace(&mut self.is_heartbeat_unanswered, true) {
                return false;
            }
            self.send(Flags::CONFIRM_REQUEST, Flow::Heartbeat);
            self.last_traffic = now;
        }
        true
    }
}

/// Describes a flow that ends the channel, or that has no place where it came.
pub(crate) fn explain(unexpected: &Flow) -> String {
    match unexpected {
        Flow::Status(Status::QM_TERMINATING) => "the member is stopping".into(),
        Flow::Status(Status(code)) => format!("the member ended the channel with status {code:#04x}"),
        _ => "the member broke the channel protocol".into(),
    }
}

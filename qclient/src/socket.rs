//! One channel's socket: flows in and out, heartbeats, and noticing that the other end has gone.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use mqwire::Dialect;
use mqwire::constants::MAX_MSG_LENGTH;
use mqwire::protocol::{
    Assembler, Flags, Flow, Header, Id, MAX_FLOW_OVERHEAD, MAX_SEGMENT_LENGTH, Output, Route, Segment,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep_until};

/// The wait for a heartbeat's answer is one heartbeat interval, clamped to these bounds.
const HEARTBEAT_ANSWER: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(60));
const MAX_FLOW_LENGTH: usize = MAX_MSG_LENGTH + MAX_FLOW_OVERHEAD;
/// The free space in the buffer before a read in the middle of a long flow.
const BULK_READ_ROOM: usize = 4 * MAX_SEGMENT_LENGTH;

/// A callback that is passed the number of bytes sent or received.
pub(crate) type Progress = Arc<dyn Fn(usize) + Send + Sync>;

pub(crate) struct Socket {
    reader: Box<dyn AsyncRead + Send + Unpin>,
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    /// Whether the writer may still be buffering bytes, as a TLS stream does.
    is_unflushed: bool,
    input: BytesMut,
    assembler: Assembler,
    output: Output,
    route: Route,
    max_segment_length: usize,
    heartbeat_interval: Option<Duration>,
    last_traffic: Instant,
    heartbeat_unanswered: bool,
    progress: Option<Progress>,
}

impl Socket {
    pub(crate) fn new(
        (reader, writer): (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
        progress: Option<Progress>,
    ) -> Self {
        Self {
            reader: Box::new(reader),
            writer: Box::new(writer),
            is_unflushed: false,
            input: BytesMut::new(),
            assembler: Assembler::default(),
            output: Output::default(),
            route: Route::Plain,
            max_segment_length: MAX_SEGMENT_LENGTH,
            heartbeat_interval: None,
            last_traffic: Instant::now(),
            heartbeat_unanswered: false,
            progress,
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

    /// Queues a flow, which [`Self::receive`] writes.
    pub(crate) fn send(&mut self, flags: Flags, flow: Flow) {
        let for_socket = flow == Flow::Heartbeat && self.route != Route::Plain;
        let mut header = Header::new(if for_socket { Route::Socket } else { self.route }).with_flags(flags);
        header.dialect = Dialect::NATIVE;
        self.output.push(header, flow, self.max_segment_length);
    }

    /// Writes the queued flows, and returns the next incoming flow that is not a heartbeat or a notice. Cancel-safe.
    ///
    /// Fails if the server stops answering heartbeats, or if there is no traffic but heartbeats for `time_limit`.
    pub(crate) async fn receive(&mut self, time_limit: Option<Duration>) -> io::Result<Flow> {
        let renewed = || time_limit.and_then(|time_limit| Instant::now().checked_add(time_limit));
        let mut deadline = renewed();
        loop {
            while let Some(segment) = Segment::take(&mut self.input, MAX_SEGMENT_LENGTH).map_err(io::Error::other)? {
                if segment.is_work() {
                    deadline = renewed();
                }
                match self.assembler.push(segment, MAX_FLOW_LENGTH).map_err(io::Error::other)? {
                    Some((header, Flow::Heartbeat)) if header.flags.contains(Flags::CONFIRM_REQUEST) => {
                        self.send(Flags::empty(), Flow::Heartbeat);
                    }
                    None => self.assembler.reserve(self.assembler.expected().min(MAX_FLOW_LENGTH)),
                    // A quiesce notice is ignored, because the calls that it affects report it themselves.
                    Some((_, Flow::Heartbeat | Flow::SocketAction(_) | Flow::Notification(_))) => {}
                    Some((_, flow)) => return Ok(flow),
                }
            }
            self.input.reserve(if self.assembler.is_idle() { MAX_SEGMENT_LENGTH } else { BULK_READ_ROOM });
            let heartbeat_due = self.heartbeat_due();
            let has_output = self.output.has_remaining() || self.is_unflushed;
            let moved = tokio::select! {
                // Read first: if this process was suspended, data may be waiting although the deadline has passed.
                biased;
                read = self.reader.read_buf(&mut self.input) => match read? {
                    0 => return Err(io::Error::other("the member closed the connection")),
                    count => {
                        self.heartbeat_unanswered = false;
                        count
                    }
                },
                written = write(&mut self.writer, &mut self.output, &mut self.is_unflushed), if has_output => {
                    if self.output.has_remaining() {
                        deadline = renewed();
                    }
                    written?
                }
                () = until(deadline) => {
                    return Err(io::Error::other(format!("no answer in {:?}", time_limit.unwrap_or_default())));
                }
                () = until(heartbeat_due) => {
                    if std::mem::replace(&mut self.heartbeat_unanswered, true) {
                        return Err(io::Error::other("no answer to a heartbeat"));
                    }
                    self.send(Flags::CONFIRM_REQUEST, Flow::Heartbeat);
                    0
                }
            };
            self.last_traffic = Instant::now();
            if let Some(progress) = &self.progress {
                progress(moved);
            }
        }
    }

    /// When to send a heartbeat, or to give up on the one that was sent.
    fn heartbeat_due(&self) -> Option<Instant> {
        let interval = self.heartbeat_interval?;
        let for_answer = interval.clamp(HEARTBEAT_ANSWER.0, HEARTBEAT_ANSWER.1);
        Some(self.last_traffic + if self.heartbeat_unanswered { for_answer } else { interval })
    }
}

/// Writes some of `output`, and flushes after the last of it. Cancel-safe.
async fn write(
    writer: &mut (impl AsyncWrite + Unpin),
    output: &mut Output,
    is_unflushed: &mut bool,
) -> io::Result<usize> {
    *is_unflushed = true;
    let count = writer.write_buf(output).await?;
    if !output.has_remaining() {
        writer.flush().await?;
        *is_unflushed = false;
    }
    Ok(count)
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

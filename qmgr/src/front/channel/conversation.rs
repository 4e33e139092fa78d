//! The task of one conversation: handles its flows in order, and serves waiting gets between them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Buf;
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use mqwire::Reason;
use mqwire::protocol::{Assembler, Credentials, Flags, Flow, Header, MAX_FLOW_OVERHEAD, Output, Segment, Status};
use qstore::memory::Reservation;
use qstore::{Applying, MqError};
use tokio::time::{Instant, sleep_until};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::async_puts::AsyncPuts;
use super::consumers::Consumers;
use super::inbox::Inbox;
use super::link::Link;
use super::wait::WaitingGet;
use crate::member::activity::SessionGuard;
use crate::mqi::Connection;

/// Replies to pipelined calls are buffered for one write until they reach this size.
const GATHERED_BYTES: usize = 64 << 10;
/// The socket is closed if a partly received call stalls for this long, because the call holds a memory reservation.
const CALL_STALL_LIMIT: Duration = Duration::from_secs(60);

/// The result of an MQI call: success with an optional warning, or an error.
pub(super) type Outcome = Result<Option<Reason>, MqError>;

pub(super) struct Conversation {
    pub link: Arc<Link>,
    pub inbox: Inbox,
    /// Whether `abort` has been called, after which no further call is carried out.
    pub is_aborted: bool,
    assembler: Assembler,
    /// The bytes that the assembler holds, which count against the socket's `connection_memory`.
    arriving: usize,
    /// The memory reserved for the call being received or carried out, and the deadline for its next segment.
    memory: Reservation,
    overdue: Option<Instant>,
    /// The flows queued since the last write, so that they are sent in one.
    output: Output,
    /// For the next MQCONN.
    pub credentials: Option<Credentials>,
    pub connection: Option<Connection>,
    /// The connection's entry in DISPLAY CONN, by which STOP CONN also finds it.
    pub listed: Option<SessionGuard>,
    /// Whether STOP CONN has ended the connection.
    pub was_stopped: bool,
    /// A token of `Link::busy`, held from the first put or get under syncpoint until the commit or backout.
    pub unit_of_work: Option<TaskTrackerToken>,
    /// A commit whose applies may finish during the get that follows it, but before any reply is written.
    pub applying: Option<Applying>,
    pub async_puts: AsyncPuts,
    pub consumers: Consumers,
    pub waiting_get: Option<WaitingGet>,
}

enum Event {
    Segment(Segment),
    /// A waiting get should be retried: a message may have arrived, a timer is due, or the member is quiescing.
    Woken,
    /// A partly received call has stalled for [`CALL_STALL_LIMIT`].
    Overdue,
    /// STOP CONN.
    Stopped,
    /// The client has ended the conversation or lost the socket, and all that it sent has been taken.
    Ended,
}

impl Conversation {
    pub fn new(link: Arc<Link>, inbox: Inbox) -> Self {
        Self {
            memory: link.member.store.memory.nothing(),
            overdue: None,
            link,
            inbox,
            is_aborted: false,
            assembler: Assembler::default(),
            arriving: 0,
            output: Output::default(),
            credentials: None,
            connection: None,
            listed: None,
            was_stopped: false,
            unit_of_work: None,
            applying: None,
            async_puts: AsyncPuts::default(),
            consumers: Consumers::default(),
            waiting_get: None,
        }
    }

    pub async fn run(mut self) {
        // Without this, a panic here would leave the client waiting for its reply.
        let close_on_panic = self.link.closed.clone().drop_guard();
        self.link.send(&mut self.output).await;
        let (mut busy, mut quiescing) = (None, false);
        // STOP CONN for the session that is `watched`. A future in such a set is polled only once it has been woken.
        let (mut watched, mut stop) = (None, FuturesUnordered::new());
        loop {
            let applying = self.applying.take();
            let session = self.listed.as_ref().map(|listed| &listed.session);
            if session.map(Arc::as_ptr) != watched.as_ref().map(Arc::as_ptr) {
                watched = session.cloned();
                stop = watched.iter().map(|session| session.stop.clone().cancelled_owned()).collect();
            }
            let overdue = self.overdue.map(sleep_until);
            let event = tokio::select! {
                biased;
                Some(()) = stop.next() => Event::Stopped,
                event = self.next_event(&mut quiescing) => event,
                Some(()) = OptionFuture::from(overdue) => Event::Overdue,
            };
            busy.get_or_insert_with(|| self.link.busy.token());
            match event {
                Event::Segment(segment) => {
                    self.receive(segment).await;
                    self.reserve_memory().await;
                }
                Event::Overdue => self.abort("it has stopped in the middle of a call"),
                Event::Woken => self.wake(),
                Event::Stopped => Box::pin(self.stop()).await,
                Event::Ended => break,
            }
            self.serve_waiting_get().await;
            self.serve_consumers().await;
            if let Some(applying) = applying
                && let Err(error) = self.link.member.store.finish_commit(applying).await
            {
                // The commit's reply is still in `output`, and is never written.
                self.abort(error.detail);
            }
            if let Some(listed) = &self.listed {
                listed.session.note(self.unit_of_work.is_some(), self.is_waiting());
            }
            // Delay the write while more calls are queued, so that the replies to pipelined calls share it.
            if self.applying.is_some() || !self.inbox.is_empty() && self.output.remaining() < GATHERED_BYTES {
                continue;
            }
            self.link.send(&mut self.output).await;
            if self.assembler.is_idle() {
                busy = None;
            }
        }
        if let Some(connection) = self.connection.take() {
            connection.abandon().await;
        }
        self.link.count_arriving(&mut self.arriving, 0);
        close_on_panic.disarm();
    }

    /// Queues a flow, which `run` writes once it has handled the current event.
    pub fn send(&mut self, header: Header, flow: Flow) {
        self.output.push(header, flow, self.link.terms.max_segment_length);
    }

    /// Whether nothing that is sent can reach the application any more.
    pub fn is_gone(&self) -> bool {
        self.inbox.is_closed() || self.link.closed.is_cancelled()
    }

    /// Notes that the client has work to commit or back out.
    pub fn enter_unit_of_work(&mut self) {
        self.unit_of_work.get_or_insert_with(|| self.link.busy.token());
    }

    fn is_waiting(&self) -> bool {
        self.waiting_get.is_some() || self.consumers.is_active()
    }

    async fn next_event(&mut self, quiescing: &mut bool) -> Event {
        let connection = self.connection.as_ref().filter(|_| self.is_waiting() && !self.is_gone());
        let Some(connection) = connection else { return self.inbox.next().await.map_or(Event::Ended, Event::Segment) };
        let alarm =
            self.waiting_get.as_ref().and_then(WaitingGet::alarm).into_iter().chain(self.consumers.alarm()).min();
        tokio::select! {
            // Read the client's segments first: one may withdraw the request that a message would answer.
            biased;
            segment = self.inbox.next() => return segment.map_or(Event::Ended, Event::Segment),
            () = connection.woken() => {}
            Some(()) = OptionFuture::from(alarm.map(sleep_until)) => {}
            () = self.link.member.quiescing().cancelled(), if !*quiescing => *quiescing = true,
        }
        Event::Woken
    }

    /// STOP CONN: abandons the connection and closes the socket. If other connections share the socket it stays open,
    /// and this conversation's further calls fail.
    async fn stop(&mut self) {
        if self.link.activity.sessions().len() == 1 {
            self.abort("STOP CONN has ended its connection");
        }
        if let Some(connection) = self.connection.take() {
            connection.abandon().await;
        }
        self.listed = None;
        self.unit_of_work = None;
        self.async_puts = AsyncPuts::default();
        self.was_stopped = true;
        self.wake();
    }

    fn wake(&mut self) {
        self.consumers.wake();
        if let Some(get) = &mut self.waiting_get {
            get.wake();
        }
    }

    fn longest_flow(&self) -> usize {
        MAX_FLOW_OVERHEAD + if self.connection.is_some() { self.link.terms.max_message_length } else { 0 }
    }

    /// Reserves memory for the whole of a partly received call before reading on. Between calls, frees the reservation.
    async fn reserve_memory(&mut self) {
        if self.assembler.is_idle() {
            self.overdue = None;
            return self.memory.shrink_to(0);
        }
        let expected = self.assembler.expected().min(self.longest_flow());
        match self.memory.grow_to(expected).await {
            Ok(()) => {
                self.assembler.reserve(expected);
                self.overdue = Some(Instant::now() + CALL_STALL_LIMIT);
            }
            Err(error) => self.abort(error),
        }
    }

    async fn receive(&mut self, segment: Segment) {
        let longest = self.longest_flow();
        let assembled = self.assembler.push(segment.clone(), longest);
        if !self.link.count_arriving(&mut self.arriving, self.assembler.held()) {
            return self.abort("what it has begun to send is more than `connection_memory` of [limits]");
        }
        let (header, flow) = match assembled {
            Ok(Some(whole)) => whole,
            Ok(None) => return,
            Err(error) => return self.abort(error),
        };
        // A client may leave without waiting for its asynchronous puts, so those still run. It assumes that any other
        // call was cut off, so those are dropped.
        if self.is_gone() && !matches!(&flow, Flow::Request(call) if call.has_no_reply()) {
            return;
        }
        self.link.activity.count_call();
        let reply = header.with_flags(Flags::empty());
        match flow {
            Flow::Request(call) => {
                self.call(reply, call).await;
                self.count_repeats(&segment);
            }
            Flow::MessageRequest(request) if self.link.is_shared() => self.request_message(header, *request).await,
            Flow::Notification(notification) => self.notified(header, notification).await,
            Flow::Credentials(credentials) => {
                self.credentials = Some(credentials);
                self.send(reply.with_flags(Flags::REQUEST_ACCEPTED), Flow::Status(Status::OK));
            }
            Flow::XaRequest(call) => Box::pin(self.xa(reply, call)).await,
            _ => self.abort("it sent a flow that only a server sends"),
        }
    }

    /// Closes the socket, and discards this conversation's unprocessed input.
    pub fn abort(&mut self, cause: impl std::fmt::Display) {
        self.link.abort(cause);
        self.inbox.discard();
        (self.is_aborted, self.assembler, self.overdue) = (true, Assembler::default(), None);
    }
}

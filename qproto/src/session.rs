//! One MQI connection, which may outlast many sockets.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use mqwire::constants::persistence;
use mqwire::protocol::{Delivery, Flags, Flow, Id, Notification, QueueDefaults, SocketAction};
use mqwire::{GetOptions, Md, Reason};

use crate::calls::{Calls, Lost};
use crate::channel::{Channel, explain};
use crate::handles::{Handles, Reopening};
use crate::handshake::{Connected, Failure};
use crate::listeners::{Listener, Listeners};
use crate::reconnection::{Attempts, Reconnect, is_final};

/// How long a member gets to open one handle again.
const REOPEN_LIMIT: Duration = Duration::from_secs(60);
/// The notification that answers [`Notification::REVOKE`].
const REVOKED: i32 = Notification::REVOKE + 1;

/// What a [`Session`] tells its driver.
#[derive(Debug)]
pub enum Event {
    /// The reply to the oldest call that has had none. An asynchronous put has no reply.
    Reply(Result<Flow, Lost>),
    /// A message for a listener, which uses up the permit.
    Delivery(Box<Delivery>),
    /// A listener's get has failed, which uses up the permit too.
    GetFailed { hobj: i32, reason: Reason },
    /// The member is stopping, and calls may go on for a while.
    Quiescing,
    /// Close the socket, and make another handshake after `delay`.
    Reconnecting { delay: Duration, cause: Failure },
    /// Every handle is open again.
    Reconnected,
    /// Close the socket. Every further call fails.
    Ended(Lost),
}

#[derive(Debug)]
enum Link {
    Up(Channel),
    Reopening(Channel, Reopening),
    Down,
    Ended(Lost),
}

#[derive(Debug)]
pub struct Session {
    link: Link,
    terms: Id,
    id: [u8; 24],
    /// The id on a new socket, which counts once its handles are open. Until then temporary queues are the old id's.
    next_id: [u8; 24],
    calls: Calls,
    handles: Handles,
    listeners: Listeners,
    attempts: Option<Attempts>,
    events: VecDeque<Event>,
}

impl Session {
    pub fn new(Connected { channel, terms, id }: Connected, reconnect: Option<Reconnect>) -> Self {
        let (calls, handles, listeners, events) = Default::default();
        Self {
            link: Link::Up(channel),
            terms,
            id,
            next_id: id,
            calls,
            handles,
            listeners,
            attempts: reconnect.map(Attempts::new),
            events,
        }
    }

    /// The member's answer in the latest handshake.
    pub fn terms(&self) -> &Id {
        &self.terms
    }

    /// The id that its member has given it.
    pub fn id(&self) -> [u8; 24] {
        self.id
    }

    /// The channel of the present socket, if there is one.
    pub fn channel(&mut self) -> Option<&mut Channel> {
        match &mut self.link {
            Link::Up(channel) | Link::Reopening(channel, _) => Some(channel),
            Link::Down | Link::Ended(_) => None,
        }
    }

    pub fn reconnects(&self) -> bool {
        self.attempts.is_some()
    }

    /// Why the connection has ended, if it has.
    pub fn end(&self) -> Option<&Lost> {
        if let Link::Ended(cause) = &self.link { Some(cause) } else { None }
    }

    /// Whether some call has yet to be given to the socket whole.
    pub fn is_sending(&self) -> bool {
        self.calls.has_unsent() || matches!(&self.link, Link::Up(channel) if channel.has_output())
    }

    pub fn is_open(&self, hobj: i32) -> bool {
        self.handles.contains(hobj)
    }

    /// The defaults of the queue or topic that MQOPEN has opened.
    pub fn defaults(&self, hobj: i32) -> Option<QueueDefaults> {
        self.handles.defaults(hobj)
    }

    /// Whether a put's message is persistent, or may be because its queue's default is unknown.
    pub fn may_persist(&self, hobj: i32, md: &Md) -> bool {
        self.handles.may_persist(hobj, md)
    }

    /// Adds an MQI or XA call, which may go for `time_limit` without progress. A put or get must name its syncpoint option.
    pub fn submit(&mut self, call: Flow, time_limit: Option<Duration>, now: Instant) {
        if let Link::Up(channel) = &mut self.link
            && self.calls.is_empty()
        {
            channel.last_progress = now;
        }
        // A branch belongs to its socket, and its transaction manager must learn that it has gone.
        if matches!(call, Flow::XaRequest(_)) && matches!(self.link, Link::Up(_)) {
            self.attempts = None;
        }
        self.calls.push(call, time_limit, &self.handles);
    }

    /// Asks for one message from a handle. It comes only under a [`permit`](Self::permit).
    pub fn listen(&mut self, hobj: i32, listener: Listener) {
        self.listeners.listen(hobj, listener);
    }

    pub fn is_listening(&self, hobj: i32) -> bool {
        self.listeners.is_listening(hobj)
    }

    /// Undoes [`listen`](Self::listen). No permit may be in force.
    pub fn withdraw(&mut self, hobj: i32) {
        self.listeners.withdraw(hobj, &self.handles);
    }

    /// Lets the member serve one listener.
    pub fn permit(&mut self) {
        self.listeners.permit();
    }

    /// Takes the permit back. A message may still come while it [is in force](Self::is_permitted).
    pub fn revoke(&mut self) {
        self.listeners.revoke(if let Link::Up(channel) = &mut self.link { Some(channel) } else { None });
    }

    pub fn is_permitted(&self) -> bool {
        self.listeners.is_permitted() && self.end().is_none()
    }

    /// Deals with what has been received and submitted, and returns the next event.
    pub fn poll(&mut self, now: Instant) -> Option<Event> {
        while let Some(channel) = self.channel() {
            match channel.next_flow() {
                Ok(Some(flow)) => self.receive(flow, now),
                Ok(None) => break,
                Err(error) => self.lose(error, now),
            }
        }
        if matches!(self.link, Link::Down | Link::Reopening(..)) && self.calls.disconnect_alone() {
            self.close("it has disconnected");
        }
        match &mut self.link {
            Link::Up(channel) => {
                self.listeners.send(channel, &self.handles);
                self.calls.send(channel, &self.handles, self.attempts.is_some());
            }
            Link::Ended(cause) => self.calls.fail(cause),
            Link::Reopening(..) | Link::Down => {}
        }
        self.events.pop_front().or_else(|| self.calls.pop().map(Event::Reply))
    }

    fn receive(&mut self, flow: Flow, now: Instant) {
        match (&self.link, flow) {
            (&Link::Reopening(_, reopening), Flow::Reply(reply)) => match self.handles.reopened(reopening, reply) {
                Ok(next) => self.reopen(next, now),
                Err(reason) => self.fail_attempt(Failure::new(reason, "a handle could not be opened again"), now),
            },
            (_, reply @ (Flow::Reply(_) | Flow::XaReply(_))) => match self.calls.answer(reply, &mut self.handles) {
                Some(true) => self.close("it has disconnected"),
                Some(false) => {}
                None => self.close("the member answered a call that was not made"),
            },
            (_, Flow::Delivery(delivery)) => self.deliver(delivery),
            (_, Flow::Notification(Notification { hobj, code: Notification::GET_FAILED, value })) => {
                let served = self.listeners.served(hobj, None, &self.handles);
                self.events.extend(served.map(|(hobj, _)| Event::GetFailed { hobj, reason: Reason(value) }));
            }
            (_, Flow::Notification(Notification { code: REVOKED, .. })) => self.listeners.revoked(),
            (_, Flow::SocketAction(SocketAction { action: SocketAction::QUIESCE, .. })) => {
                self.events.push_back(Event::Quiescing);
            }
            (_, Flow::SocketAction(_) | Flow::Notification(_)) => {}
            (_, other) => self.lose(explain(&other), now),
        }
    }

    fn deliver(&mut self, mut delivery: Box<Delivery>) {
        let served = self.listeners.served(delivery.hobj, Some(delivery.conversation_index), &self.handles);
        let Some((hobj, Listener { options, .. })) = served else {
            return self.close("the member sent a message that was not asked for");
        };
        let is_persistent = delivery.md.persistence == persistence::PERSISTENT;
        if options.contains(GetOptions::SYNCPOINT)
            || is_persistent && options.contains(GetOptions::SYNCPOINT_IF_PERSISTENT)
        {
            self.calls.note_work();
        }
        delivery.hobj = hobj;
        self.events.push_back(Event::Delivery(delivery));
    }

    /// When to call [`handle_timeout`](Self::handle_timeout).
    pub fn timeout(&self) -> Option<Instant> {
        let (Link::Up(channel) | Link::Reopening(channel, _)) = &self.link else { return None };
        let answer_due = self.time_limit().and_then(|limit| channel.last_progress.checked_add(limit));
        answer_due.into_iter().chain(channel.heartbeat_due()).min()
    }

    fn time_limit(&self) -> Option<Duration> {
        if matches!(self.link, Link::Reopening(..)) { Some(REOPEN_LIMIT) } else { self.calls.time_limit() }
    }

    /// Call this only after finding nothing to read: if the process was suspended, a reply may be waiting.
    pub fn handle_timeout(&mut self, now: Instant) {
        let time_limit = self.time_limit();
        let Some(channel) = self.channel() else { return };
        if let Some(limit) = time_limit.filter(|&limit| now.saturating_duration_since(channel.last_progress) >= limit) {
            self.lose(format_args!("no answer in {limit:?}"), now);
        } else if !channel.keep_alive(now) {
            self.lose("no answer to a heartbeat", now);
        }
    }

    /// The socket has failed.
    pub fn lose(&mut self, cause: impl ToString, now: Instant) {
        if self.attempts.is_none() {
            return self.close(cause);
        }
        self.calls.interrupt();
        self.listeners.interrupt();
        self.fail_attempt(Failure::new(Reason::CONNECTION_BROKEN, cause), now);
    }

    /// Ends the connection, whether or not it reconnects.
    pub fn close(&mut self, cause: impl ToString) {
        self.end_with(Reason::CONNECTION_BROKEN, cause.to_string());
    }

    fn end_with(&mut self, reason: Reason, detail: String) {
        if self.end().is_none() {
            let cause = Lost { sent: false, reason, detail };
            self.events.push_back(Event::Ended(cause.clone()));
            self.link = Link::Ended(cause);
        }
    }

    fn fail_attempt(&mut self, cause: Failure, now: Instant) {
        let attempts = self.attempts.as_mut().filter(|_| !is_final(cause.reason));
        match attempts.and_then(|attempts| attempts.next(now, &self.id)) {
            _ if self.end().is_some() => {}
            Some(delay) => {
                self.link = Link::Down;
                self.events.push_back(Event::Reconnecting { delay, cause });
            }
            None => self.end_with(Reason::RECONNECT_FAILED, format!("{}: {}", cause.reason, cause.detail)),
        }
    }

    /// Takes the outcome of the handshake that [`Event::Reconnecting`] asked for.
    pub fn redialled(&mut self, outcome: Result<Connected, Failure>, now: Instant) {
        let is_bound = self.attempts.as_ref().is_some_and(|attempts| attempts.settings.is_same_queue_manager);
        match outcome {
            _ if self.end().is_some() => {}
            Ok(Connected { terms, .. }) if is_bound && terms.qmid != self.terms.qmid => {
                let detail = format!("{} is another queue manager", terms.queue_manager);
                self.end_with(Reason::RECONNECT_QMID_MISMATCH, detail);
            }
            Ok(Connected { channel, terms, id }) => {
                (self.link, self.terms) = (Link::Up(channel), terms);
                let first = self.handles.begin_reopening();
                self.next_id = id;
                self.reopen(first, now);
            }
            Err(failure) => self.fail_attempt(failure, now),
        }
    }

    /// Opens the next handle again, or after the last lets calls go on.
    fn reopen(&mut self, next: Option<Reopening>, now: Instant) {
        let (Link::Up(mut channel) | Link::Reopening(mut channel, _)) = std::mem::replace(&mut self.link, Link::Down)
        else {
            return;
        };
        channel.last_progress = now;
        if let Some((reopening, call)) = next.and_then(|next| Some((next, self.handles.reopen(next)?))) {
            channel.send(Flags::empty(), Flow::Request(call));
            self.link = Link::Reopening(channel, reopening);
            return;
        }
        let reconnected = Notification { hobj: -1, code: Notification::RECONNECTED, value: 0 };
        channel.send(Flags::empty(), Flow::Notification(reconnected));
        (self.link, self.id) = (Link::Up(channel), self.next_id);
        self.attempts.iter_mut().for_each(|attempts| attempts.succeeded(now));
        self.events.push_back(Event::Reconnected);
    }
}

//! One connection handle, and which thread may use it when.
//!
//! A thread takes the link for the length of a call, as a [`Lease`]. While messages are being consumed, only the
//! dispatcher's thread may. No lock is held during a call or a callback.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use mqwire::Reason;
use mqwire::protocol::{Call, Completion, Verb};
use qproto::Event;

use crate::callbacks::{Callback, Callbacks, Context, Mode};
use crate::link::Link;
use crate::{Outcome, lock, mq, registry, require};

/// Identifies a thread. Unlike the standard library's id, it can be had while the thread or the process ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Thread(u64);

thread_local!(static OWN_THREAD: Cell<Option<Thread>> = const { Cell::new(None) });

impl Thread {
    /// An id that no thread has had.
    pub fn new() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed))
    }

    /// Makes this the id of the calling thread.
    pub fn adopt(self) -> Self {
        OWN_THREAD.set(Some(self));
        self
    }

    pub fn current() -> Self {
        OWN_THREAD.get().unwrap_or_else(|| Self::new().adopt())
    }
}

/// `MQCNO_HANDLE_SHARE_*`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    None(Thread),
    Block,
    NoBlock,
}

pub(crate) struct Connection {
    pub hconn: i32,
    pub sharing: Sharing,
    /// Where it leads and as whom. A thread that asks for the same again is given this connection.
    pub identity: String,
    /// The application's character set, for messages that name none.
    pub ccsid: i32,
    forks: u32,
    state: Mutex<State>,
    changed: Condvar,
}

pub(crate) struct State {
    /// `None` while it is leased, and after MQDISC.
    link: Option<Box<Link>>,
    holder: Option<Thread>,
    waiters: usize,
    pub callbacks: Callbacks,
    /// The thread that runs the consumers, from their start to their stop, and whether it is at work.
    pub dispatcher: Option<Thread>,
    pub is_dispatching: bool,
    /// The last thread that was started for that, until it is joined.
    pub thread: Option<JoinHandle<()>>,
    /// For MQSTAT: RECONNECTING, or why the connection has ended; and why the last attempt to reconnect failed.
    pub trouble: Reason,
    pub reconnection_error: Reason,
}

impl State {
    pub fn is_dispatcher(&self) -> bool {
        self.dispatcher == Some(Thread::current())
    }

    pub fn is_leased(&self) -> bool {
        self.holder.is_some()
    }

    /// Whether this thread is in a call, and so in a callback that the call has made.
    pub fn is_in_call(&self) -> bool {
        self.holder == Some(Thread::current())
    }

    pub fn is_disconnected(&self) -> bool {
        self.link.is_none() && !self.is_leased()
    }

    /// Whether the channel has shared conversations, without which the member pushes no messages.
    pub fn can_consume(&self) -> bool {
        self.link.as_ref().is_none_or(|link| link.session.terms().conversations > 0)
    }
}

impl Connection {
    pub fn new(hconn: i32, link: Link, sharing: Sharing, identity: String, ccsid: i32) -> Self {
        let state = State {
            link: Some(Box::new(link)),
            holder: None,
            waiters: 0,
            callbacks: Callbacks::default(),
            dispatcher: None,
            is_dispatching: false,
            thread: None,
            trouble: Reason::NONE,
            reconnection_error: Reason::NONE,
        };
        let (forks, state) = (registry::forks(), Mutex::new(state));
        Self { hconn, sharing, identity, ccsid, forks, state, changed: Condvar::new() }
    }

    /// The connection with a handle, if this thread may use it.
    pub fn find(hconn: i32) -> Result<Arc<Self>, Reason> {
        let (_, connection) = registry::find::<Self>(hconn.into()).ok_or(Reason::HCONN_ERROR)?;
        let is_anothers = matches!(connection.sharing, Sharing::None(owner) if owner != Thread::current());
        require(!is_anothers || connection.state().is_dispatcher(), Reason::HCONN_ERROR)?;
        Ok(connection)
    }

    /// Whether this process is a child of the one that connected, as when a callback has forked.
    pub fn is_inherited(&self) -> bool {
        self.forks != registry::forks()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits for changes for as long as `holds`.
    pub fn wait_while<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        holds: impl Fn(&State) -> bool,
    ) -> MutexGuard<'a, State> {
        state.waiters += 1;
        let mut state = self.changed.wait_while(state, |state| holds(state)).unwrap_or_else(PoisonError::into_inner);
        state.waiters -= 1;
        state
    }

    /// Call this after a change that another thread may be waiting for.
    pub fn notify(&self, state: &State) {
        if state.waiters > 0 {
            self.changed.notify_all();
        }
    }

    /// Takes the link for a call.
    pub fn lease(&self) -> Result<Lease<'_>, Reason> {
        let state = self.state();
        require(!state.is_in_call(), mq::MQRC_CALL_IN_PROGRESS)?;
        let is_barred = |state: &State| state.callbacks.mode == Mode::Started && !state.is_dispatcher();
        let waits = self.sharing != Sharing::NoBlock || state.is_dispatcher();
        let state = self.wait_while(state, |state| waits && state.is_leased() && !is_barred(state));
        require(!is_barred(&state), mq::MQRC_HCONN_ASYNC_ACTIVE)?;
        require(!state.is_leased(), mq::MQRC_CALL_IN_PROGRESS)?;
        self.take_link(state)
    }

    /// Takes the link, which no thread has.
    pub fn take_link(&self, mut state: MutexGuard<'_, State>) -> Result<Lease<'_>, Reason> {
        let link = state.link.take().ok_or(Reason::HCONN_ERROR)?;
        state.holder = Some(Thread::current());
        Ok(Lease { connection: self, link: Some(link) })
    }

    /// Calls a callback, and keeps what it has left in its areas.
    pub fn invoke(&self, callback: &Callback, context: Context<'_>) {
        let area = self.state().callbacks.area;
        let areas = callback.invoke(self.hconn, area, context);
        if !self.is_inherited() {
            self.state().callbacks.keep_areas(callback, area, areas);
        }
    }

    /// Records an event of the whole connection, and tells the callbacks that are to hear of it.
    pub fn announce(&self, event: &Event) {
        let mut state = self.state();
        let (completion, reason, delay) = match event {
            Event::Quiescing => (mq::MQCC_FAILED, Reason::Q_MGR_QUIESCING, Duration::ZERO),
            Event::Reconnecting { delay, cause } => {
                (state.trouble, state.reconnection_error) = (Reason::RECONNECTING, cause.reason);
                (mq::MQCC_WARNING, Reason::RECONNECTING, *delay)
            }
            Event::Reconnected => {
                (state.trouble, state.reconnection_error) = (Reason::NONE, Reason::NONE);
                (mq::MQCC_OK, Reason::RECONNECTED, Duration::ZERO)
            }
            Event::Ended(cause) => {
                state.trouble = cause.reason;
                (mq::MQCC_FAILED, cause.reason, Duration::ZERO)
            }
            Event::Reply(_) | Event::Delivery(_) | Event::GetFailed { .. } => return,
        };
        let (hearers, is_end) = (state.callbacks.hearers_of(completion, reason), matches!(event, Event::Ended(_)));
        drop(state);
        for callback in hearers {
            let reconnect_delay = if is_end { mq::MQRD_NO_RECONNECT } else { delay.as_millis() as i32 };
            let state = if is_end { mq::MQCS_STOPPED } else { mq::MQCS_NONE };
            self.invoke(&callback, Context { reconnect_delay, state, ..Context::event(completion, reason) });
        }
    }
}

/// A thread's turn to use a connection's link.
pub(crate) struct Lease<'a> {
    pub connection: &'a Connection,
    link: Option<Box<Link>>,
}

/// The outcome of a call, from its reply.
pub(crate) fn outcome_of(reply: &Call) -> Outcome {
    match reply.completion {
        Completion::Ok => Ok(None),
        Completion::Warning => Ok(Some(reply.reason)),
        Completion::Failed => Err(reply.reason),
    }
}

impl Lease<'_> {
    /// Makes a call. Returns its reply unless that is a failure, and none for an asynchronous put.
    pub fn send(&mut self, hobj: i32, verb: Verb) -> Result<Option<Call>, Reason> {
        let connection = self.connection;
        let reply = self.deref_mut().call(Call::new(hobj, verb), &mut |event| connection.announce(event))?;
        reply.map(|reply| outcome_of(&reply).map(|_| reply)).transpose()
    }

    /// Makes a call that has a reply, and returns that with any warning.
    pub fn call(&mut self, hobj: i32, verb: Verb) -> Result<(Call, Option<Reason>), Reason> {
        let reply = self.send(hobj, verb)?.ok_or(Reason::UNEXPECTED_ERROR)?;
        outcome_of(&reply).map(|warning| (reply, warning))
    }

    /// MQDISC. The link goes, whatever the outcome.
    pub fn disconnect(mut self) -> Outcome {
        let mut link = self.link.take().ok_or(Reason::HCONN_ERROR)?;
        link.call(Call::new(0, Verb::Disconnect), &mut |_| ())?.as_ref().map_or(Ok(None), outcome_of)
    }
}

impl Deref for Lease<'_> {
    type Target = Link;

    fn deref(&self) -> &Link {
        self.link.as_ref().expect("only disconnecting takes the link")
    }
}

impl DerefMut for Lease<'_> {
    fn deref_mut(&mut self) -> &mut Link {
        self.link.as_mut().expect("only disconnecting takes the link")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // A reply may still come, which the next call would take for its own.
        if let Some(link) = self.link.as_mut().filter(|_| std::thread::panicking()) {
            link.session.close("the library has failed");
            while link.poll().is_some() {}
        }
        let mut state = self.connection.state();
        (state.link, state.holder) = (self.link.take(), None);
        self.connection.notify(&state);
    }
}

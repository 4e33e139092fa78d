//! Runs a connection's consumers, from MQCTL's start to its stop.
//!
//! The member sends one message for each permit, and the dispatcher gives up the link only once its permit is used or
//! revoked. So a callback's commit never takes a message that no callback has seen, and a stop strands none.

use std::os::fd::AsFd;
use std::sync::MutexGuard;
use std::time::{Duration, Instant};

use mqwire::protocol::{Delivery, Selection};
use mqwire::{GetOptions, Md, Reason};
use qproto::{Event, Listener};

use crate::callbacks::{Callback, Consumer, Context, Delivered, Mode};
use crate::connection::{Connection, Lease, State};
use crate::{Outcome, message, mq};

/// How soon a consumer's get is tried again after a failure that may pass.
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Runs on the thread that is the connection's `dispatcher`. The outcome is that of `MQOP_START_WAIT`.
pub(crate) fn run(connection: &Connection) -> Outcome {
    let (_turn, mut outcome) = (Turn(connection), Ok(None));
    while !connection.is_inherited() {
        let mut state = connection.state();
        state.is_dispatching = false;
        connection.notify(&state);
        let mut state = connection.wait_while(state, |state| match state.callbacks.mode {
            Mode::Started => state.is_leased(),
            Mode::Suspended => !state.callbacks.is_inline,
            Mode::Stopped => false,
        });
        state.is_dispatching = true;
        let callbacks = &mut state.callbacks;
        let is_wanted = callbacks.consumers.values().any(|consumer| !consumer.is_suspended);
        if callbacks.mode == Mode::Started && callbacks.is_inline && !is_wanted {
            (callbacks.mode, outcome) = (Mode::Stopped, Err(mq::MQRC_NO_CALLBACKS_ACTIVE));
        }
        let is_started = callbacks.mode != Mode::Stopped;
        if let Some(consumer) = callbacks.consumers.values_mut().find(|consumer| consumer.is_started != is_started) {
            consumer.is_started = is_started;
            consumer.begin_wait();
            let callback = consumer.callback;
            drop(state);
            match is_started {
                true => invoke_if(connection, &callback, mq::MQCBDO_START_CALL, mq::MQCBCT_START_CALL),
                false => invoke_if(connection, &callback, mq::MQCBDO_STOP_CALL, mq::MQCBCT_STOP_CALL),
            }
        } else if callbacks.mode == Mode::Started {
            if let Err(reason) = serve(connection, state) {
                (connection.state().callbacks.mode, outcome) = (Mode::Stopped, Err(reason));
            }
        } else {
            // The turn ends under this lock, so that MQCTL sees either this dispatcher or none.
            (state.dispatcher, state.is_dispatching) = (None, false);
            connection.notify(&state);
            return if is_started { Ok(Some(mq::MQRC_CONNECTION_SUSPENDED)) } else { outcome };
        }
    }
    Err(Reason::HCONN_ERROR)
}

/// Stops the consumers if their dispatcher panics, so that no MQCTL waits for it.
struct Turn<'a>(&'a Connection);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let mut state = self.0.state();
            (state.dispatcher, state.is_dispatching, state.callbacks.mode) = (None, false, Mode::Stopped);
            self.0.notify(&state);
        }
    }
}

/// Makes a call that carries no message, if the callback has the option that asks for it.
pub(crate) fn invoke_if(connection: &Connection, callback: &Callback, option: i32, call_type: i32) {
    if callback.options & option != 0 {
        connection.invoke(callback, Context::new(call_type));
    }
}

/// Waits for something to happen, and makes its callbacks. It fails once the connection has ended.
fn serve(connection: &Connection, state: MutexGuard<'_, State>) -> Result<(), Reason> {
    let mut lease = connection.take_link(state)?;
    let events = await_events(&mut lease);
    let end = lease.session.end().map(|end| end.reason);
    drop(lease);
    if events.is_empty() && end.is_none() {
        end_waits(connection);
    }
    for event in events.into_iter().take_while(|_| !connection.is_inherited()) {
        match event {
            Event::Delivery(delivery) => deliver(connection, *delivery),
            Event::GetFailed { hobj, reason } => report_failure(connection, hobj, reason),
            event => connection.announce(&event),
        }
    }
    end.filter(|_| !connection.is_inherited()).map_or(Ok(()), Err)
}

/// Gives a permit, and returns what has happened by the time that it is used or revoked.
fn await_events(lease: &mut Lease<'_>) -> Vec<Event> {
    let (state, now, mut until) = (lease.connection.state(), Instant::now(), None);
    let waker = state.callbacks.waker.clone();
    // A change that came before this is seen here, and a later one makes the waker ready again.
    waker.iter().for_each(|waker| _ = waker.read());
    if state.callbacks.mode != Mode::Started {
        return Vec::new();
    }
    for (&hobj, consumer) in state.callbacks.consumers.iter().filter(|(_, consumer)| !consumer.is_suspended) {
        let retry = consumer.failure.map(|(_, retry)| retry).filter(|&retry| retry > now);
        until = until.into_iter().chain(retry.or(consumer.wait_ends)).min();
        if retry.is_none() && !lease.session.is_listening(hobj) {
            let Consumer { md, gmo, max_length, .. } = consumer;
            let listener =
                Listener { options: gmo.options, selection: Selection::of(md, gmo), max_length: *max_length };
            lease.session.listen(hobj, listener);
        }
    }
    drop(state);

    let (mut events, mut waker) = (Vec::new(), waker.as_ref().map(AsFd::as_fd));
    lease.session.permit();
    loop {
        events.extend(std::iter::from_fn(|| lease.poll()));
        if !events.is_empty() {
            lease.session.revoke();
        }
        if !lease.session.is_permitted() {
            return events;
        }
        if !lease.step(until, waker) {
            (until, waker) = (None, None);
            lease.session.revoke();
        }
    }
}

/// Tells the consumers whose waits have ended. Call this only after a permit has gone unused: they have no message then.
fn end_waits(connection: &Connection) {
    let now = Instant::now();
    let is_over = |consumer: &&mut Consumer| !consumer.is_suspended && consumer.wait_ends.is_some_and(|end| end <= now);
    while !connection.is_inherited() {
        let mut state = connection.state();
        let is_started = state.callbacks.mode == Mode::Started;
        let Some(consumer) = state.callbacks.consumers.values_mut().find(is_over).filter(|_| is_started) else {
            return;
        };
        consumer.begin_wait();
        // With no interval it is told once each time that the queue runs dry.
        consumer.wait_ends.take_if(|_| consumer.gmo.wait_interval == 0);
        let callback = consumer.callback;
        drop(state);
        connection.invoke(&callback, Context::event(mq::MQCC_FAILED, Reason::NO_MSG_AVAILABLE));
    }
}

fn report_failure(connection: &Connection, hobj: i32, reason: Reason) {
    let mut state = connection.state();
    let Some(consumer) = state.callbacks.consumers.get_mut(&hobj) else { return };
    let before = consumer.failure.take().map(|(reason, _)| reason);
    consumer.failure = reason.is_transient().then(|| (reason, Instant::now() + RETRY_PAUSE));
    consumer.is_suspended = !reason.is_transient();
    let callback = consumer.callback;
    drop(state);
    if before != Some(reason) {
        let state = if reason.is_transient() { mq::MQCS_SUSPENDED_TEMPORARY } else { mq::MQCS_SUSPENDED };
        connection.invoke(&callback, Context { state, ..Context::event(mq::MQCC_FAILED, reason) });
    }
}

fn deliver(connection: &Connection, Delivery { hobj, reason, length, token, queue, md, data, .. }: Delivery) {
    let mut state = connection.state();
    let Some(consumer) = state.callbacks.consumers.get_mut(&hobj) else { return };
    let (callback, mut gmo, hmsg) = (consumer.callback, consumer.gmo.clone(), consumer.hmsg);
    let (mut md, max_length) = (Md { version: consumer.md.version, ..md }, consumer.max_length);
    let is_refused = reason == Reason::TRUNCATED_MSG_FAILED;
    (consumer.is_suspended, consumer.failure) = (is_refused, None);
    if !is_refused && gmo.options.contains(GetOptions::BROWSE_NEXT) {
        consumer.gmo.options -= GetOptions::BROWSE_FIRST;
    }
    drop(state);

    let (data, length) = match message::find(connection.hconn, hmsg) {
        Ok(handle) => crate::lock(&handle).receive(gmo.options, &mut md, data, length),
        Err(_) => (data, length),
    };
    let mut data = data[..data.len().min(usize::try_from(max_length).unwrap_or(usize::MAX))].to_vec();
    (gmo.resolved_q_name, gmo.msg_token) = (queue, token);
    gmo.describe_position(md.msg_flags);
    let stays = is_refused || gmo.options.intersects(GetOptions::BROWSE_FIRST | GetOptions::BROWSE_NEXT);
    let context = Context {
        completion: if reason == Reason::NONE { mq::MQCC_OK } else { mq::MQCC_WARNING },
        reason,
        state: if is_refused { mq::MQCS_SUSPENDED_USER_ACTION } else { mq::MQCS_NONE },
        message: Some(Delivered { md: &md, gmo: &gmo, hmsg, data: &mut data, length }),
        ..Context::new(if stays { mq::MQCBCT_MSG_NOT_REMOVED } else { mq::MQCBCT_MSG_REMOVED })
    };
    connection.invoke(&callback, context);
    if !connection.is_inherited() {
        connection.state().callbacks.consumers.entry(hobj).and_modify(Consumer::begin_wait);
    }
}

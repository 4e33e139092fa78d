//! MQCB and MQCTL.

use std::sync::{Arc, MutexGuard};

use mqwire::Reason;
use nix::sys::eventfd::{EfdFlags, EventFd};

use super::get::wanted;
use crate::callbacks::{Callback, Consumer, Mode};
use crate::connection::{Connection, Lease, State, Thread};
use crate::dispatcher::{self, invoke_if};
use crate::entry::Address;
use crate::mq::{self, cbd, ctlo};
use crate::structure::Structure;
use crate::{Outcome, require};

const CALLBACK_OPTIONS: i32 = mq::MQCBDO_START_CALL
    | mq::MQCBDO_STOP_CALL
    | mq::MQCBDO_REGISTER_CALL
    | mq::MQCBDO_DEREGISTER_CALL
    | mq::MQCBDO_FAIL_IF_QUIESCING
    | mq::MQCBDO_EVENT_CALL
    | mq::MQCBDO_MC_EVENT_CALL;
const REGISTER_SUSPENDED: i32 = mq::MQOP_REGISTER | mq::MQOP_SUSPEND;
const REGISTER_RESUMED: i32 = mq::MQOP_REGISTER | mq::MQOP_RESUME;
/// As much stack as a C program's own threads usually have.
const STACK_BYTES: usize = 8 << 20;

pub fn manage_callback(hconn: i32, operation: i32, given: Address, hobj: i32, md: Address, gmo: Address) -> Outcome {
    let connection = Connection::find(hconn)?;
    let given = Structure::optional(given, cbd::LAYOUT, mq::MQRC_CBD_ERROR)?;
    let kind = given.as_ref().map_or(mq::MQCBT_MESSAGE_CONSUMER, |given| given.long(cbd::CallbackType));
    require([mq::MQCBT_MESSAGE_CONSUMER, mq::MQCBT_EVENT_HANDLER].contains(&kind), mq::MQRC_CALLBACK_TYPE_ERROR)?;
    let (mut lease, is_handler) = (connection.lease()?, kind == mq::MQCBT_EVENT_HANDLER);
    require(is_handler || lease.session.is_open(hobj), Reason::HOBJ_ERROR)?;
    match operation {
        mq::MQOP_REGISTER | REGISTER_SUSPENDED | REGISTER_RESUMED => {
            let given = given.ok_or(mq::MQRC_CBD_ERROR)?;
            let callback = read_callback(&given, if is_handler { mq::MQHO_NONE } else { hobj })?;
            if is_handler {
                connection.state().callbacks.handler = Some(callback);
            } else {
                add_consumer(&mut lease, callback, given.long(cbd::MaxMsgLength), (md, gmo), operation)?;
            }
            drop(lease);
            invoke_if(&connection, &callback, mq::MQCBDO_REGISTER_CALL, mq::MQCBCT_REGISTER_CALL);
        }
        mq::MQOP_DEREGISTER if is_handler => {
            let callback = connection.state().callbacks.handler.take().ok_or(mq::MQRC_CALLBACK_NOT_REGISTERED)?;
            drop(lease);
            invoke_if(&connection, &callback, mq::MQCBDO_DEREGISTER_CALL, mq::MQCBCT_DEREGISTER_CALL);
        }
        mq::MQOP_DEREGISTER => require(remove_consumer(lease, hobj), mq::MQRC_CALLBACK_NOT_REGISTERED)?,
        mq::MQOP_SUSPEND | mq::MQOP_RESUME if !is_handler => {
            let mut state = connection.state();
            let consumer = state.callbacks.consumers.get_mut(&hobj).ok_or(mq::MQRC_CALLBACK_NOT_REGISTERED)?;
            consumer.is_suspended = operation == mq::MQOP_SUSPEND;
            consumer.begin_wait();
            drop(state);
            lease.session.withdraw(hobj);
        }
        _ => return Err(mq::MQRC_OPERATION_ERROR),
    }
    Ok(None)
}

fn read_callback(given: &Structure, hobj: i32) -> Result<Callback, Reason> {
    let options = given.long(cbd::Options);
    require(options & !CALLBACK_OPTIONS == 0, mq::MQRC_CBD_OPTIONS_ERROR)?;
    let is_named = !given.text(cbd::CallbackName).is_empty();
    let missing = if is_named { mq::MQRC_CALLBACK_LINK_ERROR } else { mq::MQRC_CALLBACK_ROUTINE_ERROR };
    let function = given.pointer(cbd::CallbackFunction).ok_or(missing)?.function();
    Ok(Callback { function, hobj, options, area: given.address(cbd::CallbackArea) })
}

fn add_consumer(
    lease: &mut Lease<'_>,
    mut callback: Callback,
    max_length: i32,
    (md, gmo): (Address, Address),
    operation: i32,
) -> Result<(), Reason> {
    require(max_length >= mq::MQCBD_FULL_MSG_LENGTH, mq::MQRC_MAX_MSG_LENGTH_ERROR)?;
    let md = Structure::optional(md, mq::md::LAYOUT, Reason::MD_ERROR)?;
    let gmo = Structure::of(gmo, mq::gmo::LAYOUT, Reason::GMO_ERROR)?;
    callback.options |= gmo.long(mq::gmo::Options) & mq::MQGMO_FAIL_IF_QUIESCING;
    let (md, gmo, hmsg) = wanted(lease, callback.hobj, md.as_ref(), &gmo)?;
    require(gmo.wait_interval >= mq::MQWI_UNLIMITED, Reason::WAIT_INTERVAL_ERROR)?;
    lease.session.withdraw(callback.hobj);
    let consumers = &mut lease.connection.state().callbacks.consumers;
    let is_started = consumers.get(&callback.hobj).is_some_and(|old| old.is_started);
    let is_suspended = operation == REGISTER_SUSPENDED;
    let mut consumer =
        Consumer { callback, md, gmo, hmsg, max_length, is_suspended, is_started, wait_ends: None, failure: None };
    consumer.begin_wait();
    consumers.insert(callback.hobj, consumer);
    Ok(())
}

/// Deregisters a handle's consumer, and returns whether it had one.
pub(super) fn remove_consumer(mut lease: Lease<'_>, hobj: i32) -> bool {
    let connection = lease.connection;
    let Some(Consumer { callback, is_started, .. }) = connection.state().callbacks.consumers.remove(&hobj) else {
        return false;
    };
    lease.session.withdraw(hobj);
    drop(lease);
    if is_started {
        invoke_if(connection, &callback, mq::MQCBDO_STOP_CALL, mq::MQCBCT_STOP_CALL);
    }
    invoke_if(connection, &callback, mq::MQCBDO_DEREGISTER_CALL, mq::MQCBCT_DEREGISTER_CALL);
    true
}

pub fn control(hconn: i32, operation: i32, given: Address) -> Outcome {
    let connection = Connection::find(hconn)?;
    let given = Structure::of(given, ctlo::LAYOUT, mq::MQRC_CTLO_ERROR)?;
    let options = given.long(ctlo::Options);
    require(options & !(mq::MQCTLO_FAIL_IF_QUIESCING | mq::MQCTLO_THREAD_AFFINITY) == 0, Reason::OPTIONS_ERROR)?;
    let mut state = connection.state();
    match (operation, state.callbacks.mode) {
        (mq::MQOP_STOP, _) => {
            drop(state);
            stop(&connection).map(|()| None)
        }
        (mq::MQOP_START_WAIT, _) if state.is_dispatcher() => Err(Reason::ENVIRONMENT_ERROR),
        (mq::MQOP_START | mq::MQOP_RESUME, Mode::Started) => Ok(None),
        (mq::MQOP_START | mq::MQOP_START_WAIT, Mode::Stopped) => {
            // A callback may take back its own stop. Any other thread waits until that has taken effect.
            let is_stopping = |state: &State| state.dispatcher.is_some() && state.callbacks.mode == Mode::Stopped;
            let mut state = connection.wait_while(state, |state| is_stopping(state) && !state.is_dispatcher());
            require(state.callbacks.mode == Mode::Stopped, mq::MQRC_OPERATION_NOT_ALLOWED)?;
            require(state.can_consume(), Reason::ENVIRONMENT_ERROR)?;
            require([Reason::NONE, Reason::RECONNECTING].contains(&state.trouble), state.trouble)?;
            (state.callbacks.area, state.callbacks.options) = (given.address(ctlo::ConnectionArea), options);
            if state.dispatcher.is_none() {
                state.callbacks.is_inline = operation == mq::MQOP_START_WAIT;
            }
            start(&connection, state)
        }
        (mq::MQOP_RESUME, Mode::Suspended) => start(&connection, state),
        (mq::MQOP_SUSPEND, Mode::Started | Mode::Suspended) => {
            state.callbacks.mode = Mode::Suspended;
            if !state.is_dispatcher() && !state.is_in_call() {
                state.callbacks.wake();
                connection.notify(&state);
                drop(
                    connection.wait_while(state, |state| state.is_dispatching && state.callbacks.mode != Mode::Started),
                );
            }
            Ok(None)
        }
        (mq::MQOP_START | mq::MQOP_START_WAIT | mq::MQOP_SUSPEND | mq::MQOP_RESUME, _) => {
            Err(mq::MQRC_OPERATION_NOT_ALLOWED)
        }
        _ => Err(mq::MQRC_OPERATION_ERROR),
    }
}

/// Lets the consumers run: under the dispatcher that they have, on this thread, or on a new one.
fn start(connection: &Arc<Connection>, mut state: MutexGuard<'_, State>) -> Outcome {
    require(!state.is_disconnected(), Reason::HCONN_ERROR)?;
    if state.callbacks.waker.is_none() {
        let waker = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK);
        state.callbacks.waker = Some(Arc::new(waker.map_err(|_| Reason::RESOURCE_PROBLEM)?));
    }
    if state.dispatcher.is_none() && !state.callbacks.is_inline {
        let (own, thread) = (connection.clone(), Thread::new());
        let spawned =
            std::thread::Builder::new().name("mqi-callbacks".into()).stack_size(STACK_BYTES).spawn(move || {
                thread.adopt();
                _ = dispatcher::run(&own);
            });
        (state.thread, state.dispatcher) = (Some(spawned.map_err(|_| Reason::RESOURCE_PROBLEM)?), Some(thread));
    }
    state.callbacks.mode = Mode::Started;
    connection.notify(&state);
    if state.dispatcher.is_some() {
        return Ok(None);
    }
    state.dispatcher = Some(Thread::current());
    drop(state);
    dispatcher::run(connection)
}

/// Stops the consumers. Unless it is called from a callback, it returns once the last callback has.
pub(super) fn stop(connection: &Connection) -> Result<(), Reason> {
    let mut state = connection.state();
    let was_suspended = std::mem::replace(&mut state.callbacks.mode, Mode::Stopped) == Mode::Suspended;
    state.callbacks.wake();
    connection.notify(&state);
    if state.is_dispatcher() || state.is_in_call() {
        return Ok(());
    }
    // After MQOP_START_WAIT has returned for a suspension, no thread is there to make the stop calls.
    if was_suspended && state.dispatcher.is_none() {
        state.dispatcher = Some(Thread::current());
        drop(state);
        return dispatcher::run(connection).map(drop);
    }
    let is_stopping = |state: &State| state.dispatcher.is_some() && state.callbacks.mode == Mode::Stopped;
    let mut state = connection.wait_while(state, is_stopping);
    // The program may unload this library next.
    let ended = if state.dispatcher.is_none() { state.thread.take() } else { None };
    drop(state);
    ended.map_or(Ok(()), |thread| thread.join().map_err(|_| Reason::UNEXPECTED_ERROR))
}

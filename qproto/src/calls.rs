//! The calls that have no reply yet, and what becomes of them and of the unit of work when the socket is lost.
//!
//! - A call is sent again only if that can't do its work twice, or is a put of a non-persistent message.
//! - A unit that has lost some of its work never commits.
//! - Each call but an asynchronous put has exactly one reply, and replies come in the order of the calls.

use std::collections::VecDeque;
use std::time::Duration;

use mqwire::protocol::{Call, Completion, Flags, Flow, Verb};
use mqwire::{CloseOptions, GetOptions, PutOptions, Reason};

use crate::channel::Channel;
use crate::handles::{Handles, Opening};

/// Why a call has no reply.
#[derive(Clone, Debug)]
pub struct Lost {
    /// Whether the member may have seen the call.
    pub sent: bool,
    /// CONNECTION_BROKEN, or why reconnection was given up.
    pub reason: Reason,
    pub detail: String,
}

impl Lost {
    pub fn wrong_reply() -> Self {
        Self { sent: true, reason: Reason::CONNECTION_BROKEN, detail: "the member answered another call".into() }
    }
}

/// What a call does, as far as that matters to repeating it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    /// It can be repeated.
    Repeatable,
    /// It must not be done twice, and is no part of the unit of work.
    Lasting,
    InUnit,
    Commit,
    Disconnect,
    BackOut,
    /// MQSTAT, which reports on the asynchronous puts before it.
    Report,
}

#[derive(Debug)]
enum State {
    Unsent(Flow),
    Sent {
        /// Kept if the connection reconnects.
        again: Option<Flow>,
        opening: Option<Opening>,
        /// For the end of a unit: whether the unit held work. For MQSTAT: how many puts it reports on.
        covers: u32,
        /// A backout was sent in the place of this commit.
        is_refused: bool,
    },
    Answered(Result<Flow, Lost>),
}

#[derive(Debug)]
struct Pending {
    state: State,
    effect: Effect,
    hobj: i32,
    is_async: bool,
    time_limit: Option<Duration>,
}

#[derive(Debug, Default)]
pub(crate) struct Calls {
    pending: VecDeque<Pending>,
    /// Whether the member holds work for the unit, and whether some that it held has been backed out.
    has_work: bool,
    is_backed_out: bool,
    /// The asynchronous puts outside syncpoint since the last MQSTAT: on this socket, and on those that were lost.
    unreported_puts: u32,
    lost_puts: u32,
}

fn effect_of(call: &Call, handles: &Handles) -> Effect {
    let lasting_if = |lasts| if lasts { Effect::Lasting } else { Effect::Repeatable };
    match &call.verb {
        Verb::Put(put) | Verb::Put1(_, put) if put.pmo.options.contains(PutOptions::SYNCPOINT) => Effect::InUnit,
        Verb::Put(put) | Verb::Put1(_, put) => lasting_if(handles.may_persist(call.hobj, &put.md)),
        Verb::Get(get) if get.gmo.options.intersects(GetOptions::SYNCPOINT | GetOptions::SYNCPOINT_IF_PERSISTENT) => {
            Effect::InUnit
        }
        Verb::Close(options) => lasting_if(options.contains(CloseOptions::DELETE_PURGE)),
        Verb::Commit => Effect::Commit,
        Verb::Disconnect => Effect::Disconnect,
        Verb::BackOut => Effect::BackOut,
        Verb::Stat(_) => Effect::Report,
        _ => Effect::Repeatable,
    }
}

/// A reply that no member has sent. Like the failures of IBM's server, it has none of its call's structures.
fn own_reply(completion: Completion, reason: Reason) -> State {
    State::Answered(Ok(Flow::Reply(Call { completion, reason, hobj: 0, verb: Verb::BackOut })))
}

impl Calls {
    pub fn push(&mut self, flow: Flow, time_limit: Option<Duration>, handles: &Handles) {
        let (effect, hobj, is_async) = match &flow {
            Flow::Request(call) => (effect_of(call, handles), call.hobj, call.has_no_reply()),
            _ => (Effect::Lasting, 0, false),
        };
        self.pending.push_back(Pending { state: State::Unsent(flow), effect, hobj, is_async, time_limit });
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn has_unsent(&self) -> bool {
        self.pending.back().is_some_and(|last| matches!(last.state, State::Unsent(_)))
    }

    /// How long the oldest call that has been sent may go without progress.
    pub fn time_limit(&self) -> Option<Duration> {
        self.pending.iter().find(|call| matches!(call.state, State::Sent { .. }))?.time_limit
    }

    pub fn note_work(&mut self) {
        self.has_work = true;
    }

    /// Sends the calls that wait for that. With `keeps` they can be sent again.
    pub fn send(&mut self, channel: &mut Channel, handles: &Handles, keeps: bool) {
        let mut at = self.pending.iter().position(|call| matches!(call.state, State::Unsent(_))).unwrap_or(usize::MAX);
        while let Some(call) = self.pending.get_mut(at) {
            let mut flow = match std::mem::replace(&mut call.state, own_reply(Completion::Failed, Reason::BACKED_OUT)) {
                State::Unsent(flow) => flow,
                answered => {
                    (call.state, at) = (answered, at + 1);
                    continue;
                }
            };
            let (effect, is_async) = (call.effect, call.is_async);
            if effect != Effect::InUnit || !self.is_backed_out {
                let again = (keeps && !is_async).then(|| flow.clone());
                let (covers, is_refused) = self.note_sending(at);
                if is_refused {
                    flow = Flow::Request(Call::new(0, Verb::BackOut));
                }
                let opening = if let Flow::Request(call) = &mut flow { handles.send(call, keeps) } else { None };
                channel.send(Flags::empty(), flow);
                self.pending[at].state = State::Sent { again, opening, covers, is_refused };
            }
            if is_async {
                self.pending.remove(at);
            } else {
                at += 1;
            }
        }
    }

    /// Returns what the call at this place covers, and whether it ends a unit that can't commit.
    fn note_sending(&mut self, at: usize) -> (u32, bool) {
        match self.pending[at] {
            Pending { effect: Effect::InUnit, is_async: true, .. } => self.has_work = true,
            Pending { is_async: true, .. } => self.unreported_puts = self.unreported_puts.saturating_add(1),
            Pending { effect: Effect::Report, .. } => return (std::mem::take(&mut self.unreported_puts), false),
            Pending { effect: effect @ (Effect::Commit | Effect::Disconnect | Effect::BackOut), .. } => {
                let is_adding = self.pending.range(..at).any(|earlier| earlier.effect == Effect::InUnit);
                let has_work = std::mem::take(&mut self.has_work) || is_adding;
                return (has_work.into(), std::mem::take(&mut self.is_backed_out) && effect != Effect::BackOut);
            }
            _ => {}
        }
        (0, false)
    }

    /// Takes the member's reply to the oldest call. Returns whether that ends the connection, or `None` if no call waits.
    pub fn answer(&mut self, mut reply: Flow, handles: &mut Handles) -> Option<bool> {
        let call = self.pending.iter_mut().find(|call| matches!(call.state, State::Sent { .. }))?;
        let State::Sent { opening, is_refused, .. } = &mut call.state else { return None };
        if let Flow::Reply(reply) = &mut reply {
            handles.receive(call.hobj, opening.take(), reply);
            self.has_work |= call.effect == Effect::InUnit && reply.completion != Completion::Failed;
            if *is_refused {
                reply.reason = Reason::BACKED_OUT;
                reply.completion = if call.effect == Effect::Commit { Completion::Failed } else { Completion::Warning };
            }
            if let Verb::Stat(stat) = &mut reply.verb
                && self.lost_puts > 0
            {
                stat.failures = stat.failures.saturating_add_unsigned(std::mem::take(&mut self.lost_puts));
                (stat.completion, stat.reason) = (Completion::Failed, Reason::CALL_INTERRUPTED);
            }
        }
        call.state = State::Answered(Ok(reply));
        Some(call.effect == Effect::Disconnect)
    }

    /// The reply to the oldest call, once there is one.
    pub fn pop(&mut self) -> Option<Result<Flow, Lost>> {
        match self.pending.pop_front_if(|call| matches!(call.state, State::Answered(_)))?.state {
            State::Answered(reply) => Some(reply),
            _ => None,
        }
    }

    /// The socket is lost, and there will be another. Each call that was sent on it fails, or waits to be sent again.
    pub fn interrupt(&mut self) {
        self.lost_puts = self.lost_puts.saturating_add(std::mem::take(&mut self.unreported_puts));
        self.is_backed_out |= std::mem::take(&mut self.has_work);
        let mut is_in_ended_unit = false;
        for call in self.pending.iter_mut().rev() {
            let State::Sent { again, covers, is_refused, .. } = &mut call.state else { continue };
            let is_end = matches!(call.effect, Effect::Commit | Effect::Disconnect | Effect::BackOut);
            is_in_ended_unit |= is_end;
            call.state = match (call.effect, again.take()) {
                (Effect::Disconnect, _) if *is_refused => own_reply(Completion::Warning, Reason::BACKED_OUT),
                (Effect::Commit, _) if *is_refused => own_reply(Completion::Failed, Reason::BACKED_OUT),
                _ if is_end && (*covers == 0 || call.effect == Effect::BackOut) => {
                    own_reply(Completion::Ok, Reason::NONE)
                }
                (Effect::InUnit, Some(flow)) if !is_in_ended_unit => State::Unsent(flow),
                (Effect::Repeatable | Effect::Report, Some(flow)) => {
                    self.lost_puts = self.lost_puts.saturating_add(*covers);
                    State::Unsent(flow)
                }
                _ => own_reply(Completion::Failed, Reason::CALL_INTERRUPTED),
            };
        }
    }

    /// With no socket, answers MQDISC, which needs none. Returns whether there was one.
    pub fn disconnect_alone(&mut self) -> bool {
        let Some(last) = self.pending.back_mut().filter(|last| last.effect == Effect::Disconnect) else { return false };
        if let State::Unsent(_) = last.state {
            last.state = match self.is_backed_out {
                true => own_reply(Completion::Warning, Reason::BACKED_OUT),
                false => own_reply(Completion::Ok, Reason::NONE),
            };
        }
        true
    }

    /// The connection has ended, and so has every call.
    pub fn fail(&mut self, cause: &Lost) {
        self.pending.retain(|call| !call.is_async);
        for call in self.pending.iter_mut().filter(|call| !matches!(call.state, State::Answered(_))) {
            call.state = State::Answered(Err(Lost { sent: matches!(call.state, State::Sent { .. }), ..cause.clone() }));
        }
    }
}

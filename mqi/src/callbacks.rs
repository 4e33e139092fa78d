//! The callbacks that MQCB has registered on one connection.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mqwire::{GetOptions, Gmo, Md, Reason};
use nix::sys::eventfd::EventFd;

use crate::descriptors::{write_got_gmo, write_md};
use crate::memory::Function;
use crate::mq::{self, cbc};
use crate::structure::Structure;

/// What MQCTL has made of the connection.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Mode {
    #[default]
    Stopped,
    Started,
    Suspended,
}

#[derive(Clone, Copy)]
pub(crate) struct Callback {
    pub function: Function,
    /// The consumer's handle, or `MQHO_NONE` for the event handler.
    pub hobj: i32,
    /// `MQCBDO_*`.
    pub options: i32,
    pub area: usize,
}

pub(crate) struct Consumer {
    pub callback: Callback,
    pub md: Md,
    pub gmo: Gmo,
    /// The message handle that takes each message's properties, or `MQHM_NONE`.
    pub hmsg: i64,
    pub max_length: i32,
    pub is_suspended: bool,
    /// Whether it has had its start call, and not yet its stop call.
    pub is_started: bool,
    /// When it is to be told that no message has come.
    pub wait_ends: Option<Instant>,
    /// The failure that it waits out, and when its get is tried again.
    pub failure: Option<(Reason, Instant)>,
}

impl Consumer {
    /// Starts its wait for a message, if that has an end.
    pub fn begin_wait(&mut self) {
        let interval =
            u64::try_from(self.gmo.wait_interval).ok().filter(|_| self.gmo.options.contains(GetOptions::WAIT));
        self.wait_ends = interval.map(|interval| Instant::now() + Duration::from_millis(interval));
    }
}

#[derive(Default)]
pub(crate) struct Callbacks {
    pub mode: Mode,
    /// Whether the consumers run on the thread that started them, for `MQOP_START_WAIT`.
    pub is_inline: bool,
    pub consumers: BTreeMap<i32, Consumer>,
    pub handler: Option<Callback>,
    /// The ConnectionArea and the options of the MQCTLO.
    pub area: usize,
    pub options: i32,
    /// Ends the dispatcher's wait for the socket.
    pub waker: Option<Arc<EventFd>>,
}

impl Callbacks {
    pub fn wake(&self) {
        // If the counter is full, the dispatcher is awake already.
        self.waker.iter().for_each(|waker| _ = waker.write(1));
    }

    /// The callbacks that hear of an event of the whole connection. Running consumers hear of a failure if no event
    /// handler does, since they would otherwise wait for ever.
    pub fn hearers_of(&self, completion: i32, reason: Reason) -> Vec<Callback> {
        let must_hear = completion == mq::MQCC_FAILED && self.handler.is_none();
        let consumers =
            self.consumers.values().filter(|_| self.mode != Mode::Stopped).map(|consumer| consumer.callback);
        let consumers = consumers.filter(|callback| must_hear || callback.options & mq::MQCBDO_EVENT_CALL != 0);
        let cares = |callback: &Callback| {
            reason != Reason::Q_MGR_QUIESCING || (callback.options | self.options) & mq::MQCBDO_FAIL_IF_QUIESCING != 0
        };
        self.handler.into_iter().chain(consumers).filter(cares).collect()
    }

    /// Keeps the changes that a callback has made to its CallbackArea, and to a ConnectionArea that was `given`.
    pub fn keep_areas(&mut self, called: &Callback, given: usize, (own, shared): (usize, usize)) {
        let consumer = self.consumers.get_mut(&called.hobj).map(|consumer| &mut consumer.callback);
        let registered = if called.hobj == mq::MQHO_NONE { self.handler.as_mut() } else { consumer };
        if let Some(registered) = registered.filter(|_| own != called.area) {
            registered.area = own;
        }
        if shared != given {
            self.area = shared;
        }
    }
}

/// A message as a consumer is given it.
pub(crate) struct Delivered<'a> {
    pub md: &'a Md,
    pub gmo: &'a Gmo,
    pub hmsg: i64,
    pub data: &'a mut [u8],
    /// The whole message's length.
    pub length: usize,
}

/// Why a callback is called.
pub(crate) struct Context<'a> {
    pub call_type: i32,
    pub completion: i32,
    pub reason: Reason,
    pub state: i32,
    pub reconnect_delay: i32,
    pub message: Option<Delivered<'a>>,
}

impl Context<'_> {
    pub fn new(call_type: i32) -> Self {
        let (completion, reason, state) = (mq::MQCC_OK, Reason::NONE, mq::MQCS_NONE);
        Self { call_type, completion, reason, state, reconnect_delay: mq::MQRD_NO_DELAY, message: None }
    }

    pub fn event(completion: i32, reason: Reason) -> Self {
        Self { completion, reason, ..Self::new(mq::MQCBCT_EVENT_CALL) }
    }
}

impl Callback {
    /// Returns the CallbackArea and the ConnectionArea as the function has left them.
    pub fn invoke(&self, hconn: i32, connection_area: usize, context: Context<'_>) -> (usize, usize) {
        let new = |layout| Structure::new(layout, self.function.convention);
        let mut fields = new(cbc::LAYOUT);
        let (length, given) = context.message.as_ref().map_or((0, 0), |message| (message.length, message.data.len()));
        for (field, value) in [
            (cbc::CallType, context.call_type),
            (cbc::Hobj, self.hobj),
            (cbc::CompCode, context.completion),
            (cbc::Reason, context.reason.0),
            (cbc::State, context.state),
            (cbc::DataLength, length as i32),
            (cbc::BufferLength, given as i32),
            (cbc::ReconnectDelay, context.reconnect_delay),
        ] {
            fields.set_long(field, value);
        }
        fields.set_address(cbc::CallbackArea, self.area);
        fields.set_address(cbc::ConnectionArea, connection_area);
        match context.message {
            None => self.function.call(hconn, None, fields.own_bytes()),
            Some(message) => {
                let (mut md, mut gmo) = (new(mq::md::LAYOUT), new(mq::gmo::LAYOUT));
                md.set_long(mq::md::Version, message.md.version);
                write_md(&mut md, message.md);
                write_got_gmo(&mut gmo, message.gmo, given);
                gmo.set_long(mq::gmo::Options, message.gmo.options.bits().cast_signed());
                gmo.set_long(mq::gmo::WaitInterval, message.gmo.wait_interval);
                gmo.set_long(mq::gmo::MatchOptions, message.gmo.match_options.bits().cast_signed());
                gmo.set_int64(mq::gmo::MsgHandle, message.hmsg);
                self.function.call(hconn, Some((md.own_bytes(), gmo.own_bytes(), message.data)), fields.own_bytes());
            }
        }
        (fields.address(cbc::CallbackArea), fields.address(cbc::ConnectionArea))
    }
}

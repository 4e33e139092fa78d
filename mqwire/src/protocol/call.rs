//! MQI calls. A reply holds the same structures as its request, updated, so one type serves both.

use super::parameters::{Attributes, Connect, Get, Open, Put, Stat};
use super::spi::{Spi, SpiVerb};
use super::subscribe::{Subscribe, SubscriptionRequest};
use crate::fields::Fields;
use crate::{CloseOptions, Od, PutOptions, Reason};

/// `MQCC_*`: how a call ended, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Completion {
    #[default]
    Ok,
    Warning,
    Failed,
}

impl Completion {
    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        *self = match io.value(*self as i32)? {
            0 => Self::Ok,
            1 => Self::Warning,
            _ => Self::Failed,
        };
        Ok(())
    }
}

/// An MQI call or its reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub completion: Completion,
    pub reason: Reason,
    /// The object that the call is for. The reply to an open holds the new handle.
    pub hobj: i32,
    pub verb: Verb,
}

/// What a call does, with its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    Connect(Box<Connect>),
    Disconnect,
    Open(Box<Open>),
    Close(CloseOptions),
    Get(Box<Get>),
    Put(Box<Put>),
    Put1(Box<Od>, Box<Put>),
    Set(Attributes),
    Inquire(Attributes),
    Commit,
    BackOut,
    /// One of the calls that IBM's client libraries make on their own behalf.
    Spi(Box<Spi>),
    /// MQSTAT.
    Stat(Box<Stat>),
    /// MQSUB.
    Subscribe(Box<Subscribe>),
    /// MQSUBRQ.
    SubscriptionRequest(SubscriptionRequest),
}

/// Whether a flow is a call's request or its reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leg {
    Request,
    Reply,
}

impl Call {
    /// A request on the object `hobj`, which is 0 for a call that has none.
    pub fn new(hobj: i32, verb: Verb) -> Self {
        Self { completion: Completion::Ok, reason: Reason::NONE, hobj, verb }
    }

    /// Whether this is an asynchronous put, which gets no reply. A put with a delivery delay never is: it is an SPI
    /// call, and the client waits for the reply to those whatever the options say.
    pub fn has_no_reply(&self) -> bool {
        matches!(&self.verb, Verb::Put(put) | Verb::Put1(_, put) if put.pmo.options.contains(PutOptions::ASYNC_RESPONSE))
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F, leg: Leg) -> Result<(), F::Error> {
        io.skip(4)?; // the length of the flow, which is set once it is known
        self.completion.layout(io)?;
        io.each_int([&mut self.reason.0, &mut self.hobj])?;
        // IBM's server may send a failure without the structures.
        if leg == Leg::Reply && self.completion == Completion::Failed && !io.has_more(true) {
            return Ok(());
        }
        match (&mut self.verb, leg) {
            (Verb::Disconnect | Verb::Commit | Verb::BackOut, _) | (Verb::Close(_) | Verb::Set(_), Leg::Reply) => {
                Ok(())
            }
            (Verb::Connect(connect), _) => connect.layout(io),
            (Verb::Open(open), _) => open.layout(io, leg == Leg::Reply && self.completion != Completion::Failed),
            (Verb::Close(options), Leg::Request) => io.options(options),
            (Verb::Get(get), _) => get.layout(io, leg),
            (Verb::Put(put), _) => put.layout(io, leg),
            (Verb::Put1(od, put), _) => od.layout(io).and_then(|()| put.layout(io, leg)),
            (Verb::Set(attributes), Leg::Request) => attributes.layout(io, true),
            (Verb::Inquire(attributes), _) => attributes.layout(io, leg == Leg::Reply),
            (Verb::Spi(spi), _) => spi.layout(io, leg, self.completion),
            (Verb::Stat(stat), _) => stat.layout(io),
            (Verb::Subscribe(subscribe), _) => subscribe.layout(io),
            (Verb::SubscriptionRequest(request), _) => request.layout(io),
        }
    }
}

impl Verb {
    /// The low four bits of the segment type.
    pub(super) fn number(&self) -> u8 {
        match self {
            Self::Connect(_) => 0x1,
            Self::Disconnect => 0x2,
            Self::Open(_) => 0x3,
            Self::Close(_) => 0x4,
            Self::Get(_) => 0x5,
            Self::Put(_) => 0x6,
            Self::Put1(..) => 0x7,
            Self::Set(_) => 0x8,
            Self::Inquire(_) => 0x9,
            Self::Commit => 0xA,
            Self::BackOut => 0xB,
            Self::Spi(_) => 0xC,
            Self::Stat(_) => 0xD,
            Self::Subscribe(_) => 0xE,
            Self::SubscriptionRequest(_) => 0xF,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Connect(_) => "MQCONN",
            Self::Disconnect => "MQDISC",
            Self::Open(_) => "MQOPEN",
            Self::Close(_) => "MQCLOSE",
            Self::Get(_) => "MQGET",
            Self::Put(_) => "MQPUT",
            Self::Put1(..) => "MQPUT1",
            Self::Set(_) => "MQSET",
            Self::Inquire(_) => "MQINQ",
            Self::Commit => "MQCMIT",
            Self::BackOut => "MQBACK",
            Self::Spi(spi) => match spi.verb {
                SpiVerb::Query => "SPI QUERY",
                SpiVerb::Put(_) => "SPI PUT",
                SpiVerb::Reserve { .. } => "SPI RESERVE",
                SpiVerb::Subscribe(..) => "SPI SUBSCRIBE",
                SpiVerb::Notify { .. } => "SPI NOTIFY",
                SpiVerb::Open { .. } => "SPI OPEN",
                SpiVerb::Other { .. } => "SPI",
            },
            Self::Stat(_) => "MQSTAT",
            Self::Subscribe(_) => "MQSUB",
            Self::SubscriptionRequest(_) => "MQSUBRQ",
        }
    }

    /// The verb with this number, with default parameters for a reader to fill in.
    pub(super) fn blank(number: u8) -> Option<Self> {
        Some(match number {
            0x1 => Self::Connect(Box::default()),
            0x2 => Self::Disconnect,
            0x3 => Self::Open(Box::default()),
            0x4 => Self::Close(CloseOptions::empty()),
            0x5 => Self::Get(Box::default()),
            0x6 => Self::Put(Box::default()),
            0x7 => Self::Put1(Box::default(), Box::default()),
            0x8 => Self::Set(Attributes::default()),
            0x9 => Self::Inquire(Attributes::default()),
            0xA => Self::Commit,
            0xB => Self::BackOut,
            0xC => Self::Spi(Box::default()),
            0xD => Self::Stat(Box::default()),
            0xE => Self::Subscribe(Box::default()),
            0xF => Self::SubscriptionRequest(SubscriptionRequest::default()),
            _ => return None,
        })
    }
}

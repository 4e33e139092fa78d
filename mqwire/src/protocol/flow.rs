//! Flows: everything that one end of a channel can say to the other.

use bytes::Bytes;

use super::call::Leg;
use super::{
    Call, Credentials, Delivery, Id, MessageRequest, Notification, SocketAction, Status, UserId, Verb, Xa, XaFlags,
    XaVerb,
};
use crate::fields::{Fields, Reader};
use crate::{Dialect, WireError};

pub(super) const ID: u8 = 0x01;
pub(super) const STATUS: u8 = 0x05;
const USER_ID: u8 = 0x08;
pub(super) const HEARTBEAT: u8 = 0x09;
const CREDENTIALS: u8 = 0x0A;
const SOCKET_ACTION: u8 = 0x0C;
pub(super) const DELIVERY: u8 = 0x0D;
const MESSAGE_REQUEST: u8 = 0x0E;
const NOTIFICATION: u8 = 0x0F;
// The low four bits of each of these types are the verb.
pub(super) const REQUEST: u8 = 0x80;
const REPLY: u8 = 0x90;
const XA_REQUEST: u8 = 0xA0;
const XA_REPLY: u8 = 0xB0;

/// One message of the protocol, which takes one segment or more.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    Id(Box<Id>),
    Status(Status),
    UserId(UserId),
    /// With [`Flags::CONFIRM_REQUEST`](super::Flags::CONFIRM_REQUEST), it asks for a heartbeat in reply.
    Heartbeat,
    Credentials(Credentials),
    SocketAction(SocketAction),
    Delivery(Box<Delivery>),
    MessageRequest(Box<MessageRequest>),
    Notification(Notification),
    Request(Call),
    Reply(Call),
    XaRequest(Xa),
    XaReply(Xa),
}

pub(super) fn may_be_split(kind: u8) -> bool {
    kind == DELIVERY || kind >= REQUEST
}

impl Flow {
    /// The segment type.
    pub(super) fn kind(&self) -> u8 {
        match self {
            Self::Id(_) => ID,
            Self::Status(_) => STATUS,
            Self::UserId(_) => USER_ID,
            Self::Heartbeat => HEARTBEAT,
            Self::Credentials(_) => CREDENTIALS,
            Self::SocketAction(_) => SOCKET_ACTION,
            Self::Delivery(_) => DELIVERY,
            Self::MessageRequest(_) => MESSAGE_REQUEST,
            Self::Notification(_) => NOTIFICATION,
            Self::Request(call) => REQUEST | call.verb.number(),
            Self::Reply(call) => REPLY | call.verb.number(),
            Self::XaRequest(xa) => XA_REQUEST | xa.verb as u8,
            Self::XaReply(xa) => XA_REPLY | xa.verb as u8,
        }
    }

    pub(super) fn read(kind: u8, body: &Bytes, dialect: Dialect) -> Result<Self, WireError> {
        let (family, verb) = (kind & 0xF0, kind & 0x0F);
        let call = || Verb::blank(verb).map(|verb| Call::new(0, verb)).ok_or(WireError::SegmentType(kind));
        let xa = || {
            let verb = XaVerb::ALL.into_iter().find(|known| *known as u8 == verb);
            verb.map(|verb| Xa::new(verb, XaFlags::empty())).ok_or(WireError::SegmentType(kind))
        };
        let mut flow = match kind {
            ID => Self::Id(Box::default()),
            STATUS => Self::Status(Status::OK),
            USER_ID => Self::UserId(UserId::default()),
            HEARTBEAT => Self::Heartbeat,
            CREDENTIALS => Self::Credentials(Credentials::default()),
            SOCKET_ACTION => Self::SocketAction(SocketAction::default()),
            DELIVERY => Self::Delivery(Box::default()),
            MESSAGE_REQUEST => Self::MessageRequest(Box::default()),
            NOTIFICATION => Self::Notification(Notification::default()),
            _ if family == REQUEST => Self::Request(call()?),
            _ if family == REPLY => Self::Reply(call()?),
            _ if family == XA_REQUEST => Self::XaRequest(xa()?),
            _ if family == XA_REPLY => Self::XaReply(xa()?),
            _ => return Err(WireError::SegmentType(kind)),
        };
        match flow.layout(&mut Reader::new(body, dialect)) {
            Ok(()) => Ok(flow),
            Err(cause) => Err(WireError::Flow { flow: flow.name(), cause: cause.into() }),
        }
    }

    /// The flow's name in IBM's manuals and in Wireshark.
    fn name(&self) -> &'static str {
        match self {
            Self::Id(_) => "INITIAL_DATA",
            Self::Status(_) => "STATUS_DATA",
            Self::UserId(_) => "USERID_DATA",
            Self::Heartbeat => "HEARTBEAT",
            Self::Credentials(_) => "CONAUTH_INFO",
            Self::SocketAction(_) => "SOCKET_ACTION",
            Self::Delivery(_) => "ASYNC_MESSAGE",
            Self::MessageRequest(_) => "REQUEST_MSGS",
            Self::Notification(_) => "NOTIFICATION",
            Self::Request(call) | Self::Reply(call) => call.verb.name(),
            Self::XaRequest(xa) | Self::XaReply(xa) => xa.verb.name(),
        }
    }

    pub(super) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        match self {
            Self::Id(id) => id.layout(io),
            Self::Status(status) => status.layout(io),
            Self::UserId(user) => user.layout(io),
            Self::Heartbeat => Ok(()),
            Self::Credentials(credentials) => credentials.layout(io),
            Self::SocketAction(action) => action.layout(io),
            Self::Delivery(delivery) => delivery.layout(io),
            Self::MessageRequest(request) => request.layout(io),
            Self::Notification(notification) => notification.layout(io),
            Self::Request(call) => call.layout(io, Leg::Request),
            Self::Reply(call) => call.layout(io, Leg::Reply),
            Self::XaRequest(xa) => xa.layout(io, Leg::Request),
            Self::XaReply(xa) => xa.layout(io, Leg::Reply),
        }
    }
}

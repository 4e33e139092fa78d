//! IBM MQ's channel protocol, for clients and for servers.
//!
//! To read, cut [`Segment`]s off the stream and give each conversation's to its [`Assembler`], which returns
//! [`Flow`]s. To write, push flows into an [`Output`].
//!
//! A client opens a channel thus:
//!
//! 1. It sends [`Id::offer`] under [`Route::Plain`], and [`Id::accepted`] for as long as the answer
//!    [is a counter-offer](Id::is_counter_offer). A [`Status`] in place of an answer is a refusal. Once an answer
//!    allows any conversations, the client uses [`Route::FIRST`].
//! 2. It sends [`UserId`], and [`Credentials`] if it has any.
//! 3. It sends a [`Call`] to [`Verb::Connect`], and then its other calls, answering heartbeats as it waits.
//! 4. After [`Verb::Disconnect`] it ends the conversation with a [`SocketAction`], or closes the socket.

mod call;
mod consume;
mod control;
mod flow;
mod id;
mod layouts;
mod output;
mod parameters;
mod segment;
mod spi;
mod subscribe;
pub mod transfer;
mod xa;

pub use call::{Call, Completion, Verb};
pub use consume::{Delivery, MessageRequest, Notification, RequestFlags, Selection};
pub use control::{Credentials, SocketAction, Status, UserId};
pub use flow::Flow;
pub use id::{FAP_LEVEL, Id, MAX_SEGMENT_LENGTH, Terms};
pub use output::Output;
pub use parameters::{Attributes, Connect, Get, Open, Put, QueueDefaults, Stat};
pub use segment::{Assembler, Flags, Header, Route, Segment};
pub use spi::{Spi, SpiVerb};
pub use subscribe::{JmsSubscription, Subscribe, SubscriptionRequest};
pub use xa::{Xa, XaCode, XaFlags, XaVerb, Xid};

/// The most bytes that a flow holds in addition to its message data.
pub const MAX_FLOW_OVERHEAD: usize = 64 * 1024;

//! An async client for a queue-sharing group, on IBM MQ's channel protocol. It runs on tokio.
//!
//! A [`Connector`] holds the settings, and makes a [`Connection`], whose methods are the MQI's calls.
//!
//! ```no_run
//! use qclient::constants::persistence;
//! use qclient::{Connector, Get, Md, OpenOptions, PutOptions};
//!
//! # async fn example() -> Result<(), qclient::Error> {
//! let mut connection = Connector::new(["localhost(1424)", "localhost(1425)"]).connect().await?;
//! let queue = connection.open("DEV.QUEUE.1", OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED).await?;
//!
//! let md = Md { persistence: persistence::PERSISTENT, ..Md::default() };
//! connection.put(&queue, md, PutOptions::SYNCPOINT, "hello").await?;
//! connection.commit().await?;
//!
//! while let Some(message) = connection.get_whole(&queue, Get::new().syncpoint()).await? {
//!     println!("{:?}", message.body);
//!     connection.commit().await?;
//! }
//! connection.disconnect().await
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Log in, or use TLS | [`Connector::credentials`], [`Connector::tls`] |
//! | Wait for a message, browse, or match an id | [`Get`] |
//! | Get only what a selector matches | [`Od::selection_string`], with [`Connection::open_with`] |
//! | Produce and consume fast, a unit of work to a round trip | [`Connection::put_and_commit`], [`Connection::commit_and_get`] |
//! | Put without waiting for each outcome | [`Connection::put_async`], [`Connection::put_status`] |
//! | Move to another member when one goes | [`Connector::reconnect`] |
//! | Publish to a topic | [`Od::topic`], with [`Connection::open_with`] or [`Connection::put1_with`] |
//! | Subscribe to a topic | [`Sd::topic`] or [`Sd::durable`], with [`Connection::subscribe`] |
//! | Run MQSC | [`Connection::command`] |
//! | Take part in a global transaction | [`Connection::xa_start`] and the other `xa_` calls |
//!
//! A put or get that names no syncpoint option is outside the unit of work, in a strict group too.
//!
//! # Failures
//!
//! Unless it is told to [reconnect](Connector::reconnect), the client never repeats a call.
//!
//! | [`Error`] | The call | The connection |
//! |---|---|---|
//! | [`Refused`](Error::Refused) | Did not happen; its [`Reason`] says why | Can still be used |
//! | [`Broken`](Error::Broken) | Did not happen, and the unit of work is backed out | Is gone |
//! | [`OutcomeUnknown`](Error::OutcomeUnknown) | May have happened | Must be replaced |
//! | [`Interrupted`](Error::Interrupted) | May have happened | Reconnects, and can still be used |
//!
//! Dropping a [`Connection`], or the future of a call in progress, closes the socket, and the member backs out the
//! unit of work.
//!
//! # Stability
//!
//! The items documented here are OpenQSG's whole Rust API, and later releases stay compatible with it. Some types are
//! defined in internal crates, whose other items may change in any release, so import them from this crate. [`Md`],
//! [`Od`], [`Sd`], [`Pmo`] and [`Gmo`] may gain fields: build each with `..Default::default()`.

#![warn(missing_docs)]

mod async_put;
mod command;
mod connection;
mod connector;
mod context;
mod error;
mod link;
mod message;
mod pipeline;
mod socket;
mod subscribe;
mod xa;

pub use async_put::PutStatus;
pub use bytes::Bytes;
pub use connection::{Attributes, Connection, Handle};
pub use connector::Connector;
pub use error::Error;
pub use message::{Get, Message, Sent};
pub use mqsc::{GroupMember, Response, ResponseObject};
pub use mqtls::{FileError, Tls};
pub use mqwire::protocol::{XaCode, XaFlags, Xid};
pub use mqwire::{
    BodyLocation, CloseOptions, ConnectOptions, CorrelId, GetOptions, Gmo, GroupId, MatchOptions, Md, MsgId, MsgToken,
    Od, OpenOptions, ParseIdError, Pmo, PutOptions, Reason, Sd, SubOptions, constants,
};
pub use subscribe::Subscription;
pub use xa::Vote;

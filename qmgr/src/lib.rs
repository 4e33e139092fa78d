//! A member of a queue-sharing group: it joins the storage crates to the wire.
//!
//! From the socket down: `channel` speaks the protocol, `mqi` gives each call its meaning, `command` runs MQSC, and
//! `store` keeps the messages. `recovery` works beside them, and `lifecycle` starts and stops them all.

pub mod audit;
mod catalog;
mod channel;
mod checkpoint;
mod command;
pub mod config;
pub mod copy;
mod directories;
mod error;
mod events;
mod http;
mod lifecycle;
mod lockout;
mod mca;
mod member;
mod memory;
pub mod mirror;
mod monitor;
mod mqi;
mod open_files;
mod page_set_usage;
mod page_sets;
mod pcf;
mod recovery;
mod rest;
mod security;
mod services;
mod status;
mod store;
mod triggering;

pub use checkpoint::request_catch_up;
pub use error::Error;
use error::MqError;
pub use lifecycle::{PrivateMessages, Removed, Role, host_name, remove_member, run};
pub use recovery::abandon_log;
pub use security::{operator, users};

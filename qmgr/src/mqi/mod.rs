//! The MQI: what each call means, and which reason code each refusal gets. Knows nothing of sockets.

mod arrivals;
mod authority;
mod close;
mod commands;
mod connection;
mod context;
mod describe;
pub(crate) mod descriptor;
mod find;
mod get;
mod get_options;
mod groups;
mod handle;
mod inquire;
mod logical;
mod marks;
mod open;
pub(crate) mod post;
mod present;
mod put;
mod reconnection;
mod reports;
mod resolve;
mod route;
mod runs;
mod selection;
mod set;
mod tags;
mod transfer;
mod xa;

pub(crate) use arrivals::{Disposal, dispose};
pub(crate) use connection::{ConnectRequest, Connection};
pub(crate) use describe::OpenObject;
pub(crate) use get::{GetRequest, Got};
pub(crate) use handle::INPUT;
pub(crate) use inquire::{COMMAND_LEVEL, Inquired, VERSION};
pub(crate) use reconnection::Reconnection;
pub(crate) use reports::report_expiry;
pub(crate) use transfer::move_some;
pub(crate) use xa::Branches;

use mqwire::Reason;

use crate::MqError;

/// The queue managers' character set: UTF-8.
const CCSID: i32 = mqwire::constants::ccsid::UTF_8;

/// Fails with `reason` unless `condition` holds.
fn require(condition: bool, reason: Reason, detail: &str) -> Result<(), MqError> {
    if condition { Ok(()) } else { Err(MqError::new(reason, detail)) }
}

/// Fails if the caller asks for something that MQ has and this product lacks.
fn refuse_if(asked: bool, feature: &str) -> Result<(), MqError> {
    if asked { Err(MqError::new(Reason::FUNCTION_NOT_SUPPORTED, format!("{feature} not supported"))) } else { Ok(()) }
}

/// Whether no more than one bit is set.
fn at_most_one(options: u32) -> bool {
    options.count_ones() <= 1
}

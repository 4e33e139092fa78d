//! The MQI's types and the codecs of IBM MQ's channel protocol. Does no I/O and knows nothing of queues.
//!
//! No bytes, however malformed, make anything here panic.

mod charset;
pub mod constants;
pub mod convert;
mod dead_letter;
mod dialect;
mod error;
pub mod extension;
mod fields;
mod header_chain;
mod headers;
mod ids;
mod options;
pub mod pcf;
pub mod protocol;
pub mod put_time;
mod reason;
pub mod rfh2;
mod structures;
mod trigger;

pub use charset::Charset;
pub use dead_letter::DeadLetter;
pub use dialect::{ByteOrder, Dialect};
pub use error::WireError;
pub use header_chain::{HeaderError, check_headers, headers_length};
pub use ids::{BodyLocation, CorrelId, GroupId, MsgId, MsgToken, ParseIdError};
pub use options::{CloseOptions, ConnectOptions, GetOptions, MatchOptions, OpenOptions, PutOptions, SubOptions};
pub use reason::Reason;
pub use structures::{Gmo, Md, Od, Pmo, Sd};
pub use trigger::TriggerMessage;

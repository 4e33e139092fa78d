//! Programmable command format: a header (MQCFH) and typed parameters, as in commands, their responses and events.
//!
//! Reading is bounded by [`MAX_ITEMS`] and [`MAX_DEPTH`], and never preallocates memory for a count in the input.

mod read;
mod write;

use crate::charset::OnError;
use crate::{ByteOrder, Reason};

/// The most parameters and list items in a message.
pub const MAX_ITEMS: usize = 1 << 20;
/// How deep groups may nest.
pub const MAX_DEPTH: usize = 16;

const HEADER_LENGTH: usize = 36;

/// The types of header (`MQCFT_*`).
pub mod kind {
    pub const COMMAND: i32 = 1;
    pub const RESPONSE: i32 = 2;
    pub const EVENT: i32 = 7;
    pub const USER: i32 = 8;
    pub const COMMAND_XR: i32 = 16;
    pub const XR_MSG: i32 = 17;
    pub const XR_ITEM: i32 = 18;
    pub const XR_SUMMARY: i32 = 19;
}

/// The types of parameter (`MQCFT_*`).
mod structure {
    pub const INT: i32 = 3;
    pub const TEXT: i32 = 4;
    pub const INT_LIST: i32 = 5;
    pub const TEXT_LIST: i32 = 6;
    pub const BYTES: i32 = 9;
    pub const INT_FILTER: i32 = 13;
    pub const TEXT_FILTER: i32 = 14;
    pub const BYTES_FILTER: i32 = 15;
    pub const GROUP: i32 = 20;
    pub const INT64: i32 = 23;
    pub const INT64_LIST: i32 = 25;
}

/// A whole PCF message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub header: Header,
    pub parameters: Vec<Parameter>,
}

/// MQCFH, less its length and its count of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// One of [`kind`].
    pub kind: i32,
    /// 1 to 3.
    pub version: i32,
    /// `MQCMD_*`.
    pub command: i32,
    /// The message's position in its set of messages, from 1.
    pub sequence: i32,
    /// Whether the message is the last of its set.
    pub is_last: bool,
    /// `MQCC_*`.
    pub completion: i32,
    pub reason: Reason,
}

impl Header {
    /// The header of a message that stands alone and reports no failure.
    pub fn new(kind: i32, command: i32) -> Self {
        let version = if kind >= kind::COMMAND_XR { 3 } else { 1 };
        Self { kind, version, command, sequence: 1, is_last: true, completion: 0, reason: Reason::NONE }
    }

    /// Reads the header that `bytes` begin with.
    pub(crate) fn decode(bytes: &[u8], encoding: i32) -> Result<Self, Error> {
        Ok(read::header(bytes, order(encoding)?)?.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// `MQIA_*`, `MQCA_*`, `MQIACF_*` and so on.
    pub id: i32,
    pub value: Value,
}

impl Parameter {
    pub fn int(id: i32, value: i32) -> Self {
        Self { id, value: Value::Int(value) }
    }

    /// Text, padded with blanks to `width` bytes.
    pub fn text(id: i32, text: &str, width: usize) -> Self {
        Self { id, value: Value::Text(text.to_owned() + &" ".repeat(width.saturating_sub(text.len()))) }
    }
}

/// A parameter's value. Text keeps its padding, and a filter has its operator (`MQCFOP_*`) first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Int(i32),
    Int64(i64),
    IntList(Vec<i32>),
    Int64List(Vec<i64>),
    Text(String),
    /// Written with every item padded to the longest.
    TextList(Vec<String>),
    Bytes(Vec<u8>),
    IntFilter(i32, i32),
    TextFilter(i32, String),
    BytesFilter(i32, Vec<u8>),
    Group(Vec<Parameter>),
}

/// Why a message could not be read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("encoding {0} gives integers no byte order")]
    Encoding(i32),
    #[error("CCSID {0} is not supported")]
    Ccsid(i32),
    #[error("the text of parameter {0} does not fit its character set")]
    Text(i32),
    #[error("the message ends in the middle of a structure")]
    Truncated,
    #[error("the header's length is not {HEADER_LENGTH}")]
    HeaderLength,
    #[error("the header's version is not 1, 2 or 3")]
    Version,
    #[error("the header's control field is not 0 or 1")]
    Control,
    #[error("a count is negative, or there are more than {MAX_ITEMS} items")]
    Count,
    #[error("groups are nested more than {MAX_DEPTH} deep")]
    Depth,
    #[error("there is no structure of type {0}")]
    Structure(i32),
    #[error("a structure of type {0} has the wrong length")]
    Length(i32),
}

impl Error {
    /// The `MQRCCF_*` code that a command server answers with.
    pub fn reason(self) -> Reason {
        Reason(match self {
            Self::Encoding(_) => 3050,
            Self::Ccsid(_) | Self::Text(_) => 3049,
            Self::Truncated => 3016,
            Self::HeaderLength => 3002,
            Self::Version => 3003,
            Self::Control => 3005,
            Self::Count | Self::Depth => 3006,
            Self::Length(structure::INT) => 3009,
            Self::Length(structure::TEXT) => 3010,
            Self::Length(structure::INT_LIST) => 3028,
            Self::Length(structure::TEXT_LIST) => 3024,
            Self::Structure(_) | Self::Length(_) => 3013,
        })
    }
}

impl Message {
    /// Reads a message that a descriptor says is in `encoding` and `ccsid`. Bytes after its last parameter are ignored.
    pub fn decode(bytes: &[u8], encoding: i32, ccsid: i32) -> Result<Self, Error> {
        Ok(read::message(bytes, order(encoding)?, ccsid)?.0)
    }

    /// Writes the message. Fails if it has a character that `ccsid` lacks.
    pub fn encode(&self, encoding: i32, ccsid: i32) -> Result<Vec<u8>, Error> {
        write::message(self, order(encoding)?, ccsid, OnError::Fail)
    }

    /// The value of the first parameter with this id.
    pub fn get(&self, id: i32) -> Option<&Value> {
        self.parameters.iter().find(|parameter| parameter.id == id).map(|parameter| &parameter.value)
    }
}

/// Converts a message between two pairs of an encoding and a CCSID. Bytes after its last parameter stay as they are.
pub fn convert(bytes: &[u8], from: (i32, i32), to: (i32, i32)) -> Result<Vec<u8>, Error> {
    let (message, rest) = read::message(bytes, order(from.0)?, from.1)?;
    Ok([&write::message(&message, order(to.0)?, to.1, OnError::Substitute)?, rest].concat())
}

fn order(encoding: i32) -> Result<ByteOrder, Error> {
    ByteOrder::of_encoding(encoding).ok_or(Error::Encoding(encoding))
}

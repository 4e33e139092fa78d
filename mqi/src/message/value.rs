//! The value of a property: in an application's memory, in XML, and as another type.

use mqwire::{ByteOrder, Charset, Reason};

use crate::mq;

/// Each type of integer, with its size and its name in an MQRFH2.
const INTEGERS: [(i32, usize, &str); 4] =
    [(mq::MQTYPE_INT8, 1, "i1"), (mq::MQTYPE_INT16, 2, "i2"), (mq::MQTYPE_INT32, 4, "i4"), (mq::MQTYPE_INT64, 8, "i8")];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Boolean(bool),
    Bytes(Vec<u8>),
    /// With its `MQTYPE_*`.
    Integer(i32, i64),
    Float(f32),
    Double(f64),
    Text(String),
}

fn integer_type(kind: i32) -> Option<(usize, &'static str)> {
    INTEGERS.iter().find(|(known, ..)| *known == kind).map(|&(_, size, name)| (size, name))
}

/// Turns little-endian bytes into an order, or back.
fn arranged(order: ByteOrder, bytes: &[u8]) -> Vec<u8> {
    if order == ByteOrder::Big { bytes.iter().rev().copied().collect() } else { bytes.into() }
}

/// A number as Java writes it where the two differ, so that JMS can read it.
fn decimal(number: impl std::fmt::Debug) -> String {
    format!("{number:?}").replace("inf", "Infinity")
}

impl Value {
    /// How many bytes a value of a type has. `None` if it may have any number.
    pub fn size_of(kind: i32) -> Result<Option<usize>, Reason> {
        match kind {
            mq::MQTYPE_STRING | mq::MQTYPE_BYTE_STRING => Ok(None),
            mq::MQTYPE_NULL => Ok(Some(0)),
            mq::MQTYPE_BOOLEAN | mq::MQTYPE_FLOAT32 => Ok(Some(4)),
            mq::MQTYPE_FLOAT64 => Ok(Some(8)),
            _ => integer_type(kind).map(|(size, _)| Some(size)).ok_or(mq::MQRC_PROPERTY_TYPE_ERROR),
        }
    }

    /// The value in some bytes, which have [the size of](Self::size_of) its type.
    pub fn from_bytes(kind: i32, bytes: Vec<u8>, order: ByteOrder, charset: Option<Charset>) -> Result<Self, Reason> {
        let bits = || arranged(order, &bytes).iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(match kind {
            mq::MQTYPE_STRING => {
                let text = charset.ok_or(mq::MQRC_SOURCE_CCSID_ERROR)?.decode(&bytes);
                Self::Text(text.ok_or(mq::MQRC_PROP_VALUE_NOT_CONVERTED)?.into_owned())
            }
            mq::MQTYPE_BYTE_STRING => Self::Bytes(bytes),
            mq::MQTYPE_NULL => Self::Null,
            mq::MQTYPE_BOOLEAN => Self::Boolean(bits() != 0),
            mq::MQTYPE_FLOAT32 => Self::Float(f32::from_bits(bits() as u32)),
            mq::MQTYPE_FLOAT64 => Self::Double(f64::from_bits(bits())),
            _ => Self::Integer(kind, (bits() << (64 - 8 * bytes.len())).cast_signed() >> (64 - 8 * bytes.len())),
        })
    }

    /// Its bytes, with text in UTF-8.
    pub fn to_bytes(&self, order: ByteOrder) -> Vec<u8> {
        match self {
            Self::Null => Vec::new(),
            Self::Boolean(value) => arranged(order, &i32::from(*value).to_le_bytes()),
            Self::Bytes(bytes) => bytes.clone(),
            Self::Integer(kind, value) => {
                arranged(order, &value.to_le_bytes()[..integer_type(*kind).map_or(8, |it| it.0)])
            }
            Self::Float(value) => arranged(order, &value.to_le_bytes()),
            Self::Double(value) => arranged(order, &value.to_le_bytes()),
            Self::Text(text) => text.clone().into(),
        }
    }

    pub fn kind(&self) -> i32 {
        match self {
            Self::Null => mq::MQTYPE_NULL,
            Self::Boolean(_) => mq::MQTYPE_BOOLEAN,
            Self::Bytes(_) => mq::MQTYPE_BYTE_STRING,
            Self::Integer(kind, _) => *kind,
            Self::Float(_) => mq::MQTYPE_FLOAT32,
            Self::Double(_) => mq::MQTYPE_FLOAT64,
            Self::Text(_) => mq::MQTYPE_STRING,
        }
    }

    /// The value of an element with a `dt` attribute. One that does not fit its type, or has another, is text.
    pub fn from_xml(dt: &str, text: String) -> Self {
        let typed = match dt {
            "nil" => Some(Self::Null),
            "bin.hex" => hex::decode(text.trim()).ok().map(Self::Bytes),
            "boolean" => Self::parse(&text, mq::MQTYPE_BOOLEAN),
            "r4" => Self::parse(&text, mq::MQTYPE_FLOAT32),
            "r8" => Self::parse(&text, mq::MQTYPE_FLOAT64),
            "int" => Self::parse(&text, mq::MQTYPE_INT64),
            _ => INTEGERS.iter().find(|(.., name)| *name == dt).and_then(|(kind, ..)| Self::parse(&text, *kind)),
        };
        typed.unwrap_or(Self::Text(text))
    }

    /// Its element's `dt` attribute and content.
    pub fn to_xml(&self) -> (&'static str, String) {
        match self {
            Self::Null => ("nil", String::new()),
            Self::Boolean(value) => ("boolean", i32::from(*value).to_string()),
            Self::Bytes(bytes) => ("bin.hex", hex::encode_upper(bytes)),
            Self::Integer(kind, value) => (integer_type(*kind).map_or("i8", |it| it.1), value.to_string()),
            Self::Float(value) => ("r4", decimal(value)),
            Self::Double(value) => ("r8", decimal(value)),
            Self::Text(text) => ("", text.clone()),
        }
    }

    fn parse(text: &str, kind: i32) -> Option<Self> {
        match (kind, text.trim()) {
            (mq::MQTYPE_BOOLEAN, text) if text == "1" || text.eq_ignore_ascii_case("true") => Some(Self::Boolean(true)),
            (mq::MQTYPE_BOOLEAN, text) if text == "0" || text.eq_ignore_ascii_case("false") => {
                Some(Self::Boolean(false))
            }
            (mq::MQTYPE_FLOAT32, text) => text.parse().ok().map(Self::Float),
            (mq::MQTYPE_FLOAT64, text) => text.parse().ok().map(Self::Double),
            (_, text) => {
                let (value, unused_bits): (i64, _) = (text.parse().ok()?, 64 - 8 * integer_type(kind)?.0);
                (value << unused_bits >> unused_bits == value).then_some(Self::Integer(kind, value))
            }
        }
    }

    /// The same value as another type, for `MQIMPO_CONVERT_TYPE`. A number can only be widened.
    pub fn converted(&self, kind: i32) -> Result<Self, Reason> {
        let size = |kind| integer_type(kind).map(|(size, _)| size);
        Ok(match (self, kind) {
            _ if kind == mq::MQTYPE_AS_SET || kind == self.kind() => self.clone(),
            _ if Self::size_of(kind).is_err() => return Err(mq::MQRC_PROPERTY_TYPE_ERROR),
            (Self::Null, _) | (_, mq::MQTYPE_NULL | mq::MQTYPE_BYTE_STRING) => {
                return Err(mq::MQRC_PROP_CONV_NOT_SUPPORTED);
            }
            (Self::Boolean(value), mq::MQTYPE_STRING) => Self::Text(if *value { "TRUE" } else { "FALSE" }.into()),
            (_, mq::MQTYPE_STRING) => Self::Text(self.to_xml().1),
            (Self::Text(text), _) => Self::parse(text, kind).ok_or(mq::MQRC_PROP_NUMBER_FORMAT_ERROR)?,
            (Self::Boolean(value), _) if size(kind).is_some() => Self::Integer(kind, (*value).into()),
            (Self::Integer(own, value), _) if size(kind) > size(*own) => Self::Integer(kind, *value),
            (Self::Float(value), mq::MQTYPE_FLOAT64) => Self::Double((*value).into()),
            _ => return Err(mq::MQRC_PROP_CONV_NOT_SUPPORTED),
        })
    }
}

//! Values, and how they compare and combine.

use std::borrow::Cow;
use std::cmp::Ordering;

const ID_BYTES: usize = 24;

/// The value of a literal, a field or an expression.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Value<'a> {
    /// A missing property, or the unknown of three-valued logic.
    Null,
    Boolean(bool),
    Exact(i64),
    Float(f32),
    Double(f64),
    /// The result of arithmetic on a value that is not a number. Every comparison with it is false.
    Mismatch,
    Text(Cow<'a, str>),
    /// A fixed-width MQMD field. Comparisons with it ignore trailing blanks.
    Name(&'a str),
    Bytes(Cow<'a, [u8]>),
    /// A JMS id: the bytes in the descriptor, and the string that the sender made them from.
    Id {
        bytes: &'a [u8; ID_BYTES],
        given: Option<&'a str>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Operator {
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
        }
    }
}

/// Two numbers of one type.
#[derive(Clone, Copy)]
enum Operands {
    Exact(i64, i64),
    Float(f32, f32),
    Double(f64, f64),
}

impl Operands {
    /// `None` if either is NaN.
    fn order(self) -> Option<Ordering> {
        match self {
            Self::Exact(left, right) => Some(left.cmp(&right)),
            Self::Float(left, right) => left.partial_cmp(&right),
            Self::Double(left, right) => left.partial_cmp(&right),
        }
    }
}

impl Value<'_> {
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Value::Bytes(Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }

    /// The value as a JMS application would read it, if it is a string.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(Cow::Borrowed(text)),
            Self::Name(text) | Self::Id { given: Some(text), .. } => Some(Cow::Borrowed(text)),
            Self::Id { bytes, given: None } => Some(format!("ID:{}", hex::encode(bytes)).into()),
            _ => None,
        }
    }

    /// Two numbers in the type to which Java promotes them. `None` unless both are numbers.
    fn promoted(&self, other: &Value) -> Option<Operands> {
        let float = |value: &Value| match *value {
            Value::Exact(number) => Some(number as f32),
            Value::Float(number) => Some(number),
            _ => None,
        };
        let double = |value: &Value| match *value {
            Value::Exact(number) => Some(number as f64),
            Value::Float(number) => Some(number.into()),
            Value::Double(number) => Some(number),
            _ => None,
        };
        Some(match (self, other) {
            (Value::Exact(left), Value::Exact(right)) => Operands::Exact(*left, *right),
            (Value::Double(_), _) | (_, Value::Double(_)) => Operands::Double(double(self)?, double(other)?),
            _ => Operands::Float(float(self)?, float(other)?),
        })
    }

    /// Unknown if either is null. Between unlike types every comparison is false, even `<>`.
    pub fn compare(&self, comparison: Comparison, other: &Value) -> Option<bool> {
        if matches!(self, Value::Null) || matches!(other, Value::Null) {
            return None;
        }
        Some(match comparison {
            Comparison::Equal => self.equals(other) == Some(true),
            Comparison::NotEqual => self.equals(other) == Some(false),
            Comparison::Less => self.order(other).is_some_and(Ordering::is_lt),
            Comparison::LessOrEqual => self.order(other).is_some_and(Ordering::is_le),
            Comparison::Greater => self.order(other).is_some_and(Ordering::is_gt),
            Comparison::GreaterOrEqual => self.order(other).is_some_and(Ordering::is_ge),
        })
    }

    fn order(&self, other: &Value) -> Option<Ordering> {
        self.promoted(other)?.order()
    }

    /// `None` for unlike types.
    fn equals(&self, other: &Value) -> Option<bool> {
        use Value::{Boolean, Bytes, Id, Name, Text};
        Some(match (self, other) {
            (Boolean(left), Boolean(right)) => left == right,
            (Bytes(left), Bytes(right)) => left == right,
            (Id { bytes: left, .. }, Id { bytes: right, .. }) => left == right,
            (Id { bytes, .. }, Bytes(other)) | (Bytes(other), Id { bytes, .. }) => bytes[..] == other[..],
            (Id { bytes, given }, Text(text)) | (Text(text), Id { bytes, given }) => names_id(text, bytes, *given),
            (Name(name), Text(text)) | (Text(text), Name(name)) => *name == text.trim_end_matches(' '),
            _ => match self.text() {
                Some(text) => text == other.text()?,
                None => self.promoted(other)?.order() == Some(Ordering::Equal),
            },
        })
    }

    /// Arithmetic as in Java: integers wrap, and their division truncates. Integer division by zero gives null.
    pub fn combine(&self, operator: Operator, other: &Value) -> Value<'static> {
        match self.promoted(other) {
            Some(Operands::Exact(left, right)) => match operator {
                Operator::Add => Value::Exact(left.wrapping_add(right)),
                Operator::Subtract => Value::Exact(left.wrapping_sub(right)),
                Operator::Multiply => Value::Exact(left.wrapping_mul(right)),
                Operator::Divide if right == 0 => Value::Null,
                Operator::Divide => Value::Exact(left.wrapping_div(right)),
            },
            // An f64 has enough extra precision that rounding its result to f32 gives the same result as f32
            // arithmetic.
            Some(Operands::Float(left, right)) => Value::Float(operator.apply(left.into(), right.into()) as f32),
            Some(Operands::Double(left, right)) => Value::Double(operator.apply(left, right)),
            None if matches!(self, Value::Null) || matches!(other, Value::Null) => Value::Null,
            None => Value::Mismatch,
        }
    }

    /// The 24 bytes that a JMS id must have to equal this value, if they can be determined.
    pub fn as_id(&self) -> Option<[u8; ID_BYTES]> {
        match self {
            Self::Text(text) => id_of(text),
            Self::Bytes(bytes) => bytes[..].try_into().ok(),
            _ => None,
        }
    }
}

/// What IBM's client puts in the descriptor for a JMS id: the digits after `ID:`, or else the start of the string.
fn id_of(text: &str) -> Option<[u8; ID_BYTES]> {
    let bytes: Cow<[u8]> = match text.strip_prefix("ID:") {
        Some(digits) => hex::decode(digits).ok().filter(|bytes| bytes.len() <= ID_BYTES)?.into(),
        None => text.as_bytes().into(),
    };
    Some(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

fn names_id(text: &str, bytes: &[u8; ID_BYTES], given: Option<&str>) -> bool {
    match id_of(text) {
        None => given == Some(text),
        Some(id) if id != *bytes => false,
        // The id's 24 bytes hold only the start of a longer string, so the original string must match too.
        Some(_) => text.starts_with("ID:") || given.map_or(text.len() <= ID_BYTES, |given| given == text),
    }
}

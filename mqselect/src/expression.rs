//! A parsed selector. A chain of operators is one node, so that only nesting adds depth.

use crate::fields::Field;
use crate::like::Pattern;
use crate::value::{Comparison, Operator, Value};

#[derive(Debug, Clone)]
pub(crate) enum Expression {
    Literal(Value<'static>),
    Field(Field),
    Not(Box<Self>),
    And(Vec<Self>),
    Or(Vec<Self>),
    Arithmetic(Box<Self>, Vec<(Operator, Self)>),
    /// Compares the first operand with each of the rest, and is true if any comparison is: `=`, IN, or NOT BETWEEN.
    CompareAny(Box<Self>, Vec<(Comparison, Self)>),
    /// Like `CompareAny`, but every comparison must be true: BETWEEN, or NOT IN.
    CompareAll(Box<Self>, Vec<(Comparison, Self)>),
    /// NOT LIKE is not the negation of LIKE: both are false for a value that is not a string.
    Like {
        field: Field,
        pattern: Pattern,
        is_negated: bool,
    },
    IsNull(Field),
}

/// The type of an expression, as far as it is known without a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Condition,
    Number,
    Text,
    Bytes,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Condition => "a condition",
            Self::Number => "a number",
            Self::Text => "a string",
            Self::Bytes => "a byte string",
        }
    }
}

impl Expression {
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Field(_) => None,
            Self::Literal(Value::Exact(_) | Value::Float(_) | Value::Double(_)) | Self::Arithmetic(..) => {
                Some(Kind::Number)
            }
            Self::Literal(Value::Text(_)) => Some(Kind::Text),
            Self::Literal(Value::Bytes(_)) => Some(Kind::Bytes),
            _ => Some(Kind::Condition),
        }
    }

    /// The id that a field with one of these `names` must equal for the expression to be true, if there is such an id.
    pub fn pinned(&self, names: [&str; 2]) -> Option<[u8; 24]> {
        match self {
            Self::And(terms) => terms.iter().find_map(|term| term.pinned(names)),
            Self::CompareAny(left, others) => match (&**left, &others[..]) {
                (Self::Field(field), [(Comparison::Equal, Self::Literal(value))])
                | (Self::Literal(value), [(Comparison::Equal, Self::Field(field))])
                    if names.contains(&field.name.as_str()) =>
                {
                    value.as_id().filter(|id| *id != [0; 24])
                }
                _ => None,
            },
            _ => None,
        }
    }
}

//! Gives parsed TOML to serde, and words serde's complaints in TOML's terms.
//!
//! `toml`'s own deserializer has only sentences for errors, and they quote values, which may be passwords.

use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::ConfigError;
use super::error::nearest;

pub(crate) fn keys<T: DeserializeOwned>(text: &str) -> Result<T, ConfigError> {
    let unparsed =
        |error: toml::de::Error| ConfigError::unreadable(text, error.span().map(|at| at.start), error.message());
    let root = DeTable::parse(text).map_err(unparsed)?;
    let root = Node(Spanned::new(root.span(), DeValue::Table(root.into_inner())));
    T::deserialize(root).map_err(|mistake| ConfigError::unreadable(text, mistake.offset, &mistake.message))
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Mistake {
    message: String,
    offset: Option<usize>,
}

impl de::Error for Mistake {
    fn custom<T: Display>(message: T) -> Self {
        Self { message: message.to_string(), offset: None }
    }

    fn unknown_field(key: &str, valid: &'static [&'static str]) -> Self {
        let nearest = nearest(key, valid.iter().copied()).unwrap_or_default();
        Self::custom(format!("unknown key `{key}`; did you mean `{nearest}`? Valid here: {}", valid.join(", ")))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("missing key `{key}`"))
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format!("expected {expected}"))
    }
}

/// A key or a value.
struct Node<'a>(Spanned<DeValue<'a>>);

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let span = self.0.span();
        let key = |key: Spanned<_>| Node(Spanned::new(key.span(), DeValue::String(key.into_inner())));
        let visited = match self.0.into_inner() {
            DeValue::String(text) => visitor.visit_str(&text),
            DeValue::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(Node))),
            DeValue::Table(table) => {
                visitor.visit_map(MapDeserializer::new(table.into_iter().map(|(name, it)| (key(name), Node(it)))))
            }
            other => ValueDeserializer::from(Spanned::new(span.clone(), other))
                .deserialize_any(visitor)
                .map_err(|error| de::Error::custom(error.message())),
        };
        visited.map_err(|mistake| Mistake { offset: mistake.offset.or(Some(span.start)), ..mistake })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let message = match self.0.get_ref() {
            DeValue::Array(_) => return self.deserialize_any(visitor),
            DeValue::Table(_) => "this is a list: put its header in double square brackets",
            _ => "expected a list in square brackets",
        };
        Err(Mistake { message: message.to_owned(), offset: Some(self.0.span().start) })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let span = self.0.span();
        if is_spanned(name) {
            visitor.visit_map(SpannedDeserializer::new(self, span))
        } else {
            self.deserialize_any(visitor)
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct map enum identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Mistake> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

//! Helpers for declaring a command's keywords that are not attributes.

use crate::ValueType::{self, Flag, Text};

/// A keyword that is not an attribute.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parameter {
    pub keyword: &'static str,
    pub value_type: ValueType,
    /// For a flag, whether it has a NO form.
    pub negatable: bool,
    /// Values that are valid for IBM MQ but not supported here.
    pub unsupported: &'static [&'static str],
}

impl Parameter {
    pub const fn except(self, unsupported: &'static [&'static str]) -> Self {
        Self { unsupported, ..self }
    }
}

pub(super) const fn valued(keyword: &'static str, value_type: ValueType) -> Parameter {
    Parameter { keyword, value_type, negatable: false, unsupported: &[] }
}

pub(super) const fn bare(keyword: &'static str) -> Parameter {
    valued(keyword, Flag)
}

pub(super) const fn negatable(keyword: &'static str) -> Parameter {
    Parameter { negatable: true, ..bare(keyword) }
}

/// A parameter that takes one of a list of words. Their MQI numbers are not needed, so each is 0.
macro_rules! one_of {
    ($keyword:literal: $($word:ident)+) => { valued($keyword, Choice(&[$((stringify!($word), 0)),+])) };
}
pub(super) use one_of;

pub(super) const CMDSCOPE: Parameter = valued("CMDSCOPE", Text(48));

/// A subscription's id, in hexadecimal.
pub(super) const SUBID: Parameter = valued("SUBID", ValueType::Text(48));

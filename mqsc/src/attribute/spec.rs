//! One row of the attribute table: what an attribute means for some object types.

use super::{Attr, Attrs, Value, ValueType};
use crate::{Strictness, Subject};

/// What setting an attribute does. The text of each variant tells the user why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It works as on z/OS.
    Enforced,
    /// It is stored and displayed, and changes nothing.
    Recorded(&'static str),
    /// It is a security control that is not supported. It is stored, and whatever uses it refuses all connections.
    Closed(&'static str),
    /// The command fails.
    Refused(&'static str),
}

/// Who gives an attribute its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// DEFINE and ALTER.
    Command,
    /// DEFINE, ALTER and MQSET.
    CommandOrMqset,
    /// The member, when it makes the object.
    Fixed,
    /// The member, each time it is asked. It is not stored.
    Reported,
}

/// Which of IBM's platforms have an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Zos,
    /// z/OS shows it, but only other platforms can set it.
    FixedOnZos,
    /// Only other platforms have it.
    Distributed,
}

/// A row of the attribute table.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub attr: Attr,
    /// The object types and statuses that have the attribute.
    pub subjects: &'static [Subject],
    pub value_type: ValueType,
    pub access: Access,
    pub platform: Platform,
    /// Its MQI or PCF selector.
    pub selector: Option<i32>,
    /// Another keyword for it.
    pub synonym: Option<&'static str>,
    /// The lowest CFLEVEL that has it.
    pub cflevel: i64,
    /// What it does, for any value not among the exceptions.
    pub effect: Effect,
    /// The values whose effect differs from `effect`, and their effect.
    pub exceptions: (&'static [&'static str], Effect),
    /// The longest text that z/OS takes, where that is less than other platforms do.
    pub zos_length: Option<usize>,
    /// Whether its value is a password. Only the fact that one is set is stored.
    pub is_secret: bool,
    default: &'static str,
    strict_default: &'static str,
    pub(super) closes_channel: bool,
    pub(crate) is_optional: bool,
}

impl Spec {
    /// The row for an attribute of this subject.
    pub fn find(subject: impl Into<Subject>, attr: Attr) -> Option<&'static Self> {
        let subject = subject.into();
        attr.specs().iter().find(|spec| spec.subjects.contains(&subject))
    }

    /// Whether DEFINE and ALTER take it.
    pub fn is_settable(&self) -> bool {
        matches!(self.access, Access::Command | Access::CommandOrMqset)
    }

    /// Its value in a new object.
    pub fn default_value(&self, strictness: Strictness) -> Value {
        let text = match strictness {
            Strictness::Default => self.default,
            Strictness::Strict => self.strict_default,
        };
        self.value_type.parse(text).unwrap_or_else(|_| text.into())
    }

    pub(super) fn default_text(&self) -> &'static str {
        self.default
    }

    /// Its value in `attrs`, or its default if they were stored before it existed.
    pub fn value_in(&self, attrs: &Attrs) -> Value {
        attrs.get(self.attr).cloned().unwrap_or_else(|| self.default_value(Strictness::Default))
    }

    /// What setting it to `value` does.
    pub fn effect_of(&self, value: &Value) -> Effect {
        let (values, effect) = self.exceptions;
        let text = self.value_type.spell(value);
        if values.iter().any(|exception| exception.eq_ignore_ascii_case(&text)) { effect } else { self.effect }
    }
}

/// The builder methods that the table's rows are written with.
impl Spec {
    pub(super) const fn new(subjects: &'static [Subject], value_type: ValueType, default: &'static str) -> Self {
        Self {
            attr: Attr::Descr, // until `of`
            subjects,
            value_type,
            access: Access::Command,
            platform: Platform::Zos,
            selector: None,
            synonym: None,
            cflevel: 0,
            effect: Effect::Enforced,
            exceptions: (&[], Effect::Enforced),
            default,
            strict_default: default,
            zos_length: None,
            is_secret: false,
            closes_channel: false,
            is_optional: false,
        }
    }

    pub(super) const fn of(self, attr: Attr) -> Self {
        Self { attr, ..self }
    }

    pub(super) const fn id(self, selector: i32) -> Self {
        Self { selector: Some(selector), ..self }
    }

    pub(super) const fn strict(self, strict_default: &'static str) -> Self {
        Self { strict_default, ..self }
    }

    pub(super) const fn synonym(self, synonym: &'static str) -> Self {
        Self { synonym: Some(synonym), ..self }
    }

    pub(super) const fn cflevel(self, cflevel: i64) -> Self {
        Self { cflevel, ..self }
    }

    pub(super) const fn zos_length(self, length: usize) -> Self {
        Self { zos_length: Some(length), ..self }
    }

    pub(super) const fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    pub(super) const fn mqset(self) -> Self {
        Self { access: Access::CommandOrMqset, ..self }
    }

    pub(super) const fn fixed(self) -> Self {
        Self { access: Access::Fixed, ..self }
    }

    pub(super) const fn reported(self) -> Self {
        Self { access: Access::Reported, ..self }
    }

    /// Marks an attribute that only some status rows of the subject have. The others omit it.
    pub(super) const fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(super) const fn distributed(self) -> Self {
        Self { platform: Platform::Distributed, ..self }
    }

    pub(super) const fn fixed_on_zos(self) -> Self {
        Self { platform: Platform::FixedOnZos, ..self }
    }

    pub(super) const fn is(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// Gives every value `effect`, except `values`, which match the actual behaviour and so count as enforced.
    pub(super) const fn unless(self, values: &'static [&'static str], effect: Effect) -> Self {
        Self { effect, exceptions: (values, Effect::Enforced), ..self }
    }

    pub(super) const fn when(self, values: &'static [&'static str], effect: Effect) -> Self {
        Self { exceptions: (values, effect), ..self }
    }

    /// Makes an [`Effect::Closed`] value close the object that has the attribute, not just the objects that use it.
    pub(super) const fn closes_channel(self) -> Self {
        Self { closes_channel: true, ..self }
    }
}

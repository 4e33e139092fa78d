//! The attribute values of one object.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Access, Attr, Effect, Spec, Value};
use crate::{ObjectType, Strictness};

/// The attribute values of one object. Stored as a JSON object keyed by keyword.
///
/// Members of a group may run different releases, so an unknown key is kept, and a missing one reads as its default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attrs {
    known: BTreeMap<Attr, Value>,
    unknown: BTreeMap<String, serde_json::Value>,
}

impl Attrs {
    /// Every stored attribute of a type, at its default.
    pub fn defaults(kind: ObjectType, strictness: Strictness) -> Self {
        let known = stored(kind).map(|spec| (spec.attr, spec.default_value(strictness))).collect();
        let mut attrs = Self { known, unknown: BTreeMap::new() };
        attrs.known.extend(kind.subtype().map(|(attr, word)| (attr, word.into())));
        attrs
    }

    /// These values as the attributes of another type, as when a model queue makes a local one.
    pub fn recast(&self, kind: ObjectType) -> Self {
        let known = stored(kind).map(|spec| (spec.attr, spec.value_in(self))).collect();
        Self { known, unknown: self.unknown.clone() }
    }

    pub fn get(&self, attr: Attr) -> Option<&Value> {
        self.known.get(&attr)
    }

    /// An integer attribute's value, or its default if it is absent.
    pub fn int(&self, attr: Attr) -> i64 {
        match self.get(attr) {
            Some(Value::Int(number)) => *number,
            _ => match attr.specs()[0].default_value(Strictness::Default) {
                Value::Int(number) => number,
                _ => 0,
            },
        }
    }

    /// A string without its trailing blanks, or a word of an enumeration such as `ENABLED`.
    pub fn text(&self, attr: Attr) -> &str {
        match self.get(attr) {
            Some(Value::Text(text)) => text,
            _ => attr.specs()[0].default_text(),
        }
    }

    pub fn list(&self, attr: Attr) -> &[String] {
        match self.get(attr) {
            Some(Value::List(items)) => items,
            _ => &[],
        }
    }

    /// Whether a flag such as SHARE is on. For an enumeration, whether it is `YES` or `ENABLED`.
    pub fn flag(&self, attr: Attr) -> bool {
        match self.get(attr) {
            Some(Value::Flag(flag)) => *flag,
            _ => matches!(self.text(attr), "YES" | "ENABLED"),
        }
    }

    /// Sets a value, unchecked.
    pub fn set(&mut self, attr: Attr, value: impl Into<Value>) {
        self.known.insert(attr, value.into());
    }

    /// These attributes with one changed.
    #[must_use]
    pub fn with(mut self, attr: Attr, value: impl Into<Value>) -> Self {
        self.set(attr, value);
        self
    }

    /// Sets every value that `changes` has.
    pub fn apply(&mut self, changes: &Self) {
        self.known.extend(changes.known.clone());
    }

    /// Removes a stored value whose keyword this release does not know, and returns it.
    pub fn take_unknown(&mut self, keyword: &str) -> Option<serde_json::Value> {
        self.unknown.remove(keyword)
    }

    /// The values that are present, in the table's order.
    pub fn iter(&self) -> impl Iterator<Item = (Attr, &Value)> {
        self.known.iter().map(|(attr, value)| (*attr, value))
    }

    /// The attribute, if any, whose [`Effect::Closed`] value makes this object refuse all connections, with the reason.
    pub fn closed_by(&self, kind: ObjectType) -> Option<(Attr, &'static str)> {
        Spec::all(kind).filter(|spec| spec.closes_channel).find_map(|spec| match spec.effect_of(&spec.value_in(self)) {
            Effect::Closed(reason) => Some((spec.attr, reason)),
            _ => None,
        })
    }
}

fn stored(kind: ObjectType) -> impl Iterator<Item = &'static Spec> {
    Spec::all(kind).filter(|spec| spec.access != Access::Reported)
}

impl Serialize for Attrs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(None)?;
        for (keyword, value) in &self.unknown {
            if Attr::from_keyword(keyword).is_none_or(|attr| self.get(attr).is_none()) {
                map.serialize_entry(keyword, value)?;
            }
        }
        for (attr, value) in self.iter() {
            map.serialize_entry(attr.keyword(), value)?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Attrs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut attrs = Self::default();
        for (keyword, json) in BTreeMap::<String, serde_json::Value>::deserialize(deserializer)? {
            match (Attr::from_keyword(&keyword), Value::deserialize(&json)) {
                (Some(attr), Ok(value)) => attrs.set(attr, value),
                _ => drop(attrs.unknown.insert(keyword, json)),
            }
        }
        Ok(attrs)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_of_a_later_release_survive_and_missing_ones_read_as_defaults() {
        let stored = json!({"MAXDEPTH": 7, "SHARE": false, "GET": "DISABLED", "FUTURE": {"a": 1}});
        let attrs: Attrs = serde_json::from_value(stored.clone()).unwrap();

        assert_eq!((attrs.int(Attr::Maxdepth), attrs.flag(Attr::Share), attrs.flag(Attr::Get)), (7, false, false));
        assert_eq!((attrs.int(Attr::Maxmsgl), attrs.text(Attr::Put)), (104_857_600, "ENABLED"));
        assert_eq!(serde_json::to_value(&attrs).unwrap(), stored);
    }

    #[test]
    fn a_guard_that_cannot_be_provided_shuts_its_channel() {
        let channel = Attrs::defaults(ObjectType::Channel, Strictness::Default).with(Attr::Sslcauth, "OPTIONAL");
        let closer = |attrs: Attrs| attrs.closed_by(ObjectType::Channel).map(|(attr, _)| attr);

        assert_eq!(closer(channel.clone().with(Attr::Sslciph, "ANY_TLS12")), None);
        assert_eq!(closer(channel.clone().with(Attr::Sslciph, "NULL_SHA")), Some(Attr::Sslciph));
        assert_eq!(closer(channel.with(Attr::Rcvexit, Value::List(vec!["x".into()]))), Some(Attr::Rcvexit));
    }
}

//! Attributes as MQINQ and MQSET see them.

use super::{Access, Attr, Attrs, Spec, Value, ValueError, ValueType};
use crate::ObjectType;

/// An attribute's value in an MQI call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MqiValue {
    /// The value of an `MQIA_*` selector.
    Int(i32),
    /// The value of an `MQCA_*` selector, not padded.
    Text(String),
}

/// A stored attribute that MQINQ can read.
#[derive(Clone, Copy, Debug)]
pub struct Selector(&'static Spec);

/// The stored attribute of this type that has this selector. Names, dates and counts are not stored attributes.
pub fn selector(kind: ObjectType, number: i32) -> Option<Selector> {
    Spec::all(kind).find(|spec| spec.selector == Some(number) && spec.access != Access::Reported).map(Selector)
}

impl Selector {
    pub fn attr(&self) -> Attr {
        self.0.attr
    }

    /// Its value in `attrs`.
    pub fn read(&self, attrs: &Attrs) -> MqiValue {
        let value_type = self.0.value_type;
        match self.0.value_in(attrs) {
            Value::Flag(flag) => MqiValue::Int(flag.into()),
            Value::Int(number) => MqiValue::Int(i32::try_from(number).unwrap_or(i32::MAX)),
            value => {
                let text = value_type.spell(&value);
                let word = value_type.words().iter().find(|(word, _)| *word == text);
                word.map_or(MqiValue::Text(text), |&(_, number)| MqiValue::Int(number))
            }
        }
    }

    /// The width of a text value, in bytes.
    pub fn width(&self) -> usize {
        self.0.value_type.width()
    }

    /// Whether MQSET may change it.
    pub fn settable(&self) -> bool {
        self.0.access == Access::CommandOrMqset
    }

    /// Checks a value and sets it in `attrs`.
    pub fn write(&self, attrs: &mut Attrs, value: MqiValue) -> Result<(), ValueError> {
        let value_type = self.0.value_type;
        let value = match (value_type, value) {
            (ValueType::Flag, MqiValue::Int(number @ (0 | 1))) => Value::Flag(number == 1),
            (ValueType::Flag, _) => return Err(ValueError("0 or 1".to_owned())),
            (ValueType::Int { .. } | ValueType::Choice(_), MqiValue::Int(number)) => {
                value_type.parse(&value_type.spell(&number.into()))?
            }
            // As in any MQI character field, a null ends the text.
            (ValueType::Text(_), MqiValue::Text(text)) => value_type.parse(text.split('\0').next().unwrap_or(""))?,
            _ => return Err(value_type.expected()),
        };
        attrs.set(self.0.attr, value);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Strictness;

    #[test]
    fn values_are_read_as_mqi_numbers() {
        let attrs = Attrs::defaults(ObjectType::QLocal, Strictness::Strict).with(Attr::Boqname, "BACKOUT");
        let read = |number| selector(ObjectType::QLocal, number).map(|selector| selector.read(&attrs));

        assert_eq!([4, 7, 9, 13, 23].map(read), [4, 1, 0, 4_194_304, 0].map(|number| Some(MqiValue::Int(number))));
        assert_eq!(read(2019), Some(MqiValue::Text("BACKOUT".into())));
        assert_eq!(read(3), None, "depth is not stored");
    }

    #[test]
    fn a_written_value_is_checked() {
        let mut attrs = Attrs::default();
        let inhibit_put = selector(ObjectType::QAlias, 10).unwrap();

        assert!(inhibit_put.settable());
        inhibit_put.write(&mut attrs, MqiValue::Int(1)).unwrap();
        assert!(inhibit_put.write(&mut attrs, MqiValue::Int(2)).is_err());
        assert_eq!(attrs.text(Attr::Put), "DISABLED");
    }
}

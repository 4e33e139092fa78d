//! One property, and its form in an MQRFH2.

use mqwire::rfh2;

use super::names;
use super::value::Value;
use crate::mq;

const SUPPORT: [(&str, i32); 2] = [("required", mq::MQPD_SUPPORT_REQUIRED), ("sx", mq::MQPD_SUPPORT_REQUIRED_IF_LOCAL)];
const COPY: [(&str, i32); 5] = [
    ("all", mq::MQCOPY_ALL),
    ("forward", mq::MQCOPY_FORWARD),
    ("publish", mq::MQCOPY_PUBLISH),
    ("reply", mq::MQCOPY_REPLY),
    ("report", mq::MQCOPY_REPORT),
];

#[derive(Clone)]
pub(crate) struct Property {
    pub name: String,
    pub value: Value,
    pub descriptor: Descriptor,
}

/// MQPD.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    pub support: i32,
    pub context: i32,
    pub copy_options: i32,
}

impl Default for Descriptor {
    fn default() -> Self {
        Self { support: mq::MQPD_SUPPORT_OPTIONAL, context: mq::MQPD_NO_CONTEXT, copy_options: mq::MQCOPY_DEFAULT }
    }
}

impl Descriptor {
    pub fn is_valid(self) -> bool {
        let known = COPY.iter().fold(0, |known, (_, bit)| known | bit);
        [mq::MQPD_NO_CONTEXT, mq::MQPD_USER_CONTEXT].contains(&self.context) && self.copy_options & !known == 0
    }
}

impl Property {
    pub fn is_descriptor_field(&self) -> bool {
        self.name.starts_with(names::DESCRIPTOR)
    }

    pub fn from_rfh2(rfh2::Property { name, value, kind, descriptor: attributes }: rfh2::Property) -> Self {
        let mut descriptor = Descriptor::default();
        for (attribute, text) in attributes {
            let named = |words: &[(&str, i32)]| {
                let is_named = |word| text.split(',').any(|given| given.trim() == word);
                words.iter().filter(|(word, _)| is_named(*word)).fold(0, |all, (_, bit)| all | bit)
            };
            match attribute {
                "support" => descriptor.support = named(&SUPPORT).max(mq::MQPD_SUPPORT_OPTIONAL),
                "context" => descriptor.context = named(&[("user", mq::MQPD_USER_CONTEXT)]),
                _ => descriptor.copy_options = named(&[("default", mq::MQCOPY_DEFAULT)]) | named(&COPY),
            }
        }
        Self { name, value: Value::from_xml(&kind, value), descriptor }
    }

    pub fn to_rfh2(&self) -> rfh2::Property {
        let Descriptor { support, context, copy_options } = self.descriptor;
        let support = SUPPORT.iter().find(|(_, value)| *value == support).map(|(word, _)| ("support", (*word).into()));
        let context = (context == mq::MQPD_USER_CONTEXT).then(|| ("context", "user".into()));
        let copy = (copy_options != mq::MQCOPY_DEFAULT).then(|| {
            let words: Vec<_> = COPY.iter().filter(|(_, bit)| copy_options & bit != 0).map(|(word, _)| *word).collect();
            ("copy", if words.is_empty() { "none".into() } else { words.join(",") })
        });
        let ((kind, value), descriptor) =
            (self.value.to_xml(), [support, context, copy].into_iter().flatten().collect());
        rfh2::Property { name: self.name.clone(), value, kind: kind.into(), descriptor }
    }
}

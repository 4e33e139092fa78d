//! Message handles: a message's properties and descriptor, apart from its data. They never leave the process.

pub(crate) mod names;
mod property;
mod value;

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use mqwire::{GetOptions, Md, Reason, rfh2};

pub(crate) use self::property::{Descriptor, Property};
pub(crate) use self::value::Value;
use crate::descriptors::{read_md, write_md};
use crate::layout::Field;
use crate::memory::Convention;
use crate::structure::Structure;
use crate::{mq, registry};

/// What a message handle holds.
#[derive(Default)]
pub(crate) struct Message {
    /// The fields of its descriptor are among them, with names that start with [`names::DESCRIPTOR`].
    pub properties: Vec<Property>,
    pub validates: bool,
    pub cursor: Option<Cursor>,
}

/// The property that MQINQMP last found.
pub(crate) struct Cursor {
    pub at: usize,
    /// The name that was asked for.
    pub name: String,
    /// Whether the call failed, so that the next one is to find the same property.
    pub is_unread: bool,
    /// Whether that property has been deleted, so that `at` is the place of the one after it.
    pub is_deleted: bool,
}

/// The message handle `hmsg`, for a put or a get on a connection. One that goes with no connection serves on any.
pub(crate) fn find(hconn: i32, hmsg: i64) -> Result<Arc<Mutex<Message>>, Reason> {
    let found = registry::find(hmsg).filter(|(owner, _)| [0, hconn].contains(owner));
    found.map(|(_, message)| message).ok_or(mq::MQRC_HMSG_ERROR)
}

/// The field of an MQMD that a property's name stands for.
pub(crate) fn descriptor_field(name: &str) -> Option<Field> {
    let name = name.strip_prefix(names::DESCRIPTOR).filter(|name| !["StrucId", "Version"].contains(name))?;
    mq::md::LAYOUT.fields.iter().find(|(known, _)| *known == name).map(|(_, field)| *field)
}

/// Changes a descriptor's fields to those that are among some properties.
pub(crate) fn apply_descriptor<'a>(md: &mut Md, properties: impl IntoIterator<Item = &'a Property>) {
    let mut fields = Structure::new(mq::md::LAYOUT, Convention::C);
    write_md(&mut fields, md);
    for Property { name, value, .. } in properties {
        match (descriptor_field(name), value) {
            (Some(Field::Long(field)), Value::Integer(_, number)) => fields.set_long(field, *number as i32),
            (Some(Field::Chars(field)), Value::Text(text)) => fields.set_text(field, text),
            (Some(Field::Octets(field)), Value::Bytes(bytes)) => fields.set_octets(field, bytes),
            _ => {}
        }
    }
    *md = read_md(&fields);
}

/// Puts an MQRFH2 with some properties before a message's data, and makes `md` describe the result.
pub(crate) fn with_header(md: &mut Md, properties: &[&Property], data: &[u8]) -> Bytes {
    let mut written: Vec<_> = properties.iter().map(|property| property.to_rfh2()).collect();
    written.sort_by(|one, other| names::folder_of(&one.name).cmp(names::folder_of(&other.name)));
    rfh2::prepend(md, &written, data)
}

impl Message {
    /// Takes the place of what it held with a message that has been got. Returns that message's data and whole length,
    /// which are without its properties if the options ask for those here.
    pub fn receive(&mut self, options: GetOptions, md: &mut Md, data: Bytes, length: usize) -> (Bytes, usize) {
        (self.cursor, self.properties) = (None, Vec::new());
        let before = data.len();
        let data =
            if options.contains(GetOptions::PROPERTIES_IN_HANDLE) { self.take_properties(md, data) } else { data };
        self.add_descriptor(md);
        let length = (length + data.len()).saturating_sub(before);
        (data, length)
    }

    /// Adds the properties that `data` has in MQRFH2 headers, and returns the rest, which `md` then describes.
    pub fn take_properties(&mut self, md: &mut Md, data: Bytes) -> Bytes {
        let (properties, rest) = rfh2::take_properties(md, data);
        self.properties.extend(properties.into_iter().map(Property::from_rfh2));
        rest
    }

    /// Keeps the ids that a put has given its message.
    pub fn set_ids(&mut self, md: &Md) {
        for (field, id) in [("MsgId", md.msg_id.0), ("CorrelId", md.correl_id.0)] {
            let (name, value) = ([names::DESCRIPTOR, field].concat(), Value::Bytes(id.into()));
            match self.position(&name, 0) {
                Some(at) => self.properties[at].value = value,
                None => self.properties.push(Property { name, value, descriptor: Descriptor::default() }),
            }
        }
    }

    fn add_descriptor(&mut self, md: &Md) {
        let mut fields = Structure::new(mq::md::LAYOUT, Convention::C);
        write_md(&mut fields, md);
        for (name, field) in &mq::md::LAYOUT.fields[2..] {
            let value = match *field {
                Field::Long(field) => Value::Integer(mq::MQTYPE_INT32, fields.long(field).into()),
                Field::Chars(field) => Value::Text(format!("{:1$}", fields.text(field), field.1)),
                Field::Octets(field) => Value::Bytes(fields.own_bytes()[field.0..][..field.1].to_vec()),
            };
            self.properties.push(Property {
                name: [names::DESCRIPTOR, name].concat(),
                value,
                descriptor: Descriptor::default(),
            });
        }
    }

    /// Deletes a property. If the cursor was on it, the next inquiry goes on from there, and none is under the cursor.
    pub fn remove(&mut self, at: usize) {
        self.properties.remove(at);
        if let Some(cursor) = self.cursor.as_mut().filter(|cursor| cursor.at >= at) {
            cursor.is_deleted |= cursor.at == at;
            cursor.at = at.max(cursor.at.saturating_sub(1));
        }
    }

    /// The place of the property under the cursor.
    pub fn under_cursor(&self) -> Option<usize> {
        self.cursor.as_ref().filter(|cursor| !cursor.is_deleted).map(|cursor| cursor.at)
    }

    /// The place of the first property from `from` on that has a name, which may end in the wildcard `%`.
    pub fn position(&self, name: &str, from: usize) -> Option<usize> {
        let later = self.properties.get(from..)?;
        let found = match name.strip_suffix('%') {
            Some(start) => later.iter().position(|property| names::starts_with(&property.name, start)),
            None => names::meanings(name).iter().find_map(|full| later.iter().position(|it| it.name == *full)),
        };
        found.map(|at| from + at)
    }
}

//! The message that a selector is evaluated against.

use std::cell::OnceCell;
use std::collections::HashMap;

use bytes::Bytes;
use mqwire::Md;
use mqwire::constants::format;
use mqwire::rfh2::{self, Property};

/// How many bytes at the start of a message are searched for its properties.
pub const MAX_PROPERTY_BYTES: usize = 4 << 20;

/// A message being evaluated. Its properties are parsed on first use.
pub struct Subject<'a> {
    pub(crate) md: &'a Md,
    body: Bytes,
    content: OnceCell<Content>,
}

struct Content {
    properties: HashMap<String, Property>,
    /// Describes what follows the properties.
    md: Md,
}

impl<'a> Subject<'a> {
    pub fn new(md: &'a Md, body: &Bytes) -> Self {
        Self { md, body: body.slice(..body.len().min(MAX_PROPERTY_BYTES)), content: OnceCell::new() }
    }

    /// Whether a property was looked up, and the body ended before its MQRFH2 headers did.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.content.get().is_some_and(|content| content.md.format == format::RF_HEADER_2)
    }

    /// The descriptor of what follows the properties.
    pub(crate) fn content_md(&self) -> &Md {
        &self.content().md
    }

    fn content(&self) -> &Content {
        self.content.get_or_init(|| {
            let mut md = self.md.clone();
            let (properties, _) = rfh2::split(&mut md, self.body.clone());
            // If two properties have the same name, the first wins.
            let by_name = |mut property: Property| (std::mem::take(&mut property.name), property);
            Content { properties: properties.into_iter().rev().map(by_name).collect(), md }
        })
    }

    pub(crate) fn property(&self, name: &str) -> Option<&Property> {
        self.content().properties.get(name).filter(|property| property.kind != "nil")
    }

    pub(crate) fn string(&self, name: &str) -> Option<&str> {
        self.property(name).map(|property| property.value.as_str())
    }

    /// Parses a property as a number, whatever its type: those in the `jms` folder have no declared type.
    pub(crate) fn number(&self, name: &str) -> Option<i64> {
        self.string(name)?.trim().parse().ok()
    }
}

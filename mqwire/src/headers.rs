//! The layouts of MQ's headers in message data, in enough detail to check, skip or convert them.

use bytes::Bytes;

use self::Field::{Binary, Ints, Length, Next, NextFormat, Text};
use crate::constants::{NAME_LENGTH, format};
use crate::convert::{Description, recode};
use crate::fields::{Fields, Reader, Writer};
use crate::{Dialect, Reason, WireError};

/// A run of fields, after the identifier and version that open every structure.
#[derive(Clone, Copy)]
enum Field {
    Ints(usize),
    Text(usize),
    Binary(usize),
    /// The length of the whole structure.
    Length,
    /// The encoding, character set and format of the data after the structure.
    Next,
    /// Like `Next`, but the encoding and character set are reserved: the data uses the structure's own.
    NextFormat,
}

/// The type of the variable-length data after a structure's fixed fields.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tail {
    Ints,
    Text,
    /// Records of several types, which are not converted.
    Mixed,
}

struct Layout {
    format: &'static str,
    id: &'static [u8; 4],
    /// The reason with which a put is refused if it lacks this structure.
    error: Reason,
    fields: &'static [Field],
    latest_version: i32,
    tail: Tail,
}

const NAME: Field = Text(NAME_LENGTH);

#[rustfmt::skip]
const LAYOUTS: [Layout; 11] = [
    Layout::new(format::DEAD_LETTER_HEADER, b"DLH ", Reason::DLH_ERROR, &[
        Ints(1), NAME, NAME, Next, Ints(1), Text(28), Text(8), Text(8),
    ]),
    Layout::new(format::MD_EXTENSION, b"MDE ", Reason::MDE_ERROR, &[Length, Next, Ints(1), Binary(24), Ints(4)]).up_to(2),
    // Two names, then a version 1 MQMD.
    Layout::new(format::XMIT_Q_HEADER, b"XQH ", Reason::XQH_ERROR, &[
        NAME, NAME, Text(4), Ints(5), Next, Ints(2), Binary(48), Ints(1), NAME, NAME, Text(12), Binary(32), Text(32),
        Ints(1), Text(28), Text(8), Text(8), Text(4),
    ]),
    Layout::new(format::TRIGGER, b"TM  ", Reason::TM_ERROR, &[
        NAME, NAME, Text(64), Ints(1), Text(256), Text(128), Text(128),
    ]),
    Layout::new(format::RF_HEADER_1, b"RFH ", Reason::RFH_ERROR, &[Length, Next, Ints(1)]).up_to(2).ending(Tail::Text),
    Layout::new(format::CICS, b"CIH ", Reason::HEADER_ERROR, &[
        Length, NextFormat, Ints(12), Binary(8), Text(4), Text(4), Text(8), Text(8), Text(8), Text(4), Text(4), Text(4),
        Text(4), Text(4), Text(4), Text(4), Text(4), Text(8), Text(8),
    ]).up_to(2),
    Layout::new(format::IMS, b"IIH ", Reason::IIH_ERROR, &[
        Length, NextFormat, Ints(1), Text(8), Text(8), Text(8), Text(8), Binary(16), Text(4),
    ]),
    Layout::new(format::WORK_INFO_HEADER, b"WIH ", Reason::WIH_ERROR, &[
        Length, Next, Ints(1), Text(32), Text(8), Binary(16), Text(32),
    ]),
    Layout::new(format::DIST_HEADER, b"DH  ", Reason::DH_ERROR, &[Length, Next, Ints(5)]).ending(Tail::Mixed),
    Layout::new(format::REF_MSG_HEADER, b"RMH ", Reason::RMH_ERROR, &[
        Length, Next, Ints(1), Text(8), Binary(24), Ints(11),
    ]).ending(Tail::Mixed),
    Layout::new(format::EMBEDDED_PCF, b"EPH ", Reason::EPH_ERROR, &[Length, Next, Ints(10)]).ending(Tail::Mixed),
];

impl Layout {
    const fn new(format: &'static str, id: &'static [u8; 4], error: Reason, fields: &'static [Field]) -> Self {
        Self { format, id, error, fields, latest_version: 1, tail: Tail::Ints }
    }

    const fn up_to(self, latest_version: i32) -> Self {
        Self { latest_version, ..self }
    }

    const fn ending(self, tail: Tail) -> Self {
        Self { tail, ..self }
    }

    fn of(format: &str) -> Option<&'static Self> {
        LAYOUTS.iter().find(|layout| layout.format == format)
    }
}

impl Field {
    fn width(self) -> usize {
        match self {
            Ints(count) => 4 * count,
            Text(width) | Binary(width) => width,
            Length => 4,
            Next | NextFormat => 16,
        }
    }
}

/// One structure at the front of a message's data.
pub(crate) struct Header {
    layout: &'static Layout,
    bytes: Bytes,
    dialect: Dialect,
    /// What it says of the data after it.
    pub(crate) next: Description,
}

impl Header {
    pub(crate) fn is_convertible(format: &str) -> bool {
        Layout::of(format).is_some_and(|layout| layout.tail != Tail::Mixed)
    }

    /// The reason code for a put that lacks the header which `format` names. `None` if `LAYOUTS` has no such header.
    pub(crate) fn error(format: &str) -> Option<Reason> {
        Layout::of(format).map(|layout| layout.error)
    }

    /// Returns the structure with what follows it.
    pub(crate) fn read(format: &str, data: &Bytes, dialect: Dialect) -> Result<(Self, Bytes), WireError> {
        let layout = Layout::of(format).ok_or(WireError::Invalid("format"))?;
        let (mut reader, mut next, mut length) = (Reader::new(data, dialect), Description::default(), None);
        reader.opening(layout.id, &mut 1, layout.latest_version)?;
        for &field in layout.fields {
            match field {
                Length => length = Some(reader.count(0)?),
                Next | NextFormat => next.layout(&mut reader)?,
                other => reader.skip(other.width())?,
            }
        }
        let length = length.unwrap_or(reader.position());
        reader.require(length <= data.len(), || WireError::Truncated)?;
        let is_sound = length >= reader.position() && (layout.tail != Tail::Ints || length % 4 == 0);
        reader.require(is_sound, || WireError::Invalid("header length"))?;
        let mut header = Self { layout, bytes: data.slice(..length), dialect, next };
        if !header.describes_next() {
            (header.next.encoding, header.next.ccsid) = (dialect.order.encoding(), dialect.ccsid());
        }
        header.next.inherit(dialect);
        Ok((header, data.slice(length..)))
    }

    /// Whether the header gives a character set and encoding for the data after it, which may differ from its own.
    pub(crate) fn describes_next(&self) -> bool {
        self.layout.fields.iter().any(|field| matches!(field, Next))
    }

    /// Writes the structure in another dialect. Fails if converted text does not fit its field.
    pub(crate) fn write(mut self, to: Dialect) -> Result<Vec<u8>, Reason> {
        let (from, mut rest) = (self.dialect, &self.bytes[..]);
        let mut out = Vec::with_capacity(rest.len());
        let mut length_at = None;
        for &field in [Text(4), Ints(1)].iter().chain(self.layout.fields) {
            let bytes = rest.split_off(..field.width()).ok_or(Reason::FORMAT_ERROR)?;
            match field {
                Ints(_) => out.extend(reordered(bytes, from, to)),
                Text(width) => out.extend(fixed_text(bytes, width, from, to)?),
                Binary(_) => out.extend(bytes),
                Length => {
                    length_at = Some(out.len());
                    out.extend(bytes);
                }
                Next => out.extend(Writer::write(to, |io| self.next.layout(io)).head),
                NextFormat => {
                    out.extend(reordered(&bytes[..8], from, to));
                    out.extend(fixed_text(&bytes[8..], 8, from, to)?);
                }
            }
        }
        if self.layout.tail == Tail::Text {
            out.extend(recode(rest, from.charset, to.charset)?);
            out.resize(out.len().next_multiple_of(4), to.charset.blank());
        } else {
            out.extend(reordered(rest, from, to));
        }
        if let Some(at) = length_at {
            let length = to.order.arrange((out.len() as u32).to_be_bytes());
            out[at..at + 4].copy_from_slice(&length);
        }
        Ok(out)
    }
}

fn reordered(ints: &[u8], from: Dialect, to: Dialect) -> impl Iterator<Item = u8> {
    ints.as_chunks::<4>().0.iter().flat_map(move |&word| to.order.arrange(from.order.arrange(word)))
}

/// Converts a fixed-width text field. A NUL ends the text, and text that grows may use up the padding.
fn fixed_text(field: &[u8], width: usize, from: Dialect, to: Dialect) -> Result<Vec<u8>, Reason> {
    let text = field.split(|&byte| byte == 0).next().unwrap_or_default();
    let padding = if text.len() < field.len() { 0 } else { to.charset.blank() };
    let mut text = recode(text, from.charset, to.charset)?;
    if text.iter().skip(width).any(|&byte| byte != to.charset.blank()) {
        return Err(Reason::CONVERTED_STRING_TOO_BIG);
    }
    text.resize(width, padding);
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layouts_have_the_lengths_that_mq_gives() {
        let length = |layout: Layout| 8 + layout.fields.iter().map(|field| field.width()).sum::<usize>();
        assert_eq!(LAYOUTS.map(length), [172, 72, 428, 684, 32, 164, 84, 120, 48, 108, 68]);
    }
}

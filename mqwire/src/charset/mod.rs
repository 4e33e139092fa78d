//! Character sets by CCSID. Unicode and Latin-1 are built in, and with the feature `icu` every other page is ICU's.

#[cfg(feature = "icu")]
mod icu;
#[cfg(feature = "icu")]
mod page;

use std::borrow::Cow;
use std::fmt;

use crate::ByteOrder;
use crate::constants::ccsid;

const BYTE_ORDER_MARK: char = '\u{FEFF}';
/// Latin-1's substitution character.
const SUB: u8 = 0x1A;

/// A character set that text can be read from and written in.
#[derive(Clone, Copy)]
pub struct Charset {
    ccsid: i32,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Latin1,
    Utf8,
    Utf16(ByteOrder),
    #[cfg(feature = "icu")]
    Page(&'static page::Page),
}

/// How to handle malformed bytes, or a character that the target set lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnError {
    Fail,
    Substitute,
}

impl Charset {
    /// CCSID 1208.
    pub const UTF_8: Self = Self { ccsid: ccsid::UTF_8, kind: Kind::Utf8 };

    /// The character set of `ccsid`, if it is supported. `order` matters only to UTF-16.
    pub fn new(ccsid: i32, order: ByteOrder) -> Option<Self> {
        let kind = match ccsid {
            ccsid::LATIN_1 => Kind::Latin1,
            ccsid::UTF_8 => Kind::Utf8,
            ccsid::UTF_16 | 13488 | 17584 => Kind::Utf16(order),
            #[cfg(feature = "icu")]
            _ => Kind::Page(page::Page::of(ccsid)?),
            #[cfg(not(feature = "icu"))]
            _ => return None,
        };
        Some(Self { ccsid, kind })
    }

    /// The number that names this character set.
    pub fn ccsid(self) -> i32 {
        self.ccsid
    }

    pub(crate) fn is_ebcdic(self) -> bool {
        self.blank() == 0x40
    }

    /// Whether even ASCII characters take more than one byte, so that fixed-width fields can't use this set.
    pub(crate) fn is_wide(self) -> bool {
        self.one_byte(b'A').is_none()
    }

    pub(crate) fn blank(self) -> u8 {
        self.ascii(b' ')
    }

    /// The byte for an ASCII character in a fixed-width field.
    pub(crate) fn ascii(self, character: u8) -> u8 {
        self.one_byte(character).unwrap_or(character)
    }

    fn one_byte(self, ascii: u8) -> Option<u8> {
        match self.kind {
            Kind::Latin1 | Kind::Utf8 => Some(ascii),
            Kind::Utf16(_) => None,
            #[cfg(feature = "icu")]
            Kind::Page(page) => page.ascii(ascii),
        }
    }

    /// The text that `bytes` hold, or `None` if they are malformed.
    ///
    /// A byte order mark at the start of UTF-16 overrules the order that was given, and is no part of the text.
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self.kind {
            Kind::Latin1 => Some(bytes.iter().copied().map(char::from).collect()),
            Kind::Utf8 => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            Kind::Utf16(order) => {
                let (order, bytes) = match bytes {
                    [0xFE, 0xFF, rest @ ..] => (ByteOrder::Big, rest),
                    [0xFF, 0xFE, rest @ ..] => (ByteOrder::Little, rest),
                    _ => (order, bytes),
                };
                let (pairs, []) = bytes.as_chunks() else { return None };
                let units = pairs.iter().map(|&pair| u16::from_be_bytes(order.arrange(pair)));
                char::decode_utf16(units).collect::<Result<String, _>>().ok().map(Cow::Owned)
            }
            #[cfg(feature = "icu")]
            Kind::Page(page) => page.decode(bytes, OnError::Fail).map(Cow::Owned),
        }
    }

    /// The text of a field, which its writer may have cut in the middle of a character.
    pub(crate) fn decode_lossy(self, bytes: &[u8]) -> String {
        #[cfg(feature = "icu")]
        if let Kind::Page(page) = self.kind {
            return page.decode(bytes, OnError::Substitute).unwrap_or_default();
        }
        self.decode(bytes)
            .map_or_else(|| String::from_utf8_lossy(&join_surrogates(bytes)).into_owned(), Cow::into_owned)
    }

    /// The bytes of `text`, or `None` if it has a character that this set lacks.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        self.encode_with(text, OnError::Fail)
    }

    /// The bytes of `text`, with this set's substitution character for each that it lacks.
    pub(crate) fn encode_lossy(self, text: &str) -> Vec<u8> {
        self.encode_with(text, OnError::Substitute).unwrap_or_default()
    }

    pub(crate) fn encode_with(self, text: &str, on_error: OnError) -> Option<Vec<u8>> {
        // In a non-Unicode set, the byte order mark that some editors write would become a substitution character.
        let unmarked = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        match self.kind {
            Kind::Latin1 => {
                let substitute = (on_error == OnError::Substitute).then_some(SUB);
                unmarked.chars().map(|character| u8::try_from(character).ok().or(substitute)).collect()
            }
            Kind::Utf8 => Some(text.into()),
            Kind::Utf16(order) => {
                Some(text.encode_utf16().flat_map(|unit| order.arrange(unit.to_be_bytes())).collect())
            }
            #[cfg(feature = "icu")]
            Kind::Page(page) => page.encode(unmarked, on_error),
        }
    }

    /// Appends as many whole characters of `text` as fit in `room` bytes, substituting for those that this set lacks.
    pub(crate) fn append_lossy(self, text: &str, room: usize, out: &mut Vec<u8>) {
        match self.kind {
            Kind::Latin1 => out.extend(text.chars().take(room).map(|c| u8::try_from(c).unwrap_or(SUB))),
            Kind::Utf8 => out.extend_from_slice(&text.as_bytes()[..text.floor_char_boundary(room)]),
            _ => {
                // IBM's Java client can't read a field that has a double-byte substitution character.
                let known = |c: char| c.is_ascii() || self.encode(c.encode_utf8(&mut [0; 4])).is_some();
                let text: String = text.chars().take(room).map(|c| if known(c) { c } else { SUB.into() }).collect();
                // The bytes can't simply be truncated: mixed EBCDIC text must shift back to single bytes before it
                // ends.
                let ends = text.char_indices().map(|(at, character)| at + character.len_utf8());
                let mut starts = ends.rev().map(|end| self.encode_lossy(&text[..end]));
                out.extend(starts.find(|bytes| bytes.len() <= room).unwrap_or_default());
            }
        }
    }
}

/// Converts CESU-8 to UTF-8. IBM's Java client writes selectors in CESU-8, which encodes each surrogate separately.
fn join_surrogates(mut bytes: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(bytes.len());
    loop {
        bytes = match bytes {
            [0xED, a @ 0xA0..=0xAF, b, 0xED, c @ 0xB0..=0xBF, d, rest @ ..] => {
                let half = |high: u8, low: u8| u32::from(high & 0x0F) << 6 | u32::from(low & 0x3F);
                let character = char::from_u32(0x1_0000 + (half(*a, *b) << 10 | half(*c, *d)));
                joined.extend(character.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]).bytes());
                rest
            }
            [byte, rest @ ..] => {
                joined.push(*byte);
                rest
            }
            [] => return joined,
        };
    }
}

impl PartialEq for Charset {
    fn eq(&self, other: &Self) -> bool {
        match (self.kind, other.kind) {
            (Kind::Utf16(ours), Kind::Utf16(theirs)) if ours != theirs => false,
            _ => self.ccsid == other.ccsid,
        }
    }
}

impl Eq for Charset {}

impl fmt::Debug for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CCSID {}", self.ccsid)
    }
}

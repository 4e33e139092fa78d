//! The byte order and character set in which a peer writes structures.

use crate::Charset;
use crate::constants::{ccsid, encoding};
use crate::fields::{Fields, Writer};

/// The order of an integer's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Big,
    Little,
}

impl ByteOrder {
    /// The order that an `MQENC_*` value gives integers, if it gives one.
    pub fn of_encoding(value: i32) -> Option<Self> {
        match value & encoding::INTEGER_MASK {
            encoding::INTEGER_NORMAL => Some(Self::Big),
            encoding::INTEGER_REVERSED => Some(Self::Little),
            _ => None,
        }
    }

    /// The usual `MQENC_*` value of a machine with this order.
    pub fn encoding(self) -> i32 {
        match self {
            Self::Big => encoding::BIG_ENDIAN,
            Self::Little => encoding::LITTLE_ENDIAN,
        }
    }

    /// Turns big-endian bytes into this order, or back.
    pub(crate) fn arrange<const N: usize>(self, mut bytes: [u8; N]) -> [u8; N] {
        if self == Self::Little {
            bytes.reverse();
        }
        bytes
    }
}

/// The byte order and character set in which a peer writes structures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub(crate) order: ByteOrder,
    pub(crate) charset: Charset,
    /// The character set of the protocol's structure identifiers, which IBM's Java client keeps in ASCII on any
    /// channel.
    pub(crate) ids: Charset,
}

impl Dialect {
    /// The dialect of the messages that this product creates: little-endian, in UTF-8.
    pub const NATIVE: Self = Self { order: ByteOrder::Little, charset: Charset::UTF_8, ids: Charset::UTF_8 };

    /// `None` if structures can't be written in `ccsid`.
    pub fn new(order: ByteOrder, ccsid: i32) -> Option<Self> {
        let charset = Charset::new(ccsid, order).filter(|charset| !charset.is_wide())?;
        Some(Self { order, charset, ids: charset })
    }

    /// The dialect of a segment whose header gives `ccsid`. `ebcdic` says whether its identifier (`TSH`) is in EBCDIC.
    ///
    /// An unknown CCSID is read as 500 (EBCDIC) or 819 (ASCII). That is safe because MQ's names use only characters
    /// that are the same in all code pages of a family.
    pub(crate) fn of_segment(order: ByteOrder, ccsid: i32, ebcdic: bool) -> Self {
        let usual = Charset::new(if ebcdic { 500 } else { ccsid::LATIN_1 }, order).unwrap_or(Charset::UTF_8);
        let charset = Self::new(order, ccsid).map_or(usual, |known| known.charset);
        Self { order, charset, ids: if charset.is_ebcdic() == ebcdic { charset } else { usual } }
    }

    pub(crate) fn id(self, id: &[u8; 4]) -> [u8; 4] {
        id.map(|character| self.ids.ascii(character))
    }

    /// Whether `found` is `id`, in either of this dialect's character sets.
    pub(crate) fn is_id(self, found: &[u8; 4], id: &[u8; 4]) -> bool {
        *found == self.id(id) || *found == id.map(|character| self.charset.ascii(character))
    }

    /// The same character sets, with integers in `order`.
    pub fn with_order(self, order: ByteOrder) -> Self {
        Self { order, ..self }
    }

    /// A character field of `width` bytes: as much of `text` as fits, padded with blanks.
    pub fn field(self, text: &str, width: usize) -> Vec<u8> {
        Writer::write(self, |io| io.text(&mut text.to_owned(), width)).head
    }

    /// The text of character fields, with their padding.
    pub fn text(self, fields: &[u8]) -> String {
        self.charset.decode_lossy(fields)
    }

    /// The character set of character fields.
    pub fn ccsid(self) -> i32 {
        self.charset.ccsid()
    }
}

/// Little-endian, CCSID 819.
impl Default for Dialect {
    fn default() -> Self {
        Self::of_segment(ByteOrder::Little, ccsid::LATIN_1, false)
    }
}

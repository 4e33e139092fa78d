//! Reads and writes the fields of one structure. A field that its version lacks has its initial value, and is not written.

use mqwire::{Charset, Reason};

use crate::layout::{Address, Chars, Field, Int64, Layout, Long, Octets, Varying};
use crate::memory::{Convention, Pointer};
use crate::mq::{self, charv};
use crate::require;

/// The longest topic string, selector, subscription name or user data.
const MAX_STRING_BYTES: usize = 10_240;

pub(crate) struct Structure {
    layout: &'static Layout,
    place: Place,
    /// Where its version's last field ends.
    end: usize,
    pub convention: Convention,
}

enum Place {
    Caller(Pointer),
    Own(Vec<u8>),
}

/// The character set of an application's text. Its own is UTF-8.
pub(crate) fn charset(ccsid: i32, convention: Convention) -> Option<Charset> {
    match ccsid {
        mq::MQCCSI_APPL | mq::MQCCSI_DEFAULT => Some(Charset::UTF_8),
        _ => Charset::new(ccsid, convention.order()),
    }
}

/// The text of a field, without its padding.
pub(crate) fn trimmed(field: &[u8]) -> String {
    String::from_utf8_lossy(field).trim_end_matches(' ').to_owned()
}

impl Structure {
    /// The caller's structure. It fails with `error` if there is none, or if it has a wrong StrucId or Version.
    pub fn of(pointer: Option<Pointer>, layout: &'static Layout, error: Reason) -> Result<Self, Reason> {
        let pointer = pointer.filter(|it| it.string(0, layout.id.len()) == layout.id).ok_or(error)?;
        let mut version = usize::try_from(pointer.long(layout.version.0)).map_err(|_| error)?;
        // An MQCD, which alone has no StrucId, gains a version with most releases.
        if layout.id.is_empty() {
            version = version.min(layout.ends.len());
        }
        let end = *version.checked_sub(1).and_then(|at| layout.ends.get(at)).ok_or(error)?;
        Ok(Self { layout, place: Place::Caller(pointer), end, convention: pointer.convention })
    }

    /// Like [`of`](Self::of), for a structure that the caller may leave out.
    pub fn optional(pointer: Option<Pointer>, layout: &'static Layout, error: Reason) -> Result<Option<Self>, Reason> {
        pointer.map(|pointer| Self::of(Some(pointer), layout, error)).transpose()
    }

    /// A structure of the library's own, at its latest version and with its initial values.
    pub fn new(layout: &'static Layout, convention: Convention) -> Self {
        let mut new = Self { layout, place: Place::Own(layout.initial.into()), end: layout.initial.len(), convention };
        for (_, field) in layout.fields {
            if let Field::Long(field) = *field {
                new.set_long(field, i32::from_le_bytes(new.array(field.0)));
            }
        }
        new.set_long(layout.version, layout.ends.len() as i32);
        new
    }

    /// The bytes of a structure of the library's own.
    pub fn own_bytes(&mut self) -> &mut [u8] {
        if let Place::Own(bytes) = &mut self.place { bytes } else { &mut [] }
    }

    fn caller(&self, at: usize) -> Option<Pointer> {
        if let Place::Caller(pointer) = self.place { Some(pointer).filter(|_| at < self.end) } else { None }
    }

    /// The bytes of a field that is not in the caller's memory.
    fn local(&self, at: usize) -> &[u8] {
        if let Place::Own(bytes) = &self.place { &bytes[at..] } else { &self.layout.initial[at..] }
    }

    fn array<const N: usize>(&self, at: usize) -> [u8; N] {
        self.caller(at).map_or_else(|| std::array::from_fn(|index| self.local(at)[index]), |it| it.array(at))
    }

    fn integer<const N: usize>(&self, at: usize) -> [u8; N] {
        if at < self.end { self.convention.arrange(self.array(at)) } else { self.array(at) }
    }

    fn write(&mut self, at: usize, bytes: &[u8]) {
        match &mut self.place {
            _ if at >= self.end => {}
            Place::Caller(pointer) => pointer.write(at, bytes),
            Place::Own(own) => own[at..at + bytes.len()].copy_from_slice(bytes),
        }
    }

    pub fn version(&self) -> i32 {
        self.long(self.layout.version)
    }

    pub fn long(&self, Long(at): Long) -> i32 {
        i32::from_le_bytes(self.integer(at))
    }

    pub fn options(&self, field: Long) -> u32 {
        self.long(field).cast_unsigned()
    }

    pub fn set_long(&mut self, Long(at): Long, value: i32) {
        self.write(at, &self.convention.arrange(value.to_le_bytes()));
    }

    pub fn int64(&self, Int64(at): Int64) -> i64 {
        i64::from_le_bytes(self.integer(at))
    }

    pub fn set_int64(&mut self, Int64(at): Int64, value: i64) {
        self.write(at, &self.convention.arrange(value.to_le_bytes()));
    }

    pub fn octets<const N: usize>(&self, Octets(at, length): Octets) -> [u8; N] {
        assert_eq!(length, N);
        self.array(at)
    }

    pub fn set_octets(&mut self, Octets(at, length): Octets, bytes: &[u8]) {
        let mut bytes = bytes.to_vec();
        bytes.resize(length, 0);
        self.write(at, &bytes);
    }

    pub fn text(&self, Chars(at, length): Chars) -> String {
        match self.caller(at) {
            Some(pointer) => trimmed(&pointer.string(at, length)),
            None => trimmed(self.local(at)[..length].split(|&byte| byte == 0).next().unwrap_or_default()),
        }
    }

    pub fn set_text(&mut self, Chars(at, length): Chars, text: &str) {
        let (mut field, text) = ([b' '; 264], &text.as_bytes()[..text.floor_char_boundary(length)]);
        field[..text.len()].copy_from_slice(text);
        self.write(at, &field[..length]);
    }

    /// A pointer field as a number, which the library only hands back.
    pub fn address(&self, Address(at): Address) -> usize {
        usize::from_ne_bytes(self.array(at))
    }

    pub fn set_address(&mut self, Address(at): Address, address: usize) {
        self.write(at, &address.to_ne_bytes());
    }

    pub fn pointer(&self, Address(at): Address) -> Option<Pointer> {
        self.caller(at)?.follow(at)
    }

    /// What a pointer field leads to, or else the field that has the same place as an offset from this structure.
    pub fn locate(&self, pointer: Address, offset: Long) -> Option<Pointer> {
        let by_offset = || self.caller(0)?.offset(Some(self.long(offset) as isize).filter(|&offset| offset != 0)?);
        self.pointer(pointer).or_else(by_offset)
    }

    /// Text of at most `most` bytes, at a place that [`locate`](Self::locate) has found and with a length field.
    pub fn text_at(&self, place: Option<Pointer>, length: Long, most: usize) -> Option<String> {
        match usize::try_from(self.long(length)).ok().filter(|&length| length <= most)? {
            0 => Some(String::new()),
            length => String::from_utf8(place?.string(0, length)).ok(),
        }
    }

    /// An MQCHARV that is a parameter by itself.
    pub fn of_varying(pointer: Option<Pointer>, error: Reason) -> Result<Self, Reason> {
        let (pointer, layout) = (pointer.ok_or(error)?, charv::LAYOUT);
        Ok(Self { layout, place: Place::Caller(pointer), end: layout.initial.len(), convention: pointer.convention })
    }

    fn varying_place(&self, Varying(at): Varying) -> Option<Pointer> {
        self.locate(Address(at + charv::VSPtr.0), Long(at + charv::VSOffset.0))
    }

    fn varying_charset(&self, Varying(at): Varying) -> Option<Charset> {
        charset(self.long(Long(at + charv::VSCCSID.0)), self.convention)
    }

    /// The text of an MQCHARV. It fails with `error` if that is not valid.
    pub fn varying(&self, field @ Varying(at): Varying, error: Reason) -> Result<String, Reason> {
        let bytes = match (self.long(Long(at + charv::VSLength.0)), self.varying_place(field)) {
            (0, _) | (mq::MQVS_NULL_TERMINATED, None) => return Ok(String::new()),
            (mq::MQVS_NULL_TERMINATED, Some(place)) => place.string(0, MAX_STRING_BYTES + 1),
            (length @ 1.., Some(place)) => place.bytes(0, (length as usize).min(MAX_STRING_BYTES + 1)),
            _ => return Err(error),
        };
        require(bytes.len() <= MAX_STRING_BYTES, error)?;
        let charset = self.varying_charset(field).ok_or(mq::MQRC_SOURCE_CCSID_ERROR)?;
        Ok(charset.decode(&bytes).ok_or(error)?.into_owned())
    }

    /// The size of an MQCHARV's buffer for output. 0 if it has none.
    pub fn varying_room(&self, field @ Varying(at): Varying) -> usize {
        let size = match self.long(Long(at + charv::VSBufSize.0)) {
            mq::MQVS_USE_VSLENGTH => self.long(Long(at + charv::VSLength.0)),
            size => size,
        };
        usize::try_from(size).ok().filter(|_| self.varying_place(field).is_some()).unwrap_or(0)
    }

    pub fn set_varying_length(&mut self, Varying(at): Varying, length: usize) {
        self.set_long(Long(at + charv::VSLength.0), length as i32);
    }

    /// Fills the buffer of an MQCHARV, if it has one. As in IBM MQ, a text that is too long loses its start.
    pub fn set_varying(&mut self, field: Varying, text: &str) {
        let (Some(place), room @ 1..) = (self.varying_place(field), self.varying_room(field)) else { return };
        let bytes = self.varying_charset(field).and_then(|charset| charset.encode(text)).unwrap_or_else(|| text.into());
        let kept = &bytes[bytes.len().saturating_sub(room)..];
        place.write(0, kept);
        self.set_varying_length(field, kept.len());
    }
}

//! Reads and writes the fields of structures.
//!
//! Each structure's layout is written once, as a function over [`Fields`], and is used in both directions: a [`Reader`]
//! fills in each field that it is passed, and a [`Writer`] serializes it. Writing never fails.

use std::convert::Infallible;

use bytes::Bytes;

use crate::{Charset, Dialect, WireError};

pub(crate) trait Fields: Sized {
    type Error;

    fn dialect(&self) -> Dialect;
    fn position(&self) -> usize;
    /// Fails a read unless `valid`.
    fn require(&self, valid: bool, error: impl FnOnce() -> WireError) -> Result<(), Self::Error>;
    /// Whether an optional part comes next. A writer returns `present`, and a reader checks whether `id` is next.
    fn has(&self, id: &[u8; 4], present: bool) -> bool;
    /// How many bytes remain. A writer returns `length`.
    fn remaining(&self, length: usize) -> usize;
    fn raw(&mut self, field: &mut [u8]) -> Result<(), Self::Error>;
    /// A reader skips `length` bytes, and a writer writes zeros.
    fn skip(&mut self, length: usize) -> Result<(), Self::Error>;
    /// Text padded with blanks to `width`, or ended by a NUL.
    fn text(&mut self, field: &mut String, width: usize) -> Result<(), Self::Error>;
    /// Exactly `length` bytes of text, blanks included.
    fn exact_text(&mut self, field: &mut String, length: usize) -> Result<(), Self::Error>;
    fn ints(&mut self, field: &mut Vec<i32>, count: usize) -> Result<(), Self::Error>;
    fn bytes(&mut self, field: &mut Bytes, length: usize) -> Result<(), Self::Error>;
    /// Message data, which ends a flow and is never copied. A reader takes `length` bytes, or as many as there are.
    fn data(&mut self, field: &mut Bytes, length: usize);
    /// Text in `charset`. A reader takes `length` bytes at `position`, and a writer appends the text.
    fn text_at(
        &mut self,
        field: &mut String,
        position: usize,
        length: usize,
        charset: Charset,
    ) -> Result<(), Self::Error>;
    /// A writer overwrites the integer at `position`. A reader does nothing.
    fn patch(&mut self, position: usize, value: usize);

    /// Whether any bytes remain. A writer returns `present`.
    fn has_more(&self, present: bool) -> bool {
        self.remaining(present.into()) > 0
    }

    fn int(&mut self, field: &mut i32) -> Result<(), Self::Error> {
        let order = self.dialect().order;
        let mut bytes = order.arrange(field.to_be_bytes());
        self.raw(&mut bytes)?;
        *field = i32::from_be_bytes(order.arrange(bytes));
        Ok(())
    }

    fn each_int<const N: usize>(&mut self, fields: [&mut i32; N]) -> Result<(), Self::Error> {
        fields.into_iter().try_for_each(|field| self.int(field))
    }

    fn short(&mut self, field: &mut u16) -> Result<(), Self::Error> {
        let order = self.dialect().order;
        let mut bytes = order.arrange(field.to_be_bytes());
        self.raw(&mut bytes)?;
        *field = u16::from_be_bytes(order.arrange(bytes));
        Ok(())
    }

    fn byte(&mut self, field: &mut u8) -> Result<(), Self::Error> {
        self.raw(std::slice::from_mut(field))
    }

    fn character(&mut self, field: &mut char) -> Result<(), Self::Error> {
        let mut text = field.to_string();
        self.text(&mut text, 1)?;
        *field = text.chars().next().unwrap_or(' ');
        Ok(())
    }

    fn options<F: bitflags::Flags<Bits = u32>>(&mut self, field: &mut F) -> Result<(), Self::Error> {
        *field = F::from_bits_retain(self.value(field.bits().cast_signed())?.cast_unsigned());
        Ok(())
    }

    /// An integer that is not stored in a field. A writer writes and returns `value`, and a reader returns what it
    /// read.
    fn value(&mut self, mut value: i32) -> Result<i32, Self::Error> {
        self.int(&mut value)?;
        Ok(value)
    }

    /// As [`Fields::value`], for a length or a count.
    fn count(&mut self, count: usize) -> Result<usize, Self::Error> {
        let value = self.value(i32::try_from(count).unwrap_or(i32::MAX))?;
        self.require(value >= 0, || WireError::Invalid("length or count"))?;
        Ok(value as usize)
    }

    /// The four characters that open a structure.
    fn id(&mut self, id: &[u8; 4]) -> Result<(), Self::Error> {
        let mut found = id.map(|character| self.dialect().charset.ascii(character));
        self.raw(&mut found)?;
        self.require(self.dialect().is_id(&found, id), || WireError::Structure(String::from_utf8_lossy(id).into()))
    }

    /// A structure's identifier and its version, which is from 1 to `latest`.
    fn opening(&mut self, id: &[u8; 4], version: &mut i32, latest: i32) -> Result<(), Self::Error> {
        self.id(id)?;
        *version = self.value((*version).clamp(1, latest))?;
        self.require((1..=latest).contains(version), || WireError::Invalid("structure version"))
    }

    /// Moves forward to `position`, unless that has been passed.
    fn skip_to(&mut self, position: usize) -> Result<(), Self::Error> {
        self.skip(position.saturating_sub(self.position()))
    }

    /// Pads or skips to the next multiple of 4, unless a reader is at the end of its input.
    fn align(&mut self) -> Result<(), Self::Error> {
        if self.has_more(true) { self.skip_to(self.position().next_multiple_of(4)) } else { Ok(()) }
    }

    /// How many bytes `text` takes.
    fn measure(&self, text: &str) -> usize {
        let mut bytes = Vec::new();
        self.dialect().charset.append_lossy(text, usize::MAX, &mut bytes);
        bytes.len()
    }
}

pub(crate) struct Reader<'a> {
    input: &'a Bytes,
    position: usize,
    dialect: Dialect,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(input: &'a Bytes, dialect: Dialect) -> Self {
        Self { input, position: 0, dialect }
    }

    fn peek(&self, position: usize, length: usize) -> Result<&'a [u8], WireError> {
        self.input.get(position..position.saturating_add(length)).ok_or(WireError::Truncated)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], WireError> {
        let taken = self.peek(self.position, length)?;
        self.position += length;
        Ok(taken)
    }
}

impl Fields for Reader<'_> {
    type Error = WireError;

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn position(&self) -> usize {
        self.position
    }

    fn require(&self, valid: bool, error: impl FnOnce() -> WireError) -> Result<(), WireError> {
        if valid { Ok(()) } else { Err(error()) }
    }

    fn has(&self, id: &[u8; 4], _: bool) -> bool {
        self.input[self.position..].first_chunk().is_some_and(|found| self.dialect.is_id(found, id))
    }

    fn remaining(&self, _: usize) -> usize {
        self.input.len() - self.position
    }

    fn raw(&mut self, field: &mut [u8]) -> Result<(), WireError> {
        field.copy_from_slice(self.take(field.len())?);
        Ok(())
    }

    fn skip(&mut self, length: usize) -> Result<(), WireError> {
        self.take(length).map(drop)
    }

    fn text(&mut self, field: &mut String, width: usize) -> Result<(), WireError> {
        let (bytes, charset) = (self.take(width)?, self.dialect.charset);
        let blank = charset.blank();
        // Most fields are blank, and a branch-free scan of the whole field is the quickest test for that.
        if bytes.iter().fold(true, |is_blank, &byte| is_blank & (byte == blank)) {
            field.clear();
            return Ok(());
        }
        let bytes = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        let length = bytes.iter().rposition(|&byte| byte != blank).map_or(0, |last| last + 1);
        *field = charset.decode_lossy(&bytes[..length]);
        Ok(())
    }

    fn exact_text(&mut self, field: &mut String, length: usize) -> Result<(), WireError> {
        *field = self.dialect.charset.decode_lossy(self.take(length)?);
        Ok(())
    }

    fn ints(&mut self, field: &mut Vec<i32>, count: usize) -> Result<(), WireError> {
        let (words, _) = self.take(count.saturating_mul(4))?.as_chunks();
        *field = words.iter().map(|&word| i32::from_be_bytes(self.dialect.order.arrange(word))).collect();
        Ok(())
    }

    fn bytes(&mut self, field: &mut Bytes, length: usize) -> Result<(), WireError> {
        *field = self.input.slice_ref(self.take(length)?);
        Ok(())
    }

    fn data(&mut self, field: &mut Bytes, length: usize) {
        let end = self.input.len().min(self.position.saturating_add(length));
        *field = self.input.slice(self.position..end);
        self.position = end;
    }

    fn text_at(
        &mut self,
        field: &mut String,
        position: usize,
        length: usize,
        charset: Charset,
    ) -> Result<(), WireError> {
        *field = charset.decode_lossy(self.peek(position, length)?);
        // If the text is at the current position, skip it. Otherwise it comes after all the structures of its flow.
        if position <= self.position {
            self.position = self.position.max((position + length).next_multiple_of(4).min(self.input.len()));
        }
        Ok(())
    }

    fn patch(&mut self, _: usize, _: usize) {}
}

pub(crate) struct Writer {
    /// Everything but the message data.
    pub(crate) head: Vec<u8>,
    pub(crate) data: Bytes,
    dialect: Dialect,
}

impl Writer {
    /// Runs `layout` on a new writer.
    pub(crate) fn write<T>(dialect: Dialect, layout: impl FnOnce(&mut Self) -> Result<T, Infallible>) -> Self {
        let mut writer = Self { head: Vec::with_capacity(640), data: Bytes::new(), dialect };
        let Ok(_) = layout(&mut writer);
        writer
    }
}

impl Fields for Writer {
    type Error = Infallible;

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn position(&self) -> usize {
        self.head.len()
    }

    fn require(&self, _: bool, _: impl FnOnce() -> WireError) -> Result<(), Infallible> {
        Ok(())
    }

    fn has(&self, _: &[u8; 4], present: bool) -> bool {
        present
    }

    fn remaining(&self, length: usize) -> usize {
        length
    }

    fn raw(&mut self, field: &mut [u8]) -> Result<(), Infallible> {
        self.head.extend_from_slice(field);
        Ok(())
    }

    fn skip(&mut self, length: usize) -> Result<(), Infallible> {
        self.head.resize(self.head.len() + length, 0);
        Ok(())
    }

    fn text(&mut self, field: &mut String, width: usize) -> Result<(), Infallible> {
        let end = self.head.len() + width;
        self.dialect.charset.append_lossy(field, width, &mut self.head);
        self.head.resize(end, self.dialect.charset.blank());
        Ok(())
    }

    fn exact_text(&mut self, field: &mut String, length: usize) -> Result<(), Infallible> {
        self.text(field, length)
    }

    fn ints(&mut self, field: &mut Vec<i32>, count: usize) -> Result<(), Infallible> {
        (0..count).try_for_each(|at| self.value(field.get(at).copied().unwrap_or(0)).map(drop))
    }

    fn bytes(&mut self, field: &mut Bytes, _: usize) -> Result<(), Infallible> {
        self.head.extend_from_slice(field);
        Ok(())
    }

    fn data(&mut self, field: &mut Bytes, _: usize) {
        self.data = field.clone();
    }

    fn text_at(&mut self, field: &mut String, _: usize, _: usize, charset: Charset) -> Result<(), Infallible> {
        charset.append_lossy(field, usize::MAX, &mut self.head);
        self.align()
    }

    fn patch(&mut self, position: usize, value: usize) {
        self.head[position..position + 4].copy_from_slice(&self.dialect.order.arrange((value as u32).to_be_bytes()));
    }
}

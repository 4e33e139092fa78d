//! Converts message data to another character set and encoding, for `MQGMO_CONVERT`.
//!
//! Even if conversion fails partway, the descriptor and each header still describe the data after them correctly.

use std::borrow::Cow;

use bytes::Bytes;

use crate::charset::OnError;
use crate::constants::{ccsid, encoding, format};
use crate::fields::Fields;
use crate::headers::Header;
use crate::rfh2::{MAX_HEADERS, Rfh2};
use crate::{ByteOrder, Charset, Dialect, Md, Reason, pcf};

/// Converts `body` to `ccsid` and `encoding`, and updates `md` to describe the result.
///
/// Strings and MQ's own structures are converted, and a character that `ccsid` lacks becomes its substitution
/// character. A part that can't be converted stays as it is, and the warning says why. A `ccsid` of 0 leaves the
/// character set alone.
pub fn convert_message(md: &mut Md, body: Bytes, ccsid: i32, encoding: i32) -> (Bytes, Option<Reason>) {
    let mut description = Description::of(md);
    let ccsid = if ccsid > 0 { ccsid } else { md.ccsid };
    let converted = convert(&mut description, body, &Description { encoding, ccsid, format: String::new() }, 0);
    description.describe_in(md);
    converted
}

/// The text of a message in the string format, or `None` if it has another format or can't be read.
pub fn text<'a>(md: &Md, body: &'a [u8]) -> Option<Cow<'a, str>> {
    let description = Description::of(md);
    description.is_text().then(|| description.charset().ok()?.decode(body))?
}

/// A body as text for display, if its format is text or it looks like text. `is_cut` says that it is truncated.
pub fn as_display_text(md: &Md, body: &[u8], is_cut: bool) -> Option<String> {
    let is_plain = |text: &&str| !text.contains(|c: char| c.is_control() && !c.is_whitespace());
    let whole = |bytes: &[u8]| match text(md, bytes) {
        Some(text) => Some(text.into_owned()),
        None => str::from_utf8(bytes).ok().filter(is_plain).map(str::to_owned),
    };
    // Truncation may have split a character, so up to 3 bytes are dropped.
    (0..=if is_cut { 3 } else { 0 }).find_map(|cut| whole(&body[..body.len().checked_sub(cut)?]))
}

/// The Encoding, CodedCharSetId and Format with which a descriptor or a header describes the data after it.
#[derive(Clone, Default)]
pub(crate) struct Description {
    pub(crate) encoding: i32,
    pub(crate) ccsid: i32,
    pub(crate) format: String,
}

/// The part of a [`Description`] that is not supported.
pub(crate) enum Unsupported {
    Ccsid,
    Encoding,
}

impl Unsupported {
    fn in_source(self) -> Reason {
        match self {
            Self::Ccsid => Reason::SOURCE_CCSID_ERROR,
            Self::Encoding => Reason::SOURCE_INTEGER_ENC_ERROR,
        }
    }

    fn in_target(self) -> Reason {
        match self {
            Self::Ccsid => Reason::TARGET_CCSID_ERROR,
            Self::Encoding => Reason::TARGET_INTEGER_ENC_ERROR,
        }
    }
}

impl Description {
    pub(crate) fn of(md: &Md) -> Self {
        Self { encoding: md.encoding, ccsid: md.ccsid, format: md.format.clone() }
    }

    /// Describes data in [`Dialect::NATIVE`].
    pub(crate) fn native(format: &str) -> Self {
        Self { encoding: encoding::NATIVE, ccsid: ccsid::UTF_8, format: format.into() }
    }

    pub(crate) fn describe_in(self, md: &mut Md) {
        (md.encoding, md.ccsid, md.format) = (self.encoding, self.ccsid, self.format);
    }

    /// Replaces `MQCCSI_INHERIT` or `MQCCSI_Q_MGR` with the CCSID of the header itself, which is in `dialect`.
    pub(crate) fn inherit(&mut self, dialect: Dialect) {
        if matches!(self.ccsid, ccsid::INHERIT | ccsid::Q_MGR) {
            self.ccsid = dialect.ccsid();
        }
    }

    pub(crate) fn layout<F: Fields>(&mut self, io: &mut F) -> Result<(), F::Error> {
        io.each_int([&mut self.encoding, &mut self.ccsid])?;
        io.text(&mut self.format, 8)
    }

    pub(crate) fn dialect(&self) -> Result<Dialect, Unsupported> {
        let order = ByteOrder::of_encoding(self.encoding).ok_or(Unsupported::Encoding)?;
        Dialect::new(order, self.ccsid).ok_or(Unsupported::Ccsid)
    }

    fn charset(&self) -> Result<Charset, Unsupported> {
        let order = ByteOrder::of_encoding(self.encoding);
        let charset = Charset::new(self.ccsid, order.unwrap_or(ByteOrder::Big)).ok_or(Unsupported::Ccsid)?;
        if charset.is_wide() && order.is_none() { Err(Unsupported::Encoding) } else { Ok(charset) }
    }

    fn is_text(&self) -> bool {
        [format::STRING, format::COMMAND_1, format::COMMAND_2].contains(&self.format.as_str())
    }

    fn matches(&self, target: &Self) -> bool {
        (self.ccsid, self.encoding) == (target.ccsid, target.encoding)
    }
}

/// Converts `data`, and updates `source` to describe the result.
fn convert(source: &mut Description, data: Bytes, target: &Description, depth: usize) -> (Bytes, Option<Reason>) {
    let is_header = source.format == format::RF_HEADER_2 || Header::is_convertible(&source.format);
    let converted = match source.format.as_str() {
        _ if data.is_empty() => Ok(data.clone()),
        _ if is_header && depth < MAX_HEADERS => {
            return convert_header(source, &data, target, depth).unwrap_or_else(|reason| (data, Some(reason)));
        }
        _ if source.matches(target) && !is_header => Ok(data.clone()),
        _ if source.is_text() => convert_text(source, &data, target),
        format::ADMIN | format::EVENT | format::PCF => convert_pcf(source, &data, target),
        format::IMS_VAR_STRING => convert_ims_segments(source, &data, target),
        _ => Err(Reason::FORMAT_ERROR),
    };
    match converted {
        Ok(converted) => {
            (source.ccsid, source.encoding) = (target.ccsid, target.encoding);
            (converted, None)
        }
        Err(reason) => (data, Some(reason)),
    }
}

fn convert_text(source: &Description, data: &Bytes, target: &Description) -> Result<Bytes, Reason> {
    let (from, to) = (source.charset(), target.charset());
    if source.ccsid == target.ccsid && matches!(from, Err(Unsupported::Ccsid)) {
        return Ok(data.clone());
    }
    let (from, to) = (from.map_err(Unsupported::in_source)?, to.map_err(Unsupported::in_target)?);
    if from == to {
        return Ok(data.clone());
    }
    recode(data, from, to).map(Bytes::from)
}

/// Converts text from one character set to another.
pub(crate) fn recode(text: &[u8], from: Charset, to: Charset) -> Result<Vec<u8>, Reason> {
    if from == to {
        return Ok(text.to_vec());
    }
    from.decode(text).and_then(|text| to.encode_with(&text, OnError::Substitute)).ok_or(Reason::NOT_CONVERTED)
}

fn convert_pcf(source: &Description, data: &[u8], target: &Description) -> Result<Bytes, Reason> {
    source.dialect().map_err(Unsupported::in_source)?;
    target.dialect().map_err(Unsupported::in_target)?;
    let converted = pcf::convert(data, (source.encoding, source.ccsid), (target.encoding, target.ccsid));
    converted.map(Bytes::from).map_err(|error| match error {
        pcf::Error::Ccsid(_) => Reason::SOURCE_CCSID_ERROR,
        pcf::Error::Text(_) => Reason::NOT_CONVERTED,
        _ => Reason::FORMAT_ERROR,
    })
}

/// Converts `MQIMSVS` data: segments of a 2-byte length (which includes itself), two bytes of flags, and text.
fn convert_ims_segments(source: &Description, mut data: &[u8], target: &Description) -> Result<Bytes, Reason> {
    let from = source.dialect().map_err(Unsupported::in_source)?;
    let to = target.dialect().map_err(Unsupported::in_target)?;
    let mut out = Vec::with_capacity(data.len());
    while !data.is_empty() {
        let length = data.first_chunk().map_or(0, |&length| u16::from_be_bytes(from.order.arrange(length)));
        let Some([_, _, z1, z2, text @ ..]) = data.split_off(..usize::from(length)) else {
            return Err(Reason::FORMAT_ERROR);
        };
        let text = recode(text, from.charset, to.charset)?;
        let length = u16::try_from(text.len() + 4).map_err(|_| Reason::CONVERTED_STRING_TOO_BIG)?;
        out.extend(to.order.arrange(length.to_be_bytes()));
        out.extend(to.order.arrange(from.order.arrange([*z1, *z2])));
        out.extend(text);
    }
    Ok(out.into())
}

/// Converts a header and the data after it. A warning is about that data. After an error, `source` is unchanged.
fn convert_header(
    source: &mut Description,
    data: &Bytes,
    target: &Description,
    depth: usize,
) -> Result<(Bytes, Option<Reason>), Reason> {
    let from = source.dialect().map_err(Unsupported::in_source)?;
    // No header can be written in UTF-16, so it keeps its character set and only the text after it changes.
    let is_wide = target.charset().map_err(Unsupported::in_target)?.is_wide();
    let own = Description { ccsid: if is_wide { source.ccsid } else { target.ccsid }, ..target.clone() };
    let to = own.dialect().map_err(Unsupported::in_target)?;
    let (header, rest, warning) = if source.format == format::RF_HEADER_2 {
        let (mut header, rest) = Rfh2::read(data, from).map_err(|_| Reason::FORMAT_ERROR)?;
        let (rest, warning) = convert(&mut header.next, rest, target, depth + 1);
        (header.write(to), rest, warning)
    } else {
        let (mut header, rest) = Header::read(&source.format, data, from).map_err(|_| Reason::FORMAT_ERROR)?;
        let is_tied = !header.describes_next();
        if is_tied && is_wide {
            return Err(Reason::TARGET_CCSID_ERROR);
        }
        let (rest, warning) = convert(&mut header.next, rest, target, depth + 1);
        if let Some(reason) = warning.filter(|_| is_tied && !header.next.matches(target)) {
            return Err(reason);
        }
        (header.write(to)?, rest, warning)
    };
    (source.ccsid, source.encoding) = (own.ccsid, own.encoding);
    Ok(([&header[..], &rest].concat().into(), warning))
}

//! MQMDE, the header that carries a descriptor's version 2 fields for an application that uses version 1.

use bytes::Bytes;

use crate::constants::format;
use crate::convert::Description;
use crate::fields::{Fields, Reader, Writer};
use crate::{Dialect, Md, Reason, WireError};

const LENGTH: usize = 72;

/// Moves the fields of a leading MQMDE into `md`, and returns the data after it.
///
/// The MQMDE stays in the data if `md` already has version 2 values, or if its character set or encoding is unknown.
pub fn absorb(md: &mut Md, body: Bytes) -> Result<Bytes, Reason> {
    if md.format != format::MD_EXTENSION || is_needed(md) {
        return Ok(body);
    }
    let Ok(dialect) = Description::of(md).dialect() else { return Ok(body) };
    let (mut extended, mut next) = (md.clone(), Description::default());
    layout(&mut extended, &mut next, &mut Reader::new(&body, dialect)).map_err(|_| Reason::MDE_ERROR)?;
    next.inherit(dialect);
    next.describe_in(&mut extended);
    *md = extended;
    Ok(body.slice(LENGTH..))
}

/// Puts an MQMDE before the data, unless the version 2 fields all have their initial values.
pub fn prepend(md: &mut Md, body: Bytes) -> Bytes {
    if !is_needed(md) {
        return body;
    }
    let mut next = Description::of(md);
    let header = Writer::write(Dialect::NATIVE, |io| layout(md, &mut next, io)).head;
    Description::native(format::MD_EXTENSION).describe_in(md);
    [&header[..], &body].concat().into()
}

fn is_needed(md: &Md) -> bool {
    !md.group_id.is_none() || (md.msg_seq_number, md.offset, md.msg_flags, md.original_length) != (1, 0, 0, -1)
}

fn layout<F: Fields>(md: &mut Md, next: &mut Description, io: &mut F) -> Result<(), F::Error> {
    io.id(b"MDE ")?;
    let (version, length) = (io.value(2)?, io.count(LENGTH)?);
    io.require((version, length) == (2, LENGTH), || WireError::Invalid("version or length"))?;
    next.layout(io)?;
    io.value(0)?; // Flags, of which there are none
    io.raw(&mut md.group_id.0)?;
    io.each_int([&mut md.msg_seq_number, &mut md.offset, &mut md.msg_flags, &mut md.original_length])
}

//! MQINQ and MQSET.

use mqwire::Reason;
use mqwire::constants::selector;
use mqwire::protocol::{Attributes, Verb};

use super::Buffer;
use crate::connection::Connection;
use crate::entry::Address;
use crate::{Outcome, mq, require};

const MAX_SELECTORS: i32 = 256;
/// More characters than the attributes that can be set have together. MQSET reads no further.
const MAX_SET_BYTES: usize = 16 << 10;

/// The caller's selectors, its integers as far as the selectors need them, and its characters.
fn arrays(
    (count, selectors): (i32, Address),
    (int_count, ints): (i32, Address),
    (length, chars): (i32, Address),
) -> Result<(Vec<i32>, Buffer, Buffer), Reason> {
    require(count <= MAX_SELECTORS, Reason::SELECTOR_LIMIT_EXCEEDED)?;
    let selectors =
        longs(&Buffer::with_errors(count, selectors, (mq::MQRC_SELECTOR_COUNT_ERROR, Reason::SELECTOR_ERROR))?);
    let mut ints =
        Buffer::with_errors(int_count, ints, (Reason::INT_ATTR_COUNT_ERROR, mq::MQRC_INT_ATTRS_ARRAY_ERROR))?;
    ints.length = ints.length.min(selectors.iter().filter(|&&number| number <= selector::LAST_INTEGER).count());
    let chars = Buffer::with_errors(length, chars, (Reason::CHAR_ATTR_LENGTH_ERROR, Reason::CHAR_ATTRS_ERROR))?;
    Ok((selectors, ints, chars))
}

/// The elements of a buffer whose length is in MQLONGs.
fn longs(array: &Buffer) -> Vec<i32> {
    array.place.iter().flat_map(|place| (0..array.length).map(|at| place.long(4 * at))).collect()
}

pub fn inquire(
    hconn: i32,
    hobj: i32,
    count: i32,
    selectors: Address,
    int_count: i32,
    ints: Address,
    length: i32,
    chars: Address,
) -> Outcome {
    let connection = Connection::find(hconn)?;
    let (selectors, ints, chars) = arrays((count, selectors), (int_count, ints), (length, chars))?;
    let request = Attributes { selectors, int_room: ints.length, char_room: chars.length, ..Attributes::default() };
    let (reply, warning) = connection.lease()?.call(hobj, Verb::Inquire(request))?;
    let Verb::Inquire(answer) = reply.verb else { return Err(Reason::UNEXPECTED_ERROR) };
    for (at, &value) in answer.ints.iter().enumerate().take(ints.length) {
        ints.place.inspect(|place| place.set_long(4 * at, value));
    }
    chars.write(&answer.chars);
    Ok(warning)
}

pub fn set(
    hconn: i32,
    hobj: i32,
    count: i32,
    selectors: Address,
    int_count: i32,
    ints: Address,
    length: i32,
    chars: Address,
) -> Outcome {
    let connection = Connection::find(hconn)?;
    let (selectors, ints, chars) = arrays((count, selectors), (int_count, ints), (length, chars))?;
    let chars = Buffer { length: chars.length.min(MAX_SET_BYTES), ..chars }.read().into();
    let request = Attributes { selectors, ints: longs(&ints), chars, ..Attributes::default() };
    Ok(connection.lease()?.call(hobj, Verb::Set(request))?.1)
}

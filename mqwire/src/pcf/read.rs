//! Reads PCF.

use super::{Error, HEADER_LENGTH, Header, MAX_DEPTH, MAX_ITEMS, Message, Parameter, Value, structure};
use crate::{ByteOrder, Charset, Reason};

/// Returns the message with what follows it.
pub(super) fn message(bytes: &[u8], order: ByteOrder, ccsid: i32) -> Result<(Message, &[u8]), Error> {
    let (header, count) = header(bytes, order)?;
    let input = Input { bytes: &bytes[HEADER_LENGTH..], order, when_short: Error::Truncated };
    let mut reader = Reader { input, ccsid, items_left: MAX_ITEMS };
    let parameters = reader.parameters(count, 0)?;
    Ok((Message { header, parameters }, reader.input.bytes))
}

/// Returns the header with its count of parameters.
pub(super) fn header(bytes: &[u8], order: ByteOrder) -> Result<(Header, i32), Error> {
    let mut input = Input { bytes, order, when_short: Error::Truncated };
    let [kind, length, version, command, sequence, control, completion, reason, count] = input.ints()?;
    if length != HEADER_LENGTH as i32 {
        return Err(Error::HeaderLength);
    } else if !(1..=3).contains(&version) {
        return Err(Error::Version);
    } else if !(0..=1).contains(&control) {
        return Err(Error::Control);
    }
    let header = Header { kind, version, command, sequence, is_last: control == 1, completion, reason: Reason(reason) };
    Ok((header, count))
}

struct Reader<'a> {
    input: Input<'a>,
    /// The character set of strings that don't specify one.
    ccsid: i32,
    items_left: usize,
}

impl Reader<'_> {
    fn parameters(&mut self, count: i32, depth: usize) -> Result<Vec<Parameter>, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::Depth);
        }
        (0..self.count(count)?).map(|_| self.parameter(depth)).collect()
    }

    fn parameter(&mut self, depth: usize) -> Result<Parameter, Error> {
        let [kind, length] = self.input.ints()?;
        let length =
            usize::try_from(length).ok().and_then(|length| length.checked_sub(8)).ok_or(Error::Length(kind))?;
        let mut fields = Input { bytes: self.input.take(length)?, when_short: Error::Length(kind), ..self.input };
        let [id] = fields.ints()?;
        let value = match kind {
            structure::INT => Value::Int(fields.int()?),
            structure::INT64 => Value::Int64(fields.int().and_then(|_reserved| fields.int64())?),
            structure::INT_LIST => {
                Value::IntList((0..self.count(fields.int()?)?).map(|_| fields.int()).collect::<Result<_, _>>()?)
            }
            structure::INT64_LIST => {
                Value::Int64List((0..self.count(fields.int()?)?).map(|_| fields.int64()).collect::<Result<_, _>>()?)
            }
            structure::TEXT => Value::Text(self.text(id, fields.int()?, fields.counted()?)?),
            structure::TEXT_LIST => {
                let [ccsid, count, width] = fields.ints()?;
                let width = usize::try_from(width).map_err(|_| Error::Length(kind))?;
                let items = (0..self.count(count)?).map(|_| self.text(id, ccsid, fields.take(width)?));
                Value::TextList(items.collect::<Result<_, _>>()?)
            }
            structure::BYTES => Value::Bytes(fields.counted()?.to_vec()),
            structure::INT_FILTER => Value::IntFilter(fields.int()?, fields.int()?),
            structure::TEXT_FILTER => {
                Value::TextFilter(fields.int()?, self.text(id, fields.int()?, fields.counted()?)?)
            }
            structure::BYTES_FILTER => Value::BytesFilter(fields.int()?, fields.counted()?.to_vec()),
            structure::GROUP => Value::Group(self.parameters(fields.int()?, depth + 1)?),
            _ => return Err(Error::Structure(kind)),
        };
        Ok(Parameter { id, value })
    }

    fn count(&mut self, count: i32) -> Result<usize, Error> {
        let count = usize::try_from(count).map_err(|_| Error::Count)?;
        self.items_left = self.items_left.checked_sub(count).ok_or(Error::Count)?;
        Ok(count)
    }

    fn text(&self, id: i32, ccsid: i32, bytes: &[u8]) -> Result<String, Error> {
        let ccsid = if ccsid > 0 { ccsid } else { self.ccsid };
        let charset = Charset::new(ccsid, self.input.order).ok_or(Error::Ccsid(ccsid))?;
        charset.decode(bytes).map(String::from).ok_or(Error::Text(id))
    }
}

#[derive(Clone, Copy)]
struct Input<'a> {
    bytes: &'a [u8],
    order: ByteOrder,
    when_short: Error,
}

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.bytes.split_off(..length).ok_or(self.when_short)
    }

    fn big_endian<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let bytes = self.take(N)?.try_into().map_err(|_| self.when_short)?;
        Ok(self.order.arrange(bytes))
    }

    fn int(&mut self) -> Result<i32, Error> {
        self.big_endian().map(i32::from_be_bytes)
    }

    fn int64(&mut self) -> Result<i64, Error> {
        self.big_endian().map(i64::from_be_bytes)
    }

    fn ints<const N: usize>(&mut self) -> Result<[i32; N], Error> {
        let mut ints = [0; N];
        for int in &mut ints {
            *int = self.int()?;
        }
        Ok(ints)
    }

    /// Reads a length, and then that many bytes.
    fn counted(&mut self) -> Result<&'a [u8], Error> {
        let length = usize::try_from(self.int()?).map_err(|_| self.when_short)?;
        self.take(length)
    }
}

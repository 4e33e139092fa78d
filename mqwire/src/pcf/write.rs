//! Writes PCF.

use super::{Error, HEADER_LENGTH, Header, Message, Parameter, Value, structure};
use crate::charset::OnError;
use crate::{ByteOrder, Charset};

pub(super) fn message(message: &Message, order: ByteOrder, ccsid: i32, on_error: OnError) -> Result<Vec<u8>, Error> {
    let charset = Charset::new(ccsid, order).ok_or(Error::Ccsid(ccsid))?;
    let Header { kind, version, command, sequence, is_last, completion, reason } = message.header;
    let mut writer = Writer { out: Vec::new(), order, charset, on_error };
    writer.ints(&[kind, HEADER_LENGTH as i32, version, command, sequence, is_last.into(), completion, reason.0]);
    writer.count(message.parameters.len())?;
    message.parameters.iter().try_for_each(|parameter| writer.parameter(parameter))?;
    Ok(writer.out)
}

struct Writer {
    out: Vec<u8>,
    order: ByteOrder,
    charset: Charset,
    on_error: OnError,
}

impl Writer {
    fn parameter(&mut self, Parameter { id, value }: &Parameter) -> Result<(), Error> {
        let (start, charset, on_error) = (self.out.len(), self.charset, self.on_error);
        let encode = |text: &str| charset.encode_with(text, on_error).ok_or(Error::Text(*id));
        self.ints(&[structure_of(value), 0, *id]);
        match value {
            Value::Int(number) => self.ints(&[*number]),
            Value::Int64(number) => {
                self.ints(&[0]); // reserved
                self.int64s(&[*number]);
            }
            Value::IntList(numbers) => {
                self.count(numbers.len())?;
                self.ints(numbers);
            }
            Value::Int64List(numbers) => {
                self.count(numbers.len())?;
                self.int64s(numbers);
            }
            Value::Text(text) => self.counted(&[charset.ccsid()], &encode(text)?)?,
            Value::TextList(texts) => {
                let items = texts.iter().map(|text| encode(text)).collect::<Result<Vec<_>, _>>()?;
                let width = items.iter().map(Vec::len).max().unwrap_or(0);
                let blank = encode(" ")?;
                self.ints(&[charset.ccsid()]);
                self.count(items.len())?;
                self.count(width)?;
                for item in &items {
                    self.out.extend(item.iter().chain(blank.iter().cycle()).take(width));
                }
            }
            Value::Bytes(bytes) => self.counted(&[], bytes)?,
            Value::IntFilter(operator, number) => self.ints(&[*operator, *number]),
            Value::TextFilter(operator, text) => self.counted(&[*operator, charset.ccsid()], &encode(text)?)?,
            Value::BytesFilter(operator, bytes) => self.counted(&[*operator], bytes)?,
            Value::Group(members) => self.count(members.len())?,
        }
        self.out.resize(self.out.len().next_multiple_of(4), 0);
        let length = i32::try_from(self.out.len() - start).map_err(|_| Error::Count)?;
        self.out[start + 4..start + 8].copy_from_slice(&self.order.arrange(length.to_be_bytes()));
        // A group's members follow it, outside its length.
        let Value::Group(members) = value else { return Ok(()) };
        members.iter().try_for_each(|member| self.parameter(member))
    }

    fn ints(&mut self, numbers: &[i32]) {
        self.out.extend(numbers.iter().flat_map(|number| self.order.arrange(number.to_be_bytes())));
    }

    fn int64s(&mut self, numbers: &[i64]) {
        self.out.extend(numbers.iter().flat_map(|number| self.order.arrange(number.to_be_bytes())));
    }

    fn count(&mut self, count: usize) -> Result<(), Error> {
        self.ints(&[i32::try_from(count).map_err(|_| Error::Count)?]);
        Ok(())
    }

    /// Writes the integers in `first`, then the length of `bytes`, then `bytes`.
    fn counted(&mut self, first: &[i32], bytes: &[u8]) -> Result<(), Error> {
        self.ints(first);
        self.count(bytes.len())?;
        self.out.extend_from_slice(bytes);
        Ok(())
    }
}

fn structure_of(value: &Value) -> i32 {
    match value {
        Value::Int(_) => structure::INT,
        Value::Int64(_) => structure::INT64,
        Value::IntList(_) => structure::INT_LIST,
        Value::Int64List(_) => structure::INT64_LIST,
        Value::Text(_) => structure::TEXT,
        Value::TextList(_) => structure::TEXT_LIST,
        Value::Bytes(_) => structure::BYTES,
        Value::IntFilter(..) => structure::INT_FILTER,
        Value::TextFilter(..) => structure::TEXT_FILTER,
        Value::BytesFilter(..) => structure::BYTES_FILTER,
        Value::Group(_) => structure::GROUP,
    }
}

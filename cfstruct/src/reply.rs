//! Reads the arrays that the Lua code answers with.

use bytes::Bytes;
use redis::Value;

use crate::{Entry, Error, Header, Refusal, stored};

/// The values of one array, taken in order.
pub(crate) struct Reply(std::vec::IntoIter<Value>);

impl Reply {
    pub(crate) fn new(value: Value) -> Result<Self, Error> {
        match value {
            Value::Array(values) => Ok(Self(values.into_iter())),
            _ => Err(Error::BadReply),
        }
    }

    /// An operation's answer, past its leading `ok`.
    pub(crate) fn of_operation(value: Value) -> Result<Self, Error> {
        let (word, rest) = match value {
            Value::Array(values) => {
                let mut values = values.into_iter();
                (values.next(), values)
            }
            word => (Some(word), Default::default()),
        };
        match word {
            Some(Value::BulkString(word)) if word == b"ok" => Ok(Self(rest)),
            Some(Value::BulkString(word)) => Err(Refusal::parse(&word).map_or(Error::BadReply, Error::Refused)),
            _ => Err(Error::BadReply),
        }
    }

    /// Takes the next value if it is a refusal, and not a number.
    pub(crate) fn refusal(&mut self) -> Result<Option<Refusal>, Error> {
        let Some(Value::BulkString(word)) = self.0.as_slice().first() else { return Ok(None) };
        let refusal = Refusal::parse(word).ok_or(Error::BadReply)?;
        self.skip();
        Ok(Some(refusal))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub(crate) fn int<T: TryFrom<i64>>(&mut self) -> Result<T, Error> {
        match self.0.next() {
            Some(Value::Int(number)) => T::try_from(number).map_err(|_| Error::BadReply),
            _ => Err(Error::BadReply),
        }
    }

    pub(crate) fn skip(&mut self) {
        self.0.next();
    }

    pub(crate) fn flag(&mut self) -> Result<bool, Error> {
        Ok(self.int::<u8>()? == 1)
    }

    pub(crate) fn bytes(&mut self) -> Result<Bytes, Error> {
        match self.0.next() {
            Some(Value::BulkString(bytes)) => Ok(bytes.into()),
            _ => Err(Error::BadReply),
        }
    }

    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.bytes()?[..].try_into().map_err(|_| Error::BadReply)
    }

    pub(crate) fn text(&mut self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    pub(crate) fn header(&mut self) -> Result<Header, Error> {
        stored::decode(&mut self.bytes()?).ok_or(Error::BadReply)
    }

    /// A header with any short payload behind it, and then the separate payload or an empty string.
    pub(crate) fn entry(&mut self) -> Result<Entry, Error> {
        let (mut stored, separate) = (self.bytes()?, self.bytes()?);
        let header = stored::decode(&mut stored).ok_or(Error::BadReply)?;
        Ok(Entry { header, payload: if separate.is_empty() { stored } else { separate } })
    }

    /// The values that have not been taken.
    pub(crate) fn into_values(self) -> std::vec::IntoIter<Value> {
        self.0
    }

    /// The values of a nested array.
    fn values(&mut self) -> Result<std::vec::IntoIter<Value>, Error> {
        Ok(Self::new(self.0.next().ok_or(Error::BadReply)?)?.0)
    }

    /// Reads a nested array to its end, an item at a time.
    pub(crate) fn each<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        Self(self.values()?).rest(item)
    }

    /// Reads this array to its end, an item at a time.
    pub(crate) fn rest<T>(&mut self, item: impl Fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        std::iter::from_fn(|| (!self.is_empty()).then(|| item(self))).collect()
    }
}

//! MQDLH, the header that says why a message is on a dead-letter queue and where it was going.

use bytes::Bytes;

use crate::constants::{NAME_LENGTH, format};
use crate::convert::Description;
use crate::fields::{Fields, Reader, Writer};
use crate::{Dialect, Md, Reason, WireError};

/// MQDLH.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeadLetter {
    /// A reason code, or a feedback code.
    pub reason: Reason,
    pub queue: String,
    pub queue_manager: String,
    /// Who put the message on the dead-letter queue, and when.
    pub put_appl_type: i32,
    pub put_appl_name: String,
    pub put_date: String,
    pub put_time: String,
}

impl DeadLetter {
    /// The length of the header.
    pub const BYTES: usize = 172;

    /// Takes the header off a message, and returns it with the original body, which `md` then describes. `None` if the
    /// message has no such header that can be read.
    pub fn split(md: &mut Md, body: &Bytes) -> Option<(Self, Bytes)> {
        let dialect = Description::of(md).dialect().ok().filter(|_| md.format == format::DEAD_LETTER_HEADER)?;
        let (header, next, rest) = Self::read(body, dialect).ok()?;
        next.describe_in(md);
        Some((header, rest))
    }

    /// Prepends the header to `body`, and updates `md` to describe the result.
    pub fn wrap(self, md: &mut Md, body: &[u8]) -> Bytes {
        let header = self.write(Description::of(md), Dialect::NATIVE);
        Description::native(format::DEAD_LETTER_HEADER).describe_in(md);
        [&header, body].concat().into()
    }

    /// Returns the header, what it says of the data after it, and that data.
    pub(crate) fn read(data: &Bytes, dialect: Dialect) -> Result<(Self, Description, Bytes), WireError> {
        let (mut header, mut next, mut reader) = (Self::default(), Description::default(), Reader::new(data, dialect));
        header.layout(&mut next, &mut reader)?;
        next.inherit(dialect);
        Ok((header, next, data.slice(reader.position()..)))
    }

    pub(crate) fn write(mut self, mut next: Description, dialect: Dialect) -> Vec<u8> {
        Writer::write(dialect, |io| self.layout(&mut next, io)).head
    }

    fn layout<F: Fields>(&mut self, next: &mut Description, io: &mut F) -> Result<(), F::Error> {
        io.opening(b"DLH ", &mut 1, 1)?;
        io.int(&mut self.reason.0)?;
        io.text(&mut self.queue, NAME_LENGTH)?;
        io.text(&mut self.queue_manager, NAME_LENGTH)?;
        next.layout(io)?;
        io.int(&mut self.put_appl_type)?;
        io.text(&mut self.put_appl_name, 28)?;
        io.text(&mut self.put_date, 8)?;
        io.text(&mut self.put_time, 8)
    }
}

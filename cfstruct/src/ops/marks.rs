//! Browse marks.

use std::time::Duration;

use bytes::BufMut;

use crate::operation::Op;
use crate::{Error, Header, Link};

/// The lifetime of a mark that never expires, as a number that Lua holds exactly.
const FOR_EVER_MS: u64 = 1 << 50;

/// An open handle of this epoch that sets browse marks, or skips marked entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Marker {
    pub handle: u64,
    /// Whether it shares the marks of the list's other cooperating handles.
    pub cooperates: bool,
}

impl Marker {
    /// Writes a length byte and that many bytes. The length is 0 for `None`.
    pub(super) fn encode(marker: Option<Self>, out: &mut Vec<u8>) {
        let Some(Self { handle, cooperates }) = marker else { return out.put_u8(0) };
        out.put_u8(9);
        out.put_u64(handle);
        out.put_u8(cooperates.into());
    }
}

/// Whether an entry is to be marked or unmarked. `None` leaves that mark as it is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marking {
    pub own: Option<bool>,
    pub shared: Option<bool>,
    /// How long a shared mark lasts, if not for ever.
    pub life: Option<Duration>,
}

/// The outcome of a change of marks. Only `Done` changed anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marked {
    Done,
    /// The entry can't be got any more.
    Gone,
    /// It has a shared mark already.
    Taken,
    /// Too many of the list's handles have marks of their own.
    Crowded,
}

impl Link {
    /// Changes an entry's marks. `serial` is a number that this epoch has not used before.
    pub async fn mark(&self, entry: &Header, handle: u64, marking: Marking, serial: u64) -> Result<Marked, Error> {
        let Marking { own, shared, life } = marking;
        let mut arguments = [entry.list.0, handle, serial].map(u64::to_be_bytes).concat();
        arguments.put_u8(super::pack_flags([
            own == Some(true),
            own == Some(false),
            shared == Some(true),
            shared == Some(false),
        ]));
        arguments.put_u64(life.map_or(FOR_EVER_MS, |life| life.as_millis().min(FOR_EVER_MS.into()) as u64));
        match &self.call(Op::Mark, arguments, entry.order().0).await?.bytes()?[..] {
            b"done" => Ok(Marked::Done),
            b"gone" => Ok(Marked::Gone),
            b"taken" => Ok(Marked::Taken),
            b"crowded" => Ok(Marked::Crowded),
            _ => Err(Error::BadReply),
        }
    }
}

//! Filling a new generation, and reading one out for a backup.

use bytes::Bytes;

use super::Entry;
use crate::operation::Op;
use crate::reply::Reply;
use crate::{Error, Header, Link};

/// How far a scan has come. The default is its start.
#[derive(Debug, Clone)]
pub struct Cursor(pub(super) Bytes);

impl Default for Cursor {
    fn default() -> Self {
        Self(Bytes::from_static(b"0"))
    }
}

impl Cursor {
    pub(super) fn next(cursor: Bytes) -> Option<Self> {
        (cursor != "0").then_some(Self(cursor))
    }
}

impl Link {
    /// Queues the adding of a committed entry at its old place. Adding one twice does no harm.
    pub fn load(&self, entry: Entry) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let mut arguments = Vec::with_capacity(Header::BYTES);
        entry.header.encode_flagged(&mut arguments);
        self.command(Op::Load, arguments, entry.payload)
    }

    /// A page of the committed persistent entries, and where the next begins. A scan returns every entry that exists
    /// throughout it, perhaps more than once.
    pub async fn scan(&self, from: Cursor) -> Result<(Vec<Entry>, Option<Cursor>), Error> {
        let mut reply = self.call(Op::Scan, vec![], from.0).await?;
        let next = Cursor::next(reply.bytes()?);
        Ok((reply.each(Reply::entry)?, next))
    }
}

//! Filling a new generation, and reading one out for a backup.

use bytes::Bytes;

use super::Entry;
use crate::operation::{Op, Operation};
use crate::reply::Reply;
use crate::{Error, Link, stored};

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
    /// Queues the adding of committed entries at their old places. There must be at least one, and none may be there.
    pub fn load(&self, entries: Vec<Entry>) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let (blob, entries) = (vec![0; entries.len()].into(), entries.into_iter().map(stored::encode).collect());
        let answer = self.queue(Operation { op: Op::Load, arguments: vec![], blob, entries });
        async { answer.await.map(drop) }
    }

    /// A page of the committed persistent entries, and where the next begins. A scan returns every entry that exists
    /// throughout it, perhaps more than once.
    pub async fn scan(&self, from: Cursor) -> Result<(Vec<Entry>, Option<Cursor>), Error> {
        let mut reply = self.call(Op::Scan, vec![], from.0).await?;
        let next = Cursor::next(reply.bytes()?);
        Ok((reply.each(Reply::entry)?, next))
    }
}

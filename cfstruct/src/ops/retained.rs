//! Retained publications. Each is an entry whose MsgId is the key of its topic (storage rule 36).

use bytes::Bytes;

use super::Entry;
use crate::operation::Op;
use crate::reply::Reply;
use crate::{Error, Header, Link, Order};

/// A call that finds this many topics with nothing to remove has met a backlog of them, as after a rebuild.
const BUSY_STEP: u64 = 500;

/// The retained publications of some topics.
#[derive(Debug, PartialEq, Eq)]
pub struct RetainedPage {
    pub entries: Vec<Entry>,
    /// Whether a unit of work has put a publication for one of the page's topics, and has yet to commit.
    pub is_changing: bool,
    /// The key that the next page comes after.
    pub next: Option<Bytes>,
}

impl Link {
    /// A page of the topics whose keys begin with `prefix`. The first page comes after no bytes.
    pub async fn retained(&self, prefix: &[u8], after: Bytes) -> Result<RetainedPage, Error> {
        let mut reply = self.call(Op::Retained, [&[prefix.len() as u8], prefix].concat(), after).await?;
        let next = Some(reply.bytes()?).filter(|next| !next.is_empty());
        Ok(RetainedPage { next, is_changing: reply.flag()?, entries: reply.each(Reply::entry)? })
    }

    /// Locks a topic's retained publications that lie before a position, and that no epoch holds. With no position it
    /// locks all that are committed, or none.
    pub async fn take_retained(&self, key: [u8; 24], before: Option<Order>) -> Result<Vec<Header>, Error> {
        let before = before.map(|order| order.0).unwrap_or_default();
        self.call(Op::TakeRetained, key.into(), before).await?.each(Reply::header)
    }

    /// Locks some of the publications that later ones have replaced. The flag says that there may be more.
    pub async fn take_replaced(&self) -> Result<(Vec<Header>, bool), Error> {
        let mut reply = self.call(Op::TakeReplaced, Vec::new(), Bytes::new()).await?;
        let has_more = reply.int::<u64>()? >= BUSY_STEP;
        Ok((reply.each(Reply::header)?, has_more))
    }
}

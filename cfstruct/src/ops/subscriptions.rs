//! The records of subscriptions, their subscribers, and the lists that may be of no more use (storage rule 35).

use std::time::Duration;

use bytes::{BufMut, Bytes};

use super::{BranchKey, Entry};
use crate::operation::Op;
use crate::reply::Reply;
use crate::{Error, Link, ListId};

/// The handles that are open on a subscription, across the whole group.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Subscribers {
    pub count: u32,
    /// When the latest was opened, in milliseconds since 1970, or 0.
    pub resumed_ms: u64,
    /// The connection that opened it.
    pub connection: [u8; 24],
}

/// A subscription's list that has no subscriber, and that no member has looked at since it was marked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct IdleList {
    pub id: ListId,
    mark: u64,
    /// How long ago it was marked.
    pub idle_for: Duration,
    pub handles: u64,
}

impl Link {
    /// How many times a record of a subscription has been added or removed in this generation.
    pub async fn change_count(&self) -> Result<u64, Error> {
        self.call(Op::ChangeCount, vec![], "").await?.int()
    }

    /// The keys of some changes after the first `seen`, and the records that those keys have now. There are no keys if
    /// the structure no longer remembers the next change.
    pub async fn changes(&self, seen: u64) -> Result<(Vec<BranchKey>, Vec<Entry>), Error> {
        let mut reply = self.call(Op::Changes, seen.to_be_bytes().into(), "").await?;
        Ok((reply.each(Reply::array)?, reply.each(Reply::entry)?))
    }

    /// A page of the committed records, and where the next begins. The first begins at no bytes.
    pub async fn subscriptions(&self, after: Bytes) -> Result<(Vec<Entry>, Option<Bytes>), Error> {
        let mut reply = self.call(Op::Subscriptions, vec![], after).await?;
        let next = Some(reply.bytes()?).filter(|next| !next.is_empty());
        Ok((reply.each(Reply::entry)?, next))
    }

    pub async fn subscribers(&self, list: ListId) -> Result<Subscribers, Error> {
        let mut reply = self.call(Op::Subscribers, list.0.to_be_bytes().into(), "").await?;
        Ok(Subscribers { count: reply.int()?, resumed_ms: reply.int()?, connection: reply.array()? })
    }

    /// Queues the counting, as puts to a subscription's list, of publications that it has sent to another queue.
    pub fn count_sent(&self, list: ListId, count: u32) {
        drop(self.call(Op::CountSent, [&list.0.to_be_bytes()[..], &count.to_be_bytes()].concat(), ""));
    }

    /// A page of the idle lists after the first `skipped`, longest idle first, and whether it is the last.
    pub async fn idle_lists(&self, skipped: u32) -> Result<(Vec<IdleList>, bool), Error> {
        let mut reply = self.call(Op::Idle, skipped.to_be_bytes().into(), "").await?;
        let list = |item: &mut Reply| {
            let (id, mark) = (ListId(u64::from_be_bytes(item.array()?)), item.int()?);
            Ok(IdleList { id, mark, idle_for: Duration::from_millis(item.int()?), handles: item.int()? })
        };
        let is_last = reply.flag()?;
        Ok((reply.each(list)?, is_last))
    }

    /// Takes a list off the idle ones, unless it has been marked again. With `drops` it must be empty and closed, and
    /// is deleted. Returns whether that was done.
    pub async fn unmark(&self, list: &IdleList, drops: bool) -> Result<bool, Error> {
        let mut arguments = [list.id.0.to_be_bytes(), list.mark.to_be_bytes()].concat();
        arguments.put_u8(drops.into());
        self.call(Op::Unmark, arguments, "").await?.flag()
    }
}

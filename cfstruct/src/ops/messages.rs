//! Puts and gets, each of any number of messages, and commits and backouts.

use bytes::{Buf, BufMut, Bytes};

use super::{Entry, GroupSearch, ListRef, Marker, concat_ids};
use crate::operation::{Op, Operation};
use crate::reply::Reply;
use crate::{EntryId, Error, Header, Link, Order, Place, Refusal, stored};

/// The most entries that one operation adds or locks.
pub const MAX_BATCH: usize = 64;
/// The most entries that one get can choose among.
pub const MAX_CHOICES: usize = 20;

/// The greatest number that Lua counts exactly.
const NO_LIMIT: u64 = 1 << 53;

/// The limits that a put is checked against, and what its queue needs besides.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_depth: u32,
    /// The structure's size in bytes. With 0 the put is exempt from that, and from Redis's `maxmemory`.
    pub size: u64,
    /// A lone backlog may grow to this many times the structure's free space. With 0 it may fill the structure.
    pub share: u8,
    /// The most bytes in the structure and its data sets together.
    pub capacity: Option<u64>,
    /// For TRIGTYPE(EVERY): a message needs a trigger if its rank is below this.
    pub triggering_ranks: u8,
    /// The index that INDXTYPE asks for. Any other is built by the first get that needs it.
    pub index: Option<Index>,
}

/// An index of a list's entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Index {
    MsgId = 1,
    CorrelId = 2,
}

/// An entry to add. The structure sets its place.
#[derive(Debug, Clone)]
pub struct Put {
    pub entry: Entry,
    /// From this many bytes in use, the entry is refused so that its body can be offloaded.
    pub offload_from: Option<u64>,
}

/// What a put has done.
#[derive(Debug, PartialEq, Eq)]
pub struct Added {
    /// The places of the entries that it has added, from the first.
    pub places: Vec<Place>,
    /// Why it did not add the next.
    pub refusal: Option<Refusal>,
    /// The bytes of the structure that the list uses now.
    pub list_bytes: u64,
}

/// Which entry a get wants. An id of all zeros matches any.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Search {
    pub entry: Option<EntryId>,
    pub msg_id: [u8; 24],
    pub correl_id: [u8; 24],
    pub group: GroupSearch,
    /// Skips the entries that have a browse mark for this handle.
    pub unmarked_for: Option<Marker>,
    pub after: Option<Order>,
    /// Lock the entry if its body is shorter than this. With 0 the get is a browse.
    pub lock_below: u64,
    /// If nothing matches, have the list publish a [`Wake`](crate::Wake) for later arrivals.
    pub waiting: bool,
}

impl Search {
    /// Whether an entry matches this search's ids and group options.
    pub fn allows(&self, header: &Header) -> bool {
        self.allows_ids(header) && self.group.allows(header) && self.entry.is_none_or(|id| id == header.id)
    }

    /// Whether an entry matches this search's MsgId and CorrelId.
    pub fn allows_ids(&self, header: &Header) -> bool {
        let allows = |wanted, actual| wanted == [0; 24] || wanted == actual;
        allows(self.msg_id, header.msg_id) && allows(self.correl_id, header.correl_id)
    }

    /// Writes whether it waits, and then which entries it wants after a 2-byte length. That is 0 if it wants any.
    pub(super) fn encode(&self, choices: &[EntryId], after: &[u8], out: &mut Vec<u8>) {
        out.put_u8(self.waiting.into());
        let has_ids = self.msg_id != [0; 24] || self.correl_id != [0; 24];
        if !has_ids && self.group.is_open() && self.unmarked_for.is_none() && choices.is_empty() && after.is_empty() {
            return out.put_u16(0);
        }
        let mut wanted = [self.msg_id, self.correl_id].concat();
        self.group.encode(&mut wanted);
        Marker::encode(self.unmarked_for, &mut wanted);
        for part in [&concat_ids(&choices[..choices.len().min(MAX_CHOICES)])[..], after] {
            wanted.put_u8(part.len() as u8);
            wanted.put_slice(part);
        }
        out.put_u16(wanted.len() as u16);
        out.put_slice(&wanted);
    }
}

/// What a get found.
#[derive(Debug, PartialEq, Eq)]
pub struct Got {
    /// The entries that it has locked, in the list's order.
    pub locked: Vec<Entry>,
    pub stop: Stop,
}

/// What comes after the entries that a get has locked.
#[derive(Debug, PartialEq, Eq)]
pub enum Stop {
    /// The get did not look. It has locked at least one entry.
    Unknown,
    /// No other entry matches.
    Drained,
    /// The next match, which is not locked: the get is a browse, or the body is too long.
    Unlocked(Box<Entry>),
    /// These had expired, and are now locked. Discard them.
    Expired(Vec<Header>),
}

impl Link {
    /// Adds up to [`MAX_BATCH`] entries in order, until one is refused. No one can see them until they are committed.
    pub async fn put(&self, list: ListRef, limits: Limits, puts: Vec<Put>) -> Result<Added, Error> {
        let mut arguments = list.arguments();
        arguments.put_u32(limits.max_depth);
        arguments.put_u64(limits.size);
        arguments.put_u8(limits.share);
        arguments.put_u64(limits.capacity.unwrap_or(NO_LIMIT));
        arguments.put_u8(limits.triggering_ranks);
        arguments.put_u8(limits.index.map_or(0, |index| index as u8));
        let (mut items, mut entries) = (Vec::with_capacity(18 * puts.len()), Vec::with_capacity(puts.len()));
        for Put { entry, offload_from } in puts.into_iter().take(MAX_BATCH) {
            items.put_slice(&[entries.is_empty().into(), entry.header.rank]);
            items.put_u32(entry.header.cost);
            items.put_u32(if entry.header.segment == 0 { 0 } else { entry.header.length });
            items.put_u64(offload_from.unwrap_or(NO_LIMIT));
            let (mut header, payload) = stored::encode(entry);
            header.advance(stored::PLACE_BYTES);
            entries.push((header, payload));
        }
        let mut reply = self.queue(Operation { op: Op::Put, arguments, blob: items.into(), entries }).await?;
        let mut added = Added { list_bytes: reply.int()?, places: Vec::new(), refusal: None };
        while !reply.is_empty() && added.refusal.is_none() {
            added.refusal = reply.refusal()?;
            if added.refusal.is_none() {
                added.places.push(Place { generation: self.generation.number, counter: reply.int()? });
            }
        }
        Ok(added)
    }

    /// Locks the first entries that match, up to `most` and [`MAX_BATCH`]. If there are `choices`, which are in the
    /// list's order, they are among those.
    pub async fn get(&self, list: ListRef, search: &Search, choices: &[EntryId], most: usize) -> Result<Got, Error> {
        let choices = if choices.is_empty() { search.entry.as_slice() } else { choices };
        let mut after = search.after.as_ref().map_or_else(Bytes::new, |order| order.0.clone().into());
        loop {
            let mut arguments = list.arguments();
            arguments.put_u64(search.lock_below);
            search.encode(choices, &after, &mut arguments);
            let gets = Bytes::from_static(&[0; MAX_BATCH][..most.clamp(1, MAX_BATCH)]);
            let mut reply = self.call(Op::Get, arguments, gets).await?;
            let stop = match &reply.bytes()?[..] {
                b"unlocked" => Stop::Unlocked(reply.each(Reply::entry)?.pop().ok_or(Error::BadReply)?.into()),
                b"expired" => Stop::Expired(reply.each(Reply::header)?),
                b"paused" => {
                    after = reply.bytes()?;
                    Stop::Unknown
                }
                why => {
                    reply.skip();
                    if why == b"drained" { Stop::Drained } else { Stop::Unknown }
                }
            };
            if stop != Stop::Unknown || !reply.is_empty() {
                return Ok(Got { locked: reply.rest(Reply::entry)?, stop });
            }
        }
    }

    /// Locks up to `most` entries from the head of a list, whether or not they are due.
    pub async fn take(&self, list: ListRef, most: u32) -> Result<Vec<Header>, Error> {
        let mut arguments = list.arguments();
        arguments.put_u32(most.max(1));
        self.call(Op::Take, arguments, "").await?.each(Reply::header)
    }

    /// Locks up to `most` expired entries of any list.
    pub async fn take_expired(&self, most: u32) -> Result<Vec<Header>, Error> {
        self.call(Op::TakeExpired, most.to_be_bytes().into(), "").await?.each(Reply::header)
    }

    /// An entry, whoever holds it.
    pub async fn entry(&self, id: EntryId) -> Result<Option<Entry>, Error> {
        Ok(self.call(Op::Entry, vec![], id.0.to_vec()).await?.each(Reply::entry)?.pop())
    }

    /// Turns this epoch's get of an entry into a browse lock, which counts in the list's depth, or back into a get.
    pub async fn set_browsed(&self, id: EntryId, is_browsed: bool) -> Result<(), Error> {
        self.command(Op::Relabel, vec![if is_browsed { b'L' } else { b'G' }], id.0.to_vec()).await
    }

    pub async fn exists(&self, id: EntryId) -> Result<bool, Error> {
        self.call(Op::Exists, vec![], id.0.to_vec()).await?.flag()
    }

    /// Queues the commit of puts and gets that need no log record: at most [`STEP_ENTRIES`](crate::STEP_ENTRIES).
    pub fn commit(&self, ids: &[EntryId]) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        self.command(Op::Commit, vec![], concat_ids(ids))
    }

    /// Queues a backout: puts go, and gets return to their places with their backout counts raised.
    pub fn back_out(&self, ids: &[EntryId]) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        self.command(Op::Backout, vec![], concat_ids(ids))
    }

    /// Queues the backout of work that no application has seen, so that backout counts stay as they are.
    pub fn undo(&self, ids: &[EntryId]) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        self.command(Op::Undo, vec![], concat_ids(ids))
    }
}

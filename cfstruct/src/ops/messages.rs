//! Puts and gets, which try the fast path of `plain.rs` first, and commits and backouts.

use bytes::{BufMut, Bytes};

use super::{Entry, GroupSearch, Heads, ListRef, Marker, concat_ids};
use crate::operation::Op;
use crate::reply::Reply;
use crate::{EntryId, Error, Header, Link, Order, Place};

/// The most entries that one get can choose among.
pub const MAX_CHOICES: usize = 20;

/// The greatest number that Lua counts exactly.
const NO_LIMIT: u64 = 1 << 53;

/// The limits that a put is checked against, and whether its message needs a trigger.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub max_depth: u32,
    /// The structure's size in bytes. With 0 the put is exempt from that, and from Redis's `maxmemory`.
    pub size: u64,
    /// A lone backlog may grow to this many times the structure's free space. With 0 it may fill the structure.
    pub share: u8,
    /// The most bytes in the structure and its data sets together.
    pub capacity: Option<u64>,
    /// From this many bytes in use, the put is refused so that its body can be offloaded.
    pub offload_from: Option<u64>,
    /// For TRIGTYPE(EVERY): a message needs a trigger if its rank is below this.
    pub triggering_ranks: u8,
}

impl Limits {
    /// What the arguments of a put start with.
    pub(super) fn arguments(self, list: ListRef) -> Vec<u8> {
        let mut arguments = list.arguments();
        arguments.put_u32(self.max_depth);
        arguments.put_u64(self.size);
        arguments.put_u8(self.share);
        arguments.put_u64(self.capacity.unwrap_or(NO_LIMIT));
        arguments.put_u64(self.offload_from.unwrap_or(NO_LIMIT));
        arguments.put_u8(self.triggering_ranks);
        arguments
    }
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

    /// Whether this is a destructive get of whichever entry comes first, which the fast path can do.
    pub(super) fn is_for_head(&self) -> bool {
        self.lock_below > 0 && *self == Self { lock_below: self.lock_below, waiting: self.waiting, ..Self::default() }
    }

    pub(super) fn encode(&self, choices: &[EntryId], out: &mut Vec<u8>) {
        out.put_u64(self.lock_below);
        out.put_u8(self.waiting.into());
        out.put_slice(&self.msg_id);
        out.put_slice(&self.correl_id);
        self.group.encode(out);
        Marker::encode(self.unmarked_for, out);
        let choices = concat_ids(&choices[..choices.len().min(MAX_CHOICES)]);
        out.put_u8(choices.len() as u8);
        out.put_slice(&choices);
    }
}

/// What a get found.
#[derive(Debug, PartialEq, Eq)]
pub enum Get {
    Found {
        entry: Entry,
        locked: bool,
    },
    None,
    /// These had expired, and are now locked. Discard them and ask again.
    Expired(Vec<Header>),
}

impl Link {
    /// Adds an entry that no one can see until it is committed, and returns its place.
    pub async fn put(&self, list: ListRef, limits: Limits, header: &Header, payload: Bytes) -> Result<Place, Error> {
        let entry = [Entry { header: *header, payload: payload.clone() }];
        if let Some(place) = self.put_plain(list, limits, &entry).await?.pop() {
            return Ok(place);
        }
        let mut arguments = limits.arguments(list);
        header.encode_flagged(&mut arguments);
        Ok(Place { generation: self.generation.number, counter: self.call(Op::Put, arguments, payload).await?.int()? })
    }

    /// Finds the first entry that matches. If there are `choices`, which are in the list's order, it is one of them.
    pub async fn get(&self, list: ListRef, search: &Search, choices: &[EntryId]) -> Result<Get, Error> {
        if choices.is_empty() {
            let Heads { mut entries, is_drained } = self.get_heads(list, search, 1).await?;
            match entries.pop() {
                Some(entry) => return Ok(Get::Found { entry, locked: true }),
                None if is_drained => return Ok(Get::None),
                None => {}
            }
        }
        let mut arguments = list.arguments();
        search.encode(if choices.is_empty() { search.entry.as_slice() } else { choices }, &mut arguments);
        let mut after = search.after.as_ref().map_or_else(Bytes::new, |order| order.0.clone().into());
        loop {
            let mut reply = self.call(Op::Get, arguments.clone(), after).await?;
            after = match &reply.bytes()?[..] {
                b"found" => return Ok(Get::Found { entry: reply.entry()?, locked: reply.flag()? }),
                b"expired" => return Ok(Get::Expired(reply.each(Reply::header)?)),
                b"paused" => reply.bytes()?,
                _ => return Ok(Get::None),
            };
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

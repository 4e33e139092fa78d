//! The fast path for ordinary puts and gets, many at a time. Whatever it declines needs the general path of
//! `messages.rs`.

use bytes::{BufMut, Bytes};

use super::{Entry, Limits, ListRef, Search};
use crate::operation::{Op, Operation};
use crate::{Error, Header, Link, Place};

/// The most entries that one operation adds or locks.
pub const MAX_RUN: usize = 64;

/// Where a header has its place, which the structure fills in.
const PLACE: std::ops::Range<usize> = 9..21;

/// Entries that have been locked at the head of a list, in its order.
#[derive(Debug, Default)]
pub struct Heads {
    pub entries: Vec<Entry>,
    /// If fewer entries came than were asked for: whether the list has no more, as opposed to the next one needing the
    /// general path.
    pub is_drained: bool,
}

impl Link {
    /// Adds entries in order, until one is not plain or a limit is in the way. Returns the places of those added.
    pub async fn put_plain(&self, list: ListRef, limits: Limits, entries: &[Entry]) -> Result<Vec<Place>, Error> {
        let (mut items, mut payloads) = (Vec::with_capacity(entries.len() * Header::BYTES), Vec::new());
        for Entry { header, payload } in entries.iter().take(MAX_RUN).take_while(|entry| entry.header.is_plain()) {
            let start = items.len();
            header.encode_flagged(&mut items);
            items.drain(start + PLACE.start..start + PLACE.end);
            items.put_u32(header.cost);
            items.put_u8(header.persistent.into());
            payloads.push(payload.clone());
        }
        if payloads.is_empty() {
            return Ok(Vec::new());
        }
        let operation = Operation { op: Op::PutPlain, arguments: limits.arguments(list), blob: items.into(), payloads };
        let mut reply = self.queue(operation).await?;
        // The flag is unused here. It gives this reply the same layout as a get's.
        reply.flag()?;
        reply.rest(|reply| Ok(Place { generation: self.generation.number, counter: reply.int()? }))
    }

    /// Locks up to `most` entries from the head of a list. It locks none unless `search` is a destructive get of any
    /// entry.
    pub async fn get_heads(&self, list: ListRef, search: &Search, most: usize) -> Result<Heads, Error> {
        if !search.is_for_head() {
            return Ok(Heads::default());
        }
        let mut arguments = list.arguments();
        arguments.put_u64(search.lock_below);
        arguments.put_u8(search.waiting.into());
        // The blob has a byte for each get.
        let gets = Bytes::from_static(&[b'1'; MAX_RUN]).slice(..most.clamp(1, MAX_RUN));
        let mut reply = self.call(Op::GetHead, arguments, gets).await?;
        Ok(Heads { is_drained: reply.flag()?, entries: reply.rest(|reply| reply.entry())? })
    }
}

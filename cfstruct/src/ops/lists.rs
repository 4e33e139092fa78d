//! Lists: their handles, versions and status.

use bytes::{Buf, BufMut};

use super::ListRef;
use crate::operation::Op;
use crate::{Error, Link, ListId};

/// What a handle is open for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct OpenMode {
    pub input: bool,
    pub exclusive: bool,
    pub output: bool,
    /// Whether it shares browse marks with the list's other cooperating handles (MQOO_CO_OP).
    pub cooperates: bool,
    /// For the handle of a subscription, the id of its connection.
    pub subscriber: Option<[u8; 24]>,
}

impl OpenMode {
    fn bits(self) -> u8 {
        super::pack_flags([self.input, self.exclusive, self.output, self.cooperates, self.subscriber.is_some()])
    }

    fn connection(self) -> Vec<u8> {
        self.subscriber.map(Vec::from).unwrap_or_default()
    }
}

/// A list's status, across the whole group. Times are milliseconds since 1970, or 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ListStatus {
    /// Counts uncommitted puts and leaves out uncommitted gets.
    pub depth: u64,
    pub bytes: u64,
    pub uncommitted_puts: u64,
    pub uncommitted_gets: u64,
    pub handles: u64,
    pub inputs: u64,
    pub outputs: u64,
    pub last_put_ms: u64,
    pub last_get_ms: u64,
    pub oldest_ms: u64,
    /// The committed puts in this generation of the structure.
    pub total_puts: u64,
    /// The committed gets in this generation, not counting CLEAR, PURGE and expiry.
    pub total_gets: u64,
    /// The greatest depth since the statistics were last reset.
    pub high_depth: u64,
}

/// A list's traffic across the whole group, since it was first used in this generation or its last reset.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ListStatistics {
    pub puts: u64,
    pub gets: u64,
    pub high_depth: u64,
    pub interval_ms: u64,
}

impl Link {
    /// Brings a list's header up to the caller's version, so that calls made under an older one are refused.
    pub async fn touch(&self, list: ListRef) -> Result<(), Error> {
        self.command(Op::Touch, list.arguments(), "").await
    }

    /// Registers an open handle. `handle` is unique within this epoch.
    pub async fn open_handle(&self, list: ListRef, handle: u64, mode: OpenMode) -> Result<(), Error> {
        let mut arguments = list.arguments();
        arguments.put_u64(handle);
        arguments.put_u8(mode.bits());
        self.command(Op::Open, arguments, mode.connection()).await
    }

    /// Queues the registration of a handle that was open before a rebuild.
    pub fn restore_handle(&self, list: ListId, handle: u64, mode: OpenMode) {
        let arguments = [&list.0.to_be_bytes()[..], &handle.to_be_bytes(), &[mode.bits()]].concat();
        drop(self.call(Op::Restore, arguments, mode.connection()));
    }

    pub async fn close_handle(&self, handle: u64) -> Result<(), Error> {
        self.command(Op::Close, handle.to_be_bytes().into(), "").await
    }

    /// Shuts an empty list, which then refuses everything until its definition's version rises (storage rule 6).
    pub async fn shut(&self, list: ListRef, despite_handles: bool) -> Result<(), Error> {
        let mut arguments = list.arguments();
        arguments.put_u8(despite_handles.into());
        self.command(Op::Shut, arguments, "").await
    }

    /// Frees the header of a shut list whose queue was deleted at `version`.
    pub async fn forget(&self, list: ListId, version: u64) -> Result<(), Error> {
        self.command(Op::Forget, [list.0.to_be_bytes(), version.to_be_bytes()].concat(), "").await
    }

    pub async fn list_status(&self, list: ListId) -> Result<ListStatus, Error> {
        let mut reply = self.call(Op::ListStatus, list.0.to_be_bytes().into(), "").await?;
        Ok(ListStatus {
            depth: reply.int()?,
            bytes: reply.int()?,
            uncommitted_puts: reply.int()?,
            uncommitted_gets: reply.int()?,
            handles: reply.int()?,
            inputs: reply.int()?,
            outputs: reply.int()?,
            last_put_ms: reply.int()?,
            last_get_ms: reply.int()?,
            oldest_ms: reply.int()?,
            total_puts: reply.int()?,
            total_gets: reply.int()?,
            high_depth: reply.int()?,
        })
    }

    /// Returns a list's statistics, and starts the next interval.
    pub async fn reset_statistics(&self, list: ListId) -> Result<ListStatistics, Error> {
        let mut reply = self.call(Op::ResetStatistics, list.0.to_be_bytes().into(), "").await?;
        let (puts, gets) = (reply.int()?, reply.int()?);
        Ok(ListStatistics { puts, gets, high_depth: reply.int()?, interval_ms: reply.int()? })
    }

    /// The list that uses most of the structure, and how many bytes.
    pub async fn biggest_list(&self) -> Result<Option<(ListId, u64)>, Error> {
        let mut reply = self.call(Op::Biggest, vec![], "").await?;
        let (id, bytes) = (reply.bytes()?.try_get_u64(), reply.int()?);
        Ok(id.ok().map(|id| (ListId(id), bytes)))
    }
}

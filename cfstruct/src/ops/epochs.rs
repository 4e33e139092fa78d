//! Applying log records, watermarks, and recovering a dead epoch's work.

use std::collections::BTreeMap;

use bytes::{BufMut, Bytes};

use super::{Cursor, concat_ids};
use crate::operation::Op;
use crate::reply::Reply;
use crate::steps::WHOLE;
use crate::{EntryId, Error, Header, Link};

/// One log record's work in one structure (storage rule 4).
#[derive(Debug, Clone, Copy)]
pub struct Apply<'a> {
    pub epoch: u32,
    /// What the epoch's watermark must be.
    pub predecessor: u64,
    /// The epoch's watermark afterwards.
    pub position: u64,
    pub lrsn: u64,
    /// The puts to make visible, and the gets to remove.
    pub ids: &'a [EntryId],
}

/// A structure's usage and watermarks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    pub used_bytes: u64,
    /// The length of the bodies that are in data sets.
    pub offloaded_bytes: u64,
    /// The part of those two that persistent messages take.
    pub persistent_bytes: u64,
    pub entries: u64,
    /// Whether any body is in a data set.
    pub offloads: bool,
    /// The watermark of each epoch that has not been settled yet.
    pub watermarks: BTreeMap<u32, u64>,
}

/// What a structure knows of one data set segment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SegmentUse {
    pub references: u64,
    /// The epoch that wrote the segment has ended, so the references can only fall.
    pub writer_is_over: bool,
}

impl Link {
    /// This epoch's watermark.
    pub async fn watermark(&self) -> Result<u64, Error> {
        self.call(Op::Watermark, vec![], "").await?.int()
    }

    /// Queues a report that this epoch has restored its handles and temporary lists after a rebuild.
    pub fn report_restored(&self) {
        drop(self.call(Op::Arrive, vec![], ""));
    }

    /// Queues an apply at once, so that applies run in the order of these calls.
    pub fn apply(&self, apply: Apply<'_>) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let mut arguments = apply.epoch.to_be_bytes().to_vec();
        arguments.put_u64(apply.predecessor);
        arguments.put_u64(apply.position);
        arguments.put_u64(apply.lrsn);
        arguments.put_slice(&WHOLE);
        self.command(Op::Apply, arguments, concat_ids(apply.ids))
    }

    /// Refuses an epoch's token from now on. Returns its watermark, or `None` if it has nothing to recover here.
    pub async fn fence(&self, epoch: u32) -> Result<Option<u64>, Error> {
        let watermark: i64 = self.call(Op::Fence, epoch.to_be_bytes().into(), "").await?.int()?;
        Ok(watermark.try_into().ok())
    }

    /// One step of backing out what a fenced epoch holds, and of dropping its handles and temporary lists. Apply its
    /// log first. Returns whether that is done, and the persistent entries whose backout counts it has raised.
    pub async fn settle(&self, epoch: u32) -> Result<(bool, Vec<Header>), Error> {
        let mut reply = self.call(Op::Settle, epoch.to_be_bytes().into(), "").await?;
        Ok((reply.flag()?, reply.each(Reply::header)?))
    }

    pub async fn status(&self) -> Result<Status, Error> {
        let mut reply = self.call(Op::Status, vec![], "").await?;
        Ok(Status {
            used_bytes: reply.int()?,
            offloaded_bytes: reply.int()?,
            persistent_bytes: reply.int()?,
            entries: reply.int()?,
            offloads: reply.flag()?,
            watermarks: reply.each(|item| Ok((item.int()?, item.int()?)))?.into_iter().collect(),
        })
    }

    /// For each segment in use, the pointer that reaches furthest into it: the last 26 bytes of an entry's payload.
    pub async fn last_pointers(&self) -> Result<Vec<Bytes>, Error> {
        let (mut pointers, mut cursor) = (Vec::new(), Some(Cursor::default()));
        while let Some(from) = cursor {
            let mut reply = self.call(Op::Pointers, vec![], from.0).await?;
            cursor = Cursor::next(reply.bytes()?);
            pointers.extend(reply.each(|item| item.bytes().and_then(|_segment| item.bytes()))?);
        }
        Ok(pointers)
    }

    /// The use of each segment. A segment's id begins with the epoch that wrote it.
    pub async fn segment_use(&self, segments: &[u64]) -> Result<Vec<SegmentUse>, Error> {
        let mut uses = Vec::with_capacity(segments.len());
        for step in segments.chunks(1000) {
            let ids: Vec<u8> = step.iter().flat_map(|id| id.to_be_bytes()).collect();
            let mut reply = self.call(Op::Segments, vec![], ids).await?;
            uses.extend(reply.each(|item| Ok(SegmentUse { references: item.int()?, writer_is_over: item.flag()? }))?);
        }
        Ok(uses)
    }
}

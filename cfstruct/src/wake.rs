//! What a structure announces to the members whose gets are waiting.

use bytes::Buf;

use crate::ListId;

/// A reason for waiting gets to look again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wake<'a> {
    /// `count` entries have become visible on a list. `correl_ids` has their non-zero CorrelIds, if all are known.
    Arrivals { list: ListId, count: u32, correl_ids: Option<&'a [[u8; 24]]> },
    /// The link was down, and may have missed notifications.
    Reconnected,
}

impl<'a> Wake<'a> {
    /// The message is a list id and a count, followed by `=` and the CorrelIds if they are all known.
    pub(crate) fn parse(mut message: &'a [u8]) -> Option<Self> {
        let (list, count) = (ListId(message.try_get_u64().ok()?), message.try_get_u32().ok()?);
        Some(Self::Arrivals { list, count, correl_ids: message.get(1..).map(|ids| ids.as_chunks().0) })
    }
}

//! Showing a list's entries to a caller who chooses among them.

use bytes::{BufMut, Bytes};

use super::{Entry, ListRef, Search};
use crate::operation::Op;
use crate::reply::Reply;
use crate::{Error, Link, Order};

/// How far a survey has come. It holds for one list of one generation, and one set of ids.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    /// Every entry up to here has been shown, and any that turns up before it will be.
    pub reached: Option<Order>,
    /// The number of the last arrival on the list that is accounted for, or `None` before the first page.
    seen: Option<u64>,
}

impl Progress {
    /// A survey that is to show only what lies past `after`.
    pub fn starting(after: Option<Order>) -> Self {
        Self { reached: after, seen: None }
    }
}

/// One step of a survey.
#[derive(Debug, PartialEq, Eq)]
pub struct Page {
    /// In no order, and perhaps shown before. Only the first 4 KB of each payload are here.
    pub entries: Vec<Entry>,
    pub progress: Progress,
    /// Whether everything that has turned up behind the survey has been shown.
    pub is_current: bool,
    /// Whether the whole list has been shown.
    pub is_last: bool,
}

impl Link {
    /// Shows the entries with the ids of `search` that have turned up behind a survey, and then up to `most` further
    /// ones. `None` if the list no longer knows what has turned up, so that the survey must begin again.
    pub async fn survey(
        &self,
        list: ListRef,
        search: &Search,
        progress: &Progress,
        most: u32,
    ) -> Result<Option<Page>, Error> {
        let mut arguments = list.arguments();
        arguments.put_u64(progress.seen.unwrap_or(1 << 53));
        arguments.put_u32(most);
        search.encode(&[], &mut arguments);
        let reached = progress.reached.as_ref().map_or_else(Bytes::new, |order| order.0.clone().into());
        let mut reply = self.call(Op::Survey, arguments, reached).await?;
        let (is_current, is_last) = match &reply.bytes()?[..] {
            b"behind" => (false, false),
            b"current" => (true, false),
            b"ended" => (true, true),
            _ => return Ok(None),
        };
        let (seen, reached) = (Some(reply.int()?), reply.bytes()?);
        let progress = Progress { seen, reached: (!reached.is_empty()).then(|| Order(reached.into())) };
        Ok(Some(Page { entries: reply.each(Reply::entry)?, progress, is_current, is_last }))
    }
}

//! Surveys: paging through a list for a get with a selector, which the member evaluates.

use bytes::{BufMut, Bytes};

use super::{Entry, ListRef, Search, in_steps};
use crate::operation::Op;
use crate::reply::Reply;
use crate::{Error, Link, Order};

/// How far a survey has come. It is valid for one list of one generation, and one MsgId and CorrelId.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    /// Every entry up to here has been returned. One that arrives before this position later will be returned too.
    pub reached: Option<Order>,
    /// The number of the last arrival on the list that is accounted for, or `None` before the first page.
    seen: Option<u64>,
}

impl Progress {
    /// A survey of only the entries past `after`.
    pub fn starting(after: Option<Order>) -> Self {
        Self { reached: after, seen: None }
    }
}

/// One step of a survey.
#[derive(Debug, PartialEq, Eq)]
pub struct Page {
    /// Unordered, and some may have been returned before. Each payload is cut to its first 4 KB.
    pub entries: Vec<Entry>,
    pub progress: Progress,
    /// Whether every late arrival before the survey's position has been returned.
    pub is_current: bool,
    /// Whether the whole list has been returned.
    pub is_last: bool,
}

impl Link {
    /// Returns the entries that match the ids of `search`: first those that have arrived before the survey's position,
    /// then up to `most` past it. `None` if the list no longer remembers those arrivals, so the survey must start
    /// again.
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
        search.encode(&[], &[], &mut arguments);
        let reached = progress.reached.as_ref().map_or_else(Bytes::new, |order| order.0.clone().into());
        let mut reply = in_steps(|| self.call(Op::Survey, arguments.clone(), reached.clone())).await?;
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

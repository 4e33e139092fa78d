//! Getting the first message that a filter takes: the structure shows entries, the filter judges them here, and the
//! first that it took is then locked, unless another getter has been quicker.
//!
//! - A [`Scan`] remembers verdicts, so that a message that was passed over is not read again on each get.
//! - It misses nothing: whatever turns up behind it is judged before the next message is returned.

use std::collections::BTreeMap;
use std::sync::Arc;

use cfstruct::{Entry, EntryId, Generation, ListId, MAX_CHOICES, Order, Progress, Search};
use mqwire::Reason;

use super::get::read_start;
use super::{ConnectedStructure, Fault, Found, Message, Queue, Store, Unreadable};
use crate::error::MqError;

/// A scan's pages double from the first size to the last, so that a match near the head costs little.
const FIRST_PAGE: u32 = 8;
const LAST_PAGE: u32 = 256;
/// The most matches that a scan remembers. It goes back for any beyond them.
const MAX_MATCHES: usize = 4096;

/// Chooses messages.
pub trait Filter: Send {
    /// Judges a message whose body may be only the start of the `header.length` bytes. It is asked in no order, perhaps
    /// twice, and of messages beyond the one that is returned.
    fn judge(&mut self, message: &Message) -> Verdict;
}

/// What a [`Filter`] makes of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Take,
    Skip,
    /// Ask again with this many bytes of the body. If there are no more to be had, the message is skipped.
    NeedsBody(usize),
}

/// What earlier gets have learnt of a queue. It holds while the filter's verdicts do: if they change, begin another.
#[derive(Default)]
pub struct Scan {
    subject: Option<Subject>,
    /// It knows nothing of the entries up to here.
    after: Option<Order>,
    progress: Progress,
    page: u32,
    /// The entries that the filter took, of those that the scan has reached. Any may have gone since.
    matches: BTreeMap<Order, EntryId>,
}

/// Where a scan looks, and the search that it serves, less what may differ from get to get.
type Subject = (Generation, ListId, Search);

impl Store {
    /// Like [`get`](Self::get), for the first message that `filter` takes too.
    pub async fn get_filtered(
        self: &Arc<Self>,
        queue: &Queue,
        search: &Search,
        scan: &mut Scan,
        filter: &mut impl Filter,
    ) -> Result<Option<Found>, Fault> {
        if search.entry.is_some() {
            return Ok(self.get(queue, search).await?.filter(|found| filter.judge(&found.message) == Verdict::Take));
        }
        let connected = self.structure(&queue.structure_ref).await?;
        scan.aim(connected.generation, queue.list.id, search);
        loop {
            if !scan.find_matches(&connected, queue, search, filter).await? {
                return Ok(None);
            }
            while !scan.matches.is_empty() {
                let choices: Vec<_> = scan.matches.values().take(MAX_CHOICES).copied().collect();
                let Some(found) = self.get_among(&connected, queue, search, &choices).await? else {
                    for _ in choices.iter() {
                        scan.matches.pop_first();
                    }
                    continue;
                };
                // Those before it have gone. If one comes back, it is shown again.
                let order = found.message.header.order();
                scan.matches = scan.matches.split_off(&order);
                // Its backout count may have risen since it was judged.
                let is_taken = filter.judge(&found.message) == Verdict::Take;
                if !is_taken || found.hold.is_some() {
                    scan.matches.remove(&order);
                }
                if is_taken {
                    return Ok(Some(found));
                }
            }
        }
    }
}

impl Scan {
    /// Keeps what is of use for `search`.
    fn aim(&mut self, generation: Generation, list: ListId, search: &Search) {
        let subject = Some((generation, list, Search { after: None, lock_below: 0, waiting: false, ..search.clone() }));
        if self.subject != subject || search.after < self.after || search.after > self.progress.reached {
            (self.subject, self.after) = (subject, search.after.clone());
            self.begin_again();
        }
        self.after.clone_from(&search.after);
        while self.matches.first_key_value().is_some_and(|(order, _)| Some(order) <= self.after.as_ref()) {
            self.matches.pop_first();
        }
    }

    fn begin_again(&mut self) {
        (self.progress, self.page) = (Progress::starting(self.after.clone()), FIRST_PAGE);
        self.matches.clear();
    }

    /// Catches up with the list, and goes on until it has a match. Returns false if the list ends first.
    async fn find_matches(
        &mut self,
        connected: &Arc<ConnectedStructure>,
        queue: &Queue,
        search: &Search,
        filter: &mut impl Filter,
    ) -> Result<bool, Fault> {
        loop {
            let most = if self.matches.is_empty() { self.page } else { 0 };
            let page = connected.link.survey(queue.list, search, &self.progress, most).await;
            let Some(page) = page.map_err(|error| queue.fault(error))? else {
                self.begin_again();
                continue;
            };
            let mut taken = Vec::new();
            for entry in page.entries {
                let (order, id) = (entry.header.order(), entry.header.id);
                if Some(&order) > self.after.as_ref() && takes(connected, entry, filter).await? {
                    taken.push((order, id));
                }
            }
            // Only now, so that a failure above leaves the whole page to be shown again.
            self.matches.extend(taken);
            (self.progress, self.page) = (page.progress, (self.page + most).min(LAST_PAGE));
            while self.matches.len() > MAX_MATCHES {
                self.matches.pop_last();
                self.progress.reached = self.matches.last_key_value().map(|(order, _)| order.clone());
            }
            if page.is_last || page.is_current && !self.matches.is_empty() {
                return Ok(!self.matches.is_empty());
            }
        }
    }
}

/// Whether `filter` takes an entry, of whose body it is given only as much as it asks for.
async fn takes(connected: &Arc<ConnectedStructure>, entry: Entry, filter: &mut impl Filter) -> Result<bool, Fault> {
    let unreadable = |error: Unreadable| MqError::new(Reason::DATA_SET_NOT_AVAILABLE, error.to_string());
    let (mut message, _) = Message::outline(entry.clone()).map_err(unreadable)?;
    loop {
        let (held, whole) = (message.body.len(), entry.header.length as usize);
        let length = match filter.judge(&message) {
            Verdict::NeedsBody(length) if held < length.min(whole) => length,
            verdict => return Ok(verdict == Verdict::Take),
        };
        // A survey shows a pointer whole, but only the start of a body that the structure holds.
        let source = match message.data_set {
            Some(_) => Some(entry.clone()),
            None => connected.link.entry(entry.header.id).await?,
        };
        let Some(source) = source else { return Ok(false) };
        let Some(longer) = read_start(connected, source, length).await? else { return Ok(false) };
        message = longer;
    }
}

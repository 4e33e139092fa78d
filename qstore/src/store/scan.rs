//! Gets the first message that a filter accepts. The structure returns pages of entries, the member runs the filter on
//! them, and then locks the first match that no other getter has taken.
//!
//! - A [`Scan`] caches verdicts, so that a skipped message is not read again on each get.
//! - A long scan that has found nothing is kept in a [`ScanCache`], for the next handle with the same filter.
//! - No message is missed: any that appears behind the scan's position is judged before the next is returned.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use cfstruct::{Entry, EntryId, Generation, ListId, MAX_CHOICES, Order, Progress, Search};
use mqwire::Reason;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::get::read_start;
use super::{ConnectedStructure, Fault, Found, GetBatch, Message, Queue, Store, Unreadable};
use crate::error::MqError;

/// A scan's pages double from the first size to the last, so that a match near the head costs little.
const FIRST_PAGE: u32 = 8;
const LAST_PAGE: u32 = 256;
/// The most matches that a scan caches. It finds any further ones by scanning again.
const MAX_MATCHES: usize = 4096;
/// A scan that has judged this many messages is long: it is cached, and it may stop at its deadline.
const LONG_SCAN: usize = 4096;
const MAX_CACHED_SCANS: usize = 256;

/// A predicate on messages, such as a message selector.
pub trait Filter: Send {
    /// Judges a message whose body may be only the start of the `header.length` bytes. Calls come in any order, may
    /// repeat, and may be for messages beyond the one that the get returns.
    fn evaluate(&mut self, message: &Message) -> Verdict;
}

/// A [`Filter`]'s decision on a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Take,
    Skip,
    /// Call again with this many bytes of the body. If the filter already has the whole body, the message is skipped.
    NeedsBody(usize),
}

/// The scan position and matches of earlier gets on a queue. If the filter's verdicts change, start a new `Scan`.
#[derive(Default)]
pub struct Scan {
    /// Once this has passed, a get that has judged many messages finds nothing. The next get goes on from there.
    pub deadline: Option<Instant>,
    /// The cache that it shares, and the text that identifies its filter there.
    shared: Option<(ScanCache, Arc<str>)>,
    subject: Option<Subject>,
    /// The scan covers only entries after this position.
    after: Option<Order>,
    progress: Progress,
    page: u32,
    /// How many entries it has judged since it began.
    judged: usize,
    /// The entries that the filter has accepted so far. Any of them may have been got since.
    matches: BTreeMap<Order, EntryId>,
}

/// How far the latest long scans came without a match, the most recent last.
#[derive(Clone, Default)]
pub struct ScanCache(Arc<Mutex<VecDeque<CachedScan>>>);

struct CachedScan {
    filter: Arc<str>,
    subject: Subject,
    progress: Progress,
}

/// The list that a scan reads and the search that it serves, without the fields that may differ from get to get.
type Subject = (Generation, ListId, Search);

impl Store {
    /// Like [`get`](Self::get), for the first message that `filter` also accepts.
    pub async fn get_filtered(
        self: &Arc<Self>,
        queue: &Queue,
        search: &Search,
        scan: &mut Scan,
        filter: &mut impl Filter,
    ) -> Result<Option<Found>, Fault> {
        if search.entry.is_some() {
            return Ok(self
                .get(queue, search, &mut GetBatch::default())
                .await?
                .filter(|found| filter.evaluate(&found.message) == Verdict::Take));
        }
        let connected = self.structure(&queue.structure_ref).await?;
        scan.prepare(connected.generation, queue.list.id, search);
        loop {
            if !scan.find_matches(&connected, queue, search, filter).await? {
                return Ok(None);
            }
            while !scan.matches.is_empty() {
                let choices: Vec<_> = scan.matches.values().take(MAX_CHOICES).copied().collect();
                let Some(found) = self.get_among(&connected, queue, search, &choices, &mut GetBatch::default()).await?
                else {
                    for _ in choices.iter() {
                        scan.matches.pop_first();
                    }
                    continue;
                };
                // The earlier matches have gone. If one comes back, a later survey returns it again.
                let order = found.message.header.order();
                scan.matches = scan.matches.split_off(&order);
                // Its backout count may have risen since it was judged.
                let is_taken = filter.evaluate(&found.message) == Verdict::Take;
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
    /// A scan that shares its work with the others in `cache` whose filter has the same text.
    pub fn sharing(cache: &ScanCache, filter: &str) -> Self {
        Self { shared: Some((cache.clone(), filter.into())), ..Self::default() }
    }

    /// Prepares the scan for `search`, and starts it again unless its cached state still applies.
    fn prepare(&mut self, generation: Generation, list: ListId, search: &Search) {
        let subject = Some((generation, list, Search { after: None, lock_below: 0, waiting: false, ..search.clone() }));
        if self.subject != subject || search.after < self.after || search.after > self.progress.reached {
            (self.subject, self.after) = (subject, search.after.clone());
            self.begin_again();
            self.resume_from_cache();
        }
        self.after.clone_from(&search.after);
        while self.matches.first_key_value().is_some_and(|(order, _)| Some(order) <= self.after.as_ref()) {
            self.matches.pop_first();
        }
    }

    fn begin_again(&mut self) {
        (self.progress, self.page, self.judged) = (Progress::starting(self.after.clone()), FIRST_PAGE, 0);
        self.matches.clear();
    }

    fn resume_from_cache(&mut self) {
        let (Some((cache, filter)), Some(subject), None) = (&self.shared, &self.subject, &self.after) else { return };
        if let Some(cached) = cache.0.lock().iter().find(|it| it.filter == *filter && it.subject == *subject) {
            (self.progress, self.judged) = (cached.progress.clone(), LONG_SCAN);
        }
    }

    /// Call this only while the scan has no match.
    fn save_in_cache(&self) {
        let (Some((cache, filter)), Some(subject), None) = (&self.shared, &self.subject, &self.after) else { return };
        if self.judged < LONG_SCAN {
            return;
        }
        let mut scans = cache.0.lock();
        scans.retain(|it| it.filter != *filter || it.subject != *subject);
        if scans.len() == MAX_CACHED_SCANS {
            scans.pop_front();
        }
        scans.push_back(CachedScan {
            filter: filter.clone(),
            subject: subject.clone(),
            progress: self.progress.clone(),
        });
    }

    /// Judges entries that appeared behind the scan, then reads on until it has a match. False if the list ends first,
    /// or the deadline passes.
    async fn find_matches(
        &mut self,
        connected: &Arc<ConnectedStructure>,
        queue: &Queue,
        search: &Search,
        filter: &mut impl Filter,
    ) -> Result<bool, Fault> {
        let mut judged_now = 0;
        loop {
            let most = if self.matches.is_empty() { self.page } else { 0 };
            let page = connected.link.survey(queue.list, search, &self.progress, most).await;
            let Some(page) = page.map_err(|error| queue.fault(error))? else {
                self.begin_again();
                continue;
            };
            let (mut taken, judged) = (Vec::new(), page.entries.len());
            for entry in page.entries {
                let (order, id) = (entry.header.order(), entry.header.id);
                if Some(&order) > self.after.as_ref() && takes(connected, entry, filter).await? {
                    taken.push((order, id));
                }
            }
            // Update the state only now, so that after an error above the whole page is read again.
            self.matches.extend(taken);
            (self.progress, self.page) = (page.progress, (self.page + most).min(LAST_PAGE));
            while self.matches.len() > MAX_MATCHES {
                self.matches.pop_last();
                self.progress.reached = self.matches.last_key_value().map(|(order, _)| order.clone());
            }
            (self.judged, judged_now) = (self.judged + judged, judged_now + judged);
            if self.matches.is_empty() {
                self.save_in_cache();
            }
            let is_late =
                || judged_now >= LONG_SCAN && self.deadline.is_some_and(|deadline| deadline <= Instant::now());
            if page.is_last || page.is_current && (!self.matches.is_empty() || is_late()) {
                return Ok(!self.matches.is_empty());
            }
        }
    }
}

/// Whether `filter` accepts an entry. Reads only as much of the body as the filter asks for.
async fn takes(connected: &Arc<ConnectedStructure>, entry: Entry, filter: &mut impl Filter) -> Result<bool, Fault> {
    let unreadable = |error: Unreadable| MqError::new(Reason::DATA_SET_NOT_AVAILABLE, error.to_string());
    let (mut message, _) = Message::outline(entry.clone()).map_err(unreadable)?;
    loop {
        let (held, whole) = (message.body.len(), entry.header.length as usize);
        let length = match filter.evaluate(&message) {
            Verdict::NeedsBody(length) if held < length.min(whole) => length,
            verdict => return Ok(verdict == Verdict::Take),
        };
        // A survey returns a whole data set pointer, but only the start of an inline body.
        let source = match message.data_set {
            Some(_) => Some(entry.clone()),
            None => connected.link.entry(entry.header.id).await?,
        };
        let Some(source) = source else { return Ok(false) };
        let Some(longer) = read_start(connected, source, length).await? else { return Ok(false) };
        message = longer;
    }
}

//! Gets that are waiting for a message. An arrival wakes only those that may want it, so there is no stampede.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::RangeBounds;
use std::sync::Arc;

use cfstruct::{ListId, Wake};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Store;

/// How many CorrelId waiters one poll wakes on each list. Successive polls take them in turn.
const POLLED_CORREL_IDS: usize = 16;

/// What a waiter is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Any message. The waiter gets whichever arrives.
    Any,
    /// A message with this CorrelId.
    Correlated([u8; 24]),
    /// The waiter browses or uses a selector, so it may leave an arriving message for other waiters.
    Some,
}

/// The waiters of each list that has any.
#[derive(Default)]
pub struct Waiters(Mutex<HashMap<ListId, ListWaiters>>);

/// A CorrelId, and the waiter's ticket (a serial number).
type CorrelKey = ([u8; 24], u64);

/// One list's waiters by ticket, so longest waiting first.
#[derive(Default)]
struct ListWaiters {
    for_any: BTreeMap<u64, Arc<Notify>>,
    by_correl_id: BTreeMap<CorrelKey, Arc<Notify>>,
    selective: BTreeMap<u64, Arc<Notify>>,
    /// The CorrelId that the last poll ended with.
    polled: [u8; 24],
}

/// A registered waiting get, valid for one wake-up. Create it before looking for a message, so that none is missed.
pub struct Waiter {
    waiters: Arc<Waiters>,
    list: ListId,
    wanted: Wanted,
    ticket: u64,
    /// Whether to pass an unused wake-up on to the next waiter when this one is dropped.
    passes_on: bool,
}

impl Store {
    /// Registers a waiter on a list. A wake-up notifies `wakeup`.
    pub fn wait_on(&self, list: ListId, wanted: Wanted, wakeup: Arc<Notify>) -> Waiter {
        self.structures.waiters.join(list, wanted, self.next_serial(), wakeup)
    }
}

impl Waiters {
    fn join(self: &Arc<Self>, list: ListId, wanted: Wanted, ticket: u64, wakeup: Arc<Notify>) -> Waiter {
        let mut lines = self.0.lock();
        let line = lines.entry(list).or_default();
        match wanted {
            Wanted::Any => line.for_any.insert(ticket, wakeup),
            Wanted::Correlated(id) => line.by_correl_id.insert((id, ticket), wakeup),
            Wanted::Some => line.selective.insert(ticket, wakeup),
        };
        Waiter { waiters: self.clone(), list, wanted, ticket, passes_on: wanted == Wanted::Any }
    }

    pub fn wake(&self, wake: Wake<'_>) {
        let Wake::Arrivals { list, count, correl_ids } = wake else { return self.wake_all() };
        let mut lines = self.0.lock();
        let Some(line) = lines.get_mut(&list) else { return };
        line.wake(count);
        match correl_ids {
            Some(ids) => ids.iter().for_each(|&id| _ = line.wake_by_correl_id((id, 0)..=(id, u64::MAX), usize::MAX)),
            None => _ = line.wake_by_correl_id(.., usize::MAX),
        }
    }

    /// Wakes waiters on each list, which renews its Redis notification and makes up for any that were lost.
    pub fn poll(&self) {
        self.0.lock().retain(|_, line| {
            line.wake(1);
            let next = (Excluded((line.polled, u64::MAX)), Unbounded);
            let last = line.wake_by_correl_id(next, POLLED_CORREL_IDS);
            line.polled = last.or_else(|| line.wake_by_correl_id(.., POLLED_CORREL_IDS)).unwrap_or_default();
            !line.for_any.is_empty() || !line.by_correl_id.is_empty()
        });
    }

    pub fn wake_all(&self) {
        for (_, mut line) in self.0.lock().drain() {
            line.wake(u32::MAX);
            line.wake_by_correl_id(.., usize::MAX);
        }
    }
}

impl ListWaiters {
    fn wake(&mut self, for_any: u32) {
        let for_any = std::iter::from_fn(|| self.for_any.pop_first()).take(for_any as usize);
        for_any.chain(std::mem::take(&mut self.selective)).for_each(|(_, wakeup)| wakeup.notify_one());
    }

    /// Wakes up to `most` of the CorrelId waiters in `range`, and returns the CorrelId of the last.
    fn wake_by_correl_id(&mut self, range: impl RangeBounds<CorrelKey>, most: usize) -> Option<[u8; 24]> {
        self.by_correl_id.extract_if(range, |_, _| true).take(most).fold(None, |_, ((id, _), wakeup)| {
            wakeup.notify_one();
            Some(id)
        })
    }
}

impl Waiter {
    /// Deregisters the waiter because it is about to look for a message, so its wake-up is not passed on.
    pub fn consume(mut self) {
        self.passes_on = false;
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(line) = self.waiters.0.lock().get_mut(&self.list) {
            let place = match self.wanted {
                Wanted::Any => line.for_any.remove(&self.ticket),
                Wanted::Correlated(id) => line.by_correl_id.remove(&(id, self.ticket)),
                Wanted::Some => line.selective.remove(&self.ticket),
            };
            if place.is_none()
                && self.passes_on
                && let Some((_, wakeup)) = line.for_any.pop_first()
            {
                wakeup.notify_one();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const LIST: ListId = ListId(1);

    fn line_up(waiters: &Arc<Waiters>, wanted: impl Iterator<Item = Wanted>) -> Vec<(Waiter, Arc<Notify>)> {
        let join = |(ticket, wanted)| {
            let wakeup = Arc::new(Notify::new());
            (waiters.join(LIST, wanted, ticket, wakeup.clone()), wakeup)
        };
        (0..).zip(wanted).map(join).collect()
    }

    fn woken(line: &[(Waiter, Arc<Notify>)]) -> Vec<usize> {
        (0..line.len()).filter(|&at| line[at].1.notified().now_or_never().is_some()).collect()
    }

    #[test]
    fn an_arrival_wakes_only_those_that_may_want_it() {
        let (waiters, correlated) = (Arc::default(), |id| Wanted::Correlated([id; 24]));
        let wanted = [Wanted::Any, Wanted::Any, correlated(1), correlated(2), correlated(2), Wanted::Some];
        let line = line_up(&waiters, wanted.into_iter());
        waiters.wake(Wake::Arrivals { list: LIST, count: 1, correl_ids: Some(&[[2; 24]]) });
        assert_eq!(woken(&line), [0, 3, 4, 5]);
        waiters.wake(Wake::Arrivals { list: LIST, count: 0, correl_ids: None });
        assert_eq!(woken(&line), [2]);
        waiters.wake(Wake::Reconnected);
        assert_eq!(woken(&line), [1]);
    }

    #[test]
    fn polls_reach_every_correlator_a_few_at_a_time() {
        let waiters = Arc::default();
        let line = line_up(&waiters, (1..=40).map(|id| Wanted::Correlated([id; 24])));
        for expected in [0..16, 16..32, 32..40] {
            waiters.poll();
            assert_eq!(woken(&line), expected.collect::<Vec<_>>());
        }
    }
}

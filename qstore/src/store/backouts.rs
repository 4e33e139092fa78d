//! Keeping the backout counts of persistent messages across rebuilds (storage rule 34).

use std::sync::{Arc, Weak};

use cfstruct::EntryId;
use parking_lot::Mutex;
use qlog::Kind;
use tokio::sync::oneshot;

use super::{ConnectedStructure, record};

/// The persistent messages that one unit has got from one generation, each with the count that a backout gives it.
pub(super) type Gets = Mutex<Vec<(EntryId, u32)>>;

/// The [`Gets`] of every unit that is open in one generation.
#[derive(Default)]
pub(super) struct OpenGets(Mutex<Vec<Weak<Gets>>>);

impl OpenGets {
    /// Registers a new list for a unit's gets. They count as open until the unit drops the list.
    pub fn open(&self) -> Arc<Gets> {
        let (gets, mut all) = (Arc::default(), self.0.lock());
        if all.len() == all.capacity() {
            all.retain(|gets| gets.strong_count() > 0);
            let open = all.len();
            all.reserve(open);
        }
        all.push(Arc::downgrade(&gets));
        gets
    }
}

impl ConnectedStructure {
    /// Appends the counts to the log now. The future completes once they are forced. Call this only after the structure
    /// has the counts: otherwise a backup that lacks them could start past their log record.
    pub fn log_backouts(&self, counts: &[(EntryId, u32)]) -> impl Future<Output = ()> + use<> {
        let (report, forced) = oneshot::channel();
        if !counts.is_empty() {
            let payload = record::encode_backouts(self.generation.structure, counts);
            // If the log has failed so has the epoch, and its next commit or fence check reports that.
            let _ = self.log.append(Kind::Backouts, 0, &payload, move |_| _ = report.send(()));
        }
        async { _ = forced.await }
    }

    /// Logs the counts of every open unit, when none of them can commit any more.
    pub(super) fn log_open_gets(&self) {
        let open = std::mem::take(&mut *self.open_gets.0.lock());
        open.iter().filter_map(Weak::upgrade).for_each(|gets| drop(self.log_backouts(&gets.lock())));
    }
}

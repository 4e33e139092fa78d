//! Keeping the backout counts of persistent messages across rebuilds (storage rule 34).

use std::sync::{Arc, Weak};

use cfstruct::EntryId;
use parking_lot::Mutex;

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

    /// Takes the lists of the units that are still open.
    pub fn take(&self) -> Vec<Arc<Gets>> {
        std::mem::take(&mut *self.0.lock()).iter().filter_map(Weak::upgrade).collect()
    }
}

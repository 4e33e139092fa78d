//! Decodes the log record of an XA step, separating the application's puts and gets from entries that were only
//! replaced.

use std::collections::HashSet;

use mqwire::protocol::Xid;
use qstore::xa::{Note, Step};

use super::{Entry, Put, Unit};

/// A unit's part in a global transaction. These puts and gets have not taken effect; any that have are in the `Unit`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Transaction {
    pub step: Step,
    /// `None` if the record of the transaction had been purged.
    pub xid: Option<Xid>,
    /// The persistent puts that a prepare left in doubt.
    pub puts: Vec<Put>,
    /// The non-persistent puts that a prepare left in doubt, or the puts that a rollback discarded.
    pub other_puts: Vec<Entry>,
    /// The gets that a prepare left in doubt, or that a rollback returned to their queues.
    pub gets: Vec<Entry>,
    /// The old and the new entry id of each message that this unit stored again under a new id.
    pub renamed: Vec<(Entry, Entry)>,
}

/// Moves the puts and gets that have not taken effect out of a logged unit, and into a `Transaction`.
pub(super) fn separate(unit: &mut Unit, Note { step, xid, successors }: Note) -> Transaction {
    let renamed: Vec<_> = successors.iter().map(|[old, new]| (Entry(old.0), Entry(new.0))).collect();
    let (old, new): (HashSet<_>, HashSet<_>) = renamed.iter().copied().unzip();
    let (carried, ended): (Vec<_>, Vec<_>) =
        std::mem::take(&mut unit.gets).into_iter().partition(|id| old.contains(id));
    if step.commits() {
        unit.gets = ended;
        return Transaction { step, xid, puts: Vec::new(), other_puts: Vec::new(), gets: Vec::new(), renamed };
    }
    let puts = unit.puts.drain(..).filter(|put| !new.contains(&put.entry)).collect();
    let other_puts = unit.other_puts.drain(..).filter(|entry| !new.contains(entry)).chain(ended).collect();
    Transaction { step, xid, puts, other_puts, gets: carried, renamed }
}

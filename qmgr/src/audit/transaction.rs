//! Tells apart what a step of two-phase commit meant, and the entries that it moved about for that.

use std::collections::HashSet;

use mqwire::protocol::Xid;
use qstore::xa::{Note, Step};

use super::{Entry, Put, Unit};

/// A unit's part in a global transaction. None of its puts or gets has taken effect: those that have are the unit's own.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Transaction {
    pub step: Step,
    /// `None` if the record of the transaction had been purged.
    pub xid: Option<Xid>,
    /// The persistent puts that a prepare left in doubt.
    pub puts: Vec<Put>,
    /// The other puts that it left in doubt, or those that a rollback discarded.
    pub other_puts: Vec<Entry>,
    /// The gets that a prepare left in doubt, or that a rollback returned to their queues.
    pub gets: Vec<Entry>,
    /// Each entry whose message goes by another from this unit on, with that other.
    pub renamed: Vec<(Entry, Entry)>,
}

/// Moves out of a unit, as it was logged, whatever has not taken effect.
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

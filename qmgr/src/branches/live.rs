//! The unprepared XA branches that this member has started, and the connections associated with each. No I/O.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use cfstruct::EntryId;
use mqwire::protocol::{XaCode, Xid};
use qstore::Unit;
use qstore::xa::{Branch, Claim};

/// A connection, by its id.
pub(crate) type Party = [u8; 24];

/// How a connection ends its association with a branch (`xa_end`).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Success,
    Suspend,
    /// The transaction manager says that the work has failed.
    Fail,
    /// A put in the branch has failed, and the client has not been told.
    Incomplete,
}

#[derive(Default)]
pub(crate) struct Table(HashMap<Xid, Live>);

pub(crate) struct Live {
    pub branch: Branch,
    pub claim: Claim,
    /// The branch's work, except for what an active connection currently holds.
    pub unit: Unit,
    /// Whether it can only be rolled back.
    pub is_rollback_only: bool,
    /// The open connections that have worked on the branch. It is rolled back and removed when the last one closes.
    parties: HashMap<Party, Association>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Association {
    Active,
    Suspended,
    Ended,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn user_of(&self, xid: &Xid) -> Option<String> {
        self.0.get(xid).map(|live| live.branch.user.clone())
    }

    pub fn has(&self, xid: &Xid) -> bool {
        self.0.contains_key(xid)
    }

    /// Adds a new branch. Returns false if the XID is already in use.
    pub fn start(&mut self, party: Party, branch: Branch, claim: Claim) -> bool {
        let Entry::Vacant(place) = self.0.entry(branch.xid.clone()) else { return false };
        let parties = HashMap::from([(party, Association::Active)]);
        place.insert(Live { branch, claim, unit: Unit::default(), is_rollback_only: false, parties });
        true
    }

    pub fn enter(&mut self, party: Party, xid: &Xid, resumes: bool) -> Option<Result<Unit, XaCode>> {
        let live = self.0.get_mut(xid)?;
        let fits = match resumes {
            true => live.end_suspension(party),
            false => live.parties.get(&party) != Some(&Association::Suspended),
        };
        if !fits {
            return Some(Err(XaCode::PROTOCOL));
        }
        if live.is_rollback_only {
            return Some(Err(XaCode::ROLLED_BACK));
        }
        live.parties.insert(party, Association::Active);
        Some(Ok(std::mem::take(&mut live.unit)))
    }

    /// Transfers a suspended association to `party`, for `xa_end`. Gives false if there is none, or `ending` suspends.
    pub fn take_over(&mut self, party: Party, xid: &Xid, ending: Ending) -> Option<bool> {
        let live = self.0.get_mut(xid)?;
        let fits = ending != Ending::Suspend && live.end_suspension(party);
        if fits {
            live.parties.insert(party, Association::Active);
        }
        Some(fits)
    }

    /// Ends `party`'s association with a branch. Returns the XA code, and the work that must be backed out.
    pub fn end(&mut self, party: Party, xid: &Xid, ending: Ending, mut work: Unit) -> (XaCode, Unit) {
        let Some(live) = self.0.get_mut(xid).filter(|live| live.parties.contains_key(&party)) else {
            return (XaCode::ROLLED_BACK, work);
        };
        work.absorb(std::mem::take(&mut live.unit));
        let is_sound = !live.is_rollback_only && ending != Ending::Incomplete && work.is_within_limits();
        let suspends = is_sound && ending == Ending::Suspend;
        live.parties.insert(party, if suspends { Association::Suspended } else { Association::Ended });
        live.is_rollback_only = !is_sound || ending == Ending::Fail;
        if !live.is_rollback_only {
            live.unit = std::mem::take(&mut work);
        }
        (if is_sound || ending == Ending::Fail { XaCode::OK } else { XaCode::ROLLED_BACK }, work)
    }

    /// Returns the work that must be backed out now that `party` is gone.
    pub fn leave(&mut self, party: Party, xid: &Xid) -> Unit {
        let Some(live) = self.0.get_mut(xid) else { return Unit::default() };
        live.is_rollback_only |= live.parties.remove(&party).is_some_and(|it| it != Association::Ended);
        live.is_rollback_only |= live.parties.is_empty();
        let lost = if live.is_rollback_only { std::mem::take(&mut live.unit) } else { Unit::default() };
        if live.parties.is_empty() {
            self.0.remove(xid);
        }
        lost
    }

    pub fn take(&mut self, xid: &Xid) -> Option<Live> {
        self.0.remove(xid)
    }

    /// Removes and returns a branch, or gives `XaCode::PROTOCOL` if any association is still active or suspended.
    pub fn take_idle(&mut self, xid: &Xid) -> Option<Result<Live, XaCode>> {
        if self.0.get(xid)?.is_idle() { self.take(xid).map(Ok) } else { Some(Err(XaCode::PROTOCOL)) }
    }

    /// Removes and returns the branches with these claims. Any that is not idle is marked rollback-only.
    pub fn take_claimed(&mut self, claims: &[EntryId]) -> Vec<Live> {
        let claimed = self.0.extract_if(|_, live| claims.contains(&live.claim.id));
        claimed.map(|(_, live)| Live { is_rollback_only: live.is_rollback_only || !live.is_idle(), ..live }).collect()
    }
}

impl Live {
    fn is_idle(&self) -> bool {
        self.parties.values().all(|association| *association == Association::Ended)
    }

    /// Ends `party`'s own suspension, or else another's. Returns whether there was one.
    fn end_suspension(&mut self, party: Party) -> bool {
        let suspended = self.parties.iter_mut().filter(|(_, association)| **association == Association::Suspended);
        let chosen = suspended.max_by_key(|(other, _)| **other == party);
        chosen.map(|(_, association)| *association = Association::Ended).is_some()
    }
}

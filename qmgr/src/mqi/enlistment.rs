//! Which branches of global transactions a connection has worked on, and which it is in now.

use std::sync::Arc;

use cfstruct::BranchKey;
use mqwire::Reason;
use mqwire::protocol::Xid;
use qstore::{MqError, Unit};

use crate::branches::{Branches, Party};
use crate::route::require;

/// A connection's XA state. Dropping it backs out the unprepared branches that depend on the connection.
pub(super) struct Enlistment {
    pub branches: Arc<Branches>,
    pub party: Party,
    /// Whether a transaction manager has called `xa_open` on the connection.
    pub is_open: bool,
    /// The branch that the connection is currently associated with.
    pub active: Option<Xid>,
    /// The branch that the connection started last.
    pub last: Option<Xid>,
    /// Whether a put in the active branch has failed without the client being told.
    pub is_incomplete: bool,
    /// The branches that the connection has worked on, and that may not be prepared yet.
    pub touched: Vec<Xid>,
    /// How far `xa_recover` has come, while a scan is open.
    pub scan: Option<Option<BranchKey>>,
}

impl Enlistment {
    pub fn new(branches: &Arc<Branches>, party: Party) -> Self {
        Self {
            branches: branches.clone(),
            party,
            is_open: false,
            active: None,
            last: None,
            is_incomplete: false,
            touched: Vec::new(),
            scan: None,
        }
    }

    pub fn is_active(&self) -> bool {
        self.active.is_some()
    }

    /// Fails after `xa_open` while no branch is active, since nobody would commit work under syncpoint.
    pub fn check_syncpoint(&self) -> Result<(), MqError> {
        require(!self.is_open || self.is_active(), Reason::SYNCPOINT_NOT_AVAILABLE, "no global transaction is started")
    }

    /// Withdraws an ending connection from its branches, and backs out the work that is lost with it.
    pub async fn leave(&mut self) {
        for lost in self.withdraw() {
            lost.back_out().await;
        }
    }

    fn withdraw(&mut self) -> Vec<Unit> {
        let touched = std::mem::take(&mut self.touched);
        if touched.is_empty() { Vec::new() } else { self.branches.leave(self.party, &touched) }
    }
}

impl Drop for Enlistment {
    fn drop(&mut self) {
        self.withdraw();
    }
}

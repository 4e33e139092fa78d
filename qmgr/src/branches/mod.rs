//! The XA state machine: what each call of a transaction manager does to a branch, and what it returns.
//!
//! Until it is prepared a branch lives in the memory of the member that started it, and is lost with it. From then on
//! it is in the store, and belongs to no member or connection. Each function gives an XA code, or fails if the store
//! could not be used.

mod live;

use std::sync::Arc;

use mqwire::Reason;
use mqwire::protocol::{XaCode, Xid};
use parking_lot::Mutex;
use qstore::xa::{BRANCHES, Branch, Decision, State};
use qstore::{MqError, Store, Unit, Wanted, xa};
use tokio::sync::Notify;

use self::live::{Live, Table};

pub(crate) use self::live::{Ending, Party};

/// The XA branches that one epoch of a member has started and not yet prepared.
pub struct Branches {
    store: Arc<Store>,
    table: Mutex<Table>,
}

impl Branches {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        let branches = Arc::new(Self { store, table: Mutex::default() });
        tokio::spawn(branches.store.ended().clone().run_until_cancelled_owned(branches.clone().serve_peers()));
        branches
    }

    /// Starts a new branch, and associates `party` with it.
    pub(crate) async fn start(&self, party: Party, branch: Branch) -> Result<XaCode, MqError> {
        // A structure rebuild loses claims, so the local table also checks for a duplicate XID.
        let claim = xa::claim(&self.store, &branch).await?;
        let is_new = claim.is_some_and(|claim| self.table.lock().start(party, branch, claim));
        Ok(if is_new { XaCode::OK } else { XaCode::DUPLICATE_XID })
    }

    /// The user who started a branch, if the branch exists anywhere in the group.
    pub(crate) async fn user_of(&self, xid: &Xid) -> Result<Option<String>, MqError> {
        let user = self.table.lock().user_of(xid);
        if user.is_some() { Ok(user) } else { xa::branch_user(&self.store, xid).await }
    }

    /// Joins `party` to a branch or resumes it, and hands the connection the branch's unit of work.
    pub(crate) async fn enter(&self, party: Party, xid: &Xid, resumes: bool) -> Result<Result<Unit, XaCode>, MqError> {
        let entered = self.table.lock().enter(party, xid, resumes);
        match entered {
            Some(entered) => Ok(entered),
            None => self.not_here(xid).await.map(Err),
        }
    }

    /// Ends or suspends the work that `party` is doing on a branch.
    pub(crate) async fn end(&self, party: Party, xid: &Xid, ending: Ending, work: Unit) -> XaCode {
        let (code, lost) = self.table.lock().end(party, xid, ending, work);
        lost.back_out().await;
        code
    }

    /// Ends work that was suspended.
    pub(crate) async fn end_suspended(&self, party: Party, xid: &Xid, ending: Ending) -> Result<XaCode, MqError> {
        let entered = self.table.lock().take_over(party, xid, ending);
        match entered {
            Some(true) => Ok(self.end(party, xid, ending, Unit::default()).await),
            Some(false) => Ok(XaCode::PROTOCOL),
            None => self.not_here(xid).await,
        }
    }

    /// Removes an ended connection from its branches. Returns the units of work that must now be backed out.
    pub(crate) fn leave(&self, party: Party, xids: &[Xid]) -> Vec<Unit> {
        let mut table = self.table.lock();
        xids.iter().map(|xid| table.leave(party, xid)).collect()
    }

    /// Drops the XIDs of branches that have been prepared or have ended.
    pub(crate) fn retain_live(&self, xids: &mut Vec<Xid>) {
        let table = self.table.lock();
        xids.retain(|xid| table.has(xid));
    }

    pub(crate) async fn prepare(&self, xid: &Xid) -> Result<XaCode, MqError> {
        let taken = self.table.lock().take_idle(xid);
        match taken {
            Some(Ok(live)) if live.unit.messages() == 0 && !live.is_rollback_only => {
                Ok(finish(live, XaCode::READ_ONLY).await)
            }
            Some(Ok(live)) => self.prepare_here(live).await,
            Some(Err(code)) => Ok(code),
            None => self.prepare_elsewhere(xid).await,
        }
    }

    pub(crate) async fn commit_in_one_phase(&self, xid: &Xid) -> Result<XaCode, MqError> {
        let taken = self.table.lock().take_idle(xid);
        match taken {
            Some(Ok(live)) if live.is_rollback_only => Ok(finish(live, XaCode::ROLLED_BACK).await),
            Some(Ok(Live { unit, claim, .. })) => {
                let (committed, ()) = tokio::join!(self.store.commit(unit), claim.release());
                or_rolled_back(xid, committed)
            }
            Some(Err(code)) => Ok(code),
            None => match self.prepare_elsewhere(xid).await? {
                XaCode::OK => self.resolve(xid, Decision::Commit).await,
                code => Ok(code),
            },
        }
    }

    /// Rolls back a branch in any state. A connection that is still associated with it learns so at `xa_end`.
    pub(crate) async fn roll_back(&self, xid: &Xid) -> Result<XaCode, MqError> {
        let taken = self.table.lock().take(xid);
        if let Some(live) = taken {
            return Ok(finish(live, XaCode::OK).await);
        }
        let mut found = xa::resolve(&self.store, xid, Decision::Rollback).await?;
        if found == Some(State::Active) {
            xa::ask_to_prepare(&self.store, xid).await?;
            found = xa::resolve(&self.store, xid, Decision::Rollback).await?;
        }
        Ok(code_for(Decision::Rollback, found))
    }

    /// Commits a prepared branch, or forgets a heuristically completed one.
    pub(crate) async fn resolve(&self, xid: &Xid, decision: Decision) -> Result<XaCode, MqError> {
        let is_here = self.table.lock().has(xid);
        let found = if is_here { Some(State::Active) } else { xa::resolve(&self.store, xid, decision).await? };
        Ok(code_for(decision, found))
    }

    async fn prepare_here(&self, live: Live) -> Result<XaCode, MqError> {
        if live.is_rollback_only {
            return Ok(finish(live, XaCode::ROLLED_BACK).await);
        }
        let xid = live.branch.xid.clone();
        or_rolled_back(&xid, xa::prepare(&self.store, live.unit, live.claim, live.branch).await)
    }

    /// Asks the member that owns a branch to prepare it. Behind a load balancer, a transaction manager's connections
    /// may reach different members.
    async fn prepare_elsewhere(&self, xid: &Xid) -> Result<XaCode, MqError> {
        Ok(match xa::branch_state(&self.store, xid).await? {
            Some(State::Active) => {
                xa::ask_to_prepare(&self.store, xid).await?.map_or(XaCode::UNKNOWN_XID, |_| XaCode::OK)
            }
            Some(_) => XaCode::PROTOCOL,
            None => XaCode::UNKNOWN_XID,
        })
    }

    async fn not_here(&self, xid: &Xid) -> Result<XaCode, MqError> {
        Ok(xa::branch_state(&self.store, xid).await?.map_or(XaCode::UNKNOWN_XID, |_| XaCode::PROTOCOL))
    }

    /// Prepares branches at other members' request. They read the outcome from the store, so a branch that can't be
    /// prepared is rolled back, and a read-only one is prepared all the same.
    async fn serve_peers(self: Arc<Self>) {
        let wakeup = Arc::new(Notify::new());
        loop {
            let _waiter = self.store.wait_on(BRANCHES, Wanted::Some, wakeup.clone());
            if !self.table.lock().is_empty() {
                let claims = xa::asked_to_prepare(&self.store).await;
                for live in self.table.lock().take_claimed(&claims) {
                    let branches = self.clone();
                    tokio::spawn(async move { drop(branches.prepare_here(live).await) });
                }
            }
            wakeup.notified().await;
        }
    }
}

/// Backs out what a branch holds, and frees its XID.
async fn finish(Live { unit, claim, .. }: Live, code: XaCode) -> XaCode {
    tokio::join!(unit.back_out(), claim.release());
    code
}

fn or_rolled_back(xid: &Xid, outcome: Result<(), MqError>) -> Result<XaCode, MqError> {
    match outcome {
        Ok(()) => Ok(XaCode::OK),
        Err(error) if error.reason == Reason::CONNECTION_BROKEN => Err(error),
        Err(error) => {
            tracing::warn!("transaction {xid} is rolled back: {}", error.detail);
            Ok(XaCode::ROLLED_BACK)
        }
    }
}

fn code_for(decision: Decision, found: Option<State>) -> XaCode {
    match found {
        Some(state) if decision.applies_to(state) => XaCode::OK,
        // `xa_forget` applies only to a heuristically completed branch.
        Some(_) if decision == Decision::Forget => XaCode::UNKNOWN_XID,
        Some(State::Committed) => XaCode::HEURISTIC_COMMIT,
        Some(State::RolledBack) => XaCode::HEURISTIC_ROLLBACK,
        Some(State::Active | State::Prepared) => XaCode::PROTOCOL,
        None => XaCode::UNKNOWN_XID,
    }
}

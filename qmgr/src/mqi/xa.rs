//! A connection's part in global transactions. While it works on a branch, its unit of work is that branch's.

use mqsc::access::{Authority, QMGR_PROFILE, Resource};
use mqwire::Reason;
use mqwire::protocol::{Xa, XaCode, XaFlags, XaVerb, Xid};
use qstore::xa::{Branch, Decision, State};
use qstore::{MqError, now_ms, xa};

use super::Connection;
use super::enlistment::Enlistment;
use crate::branches::Ending;
use crate::route::require;

/// The most branches that one connection may have worked on and left unprepared.
const MAX_LIVE_BRANCHES: usize = 1000;
/// The most XIDs in one reply to `xa_recover`.
const MAX_RECOVERED: usize = 10_000;

impl Connection {
    /// An XA call. It fails if the store could not be used.
    pub async fn xa(&mut self, call: &mut Xa) -> Result<XaCode, MqError> {
        if let Some(refusal) = check(call) {
            return Ok(refusal);
        }
        self.authorize_xa(call).await?;
        let code = self.run_xa(call).await?;
        // The handles' message group positions are committed or backed out with the connection's last branch.
        let was_ours = !self.xa.is_active() && self.xa.last.as_ref() == Some(&call.xid);
        match (call.verb, code) {
            (XaVerb::Rollback, XaCode::OK) | (_, XaCode::ROLLED_BACK) if was_ours => self.settle_groups(false),
            (XaVerb::Commit, XaCode::OK) if was_ours => self.settle_groups(true),
            (XaVerb::Start, XaCode::OK) if self.xa.last.as_ref() != Some(&call.xid) => {
                self.settle_groups(true);
                self.xa.last = Some(call.xid.clone());
            }
            _ => {}
        }
        Ok(code)
    }

    /// A branch belongs to the user who started it. Acting on another user's branch needs ALTUSR authority.
    async fn authorize_xa(&self, Xa { verb, flags, xid, .. }: &Xa) -> Result<(), MqError> {
        let is_new = *verb == XaVerb::Start && !flags.intersects(XaFlags::JOIN | XaFlags::RESUME);
        if !verb.takes_xid() || is_new || self.xa.active.as_ref() == Some(xid) || self.may_act_as_anyone() {
            return Ok(());
        }
        match self.xa.branches.user_of(xid).await? {
            Some(user) if user != self.branch_user() => {
                self.principal.acting_as(&self.store.catalog(), &user).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn may_act_as_anyone(&self) -> bool {
        self.principal.may(&self.store.catalog(), Resource::QMgr, QMGR_PROFILE, Authority::ALTUSR)
    }

    /// The user that this connection's branches record.
    fn branch_user(&self) -> String {
        self.principal.user.chars().take(Branch::MAX_USER_CHARS).collect()
    }

    async fn run_xa(&mut self, call: &mut Xa) -> Result<XaCode, MqError> {
        let (branches, xid) = (self.xa.branches.clone(), &call.xid);
        match call.verb {
            XaVerb::Close if self.xa.is_active() => Ok(XaCode::PROTOCOL),
            XaVerb::Open | XaVerb::Close => {
                self.xa.is_open = call.verb == XaVerb::Open;
                Ok(XaCode::OK)
            }
            XaVerb::Complete => Ok(XaCode::PROTOCOL),
            XaVerb::Start => self.xa_start(xid, call.flags).await,
            XaVerb::End => self.xa_end(xid, call.flags).await,
            XaVerb::Recover => self.xa_recover(call).await,
            _ if self.xa.active.as_ref() == Some(xid) => Ok(XaCode::PROTOCOL),
            XaVerb::Prepare => branches.prepare(xid).await,
            XaVerb::Commit if call.flags.contains(XaFlags::ONE_PHASE) => branches.commit_in_one_phase(xid).await,
            XaVerb::Commit => branches.resolve(xid, Decision::Commit).await,
            XaVerb::Rollback => branches.roll_back(xid).await,
            XaVerb::Forget => branches.resolve(xid, Decision::Forget).await,
        }
    }

    pub fn is_in_global_transaction(&self) -> bool {
        self.xa.is_active()
    }

    /// Makes the active branch roll back at `xa_end`, because a put in it failed and the client was not told.
    pub fn spoil_global_transaction(&mut self) {
        self.xa.is_incomplete = true;
    }

    /// Fails within a global transaction, which only its transaction manager ends.
    pub fn require_local(&self, reason: Reason) -> Result<(), MqError> {
        require(!self.xa.is_active(), reason, "the connection is in a global transaction")
    }

    /// Whether the end of this connection would back anything out.
    pub fn has_unfinished_work(&mut self) -> bool {
        self.xa.branches.retain_live(&mut self.xa.touched);
        !self.xa.touched.is_empty() || self.has_work()
    }

    fn has_work(&self) -> bool {
        self.unit.messages() > 0 || !self.commands.is_empty()
    }

    async fn xa_start(&mut self, xid: &Xid, flags: XaFlags) -> Result<XaCode, MqError> {
        if self.xa.is_active() {
            return Ok(XaCode::PROTOCOL);
        }
        if self.has_work() {
            return Ok(XaCode::OUTSIDE);
        }
        let user = self.branch_user();
        let Enlistment { branches, party, touched, .. } = &mut self.xa;
        branches.retain_live(touched);
        let is_known = touched.contains(xid);
        if !is_known && touched.len() >= MAX_LIVE_BRANCHES {
            let detail = format!("the connection has {MAX_LIVE_BRANCHES} branches that are neither prepared nor ended");
            return Err(MqError::new(Reason::SYNCPOINT_LIMIT_REACHED, detail));
        }
        let code = if flags.intersects(XaFlags::JOIN | XaFlags::RESUME) {
            let entered = branches.enter(*party, xid, flags.contains(XaFlags::RESUME)).await?;
            entered.map(|unit| self.unit = unit).err().unwrap_or(XaCode::OK)
        } else {
            let branch = Branch {
                xid: xid.clone(),
                state: State::Active,
                member: self.store.member.clone(),
                user,
                application: self.appl_name.clone(),
                started_ms: now_ms(),
                puts: 0,
                gets: 0,
            };
            branches.start(*party, branch).await?
        };
        if code == XaCode::OK {
            self.xa.touched.extend((!is_known).then(|| xid.clone()));
            self.xa.active = Some(xid.clone());
        }
        Ok(code)
    }

    async fn xa_end(&mut self, xid: &Xid, flags: XaFlags) -> Result<XaCode, MqError> {
        let Enlistment { branches, party, active, is_incomplete, touched, .. } = &mut self.xa;
        let ending = match flags - XaFlags::MIGRATE {
            XaFlags::FAIL => Ending::Fail,
            XaFlags::SUSPEND => Ending::Suspend,
            _ => Ending::Success,
        };
        if active.take_if(|active| active == xid).is_some() {
            let ending =
                if std::mem::take(is_incomplete) && ending != Ending::Fail { Ending::Incomplete } else { ending };
            return Ok(branches.end(*party, xid, ending, std::mem::take(&mut self.unit)).await);
        }
        let code = branches.end_suspended(*party, xid, ending).await?;
        if matches!(code, XaCode::OK | XaCode::ROLLED_BACK) && !touched.contains(xid) {
            touched.push(xid.clone());
        }
        Ok(code)
    }

    async fn xa_recover(&mut self, call: &mut Xa) -> Result<XaCode, MqError> {
        let scan = if call.flags.contains(XaFlags::START_SCAN) { Some(None) } else { self.xa.scan };
        let Some(mut after) = scan else { return Ok(XaCode::INVALID) };
        let (room, user) = (call.room.min(MAX_RECOVERED), (!self.may_act_as_anyone()).then(|| self.branch_user()));
        call.recovered.clear();
        loop {
            let wanted = room - call.recovered.len();
            let found = xa::branches_after(&self.store, after, wanted).await?;
            let is_last = found.len() < wanted;
            after = found.last().map(Branch::key).or(after);
            let own = found.into_iter().filter(|branch| user.as_ref().is_none_or(|user| *user == branch.user));
            call.recovered.extend(own.map(|branch| branch.xid));
            if is_last || call.recovered.len() == room {
                break;
            }
        }
        self.xa.scan = (!call.flags.contains(XaFlags::END_SCAN)).then_some(after);
        Ok(XaCode(call.recovered.len() as i32))
    }
}

/// The error code for a call whose flags or XID are invalid in any state.
fn check(Xa { verb, flags, xid, .. }: &Xa) -> Option<XaCode> {
    if flags.contains(XaFlags::ASYNC) {
        return Some(XaCode::ASYNC);
    }
    let is_valid = match verb {
        XaVerb::Start => [XaFlags::empty(), XaFlags::JOIN, XaFlags::RESUME].contains(&(*flags - XaFlags::NO_WAIT)),
        XaVerb::End => {
            [XaFlags::SUCCESS, XaFlags::FAIL, XaFlags::SUSPEND, XaFlags::SUSPEND | XaFlags::MIGRATE].contains(flags)
        }
        XaVerb::Commit => (XaFlags::ONE_PHASE | XaFlags::NO_WAIT).contains(*flags),
        XaVerb::Recover => (XaFlags::START_SCAN | XaFlags::END_SCAN).contains(*flags),
        XaVerb::Prepare | XaVerb::Rollback | XaVerb::Forget => flags.is_empty(),
        XaVerb::Open | XaVerb::Close | XaVerb::Complete => true,
    };
    (!is_valid || verb.takes_xid() && !xid.is_valid()).then_some(XaCode::INVALID)
}

//! The calls of a transaction manager.
//!
//! Between [`Connection::xa_start`] and [`Connection::xa_end`], puts and gets under syncpoint belong to that branch.
//! The other calls may be made through any connection to any member of the group.

use mqwire::protocol::{Flow, Xa, XaCode, XaFlags, XaVerb, Xid};

use crate::link::Lost;
use crate::{Connection, Error};

/// How many XIDs one call asks for.
const RECOVER_PAGE: usize = 100;

/// A branch's answer to [`Connection::xa_prepare`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vote {
    /// The branch is prepared, and survives any failure until it is committed or rolled back.
    Prepared,
    /// The branch changed nothing, and is finished.
    ReadOnly,
}

impl Connection {
    /// Starts work on a new branch, or with [`XaFlags::JOIN`] or [`XaFlags::RESUME`] on one that this member has.
    pub async fn xa_start(&mut self, xid: &Xid, flags: XaFlags) -> Result<(), Error> {
        self.xa_on(XaVerb::Start, xid, flags).await
    }

    /// Ends work on a branch, with [`XaFlags::SUCCESS`], [`XaFlags::FAIL`] or [`XaFlags::SUSPEND`].
    pub async fn xa_end(&mut self, xid: &Xid, flags: XaFlags) -> Result<(), Error> {
        self.xa_on(XaVerb::End, xid, flags).await
    }

    /// Prepares a branch that has ended, after which the group guarantees that it can be committed.
    pub async fn xa_prepare(&mut self, xid: &Xid) -> Result<Vote, Error> {
        match self.xa_on(XaVerb::Prepare, xid, XaFlags::empty()).await {
            Err(Error::Xa { code: XaCode::READ_ONLY, .. }) => Ok(Vote::ReadOnly),
            outcome => outcome.map(|()| Vote::Prepared),
        }
    }

    /// Commits a prepared branch.
    pub async fn xa_commit(&mut self, xid: &Xid) -> Result<(), Error> {
        self.xa_on(XaVerb::Commit, xid, XaFlags::empty()).await
    }

    /// Commits a branch that has ended and is not prepared.
    pub async fn xa_commit_one_phase(&mut self, xid: &Xid) -> Result<(), Error> {
        self.xa_on(XaVerb::Commit, xid, XaFlags::ONE_PHASE).await
    }

    /// Undoes a branch, prepared or not.
    pub async fn xa_rollback(&mut self, xid: &Xid) -> Result<(), Error> {
        self.xa_on(XaVerb::Rollback, xid, XaFlags::empty()).await
    }

    /// Discards the record of a branch that an operator has completed heuristically.
    pub async fn xa_forget(&mut self, xid: &Xid) -> Result<(), Error> {
        self.xa_on(XaVerb::Forget, xid, XaFlags::empty()).await
    }

    /// Lists every branch in the group that is prepared, or that an operator has completed heuristically.
    pub async fn xa_recover(&mut self) -> Result<Vec<Xid>, Error> {
        let (mut all, mut flags) = (Vec::new(), XaFlags::START_SCAN);
        loop {
            let page = self.xa(Xa { room: RECOVER_PAGE, ..Xa::new(XaVerb::Recover, flags) }).await?.recovered;
            let is_last = page.len() < RECOVER_PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
            flags = XaFlags::empty();
        }
    }

    async fn xa_on(&mut self, verb: XaVerb, xid: &Xid, flags: XaFlags) -> Result<(), Error> {
        self.xa(Xa { xid: xid.clone(), ..Xa::new(verb, flags) }).await.map(drop)
    }

    async fn xa(&mut self, request: Xa) -> Result<Xa, Error> {
        let (verb, call) = (request.verb, request.verb.name());
        let object = if verb.takes_xid() { request.xid.to_string() } else { String::new() };
        let Lost { sent, detail, .. } =
            match self.link.exchange(Flow::XaRequest(request), Some(self.call_timeout)).await {
                Ok(Flow::XaReply(reply)) if reply.verb == verb => {
                    let succeeded = reply.result == XaCode::OK || verb == XaVerb::Recover && reply.result.0 > 0;
                    return if succeeded { Ok(reply) } else { Err(Error::Xa { call, object, code: reply.result }) };
                }
                Ok(_) => Lost::wrong_reply(),
                Err(lost) => lost,
            };
        let lasts = matches!(verb, XaVerb::Prepare | XaVerb::Commit | XaVerb::Rollback | XaVerb::Forget);
        Err(if sent && lasts {
            Error::OutcomeUnknown { call, object, detail }
        } else {
            Error::Broken { call, object, detail }
        })
    }
}

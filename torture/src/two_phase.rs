//! A client as its own transaction manager. It never loses a decision, so it always learns how a prepared unit ended.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use qclient::{Error, Vote, XaCode, XaFlags, Xid};
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use super::client::{Client, Shared};
use super::ledger::{Outcome, Violation};
use super::schedule::{Random, millis};

const FORMAT_ID: i32 = 0x5153;
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Whether it was this resolver that ended a transaction.
#[derive(PartialEq, Eq)]
enum Resolved {
    Yes,
    /// One of its attempts went unanswered, and then the transaction was gone.
    Perhaps,
    No,
}

impl Client {
    /// Makes the next unit of work a global transaction.
    pub async fn begin_global(&mut self, random: &mut Random) -> Result<Xid, Error> {
        let xid = Xid::new(FORMAT_ID, random.random::<[u8; 16]>(), "torture");
        let started = self.connection.xa_start(&xid, XaFlags::empty()).await;
        self.counted(started).map(|()| xid)
    }

    /// Prepares the unit, and then commits it or rolls it back through randomly chosen members.
    pub async fn end_global(&mut self, xid: &Xid, commits: bool, random: &mut Random) -> Result<(), Error> {
        let shared = self.shared.clone();
        self.connection.xa_end(xid, XaFlags::SUCCESS).await?;
        let vote = self.connection.xa_prepare(xid).await;
        match self.counted(vote) {
            Ok(Vote::Prepared) => shared.ledger.lock().totals.prepared += 1,
            Ok(Vote::ReadOnly) => return self.back_out().await,
            Err(error @ Error::OutcomeUnknown { .. }) => {
                shared.unanswered.lock().insert(xid.clone());
                resolve(&shared, xid, false, Random::from_rng(random)).await;
                return Err(error);
            }
            Err(error) => return Err(error),
        }
        // Some stay in doubt for long enough to meet a fault.
        if random.random_ratio(1, 20) {
            sleep(millis(random, 0..2000)).await;
        }
        if commits {
            self.committing();
        }
        let racers = if random.random_ratio(1, 10) { 2 } else { 1 };
        let ends = join_all((0..racers).map(|_| resolve(&shared, xid, commits, Random::from_rng(random)))).await;
        if ends.iter().all(|end| *end == Resolved::No) {
            shared.ledger.lock().breach(Violation::Lost, format!("transaction {xid} was prepared, and is now unknown"));
        } else if ends.iter().filter(|end| **end == Resolved::Yes).count() > 1 {
            shared.ledger.lock().breach(Violation::Duplicated, format!("transaction {xid} was resolved twice"));
        }
        self.close_unit(if commits { Outcome::Acknowledged } else { Outcome::Refused });
        Ok(())
    }
}

/// Tries one member after another until the transaction is known to be over.
async fn resolve(shared: &Arc<Shared>, xid: &Xid, commits: bool, mut random: Random) -> Resolved {
    let mut if_gone = Resolved::No;
    loop {
        let attempt = async {
            let mut connection = shared.connect(random.random_range(0..shared.members.len())).await?;
            if commits { connection.xa_commit(xid).await } else { connection.xa_rollback(xid).await }
        };
        match attempt.await {
            Ok(()) => return Resolved::Yes,
            Err(Error::Xa { code: XaCode::UNKNOWN_XID, .. }) => return if_gone,
            Err(Error::OutcomeUnknown { .. }) => if_gone = Resolved::Perhaps,
            Err(_) => {}
        }
        sleep(RETRY_PAUSE).await;
    }
}

/// Rolls back the transactions whose prepares took effect after their clients had given up. No other may be left.
pub async fn recover(shared: &Shared) -> Result<()> {
    let mut connection = shared.connect(0).await?;
    for xid in connection.xa_recover().await? {
        ensure!(shared.unanswered.lock().contains(&xid), "transaction {xid} was resolved, and is still in doubt");
        connection.xa_rollback(&xid).await?;
    }
    Ok(())
}

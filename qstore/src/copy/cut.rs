//! Chooses a cut: one LRSN at which the logs of a running group are a consistent state (storage rule 22).
//!
//! The members are asked twice. First each reports the LRSN of its latest record, and the cut is set at or after all of
//! them, so it covers every commit that was acknowledged before the backup began. Then each moves its clock past the
//! cut and reports its log position, so no record up to the cut lies beyond those positions. A get has a later LRSN
//! than the put that it takes, so the cut never holds a get without its put.

use std::time::{Duration, Instant};

use db2shim::{Db2, Delta, EpochState, Snapshot};
use qlog::Lrsn;

use crate::Error;
use crate::store::now_ms;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long the members get to answer. Changes of definitions wait meanwhile.
pub(crate) const ANSWER_WAIT: Duration = Duration::from_secs(20);

/// A consistent moment.
pub(super) struct Cut {
    pub lrsn: Lrsn,
    /// Each epoch's `forced` position lies past all its records up to the cut. The backups all ended before it.
    pub records: Snapshot,
    /// All the definitions, and the running state.
    pub delta: Delta,
    /// The epochs that had ended beforehand: all of their logs count, whatever their clocks said.
    pub ended: Vec<u32>,
}

pub(super) async fn choose(db2: &Db2) -> Result<Cut, Error> {
    // Under the definitions lock, each message of the cut is on a queue that the definitions have.
    let (_lock, delta) = db2.begin(0).await?;
    let delta = delta.ok_or_else(|| Error::Refused("no member has ever run, so there is nothing to copy".into()))?;
    let deadline = Instant::now() + ANSWER_WAIT;
    loop {
        let (before, _) = db2.snapshot(delta.version).await?;
        if let Some((lrsn, records)) = attempt(db2, &before, deadline).await? {
            return Ok(Cut { lrsn, records, delta, ended: sealed(&before) });
        }
    }
}

/// Tries for a cut that covers everything in `before`. Returns its LRSN and records, or `None` if it must be retried.
pub(crate) async fn attempt(
    db2: &Db2,
    before: &Snapshot,
    deadline: Instant,
) -> Result<Option<(Lrsn, Snapshot)>, Error> {
    let (_, first) = ask(db2, 0, deadline).await?;
    let clocks = first.epochs.iter().map(|epoch| epoch.clock);
    let latest = clocks.chain(before.backups.iter().map(|backup| backup.lrsn)).fold(now_ms() * 1000, u64::max);
    let (lrsn, second) = ask(db2, latest, deadline).await?;
    // An epoch that was sealed in between has not reported its latest LRSN.
    let ended = sealed(before);
    let is_sound = sealed(&second).iter().all(|epoch| ended.contains(epoch)) && same_backups(before, &second);
    Ok(is_sound.then_some((lrsn, second)))
}

/// Requests a cut at `lrsn` or later, and waits until every epoch has answered or is sealed.
pub(crate) async fn ask(db2: &Db2, lrsn: Lrsn, deadline: Instant) -> Result<(Lrsn, Snapshot), Error> {
    let cut = db2.call_for_cut(lrsn).await?;
    loop {
        let (records, _) = db2.snapshot(u64::MAX).await?;
        let unanswered = records.epochs.iter().filter(|epoch| epoch.state != EpochState::Sealed && epoch.cut < cut);
        let unanswered: Vec<_> = unanswered.map(|epoch| epoch.member.as_str()).collect();
        if Instant::now() >= deadline {
            let who = if unanswered.is_empty() { "the group".into() } else { unanswered.join(", ") };
            return Err(Error::Refused(format!("{who} did not settle on a moment: start a member, and try again")));
        }
        if unanswered.is_empty() {
            return Ok((cut, records));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn sealed(records: &Snapshot) -> Vec<u32> {
    records.epochs_in(EpochState::Sealed).map(|epoch| epoch.id).collect()
}

/// Whether no backup was catalogued between two snapshots. A new one may hold work from after the cut.
fn same_backups(before: &Snapshot, after: &Snapshot) -> bool {
    after.structures.iter().all(|row| row.backup == before.structure(row.id).map_or(0, |old| old.backup))
}

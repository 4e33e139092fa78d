//! Controls whether commits wait for the mirror: the checks on a joining member, and `qsg dr suspend` and `qsg dr
//! resume` (storage rule 28).

use std::time::{Duration, Instant};

use db2shim::{Db2, EpochState, MirrorState, Snapshot};
use qconfig::Config;
use tokio::time::{sleep, timeout};

use crate::Error;
use crate::store::Store;

pub(super) const PROMOTED: &str = "its mirror has been promoted, so the group now runs at the other site. To run here \
                                   as well, take [mirror] out of the configuration and give `qsg dr suspend --force`";
/// How long a starting member waits for the mirror before it logs a warning.
const QUIET_WAIT: Duration = Duration::from_secs(3);
/// How long a command waits for the members to obey it.
const COMMAND_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

fn is_synchronous(config: &Config) -> bool {
    config.mirror.as_ref().is_some_and(|mirror| mirror.is_synchronous)
}

/// Refuses a member before it registers an epoch, if [`add_instance`] would be sure to refuse it.
pub(crate) async fn check_admitted(config: &Config, db2: &Db2) -> Result<(), Error> {
    db2.mirror().await.map_or(Ok(()), |row| admit(config, row.state))
}

/// Fails if the mirror is promoted, or if commits must wait for it and this configuration would not.
pub(crate) fn admit(config: &Config, state: MirrorState) -> Result<(), Error> {
    match state {
        MirrorState::Promoted => Err(Error::Terminated(PROMOTED.into())),
        MirrorState::Synchronous if !is_synchronous(config) => Err(Error::Terminated(
            "the group's commits wait for a mirror, and this configuration has no [mirror] with mode = \"synchronous\". \
             Add that, or give `qsg dr suspend` first"
                .into(),
        )),
        _ => Ok(()),
    }
}

/// Records how an epoch uses the mirror, before it commits. The first synchronous one makes the group synchronous.
pub(crate) async fn add_instance(config: &Config, db2: &Db2, epoch: u32) -> Result<(), Error> {
    if let Some(mirror) = &config.mirror {
        db2.enrol_for_mirror(epoch, mirror.is_synchronous).await?;
        if mirror.is_synchronous && db2.mirror().await?.state == MirrorState::Free {
            change(db2, &[MirrorState::Free], MirrorState::Synchronous).await?;
        }
    }
    admit(config, db2.mirror().await?.state)
}

/// Waits until a starting member could commit.
pub async fn until_in_step(store: &Store) -> Result<(), Error> {
    let mut passed = std::pin::pin!(store.log.until_view_is_durable());
    let outcome = match timeout(QUIET_WAIT, &mut passed).await {
        Ok(outcome) => outcome,
        Err(_) => {
            tracing::warn!("waiting for the mirror: `qsg dr status` says why, and `qsg dr suspend` goes on without it");
            passed.await
        }
    };
    outcome.map_err(|_| Error::Start(store.why_ended().to_owned()))
}

/// Sets the mirror's state to `to` if it is one of `from`, and returns whether it was.
pub(super) async fn change(db2: &Db2, from: &[MirrorState], to: MirrorState) -> Result<bool, Error> {
    let (mut transaction, _) = db2.begin(u64::MAX).await?;
    let is_changed = transaction.set_mirror_state(from, to).await?;
    if is_changed {
        transaction.commit().await?;
    }
    Ok(is_changed)
}

/// Lets commits go on without waiting for the mirror, which then follows as an asynchronous one does. With `force`,
/// even if it has been promoted.
pub async fn suspend(config: &Config, force: bool) -> Result<(), Error> {
    let db2 = crate::copy::connect(config).await?;
    let mut from = vec![MirrorState::Free, MirrorState::Synchronous];
    from.extend(force.then_some(MirrorState::Promoted));
    if !change(&db2, &from, MirrorState::Suspended).await? && db2.mirror().await?.state == MirrorState::Promoted {
        return Err(Error::Refused(format!("the group can't go on: {PROMOTED}")));
    }
    let all_know = |it: &Snapshot| it.epochs_in(EpochState::Live).all(|epoch| epoch.loaded >= it.mirror.term);
    // A member that does not answer is soon recovered, or is the last and holds up nobody.
    until(&db2, config.hung_after * 2, all_know).await.map(drop)
}

/// Ends a suspension. If the configuration's mirror is synchronous, this returns once that is in step.
pub async fn resume(config: &Config) -> Result<(), Error> {
    let db2 = crate::copy::connect(config).await?;
    let (records, _) = db2.snapshot(u64::MAX).await?;
    let (waits, mut live) = (is_synchronous(config), records.epochs_in(EpochState::Live).peekable());
    let is_running = live.peek().is_some();
    if records.mirror.state == MirrorState::Promoted {
        return Err(Error::Refused(format!("the group can't go on: {PROMOTED}")));
    }
    if let Some(other) = live.find(|epoch| records.mirror.is_waiter(epoch.id) != waits) {
        return Err(Error::Refused(format!("{} runs with another [mirror] than this: restart it first", other.member)));
    }
    if waits && is_running && !records.mirror.problem.is_empty() {
        return Err(Error::Refused(format!("commits would only wait for the mirror: {}", records.mirror.problem)));
    }
    change(&db2, &[MirrorState::Suspended], if waits { MirrorState::Synchronous } else { MirrorState::Free }).await?;
    if waits && is_running && !until(&db2, COMMAND_WAIT, |records| records.mirror.in_step).await? {
        return Err(Error::Refused("the mirror is not in step yet, and commits are waiting for it".into()));
    }
    Ok(())
}

/// Returns whether the records came to satisfy `holds` in time.
async fn until(db2: &Db2, time_limit: Duration, holds: impl Fn(&Snapshot) -> bool) -> Result<bool, Error> {
    let started = Instant::now();
    while !holds(&db2.snapshot(u64::MAX).await?.0) {
        if started.elapsed() > time_limit {
            return Ok(false);
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(true)
}

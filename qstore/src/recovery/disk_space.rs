//! Backs up every structure early, so that recovery no longer needs the logs so far. This happens when part of a log is
//! lost, and when the disks are too full for puts.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Error, ErrorLogOnce, HOUSEKEEPING_INTERVAL, backup};
use crate::store::{ConnectedStructure, Store, blocking};

pub(super) const ADVICE: &str = "Each structure that is in service is being backed up now, after which that part is not \
                                 needed. One that fails first can't be rebuilt until the files are put back";

/// How long new backups take to raise the log floors, and to show in a housekeeping round.
const SETTLING_TIME: Duration = Duration::from_secs(4);
/// The longest pause between backups that do not help.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// Less log than this is not worth backups, however short of room the disks are.
const WORTHWHILE_BYTES: u64 = 256 << 10;

pub(super) async fn back_up_when_pressed(store: &Store, mut has_loss: watch::Receiver<bool>) -> Infallible {
    let (mut errors, mut pause) = (ErrorLogOnce::about("back up the structures"), SETTLING_TIME);
    loop {
        if timeout(HOUSEKEEPING_INTERVAL, has_loss.wait_for(|&lost| lost)).await.is_err() {
            pause = SETTLING_TIME;
            if store.disks.is_short() {
                errors.note(free_disk_space(store).await);
            }
            continue;
        }
        if errors.note(back_up_all(store).await) {
            tracing::warn!("every structure has been backed up, so that the lost part of the log is no longer needed");
        }
        // The lost part stays needed while a structure is out of service, or an open unit has chunks in it.
        let _ = timeout(pause, async { drop(has_loss.wait_for(|&lost| !lost).await) }).await;
        pause = MAX_PAUSE.min(pause * 2);
    }
}

/// Switches this member's log file and advances its watermarks, so that the log can be dropped. The oldest member, or
/// one that has refused a put, also takes the backups that allow that.
async fn free_disk_space(store: &Store) -> Result<(), Error> {
    let own = store.log.statistics();
    if own.forced - own.closed > WORTHWHILE_BYTES {
        store.switch_log().await?;
    }
    for connected in &in_service(store).0 {
        store.advance_watermark(connected);
    }
    if (store.is_oldest(&store.view().records) || store.disks.has_refused()) && would_make_room(store).await? {
        back_up_all(store).await?;
        sleep(SETTLING_TIME).await;
    }
    Ok(())
}

/// The structures that are in service, and whether that is all of them.
fn in_service(store: &Store) -> (Vec<Arc<ConnectedStructure>>, bool) {
    let view = store.view();
    let connected: Vec<_> =
        view.records.structures.iter().filter_map(|row| store.structures.connected(row.id)).collect();
    let is_all = connected.len() == view.records.structures.len();
    (connected, is_all)
}

/// Whether new backups fit, and are far smaller than the logs and the backups that they would replace.
async fn would_make_room(store: &Store) -> Result<bool, Error> {
    let (view, (structures, is_all)) = (store.view(), in_service(store));
    let mut held = 0;
    for connected in structures {
        let data_sets = connected.data_sets.clone();
        held += blocking(move || data_sets.segments()).await?.iter().map(|segment| segment.bytes).sum::<u64>();
        held += connected.link.status().await?.used_bytes;
    }
    let logs: u64 = view.records.epochs.iter().map(|epoch| epoch.forced.saturating_sub(epoch.floor)).sum();
    let kept = logs + view.records.backups.iter().map(|backup| backup.bytes).sum::<u64>();
    let new = crate::replay::KEPT_BACKUPS as u64 * held;
    let free = store.disks.file_systems().first().map_or(0, |data| data.free_bytes);
    Ok(is_all && 2 * new < free && kept > 2 * new + WORTHWHILE_BYTES)
}

/// Replaces every backup that is kept with one that starts past the end of this member's log.
async fn back_up_all(store: &Store) -> Result<(), Error> {
    let (structures, is_all) = in_service(store);
    for connected in structures.iter() {
        store.advance_watermark(connected);
    }
    // The new watermarks are on their way to the structures before this returns.
    store.force().await?;
    let mut outcome = Ok(());
    // Back up every structure once before any twice: the first backup is the one that protects it.
    for connected in std::iter::repeat_n(&structures, crate::replay::KEPT_BACKUPS).flatten() {
        // If another member's backup is catalogued first, that serves as well.
        outcome = outcome.and(backup::back_up(store, connected).await.map(drop));
    }
    let is_all = is_all && structures.iter().all(|connected| !connected.is_retired());
    outcome.and(if is_all { Ok(()) } else { Err(cfstruct::Error::Failed.into()) })
}

//! Backs up every structure ahead of time, so that the logs up to now stop being needed: when part of one is lost, and
//! when they take room that puts lack.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{CHORE_INTERVAL, Complaints, Error, backup};
use crate::store::{ConnectedStructure, Store, blocking};

pub(super) const ADVICE: &str = "Each structure that is in service is being backed up now, after which that part is not \
                                 needed. One that fails first can't be rebuilt until the files are put back";

/// How long new backups take to show in the floors and in a round of the logs.
const SETTLING_TIME: Duration = Duration::from_secs(4);
/// The longest pause between backups that do not help.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// Less log than this is not worth backups, however short of room the disks are.
const WORTHWHILE_BYTES: u64 = 256 << 10;

pub(super) async fn back_up_when_pressed(store: &Store, mut has_loss: watch::Receiver<bool>) -> Infallible {
    let (mut complaints, mut pause) = (Complaints::about("back up the structures"), SETTLING_TIME);
    loop {
        if timeout(CHORE_INTERVAL, has_loss.wait_for(|&lost| lost)).await.is_err() {
            pause = SETTLING_TIME;
            if store.room.is_short() {
                complaints.note(make_room(store).await);
            }
            continue;
        }
        if complaints.note(back_up_all(store).await) {
            tracing::warn!("every structure has been backed up, so that the lost part of the log is no longer needed");
        }
        // It stays needed while a structure is out of service, or a unit of work with chunks in it is open.
        let _ = timeout(pause, async { drop(has_loss.wait_for(|&lost| !lost).await) }).await;
        pause = MAX_PAUSE.min(pause * 2);
    }
}

/// Lets go of this member's log. The oldest member, or one that lacks the room, takes the backups that let it be dropped.
async fn make_room(store: &Store) -> Result<(), Error> {
    let own = store.log.statistics();
    if own.forced - own.closed > WORTHWHILE_BYTES {
        store.switch_log().await?;
    }
    in_service(store).0.iter().for_each(|connected| store.advance_watermark(connected));
    if (store.is_oldest(&store.view().records) || store.room.has_refused()) && would_make_room(store).await? {
        back_up_all(store).await?;
        sleep(SETTLING_TIME).await;
    }
    Ok(())
}

/// The structures that are in service, and whether that is all of them.
fn in_service(store: &Store) -> (Vec<Arc<ConnectedStructure>>, bool) {
    let view = store.view();
    let connected: Vec<_> = view.records.structures.iter().filter_map(|row| store.connected(row.id)).collect();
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
    let free = store.room.file_systems().first().map_or(0, |data| data.free_bytes);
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
    // The first of each is the one that protects it.
    for connected in std::iter::repeat_n(&structures, crate::replay::KEPT_BACKUPS).flatten() {
        // Another member's backup that comes first does as well.
        outcome = outcome.and(backup::back_up(store, connected).await.map(drop));
    }
    let is_all = is_all && structures.iter().all(|connected| !connected.is_retired());
    outcome.and(if is_all { Ok(()) } else { Err(cfstruct::Error::Failed.into()) })
}

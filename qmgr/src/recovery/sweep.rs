//! A structure's regular chores: expired messages, orphans, unreferenced data set segments, this epoch's watermark, and
//! a warning before it is full.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::{CHORE_INTERVAL, Complaints, Error};
use crate::store::{Attached, Home, Store, blocking};

/// A segment that has not been written for this long is closed, so that it can be deleted.
const SEGMENT_IDLE: Duration = Duration::from_millis(500);
/// How far the watermark of a structure that this epoch is not using may lag behind its log.
const WATERMARK_LAG_BYTES: u64 = 1 << 20;

pub(super) async fn sweep(store: &Arc<Store>, home: &Home, attached: &Arc<Attached>) -> Infallible {
    let mut complaints = Complaints::about(format!("tidy {home}"));
    let mut has_warned = false;
    loop {
        tokio::time::sleep(CHORE_INTERVAL).await;
        if store.log.statistics().forced > attached.last_record() + WATERMARK_LAG_BYTES {
            store.advance_watermark(attached);
        }
        if matches!(home, Home::Temporary) {
            // A failure is the generation's, which its keeper sees to.
            let _ = attached.link.drop_orphans().await;
        }
        if store.is_oldest(&store.view().records) {
            warn_when_nearly_full(store, attached, &mut has_warned).await;
        }
        let expired = store.discard_expired(attached).await.map_err(Error::from);
        complaints.note(expired.and(free_segments(store, attached).await));
    }
}

/// Warns once, until a tenth more than it holds would no longer be nearly full.
async fn warn_when_nearly_full(store: &Arc<Store>, attached: &Attached, has_warned: &mut bool) {
    // Its size may have been altered since the generation came into use.
    let Some(home) = Home::with_id(attached.generation.structure, &store.catalog()) else { return };
    let Ok(used) = attached.link.status().await.map(|status| status.used_bytes) else { return };
    if !*has_warned && home.is_nearly_full(&store.config, used) {
        let percent = used * 100 / home.size(&store.config);
        tracing::warn!("{home} is {percent}% full. {}", store.advice_on_room(attached, &home).await);
        *has_warned = true;
    } else if *has_warned && !home.is_nearly_full(&store.config, used + used / 10) {
        tracing::info!("{home} has room again");
        *has_warned = false;
    }
}

/// Deletes the segments that are closed and unreferenced (storage rule 18). It goes by what is on the disk, so that a
/// crash leaks nothing.
async fn free_segments(store: &Store, attached: &Attached) -> Result<(), Error> {
    store.data_sets.close_idle(SEGMENT_IDLE);
    let data_sets = attached.data_sets.clone();
    let mut segments = blocking(move || data_sets.segments()).await?;
    segments.retain(|segment| attached.gate.admit(segment.owner).is_ok());
    // A segment must be known to be closed before its references are counted: it gains none afterwards.
    segments.retain(|segment| segment.id.epoch != store.epoch || store.data_sets.has_closed(segment.id));
    let uses = attached.link.segment_use(&segments.iter().map(|segment| segment.id.into()).collect::<Vec<_>>()).await?;
    let unused = segments.into_iter().zip(uses).filter_map(|(segment, used)| {
        (used.references == 0 && (segment.id.epoch == store.epoch || used.writer_is_over)).then_some(segment)
    });
    let (unused, data_sets): (Vec<_>, _) = (unused.collect(), attached.data_sets.clone());
    if !unused.is_empty() {
        blocking(move || unused.iter().try_for_each(|segment| data_sets.remove_segment(segment))).await?;
    }
    Ok(())
}

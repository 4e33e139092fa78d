//! Adds the events that this member observes to the group's timeline.

use std::sync::Arc;

use db2shim::EventKind;

use super::{Error, ErrorLogOnce, HOUSEKEEPING_INTERVAL, next_view};
use crate::store::Store;

pub(super) async fn record(store: Arc<Store>) {
    let (mut views, mut errors, mut was_full) =
        (store.views(), ErrorLogOnce::about("add to the timeline"), None::<String>);
    loop {
        let full = store.disks.file_systems().into_iter().find(|disk| disk.is_full());
        let full = full.map(|disk| disk.directory.display().to_string());
        match (&was_full, &full) {
            (None, Some(directory)) => store.db2.note(&store.member, EventKind::DiskFull, directory, ""),
            (Some(directory), None) => store.db2.note(&store.member, EventKind::DiskHasRoom, directory, ""),
            _ => {}
        }
        was_full = full;
        errors.note(store.db2.record_pending_events().await.map_err(Error::from));
        next_view(&mut views, HOUSEKEEPING_INTERVAL).await;
    }
}

//! Waits for the other members to load new definitions, and condemns epochs.

use db2shim::EpochState;

use super::{Store, View};

/// Waits until each live member has loaded `version`. One that takes too long is condemned, so that it stops too.
pub(super) async fn until_loaded(store: &Store, version: u64) -> Result<(), db2shim::Error> {
    let behind = |view: &View| -> Vec<u32> {
        let others = view.records.epochs_in(EpochState::Live).filter(|epoch| epoch.id != store.epoch);
        others.filter(|epoch| epoch.loaded < version).map(|epoch| epoch.id).collect()
    };
    let mut views = store.views();
    let loaded = async { drop(views.wait_for(|view| behind(view).is_empty()).await) };
    if tokio::time::timeout(store.config.hung_after * 2, loaded).await.is_err() {
        for epoch in behind(&*store.refresh().await?) {
            condemn(store, epoch, "it has not loaded the new definitions").await?;
        }
    }
    Ok(())
}

/// Takes the first step of recovering another epoch (storage rule 7).
pub async fn condemn(store: &Store, epoch: u32, why: &str) -> Result<(), db2shim::Error> {
    if store.db2.condemn(epoch, store.epoch, why).await? {
        let view = store.view();
        let member = view.records.epoch(epoch).map_or("a member", |row| &row.member);
        tracing::warn!("recovering the work of {member} (epoch {epoch}): {why}");
    }
    Ok(())
}

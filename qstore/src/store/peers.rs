//! Waits for the other members to load new definitions, and condemns epochs.

use db2shim::EpochState;

use super::{Store, View};

impl Store {
    /// Waits until each live member has loaded `version`. One that takes too long is condemned, so that it stops too.
    pub(super) async fn await_members(&self, version: u64) -> Result<(), db2shim::Error> {
        let behind = |view: &View| -> Vec<u32> {
            let others = view.records.epochs_in(EpochState::Live).filter(|epoch| epoch.id != self.epoch);
            others.filter(|epoch| epoch.loaded < version).map(|epoch| epoch.id).collect()
        };
        let mut views = self.views();
        let loaded = async { drop(views.wait_for(|view| behind(view).is_empty()).await) };
        if tokio::time::timeout(self.config.hung_after * 2, loaded).await.is_err() {
            for epoch in behind(&*self.refresh().await?) {
                self.condemn(epoch, "it has not loaded the new definitions").await?;
            }
        }
        Ok(())
    }

    /// Takes the first step of recovering another epoch (storage rule 7).
    pub async fn condemn(&self, epoch: u32, why: &str) -> Result<(), db2shim::Error> {
        if self.db2.condemn(epoch, self.epoch, why).await? {
            let view = self.view();
            let member = view.records.epoch(epoch).map_or("a member", |row| &row.member);
            tracing::warn!("recovering the work of {member} (epoch {epoch}): {why}");
        }
        Ok(())
    }
}

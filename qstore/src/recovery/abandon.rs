//! Going on without a log that can't be sealed, once an operator has accepted the loss.
//!
//! The epoch is sealed at a position that no log reaches. So a rebuild from an older backup fails for lack of the log,
//! rather than losing messages. A later backup or a purge has its watermark at the seal, and needs no log.

use std::path::PathBuf;

use db2shim::EpochRow;
use qconfig::Config;

use super::{Error, peer};
use crate::store::{Store, blocking};

/// The request is a file because the group may have no member that can start, and under `qsg up` no Postgres either.
fn request_file(config: &Config, member: &str, epoch: u32) -> PathBuf {
    config.data.join(format!("abandon-log-{member}-{epoch}"))
}

/// Asks the members to abandon an epoch's log, if they find that they can't seal it.
pub fn abandon_log(config: &Config, member: &str, epoch: u32) -> Result<(), crate::Error> {
    let path = request_file(config, member, epoch);
    std::fs::write(&path, "").map_err(|cause| crate::Error::Directory { path, cause })
}

/// What an operator can do about a log that can't be sealed.
pub(super) fn advice(epoch: &EpochRow) -> String {
    format!("If it cannot be restored, go on without it by `qsg log abandon {} {}`", epoch.member, epoch.id)
}

/// Seals a condemned epoch's log if it can be read, or else abandons it if that has been asked for.
pub(crate) async fn seal_or_abandon(store: &Store, epoch: &EpochRow) -> Result<(), Error> {
    let error = match peer::seal(store, epoch).await {
        Err(error) if !matches!(error, Error::Db2(_)) => error,
        outcome => return outcome,
    };
    let request = request_file(&store.config, &epoch.member, epoch.id);
    let file = request.clone();
    if !blocking(move || file.exists()).await {
        // A peer may have acted on the request, and removed it.
        if store.refresh().await?.records.epoch(epoch.id).is_none_or(EpochRow::is_abandoned) {
            return Ok(());
        }
        return Err(Error::Other(format!("{error}. {}", advice(epoch))));
    }
    if store.db2.seal(epoch.id, EpochRow::ABANDONED).await? {
        tracing::error!("the log of {} (epoch {}) is abandoned, as was asked", epoch.member, epoch.id);
    }
    // The request names one epoch, so a leftover file is harmless.
    let _ = blocking(move || std::fs::remove_file(request)).await;
    Ok(())
}

//! Going on without a log that can't be sealed, once an operator has accepted the loss.
//!
//! The epoch is sealed at a position that no log reaches. So a rebuild from an older backup fails for lack of the log,
//! rather than losing messages. A later backup or a purge has its watermark at the seal, and needs no log.

use std::path::PathBuf;

use db2shim::EpochRow;
use qconfig::Config;

/// The request is a file because the group may have no member that can start, and under `qsg up` no Postgres either.
pub(super) fn request_file(config: &Config, member: &str, epoch: u32) -> PathBuf {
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

//! Creates an epoch's log, gives the log writer access to Postgres, and holds the results of log housekeeping.

use std::sync::Arc;
use std::time::Instant;

use db2shim::{Db2, EpochRow};
use qconfig::Config;
use qlog::{AttestOutcome, CopyStatus, Findings};
use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::Store;
use crate::directories;

/// Lets the log's thread check the directories' marker files, and record the state of the log copies in Postgres.
struct Witness {
    config: Arc<Config>,
    db2: Db2,
    epoch: u32,
    ended: CancellationToken,
    runtime: Handle,
}

impl qlog::Witness for Witness {
    fn attest(&self, CopyStatus { version, dropped, forced }: CopyStatus) -> AttestOutcome {
        // The log has lost a file. It may create a replacement only in directories that carry the group's marker.
        if let Err(error) = directories::claim(&self.config, &self.db2.group().uid) {
            tracing::error!("the log can't go on: {error}");
            return AttestOutcome::Refused;
        }
        let (db2, epoch, (report, answer)) = (self.db2.clone(), self.epoch, oneshot::channel());
        // Spawn a task: it is simply dropped when the runtime stops, whereas a timer polled on this thread would panic.
        self.runtime.spawn(async move { report.send(db2.record_log_copies(epoch, version, dropped, forced).await) });
        match answer.blocking_recv() {
            Ok(Ok(true)) => AttestOutcome::Live,
            Ok(Ok(false)) | Err(_) => AttestOutcome::Refused,
            Ok(Err(_)) => AttestOutcome::Unknown,
        }
    }

    fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }
}

/// Creates the log of an epoch that has just been registered.
pub(super) async fn create(
    config: &Arc<Config>,
    db2: &Db2,
    member: &str,
    epoch: u32,
    ended: &CancellationToken,
) -> Result<qlog::Writer, qlog::Error> {
    let log = crate::directories::log_directories(config, member).log(epoch);
    let witness =
        Witness { config: config.clone(), db2: db2.clone(), epoch, ended: ended.clone(), runtime: Handle::current() };
    super::blocking(move || log.create_witnessed(Arc::new(witness))).await
}

/// The log of any epoch.
pub fn log_of(config: &Config, epoch: &EpochRow) -> qlog::Log {
    crate::directories::log_directories(config, &epoch.member)
        .log(epoch.id)
        .without(epoch.log_dropped.map(|copy| copy as usize))
}

/// The result of the latest housekeeping round on this member's own logs.
#[derive(Clone, Default)]
pub struct Round {
    pub began: Option<Instant>,
    /// Its counts of files archived, restored and dropped are those of the whole epoch.
    pub findings: Findings,
}

/// Shared between the log housekeeping task and the commands that report on the logs.
#[derive(Default)]
pub struct Rounds {
    pub latest: watch::Sender<Round>,
    /// Notify this to start the next round at once.
    pub wanted: Notify,
}

impl Store {
    pub fn log_of(&self, epoch: &EpochRow) -> qlog::Log {
        log_of(&self.config, epoch)
    }

    /// Closes the current log file, and returns the position at which it ends.
    pub async fn switch_log(&self) -> Result<qlog::Rba, crate::MqError> {
        let (report, forced) = oneshot::channel();
        self.log.switch(|outcome| drop(report.send(outcome))).map_err(|error| self.log_failed(&error))?;
        Ok(self.forced(forced).await?.end)
    }
}

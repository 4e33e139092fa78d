//! The mirror's status, as the group's own site sees it.

use std::fmt;
use std::time::{Duration, Instant};

use chrono::Utc;
use db2shim::{Db2, EpochState, MirrorState, Snapshot};
use qconfig::{Config, MirrorConfig};

use crate::Error;
use crate::copy::cut;
use crate::store::Store;

/// How long the members get to report their log positions.
const ANSWER_WAIT: Duration = Duration::from_secs(2);
/// A commit that has waited this long for the mirror is held up.
const LONG_WAIT: Duration = Duration::from_secs(2);

/// The status of a group's mirror.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The address of the mirror's receiver.
    pub address: String,
    /// `synchronous` or `asynchronous`.
    pub mode: &'static str,
    /// What a promotion would give.
    pub condition: Condition,
    /// For how long there has been acknowledged work that it may lack. `None` while it can't be promoted.
    pub lag: Option<Duration>,
    /// The size of that work in the logs.
    pub lag_bytes: u64,
    /// Why the mirror is not making progress, if something is wrong.
    pub problem: Option<String>,
}

/// The mirror's state, as operators see it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    /// It has no whole state of the group yet.
    Filling,
    /// It has a consistent state, and commits do not wait for it.
    Following,
    /// Like `Following`, because an operator has given `qsg dr suspend`.
    Suspended,
    /// It has all that has been acknowledged.
    InStep,
    /// Commits are waiting for it.
    HoldingUp,
    /// The group has moved there.
    Promoted,
}

/// The status of the configuration's mirror, if it has one.
pub async fn status(config: &Config) -> Result<Option<Status>, Error> {
    let Some(mirror) = &config.mirror else { return Ok(None) };
    let db2 = crate::copy::connect(config).await?;
    let (records, _) = db2.snapshot(u64::MAX).await?;
    Ok(Some(Status::query_mirror(mirror, &db2, &records).await))
}

impl Status {
    /// The status from a member's cached records, which may be a second or two old.
    pub fn as_seen(store: &Store, records: &Snapshot) -> Option<Self> {
        Some(Self::of(store.config.mirror.as_ref()?, records, true).with_barrier(store))
    }

    /// The current status: no lag means that the mirror has all that was committed before this call.
    pub async fn through(store: &Store) -> Option<Self> {
        let (mirror, view) = (store.config.mirror.as_ref()?, store.latest_view().await);
        let status = match store.db2_outage() {
            Some(_) => Self::of(mirror, &view.records, false),
            None => Self::query_mirror(mirror, &store.db2, &view.records).await,
        };
        Some(status.with_barrier(store))
    }

    async fn query_mirror(mirror: &MirrorConfig, db2: &Db2, records: &Snapshot) -> Self {
        if records.mirror.in_step {
            return Self::of(mirror, records, false);
        }
        match tokio::time::timeout(ANSWER_WAIT, cut::ask(db2, 0, Instant::now() + ANSWER_WAIT)).await {
            Ok(Ok((_, answered))) => Self::of(mirror, &answered, true),
            _ => Self::of(mirror, records, false),
        }
    }

    /// `is_exact` says that the records have the end of each log.
    fn of(mirror: &MirrorConfig, records: &Snapshot, is_exact: bool) -> Self {
        let row = &records.mirror;
        let mut running = records.epochs.iter().filter(|epoch| epoch.state != EpochState::Sealed);
        let stranger = running.find(|epoch| row.state == MirrorState::Synchronous && !row.is_waiter(epoch.id));
        let stranger = stranger.filter(|_| !row.in_step).map(|it| format!("{} does not wait for it", it.member));
        let problem = Some(row.problem.clone()).filter(|problem| !problem.is_empty()).or(stranger);
        let condition = match row.state {
            MirrorState::Promoted => Condition::Promoted,
            MirrorState::Synchronous if row.in_step && problem.is_none() => Condition::InStep,
            MirrorState::Synchronous => Condition::HoldingUp,
            _ if row.as_of.is_none() => Condition::Filling,
            MirrorState::Suspended => Condition::Suspended,
            MirrorState::Free => Condition::Following,
        };
        let logs = records.epochs.iter().filter(|epoch| !epoch.is_abandoned());
        let mirrored = |id| row.positions.get(&id).copied().unwrap_or(0);
        let behind: u64 = logs.map(|epoch| epoch.forced.saturating_sub(mirrored(epoch.id))).sum();
        let has_all =
            behind == 0 && row.has_definitions && row.positions.keys().eq(records.epochs.iter().map(|e| &e.id));
        let is_current = row.in_step || is_exact && has_all;
        // Members' clocks may differ, and yet a lag must never pass for none.
        let age =
            |at: chrono::DateTime<Utc>| (Utc::now() - at).to_std().unwrap_or_default().max(Duration::from_millis(1));
        Self {
            address: mirror.address(),
            mode: mirror.mode(),
            condition,
            lag: row.as_of.map(|at| if is_current { Duration::ZERO } else { age(at) }),
            lag_bytes: if is_current { 0 } else { behind },
            problem,
        }
    }

    /// Also reports commits that are held up here, since this member may be the only one that has lost the mirror.
    fn with_barrier(mut self, store: &Store) -> Self {
        let waited = store.log.waiting_for_mirror().map_or(Duration::ZERO, |(_, longest)| longest);
        if waited > LONG_WAIT && self.condition == Condition::InStep {
            self.condition = Condition::HoldingUp;
            self.problem = Some(format!("{} has had no answer for {} s", store.member, waited.as_secs()));
        }
        self
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Filling => "filling",
            Self::Following => "following",
            Self::Suspended => "suspended",
            Self::InStep => "in step",
            Self::HoldingUp => "holding up commits",
            Self::Promoted => "promoted",
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mirror at {}: {}, {}, ", self.address, self.mode, self.condition)?;
        match self.lag {
            None => write!(f, "cannot be promoted yet")?,
            Some(Duration::ZERO) => write!(f, "no lag")?,
            Some(lag) => write!(f, "lag {:.3} s and {} bytes", lag.as_secs_f64(), self.lag_bytes)?,
        }
        self.problem.iter().try_for_each(|problem| write!(f, "; {problem}"))
    }
}

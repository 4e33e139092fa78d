//! Committing a unit of work: one log record, a force, the fence, then each structure (storage rules 2 to 5).

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cfstruct::{Apply, EntryId, STEP_ENTRIES};
use futures_util::future::BoxFuture;
use mqwire::Reason;
use qlog::{Appended, Lrsn, Rba};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::unit::Part;
use super::{ConnectedStructure, Fault, Store, Unit, outcome_of, record};
use crate::error::MqError;

/// How long an unlogged commit whose Redis call failed waits for the structure to be marked as failed.
const FAILURE_WAIT: Duration = Duration::from_secs(20);

/// The apply of one log record to one structure, to be run once the record is durable.
struct Work {
    connected: Arc<ConnectedStructure>,
    predecessor: Rba,
    ids: Vec<EntryId>,
}

impl Work {
    /// Call this under the sequencer.
    fn new(connected: &Arc<ConnectedStructure>, ids: Vec<EntryId>) -> Self {
        Self { connected: connected.clone(), predecessor: connected.last_record(), ids }
    }

    fn apply(&self, epoch: u32, record: Appended) -> BoxFuture<'static, Result<(), cfstruct::Error>> {
        let (predecessor, ids) = (self.predecessor, &self.ids);
        Box::pin(self.connected.link.apply(Apply { epoch, predecessor, position: record.end, lrsn: record.lrsn, ids }))
    }
}

/// A committed unit whose applies are on their way to its structures.
#[derive(Default)]
#[must_use]
pub struct Applying(Vec<BoxFuture<'static, Result<(), cfstruct::Error>>>);

impl Applying {
    pub async fn finish(self) {
        let is_logged = !self.0.is_empty();
        for apply in self.0 {
            // The unit is committed. If its apply fails, a rebuild or a peer takes the record from the log.
            let _ = apply.await;
        }
        crashpoint::at_if(is_logged, "commit.applied");
    }
}

impl Store {
    /// Commits a unit. It fails with BACKED_OUT if a structure that it used has failed, and with CONNECTION_BROKEN if
    /// the outcome is unknown. Once its record is appended the commit goes on, even if this future is dropped.
    pub async fn commit(&self, unit: Unit) -> Result<(), MqError> {
        self.commit_until_durable(unit).await?.finish().await;
        Ok(())
    }

    /// Like [`commit`](Self::commit), but returns once the unit is durable. No client may be told of that until the
    /// result has [finished](Applying::finish).
    pub async fn commit_until_durable(&self, mut unit: Unit) -> Result<Applying, MqError> {
        let outcome = match &unit.parts[..] {
            [] => Ok(Applying::default()),
            [_] if !unit.persistent && unit.messages <= STEP_ENTRIES => {
                self.commit_unlogged(&mut unit).await.map(|()| Applying::default())
            }
            _ => self.commit_logged(&mut unit).await,
        };
        if outcome.is_err() {
            unit.back_out().await;
        }
        outcome
    }

    /// Commits an internal unit, which no application knows of. A backout becomes a fault on which the caller retries.
    pub async fn commit_alone(&self, unit: Unit) -> Result<(), Fault> {
        match self.commit(unit).await {
            Err(error) if error.reason == Reason::BACKED_OUT => Err(Fault::Unsettled),
            outcome => Ok(outcome?),
        }
    }

    async fn commit_unlogged(&self, unit: &mut Unit) -> Result<(), MqError> {
        self.log.until_skippable().await?;
        self.check_generations(&unit.parts)?;
        let Part { connected, section, .. } = unit.parts.remove(0);
        if connected.link.commit(&section.ids()).await.is_ok() {
            return Ok(());
        }
        // Once the generation is marked as failed, these messages are lost either way, just as if it had failed a
        // moment later. Until then a peer may back the unit out, and only a clear fence proves that none has.
        let mut views = self.views();
        let has_failed = async { drop(views.wait_for(|view| !view.is_in_service(connected.generation)).await) };
        let Ok(Some(())) = timeout(FAILURE_WAIT, self.ended.run_until_cancelled(has_failed)).await else {
            return Err(MqError::unknown_outcome());
        };
        self.force().await.map(drop)
    }

    async fn commit_logged(&self, unit: &mut Unit) -> Result<Applying, MqError> {
        let mut payload = record::encode_unit(unit.parts.iter().map(|part| &part.section));
        record::add_note(&mut payload, &unit.note);
        // Each link's LRSN is already past the records that put the messages which this unit got (storage rule 22).
        let after = unit.parts.iter().map(|part| part.connected.link.lrsn()).max().unwrap_or(0);
        let _crash = crashpoint::midway("commit.applying", &mut unit.parts);
        let (report, durable) = oneshot::channel();
        let linger = self.log.writer.linger();
        let appended = {
            let sequencer = self.log.sequencer();
            self.check_generations(&unit.parts)?;
            let parts = std::mem::take(&mut unit.parts);
            let work: Vec<_> = parts.iter().map(|part| Work::new(&part.connected, part.section.ids())).collect();
            let epoch = self.epoch;
            // Log first: once a message is visible another member may act on it, and no crash of ours can take that
            // back. The log's callbacks queue the applies, which keeps them in log order.
            let appended = sequencer.append_unit(after, &payload, move |outcome| {
                let applies = |record| work.iter().map(|work| work.apply(epoch, record)).collect::<Vec<_>>();
                drop(report.send(outcome.map(applies)));
            });
            if let Ok(record) = appended {
                for part in &parts {
                    part.connected.predecessor.store(record.end, Ordering::Relaxed);
                }
            }
            appended
        };
        let end = appended.map_err(|error| self.log_failed(&error))?.end;
        if let Some(pin) = unit.chunks.pin.take() {
            pin.committed(end);
        }
        // Yield, so that the commits of other runnable tasks share this force.
        tokio::task::yield_now().await;
        drop(linger);
        outcome_of(durable).await.map(Applying).map_err(|error| self.log_failed(&error))
    }

    fn check_generations(&self, parts: &[Part]) -> Result<(), MqError> {
        if self.ended.is_cancelled() {
            return Err(MqError::unknown_outcome());
        }
        if parts.iter().any(|part| part.connected.is_retired()) {
            return Err(MqError::new(Reason::BACKED_OUT, "a structure that the unit of work used has failed"));
        }
        Ok(())
    }

    /// Forces the log and reads the fence. Returns the position before which every record is committed.
    pub async fn force(&self) -> Result<Rba, MqError> {
        Ok(self.force_past(0).await?.end)
    }

    /// Like [`force`](Self::force), and every unit after that position gets an LRSN above `cut` (storage rule 22).
    pub async fn force_past(&self, cut: Lrsn) -> Result<Appended, MqError> {
        self.log.force_past(cut).await.map_err(|error| self.log_failed(&error))
    }

    /// Closes the current log file, and returns the position at which it ends.
    pub async fn switch_log(&self) -> Result<Rba, MqError> {
        Ok(self.log.switch().await.map_err(|error| self.log_failed(&error))?.end)
    }

    /// Moves a structure's watermark up to the end of the log, so that an idle structure does not hold the log back.
    pub fn advance_watermark(&self, connected: &Arc<ConnectedStructure>) {
        let sequencer = self.log.sequencer();
        let (work, epoch) = (Work::new(connected, Vec::new()), self.epoch);
        let apply = move |outcome: Result<_, _>| drop(outcome.map(|record| work.apply(epoch, record)));
        if let Ok(record) = sequencer.append_nothing(apply) {
            connected.predecessor.store(record.end, Ordering::Relaxed);
        }
    }

    /// A failed force ends the epoch: only its seal can tell which records count.
    pub(super) fn log_failed(&self, error: &qlog::Error) -> MqError {
        self.end(error.to_string());
        MqError::unknown_outcome()
    }
}

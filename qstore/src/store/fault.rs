//! Failures on which a call is retried: a stale definition, a shut list, a structure being rebuilt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cfstruct::Refusal;
use futures_util::future::BoxFuture;
use mqwire::Reason;

use super::{Binding, Queue, Store, temporary};
use crate::error::MqError;

/// How long one call goes on trying.
const TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(10);

/// Why one attempt at a call failed.
pub enum Fault {
    /// A retry would not help: the call fails with this error.
    Final(MqError),
    /// The queue's definition has changed (storage rule 19).
    Stale(Binding),
    /// The queue's list is shut for a change, which may have been abandoned.
    Shut(cfstruct::ListRef),
    /// The structure has failed or is busy with a recovery, so the call should try again shortly.
    Unsettled,
}

impl From<MqError> for Fault {
    fn from(error: MqError) -> Self {
        Self::Final(error)
    }
}

/// For operations that name no list.
impl From<cfstruct::Error> for Fault {
    fn from(error: cfstruct::Error) -> Self {
        match error {
            cfstruct::Error::Failed | cfstruct::Error::Refused(Refusal::Busy) => Self::Unsettled,
            other => MqError::new(Reason::UNEXPECTED_ERROR, other.to_string()).into(),
        }
    }
}

impl Queue {
    /// Converts the error of an operation on this queue's list.
    pub fn fault(&self, error: cfstruct::Error) -> Fault {
        let name = &self.object.name;
        let refuse = |reason, detail: String| Fault::Final(MqError::new(reason, detail));
        match error {
            cfstruct::Error::Refused(Refusal::Stale) => Fault::Stale(self.binding.clone()),
            cfstruct::Error::Refused(Refusal::Closed) => Fault::Shut(self.list),
            cfstruct::Error::Refused(Refusal::Deleted) => MqError::deleted(&self.object).into(),
            cfstruct::Error::Refused(Refusal::InUse) => {
                refuse(Reason::OBJECT_IN_USE, format!("queue {name} is in use"))
            }
            cfstruct::Error::Refused(Refusal::NotEmpty) => {
                refuse(Reason::Q_NOT_EMPTY, format!("queue {name} holds messages, committed or not"))
            }
            cfstruct::Error::Refused(Refusal::ListFull) => {
                refuse(Reason::Q_FULL, format!("queue {name} is at its MAXDEPTH({})", self.object.queue().max_depth))
            }
            other => other.into(),
        }
    }
}

/// The retry state of one call.
#[derive(Default)]
pub struct Retries {
    first_fault: Option<Instant>,
}

impl Retries {
    /// Removes the cause of `fault` before the next attempt, or returns the error with which the call fails.
    ///
    /// The future is boxed because it is recursive: the remedy may itself be a call that retries.
    pub fn prepare_retry<'a>(&'a mut self, store: &'a Arc<Store>, fault: Fault) -> BoxFuture<'a, Result<(), MqError>> {
        Box::pin(self.remove_cause(store, fault))
    }

    async fn remove_cause(&mut self, store: &Arc<Store>, fault: Fault) -> Result<(), MqError> {
        let again = self.first_fault.is_some();
        match fault {
            Fault::Final(error) => return Err(error),
            _ if store.ended.is_cancelled() => return Err(MqError::unknown_outcome()),
            _ if self.first_fault.get_or_insert_with(Instant::now).elapsed() > TIMEOUT => {
                return Err(MqError::new(Reason::CF_STRUC_IN_USE, "the structure is still recovering"));
            }
            Fault::Stale(Binding::Defined(_)) => drop(store.refresh().await?),
            Fault::Stale(Binding::Temporary(latest)) => {
                let old = latest.lock().clone();
                let found = temporary::find(store, &old.name).await?;
                *latest.lock() = found.filter(|found| found.id == old.id).ok_or_else(|| MqError::deleted(&old))?;
            }
            Fault::Shut(list) => store.reopen(list).await?,
            Fault::Unsettled => {}
        }
        if again {
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }
}

/// Evaluates an attempt, which gives a `Result<T, Fault>`, until it succeeds, fails with a final error or times out.
#[macro_export]
macro_rules! retrying {
    ($store:expr, $attempt:expr) => {{
        let mut retries = $crate::Retries::default();
        loop {
            let fault = match $attempt {
                Ok(done) => break Ok::<_, $crate::MqError>(done),
                Err(fault) => fault,
            };
            if let Err(error) = retries.prepare_retry($store, fault).await {
                break Err(error);
            }
        }
    }};
}

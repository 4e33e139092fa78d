//! Makes a call again once the cause of its [`Fault`] has passed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use mqwire::Reason;

use super::{Binding, Fault, Store, temporary_definition};
use crate::error::MqError;

/// How long one call goes on trying.
const TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(10);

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
                match temporary_definition::find(store, &old.name).await {
                    Ok(Some(found)) if found.id == old.id => *latest.lock() = found,
                    Ok(_) => return Err(MqError::deleted(&old)),
                    Err(Fault::Final(error)) => return Err(error),
                    // The next attempt finds the definition stale again.
                    Err(_) => {}
                }
            }
            Fault::Shut(list) => store.reopen(list).await?,
            Fault::Stale(Binding::Managed(_)) | Fault::Unsettled => {}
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

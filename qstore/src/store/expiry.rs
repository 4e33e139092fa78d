//! Discarding expired messages, each in one unit with its report (storage rule 6).

use std::sync::Arc;

use cfstruct::Header;
use futures_util::future::BoxFuture;

use super::purge::PURGE_STEP;
use super::unit::Hold;
use super::{ConnectedStructure, Fault, Message, Store, Unit, read};
use crate::error::MqError;

/// A unit is committed once its reports have this many bytes, so that none is refused for the size of the others.
const REPORTED_BYTES: u64 = 16 << 20;

/// Adds to a unit the report of a message's expiry.
pub type Reporter = for<'a> fn(&'a Arc<Store>, &'a mut Unit, &'a Message) -> BoxFuture<'a, Result<(), MqError>>;

impl Store {
    /// Discards every message of a structure that has expired.
    pub async fn discard_expired(self: &Arc<Self>, connected: &Arc<ConnectedStructure>) -> Result<(), Fault> {
        loop {
            let headers = connected.link.take_expired(PURGE_STEP).await?;
            self.expire(connected, &headers).await?;
            if headers.len() < PURGE_STEP as usize {
                return Ok(());
            }
        }
    }

    /// Commits the gets of expired entries that this epoch has just locked.
    pub(super) async fn expire(
        self: &Arc<Self>,
        connected: &Arc<ConnectedStructure>,
        headers: &[Header],
    ) -> Result<(), Fault> {
        if !headers.iter().any(|header| header.reports_expiry) {
            return self.discard(connected, headers).await;
        }
        let held = headers.iter().map(|header| (*header, Hold::new(connected, header))).collect();
        // In a task of its own, because a put that is cancelled midway leaves its entry held. The caller may be
        // cancelled when its structure fails, and the report may be going to another structure.
        let task = tokio::spawn(self.clone().expire_reporting(connected.clone(), held));
        task.await.unwrap_or(Err(Fault::Unsettled))
    }

    async fn expire_reporting(
        self: Arc<Self>,
        connected: Arc<ConnectedStructure>,
        held: Vec<(Header, Hold)>,
    ) -> Result<(), Fault> {
        let (mut unit, mut outcome) = (Unit::default(), Ok(()));
        for (header, hold) in held {
            if header.reports_expiry
                && let Some(entry) = connected.link.entry(header.id).await?
            {
                match read(&connected, entry).await {
                    Ok(Some(message)) => (self.report_expiry)(&self, &mut unit, &message).await?,
                    Ok(None) => {}
                    // Its data set is unavailable. Leave this message for later, and go on with the others.
                    Err(fault) => {
                        outcome = Err(fault);
                        continue;
                    }
                }
            }
            unit.adopt(hold);
            if unit.put_bytes >= REPORTED_BYTES {
                self.commit_alone(std::mem::take(&mut unit)).await?;
            }
        }
        self.commit_alone(unit).await.and(outcome)
    }
}

//! This member's copy of all the subscriptions. It is brought up to date before each use (storage rule 35).

use std::sync::Arc;

use bytes::Bytes;
use cfstruct::{Entry, Header, ListId};
use mqwire::Reason;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use qcatalog::{Subscription, SubscriptionKey, SubscriptionRecord, Subscriptions};

use super::version::{UnknownFormat, take_version};
use super::{ConnectedStructure, Fault, Message, read};
use crate::error::MqError;

const RECORD_VERSION: u8 = 1;

#[derive(Default)]
pub(super) struct SubscriptionCache {
    subscriptions: RwLock<Subscriptions>,
    /// The generation that was copied, and how many of its changes the copy has.
    position: Mutex<(u32, u64)>,
    catching_up: tokio::sync::Mutex<()>,
}

impl SubscriptionCache {
    pub fn read(&self) -> RwLockReadGuard<'_, Subscriptions> {
        self.subscriptions.read()
    }

    /// Gives the copy every change that was committed before this call.
    pub async fn catch_up(&self, connected: &Arc<ConnectedStructure>) -> Result<(), Fault> {
        let wanted = (connected.generation.number, connected.link.change_count().await?);
        if *self.position.lock() >= wanted {
            return Ok(());
        }
        Box::pin(self.advance_to(connected, wanted)).await
    }

    async fn advance_to(&self, connected: &Arc<ConnectedStructure>, wanted: (u32, u64)) -> Result<(), Fault> {
        let _turn = self.catching_up.lock().await;
        loop {
            let (generation, seen) = *self.position.lock();
            if (generation, seen) >= wanted {
                return Ok(());
            }
            let (keys, records) =
                if generation == wanted.0 { connected.link.changes(seen).await? } else { Default::default() };
            if keys.is_empty() {
                self.reload(connected).await?;
                continue;
            }
            let records = decode_all(connected, records).await?;
            let mut subscriptions = self.subscriptions.write();
            keys.iter().for_each(|key| subscriptions.remove(key));
            records.into_iter().for_each(|(key, subscription)| subscriptions.insert(key, subscription));
            *self.position.lock() = (generation, seen + keys.len() as u64);
        }
    }

    /// Reads every record. A change that is made meanwhile comes after the new position, and so is read again.
    async fn reload(&self, connected: &Arc<ConnectedStructure>) -> Result<(), Fault> {
        let position = (connected.generation.number, connected.link.change_count().await?);
        let (mut all, mut next) = (Subscriptions::default(), Some(Bytes::new()));
        while let Some(after) = next {
            let records;
            (records, next) = connected.link.subscriptions(after).await?;
            for (key, subscription) in decode_all(connected, records).await? {
                all.insert(key, subscription);
            }
        }
        let _old = std::mem::replace(&mut *self.subscriptions.write(), all);
        *self.position.lock() = position;
        Ok(())
    }
}

async fn decode_all(
    connected: &Arc<ConnectedStructure>,
    records: Vec<Entry>,
) -> Result<Vec<(SubscriptionKey, Arc<Subscription>)>, Fault> {
    let mut all = Vec::with_capacity(records.len());
    for record in records {
        all.push((record.header.msg_id, decode(connected, record).await?));
    }
    Ok(all)
}

pub(super) async fn decode(connected: &Arc<ConnectedStructure>, record: Entry) -> Result<Arc<Subscription>, Fault> {
    let Message { mut descriptor, body, .. } = read(connected, record).await?.ok_or(Fault::Unsettled)?;
    let parse = || Subscription::new(serde_json::from_slice(&body).ok()?).ok();
    let parsed = take_version(&mut descriptor, RECORD_VERSION).and_then(|_| parse().ok_or(UnknownFormat::Malformed));
    let unreadable = |why| MqError::new(Reason::OBJECT_LEVEL_INCOMPATIBLE, format!("a subscription's record {why}"));
    Ok(Arc::new(parsed.map_err(unreadable)?))
}

pub(super) fn encode(record: &SubscriptionRecord) -> Message {
    let mut header = Header { list: ListId::SUBSCRIPTIONS, ..Header::default() };
    header.correl_id[..8].copy_from_slice(&record.list.to_be_bytes());
    let body = serde_json::json!(record).to_string().into();
    Message { header, data_set: None, descriptor: Bytes::from_static(&[RECORD_VERSION]), body }
}

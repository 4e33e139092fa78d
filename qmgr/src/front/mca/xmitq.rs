//! Opens a sending channel's transmission queue exclusively, and resolves batches in doubt.

use std::sync::Arc;
use std::time::Duration;

use cfstruct::{OpenMode, Search};
use mqsc::Attr;
use mqwire::Reason;
use qcatalog::Object;
use qcatalog::channels::transmission_queue;
use qstore::{Binding, Fault, Found, GetBatch, MqError, Open, Queue, Store, Tag, Unit, retrying};

use super::end::End;
use crate::member::Member;
use crate::member::message_channels::Instance;
use crate::sync_record::{self, SyncRecord};

/// How long a start, or RESOLVE CHANNEL, waits for the channel's last instance to end.
const START_TIMEOUT: Duration = Duration::from_secs(1);
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(6);

/// A transmission queue that is open for one instance alone.
pub(super) struct TransmissionQueue {
    store: Arc<Store>,
    binding: Binding,
    open: Open,
    lock: Tag,
    /// The sync record of an unconfirmed batch, if the channel is in doubt.
    pub in_doubt: Option<SyncRecord>,
}

impl TransmissionQueue {
    pub async fn open(member: &Member, instance: &Instance, channel: &Object) -> Result<Self, End> {
        let (store, catalog, name) = (&member.store, member.catalog(), channel.attrs.text(Attr::Xmitq));
        let queue = transmission_queue(&catalog, channel).filter(|queue| queue.queue().is_transmission);
        let unfit = || MqError::new(Reason::UNKNOWN_XMIT_Q, format!("{name} is no local queue with USAGE(XMITQ)"));
        let queue = queue.ok_or_else(unfit)?;
        let lock = sync_record::lock(store, &channel.name, instance.owner(), None, START_TIMEOUT).await?;
        let binding = Binding::to(queue.clone());
        let mode = OpenMode { input: true, exclusive: true, ..OpenMode::default() };
        let open = retrying!(store, store.open_handle(&store.queue(&store.catalog(), &binding)?, mode).await)?;
        let mut xmitq = Self { store: store.clone(), binding, open, lock, in_doubt: None };
        match find_doubt(store, instance, queue).await {
            Ok(doubt) => xmitq.in_doubt = doubt,
            Err(error) => {
                xmitq.close().await;
                return Err(error.into());
            }
        }
        Ok(xmitq)
    }

    /// The queue, as it is defined now.
    pub fn queue(&self) -> Result<Queue, MqError> {
        let queue = self.store.queue(&self.store.catalog(), &self.binding)?;
        if !queue.object.queue().get_enabled {
            return Err(MqError::new(Reason::GET_INHIBITED, format!("queue {} has GET(DISABLED)", queue.object.name)));
        }
        Ok(queue)
    }

    pub async fn close(self) {
        self.store.structures.close(self.open).await;
        self.lock.release().await;
    }
}

/// The channel's in-doubt sync record, if any. Fails if another channel is in doubt about messages on this queue.
async fn find_doubt(store: &Arc<Store>, instance: &Instance, queue: &Object) -> Result<Option<SyncRecord>, MqError> {
    let is_own =
        |saved: &SyncRecord| saved.channel == instance.channel.name && saved.member.as_deref() == instance.owner();
    let mut own = None;
    for listed in SyncRecord::all(store).await? {
        if !listed.sends || !is_own(&listed) && listed.queue != queue.name {
            continue;
        }
        let saved = listed.reload(store).await?;
        match &saved.doubt {
            Some(_) if is_own(&saved) => {
                own = Some(saved.clone());
                instance.progress.lock().saved = saved;
            }
            Some(doubt) if doubt.queue == queue.id => return Err(in_doubt(&saved, queue)),
            _ => {}
        }
    }
    Ok(own)
}

/// Fails if a channel is in doubt about messages on `queue`. It identifies them by entry id, so they must not be moved.
pub async fn require_no_doubt(store: &Store, queue: &Object) -> Result<(), MqError> {
    if !queue.queue().is_transmission {
        return Ok(());
    }
    let is_about_it = |saved: &&SyncRecord| saved.doubt.as_ref().is_some_and(|doubt| doubt.queue == queue.id);
    SyncRecord::all(store).await?.iter().find(is_about_it).map_or(Ok(()), |saved| Err(in_doubt(saved, queue)))
}

fn in_doubt(SyncRecord { channel, .. }: &SyncRecord, Object { name, .. }: &Object) -> MqError {
    let detail = format!("channel {channel} is in doubt about messages on {name}: start it, or use RESOLVE CHANNEL");
    MqError::new(Reason::OBJECT_IN_USE, detail)
}

/// Resolves a batch in doubt. If it arrived, its messages are removed in the unit of work that updates the sync record.
pub(super) async fn settle(store: &Arc<Store>, saved: &SyncRecord, has_arrived: bool) -> Result<SyncRecord, MqError> {
    retrying!(store, try_settle(store, saved, has_arrived).await)
}

async fn try_settle(store: &Arc<Store>, saved: &SyncRecord, has_arrived: bool) -> Result<SyncRecord, Fault> {
    let (catalog, mut unit) = (store.catalog(), Unit::default());
    if let Some(doubt) = saved.doubt.as_ref().filter(|_| has_arrived)
        && let Some(queue) = catalog.by_id(doubt.queue)
    {
        let queue = store.queue(&catalog, &Binding::to(queue.clone()))?;
        let connected = store.structure(&queue.structure_ref).await?;
        for &id in &doubt.entries {
            let search = Search { entry: Some(id), lock_below: u32::MAX.into(), ..Search::default() };
            match store.get(&queue, &search, &mut GetBatch::default()).await? {
                Some(Found { hold: Some(hold), .. }) => unit.adopt(hold),
                // Another unit of work has the entry locked, and may yet back out.
                _ if connected.exists(id).await? => return Err(Fault::Unsettled),
                _ => {}
            }
        }
    }
    let resolved = saved.resolved(has_arrived);
    unit.absorb(resolved.stage(store).await?);
    crashpoint::at("channel.resolving");
    store.commit_alone(unit).await.map(|()| resolved)
}

/// RESOLVE CHANNEL. Returns how many messages were in doubt, or `None` if the channel no longer is.
pub async fn resolve(store: &Arc<Store>, listed: SyncRecord, has_arrived: bool) -> Result<Option<u32>, MqError> {
    let lock = sync_record::lock(store, &listed.channel, listed.member.as_deref(), None, RESOLVE_TIMEOUT).await?;
    let resolving = async {
        let saved = listed.reload(store).await?;
        let Some(doubt) = &saved.doubt else { return Ok(None) };
        settle(store, &saved, has_arrived).await.map(|_| Some(doubt.messages))
    };
    let outcome = resolving.await;
    lock.release().await;
    outcome
}

//! Removes the subscriptions that have expired or have lost their last subscriber, and the managed queues that removed
//! ones leave behind (storage rule 35). So a member or a connection that ends needs to tidy nothing itself. It also
//! removes the retained publications that have lost a race (storage rule 36).

use std::convert::Infallible;
use std::sync::Arc;

use cfstruct::IdleList;
use futures_util::future::join_all;
use mqsc::{Attrs, Disposition, ObjectType};
use qcatalog::{Object, Subscription};

use super::{ErrorLogOnce, HOUSEKEEPING_INTERVAL};
use crate::store::subscriptions::{key_of, lock, read_in, remove};
use crate::store::temporary::ADOPTION_TIME;
use crate::store::{Binding, ConnectedStructure, Fault, Store, now_ms};

pub(super) async fn sweep(store: &Arc<Store>, connected: &Arc<ConnectedStructure>) -> Infallible {
    let (mut errors, mut has_more) = (ErrorLogOnce::about("remove subscriptions that have ended"), false);
    loop {
        if !std::mem::take(&mut has_more) {
            tokio::time::sleep(HOUSEKEEPING_INTERVAL).await;
        }
        if store.is_oldest(&store.view().records) {
            let swept = sweep_once(store, connected).await;
            has_more = matches!(swept, Ok(true));
            errors.note(swept.map(drop).map_err(Into::into));
        }
    }
}

/// Returns whether there is more to discard. Each queue gets one step, so that a deep one holds up no other.
async fn sweep_once(store: &Arc<Store>, connected: &Arc<ConnectedStructure>) -> Result<bool, Fault> {
    for expired in read_in(store, connected, |all| all.expired(now_ms()).cloned().collect::<Vec<_>>()).await? {
        let locked = lock(store, key_of(&expired.record)).await?;
        if locked.current().is_none() {
            locked.remove(store).await?;
        }
    }
    let (replaced, mut has_more) = connected.link.take_replaced().await?;
    if !replaced.is_empty() {
        store.discard(connected, &replaced).await?;
    }
    let mut skipped = 0;
    loop {
        // Read the lists first: one that has no record afterwards, and had no subscriber then, will never have either.
        let (lists, is_last) = connected.link.idle_lists(skipped).await?;
        let of_list = |list: &IdleList, all: &qcatalog::Subscriptions| all.by_list(list.id.0).cloned();
        let owners: Vec<_> = read_in(store, connected, |all| lists.iter().map(|it| of_list(it, all)).collect()).await?;
        let steps: Vec<_> = lists.iter().zip(owners).map(|(list, owner)| step(store, connected, list, owner)).collect();
        for outcome in join_all(steps).await {
            let outcome = outcome?;
            skipped += u32::from(outcome != Step::Done);
            has_more |= outcome == Step::Purging;
        }
        if is_last {
            return Ok(has_more);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// The list's mark is gone.
    Done,
    Waiting,
    Purging,
}

async fn step(
    store: &Arc<Store>,
    connected: &ConnectedStructure,
    list: &IdleList,
    owner: Option<Arc<Subscription>>,
) -> Result<Step, Fault> {
    let drops = match owner.as_ref().map(|subscription| &subscription.record) {
        Some(record) if record.is_durable() => false,
        Some(record) if record.awaits_reconnection && list.idle_for < ADOPTION_TIME => return Ok(Step::Waiting),
        // Its removal marks the list again.
        Some(record) => return Ok(remove(store, record, 0).await.map(|_| Step::Done)?),
        // So does the close of each handle.
        None if list.handles > 0 => false,
        None => {
            let mut queue = Object::new(ObjectType::QLocal, String::new(), Disposition::Shared, Attrs::default());
            queue.id = list.id.0;
            if store.purge_step(&store.queue(&store.catalog(), &Binding::to(Arc::new(queue)))?, u64::MAX).await? > 0 {
                return Ok(Step::Purging);
            }
            true
        }
    };
    Ok(if connected.link.unmark(list, drops).await? { Step::Done } else { Step::Waiting })
}

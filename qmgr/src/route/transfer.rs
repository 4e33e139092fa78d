//! Moving messages between local queues as they are. Each message's get and put are in one unit of work, so a move
//! that stops midway loses and repeats none.

use std::sync::Arc;

use qstore::{Binding, Fault, Store, Unit};

use super::{Delivery, Path, QueueEvent, deliver, raise_if_due};

/// A unit of work ends after this many messages, or once it has this many bytes.
const STEP: (u64, usize) = (100, 8 << 20);

/// Moves up to `most` messages in one unit of work, and returns how many. A message that the target refuses ends the
/// unit early, and is an error only if it is the first.
pub async fn move_some(store: &Arc<Store>, [from, to]: &[Binding; 2], most: u64) -> Result<u64, Fault> {
    let catalog = store.catalog();
    let (source, target) = (store.queue(&catalog, from)?, Path::to(store.queue(&catalog, to)?));
    let (mut unit, mut count, mut bytes) = (Unit::default(), 0, 0);
    while count < most.min(STEP.0) && bytes < STEP.1 {
        let Some((message, hold)) = store.take(&source).await? else { break };
        let length = message.body.len();
        // Add the get before the put, so that a message can move within a structure that is full.
        unit.adopt_marked_get(hold);
        let outcome = match Delivery::admit_moved(&target, message) {
            Ok(delivery) => {
                deliver(store, Some(&mut unit), &target, &mut [delivery]).await.map_err(|refused| refused.fault)
            }
            Err(error) => Err(error.into()),
        };
        if let Err(fault) = outcome {
            unit.release_marked_get().await;
            if count == 0 {
                return Err(fault);
            }
            break;
        }
        (count, bytes) = (count + 1, bytes + length);
    }
    store.commit_alone(unit).await?;
    if count > 0 {
        raise_if_due(store, &source, QueueEvent::Low).await;
    }
    Ok(count)
}

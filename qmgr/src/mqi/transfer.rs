//! Moving messages between local queues as they are. Each message's get and put are in one unit of work, so a move
//! that stops midway loses and repeats none.

use std::sync::Arc;

use mqsc::Attr;
use mqwire::Reason;
use mqwire::constants::priority;

use super::descriptor;
use crate::MqError;
use crate::store::{Binding, Fault, Store, Unit};

/// A unit of work ends after this many messages, or once it has this many bytes.
const STEP: (u64, usize) = (100, 8 << 20);

/// Moves up to `most` messages in one unit of work, and returns how many. One that cannot go ends the unit, and fails
/// the next step.
pub(crate) async fn move_some(store: &Arc<Store>, [from, to]: &[Binding; 2], most: u64) -> Result<u64, Fault> {
    let catalog = store.catalog();
    let (source, target) = (store.queue(&catalog, from)?, store.queue(&catalog, to)?);
    let (attrs, mut unit, mut count, mut bytes) = (&target.object.attrs, Unit::default(), 0, 0);
    while count < most.min(STEP.0) && bytes < STEP.1 {
        let Some((mut message, hold)) = store.take(&source).await? else { break };
        let length = message.body.len();
        let own_priority = || descriptor::to_md(&message, 0).map_or(0, |md| md.priority);
        let queued_at =
            if attrs.text(Attr::Msgdlvsq) == "FIFO" { attrs.int(Attr::Defprty) as i32 } else { own_priority() };
        (message.header.rank, message.data_set) = ((priority::MAX - queued_at.clamp(0, priority::MAX)) as u8, None);
        // The get counts first, so that a message can move within a structure that is full.
        unit.adopt_spared(hold);
        let put = match attrs.int(Attr::Maxmsgl) {
            limit if length as i64 > limit => {
                let detail = format!("{} has MAXMSGL({limit}), and a message has {length} bytes", target.object.name);
                Err(MqError::new(Reason::MSG_TOO_BIG_FOR_Q, detail).into())
            }
            _ => store.put(&mut unit, &target, message).await,
        };
        if let Err(fault) = put {
            unit.release_spared().await;
            if count == 0 {
                return Err(fault);
            }
            break;
        }
        (count, bytes) = (count + 1, bytes + length);
    }
    store.commit_alone(unit).await.map(|()| count)
}

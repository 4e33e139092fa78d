//! Joining the group as a new epoch of a member, standing by for a member, and leaving (storage rules 10 and 23).

mod join;
mod standby;
mod startup;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

pub use self::join::{Epoch, Membership};
pub use self::standby::{StandbyPorts, take_over};
pub use self::startup::{
    seal_predecessors, until_predecessors_are_settled, until_recovered, until_structures_are_back,
};
use crate::store::Store;

/// How long a member that leaves waits for its log, and for its checkpoint.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(10);

/// The name of this host, which tells instances apart.
pub fn host_name() -> String {
    let name = nix::unistd::gethostname().ok().and_then(|name| name.into_string().ok());
    name.filter(|name| !name.is_empty()).unwrap_or_else(|| "localhost".to_owned())
}

/// Ends the epoch. If its log is sound the member seals it itself, so peers need not wait to find it dead.
pub async fn leave(store: &Arc<Store>) {
    store.end("it was stopped");
    if let Ok(Ok(end)) = timeout(LEAVE_TIMEOUT, store.force()).await
        && let Err(error) = store.db2.stop_cleanly(store.epoch, end).await
    {
        tracing::warn!("{} could not record that it has stopped, so its peers will recover it: {error}", store.member);
    }
    // The oldest member's checkpoint may lag, and this may be the last member. The next to run reports any write error.
    let _ = timeout(LEAVE_TIMEOUT, crate::checkpoint::write(store)).await;
}

//! Keeps track of each channel's sockets, for MAXINST and MAXINSTC and for commands.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::activity::ClientInstance;

/// The number of running instances, for each channel and client address that has any.
type Counts = Arc<Mutex<HashMap<(String, IpAddr), usize>>>;

/// The running instances of a member's channels, on all of its ports.
#[derive(Default)]
pub struct Instances {
    counts: Counts,
    /// The instances that have negotiated with their clients, oldest first. Ended ones are removed at the next add.
    activities: Mutex<Vec<Weak<ClientInstance>>>,
}

/// One running instance, counted until it is dropped.
pub(crate) struct Instance {
    counts: Counts,
    key: (String, IpAddr),
}

impl Instances {
    pub fn running(&self) -> Vec<Arc<ClientInstance>> {
        self.activities.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Adds an instance to the list, where it shows until the returned `Arc` and its clones are dropped.
    pub(crate) fn list(&self, activity: ClientInstance) -> Arc<ClientInstance> {
        let (activity, mut all) = (Arc::new(activity), self.activities.lock());
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&activity));
        activity
    }

    /// Counts one more instance, or names the limit that forbids it.
    pub(crate) fn start(
        &self,
        channel: &str,
        client: IpAddr,
        max_total: usize,
        max_per_client: usize,
        max_of_all_channels: usize,
    ) -> Result<Instance, &'static str> {
        let mut counts = self.counts.lock();
        if counts.values().sum::<usize>() >= max_of_all_channels {
            return Err("the member's limit, `connections` in [limits]");
        }
        let of_channel = counts.iter().filter(|((name, _), _)| name == channel);
        if of_channel.map(|(_, count)| count).sum::<usize>() >= max_total {
            return Err("its MAXINST");
        }
        let key = (channel.to_owned(), client);
        if counts.get(&key).copied().unwrap_or(0) >= max_per_client {
            return Err("its MAXINSTC");
        }
        *counts.entry(key.clone()).or_default() += 1;
        Ok(Instance { counts: Arc::clone(&self.counts), key })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        match counts.get_mut(&self.key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = counts.remove(&self.key),
        }
    }
}

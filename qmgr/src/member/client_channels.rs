//! Keeps track of each channel's sockets, for MAXINST and MAXINSTC and for commands.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::activity::ClientInstance;

type Counts = Arc<Mutex<HashMap<String, ChannelCounts>>>;

/// The running instances of a member's channels, on all of its ports.
#[derive(Default)]
pub(crate) struct Instances {
    counts: Counts,
    /// The instances that have negotiated with their clients, oldest first. Ended ones are removed at the next add.
    activities: Mutex<Vec<Weak<ClientInstance>>>,
}

#[derive(Default)]
struct ChannelCounts {
    total: usize,
    by_client: HashMap<IpAddr, usize>,
}

/// One running instance, counted until it is dropped.
pub(crate) struct Instance {
    counts: Counts,
    channel: String,
    client: IpAddr,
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
        let mut channels = self.counts.lock();
        if channels.values().map(|counts| counts.total).sum::<usize>() >= max_of_all_channels {
            return Err("the member's limit, `connections` in [limits]");
        }
        let running = channels.get(channel);
        if running.map_or(0, |counts| counts.total) >= max_total {
            return Err("its MAXINST");
        }
        if running.and_then(|counts| counts.by_client.get(&client).copied()).unwrap_or(0) >= max_per_client {
            return Err("its MAXINSTC");
        }
        let counts = channels.entry(channel.to_owned()).or_default();
        counts.total += 1;
        *counts.by_client.entry(client).or_default() += 1;
        Ok(Instance { counts: Arc::clone(&self.counts), channel: channel.to_owned(), client })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let mut channels = self.counts.lock();
        let Some(counts) = channels.get_mut(&self.channel) else { return };
        counts.total -= 1;
        match counts.by_client.get_mut(&self.client) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.by_client.remove(&self.client)),
        }
        if counts.total == 0 {
            channels.remove(&self.channel);
        }
    }
}

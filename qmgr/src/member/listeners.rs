//! The ports that commands open, beside the two that `sysplex.toml` gives a member. They last no longer than its epoch.

use std::net::SocketAddr;

use chrono::{DateTime, Utc};
use mqsc::Attrs;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use crate::member::Port;

/// A member's started listeners.
#[derive(Default)]
pub(crate) struct Listeners {
    /// Each has the task that accepts its clients, unless its port is open anyway.
    running: Mutex<Vec<(Listening, Option<JoinHandle<()>>)>>,
    tasks: TaskTracker,
}

/// A listener that has been started.
#[derive(Clone)]
pub(crate) struct Listening {
    /// Its object's name, or blank if it has none.
    pub name: String,
    /// Its object's attributes when it started.
    pub attrs: Attrs,
    pub address: SocketAddr,
    pub port: Port,
    pub started: DateTime<Utc>,
}

impl Listeners {
    pub fn running(&self) -> Vec<Listening> {
        self.running.lock().iter().map(|(listening, _)| listening.clone()).collect()
    }

    /// Runs `serve`, which accepts a listener's clients, until the listener is stopped or the member is.
    pub fn start(&self, listening: Listening, serve: impl Future<Output = ()> + Send + 'static) {
        let task = self.tasks.spawn(serve);
        self.running.lock().push((listening, Some(task)));
    }

    /// Counts a listener as running on a port that the member has open anyway.
    pub fn adopt(&self, listening: Listening) {
        self.running.lock().push((listening, None));
    }

    /// Closes the ports of those that `chosen` picks, and returns how many it did. Their clients stay connected.
    pub async fn stop(&self, chosen: impl Fn(&Listening) -> bool) -> usize {
        let stopped: Vec<_> = self.running.lock().extract_if(.., |(listening, _)| chosen(listening)).collect();
        let count = stopped.len();
        for task in stopped.into_iter().filter_map(|(_, task)| task) {
            task.abort();
            // Only then is the port free.
            let _ = task.await;
        }
        count
    }

    /// Returns when none is left, as happens once the member quiesces or ends.
    pub async fn finished(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

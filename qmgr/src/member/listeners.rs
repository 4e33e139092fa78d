//! The listeners that commands start, besides a member's ports in `sysplex.toml`. They end with the epoch.

use std::net::SocketAddr;

use chrono::{DateTime, Utc};
use mqsc::Attrs;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use crate::member::Port;

/// A member's started listeners.
#[derive(Default)]
pub struct Listeners {
    /// Each listener with its accept task, or with `None` if the member already listens on that port.
    running: Mutex<Vec<(Listening, Option<JoinHandle<()>>)>>,
    tasks: TaskTracker,
}

/// A listener that has been started.
#[derive(Clone)]
pub struct Listening {
    /// The name of its LISTENER object, or blank if it has none.
    pub name: String,
    /// The LISTENER object's attributes when the listener started.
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

    /// Records a listener as running on a port that the member already listens on.
    pub fn adopt(&self, listening: Listening) {
        self.running.lock().push((listening, None));
    }

    /// Stops the listeners that `chosen` selects, and returns how many. Their clients stay connected.
    pub async fn stop(&self, chosen: impl Fn(&Listening) -> bool) -> usize {
        let stopped: Vec<_> = self.running.lock().extract_if(.., |(listening, _)| chosen(listening)).collect();
        let count = stopped.len();
        for task in stopped.into_iter().filter_map(|(_, task)| task) {
            task.abort();
            // The port is free only once the aborted task has ended.
            let _ = task.await;
        }
        count
    }

    /// Waits until every accept task has ended, as they do when the member quiesces or its epoch ends.
    pub async fn finished(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

//! Triggering: puts a trigger message on an initiation queue when an application queue has messages and may have no
//! server.
//!
//! A member watches a queue while a trigger monitor has the initiation queue open through that member. It checks the
//! state of the queue instead of reacting to events, and starts afresh after any failure, so a trigger may be repeated
//! but is never lost for good. Applications' puts and gets never wait for triggering.

mod rule;
mod watcher;

use std::collections::HashMap;
use std::sync::Arc;

use qstore::{Store, View};
use tokio::task::JoinSet;
use tokio_util::sync::DropGuard;

use self::rule::Rule;
use self::watcher::Watcher;

/// Keeps a watcher on each queue that triggers, until the future is dropped.
pub(crate) async fn run(store: Arc<Store>) {
    let (mut views, mut tasks) = (store.views(), JoinSet::new());
    let mut watched = HashMap::<Rule, DropGuard>::new();
    let mut obstacles = HashMap::new();
    loop {
        let view = views.borrow_and_update().clone();
        let (mut before, last_logged) = (std::mem::take(&mut watched), std::mem::take(&mut obstacles));
        let owed = view.running.triggers_owed.iter().filter_map(|&id| view.catalog.by_id(id));
        for queue in view.catalog.triggered_queues().chain(owed.filter(|queue| !queue.queue().trigger_enabled)) {
            match Rule::of(&view, &store.member, queue) {
                Ok(None) => {}
                Ok(Some(rule)) => {
                    let stop = before.remove(&rule).unwrap_or_else(|| {
                        let stop = store.ended().child_token();
                        tasks.spawn(Watcher::new(&store, rule).run(stop.clone()));
                        stop.drop_guard()
                    });
                    watched.insert(rule, stop);
                }
                Err(obstacle) => {
                    if last_logged.get(&queue.id) != Some(&obstacle) {
                        tracing::info!("queue {} has TRIGGER, but will not trigger while {obstacle}", queue.name);
                    }
                    obstacles.insert(queue.id, obstacle);
                }
            }
        }
        drop(before);
        let is_unchanged = |now: &View| {
            now.catalog.version == view.catalog.version && now.running.triggers_owed == view.running.triggers_owed
        };
        while is_unchanged(&store.view()) {
            tokio::select! {
                _ = views.changed() => {}
                Some(Err(error)) = tasks.join_next() => store.end(format!("its triggering failed: {error}")),
            }
        }
    }
}

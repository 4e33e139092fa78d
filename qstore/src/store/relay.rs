//! Commands that one member hands to another through Postgres.

use db2shim::{Error, Withdrawn};
use serde_json::Value;

use super::Store;

/// Stores a command for another member's epoch to run, and returns the id with which to collect the answer.
pub async fn send(store: &Store, epoch: u32, command: &Value) -> Result<i64, Error> {
    store.db2.relay(epoch, command).await
}

pub async fn collect(store: &Store, id: i64) -> Result<Option<Value>, Error> {
    store.db2.collect_relayed(id).await
}

pub async fn withdraw(store: &Store, id: i64) -> Result<Withdrawn, Error> {
    store.db2.withdraw_relayed(id).await
}

/// Takes the commands that other members have left for this epoch.
pub async fn take(store: &Store) -> Result<Vec<(i64, Value)>, Error> {
    store.db2.take_relayed(store.epoch).await
}

pub async fn answer(store: &Store, id: i64, answer: &Value) -> Result<(), Error> {
    store.db2.answer_relayed(id, answer).await
}

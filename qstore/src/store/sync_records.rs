//! The sync records of message channels (storage rule 31). They are keyed records, in a system structure of
//! their own.

use std::sync::Arc;

use bytes::Bytes;
use cfstruct::{BranchKey, Entry, Header, Intent, ListId};

use super::keyed_records::lock;
use super::xa::headers_after;
use crate::error::MqError;
use crate::retrying;
use crate::store::{Fault, Message, Store, StructureRef, Unit, read};

const RECORDS: ListId = ListId(1);

/// The committed record with a key.
pub async fn find(store: &Arc<Store>, key: &BranchKey) -> Result<Option<Message>, MqError> {
    retrying!(store, try_find(store, key).await)
}

async fn try_find(store: &Store, key: &BranchKey) -> Result<Option<Message>, Fault> {
    let connected = store.structure(&StructureRef::Channels).await?;
    let Some(entry) = connected.link.find_branch(key, Intent::Look).await? else { return Ok(None) };
    Ok(Some(read(&connected, entry).await?.ok_or(Fault::Unsettled)?))
}

/// A unit that replaces the record with a key. It must be awaited to its end.
pub async fn replace(store: &Arc<Store>, key: BranchKey, descriptor: Bytes, body: Bytes) -> Result<Unit, Fault> {
    let record = Message { header: Header { list: RECORDS, ..Header::default() }, data_set: None, descriptor, body };
    lock(store, StructureRef::Channels, key).await?.replace(store, record).await
}

pub async fn delete(store: &Arc<Store>, key: &BranchKey) -> Result<(), MqError> {
    let delete = async || store.commit_alone(lock(store, StructureRef::Channels, *key).await?.unit).await;
    retrying!(store, delete().await)
}

/// The descriptor of every record, or of one that is about to replace it. It does not wait for a rebuild.
pub async fn descriptors(store: &Store) -> Result<Vec<Bytes>, MqError> {
    let entries = store
        .query_structure(&StructureRef::Channels, async |connected| headers_after(&connected, None, usize::MAX).await);
    let outline = |entry: Entry| Some(Message::outline(entry).ok()?.0.descriptor);
    Ok(entries.await?.into_iter().flatten().filter_map(outline).collect())
}

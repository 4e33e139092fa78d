//! The sync records of message channels (storage rule 31). They are stored like XA branch headers, in a system
//! structure of their own: a key has at most one record, and a caller waits for a record that an epoch holds.

use std::sync::Arc;

use bytes::Bytes;
use cfstruct::{BranchKey, Doubt, Entry, EntryId, Header, Intent, ListId, Refusal};
use mqwire::Reason;

use super::xa::headers_after;
use crate::error::MqError;
use crate::retrying;
use crate::store::offload::MAX_INLINE_BYTES;
use crate::store::unit::Hold;
use crate::store::{Fault, Message, Store, StructureRef, Unit, now_ms, read};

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
    let (connected, mut unit) = (store.structure(&StructureRef::Channels).await?, Unit::default());
    let old = connected.link.find_branch(&key, Intent::Take).await?.map(|entry| entry.header);
    if let Some(old) = &old {
        unit.adopt(Hold::new(&connected, old));
    }
    let header = Header {
        list: RECORDS,
        id: EntryId::new(store.epoch, store.next_serial()),
        msg_id: key,
        persistent: true,
        doubt: Some(Doubt::Branch),
        put_at_ms: now_ms(),
        ..Header::default()
    };
    let data_set = (body.len() > MAX_INLINE_BYTES).then_some(store.member_number);
    let message = Message { header, data_set, descriptor, body };
    let (mut entries, _pins) =
        store.entries_for(&connected, &StructureRef::Channels, std::slice::from_ref(&message)).await?;
    let entry = entries.remove(0);
    // The size limit applies only to a new record, so a channel that has run can always finish its batch.
    let (header, size) = (entry.header, old.is_none().then(|| StructureRef::Channels.size(&store.config)));
    match connected.link.add_branch(entry, old.map(|old| old.id), size).await {
        Err(cfstruct::Error::Refused(Refusal::StructureFull)) => {
            let (structure_ref, name) = (StructureRef::Channels, StructureRef::CHANNELS_NAME);
            let detail = format!("{structure_ref} is full: raise the size of {name} or Redis's maxmemory");
            return Err(MqError::new(Reason::STORAGE_MEDIUM_FULL, detail).into());
        }
        added => added?,
    }
    store.enlist(&mut unit, &connected, Message { header, ..message }).await?;
    Ok(unit)
}

pub async fn delete(store: &Arc<Store>, key: &BranchKey) -> Result<(), MqError> {
    retrying!(store, try_delete(store, key).await)
}

async fn try_delete(store: &Arc<Store>, key: &BranchKey) -> Result<(), Fault> {
    let (connected, mut unit) = (store.structure(&StructureRef::Channels).await?, Unit::default());
    let Some(record) = connected.link.find_branch(key, Intent::Take).await? else { return Ok(()) };
    unit.adopt(Hold::new(&connected, &record.header));
    store.commit_alone(unit).await
}

/// The descriptor of every record, or of one that is about to replace it. It does not wait for a rebuild.
pub async fn descriptors(store: &Store) -> Result<Vec<Bytes>, MqError> {
    let entries = store
        .query_structure(&StructureRef::Channels, async |connected| headers_after(&connected, None, usize::MAX).await);
    let outline = |entry: Entry| Some(Message::outline(entry).ok()?.0.descriptor);
    Ok(entries.await?.into_iter().flatten().filter_map(outline).collect())
}

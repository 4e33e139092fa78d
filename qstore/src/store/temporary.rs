//! Temporary queues, which are defined only in a structure and are visible through every member (storage rule 20).

use std::sync::Arc;
use std::time::Duration;

use cfstruct::{DefineMode, ListId, Owner, Refusal, Temporary};
use mqsc::Attrs;
use mqwire::Reason;
use qcatalog::Object;

use super::temporary_definition::{self, Definition, object, stored};
use super::{Binding, ConnectedStructure, Fault, Queue, Store, StructureRef, now_ms};
use crate::error::MqError;
use crate::retrying;

/// How long a queue or a subscription waits for its client to reconnect. IBM's client has made five attempts by then.
pub(crate) const ADOPTION_TIME: Duration = Duration::from_secs(30);

/// Ownership of a temporary queue. The owner must end it with [`release`].
#[must_use]
pub struct Ownership(ListId);

/// Creates a temporary queue. If it has a `reconnection_key`, it outlives a broken connection for [`ADOPTION_TIME`].
pub async fn create(
    store: &Arc<Store>,
    name: &str,
    attributes: Attrs,
    reconnection_key: Option<String>,
) -> Result<(Arc<Object>, Ownership), MqError> {
    let owner = new_owner(store, reconnection_key.is_some());
    let definition =
        Definition { member: store.member.clone(), created_ms: now_ms() as i64, attributes, reconnection_key };
    let temporary = stored(name, owner.id, 1, &definition);
    retrying!(store, try_create(store, &temporary, owner).await)?;
    let unreadable = || MqError::new(Reason::UNEXPECTED_ERROR, "a definition does not read back");
    Ok((object(temporary).ok_or_else(unreadable)?, Ownership(owner.id)))
}

async fn try_create(store: &Store, temporary: &Temporary, owner: Owner) -> Result<(), Fault> {
    let connected = store.structure(&StructureRef::Temporary).await?;
    match connected.link.define_temporary(temporary, DefineMode::Make(owner)).await {
        Err(cfstruct::Error::Refused(Refusal::InUse)) => {
            Err(MqError::new(Reason::OBJECT_ALREADY_EXISTS, format!("queue {} already exists", temporary.name)).into())
        }
        Err(error) => Err(error.into()),
        Ok(()) => store
            .structures
            .remember(&connected, |opens| opens.temporaries.insert(owner.id, (temporary.clone(), owner))),
    }
}

/// Adopts a temporary queue and its messages if `is_claimant` accepts its reconnection key. `next_key` replaces that.
pub async fn adopt(
    store: &Arc<Store>,
    binding: &Binding,
    is_claimant: impl Fn(&str) -> bool,
    next_key: &str,
) -> Result<Option<Ownership>, MqError> {
    let owner = new_owner(store, true);
    retrying!(store, try_adopt(store, binding, &is_claimant, next_key, owner).await)
}

async fn try_adopt(
    store: &Store,
    binding: &Binding,
    is_claimant: impl Fn(&str) -> bool,
    next_key: &str,
    owner: Owner,
) -> Result<Option<Ownership>, Fault> {
    let queue = store.queue(&store.catalog(), binding)?;
    let (connected, definition) = current_definition(store, &queue).await?;
    // An interrupted earlier attempt may already have stored `next_key`.
    if !definition
        .reconnection_key
        .as_deref()
        .is_some_and(|reconnection_key| is_claimant(reconnection_key) || reconnection_key == next_key)
    {
        return Ok(None);
    }
    let definition =
        Definition { member: store.member.clone(), reconnection_key: Some(next_key.to_owned()), ..definition };
    let temporary = stored(&queue.object.name, queue.list.id, queue.object.version + 1, &definition);
    connected.link.define_temporary(&temporary, DefineMode::Adopt(owner)).await.map_err(|error| queue.fault(error))?;
    store.structures.remember(&connected, |opens| opens.temporaries.insert(owner.id, (temporary, owner)))?;
    Ok(Some(Ownership(owner.id)))
}

/// Changes a temporary queue's attributes.
pub async fn alter(store: &Store, queue: &Queue, attributes: Attrs) -> Result<(), Fault> {
    let (connected, definition) = current_definition(store, queue).await?;
    let definition = Definition { attributes, ..definition };
    let temporary = stored(&queue.object.name, queue.list.id, queue.object.version + 1, &definition);
    connected.link.define_temporary(&temporary, DefineMode::Alter).await.map_err(|error| queue.fault(error))?;
    let mut opens = store.structures.opens.lock();
    if let Some((remembered, _)) = opens.temporaries.values_mut().find(|(known, _)| known.id == temporary.id) {
        *remembered = temporary;
    }
    Ok(())
}

/// The stored definition of the version that `queue` stands for.
async fn current_definition(store: &Store, queue: &Queue) -> Result<(Arc<ConnectedStructure>, Definition), Fault> {
    let connected = store.structure(&StructureRef::Temporary).await?;
    let found = connected.link.find_temporary(&queue.object.name).await?;
    let found = found.filter(|found| found.id == queue.list.id && found.version == queue.object.version);
    let definition = found.and_then(|found| serde_json::from_slice(&found.definition).ok());
    Ok((connected, definition.ok_or_else(|| Fault::Stale(queue.binding.clone()))?))
}

/// Deletes a temporary queue and its messages. If its owner has `vanished` and it has a reconnection key, it awaits
/// adoption.
pub async fn release(store: &Store, Ownership(owner): Ownership, vanished: bool) {
    let owned = store.structures.opens.lock().temporaries.remove(&owner);
    if let Some(((temporary, owner), connected)) = owned.zip(store.structures.connected(StructureRef::Temporary.id())) {
        // If the generation has failed, the queue went with it.
        let _ = connected.link.give_up_temporary(temporary.id, owner, vanished).await;
    }
}

fn new_owner(store: &Store, has_key: bool) -> Owner {
    let time_limit = if has_key { ADOPTION_TIME } else { Duration::ZERO };
    Owner { id: store.structures.opens.lock().next_temporary(store.epoch), time_limit }
}

pub async fn find(store: &Arc<Store>, name: &str) -> Result<Option<Arc<Object>>, MqError> {
    if !has_had_temporaries(store).await {
        return Ok(None);
    }
    retrying!(store, temporary_definition::find(store, name).await)
}

/// Every temporary queue of the group. It does not wait for their structure to be rebuilt.
pub async fn all(store: &Store) -> Result<Vec<Arc<Object>>, MqError> {
    let found = store
        .query_structure(&StructureRef::Temporary, |connected| async move { connected.link.temporaries().await })
        .await?;
    Ok(found.into_iter().flatten().filter_map(object).collect())
}

/// Whether the structure for temporary queues exists. A look-up must not allocate it, nor miss a peer's allocation.
async fn has_had_temporaries(store: &Store) -> bool {
    let allocated = |view: Arc<super::View>| view.records.structure(StructureRef::Temporary.id()).is_some();
    allocated(store.view()) || allocated(store.latest_view().await)
}

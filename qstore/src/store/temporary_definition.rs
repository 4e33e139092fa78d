//! How a temporary queue's definition is stored in its structure.

use std::sync::Arc;

use cfstruct::{ListId, Temporary};
use chrono::{DateTime, Utc};
use mqsc::{Attrs, Disposition, ObjectType};
use qcatalog::Object;
use serde::{Deserialize, Serialize};

use super::{Fault, Store, StructureRef};

/// A temporary queue's definition, as JSON in its structure.
#[derive(Serialize, Deserialize)]
pub(super) struct Definition {
    pub member: String,
    pub created_ms: i64,
    pub attributes: Attrs,
    /// Identifies the reconnecting client that may adopt the queue.
    pub reconnection_key: Option<String>,
}

pub(super) fn stored(name: &str, id: ListId, version: u64, definition: &Definition) -> Temporary {
    Temporary { name: name.to_owned(), id, version, definition: serde_json::json!(definition).to_string().into() }
}

pub(super) fn object(temporary: Temporary) -> Option<Arc<Object>> {
    let definition: Definition = serde_json::from_slice(&temporary.definition).ok()?;
    let created = DateTime::<Utc>::from_timestamp_millis(definition.created_ms)?;
    let mut queue = Object::new(ObjectType::QLocal, temporary.name, Disposition::Qmgr, definition.attributes);
    (queue.id, queue.version, queue.owner) = (temporary.id.0, temporary.version, Some(definition.member));
    (queue.created, queue.altered) = (created, created);
    Some(Arc::new(queue))
}

/// One attempt to read the definition of the temporary queue with this name.
pub(super) async fn find(store: &Store, name: &str) -> Result<Option<Arc<Object>>, Fault> {
    Ok(store.structure(&StructureRef::Temporary).await?.link.find_temporary(name).await?.and_then(object))
}

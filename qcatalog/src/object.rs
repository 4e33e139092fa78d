//! One defined object, and its row in Postgres.

use chrono::{DateTime, Utc};
use db2shim::ObjectRow;
use mqsc::{Attrs, Disposition, ObjectType};

use crate::QueueDefinition;

/// One defined object.
#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    /// Never reused: an object that is deleted and defined again gets a new id.
    pub id: u64,
    /// The catalog's version when it last changed.
    pub version: u64,
    pub kind: ObjectType,
    pub name: String,
    pub disposition: Disposition,
    /// The member, for QMGR and COPY objects.
    pub owner: Option<String>,
    pub attrs: Attrs,
    pub created: DateTime<Utc>,
    pub altered: DateTime<Utc>,
    /// Derived from `attrs`. It is private so that new attributes must go through [`with_attrs`](Self::with_attrs).
    queue: QueueDefinition,
}

impl Object {
    /// An object that is not stored yet, so it has no id, version, owner or times.
    pub fn new(kind: ObjectType, name: String, disposition: Disposition, attrs: Attrs) -> Self {
        let (queue, never) = (QueueDefinition::of(&attrs), DateTime::UNIX_EPOCH);
        Self { id: 0, version: 0, kind, name, disposition, owner: None, attrs, created: never, altered: never, queue }
    }

    /// The same object with other attributes.
    pub fn with_attrs(&self, attrs: Attrs) -> Self {
        Self { queue: QueueDefinition::of(&attrs), attrs, ..self.clone() }
    }

    /// The attributes that govern calls, if the object is a queue.
    pub fn queue(&self) -> &QueueDefinition {
        &self.queue
    }

    /// Whether this is a temporary queue, which no catalog holds.
    pub fn is_temporary(&self) -> bool {
        cfstruct::ListId(self.id).is_temporary()
    }

    pub fn from_row(row: ObjectRow) -> Option<Self> {
        let attrs = serde_json::from_value(row.attributes).ok()?;
        Some(Self {
            id: row.id,
            version: row.version,
            kind: ObjectType::from_code(&row.kind)?,
            name: row.name,
            disposition: Disposition::from_keyword(&row.disposition)?,
            owner: row.owner,
            queue: QueueDefinition::of(&attrs),
            attrs,
            created: row.created,
            altered: row.altered,
        })
    }

    pub fn to_row(&self) -> ObjectRow {
        ObjectRow {
            id: self.id,
            version: self.version,
            kind: self.kind.code().into(),
            name: self.name.clone(),
            disposition: self.disposition.keyword().into(),
            owner: self.owner.clone(),
            attributes: serde_json::json!(self.attrs),
            created: self.created,
            altered: self.altered,
        }
    }
}

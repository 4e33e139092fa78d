//! The notes in a bootstrap data set (BSDS) that map the queue ids in its log to queue names.

use bytes::{Buf, BufMut};
use mqsc::ObjectType;
use qcatalog::Object;

const NAME_VERSION: u8 = 1;

/// The name of a local queue. Ids are never reused, so the mapping is valid for every log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueueName {
    pub id: u64,
    pub name: String,
}

impl QueueName {
    /// The name of an object, if `member`'s log can mention it.
    pub fn of(object: &Object, member: &str) -> Option<Self> {
        let is_usable = object.owner.as_ref().is_none_or(|owner| owner == member);
        (object.kind == ObjectType::QLocal && is_usable).then(|| Self { id: object.id, name: object.name.clone() })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![NAME_VERSION];
        out.put_u64(self.id);
        out.put_slice(self.name.as_bytes());
        out
    }

    /// `None` for a note of another kind.
    pub fn decode(note: &[u8]) -> Option<Self> {
        let mut rest = note.strip_prefix(&[NAME_VERSION])?;
        Some(Self { id: rest.try_get_u64().ok()?, name: String::from_utf8_lossy(rest).into_owned() })
    }
}

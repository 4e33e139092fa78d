//! Which page set a private queue is on.

use std::collections::BTreeSet;
use std::sync::Arc;

use mqsc::{Attr, ObjectType};

use crate::{Catalog, Object};

/// The page set of a queue whose storage class is not defined.
pub const DEFAULT_PAGE_SET: u8 = 1;

impl Catalog {
    /// The number of the page set that holds an object's messages, if it is a private local queue.
    pub fn page_set_of(&self, queue: &Object) -> Option<u8> {
        let owner = queue.owner.as_deref().filter(|_| queue.kind == ObjectType::QLocal)?;
        Some(self.storage_class(owner, queue).map_or(DEFAULT_PAGE_SET, |class| class.attrs.int(Attr::Psid) as u8))
    }

    /// The page sets that a member has defined, or that any of its queues is on.
    pub fn page_sets(&self, member: &str) -> BTreeSet<u8> {
        let number = |object: &Arc<Object>| match object.kind {
            ObjectType::PageSet => object.name.parse().ok(),
            _ => self.page_set_of(object),
        };
        self.objects().filter(|object| object.owner.as_deref() == Some(member)).filter_map(number).collect()
    }

    pub fn storage_class<'a>(&'a self, member: &'a str, queue: &Object) -> Option<&'a Arc<Object>> {
        self.live(member, ObjectType::StgClass, queue.attrs.text(Attr::Stgclass)).next()
    }
}

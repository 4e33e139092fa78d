//! Page sets: which one a private queue is on, how much it may hold, and how much of that may be in memory.

use std::sync::Arc;

use mqsc::{Attr, ObjectType};
use mqwire::Reason;
use parking_lot::Mutex;
use qcatalog::{Catalog, Object};
use qconfig::{Config, DEFAULT_SMDS_SIZE};

use crate::error::MqError;
use crate::store::{MIN_ENTRY_COST, Queue, Store, StructureRef};

/// z/OS counts page sets and buffer pools in pages of this size.
pub const PAGE_BYTES: u64 = 4096;
/// IBM's sample set-up defines the page sets up to this one, so a strict group has them without a definition.
const LAST_SAMPLE_PAGE_SET: u8 = 4;

/// One member's page set, as the definitions and the configuration make it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PageSet {
    pub pool: u8,
    /// Its share of a buffer pool that is defined. Bodies go to its data set once it has this many bytes in memory.
    pub buffer_bytes: Option<u64>,
    /// USER, SYSTEM or NONE.
    pub expansion: String,
    pub size: u64,
    /// The most that it holds, in memory and on disk together, once it has expanded.
    pub capacity: u64,
}

/// A page set's settings, and the version of the definitions that they were worked out from.
pub(super) type Cache = Mutex<Option<(u64, Arc<PageSet>)>>;

impl PageSet {
    pub fn new(catalog: &Catalog, config: &Config, member: &str, structure_ref: &StructureRef, number: u8) -> Self {
        let pool_of = |number| numbered(catalog, member, ObjectType::PageSet, number).map_or(0, pool_number);
        let pool = pool_of(number);
        let buffer_bytes = numbered(catalog, member, ObjectType::BuffPool, pool).map(|defined| {
            let sharers = catalog.page_sets(member).into_iter().filter(|&other| pool_of(other) == pool).count();
            defined.attrs.int(Attr::Buffers) as u64 * PAGE_BYTES / sharers.max(1) as u64
        });
        let defined = numbered(catalog, member, ObjectType::PageSet, number);
        let expansion = defined.map_or("USER", |defined| defined.attrs.text(Attr::Expand)).to_owned();
        let (size, growth) =
            (structure_ref.size(config), structure_ref.policy(config).map_or(DEFAULT_SMDS_SIZE, |it| it.smds_size));
        Self { pool, buffer_bytes, size, capacity: size + if expansion == "NONE" { 0 } else { growth }, expansion }
    }

    /// The bytes in use from which a message of this cost no longer fits in the buffer pool, and is offloaded.
    pub fn offload_from(&self, cost: u32) -> Option<u64> {
        let buffers = self.buffer_bytes.filter(|_| cost > MIN_ENTRY_COST)?;
        Some((buffers + 1).saturating_sub(cost.into()))
    }
}

/// Fails if a change has deleted a page set or a buffer pool that is still in use.
pub fn check_deletions(before: &Catalog, after: &Catalog) -> Result<(), MqError> {
    let storage = before.of_kind(ObjectType::PageSet).chain(before.of_kind(ObjectType::BuffPool));
    for gone in storage.filter(|object| after.by_id(object.id).is_none()) {
        let (Some(member), Ok(number)) = (&gone.owner, gone.name.parse::<u8>()) else { continue };
        let (kind, attr) = match gone.kind {
            ObjectType::PageSet => (ObjectType::StgClass, Attr::Psid),
            _ => (ObjectType::PageSet, Attr::Buffpool),
        };
        let uses =
            |it: &&Arc<Object>| it.kind == kind && it.owner == gone.owner && it.attrs.int(attr) == i64::from(number);
        if let Some(user) = after.objects().find(uses).filter(|_| numbered(after, member, gone.kind, number).is_none())
        {
            let detail = format!("{kind}({}) on {member} names {attr}({number})", user.name);
            return Err(MqError::new(Reason::OBJECT_IN_USE, detail));
        }
    }
    Ok(())
}

impl Store {
    /// The page set that a put to this queue goes to, if the queue is private.
    pub(super) fn page_set(&self, cache: &Cache, queue: &Queue) -> Result<Option<Arc<PageSet>>, MqError> {
        let (&StructureRef::PageSet { number, .. }, Some(owner)) = (&queue.structure_ref, &queue.object.owner) else {
            return Ok(None);
        };
        let catalog = self.catalog();
        if self.config.strict {
            check_defined(&catalog, owner, &queue.object, number)?;
        }
        let mut known = cache.lock();
        known.take_if(|(version, _)| *version != catalog.version);
        let work_out =
            || (catalog.version, PageSet::new(&catalog, &self.config, owner, &queue.structure_ref, number).into());
        Ok(Some(known.get_or_insert_with(work_out).1.clone()))
    }
}

/// z/OS lets a queue name storage that does not exist, and refuses its messages.
fn check_defined(catalog: &Catalog, member: &str, queue: &Object, number: u8) -> Result<(), MqError> {
    let class = queue.attrs.text(Attr::Stgclass);
    if catalog.storage_class(member, queue).is_none() {
        let detail = format!("queue {} names STGCLASS({class}), which is not defined", queue.name);
        return Err(MqError::new(Reason::STORAGE_CLASS_ERROR, detail));
    }
    if number > LAST_SAMPLE_PAGE_SET && numbered(catalog, member, ObjectType::PageSet, number).is_none() {
        return Err(MqError::new(
            Reason::PAGESET_ERROR,
            format!("STGCLASS({class}) names PSID({number}), which is not defined"),
        ));
    }
    Ok(())
}

/// A member's PSID or BUFFPOOL.
pub fn numbered<'a>(catalog: &'a Catalog, member: &'a str, kind: ObjectType, number: u8) -> Option<&'a Object> {
    catalog.live(member, kind, &number.to_string()).next().map(Arc::as_ref)
}

fn pool_number(page_set: &Object) -> u8 {
    page_set.attrs.int(Attr::Buffpool) as u8
}

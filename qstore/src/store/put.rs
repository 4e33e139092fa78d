//! Putting a message: its body to a data set if need be, then an entry that no one sees yet (storage rules 1 and 17).

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cfstruct::{Entry, EntryId, Header, Limits, Refusal};
use mqwire::Reason;
use qcatalog::{OffloadRule, QueueDefinition, StructureDefinition, TriggerType};

use super::chunks::CHUNK_BYTES;
use super::message::{MIN_ENTRY_COST, OVERHEAD_BYTES, cost};
use super::record::LoggedPut;
use super::unit::{MAX_RECORD_BYTES, MAX_UNIT_BYTES};
use super::{ConnectedStructure, Fault, Message, Queue, Store, StructureRef, Unit, blocking, now_ms, temporary};
use crate::error::MqError;

/// The longest body that a structure holds itself: 63 KB.
pub const MAX_INLINE_BYTES: usize = 64_512;
/// Outside strict mode one queue may take this many times the free space that remains, so at most 95% of a structure.
const QUEUE_SHARE: u8 = 19;
/// A full structure is logged no more often than this.
const FULL_REPORT_MS: u64 = 10_000;

impl Store {
    /// Adds a message to a unit. The engine sets the header's list, place, id and sizes.
    pub async fn put(self: &Arc<Self>, unit: &mut Unit, queue: &Queue, mut message: Message) -> Result<(), Fault> {
        check_fit(unit, 0, queue, &message)?;
        let connected = self.structure(&queue.structure_ref).await?;
        // The queue may have been deleted during the wait, and a new generation does not know which lists were shut.
        if self.has_changed(queue) {
            return Err(Fault::Unsettled);
        }
        message.header.list = queue.list.id;
        message.header.id = EntryId::new(self.epoch, self.next_serial());
        let mut limits = self.limits(&connected, queue, message.body.len())?;
        let mut offload = limits.offload_from == Some(0);
        message.header = loop {
            if offload || message.header.persistent {
                self.reserve_disk_space(message.body.len()).await?;
            }
            if offload {
                (message.data_set, limits.offload_from) = (Some(self.member_number), None);
            }
            let added = match self.add_entry(&connected, queue, limits, &message).await {
                // The offload rules only save space, so if the data set fails, a small enough body stays inline.
                Err(_) if message.data_set.is_some() && message.body.len() <= MAX_INLINE_BYTES => {
                    (message.data_set, offload) = (None, false);
                    continue;
                }
                added => added?,
            };
            match added {
                Ok(header) => break header,
                Err(cfstruct::Error::Refused(Refusal::Offload)) if !offload => offload = true,
                Err(cfstruct::Error::Refused(refusal @ (Refusal::StructureFull | Refusal::OverShare))) => {
                    // Exempt a unit that frees what it adds, or consumers that reply can't drain a full structure.
                    let inline = if message.data_set.is_some() { 0 } else { message.body.len() };
                    if self.config.strict || limits.size == 0 || !unit.has_freed(&connected, cost(inline)) {
                        return Err(self.full(&connected, queue, refusal).await.into());
                    }
                    limits.size = 0;
                }
                Err(error) => return Err(queue.fault(error)),
            }
        };
        crashpoint::at("commit.added");
        unit.own_puts.add(&message.header);
        Ok(self.enlist(unit, &connected, message).await?)
    }

    /// The limits that the structure checks for a body of this length, including the offload threshold.
    pub(super) fn limits(
        &self,
        connected: &ConnectedStructure,
        queue: &Queue,
        length: usize,
    ) -> Result<Limits, MqError> {
        let page_set = self.page_set(&connected.page_set, queue)?;
        let size = page_set.as_ref().map_or_else(|| queue.structure_ref.size(&self.config), |page_set| page_set.size);
        let out_of_buffers = page_set.as_ref().and_then(|page_set| page_set.offload_from(cost(length)));
        Ok(Limits {
            max_depth: queue.object.queue().max_depth,
            size,
            share: if self.config.strict { 0 } else { QUEUE_SHARE },
            capacity: page_set.map(|page_set| page_set.capacity),
            offload_from: offload_from(queue.structure_ref.definition(), size, length)
                .into_iter()
                .chain(out_of_buffers)
                .min(),
            triggering_ranks: ranks_triggering_every(queue.object.queue()),
        })
    }

    /// The outer error is the data set's, and the inner one the structure's.
    async fn add_entry(
        self: &Arc<Self>,
        connected: &Arc<ConnectedStructure>,
        queue: &Queue,
        limits: Limits,
        message: &Message,
    ) -> Result<Result<Header, cfstruct::Error>, Fault> {
        let (entry, _pin) = self.entry_for(connected, &queue.structure_ref, message).await?;
        let place = connected.link.put(queue.list, limits, &entry.header, entry.payload).await;
        Ok(place.map(|place| Header { place, ..entry.header }))
    }

    /// Builds a message's entry, offloading the body if need be. Keep the segment's pin until the entry is added.
    pub(super) async fn entry_for(
        self: &Arc<Self>,
        connected: &Arc<ConnectedStructure>,
        structure_ref: &StructureRef,
        message: &Message,
    ) -> Result<(Entry, Option<smds::Pin>), Fault> {
        match message.data_set {
            Some(owner) => self.offload(connected, structure_ref, owner, message.clone()).await,
            None => {
                Ok(message.to_entry(&self.data_sets, &connected.data_sets).map_err(|error| data_set_error(&error))?)
            }
        }
    }

    /// Writes a body to this member's data set.
    async fn offload(
        self: &Arc<Self>,
        connected: &Arc<ConnectedStructure>,
        structure_ref: &StructureRef,
        owner: u16,
        message: Message,
    ) -> Result<(Entry, Option<smds::Pin>), Fault> {
        connected.access.admit(owner)?;
        let (store, held, limit) = (self.clone(), connected.clone(), self.data_set_limit(structure_ref));
        let written = blocking(move || {
            let write = || message.to_entry(&store.data_sets, &held.data_sets);
            held.access.write_within(limit, (&held.data_sets, owner), message.body.len() as u64, write)
        });
        written.await.map_err(|error| data_set_error(&error))?.ok_or_else(|| {
            let name = self.view().data_set_name(structure_ref.id(), owner);
            let detail = format!("{name} is full: it has DSEXPAND(NO), and {} bytes", limit.unwrap_or_default());
            if is_report_due(connected) {
                tracing::warn!("{detail}. Get messages, give it DSEXPAND(YES), or raise smds_size in sysplex.toml");
            }
            MqError::new(Reason::STORAGE_MEDIUM_FULL, detail).into()
        })
    }

    /// Records an added entry in its unit, and gets a persistent message ready for the log.
    pub(super) async fn enlist(
        &self,
        unit: &mut Unit,
        connected: &Arc<ConnectedStructure>,
        mut message: Message,
    ) -> Result<(), MqError> {
        unit.put_bytes += message.body.len() as u64;
        unit.part(connected).net_freed -= i64::from(message.header.cost);
        if !message.header.persistent {
            unit.count(connected, false).other_puts.push(message.header.id);
            return Ok(());
        }
        let mut chunks = Vec::new();
        if unit.record_bytes + message.body.len() > CHUNK_BYTES {
            // This fails only if the epoch has ended, and then a peer removes the entry.
            chunks = self.append_chunks(&mut unit.chunks, &std::mem::take(&mut message.body)).await?;
        }
        unit.record_bytes += Header::BYTES + 12 + message.descriptor.len() + message.body.len() + 8 * chunks.len();
        unit.count(connected, true).persistent_puts.push(LoggedPut { message, chunks });
        Ok(())
    }

    /// The error for a put that finds no room.
    async fn full(self: &Arc<Self>, connected: &ConnectedStructure, queue: &Queue, refusal: Refusal) -> MqError {
        let Queue { structure_ref, object, .. } = queue;
        let detail = match refusal {
            Refusal::OverShare => {
                format!("{structure_ref} is full but for the room that is kept for queues other than {}", object.name)
            }
            _ => format!("{structure_ref} is full"),
        };
        if is_report_due(connected) {
            tracing::warn!(
                "{detail}, so a put to {} was refused. {}",
                object.name,
                self.advice_on_room(connected, structure_ref).await
            );
        }
        MqError::new(Reason::STORAGE_MEDIUM_FULL, detail)
    }

    /// Advice on making room in a structure. It names the biggest queue, which z/OS leaves the operator to find.
    pub async fn advice_on_room(
        self: &Arc<Self>,
        connected: &ConnectedStructure,
        structure_ref: &StructureRef,
    ) -> String {
        let resize = structure_ref.resize_advice(&self.config);
        let Ok(Some((list, bytes))) = connected.link.biggest_list().await else {
            return format!("Get messages from it, or {resize}");
        };
        let queues = if list.is_temporary() { temporary::all(self).await.unwrap_or_default() } else { Vec::new() };
        let catalog = self.catalog();
        let biggest = catalog.by_id(list.0).or_else(|| queues.iter().find(|queue| queue.id == list.0));
        format!(
            "Its biggest queue is {}, with {bytes} of its {} bytes. Get messages from that, or {resize}. Redis's \
             maxmemory must allow for that too",
            biggest.map_or("one just deleted", |queue| &queue.name),
            structure_ref.size(&self.config),
        )
    }
}

fn is_report_due(connected: &ConnectedStructure) -> bool {
    let now = now_ms();
    let due = |last: u64| (now >= last + FULL_REPORT_MS).then_some(now);
    connected.reported_full.fetch_update(Ordering::Relaxed, Ordering::Relaxed, due).is_ok()
}

/// Checks a message against what its structure and its unit can take, once the unit has `pending` more bytes.
pub(super) fn check_fit(
    unit: &Unit,
    pending: usize,
    Queue { structure_ref, .. }: &Queue,
    message: &Message,
) -> Result<(), MqError> {
    if message.header.persistent && !structure_ref.is_recoverable() {
        return Err(MqError::new(Reason::PERSISTENT_NOT_ALLOWED, format!("{structure_ref} is not recoverable")));
    }
    if message.body.len() > MAX_INLINE_BYTES && structure_ref.definition().level < 4 {
        let detail = format!("{structure_ref} needs CFLEVEL(4) or (5) for a message over {MAX_INLINE_BYTES} bytes");
        return Err(MqError::new(Reason::MSG_TOO_BIG_FOR_Q, detail));
    }
    if unit.put_bytes + (pending + message.body.len()) as u64 > MAX_UNIT_BYTES || unit.record_bytes > MAX_RECORD_BYTES {
        return Err(MqError::new(Reason::SYNCPOINT_LIMIT_REACHED, "the unit of work holds too many bytes: commit it"));
    }
    Ok(())
}

/// How many priorities, from the highest, have a trigger for every message.
fn ranks_triggering_every(queue: &QueueDefinition) -> u8 {
    let is_every = queue.trigger_enabled && queue.trigger_type == Some(TriggerType::Every);
    if is_every { queue.triggering_ranks() } else { 0 }
}

/// The structure usage, in bytes, from which a body of this length is offloaded. `None` if it never is.
fn offload_from(structure: &StructureDefinition, size: u64, length: usize) -> Option<u64> {
    if length > MAX_INLINE_BYTES {
        return Some(0);
    }
    if cost(length) == MIN_ENTRY_COST {
        return None;
    }
    let threshold = |rule: &OffloadRule| if rule.percent_full == 0 { 0 } else { size * rule.percent_full / 100 + 1 };
    structure.offload_rules.iter().filter(|rule| length + OVERHEAD_BYTES > rule.larger_than).map(threshold).min()
}

fn data_set_error(error: &smds::Error) -> MqError {
    use std::io::ErrorKind::{QuotaExceeded, StorageFull};
    tracing::warn!("a put was refused: {error}");
    let full = matches!(error, smds::Error::Io { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded));
    MqError::new(if full { Reason::STORAGE_MEDIUM_FULL } else { Reason::DATA_SET_NOT_AVAILABLE }, error.to_string())
}

#[cfg(test)]
mod tests {
    use mqsc::{Attr, Attrs, ObjectType, Strictness};

    use super::*;

    #[test]
    fn each_offload_rule_applies_above_its_size() {
        let defaults = Attrs::defaults(ObjectType::CfStruct, Strictness::Default);
        let from = |attrs: &Attrs, length| offload_from(&StructureDefinition::of(attrs), 1000, length);
        let lengths = [122, 123, 3706, 3707, 32_378, 32_379, 64_512, 64_513];
        let expected = [None, Some(901), Some(901), Some(801), Some(801), Some(701), Some(701), Some(0)];
        assert_eq!(lengths.map(|length| from(&defaults, length)), expected);

        assert_eq!(from(&defaults.clone().with(Attr::Offld2th, 0), 4000), Some(0));
        assert_eq!(from(&defaults.clone().with(Attr::Offld3sz, "64K"), 1000), None);
        assert_eq!(from(&defaults.with(Attr::Cflevel, 4), 64_512), None);
    }
}

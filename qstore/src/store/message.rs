//! A message, and its encoding as the payload of a structure entry.

use std::collections::{BTreeMap, btree_map};

use bytes::{Buf, BufMut, Bytes};
use cfstruct::{Entry, Header};
use smds::{DataSets, Pin, Pointer};

use super::SharedBody;
use super::version::{UnknownFormat, take_version};

const PAYLOAD_VERSION: u8 = 1;

/// z/OS counts a structure's space in entries and elements of this size, and so do we, so that sizing carries over.
const ELEMENT_BYTES: usize = 256;
/// What the descriptor and control data add to a body.
pub(super) const OVERHEAD_BYTES: usize = 390;

/// The space that an empty or offloaded message takes.
pub const MIN_ENTRY_COST: u32 = cost(0);

/// The space that a message takes if it was offloaded for the depth of its queue: about what Redis needs for it.
pub(super) const BACKLOG_ENTRY_COST: u32 = 464;

/// The space that a message takes in a structure if `inline` bytes of its body are there.
pub(super) const fn cost(inline: usize) -> u32 {
    (ELEMENT_BYTES + (inline + OVERHEAD_BYTES).next_multiple_of(ELEMENT_BYTES)) as u32
}

/// A whole message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    pub header: Header,
    /// The number of the member whose data set holds the body, if one does.
    pub data_set: Option<u16>,
    /// The message descriptor, which the engine does not read. Under 64 KB.
    pub descriptor: Bytes,
    pub body: Bytes,
}

/// Why an entry could not be made into a message.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(transparent)]
    DataSet(#[from] smds::Error),
    #[error("a message's entry {0}")]
    Format(#[from] UnknownFormat),
}

impl Message {
    /// The entries for messages. If any body belongs in a data set, this writes it there, and so blocks. Keep the pins
    /// until the entries are added.
    pub fn to_entries(
        messages: &[Self],
        writer: &smds::Writer,
        data_sets: &DataSets,
        shared: &SharedBody,
    ) -> Result<(Vec<Entry>, Vec<Pin>), smds::Error> {
        // The bodies that are not shared are written together, in one go for each owner.
        let unshared = || messages.iter().filter(|message| !shared.applies_to(&message.body));
        let mut together = BTreeMap::new();
        for owner in unshared().filter_map(|message| message.data_set) {
            if let btree_map::Entry::Vacant(pointers) = together.entry(owner) {
                let bodies = unshared().filter(|it| it.data_set == Some(owner)).map(|it| &it.body[..]);
                pointers.insert(writer.write(data_sets, owner, &bodies.collect::<Vec<_>>())?.into_iter());
            }
        }
        let (mut entries, mut pins) = (Vec::with_capacity(messages.len()), Vec::new());
        for message @ Self { data_set, body, .. } in messages {
            let written = match *data_set {
                Some(owner) if shared.applies_to(body) => match shared.written(body, data_sets, owner) {
                    None => writer
                        .write(data_sets, owner, &[body])?
                        .pop()
                        .inspect(|it| shared.set_written(body, data_sets, it)),
                    known => known,
                },
                owner => owner.and_then(|owner| together.get_mut(&owner)?.next()),
            };
            let (pointer, pin) = written.unzip();
            pins.extend(pin);
            entries.push(message.to_entry(pointer));
        }
        Ok((entries, pins))
    }

    fn to_entry(&self, pointer: Option<Pointer>) -> Entry {
        let inline = if pointer.is_some() { &[][..] } else { &self.body };
        let mut payload = Vec::with_capacity(32 + self.descriptor.len() + inline.len());
        payload.put_u8(PAYLOAD_VERSION);
        payload.put_u16(self.descriptor.len() as u16);
        payload.put_slice(&self.descriptor);
        payload.put_slice(inline);
        let mut header = Header { cost: cost(inline.len()), length: self.body.len() as u32, segment: 0, ..self.header };
        if let Some(pointer) = pointer {
            pointer.encode(&mut payload);
            header.segment = pointer.segment.into();
            if self.header.cost == BACKLOG_ENTRY_COST {
                header.cost = BACKLOG_ENTRY_COST;
            }
        }
        Entry { header, payload: payload.into() }
    }

    /// The message of an entry. If its body is in a data set, this reads it from there, and so blocks.
    pub fn from_entry(entry: Entry, data_sets: &DataSets) -> Result<Self, Unreadable> {
        Self::start_of(entry, data_sets, usize::MAX)
    }

    /// Like [`from_entry`](Self::from_entry), but takes no more than `most` bytes from a data set.
    pub(super) fn start_of(entry: Entry, data_sets: &DataSets, most: usize) -> Result<Self, Unreadable> {
        match Self::outline(entry)? {
            (message, None) => Ok(message),
            (message, Some(pointer)) => Ok(Self { body: data_sets.read_start(&pointer, most)?, ..message }),
        }
    }

    /// Decodes an entry without I/O. If the body is in a data set, returns an empty body and the pointer to it.
    pub(super) fn outline(Entry { header, mut payload }: Entry) -> Result<(Self, Option<Pointer>), Unreadable> {
        take_version(&mut payload, PAYLOAD_VERSION)?;
        let length = payload.try_get_u16().ok().map(usize::from).filter(|&length| length <= payload.len());
        let descriptor = payload.split_to(length.ok_or(UnknownFormat::Malformed)?);
        if header.segment == 0 {
            return Ok((Self { header, data_set: None, descriptor, body: payload }, None));
        }
        let pointer = Pointer::decode(&payload).ok_or(UnknownFormat::Malformed)?;
        Ok((Self { header, data_set: Some(pointer.owner), descriptor, body: Bytes::new() }, Some(pointer)))
    }
}

//! What a structure knows of a message, and how logs and backups hold that. All integers are big-endian, so that bytes
//! sort as numbers.

use bytes::{Buf, BufMut};

/// Names a message for ever: the epoch that put it, then a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct EntryId(pub [u8; 12]);

impl EntryId {
    pub fn new(epoch: u32, number: u64) -> Self {
        let mut id = [0; 12];
        id[..4].copy_from_slice(&epoch.to_be_bytes());
        id[4..].copy_from_slice(&number.to_be_bytes());
        Self(id)
    }
}

/// Names a queue's list for ever. A defined queue's is below 2^32, and a temporary one's begins with its maker's epoch.
/// So does a subscription's, which also has the highest bit set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ListId(pub u64);

const PUB_SUB_BIT: u64 = 1 << 63;

impl ListId {
    /// The list of the subscriptions' records.
    pub const SUBSCRIPTIONS: Self = Self(PUB_SUB_BIT | 1);
    /// The list of the retained publications.
    pub const RETAINED: Self = Self(PUB_SUB_BIT | 2);

    pub fn temporary(epoch: u32, number: u32) -> Self {
        Self(u64::from(epoch) << 32 | u64::from(number))
    }

    /// The list of one subscription. It counts the subscribers, and holds the messages of a managed queue.
    pub fn managed(epoch: u32, number: u32) -> Self {
        Self(PUB_SUB_BIT | Self::temporary(epoch, number).0)
    }

    pub fn is_defined(self) -> bool {
        self.0 >> 32 == 0
    }

    pub fn is_temporary(self) -> bool {
        !self.is_defined() && self.0 < PUB_SUB_BIT
    }

    pub fn is_managed(self) -> bool {
        self.0 >> 32 > PUB_SUB_BIT >> 32
    }
}

/// A message's order within its rank.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub generation: u32,
    pub counter: u64,
}

/// A position in a list, such as a browse cursor. It stays valid after its entry is gone.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order(pub(crate) Vec<u8>);

/// An entry's part in a prepared XA transaction. No get finds such an entry (storage rule 21).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// The transaction put this message.
    Put = 1,
    /// The transaction got this message.
    Get,
    /// Not a message, but a record with a key: the header of one of a transaction's branches, a channel's sync record
    /// or a subscription.
    Branch,
}

impl Doubt {
    pub(crate) fn code(doubt: Option<Self>) -> u8 {
        doubt.map_or(0, |doubt| doubt as u8)
    }

    pub(crate) fn of_code(code: u8) -> Option<Self> {
        [Self::Put, Self::Get, Self::Branch].into_iter().find(|doubt| *doubt as u8 == code)
    }
}

/// What a structure knows of a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Header {
    pub list: ListId,
    /// 9 less the message's priority, so a lower rank is got first.
    pub rank: u8,
    pub place: Place,
    pub id: EntryId,
    pub msg_id: [u8; 24],
    pub correl_id: [u8; 24],
    pub doubt: Option<Doubt>,
    pub persistent: bool,
    /// Milliseconds since 1970, or 0 for never.
    pub expires_ms: u64,
    pub put_at_ms: u64,
    /// The bytes of the structure that this entry uses up.
    pub cost: u32,
    /// The length of the message's body.
    pub length: u32,
    /// The data set segment that holds the body, or 0. The structure counts the references to each.
    pub segment: u64,
    pub backouts: u32,
    /// No get sees it before this many milliseconds since 1970.
    pub due_ms: u64,
    /// The message's group, or all zeros, and its number there.
    pub group_id: [u8; 24],
    pub sequence: u32,
    pub offset: u32,
    pub last_in_group: bool,
    /// Whether its expiry is to be reported.
    pub reports_expiry: bool,
}

impl Header {
    pub const BYTES: usize = 160;

    pub fn order(&self) -> Order {
        let mut key = Vec::with_capacity(25);
        self.encode_order(&mut key);
        Order(key)
    }

    pub(crate) fn encode_order(&self, out: &mut impl BufMut) {
        out.put_u8(self.rank);
        out.put_u32(self.place.generation);
        out.put_u64(self.place.counter);
        out.put_slice(&self.id.0);
    }

    pub fn encode(&self, out: &mut impl BufMut) {
        out.put_u64(self.list.0);
        self.encode_order(out);
        out.put_slice(&self.msg_id);
        out.put_slice(&self.correl_id);
        out.put_u8(Doubt::code(self.doubt) << 1 | u8::from(self.persistent));
        out.put_u64(self.expires_ms);
        out.put_u64(self.put_at_ms);
        out.put_u32(self.cost);
        out.put_u32(self.length);
        out.put_u64(self.segment);
        out.put_u32(self.backouts);
        out.put_u64(self.due_ms);
        out.put_slice(&self.group_id);
        out.put_u32(self.sequence);
        out.put_u32(self.offset);
        out.put_u8(self.last_in_group.into());
        out.put_u8(self.reports_expiry.into());
    }

    /// Takes a header from the front of `bytes`.
    pub fn decode(bytes: &mut impl Buf) -> Option<Self> {
        (bytes.remaining() >= Self::BYTES).then(|| Self {
            list: ListId(bytes.get_u64()),
            rank: bytes.get_u8(),
            place: Place { generation: bytes.get_u32(), counter: bytes.get_u64() },
            id: EntryId(array(bytes)),
            msg_id: array(bytes),
            correl_id: array(bytes),
            doubt: Doubt::of_code(bytes.chunk()[0] >> 1),
            persistent: bytes.get_u8() & 1 == 1,
            expires_ms: bytes.get_u64(),
            put_at_ms: bytes.get_u64(),
            cost: bytes.get_u32(),
            length: bytes.get_u32(),
            segment: bytes.get_u64(),
            backouts: bytes.get_u32(),
            due_ms: bytes.get_u64(),
            group_id: array(bytes),
            sequence: bytes.get_u32(),
            offset: bytes.get_u32(),
            last_in_group: bytes.get_u8() == 1,
            reports_expiry: bytes.get_u8() == 1,
        })
    }
}

pub(crate) fn array<const N: usize>(bytes: &mut impl Buf) -> [u8; N] {
    let mut array = [0; N];
    bytes.copy_to_slice(&mut array);
    array
}

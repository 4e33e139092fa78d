//! The pointer that a message's entry holds in place of a body that is kept in a data set.

use bytes::{Buf, BufMut};

/// Names a segment within the whole group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SegmentId {
    /// The epoch that writes it.
    pub epoch: u32,
    pub number: u32,
}

impl From<SegmentId> for u64 {
    fn from(id: SegmentId) -> Self {
        u64::from(id.epoch) << 32 | u64::from(id.number)
    }
}

/// The location and checksum of a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pointer {
    /// The number of the member whose data set holds it.
    pub owner: u16,
    pub segment: SegmentId,
    pub(crate) offset: u64,
    pub(crate) length: u32,
    pub(crate) checksum: u32,
}

impl Pointer {
    const BYTES: usize = 26;

    /// Decodes the pointer at the end of `bytes`.
    pub fn ending(bytes: &[u8]) -> Option<Self> {
        Self::decode(bytes.last_chunk::<{ Self::BYTES }>()?)
    }

    /// The offset at which the body ends, and so the minimum length of its segment.
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }

    pub fn encode(&self, out: &mut impl BufMut) {
        out.put_u16(self.owner);
        out.put_u64(self.segment.into());
        out.put_u64(self.offset);
        out.put_u32(self.length);
        out.put_u32(self.checksum);
    }

    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        (bytes.len() == Self::BYTES).then(|| Self {
            owner: bytes.get_u16(),
            segment: SegmentId { epoch: bytes.get_u32(), number: bytes.get_u32() },
            offset: bytes.get_u64(),
            length: bytes.get_u32(),
            checksum: bytes.get_u32(),
        })
    }
}

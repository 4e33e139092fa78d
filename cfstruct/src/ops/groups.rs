//! Selecting messages by group id, sequence number and offset.

use bytes::BufMut;

use crate::Header;

/// Which entries of groups a get wants. An entry in no group counts as a complete group of one, with sequence number 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct GroupSearch {
    pub group_id: Option<[u8; 24]>,
    pub sequence: Option<u32>,
    pub offset: Option<u32>,
    /// Whether every sequence number of the group, from 1 to its last, must be available (MQGMO_ALL_MSGS_AVAILABLE).
    pub whole: bool,
}

impl GroupSearch {
    /// Whether it matches every entry.
    pub fn is_open(&self) -> bool {
        *self == Self::default()
    }

    /// Whether an entry matches, leaving aside whether its group is complete.
    pub fn allows(&self, header: &Header) -> bool {
        self.group_id.is_none_or(|id| id == header.group_id)
            && self.sequence.is_none_or(|sequence| sequence == header.sequence)
            && self.offset.is_none_or(|offset| offset == header.offset)
    }

    /// Writes a length byte and that many bytes. The length is 0 if the search matches every entry.
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        if self.is_open() {
            return out.put_u8(0);
        }
        let flags = [self.group_id.is_some(), self.sequence.is_some(), self.offset.is_some(), self.whole];
        out.put_u8(33);
        out.put_u8(super::pack_flags(flags));
        out.put_slice(&self.group_id.unwrap_or_default());
        out.put_u32(self.sequence.unwrap_or(0));
        out.put_u32(self.offset.unwrap_or(0));
    }
}

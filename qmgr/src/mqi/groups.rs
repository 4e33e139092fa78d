//! Message groups and segments: a handle's position in the group that it is putting, getting or browsing.

use mqwire::constants::msg_flags::SEGMENTATION_ALLOWED;
use mqwire::{GroupId, Md, Reason};
use qstore::MqError;

use crate::route::msg_flags::{is_cut_short, is_in_group, is_last, is_segment};
use crate::route::require;

/// The highest sequence number, and the highest offset.
const MAX_NUMBER: i32 = 999_999_999;

/// A handle's position in message groups, kept separately for puts, gets and browses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Groups {
    pub put: GroupPosition,
    pub got: GroupPosition,
    pub browsed: GroupPosition,
}

/// A position in a message group: which message must follow the last one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct GroupPosition {
    /// `None` unless a group, or a message in segments, is incomplete.
    pub next: Option<Next>,
    /// Whether the last call asked for logical order.
    pub is_logical: bool,
}

/// The message that comes next in logical order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Next {
    pub group_id: GroupId,
    pub sequence: i32,
    pub offset: i32,
    is_in_group: bool,
    pub persistence: i32,
    pub syncpoint: bool,
}

impl GroupPosition {
    /// The position after a message with `length` bytes of data has been put, got or browsed.
    pub fn after(md: &Md, length: usize, is_logical: bool, syncpoint: bool) -> Self {
        let (sequence, offset) = match is_cut_short(md) {
            true => (md.msg_seq_number, md.offset.saturating_add(length as i32)),
            false => (md.msg_seq_number.saturating_add(1), 0),
        };
        let (group_id, is_in_group, persistence) = (md.group_id, is_in_group(md), md.persistence);
        let next = (!is_last(md)).then_some(Next { group_id, sequence, offset, is_in_group, persistence, syncpoint });
        Self { next, is_logical }
    }

    /// The warning for stopping here: INCOMPLETE_GROUP or INCOMPLETE_MSG. It is given only in logical order.
    pub fn incompleteness(self) -> Option<Reason> {
        self.next.filter(|_| self.is_logical).map(Next::incompleteness)
    }

    /// Fills in a put's group id, sequence number and offset.
    pub fn number(self, md: &mut Md, is_logical: bool, new_id: impl FnOnce() -> GroupId) -> Result<(), MqError> {
        match self.next {
            _ if !is_logical => {}
            Some(next) => (md.group_id, md.msg_seq_number, md.offset) = (next.group_id, next.sequence, next.offset),
            None => (md.group_id, md.msg_seq_number, md.offset) = (GroupId::NONE, 1, 0),
        }
        if !is_in_group(md) {
            md.msg_seq_number = 1;
        }
        if !is_segment(md) {
            md.offset = 0;
        }
        if !is_in_group(md) && !is_segment(md) && md.msg_flags & SEGMENTATION_ALLOWED == 0 {
            md.group_id = GroupId::NONE;
        } else if md.group_id.is_none() {
            md.group_id = new_id();
        }
        let is_numbered = (1..=MAX_NUMBER).contains(&md.msg_seq_number);
        require(is_numbered, Reason::MSG_SEQ_NUMBER_ERROR, "the sequence number is out of range")?;
        require((0..=MAX_NUMBER).contains(&md.offset), Reason::OFFSET_ERROR, "the offset is out of range")
    }

    /// Checks that a put continues an incomplete group or message. If it does not, it fails if it is in logical order,
    /// and gets a warning if only the previous put was.
    pub fn check_put(self, md: &Md, is_logical: bool, syncpoint: bool) -> Result<Option<Reason>, MqError> {
        let Some(next) = self.next else { return Ok(None) };
        let (reason, detail) = match () {
            () if !next.is_carried_on_by(md) => (next.incompleteness(), "the last message has yet to be put"),
            () if is_in_group(md) != next.is_in_group => (Reason::MSG_FLAGS_ERROR, "the segments' flags differ"),
            () if md.persistence != next.persistence => (Reason::INCONSISTENT_PERSISTENCE, "the persistence differs"),
            () if syncpoint != next.syncpoint => (Reason::INCONSISTENT_UOW, "the syncpoint option differs"),
            () => return Ok(None),
        };
        if is_logical { Err(MqError::new(reason, detail)) } else { Ok(self.is_logical.then_some(reason)) }
    }
}

impl Next {
    pub fn is_carried_on_by(self, md: &Md) -> bool {
        md.group_id == self.group_id && if self.offset > 0 { is_segment(md) } else { is_in_group(md) }
    }

    fn incompleteness(self) -> Reason {
        if self.offset > 0 { Reason::INCOMPLETE_MSG } else { Reason::INCOMPLETE_GROUP }
    }
}

/// Which of a handle's group positions is meant. A backout restores both, but not that of browses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Put,
    Get,
}

impl Side {
    pub fn of(self, groups: &mut Groups) -> &mut GroupPosition {
        match self {
            Self::Put => &mut groups.put,
            Self::Get => &mut groups.got,
        }
    }
}

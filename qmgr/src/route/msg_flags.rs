//! What a message's flags say of its place in a group, or in a segmented message.

use mqwire::Md;
use mqwire::constants::msg_flags::{LAST_MSG_IN_GROUP, LAST_SEGMENT, MSG_IN_GROUP, SEGMENT};

pub(crate) fn is_in_group(md: &Md) -> bool {
    md.msg_flags & (MSG_IN_GROUP | LAST_MSG_IN_GROUP) != 0
}

pub(crate) fn is_segment(md: &Md) -> bool {
    md.msg_flags & (SEGMENT | LAST_SEGMENT) != 0
}

/// Whether further segments of its message follow this one.
pub(crate) fn is_cut_short(md: &Md) -> bool {
    md.msg_flags & (SEGMENT | LAST_SEGMENT) == SEGMENT
}

/// Whether this is less than a whole message.
pub(crate) fn is_partial(md: &Md) -> bool {
    is_cut_short(md) || md.offset > 0
}

/// Whether nothing follows this message in logical order.
pub(crate) fn is_last(md: &Md) -> bool {
    !is_cut_short(md) && md.msg_flags & (MSG_IN_GROUP | LAST_MSG_IN_GROUP) != MSG_IN_GROUP
}

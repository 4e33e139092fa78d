//! What the options of a get ask for.

use mqwire::{GetOptions, Reason};
use qstore::MqError;

use super::{GetRequest, at_most_one, marks};
use crate::route::{require, unsupported_if};

/// Which message a get is after, and what becomes of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Take,
    TakeUnderCursor,
    BrowseFirst,
    BrowseNext,
    BrowseUnderCursor,
    Unlock,
}

impl Mode {
    pub fn of(request: &GetRequest) -> Result<Self, MqError> {
        let modes = [
            (GetOptions::MSG_UNDER_CURSOR, Self::TakeUnderCursor),
            (GetOptions::BROWSE_FIRST, Self::BrowseFirst),
            (GetOptions::BROWSE_NEXT, Self::BrowseNext),
            (GetOptions::BROWSE_MSG_UNDER_CURSOR, Self::BrowseUnderCursor),
            (GetOptions::UNLOCK, Self::Unlock),
        ];
        let options = request.options;
        let mut asked = modes.into_iter().filter(|(option, _)| options.contains(*option));
        let mode = asked.next().map_or(Self::Take, |(_, mode)| mode);
        let in_unit = GetOptions::SYNCPOINT | GetOptions::SYNCPOINT_IF_PERSISTENT;
        let properties = GetOptions::PROPERTIES_FORCE_MQRFH2
            | GetOptions::NO_PROPERTIES
            | GetOptions::PROPERTIES_IN_HANDLE
            | GetOptions::PROPERTIES_COMPATIBILITY;
        let is_valid = GetOptions::all().contains(options)
            && asked.next().is_none()
            && at_most_one((options & (in_unit | GetOptions::NO_SYNCPOINT)).bits())
            && at_most_one((options & properties).bits())
            && (mode.takes() || !options.intersects(in_unit))
            && (mode.browses() || !options.contains(GetOptions::LOCK))
            && (options.contains(GetOptions::SYNCPOINT) || !options.contains(GetOptions::MARK_SKIP_BACKOUT))
            && marks::are_valid(options, mode.browses());
        require(is_valid, Reason::OPTIONS_ERROR, "the get options are unknown or in conflict")?;
        let has_fields = !request.is_version_1 || !request.is_logical();
        require(has_fields, Reason::WRONG_MD_VERSION, "logical order needs a version 2 MQMD")?;
        unsupported_if(options.contains(GetOptions::SET_SIGNAL), "signals are")?;
        Ok(mode)
    }

    pub fn takes(self) -> bool {
        matches!(self, Self::Take | Self::TakeUnderCursor)
    }

    pub fn browses(self) -> bool {
        matches!(self, Self::BrowseFirst | Self::BrowseNext | Self::BrowseUnderCursor)
    }

    pub fn is_under_cursor(self) -> bool {
        matches!(self, Self::TakeUnderCursor | Self::BrowseUnderCursor)
    }
}

//! Getting and browsing by group, and in logical order.

use cfstruct::GroupSearch;
use mqwire::{GetOptions, Md, Reason};
use qcatalog::{IndexType, Object};
use qstore::MqError;

use super::GetRequest;
use super::get_request::Mode;
use super::groups::{GroupPosition, Next};
use super::handle::Handle;
use crate::route::require;

impl Handle {
    /// Prepares the handle for a get. It fails if the browse order or the syncpoint option conflicts with the last.
    pub fn begin_get(&mut self, mode: Mode, request: &GetRequest) -> Result<(), MqError> {
        if mode == Mode::BrowseFirst {
            (self.cursor, self.groups.browsed) = Default::default();
        }
        if mode == Mode::BrowseNext && self.cursor.is_some() {
            let is_alike = self.groups.browsed.is_logical == request.is_logical();
            require(is_alike, Reason::INCONSISTENT_BROWSE, "only BROWSE_FIRST changes the order of a browse")?;
        }
        let is_alike = |next: Next| next.syncpoint == request.is_in_unit(next.persistence != 0);
        let is_alike = !(mode.takes() && request.is_logical()) || self.groups.got.next.is_none_or(is_alike);
        require(is_alike, Reason::INCONSISTENT_UOW, "the group was begun with another syncpoint option")
    }

    /// The message that a get must return, if it is in logical order and a group is incomplete.
    pub fn next_in_group(&self, mode: Mode, request: &GetRequest) -> Option<Next> {
        let progress = if mode.takes() { self.groups.got } else { self.groups.browsed };
        progress.next.filter(|_| request.is_logical() && !mode.is_under_cursor())
    }

    /// The group id, sequence number and offset that a get must match.
    pub fn group_search(&self, mode: Mode, request: &GetRequest) -> Result<GroupSearch, MqError> {
        let asked = GroupSearch {
            group_id: (!request.group_id.is_none()).then_some(request.group_id.0),
            sequence: request.sequence.map(i32::cast_unsigned),
            offset: request.offset.map(i32::cast_unsigned),
            whole: request.options.contains(GetOptions::ALL_MSGS_AVAILABLE),
        };
        let logical = match self.next_in_group(mode, request) {
            Some(Next { group_id, sequence, offset, .. }) => GroupSearch {
                group_id: Some(group_id.0),
                sequence: Some(sequence.cast_unsigned()),
                offset: Some(offset.cast_unsigned()),
                whole: false,
            },
            None if request.is_logical() => GroupSearch { sequence: Some(1), offset: Some(0), ..asked },
            None => return Ok(asked),
        };
        let agrees = asked.group_id.is_none_or(|id| logical.group_id == Some(id))
            && asked.sequence.is_none_or(|sequence| logical.sequence == Some(sequence))
            && asked.offset.is_none_or(|offset| logical.offset == Some(offset));
        if agrees { Ok(logical) } else { Err(not_next()) }
    }
}

impl GroupPosition {
    /// The warning for a get without LOGICAL_ORDER that does not continue the group which the last get, with it, began.
    pub fn check_got(self, md: &Md, request: &GetRequest, syncpoint: bool) -> Option<Reason> {
        let next = self.next.filter(|_| self.is_logical && !request.is_logical())?;
        if next.is_carried_on_by(md) {
            (next.syncpoint != syncpoint).then_some(Reason::INCONSISTENT_UOW)
        } else {
            self.incompleteness()
        }
    }
}

pub(super) fn not_next() -> MqError {
    MqError::new(Reason::MATCH_OPTIONS_ERROR, "the next message in logical order does not match")
}

/// On z/OS only a queue that is indexed by group gives its messages in logical order.
pub(super) fn check_index(queue: &Object, request: &GetRequest) -> Result<(), MqError> {
    let needs_index = request.options.intersects(GetOptions::LOGICAL_ORDER | GetOptions::ALL_MSGS_AVAILABLE);
    let has_index = queue.queue().index == IndexType::GroupId;
    require(has_index || !needs_index, Reason::Q_INDEX_TYPE_ERROR, "the queue needs INDXTYPE(GROUPID)")
}

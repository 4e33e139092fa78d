//! What the tag options of MQCONNX ask for.

use mqwire::{ConnectOptions, Reason};
use qstore::{MqError, Tag};

use super::at_most_one;
use crate::member::Member;
use crate::route::require;

const GROUP_WIDE: ConnectOptions = ConnectOptions::SERIALIZE_CONN_TAG_QSG.union(ConnectOptions::RESTRICT_CONN_TAG_QSG);
/// The options whose tag z/OS shares within an address space. All of a member's clients count as one address space.
const SHARED: ConnectOptions = ConnectOptions::RESTRICT_CONN_TAG_Q_MGR.union(ConnectOptions::RESTRICT_CONN_TAG_QSG);
const ANY: ConnectOptions = ConnectOptions::SERIALIZE_CONN_TAG_Q_MGR.union(GROUP_WIDE).union(SHARED);

/// Takes the tag that a connection asks for. One of all zeros is no tag.
pub(super) async fn take(member: &Member, options: ConnectOptions, tag: &[u8]) -> Result<Option<Tag>, MqError> {
    require(at_most_one((options & ANY).bits()), Reason::OPTIONS_ERROR, "the connection tag options are in conflict")?;
    if !options.intersects(ANY) || tag.iter().all(|&byte| byte == 0) {
        return Ok(None);
    }
    Tag::take(&member.store, tag, options.intersects(GROUP_WIDE), options.intersects(SHARED)).await.map(Some)
}

//! Read-ahead: a message that the application asked for takes others with it, to wait in the client's buffer.
//!
//! - Only non-persistent messages go ahead, outside syncpoint, and only behind another such. They are lost if the
//!   consumer is closed first, as with IBM MQ.
//! - Nothing goes to a client whose application is not asking, so an idle consumer keeps no message from a busy one.

use mqwire::GetOptions;
use mqwire::constants::persistence;
use mqwire::protocol::Selection;

use crate::front::channel::conversation::Conversation;
use crate::front::channel::gets::{Wait, Wanted};
use crate::mqi::Got;

/// The most messages that go ahead at once. The one that was asked for waits while they are got.
const MAX_MESSAGES: usize = 32;
/// The most bytes, whatever room the client has.
const MAX_WINDOW_BYTES: usize = 1 << 20;
/// What the client counts for a message beside its body.
const DESCRIPTOR_BYTES: usize = 364;

/// The options of a get that is for one message only.
const SINGLE: GetOptions = GetOptions::SYNCPOINT
    .union(GetOptions::BROWSE_FIRST)
    .union(GetOptions::BROWSE_NEXT)
    .union(GetOptions::BROWSE_MSG_UNDER_CURSOR)
    .union(GetOptions::MSG_UNDER_CURSOR)
    .union(GetOptions::UNLOCK)
    .union(GetOptions::LOGICAL_ORDER);

impl Conversation {
    /// The messages to send behind `first`, for a client with room for `window` bytes.
    pub(super) async fn read_ahead(
        &mut self,
        first: &Got,
        wanted: Wanted,
        selection: &Selection,
        window: usize,
    ) -> Vec<Got> {
        let mut ahead = Vec::new();
        if wanted.options.intersects(SINGLE)
            || first.md.persistence == persistence::PERSISTENT
            || first.warning.is_some()
        {
            return ahead;
        }
        let wanted = Wanted { wait: Wait::No, is_ahead: true, ..wanted };
        let mut bytes = DESCRIPTOR_BYTES + first.length;
        while bytes < window.min(MAX_WINDOW_BYTES)
            && ahead.len() < MAX_MESSAGES
            && !self.link.member.quiescing().is_cancelled()
            // A failure is met again by the get that the application makes.
            && let Ok(got) = self.try_get(wanted, selection).await
        {
            bytes += DESCRIPTOR_BYTES + got.length;
            ahead.push(got);
        }
        ahead
    }
}

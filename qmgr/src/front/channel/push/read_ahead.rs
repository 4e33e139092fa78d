//! Read-ahead: sends further messages after the one that the application asked for, to wait in the client's buffer.
//!
//! - Only non-persistent messages are read ahead, outside syncpoint, and only after a non-persistent one. They are lost
//!   if the consumer is closed first, as with IBM MQ.
//! - Nothing is sent unless the application is in a get, so an idle consumer keeps no message from a busy one.

use mqwire::GetOptions;
use mqwire::constants::persistence;
use mqwire::protocol::Selection;

use crate::front::channel::conversation::Conversation;
use crate::front::channel::wait::{Wait, Wanted};
use crate::mqi::Got;

/// The most messages read ahead at once. The requested message is not sent until they have all been got.
const MAX_MESSAGES: usize = 32;
/// The most bytes read ahead at once, however large the client's window is.
const MAX_WINDOW_BYTES: usize = 1 << 20;
/// The bytes that the client charges to its window for each message, in addition to the body.
const DESCRIPTOR_BYTES: usize = 364;

/// Any of these get options rules out read-ahead.
const SINGLE: GetOptions = GetOptions::SYNCPOINT
    .union(GetOptions::BROWSE_FIRST)
    .union(GetOptions::BROWSE_NEXT)
    .union(GetOptions::BROWSE_MSG_UNDER_CURSOR)
    .union(GetOptions::MSG_UNDER_CURSOR)
    .union(GetOptions::UNLOCK)
    .union(GetOptions::LOGICAL_ORDER);

impl Conversation {
    /// Gets the messages to send after `first`, for a client with room for `window` bytes.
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
            // An error is ignored here: the application's own next get will meet it.
            && let Ok(got) = self.try_get(wanted, selection).await
        {
            bytes += DESCRIPTOR_BYTES + got.length;
            ahead.push(got);
        }
        ahead
    }
}

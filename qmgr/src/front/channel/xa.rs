//! Carries out a transaction manager's XA calls, and fills in their replies.

use mqwire::Reason;
use mqwire::protocol::{Flow, Header, Xa, XaCode, XaFlags, XaVerb};
use qstore::MqError;

use super::conversation::Conversation;

impl Conversation {
    /// Carries out `call`, and replies with the header `reply`. An unknown outcome closes the socket instead.
    pub async fn xa(&mut self, reply: Header, mut call: Xa) {
        if self.waiting_get.is_some() {
            return self.abort("it made a call in the middle of a get");
        }
        let name = call.verb.name();
        call.result = match self.xa_result(&mut call).await {
            Ok(code) => code,
            Err(MqError { reason: Reason::CONNECTION_BROKEN, detail }) => return self.abort(detail),
            Err(error) => {
                tracing::warn!(peer = %self.link.peer, "{name} failed with {error}");
                // Never XAER_RMERR, which from xa_commit means that the branch is rolled back.
                let stays_prepared = call.verb == XaVerb::Commit && !call.flags.contains(XaFlags::ONE_PHASE);
                if stays_prepared { XaCode::RETRY } else { XaCode::UNAVAILABLE }
            }
        };
        if call.result.0 < 0 {
            tracing::debug!(peer = %self.link.peer, "{name} of {} returned {}", call.xid, call.result);
        }
        self.send(reply, Flow::XaReply(call));
    }

    async fn xa_result(&mut self, call: &mut Xa) -> Result<XaCode, MqError> {
        let Some(connection) = &mut self.connection else { return Ok(XaCode::PROTOCOL) };
        if connection.is_in_global_transaction() && !self.async_puts.end_unit() {
            connection.spoil_global_transaction();
        }
        let code = connection.xa(call).await?;
        // A member that is stopping waits for the second phase too, which saves the transaction manager a recovery.
        let is_prepared = call.verb == XaVerb::Prepare && code == XaCode::OK;
        if connection.has_unfinished_work() || is_prepared {
            self.enter_unit_of_work();
        } else {
            self.unit_of_work = None;
        }
        Ok(code)
    }
}

//! What a client that reconnects takes over from its last connection: the temporary queues that it made.
//!
//! IBM's client opens each of them again by name, with the options that made it, and then says that it has reconnected.

use mqwire::OpenOptions;
use qstore::{Binding, MqError, temporary};

use super::{Connection, Reconnection};

impl Connection {
    /// The key by which this client can reclaim, after reconnecting, a temporary queue that it creates with `options`.
    pub(super) fn reconnection_key(&self, options: OpenOptions) -> Option<String> {
        self.reconnection.map(|_| format!("{} {}", hex::encode(&self.id()[..20]), self.opener(options)))
    }

    /// Takes over each open temporary queue that this client made before it reconnected.
    pub async fn adopt_temporary_queues(&mut self) -> Result<(), MqError> {
        let Some(Reconnection { previous_id }) = self.reconnection else { return Ok(()) };
        let mut handles: Vec<i32> = self.handles.keys().copied().collect();
        // Of two handles on one queue, the one that made it was opened first.
        handles.sort_unstable();
        let mut adopted = Vec::new();
        for hobj in handles {
            let handle = self.handle(hobj)?;
            let Some(binding @ Binding::Temporary(queue)) = handle.binding() else { continue };
            let (queue, opener) = (queue.lock().id, self.opener(handle.options));
            let Some(next_key) = self.reconnection_key(handle.options).filter(|_| !adopted.contains(&queue)) else {
                continue;
            };
            let is_claimant = |reconnection_key: &str| {
                reconnection_key
                    .split_once(' ')
                    .is_some_and(|(id, rest)| rest == opener && previous_id.is_none_or(|own| hex::encode(own) == id))
            };
            if handle.temporary.is_none() {
                let ownership = temporary::adopt(&self.store, binding, is_claimant, &next_key).await?;
                self.handle_mut(hobj)?.temporary = ownership;
            }
            adopted.extend(self.handle(hobj)?.temporary.is_some().then_some(queue));
        }
        Ok(())
    }

    fn opener(&self, options: OpenOptions) -> String {
        format!("{:x} {}", options.bits(), self.user_name())
    }
}

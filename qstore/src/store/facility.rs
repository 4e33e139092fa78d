//! A coupling facility, and what this member has lately heard from it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// One configured coupling facility.
pub struct Cf {
    pub(crate) facility: cfstruct::Facility,
    contact: Mutex<Contact>,
}

/// How this member's beats to a facility are faring.
#[derive(Debug, Clone)]
pub enum Contact {
    /// `silences` is how long each live epoch has not beaten, counting only time in which we could have heard it.
    Good { silences: HashMap<u32, Duration> },
    Lost {
        since: Instant,
        why: String,
        /// Whether it merely gives no answer, so that it may yet resume with all that it holds.
        is_silent: bool,
    },
}

impl Cf {
    pub(crate) fn new(facility: cfstruct::Facility) -> Self {
        let contact = Contact::Lost { since: Instant::now(), why: "not reached yet".into(), is_silent: true };
        Self { facility, contact: Mutex::new(contact) }
    }

    /// How long ago each epoch last beat here. It is empty if the facility does not say within `time_limit`.
    pub async fn beats(&self, time_limit: Duration) -> HashMap<u32, Duration> {
        let asked = tokio::time::timeout(time_limit, async { self.facility.connect().await?.beat(None).await });
        asked.await.ok().and_then(Result::ok).unwrap_or_default()
    }

    pub fn contact(&self) -> Contact {
        self.contact.lock().clone()
    }

    pub fn set_contact(&self, contact: Contact) {
        *self.contact.lock() = contact;
    }

    pub fn is_reachable(&self) -> bool {
        matches!(*self.contact.lock(), Contact::Good { .. })
    }

    /// How long an epoch has been silent here, if we can tell.
    pub fn silence(&self, epoch: u32) -> Option<Duration> {
        match &*self.contact.lock() {
            Contact::Good { silences } => Some(silences.get(&epoch).copied().unwrap_or_default()),
            Contact::Lost { .. } => None,
        }
    }
}

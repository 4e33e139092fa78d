//! The definitions that govern a put or a get.

use std::sync::Arc;

use mqwire::Reason;
use qcatalog::Object;
use qstore::{MqError, Queue};

use super::Route;

/// The objects that a call passes through, as they are defined now.
pub(crate) struct Path {
    pub alias: Option<Arc<Object>>,
    pub base: Arc<Object>,
    /// The storage engine's view of the base queue, or `None` if it stores no messages, as with the command queue.
    pub queue: Option<Queue>,
    /// The route, if resolution took more than a local alias, and in `via` the current definitions along it.
    pub route: Option<Arc<Route>>,
    pub via: Vec<Arc<Object>>,
}

impl Path {
    /// The object that the application named, which gives a message its defaults.
    pub fn first(&self) -> &Arc<Object> {
        self.alias.as_ref().unwrap_or(&self.base)
    }

    /// The remote queue and queue manager names, if the message goes to the base as a transmission queue.
    pub fn destination(&self) -> Option<&(String, String)> {
        self.route.as_ref()?.destination.as_ref()
    }

    /// Fails if any object on the way is inhibited for this call.
    pub fn require_enabled(&self, call: Inhibit) -> Result<(), MqError> {
        let mut objects = self.alias.iter().chain(&self.via).chain([&self.base]);
        let Some(inhibited) = objects.find(|object| call.is_set_on(object)) else { return Ok(()) };
        let (reason, attribute) = match call {
            Inhibit::Put => (Reason::PUT_INHIBITED, "PUT"),
            Inhibit::Get => (Reason::GET_INHIBITED, "GET"),
        };
        Err(MqError::new(reason, format!("queue {} has {attribute}(DISABLED)", inhibited.name)))
    }
}

/// PUT(DISABLED) or GET(DISABLED).
#[derive(Clone, Copy)]
pub(crate) enum Inhibit {
    Put,
    Get,
}

impl Inhibit {
    pub fn is_set_on(self, object: &Object) -> bool {
        match self {
            Self::Put => !object.queue().put_enabled,
            Self::Get => !object.queue().get_enabled,
        }
    }
}

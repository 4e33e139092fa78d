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
    /// The base as the engine sees it, unless it is no stored queue.
    pub queue: Option<Queue>,
    /// If the way is longer than an alias: that way, and the definitions on it.
    pub route: Option<Arc<Route>>,
    pub via: Vec<Arc<Object>>,
}

impl Path {
    /// The object that the application named, which gives a message its defaults.
    pub fn first(&self) -> &Arc<Object> {
        self.alias.as_ref().unwrap_or(&self.base)
    }

    /// If the base is to transmit the message: the names of the queue and the queue manager that it is for.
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

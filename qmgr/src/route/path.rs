//! Where a name led when it was resolved, and the definitions along that way as they are at each call.

use std::sync::Arc;

use mqsc::{Attr, ObjectType};
use mqwire::Reason;
use qcatalog::{COMMAND_QUEUE, Catalog, Object};
use qstore::{Binding, MqError, Queue, Store};

/// The attributes that say where a definition leads.
const POINTERS: [Attr; 4] = [Attr::Target, Attr::Rname, Attr::Rqmname, Attr::Xmitq];

/// What a name has resolved to. A handle keeps it from MQOPEN to MQCLOSE.
pub struct Route {
    /// The object on which authority is checked, and that gives a message its defaults: the one with the queue's name,
    /// or, if that name was never looked up, the one with the queue manager's name.
    pub named: Arc<Object>,
    /// A put goes to every one of them. A queue's name has exactly one, which is also where its gets go.
    pub destinations: Vec<Destination>,
}

/// One queue that a route ends at.
pub struct Destination {
    /// The aliases and remote definitions on the way.
    pub via: Vec<Arc<Object>>,
    pub base: Arc<Object>,
    /// `None` if the base stores no messages, as with the command queue.
    pub binding: Option<Binding>,
    /// Whether it is a queue of this member's or a shared one, reached through no remote queue definition.
    pub is_local: bool,
    /// Set if the base is a transmission queue.
    pub remote: Option<Arc<RemoteName>>,
}

/// The queue that a transmitted message is for.
pub struct RemoteName {
    pub queue: String,
    pub queue_manager: String,
}

/// The objects that a call passes through to one destination, as they are defined now.
pub struct Path {
    /// See [`Route::named`].
    pub named: Arc<Object>,
    via: Vec<Arc<Object>>,
    pub base: Arc<Object>,
    /// The storage engine's view of the base, if that stores messages.
    pub queue: Option<Queue>,
    pub remote: Option<Arc<RemoteName>>,
}

impl Route {
    /// The route to an object itself. An alias or a remote definition is not followed, so its target need not exist.
    pub fn to(object: Arc<Object>) -> Self {
        Self { named: object.clone(), destinations: vec![Destination::at(object)] }
    }

    /// The destination of a queue's name.
    pub fn destination(&self) -> &Destination {
        &self.destinations[0]
    }

    /// The path to [that destination](Self::destination).
    pub fn path(&self, store: &Store, catalog: &Catalog) -> Result<Path, MqError> {
        self.destination().path(&self.named, store, catalog)
    }

    /// The path to each destination.
    pub fn paths(&self, store: &Store, catalog: &Catalog) -> Result<Vec<Path>, MqError> {
        self.destinations.iter().map(|destination| destination.path(&self.named, store, catalog)).collect()
    }
}

impl Destination {
    pub(super) fn at(base: Arc<Object>) -> Self {
        let stores_messages = base.kind == ObjectType::QLocal && base.name != COMMAND_QUEUE;
        let binding = stores_messages.then(|| Binding::to(base.clone()));
        Self { via: Vec::new(), base, binding, is_local: true, remote: None }
    }

    fn path(&self, named: &Object, store: &Store, catalog: &Catalog) -> Result<Path, MqError> {
        let via = self.via.iter().map(|old| self.follow(catalog, old)).collect::<Result<Vec<_>, _>>()?;
        let queue = self.binding.as_ref().map(|binding| store.queue(catalog, binding)).transpose()?;
        let base = match &queue {
            Some(queue) => queue.object.clone(),
            None => catalog.by_id(self.base.id).ok_or_else(|| MqError::deleted(&self.base))?.clone(),
        };
        let named = via.iter().find(|object| object.id == named.id).unwrap_or(&base).clone();
        Ok(Path { named, via, base, queue, remote: self.remote.clone() })
    }

    /// The current definition of an alias or a remote queue on the way, unless it leads elsewhere now.
    fn follow(&self, catalog: &Catalog, old: &Object) -> Result<Arc<Object>, MqError> {
        let leads_alike = |new: &Object| POINTERS.iter().all(|&attr| new.attrs.text(attr) == old.attrs.text(attr));
        match catalog.by_id(old.id) {
            Some(new) if new.version == old.version || leads_alike(new) => Ok(new.clone()),
            None if self.is_local => Err(MqError::deleted(old)),
            _ => Err(MqError::new(Reason::OBJECT_CHANGED, format!("queue {} leads elsewhere now", old.name))),
        }
    }
}

impl Path {
    /// The path to a local queue by its own name.
    pub(super) fn to(queue: Queue) -> Self {
        Self { queue: Some(queue.clone()), ..Self::to_private(&queue.object) }
    }

    /// The path to a queue that only one connection knows of.
    pub fn to_private(queue: &Arc<Object>) -> Self {
        Self { named: queue.clone(), via: Vec::new(), base: queue.clone(), queue: None, remote: None }
    }

    /// Fails if any object on the way is inhibited for this call.
    pub fn require_enabled(&self, call: Inhibit) -> Result<(), MqError> {
        let mut objects = self.via.iter().chain([&self.base]);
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
pub enum Inhibit {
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

//! An open object.

use std::collections::VecDeque;
use std::sync::Arc;

use cfstruct::{EntryId, Order};
use mqwire::{Md, OpenOptions, Reason};
use qcatalog::{Object, Subscription};
use qstore::temporary::Ownership;
use qstore::{Binding, Found, Message, MqError, Open, Store, Waiter, subscriptions, temporary};

use super::groups::Groups;
use super::selection::Selection;
use crate::member::activity::Publisher;
use crate::route::Route;

pub(super) struct Handle {
    pub options: OpenOptions,
    pub target: Target,
    /// The handle's entry in the structure's open counts: for a queue IPPROCS and OPPROCS, or the subscribers.
    pub open: Option<Open>,
    /// The temporary queue that this handle created, which is deleted when the handle closes.
    pub temporary: Option<Ownership>,
    /// The message selector, if the handle was opened with one.
    pub selection: Option<Box<Selection>>,
    pub cursor: Option<Cursor>,
    /// The message under the cursor, if it was browsed with a lock.
    pub locked: Option<Found>,
    pub waiter: Option<Waiter>,
    pub groups: Groups,
    /// The context of the message last got, for a put to pass on.
    pub saved_context: Option<Context>,
    /// The alternate user, which replaces the connection's as the default UserIdentifier of the handle's puts.
    pub alternate_user: Option<String>,
    /// What has been published through it, if it leads to a topic.
    pub publisher: Option<Arc<Publisher>>,
}

/// What a handle's calls act on.
pub(super) enum Target {
    QueueManager,
    /// A process or a namelist, by its id.
    Definition(u64),
    /// A queue or a topic. A put to the command queue calls the command server directly.
    Queue(Route),
    Subscription(Arc<Subscription>),
    /// A queue for replies to commands, kept in the connection.
    Replies(Replies),
}

/// The descriptor of a message that was got, saved so that a put can pass on its context fields.
pub(super) type Context = Box<Md>;

/// A reply queue. Gets from it are outside any unit of work.
pub(super) struct Replies {
    pub queue: Arc<Object>,
    pub messages: VecDeque<Message>,
}

impl Replies {
    pub fn new(queue: Object) -> Self {
        Self { queue: Arc::new(queue), messages: VecDeque::new() }
    }
}

/// A browse cursor.
#[derive(Clone)]
pub(super) struct Cursor {
    pub order: Order,
    pub entry: EntryId,
}

impl Handle {
    pub fn new(options: OpenOptions, target: Target) -> Self {
        let topic = if let Target::Queue(route) = &target { route.topic() } else { None };
        Self {
            publisher: topic.map(|topic| Arc::new(Publisher::new(topic.string.clone()))),
            options,
            target,
            open: None,
            temporary: None,
            selection: None,
            cursor: None,
            locked: None,
            waiter: None,
            groups: Groups::default(),
            saved_context: None,
            alternate_user: None,
        }
    }

    /// The queue that stores this handle's messages, if there is one.
    pub fn binding(&self) -> Option<&Binding> {
        match &self.target {
            Target::Queue(route) => route.binding.as_ref(),
            _ => None,
        }
    }

    pub fn subscription(&self) -> Option<&Arc<Subscription>> {
        if let Target::Subscription(subscription) = &self.target { Some(subscription) } else { None }
    }

    /// Fails with `reason` unless the handle was opened with one of `options`.
    pub fn require(&self, options: OpenOptions, reason: Reason) -> Result<(), MqError> {
        crate::route::require(self.options.intersects(options), reason, "the object was not opened for this")
    }

    /// Unlocks the message under the cursor. Returns whether there was one.
    pub async fn unlock(&mut self) -> bool {
        let Some(hold) = self.locked.take().and_then(|found| found.hold) else { return false };
        hold.release().await;
        true
    }

    pub async fn release(self, store: &Arc<Store>) {
        self.release_or_orphan(store, false).await;
    }

    /// Releases the handle. If the client has `vanished`, it may still reconnect and reclaim its temporary queue or its
    /// non-durable subscription.
    pub async fn release_or_orphan(mut self, store: &Arc<Store>, vanished: bool) {
        self.unlock().await;
        if let Some(open) = self.open {
            store.structures.close(open).await;
        }
        if let Target::Subscription(subscription) = &self.target
            && let record = &subscription.record
            && !record.is_durable()
            && !(vanished && record.awaits_reconnection)
            && store.structure_outage(&qstore::StructureRef::PubSub).is_none()
        {
            // If this fails, the member that looks after idle subscriptions removes it.
            let _ = Box::pin(subscriptions::remove(store, record, 0)).await;
        }
        if let Some(temporary) = self.temporary {
            temporary::release(store, temporary, vanished).await;
        }
    }
}

/// The options that open a queue for input.
pub const INPUT: OpenOptions =
    OpenOptions::INPUT_AS_Q_DEF.union(OpenOptions::INPUT_SHARED).union(OpenOptions::INPUT_EXCLUSIVE);

/// The options that open a queue for MQGET.
pub(super) const READING: OpenOptions = INPUT.union(OpenOptions::BROWSE);

/// Whether a handle with these options has the queue open for exclusive input.
pub(super) fn is_exclusive(options: OpenOptions, object: &Object) -> bool {
    options.contains(OpenOptions::INPUT_EXCLUSIVE)
        || options.contains(OpenOptions::INPUT_AS_Q_DEF) && object.queue().exclusive_by_default
        || options.intersects(INPUT) && !object.queue().is_shareable
}

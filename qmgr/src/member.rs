//! One epoch of a member, as its connections and commands see it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use chrono::{DateTime, Utc};
use tokio_util::sync::CancellationToken;

use crate::catalog::{Catalog, Object};
use crate::config::Config;
use crate::mqi::Branches;
use crate::security::Security;
use crate::services::Services;
use crate::store::{Change, Store};
use crate::{MqError, channel};

/// A running member. If it is fenced it rejoins the group as a new one of these.
pub(crate) struct Member {
    pub store: Arc<Store>,
    pub security: Arc<Security>,
    pub branches: Arc<Branches>,
    pub services: Services,
    pub started: DateTime<Utc>,
    /// How many messages applications have put and got through it, committed or not.
    pub puts: AtomicU64,
    pub gets: AtomicU64,
    channel_instances: channel::Instances,
    listeners: channel::Listeners,
    message_channels: crate::mca::Instances,
    quiescing: CancellationToken,
}

/// Which of a member's two ports a client came through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Port {
    Member,
    /// Here every member passes for one and the same queue manager.
    Group,
}

/// Who a client is told that it has reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Identity {
    pub name: String,
    /// Stays the same across restarts, as a reconnecting client insists.
    pub qmid: String,
}

impl Member {
    /// `quiescing` is cancelled to stop the member.
    pub fn new(store: Arc<Store>, security: Arc<Security>, quiescing: CancellationToken) -> Self {
        Self {
            branches: Branches::new(store.clone()),
            services: Services::default(),
            store,
            security,
            started: Utc::now(),
            puts: AtomicU64::new(0),
            gets: AtomicU64::new(0),
            channel_instances: channel::Instances::default(),
            listeners: channel::Listeners::default(),
            message_channels: crate::mca::Instances::default(),
            quiescing,
        }
    }

    pub fn name(&self) -> &str {
        &self.store.member
    }

    pub fn config(&self) -> &Config {
        &self.store.config
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.store.catalog()
    }

    pub fn identity(&self, port: Port) -> Identity {
        let group = self.store.db2.group();
        let name = if port == Port::Group { &group.name } else { self.name() };
        Identity { name: name.to_owned(), qmid: qmid(name, &group.uid) }
    }

    /// The QMID that message channels give. A promoted mirror keeps the original's, to carry on with their records.
    pub fn qmid_for_partners(&self, name: &str) -> String {
        let (catalog, group) = (self.catalog(), self.store.db2.group());
        let original = catalog.group_qmgr(&group.name).map(|qmgr| qmgr.attrs.text(mqsc::Attr::Origuid));
        qmid(name, original.filter(|uid| !uid.is_empty()).unwrap_or(&group.uid))
    }

    pub fn channel_instances(&self) -> &channel::Instances {
        &self.channel_instances
    }

    pub fn message_channels(&self) -> &crate::mca::Instances {
        &self.message_channels
    }

    pub fn listeners(&self) -> &channel::Listeners {
        &self.listeners
    }

    /// Cancelled when the member is to stop: clients should finish and move to another.
    pub fn quiescing(&self) -> &CancellationToken {
        &self.quiescing
    }

    /// Cancelled when the epoch is over: every socket must be dropped at once.
    pub fn ended(&self) -> &CancellationToken {
        self.store.ended()
    }

    /// Whether it is quiescing, or its epoch is over.
    pub fn is_leaving(&self) -> bool {
        self.quiescing.is_cancelled() || self.ended().is_cancelled()
    }

    /// Runs `work` until the member quiesces or its epoch is over.
    pub async fn unless_leaving<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.quiescing.run_until_cancelled(self.ended().run_until_cancelled(work)).await.flatten()
    }

    pub fn request_stop(&self) {
        self.quiescing.cancel();
    }

    /// Begins a change of definitions.
    pub async fn change(&self) -> Result<Change, MqError> {
        self.store.change().await
    }

    /// Empties a local queue that nobody has open, and returns how many messages it held.
    pub async fn clear_queue(&self, queue: &Object) -> Result<u64, MqError> {
        self.store.clear(&Arc::new(queue.clone())).await
    }

    pub async fn temporary_queues(&self) -> Result<Vec<Arc<Object>>, MqError> {
        self.store.temporaries().await
    }
}

fn qmid(name: &str, group_uid: &str) -> String {
    format!("{name:.31}.{:.16}", group_uid.to_uppercase())
}

//! All the group's subscriptions, indexed by key, id, list, topic and expiry.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::topic_tree::Node;
use crate::{MANAGED_PREFIX, Object, SubId, Subscription};

/// The most subscriptions in a group. A publication to all of them fits one unit of work.
pub const MAX_SUBSCRIPTIONS: usize = 100_000;

/// What a subscription's record is stored under: a hash of its name, or its id if it has no name.
pub type SubscriptionKey = [u8; 24];

#[derive(Debug, Default)]
pub struct Subscriptions {
    by_key: HashMap<SubscriptionKey, Arc<Subscription>>,
    by_id: HashMap<SubId, Arc<Subscription>>,
    by_list: HashMap<u64, Arc<Subscription>>,
    by_topic: Node<Arc<Subscription>>,
    /// When each expires, with its list.
    by_expiry: BTreeSet<(u64, u64)>,
}

impl Subscriptions {
    pub fn insert(&mut self, key: SubscriptionKey, subscription: Arc<Subscription>) {
        self.remove(&key);
        let record = &subscription.record;
        self.by_id.insert(record.id, subscription.clone());
        self.by_list.insert(record.list, subscription.clone());
        self.by_topic.insert(&subscription.pattern, record.list, subscription.clone());
        self.by_expiry.extend(record.expires_ms.map(|expires_ms| (expires_ms, record.list)));
        self.by_key.insert(key, subscription);
    }

    pub fn remove(&mut self, key: &SubscriptionKey) {
        let Some(subscription) = self.by_key.remove(key) else { return };
        let record = &subscription.record;
        self.by_id.remove(&record.id);
        self.by_list.remove(&record.list);
        self.by_topic.remove(&subscription.pattern, record.list);
        self.by_expiry.remove(&(record.expires_ms.unwrap_or(0), record.list));
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = &Arc<Subscription>> {
        self.by_key.values()
    }

    pub fn by_key(&self, key: &SubscriptionKey) -> Option<&Arc<Subscription>> {
        self.by_key.get(key)
    }

    pub fn by_id(&self, id: &SubId) -> Option<&Arc<Subscription>> {
        self.by_id.get(id)
    }

    pub fn by_list(&self, list: u64) -> Option<&Arc<Subscription>> {
        self.by_list.get(&list)
    }

    /// The managed queue with this name.
    pub fn managed_queue(&self, name: &str) -> Option<&Arc<Object>> {
        let (_, list) = name.strip_prefix(MANAGED_PREFIX)?.split_once('.')?;
        self.by_list(u64::from_str_radix(list, 16).ok()?)?.managed_queue.as_ref().filter(|queue| queue.name == name)
    }

    /// The subscriptions to a topic that have not expired, whatever their selectors.
    pub fn matching(&self, topic: &str, now_ms: u64) -> Vec<Arc<Subscription>> {
        let is_current = |it: &Subscription| it.record.expires_ms.is_none_or(|expires_ms| expires_ms > now_ms);
        let matching = self.by_topic.matching(topic, |subscription| &subscription.pattern).into_iter();
        matching.filter(|it| is_current(it) && !it.is_blocked_from(topic)).cloned().collect()
    }

    pub fn expired(&self, now_ms: u64) -> impl Iterator<Item = &Arc<Subscription>> {
        self.by_expiry.range(..=(now_ms, u64::MAX)).filter_map(|(_, list)| self.by_list(*list))
    }
}

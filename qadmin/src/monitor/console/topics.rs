//! The topics that have an object, a retained publication or a subscription, and the backlog of each subscription.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use axum::Json;
use futures_util::future::join_all;
use mqsc::access::{Authority, Resource};
use mqsc::{Attr, ObjectType};
use qcatalog::topic_string::Pattern;
use qcatalog::{Object, Subscription, Topic};
use qstore::{MqError, retained, subscriptions};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::TIMEOUT;
use crate::monitor::figures::{self, QUEUES_AT_ONCE, Queue};
use crate::monitor::viewer::Viewer;
use crate::rest::request::Parameters;
use qmgr::member::Member;

/// The most topics in an answer, and the most subscriptions.
const MAX_SHOWN: usize = 200;
/// The most retained publications that are looked through.
const MAX_RETAINED: usize = 2000;

#[derive(Deserialize)]
pub(super) struct Wanted {
    /// Part of a topic string or of a subscription's name, in either case.
    #[serde(default)]
    filter: String,
}

#[derive(Serialize)]
pub(super) struct Topics {
    /// Each comes before those below it.
    topics: Vec<Node>,
    has_more: bool,
    /// Why the subscriptions and retained publications are missing, if they are.
    problem: Option<String>,
}

#[derive(Serialize)]
struct Node {
    string: String,
    objects: Vec<String>,
    is_retained: bool,
    subscriptions: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    user: String,
    is_durable: bool,
    selector: String,
    /// `None` if its queue is managed.
    queue: Option<String>,
    queue_id: Option<u64>,
    subscribers: Option<u32>,
    backlog: Option<u64>,
    #[serde(skip)]
    subscription: Arc<Subscription>,
}

/// What is known to be at one topic string.
#[derive(Default)]
struct Found<'a> {
    objects: Vec<String>,
    is_retained: bool,
    subscriptions: Vec<&'a Arc<Subscription>>,
}

pub(super) async fn list(viewer: Viewer, Parameters(Wanted { filter }): Parameters<Wanted>) -> Json<Topics> {
    let (member, catalog, filter) = (&viewer.0.member, viewer.0.member.catalog(), filter.to_lowercase());
    let (stored, problem) = match timeout(TIMEOUT, stored(member)).await {
        Ok(Ok(stored)) => (stored, None),
        Ok(Err(error)) => (Default::default(), Some(error.to_string())),
        Err(_) => (Default::default(), Some("their structure does not answer".to_owned())),
    };
    let is_wanted = |text: &str| text.to_lowercase().contains(&filter);
    let mut tree: BTreeMap<Vec<&str>, Found> = BTreeMap::new();
    for object in catalog.of_kind(ObjectType::Topic).filter(|it| it.is_live_on(member.name())) {
        let string = object.attrs.text(Attr::Topicstr);
        if !string.is_empty() && is_wanted(string) && viewer.may_see(Resource::Topic, &object.name) {
            tree.entry(string.split('/').collect()).or_default().objects.push(object.name.clone());
        }
    }
    for subscription in stored.0.iter().filter(|it| is_wanted(&it.record.topic) || is_wanted(&it.record.name)) {
        tree.entry(subscription.record.topic.split('/').collect()).or_default().subscriptions.push(subscription);
    }
    for string in stored.1.iter().filter(|string| is_wanted(string)) {
        tree.entry(string.split('/').collect()).or_default().is_retained = true;
    }

    let (mut topics, mut room, mut has_more) = (Vec::new(), MAX_SHOWN, stored.1.len() >= MAX_RETAINED);
    for (levels, Found { objects, is_retained, mut subscriptions }) in tree {
        let string = levels.join("/");
        let topic = Topic::resolve(&catalog, member.name(), &string);
        if !viewer.0.principal.may_on_topic(&catalog, &topic, Authority::DSP) {
            continue;
        } else if topics.len() == MAX_SHOWN || room == 0 {
            has_more = true;
            break;
        }
        subscriptions.sort_by_key(|it| (&it.record.name, it.record.id));
        has_more |= subscriptions.len() > room;
        let subscriptions: Vec<_> = subscriptions.into_iter().take(room).map(Entry::new).collect();
        room -= subscriptions.len();
        topics.push(Node { string, objects, is_retained, subscriptions });
    }
    let mut entries: Vec<_> = topics.iter_mut().flat_map(|node| &mut node.subscriptions).collect();
    fill_in(&viewer, &mut entries).await;
    Json(Topics { topics, has_more, problem })
}

/// Every subscription, and the topics that have a retained publication.
async fn stored(member: &Member) -> Result<(Vec<Arc<Subscription>>, Vec<String>), MqError> {
    let every_topic = Pattern::of_levels("#");
    tokio::try_join!(
        subscriptions::query(&member.store, |all| all.all().cloned().collect()),
        retained::topics(&member.store, &every_topic, MAX_RETAINED),
    )
}

/// Adds the figures that arrive in time. A provided queue's depth needs the authority to display that queue.
async fn fill_in(viewer: &Viewer, entries: &mut [&mut Entry]) {
    let member = &viewer.0.member;
    let names: HashSet<_> = entries.iter().filter_map(|entry| entry.queue.clone()).collect();
    let is_wanted = |queue: &Object| names.contains(&queue.name) && viewer.may_see(Resource::Queue, &queue.name);
    let ask_all = async {
        for batch in entries.chunks_mut(QUEUES_AT_ONCE) {
            join_all(batch.iter_mut().map(|entry| entry.ask(member))).await;
        }
    };
    let (queues, _) = tokio::join!(figures::queues(member, TIMEOUT, is_wanted), timeout(TIMEOUT, ask_all));
    for entry in entries {
        let id = crate::provided_queue(member, &entry.subscription).map(|queue| queue.id);
        if let Some(Queue { object, status, .. }) = queues.iter().find(|queue| Some(queue.object.id) == id) {
            (entry.queue_id, entry.backlog) = (Some(object.id), status.map(|status| status.depth));
        }
    }
}

impl Entry {
    fn new(subscription: &Arc<Subscription>) -> Self {
        let record = &subscription.record;
        Self {
            name: record.name.clone(),
            user: record.user.clone(),
            is_durable: record.is_durable(),
            selector: record.attrs().text(Attr::Selector).to_owned(),
            queue: subscription.managed_queue.is_none().then(|| subscription.destination.0.clone()),
            queue_id: None,
            subscribers: None,
            backlog: None,
            subscription: subscription.clone(),
        }
    }

    async fn ask(&mut self, member: &Member) {
        if let Ok((subscribers, list)) = subscriptions::status(&member.store, &self.subscription).await {
            (self.subscribers, self.backlog) = (Some(subscribers.count), self.queue.is_none().then_some(list.depth));
        }
    }
}

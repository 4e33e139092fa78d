//! What publish/subscribe is doing: DISPLAY SBSTATUS, TPSTATUS and PUBSUB, and CLEAR TOPICSTR.
//!
//! Subscriptions and retained publications are the whole group's. Publishers are this member's.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::try_join_all;
use mqsc::{Attr, Attrs, Message, ObjectType, Query, Reply, Row, Subject};
use mqwire::Reason;
use qcatalog::topic_string::{Pattern, ancestors};
use qcatalog::{BASE_TOPIC, Subscription, Topic};
use qstore::{MqError, now_ms, retained, status, subscriptions};

use super::connections::sessions;
use super::failure::Failure;
use super::rows::{STATUS_BATCH, figure, moment, set_moment, show_rows};
use crate::provided_queue;
use qmgr::member::Member;
use qmgr::member::activity::Publisher;
use qmgr::subscribing;

/// The most topics that one command looks at, and the most rows of DISPLAY TPSTATUS.
const MAX_TOPICS: usize = 100_000;
/// `MQRCCF_NO_RETAINED_MSG`.
const NO_RETAINED_MSG: Reason = Reason(3077);

pub(super) fn is_shown_by(query: &Query) -> bool {
    use Subject::*;
    matches!(query.subjects[0], SubscriptionStatus | TopicStatus | TopicSubscriber | TopicPublisher | PubSubStatus)
}

pub(super) async fn display(member: &Member, query: &Query, command: &str, reply: &mut Reply) -> Result<(), Failure> {
    let (subject, pattern) = (query.subjects[0], Pattern::of_levels(&query.name.0));
    let named = match subject {
        Subject::SubscriptionStatus => subscription_statuses(member, query).await?,
        Subject::TopicSubscriber => subscribers(member, &pattern).await?,
        Subject::TopicPublisher => publisher_statuses(member, &pattern),
        Subject::TopicStatus => topic_statuses(member, &pattern).await?,
        _ => vec![(member.name().to_owned(), engine_status(member).await?)],
    };
    if subject != Subject::SubscriptionStatus && named.len() >= MAX_TOPICS {
        reply.say(Message::Warning, format!("Only {MAX_TOPICS} are looked at: name a part of the topic tree"));
    }
    let is_by_topic = query.is_of_topics() && subject != Subject::SubscriptionStatus;
    let shown = named.into_iter().filter(|(name, _)| !is_by_topic || may_show(member, query, name));
    let rows = shown.map(|(name, attrs)| Row { subject, name, attrs });
    show_rows(query, &rows.filter(|row| query.accepts(row)).collect::<Vec<_>>(), command, reply);
    Ok(())
}

/// Whether the issuer of a DISPLAY may see what is at a topic.
fn may_show(member: &Member, query: &Query, topic: &str) -> bool {
    query.only.as_ref().is_none_or(|allowed| {
        Topic::resolve(&member.catalog(), member.name(), topic).objects.iter().any(|object| allowed.contains(object))
    })
}

/// The subscriptions whose names a DISPLAY selects, and which its issuer may see, in order.
pub(super) async fn named_by(member: &Member, query: &Query) -> Result<Vec<Arc<Subscription>>, MqError> {
    let name = mqsc::Pattern(subscribing::normalized_name(&member.store, &query.name.0));
    let is_named = |it: &&Arc<Subscription>| name.matches(&it.record.name);
    let mut named: Vec<_> =
        subscriptions::query(&member.store, |all| all.all().filter(is_named).cloned().collect()).await?;
    named.retain(|subscription| may_show(member, query, &subscription.pattern.root()));
    named.sort_by(|a, b| (&a.record.name, a.record.id).cmp(&(&b.record.name, b.record.id)));
    Ok(named)
}

async fn subscription_statuses(member: &Member, query: &Query) -> Result<Vec<(String, Attrs)>, MqError> {
    let named = named_by(member, query).await?;
    statuses(member, named.into_iter().map(|it| (it.record.name.clone(), it)).collect()).await
}

async fn subscribers(member: &Member, pattern: &Pattern) -> Result<Vec<(String, Attrs)>, MqError> {
    let topics = Tree::read(member, pattern).await?.topics;
    let pairs = subscriptions::query(&member.store, |all| {
        let of_topic = |topic: String| all.matching(&topic, now_ms()).into_iter().map(move |it| (topic.clone(), it));
        topics.into_iter().flat_map(of_topic).take(MAX_TOPICS).collect()
    });
    statuses(member, pairs.await?).await
}

/// The status of each subscription, under the name that comes with it.
async fn statuses(member: &Member, named: Vec<(String, Arc<Subscription>)>) -> Result<Vec<(String, Attrs)>, MqError> {
    let mut all = Vec::new();
    for batch in named.chunks(STATUS_BATCH) {
        all.extend(
            try_join_all(batch.iter().map(|(_, subscription)| subscription_status(member, subscription))).await?,
        );
    }
    Ok(named.into_iter().map(|(name, _)| name).zip(all).collect())
}

async fn subscription_status(member: &Member, subscription: &Subscription) -> Result<Attrs, MqError> {
    let (subscribers, list) = subscriptions::status(&member.store, subscription).await?;
    let connection = if subscribers.count > 0 { subscribers.connection } else { [0; _] };
    let mut attrs = subscription.to_object().attrs.with(Attr::Actconn, hex::encode_upper(connection));
    attrs.set(Attr::Nummsgs, figure(list.total_puts));
    set_moment(&mut attrs, [Attr::Lmsgdate, Attr::Lmsgtime], moment(list.last_put_ms));
    set_moment(&mut attrs, [Attr::Resmdate, Attr::Resmtime], moment(subscribers.resumed_ms));
    let depth = if subscription.managed_queue.is_some() {
        Some(list.depth)
    } else {
        provided_depth(member, subscription).await
    };
    if let Some(depth) = depth {
        attrs.set(Attr::Curdepth, figure(depth));
    }
    Ok(attrs)
}

/// The depth of a subscription's provided queue, if its structure answers.
async fn provided_depth(member: &Member, subscription: &Subscription) -> Option<u64> {
    Some(status::of_queue(&member.store, &*provided_queue(member, subscription)?).await.ok()?.depth)
}

/// Each handle on which this member's connections publish, with its connection's id.
fn publishers(member: &Member) -> Vec<([u8; 24], Arc<Publisher>)> {
    let mut all = Vec::new();
    for (_, session) in sessions(member) {
        all.extend(session.handles.lock().values().filter_map(|object| Some((session.id, object.publisher.clone()?))));
    }
    all.sort_by(|a, b| a.1.topic.cmp(&b.1.topic));
    all
}

fn publisher_statuses(member: &Member, pattern: &Pattern) -> Vec<(String, Attrs)> {
    let status = |(connection, publisher): ([u8; 24], Arc<Publisher>)| {
        let mut attrs = Attrs::default().with(Attr::Actconn, hex::encode_upper(connection));
        attrs.set(Attr::Numpubs, figure(publisher.count.load(Relaxed)));
        set_moment(&mut attrs, [Attr::Lpubdate, Attr::Lpubtime], moment(publisher.last_ms.load(Relaxed)));
        (publisher.topic.clone(), attrs)
    };
    publishers(member).into_iter().filter(|(_, publisher)| pattern.matches(&publisher.topic)).map(status).collect()
}

/// The part of the topic tree that a pattern matches.
struct Tree {
    /// Each topic that has an object, a subscription, a publisher or a retained publication, and those above them.
    topics: BTreeSet<String>,
    retained: HashSet<String>,
}

impl Tree {
    async fn read(member: &Member, pattern: &Pattern) -> Result<Self, MqError> {
        // A topic is in the tree if one below it is.
        let below = Pattern::of_levels(&pattern.literal_levels().chain(["#"]).collect::<Vec<_>>().join("/"));
        let below = if pattern.root().is_empty() { Pattern::of_levels("#") } else { below };
        let retained: HashSet<_> = retained::topics(&member.store, &below, MAX_TOPICS).await?.into_iter().collect();
        let subscribed: Vec<_> = subscriptions::query(&member.store, |all| all.all().cloned().collect()).await?;
        let catalog = member.catalog();
        let objects = catalog.of_kind(ObjectType::Topic).filter(|object| object.is_live_on(member.name()));
        let strings = (objects.map(|object| object.attrs.text(Attr::Topicstr).to_owned()))
            .chain(subscribed.iter().map(|subscription| subscription.pattern.root()))
            .chain(publishers(member).into_iter().map(|(_, publisher)| publisher.topic.clone()))
            .chain(retained.iter().cloned());
        let mut topics = BTreeSet::new();
        for string in strings {
            let room = MAX_TOPICS - topics.len();
            topics.extend(ancestors(&string).filter(|topic| pattern.matches(topic)).take(room).map(str::to_owned));
        }
        Ok(Self { topics, retained })
    }
}

async fn topic_statuses(member: &Member, pattern: &Pattern) -> Result<Vec<(String, Attrs)>, MqError> {
    let (Tree { topics, retained }, catalog, publishers) =
        (Tree::read(member, pattern).await?, member.catalog(), publishers(member));
    let counts: Vec<_> = subscriptions::query(&member.store, |all| {
        topics.iter().map(|topic| all.matching(topic, now_ms()).len()).collect()
    })
    .await?;
    let status = |(topic, subscriptions): (String, usize)| {
        let object = catalog.topics_at(&topic).find(|object| object.is_live_on(member.name()));
        let admin = if topic.is_empty() { BASE_TOPIC } else { object.map_or("", |object| &object.name) };
        let publishing = publishers.iter().filter(|(_, publisher)| publisher.topic == topic).count();
        let attrs = (Topic::resolve(&catalog, member.name(), &topic).resolved.attrs.clone())
            .with(Attr::Admin, admin)
            .with(Attr::Retained, if retained.contains(&topic) { "YES" } else { "NO" })
            .with(Attr::Pubcount, figure(publishing as u64))
            .with(Attr::Subcount, figure(subscriptions as u64));
        (topic, attrs)
    };
    Ok(topics.into_iter().zip(counts).map(status).collect())
}

async fn engine_status(member: &Member) -> Result<Attrs, MqError> {
    let state = match member.catalog().qmgr(member.name()).attrs.text(Attr::Psmode) {
        "DISABLED" => "INACTIVE",
        "COMPAT" => "COMPAT",
        _ => "ACTIVE",
    };
    let subscriptions = subscriptions::query(&member.store, |all| all.all().len()).await?;
    let topics = Tree::read(member, &Pattern::of_levels("#")).await?.topics.len();
    Ok(Attrs::default()
        .with(Attr::Type, "LOCAL")
        .with(Attr::Status, state)
        .with(Attr::Subcount, figure(subscriptions as u64))
        .with(Attr::Tpcount, figure(topics as u64)))
}

/// CLEAR TOPICSTR.
pub(super) async fn clear_retained(member: &Member, string: &str, reply: &mut Reply) -> Result<(), Failure> {
    let (pattern, mut count) = (Pattern::of_levels(string), 0);
    for topic in retained::topics(&member.store, &pattern, usize::MAX).await? {
        count += usize::from(retained::clear(&member.store, &topic).await?);
    }
    if count == 0 {
        let text = format!("TOPICSTR ({string}) has no retained publication");
        return Err(Failure::new(Message::NotFoundInGroup, text).because(NO_RETAINED_MSG));
    }
    reply.say(Message::Note, format!("TOPICSTR ({string}): retained publications removed: {count}"));
    Ok(())
}

//! Making a subscription, and sending it the retained publications. MQSUB and DEFINE SUB both come here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use mqsc::access::Authority;
use mqsc::{Attr, Attrs, ObjectType};
use mqwire::Reason;
use qcatalog::{Catalog, Subscription, SubscriptionRecord, Topic, topic_string};
use qstore::retained::{self, Page};
use qstore::{Fault, MqError, Store, Unit, now_ms, retrying, subscriptions};

use crate::route::{self, descriptor, require, topics, unique_id};
use crate::security::Principal;

/// The longest name, user data and selector of a subscription, in bytes, as in IBM MQ.
pub const MAX_TEXT_BYTES: usize = 10_240;

/// How long a subscriber waits for the retained publications that open units of work are replacing, and how often it
/// looks again.
const REPLACEMENT_WAIT: Duration = Duration::from_secs(1);
const REPLACEMENT_POLL: Duration = Duration::from_millis(10);

/// A subscription's name as the group knows it. JMS puts the name of the member that answered it into each, as in
/// `JMS:QM1:client:name` or `JMS:ND:QM1:client:name`. The group's name replaces that. Trailing blanks go, as in MQSC.
pub fn normalized_name(store: &Store, name: &str) -> String {
    let mut parts: Vec<_> = name.trim_end_matches(' ').split(':').collect();
    if let ["JMS", member, _, _] | ["JMS", "ND", member, _, _] = &mut parts[..]
        && store.view().records.members.iter().any(|row| row.name == member.trim_end())
    {
        *member = &store.config.group;
    }
    parts.join(":")
}

/// The record of a new subscription, with SUB attributes. The name has been normalized.
pub fn new_record(store: &Store, name: &str, attrs: &Attrs, user: &str) -> Result<SubscriptionRecord, MqError> {
    let (catalog, member) = (store.catalog(), &store.member);
    let mut record = SubscriptionRecord::default();
    record.topic = topics::whole_string(&catalog, member, attrs.text(Attr::Topicobj), attrs.text(Attr::Topicstr))?;
    (record.id, record.list) = (unique_id(b"CSQS", store), subscriptions::new_list(store));
    (record.name, record.user, record.member) = (name.to_owned(), user.to_owned(), member.clone());
    (record.keeps_ids, record.created_ms) = (name.starts_with("JMS:"), now_ms());
    record.awaits_retained = !name.is_empty();
    set_attrs(&mut record, attrs);
    let pattern = build(record.clone())?.pattern;

    let (root, blocking) = (pattern.root(), catalog.of_kind(ObjectType::Topic));
    let blocking = blocking.filter(|object| object.is_live_on(member) && object.attrs.text(Attr::Wildcard) == "BLOCK");
    let is_below =
        |string: &&str| root.is_empty() || topic_string::ancestors(string).skip(1).any(|above| above == root);
    if pattern.has_wildcards() {
        let strings = blocking.map(|object| object.attrs.text(Attr::Topicstr)).filter(|string| !string.is_empty());
        record.blocked = strings.filter(is_below).map(str::to_owned).collect();
    }

    let topic = Topic::resolve(&catalog, member, &root);
    let may_last = !record.is_durable() || topic.allows(Attr::Dursub);
    require(may_last, Reason::DURABILITY_NOT_ALLOWED, "the topic has DURSUB(NO)")?;
    if attrs.text(Attr::Destclas) == "MANAGED" {
        let model = topic.resolved.attrs.text(if record.is_durable() { Attr::Mdurmdl } else { Attr::Mndurmdl });
        let found = catalog.live(member, ObjectType::QModel, model).find(|queue| queue.kind == ObjectType::QModel);
        let missing = || MqError::new(Reason::INVALID_DESTINATION, format!("there is no model queue {model}"));
        record.set_model(&found.ok_or_else(missing)?.attrs);
    }
    Ok(record)
}

/// Gives a record these SUB attributes. Its EXPIRY counts from now.
pub fn set_attrs(record: &mut SubscriptionRecord, attrs: &Attrs) {
    record.set_attrs(attrs);
    record.altered_ms = now_ms();
    record.expires_ms = u64::try_from(attrs.int(Attr::Expiry)).ok().map(|tenths| record.altered_ms + 100 * tenths);
}

/// The subscription of a record, if its attributes are valid.
pub fn build(record: SubscriptionRecord) -> Result<Subscription, MqError> {
    Subscription::new(record).map_err(|(attr, why)| match attr {
        Attr::Topicstr => MqError::new(Reason::TOPIC_STRING_ERROR, why),
        Attr::Selector => MqError::new(Reason::SELECTOR_SYNTAX_ERROR, why),
        _ => MqError::new(Reason::SD_ERROR, why),
    })
}

/// Checks that a user may subscribe, or only resume, at the part of a subscription's topic before any wildcard.
pub fn authorize(
    (catalog, member): (&Catalog, &str),
    user: &Principal,
    subscription: &Subscription,
    only_resumes: bool,
) -> Result<(), MqError> {
    let topic = Topic::resolve(catalog, member, &subscription.pattern.root());
    if !(only_resumes && user.may_on_topic(catalog, &topic, Authority::RESUME)) {
        user.require_on_topic(catalog, &topic, Authority::SUB)?;
    }
    require(only_resumes || topic.allows(Attr::Sub), Reason::SUB_INHIBITED, "the topic has SUB(DISABLED)")
}

/// Sends a new subscription the retained publications, unless it is one that must ask. If one of them can't be
/// delivered, the subscription is removed.
pub async fn send_first_publications(store: &Arc<Store>, subscription: &Subscription) -> Result<(), MqError> {
    crashpoint::at("subscribe.stored");
    let wants_them = !subscription.is_on_request && subscription.level <= 1;
    if wants_them && let Err(error) = send_retained(store, subscription).await {
        subscriptions::remove(store, &subscription.record, u32::MAX).await?;
        return Err(error);
    }
    if subscription.record.awaits_retained {
        retrying!(store, record_as_sent(store, &subscription.record).await)?;
    }
    Ok(())
}

async fn record_as_sent(store: &Arc<Store>, record: &SubscriptionRecord) -> Result<(), Fault> {
    let locked = subscriptions::lock(store, subscriptions::key_of(record)).await?;
    let Some(current) = locked.current().filter(|current| current.record.id == record.id) else {
        locked.release().await;
        return Ok(());
    };
    let mut record = current.record.clone();
    record.awaits_retained = false;
    locked.replace(store, &build(record)?).await
}

/// Sends a subscription the retained publications that match it, and returns how many there were.
pub async fn send_retained(store: &Arc<Store>, subscription: &Subscription) -> Result<usize, MqError> {
    let (mut count, mut next, deadline) = (0, Some(Bytes::new()), Instant::now() + REPLACEMENT_WAIT);
    while let Some(after) = next.clone() {
        match retrying!(store, send_page(store, subscription, &after, Instant::now() >= deadline).await)? {
            Some((sent, following)) => (count, next) = (count + sent, following),
            None => tokio::time::sleep(REPLACEMENT_POLL).await,
        }
    }
    Ok(count)
}

/// Returns how many publications it has sent, and where the next page begins. Unless it `must_send`, it sends nothing
/// and gives `None` while one is being replaced: its replacement might miss the subscription, or come before it.
async fn send_page(
    store: &Arc<Store>,
    subscription: &Subscription,
    after: &Bytes,
    must_send: bool,
) -> Result<Option<(usize, Option<Bytes>)>, Fault> {
    let read = || retained::page(store, &subscription.pattern, after.clone());
    let (page, catalog, mut unit, mut count) = (read().await?, store.catalog(), Unit::default(), 0);
    if page.is_changing && !must_send {
        return Ok(None);
    }
    for (topic, entry) in page.publications.iter().filter(|(topic, _)| !subscription.is_blocked_from(topic)) {
        let Some(message) = page.read(entry).await? else { continue };
        let Some(md) = descriptor::to_md(&message, now_ms()) else { continue };
        if subscription.selector.as_ref().is_none_or(|selector| selector.matches(&md, &message.body)) {
            let (topic, delay_ms) =
                (Topic::resolve(&catalog, &store.member, topic), message.header.due_ms.saturating_sub(now_ms()));
            route::send_retained(store, &mut unit, (&topic, subscription), (md, message.body, delay_ms)).await?;
            count += 1;
        }
    }
    let ids = |page: &Page| page.publications.iter().map(|(_, entry)| entry.header.id).collect::<Vec<_>>();
    if count > 0 && !must_send && read().await.map(|again| again.is_changing || ids(&again) != ids(&page))? {
        unit.back_out().await;
        return Ok(None);
    }
    store.commit_alone(unit).await?;
    Ok(Some((count, page.next)))
}

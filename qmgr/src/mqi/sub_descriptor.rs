//! The MQSD: its checks, and its fields as the attributes of a SUB.

use mqsc::{Attr, Attrs, ObjectType, Strictness};
use mqwire::constants::{EXPIRY_UNLIMITED, priority};
use mqwire::{Reason, Sd, SubOptions};
use qcatalog::Subscription;
use qstore::{MqError, now_ms};

use super::at_most_one;
use crate::route::require;
use crate::subscribing::MAX_TEXT_BYTES;

pub(super) fn check(sd: &Sd) -> Result<(), MqError> {
    let has = |option| sd.options.contains(option);
    let alternatives = [
        SubOptions::FIXED_USERID | SubOptions::ANY_USERID,
        SubOptions::PUBLICATIONS_ON_REQUEST | SubOptions::NEW_PUBLICATIONS_ONLY,
        SubOptions::WILDCARD_CHAR | SubOptions::WILDCARD_TOPIC,
        SubOptions::READ_AHEAD | SubOptions::NO_READ_AHEAD,
    ];
    let is_valid = SubOptions::all().contains(sd.options)
        && sd.options.intersects(SubOptions::CREATE | SubOptions::RESUME | SubOptions::ALTER)
        && alternatives.iter().all(|set| at_most_one((sd.options & *set).bits()))
        && (has(SubOptions::CREATE) || !has(SubOptions::NEW_PUBLICATIONS_ONLY));
    require(is_valid, Reason::OPTIONS_ERROR, "the subscription options are unknown, missing or in conflict")?;
    let may_group = !has(SubOptions::GROUP_SUB) || has(SubOptions::SET_CORREL_ID) && !has(SubOptions::MANAGED);
    require(may_group, Reason::GROUPING_NOT_ALLOWED, "a group of subscriptions needs a provided queue and a CorrelId")?;
    let too_long = format!("it has more than {MAX_TEXT_BYTES} bytes");
    require(sd.name.len() <= MAX_TEXT_BYTES, Reason::SUB_NAME_ERROR, &too_long)?;
    require(sd.user_data.len() <= MAX_TEXT_BYTES, Reason::SUB_USER_DATA_ERROR, &too_long)?;
    require(sd.expiry >= 0 || sd.expiry == EXPIRY_UNLIMITED, Reason::SD_ERROR, "the expiry is negative")?;
    require((0..=9).contains(&sd.level), Reason::SD_ERROR, "the level is not from 0 to 9")?;
    let is_priority = matches!(sd.pub_priority, 0..=priority::MAX | priority::AS_Q_DEF | priority::AS_PUBLISHED);
    require(is_priority, Reason::PRIORITY_ERROR, "the priority is out of range")
}

fn word(sd: &Sd, option: SubOptions, [with, without]: [&'static str; 2]) -> &'static str {
    if sd.options.contains(option) { with } else { without }
}

/// The attributes of a new subscription, but for a provided queue.
pub(super) fn new_attrs(sd: &Sd) -> Attrs {
    let attrs = Attrs::defaults(ObjectType::Sub, Strictness::Default)
        .with(Attr::Subtype, "API")
        .with(Attr::Topicobj, &*sd.object_name)
        .with(Attr::Topicstr, &*sd.object_string)
        .with(Attr::Selector, &*sd.selection_string)
        .with(Attr::Sublevel, sd.level)
        .with(Attr::Durable, word(sd, SubOptions::DURABLE, ["YES", "NO"]))
        .with(Attr::Destclas, word(sd, SubOptions::MANAGED, ["MANAGED", "PROVIDED"]))
        .with(Attr::Wschema, word(sd, SubOptions::WILDCARD_CHAR, ["CHAR", "TOPIC"]))
        .with(Attr::Subscope, word(sd, SubOptions::SCOPE_QMGR, ["QMGR", "ALL"]));
    altered_attrs(attrs, sd)
}

/// A subscription's attributes, with those that MQSO_ALTER can change.
pub(super) fn altered_attrs(mut attrs: Attrs, sd: &Sd) -> Attrs {
    if sd.options.contains(SubOptions::SET_CORREL_ID) {
        attrs.set(Attr::Destcorl, sd.correl_id.to_string());
    }
    if sd.options.contains(SubOptions::SET_IDENTITY_CONTEXT) {
        attrs.set(Attr::Pubacct, hex::encode_upper(sd.pub_accounting_token));
        attrs.set(Attr::Pubappid, &*sd.pub_appl_identity_data);
    }
    attrs
        .with(Attr::Expiry, sd.expiry)
        .with(Attr::Userdata, &*sd.user_data)
        .with(Attr::Pubprty, sd.pub_priority)
        .with(Attr::Reqonly, word(sd, SubOptions::PUBLICATIONS_ON_REQUEST, ["YES", "NO"]))
        .with(Attr::Varuser, word(sd, SubOptions::ANY_USERID, ["ANY", "FIXED"]))
}

/// Fails if MQSO_ALTER would change what it can't. `topic` is the whole string, if the descriptor names one. A blank
/// selector leaves the subscription's as it is, except in JMS.
pub(super) fn check_alteration(old: &Subscription, sd: &Sd, topic: Option<&str>, is_jms: bool) -> Result<(), MqError> {
    let (before, after) = (old.record.attrs(), new_attrs(sd));
    let keeps = |attr| before.get(attr) == after.get(attr);
    let kept = [
        (topic.is_none_or(|topic| topic == old.record.topic && keeps(Attr::Wschema)), Reason::TOPIC_NOT_ALTERABLE),
        (keeps(Attr::Selector) || sd.selection_string.is_empty() && !is_jms, Reason::SELECTOR_NOT_ALTERABLE),
        (keeps(Attr::Durable), Reason::DURABILITY_NOT_ALTERABLE),
        (keeps(Attr::Sublevel), Reason::SUBLEVEL_NOT_ALTERABLE),
        (keeps(Attr::Destclas) || is_jms, Reason::DEST_CLASS_NOT_ALTERABLE),
        (old.record.is_grouped == sd.options.contains(SubOptions::GROUP_SUB), Reason::GROUPING_NOT_ALTERABLE),
    ];
    kept.into_iter().try_for_each(|(is_kept, reason)| require(is_kept, reason, "the subscription must be made anew"))
}

/// Fills in a descriptor's output fields, and after a resumption all the others too.
pub(super) fn describe(sd: &mut Sd, subscription: &Subscription, has_resumed: bool) {
    let (record, attrs) = (&subscription.record, subscription.record.attrs());
    (sd.correl_id, sd.resolved_object_string) = (subscription.correl_id, record.topic.clone());
    if has_resumed {
        let text = |attr| attrs.text(attr).to_owned();
        let left = |expires_ms: u64| expires_ms.saturating_sub(now_ms()).div_ceil(100) as i32;
        (sd.object_name, sd.object_string) = (text(Attr::Topicobj), text(Attr::Topicstr));
        (sd.user_data, sd.selection_string) = (text(Attr::Userdata), text(Attr::Selector));
        (sd.expiry, sd.level) = (record.expires_ms.map_or(EXPIRY_UNLIMITED, left), subscription.level);
        (sd.pub_priority, sd.pub_accounting_token) = (subscription.priority, subscription.accounting_token);
        sd.pub_appl_identity_data = text(Attr::Pubappid);
        sd.options.set(SubOptions::GROUP_SUB, record.is_grouped);
        for (option, attr, word) in [
            (SubOptions::MANAGED, Attr::Destclas, "MANAGED"),
            (SubOptions::DURABLE, Attr::Durable, "YES"),
            (SubOptions::PUBLICATIONS_ON_REQUEST, Attr::Reqonly, "YES"),
            (SubOptions::WILDCARD_CHAR, Attr::Wschema, "CHAR"),
            (SubOptions::WILDCARD_TOPIC, Attr::Wschema, "TOPIC"),
            (SubOptions::ANY_USERID, Attr::Varuser, "ANY"),
            (SubOptions::FIXED_USERID, Attr::Varuser, "FIXED"),
        ] {
            sd.options.set(option, attrs.text(attr) == word);
        }
    }
}

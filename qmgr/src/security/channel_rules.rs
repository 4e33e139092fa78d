//! Applies channel authentication records.

use std::cmp::Reverse;
use std::net::IpAddr;

use mqsc::Attr;
use mqsc::access::{Caller, ChannelRule, PRIVILEGED_USERS, RuleType, UserSource, quoted, wildcard_matches};
use qcatalog::{Access, Catalog};

use super::Denial;

pub(super) fn are_enabled(catalog: &Catalog, member: &str) -> bool {
    catalog.qmgr(member).attrs.flag(Attr::Chlauth)
}

/// The rules that `applies` selects, in order of precedence.
fn ranked(access: &Access, applies: impl Fn(&ChannelRule) -> bool) -> Vec<&ChannelRule> {
    let mut rules: Vec<_> = access.channel_rules().map(|(_, rule)| rule).filter(|rule| applies(rule)).collect();
    rules.sort_by_cached_key(|rule| Reverse(rule.rank()));
    rules
}

/// The rules that match a caller, in order: any with WARN(YES), and then the one that decides, if there is one.
pub fn mapping_for<'a>(access: &'a Access, channel: &str, caller: &Caller) -> Vec<&'a ChannelRule> {
    let blocks = |rule: &ChannelRule| rule.addresses.iter().any(|address| address.matches(caller.address));
    let mut met = ranked(access, blocks);
    met.extend(ranked(access, |rule| rule.maps(channel, caller)));
    met.truncate(met.iter().position(|rule| !rule.warns).map_or(met.len(), |last| last + 1));
    met
}

/// Whether a BLOCKADDR rule blocks this address, so that its socket is closed without a reply. A block is logged.
pub fn blocks_address(catalog: &Catalog, member: &str, address: IpAddr) -> bool {
    let rules = catalog.access.channel_rules().map(|(_, rule)| rule).filter(|rule| !rule.warns);
    let mut entries = rules.flat_map(|rule| rule.addresses.iter().map(move |entry| (rule, entry)));
    let Some((rule, entry)) = entries.find(|(_, entry)| entry.matches(address)) else { return false };
    let is_enabled = are_enabled(catalog, member);
    if is_enabled {
        let remedy = format!("SET {rule} ADDRLIST({}) ACTION(REMOVE)", quoted(entry.text()));
        tracing::warn!("closed a socket from {address}: {rule} blocks it. To allow it: {remedy}");
    }
    is_enabled
}

/// The mapping that lets a caller in, if any covers it.
pub(super) fn map<'a>(access: &'a Access, channel: &str, caller: &Caller) -> Result<Option<&'a ChannelRule>, Denial> {
    for rule in mapping_for(access, channel, caller) {
        if rule.warns {
            warn(rule, channel, caller.user.as_deref().unwrap_or_default(), caller.address);
        } else if rule.source == UserSource::NoAccess {
            return Err(Denial::new(format!("{rule} blocks it"), remedy(rule, channel, caller)));
        } else {
            return Ok(Some(rule));
        }
    }
    Ok(None)
}

/// The MQSC that would admit the caller: a USERMAP rule if that would take precedence, or else removing `blocking`.
fn remedy(blocking: &ChannelRule, channel: &str, caller: &Caller) -> String {
    let allowing = ChannelRule {
        profile: channel.to_owned(),
        kind: RuleType::UserMap,
        client_user: caller.user.clone(),
        address: mqsc::access::AddressPattern::parse(&caller.address.to_canonical().to_string()),
        source: UserSource::Channel,
        ..ChannelRule::default()
    };
    if allowing.rank() > blocking.rank() && caller.user.as_ref().is_some_and(|user| !user.is_empty()) {
        format!("SET {allowing} USERSRC(CHANNEL)")
    } else {
        format!("SET {blocking} ACTION(REMOVE)")
    }
}

/// Applies BLOCKUSER to the user that a connection would have. Only the list with the most specific profile counts.
pub(super) fn check_user(access: &Access, channel: &str, user: &str, address: IpAddr) -> Result<(), Denial> {
    let names = |entry: &&String| *entry == user || *entry == PRIVILEGED_USERS && access.is_administrator(user);
    for rule in ranked(access, |rule| rule.kind == RuleType::BlockUser && wildcard_matches(&rule.profile, channel)) {
        match (rule.users.iter().find(names), rule.warns) {
            (Some(_), true) => warn(rule, channel, user, address),
            (None, true) => {}
            (None, false) => break,
            (Some(entry), false) => {
                let others = rule.users.iter().filter(|other| !names(other)).map(|other| quoted(other));
                let others = others.reduce(|list, next| format!("{list},{next}")).unwrap_or_else(|| quoted("nobody"));
                let remedy =
                    format!("SET CHLAUTH({}) TYPE(BLOCKUSER) USERLIST({others}) ACTION(REPLACE)", quoted(channel));
                return Err(Denial::new(format!("it would be user {user:?}, and {rule} blocks {entry}"), remedy));
            }
        }
    }
    Ok(())
}

fn warn(rule: &ChannelRule, channel: &str, user: &str, address: IpAddr) {
    tracing::warn!("{rule} has WARN(YES), or it would have blocked user {user:?} at {address} on channel {channel}");
}

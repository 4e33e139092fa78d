//! SET and DISPLAY CHLAUTH.

use mqsc::access::{ChannelRule, Field, RuleChange, RuleMatch, RuleQuery, RuleType, UserSource, wildcard_matches};
use mqsc::{Attr, Message, Reply};
use qcatalog::{Catalog, Rule, Stored};
use qstore::Change;

use super::warn_of_case;
use crate::command::failure::{Failure, not_found};
use crate::command::rows::none_found;
use qmgr::member::Member;
use qmgr::security;

/// The most entries in the list of one rule.
const MAX_LIST_ENTRIES: usize = 100;

pub(super) async fn set_rule(change: &mut Change, given: &ChannelRule, how: RuleChange) -> Result<(), Failure> {
    let access = change.catalog().access.clone();
    let old = access.channel_rules().find(|(_, old)| old.has_key_of(given));
    let mut rule = match (how, old.map(|(_, old)| old)) {
        (RuleChange::RemoveAll, _) => {
            for (stored, old) in access.channel_rules() {
                if old.profile == given.profile && old.kind == given.kind {
                    change.delete_rule(stored.id).await?;
                }
            }
            return Ok(());
        }
        // Scripts for a new queue manager remove IBM's default rules, so their absence is no error.
        (RuleChange::Remove, None) if is_ibm_default(given) => return Ok(()),
        (RuleChange::Remove, None) => {
            return Err(not_found(given).hint("DISPLAY CHLAUTH(*) lists the rules. Case matters in quotes"));
        }
        (RuleChange::Remove, Some(old)) => {
            let mut left = old.clone();
            left.users.retain(|user| !given.users.contains(user));
            left.addresses.retain(|address| !given.addresses.contains(address));
            if !given.kind.is_mapping() && left == *old {
                return Err(not_found(format_args!("THE ENTRY IN {given}")));
            }
            left
        }
        (RuleChange::Add, Some(_)) if given.kind.is_mapping() => {
            let exists = Failure::new(Message::AlreadyExists, format!("{given} ALREADY EXISTS"));
            return Err(exists.hint("Add ACTION(REPLACE) to replace it"));
        }
        (RuleChange::Add, Some(old)) if old.warns != given.warns => {
            let text = format!("{given} has another value of WARN, for its whole list");
            let hint = "Give the same WARN, or the whole list with ACTION(REPLACE)";
            return Err(Failure::new(Message::BadValue, text).hint(hint));
        }
        (RuleChange::Add, Some(old)) => ChannelRule {
            users: [&old.users[..], &given.users].concat(),
            addresses: [&old.addresses[..], &given.addresses].concat(),
            description: if given.description.is_empty() { &old.description } else { &given.description }.clone(),
            ..given.clone()
        },
        (RuleChange::Add | RuleChange::Replace, _) => given.clone(),
    };
    rule.users.sort();
    rule.users.dedup();
    rule.addresses.sort_by(|a, b| a.text().cmp(b.text()));
    rule.addresses.dedup();
    let entries = rule.users.len() + rule.addresses.len();
    if entries > MAX_LIST_ENTRIES {
        let text = format!("A rule lists at most {MAX_LIST_ENTRIES} users or addresses");
        return Err(Failure::new(Message::Limit, text));
    }
    let is_gone = if rule.kind.is_mapping() { how == RuleChange::Remove } else { entries == 0 };
    match (old.map(|(stored, _)| stored.id), is_gone) {
        (id, false) => change.put_rule(id, Rule::Channel(Box::new(rule))).await?,
        (Some(id), true) => change.delete_rule(id).await?,
        (None, true) => {}
    }
    Ok(())
}

fn is_ibm_default(rule: &ChannelRule) -> bool {
    let is_any_address = rule.address.as_ref().is_some_and(|address| address.text() == "*");
    match (rule.profile.as_str(), rule.kind) {
        ("*", RuleType::BlockUser) => rule.users == [mqsc::access::PRIVILEGED_USERS],
        ("SYSTEM.*" | "SYSTEM.ADMIN.SVRCONN", RuleType::AddressMap) => is_any_address,
        _ => false,
    }
}

pub(super) fn advise_on_rule(member: &Member, catalog: &Catalog, rule: &ChannelRule, reply: &mut Reply) {
    warn_if_disabled(member, catalog, reply);
    if rule.address.as_ref().is_some_and(|address| address.is_host_name()) {
        let effect = if rule.source == UserSource::NoAccess { "blocks every address" } else { "lets nobody in" };
        reply.say(Message::Closed, format!("Host names are not looked up, so the rule {effect}. Give an IP address"));
    }
    let mapped = if let UserSource::Map(user) = &rule.source { Some(user) } else { None };
    for user in rule.users.iter().chain(&rule.client_user).chain(mapped) {
        warn_of_case(user, catalog.access.users().map(|user| user.name.as_str()), reply);
    }
}

fn warn_if_disabled(member: &Member, catalog: &Catalog, reply: &mut Reply) {
    if !catalog.qmgr(member.name()).attrs.flag(Attr::Chlauth) {
        reply.say(Message::Warning, "No rule is applied until ALTER QMGR CHLAUTH(ENABLED)");
    }
}

pub(super) fn display_rules(member: &Member, catalog: &Catalog, query: &RuleQuery, reply: &mut Reply) {
    let RuleQuery { name, kind, matching, filter, as_mqsc } = query;
    let met = match matching {
        RuleMatch::RunCheck(caller) => security::mapping_for(&catalog.access, name, caller),
        _ => Vec::new(),
    };
    let is_selected = |rule: &ChannelRule| match matching {
        RuleMatch::Generic => wildcard_matches(name, &rule.profile),
        RuleMatch::Exact => *name == rule.profile,
        RuleMatch::All => wildcard_matches(name, &rule.profile) || wildcard_matches(&rule.profile, name),
        RuleMatch::RunCheck(_) => met.contains(&rule),
    };
    let passes = |rule: &ChannelRule| {
        filter.as_ref().is_none_or(|(keyword, must_match, wanted)| {
            let fields = rule.fields().into_iter().filter(|field| field.keyword == keyword);
            fields.flat_map(|field| field.values).any(|value| wildcard_matches(wanted, value)) == *must_match
        })
    };
    let mut rules: Vec<_> = catalog.access.channel_rules().collect();
    rules.retain(|(_, rule)| is_selected(rule) && passes(rule) && kind.is_none_or(|kind| kind == rule.kind));
    rules.sort_by(|(_, a), (_, b)| a.profile.cmp(&b.profile).then_with(|| b.rank().cmp(&a.rank())));
    for (stored, rule) in &rules {
        if *as_mqsc { reply.report(rule.as_mqsc()) } else { show_rule(stored, rule, reply) }
    }
    if matches!(matching, RuleMatch::RunCheck(_)) {
        warn_if_disabled(member, catalog, reply);
        if met.iter().all(|rule| rule.warns) {
            reply.say(Message::Note, "No rule decides, so the channel runs with its own MCAUSER, if it has one");
        }
    } else if rules.is_empty() {
        none_found("CHLAUTH", reply);
    }
}

fn show_rule(stored: &Stored, rule: &ChannelRule, reply: &mut Reply) {
    let fields = rule.fields().into_iter().map(|Field { keyword, values }| (keyword, values.join(",")));
    let altered = |format| stored.altered.format(format).to_string();
    let fields = fields.chain([("ALTDATE", altered("%Y-%m-%d")), ("ALTTIME", altered("%H.%M.%S"))]);
    reply.show_record(Message::ChannelRule, fields);
}

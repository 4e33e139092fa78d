//! Selection, display and warnings for the AUTHREC commands.

use mqsc::access::{Authority, AuthorityRecord, Entity, Inheritance, RecordQuery, profile_matches};
use mqsc::{Message, Reply};
use qcatalog::Access;

use super::warn_of_case;
use crate::command::rows::none_found;

/// The records that a command names in full.
pub(super) fn named(query: &RecordQuery, authority: Authority) -> impl Iterator<Item = AuthorityRecord> {
    query.entities.iter().filter_map(move |entity| {
        Some(AuthorityRecord {
            resource: query.resource?,
            profile: query.profile.clone()?,
            entity: entity.clone(),
            authority,
        })
    })
}

pub(super) fn advise_on_records(access: &Access, entities: &[Entity], reply: &mut Reply) {
    if !access.has_passwords() {
        let text = "No password is set, so records bind only a user that MCAUSER or a CHLAUTH mapping gives";
        reply.say(Message::Note, text);
    }
    for entity in entities {
        match entity {
            Entity::Principal(user) if access.is_administrator(user) => {
                reply.say(Message::Warning, format!("{user} is an administrator, whom no record restricts"));
            }
            Entity::Principal(user) => warn_of_case(user, access.users().map(|user| user.name.as_str()), reply),
            Entity::Group(group) => {
                warn_of_case(group, access.users().flat_map(|user| &user.groups).map(|it| &**it), reply)
            }
        }
    }
}

pub(super) fn display_records(
    access: &Access,
    query: &RecordQuery,
    inherited: Inheritance,
    as_mqsc: bool,
    reply: &mut Reply,
) {
    let is_for = |record: &AuthorityRecord, asked: &Entity| match (asked, &record.entity) {
        (Entity::Principal(user), Entity::Group(group)) if inherited.groups => {
            access.groups_of(user).any(|it| it == group)
        }
        (asked, entity) => asked == entity,
    };
    let covers = |record: &AuthorityRecord, asked: &String| {
        record.profile == *asked || inherited.profiles && profile_matches(&record.profile, asked)
    };
    let mut records: Vec<_> = access.records().map(|(_, record)| record).collect();
    records.retain(|record| {
        query.resource.is_none_or(|resource| resource == record.resource)
            && query.profile.as_ref().is_none_or(|asked| covers(record, asked))
            && (query.entities.is_empty() || query.entities.iter().any(|asked| is_for(record, asked)))
    });
    records.sort_by_key(|record| (record.resource, &record.profile, &record.entity));
    for record in &records {
        if as_mqsc { reply.report(record.as_mqsc()) } else { show_record(record, "PROFILE", reply) }
    }
    if records.is_empty() {
        none_found("AUTHREC", reply);
    }
}

pub(super) fn show_record(record: &AuthorityRecord, name_keyword: &'static str, reply: &mut Reply) {
    let (kind, entity) = record.entity.parts();
    let fields = [
        (name_keyword, record.profile.clone()),
        ("ENTITY", entity.to_owned()),
        ("ENTTYPE", kind.to_owned()),
        ("OBJTYPE", record.resource.keyword().to_owned()),
        ("AUTHLIST", record.authority.to_string()),
    ];
    reply.show_record(Message::AuthorityRecord, fields);
}

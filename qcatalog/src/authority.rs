//! Finds the authority records that decide what a user may do to an object.

use std::fmt;

use mqsc::access::{
    Authority, AuthorityRecord, CLASS_PROFILE, Entity, QMGR_PROFILE, Resource, TEMPORARY_PROFILE, profile_matches,
    profile_rank,
};

use crate::Access;

/// The object of an authority check.
#[derive(Clone, Copy, Debug)]
pub struct AuthorityTarget<'a> {
    pub resource: Resource,
    pub name: &'a str,
    pub is_temporary: bool,
}

impl<'a> AuthorityTarget<'a> {
    pub fn new(resource: Resource, name: &'a str) -> Self {
        Self { resource, name: if resource == Resource::QMgr { QMGR_PROFILE } else { name }, is_temporary: false }
    }

    /// The profile to suggest for granting access. Temporary queues share one, since their names are never reused.
    pub fn profile(self) -> &'a str {
        if self.is_temporary { TEMPORARY_PROFILE } else { self.name }
    }

    /// The most specific of one entity's records whose profile matches this object.
    pub fn best<'r>(self, records: impl Iterator<Item = &'r AuthorityRecord>) -> Option<&'r AuthorityRecord> {
        let covers = |record: &&AuthorityRecord| {
            record.resource == self.resource
                && (profile_matches(&record.profile, self.name) || record.profile == self.profile())
        };
        let rank = |record: &AuthorityRecord| (record.profile != TEMPORARY_PROFILE, profile_rank(&record.profile));
        records.filter(covers).max_by(|a, b| rank(a).cmp(&rank(b)))
    }
}

impl fmt::Display for AuthorityTarget<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.resource {
            Resource::QMgr => f.write_str("the queue manager"),
            resource => write!(f, "{}({})", resource.keyword(), self.name),
        }
    }
}

impl Access {
    /// The records that decide what a user may do: the most specific of the user's own, and of each group's.
    pub fn deciding<'a, 't>(
        &'a self,
        user: &str,
        thing: AuthorityTarget<'t>,
    ) -> impl Iterator<Item = &'a AuthorityRecord> + use<'a, 't> {
        let of_groups = self.groups_of(user).filter_map(move |group| thing.best(self.records_of_group(group)));
        thing.best(self.records_of_principal(user)).into_iter().chain(of_groups)
    }

    pub fn authority(&self, user: &str, thing: AuthorityTarget<'_>) -> Authority {
        let held: Authority = self.deciding(user, thing).map(|record| record.authority).collect();
        let class = self.deciding(user, AuthorityTarget::new(thing.resource, CLASS_PROFILE));
        let creates = class.filter(|record| record.profile == CLASS_PROFILE).map(|record| record.authority);
        (held | creates.collect::<Authority>() & Authority::CRT).with_implied()
    }

    /// What an entity may do to an object, all records considered.
    pub fn effective(&self, entity: &Entity, resource: Resource, name: &str) -> Authority {
        let thing = AuthorityTarget::new(resource, name);
        match entity {
            Entity::Principal(user) if !self.is_administrator(user) => self.authority(user, thing),
            Entity::Group(group) if group != crate::ADMINISTRATORS_GROUP => {
                thing.best(self.records_of_group(group)).map(|record| record.authority).unwrap_or_default()
            }
            _ => Authority::named("ALL", resource) | Authority::CRT,
        }
    }
}

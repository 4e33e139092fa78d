//! Which authority records decide about an object, and the records that the group makes and removes by itself.

use std::fmt;

use mqsc::access::{
    Authority, AuthorityRecord, CLASS_PROFILE, Entity, QMGR_PROFILE, Resource, TEMPORARY_PROFILE, profile_matches,
    profile_rank,
};

use super::{Access, Principal, Rule};
use crate::MqError;
use crate::store::Change;

/// The user of IBM's developer container that applications connect as.
pub(super) const APP: &str = "app";
pub(crate) const DEV_DEAD_LETTER_QUEUE: &str = "DEV.DEAD.LETTER.QUEUE";
const DEV_QUEUES: &str = "DEV.**";

/// An object that authority is asked about.
#[derive(Clone, Copy, Debug)]
pub(super) struct Thing<'a> {
    pub resource: Resource,
    pub name: &'a str,
    pub is_temporary: bool,
}

impl<'a> Thing<'a> {
    pub fn new(resource: Resource, name: &'a str) -> Self {
        Self { resource, name: if resource == Resource::QMgr { QMGR_PROFILE } else { name }, is_temporary: false }
    }

    /// The profile to suggest for it. A temporary queue's name is never used twice.
    pub fn profile(self) -> &'a str {
        if self.is_temporary { TEMPORARY_PROFILE } else { self.name }
    }

    /// The most specific of one entity's records that cover it.
    fn best<'r>(self, records: impl Iterator<Item = &'r AuthorityRecord>) -> Option<&'r AuthorityRecord> {
        let covers = |record: &&AuthorityRecord| {
            record.resource == self.resource
                && (profile_matches(&record.profile, self.name) || record.profile == self.profile())
        };
        let rank = |record: &AuthorityRecord| (record.profile != TEMPORARY_PROFILE, profile_rank(&record.profile));
        records.filter(covers).max_by(|a, b| rank(a).cmp(&rank(b)))
    }
}

impl fmt::Display for Thing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.resource {
            Resource::QMgr => f.write_str("the queue manager"),
            resource => write!(f, "{}({})", resource.keyword(), self.name),
        }
    }
}

impl Access {
    /// The records that decide what a user may do: the most specific of the user's own, and of each group's.
    pub(super) fn deciding<'a, 't>(
        &'a self,
        user: &str,
        thing: Thing<'t>,
    ) -> impl Iterator<Item = &'a AuthorityRecord> + use<'a, 't> {
        let of_groups = self.groups_of(user).filter_map(move |group| thing.best(self.records_of_group(group)));
        thing.best(self.records_of_principal(user)).into_iter().chain(of_groups)
    }

    pub(super) fn authority(&self, user: &str, thing: Thing<'_>) -> Authority {
        let held: Authority = self.deciding(user, thing).map(|record| record.authority).collect();
        let class = self.deciding(user, Thing::new(thing.resource, CLASS_PROFILE));
        let creates = class.filter(|record| record.profile == CLASS_PROFILE).map(|record| record.authority);
        (held | creates.collect::<Authority>() & Authority::CRT).with_implied()
    }

    /// What an entity may do to an object, all records considered.
    pub fn effective(&self, entity: &Entity, resource: Resource, name: &str) -> Authority {
        let thing = Thing::new(resource, name);
        match entity {
            Entity::Principal(user) if !self.is_administrator(user) => self.authority(user, thing),
            Entity::Group(group) if group != super::access::ADMINISTRATORS_GROUP => {
                thing.best(self.records_of_group(group)).map(|record| record.authority).unwrap_or_default()
            }
            _ => Authority::named("ALL", resource) | Authority::CRT,
        }
    }
}

impl Change {
    /// Takes `remove` from a record, which is made if need be, and then gives it the authority of `record`.
    pub async fn amend_record(&mut self, mut record: AuthorityRecord, remove: Authority) -> Result<(), MqError> {
        let old = self.catalog().access.record_like(&record).map(|(id, old)| (id, old.authority));
        record.authority |= old.map(|(_, authority)| authority - remove).unwrap_or_default();
        self.put_rule(old.map(|(id, _)| id), Rule::Authority(record)).await
    }
}

/// Lets `app` use the DEV queues and temporary queues.
pub(crate) async fn install_dev_authorities(change: &mut Change) -> Result<(), MqError> {
    for record in dev_authorities() {
        change.amend_record(record, Authority::empty()).await?;
    }
    Ok(())
}

/// Takes the dead letters out of what `app` may read by its record for all DEV queues. They are every queue's.
pub(crate) async fn guard_dev_dead_letters(change: &mut Change) -> Result<(), MqError> {
    let deciding =
        Thing::new(Resource::Queue, DEV_DEAD_LETTER_QUEUE).best(change.catalog().access.records_of_principal(APP));
    let Some(generic) = deciding.filter(|record| record.profile == DEV_QUEUES).cloned() else { return Ok(()) };
    let authority = generic.authority - Authority::GET - Authority::BROWSE;
    let record = AuthorityRecord { profile: DEV_DEAD_LETTER_QUEUE.into(), authority, ..generic };
    change.put_rule(None, Rule::Authority(record)).await
}

pub(crate) fn dev_authorities() -> impl Iterator<Item = AuthorityRecord> {
    // JMS passes the context on when it moves a poison message.
    let usual =
        Authority::BROWSE | Authority::GET | Authority::INQ | Authority::PUT | Authority::DSP | Authority::PASSALL;
    let grants = [
        (Resource::QMgr, QMGR_PROFILE, Authority::CONNECT | Authority::INQ | Authority::DSP),
        (Resource::Queue, DEV_QUEUES, usual),
        (Resource::Queue, DEV_DEAD_LETTER_QUEUE, usual - Authority::GET - Authority::BROWSE),
        (Resource::Queue, "SYSTEM.DEFAULT.MODEL.QUEUE", usual),
        (Resource::Queue, "SYSTEM.JMS.TEMPQ.MODEL", usual),
        (Resource::Queue, TEMPORARY_PROFILE, Authority::PUT | Authority::INQ),
    ];
    grants.into_iter().map(|(resource, profile, authority)| AuthorityRecord {
        resource,
        profile: profile.into(),
        entity: Entity::Principal(APP.into()),
        authority,
    })
}

/// Gives whoever has made an object all authority on it, as IBM MQ does.
pub(crate) async fn grant_to_creator(
    change: &mut Change,
    creator: &Principal,
    resource: Resource,
    name: &str,
) -> Result<(), MqError> {
    if creator.is_administrator(change.catalog()) {
        return Ok(());
    }
    let (entity, authority) = (Entity::Principal(creator.user.clone()), Authority::named("ALL", resource));
    change.amend_record(AuthorityRecord { resource, profile: name.into(), entity, authority }, Authority::empty()).await
}

/// Removes the records that name just this object, which has gone, unless another member still has one of its name.
pub(crate) async fn forget_object(change: &mut Change, resource: Resource, name: &str) -> Result<(), MqError> {
    if change.catalog().objects().any(|object| object.name == name && object.kind.namespace() == resource.keyword()) {
        return Ok(());
    }
    let own = change.catalog().access.records().filter(|(_, it)| it.resource == resource && it.profile == name);
    for id in own.map(|(id, _)| id).collect::<Vec<_>>() {
        change.delete_rule(id).await?;
    }
    Ok(())
}

//! The authority that opening an object needs. It is checked once, at the open, and on the name that was opened.

use std::borrow::Cow;

use mqsc::access::{Authority, Resource};
use mqsc::{Attr, ObjectType};
use mqwire::{Od, OpenOptions, PutOptions};
use qcatalog::{COMMAND_QUEUE, Catalog, DefinitionType, Object, Topic};
use qstore::MqError;

use super::Connection;
use super::commands::REPLY_MODELS;
use super::handle::INPUT;
use crate::security::Principal;

const NEEDS: [(OpenOptions, Authority); 9] = [
    (INPUT, Authority::GET),
    (OpenOptions::BROWSE, Authority::BROWSE),
    (OpenOptions::OUTPUT, Authority::PUT),
    (OpenOptions::INQUIRE, Authority::INQ),
    (OpenOptions::SET, Authority::SET),
    (OpenOptions::PASS_IDENTITY_CONTEXT, Authority::PASSID),
    (OpenOptions::PASS_ALL_CONTEXT, Authority::PASSALL),
    (OpenOptions::SET_IDENTITY_CONTEXT, Authority::SETID),
    (OpenOptions::SET_ALL_CONTEXT, Authority::SETALL),
];

const OPENED_BY_PUT1: [(PutOptions, OpenOptions); 5] = [
    (PutOptions::PASS_IDENTITY_CONTEXT, OpenOptions::PASS_IDENTITY_CONTEXT),
    (PutOptions::PASS_ALL_CONTEXT, OpenOptions::PASS_ALL_CONTEXT),
    (PutOptions::SET_IDENTITY_CONTEXT, OpenOptions::SET_IDENTITY_CONTEXT),
    (PutOptions::SET_ALL_CONTEXT, OpenOptions::SET_ALL_CONTEXT),
    (PutOptions::ALTERNATE_USER_AUTHORITY, OpenOptions::ALTERNATE_USER_AUTHORITY),
];

impl Connection {
    /// Checks the authority to open `queue`, which is the object that `od` names.
    pub(super) fn authorize_queue(&self, queue: &Object, od: &Od, options: OpenOptions) -> Result<(), MqError> {
        let catalog = self.store.catalog();
        let principal = self.checked_as(&catalog, od, options)?;
        // Each command is authorized separately, so the command and reply queues are open unless an AUTHREC applies.
        let (needed, free) = (needed_for(options), needed_for_commands(queue));
        if !free.is_empty() && free.contains(needed) && !principal.is_ruled_on(&catalog, &queue.name) {
            return Ok(());
        }
        principal.require_on_queue(&catalog, queue, needed)
    }

    /// Checks the authority to publish. Through an alias, the context options have been checked on that.
    pub(super) fn authorize_topic(&self, topic: &Topic, od: &Od, options: OpenOptions) -> Result<(), MqError> {
        let (catalog, is_alias) = (self.store.catalog(), od.object_type != mqwire::constants::object_type::TOPIC);
        let context = if is_alias { Authority::empty() } else { needed_for(options) - Authority::PUT };
        self.checked_as(&catalog, od, options)?.require_on_topic(&catalog, topic, Authority::PUB | context)
    }

    /// Checks the authority to open an object other than a queue or a topic.
    pub(super) fn authorize(&self, resource: Resource, od: &Od, options: OpenOptions) -> Result<(), MqError> {
        let catalog = self.store.catalog();
        self.checked_as(&catalog, od, options)?.require(&catalog, resource, &od.object_name, needed_for(options))
    }

    fn checked_as(&self, catalog: &Catalog, od: &Od, options: OpenOptions) -> Result<Cow<'_, Principal>, MqError> {
        if options.contains(OpenOptions::ALTERNATE_USER_AUTHORITY) {
            return self.principal.acting_as(catalog, &od.alternate_user_id).map(Cow::Owned);
        }
        Ok(Cow::Borrowed(&self.principal))
    }
}

/// The options with which MQPUT1 opens its queue.
pub(super) fn opened_by_put1(options: PutOptions) -> OpenOptions {
    let implied = OPENED_BY_PUT1.iter().filter(|(put, _)| options.contains(*put)).map(|(_, open)| *open);
    implied.fold(OpenOptions::OUTPUT, OpenOptions::union)
}

fn needed_for(options: OpenOptions) -> Authority {
    NEEDS.iter().filter(|(option, _)| options.intersects(*option)).map(|(_, authority)| *authority).collect()
}

/// The authority needed on `queue` to send commands or read their replies. It is empty for any other queue.
fn needed_for_commands(queue: &Object) -> Authority {
    let to_send = Authority::PUT | Authority::INQ;
    let makes_reply_queues = REPLY_MODELS.contains(&queue.name.as_str())
        && queue.queue().definition_type == DefinitionType::TemporaryDynamic;
    match queue.kind {
        ObjectType::QModel if makes_reply_queues => to_send | Authority::GET | Authority::BROWSE,
        ObjectType::QAlias if queue.attrs.text(Attr::Target) == COMMAND_QUEUE => to_send,
        ObjectType::QLocal if queue.name == COMMAND_QUEUE => to_send,
        _ => Authority::empty(),
    }
}

//! Queue name resolution: follows aliases and remote definitions from a queue and a queue manager name to the local
//! queue that takes the message. That may be a transmission queue, or another member's queue. An alias may lead to a
//! topic instead.

use std::sync::Arc;

use mqsc::{Attr, Disposition, ObjectType};
use mqwire::Reason;
use qcatalog::{Catalog, MANAGED_PREFIX, Object};
use qstore::{MqError, Store, subscriptions, temporary};

use super::path::{RemoteName, Route};
use super::topics;

/// The most definitions that resolution follows. A longer chain is taken to be a loop.
const MAX_STEPS: usize = 8;

/// Whether a message for another member's private queue goes straight there, with no channel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntraGroup {
    /// As IGQ and SQQMNAME say.
    IfEnabled,
    /// For reports and events. Otherwise an expiry report's fate would depend on which member sent it.
    Always,
}

/// The state of a name resolution in progress.
struct Walk<'a> {
    store: &'a Arc<Store>,
    catalog: &'a Catalog,
    intra_group: IntraGroup,
    member: String,
    queue: String,
    manager: String,
    named: Option<Arc<Object>>,
    via: Vec<Arc<Object>>,
}

/// Resolves a queue name and a queue manager name, which may be blank.
pub async fn resolve(
    store: &Arc<Store>,
    intra_group: IntraGroup,
    queue: &str,
    manager: &str,
) -> Result<Route, MqError> {
    resolve_on(store, &store.member, intra_group, queue, manager).await
}

/// Like [`resolve`], with the definitions of any member.
pub async fn resolve_on(
    store: &Arc<Store>,
    member: &str,
    intra_group: IntraGroup,
    queue: &str,
    manager: &str,
) -> Result<Route, MqError> {
    let (member, queue, manager) = (member.to_owned(), queue.to_owned(), manager.to_owned());
    let catalog = &store.catalog();
    let mut walk = Walk { store, catalog, intra_group, member, queue, manager, named: None, via: Vec::new() };
    for _ in 0..MAX_STEPS {
        if let Some((base, is_transmission)) = walk.step().await? {
            return walk.end_at(base, is_transmission);
        }
    }
    Err(walk.no_route("its definitions go round in a circle"))
}

impl Walk<'_> {
    fn end_at(self, base: Arc<Object>, is_transmission: bool) -> Result<Route, MqError> {
        let Self { store, catalog, member, queue, manager, named, mut via, .. } = self;
        let named = named.or_else(|| via.first().cloned()).unwrap_or_else(|| base.clone());
        let is_remote = |object: &Arc<Object>| !object.attrs.text(Attr::Rname).is_empty();
        let is_local = !is_transmission && member == store.member && !via.iter().any(is_remote);
        let remote = is_transmission.then(|| Arc::new(RemoteName { queue, queue_manager: manager }));
        if base.kind != ObjectType::QAlias {
            return Ok(Route { named, via, is_local, remote, ..Route::to(base) });
        }
        let topic = topics::find(catalog, &member, base.attrs.text(Attr::Target), "").map_err(|error| {
            let reason =
                if error.reason == Reason::UNKNOWN_OBJECT_NAME { Reason::UNKNOWN_ALIAS_BASE_Q } else { error.reason };
            MqError::new(reason, format!("alias {}: {}", base.name, error.detail))
        })?;
        via.push(base);
        Ok(Route { named, via, is_local, ..Route::to_topic(topic) })
    }

    /// Follows one definition. At a local queue or an alias of a topic, returns that and whether the message is to be
    /// transmitted.
    async fn step(&mut self) -> Result<Option<(Arc<Object>, bool)>, MqError> {
        let manager = &self.manager;
        if manager.is_empty() || *manager == self.member || *manager == self.store.config.group {
            return self.follow_queue().await;
        }
        if self.store.view().records.member(manager).is_some() && self.enter_member().await? {
            return Ok(None);
        }
        let Some(found) = find_defined(self.catalog, &self.member, &self.manager)? else {
            return match self.catalog.qmgr(&self.member).attrs.text(Attr::Defxmitq) {
                "" => Err(self.no_route("no transmission queue or queue manager alias has that name, and no DEFXMITQ")),
                name => self.transmit(
                    name,
                    [Reason::UNKNOWN_DEF_XMIT_Q, Reason::DEF_XMIT_Q_TYPE_ERROR, Reason::DEF_XMIT_Q_USAGE_ERROR],
                ),
            };
        };
        match found.kind {
            ObjectType::QRemote if found.attrs.text(Attr::Rname).is_empty() => self.follow_remote(found),
            _ => self.transmit_named(&found.name),
        }
    }

    /// Continues resolution on the named member, or here if the queue is reachable here. False if a channel is needed.
    async fn enter_member(&mut self) -> Result<bool, MqError> {
        let attrs = &self.catalog.qmgr(&self.member).attrs;
        let is_common = |queue: Arc<Object>| {
            queue.is_temporary()
                || queue.is_managed()
                || queue.disposition == Disposition::Shared && attrs.text(Attr::Sqqmname) == "IGNORE"
        };
        if find_queue(self.store, self.catalog, &self.manager, &self.queue).await?.is_some_and(is_common) {
            self.manager.clear();
        } else if self.intra_group == IntraGroup::Always || attrs.flag(Attr::Igq) {
            self.member = std::mem::take(&mut self.manager);
        }
        Ok(self.manager.is_empty())
    }

    async fn follow_queue(&mut self) -> Result<Option<(Arc<Object>, bool)>, MqError> {
        let (name, alias) = (&self.queue, self.via.last().filter(|last| last.kind == ObjectType::QAlias));
        let Some(found) = find_queue(self.store, self.catalog, &self.member, name).await? else {
            return Err(match alias {
                Some(alias) => MqError::new(
                    Reason::UNKNOWN_ALIAS_BASE_Q,
                    format!("alias {} names {name}, which is not defined", alias.name),
                ),
                None => {
                    MqError::new(Reason::UNKNOWN_OBJECT_NAME, format!("there is no queue {name} on {}", self.member))
                }
            });
        };
        self.named.get_or_insert_with(|| found.clone());
        match (found.kind, alias) {
            (ObjectType::QLocal, _) => Ok(Some((found, false))),
            (ObjectType::QRemote, _) if found.attrs.text(Attr::Rname).is_empty() => {
                Err(MqError::new(Reason::REMOTE_Q_NAME_ERROR, format!("{name} has no RNAME, so it names no queue")))
            }
            (ObjectType::QRemote, _) if found.attrs.text(Attr::Rqmname).is_empty() => {
                Err(MqError::new(Reason::UNKNOWN_REMOTE_Q_MGR, format!("remote queue {name} has no RQMNAME")))
            }
            (ObjectType::QRemote, _) => {
                self.queue = found.attrs.text(Attr::Rname).to_owned();
                self.follow_remote(found)
            }
            (_, Some(alias)) => Err(MqError::new(
                Reason::ALIAS_BASE_Q_TYPE_ERROR,
                format!("alias {} names no local or remote queue", alias.name),
            )),
            (ObjectType::QAlias, None) if found.attrs.text(Attr::Targtype) == "TOPIC" => Ok(Some((found, false))),
            (ObjectType::QAlias, None) => {
                self.queue = found.attrs.text(Attr::Target).to_owned();
                self.via.push(found);
                Ok(None)
            }
            _ => Err(MqError::new(Reason::Q_TYPE_ERROR, format!("{name} is a model queue"))),
        }
    }

    fn follow_remote(&mut self, remote: Arc<Object>) -> Result<Option<(Arc<Object>, bool)>, MqError> {
        self.via.push(remote.clone());
        let (manager, transmission) = (remote.attrs.text(Attr::Rqmname), remote.attrs.text(Attr::Xmitq));
        if !manager.is_empty() || transmission.is_empty() {
            self.manager = manager.to_owned();
        }
        if transmission.is_empty() { Ok(None) } else { self.transmit_named(transmission) }
    }

    fn transmit_named(&self, name: &str) -> Result<Option<(Arc<Object>, bool)>, MqError> {
        self.transmit(name, [Reason::UNKNOWN_XMIT_Q, Reason::XMIT_Q_TYPE_ERROR, Reason::XMIT_Q_USAGE_ERROR])
    }

    fn transmit(
        &self,
        name: &str,
        [unknown, kind, usage]: [Reason; 3],
    ) -> Result<Option<(Arc<Object>, bool)>, MqError> {
        let (reason, fault) = match find_defined(self.catalog, &self.member, name)? {
            None => (unknown, "is not defined"),
            Some(queue) if queue.kind != ObjectType::QLocal => (kind, "is not a local queue"),
            Some(queue) if !queue.queue().is_transmission => (usage, "lacks USAGE(XMITQ)"),
            Some(_) if self.queue.is_empty() => return Err(MqError::new(Reason::UNKNOWN_OBJECT_NAME, "it is blank")),
            Some(queue) => return Ok(Some((queue, true))),
        };
        Err(MqError::new(reason, format!("{name}, the transmission queue for {}, {fault}", self.manager)))
    }

    fn no_route(&self, why: &str) -> MqError {
        let Self { queue, manager, .. } = self;
        MqError::new(Reason::UNKNOWN_REMOTE_Q_MGR, format!("there is no route to {queue} at {manager}: {why}"))
    }
}

/// The queue that applications on `member` know by a name.
pub(crate) async fn find_queue(
    store: &Arc<Store>,
    catalog: &Catalog,
    member: &str,
    name: &str,
) -> Result<Option<Arc<Object>>, MqError> {
    match find_defined(catalog, member, name)? {
        Some(queue) => Ok(Some(queue)),
        None if name.starts_with(MANAGED_PREFIX) => {
            Box::pin(subscriptions::query(store, |all| all.managed_queue(name).cloned())).await
        }
        None => temporary::find(store, name).await,
    }
}

/// Like [`find_queue`], but it does not look for temporary or managed queues.
pub(crate) fn find_defined(catalog: &Catalog, member: &str, name: &str) -> Result<Option<Arc<Object>>, MqError> {
    let mut found = catalog.live(member, ObjectType::QLocal, name);
    match (found.next(), found.next()) {
        (queue, None) => Ok(queue.cloned()),
        _ => Err(MqError::new(Reason::OBJECT_NOT_UNIQUE, format!("{name} is both a shared and a private queue"))),
    }
}

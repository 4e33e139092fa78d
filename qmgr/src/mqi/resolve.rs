//! Resolves a queue name to its definition, and a handle to the definitions that apply to its next call.

use std::sync::Arc;

use mqsc::{Attr, Attrs, Disposition, ObjectType};
use mqwire::{Md, Od, Reason};
use qcatalog::{Catalog, Object};
use qstore::{Binding, Fault, MqError, Retries};

use super::Connection;
use super::handle::{Handle, Target};
use crate::route::{Inhibit, Path, Putter, Route, find_queue};

impl Connection {
    /// The queue that an MQOD names, with its route if it needs one. A remote queue is routed only if `puts` is set.
    pub(super) async fn find_named(&self, od: &Od, puts: bool) -> Result<(Arc<Object>, Option<Route>), MqError> {
        let (catalog, name, manager) = (self.store.catalog(), &od.object_name, &od.object_q_mgr_name);
        if self.is_own_name(manager) {
            let unknown = || MqError::new(Reason::UNKNOWN_OBJECT_NAME, format!("there is no queue {name}"));
            let named = find_queue(&self.store, &catalog, self.member.name(), name).await?.ok_or_else(unknown)?;
            if !puts || !self.is_remote(&catalog, &named) {
                return Ok((named, None));
            }
        }
        let route = Box::pin(Route::find(&self.store, &catalog, Putter::Application, name, manager)).await?;
        Ok((route.named.clone(), Some(route).filter(|route| !route.is_plain(self.member.name()))))
    }

    /// Whether a queue is a remote one, or an alias of one.
    pub(super) fn is_remote(&self, catalog: &Catalog, queue: &Object) -> bool {
        let base = || catalog.live(self.member.name(), ObjectType::QLocal, queue.attrs.text(Attr::Target)).next();
        queue.kind == ObjectType::QRemote
            || queue.kind == ObjectType::QAlias && base().is_some_and(|base| base.kind == ObjectType::QRemote)
    }

    /// Fills in a blank ReplyToQMgr. If ReplyToQ names a remote queue definition, that is applied as a reply-to queue
    /// alias.
    pub(super) fn address_replies(&self, catalog: &Catalog, md: &mut Md) {
        if !md.reply_to_q_mgr.is_empty() {
            return;
        }
        let named = || catalog.live(self.member.name(), ObjectType::QLocal, &md.reply_to_q).next();
        let alias = (!md.reply_to_q.is_empty()).then(named).flatten();
        let alias = alias.filter(|it| it.kind == ObjectType::QRemote && !it.attrs.text(Attr::Rname).is_empty());
        if let Some(alias) = alias {
            md.reply_to_q = alias.attrs.text(Attr::Rname).to_owned();
            md.reply_to_q_mgr = alias.attrs.text(Attr::Rqmname).to_owned();
        }
        if md.reply_to_q_mgr.is_empty() {
            md.reply_to_q_mgr = self.identity.name.clone();
        }
    }

    /// Whether a queue manager name means the one that the application is connected to.
    pub(super) fn is_own_name(&self, name: &str) -> bool {
        name.is_empty() || name == self.member.name() || name == self.member.config().group
    }

    /// Reloads a temporary queue's definition. Otherwise only a call that reaches the structure notices a change.
    pub(super) async fn reload(&self, handle: &Handle) -> Result<(), MqError> {
        let Target::Queue(binding @ Binding::Temporary(_)) = &handle.target else { return Ok(()) };
        Retries::default().overcome(&self.store, Fault::Stale(binding.clone())).await
    }

    /// Reloads a temporary queue's definition if it inhibits this call, so that a stale copy does not refuse it.
    pub(super) async fn reload_if_inhibited(&self, hobj: i32, call: Inhibit) -> Result<(), MqError> {
        let handle = self.handle(hobj)?;
        match &handle.target {
            Target::Queue(Binding::Temporary(latest)) if call.is_set_on(&latest.lock()) => self.reload(handle).await,
            _ => Ok(()),
        }
    }

    /// The resolved queue and queue manager names. For a shared queue the queue manager is the group. With `is_local`
    /// (RESOLVE_LOCAL_Q) they name the transmission queue, not the remote queue.
    pub(super) fn resolved_names(&self, path: &Path, is_local: bool) -> (String, String) {
        if let Some(names) = path.destination().filter(|_| !is_local) {
            return names.clone();
        }
        let owner = match &path.base.owner {
            _ if path.base.disposition == Disposition::Shared => &self.member.config().group,
            Some(owner) if owner != self.member.name() => owner,
            _ => &self.identity.name,
        };
        (path.base.name.clone(), owner.clone())
    }

    /// The current definitions of the objects that a call on this queue handle passes through.
    pub(super) fn path(&self, catalog: &Catalog, handle: &Handle) -> Result<Path, MqError> {
        if let (Some(route), Target::Queue(binding)) = (&handle.route, &handle.target) {
            return route.path(&self.store, catalog, binding);
        }
        let current = |opened: &Arc<Object>| {
            let gone = || MqError::new(Reason::Q_DELETED, format!("queue {} has been deleted", opened.name));
            catalog.by_id(opened.id).cloned().ok_or_else(gone)
        };
        let alias = handle.alias.as_ref().map(current).transpose()?;
        let (base, queue) = match (&handle.target, &alias) {
            (Target::Queue(binding), _) => {
                let queue = self.store.queue(catalog, binding)?;
                (queue.object.clone(), Some(queue))
            }
            (Target::Commands(queue), _) => (current(queue)?, None),
            (Target::Replies(replies), _) => (replies.queue.clone(), None),
            (Target::Alias, Some(alias)) => {
                return Ok(Path { alias: None, base: alias.clone(), queue: None, route: None, via: Vec::new() });
            }
            _ => return Err(MqError::new(Reason::HOBJ_ERROR, "the handle is not for a queue")),
        };
        if let Some(alias) = alias.as_ref().filter(|alias| alias.attrs.text(Attr::Target) != base.name) {
            return Err(MqError::new(Reason::OBJECT_CHANGED, format!("alias {} has a new target", alias.name)));
        }
        Ok(Path { alias, base, queue, route: None, via: Vec::new() })
    }
}

/// The number that an enumerated attribute has in the MQI.
pub(super) fn mqi_number(kind: ObjectType, attrs: &Attrs, selector: i32) -> i32 {
    match mqsc::selector(kind, selector).map(|selector| selector.read(attrs)) {
        Some(mqsc::MqiValue::Int(number)) => number,
        _ => 0,
    }
}

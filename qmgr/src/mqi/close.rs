//! MQCLOSE.

use mqsc::ObjectType;
use mqsc::access::{Authority, Resource};
use mqwire::{CloseOptions, Reason};
use qcatalog::DefinitionType;
use qstore::{MqError, subscriptions};

use super::Connection;
use super::handle::Target;
use crate::route::require;
use crate::security;

impl Connection {
    /// MQCLOSE. If a queue can't be deleted as asked, its handle stays open. It may return a warning.
    pub async fn close(&mut self, hobj: i32, options: CloseOptions) -> Result<Option<Reason>, MqError> {
        let deletion = options & (CloseOptions::DELETE | CloseOptions::DELETE_PURGE);
        let is_valid =
            CloseOptions::all().contains(options) && super::at_most_one((options - CloseOptions::QUIESCE).bits());
        require(is_valid, Reason::OPTIONS_ERROR, "the close options are unknown or in conflict")?;
        let handle = self.handle(hobj)?;
        let warning = handle.groups.put.incompleteness().or(handle.groups.got.incompleteness());
        match handle.subscription().map(|subscription| &subscription.record) {
            Some(record) if options.contains(CloseOptions::KEEP_SUB) => {
                require(record.is_durable(), Reason::OPTIONS_ERROR, "a non-durable subscription can't be kept")?;
            }
            Some(record) if options.contains(CloseOptions::REMOVE_SUB) && record.is_durable() => {
                let is_removed = subscriptions::remove(&self.store, record, 1).await?;
                require(is_removed, Reason::SUBSCRIPTION_IN_USE, "another handle has the subscription open")?;
            }
            Some(_) => {}
            None => {
                let is_for_subscription = options.intersects(CloseOptions::KEEP_SUB | CloseOptions::REMOVE_SUB);
                require(!is_for_subscription, Reason::OPTIONS_ERROR, "the handle is not a subscription's")?;
            }
        }
        // A temporary queue is deleted with the handle that created it, and a managed one with its subscription,
        // whatever the options.
        let goes_anyway = handle.temporary.is_some()
            || matches!(handle.target, Target::Replies(_))
            || matches!(handle.binding(), Some(qstore::Binding::Managed(_)));
        if !deletion.is_empty() && !goes_anyway {
            self.handle_mut(hobj)?.unlock().await;
            self.delete_dynamic(hobj, deletion == CloseOptions::DELETE_PURGE).await?;
        }
        if let Some(handle) = self.handles.remove(&hobj) {
            handle.release(&self.store).await;
        }
        Ok(warning)
    }

    async fn delete_dynamic(&self, hobj: i32, purge: bool) -> Result<(), MqError> {
        let not_dynamic =
            || MqError::new(Reason::OPTION_NOT_VALID_FOR_TYPE, "only a permanent dynamic queue can be deleted");
        let handle = self.handle(hobj)?;
        let queue = match self.path(&self.store.catalog(), handle) {
            Ok(path) => path.named.clone(),
            Err(error) if error.reason == Reason::Q_DELETED => return Ok(()),
            Err(_) => return Err(not_dynamic()),
        };
        let is_permanent_dynamic =
            matches!(queue.queue().definition_type, DefinitionType::PermanentDynamic | DefinitionType::SharedDynamic);
        if queue.kind != ObjectType::QLocal || !is_permanent_dynamic {
            return Err(not_dynamic());
        }
        self.principal.require_on_queue(&self.store.catalog(), &queue, Authority::DLT)?;
        let mut change = self.member.change().await?;
        if let Some(queue) = change.catalog().by_id(queue.id).cloned() {
            change.delete_queue(&queue, purge, true).await?;
            security::forget_object(&mut change, Resource::Queue, &queue.name).await?;
        }
        change.commit().await
    }
}

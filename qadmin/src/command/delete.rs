//! Removes objects and messages: DELETE and CLEAR.

use std::sync::Arc;

use mqsc::{Attr, Disposition, Message, ObjectType, Reply, Scope, Target};
use qcatalog::Object;

use super::authorize::resource_of;
use super::edit::{Edit, Outcome};
use super::failure::{Failure, label};
use super::locate;
use super::rules::queues_on;
use super::strictness::CommandDefaults;
use qmgr::member::Member;
use qmgr::security;

impl Edit<'_> {
    pub async fn delete(
        mut self,
        target: &Target,
        purge: bool,
        if_exists: bool,
        with_records: bool,
    ) -> Result<Outcome, Failure> {
        let target = &locate::of_any_subtype(self.change.catalog(), self.on, target);
        let object = match self.find(target) {
            Err(failure) if if_exists && failure.is_not_found() => {
                self.outcome.note(Message::Note, format!("{}, so there is nothing to delete", failure.text));
                return Ok(self.outcome);
            }
            found => found?,
        };
        if object.kind == ObjectType::CfStruct {
            self.check_unused(&object)?;
        }
        if purge && target.disposition.is_none() && object.disposition == Disposition::Group {
            self.check_copies_closed(&object).await?;
        }
        self.delete_one(&object, purge).await?;
        match object.disposition {
            Disposition::Group => self.delete_copies(&object, purge && self.defaults.purges_copies()).await?,
            Disposition::Shared if object.kind == ObjectType::QLocal => self.delete_level_1_structure(&object).await?,
            _ => {}
        }
        self.settle_copies(target)?;
        if let Some(resource) = resource_of(object.kind).filter(|_| with_records) {
            security::forget_object(&mut self.change, resource, &object.name).await?;
        }
        if target.disposition.is_none() && object.kind.has_disposition() && self.defaults.is_group_wide() {
            self.outcome.note(Message::Note, format!("{}: deleted", label(&object)));
        }
        self.commit().await
    }

    pub async fn delete_one(&mut self, object: &Object, purge: bool) -> Result<(), Failure> {
        self.change.delete(object, purge).await.map_err(|error| match Failure::on(object, error) {
            failure if failure.message == Message::HasMessages && !purge => {
                failure.hint("PURGE deletes a queue with its messages")
            }
            failure => failure,
        })
    }

    fn check_unused(&self, structure: &Object) -> Result<(), Failure> {
        let queues = queues_on(self.change.catalog(), &structure.name);
        let Some(first) = queues.iter().map(|queue| &queue.name).min() else { return Ok(()) };
        let hint = format!("Delete its queues first. It has {}, starting with {first}", queues.len());
        Err(Failure::new(Message::InUse, format!("{} IS CURRENTLY IN USE", label(structure))).hint(hint))
    }

    /// Deletes the structure of `queue` if it is CFLEVEL(1) and has no queues left.
    async fn delete_level_1_structure(&mut self, queue: &Object) -> Result<(), Failure> {
        let (catalog, name) = (self.change.catalog(), queue.attrs.text(Attr::Cfstruct));
        let structure = catalog.structure(name).filter(|structure| structure.attrs.int(Attr::Cflevel) == 1);
        if let Some(structure) = structure.filter(|_| queues_on(catalog, name).is_empty()).cloned() {
            self.delete_one(&structure, false).await?;
            self.outcome
                .note(Message::Note, format!("{}: deleted with its last queue, being CFLEVEL(1)", label(&structure)));
        }
        Ok(())
    }
}

/// CLEAR QLOCAL.
pub(super) async fn clear(
    member: &Arc<Member>,
    on: &str,
    scope: &Scope,
    target: &Target,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let managed = match target.name.starts_with(qcatalog::MANAGED_PREFIX) {
        true => qstore::subscriptions::query(&member.store, |all| all.managed_queue(&target.name).cloned()).await?,
        false => None,
    };
    let search = CommandDefaults::of(member).within(scope).message_search();
    let queue = managed.map_or_else(|| locate::find(&member.catalog(), on, target, search), Ok)?;
    let removed = member.clear_queue(&queue).await.map_err(|error| Failure::on(&queue, error))?;
    reply.say(Message::Note, format!("{}: messages removed: {removed}", label(&queue)));
    Ok(())
}

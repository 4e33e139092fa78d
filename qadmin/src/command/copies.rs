//! Keeps each member's COPY objects in step with the GROUP objects.

use std::sync::Arc;

use mqsc::{Attrs, Disposition, Message, Target};
use qcatalog::Object;
use qstore::status;

use super::edit::Edit;
use super::failure::{Failure, already_exists, label};
use super::locate::owned_by;

impl Edit<'_> {
    /// Gives every member, active or not, a copy of a GROUP object with these attributes.
    pub async fn write_copies(&mut self, group: &Object, attrs: &Attrs, force: bool) -> Result<(), Failure> {
        for member in self.change.members().to_vec() {
            let result = self.write_copy(&member, group, attrs, force).await;
            self.record_copy(member, result)?;
        }
        Ok(())
    }

    /// Deletes every member's copy of a GROUP object.
    pub async fn delete_copies(&mut self, group: &Object, purge: bool) -> Result<(), Failure> {
        for member in self.change.members().to_vec() {
            let result = match owned_by(self.change.catalog(), Some(&member), group.kind, &group.name) {
                Some(copy) if copy.disposition == Disposition::Copy => self.delete_one(&copy, purge).await,
                _ => Ok(()),
            };
            self.record_copy(member, result)?;
        }
        Ok(())
    }

    /// Fails if any copy is in use. This is checked before any is purged, because a purge can't be rolled back.
    pub async fn check_copies_closed(&mut self, group: &Object) -> Result<(), Failure> {
        let named = self.change.catalog().named(group.kind, &group.name);
        for copy in named.filter(|object| object.disposition == Disposition::Copy).cloned().collect::<Vec<_>>() {
            let status = status::of_queue(&self.member.store, &copy).await?;
            if status.handles + status.uncommitted_puts + status.uncommitted_gets > 0 {
                let text = format!("{} IS CURRENTLY IN USE on {}", label(&copy), copy.owner.as_deref().unwrap_or(""));
                return Err(Failure::new(Message::InUse, text));
            }
        }
        Ok(())
    }

    /// Decides whether a failed copy fails the command. With QSGDISP(GROUP) it does not, as on z/OS. Without QSGDISP it
    /// does, unless the member merely has its own object of that name, which gives a warning.
    pub fn settle_copies(&mut self, target: &Target) -> Result<(), Failure> {
        if target.disposition.is_some() {
            return Ok(());
        }
        for (member, result) in std::mem::take(&mut self.outcome.copies) {
            let Err(failure) = result else { continue };
            let text = format!("{} on {member}", failure.text);
            match failure.message {
                Message::AlreadyExists => self.outcome.note(Message::Warning, format!("{text}, which has no copy")),
                _ => return Err(Failure { text, ..failure }),
            }
        }
        Ok(())
    }

    /// Makes the copies that this member lacks, renews those older than their GROUP object, and deletes those whose
    /// GROUP object has gone. Returns whether there were any.
    pub async fn refresh_copies(&mut self) -> bool {
        let (on, catalog) = (self.on, self.change.catalog());
        let counterpart = |object: &Object, owner| owned_by(catalog, owner, object.kind, &object.name);
        let is_due = |object: &&Arc<Object>| match object.disposition {
            Disposition::Group if object.kind.has_disposition() => counterpart(object, Some(on))
                .is_none_or(|copy| copy.disposition == Disposition::Copy && copy.version < object.version),
            Disposition::Copy if object.owner.as_deref() == Some(on) => counterpart(object, None)
                .is_none_or(|group| group.disposition != Disposition::Group || group.kind != object.kind),
            _ => false,
        };
        let mut due: Vec<_> = catalog.objects().filter(is_due).cloned().collect();
        // Delete orphaned copies first: one may hold the name of a new GROUP object of another type.
        due.sort_by_key(|object| object.disposition != Disposition::Copy);

        for object in &due {
            let result = match object.disposition {
                Disposition::Copy => self.delete_one(object, false).await,
                _ => self.write_copy(on, object, &object.attrs, true).await,
            };
            if let Err(failure) = result {
                tracing::warn!("the copy of {} ({}) is left as it is: {}", object.kind, object.name, failure.text);
            }
        }
        !due.is_empty()
    }

    async fn write_copy(&mut self, member: &str, group: &Object, attrs: &Attrs, force: bool) -> Result<(), Failure> {
        match owned_by(self.change.catalog(), Some(member), group.kind, &group.name) {
            Some(copy) if copy.disposition == Disposition::Copy && copy.kind == group.kind => {
                self.rewrite_one(&copy, attrs.clone(), force).await
            }
            Some(own) => Err(already_exists(&own)),
            None => {
                let owner = Some(member.to_owned());
                self.change.create(group.kind, &group.name, Disposition::Copy, owner, attrs.clone()).await?;
                Ok(())
            }
        }
    }

    /// Records the result for one member's copy. An unavailable store fails the whole command instead.
    fn record_copy(&mut self, member: String, result: Result<(), Failure>) -> Result<(), Failure> {
        if result.as_ref().is_err_and(|failure| failure.message == Message::Unavailable) {
            return result;
        }
        self.outcome.copies.push((member, result));
        Ok(())
    }
}

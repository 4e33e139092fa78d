//! Removes a member from the group. This process joins under the member's name, which proves that the member is not
//! running, and then deletes its objects.

use std::sync::Arc;

use mqsc::{Disposition, ObjectType};
use mqwire::Reason;
use qcatalog::{Catalog, Object};
use qconfig::Config;
use qstore::membership::{self, Membership};
use qstore::{Binding, Error, MqError, Store, retrying};
use tokio_util::sync::CancellationToken;

use crate::route::move_some;

/// What becomes of the messages on a member's private queues.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PrivateMessages {
    /// If there are any, the member is not removed.
    MustBeNone,
    /// They go to the queues of the same names on this member, which are defined if need be.
    MoveTo(String),
    /// They are discarded.
    Purge,
}

/// What a removal did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// Each private queue that held messages, and how many.
    pub emptied: Vec<(String, u64)>,
}

/// Takes a member that is not running out of the group. The other members then free its logs and its page sets, and
/// its data sets as their messages are got.
pub async fn remove_member(config: Config, name: &str, messages: PrivateMessages) -> Result<Removed, Error> {
    let membership = Membership::new(config, name).await?;
    let records = membership.records().await?;
    let successor = if let PrivateMessages::MoveTo(successor) = &messages { Some(successor.as_str()) } else { None };
    if let Some(stranger) = [name].into_iter().chain(successor).find(|name| records.member(name).is_none()) {
        let members: Vec<_> = records.current_members().map(|member| member.name.as_str()).collect();
        return Err(Error::Refused(format!("the group has no member {stranger}, only {}", members.join(", "))));
    }
    if successor == Some(name) {
        return Err(Error::Refused(format!("the messages must move to a member other than {name}")));
    }
    let lock = match membership.register(None, None, &CancellationToken::new()).await {
        Ok(Some(lock)) => lock,
        Ok(None) | Err(Error::AlreadyRunning(_)) => {
            return Err(Error::Refused(format!("{name} is running: `qsg stop {name}` first")));
        }
        Err(error) => return Err(error),
    };
    let (store, _recovery) = membership.open_store(lock, crate::route::report_expiry).await?;
    let outcome = retire(&store, &messages).await;
    membership::leave(&store).await;
    outcome.map_err(|error| Error::Refused(error.to_string()))
}

async fn retire(store: &Arc<Store>, messages: &PrivateMessages) -> Result<Removed, MqError> {
    let own = owned_by(&store.catalog(), &store.member);
    for number in store.catalog().page_sets(&store.member) {
        membership::until_recovered(store, number).await?;
    }
    let mut held = Vec::new();
    for object in own.iter().filter(|object| object.kind == ObjectType::QLocal) {
        let queue = store.queue(&store.catalog(), &Binding::to(object.clone()))?;
        held.push((object, retrying!(store, store.list_status(&queue).await)?.depth));
    }
    held.retain(|(_, depth)| *depth > 0);
    let emptied: Vec<_> = held.iter().map(|(queue, depth)| (queue.name.clone(), *depth)).collect();
    match messages {
        PrivateMessages::MustBeNone if !held.is_empty() => {
            let queues: Vec<_> = emptied.iter().map(|(name, depth)| format!("{name} ({depth})")).collect();
            let advice = "give --move-to MEMBER, or --purge to discard them";
            let detail = format!("{} has messages on private queues: {}; {advice}", store.member, queues.join(", "));
            return Err(MqError::new(Reason::Q_NOT_EMPTY, detail));
        }
        PrivateMessages::MoveTo(successor) => {
            for (queue, _) in &held {
                crate::front::mca::require_no_doubt(store, queue).await?;
            }
            for (queue, _) in held {
                let route = [queue.clone(), same_named_queue(store, queue, successor).await?].map(Binding::to);
                while retrying!(store, move_some(store, &route, u64::MAX).await)? > 0 {}
            }
        }
        _ => {}
    }
    let mut change = store.change().await?;
    for object in &owned_by(change.catalog(), &store.member) {
        change.delete(object, *messages == PrivateMessages::Purge).await?;
    }
    change.remove_member(&store.member).await?;
    change.commit().await?;
    Ok(Removed { emptied })
}

fn owned_by(catalog: &Catalog, member: &str) -> Vec<Arc<Object>> {
    catalog.objects().filter(|object| object.owner.as_deref() == Some(member)).cloned().collect()
}

/// The local queue of the same name on `successor`. If there is none, it is defined with the same attributes.
async fn same_named_queue(store: &Arc<Store>, queue: &Object, successor: &str) -> Result<Arc<Object>, MqError> {
    let mut change = store.change().await?;
    let existing = change.catalog().live(successor, queue.kind, &queue.name).next().cloned();
    let same_named_queue = match existing {
        Some(found) if found.kind == queue.kind => found,
        Some(_) => {
            let detail = format!("on {successor}, {} is no local queue", queue.name);
            return Err(MqError::new(Reason::Q_TYPE_ERROR, detail));
        }
        None => {
            let owner = Some(successor.into());
            change.create(queue.kind, &queue.name, Disposition::Qmgr, owner, queue.attrs.clone()).await?
        }
    };
    change.commit().await?;
    Ok(same_named_queue)
}

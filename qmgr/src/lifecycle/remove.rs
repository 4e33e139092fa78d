//! Retiring a member. This process joins the group in the member's name, which proves that it is not running, and
//! tidies up as the member itself would.

use std::sync::Arc;
use std::time::{Duration, Instant};

use db2shim::EpochState;
use mqsc::{Disposition, ObjectType};
use mqwire::Reason;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::join::Joiner;
use crate::catalog::Object;
use crate::config::Config;
use crate::mqi::move_some;
use crate::store::{Binding, Fault, Store, StructureRef, retrying};
use crate::{Error, MqError, recovery};

/// How long the member's last run may take to be recovered.
const RECOVERY_WAIT: Duration = Duration::from_secs(30);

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
    let joiner = Joiner::new(config, name).await?;
    let (records, _) = joiner.db2.snapshot(u64::MAX).await?;
    let heir = if let PrivateMessages::MoveTo(heir) = &messages { Some(heir.as_str()) } else { None };
    if let Some(stranger) = [name].into_iter().chain(heir).find(|name| records.member(name).is_none()) {
        let members: Vec<_> = records.current_members().map(|member| member.name.as_str()).collect();
        return Err(Error::Refused(format!("the group has no member {stranger}, only {}", members.join(", "))));
    }
    if heir == Some(name) {
        return Err(Error::Refused(format!("the messages must move to a member other than {name}")));
    }
    let lock = match joiner.register(None, None, &CancellationToken::new()).await {
        Ok(Some(lock)) => lock,
        Ok(None) | Err(Error::AlreadyRunning(_)) => {
            return Err(Error::Refused(format!("{name} is running: `qsg stop {name}` first")));
        }
        Err(error) => return Err(error),
    };
    let store = joiner.open_store(lock.epoch).await?;
    let _background = AbortOnDropHandle::new(tokio::spawn(recovery::run(store.clone(), lock)));
    let outcome = retire(&store, &messages).await;
    super::leave(&store).await;
    outcome.map_err(|error| Error::Refused(error.to_string()))
}

async fn retire(store: &Arc<Store>, messages: &PrivateMessages) -> Result<Removed, MqError> {
    let own: Vec<_> =
        store.catalog().objects().filter(|object| object.owner.as_ref() == Some(&store.member)).cloned().collect();
    for number in store.catalog().page_sets(&store.member) {
        until_recovered(store, number).await?;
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
        PrivateMessages::MoveTo(heir) => {
            for (queue, _) in &held {
                crate::mca::require_no_doubt(store, queue).await?;
            }
            for (queue, _) in held {
                let route = [queue.clone(), namesake(store, queue, heir).await?].map(Binding::to);
                while retrying!(store, move_some(store, &route, u64::MAX).await)? > 0 {}
            }
        }
        _ => {}
    }
    let mut change = store.change().await?;
    let own: Vec<_> =
        change.catalog().objects().filter(|object| object.owner.as_ref() == Some(&store.member)).cloned().collect();
    for object in &own {
        change.delete(object, *messages == PrivateMessages::Purge).await?;
    }
    change.remove_member(&store.member).await?;
    change.commit().await?;
    Ok(Removed { emptied })
}

/// Waits until the member's earlier runs hold nothing on a page set.
async fn until_recovered(store: &Arc<Store>, number: u8) -> Result<(), MqError> {
    let (structure_ref, started) = (StructureRef::PageSet { member: store.member_number, number }, Instant::now());
    loop {
        let status = retrying!(store, store.structure(&structure_ref).await?.link.status().await.map_err(Fault::from))?;
        let view = store.view();
        let is_live = |&epoch: &u32| view.records.epoch(epoch).is_some_and(|row| row.state == EpochState::Live);
        if status.watermarks.keys().all(is_live) {
            return Ok(());
        }
        if started.elapsed() > RECOVERY_WAIT {
            return Err(MqError::new(Reason::CF_STRUC_IN_USE, "a failed member's work has yet to be recovered"));
        }
        tokio::time::sleep(super::START_POLL).await;
    }
}

/// The local queue that `heir` has by this one's name, which is defined like it if there is none.
async fn namesake(store: &Arc<Store>, queue: &Object, heir: &str) -> Result<Arc<Object>, MqError> {
    let mut change = store.change().await?;
    let existing = change.catalog().live(heir, queue.kind, &queue.name).next().cloned();
    let namesake = match existing {
        Some(found) if found.kind == queue.kind => found,
        Some(_) => {
            return Err(MqError::new(Reason::Q_TYPE_ERROR, format!("on {heir}, {} is no local queue", queue.name)));
        }
        None => {
            change.create(queue.kind, &queue.name, Disposition::Qmgr, Some(heir.into()), queue.attrs.clone()).await?
        }
    };
    change.commit().await?;
    Ok(namesake)
}

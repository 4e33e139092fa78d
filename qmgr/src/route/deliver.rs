//! Puts a message at the destinations of a route. Every put goes through here, whoever makes it.

use std::sync::Arc;

use bytes::Bytes;
use mqsc::access::Authority;
use mqwire::constants::{ccsid, msg_flags, persistence, priority};
use mqwire::protocol::transfer::Transmission;
use mqwire::{Md, MsgId, Reason};
use qcatalog::{Catalog, Object};
use qstore::{Fault, Message, MqError, Queue, Store, Unit, now_ms};

use super::reports::{self, Event};
use super::{CCSID, Inhibit, Path, QueueEvent, descriptor, unique_id};
use crate::security::Principal;

/// Who makes a put.
#[derive(Clone, Copy)]
pub(crate) enum Putter<'a> {
    /// An application, through a handle. As in MQ, its authority was checked once, when it opened the handle.
    Application(&'a Principal),
    /// The queue manager, on behalf of these users. Each of them must have PUT authority.
    QueueManager(&'a [Principal]),
}

/// A message that the definitions on its paths have accepted.
pub(crate) struct Delivery<'a> {
    paths: &'a [Path],
    putter: Putter<'a>,
    /// The descriptor as it is stored, with the queue's defaults filled in.
    pub md: Md,
    body: Bytes,
    /// How long the message stays hidden from gets.
    pub delay_ms: u64,
}

impl<'a> Delivery<'a> {
    /// Checks authority, PUT and MAXMSGL along each path, and fills in what `md` leaves to the queue's definition.
    pub fn admit(
        catalog: &Catalog,
        paths: &'a [Path],
        putter: Putter<'a>,
        md: &Md,
        body: Bytes,
    ) -> Result<Self, MqError> {
        let named = &paths[0].named;
        if let Putter::QueueManager(users) = putter {
            users.iter().try_for_each(|user| user.require_on_queue(catalog, named, Authority::PUT))?;
        }
        for path in paths {
            path.require_enabled(Inhibit::Put)?;
            let length = body.len() + if path.remote.is_some() { Transmission::HEADER_BYTES } else { 0 };
            check_length(&path.base.name, path.base.queue().max_length, length, Reason::MSG_TOO_BIG_FOR_Q)?;
        }
        Ok(Self { paths, putter, md: with_defaults(md, named), body, delay_ms: 0 })
    }

    /// The message to store at the end of a path. One for a transmission queue gets its MQXQH here.
    fn to_message(&self, store: &Store, path: &Path) -> Message {
        let (priority, body) = (path.base.queue().queued_priority(self.md.priority), self.body.clone());
        let mut message = match &path.remote {
            None => descriptor::to_message(&self.md, body, priority, now_ms()),
            Some(remote) => {
                let (queue, queue_manager) = (remote.queue.clone(), remote.queue_manager.clone());
                let transmission = Transmission { queue, queue_manager, md: self.md.clone(), body };
                let (md, body) = transmission.wrap(MsgId(unique_id(b"CSQ ", store)));
                descriptor::to_message(&md, body, priority, now_ms())
            }
        };
        if self.delay_ms > 0 {
            message.header.due_ms = message.header.put_at_ms + self.delay_ms;
        }
        message
    }

    /// Adds the copy for one path to a unit. Only an application's put causes an arrival report.
    async fn add_copy(&self, store: &Arc<Store>, unit: &mut Unit, path: &Path) -> Result<(), Fault> {
        // If a reply or a report could run as a command, the two could cause each other for ever.
        let no_command = || MqError::new(Reason::Q_TYPE_ERROR, "the command queue takes only applications' messages");
        add(store, unit, path.queue.as_ref().ok_or_else(no_command)?, self.to_message(store, path)).await?;
        if let (Putter::Application(sender), None) = (self.putter, &path.remote) {
            reports::send(store, unit, Event::Arrival, Some(sender), &self.md, &self.body).await?;
        }
        Ok(())
    }
}

/// Puts a message at all its destinations or at none, and sends the reports and the events that it causes. It joins
/// `unit`, or with no unit is committed at once.
pub(crate) async fn deliver(store: &Arc<Store>, unit: Option<&mut Unit>, delivery: Delivery<'_>) -> Result<(), Fault> {
    let (is_alone, mut own_unit) = (unit.is_none(), Unit::default());
    let unit = unit.unwrap_or(&mut own_unit);
    // The further copies wait in a unit of their own, which a refusal backs out.
    let mut further = Unit::default();
    for (at, path) in delivery.paths.iter().enumerate().rev() {
        delivery.add_copy(store, if at == 0 { &mut *unit } else { &mut further }, path).await?;
    }
    unit.absorb(further);
    if is_alone {
        store.commit_alone(own_unit).await?;
    }
    for queue in delivery.paths.iter().filter_map(|path| path.queue.as_ref()) {
        QueueEvent::High.check(store, queue).await;
    }
    Ok(())
}

/// Puts pipelined messages in `unit` with one call to the structure. They have one path, and ask for no report.
///
/// Returns how many, from the first, were put. The caller puts the rest one by one, to get each one's reason code.
pub(crate) async fn deliver_run(
    store: &Arc<Store>,
    unit: &mut Unit,
    path: &Path,
    deliveries: Vec<Delivery<'_>>,
) -> usize {
    let Some(queue) = &path.queue else { return 0 };
    let messages = deliveries.iter().map(|delivery| delivery.to_message(store, path)).collect();
    let done = store.put_run(unit, queue, messages).await;
    if done > 0 {
        QueueEvent::High.check(store, queue).await;
    }
    done
}

/// Puts a message from another queue in `unit`, for MOVE. It keeps its descriptor, and PUT(DISABLED) does not stop it.
pub(super) async fn deliver_moved(
    store: &Arc<Store>,
    unit: &mut Unit,
    queue: &Queue,
    mut message: Message,
) -> Result<(), Fault> {
    let (definition, length) = (queue.object.queue(), message.body.len());
    check_length(&queue.object.name, definition.max_length, length, Reason::MSG_TOO_BIG_FOR_Q)
        .map_err(|error| MqError::new(error.reason, format!("{}, and a message has {length} bytes", error.detail)))?;
    let own_priority = descriptor::to_md(&message, 0).map_or(0, |md| md.priority);
    message.header.rank = descriptor::rank(definition.queued_priority(own_priority));
    message.data_set = None;
    add(store, unit, queue, message).await?;
    QueueEvent::High.check(store, queue).await;
    Ok(())
}

/// Adds a message to a unit, and raises Queue Full if MAXDEPTH refuses it.
async fn add(store: &Arc<Store>, unit: &mut Unit, queue: &Queue, message: Message) -> Result<(), Fault> {
    let outcome = store.put(unit, queue, message).await;
    if matches!(&outcome, Err(Fault::Final(error)) if error.reason == Reason::Q_FULL) {
        QueueEvent::Full.check(store, queue).await;
    }
    outcome
}

fn with_defaults(md: &Md, named: &Object) -> Md {
    let mut md = md.clone();
    if md.priority == priority::AS_Q_DEF {
        md.priority = named.queue().default_priority;
    }
    if md.persistence == persistence::AS_Q_DEF {
        md.persistence = named.queue().persistent_by_default.into();
    }
    if matches!(md.ccsid, ccsid::Q_MGR | ccsid::INHERIT | ccsid::APPL) {
        md.ccsid = CCSID;
    }
    if md.msg_flags & msg_flags::LAST_MSG_IN_GROUP != 0 {
        md.msg_flags |= msg_flags::MSG_IN_GROUP;
    }
    if md.msg_flags & msg_flags::LAST_SEGMENT != 0 {
        md.msg_flags |= msg_flags::SEGMENT;
    }
    md
}

/// Fails with `reason` if `length` is over `limit`, the MAXMSGL of the queue or queue manager `name`.
pub(crate) fn check_length(name: &str, limit: usize, length: usize, reason: Reason) -> Result<(), MqError> {
    if length > limit { Err(MqError::new(reason, format!("{name} has MAXMSGL({limit})"))) } else { Ok(()) }
}

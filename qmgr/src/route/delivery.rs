//! A message on its way to a route's destinations: the authority, limits and defaults that their definitions apply.

use bytes::Bytes;
use cfstruct::Header;
use mqsc::access::Authority;
use mqwire::constants::{ccsid, msg_flags, persistence, priority};
use mqwire::protocol::transfer::Transmission;
use mqwire::{Md, MsgId, Reason};
use qcatalog::{Catalog, Object};
use qstore::{Message, MqError, Store, now_ms};

use super::report_options::Event;
use super::{CCSID, Inhibit, Path, descriptor, unique_id};
use crate::security::Principal;

/// Who makes a put.
#[derive(Clone, Copy)]
pub enum Putter<'a> {
    /// An application, through a handle. As in MQ, its authority was checked once, when it opened the handle.
    Application(&'a Principal),
    /// The queue manager, on behalf of these users. Each of them must have PUT authority.
    QueueManager(&'a [Principal]),
}

/// A message that the definitions on its paths have accepted.
pub struct Delivery<'a> {
    putter: Putter<'a>,
    /// The descriptor as it is stored, with the queue's defaults filled in.
    pub md: Md,
    pub(super) body: Bytes,
    /// How long the message stays hidden from gets.
    pub delay_ms: u64,
    /// For MOVE, the message as its old queue stored it.
    moved: Option<Message>,
}

impl<'a> Delivery<'a> {
    /// Checks authority, PUT and MAXMSGL along each path, and fills in what `md` leaves to the queue's definition.
    pub fn admit(catalog: &Catalog, paths: &[Path], putter: Putter<'a>, md: &Md, body: Bytes) -> Result<Self, MqError> {
        let named = &paths[0].named;
        if let Putter::QueueManager(users) = putter {
            users.iter().try_for_each(|user| user.require_on_queue(catalog, named, Authority::PUT))?;
        }
        for path in paths {
            path.require_enabled(Inhibit::Put)?;
            let length = body.len() + if path.remote.is_some() { Transmission::HEADER_BYTES } else { 0 };
            check_length(&path.base.name, path.base.queue().max_length, length, Reason::MSG_TOO_BIG_FOR_Q)?;
        }
        Ok(Self { putter, md: with_defaults(md, named), body, delay_ms: 0, moved: None })
    }

    /// Checks MAXMSGL for a message that MOVE takes from another queue. It stays as it is, and PUT(DISABLED) does not
    /// stop it.
    pub(super) fn admit_moved(path: &Path, message: Message) -> Result<Self, MqError> {
        let length = message.body.len();
        let with_length = |error: MqError| format!("{}, and a message has {length} bytes", error.detail);
        check_length(&path.base.name, path.base.queue().max_length, length, Reason::MSG_TOO_BIG_FOR_Q)
            .map_err(|error| MqError::new(error.reason, with_length(error)))?;
        let (md, body) = (descriptor::to_md(&message, 0).unwrap_or_default(), message.body.clone());
        Ok(Self { putter: Putter::QueueManager(&[]), md, body, delay_ms: 0, moved: Some(message) })
    }

    /// The sender to whom its arrival is to be reported. Only an application's put causes that report.
    pub(super) fn arrival_report_for(&self) -> Option<&'a Principal> {
        match self.putter {
            Putter::Application(sender) if Event::Arrival.is_asked_for(&self.md) => Some(sender),
            _ => None,
        }
    }

    /// The message to store at the end of a path. One for a transmission queue gets its MQXQH here.
    pub(super) fn to_message(&self, store: &Store, path: &Path) -> Message {
        let (priority, body) = (path.base.queue().queued_priority(self.md.priority), self.body.clone());
        let mut message = match (&self.moved, &path.remote) {
            (Some(moved), _) => {
                let header = Header { rank: descriptor::rank(priority), ..moved.header };
                Message { header, data_set: None, ..moved.clone() }
            }
            (None, None) => descriptor::to_message(&self.md, body, priority, now_ms()),
            (None, Some(remote)) => {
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

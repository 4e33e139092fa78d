//! The puts that the queue manager makes by itself: reports, trigger messages, events and
//! command replies.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use mqsc::Attr;
use mqwire::constants::{appl_type, report};
use mqwire::{DeadLetter, Md, MsgId, Reason};
use qstore::{Fault, MqError, Store, Unit, retrying};

use super::{CCSID, Delivery, IntraGroup, Putter, deliver, resolve, stamp_origin, unique_id};
use crate::security::Principal;

/// A message from the queue manager, and where it is to go.
pub(crate) struct QmgrMessage {
    pub queue: String,
    /// The destination queue manager. Blank, or the group's name, means this member.
    pub queue_manager: String,
    /// The descriptor. The put fills in any field that is left to the queue's defaults.
    pub md: Md,
    pub body: Bytes,
    /// The principals that must all have PUT authority on the queue.
    pub authority: Vec<Principal>,
    pub intra_group: IntraGroup,
}

impl QmgrMessage {
    /// A message as it is, which needs nobody's authority.
    pub fn to(queue: String, queue_manager: String, md: Md, body: Bytes) -> Self {
        Self { queue, queue_manager, md, body, authority: Vec::new(), intra_group: IntraGroup::Always }
    }

    /// A datagram for one of this member's queues, with a new id and the queue manager's origin context.
    pub fn new(store: &Store, queue: &str, format: &str, body: Bytes) -> Self {
        let mut md = Md {
            format: format.to_owned(),
            ccsid: CCSID,
            msg_id: MsgId(unique_id(b"CSQ ", store)),
            reply_to_q_mgr: store.member.clone(),
            ..Md::default()
        };
        stamp_origin(&mut md, appl_type::QMGR, &store.member);
        Self::to(queue.to_owned(), String::new(), md, body)
    }

    /// Puts the message in `unit`, or with none commits it at once. A refusal leaves the unit as it was.
    pub async fn put(&self, store: &Arc<Store>, mut unit: Option<&mut Unit>) -> Result<(), MqError> {
        retrying!(store, self.try_put(store, unit.as_deref_mut()).await)
    }

    /// Like [`put`](Self::put), but a message that its queue refuses goes to the dead-letter queue, or is discarded if
    /// its `Report` says so.
    pub async fn put_or_dead_letter(self, store: &Arc<Store>, mut unit: Option<&mut Unit>) -> Result<(), MqError> {
        match self.put(store, unit.as_deref_mut()).await {
            Err(refusal) if refusal.reason != Reason::CONNECTION_BROKEN => self.dead_letter(store, unit, refusal).await,
            outcome => outcome,
        }
    }

    /// Disposes of a message that can't go to its queue because of `refusal`.
    pub async fn dead_letter(
        self,
        store: &Arc<Store>,
        unit: Option<&mut Unit>,
        refusal: MqError,
    ) -> Result<(), MqError> {
        let Self { queue, queue_manager, mut md, body, .. } = self;
        if md.report & report::DISCARD_MSG != 0 {
            return Ok(());
        }
        let dead_letter_queue = store.catalog().qmgr(&store.member).attrs.text(Attr::Deadq).to_owned();
        if dead_letter_queue.is_empty() {
            return Err(MqError::new(refusal.reason, format!("{}, and there is no DEADQ", refusal.detail)));
        }
        let mut now = Md::default();
        stamp_origin(&mut now, appl_type::QMGR, &store.member);
        let header = DeadLetter {
            reason: refusal.reason,
            queue,
            queue_manager: if queue_manager.is_empty() { store.member.clone() } else { queue_manager },
            put_appl_type: now.put_appl_type,
            put_appl_name: now.put_appl_name,
            put_date: now.put_date,
            put_time: now.put_time,
        };
        let body = header.wrap(&mut md, &body);
        let outcome = Self::to(dead_letter_queue, String::new(), md, body).put(store, unit).await;
        outcome.map_err(|last| MqError::new(last.reason, format!("{}, and {}", refusal.detail, last.detail)))
    }

    /// Boxed, since a put may cause a report, which is another put.
    fn try_put<'a>(&'a self, store: &'a Arc<Store>, unit: Option<&'a mut Unit>) -> BoxFuture<'a, Result<(), Fault>> {
        Box::pin(self.resolve_and_deliver(store, unit))
    }

    async fn resolve_and_deliver(&self, store: &Arc<Store>, unit: Option<&mut Unit>) -> Result<(), Fault> {
        let route = resolve(store, self.intra_group, &self.queue, &self.queue_manager).await?;
        let (catalog, putter) = (store.catalog(), Putter::QueueManager(&self.authority));
        let paths = route.paths(store, &catalog)?;
        deliver(store, unit, Delivery::admit(&catalog, &paths, putter, &self.md, self.body.clone())?).await
    }
}

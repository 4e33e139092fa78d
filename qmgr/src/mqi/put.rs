//! MQPUT and MQPUT1.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use mqsc::{Attr, ObjectType};
use mqwire::constants::{EXPIRY_UNLIMITED, feedback, format, msg_type, object_type, persistence, priority};
use mqwire::{CorrelId, GroupId, Md, MsgId, Od, OpenOptions, Pmo, PutOptions, Reason, check_headers, extension};
use qcatalog::{Catalog, IndexType};
use qstore::{Fault, MqError, retrying};

use super::authority::opened_by_put1;
use super::context::CONTEXT_OPTIONS;
use super::groups::{GroupPosition, Side};
use super::handle::Target;
use super::{Connection, at_most_one};
use crate::route::msg_flags::{is_cut_short, is_segment};
use crate::route::{
    Delivery, Inhibit, Path, Putter, check_length, deliver, report_options, require, unique_id, unsupported_if,
};

/// The message flags that have no meaning yet, and that MQ refuses on a put to a local queue.
const UNKNOWN_FLAGS: i32 = 0x000F_FFE0;

impl Connection {
    /// MQPUT. It fills in the descriptor's ids and context, and may return a warning.
    pub async fn put(&mut self, hobj: i32, md: &mut Md, pmo: &mut Pmo, body: Bytes) -> Result<Option<Reason>, MqError> {
        if md.format != format::MD_EXTENSION {
            return self.put_whole(hobj, md, pmo, body).await;
        }
        let mut whole = md.clone();
        let body = extension::absorb(&mut whole, body).map_err(|reason| MqError::new(reason, "it is malformed"))?;
        let outcome = self.put_whole(hobj, &mut whole, pmo, body).await;
        // The application's MQMD keeps the format, encoding and CCSID of its own buffer, which starts with the MQMDE.
        *md = Md { encoding: md.encoding, ccsid: md.ccsid, format: std::mem::take(&mut md.format), ..whole };
        outcome
    }

    /// MQPUT, after any MQMDE has been merged into `md`.
    async fn put_whole(
        &mut self,
        hobj: i32,
        md: &mut Md,
        pmo: &mut Pmo,
        body: Bytes,
    ) -> Result<Option<Reason>, MqError> {
        self.prepare_put(hobj, md, pmo, body.len())?;
        self.reload_if_inhibited(hobj, Inhibit::Put).await?;
        let store = self.store.clone();
        let (path, warning) = retrying!(&store, self.try_put(hobj, md, pmo, &body).await)?;
        (pmo.resolved_q_name, pmo.resolved_q_mgr_name) =
            self.resolved_names(&path, pmo.options.contains(PutOptions::RESOLVE_LOCAL_Q));
        self.member.puts.fetch_add(1, Ordering::Relaxed);
        (pmo.known_dest_count, pmo.unknown_dest_count, pmo.invalid_dest_count) = (1, 0, 0);
        Ok(warning.or((md.priority > priority::MAX).then_some(Reason::PRIORITY_EXCEEDS_MAXIMUM)))
    }

    /// Makes the checks that don't depend on queue definitions, and fills in the descriptor's ids and context.
    pub(super) fn prepare_put(&self, hobj: i32, md: &mut Md, pmo: &Pmo, length: usize) -> Result<(), MqError> {
        let handle = self.handle(hobj)?;
        handle.require(OpenOptions::OUTPUT, Reason::NOT_OPEN_FOR_OUTPUT)?;
        self.check_quiescing(pmo.options.contains(PutOptions::FAIL_IF_QUIESCING))?;
        check_options(pmo)?;
        check_descriptor(md, length)?;
        let is_logical = pmo.options.contains(PutOptions::LOGICAL_ORDER);
        require(md.version > 1 || !is_logical, Reason::WRONG_MD_VERSION, "logical order needs a version 2 MQMD")?;
        handle.groups.put.number(md, is_logical, || GroupId(unique_id(b"CSQ ", &self.store)))?;
        self.set_context(handle, pmo, md)?;
        self.assign_ids(pmo.options, md);
        Ok(())
    }

    /// Checks a put against the definitions on its paths, and makes the checks that apply only to applications' puts.
    pub(super) fn admit_put<'a>(
        &self,
        catalog: &Catalog,
        paths: &[Path],
        putter: Putter<'a>,
        md: &Md,
        pmo: &Pmo,
        body: &Bytes,
    ) -> Result<Delivery<'a>, MqError> {
        let qmgr = catalog.qmgr(self.member.name());
        check_length(&qmgr.name, qmgr.attrs.int(Attr::Maxmsgl) as usize, body.len(), Reason::MSG_TOO_BIG_FOR_Q_MGR)?;
        let mut delivery = Delivery::admit(catalog, paths, putter, md, body.clone())?;
        let takes_it = !is_segment(md) || paths.iter().all(|path| path.base.queue().index != IndexType::GroupId);
        require(takes_it, Reason::SEGMENTS_NOT_SUPPORTED, "a queue with INDXTYPE(GROUPID) takes no segments")?;
        // Headers are not checked for a forwarded message, which must be movable whatever it holds, or for a command,
        // since the command server replies to a bad one itself.
        let is_forwarded = pmo.options.intersects(PutOptions::PASS_ALL_CONTEXT | PutOptions::SET_ALL_CONTEXT);
        if !is_forwarded && paths[0].queue.is_some() {
            check_headers(&delivery.md, body).map_err(|error| MqError::new(error.reason, error.to_string()))?;
        }
        self.address_replies(catalog, &mut delivery.md);
        delivery.delay_ms = u64::try_from(pmo.delivery_delay_ms).unwrap_or(0);
        Ok(delivery)
    }

    /// MQPUT1. Its handle is too short-lived to be seen, so it is left out of the queue's open counts.
    pub async fn put1(
        &mut self,
        od: &mut Od,
        md: &mut Md,
        pmo: &mut Pmo,
        body: Bytes,
    ) -> Result<Option<Reason>, MqError> {
        self.check_open(od, pmo.options.contains(PutOptions::FAIL_IF_QUIESCING))?;
        let is_logical = pmo.options.contains(PutOptions::LOGICAL_ORDER);
        require(!is_logical, Reason::OPTIONS_ERROR, "logical order needs a handle")?;
        require(od.object_type == object_type::Q, Reason::OBJECT_TYPE_ERROR, "only a queue takes messages")?;
        let route = self.route_for(od, opened_by_put1(pmo.options)).await?;
        require(route.named.kind != ObjectType::QModel, Reason::Q_TYPE_ERROR, "a model queue must be opened")?;
        let mut handle = self.handle_for(route, OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT)?;
        handle.alternate_user =
            pmo.options.contains(PutOptions::ALTERNATE_USER_AUTHORITY).then(|| od.alternate_user_id.clone());
        let hobj = self.add_handle(handle);
        let outcome = self.put(hobj, md, pmo, body).await;
        self.handles.remove(&hobj);
        if outcome.is_ok() {
            (od.resolved_q_name, od.resolved_q_mgr_name) =
                (pmo.resolved_q_name.clone(), pmo.resolved_q_mgr_name.clone());
            (od.resolved_type, od.known_dest_count) = (object_type::Q, 1);
        }
        outcome
    }

    fn assign_ids(&self, options: PutOptions, md: &mut Md) {
        let new_id = || unique_id(b"CSQ ", &self.store);
        if md.msg_id.is_none() || options.contains(PutOptions::NEW_MSG_ID) {
            md.msg_id = MsgId(new_id());
        }
        if options.contains(PutOptions::NEW_CORREL_ID) {
            md.correl_id = CorrelId(new_id());
        }
    }

    /// One attempt at a put, under the current definitions. Returns the message's path, and any warning.
    async fn try_put(&mut self, hobj: i32, md: &Md, pmo: &Pmo, body: &Bytes) -> Result<(Path, Option<Reason>), Fault> {
        let (catalog, handle) = (self.store.catalog(), self.handle(hobj)?);
        let syncpoint = pmo.options.contains(PutOptions::SYNCPOINT);
        let is_logical = pmo.options.contains(PutOptions::LOGICAL_ORDER);
        let mut paths = self.paths(&catalog, handle)?;
        let delivery = self.admit_put(&catalog, &paths, Putter::Application(&self.principal), md, pmo, body)?;
        if syncpoint {
            self.unit_room(&catalog)?;
        }
        let warning = handle.groups.put.check_put(&delivery.md, is_logical, syncpoint)?;
        let progress = GroupPosition::after(&delivery.md, body.len(), is_logical, syncpoint);
        if paths[0].queue.is_some() {
            deliver(&self.store, syncpoint.then_some(&mut self.unit), &paths, &[delivery])
                .await
                .map_err(|refused| refused.fault)?;
        } else {
            unsupported_if(matches!(handle.target, Target::Replies(_)), "a put to a command reply queue is")?;
            unsupported_if(delivery.delay_ms > 0, "delaying a command is")?;
            self.put_command(delivery.md, body, syncpoint).await?;
        }
        self.advance(hobj, Side::Put, progress, syncpoint);
        Ok((paths.swap_remove(0), warning))
    }
}

fn check_options(Pmo { options, recs_present, .. }: &Pmo) -> Result<(), MqError> {
    let alternatives = [
        PutOptions::SYNCPOINT | PutOptions::NO_SYNCPOINT,
        PutOptions::ASYNC_RESPONSE | PutOptions::SYNC_RESPONSE,
        CONTEXT_OPTIONS,
    ];
    let is_valid = PutOptions::all().contains(*options)
        && !options.contains(PutOptions::RETAIN)
        && alternatives.iter().all(|set| at_most_one((*options & *set).bits()));
    require(is_valid, Reason::OPTIONS_ERROR, "the put options are unknown or in conflict")?;
    unsupported_if(*recs_present != 0, "distribution lists are")
}

fn check_descriptor(md: &Md, length: usize) -> Result<(), MqError> {
    let types = msg_type::SYSTEM_FIRST..=msg_type::APPL_LAST;
    require(types.contains(&md.msg_type), Reason::MSG_TYPE_ERROR, "the message type is out of range")?;
    require(md.expiry > 0 || md.expiry == EXPIRY_UNLIMITED, Reason::EXPIRY_ERROR, "the expiry must be positive")?;
    require((feedback::NONE..=feedback::APPL_LAST).contains(&md.feedback), Reason::FEEDBACK_ERROR, "bad feedback")?;
    require(md.priority >= priority::AS_Q_DEF, Reason::PRIORITY_ERROR, "the priority is negative")?;
    let persistences = persistence::NOT_PERSISTENT..=persistence::AS_Q_DEF;
    require(persistences.contains(&md.persistence), Reason::PERSISTENCE_ERROR, "the persistence is out of range")?;
    require(md.msg_flags & UNKNOWN_FLAGS == 0, Reason::MSG_FLAGS_ERROR, "the message flags are unknown")?;
    require(length > 0 || !is_cut_short(md), Reason::SEGMENT_LENGTH_ZERO, "only the last segment may be empty")?;
    report_options::check(md)
}

//! MQPUT and MQPUT1.

use bytes::Bytes;
use mqwire::constants::put_response;
use mqwire::protocol::{Put, Spi, SpiVerb, Verb};
use mqwire::{CorrelId, Md, MsgId, Pmo, PutOptions, Reason};

use super::Buffer;
use crate::connection::{Connection, Lease, outcome_of};
use crate::descriptors::{read_md, read_od, read_pmo, write_od, write_pmo, write_sent_md};
use crate::entry::Address;
use crate::message::{self, Property};
use crate::mq::{self, pmo};
use crate::structure::Structure;
use crate::{Outcome, lock, require};

pub fn put(hconn: i32, hobj: i32, md: Address, pmo: Address, length: i32, buffer: Address) -> Outcome {
    send(&*Connection::find(hconn)?, hobj, None, md, pmo, Buffer::new(length, buffer)?)
}

pub fn put_one(hconn: i32, od: Address, md: Address, pmo: Address, length: i32, buffer: Address) -> Outcome {
    let (connection, od) = (Connection::find(hconn)?, Structure::of(od, mq::od::LAYOUT, Reason::OD_ERROR));
    send(&connection, 0, Some(od?), md, pmo, Buffer::new(length, buffer)?)
}

fn send(
    connection: &Connection,
    hobj: i32,
    mut od: Option<Structure>,
    md: Address,
    pmo: Address,
    buffer: Buffer,
) -> Outcome {
    let mut given_md = Structure::optional(md, mq::md::LAYOUT, Reason::MD_ERROR)?;
    let mut given_pmo = Structure::of(pmo, pmo::LAYOUT, Reason::PMO_ERROR)?;
    let mut lease = connection.lease()?;
    require(od.is_some() || lease.session.is_open(hobj), Reason::HOBJ_ERROR)?;
    let most = lease.session.terms().max_message_length;
    require(buffer.length <= most, Reason::DATA_LENGTH_ERROR)?;
    let (mut md, data) = compose(connection, given_md.as_ref(), &given_pmo, buffer.read())?;
    require(data.len() <= most, Reason::DATA_LENGTH_ERROR)?;
    let mut pmo = read_pmo(&given_pmo);
    settle_options(&mut lease, hobj, &mut md, &mut pmo)?;

    let (ids, put) = ((md.msg_id, md.correl_id), Box::new(Put::new(md, pmo, data)));
    let verb = match &od {
        Some(od) => Verb::Put1(Box::new(read_od(od)?), put),
        None => Verb::Put(put),
    };
    let Some(reply) = lease.send(hobj, verb)? else {
        if let Some(given) = &mut given_md {
            given.set_octets(mq::md::MsgId, &ids.0.0);
            given.set_octets(mq::md::CorrelId, &ids.1.0);
        }
        return Ok(None);
    };
    let (Verb::Put(sent) | Verb::Put1(_, sent)) = &reply.verb else { return Err(Reason::UNEXPECTED_ERROR) };
    if let (Some(given), Verb::Put1(opened, _)) = (&mut od, &reply.verb) {
        write_od(given, opened);
    }
    write_pmo(&mut given_pmo, &sent.pmo);
    match &mut given_md {
        Some(given) => write_sent_md(given, &sent.md),
        None => {
            if let Ok(new) = message::find(connection.hconn, given_pmo.int64(pmo::NewMsgHandle)) {
                lock(&new).set_ids(&sent.md);
            }
        }
    }
    outcome_of(&reply)
}

/// The message to send: the caller's descriptor and data, with what its message handles add.
fn compose(
    connection: &Connection,
    given: Option<&Structure>,
    pmo: &Structure,
    data: Vec<u8>,
) -> Result<(Md, Bytes), Reason> {
    let properties_of = |field| match pmo.int64(field) {
        0 => Ok(None),
        hmsg => message::find(connection.hconn, hmsg).map(|handle| Some(lock(&handle).properties.clone())),
    };
    let (original, new) = (properties_of(pmo::OriginalMsgHandle)?, properties_of(pmo::NewMsgHandle)?);
    let has_handle = original.is_some() || new.is_some();
    let (original, new, action) = (original.unwrap_or_default(), new.unwrap_or_default(), pmo.long(pmo::Action));
    let copied = match action {
        mq::MQACTP_NEW => None,
        mq::MQACTP_FORWARD => Some(mq::MQCOPY_FORWARD),
        mq::MQACTP_REPLY => Some(mq::MQCOPY_REPLY),
        mq::MQACTP_REPORT => Some(mq::MQCOPY_REPORT),
        _ => return Err(Reason::ACTION_ERROR),
    };
    let is_output_only = pmo.long(pmo::Options) & mq::MQPMO_MD_FOR_OUTPUT_ONLY != 0;
    let mut md = match given.filter(|_| !(is_output_only && has_handle)) {
        Some(given) => read_md(given),
        None if has_handle => descriptor_from(action, &original, &new),
        None => return Err(Reason::MD_ERROR),
    };
    if [mq::MQCCSI_Q_MGR, mq::MQCCSI_APPL].contains(&md.ccsid) {
        md.ccsid = connection.ccsid;
    }
    let is_copied = |property: &&Property| {
        copied.is_none_or(|option| property.descriptor.copy_options & (option | mq::MQCOPY_ALL) != 0)
            && !new.iter().any(|own| own.name == property.name)
    };
    let properties: Vec<_> =
        original.iter().filter(is_copied).chain(&new).filter(|it| !it.is_descriptor_field()).collect();
    let data = if properties.is_empty() { data.into() } else { message::with_header(&mut md, &properties, &data) };
    Ok((md, data))
}

/// The descriptor of a message that has only its handles to give one.
fn descriptor_from(action: i32, original: &[Property], new: &[Property]) -> Md {
    let mut md = Md::default();
    message::apply_descriptor(&mut md, original);
    if [mq::MQACTP_REPLY, mq::MQACTP_REPORT].contains(&action) {
        let passes = |option| md.report & option != 0;
        let passes_expiry = passes(mq::MQRO_PASS_DISCARD_AND_EXPIRY);
        md = Md {
            msg_type: if action == mq::MQACTP_REPLY { mq::MQMT_REPLY } else { mq::MQMT_REPORT },
            report: if passes_expiry { md.report & mq::MQRO_DISCARD_MSG } else { mq::MQRO_NONE },
            expiry: if passes_expiry { md.expiry } else { mq::MQEI_UNLIMITED },
            msg_id: if passes(mq::MQRO_PASS_MSG_ID) { md.msg_id } else { MsgId::NONE },
            correl_id: if passes(mq::MQRO_PASS_CORREL_ID) { md.correl_id } else { CorrelId::replying_to(&md.msg_id) },
            reply_to_q: String::new(),
            reply_to_q_mgr: String::new(),
            ..md
        };
    }
    message::apply_descriptor(&mut md, new);
    md
}

/// Applies the defaults for syncpoint and for the put's response. An asynchronous put is given its ids here.
fn settle_options(lease: &mut Lease<'_>, hobj: i32, md: &mut Md, Pmo { options, .. }: &mut Pmo) -> Result<(), Reason> {
    let responses = PutOptions::ASYNC_RESPONSE | PutOptions::SYNC_RESPONSE;
    require(!options.contains(responses), Reason::OPTIONS_ERROR)?;
    let (defaults, is_default) = (lease.session.defaults(hobj), lease.session.terms().is_syncpoint_default());
    *options = options.or_syncpoint_option(if is_default { PutOptions::SYNCPOINT } else { PutOptions::NO_SYNCPOINT });
    let by_default =
        !options.intersects(responses) && defaults.is_some_and(|it| it.put_response == put_response::ASYNC);
    let may_persist = lease.session.may_persist(hobj, md);
    // No commit would follow to say that a persistent message outside syncpoint is safe, so its own reply must.
    let is_async = (by_default || options.contains(PutOptions::ASYNC_RESPONSE))
        && (options.contains(PutOptions::SYNCPOINT) || !may_persist);
    options.set(PutOptions::ASYNC_RESPONSE, is_async);
    *options -= PutOptions::MD_FOR_OUTPUT_ONLY;
    if is_async {
        if md.msg_id.is_none() || options.contains(PutOptions::NEW_MSG_ID) {
            md.msg_id = new_id(lease)?;
        }
        if options.contains(PutOptions::NEW_CORREL_ID) {
            md.correl_id = CorrelId(new_id(lease)?.0);
        }
        *options -= PutOptions::NEW_MSG_ID | PutOptions::NEW_CORREL_ID;
    }
    Ok(())
}

/// An id from those that the member has reserved, which differ in their last three bytes.
fn new_id(lease: &mut Lease<'_>) -> Result<MsgId, Reason> {
    if lease.reserved_ids.1 <= 0 {
        let request =
            Spi { version: 1, max_reply_length: 0, verb: SpiVerb::Reserve { count: i32::MAX, first: MsgId::NONE } };
        let Verb::Spi(reply) = lease.call(0, Verb::Spi(Box::new(request)))?.0.verb else {
            return Err(Reason::UNEXPECTED_ERROR);
        };
        let SpiVerb::Reserve { count, first } = reply.verb else { return Err(Reason::UNEXPECTED_ERROR) };
        lease.reserved_ids = (first, count);
    }
    let (id, left) = lease.reserved_ids;
    let mut next = id;
    let counter = u32::from_be_bytes([0, id.0[21], id.0[22], id.0[23]]) + 1;
    next.0[21..].copy_from_slice(&counter.to_be_bytes()[1..]);
    lease.reserved_ids = (next, left - 1);
    Ok(id)
}

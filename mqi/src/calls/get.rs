//! MQGET.

use bytes::Bytes;
use mqwire::constants::property_control;
use mqwire::protocol::{Get, Verb};
use mqwire::{GetOptions, Gmo, Md, Reason};

use super::Buffer;
use crate::connection::{Connection, Lease};
use crate::descriptors::{read_gmo, read_wanted_md, write_got_gmo, write_md};
use crate::entry::Address;
use crate::structure::Structure;
use crate::{Outcome, lock, message, mq, require};

const PROPERTY_OPTIONS: GetOptions = GetOptions::PROPERTIES_FORCE_MQRFH2
    .union(GetOptions::NO_PROPERTIES)
    .union(GetOptions::PROPERTIES_IN_HANDLE)
    .union(GetOptions::PROPERTIES_COMPATIBILITY);

/// What a get or a consumer asks for, with the defaults applied, and its message handle or `MQHM_NONE`.
pub(super) fn wanted(
    lease: &Lease<'_>,
    hobj: i32,
    md: Option<&Structure>,
    given: &Structure,
) -> Result<(Md, Gmo, i64), Reason> {
    let (mut md, mut gmo) = (md.map(read_wanted_md).unwrap_or_default(), read_gmo(given));
    if [mq::MQCCSI_Q_MGR, mq::MQCCSI_APPL].contains(&md.ccsid) {
        md.ccsid = lease.connection.ccsid;
    }
    let is_default = lease.session.terms().is_syncpoint_default();
    gmo.options =
        gmo.options.or_syncpoint_option(if is_default { GetOptions::SYNCPOINT } else { GetOptions::NO_SYNCPOINT });
    let hmsg = given.int64(mq::gmo::MsgHandle);
    if hmsg != 0 || gmo.options.contains(GetOptions::PROPERTIES_IN_HANDLE) {
        message::find(lease.connection.hconn, hmsg)?;
        let control = lease.session.defaults(hobj).map(|defaults| defaults.property_control);
        let is_up_to_queue = matches!(control, Some(property_control::NONE | property_control::FORCE_MQRFH2));
        if !gmo.options.intersects(PROPERTY_OPTIONS) && !is_up_to_queue {
            gmo.options |= GetOptions::PROPERTIES_IN_HANDLE;
        }
    }
    Ok((md, gmo, hmsg))
}

pub fn get(
    hconn: i32,
    hobj: i32,
    md: Address,
    gmo: Address,
    length: i32,
    buffer: Address,
    data_length: Address,
) -> Outcome {
    let connection = Connection::find(hconn)?;
    let mut given_md = Structure::optional(md, mq::md::LAYOUT, Reason::MD_ERROR)?;
    let mut given_gmo = Structure::of(gmo, mq::gmo::LAYOUT, Reason::GMO_ERROR)?;
    let (buffer, data_length) = (Buffer::new(length, buffer)?, data_length.ok_or(Reason::DATA_LENGTH_ERROR)?);
    data_length.set_long(0, 0);
    let mut lease = connection.lease()?;
    let (md, gmo, hmsg) = wanted(&lease, hobj, given_md.as_ref(), &given_gmo)?;
    let (options, unlocks) = (gmo.options, gmo.options.contains(GetOptions::UNLOCK));
    require(given_md.is_some() || hmsg != 0 || unlocks, Reason::MD_ERROR)?;
    let handle = message::find(hconn, hmsg).ok();
    // A handle waits for one thing at a time. A consumer's request is made again when it resumes.
    lease.session.withdraw(hobj);
    let length = buffer.length.min(lease.session.terms().max_message_length);
    let (reply, warning) = match lease.call(hobj, Verb::Get(Box::new(Get { md, gmo, length, data: Bytes::new() }))) {
        Err(Reason::MSG_TOO_BIG_FOR_CHANNEL) => return Err(Reason::DATA_LENGTH_ERROR),
        outcome => outcome?,
    };
    let Verb::Get(got) = reply.verb else { return Err(Reason::UNEXPECTED_ERROR) };
    if unlocks {
        return Ok(warning);
    }
    let Get { mut md, gmo, length, data } = *got;
    let (data, length) = match handle {
        Some(handle) => lock(&handle).receive(options, &mut md, data, length),
        None => (data, length),
    };
    given_md.iter_mut().for_each(|given| write_md(given, &md));
    write_got_gmo(&mut given_gmo, &gmo, buffer.write(&data));
    data_length.set_long(0, length as i32);
    Ok(warning)
}

//! The calls that make and end handles: MQOPEN, MQSUB and MQCLOSE. MQSUBRQ is with them.

use mqwire::protocol::{Open, Subscribe, SubscriptionRequest, Verb};
use mqwire::{CloseOptions, OpenOptions, Reason, SubOptions};

use super::consume;
use crate::connection::Connection;
use crate::descriptors::{read_od, read_sd, write_od, write_sd};
use crate::entry::Address;
use crate::structure::Structure;
use crate::{Outcome, mq, require};

pub fn open(hconn: i32, od: Address, options: i32, hobj: Address) -> Outcome {
    let connection = Connection::find(hconn)?;
    let (mut given, hobj) = (Structure::of(od, mq::od::LAYOUT, Reason::OD_ERROR)?, hobj.ok_or(Reason::HOBJ_ERROR)?);
    hobj.set_long(0, mq::MQHO_UNUSABLE_HOBJ);
    let open =
        Open { od: read_od(&given)?, options: OpenOptions::from_bits_retain(options.cast_unsigned()), defaults: None };
    let (reply, warning) = connection.lease()?.call(0, Verb::Open(Box::new(open)))?;
    let Verb::Open(opened) = reply.verb else { return Err(Reason::UNEXPECTED_ERROR) };
    write_od(&mut given, &opened.od);
    hobj.set_long(0, reply.hobj);
    Ok(warning)
}

pub fn close(hconn: i32, hobj: Address, options: i32) -> Outcome {
    let (connection, place) = (Connection::find(hconn)?, hobj.ok_or(Reason::HOBJ_ERROR)?);
    let (hobj, options) = (place.long(0), CloseOptions::from_bits_retain(options.cast_unsigned()));
    let mut lease = connection.lease()?;
    let (_, warning) = lease.call(hobj, Verb::Close(options))?;
    consume::remove_consumer(lease, hobj);
    place.set_long(0, mq::MQHO_UNUSABLE_HOBJ);
    Ok(warning)
}

pub fn subscribe(hconn: i32, sd: Address, hobj: Address, hsub: Address) -> Outcome {
    let connection = Connection::find(hconn)?;
    let (mut given, hsub) = (Structure::of(sd, mq::sd::LAYOUT, mq::MQRC_SD_ERROR)?, hsub.ok_or(Reason::HOBJ_ERROR)?);
    let sd = read_sd(&given)?;
    let is_managed = sd.options.contains(SubOptions::MANAGED);
    require(hobj.is_some() || !is_managed, Reason::HOBJ_ERROR)?;
    let provided = hobj.filter(|_| !is_managed).map_or(mq::MQHO_NONE, |hobj| hobj.long(0).max(mq::MQHO_NONE));
    let request = Verb::Subscribe(Box::new(Subscribe { hsub: 0, sd: sd.clone() }));
    let (reply, warning) = connection.lease()?.call(provided, request)?;
    let Verb::Subscribe(subscribed) = reply.verb else { return Err(Reason::UNEXPECTED_ERROR) };
    write_sd(&mut given, &sd, &subscribed.sd);
    hsub.set_long(0, subscribed.hsub);
    hobj.inspect(|place| place.set_long(0, reply.hobj));
    Ok(warning)
}

pub fn request_publications(hconn: i32, hsub: i32, action: i32, sro: Address) -> Outcome {
    let connection = Connection::find(hconn)?;
    let mut given = Structure::optional(sro, mq::sro::LAYOUT, mq::MQRC_SRO_ERROR)?;
    let options = SubOptions::from_bits_retain(given.as_ref().map_or(0, |given| given.options(mq::sro::Options)));
    let request = Verb::SubscriptionRequest(SubscriptionRequest { action, options, count: 0 });
    let (reply, warning) = connection.lease()?.call(hsub, request)?;
    if let (Some(given), Verb::SubscriptionRequest(answer)) = (&mut given, reply.verb) {
        given.set_long(mq::sro::NumPubs, answer.count);
    }
    Ok(warning)
}

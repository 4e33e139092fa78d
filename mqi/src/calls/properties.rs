//! The seven calls on message handles. None of them reaches a member.

use std::sync::{Arc, Mutex};

use mqwire::constants::{MAX_MSG_LENGTH, ccsid};
use mqwire::{ByteOrder, Reason};

use super::Buffer;
use crate::connection::Connection;
use crate::descriptors::{read_md, write_format};
use crate::entry::Address;
use crate::layout::{Field, Layout, Long, Varying};
use crate::message::{self, Cursor, Descriptor, Message, Property, Value, names};
use crate::mq::{self, impo, pd, smpo};
use crate::structure::{Structure, charset};
use crate::{Outcome, lock, registry, require};

/// The most properties of a message, as a member allows.
const MAX_PROPERTIES: usize = 65_536;
/// Each structure of options has them at this place.
const OPTIONS: Long = Long(8);

/// The connection that a call names, or 0 for `MQHC_UNASSOCIATED_HCONN`.
fn owner(hconn: i32) -> Result<i32, Reason> {
    if hconn == mq::MQHC_UNASSOCIATED_HCONN { Ok(0) } else { Connection::find(hconn).map(|_| hconn) }
}

fn find(hconn: i32, hmsg: i64) -> Result<Arc<Mutex<Message>>, Reason> {
    message::find(owner(hconn)?, hmsg)
}

/// The caller's structure, and its options, which must be among the `known`.
fn options(given: Address, layout: &'static Layout, error: Reason, known: i32) -> Result<(Structure, i32), Reason> {
    let given = Structure::of(given, layout, error)?;
    let options = given.long(OPTIONS);
    require(options & !known == 0, Reason::OPTIONS_ERROR).map(|()| (given, options))
}

fn read_name(name: Address) -> Result<String, Reason> {
    let error = mq::MQRC_PROPERTY_NAME_ERROR;
    let name = Structure::of_varying(name, error)?.varying(Varying(0), error)?;
    names::check_length(&name).map(|()| name)
}

pub fn create_handle(hconn: i32, cmho: Address, hmsg: Address) -> Outcome {
    let (owner, known) = (owner(hconn)?, mq::MQCMHO_NO_VALIDATION | mq::MQCMHO_VALIDATE);
    let (_, options) = options(cmho, mq::cmho::LAYOUT, mq::MQRC_CMHO_ERROR, known)?;
    require(options != known, Reason::OPTIONS_ERROR)?;
    let (place, validates) = (hmsg.ok_or(mq::MQRC_HMSG_ERROR)?, options != mq::MQCMHO_NO_VALIDATION);
    let message = Arc::new(Mutex::new(Message { validates, ..Message::default() }));
    place.set_int64(0, registry::add_message(owner, message).ok_or(Reason::HANDLE_NOT_AVAILABLE)?);
    Ok(None)
}

pub fn delete_handle(hconn: i32, hmsg: Address, dmho: Address) -> Outcome {
    let place = hmsg.ok_or(mq::MQRC_HMSG_ERROR)?;
    find(hconn, place.int64(0))?;
    options(dmho, mq::dmho::LAYOUT, mq::MQRC_DMHO_ERROR, mq::MQDMHO_NONE)?;
    registry::remove_message(place.int64(0));
    place.set_int64(0, mq::MQHM_UNUSABLE_HMSG.into());
    Ok(None)
}

pub fn set_property(
    hconn: i32,
    hmsg: i64,
    given: Address,
    name: Address,
    descriptor: Address,
    kind: i32,
    length: i32,
    value: Address,
) -> Outcome {
    let handle = find(hconn, hmsg)?;
    let known = mq::MQSMPO_SET_PROP_UNDER_CURSOR
        | mq::MQSMPO_SET_PROP_AFTER_CURSOR
        | mq::MQSMPO_SET_PROP_BEFORE_CURSOR
        | mq::MQSMPO_APPEND_PROPERTY;
    let ((given, options), name) = (options(given, smpo::LAYOUT, mq::MQRC_SMPO_ERROR, known)?, read_name(name)?);
    let descriptor = Structure::of(descriptor, pd::LAYOUT, mq::MQRC_PD_ERROR)?;
    let [support, context, copy_options] = [pd::Support, pd::Context, pd::CopyOptions].map(|it| descriptor.long(it));
    let descriptor = Descriptor { support, context, copy_options };
    require(descriptor.is_valid(), mq::MQRC_PD_ERROR)?;
    let (value, mut message) = (read_value(&given, kind, length, value)?, lock(&handle));
    names::check(&name, message.validates)?;
    let name = names::meanings(&name).swap_remove(0);
    check_place(&message, &name, kind)?;

    let cursor = message.under_cursor().ok_or(mq::MQRC_PROPERTY_NOT_AVAILABLE);
    let (properties, new) = (&mut message.properties, Property { name, value, descriptor });
    match (options, properties.iter().position(|property| property.name == new.name)) {
        (mq::MQSMPO_SET_FIRST, Some(at)) => properties[at] = new,
        (mq::MQSMPO_SET_PROP_UNDER_CURSOR, _) => properties[cursor?] = new,
        _ if properties.len() >= MAX_PROPERTIES => return Err(mq::MQRC_PROPERTIES_TOO_BIG),
        (mq::MQSMPO_SET_FIRST | mq::MQSMPO_APPEND_PROPERTY, _) => properties.push(new),
        (mq::MQSMPO_SET_PROP_AFTER_CURSOR, _) => properties.insert(cursor? + 1, new),
        (mq::MQSMPO_SET_PROP_BEFORE_CURSOR, _) => {
            properties.insert(cursor?, new);
            message.cursor.iter_mut().for_each(|cursor| cursor.at += 1);
        }
        _ => return Err(Reason::OPTIONS_ERROR),
    }
    Ok(None)
}

fn read_value(given: &Structure, kind: i32, length: i32, value: Address) -> Result<Value, Reason> {
    let size = Value::size_of(kind)?;
    let bytes = match value {
        Some(value) if kind == mq::MQTYPE_STRING && length == mq::MQVL_NULL_TERMINATED => {
            value.string(0, MAX_MSG_LENGTH + 1)
        }
        _ if kind == mq::MQTYPE_NULL => Vec::new(),
        _ => {
            let buffer = Buffer::new(length, value)?;
            require(size.is_none_or(|size| size == buffer.length), Reason::BUFFER_LENGTH_ERROR)?;
            require(buffer.length <= MAX_MSG_LENGTH, mq::MQRC_PROPERTIES_TOO_BIG)?;
            buffer.read()
        }
    };
    require(bytes.len() <= MAX_MSG_LENGTH, mq::MQRC_PROPERTIES_TOO_BIG)?;
    let order = ByteOrder::of_encoding(given.long(smpo::ValueEncoding)).unwrap_or(given.convention.order());
    Value::from_bytes(kind, bytes, order, charset(given.long(smpo::ValueCCSID), given.convention))
}

/// Checks that a message can have a property with this full name and type.
fn check_place(message: &Message, name: &str, kind: i32) -> Result<(), Reason> {
    let required = match message::descriptor_field(name) {
        Some(Field::Long(_)) => mq::MQTYPE_INT32,
        Some(Field::Chars(_)) => mq::MQTYPE_STRING,
        Some(Field::Octets(_)) => mq::MQTYPE_BYTE_STRING,
        None if names::folder_of(name) == names::folder_of(names::DESCRIPTOR) => {
            return Err(mq::MQRC_PROPERTY_NAME_ERROR);
        }
        None => kind,
    };
    require(kind == required, mq::MQRC_PROPERTY_TYPE_ERROR)?;
    require(
        !message.properties.iter().any(|other| names::are_nested(name, &other.name)),
        mq::MQRC_MIXED_CONTENT_NOT_ALLOWED,
    )
}

pub fn inquire_property(
    hconn: i32,
    hmsg: i64,
    given: Address,
    name: Address,
    descriptor: Address,
    kind: Address,
    length: i32,
    value: Address,
    data_length: Address,
) -> Outcome {
    let (handle, moves) = (find(hconn, hmsg)?, mq::MQIMPO_INQ_NEXT | mq::MQIMPO_INQ_PROP_UNDER_CURSOR);
    let known = moves | mq::MQIMPO_CONVERT_TYPE | mq::MQIMPO_CONVERT_VALUE | mq::MQIMPO_QUERY_LENGTH;
    let ((mut given, options), name) = (options(given, impo::LAYOUT, mq::MQRC_IMPO_ERROR, known)?, read_name(name)?);
    let mut descriptor = Structure::of(descriptor, pd::LAYOUT, mq::MQRC_PD_ERROR)?;
    let (kind, data_length) =
        (kind.ok_or(mq::MQRC_PROPERTY_TYPE_ERROR)?, data_length.ok_or(Reason::DATA_LENGTH_ERROR)?);
    let only_measures = options & mq::MQIMPO_QUERY_LENGTH != 0;
    let buffer = Buffer::new(if only_measures { 0 } else { length }, value)?;

    let message = &mut *lock(&handle);
    let found = match (options & moves, &message.cursor) {
        (mq::MQIMPO_INQ_PROP_UNDER_CURSOR, _) => message.under_cursor(),
        (mq::MQIMPO_INQ_NEXT, Some(cursor)) if cursor.name == name => {
            message.position(&name, cursor.at + usize::from(!cursor.is_unread && !cursor.is_deleted))
        }
        (mq::MQIMPO_INQ_FIRST | mq::MQIMPO_INQ_NEXT, _) => message.position(&name, 0),
        _ => return Err(Reason::OPTIONS_ERROR),
    };
    let at = found.ok_or(mq::MQRC_PROPERTY_NOT_AVAILABLE)?;
    let (cursor, property) =
        (message.cursor.insert(Cursor { at, name, is_unread: true, is_deleted: false }), &message.properties[at]);
    let wanted = if options & mq::MQIMPO_CONVERT_TYPE != 0 { kind.long(0) } else { mq::MQTYPE_AS_SET };
    let value = property.value.converted(wanted)?;
    let (bytes, warning) = encode(&mut given, &value, options & mq::MQIMPO_CONVERT_VALUE != 0);
    kind.set_long(0, value.kind());
    data_length.set_long(0, bytes.len() as i32);
    descriptor.set_long(pd::Support, property.descriptor.support);
    descriptor.set_long(pd::Context, property.descriptor.context);
    descriptor.set_long(pd::CopyOptions, property.descriptor.copy_options);

    let (shown, room) = (names::shown(&property.name), given.varying_room(impo::ReturnedName));
    if only_measures || room < shown.len() {
        given.set_varying_length(impo::ReturnedName, if room > 0 || only_measures { shown.len() } else { 0 });
        require(only_measures || room == 0, mq::MQRC_PROPERTY_NAME_TOO_BIG)?;
    } else {
        given.set_varying(impo::ReturnedName, shown);
    }
    require(only_measures || buffer.write(&bytes) == bytes.len(), mq::MQRC_PROPERTY_VALUE_TOO_BIG)?;
    cursor.is_unread = false;
    Ok(warning)
}

/// A value's bytes, in the form that an MQIMPO asks for if it `converts`. The MQIMPO is told their form.
fn encode(given: &mut Structure, value: &Value, converts: bool) -> (Vec<u8>, Option<Reason>) {
    let requested = ByteOrder::of_encoding(given.long(impo::RequestedEncoding)).filter(|_| converts);
    let order = requested.unwrap_or(given.convention.order());
    let (mut bytes, mut ccsid, mut warning) = (value.to_bytes(order), ccsid::UTF_8, None);
    if let (Value::Text(text), true) = (value, converts) {
        match charset(given.long(impo::RequestedCCSID), given.convention)
            .and_then(|it| Some((it.encode(text)?, it.ccsid())))
        {
            Some(converted) => (bytes, ccsid) = converted,
            None => warning = Some(mq::MQRC_PROP_VALUE_NOT_CONVERTED),
        }
    }
    given.set_long(impo::ReturnedEncoding, order.encoding());
    given.set_long(impo::ReturnedCCSID, ccsid);
    (bytes, warning)
}

pub fn delete_property(hconn: i32, hmsg: i64, dmpo: Address, name: Address) -> Outcome {
    let handle = find(hconn, hmsg)?;
    let (_, options) = options(dmpo, mq::dmpo::LAYOUT, mq::MQRC_DMPO_ERROR, mq::MQDMPO_DEL_PROP_UNDER_CURSOR)?;
    let (name, mut message) = (read_name(name)?, lock(&handle));
    let found = if options == mq::MQDMPO_DEL_FIRST {
        require(!name.ends_with('%'), mq::MQRC_PROPERTY_NAME_ERROR)?;
        message.position(&name, 0)
    } else {
        message.under_cursor()
    };
    let Some(at) = found else { return Ok(Some(mq::MQRC_PROPERTY_NOT_AVAILABLE)) };
    message.remove(at);
    Ok(None)
}

pub fn buffer_to_handle(
    hconn: i32,
    hmsg: i64,
    bmho: Address,
    md: Address,
    length: i32,
    buffer: Address,
    data_length: Address,
) -> Outcome {
    let handle = find(hconn, hmsg)?;
    let (_, options) = options(bmho, mq::bmho::LAYOUT, mq::MQRC_BMHO_ERROR, mq::MQBMHO_DELETE_PROPERTIES)?;
    let mut given = Structure::of(md, mq::md::LAYOUT, Reason::MD_ERROR)?;
    let (buffer, data_length) = (Buffer::new(length, buffer)?, data_length.ok_or(Reason::DATA_LENGTH_ERROR)?);
    let (mut md, data) = (with_own_ccsid(&given), buffer.read().into());
    mqwire::check_headers(&md, &data).map_err(|error| error.reason)?;
    let rest = lock(&handle).take_properties(&mut md, data);
    let is_changed = options == mq::MQBMHO_DELETE_PROPERTIES && rest.len() < buffer.length;
    if is_changed {
        write_format(&mut given, &md);
    }
    data_length.set_long(0, if is_changed { buffer.write(&rest) } else { buffer.length } as i32);
    Ok(None)
}

pub fn handle_to_buffer(
    hconn: i32,
    hmsg: i64,
    mhbo: Address,
    name: Address,
    md: Address,
    length: i32,
    buffer: Address,
    data_length: Address,
) -> Outcome {
    let (handle, known) = (find(hconn, hmsg)?, mq::MQMHBO_PROPERTIES_IN_MQRFH2 | mq::MQMHBO_DELETE_PROPERTIES);
    let ((_, options), name) = (options(mhbo, mq::mhbo::LAYOUT, mq::MQRC_MHBO_ERROR, known)?, read_name(name)?);
    let mut given = Structure::of(md, mq::md::LAYOUT, Reason::MD_ERROR)?;
    let (buffer, data_length) = (Buffer::new(length, buffer)?, data_length.ok_or(Reason::DATA_LENGTH_ERROR)?);
    let (mut message, mut md) = (lock(&handle), with_own_ccsid(&given));
    let places = std::iter::successors(message.position(&name, 0), |at| message.position(&name, at + 1));
    let places: Vec<_> = places.filter(|&at| !message.properties[at].is_descriptor_field()).collect();
    require(!places.is_empty(), mq::MQRC_PROPERTY_NOT_AVAILABLE)?;
    let header =
        message::with_header(&mut md, &places.iter().map(|&at| &message.properties[at]).collect::<Vec<_>>(), &[]);
    data_length.set_long(0, header.len() as i32);
    require(header.len() <= buffer.length, mq::MQRC_PROPERTY_VALUE_TOO_BIG)?;
    buffer.write(&header);
    write_format(&mut given, &md);
    if options & mq::MQMHBO_DELETE_PROPERTIES != 0 {
        places.into_iter().rev().for_each(|at| message.remove(at));
    }
    Ok(None)
}

/// The descriptor of data in the caller's buffer, which is in UTF-8 unless it says otherwise.
fn with_own_ccsid(given: &Structure) -> mqwire::Md {
    let md = read_md(given);
    mqwire::Md { ccsid: if md.ccsid > 0 { md.ccsid } else { ccsid::UTF_8 }, ..md }
}

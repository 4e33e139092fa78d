//! The form in which a get returns a message.

use bytes::Bytes;
use mqwire::constants::{ccsid, format};
use mqwire::{BodyLocation, GetOptions, Md, MsgToken, Reason, convert, extension, rfh2};
use qcatalog::PropertyControl;
use qstore::memory::Memory;
use qstore::{Message, MqError, now_ms};

use super::{GetRequest, Got};
use crate::route::{CCSID, Path, descriptor};

/// A message as the application asked to have it: without properties, converted, cut to its buffer.
pub(super) fn present(message: &Message, request: &GetRequest, path: &Path, memory: &Memory) -> Result<Got, MqError> {
    let unknown = || {
        let version = message.descriptor.first().unwrap_or(&0);
        let detail = format!("a message's descriptor has format version {version}, which needs a newer release");
        MqError::new(Reason::OBJECT_LEVEL_INCOMPATIBLE, detail)
    };
    let (mut md, mut body) = (descriptor::to_md(message, now_ms()).ok_or_else(unknown)?, message.body.clone());
    let options = request.options;
    if md.format == format::RF_HEADER_2 && !keeps_properties(options, path, &md, &body) {
        body = rfh2::strip_properties(&mut md, body);
    }
    if request.is_version_1 {
        body = extension::prepend(&mut md, body);
    }
    let mut warning = None;
    if options.contains(GetOptions::CONVERT) {
        let wanted = if matches!(request.ccsid, ccsid::Q_MGR | ccsid::APPL) { CCSID } else { request.ccsid };
        (body, warning) = convert::convert_message(&mut md, body, wanted, request.encoding);
    }
    // As on z/OS, segments are never joined.
    if options.contains(GetOptions::COMPLETE_MSG) && crate::route::msg_flags::is_partial(&md) {
        warning = Some(Reason::INCOMPLETE_MSG);
    }
    let length = body.len();
    if !message.body.as_ptr_range().contains(&body.as_ptr()) {
        body = memory.count(body);
    }
    let (mut room, mut kept) = (request.buffer_length, request.buffer_length);
    if let Some(most) = request.length_with_properties.filter(|_| length > room) {
        let properties = length.saturating_sub(rfh2::strip_properties(&mut md.clone(), body.clone()).len());
        room = most.min(room + properties);
        // The client can read the properties only from whole headers.
        kept = most.min(room.max(mqwire::headers_length(&md, &body)));
    }
    if length > room {
        let is_cut_by_channel = request.length_with_properties == Some(room);
        let accepted = options.contains(GetOptions::ACCEPT_TRUNCATED_MSG) && !is_cut_by_channel;
        warning = Some(if accepted { Reason::TRUNCATED_MSG_ACCEPTED } else { Reason::TRUNCATED_MSG_FAILED });
        body.truncate(kept);
    }
    let location = message.data_set.map_or(BodyLocation::Structure, |member| BodyLocation::DataSet { member });
    Ok(Got {
        md,
        body,
        length,
        token: MsgToken::new(message.header.id.0, location),
        queue: path.base.name.clone(),
        warning,
    })
}

/// Whether a get returns the message's properties: as its options say, or else as the queue's PROPCTL does.
fn keeps_properties(options: GetOptions, path: &Path, md: &Md, body: &Bytes) -> bool {
    let control = if options.intersects(GetOptions::PROPERTIES_FORCE_MQRFH2 | GetOptions::PROPERTIES_IN_HANDLE) {
        PropertyControl::All
    } else if options.contains(GetOptions::NO_PROPERTIES) {
        PropertyControl::None
    } else if options.contains(GetOptions::PROPERTIES_COMPATIBILITY) {
        PropertyControl::Compatibility
    } else {
        path.named.queue().property_control
    };
    match control {
        PropertyControl::None => false,
        PropertyControl::Compatibility => !rfh2::has_only_incompatible_properties(md, body),
        PropertyControl::All => true,
    }
}

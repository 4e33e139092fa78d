//! How a message descriptor is stored: what the engine needs goes in the entry's header, and the rest beside the body.

use bytes::{Buf, BufMut, Bytes, TryGetError};
use cfstruct::Header;
use mqwire::constants::{EXPIRY_UNLIMITED, persistence, priority};
use mqwire::{CorrelId, GroupId, Md, MsgId};
use qstore::Message;

use super::msg_flags;
use super::report_options::Event;

const DESCRIPTOR_VERSION: u8 = 1;
/// Expiry is given in tenths of a second.
const EXPIRY_UNIT_MS: u64 = 100;

/// The message to store for a descriptor whose defaults are resolved. It is queued at `queued_priority`.
pub(crate) fn to_message(md: &Md, body: Bytes, queued_priority: i32, now_ms: u64) -> Message {
    let header = Header {
        rank: rank(queued_priority),
        msg_id: md.msg_id.0,
        correl_id: md.correl_id.0,
        persistent: md.persistence == persistence::PERSISTENT,
        expires_ms: u64::try_from(md.expiry).map_or(0, |expiry| now_ms + expiry * EXPIRY_UNIT_MS),
        put_at_ms: now_ms,
        group_id: md.group_id.0,
        sequence: md.msg_seq_number.cast_unsigned(),
        offset: md.offset.cast_unsigned(),
        last_in_group: msg_flags::is_last(md),
        reports_expiry: Event::Expiry.is_asked_for(md),
        ..Header::default()
    };
    let mut out = Vec::with_capacity(192);
    out.put_u8(DESCRIPTOR_VERSION);
    for number in [md.report, md.msg_type, md.feedback, md.encoding, md.ccsid, md.priority, md.put_appl_type] {
        out.put_i32(number);
    }
    for number in [md.msg_seq_number, md.offset, md.msg_flags, md.original_length] {
        out.put_i32(number);
    }
    // The accounting token and the group id are usually all zeros, so trailing zeros are not stored.
    for bytes in [&md.accounting_token[..], &md.group_id.0] {
        put_short(&mut out, &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]);
    }
    let identity = [&md.format, &md.reply_to_q, &md.reply_to_q_mgr, &md.user_identifier, &md.appl_identity_data];
    for text in identity.into_iter().chain([&md.put_appl_name, &md.put_date, &md.put_time, &md.appl_origin_data]) {
        put_short(&mut out, text.as_bytes());
    }
    Message { header, data_set: None, descriptor: out.into(), body }
}

/// A priority as a list orders it: the highest priority has rank 0.
pub(super) fn rank(priority: i32) -> u8 {
    (priority::MAX - priority.clamp(0, priority::MAX)) as u8
}

/// The descriptor of a stored message, as a get returns it at `now_ms`. `None` if its format is unknown.
pub(crate) fn to_md(Message { header, descriptor, .. }: &Message, now_ms: u64) -> Option<Md> {
    let left = header.expires_ms.saturating_sub(now_ms).div_ceil(EXPIRY_UNIT_MS).clamp(1, i32::MAX as u64) as i32;
    let from_header = Md {
        msg_id: MsgId(header.msg_id),
        correl_id: CorrelId(header.correl_id),
        persistence: header.persistent.into(),
        expiry: if header.expires_ms == 0 { EXPIRY_UNLIMITED } else { left },
        backout_count: header.backouts as i32,
        ..Md::default()
    };
    decode(descriptor.strip_prefix(&[DESCRIPTOR_VERSION])?, from_header).ok()
}

fn decode(mut stored: &[u8], from_header: Md) -> Result<Md, TryGetError> {
    let stored = &mut stored;
    Ok(Md {
        report: stored.try_get_i32()?,
        msg_type: stored.try_get_i32()?,
        feedback: stored.try_get_i32()?,
        encoding: stored.try_get_i32()?,
        ccsid: stored.try_get_i32()?,
        priority: stored.try_get_i32()?,
        put_appl_type: stored.try_get_i32()?,
        msg_seq_number: stored.try_get_i32()?,
        offset: stored.try_get_i32()?,
        msg_flags: stored.try_get_i32()?,
        original_length: stored.try_get_i32()?,
        accounting_token: padded(stored)?,
        group_id: GroupId(padded(stored)?),
        format: text(stored)?,
        reply_to_q: text(stored)?,
        reply_to_q_mgr: text(stored)?,
        user_identifier: text(stored)?,
        appl_identity_data: text(stored)?,
        put_appl_name: text(stored)?,
        put_date: text(stored)?,
        put_time: text(stored)?,
        appl_origin_data: text(stored)?,
        ..from_header
    })
}

/// No field is over 48 characters, so its UTF-8 fits a one-byte length.
fn put_short(out: &mut Vec<u8>, bytes: &[u8]) {
    let length = bytes.len().min(u8::MAX.into());
    out.put_u8(length as u8);
    out.put_slice(&bytes[..length]);
}

fn take_short<'a>(stored: &mut &'a [u8]) -> Result<&'a [u8], TryGetError> {
    let (requested, available) = (usize::from(stored.try_get_u8()?), stored.len());
    stored.split_off(..requested).ok_or(TryGetError { requested, available })
}

fn text(stored: &mut &[u8]) -> Result<String, TryGetError> {
    Ok(String::from_utf8_lossy(take_short(stored)?).into_owned())
}

fn padded<const N: usize>(stored: &mut &[u8]) -> Result<[u8; N], TryGetError> {
    let bytes = take_short(stored)?;
    Ok(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_descriptor_keeps_its_bytes() {
        let md =
            Md { format: "MQSTR".into(), priority: 4, ccsid: 1208, user_identifier: "app".into(), ..Md::default() };
        let numbers = [0, 8, 0, 0x222, 1208, 4, 0, 1, 0, 0, -1].map(i32::to_be_bytes).concat();
        let expected = [&[1][..], &numbers, b"\0\0\x05MQSTR\0\0\x03app\0\0\0\0\0"].concat();
        assert_eq!(to_message(&md, Bytes::new(), 4, 0).descriptor, expected);
    }

    #[test]
    fn expiry_counts_down_and_stays_positive() {
        let message = to_message(&Md { expiry: 50, ..Md::default() }, Bytes::new(), 0, 1000);
        assert_eq!([1000, 3000, 9000].map(|now| to_md(&message, now).unwrap().expiry), [50, 30, 1]);
    }

    #[test]
    fn a_newer_descriptor_is_not_read() {
        let mut message = to_message(&Md::default(), Bytes::new(), 0, 1000);
        message.descriptor = [&[DESCRIPTOR_VERSION + 1][..], &message.descriptor[1..]].concat().into();
        assert_eq!(to_md(&message, 1000), None);
    }

    proptest! {
        #[test]
        fn every_field_survives(
            numbers: [i32; 11],
            texts in prop::array::uniform9("\\PC{0,48}"),
            ids: [[u8; 24]; 3],
            accounting_token: [u8; 32],
            persistent: bool,
        ) {
            let [report, msg_type, feedback, encoding, ccsid, priority, put_appl_type, rest @ ..] = numbers;
            let [msg_seq_number, offset, msg_flags, original_length] = rest;
            let [format, reply_to_q, reply_to_q_mgr, user_identifier, appl_identity_data, rest @ ..] = texts;
            let [put_appl_name, put_date, put_time, appl_origin_data] = rest;
            let md = Md {
                report, msg_type, feedback, encoding, ccsid, priority, put_appl_type, msg_seq_number, offset, msg_flags,
                original_length, format, reply_to_q, reply_to_q_mgr, user_identifier, appl_identity_data, put_appl_name,
                put_date, put_time, appl_origin_data, accounting_token,
                msg_id: MsgId(ids[0]), correl_id: CorrelId(ids[1]), group_id: GroupId(ids[2]),
                persistence: persistent.into(), version: 2, expiry: EXPIRY_UNLIMITED, backout_count: 0,
            };
            prop_assert_eq!(to_md(&to_message(&md, Bytes::new(), priority, 5), 9), Some(md));
        }
    }
}

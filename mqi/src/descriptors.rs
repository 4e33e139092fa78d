//! Turns the caller's structures into the protocol's, and writes their output fields back.

use mqwire::{
    CorrelId, GetOptions, Gmo, GroupId, MatchOptions, Md, MsgId, MsgToken, Od, Pmo, PutOptions, Reason, Sd, SubOptions,
};

use crate::mq::{self, gmo, md, od, pmo, sd};
use crate::structure::Structure;

/// The fields of an MQMD that a get reads. The others may hold anything.
pub(crate) fn read_wanted_md(given: &Structure) -> Md {
    Md {
        version: given.version(),
        encoding: given.long(md::Encoding),
        ccsid: given.long(md::CodedCharSetId),
        msg_id: MsgId(given.octets(md::MsgId)),
        correl_id: CorrelId(given.octets(md::CorrelId)),
        group_id: GroupId(given.octets(md::GroupId)),
        msg_seq_number: given.long(md::MsgSeqNumber),
        offset: given.long(md::Offset),
        ..Md::default()
    }
}

pub(crate) fn read_md(given: &Structure) -> Md {
    Md {
        report: given.long(md::Report),
        msg_type: given.long(md::MsgType),
        expiry: given.long(md::Expiry),
        feedback: given.long(md::Feedback),
        format: given.text(md::Format),
        priority: given.long(md::Priority),
        persistence: given.long(md::Persistence),
        reply_to_q: given.text(md::ReplyToQ),
        reply_to_q_mgr: given.text(md::ReplyToQMgr),
        user_identifier: given.text(md::UserIdentifier),
        accounting_token: given.octets(md::AccountingToken),
        appl_identity_data: given.text(md::ApplIdentityData),
        put_appl_type: given.long(md::PutApplType),
        put_appl_name: given.text(md::PutApplName),
        put_date: given.text(md::PutDate),
        put_time: given.text(md::PutTime),
        appl_origin_data: given.text(md::ApplOriginData),
        msg_flags: given.long(md::MsgFlags),
        original_length: given.long(md::OriginalLength),
        ..read_wanted_md(given)
    }
}

/// The fields of an MQMD that a put fills in.
pub(crate) fn write_sent_md(given: &mut Structure, sent: &Md) {
    given.set_octets(md::MsgId, &sent.msg_id.0);
    given.set_octets(md::CorrelId, &sent.correl_id.0);
    given.set_text(md::UserIdentifier, &sent.user_identifier);
    given.set_octets(md::AccountingToken, &sent.accounting_token);
    given.set_text(md::ApplIdentityData, &sent.appl_identity_data);
    given.set_long(md::PutApplType, sent.put_appl_type);
    given.set_text(md::PutApplName, &sent.put_appl_name);
    given.set_text(md::PutDate, &sent.put_date);
    given.set_text(md::PutTime, &sent.put_time);
    given.set_text(md::ApplOriginData, &sent.appl_origin_data);
    given.set_octets(md::GroupId, &sent.group_id.0);
    given.set_long(md::MsgSeqNumber, sent.msg_seq_number);
    given.set_long(md::Offset, sent.offset);
}

/// The fields of an MQMD that say what the data is.
pub(crate) fn write_format(given: &mut Structure, got: &Md) {
    given.set_long(md::Encoding, got.encoding);
    given.set_long(md::CodedCharSetId, got.ccsid);
    given.set_text(md::Format, &got.format);
}

/// Every field of an MQMD but its StrucId and Version.
pub(crate) fn write_md(given: &mut Structure, got: &Md) {
    write_sent_md(given, got);
    write_format(given, got);
    given.set_long(md::Report, got.report);
    given.set_long(md::MsgType, got.msg_type);
    given.set_long(md::Expiry, got.expiry);
    given.set_long(md::Feedback, got.feedback);
    given.set_long(md::Priority, got.priority);
    given.set_long(md::Persistence, got.persistence);
    given.set_long(md::BackoutCount, got.backout_count);
    given.set_text(md::ReplyToQ, &got.reply_to_q);
    given.set_text(md::ReplyToQMgr, &got.reply_to_q_mgr);
    given.set_long(md::MsgFlags, got.msg_flags);
    given.set_long(md::OriginalLength, got.original_length);
}

pub(crate) fn read_od(given: &Structure) -> Result<Od, Reason> {
    Ok(Od {
        version: given.version(),
        object_type: given.long(od::ObjectType),
        object_name: given.text(od::ObjectName),
        object_q_mgr_name: given.text(od::ObjectQMgrName),
        dynamic_q_name: given.text(od::DynamicQName),
        alternate_user_id: given.text(od::AlternateUserId),
        recs_present: given.long(od::RecsPresent),
        object_string: given.varying(od::ObjectString, mq::MQRC_OBJECT_STRING_ERROR)?,
        selection_string: given.varying(od::SelectionString, mq::MQRC_SELECTION_STRING_ERROR)?,
        ..Od::default()
    })
}

pub(crate) fn write_od(given: &mut Structure, opened: &Od) {
    if opened.object_name != given.text(od::ObjectName) {
        given.set_text(od::ObjectName, &opened.object_name);
    }
    given.set_long(od::KnownDestCount, opened.known_dest_count);
    given.set_long(od::UnknownDestCount, opened.unknown_dest_count);
    given.set_long(od::InvalidDestCount, opened.invalid_dest_count);
    given.set_text(od::ResolvedQName, &opened.resolved_q_name);
    given.set_text(od::ResolvedQMgrName, &opened.resolved_q_mgr_name);
    given.set_varying(od::ResObjectString, &opened.resolved_object_string);
    given.set_long(od::ResolvedType, opened.resolved_type);
}

pub(crate) fn read_pmo(given: &Structure) -> Pmo {
    Pmo {
        version: given.version(),
        options: PutOptions::from_bits_retain(given.options(pmo::Options)),
        context: given.long(pmo::Context),
        recs_present: given.long(pmo::RecsPresent),
        pub_level: given.long(pmo::PubLevel),
        ..Pmo::default()
    }
}

pub(crate) fn write_pmo(given: &mut Structure, sent: &Pmo) {
    given.set_long(pmo::KnownDestCount, sent.known_dest_count);
    given.set_long(pmo::UnknownDestCount, sent.unknown_dest_count);
    given.set_long(pmo::InvalidDestCount, sent.invalid_dest_count);
    given.set_text(pmo::ResolvedQName, &sent.resolved_q_name);
    given.set_text(pmo::ResolvedQMgrName, &sent.resolved_q_mgr_name);
}

pub(crate) fn read_gmo(given: &Structure) -> Gmo {
    Gmo {
        version: given.version(),
        options: GetOptions::from_bits_retain(given.options(gmo::Options)),
        wait_interval: given.long(gmo::WaitInterval),
        match_options: MatchOptions::from_bits_retain(given.options(gmo::MatchOptions)),
        msg_token: MsgToken(given.octets(gmo::MsgToken)),
        ..Gmo::default()
    }
}

/// The fields of an MQGMO that a get of this many bytes fills in.
pub(crate) fn write_got_gmo(given: &mut Structure, got: &Gmo, length: usize) {
    given.set_text(gmo::ResolvedQName, &got.resolved_q_name);
    for (field, status) in [
        (gmo::GroupStatus, got.group_status),
        (gmo::SegmentStatus, got.segment_status),
        (gmo::Segmentation, got.segmentation),
    ] {
        given.set_text(field, status.encode_utf8(&mut [0; 4]));
    }
    given.set_octets(gmo::MsgToken, &got.msg_token.0);
    given.set_long(gmo::ReturnedLength, length as i32);
}

pub(crate) fn read_sd(given: &Structure) -> Result<Sd, Reason> {
    Ok(Sd {
        options: SubOptions::from_bits_retain(given.options(sd::Options)),
        object_name: given.text(sd::ObjectName),
        alternate_user_id: given.text(sd::AlternateUserId),
        expiry: given.long(sd::SubExpiry),
        object_string: given.varying(sd::ObjectString, mq::MQRC_OBJECT_STRING_ERROR)?,
        name: given.varying(sd::SubName, mq::MQRC_SUB_NAME_ERROR)?,
        user_data: given.varying(sd::SubUserData, mq::MQRC_SUB_USER_DATA_ERROR)?,
        correl_id: CorrelId(given.octets(sd::SubCorrelId)),
        pub_priority: given.long(sd::PubPriority),
        pub_accounting_token: given.octets(sd::PubAccountingToken),
        pub_appl_identity_data: given.text(sd::PubApplIdentityData),
        selection_string: given.varying(sd::SelectionString, mq::MQRC_SELECTION_STRING_ERROR)?,
        level: given.long(sd::SubLevel),
        ..Sd::default()
    })
}

/// Writes back an MQSD that was `sent`. A string that is unchanged is left alone, as it may be the program's constant.
pub(crate) fn write_sd(given: &mut Structure, sent: &Sd, got: &Sd) {
    if got.object_name != sent.object_name {
        given.set_text(sd::ObjectName, &got.object_name);
    }
    given.set_long(sd::Options, got.options.bits().cast_signed());
    given.set_long(sd::SubExpiry, got.expiry);
    given.set_octets(sd::SubCorrelId, &got.correl_id.0);
    given.set_long(sd::PubPriority, got.pub_priority);
    given.set_octets(sd::PubAccountingToken, &got.pub_accounting_token);
    given.set_text(sd::PubApplIdentityData, &got.pub_appl_identity_data);
    given.set_long(sd::SubLevel, got.level);
    for (field, before, after) in [
        (sd::ObjectString, &sent.object_string, &got.object_string),
        (sd::SubUserData, &sent.user_data, &got.user_data),
        (sd::SelectionString, &sent.selection_string, &got.selection_string),
        (sd::ResObjectString, &sent.resolved_object_string, &got.resolved_object_string),
    ] {
        if before != after {
            given.set_varying(field, after);
        }
    }
}

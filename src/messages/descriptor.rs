//! A message's descriptor, as the commands show it.

use mqwire::put_time;
use qclient::Md;
use qclient::constants::persistence;
use serde_json::{Value, json};

/// Every field of a descriptor.
pub fn to_json(md: &Md) -> Value {
    json!({
        "msg_id": md.msg_id.to_string(),
        "correl_id": md.correl_id.to_string(),
        "group_id": md.group_id.to_string(),
        "msg_seq_number": md.msg_seq_number,
        "offset": md.offset,
        "msg_flags": md.msg_flags,
        "msg_type": md.msg_type,
        "report": md.report,
        "feedback": md.feedback,
        "persistent": md.persistence == persistence::PERSISTENT,
        "priority": md.priority,
        "expiry": md.expiry,
        "backout_count": md.backout_count,
        "format": md.format,
        "ccsid": md.ccsid,
        "encoding": md.encoding,
        "reply_to_q": md.reply_to_q,
        "reply_to_q_mgr": md.reply_to_q_mgr,
        "user_identifier": md.user_identifier,
        "accounting_token": hex::encode_upper(md.accounting_token),
        "appl_identity_data": md.appl_identity_data,
        "appl_origin_data": md.appl_origin_data,
        "put_appl_type": md.put_appl_type,
        "put_appl_name": md.put_appl_name,
        "put_date": md.put_date,
        "put_time": md.put_time,
    })
}

/// Formats a PutDate and a PutTime for display, to the second.
pub fn moment(date: &str, time: &str) -> Option<String> {
    put_time::read(date, time).map(|moment| moment.format("%Y-%m-%d %H:%M:%S").to_string())
}

//! What each identifier stands for. A JMS name has the value that IBM's client would give the receiving application.

use std::borrow::Cow;

use mqwire::constants::{msg_flags, persistence};
use mqwire::rfh2::Property;
use mqwire::{Md, put_time};

use crate::subject::Subject;
use crate::value::Value::{self, Boolean, Exact, Name, Null, Text};

const DESCRIPTOR_PREFIX: &str = "Root.MQMD.";

/// The bits of MQMD.Report that each `JMS_IBM_Report_` property has.
const REPORTS: [(&str, i32); 9] = [
    ("PAN", 0x01),
    ("NAN", 0x02),
    ("Pass_Correl_ID", 0x40),
    ("Pass_Msg_ID", 0x80),
    ("COA", 0x0700),
    ("COD", 0x3800),
    ("Expiration", 0x00E0_0000),
    ("Exception", 0x0700_0000),
    ("Discard_Msg", 0x0800_0000),
];

/// A header field or property.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub name: String,
    source: Source,
}

type OfDescriptor = for<'a> fn(&'a Md) -> Value<'a>;
type OfMessage = for<'a> fn(&'a Subject<'a>) -> Value<'a>;

#[derive(Debug, Clone)]
enum Source {
    Descriptor(OfDescriptor),
    Report(i32),
    Message(OfMessage),
    /// A property: looked up first under this name, in the `usr` folder, and then as written, as `folder.name`.
    Property(String),
}

impl Field {
    pub fn named(name: &str) -> Result<Self, String> {
        let report = || REPORTS.into_iter().find(|(report, _)| name.strip_prefix("JMS_IBM_Report_") == Some(report));
        let in_descriptor = name.strip_prefix(DESCRIPTOR_PREFIX).or_else(|| name.strip_prefix("JMS_IBM_MQMD_"));
        let source = if let Some(field) = in_descriptor {
            Source::Descriptor(descriptor_field(field).ok_or_else(|| format!("an MQMD has no field {field}"))?)
        } else if let Some((_, bits)) = report() {
            Source::Report(bits)
        } else if let Some(read) = jms_descriptor_field(name) {
            Source::Descriptor(read)
        } else if let Some(read) = jms_field(name) {
            Source::Message(read)
        } else if name.strip_prefix("JMS").is_some_and(|rest| !rest.starts_with(['X', '_'])) {
            return Err(format!("{name} is not a JMS header field"));
        } else if name.split('.').any(str::is_empty) {
            return Err(format!("{name} is not a property's name"));
        } else {
            Source::Property(format!("usr.{name}"))
        };
        Ok(Self { name: name.to_owned(), source })
    }

    pub fn read<'a>(&self, subject: &'a Subject<'a>) -> Value<'a> {
        match &self.source {
            Source::Descriptor(read) => read(subject.md),
            Source::Report(bits) if subject.md.report & bits == 0 => Null,
            Source::Report(bits) => number(subject.md.report & bits),
            Source::Message(read) => read(subject),
            Source::Property(in_usr) => {
                subject.property(in_usr).or_else(|| subject.property(&self.name)).map_or(Null, typed)
            }
        }
    }
}

fn typed(property: &Property) -> Value<'_> {
    let written = property.value.trim();
    let value = match property.kind.as_str() {
        "i1" | "i2" | "i4" | "i8" | "int" => written.parse().ok().map(Exact),
        "r4" => written.parse().ok().map(Value::Float),
        "r8" => written.parse().ok().map(Value::Double),
        "boolean" => Some(Boolean(written == "1" || written.eq_ignore_ascii_case("true"))),
        "bin.hex" => hex::decode(written).ok().map(|bytes| Value::Bytes(bytes.into())),
        _ => Some(text(&property.value)),
    };
    value.unwrap_or(Null)
}

fn text(text: &str) -> Value<'_> {
    Text(Cow::Borrowed(text))
}

fn number(number: i32) -> Value<'static> {
    Exact(number.into())
}

fn bytes(bytes: &[u8]) -> Value<'_> {
    Value::Bytes(Cow::Borrowed(bytes))
}

fn descriptor_field(name: &str) -> Option<OfDescriptor> {
    Some(match name {
        "Report" => |md| number(md.report),
        "MsgType" => |md| number(md.msg_type),
        "Expiry" => |md| number(md.expiry),
        "Feedback" => |md| number(md.feedback),
        "Encoding" => |md| number(md.encoding),
        "CodedCharSetId" => |md| number(md.ccsid),
        "Format" => |md| Name(&md.format),
        "Priority" => |md| number(md.priority),
        "Persistence" => |md| number(md.persistence),
        "MsgId" => |md| bytes(&md.msg_id.0),
        "CorrelId" => |md| bytes(&md.correl_id.0),
        "BackoutCount" => |md| number(md.backout_count),
        "ReplyToQ" => |md| Name(&md.reply_to_q),
        "ReplyToQMgr" => |md| Name(&md.reply_to_q_mgr),
        "UserIdentifier" => |md| Name(&md.user_identifier),
        "AccountingToken" => |md| bytes(&md.accounting_token),
        "ApplIdentityData" => |md| Name(&md.appl_identity_data),
        "PutApplType" => |md| number(md.put_appl_type),
        "PutApplName" => |md| Name(&md.put_appl_name),
        "PutDate" => |md| Name(&md.put_date),
        "PutTime" => |md| Name(&md.put_time),
        "ApplOriginData" => |md| Name(&md.appl_origin_data),
        "GroupId" => |md| bytes(&md.group_id.0),
        "MsgSeqNumber" => |md| number(md.msg_seq_number),
        "Offset" => |md| number(md.offset),
        "MsgFlags" => |md| number(md.msg_flags),
        "OriginalLength" => |md| number(md.original_length),
        _ => return None,
    })
}

/// The JMS fields whose values come from the MQMD alone.
fn jms_descriptor_field(name: &str) -> Option<OfDescriptor> {
    Some(match name {
        "JMSDeliveryMode" => {
            |md| text(if md.persistence == persistence::PERSISTENT { "PERSISTENT" } else { "NON_PERSISTENT" })
        }
        "JMSMessageID" => |md| Value::Id { bytes: &md.msg_id.0, given: None },
        "JMSRedelivered" => |md| Boolean(md.backout_count > 0),
        "JMSXDeliveryCount" => |md| Exact(i64::from(md.backout_count) + 1),
        "JMS_IBM_Last_Msg_In_Group" => {
            |md| if md.msg_flags & msg_flags::LAST_MSG_IN_GROUP == 0 { Null } else { Boolean(true) }
        }
        "JMSPriority" => descriptor_field("Priority")?,
        "JMSXAppID" => descriptor_field("PutApplName")?,
        "JMSXUserID" => descriptor_field("UserIdentifier")?,
        "JMS_IBM_Feedback" | "JMS_IBM_MsgType" | "JMS_IBM_PutApplType" | "JMS_IBM_PutDate" | "JMS_IBM_PutTime" => {
            descriptor_field(name.strip_prefix("JMS_IBM_")?)?
        }
        _ => return None,
    })
}

/// The JMS fields for which a value in an MQRFH2 header overrides the MQMD.
fn jms_field(name: &str) -> Option<OfMessage> {
    Some(match name {
        "JMSCorrelationID" => |it| match (it.string("jms.Cid"), it.md.correl_id.is_none()) {
            (None, true) => Null,
            (given, _) => Value::Id { bytes: &it.md.correl_id.0, given },
        },
        "JMSDeliveryTime" => |it| it.number("mqext.Dtm").map_or_else(|| timestamp(it), Exact),
        "JMSDestination" => |it| it.string("jms.Dst").map_or(Null, text),
        "JMSExpiration" => |it| Exact(it.number("jms.Exp").unwrap_or(0)),
        "JMSReplyTo" => reply_to,
        "JMSTimestamp" => timestamp,
        "JMSType" => jms_type,
        "JMSXGroupID" => |it| match (it.string("jms.Gid"), is_in_group(it.md)) {
            (Some(given), _) => text(given),
            (None, true) => Value::Id { bytes: &it.md.group_id.0, given: None },
            (None, false) => Null,
        },
        "JMSXGroupSeq" => |it| {
            let in_descriptor = is_in_group(it.md).then_some(it.md.msg_seq_number.into());
            it.number("jms.Seq").or(in_descriptor).map_or(Null, Exact)
        },
        "JMS_IBM_Character_Set" => |it| character_set(it.content_md().ccsid),
        "JMS_IBM_Encoding" => |it| number(it.content_md().encoding),
        "JMS_IBM_Format" => |it| Name(&it.content_md().format),
        _ => return None,
    })
}

fn is_in_group(md: &Md) -> bool {
    md.msg_flags & (msg_flags::MSG_IN_GROUP | msg_flags::LAST_MSG_IN_GROUP) != 0
}

fn reply_to<'a>(it: &'a Subject<'a>) -> Value<'a> {
    match it.string("jms.Rto") {
        Some(uri) => match uri.strip_prefix("queue:///") {
            Some(queue) => Text(format!("queue://{}/{queue}", it.md.reply_to_q_mgr).into()),
            None => text(uri),
        },
        None if it.md.reply_to_q.is_empty() => Null,
        None => Text(format!("queue://{}/{}", it.md.reply_to_q_mgr, it.md.reply_to_q).into()),
    }
}

fn timestamp<'a>(it: &'a Subject<'a>) -> Value<'a> {
    let put = || put_time::read(&it.md.put_date, &it.md.put_time).map(|moment| moment.timestamp_millis());
    it.number("jms.Tms").or_else(put).map_or(Null, Exact)
}

/// IBM's client splits a JMSType of the form `mcd://domain/set/type?format=format` into fields, which this rejoins.
fn jms_type<'a>(it: &'a Subject<'a>) -> Value<'a> {
    let [domain, set, name, format] = ["mcd.Msd", "mcd.Set", "mcd.Type", "mcd.Fmt"].map(|part| it.string(part));
    if set.is_none() && format.is_none() {
        return name.map_or(Null, text);
    }
    let [domain, set, name] = [domain, set, name].map(Option::unwrap_or_default);
    let query = format.map(|format| format!("?format={format}")).unwrap_or_default();
    Text(format!("mcd://{domain}/{set}/{name}{query}").into())
}

/// The name that IBM's client gives a CCSID, which is Java's.
fn character_set(ccsid: i32) -> Value<'static> {
    let iso_8859 = [(819, 1), (912, 2), (913, 3), (915, 5), (1089, 6), (813, 7), (916, 8), (920, 9), (923, 15)];
    if let Some((_, part)) = iso_8859.into_iter().find(|(number, _)| *number == ccsid) {
        return Text(format!("ISO-8859-{part}").into());
    }
    match ccsid {
        367 => text("US-ASCII"),
        838 | 9030 => text("IBM-Thai"),
        858 => text("IBM00858"),
        878 => text("KOI8-R"),
        932 => text("x-IBM942C"),
        936 => text("GBK"),
        943 => text("x-IBM943C"),
        954 | 5050 => text("x-IBM33722"),
        1200 | 13488 | 17584 => text("UTF-16"),
        1208 => text("UTF-8"),
        1392 | 5488 => text("GB18030"),
        1140..=1149 => Text(format!("IBM0{ccsid}").into()),
        1250..=1258 => Text(format!("windows-{ccsid}").into()),
        5026 | 5035 | 5346..=5354 | 9066 => character_set(ccsid % 4096),
        // The code pages that IANA has registered.
        ..=297 | 420..=500 | 775 | 850..=855 | 857..=871 | 918 | 1026 | 1047 => Text(format!("IBM{ccsid:03}").into()),
        _ => Text(format!("x-IBM{ccsid}").into()),
    }
}

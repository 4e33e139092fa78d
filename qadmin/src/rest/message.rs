//! A message as HTTP carries it: text, with its descriptor and properties in headers.

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use bytes::Bytes;
use mqwire::constants::{EXPIRY_UNLIMITED, NAME_LENGTH, ccsid, encoding, format, msg_type, persistence, priority};
use mqwire::rfh2::{self, Property};
use mqwire::{CorrelId, Md, Reason, convert};

use super::request::{media_type, unsupported_media};
use super::{Version, properties};
use qmgr::front::http::ApiError;
use qmgr::mqi::Got;

pub(super) const MESSAGE_ID: &str = "ibm-mq-md-messageid";
const CORRELATION_ID: &str = "ibm-mq-md-correlationid";
const EXPIRY: &str = "ibm-mq-md-expiry";
const PERSISTENCE: &str = "ibm-mq-md-persistence";
const PRIORITY: &str = "ibm-mq-md-priority";
const REPLY_TO: &str = "ibm-mq-md-replyto";
const PROPERTIES: &str = "ibm-mq-usr";

const TEXT_TYPES: [&str; 5] = ["text/plain", "text/html", "text/xml", "application/json", "application/xml"];
/// Where JMS keeps a message's class, and a correlation id that is the application's own text.
const JMS_CLASS: &str = "mcd.Msd";
const JMS_TEXT: &str = "jms_text";
const JMS_CORRELATION: &str = "jms.Cid";
const MAX_CORRELATION_BYTES: usize = 256;
const MAX_EXPIRY_MS: u64 = 99_999_999_900;
/// Clients drop a response with much longer headers, and its message would be lost.
const MAX_PROPERTY_BYTES: usize = 32 << 10;
/// The priority of every message before version 3.
const OLD_PRIORITY: i32 = 4;

/// A correlation id: 24 bytes, and the text that they start with if the application chose one.
#[derive(Clone, Default)]
pub(super) struct Correlation {
    pub id: CorrelId,
    pub text: Option<String>,
}

impl Version {
    pub(super) fn show_id(self, id: &[u8; 24]) -> String {
        format!("{}{}", if self == Self::V3 { "ID:" } else { "" }, hex::encode(id))
    }

    pub(super) fn read_id(self, what: &str, text: &str) -> Result<[u8; 24], ApiError> {
        let prefix = if self == Self::V3 { "ID: and " } else { "" };
        let id = text.parse().map(|CorrelId(id)| id);
        id.map_err(|_| ApiError::bad_request(format!("{what} takes {prefix}48 hexadecimal digits.")))
    }

    pub(super) fn read_correlation(self, what: &str, text: &str) -> Result<Correlation, ApiError> {
        if self != Self::V3 || text.starts_with("ID:") {
            return Ok(Correlation { id: CorrelId(self.read_id(what, text)?), text: None });
        } else if text.len() > MAX_CORRELATION_BYTES {
            return Err(ApiError::bad_request(format!("{what} has at most {MAX_CORRELATION_BYTES} bytes.")));
        }
        let id = CorrelId(std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0)));
        Ok(Correlation { id, text: Some(text.to_owned()).filter(|text| !text.is_empty()) })
    }
}

/// Builds the message for a POST. Persistence defaults to the queue's, or in a strict group to non-persistent.
pub(super) fn from_request(
    version: Version,
    is_strict: bool,
    headers: &HeaderMap,
    body: Bytes,
) -> Result<(Md, Bytes), ApiError> {
    let (kind, charset) = media_type(headers);
    if !TEXT_TYPES.contains(&kind.as_str())
        || charset.is_some_and(|name| !matches!(&*name, "utf-8" | "utf8" | "us-ascii"))
    {
        let types = TEXT_TYPES.join(", ");
        return Err(unsupported_media(&format!("The Content-Type must be one of {types}, in UTF-8.")));
    } else if str::from_utf8(&body).is_err() {
        return Err(ApiError::bad_request("The body is not UTF-8 text."));
    }
    let mut md = Md {
        format: format::STRING.into(),
        ccsid: ccsid::UTF_8,
        encoding: encoding::BIG_ENDIAN,
        persistence: if is_strict { persistence::NOT_PERSISTENT } else { persistence::AS_Q_DEF },
        priority: if version == Version::V3 { priority::AS_Q_DEF } else { OLD_PRIORITY },
        ..Md::default()
    };
    let mut properties = Vec::new();
    for (name, value) in
        headers.iter().filter(|(name, _)| name.as_str().starts_with("ibm-mq-md-") || *name == PROPERTIES)
    {
        let value =
            str::from_utf8(value.as_bytes()).map_err(|_| ApiError::bad_request(format!("{name} is not UTF-8.")))?;
        apply_header(version, name.as_str(), value, &mut md, &mut properties)?;
    }
    if properties.is_empty() {
        return Ok((md, body));
    }
    properties.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = properties.windows(2).find(|pair| pair[0].name == pair[1].name) {
        return Err(ApiError::bad_request(format!("The property {} is given twice.", pair[0].name)));
    } else if properties::write(&properties).len() > MAX_PROPERTY_BYTES {
        return Err(ApiError::bad_request(format!("{PROPERTIES} has at most {MAX_PROPERTY_BYTES} bytes.")));
    }
    properties.insert(0, text_property(JMS_CLASS, JMS_TEXT.to_owned()));
    let body = rfh2::prepend(&mut md, &properties, &body);
    Ok((md, body))
}

fn apply_header(
    version: Version,
    name: &str,
    value: &str,
    md: &mut Md,
    properties: &mut Vec<Property>,
) -> Result<(), ApiError> {
    let takes = |what: &str| ApiError::bad_request(format!("{name} takes {what}."));
    let is = |word: &str| value.eq_ignore_ascii_case(word);
    match name {
        PRIORITY | PROPERTIES if version != Version::V3 => {
            return Err(ApiError::bad_request(format!("{name} needs /ibmmq/rest/v3.")));
        }
        CORRELATION_ID => {
            let Correlation { id, text } = version.read_correlation(name, value)?;
            md.correl_id = id;
            properties.extend(text.map(|text| text_property(JMS_CORRELATION, text)));
        }
        EXPIRY if is("unlimited") || is("0") => md.expiry = EXPIRY_UNLIMITED,
        EXPIRY => {
            let ms = value.parse().ok().filter(|ms| (1..=MAX_EXPIRY_MS).contains(ms));
            md.expiry =
                ms.ok_or_else(|| takes(&format!("unlimited, or up to {MAX_EXPIRY_MS} ms")))?.div_ceil(100) as i32;
        }
        PERSISTENCE if is("persistent") => md.persistence = persistence::PERSISTENT,
        PERSISTENCE if is("nonPersistent") => md.persistence = persistence::NOT_PERSISTENT,
        PERSISTENCE => return Err(takes("persistent or nonPersistent")),
        PRIORITY if is("asDestination") => md.priority = priority::AS_Q_DEF,
        PRIORITY => {
            let priority = value.parse().ok().filter(|priority| (0..=priority::MAX).contains(priority));
            md.priority = priority.ok_or_else(|| takes("0 to 9, or asDestination"))?;
        }
        REPLY_TO => {
            let (queue, qmgr) = value.split_once('@').unwrap_or((value, ""));
            let is_name = |name: &str| mqsc::ValueType::Name(NAME_LENGTH).parse(name).is_ok();
            if queue.is_empty() || !is_name(queue) || !is_name(qmgr) {
                return Err(takes("a queue's name, or QUEUE@QMGR"));
            }
            (md.msg_type, md.reply_to_q, md.reply_to_q_mgr) = (msg_type::REQUEST, queue.to_owned(), qmgr.to_owned());
        }
        PROPERTIES => properties.extend(properties::read(value)?),
        _ => return Err(ApiError::bad_request(format!("{name:.64} is not a header that a message can be given."))),
    }
    Ok(())
}

fn text_property(name: &str, value: String) -> Property {
    Property { name: name.to_owned(), value, ..Default::default() }
}

/// A message from a queue, with its properties taken off its body.
pub(super) struct Received {
    pub md: Md,
    properties: Vec<Property>,
    body: Bytes,
}

impl Received {
    pub fn new(Got { mut md, body, .. }: Got) -> Self {
        let (properties, body) = rfh2::split(&mut md, body);
        Self { md, properties, body }
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|property| property.name == name).map(|property| property.value.as_str())
    }

    /// Compares the whole JMSCorrelationID. The MQMD holds only its first 24 bytes, which is all that a get matches on.
    pub fn is_correlated(&self, wanted: &Correlation) -> bool {
        let (Some(wanted), Some(actual)) = (&wanted.text, self.property(JMS_CORRELATION)) else { return true };
        wanted == actual || actual.starts_with("ID:")
    }

    pub fn correlation_id(&self, version: Version) -> Option<String> {
        let own = self.property(JMS_CORRELATION).filter(|text| version == Version::V3 && !text.starts_with("ID:"));
        own.map(str::to_owned).or_else(|| (!self.md.correl_id.is_none()).then(|| version.show_id(&self.md.correl_id.0)))
    }

    /// The headers and the body of a response, unless HTTP can't carry the message.
    pub fn to_response(&self, version: Version) -> Result<(HeaderMap, Bytes), ApiError> {
        let md = &self.md;
        let refuse = |why: String| {
            let text = format!("Message {} {why}.", version.show_id(&md.msg_id.0));
            ApiError::new(StatusCode::NOT_IMPLEMENTED, "QSGW0501E", text)
                .action("It stays on its queue. Get it with an MQ client, or ask for another by its id.")
                .reason(Reason::FORMAT_ERROR)
        };
        let text =
            convert::text(md, &self.body).filter(|_| self.property(JMS_CLASS).is_none_or(|class| class == JMS_TEXT));
        let text =
            text.ok_or_else(|| refuse(format!("is not text: it has format '{}' and CCSID {}", md.format, md.ccsid)))?;
        let is_new = version == Version::V3;
        let own = Some(properties::write(&self.properties)).filter(|header| is_new && !header.is_empty());
        let correlation = self.correlation_id(version);
        if own.iter().chain(&correlation).any(|header| header.len() > MAX_PROPERTY_BYTES) {
            return Err(refuse(format!("has over {MAX_PROPERTY_BYTES} bytes of properties")));
        }
        let expiry =
            if md.expiry == EXPIRY_UNLIMITED { "unlimited".into() } else { (i64::from(md.expiry) * 100).to_string() };
        let persistence = if md.persistence == persistence::PERSISTENT { "persistent" } else { "nonPersistent" };
        let values = [
            (MESSAGE_ID, Some(version.show_id(&md.msg_id.0))),
            (CORRELATION_ID, correlation),
            (EXPIRY, Some(expiry)),
            (PERSISTENCE, Some(persistence.to_owned())),
            (PRIORITY, is_new.then(|| md.priority.to_string())),
            (REPLY_TO, (!md.reply_to_q.is_empty()).then(|| format!("{}@{}", md.reply_to_q, md.reply_to_q_mgr))),
            (PROPERTIES, own),
        ];
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("text/plain;charset=utf-8"))]);
        for (name, value) in values.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            let value = HeaderValue::from_bytes(value.replace(char::is_control, " ").as_bytes());
            headers.insert(name, value.map_err(|_| refuse(format!("has a value that {name} can't hold")))?);
        }
        Ok((headers, text.into_owned().into()))
    }
}

//! Follows the chain of headers at the front of a message's data, each of which describes the next.

use bytes::Bytes;

use crate::constants::{format, msg_type};
use crate::convert::Description;
use crate::headers::Header;
use crate::rfh2::{MAX_HEADERS, Properties, Rfh2, SAFE_LENGTH};
use crate::{ByteOrder, Charset, Dialect, Md, Reason, WireError, pcf};

/// A header that the Format field announces, but that is missing or invalid in the data.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the data does not have the header of its format {format}: {cause}")]
pub struct HeaderError {
    /// IBM's reason code for an error in that header.
    pub reason: Reason,
    format: String,
    cause: String,
}

/// Checks the headers of a message that is being put, as far as IBM MQ does.
///
/// The data after an MQDLH is not checked, because an error there may be why the message is a dead letter. A report
/// message may be truncated. Only a message's first segment is checked, as only that begins with its headers.
pub fn check_headers(md: &Md, body: &Bytes) -> Result<(), HeaderError> {
    if md.offset != 0 {
        return Ok(());
    }
    let (mut description, mut rest) = (Description::of(md), body.clone());
    // Parse the XML only if the headers are long enough to exceed the limits on properties. Most are not.
    let mut properties = (body.len() > SAFE_LENGTH && headers_length(md, body) > SAFE_LENGTH).then(Properties::default);
    for depth in 0.. {
        let name = description.format.as_str();
        let refusal =
            |reason, cause: &dyn ToString| HeaderError { reason, format: name.into(), cause: cause.to_string() };
        if matches!(name, format::ADMIN | format::EVENT | format::PCF) {
            return pcf::Header::decode(&rest, description.encoding)
                .map(drop)
                .map_err(|it| refusal(Reason::CFH_ERROR, &it));
        }
        let Some(reason) = Header::error(name).or((name == format::RF_HEADER_2).then_some(Reason::RFH_ERROR)) else {
            break;
        };
        if depth == MAX_HEADERS {
            return Err(refusal(reason, &format_args!("a message has at most {MAX_HEADERS} headers")));
        }
        match step_over(&description, &rest, properties.as_mut()) {
            Ok(_) if name == format::DEAD_LETTER_HEADER => break,
            Ok(next) => (description, rest) = next,
            Err(WireError::Truncated) if md.msg_type == msg_type::REPORT => break,
            Err(error) => return Err(refusal(reason, &error)),
        }
    }
    Ok(())
}

/// How many bytes of a message's data are MQ's headers, and not the application's.
pub fn headers_length(md: &Md, body: &Bytes) -> usize {
    let (mut description, mut rest) = (Description::of(md), body.clone());
    for _ in 0..MAX_HEADERS {
        let Ok(next) = step_over(&description, &rest, None) else { break };
        (description, rest) = next;
    }
    body.len() - rest.len()
}

/// Skips the first header in `data`, and returns the rest with its description. An MQRFH2 adds to `properties`.
fn step_over(
    description: &Description,
    data: &Bytes,
    properties: Option<&mut Properties>,
) -> Result<(Description, Bytes), WireError> {
    let order = ByteOrder::of_encoding(description.encoding).ok_or(WireError::Invalid("Encoding for a header"))?;
    let dialect = match Charset::new(description.ccsid, order) {
        Some(_) => Dialect::new(order, description.ccsid).ok_or(WireError::Invalid("CodedCharSetId for a header"))?,
        // A message in an unsupported CCSID can still be put. Identifiers are in capitals, so non-ASCII means EBCDIC.
        None => Dialect::of_segment(order, description.ccsid, data.first().is_some_and(|first| !first.is_ascii())),
    };
    match description.format.as_str() {
        format::RF_HEADER_2 => {
            let (header, rest) = Rfh2::read(data, dialect)?;
            properties.map_or(Ok(()), |properties| properties.add(&header)).map(|()| (header.next, rest))
        }
        other => Header::read(other, data, dialect).map(|(header, rest)| (header.next, rest)),
    }
}

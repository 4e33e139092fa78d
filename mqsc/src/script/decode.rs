//! Turns the bytes of a script into text, in whichever encoding an editor saved it.

use mqwire::{ByteOrder, Charset};

use super::RECORD_COLUMNS;

/// The code page of z/OS UNIX. TSO's code pages differ only in characters that MQSC uses only in descriptions.
const EBCDIC: i32 = 1047;
const WINDOWS: i32 = 1252;

/// Bytes that are not a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The file starts as UTF-16, but is cut short or damaged.
    #[error("the script starts as UTF-16 but is not valid UTF-16: save it again, as UTF-8")]
    Utf16,
    /// The file has null characters.
    #[error("the script is not text: it has null characters")]
    Binary,
}

/// The text of a script in UTF-8, UTF-16 (with or without a byte order mark), Windows-1252 or EBCDIC.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..0x80, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..0x80, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) if is_ebcdic(bytes) => ebcdic(bytes).ok_or(DecodeError::Binary)?,
            Err(_) => windows(bytes).ok_or(DecodeError::Binary)?,
        },
    };
    if text.contains('\0') { Err(DecodeError::Binary) } else { Ok(text.trim_start_matches('\u{feff}').to_owned()) }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, []) = bytes.as_chunks() else { return Err(DecodeError::Utf16) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| DecodeError::Utf16)
}

/// Whether a script that begins with `start` can be split at each line feed byte, and decoded a line at a time.
pub fn is_line_by_line(start: &[u8]) -> bool {
    let is_text = std::str::from_utf8(start).is_ok();
    !start.contains(&0) && !matches!(start, [0xFE | 0xFF, ..]) && (is_text || !is_ebcdic(start))
}

/// EBCDIC's blank is 0x40, where ASCII has the rare `@`. No character of EBCDIC is 0x20.
fn is_ebcdic(bytes: &[u8]) -> bool {
    let count = |wanted: u8| bytes.iter().filter(|&&byte| byte == wanted).count();
    count(0x40) > count(b' ')
}

/// Decodes EBCDIC. A data set that was copied in binary has no line ends, only fixed-length records.
fn ebcdic(bytes: &[u8]) -> Option<String> {
    let charset = Charset::new(EBCDIC, ByteOrder::Big)?;
    let text = charset.decode(bytes)?.replace("\r\u{85}", "\n").replace('\u{85}', "\n");
    if text.contains(['\n', '\r']) || !bytes.len().is_multiple_of(RECORD_COLUMNS) {
        return Some(text);
    }
    bytes.chunks(RECORD_COLUMNS).map(|record| Some(charset.decode(record)?.into_owned() + "\n")).collect()
}

fn windows(bytes: &[u8]) -> Option<String> {
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    Some(Charset::new(WINDOWS, ByteOrder::Big)?.decode(bytes)?.into_owned())
}

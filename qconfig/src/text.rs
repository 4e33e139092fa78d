//! Reads the configuration and the files of secrets, which are UTF-8, or UTF-16 with a byte order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::ConfigError;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| ConfigError::new(format!("cannot read it: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ConfigError::new(format!("it is larger than the limit of {MAX_FILE_BYTES} bytes")));
    }
    Ok(bytes)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("it is not UTF-8 text: save it as that".into()),
    }
}

pub(crate) fn read(path: &Path) -> Result<String, ConfigError> {
    let text = decode(&read_bytes(path)?).map_err(ConfigError::new)?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").split_inclusive('\n').map(with_plain_spaces).collect())
}

/// Replaces the no-break spaces of text copied from a web page, up to the line's first quote, so strings keep theirs.
fn with_plain_spaces(line: &str) -> String {
    let (bare, rest) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
    bare.replace('\u{a0}', " ") + rest
}

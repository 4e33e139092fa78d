//! Reads a text file however its editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::ConfigError;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| ConfigError::new(format!("cannot read it: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ConfigError::new(format!("it is larger than the limit of {MAX_FILE_BYTES} bytes")));
    }
    Ok(bytes)
}

pub(super) fn read(path: &Path) -> Result<String, ConfigError> {
    let text = mqsc::decode(&read_bytes(path)?)
        .map_err(|_| ConfigError::new("it is not text in UTF-8, UTF-16, Windows-1252 or EBCDIC: save it as UTF-8"))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").split_inclusive('\n').map(with_plain_spaces).collect())
}

/// Text that is copied from a web page has no-break spaces, which look like any other. Those in strings are kept.
fn with_plain_spaces(line: &str) -> String {
    let (bare, rest) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
    bare.replace('\u{a0}', " ") + rest
}

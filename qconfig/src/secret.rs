//! A value that must never be logged, and where it comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{ConfigError, text};

/// A password, or a URL that may hold one. Its `Debug` shows nothing of it.
#[derive(Clone, PartialEq)]
pub struct Secret {
    pub(crate) source: Source,
    value: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Literal,
    Env(String),
    File(PathBuf),
}

impl Secret {
    /// A secret that is written out in the configuration.
    pub fn new(value: impl Into<String>) -> Self {
        Self { source: Source::Literal, value: value.into() }
    }

    /// Decodes a secret's file, as UTF-8 unless a byte order mark says otherwise. Nothing is trimmed or replaced.
    pub fn decode(bytes: &[u8]) -> Result<String, String> {
        text::decode(bytes)
    }

    /// Reads and decodes a secret's file.
    pub fn read(path: &Path) -> Result<String, ConfigError> {
        let text = text::read_bytes(path).and_then(|bytes| Self::decode(&bytes).map_err(ConfigError::new));
        text.map_err(|error| error.in_file(path))
    }

    /// The value, to be handed to a client library and to nothing else.
    pub fn expose(&self) -> &str {
        &self.value
    }

    pub(crate) fn unresolved(source: Source) -> Self {
        Self { source, value: String::new() }
    }

    /// Reads the value from its source, and passes it through `check`.
    pub(crate) fn resolve(&mut self, check: impl FnOnce(&str) -> Result<String, String>) -> Result<(), String> {
        let value = match &self.source {
            Source::Literal => return Ok(()),
            Source::Env(name) => std::env::var(name).map_err(|_| format!("the variable {name} is not set"))?,
            Source::File(path) => Self::read(path).map_err(|error| error.to_string())?,
        };
        self.value = check(&value)?;
        Ok(())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_read_as_it_is_or_refused() {
        let secret = "a\u{a0}b\rc@@@é";
        let utf16: Vec<u8> = format!("\u{feff}{secret}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [secret.as_bytes(), format!("\u{feff}{secret}").as_bytes(), &utf16] {
            assert_eq!(Secret::decode(saved).as_deref(), Ok(secret));
        }
        for saved in [&b"caf\xe9"[..], b"@@@\xc1", &utf16[2..8]] {
            assert!(Secret::decode(saved).is_err());
        }
    }
}

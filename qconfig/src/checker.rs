//! Reads one value of the parsed file, and reports the line of a bad one. Each table adds its checks to [`Checker`].

use std::path::{Path, PathBuf};

use toml::{Spanned, Value};

use super::secret::Source;
use super::{ConfigError, Secret};

pub(crate) struct Checker<'a> {
    pub text: &'a str,
    pub directory: &'a Path,
}

impl Checker<'_> {
    pub(crate) fn error<T>(&self, at: &Spanned<T>, message: String) -> ConfigError {
        ConfigError::at(self.text, at.span().start, message)
    }

    pub(crate) fn read<T, U>(
        &self,
        value: &Spanned<T>,
        read: impl FnOnce(&T) -> Result<U, String>,
    ) -> Result<U, ConfigError> {
        read(value.get_ref()).map_err(|message| self.error(value, message))
    }

    pub(crate) fn optional<T, U>(
        &self,
        value: &Option<Spanned<T>>,
        read: impl FnOnce(&T) -> Result<U, String>,
    ) -> Result<Option<U>, ConfigError> {
        value.as_ref().map(|value| self.read(value, read)).transpose()
    }

    pub(crate) fn path(&self, path: &str) -> Result<PathBuf, String> {
        if path.is_empty() || path.contains('\0') {
            return Err(format!("{path:?} is not a path"));
        }
        let path = match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(inside), Some(home)) => home.join(inside),
            _ => self.directory.join(path),
        };
        Ok(path.components().collect())
    }

    pub(crate) fn secret(
        &self,
        key: &str,
        value: &Value,
        check: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<Secret, String> {
        let only_key = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
        match (value, only_key.map(|(key, value)| (key.as_str(), value.as_str()))) {
            (Value::String(text), _) => check(text).map(Secret::new),
            (_, Some(("env", Some(name)))) => Ok(Secret::unresolved(Source::Env(name.to_owned()))),
            (_, Some(("file", Some(path)))) => Ok(Secret::unresolved(Source::File(self.path(path)?))),
            _ => Err(format!(r#"{key} must be a string, {{ env = "VARIABLE" }} or {{ file = "path" }}"#)),
        }
    }
}

//! The keys of `[services]`, which say what SERVICE objects may do on the host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml::{Spanned, Table, Value};

use super::ConfigError;
use super::checker::Checker;
use super::write::{Writer, paths};

/// What SERVICE objects may do. By default they run nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServicesConfig {
    /// The programs that they may run, and the directories of such programs.
    pub allow: Vec<PathBuf>,
    /// Further directories that STDOUT and STDERR may name.
    pub output: Vec<PathBuf>,
    /// Environment variables for the programs. They can also be used as replaceable inserts in a SERVICE's attributes.
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "a table headed [services]")]
pub(crate) struct ServiceKeys {
    allow: Option<Spanned<Value>>,
    output: Option<Spanned<Value>>,
    env: Option<Spanned<Value>>,
}

impl Checker<'_> {
    pub(crate) fn services(&self, keys: &ServiceKeys) -> Result<ServicesConfig, ConfigError> {
        Ok(ServicesConfig {
            allow: self.optional(&keys.allow, |list| self.service_paths("allow", list))?.unwrap_or_default(),
            output: self.optional(&keys.output, |list| self.service_paths("output", list))?.unwrap_or_default(),
            env: self.optional(&keys.env, variables)?.unwrap_or_default(),
        })
    }

    fn service_paths(&self, key: &str, list: &Value) -> Result<Vec<PathBuf>, String> {
        let malformed = || format!(r#"{key} must be a list of paths, as in ["/opt/app"]"#);
        let one = |item: &Value| match item.as_str() {
            Some(text) if text.contains('*') => {
                Err(format!("{key} takes no pattern like {text:?}: name the directory"))
            }
            Some(text) => self.path(text),
            None => Err(malformed()),
        };
        list.as_array().ok_or_else(malformed)?.iter().map(one).collect()
    }
}

fn variables(table: &Value) -> Result<BTreeMap<String, String>, String> {
    let table = table.as_table().ok_or(r#"env must be a table, as in { NAME = "value" }"#)?;
    let one = |(name, value): (&String, &Value)| {
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(format!("{name:?} in env must be letters, digits and _"));
        }
        let value = value.as_str().filter(|text| !text.contains('\0'));
        Ok((name.clone(), value.ok_or_else(|| format!("{name} in env must be a string in quotes"))?.to_owned()))
    };
    table.iter().map(one).collect()
}

impl Writer {
    pub(crate) fn services(&mut self, services: &ServicesConfig) {
        if *services != ServicesConfig::default() {
            let env: Table = services.env.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
            self.header("[services]").key("allow", paths(&services.allow)).key("output", paths(&services.output));
            self.key("env", env);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::{Config, ConfigError};

    fn parse(keys: &str) -> Result<Config, ConfigError> {
        Config::parse(&format!("[services]\n{keys}"), Path::new("/g"))
    }

    #[test]
    fn every_key_is_written_as_it_reads() {
        let config = parse("allow = ['bin', '/bin/sleep']\noutput = ['/var/log']\nenv = { A = 'b \"c\"' }").unwrap();
        assert_eq!(config.services.allow, [Path::new("/g/bin"), Path::new("/bin/sleep")]);
        assert_eq!(Config::parse(&config.to_toml(), Path::new("/elsewhere")).unwrap(), config);
    }

    #[test]
    fn a_bad_value_names_its_key() {
        let cases = [
            ("allow = true", "allow must be a list"),
            ("allow = ['/opt/*']", "name the directory"),
            ("env = { 'A=B' = 'c' }", "letters, digits"),
            ("env = { PORT = 1 }", "PORT in env must be a string"),
        ];
        for (keys, complaint) in cases {
            let message = parse(keys).unwrap_err().to_string();
            assert!(message.contains(complaint), "{message}");
        }
    }
}

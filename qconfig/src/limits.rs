//! The keys of `[limits]`.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::checker::Checker;
use super::write::{Writer, size};
use super::{ConfigError, values};

const CONNECTIONS: RangeInclusive<usize> = 1..=1_000_000;
const FAILED_LOGINS: RangeInclusive<usize> = 1..=1000;
const HANDSHAKE_TIME: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(600);
const MEMORY: RangeInclusive<u64> = 1 << 20..=1 << 40;

/// What one member allows its clients.
#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    /// Sockets with a running channel.
    pub connections: usize,
    /// The time from accepting a socket to its first successful MQCONN.
    pub handshake_time: Duration,
    /// Wrong passwords in a second, for one user from one address.
    pub failed_logins: usize,
    /// Bytes of messages that are on their way in from one socket, or have been fetched ahead for it.
    pub connection_memory: u64,
    /// Bytes of all the messages that are on their way in or out.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 10_000,
            handshake_time: Duration::from_secs(30),
            failed_logins: 50,
            connection_memory: 1 << 30,
            memory: 1 << 30,
        }
    }
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "a table headed [limits]")]
pub(crate) struct LimitKeys {
    connections: Option<Spanned<Value>>,
    handshake_time: Option<Spanned<Value>>,
    failed_logins: Option<Spanned<Value>>,
    connection_memory: Option<Spanned<Value>>,
    memory: Option<Spanned<Value>>,
}

impl Checker<'_> {
    pub(crate) fn limits(&self, keys: &LimitKeys) -> Result<Limits, ConfigError> {
        let count = |key: &str, given, range: RangeInclusive<usize>| {
            self.optional(given, |value: &Value| {
                let number = value.as_integer().and_then(|number| usize::try_from(number).ok());
                let rule = || format!("{key} {value} must be a number from {} to {}", range.start(), range.end());
                number.filter(|number| range.contains(number)).ok_or_else(rule)
            })
        };
        let time = self.optional(&keys.handshake_time, |value| {
            let time = values::duration(value).filter(|time| HANDSHAKE_TIME.contains(time));
            time.ok_or_else(|| format!("handshake_time {value} must be a number and a unit, from \"100ms\" to \"10m\""))
        })?;
        let bytes = |key: &str, given| {
            self.optional(given, |value: &Value| {
                let bytes = values::bytes(value).filter(|bytes| MEMORY.contains(bytes));
                bytes.ok_or_else(|| format!("{key} {value} must be a number and a unit, from \"1M\" to \"1T\""))
            })
        };
        let usual = Limits::default();
        Ok(Limits {
            connections: count("connections", &keys.connections, CONNECTIONS)?.unwrap_or(usual.connections),
            handshake_time: time.unwrap_or(usual.handshake_time),
            failed_logins: count("failed_logins", &keys.failed_logins, FAILED_LOGINS)?.unwrap_or(usual.failed_logins),
            connection_memory: bytes("connection_memory", &keys.connection_memory)?.unwrap_or(usual.connection_memory),
            memory: bytes("memory", &keys.memory)?.unwrap_or(usual.memory),
        })
    }
}

impl Writer {
    pub(crate) fn limits(&mut self, limits: &Limits) {
        if *limits != Limits::default() {
            self.header("[limits]").key("connections", limits.connections as i64);
            self.key("handshake_time", format!("{}ms", limits.handshake_time.as_millis()));
            self.key("failed_logins", limits.failed_logins as i64);
            self.key("connection_memory", size(limits.connection_memory)).key("memory", size(limits.memory));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::Config;

    fn parse(keys: &str) -> Result<Config, ConfigError> {
        Config::parse(&format!("[limits]\n{keys}"), Path::new("/g"))
    }

    #[test]
    fn every_key_is_written_as_it_reads() {
        let config = parse(
            "connections = 5\nhandshake_time = '1.5s'\nfailed_logins = 2\nconnection_memory = '2M'\nmemory = '3M'",
        );
        let config = config.unwrap();
        assert_eq!(config.limits.handshake_time, Duration::from_millis(1500));
        assert_eq!(Config::parse(&config.to_toml(), Path::new("/elsewhere")).unwrap(), config);
    }

    #[test]
    fn a_bad_value_names_its_key() {
        for line in ["connections = 0", "handshake_time = 5"] {
            let message = parse(line).unwrap_err().to_string();
            assert!(message.contains(&format!("{} must", line.replace(" =", ""))), "{message}");
        }
    }
}

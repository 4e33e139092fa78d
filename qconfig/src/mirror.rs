//! The keys of `[mirror]`.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use mqtls::ALLOW_CLEAR_TEXT;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::checker::Checker;
use super::write::{Writer, path, secret};
use super::{ConfigError, Secret, SecurityConfig, values};

/// The shortest secret allowed. Anyone who captures a handshake can try to guess the secret offline.
const MIN_SECRET_BYTES: usize = 16;

/// The group's mirror at another site.
#[derive(Clone, Debug, PartialEq)]
pub struct MirrorConfig {
    /// The name or address of the host that runs `qsg dr receive`. A name is looked up for each connection.
    pub host: String,
    pub port: u16,
    /// Whether a commit waits until the mirror has it.
    pub is_synchronous: bool,
    /// The shared secret with which the two sites authenticate each other. It is optional only on loopback.
    pub secret: Option<Secret>,
    /// The CA certificates that verify the mirror's certificate. If this is set, the link uses TLS.
    pub ca: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table headed [mirror]")]
pub(crate) struct MirrorKeys {
    address: Spanned<Value>,
    mode: Spanned<String>,
    secret: Option<Spanned<Value>>,
    ca: Option<Spanned<String>>,
}

impl MirrorConfig {
    /// Its host and port, as the file gives them.
    pub fn address(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    /// Its mode, as the file gives it.
    pub fn mode(&self) -> &'static str {
        if self.is_synchronous { "synchronous" } else { "asynchronous" }
    }

    /// Checks the length of a secret from a file or a variable, and returns it without trailing line breaks.
    pub fn check_secret(text: &str) -> Result<String, String> {
        let secret = values::password(text).ok().filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        secret.ok_or_else(|| {
            format!("the secret must have at least {MIN_SECRET_BYTES} characters: `openssl rand -hex 32` makes one")
        })
    }

    pub(crate) fn read_secret(&mut self) -> Result<(), ConfigError> {
        let resolved = self.secret.iter_mut().try_for_each(|secret| secret.resolve(Self::check_secret));
        resolved.map_err(|why| ConfigError::new(format!("[mirror] secret: {why}")))
    }
}

/// Parses an address without a DNS look-up: the group must start even if the other site's name does not resolve.
fn host_and_port(value: &Value) -> Result<(String, u16), String> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let loopback = Ipv4Addr::LOCALHOST.to_string();
    let (host, port) = text.rsplit_once(':').unwrap_or((&loopback, &text));
    let host = host.trim_start_matches('[').trim_end_matches(']');
    let is_host = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:".contains(c));
    let port = port.parse().ok().filter(|&port: &u16| port != 0 && is_host);
    let port =
        port.ok_or_else(|| format!("address {value} must be a host and a port, as in \"dr.example.com:1500\""))?;
    Ok((host.to_owned(), port))
}

impl Checker<'_> {
    pub(crate) fn mirror(&self, keys: &MirrorKeys, security: &SecurityConfig) -> Result<MirrorConfig, ConfigError> {
        let (host, port) = self.read(&keys.address, |value| match host_and_port(value)? {
            (host, port) if mqtls::is_loopback(&host) => Ok((host, port)),
            _ if keys.secret.is_none() => Err("a mirror that is not on loopback needs a secret".into()),
            _ if keys.ca.is_none() && !security.allow_clear_text => {
                Err(format!("a mirror that is not on loopback needs TLS: give `ca`, or {ALLOW_CLEAR_TEXT}"))
            }
            address => Ok(address),
        })?;
        let is_synchronous = self.read(&keys.mode, |mode| match mode.to_ascii_lowercase().as_str() {
            "synchronous" => Ok(true),
            "asynchronous" => Ok(false),
            _ => Err(format!("mode {mode:?} must be \"synchronous\" or \"asynchronous\"")),
        })?;
        let secret = self.optional(&keys.secret, |value| self.secret("secret", value, MirrorConfig::check_secret))?;
        Ok(MirrorConfig { host, port, is_synchronous, secret, ca: self.optional(&keys.ca, |ca| self.path(ca))? })
    }
}

impl Writer {
    pub(crate) fn mirror(&mut self, mirror: &MirrorConfig) {
        self.header("[mirror]").key("address", mirror.address()).key("mode", mirror.mode());
        self.optional("secret", mirror.secret.as_ref().map(secret));
        self.optional("ca", mirror.ca.as_deref().map(path));
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::{Config, ConfigError};

    fn parse(keys: &str) -> Result<Config, ConfigError> {
        Config::parse(&format!("[mirror]\n{keys}"), Path::new("/g"))
    }

    #[test]
    fn every_key_is_written_as_it_reads() {
        let all = "address = '[fd00::1]:1500'\nmode = 'synchronous'\nsecret = '0123456789abcdef'\nca = 'ca.pem'";
        for keys in [all, "address = 1500\nmode = 'asynchronous'"] {
            let config = parse(keys).unwrap();
            assert_eq!(Config::parse(&config.to_toml(), Path::new("/elsewhere")).unwrap(), config);
            assert_eq!(config.spells_out_secrets(), keys == all);
        }
    }

    #[test]
    fn a_bad_value_names_its_key() {
        let cases = [
            ("address = 1500", "mode"),
            ("address = 1500\nmode = 'sync'", "mode \"sync\" must"),
            ("address = 'far'\nmode = 'synchronous'", "a host and a port"),
            ("address = 'far.invalid:1500'\nmode = 'synchronous'", "needs a secret"),
            ("address = 'far.invalid:1500'\nmode = 'synchronous'\nsecret = '0123456789abcdef'", "needs TLS"),
            ("address = 1500\nmode = 'synchronous'\nsecret = 'short'", "at least 16"),
        ];
        for (keys, complaint) in cases {
            let message = parse(keys).unwrap_err().to_string();
            assert!(message.contains(complaint), "{message}");
        }
    }
}

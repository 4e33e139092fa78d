//! A `[[cf]]` table: a coupling facility's address, credentials and TLS files.

use std::path::PathBuf;

use super::{Secret, values};

/// A Redis, or a Sentinel set, that stands in for a coupling facility.
#[derive(Clone, Debug, PartialEq)]
pub struct CfConfig {
    /// The name that preference lists use.
    pub name: String,
    /// A `redis://`, `rediss://` or `redis+unix://` URL. With Sentinels, its host is their name for the primary.
    pub url: Secret,
    /// Whether `qsg up` runs this server.
    pub private: bool,
    /// Takes the place of a password in `url`.
    pub password: Option<Secret>,
    /// The Sentinels' URLs. A plain Redis has none.
    pub sentinels: Vec<Secret>,
    /// Takes the place of the passwords in `sentinels`.
    pub sentinel_password: Option<Secret>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub ca: Option<PathBuf>,
    /// The PEM files of a client certificate and of its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
}

impl CfConfig {
    /// A plain Redis that someone else runs, and that needs nothing but its URL.
    pub fn new(name: impl Into<String>, url: Secret) -> Self {
        Self {
            name: name.into(),
            url,
            private: false,
            password: None,
            sentinels: Vec::new(),
            sentinel_password: None,
            ca: None,
            client_certificate: None,
        }
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        [&self.url].into_iter().chain(&self.password).chain(&self.sentinels).chain(&self.sentinel_password)
    }

    pub(crate) fn read_secrets(&mut self) -> Result<(), String> {
        let name = &self.name;
        let sentinels = self.sentinels.iter_mut().map(|url| ("sentinels", url));
        for (key, url) in [("url", &mut self.url)].into_iter().chain(sentinels) {
            url.resolve(|text| values::url(text, values::REDIS_SCHEMES))
                .map_err(|why| format!("{key} of CF {name}: {why}"))?;
        }
        for (key, password) in [("password", &mut self.password), ("sentinel_password", &mut self.sentinel_password)] {
            if let Some(password) = password {
                password.resolve(values::password).map_err(|why| format!("{key} of CF {name}: {why}"))?;
            }
        }
        Ok(())
    }
}

//! How to reach Postgres and Redis, as the configuration says.

use qconfig::{CfConfig, Config, Secret};

use crate::Error;

pub fn database(config: &Config) -> Result<db2shim::Database<'_>, Error> {
    let db2 = config.db2.as_ref().ok_or_else(|| Error::Config("the configuration has no [db2]".into()))?;
    let allows_clear_text = config.security.allow_clear_text;
    Ok(db2shim::Database { url: db2.url.expose(), group: &config.group, allows_clear_text })
}

/// A facility, as the group with this unique id uses it.
pub(crate) fn facility(config: &Config, cf: &CfConfig, group_uid: &str) -> Result<cfstruct::Facility, String> {
    let access = cfstruct::Access {
        url: cf.url.expose(),
        password: cf.password.as_ref().map(Secret::expose),
        sentinels: cf.sentinels.iter().map(Secret::expose).collect(),
        sentinel_password: cf.sentinel_password.as_ref().map(Secret::expose),
        tls: cfstruct::TlsFiles { ca: cf.ca.clone(), client: cf.client_certificate.clone() },
        allows_clear_text: config.security.allow_clear_text,
    };
    cfstruct::Facility::new(&access, group_uid).map_err(|error| format!("CF {}: {error}", cf.name))
}

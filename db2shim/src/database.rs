//! Reads a database's URL as libpq does, or refuses it.

use std::path::PathBuf;

use mqtls::ALLOW_CLEAR_TEXT;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::Error;

/// The URL parameters that sqlx supports. It would ignore any other, and log it with its value.
const PARAMETERS: [&str; 12] = [
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

/// How to reach a group's database. It has no `Debug`, as its URL may hold a password.
#[derive(Clone, Copy)]
pub struct Database<'a> {
    pub url: &'a str,
    /// The name of the group that it holds.
    pub group: &'a str,
    /// Whether a server on another host may do without TLS.
    pub allows_clear_text: bool,
}

impl Database<'_> {
    pub(crate) fn options(&self) -> Result<PgConnectOptions, Error> {
        let url = Url::parse(self.url).map_err(|error| unsuitable(format!("can't be read: {error}")))?;
        if let Some((key, _)) = url.query_pairs().find(|(key, _)| !PARAMETERS.contains(&&**key)) {
            return Err(unsuitable(format!("has the parameter {key:?}, and may have only {}", PARAMETERS.join(", "))));
        }
        let setting = |name: &str| {
            let given = url.query_pairs().filter(|(key, _)| key == name).last().map(|(_, value)| value.into_owned());
            given.or_else(|| std::env::var(format!("PG{}", name.to_uppercase())).ok()).filter(|value| !value.is_empty())
        };
        let options = PgConnectOptions::from_url(&url)?;
        let host = setting("hostaddr").unwrap_or_else(|| options.get_host().to_owned());
        if options.get_socket().is_some() || host.starts_with('/') {
            // libpq never uses TLS on a Unix socket.
            return Ok(options.ssl_mode(PgSslMode::Disable));
        }
        let usual_root =
            std::env::home_dir().map(|home| home.join(".postgresql/root.crt")).filter(|file| file.exists());
        let root = setting("sslrootcert").map(PathBuf::from).or(usual_root);
        if root.as_ref().is_some_and(|root| root == "system") {
            return Err(unsuitable("has sslrootcert=system: name the file of the system's authorities".into()));
        }
        let asked = setting("sslmode").map_or(Ok(PgSslMode::Prefer), |mode| mode.parse())?;
        let mode = mode(asked, root.is_some(), self.allows_clear_text || mqtls::is_loopback(&host))?;
        let options = options.ssl_mode(mode);
        Ok(match root {
            Some(root) => options.ssl_root_cert(root),
            None => options,
        })
    }
}

/// The sqlx `sslmode` that is at least as strict as libpq would be with `asked`.
fn mode(asked: PgSslMode, has_root: bool, may_be_clear: bool) -> Result<PgSslMode, Error> {
    use PgSslMode::{Allow, Disable, Prefer, Require, VerifyCa, VerifyFull};
    match asked {
        Disable if may_be_clear => Ok(Disable),
        Disable => Err(unsuitable(format!("has sslmode=disable for another host: use TLS, or {ALLOW_CLEAR_TEXT}"))),
        Allow | Prefer if may_be_clear => Ok(Prefer),
        Allow | Prefer | Require => Ok(if has_root { VerifyCa } else { Require }),
        VerifyCa | VerifyFull if has_root => Ok(asked),
        VerifyCa | VerifyFull => Err(unsuitable("needs sslrootcert, to verify the server by".into())),
    }
}

fn unsuitable(problem: String) -> Error {
    Error::Unsuitable(format!("the URL of [db2] {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode_of(url: &str, allows_clear_text: bool) -> String {
        let options = Database { url: &format!("postgres://{url}"), group: "QSG1", allows_clear_text }.options();
        options.map_or_else(|error| error.to_string(), |options| format!("{:?}", options.get_ssl_mode()))
    }

    #[test]
    fn another_host_needs_tls() {
        let cases = [
            ("db.invalid/q", "Require", "Prefer"),
            ("db.invalid/q?sslmode=allow", "Require", "Prefer"),
            ("db.invalid/q?sslmode=disable", "allow_clear_text", "Disable"),
            ("localhost/q?hostaddr=192.0.2.1", "Require", "Prefer"),
            ("localhost/q?host=db.invalid", "Require", "Prefer"),
            ("[::1]/q", "Prefer", "Prefer"),
            ("db.invalid/q?host=/run/postgresql", "Disable", "Disable"),
            ("localhost/q?sslmode=require&sslrootcert=ca.pem", "VerifyCa", "VerifyCa"),
        ];
        for (url, usually, if_allowed) in cases {
            assert!(mode_of(url, false).contains(usually), "{url}: {}", mode_of(url, false));
            assert_eq!(mode_of(url, true), if_allowed, "{url}");
        }
    }

    #[test]
    fn what_would_be_ignored_is_refused_without_its_value() {
        for key in ["ssl_mode", "sslpassword", "channel_binding"] {
            let refusal = mode_of(&format!("localhost/q?{key}=hush"), true);
            assert!(refusal.contains(&format!("the parameter {key:?}")) && !refusal.contains("hush"), "{refusal}");
        }
    }
}

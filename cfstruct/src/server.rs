//! Opening one connection to one Redis or Sentinel process, with its password and TLS.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo,
    ProtocolVersion, RedisError, TlsCertificates,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;
use crate::error::is_silence;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A call that takes longer has an unknown outcome, and its connection is dropped.
const REPLY_TIMEOUT: Duration = Duration::from_secs(10);

/// How to reach a facility. It has no `Debug`, as it holds passwords.
#[derive(Clone, Default)]
pub struct Access<'a> {
    /// With Sentinels, its host is the name by which they know the primary.
    pub url: &'a str,
    /// Takes the place of one in the URL.
    pub password: Option<&'a str>,
    /// The Sentinels' URLs, if the facility is a Sentinel set.
    pub sentinels: Vec<&'a str>,
    pub sentinel_password: Option<&'a str>,
    pub tls: TlsFiles,
    /// Whether a server on another host may do without TLS.
    pub allows_clear_text: bool,
}

/// The PEM files for every `rediss://` URL of a facility. They are read for each connection, so a renewed certificate
/// needs no restart.
#[derive(Debug, Clone, Default)]
pub struct TlsFiles {
    /// The authorities to trust, in place of the system's.
    pub ca: Option<PathBuf>,
    /// A client certificate and its private key.
    pub client: Option<(PathBuf, PathBuf)>,
}

/// A server's address, password and TLS files.
#[derive(Clone)]
pub(crate) struct Server {
    info: ConnectionInfo,
    tls: TlsFiles,
}

impl Server {
    pub fn new(url: &str, password: Option<&str>, tls: &TlsFiles) -> Result<Self, Error> {
        let info = url.into_connection_info().map_err(|error| {
            Error::Unsuitable(format!("{error} (a password with / ? # or @ in it must be percent-encoded)"))
        })?;
        // RESP3 carries wake-ups on the same connection as calls.
        let mut settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3).set_skip_set_lib_name();
        if let Some(password) = password {
            settings = settings.set_password(password);
        }
        // The crate leaves Nagle's algorithm on, which holds the end of a call back until its start is acknowledged.
        let info = info.set_redis_settings(settings).set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let server = Self { info, tls: tls.clone() };
        if matches!(server.address(), ConnectionAddr::TcpTls { insecure: true, .. }) {
            return Err(Error::Unsuitable(
                "a server's certificate is always checked: name its authority in `ca`".into(),
            ));
        }
        server.client()?;
        Ok(server)
    }

    pub fn address(&self) -> &ConnectionAddr {
        self.info.addr()
    }

    /// The host, unless this is a Unix socket.
    pub fn host(&self) -> Option<&str> {
        match self.address() {
            ConnectionAddr::Tcp(host, _) | ConnectionAddr::TcpTls { host, .. } => Some(host),
            _ => None,
        }
    }

    pub fn uses_tls(&self) -> bool {
        matches!(self.address(), ConnectionAddr::TcpTls { .. })
    }

    /// Fails if it is on another host, and does without TLS.
    pub fn refuse_clear_text(&self) -> Result<(), Error> {
        if self.uses_tls() || self.host().is_none_or(mqtls::is_loopback) {
            return Ok(());
        }
        let (address, allow) = (self.address(), mqtls::ALLOW_CLEAR_TEXT);
        Err(Error::Unsuitable(format!("{address} is not on loopback, so it needs TLS: use rediss://, or {allow}")))
    }

    /// The same settings at another address.
    pub fn at(&self, host: String, port: u16) -> Self {
        let address = match self.uses_tls() {
            true => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            false => ConnectionAddr::Tcp(host, port),
        };
        Self { info: self.info.clone().set_addr(address), tls: self.tls.clone() }
    }

    /// Makes a connection that never reconnects and never resends.
    pub async fn connect(&self, config: AsyncConnectionConfig) -> Result<MultiplexedConnection, Error> {
        let config = config.set_connection_timeout(Some(CONNECT_TIMEOUT)).set_response_timeout(Some(REPLY_TIMEOUT));
        let connected = self.client()?.get_multiplexed_async_connection_with_config(&config).await;
        connected.map_err(|error| self.unreachable(&error))
    }

    /// Says which server failed, and what to check.
    pub fn unreachable(&self, error: &RedisError) -> Error {
        let text = error.to_string();
        let why = match error.code() {
            Some("NOAUTH") => "it wants a password".to_owned(),
            code if code == Some("WRONGPASS") || error.kind() == ErrorKind::AuthenticationFailed => {
                "it refuses the user name or password".to_owned()
            }
            Some("NOPERM") => format!("its ACL stands in the way: {text}"),
            // Such an error may go on to quote the arguments, and HELLO's include the password.
            Some("ERR") => {
                let complaint = error.detail().unwrap_or_default().split(['\'', '`', '"']).next().unwrap_or_default();
                format!("it answers \"{}\" (is it a Redis of 7.0 or later?)", complaint.trim())
            }
            _ if self.host().is_none() => text,
            _ if error.is_connection_dropped() && !error.is_connection_refusal() => match self.uses_tls() {
                true => format!("{text} (does it want a client certificate?)"),
                false => format!("{text} (does it want TLS, with rediss://?)"),
            },
            _ if error.is_timeout() && self.uses_tls() => format!("{text} (does it speak TLS?)"),
            _ => text,
        };
        let why = format!("{}: {why}", self.address());
        if is_silence(error) { Error::Silent(why) } else { Error::Unreachable(why) }
    }

    fn client(&self) -> Result<Client, Error> {
        if !self.uses_tls() {
            return Ok(Client::open(self.info.clone())?);
        }
        let client_tls = self.tls.client.as_ref().map(|(certificate, key)| -> Result<_, Error> {
            let client_key = read_pem::<PrivateKeyDer>(key, "private key without a passphrase")?;
            Ok(ClientTlsConfig { client_cert: read_pem::<CertificateDer>(certificate, "certificate")?, client_key })
        });
        let root_cert = self.tls.ca.as_ref().map(|ca| read_pem::<CertificateDer>(ca, "certificate"));
        let certificates = TlsCertificates { client_tls: client_tls.transpose()?, root_cert: root_cert.transpose()? };
        Ok(Client::build_with_tls(self.info.clone(), certificates)?)
    }
}

/// Reads a file that must hold at least one `T`.
fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<u8>, Error> {
    let pem = fs::read(path).map_err(|error| Error::Unsuitable(format!("cannot read {}: {error}", path.display())))?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    match T::from_pem_slice(pem) {
        Ok(_) => Ok(pem.to_vec()),
        Err(_) => Err(Error::Unsuitable(format!("{} holds no {what} in PEM form", path.display()))),
    }
}

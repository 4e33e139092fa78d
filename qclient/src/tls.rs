//! The client's side of TLS.

use std::io;
use std::path::Path;
use std::sync::Arc;

use mqtls::{CipherSpec, FileError, ServerCheck, Trust};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// A connection's TLS settings: the certificates that it trusts, and its own. It offers TLS 1.2 and 1.3, and the
/// channel's SSLCIPH decides.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tls {
    trust: Arc<Trust>,
    identity: Option<Arc<CertifiedKey>>,
}

impl Tls {
    /// Trusts the certificates in a PEM file. If a member's certificate lists hosts, it must list the one dialled.
    pub fn trusting(authorities: impl AsRef<Path>) -> Result<Self, FileError> {
        Ok(Self { trust: Arc::new(Trust::load(authorities.as_ref(), None)?), identity: None })
    }

    /// Presents the certificate in one PEM file, with the key in another.
    pub fn identity(self, certificate: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, FileError> {
        Ok(Self { identity: Some(Arc::new(mqtls::identity(certificate.as_ref(), key.as_ref())?)), ..self })
    }

    pub(crate) async fn connect(
        &self,
        stream: TcpStream,
        host: &str,
        channel: &str,
    ) -> io::Result<TlsStream<TcpStream>> {
        let dialled = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        // A configuration may give a member's loopback address, while its certificate lists only `localhost`.
        let alias =
            ServerName::try_from("localhost").ok().filter(|_| stream.peer_addr().is_ok_and(|it| it.ip().is_loopback()));
        let check =
            ServerCheck { trust: self.trust.clone(), host: alias.into_iter().chain([dialled.clone()]).collect() };
        let builder = ClientConfig::builder_with_provider(CipherSpec::Any.provider());
        let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(check));
        let config = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone()))),
            None => builder.with_no_client_auth(),
        };
        // Some channel names don't encode to a valid SNI name. The host's name is sent instead.
        let name = ServerName::try_from(mqtls::server_name_of(channel)).unwrap_or(dialled);
        TlsConnector::from(Arc::new(config)).connect(name, stream).await
    }
}

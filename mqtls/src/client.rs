//! The client's side of TLS.

use std::path::Path;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::{CipherSpec, FileError, ServerCheck, Trust};

/// A connection's TLS settings: the certificates that it trusts, and its own. It offers TLS 1.2 and 1.3, and the
/// channel's SSLCIPH decides.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tls {
    trust: Arc<Trust>,
    identity: Option<Arc<CertifiedKey>>,
    cipher_spec: CipherSpec,
}

impl Tls {
    /// Trusts the certificates in a PEM file. If a member's certificate lists hosts, it must list the one dialled.
    pub fn trusting(authorities: impl AsRef<Path>) -> Result<Self, FileError> {
        Ok(Self::new(Trust::load(authorities.as_ref(), None)?, None, CipherSpec::Any))
    }

    /// Presents the certificate in one PEM file, with the key in another.
    pub fn identity(self, certificate: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, FileError> {
        Ok(Self { identity: Some(Arc::new(crate::identity(certificate.as_ref(), key.as_ref())?)), ..self })
    }

    #[doc(hidden)]
    pub fn new(trust: Trust, identity: Option<CertifiedKey>, cipher_spec: CipherSpec) -> Self {
        Self { trust: Arc::new(trust), identity: identity.map(Arc::new), cipher_spec }
    }

    /// What a handshake for a channel needs: its configuration, and the name to send.
    #[doc(hidden)]
    pub fn for_channel(
        &self,
        channel: &str,
        host: &str,
        is_loopback: bool,
    ) -> Result<(Arc<ClientConfig>, ServerName<'static>), rustls::Error> {
        let dialled = ServerName::try_from(host.to_owned()).map_err(|why| rustls::Error::General(why.to_string()))?;
        // A configuration may give a member's loopback address, while its certificate lists only `localhost`.
        let alias = ServerName::try_from("localhost").ok().filter(|_| is_loopback);
        let check =
            ServerCheck { trust: self.trust.clone(), host: alias.into_iter().chain([dialled.clone()]).collect() };
        let builder = ClientConfig::builder_with_provider(self.cipher_spec.provider());
        let builder = builder.with_protocol_versions(&self.cipher_spec.versions())?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(check));
        let config = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone()))),
            None => builder.with_no_client_auth(),
        };
        // Some channel names don't encode to a valid SNI name. The host's name is sent instead.
        Ok((Arc::new(config), ServerName::try_from(crate::server_name_of(channel)).unwrap_or(dialled)))
    }
}

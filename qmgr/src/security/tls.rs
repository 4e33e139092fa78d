//! A member's certificates, and the settings for its side of a TLS handshake.

use std::collections::HashMap;
use std::sync::Arc;

use mqtls::{CipherSpec, FileError, ServerCheck, Trust};
use parking_lot::{Mutex, RwLock};
use qcatalog::Catalog;
use qconfig::{Config, TlsConfig};
use rustls::pki_types::ServerName;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ServerConfig};

/// The certificates and keys from the files in `[tls]`, as last loaded.
pub struct Tls {
    config: Option<TlsConfig>,
    member: String,
    keys: RwLock<Option<Keys>>,
    /// The catalog's `tls_version` at the last reload.
    followed: Mutex<u64>,
}

struct Keys {
    /// The default certificate, for a channel with no label or an unknown one.
    usual: Arc<CertifiedKey>,
    /// By label, in lower case.
    labelled: HashMap<String, Arc<CertifiedKey>>,
    trust: Option<Arc<Trust>>,
}

impl Tls {
    pub fn load(config: &Config, member: &str) -> Result<Self, FileError> {
        let tls = Self { config: config.tls.clone(), member: member.to_owned(), keys: None.into(), followed: 0.into() };
        tls.reload().map(|()| tls)
    }

    /// Reads the files again. If one can't be used, nothing changes.
    pub fn reload(&self) -> Result<(), FileError> {
        let Some(config) = &self.config else { return Ok(()) };
        let mut labelled = HashMap::new();
        for entry in &config.labelled {
            labelled.insert(entry.label.to_ascii_lowercase(), Arc::new(mqtls::identity(&entry.cert, &entry.key)?));
        }
        let shared = Arc::new(mqtls::identity(&config.cert, &config.key)?);
        // IBM's label for a queue manager that has no CERTLABL.
        let usual = labelled.get(&format!("ibmwebspheremq{}", self.member.to_ascii_lowercase())).cloned();
        let trust = config.ca.as_deref().map(|ca| Trust::load(ca, config.crl.as_deref())).transpose()?;
        *self.keys.write() = Some(Keys { usual: usual.unwrap_or(shared), labelled, trust: trust.map(Arc::new) });
        Ok(())
    }

    /// Reloads the files if REFRESH SECURITY TYPE(SSL) has been issued since the last call.
    pub fn current(&self, catalog: &Catalog) -> &Self {
        let mut followed = self.followed.lock();
        if *followed < catalog.access.tls_version {
            *followed = catalog.access.tls_version;
            if let Err(error) = self.reload() {
                tracing::error!("{} keeps the certificates that it had: {error}", self.member);
            }
        }
        self
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.keys.read().as_ref().is_some_and(|keys| keys.labelled.contains_key(&label.to_ascii_lowercase()))
    }

    /// An acceptor for one HTTPS socket. It requests no client certificate. `None` without `[tls]`.
    pub fn https_acceptor(&self) -> Option<tokio_rustls::TlsAcceptor> {
        Some(self.server_config("", CipherSpec::Any, false)?.into())
    }

    /// The settings for an outbound channel to a partner with any name in `host`. `None` unless `[tls]` has a `ca`.
    pub fn client_config(
        &self,
        label: &str,
        ciphers: CipherSpec,
        host: Vec<ServerName<'static>>,
    ) -> Option<ClientConfig> {
        let keys = self.keys.read();
        let keys = keys.as_ref()?;
        let identity = keys.labelled.get(&label.to_ascii_lowercase()).unwrap_or(&keys.usual).clone();
        let check = Arc::new(ServerCheck { trust: keys.trust.clone()?, host });
        let builder = ClientConfig::builder_with_provider(ciphers.provider());
        let builder = builder.with_protocol_versions(&ciphers.versions()).ok()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(check);
        Some(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
    }

    /// The settings for one handshake. An unknown label gives the member's usual certificate. `None` without `[tls]`.
    pub fn server_config(&self, label: &str, ciphers: CipherSpec, asks_client: bool) -> Option<Arc<ServerConfig>> {
        let keys = self.keys.read();
        let keys = keys.as_ref()?;
        let identity = keys.labelled.get(&label.to_ascii_lowercase()).unwrap_or(&keys.usual).clone();
        let builder = ServerConfig::builder_with_provider(ciphers.provider());
        let builder = builder.with_protocol_versions(&ciphers.versions()).ok()?;
        let builder = builder.with_client_cert_verifier(match keys.trust.clone().filter(|_| asks_client) {
            Some(trust) => trust,
            None => WebPkiClientVerifier::no_client_auth(),
        });
        let mut config = builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
        // Disable session resumption, which would skip the check of a certificate that has since been revoked.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Some(Arc::new(config))
    }
}

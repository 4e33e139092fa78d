//! Certificate verification.
//!
//! webpki verifies chains. It rejects two kinds of certificate that are common with MQ, so they are verified here: a
//! certificate that is itself in the trusted file, and an X.509 version 1 certificate (as `openssl x509 -req` makes)
//! that is signed directly by a trusted CA.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
    UnixTime,
};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, RootCertStore, SignatureScheme};
use webpki::RawPublicKeyEntity;
use x509_parser::prelude::{CertificateRevocationList, FromDer, X509Certificate, X509Version};

use crate::CipherSpec;
use crate::pem::{self, FileError, unusable};

static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> =
    LazyLock::new(|| CipherSpec::Any.provider().signature_verification_algorithms);

/// The issuer and serial number of each revoked certificate.
type Revoked = HashSet<(Vec<u8>, Vec<u8>)>;

/// The trusted certificates from one file. As a server's verifier it asks each client for a certificate, and refuses an
/// untrusted one, but accepts a client that sends none.
#[derive(Debug)]
pub struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    authorities: Arc<RootCertStore>,
    subjects: Vec<DistinguishedName>,
    revoked: Revoked,
}

impl Trust {
    /// Reads a file of trusted certificates, and perhaps one of revocation lists.
    pub fn load(path: &Path, revocations: Option<&Path>) -> Result<Self, FileError> {
        let trust = Self::of(path, pem::sections(path, "certificate")?)?;
        Ok(Self { revoked: revocations.map(read_revocations).transpose()?.unwrap_or_default(), ..trust })
    }

    /// Trusts some certificates, which are from the file at `path`.
    pub fn of(path: &Path, certificates: Vec<CertificateDer<'static>>) -> Result<Self, FileError> {
        let (mut authorities, mut subjects) = (RootCertStore::empty(), Vec::new());
        for certificate in &certificates {
            let parsed = pem::parse(path, certificate)?;
            let name = if may_sign(&parsed) { parsed.subject() } else { parsed.issuer() };
            subjects.push(name.as_raw().to_vec().into());
            if may_sign(&parsed) {
                authorities.add(certificate.clone()).map_err(|error| unusable(path, error))?;
            }
        }
        Ok(Self { certificates, authorities: Arc::new(authorities), subjects, revoked: Revoked::new() })
    }

    /// Checks revocation, then accepts the chain if webpki did (`by_webpki`) or if it is one of the two special cases.
    fn verify(
        &self,
        end: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        by_webpki: Result<(), Error>,
    ) -> Result<(), Error> {
        for certificate in intermediates.iter().chain([end]) {
            let parsed = parse(certificate)?;
            if self.revoked.contains(&(parsed.issuer().as_raw().to_vec(), parsed.raw_serial().to_vec())) {
                return Err(CertificateError::Revoked.into());
            }
        }
        let Err(refusal) = by_webpki else { return Ok(()) };
        let parsed = parse(end)?;
        let (validity, now) = (parsed.validity(), now.as_secs() as i64);
        let is_first_version = parsed.version() == X509Version::V1;
        if !(self.certificates.iter().any(|trusted| trusted == end) || is_first_version && self.has_signed(&parsed)) {
            Err(if is_first_version { CertificateError::UnknownIssuer.into() } else { refusal })
        } else if now < validity.not_before.timestamp() {
            Err(CertificateError::NotValidYet.into())
        } else if now > validity.not_after.timestamp() {
            Err(CertificateError::Expired.into())
        } else {
            Ok(())
        }
    }

    fn has_signed(&self, certificate: &X509Certificate<'_>) -> bool {
        let (message, signature) = (certificate.tbs_certificate.as_ref(), &certificate.signature_value.data);
        self.certificates.iter().filter_map(|trusted| parse(trusted).ok()).any(|issuer| {
            issuer.subject().as_raw() == certificate.issuer().as_raw()
                && may_sign(&issuer)
                && matches!(issuer.name_constraints(), Ok(None))
                && is_signed_by(&issuer, ALGORITHMS.all, message, signature)
        })
    }
}

fn read_revocations(path: &Path) -> Result<Revoked, FileError> {
    let mut revoked = HashSet::new();
    for list in pem::sections::<CertificateRevocationListDer>(path, "revocation list")? {
        let (_, list) = CertificateRevocationList::from_der(&list).map_err(|error| unusable(path, error))?;
        let issuer = list.issuer().as_raw();
        revoked.extend(list.iter_revoked_certificates().map(|entry| (issuer.to_vec(), entry.raw_serial().to_vec())));
    }
    Ok(revoked)
}

fn parse<'a>(certificate: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    X509Certificate::from_der(certificate).map(|(_, parsed)| parsed).map_err(|_| CertificateError::BadEncoding.into())
}

/// A trusted certificate may sign others if it is marked as a CA, or is self-issued and has no basic constraints.
fn may_sign(certificate: &X509Certificate<'_>) -> bool {
    match certificate.basic_constraints() {
        Ok(Some(constraints)) => constraints.value.ca,
        Ok(None) => certificate.subject().as_raw() == certificate.issuer().as_raw(),
        Err(_) => false,
    }
}

fn is_signed_by(
    signer: &X509Certificate<'_>,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = SubjectPublicKeyInfoDer::from(signer.public_key().raw);
    let key = RawPublicKeyEntity::try_from(&key);
    key.is_ok_and(|key| algorithms.iter().any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok()))
}

/// The verifier methods that check the handshake signature, which proves that the peer has its certificate's private
/// key. They use the raw public key, because rustls's own check refuses a version 1 certificate.
macro_rules! proof_of_key {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let signer = parse(certificate)?;
            let fitting = ALGORITHMS.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
            let is_good = fitting.is_some_and(|(_, all)| is_signed_by(&signer, all, message, signed.signature()));
            is_good.then(HandshakeSignatureValid::assertion).ok_or(CertificateError::BadSignature.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature_with_raw_key(
                message,
                &parse(certificate)?.public_key().raw.into(),
                signed,
                &ALGORITHMS,
            )
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            ALGORITHMS.supported_schemes()
        }
    };
}

impl ClientCertVerifier for Trust {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.subjects
    }

    fn verify_client_cert(
        &self,
        end: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let provider = CipherSpec::Any.provider();
        let by_webpki = match WebPkiClientVerifier::builder_with_provider(self.authorities.clone(), provider).build() {
            Ok(verifier) => verifier.verify_client_cert(end, intermediates, now).map(drop),
            Err(_) => Err(CertificateError::UnknownIssuer.into()),
        };
        self.verify(end, intermediates, now, by_webpki).map(|()| ClientCertVerified::assertion())
    }

    proof_of_key!();
}

/// A client's verifier of server certificates. A certificate with subject alternative names must list the host. One
/// without any is accepted, because a queue manager's certificate often has none.
#[derive(Debug)]
pub struct ServerCheck {
    /// The certificates that the client trusts.
    pub trust: Arc<Trust>,
    /// The names of the host that the client connected to. The certificate need match only one.
    pub host: Vec<ServerName<'static>>,
}

impl ServerCertVerifier for ServerCheck {
    fn verify_server_cert(
        &self,
        end: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _channel: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let by_webpki = ParsedCertificate::try_from(end).and_then(|end| {
            verify_server_cert_signed_by_trust_anchor(&end, &self.trust.authorities, intermediates, now, ALGORITHMS.all)
        });
        self.trust.verify(end, intermediates, now, by_webpki)?;
        if !matches!(parse(end)?.subject_alternative_name(), Ok(None)) {
            let end = ParsedCertificate::try_from(end)?;
            let verdict = self.host.iter().map(|host| verify_server_name(&end, host)).reduce(|a, b| b.or(a));
            verdict.unwrap_or(Err(CertificateError::NotValidForName.into()))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    proof_of_key!();
}

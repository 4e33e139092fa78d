//! The client's key store: one file in PEM or PKCS#12, with the certificates to trust and perhaps the client's own.

use std::path::{Path, PathBuf};

use mqtls::{CipherSpec, FileError, Tls, Trust, unusable};
use p12_keystore::Pkcs12Archive;
use qproto::Failure;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};

use super::ini::Ini;
use super::{given, variable};
use crate::mq;

/// The most certificates that are presented together.
const MAX_CHAIN: usize = 10;

/// Where a key store is, and how to use it. Empty text is not given.
#[derive(Default)]
pub(crate) struct KeyStore {
    pub path: String,
    pub password: String,
    pub label: String,
}

struct Contents {
    certificates: Vec<CertificateDer<'static>>,
    /// Each with its label, if it has one.
    keys: Vec<(Option<String>, PrivateKeyDer<'static>)>,
}

impl KeyStore {
    /// Takes what the call has not given from the environment, or else from `mqclient.ini`.
    pub(super) fn completed(self, ini: &Ini) -> Self {
        let setting = |own: &str, name, key| {
            given(own).or_else(|| variable(name)).or_else(|| ini.text("SSL", key)).unwrap_or_default()
        };
        Self {
            path: setting(&self.path, "MQSSLKEYR", "SSLKeyRepository"),
            password: setting(&self.password, "MQKEYRPWD", "SSLKeyRepositoryPassword"),
            label: setting(&self.label, "MQCERTLABL", "CertificateLabel"),
        }
    }

    /// The TLS settings of a channel, which may name a certificate of its own.
    pub(super) fn open(&self, cipher_spec: CipherSpec, channel_label: &str) -> Result<Tls, Failure> {
        let failure = |detail: String| Failure::new(mq::MQRC_KEY_REPOSITORY_ERROR, detail);
        let path = self.file().map_err(failure)?;
        let label = given(channel_label).or_else(|| given(&self.label));
        let load = || {
            let Contents { certificates, keys } = self.read(&path)?;
            let identity =
                choose(&path, keys, label.as_deref())?.map(|key| certified(&path, &certificates, &key)).transpose()?;
            Ok(Tls::new(Trust::of(&path, certificates)?, identity, cipher_spec))
        };
        load().map_err(|error: FileError| failure(error.to_string()))
    }

    /// A name without a suffix means a `.kdb` to IBM's client. A converted store beside that serves in its place.
    fn file(&self) -> Result<PathBuf, String> {
        let stem = self.path.strip_suffix(".kdb").unwrap_or(&self.path);
        let named = Some(PathBuf::from(stem)).filter(|_| stem == self.path);
        let mut candidates = named.into_iter().chain(["p12", "pem"].map(|suffix| format!("{stem}.{suffix}").into()));
        match candidates.find(|path| path.is_file()) {
            _ if stem.is_empty() => Err("a channel with a CipherSpec needs a key store: set MQSSLKEYR".into()),
            Some(path) => Ok(path),
            None if Path::new(&format!("{stem}.kdb")).exists() => Err(format!(
                "{stem}.kdb is in IBM's own format. Convert it with IBM's `runmqakm -keydb -convert -db {stem}.kdb -stashed \
                 -new_db {stem}.p12 -new_format pkcs12 -new_pw PASSWORD`, and set MQKEYRPWD to that password. Or put the \
                 certificates in {stem}.pem"
            )),
            None => Err(format!("there is no key store {}, nor {stem}.p12 or {stem}.pem", self.path)),
        }
    }

    fn read(&self, path: &Path) -> Result<Contents, FileError> {
        let bytes = mqtls::read_file(path)?;
        let contents = if path
            .extension()
            .is_some_and(|suffix| suffix.eq_ignore_ascii_case("p12") || suffix.eq_ignore_ascii_case("pfx"))
        {
            let advice = "its password is wrong or missing (set MQKEYRPWD), or it is not in PKCS#12";
            let Pkcs12Archive { keys, certs, .. } = Pkcs12Archive::from_pkcs12(&bytes, &self.password)
                .map_err(|why| unusable(path, format_args!("{advice}: {why}")))?;
            let key = |der: &[u8]| PrivatePkcs8KeyDer::from(der.to_vec()).into();
            Contents {
                certificates: certs.iter().map(|bag| bag.cert.as_der().to_vec().into()).collect(),
                keys: keys.into_iter().map(|bag| (bag.friendly_name, key(bag.key.as_der()))).collect(),
            }
        } else {
            // The parser's own message would quote the file, which may be a private key.
            let damaged = |_| unusable(path, "it is damaged, or is not in PEM form");
            Contents {
                certificates: CertificateDer::pem_slice_iter(&bytes).collect::<Result<_, _>>().map_err(damaged)?,
                keys: PrivateKeyDer::pem_slice_iter(&bytes)
                    .map(|key| Ok((None, key?)))
                    .collect::<Result<_, _>>()
                    .map_err(damaged)?,
            }
        };
        if contents.certificates.is_empty() { Err(unusable(path, "it holds no certificate")) } else { Ok(contents) }
    }
}

/// The key to present: the one with the label, or the only one if no label tells it apart.
fn choose(
    path: &Path,
    mut keys: Vec<(Option<String>, PrivateKeyDer<'static>)>,
    label: Option<&str>,
) -> Result<Option<PrivateKeyDer<'static>>, FileError> {
    let labels: Vec<_> = keys.iter().filter_map(|(label, _)| label.clone()).collect();
    if let Some(label) = label.filter(|_| !labels.is_empty()) {
        keys.retain(|(own, _)| own.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(label)));
    } else if keys.is_empty() {
        return Ok(None);
    }
    match keys.pop() {
        Some((_, key)) if keys.is_empty() => Ok(Some(key)),
        _ => Err(unusable(path, format_args!("the certificate label must name one of its keys: {labels:?}"))),
    }
}

/// A key with its certificate, and with those of the store that have issued that.
fn certified(
    path: &Path,
    certificates: &[CertificateDer<'static>],
    key: &PrivateKeyDer<'_>,
) -> Result<rustls::sign::CertifiedKey, FileError> {
    let pair =
        |certificate: &CertificateDer<'static>| mqtls::certified_key((path, vec![certificate.clone()]), (path, key));
    let mut certified =
        certificates.iter().map(pair).reduce(Result::or).unwrap_or_else(|| Err(unusable(path, "it is empty")))?;
    let names_of = |certificate: &CertificateDer<'_>| mqtls::CertificateNames::of(certificate).unwrap_or_default();
    while let Some(issuer) =
        certified.cert.last().map(|last| names_of(last).issuer).filter(|_| certified.cert.len() < MAX_CHAIN)
    {
        // A subject starts with its serial number.
        let has_issued = |other: &&CertificateDer<'_>| names_of(other).subject.get(1..) == Some(&issuer[..]);
        let Some(next) = certificates.iter().filter(has_issued).find(|next| !certified.cert.contains(next)) else {
            break;
        };
        certified.cert.push(next.clone());
    }
    Ok(certified)
}

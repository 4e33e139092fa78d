//! Reads PEM files, with errors that name the file.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::prelude::{FromDer, X509Certificate};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// A file that can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use {}: {why}", path.display())]
pub struct FileError {
    path: PathBuf,
    why: String,
}

/// The error for a file, with the cause.
pub fn unusable(path: &Path, why: impl Display) -> FileError {
    FileError { path: path.to_owned(), why: why.to_string() }
}

/// Reads a file of settings or keys, which has a limited length.
pub fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unusable(path, error))? as u64 > MAX_FILE_BYTES {
        return Err(unusable(path, format!("it is longer than {} MB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Reads every PEM section of type `T`, of which there must be at least one. `what` names the type in errors.
pub(crate) fn sections<T: PemObject>(path: &Path, what: &str) -> Result<Vec<T>, FileError> {
    match T::pem_slice_iter(&read_file(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(sections) if !sections.is_empty() => Ok(sections),
        Ok(_) => Err(unusable(path, format!("it holds no {what} in PEM form"))),
        // The parser's error message would quote the file, which may be a private key.
        Err(_) => Err(unusable(path, format!("it is damaged, or is not a {what} in PEM form"))),
    }
}

pub(crate) fn parse<'a>(path: &Path, certificate: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, FileError> {
    let parsed = X509Certificate::from_der(certificate);
    parsed.map(|(_, parsed)| parsed).map_err(|error| unusable(path, format!("a certificate is damaged: {error}")))
}

/// Reads a certificate, followed by any intermediate ones, and its private key.
pub fn identity(certificate: &Path, key: &Path) -> Result<CertifiedKey, FileError> {
    let chain: Vec<CertificateDer> = sections(certificate, "certificate")?;
    let private: PrivateKeyDer = sections(key, "private key without a passphrase")?.swap_remove(0);
    certified_key((certificate, chain), (key, &private))
}

/// Pairs a private key with a chain that starts with its certificate. Each comes with the file that it is from.
pub fn certified_key(
    (certificate, chain): (&Path, Vec<CertificateDer<'static>>),
    (key, private): (&Path, &PrivateKeyDer<'_>),
) -> Result<CertifiedKey, FileError> {
    let signer = ring::sign::any_supported_type(private);
    let signer =
        signer.map_err(|_| unusable(key, "a key must be RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519"))?;
    let certified = parse(certificate, &chain[0])?.public_key().raw.to_vec();
    if signer.public_key().is_some_and(|public| *public != *certified) {
        return Err(unusable(key, format!("it is not the key of the first certificate in {}", certificate.display())));
    }
    Ok(CertifiedKey::new(chain, signer))
}

//! The keys of `[tls]`.

use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use super::ConfigError;
use super::checker::Checker;
use super::write::{Writer, path};

const MAX_LABEL_LENGTH: usize = 64;

/// The PEM files with which members serve TLS.
#[derive(Clone, Debug, PartialEq)]
pub struct TlsConfig {
    /// The certificate that a member presents unless CERTLABL picks another, and any intermediate ones after it.
    pub cert: PathBuf,
    pub key: PathBuf,
    /// The CA certificates that verify clients' certificates.
    pub ca: Option<PathBuf>,
    /// Revocation lists for clients' certificates.
    pub crl: Option<PathBuf>,
    /// The certificates that CERTLABL may name.
    pub labelled: Vec<LabelledCertificate>,
}

/// One `[[tls.certificate]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledCertificate {
    /// Its name in CERTLABL.
    pub label: String,
    /// The certificate, and any intermediate ones after it.
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table headed [tls]")]
pub(crate) struct TlsKeys {
    cert: Spanned<String>,
    key: Spanned<String>,
    ca: Option<Spanned<String>>,
    crl: Option<Spanned<String>>,
    #[serde(default)]
    certificate: Vec<CertificateKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table headed [[tls.certificate]]")]
struct CertificateKeys {
    label: Spanned<String>,
    cert: Spanned<String>,
    key: Spanned<String>,
}

impl Checker<'_> {
    pub(crate) fn tls(&self, keys: &TlsKeys) -> Result<TlsConfig, ConfigError> {
        let file = |given: &Spanned<String>| self.read(given, |path| self.path(path));
        let mut labelled: Vec<LabelledCertificate> = Vec::new();
        for entry in &keys.certificate {
            let label = self.read(&entry.label, |label| {
                if !(1..=MAX_LABEL_LENGTH).contains(&label.len()) {
                    Err(format!("a label must have 1 to {MAX_LABEL_LENGTH} characters"))
                } else if labelled.iter().any(|other| other.label.eq_ignore_ascii_case(label)) {
                    Err(format!("label {label:?} is listed twice"))
                } else {
                    Ok(label.clone())
                }
            })?;
            labelled.push(LabelledCertificate { label, cert: file(&entry.cert)?, key: file(&entry.key)? });
        }
        let crl = self.optional(&keys.crl, |path| match keys.ca {
            Some(_) => self.path(path),
            None => Err("crl needs ca, without which no client is asked for a certificate".to_owned()),
        })?;
        let ca = keys.ca.as_ref().map(file).transpose()?;
        Ok(TlsConfig { cert: file(&keys.cert)?, key: file(&keys.key)?, ca, crl, labelled })
    }
}

impl Writer {
    pub(crate) fn tls(&mut self, tls: &TlsConfig) {
        self.header("[tls]").key("cert", path(&tls.cert)).key("key", path(&tls.key));
        self.optional("ca", tls.ca.as_deref().map(path));
        self.optional("crl", tls.crl.as_deref().map(path));
        for entry in &tls.labelled {
            self.header("[[tls.certificate]]").key("label", &*entry.label);
            self.key("cert", path(&entry.cert)).key("key", path(&entry.key));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::Config;

    const TLS: &str = "[tls]\ncert = 'a.pem'\nkey = 'a.key'\n";
    const LABELLED: &str = "[[tls.certificate]]\nlabel = 'b'\ncert = 'b.pem'\nkey = 'b.key'\n";

    #[test]
    fn every_key_is_written_as_it_reads() {
        let text = format!("{TLS}ca = 'ca.pem'\ncrl = 'crl.pem'\n{LABELLED}");
        let config = Config::parse(&text, Path::new("/g")).unwrap();
        assert_eq!(config.tls.as_ref().unwrap().labelled[0].key, Path::new("/g/b.key"));
        assert_eq!(Config::parse(&config.to_toml(), Path::new("/elsewhere")).unwrap(), config);
    }

    #[test]
    fn a_bad_value_names_its_key() {
        let cases = [
            ("[tls]\ncert = 'a.pem'".to_owned(), "key"),
            (format!("{TLS}crl = 'crl.pem'"), "crl needs ca"),
            (format!("{TLS}{LABELLED}{LABELLED}"), "listed twice"),
        ];
        for (text, complaint) in cases {
            let message = Config::parse(&text, Path::new("/g")).unwrap_err().to_string();
            assert!(message.contains(complaint), "{message}");
        }
    }
}

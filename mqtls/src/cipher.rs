//! The values of SSLCIPH.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::{CipherSuite, ProtocolVersion, SupportedCipherSuite};

/// The cipher suites that a channel accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CipherSpec {
    /// Any suite of TLS 1.2 or 1.3.
    Any,
    /// Any suite of one TLS version.
    Version(ProtocolVersion),
    /// One specific suite.
    Suite(CipherSuite),
}

const NAMES: [(&str, CipherSpec); 12] = [
    ("ANY", CipherSpec::Any),
    ("ANY_TLS12_OR_HIGHER", CipherSpec::Any),
    ("ANY_TLS12", CipherSpec::Version(ProtocolVersion::TLSv1_2)),
    ("ANY_TLS13", CipherSpec::Version(ProtocolVersion::TLSv1_3)),
    ("ANY_TLS13_OR_HIGHER", CipherSpec::Version(ProtocolVersion::TLSv1_3)),
    ("TLS_AES_128_GCM_SHA256", CipherSpec::Suite(CipherSuite::TLS13_AES_128_GCM_SHA256)),
    ("TLS_AES_256_GCM_SHA384", CipherSpec::Suite(CipherSuite::TLS13_AES_256_GCM_SHA384)),
    ("TLS_CHACHA20_POLY1305_SHA256", CipherSpec::Suite(CipherSuite::TLS13_CHACHA20_POLY1305_SHA256)),
    ("ECDHE_ECDSA_AES_128_GCM_SHA256", CipherSpec::Suite(CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256)),
    ("ECDHE_ECDSA_AES_256_GCM_SHA384", CipherSpec::Suite(CipherSuite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384)),
    ("ECDHE_RSA_AES_128_GCM_SHA256", CipherSpec::Suite(CipherSuite::TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256)),
    ("ECDHE_RSA_AES_256_GCM_SHA384", CipherSpec::Suite(CipherSuite::TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384)),
];

impl CipherSpec {
    /// Parses IBM's name for a CipherSpec, or z/OS's four hexadecimal digits. `None` if it is not supported.
    pub fn named(name: &str) -> Option<Self> {
        let code = u16::from_str_radix(name, 16).ok().filter(|_| name.len() == 4).map(|code| Self::Suite(code.into()));
        NAMES.iter().find(|(known, spec)| known.eq_ignore_ascii_case(name) || Some(*spec) == code).map(|(_, it)| *it)
    }

    /// IBM's name for a suite, or else the standard one.
    pub fn name_of(suite: CipherSuite) -> &'static str {
        let known = NAMES.iter().find(|(_, spec)| *spec == Self::Suite(suite)).map(|(name, _)| *name);
        known.or(suite.as_str()).unwrap_or_default()
    }

    /// Whether this CipherSpec accepts a session that uses `suite`.
    pub fn allows(self, suite: SupportedCipherSuite) -> bool {
        match self {
            Self::Any => true,
            Self::Version(version) => suite.version().version == version,
            Self::Suite(only) => suite.suite() == only,
        }
    }

    /// A crypto provider limited to the suites that this CipherSpec allows.
    pub fn provider(self) -> Arc<CryptoProvider> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which MQ's clients do not offer")]
        let mut provider = ring::default_provider();
        provider.cipher_suites.retain(|suite| self.allows(*suite));
        Arc::new(provider)
    }

    /// The TLS versions of the suites that this CipherSpec allows.
    pub fn versions(self) -> Vec<&'static rustls::SupportedProtocolVersion> {
        let mut versions: Vec<_> = self.provider().cipher_suites.iter().map(|suite| suite.version()).collect();
        versions.dedup();
        versions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_leaves_a_suite_and_a_code_means_its_name() {
        for (name, spec) in NAMES {
            assert_eq!(CipherSpec::named(&name.to_lowercase()), Some(spec));
            assert!(!spec.versions().is_empty(), "{name}");
        }
        assert_eq!(CipherSpec::named("C02F"), CipherSpec::named("ECDHE_RSA_AES_128_GCM_SHA256"));
        for lacking in ["", "TLS_RSA_WITH_AES_256_CBC_SHA256", "003D"] {
            assert_eq!(CipherSpec::named(lacking), None);
        }
    }
}

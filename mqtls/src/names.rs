//! Names in TLS: a certificate's distinguished names, and the channel name in SNI.

use x509_parser::prelude::{FromDer, X509Certificate, X509Name};

/// A distinguished name, as pairs of MQ's attribute keyword and a value. The most specific attribute comes first.
pub type Name = Vec<(String, String)>;

const CHANNEL_DOMAIN: &str = ".chl.mq.ibm.com";
const KEYWORDS: [(&str, &str); 16] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("2.5.4.12", "T"),
    ("2.5.4.17", "PC"),
    ("2.5.4.46", "DNQ"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.3", "MAIL"),
    ("0.9.2342.19200300.100.1.25", "DC"),
    ("1.2.840.113549.1.9.1", "MAIL"),
    ("1.2.840.113549.1.9.2", "UNSTRUCTUREDNAME"),
    ("1.2.840.113549.1.9.8", "UNSTRUCTUREDADDRESS"),
];

/// The subject and issuer of a certificate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CertificateNames {
    /// The subject, preceded by SERIALNUMBER, which in MQ means the certificate's serial number.
    pub subject: Name,
    /// Its issuer.
    pub issuer: Name,
}

impl CertificateNames {
    /// Reads a certificate in DER.
    pub fn of(certificate: &[u8]) -> Option<Self> {
        let (_, certificate) = X509Certificate::from_der(certificate).ok()?;
        let digits: Vec<_> = certificate.serial.to_bytes_be().iter().map(|byte| format!("{byte:02X}")).collect();
        let serial = ("SERIALNUMBER".to_owned(), digits.join(":"));
        Some(Self {
            subject: [vec![serial], parts(certificate.subject())].concat(),
            issuer: parts(certificate.issuer()),
        })
    }

    /// Formats a name as an SSLPEER pattern, without the serial number or any attribute that MQ has no keyword for.
    pub fn spell(name: &Name) -> String {
        let escaped = |c: char| if r#",;"*\"#.contains(c) { format!("\\{c}") } else { c.into() };
        let known = name.iter().filter(|(keyword, _)| KEYWORDS.iter().any(|(_, known)| known == keyword));
        let parts = known.map(|(keyword, text)| format!("{keyword}={}", text.chars().map(escaped).collect::<String>()));
        parts.collect::<Vec<_>>().join(",").replace(char::is_control, "*")
    }
}

fn parts(name: &X509Name<'_>) -> Name {
    let parts = name.iter_attributes().map(|part| {
        let id = part.attr_type().to_id_string();
        let keyword = KEYWORDS.iter().find(|(known, _)| *known == id).map(|(_, keyword)| (*keyword).to_owned());
        // An attribute in an unusual encoding is kept, because attributes of one type are matched by position.
        let text = part.as_str().map_or_else(|_| String::from_utf8_lossy(part.as_slice()).into(), str::to_owned);
        (keyword.unwrap_or(id), text)
    });
    let mut parts: Name = parts.collect();
    parts.reverse();
    parts
}

/// The SNI server name by which a client names its channel in the TLS ClientHello.
pub fn server_name_of(channel: &str) -> String {
    let spell = |byte: u8| match byte {
        b'A'..=b'Z' | b'0'..=b'9' => char::from(byte.to_ascii_lowercase()).to_string(),
        _ => format!("{byte:02x}-"),
    };
    channel.bytes().map(spell).chain([CHANNEL_DOMAIN.to_owned()]).collect()
}

/// The channel that an SNI server name encodes, if it has that form.
pub fn channel_of(server_name: &str) -> Option<String> {
    let mut channel = String::new();
    let mut rest = server_name.strip_suffix(CHANNEL_DOMAIN).filter(|name| name.is_ascii())?;
    while !rest.is_empty() {
        let is_escape = rest.as_bytes().get(2) == Some(&b'-');
        let byte =
            if is_escape { u8::from_str_radix(&rest[..2], 16).ok()? } else { rest.as_bytes()[0].to_ascii_uppercase() };
        channel.push(byte.into());
        rest = &rest[if is_escape { 3 } else { 1 }..];
    }
    Some(channel)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_channel_is_spelt_as_in_ibms_manual() {
        assert_eq!(super::server_name_of("TO.QMGR1"), "to2e-qmgr1.chl.mq.ibm.com");
        assert_eq!(super::server_name_of("to.Q"), "74-6f-2e-q.chl.mq.ibm.com");
        for channel in ["TO.QMGR1", "to.Q", "2E.2E_"] {
            assert_eq!(super::channel_of(&super::server_name_of(channel)).as_deref(), Some(channel));
        }
    }
}

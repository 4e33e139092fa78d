//! TLS, on channels and queue managers.

use crate::attribute::vocabulary::*;

/// The CipherSpecs that a member offers, by name and by z/OS's code, and the blank that means no TLS.
#[rustfmt::skip]
const CIPHER_SPECS: &[&str] = &[
    "", "ANY", "ANY_TLS12", "ANY_TLS12_OR_HIGHER", "ANY_TLS13", "ANY_TLS13_OR_HIGHER",
    "TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256", "1301", "1302", "1303",
    "ECDHE_ECDSA_AES_128_GCM_SHA256", "ECDHE_ECDSA_AES_256_GCM_SHA384", "C02B", "C02C",
    "ECDHE_RSA_AES_128_GCM_SHA256", "ECDHE_RSA_AES_256_GCM_SHA384", "C02F", "C030",
];

const NO_CIPHER: Effect =
    Closed("that CipherSpec is not on offer, so the channel lets nobody in; try ANY_TLS12_OR_HIGHER");
const BEYOND_TLS: Effect = Closed("TLS here can't do that, so TLS channels let nobody in");
const NO_CRL_SERVERS: Effect =
    Closed("TLS channels let nobody in, unless [tls] in sysplex.toml has a crl to use instead");
const PEM_FILES: Effect = Recorded("certificates and keys are the PEM files of [tls] in sysplex.toml");

rows! {
    Sslciph: row(CHANNELS, Text(64), "").id(3544).unless(CIPHER_SPECS, NO_CIPHER).closes_channel();
    Sslpeer: row(PEERED, Text(1024), "").id(3545);
    Sslcauth: row(RESPONDING, Choice(&[("REQUIRED", 0), ("OPTIONAL", 1)]), "REQUIRED").id(1568);
    Certlabl: row(PEERED, Text(64), "").id(2121), row(QMGR, Text(64), "").id(2121);
    Certqsgl: row(QMGR, Text(64), "").id(2131);
    Sslkeyr: row(QMGR, Text(256), "").id(2049).unless(BLANK, PEM_FILES);
    Sslcrlnl: row(QMGR, Name(48), "").id(2050).unless(BLANK, NO_CRL_SERVERS);
    Sslcryp: row(QMGR, Text(256), "").id(2051).distributed().unless(BLANK, PEM_FILES);
    Sslfips: row(QMGR, NO_YES, "NO").id(92).unless(&["NO"], BEYOND_TLS);
    Sslrkeyc: row(QMGR, COUNT, "0").id(76).unless(&["0"], BEYOND_TLS);
    Ssltasks: row(QMGR, int(0, 9999), "0").id(69).is(TUNING);
    Suiteb: row(QMGR, List(&SUITE_B), "NONE").id(247).distributed().unless(&["NONE", ""], BEYOND_TLS);
    Certvpol: row(QMGR, Choice(&[("ANY", 0), ("RFC5280", 1), ("NONE", 2)]), "ANY").id(252).distributed()
        .unless(&["ANY"], Recorded("certificates are always judged in the one way"));
    Keyrpwd: row(QMGR, Text(1024), "").id(2055).distributed().unless(BLANK, NO_SECRETS).secret();
    Initkey: row(QMGR, Text(256), "").id(2054).distributed().unless(BLANK, NO_SECRETS).secret();
}

//! TLS as MQ channels use it, for both ends: CipherSpecs, PEM files, and whom to trust. Knows nothing of sockets.

mod cipher;
mod clear_text;
mod client;
mod names;
mod pem;
mod trust;

pub use cipher::CipherSpec;
pub use clear_text::{ALLOW_CLEAR_TEXT, is_loopback};
pub use client::Tls;
pub use names::{CertificateNames, Name, channel_of, server_name_of};
pub use pem::{FileError, certified_key, identity, read_file, unusable};
pub use trust::{ServerCheck, Trust};

//! Operator access, which no definition or rule can block.
//!
//! The operator is whoever can read a key file in the data directory, and so could read the messages there too. The key
//! is accepted only from the member's own host, so it never crosses a network.

use std::io;
use std::path::PathBuf;

use qconfig::Config;
use qstore::{Error, key_file};
use sha2::{Digest, Sha256};

use super::Denial;

/// The operator's channel, which has no definition.
pub const CHANNEL: &str = "QSG.OPERATOR";
/// The user to give with the key.
pub const USER: &str = "*operator";

const FILE_NAME: &str = "operator.key";

/// Where the key is.
pub fn key_file(config: &Config) -> PathBuf {
    config.data.join(FILE_NAME)
}

/// The key, which is the password on [`CHANNEL`].
pub fn read_key(config: &Config) -> io::Result<String> {
    key_file::read(&key_file(config))
}

/// Makes the key, if there is none.
pub(crate) fn make_key(config: &Config) -> Result<(), Error> {
    let path = key_file(config);
    match key_file::read_or_make(&path) {
        // If the file exists but is another user's, the member still starts, and only the operator can't connect.
        Err(cause) if !path.exists() => Err(Error::Directory { path, cause }),
        _ => Ok(()),
    }
}

/// Checks the operator's key. The file is read each time, so a new key needs no restart.
pub(super) fn check_key(config: &Config, credentials: Option<(&str, &str)>) -> Result<(), Denial> {
    let denial =
        |why: String| Denial::new(why, format!("run `qsg` as a user who can read {}", key_file(config).display()));
    let key = read_key(config).map_err(|error| denial(format!("the operator's key can't be read: {error}")))?;
    // Digests are compared, so the time taken says nothing of the key.
    let is_right = credentials.is_some_and(|(_, given)| Sha256::digest(given) == Sha256::digest(&key));
    if is_right { Ok(()) } else { Err(denial("it did not give the operator's key".into())) }
}

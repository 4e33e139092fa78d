//! The version byte with which each of the engine's formats starts.

use bytes::Buf;

/// Why bytes with a valid checksum can't be decoded. The message is worded to follow the name of what was read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownFormat {
    #[error("has format version {0}, which needs a newer release")]
    Newer(u8),
    #[error("is in a format that this release does not know")]
    Malformed,
}

impl From<bytes::TryGetError> for UnknownFormat {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Malformed
    }
}

pub fn take_version(bytes: &mut impl Buf, known: u8) -> Result<(), UnknownFormat> {
    match bytes.try_get_u8()? {
        version if version == known => Ok(()),
        version if version > known => Err(UnknownFormat::Newer(version)),
        _ => Err(UnknownFormat::Malformed),
    }
}

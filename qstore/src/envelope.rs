//! A file of JSON with a format version and a checksum, which is replaced as a whole.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::Error;

/// What is in the file. The checksum is of the manifest's text as it stands there.
#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: u32,
    sha256: String,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

fn checksum(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// Writes the file durably. A crash leaves the old one or the new.
pub(crate) fn write(path: &Path, format: u32, content: &impl Serialize) -> Result<(), Error> {
    let draft = path.with_extension("draft");
    let write = || {
        let manifest = RawValue::from_string(serde_json::to_string_pretty(content)?)?;
        let envelope = Envelope { format, sha256: checksum(manifest.get()), manifest: &manifest };
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&serde_json::to_vec(&envelope)?)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(path.parent().unwrap_or(path))?.sync_all()
    };
    write().map_err(|cause| Error::Directory { path: path.to_owned(), cause })
}

/// Verifies the text of the file at `path`, whose format may be no newer than `known`.
pub(crate) fn open<T: DeserializeOwned>(path: &Path, known: u32, text: &[u8]) -> Result<T, Error> {
    let refused = |why: &str| Error::Refused(format!("{} {why}", path.display()));
    let format = serde_json::from_slice::<serde_json::Value>(text).ok().and_then(|file| file["format"].as_u64());
    if let Some(format) = format.filter(|&format| format > known.into()) {
        return Err(refused(&format!("has format version {format}, which needs a newer release")));
    }
    let envelope = serde_json::from_slice::<Envelope<'_>>(text).ok();
    let sound = envelope.filter(|envelope| envelope.sha256 == checksum(envelope.manifest.get()));
    sound.and_then(|envelope| serde_json::from_str(envelope.manifest.get()).ok()).ok_or_else(|| refused("is damaged"))
}

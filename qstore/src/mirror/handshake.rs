//! The handshake between the sites: each sends its protocol version, and a Noise handshake proves that both know the
//! secret. Noise only authenticates here: it is TLS that protects the frames which follow.
//!
//! The sender speaks first, so a client without the secret learns nothing, and can send only a short frame.

use std::time::Duration;

use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use snow::{Builder, HandshakeState};

use super::Error;
use super::wire::{FrameReader, FrameWriter};

const MAGIC: &[u8; 8] = b"QSG MIRR";
const VERSION: u32 = 2;
const NOISE: &str = "Noise_NNpsk0_25519_ChaChaPoly_SHA256";
const MAX_FRAME_BYTES: usize = 4 << 10;
/// The time for a whole handshake, from the first packet on.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

/// Which group a mirror is of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub group: String,
    pub uid: String,
}

impl From<snow::Error> for Error {
    fn from(_: snow::Error) -> Self {
        Self::Refused("the two sites do not have the same secret".into())
    }
}

/// The sender's side of the handshake. If no secret is configured, `secret` is empty.
pub(super) async fn initiate(
    reader: &mut FrameReader,
    writer: &mut FrameWriter,
    secret: &str,
    identity: Identity,
) -> Result<(), Error> {
    let theirs = exchange_versions(reader, writer).await?;
    let (mut noise, mut buffer) =
        (noise(secret, [VERSION, theirs], |builder| builder.build_initiator())?, [0; MAX_FRAME_BYTES]);
    let length = noise.write_message(&[], &mut buffer)?;
    writer.write(&(), &buffer[..length]).await?;
    noise.read_message(&next_message(reader).await?, &mut buffer)?;
    // The first message could be replayed. This one can't, as its key depends on the mirror's answer.
    let identity = serde_json::json!(identity).to_string();
    let length = noise.into_transport_mode()?.write_message(identity.as_bytes(), &mut buffer)?;
    Ok(writer.write(&(), &buffer[..length]).await?)
}

/// The mirror's side. Returns the sender's group.
pub(super) async fn respond(
    reader: &mut FrameReader,
    writer: &mut FrameWriter,
    secret: &str,
) -> Result<Identity, Error> {
    let theirs = exchange_versions(reader, writer).await?;
    let (mut noise, mut buffer) =
        (noise(secret, [theirs, VERSION], |builder| builder.build_responder())?, [0; MAX_FRAME_BYTES]);
    let first = next_message(reader).await?;
    let answer = noise.read_message(&first, &mut buffer).and_then(|_| noise.write_message(&[], &mut buffer));
    // An empty answer tells the sender that its secret is wrong.
    writer.write(&(), &buffer[..*answer.as_ref().unwrap_or(&0)]).await?;
    answer?;
    let length = noise.into_transport_mode()?.read_message(&next_message(reader).await?, &mut buffer)?;
    Ok(serde_json::from_slice(&buffer[..length]).map_err(std::io::Error::from)?)
}

/// Sends this site's version, and returns the other's.
async fn exchange_versions(reader: &mut FrameReader, writer: &mut FrameWriter) -> Result<u32, Error> {
    writer.send(&[&MAGIC[..], &VERSION.to_be_bytes()].concat()).await?;
    if reader.take(MAGIC.len(), TIMEOUT).await? != MAGIC[..] {
        return Err(Error::Refused("it does not speak the mirror's protocol, or only one site uses TLS".into()));
    }
    // A later release speaks the earlier of the two versions.
    match reader.take(4, TIMEOUT).await?.get_u32() {
        version @ VERSION.. => Ok(version),
        version => Err(Error::Refused(format!(
            "it speaks version {version} of the mirror's protocol, not {VERSION}: upgrade it"
        ))),
    }
}

/// `versions` are the sender's and the mirror's. As the prologue they are authenticated, which prevents a downgrade.
fn noise(
    secret: &str,
    versions: [u32; 2],
    build: fn(Builder<'_>) -> Result<HandshakeState, snow::Error>,
) -> Result<HandshakeState, snow::Error> {
    let (key, prologue) = (Sha256::digest(secret).into(), versions.map(u32::to_be_bytes));
    build(Builder::new(NOISE.parse()?).psk(0, &key)?.prologue(prologue.as_flattened())?)
}

async fn next_message(reader: &mut FrameReader) -> Result<Bytes, Error> {
    Ok(reader.read::<()>(MAX_FRAME_BYTES, TIMEOUT).await?.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mirror::wire::split;

    #[tokio::test]
    async fn a_first_message_that_is_replayed_admits_nobody() {
        let (near, far) = tokio::io::duplex(MAX_FRAME_BYTES);
        let ((mut reader, mut writer), (mut far_reader, mut far_writer)) =
            (split(Box::new(near)), split(Box::new(far)));
        let mut captured = [0; 48];
        noise("secret", [VERSION; 2], |builder| builder.build_initiator())
            .unwrap()
            .write_message(&[], &mut captured)
            .unwrap();

        let replay = async {
            exchange_versions(&mut reader, &mut writer).await.unwrap();
            writer.write(&(), &captured).await.unwrap();
            assert!(!next_message(&mut reader).await.unwrap().is_empty());
            writer.write(&(), &captured).await.unwrap();
        };
        let (admitted, ()) = tokio::join!(respond(&mut far_reader, &mut far_writer, "secret"), replay);
        assert_eq!(admitted.unwrap_err().to_string(), "the two sites do not have the same secret");
    }
}

//! The handshake between the sites: each sends its protocol version, and proves that it knows the secret.
//!
//! The sender proves it first, so an unauthenticated client learns nothing, and can send only a short frame.

use std::time::Duration;

use bytes::Buf;
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::Error;
use super::wire::{FrameReader, FrameWriter};

const MAGIC: &[u8; 8] = b"QSG MIRR";
const VERSION: u32 = 1;
const NONCE_BYTES: usize = 32;
const MAX_FRAME_BYTES: usize = 4 << 10;
/// The time for a whole handshake, from the first packet on.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

/// Which group a mirror is of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub group: String,
    pub uid: String,
}

#[derive(Serialize, Deserialize)]
struct Hello {
    identity: Identity,
    proof: String,
}

/// The HMAC key and input: both sites' versions and nonces, the sender's first. This prevents a version downgrade.
struct Challenge {
    key: hmac::Key,
    offers: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Sender = 1,
    Mirror = 2,
}

impl Challenge {
    async fn exchange(
        reader: &mut FrameReader,
        writer: &mut FrameWriter,
        secret: &str,
        own: Role,
    ) -> Result<Self, Error> {
        let ours = [&VERSION.to_be_bytes()[..], &rand::random::<[u8; NONCE_BYTES]>()].concat();
        writer.send(&[&MAGIC[..], &ours].concat()).await?;
        if reader.take(MAGIC.len(), TIMEOUT).await? != MAGIC[..] {
            return Err(Error::Refused("it does not speak the mirror's protocol, or only one site uses TLS".into()));
        }
        let version = reader.take(4, TIMEOUT).await?.get_u32();
        // A later release speaks the earlier of the two versions.
        if version < VERSION {
            return Err(Error::Refused(format!("it speaks version {version} of the mirror's protocol, not {VERSION}")));
        }
        let theirs = [&version.to_be_bytes()[..], &reader.take(NONCE_BYTES, TIMEOUT).await?].concat();
        let offers = if own == Role::Sender { [ours, theirs] } else { [theirs, ours] }.concat();
        Ok(Self { key: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), offers })
    }

    fn text(&self, role: Role) -> Vec<u8> {
        [&[role as u8], &self.offers[..]].concat()
    }

    fn prove(&self, role: Role) -> String {
        hex::encode(hmac::sign(&self.key, &self.text(role)))
    }

    fn check(&self, role: Role, proof: &str) -> Result<(), Error> {
        let is_proven = hex::decode(proof).is_ok_and(|tag| hmac::verify(&self.key, &self.text(role), &tag).is_ok());
        is_proven.then_some(()).ok_or_else(|| Error::Refused("the two sites do not have the same secret".into()))
    }
}

/// The sender's side of the handshake. If no secret is configured, `secret` is empty.
pub(super) async fn greet(
    reader: &mut FrameReader,
    writer: &mut FrameWriter,
    secret: &str,
    identity: Identity,
) -> Result<(), Error> {
    let challenge = Challenge::exchange(reader, writer, secret, Role::Sender).await?;
    writer.write(&Hello { identity, proof: challenge.prove(Role::Sender) }, &[]).await?;
    let (proof, _): (Option<String>, _) = reader.read(MAX_FRAME_BYTES, TIMEOUT).await?;
    challenge.check(Role::Mirror, &proof.unwrap_or_default())
}

/// The mirror's side. Returns the sender's group.
pub(super) async fn admit(reader: &mut FrameReader, writer: &mut FrameWriter, secret: &str) -> Result<Identity, Error> {
    let challenge = Challenge::exchange(reader, writer, secret, Role::Mirror).await?;
    let (hello, _): (Hello, _) = reader.read(MAX_FRAME_BYTES, TIMEOUT).await?;
    let checked = challenge.check(Role::Sender, &hello.proof);
    writer.write(&checked.is_ok().then(|| challenge.prove(Role::Mirror)), &[]).await?;
    checked.map(|()| hello.identity)
}

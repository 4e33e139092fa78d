//! Frames between the sites: the lengths of a head and of its data, a checksum of both, the head in JSON, and the data.
//!
//! Time limits are on silence, not on a whole frame, so a slow link is only slow.

use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf, WriteHalf};
use tokio::time::timeout;

/// The most in a frame's head and data together: room for a backup's largest item, or for all the definitions.
pub(super) const MAX_FRAME_BYTES: usize = 256 << 20;
const PREFIX_BYTES: usize = 12;
const BUFFER_BYTES: usize = 64 << 10;
/// How long a write may make no progress.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

/// A TCP connection, with TLS or without.
pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Socket for T {}

pub(super) struct FrameReader(BufReader<ReadHalf<Box<dyn Socket>>>);

pub(super) struct FrameWriter(WriteHalf<Box<dyn Socket>>);

pub(super) fn split(socket: Box<dyn Socket>) -> (FrameReader, FrameWriter) {
    let (reader, writer) = tokio::io::split(socket);
    (FrameReader(BufReader::with_capacity(BUFFER_BYTES, reader)), FrameWriter(writer))
}

pub(super) fn silent(time_limit: Duration) -> io::Error {
    io::Error::new(ErrorKind::TimedOut, format!("no answer came within {} s", time_limit.as_secs()))
}

fn check_length(length: usize, most: usize) -> io::Result<()> {
    let too_long = || io::Error::new(ErrorKind::InvalidData, format!("a frame of {length} bytes is over {most}"));
    (length <= most).then_some(()).ok_or_else(too_long)
}

impl FrameReader {
    /// The next frame, which may have up to `most` bytes.
    pub async fn read<T: DeserializeOwned>(&mut self, most: usize, time_limit: Duration) -> io::Result<(T, Bytes)> {
        self.read_sized::<T>(most, time_limit).await.map(|(frame, _)| frame)
    }

    /// Like [`read`](Self::read), and also returns the length of the head and data together.
    pub async fn read_sized<T: DeserializeOwned>(
        &mut self,
        most: usize,
        time_limit: Duration,
    ) -> io::Result<((T, Bytes), usize)> {
        let mut prefix = self.take(PREFIX_BYTES, time_limit).await?;
        let (head, data, checksum) = (prefix.get_u32() as usize, prefix.get_u32() as usize, prefix.get_u32());
        check_length(head + data, most)?;
        let mut bytes = self.take(head + data, time_limit).await?;
        if crc32c::crc32c(&bytes) != checksum {
            return Err(io::Error::new(ErrorKind::InvalidData, "a frame was damaged on its way"));
        }
        let unknown = |error| io::Error::new(ErrorKind::InvalidData, format!("a frame is not understood: {error}"));
        Ok(((serde_json::from_slice(&bytes.split_to(head)).map_err(unknown)?, bytes), head + data))
    }

    pub async fn take(&mut self, length: usize, time_limit: Duration) -> io::Result<Bytes> {
        let (mut bytes, mut filled) = (vec![0; length], 0);
        while filled < length {
            match timeout(time_limit, self.0.read(&mut bytes[filled..])).await.map_err(|_| silent(time_limit))?? {
                0 => return Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection was closed")),
                read => filled += read,
            }
        }
        Ok(bytes.into())
    }

    /// Waits for the other site to close the connection. Closing first could discard the last reply.
    pub async fn linger(&mut self, time_limit: Duration) {
        let _ = timeout(time_limit, tokio::io::copy(&mut self.0, &mut tokio::io::sink())).await;
    }
}

/// Adds a frame, less its data, to `out`.
fn encode(out: &mut Vec<u8>, head: &impl Serialize, data: &[u8]) -> io::Result<()> {
    let head = serde_json::to_vec(head)?;
    check_length(head.len() + data.len(), MAX_FRAME_BYTES)?;
    out.put_u32(head.len() as u32);
    out.put_u32(data.len() as u32);
    out.put_u32(crc32c::crc32c_append(crc32c::crc32c(&head), data));
    out.put_slice(&head);
    Ok(())
}

impl FrameWriter {
    pub async fn write(&mut self, head: &impl Serialize, data: &[u8]) -> io::Result<()> {
        // A small frame goes as one packet.
        let (mut first, (near, far)) = (Vec::new(), data.split_at(data.len().min(BUFFER_BYTES)));
        encode(&mut first, head, data)?;
        first.put_slice(near);
        self.send(&first).await?;
        self.send(far).await
    }

    /// Writes frames that have no data.
    pub async fn write_all(&mut self, heads: &[impl Serialize]) -> io::Result<()> {
        let mut frames = Vec::new();
        heads.iter().try_for_each(|head| encode(&mut frames, head, &[]))?;
        self.send(&frames).await
    }

    pub async fn send(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match timeout(WRITE_TIMEOUT, self.0.write(bytes)).await.map_err(|_| silent(WRITE_TIMEOUT))?? {
                0 => return Err(ErrorKind::WriteZero.into()),
                written => bytes.advance(written),
            }
        }
        timeout(WRITE_TIMEOUT, self.0.flush()).await.map_err(|_| silent(WRITE_TIMEOUT))?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_head_counts_towards_the_size_of_its_frame() {
        let (near, far) = tokio::io::duplex(BUFFER_BYTES);
        let ((_, mut writer), (mut reader, _)) = (split(Box::new(near)), split(Box::new(far)));
        for _ in 0..2 {
            writer.write(&"head", b"data").await.unwrap();
        }
        let ((head, data), size) = reader.read_sized::<String>(10, WRITE_TIMEOUT).await.unwrap();
        assert_eq!((head.as_str(), &data[..], size), ("head", &b"data"[..], 10));
        assert!(reader.read::<String>(9, WRITE_TIMEOUT).await.is_err());
    }
}

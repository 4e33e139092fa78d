//! A client's socket, with or without TLS. Both come to the same ports, and the first byte tells them apart.

use std::io;
use std::net::SocketAddr;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::member::{Member, Port};
use crate::security::{self, TlsSession};

/// A TLS handshake starts with this byte, and no segment does.
const TLS_HANDSHAKE: u8 = 0x16;

pub(super) type Reader = Box<dyn AsyncRead + Send + Unpin>;
/// A TLS writer buffers, so callers must flush.
pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) struct Transport {
    pub reader: Reader,
    pub writer: Writer,
    pub tls: Option<TlsSession>,
    /// Whether the client is on the member's own host.
    pub is_local: bool,
    /// Whether the member has too few file descriptors left to keep this socket.
    pub exceeds_fd_limit: bool,
}

impl Transport {
    /// Waits for the client's first byte, and carries out the TLS handshake if that begins one.
    pub async fn open(member: &Member, port: Port, stream: TcpStream, peer: SocketAddr) -> io::Result<Self> {
        // A failure means that the socket is broken, which the first read will report.
        let _ = stream.set_nodelay(true);
        let (is_local, mut first) = (security::is_local(&stream, peer), [0]);
        let exceeds_fd_limit = qstore::open_files::exceeds_fd_limit(&stream);
        stream.peek(&mut first).await?;
        if first != [TLS_HANDSHAKE] {
            let (reader, writer) = stream.into_split();
            return Ok(Self {
                reader: Box::new(reader),
                writer: Box::new(writer),
                tls: None,
                is_local,
                exceeds_fd_limit,
            });
        }
        let accepted = security::accept_tls(&member.security, port == Port::Group, stream).await;
        let (stream, session) = accepted
            .inspect_err(|error| tracing::warn!(%peer, "refused a client: its TLS handshake failed: {error}"))?;
        let (reader, writer) = tokio::io::split(stream);
        Ok(Self { reader: Box::new(reader), writer: Box::new(writer), tls: Some(session), is_local, exceeds_fd_limit })
    }
}

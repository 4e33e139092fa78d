//! An inbound channel's socket, with or without TLS. Both come to the same ports, and the first byte tells them apart.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::member::{Member, Port};
use crate::security::{self, TlsSession};

/// A TLS handshake starts with this byte, and no segment or HTTP request does.
pub(super) const TLS_HANDSHAKE: u8 = 0x16;

/// A host that has vanished is noticed after two minutes, even if its client answers no heartbeats.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(10)).with_retries(6);

pub(super) type Reader = Box<dyn AsyncRead + Send + Unpin>;
/// A TLS writer buffers, so callers must flush.
pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub(crate) struct Transport {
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
        let _ = SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE);
        let is_local = security::is_local(&stream, peer);
        let exceeds_fd_limit = qstore::open_files::exceeds_fd_limit(&stream);
        let mut first = [0];
        stream.peek(&mut first).await?;
        let (reader, writer, tls): (Reader, Writer, _) = if first == [TLS_HANDSHAKE] {
            let accepted = security::accept_tls(&member.security, port == Port::Group, stream).await;
            let (stream, session) = accepted
                .inspect_err(|error| tracing::warn!(%peer, "refused a client: its TLS handshake failed: {error}"))?;
            let (reader, writer) = tokio::io::split(stream);
            (Box::new(reader), Box::new(writer), Some(session))
        } else {
            let (reader, writer) = stream.into_split();
            (Box::new(reader), Box::new(writer), None)
        };
        Ok(Self { reader, writer, tls, is_local, exceeds_fd_limit })
    }
}

//! Accepts HTTP connections, and limits their number and the time and size of their headers.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use qstore::open_files;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::socket::Socket;
use super::{Web, bodies};
use crate::security::{PendingSocket, PendingSockets};

/// The most connections at once. Further ones are closed at once.
const MAX_CONNECTIONS: usize = 2048;
/// The most connections that have yet to send a request. A further one evicts an old one.
const MAX_SILENT_CONNECTIONS: usize = 1024;
/// A TLS handshake starts with this byte, and no request does.
const TLS_HANDSHAKE: u8 = 0x16;
/// How long a connection may take over a request's headers, or lie idle before them.
const HEADER_TIME: Duration = Duration::from_secs(30);
/// The most bytes in a request's line and headers.
const MAX_HEADER_BYTES: usize = 128 << 10;

/// The connection that a request came on. Every request has one among its extensions.
#[derive(Clone)]
pub(crate) struct Peer {
    pub address: SocketAddr,
    pub is_tls: bool,
    flushed: Arc<Notify>,
}

impl Peer {
    /// Returns once all of the response so far has been written to the socket. Only for a response's body to await.
    pub async fn flushed(&self) {
        self.flushed.notified().await;
    }
}

pub(super) async fn accept(listener: TcpListener, web: Arc<Web>, router: Router) {
    let (places, pending_sockets) =
        (Arc::new(Semaphore::new(MAX_CONNECTIONS)), PendingSockets::new(MAX_SILENT_CONNECTIONS));
    loop {
        let (stream, address) = open_files::accept(&listener).await;
        if open_files::exceeds_fd_limit(&stream) {
            tracing::warn!(peer = %address, "refused an HTTP client: {}", open_files::TOO_MANY);
            continue;
        }
        let Ok(place) = places.clone().try_acquire_owned() else {
            tracing::warn!(peer = %address, "refused an HTTP client: there are {MAX_CONNECTIONS} already");
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (web, router, waiting) = (web.clone(), router.clone(), pending_sockets.enter(address.ip()));
        tokio::spawn(async move {
            let first_request = CancellationToken::new();
            tokio::select! {
                served = serve_socket(&web, stream, address, router, first_request.clone()) => if let Err(error) = served {
                    tracing::warn!(peer = %address, "refused an HTTP client: {error}");
                },
                () = until_evicted(waiting, &first_request) => {}
            }
            drop(place);
        });
    }
}

/// Returns only if the connection is evicted before its first request.
async fn until_evicted(waiting: PendingSocket, first_request: &CancellationToken) {
    if first_request.run_until_cancelled(waiting.lost()).await.is_none() {
        drop(waiting);
        std::future::pending().await
    }
}

/// Serves one connection. TLS is required except on loopback, or if the group has no `[tls]` and allows clear text.
async fn serve_socket(
    web: &Web,
    stream: TcpStream,
    address: SocketAddr,
    router: Router,
    first_request: CancellationToken,
) -> io::Result<()> {
    let mut first = [0];
    let Ok(Ok(1..)) = timeout(HEADER_TIME, stream.peek(&mut first)).await else { return Ok(()) };
    let peer = Peer { address, is_tls: first == [TLS_HANDSHAKE], flushed: Arc::default() };
    if peer.is_tls {
        let acceptor =
            web.tls_acceptor().ok_or_else(|| io::Error::other("it wants HTTPS, and sysplex.toml has no [tls]"))?;
        serve_connection(timeout(HEADER_TIME, acceptor.accept(stream)).await??, web, peer, router, first_request).await;
    } else if web.config.tls.is_none() && web.config.security.allow_clear_text
        || address.ip().to_canonical().is_loopback()
    {
        serve_connection(stream, web, peer, router, first_request).await;
    } else {
        return Err(io::Error::other("it must use HTTPS"));
    }
    Ok(())
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    web: &Web,
    peer: Peer,
    router: Router,
    first_request: CancellationToken,
) {
    let socket = TokioIo::new(Socket::new(stream, peer.flushed.clone()));
    let (address, router) = (peer.address, TowerToHyperService::new(router));
    let service = service_fn(move |mut request: Request<Incoming>| {
        first_request.cancel();
        request.extensions_mut().insert(peer.clone());
        let (request, room) = bodies::bound(web, request);
        router.call(request).inspect(|_| drop(room))
    });
    let mut http = http1::Builder::new();
    // Otherwise a response's body is copied, and the copy is outside the member's budget for bodies.
    http.writev(true);
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME).max_buf_size(MAX_HEADER_BYTES);
    if let Err(error) = http.serve_connection(socket, service).await {
        tracing::debug!(peer = %address, "an HTTP connection ended: {error}");
    }
}

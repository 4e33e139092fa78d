//! The receiver: accepts the members' connections, and keeps reading while earlier requests are written to disk.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mqtls::CipherSpec;
use parking_lot::Mutex;
use qconfig::Secret;
use rustls::ServerConfig;
use rustls::sign::SingleCertAndKey;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::session::Session;
use super::store::MirrorStore;
use crate::mirror::protocol::{MirrorRequest, Reply};
use crate::mirror::wire::{self, FrameReader, FrameWriter, MAX_FRAME_BYTES, Socket};
use crate::mirror::{Error, handshake};
use crate::store::blocking;

/// The most connections that have yet to prove the secret. Further ones are closed at once.
const MAX_UNAUTHENTICATED: usize = 256;
/// The most connections in all.
const MAX_CONNECTIONS: usize = 1024;
/// How much of one connection's requests may wait in memory for the disk, beside the one that is being read.
const QUEUED_BYTES: usize = 16 << 20;
const QUEUED_REQUESTS: usize = 4096;
/// How long a connection may be idle. The moment sender is silent while it waits for the members to agree a cut.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a sender gets to read a refusal.
const LINGER: Duration = Duration::from_secs(5);
/// Failed connections are logged no more often than this.
const FAILURE_LOG_INTERVAL: Duration = Duration::from_secs(5);

/// How a receiver is reached.
#[derive(Debug, Clone)]
pub struct Listening {
    /// Port 0 picks a free one.
    pub address: SocketAddr,
    /// Needed on any address but loopback.
    pub secret: Option<Secret>,
    /// The PEM files of a certificate and its key. With them it speaks only TLS.
    pub certificate: Option<(PathBuf, PathBuf)>,
    /// Whether it may run without a certificate on an address other than loopback.
    pub allows_clear_text: bool,
}

/// Keeps a mirror in a directory.
pub struct Receiver {
    listener: TcpListener,
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    store: Arc<MirrorStore>,
    secret: Option<Secret>,
    tls: Option<TlsAcceptor>,
    last_logged: Mutex<Option<Instant>>,
}

impl Receiver {
    /// Opens the mirror in a directory, which is made if need be, and its port.
    pub async fn bind(directory: &Path, listening: Listening) -> Result<Self, crate::Error> {
        let Listening { address, secret, certificate, allows_clear_text } = listening;
        if secret.is_none() && !address.ip().is_loopback() {
            return Err(crate::Error::Config(format!(
                "without a secret it listens only on loopback, not on {address}"
            )));
        }
        if certificate.is_none() && !allows_clear_text && !address.ip().is_loopback() {
            return Err(crate::Error::Config(format!(
                "on {address} messages would cross the network in clear text: give --cert and --key, or --allow-clear-text"
            )));
        }
        let tls = certificate.map(|(certificate, key)| acceptor(&certificate, &key)).transpose()?;
        let directory = directory.to_owned();
        let store = Arc::new(blocking(move || MirrorStore::open(&directory)).await?);
        let unbound = |cause| crate::Error::Listen { address, cause };
        let listener = TcpListener::bind(address).await.map_err(unbound)?;
        let address = listener.local_addr().map_err(unbound)?;
        Ok(Self { listener, address, shared: Arc::new(Shared { store, secret, tls, last_logged: Mutex::default() }) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves for ever. It is safe to cancel or kill at any point.
    pub async fn serve(self) -> Infallible {
        let (unauthenticated_permits, mut number) = (Arc::new(Semaphore::new(MAX_UNAUTHENTICATED)), 0);
        let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        loop {
            let (stream, peer) = crate::open_files::accept(&self.listener).await;
            let Ok(unauthenticated) = unauthenticated_permits.clone().try_acquire_owned() else { continue };
            let Ok(place) = places.clone().try_acquire_owned() else { continue };
            let shared = self.shared.clone();
            number += 1;
            tokio::spawn(async move {
                let Err(error) = shared.serve_connection(stream, unauthenticated, number).await;
                drop(place);
                shared.log_failure(peer, &error);
            });
        }
    }
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor, crate::Error> {
    let identity =
        Arc::new(mqtls::identity(certificate, key).map_err(|error| crate::Error::Config(error.to_string()))?);
    let builder = ServerConfig::builder_with_provider(CipherSpec::Any.provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| crate::Error::Config(error.to_string()))?.with_no_client_auth();
    Ok(Arc::new(builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))).into())
}

impl Shared {
    async fn serve_connection(
        &self,
        stream: TcpStream,
        unauthenticated: OwnedSemaphorePermit,
        number: u64,
    ) -> Result<Infallible, Error> {
        let greeting = async {
            stream.set_nodelay(true)?;
            let socket: Box<dyn Socket> = match &self.tls {
                Some(tls) => Box::new(tls.accept(stream).await?),
                None => Box::new(stream),
            };
            let (mut reader, mut writer) = wire::split(socket);
            let identity =
                handshake::respond(&mut reader, &mut writer, self.secret.as_ref().map_or("", Secret::expose));
            Ok::<_, Error>((identity.await?, reader, writer))
        };
        let greeted = timeout(handshake::TIMEOUT, greeting).await.map_err(|_| wire::silent(handshake::TIMEOUT))?;
        let (identity, mut reader, mut writer) = greeted?;
        drop(unauthenticated);
        let store = self.store.clone();
        let served = async {
            blocking(move || store.admit(identity)).await?;
            serve(Session::new(self.store.clone(), number), &mut reader, &mut writer).await
        };
        let Err(error) = served.await;
        if !matches!(error, Error::Link(_)) {
            writer.write(&Reply::from(&error), &[]).await?;
            reader.linger(LINGER).await;
        }
        Err(error)
    }

    fn log_failure(&self, peer: SocketAddr, error: &Error) {
        let is_hang_up =
            |kind| [ErrorKind::UnexpectedEof, ErrorKind::ConnectionReset, ErrorKind::BrokenPipe].contains(&kind);
        let mut last = self.last_logged.lock();
        let is_due = last.is_none_or(|last| last.elapsed() > FAILURE_LOG_INTERVAL);
        if is_due && !matches!(error, Error::Link(error) if is_hang_up(error.kind())) {
            *last = Some(Instant::now());
            tracing::warn!("closing the connection from {peer}: {error}");
        }
    }
}

async fn serve(mut session: Session, reader: &mut FrameReader, writer: &mut FrameWriter) -> Result<Infallible, Error> {
    let (room, (arrived, mut queue)) = (Arc::new(Semaphore::new(QUEUED_BYTES)), mpsc::channel(QUEUED_REQUESTS));
    let reading = async {
        // Start with an implicit `Ping`, which gives the sender its first receipt.
        let (mut request, mut size) = ((MirrorRequest::Ping, bytes::Bytes::new()), 0_usize);
        loop {
            let share = room.clone().acquire_many_owned(size.min(QUEUED_BYTES) as u32).await;
            let _ = arrived.send((request, share)).await;
            (request, size) = reader.read_sized::<MirrorRequest>(MAX_FRAME_BYTES, IDLE_TIMEOUT).await?;
        }
    };
    let storing = async move {
        loop {
            let mut batch = Vec::new();
            queue.recv_many(&mut batch, QUEUED_REQUESTS).await;
            let (requests, _shares): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            let replies;
            (replies, session) = blocking(move || (session.serve(requests), session)).await;
            writer.write_all(&replies?).await?;
        }
    };
    tokio::select! {
        failed = reading => failed,
        failed = storing => failed,
    }
}

//! Makes connections: to whom, over which channel and as which user.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mqwire::protocol::Credentials;
use mqwire::{ConnectOptions, Reason};
use qproto::{Connected, Failure, Handshake, Reconnect, Session, Settings, address};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;

use crate::link::{Link, Redial};
use crate::socket::{Progress, Socket};
use crate::{Connection, Error, Tls};

/// How long to wait for one address before also trying the next, so that a hung member causes little delay.
const HEAD_START: Duration = Duration::from_secs(1);

/// The settings for a connection.
#[derive(Clone)]
#[must_use]
pub struct Connector {
    addresses: Vec<String>,
    settings: Settings,
    tls: Option<Tls>,
    reconnect: Option<Reconnect>,
    connect_timeout: Duration,
    call_timeout: Duration,
    progress: Option<Progress>,
}

impl Connector {
    /// Connects to the first of `addresses` that accepts, over `DEV.APP.SVRCONN` and to whichever queue manager is
    /// there. Each is `host(port)` or `host:port`, or several of those with commas between.
    pub fn new(addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        let lists: Vec<_> = addresses.into_iter().map(|list| list.to_string()).collect();
        let program = std::env::current_exe().unwrap_or_default();
        let application = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self {
            addresses: address::list(&lists.join(",")),
            settings: Settings { channel: "DEV.APP.SVRCONN".into(), application, ..Settings::default() },
            tls: None,
            reconnect: None,
            connect_timeout: Duration::from_secs(30),
            call_timeout: Duration::from_secs(120),
            progress: None,
        }
    }

    /// Reads the value of the `MQSERVER` variable, `CHANNEL/TCP/host(port),...`. `None` if it has another form.
    pub fn from_mqserver(value: &str) -> Option<Self> {
        address::of_mqserver(value).map(|(channel, addresses)| Self::new(addresses).channel(channel))
    }

    /// The server-connection channel.
    pub fn channel(self, name: impl Into<String>) -> Self {
        Self { settings: Settings { channel: name.into(), ..self.settings }, ..self }
    }

    /// The name of the member or group that the connection must reach.
    pub fn queue_manager(self, name: impl Into<String>) -> Self {
        Self { settings: Settings { queue_manager: name.into(), ..self.settings }, ..self }
    }

    /// Uses TLS. The channel must have SSLCIPH set.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// The user and password. Without TLS they cross the network in clear.
    pub fn credentials(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        let credentials = Some(Credentials { user: user.into(), password: password.into() });
        Self { settings: Settings { credentials, ..self.settings }, ..self }
    }

    /// The application's name, which its messages carry. The default is the program's.
    pub fn application(self, name: impl Into<String>) -> Self {
        Self { settings: Settings { application: name.into(), ..self.settings }, ..self }
    }

    /// The options of MQCONNX. None of them makes the client reconnect: use [`reconnect`](Self::reconnect).
    pub fn options(self, options: ConnectOptions) -> Self {
        Self { settings: Settings { options, ..self.settings }, ..self }
    }

    /// When the socket breaks, connects again for up to `timeout`, and opens the handles again. Calls wait meanwhile.
    ///
    /// If the unit of work held anything, its further calls and its commit fail with [`Reason::BACKED_OUT`]. A commit,
    /// or a persistent put outside syncpoint, that was under way fails with [`Error::Interrupted`]. Any other call is
    /// sent again, so a non-persistent put outside syncpoint may be repeated. A connection that has made an XA call
    /// does not reconnect.
    pub fn reconnect(self, timeout: Duration) -> Self {
        Self { reconnect: Some(Reconnect { timeout, ..Reconnect::default() }), ..self }
    }

    /// The connection tag, which is used only if the [options](Self::options) include a `CONN_TAG` option. It is
    /// truncated or padded with zeros to 128 bytes.
    pub fn tag(self, tag: impl AsRef<[u8]>) -> Self {
        let tag = std::array::from_fn(|at| tag.as_ref().get(at).copied().unwrap_or(0));
        Self { settings: Settings { tag, ..self.settings }, ..self }
    }

    /// How long each address gets to accept. The default is 30 s.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { connect_timeout: timeout, ..self }
    }

    /// How long a call may make no progress, beyond a get's wait, before the connection counts as broken.
    /// The default is 120 s.
    pub fn call_timeout(self, timeout: Duration) -> Self {
        Self { call_timeout: timeout, ..self }
    }

    /// Calls `moved` with the number of bytes each time that the connection sends or receives data.
    pub fn on_progress(self, moved: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(moved)), ..self }
    }

    /// MQCONNX. If every address fails, the error comes from one that was reachable, if there was any.
    pub async fn connect(&self) -> Result<Connection, Error> {
        let mut connector = self.clone();
        let account = nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten();
        connector.settings.os_user = account.map(|user| user.name).unwrap_or_default();
        if self.reconnect.is_some() {
            connector.settings.options |= ConnectOptions::RECONNECT;
        }
        let (socket, connected) = connector.dial_any().await.map_err(|(address, Failure { reason, detail })| {
            let user = self.settings.credentials.as_ref().map(|credentials| credentials.user.clone());
            Error::Connect { address, user, reason, detail }
        })?;
        let session = Session::new(connected, self.reconnect.clone());
        let (terms, id) = (session.terms().clone(), session.id());
        let link = Link::new(socket, session, move |delay, id| connector.clone().redial(delay, id));
        Ok(Connection::new(link, terms, id, self.call_timeout))
    }

    fn redial(mut self, delay: Duration, previous_id: [u8; 24]) -> Redial {
        self.settings.previous_id = Some(previous_id);
        Box::pin(async move {
            tokio::time::sleep(delay).await;
            self.dial_any().await.map_err(|(_, failure)| failure)
        })
    }

    /// Connects through the first address that accepts. A failure comes with its address.
    async fn dial_any(&self) -> Result<(Socket, Connected), (String, Failure)> {
        let mut untried = self.addresses.iter();
        let mut attempts = JoinSet::new();
        let mut failures = Vec::new();
        loop {
            if let Some(address) = untried.next() {
                let (connector, address) = (self.clone(), address.clone());
                attempts.spawn(async move { connector.attempt(&address).await.map_err(|failure| (address, failure)) });
            }
            match tokio::time::timeout(HEAD_START, attempts.join_next()).await {
                Ok(Some(Ok(Ok(connection)))) => return Ok(connection),
                Ok(Some(Ok(Err(failure)))) => failures.push(failure),
                Ok(None) => break,
                Ok(Some(Err(_))) | Err(_) => {}
            }
        }
        let unreachable = failures.first().map(|(_, failure)| failure.detail.clone()).unwrap_or_default();
        let answered = failures.into_iter().find(|(_, failure)| failure.reason != Reason::HOST_NOT_AVAILABLE);
        Err(answered
            .unwrap_or_else(|| (self.addresses.join(", "), Failure::new(Reason::HOST_NOT_AVAILABLE, unreachable))))
    }

    async fn attempt(&self, address: &str) -> Result<(Socket, Connected), Failure> {
        let connect = async {
            let mut handshake = Handshake::new(self.settings.clone(), Instant::now())?;
            let mut socket = self.dial(address).await?;
            loop {
                if let Some(connected) = handshake.poll()? {
                    return Ok((socket, connected));
                }
                socket.transfer(handshake.channel()).await.map_err(|error| {
                    // In TLS 1.3 it is only now that a client learns that its certificate was refused.
                    let is_tls = error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>());
                    if is_tls { tls_failure(error) } else { Failure::unavailable(error) }
                })?;
            }
        };
        let late = |_| Failure::unavailable(format_args!("no answer in {:?}", self.connect_timeout));
        tokio::time::timeout(self.connect_timeout, connect).await.map_err(late)?
    }

    async fn dial(&self, address: &str) -> Result<Socket, Failure> {
        let malformed = || Failure::new(Reason::CLIENT_CONN_ERROR, "an address is host(port) or host:port");
        let (host, port) = address::split(address).ok_or_else(malformed)?;
        let stream =
            TcpStream::connect((host, port)).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
        let stream = stream.map_err(|error| Failure::new(Reason::HOST_NOT_AVAILABLE, error))?;
        let Some(tls) = &self.tls else { return Ok(Socket::new(stream.into_split(), self.progress.clone())) };
        let is_loopback = stream.peer_addr().is_ok_and(|peer| peer.ip().is_loopback());
        let (config, name) = tls.for_channel(&self.settings.channel, host, is_loopback).map_err(tls_failure)?;
        let stream = TlsConnector::from(config).connect(name, stream).await.map_err(tls_failure)?;
        Ok(Socket::new(tokio::io::split(stream), self.progress.clone()))
    }
}

fn tls_failure(error: impl fmt::Display) -> Failure {
    Failure::new(Reason::JSSE_ERROR, format_args!("the TLS handshake failed: {error}"))
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Connector({}, {})", self.addresses.join(","), self.settings.describe())
    }
}

//! Makes connections: to whom, over which channel and as which user.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mqwire::constants::{NAME_LENGTH, appl_type};
use mqwire::protocol::{Call, Completion, Connect, Credentials, Flags, Flow, Id, Status, UserId, Verb};
use mqwire::{ConnectOptions, Reason};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::link::{Link, explain};
use crate::socket::{Progress, Socket};
use crate::{Connection, Error, Tls, address};

const CHANNEL_NAME_LENGTH: usize = 20;
/// The limit on rounds of channel negotiation. A server normally needs two.
const MAX_OFFERS: usize = 4;
/// How long to wait for one address before also trying the next, so that a hung member causes little delay.
const HEAD_START: Duration = Duration::from_secs(1);

/// The settings for a connection.
#[derive(Clone)]
#[must_use]
pub struct Connector {
    addresses: Vec<String>,
    channel: String,
    queue_manager: String,
    credentials: Option<Credentials>,
    tls: Option<Tls>,
    application: String,
    options: ConnectOptions,
    tag: [u8; 128],
    connect_timeout: Duration,
    call_timeout: Duration,
    progress: Option<Progress>,
}

/// Why connecting to one address failed.
type Failure = (Reason, String);

impl Connector {
    /// Connects to the first of `addresses` that accepts, over `DEV.APP.SVRCONN` and to whichever queue manager is
    /// there. Each is `host(port)` or `host:port`, or several of those with commas between.
    pub fn new(addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        let lists: Vec<_> = addresses.into_iter().map(|list| list.to_string()).collect();
        let program = std::env::current_exe().unwrap_or_default();
        Self {
            addresses: lists.join(",").split(',').map(|address| address.trim().to_owned()).collect(),
            channel: "DEV.APP.SVRCONN".into(),
            queue_manager: String::new(),
            credentials: None,
            tls: None,
            application: program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            options: ConnectOptions::empty(),
            tag: [0; 128],
            connect_timeout: Duration::from_secs(30),
            call_timeout: Duration::from_secs(120),
            progress: None,
        }
    }

    /// Reads the value of the `MQSERVER` variable, `CHANNEL/TCP/host(port),...`. `None` if it has another form.
    pub fn from_mqserver(value: &str) -> Option<Self> {
        let [channel, transport, addresses] = value.split('/').map(str::trim).collect::<Vec<_>>()[..] else {
            return None;
        };
        let connector = Self::new([addresses]).channel(channel);
        let well_formed = connector.addresses.iter().all(|address| address::split(address).is_some());
        (well_formed && !channel.is_empty() && transport.eq_ignore_ascii_case("TCP")).then_some(connector)
    }

    /// The server-connection channel.
    pub fn channel(self, name: impl Into<String>) -> Self {
        Self { channel: name.into(), ..self }
    }

    /// The name of the member or group that the connection must reach.
    pub fn queue_manager(self, name: impl Into<String>) -> Self {
        Self { queue_manager: name.into(), ..self }
    }

    /// Uses TLS. The channel must have SSLCIPH set.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// The user and password. Without TLS they cross the network in clear.
    pub fn credentials(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { credentials: Some(Credentials { user: user.into(), password: password.into() }), ..self }
    }

    /// The application's name, which its messages carry. The default is the program's.
    pub fn application(self, name: impl Into<String>) -> Self {
        Self { application: name.into(), ..self }
    }

    /// The options of MQCONNX.
    pub fn options(self, options: ConnectOptions) -> Self {
        Self { options, ..self }
    }

    /// The connection tag, which is used only if the [options](Self::options) include a `CONN_TAG` option. It is
    /// truncated or padded with zeros to 128 bytes.
    pub fn tag(self, tag: impl AsRef<[u8]>) -> Self {
        Self { tag: std::array::from_fn(|at| tag.as_ref().get(at).copied().unwrap_or(0)), ..self }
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
        let unreachable = failures.first().map(|(_, (_, detail))| detail.clone()).unwrap_or_default();
        let answered = failures.into_iter().find(|(_, (reason, _))| *reason != Reason::HOST_NOT_AVAILABLE);
        let (address, (reason, detail)) =
            answered.unwrap_or_else(|| (self.addresses.join(", "), (Reason::HOST_NOT_AVAILABLE, unreachable)));
        let user = self.credentials.as_ref().map(|credentials| credentials.user.clone());
        Err(Error::Connect { address, user, reason, detail })
    }

    async fn attempt(&self, address: &str) -> Result<Connection, Failure> {
        let connect = async {
            let mut socket = self.dial(address).await?;
            let terms = self.negotiate(&mut socket).await?;
            let id = self.sign_on(&mut socket).await?;
            Ok(Connection::new(Link::new(socket), terms, id, self.call_timeout))
        };
        let late = |_| (Reason::Q_MGR_NOT_AVAILABLE, format!("no answer in {:?}", self.connect_timeout));
        tokio::time::timeout(self.connect_timeout, connect).await.map_err(late)?
    }

    async fn dial(&self, address: &str) -> Result<Socket, Failure> {
        // A name that was truncated to fit its field could match another channel or queue manager.
        if self.channel.len() > CHANNEL_NAME_LENGTH {
            return Err((Reason::UNKNOWN_CHANNEL_NAME, format!("channel {} has too long a name", self.channel)));
        }
        if self.queue_manager.len() > NAME_LENGTH {
            return Err((Reason::Q_MGR_NAME_ERROR, format!("{} is too long a name", self.queue_manager)));
        }
        let malformed = || (Reason::CLIENT_CONN_ERROR, "an address is host(port) or host:port".to_owned());
        let (host, port) = address::split(address).ok_or_else(malformed)?;
        let stream =
            TcpStream::connect((host, port)).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
        let stream = stream.map_err(|error| (Reason::HOST_NOT_AVAILABLE, error.to_string()))?;
        let Some(tls) = &self.tls else { return Ok(Socket::new(stream.into_split(), self.progress.clone())) };
        let stream = tls.connect(stream, host, &self.channel).await;
        let stream = stream.map_err(|error| (Reason::JSSE_ERROR, format!("the TLS handshake failed: {error}")))?;
        Ok(Socket::new(tokio::io::split(stream), self.progress.clone()))
    }

    async fn negotiate(&self, socket: &mut Socket) -> Result<Id, Failure> {
        let mut offer = Id::offer(&self.channel, &self.queue_manager);
        for _ in 0..MAX_OFFERS {
            socket.send(Flags::CONFIRM_REQUEST, Flow::Id(Box::new(offer)));
            let answer = match socket.receive(None).await {
                Ok(Flow::Id(answer)) => *answer,
                Ok(Flow::Status(Status::CLIENT_CERTIFICATE)) => {
                    return Err((
                        Reason::SSL_INITIALIZATION_ERROR,
                        format!("channel {} asks for a certificate", self.channel),
                    ));
                }
                Ok(Flow::Status(status)) => return Err((status.reason(), format!("channel {}", self.channel))),
                // In TLS 1.3 it is only now that a client learns that its certificate was refused.
                Err(error) if error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()) => {
                    return Err((Reason::JSSE_ERROR, format!("the TLS handshake failed: {error}")));
                }
                other => return Err((Reason::Q_MGR_NOT_AVAILABLE, explain(other))),
            };
            socket.agree(&answer);
            if !answer.is_counter_offer() {
                return Ok(answer);
            }
            offer = answer.accepted();
        }
        Err((Reason::CHANNEL_CONFIG_ERROR, "the server does not settle on terms".into()))
    }

    /// Returns the connection's identifier.
    async fn sign_on(&self, socket: &mut Socket) -> Result<[u8; 24], Failure> {
        let account = nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten();
        socket.send(Flags::empty(), Flow::UserId(UserId::new(&account.map(|user| user.name).unwrap_or_default())));
        if let Some(credentials) = &self.credentials {
            socket.send(Flags::empty(), Flow::Credentials(credentials.clone()));
            match socket.receive(None).await {
                Ok(Flow::Status(Status::OK)) => {}
                other => return Err((Reason::Q_MGR_NOT_AVAILABLE, explain(other))),
            }
        }
        let connect = Connect {
            queue_manager: self.queue_manager.clone(),
            appl_name: self.application.clone(),
            appl_type: appl_type::UNIX,
            options: self.options,
            tag: self.tag,
            ..Connect::default()
        };
        socket.send(Flags::empty(), Flow::Request(Call::new(0, Verb::Connect(Box::new(connect)))));
        match socket.receive(None).await {
            Ok(Flow::Reply(Call { completion: Completion::Failed, reason, .. })) => Err((reason, self.describe())),
            Ok(Flow::Reply(Call { verb: Verb::Connect(connect), .. })) => Ok(connect.connection_id()),
            other => Err((Reason::Q_MGR_NOT_AVAILABLE, explain(other))),
        }
    }

    fn describe(&self) -> String {
        let name = (!self.queue_manager.is_empty()).then(|| format!("queue manager {}", self.queue_manager));
        let user = self.credentials.as_ref().map(|credentials| format!("user {}", credentials.user));
        [name, Some(format!("channel {}", self.channel)), user].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Connector({}, {})", self.addresses.join(","), self.describe())
    }
}

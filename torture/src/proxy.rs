//! A fault-injecting proxy between one member and one server. It knows nothing of the protocol.

use std::future::poll_fn;
use std::io;
use std::path::PathBuf;
use std::task::{self, Poll};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

const BUFFER_BYTES: usize = 64 << 10;
/// How long a server gets to run a late call before its connection closes.
const LATE_CALL_LINGER: Duration = Duration::from_millis(200);
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Open,
    /// Every connection is closed, and so is each new one.
    Cut,
    /// Nothing passes, not even the close of a connection, and nothing is lost.
    Stall,
    Delay(Duration),
    /// A call reaches the server, and its connection is closed in place of the reply.
    DropReply,
    /// The member's connection is closed when it sends a call, but the call still reaches the server after this delay.
    LateCall(Duration),
}

pub struct Proxy {
    mode: watch::Sender<Mode>,
    _accepting: AbortOnDropHandle<()>,
}

/// Keeps a proxy in a faulty mode until this guard is dropped.
pub struct Impaired<'a>(&'a Proxy);

#[derive(PartialEq)]
enum Direction {
    Calls,
    Replies,
}

impl Proxy {
    /// Passes connections from one Unix socket on to another.
    pub fn start(socket: PathBuf, server: PathBuf) -> Result<Self> {
        let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
        let (mode, modes) = watch::channel(Mode::Open);
        let serve = move |member| relay(member, server.clone(), modes.clone());
        Ok(Self { mode, _accepting: accept_all(move |context| listener.poll_accept(context), serve) })
    }

    pub fn impair(&self, mode: Mode) -> Impaired<'_> {
        self.mode.send_replace(mode);
        Impaired(self)
    }
}

impl Drop for Impaired<'_> {
    fn drop(&mut self) {
        self.0.mode.send_replace(Mode::Open);
    }
}

/// Runs `serve` in a task for each connection that a listener accepts. Dropping the handle ends them all.
pub fn accept_all<Stream: Send, Peer: Send, Serving: Future<Output = ()> + Send + 'static>(
    mut poll_accept: impl FnMut(&mut task::Context) -> Poll<io::Result<(Stream, Peer)>> + Send + 'static,
    mut serve: impl FnMut(Stream) -> Serving + Send + 'static,
) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            match poll_fn(&mut poll_accept).await {
                Ok((stream, _)) => drop(connections.spawn(serve(stream))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }))
}

async fn relay(mut member: UnixStream, server: PathBuf, modes: watch::Receiver<Mode>) {
    let Ok(mut server) = UnixStream::connect(server).await else { return };
    let ((from_member, to_member), (from_server, to_server)) = (member.split(), server.split());
    let mut cuts = modes.clone();
    let late = tokio::select! {
        biased;
        _ = cuts.wait_for(|mode| *mode == Mode::Cut) => None,
        late = pass_on(from_member, to_server, Direction::Calls, modes.clone()) => late,
        late = pass_on(from_server, to_member, Direction::Replies, modes) => late,
    };
    drop(member);
    if let Some((call, delay)) = late {
        sleep(delay).await;
        let _ = timeout(LATE_CALL_LINGER, async { server.write_all(&call).await.and(server.read_u8().await) }).await;
    }
}

/// Copies until the connection is to close. For `LateCall`, returns the withheld call and its delay.
async fn pass_on(
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    direction: Direction,
    mut modes: watch::Receiver<Mode>,
) -> Option<(Vec<u8>, Duration)> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = from.read(&mut buffer).await.unwrap_or(0);
        let mode = *modes.wait_for(|mode| *mode != Mode::Stall).await.ok()?;
        match mode {
            _ if length == 0 => return None,
            Mode::Delay(delay) => sleep(delay).await,
            Mode::DropReply if direction == Direction::Replies => return None,
            Mode::LateCall(delay) if direction == Direction::Calls => return Some((buffer[..length].into(), delay)),
            _ => {}
        }
        to.write_all(&buffer[..length]).await.ok()?;
    }
}

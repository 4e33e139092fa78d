//! What the conversations of one socket share: the negotiated terms, the writer, and whether the socket is closed.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Buf;
use mqwire::protocol::{Flags, Flow, Header, Id, Output, Route, UserId};
use mqwire::{Dialect, GetOptions, PutOptions};
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::front::transport::Writer;
use crate::member::activity::ClientInstance;
use crate::member::{Member, Port};
use crate::security::TlsSession;

/// How many segments one conversation writes before another has a turn.
const SEGMENTS_PER_TURN: usize = 8;
/// The socket is closed if a write makes no progress for this long.
const WRITE_STALL_LIMIT: Duration = Duration::from_secs(300);

pub(super) struct Link {
    pub member: Arc<Member>,
    pub port: Port,
    pub peer: SocketAddr,
    pub terms: Id,
    /// The byte order and CCSID of the flows that the server sends unprompted.
    pub dialect: Dialect,
    pub tls: Option<TlsSession>,
    pub activity: Arc<ClientInstance>,
    pub user: OnceLock<UserId>,
    /// How many MQCONN calls have failed on this socket.
    pub refusals: AtomicU32,
    /// The total bytes of its conversations' partly received flows.
    arriving: AtomicUsize,
    /// Cancelled once any conversation has connected.
    pub connected: CancellationToken,
    /// Cancelled once nothing more can reach the client.
    pub closed: CancellationToken,
    /// Has a token for each call in progress and each open unit of work, which a forced reconnection would interrupt.
    pub busy: TaskTracker,
    reconnects: AtomicBool,
    writer: Mutex<Writer>,
}

impl Link {
    pub fn new(
        member: Arc<Member>,
        port: Port,
        peer: SocketAddr,
        terms: Id,
        dialect: Dialect,
        writer: Writer,
        tls: Option<TlsSession>,
    ) -> Self {
        let closed = member.ended().child_token();
        let tls_status = tls.as_ref().map(TlsSession::status).unwrap_or_default();
        let activity = ClientInstance::new(terms.clone(), peer, port, tls_status, closed.clone());
        Self {
            activity: member.channel_instances().list(activity),
            closed,
            member,
            port,
            peer,
            terms,
            dialect,
            tls,
            user: OnceLock::new(),
            refusals: AtomicU32::new(0),
            arriving: AtomicUsize::new(0),
            connected: CancellationToken::new(),
            busy: TaskTracker::new(),
            reconnects: AtomicBool::new(false),
            writer: Mutex::new(writer),
        }
    }

    /// Whether segments name their conversation, as they do unless SHARECNV is 0.
    pub fn is_shared(&self) -> bool {
        self.terms.conversations > 0
    }

    pub fn heartbeat_interval(&self) -> Option<Duration> {
        (self.terms.heartbeat_interval > 0).then(|| Duration::from_secs(self.terms.heartbeat_interval as u64))
    }

    /// Applies the syncpoint default. In a strict group, as on z/OS, a put is under syncpoint unless it says otherwise.
    pub fn put_options(&self, options: PutOptions) -> PutOptions {
        if self.member.config().strict { options.or_syncpoint_option(PutOptions::SYNCPOINT) } else { options }
    }

    /// As [`put_options`](Self::put_options), for a get.
    pub fn get_options(&self, options: GetOptions) -> GetOptions {
        if self.member.config().strict { options.or_syncpoint_option(GetOptions::SYNCPOINT) } else { options }
    }

    /// Whether the client will connect again by itself if the socket closes.
    pub fn reconnects(&self) -> bool {
        self.reconnects.load(Ordering::Relaxed)
    }

    pub fn set_reconnects(&self) {
        self.reconnects.store(true, Ordering::Relaxed);
    }

    /// One conversation's byte budget for pipelining. It applies to its inbox, and separately to a run of gets.
    pub fn bytes_ahead(&self) -> usize {
        let limit = usize::try_from(self.member.config().limits.connection_memory).unwrap_or(usize::MAX);
        limit / 2 / self.terms.conversations.max(1)
    }

    /// Sets one conversation's `share` of the partly received bytes. Returns whether the socket's total is within
    /// `connection_memory`.
    pub fn count_arriving(&self, share: &mut usize, bytes: usize) -> bool {
        let difference = bytes.wrapping_sub(std::mem::replace(share, bytes));
        let total = || self.arriving.fetch_add(difference, Ordering::Relaxed).wrapping_add(difference);
        difference == 0 || total() as u64 <= self.member.config().limits.connection_memory
    }

    /// Ends the socket and all its conversations, and logs why.
    pub fn abort(&self, cause: impl std::fmt::Display) {
        if !self.closed.is_cancelled() {
            let (channel, client) = (&self.terms.channel, self.terms.client());
            tracing::warn!(peer = %self.peer, ?channel, ?client, "closed a client's socket: {cause}");
        }
        self.closed.cancel();
    }

    /// Sends a flow that is about the socket as a whole.
    pub async fn send_to_socket(&self, flags: Flags, flow: Flow) {
        let route = if self.is_shared() { Route::Socket } else { Route::Plain };
        let mut output = Output::default();
        output.push(Header { route, flags, dialect: self.dialect }, flow, self.terms.max_segment_length);
        self.send(&mut output).await;
    }

    /// Empties `output` into the socket. If that fails, the link is closed.
    pub async fn send(&self, output: &mut Output) {
        if !output.has_remaining() {
            return;
        }
        let written = tokio::select! {
            biased;
            written = self.write(output), if !self.closed.is_cancelled() => written,
            () = self.closed.cancelled() => Ok(()),
        };
        match written {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => self.abort("it has stopped reading"),
            Err(_) => self.closed.cancel(),
            Ok(()) => {}
        }
        output.advance(output.remaining());
    }

    async fn write(&self, output: &mut Output) -> io::Result<()> {
        while output.has_remaining() {
            let mut writer = self.writer.lock().await;
            let length = output.length_of_segments(SEGMENTS_PER_TURN);
            self.activity.sent.count(length);
            let mut turn = Buf::take(&mut *output, length);
            while turn.has_remaining() {
                if tokio::time::timeout(WRITE_STALL_LIMIT, writer.write_buf(&mut turn)).await?? == 0 {
                    return Err(io::ErrorKind::WriteZero.into());
                }
            }
            if self.tls.is_some() {
                tokio::time::timeout(WRITE_STALL_LIMIT, writer.flush()).await??;
            }
        }
        Ok(())
    }
}

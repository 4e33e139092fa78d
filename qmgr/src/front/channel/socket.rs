//! One client's socket from accept to close: routes segments to conversations, and handles heartbeats and quiescing.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use mqsc::ObjectType;
use mqwire::WireError;
use mqwire::protocol::{Flags, Flow, Header, MAX_SEGMENT_LENGTH, Route, Segment, SocketAction, Status};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, Sleep, sleep_until, timeout, timeout_at};
use tokio_util::task::TaskTracker;

use super::conversation::Conversation;
use super::handshake::{Agreement, Caller, Failure, Handshake};
use super::inbox::{self, Inbox};
use super::link::Link;
use crate::front::mca;
use crate::front::transport::{Reader, Transport};
use crate::member::{Member, Port};
use crate::security::PendingSocket;

/// What a socket may send before its first successful MQCONN: enough for all its conversations to try at once.
const MAX_BYTES_BEFORE_CONNECT: usize = 256 * 1024;
/// How long clients have to finish their work once the member quiesces.
const QUIESCE_GRACE: Duration = Duration::from_secs(2);
/// The time limit for sending the final status before the socket is closed.
const FAREWELL_LIMIT: Duration = Duration::from_millis(500);
/// The server's heartbeat is up to this much later than the client's own is due.
const HEARTBEAT_DELAY: Duration = Duration::from_secs(5);
/// A heartbeat must be answered within the heartbeat interval, or within this if it is shorter.
const HEARTBEAT_ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// The least free space in the buffer before a read. For a stream of messages it is up to [`BULK_READ_ROOM`].
const READ_ROOM: usize = 4096;
const BULK_READ_ROOM: usize = 8 * MAX_SEGMENT_LENGTH;

const CROWDED_OUT: &str = "too many sockets have yet to connect, and this one has waited longest";

/// Serves one socket. `place` counts it as unconnected until its first successful MQCONN.
pub(super) async fn run(member: Arc<Member>, port: Port, stream: TcpStream, peer: SocketAddr, place: PendingSocket) {
    let limit = member.config().limits.handshake_time;
    let (deadline, mut input) = (Instant::now() + limit, BytesMut::with_capacity(READ_ROOM));
    let handshake = async {
        let mut transport = Transport::open(&member, port, stream, peer).await?;
        let agreement = Handshake::new(&mut transport, &mut input).run(&member, port, peer).await?;
        Ok::<_, Failure>((agreement, transport))
    };
    let handshake = tokio::select! {
        handshake = timeout_at(deadline, handshake) => handshake,
        () = place.lost() => return tracing::warn!(%peer, "refused a client: {CROWDED_OUT}"),
        () = member.quiescing().cancelled() => return,
        () = member.ended().cancelled() => return,
    };
    let (Agreement { terms, dialect, instance }, Transport { reader, writer, tls, .. }) = match handshake {
        Ok(Ok((Caller::Client(agreement), transport))) => (*agreement, transport),
        Ok(Ok((Caller::QueueManager(offer), transport))) => {
            return mca::respond(member, mca::Call { offer: *offer, transport, input, port, peer }, place).await;
        }
        Ok(Err(Failure::Gone(_))) => return,
        Ok(Err(failure)) => return tracing::warn!(%peer, "refused a client: {failure}"),
        Err(_) => return tracing::warn!(%peer, "refused a client: no handshake in {limit:?}"),
    };

    let link = Arc::new(Link::new(member, port, peer, terms, dialect, writer, tls));
    // Check again: a STOP CHANNEL between the handshake's check and `Link::new` would have missed this instance.
    if is_stopped(&link.member, &link.terms.channel) {
        link.closed.cancel();
    }
    let (heartbeats, heartbeats_due) = mpsc::channel(2);
    let tasks = TaskTracker::new();
    let places = Arc::new(Semaphore::new(2 * link.terms.conversations.max(1)));
    let mut router = Router { link: &link, tasks: &tasks, inboxes: HashMap::new(), places, heartbeats };
    let supervise = async {
        tokio::select! {
            biased;
            () = link.closed.cancelled() => {}
            () = send_heartbeats(&link, heartbeats_due) => {}
            cause = await_connect(&link, deadline, place) => link.abort(cause),
            () = quiesce(&link) => {}
        }
    };
    // A future in such a set is polled only once it has been woken, and not at each read.
    let mut supervision: FuturesUnordered<_> = [supervise].into_iter().collect();
    tokio::select! {
        biased;
        read = router.run(reader, input) => if let Err(fault) = read {
            // It may be in the middle of a write, which holds the socket.
            supervision.clear();
            send_final_status(&link, fault.status()).await;
            link.abort(fault);
        },
        _ = supervision.next() => {}
    }
    drop(supervision);
    link.closed.cancel();
    drop((router, instance));
    tasks.close();
    tasks.wait().await;
}

fn is_stopped(member: &Member, channel: &str) -> bool {
    let view = member.store.view();
    view.catalog.live(member.name(), ObjectType::Channel, channel).any(|it| view.running.is_stopped(it))
}

/// Returns, with the cause, only if no conversation connects in time.
async fn await_connect(link: &Link, deadline: Instant, place: PendingSocket) -> &'static str {
    tokio::select! {
        biased;
        () = link.connected.cancelled() => drop(place),
        () = place.lost() => return CROWDED_OUT,
        () = sleep_until(deadline) => return "it did not connect within `handshake_time` of [limits]",
    }
    std::future::pending().await
}

/// Writes heartbeats for the router, which must go on reading while a write waits.
async fn send_heartbeats(link: &Link, mut due: mpsc::Receiver<Flags>) {
    while let Some(flags) = due.recv().await {
        link.send_to_socket(flags, Flow::Heartbeat).await;
    }
}

/// Waits for the member or the channel to quiesce, gives the client [`QUIESCE_GRACE`], and sends the final status.
async fn quiesce(link: &Link) {
    tokio::select! {
        () = link.member.quiescing().cancelled() => {}
        () = link.activity.stopping.cancelled() => {}
    }
    let finished = async {
        if link.reconnects() {
            link.busy.close();
            link.busy.wait().await;
        } else if link.connected.is_cancelled() {
            if link.is_shared() {
                let notice = SocketAction { conversation: 0, action: SocketAction::QUIESCE };
                link.send_to_socket(Flags::empty(), Flow::SocketAction(notice)).await;
            }
            std::future::pending().await
        }
    };
    // The socket is closed after the grace period, whether or not the client has finished.
    let _ = timeout(QUIESCE_GRACE, finished).await;
    send_final_status(link, Status::QM_TERMINATING).await;
}

async fn send_final_status(link: &Link, status: Status) {
    let final_status = link.send_to_socket(Flags::ERROR | Flags::CLOSE_CHANNEL, Flow::Status(status));
    // A client that is not reading learns the same from the closed socket.
    let _ = timeout(FAREWELL_LIMIT, final_status).await;
}

/// What a client did to have its socket closed.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error("it did not answer a heartbeat")]
    Silent,
    #[error("it sent more than {MAX_BYTES_BEFORE_CONNECT} bytes without connecting")]
    TooMuch,
    #[error("it started conversation {0}, which is running or is more than SHARECNV allows")]
    BadStart(u32),
    #[error("it used conversation {0}, which it has not started")]
    NotStarted(u32),
    #[error("it sent a flow that has no place here")]
    Unexpected,
}

impl Fault {
    fn status(&self) -> Status {
        if matches!(self, Self::Silent) { Status::TIMEOUT_EXPIRED } else { Status::PROTOCOL_ERROR }
    }
}

/// Reads the socket. Dropping it tells every conversation that the client has gone.
struct Router<'a> {
    link: &'a Arc<Link>,
    tasks: &'a TaskTracker,
    inboxes: HashMap<u32, inbox::Sender>,
    /// A permit for each conversation's task. An ended conversation holds its permit until its output is written.
    places: Arc<Semaphore>,
    heartbeats: mpsc::Sender<Flags>,
}

impl Router<'_> {
    /// Returns when the client closes the socket, or says that it will.
    async fn run(&mut self, mut reader: Reader, mut input: BytesMut) -> Result<(), Fault> {
        self.start(1, None).await?;
        let (mut received, mut in_bulk, mut count) = (0, false, 0);
        let mut alarm = pin!(sleep_until(Instant::now()));
        loop {
            while let Some(segment) = Segment::take(&mut input, self.link.terms.max_segment_length)? {
                let flags = segment.header.flags;
                in_bulk = segment.is_work() && !flags.contains(Flags::LAST);
                self.route(segment).await?;
                if flags.contains(Flags::CLOSE_CHANNEL) {
                    return Ok(());
                }
            }
            if input.capacity() - input.len() < READ_ROOM {
                let most = if self.link.connected.is_cancelled() { BULK_READ_ROOM } else { 2 * READ_ROOM };
                input.reserve(if in_bulk { most } else { (4 * count).clamp(2 * READ_ROOM, most) });
            }
            count = self.read(&mut reader, &mut input, alarm.as_mut()).await?;
            self.link.activity.received.count(count);
            match count {
                0 => return Ok(()),
                count if !self.link.connected.is_cancelled() => received += count,
                _ => {}
            }
            if received > MAX_BYTES_BEFORE_CONNECT {
                return Err(Fault::TooMuch);
            }
        }
    }

    /// Returns how many bytes came, which is 0 once the socket is closed or broken.
    /// `alarm` serves every read of the socket, and is moved only when it rings too early.
    async fn read(
        &self,
        reader: &mut Reader,
        input: &mut BytesMut,
        mut alarm: Pin<&mut Sleep>,
    ) -> Result<usize, Fault> {
        // Any other client reads only during a call, so it can't answer a heartbeat. TCP's keepalive watches its host.
        let always_reads = self.link.is_shared() && !self.link.terms.is_library();
        let Some(interval) = self.link.heartbeat_interval().filter(|_| always_reads) else {
            return Ok(reader.read_buf(input).await.unwrap_or(0));
        };
        let due = Instant::now() + interval + interval.min(HEARTBEAT_DELAY);
        loop {
            tokio::select! {
                biased;
                read = reader.read_buf(input) => return Ok(read.unwrap_or(0)),
                () = &mut alarm => {}
            }
            if alarm.deadline() >= due {
                break;
            }
            alarm.as_mut().reset(due);
        }
        self.heartbeat(Flags::CONFIRM_REQUEST);
        let read = timeout(interval.min(HEARTBEAT_ANSWER_LIMIT), reader.read_buf(input)).await;
        read.map(|read| read.unwrap_or(0)).map_err(|_| Fault::Silent)
    }

    fn heartbeat(&self, flags: Flags) {
        // If the queue is full, heartbeats are already waiting to be written and this one is redundant.
        let _ = self.heartbeats.try_send(flags);
    }

    async fn route(&mut self, segment: Segment) -> Result<(), Fault> {
        let header = segment.header;
        if !segment.is_work() {
            match segment.decode()? {
                Flow::Credentials(_) => {}
                flow => return self.control(header, flow).await,
            }
        }
        let id = match (header.route, self.link.is_shared()) {
            (Route::Conversation { id, .. }, true) => id,
            (Route::Plain, false) => 1,
            _ => return Err(Fault::Unexpected),
        };
        self.inboxes.get(&id).ok_or(Fault::NotStarted(id))?.send(segment, &self.link.member.store.memory).await;
        Ok(())
    }

    async fn control(&mut self, header: Header, flow: Flow) -> Result<(), Fault> {
        match flow {
            Flow::Heartbeat if header.flags.contains(Flags::CONFIRM_REQUEST) => self.heartbeat(Flags::empty()),
            Flow::Heartbeat | Flow::Status(_) => {}
            Flow::UserId(user) => self.link.user.set(user).map_err(|_| Fault::Unexpected)?,
            Flow::SocketAction(SocketAction { conversation, action }) => match action {
                SocketAction::START => self.start(conversation, Some(header)).await?,
                SocketAction::END => drop(self.inboxes.remove(&conversation)),
                _ => return Err(Fault::Unexpected),
            },
            _ => return Err(Fault::Unexpected),
        }
        Ok(())
    }

    /// Starts a conversation, which answers `request` if there is one.
    async fn start(&mut self, id: u32, request: Option<Header>) -> Result<(), Fault> {
        let place = self.places.clone().acquire_owned().await.expect("the semaphore is never closed");
        if self.inboxes.contains_key(&id) || self.inboxes.len() >= self.link.terms.conversations.max(1) {
            return Err(Fault::BadStart(id));
        }
        let (sender, inbox) = Inbox::new(self.link.bytes_ahead());
        let mut conversation = Conversation::new(Arc::clone(self.link), inbox);
        if let Some(Header { dialect, .. }) = request {
            let header = Header { dialect, ..Header::new(Route::Conversation { id, request: 0 }) };
            let started = SocketAction { conversation: id, action: SocketAction::STARTED };
            conversation.send(header, Flow::SocketAction(started));
        }
        self.inboxes.insert(id, sender);
        self.tasks.spawn(conversation.run().map(|()| drop(place)));
        Ok(())
    }
}

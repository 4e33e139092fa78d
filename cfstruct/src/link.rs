//! The task that sends one epoch's operations to one generation in batches, and resends them if its connection breaks.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use redis::{AsyncConnectionConfig, PushInfo, PushKind, Value};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout_at};

use crate::batch::{self, QueuedOperation};
use crate::operation::{Op, Operation};
use crate::reply::Reply;
use crate::steps::Backlog;
use crate::{Error, Facility, Generation, Session, Wake, library};

const MAX_BATCH_OPERATIONS: usize = 128;
/// How often the task yields to let callers add to a batch.
const MAX_YIELDS: usize = 4;
const RECONNECT_PAUSE: Duration = Duration::from_millis(50);

/// An epoch, and the counter that numbers its connections. A structure refuses calls on an older connection.
#[derive(Clone)]
pub struct Token {
    epoch: u32,
    connections: Arc<AtomicU32>,
}

impl Token {
    pub fn new(epoch: u32) -> Self {
        Self { epoch, connections: Arc::default() }
    }
}

/// The state of a link's connection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkState {
    Connecting,
    Up,
    /// Operations wait while the link tries to connect again.
    Down(String),
    /// The generation is lost, for this reason.
    Failed(String),
    /// The structure refuses this epoch.
    Fenced,
    Closed,
}

impl LinkState {
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Fenced | Self::Closed)
    }
}

/// One epoch's connection to one generation. Its operations are under `ops`.
pub struct Link {
    /// Unbounded, but each caller waits for its reply, so the number of callers bounds it.
    requests: mpsc::UnboundedSender<QueuedOperation>,
    shared: Arc<Shared>,
    task: AbortHandle,
    pub(crate) generation: Generation,
}

struct Shared {
    state: watch::Sender<LinkState>,
    lrsn: AtomicU64,
}

impl Link {
    /// Starts connecting to the Redis process named `identity`. `on_wake` is called when messages arrive on a list that
    /// has waiting gets.
    pub fn open(
        facility: &Facility,
        generation: Generation,
        identity: &str,
        token: &Token,
        on_wake: impl Fn(Wake<'_>) + Send + Sync + 'static,
    ) -> Self {
        let state = watch::Sender::new(LinkState::Connecting);
        let shared = Arc::new(Shared { state, lrsn: AtomicU64::new(0) });
        let (requests, inbox) = mpsc::unbounded_channel();
        let task = LinkTask {
            prefix: facility.prefix(generation),
            facility: facility.clone(),
            identity: identity.to_owned(),
            token: token.clone(),
            on_wake: Arc::new(on_wake),
            shared: shared.clone(),
            inbox,
            batch: Vec::new(),
            backlog: Backlog::default(),
            unanswered: None,
            has_served: false,
            was_up: false,
        };
        Self { requests, shared, task: tokio::spawn(task.run()).abort_handle(), generation }
    }

    pub fn state(&self) -> watch::Receiver<LinkState> {
        self.shared.state.subscribe()
    }

    pub fn is_up(&self) -> bool {
        *self.shared.state.borrow() == LinkState::Up
    }

    /// The highest LRSN that the structure had applied when it last answered.
    pub fn lrsn(&self) -> u64 {
        self.shared.lrsn.load(Ordering::Acquire)
    }

    /// Fails every waiting and future operation.
    pub fn close(&self) {
        self.task.abort();
        self.shared.set(LinkState::Closed);
    }

    /// Queues an operation now. It runs whether or not the answer is awaited.
    pub(crate) fn call<B: Into<Bytes>>(
        &self,
        op: Op,
        arguments: Vec<u8>,
        blob: B,
    ) -> impl Future<Output = Result<Reply, Error>> + Send + use<B> {
        self.queue(Operation::new(op, arguments, blob.into()))
    }

    pub(crate) fn queue(&self, operation: Operation) -> impl Future<Output = Result<Reply, Error>> + Send + use<> {
        let (answer, answered) = oneshot::channel();
        // If the task has ended, the request is dropped and the answer says so.
        let _ = self.requests.send(QueuedOperation { operation, answer });
        async { Reply::of_operation(answered.await.map_err(|_| Error::Failed)?) }
    }

    /// Like [`call`](Self::call), for an operation that returns nothing.
    pub(crate) fn command<B: Into<Bytes>>(
        &self,
        op: Op,
        arguments: Vec<u8>,
        blob: B,
    ) -> impl Future<Output = Result<(), Error>> + Send + use<B> {
        let answer = self.call(op, arguments, blob);
        async { answer.await.map(drop) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}

impl Shared {
    fn set(&self, new: LinkState) {
        self.state.send_if_modified(|state| {
            let changes = !state.is_final() && *state != new;
            if changes {
                *state = new;
            }
            changes
        });
    }
}

/// Names a call. Redis tags each uncommitted put and get with the stamp of the call that made it.
#[derive(Clone, Copy)]
struct Stamp {
    connection: u32,
    call: u64,
}

impl Stamp {
    fn to_bytes(self) -> [u8; 12] {
        let mut bytes = [0; 12];
        bytes[..4].copy_from_slice(&self.connection.to_be_bytes());
        bytes[4..].copy_from_slice(&self.call.to_be_bytes());
        bytes
    }
}

struct LinkTask {
    facility: Facility,
    prefix: String,
    identity: String,
    token: Token,
    on_wake: Arc<dyn Fn(Wake<'_>) + Send + Sync>,
    shared: Arc<Shared>,
    inbox: mpsc::UnboundedReceiver<QueuedOperation>,
    batch: Vec<QueuedOperation>,
    backlog: Backlog,
    /// The stamp of a call that has had no reply. Its operations, at the start of `batch`, may or may not have run.
    unanswered: Option<Stamp>,
    /// Whether a batch has succeeded on the current connection.
    has_served: bool,
    was_up: bool,
}

/// Any trouble with Redis takes the link down until it has reconnected and checked the server again.
impl From<Error> for LinkState {
    fn from(error: Error) -> Self {
        Self::Down(error.to_string())
    }
}

impl LinkTask {
    async fn run(mut self) {
        loop {
            let Err(state) = match self.connect().await {
                Ok(session) => self.serve_while_primary(session).await,
                Err(state) => Err(state),
            };
            // A connection that was working is replaced at once. The state changes to `Down` only if that fails too.
            if std::mem::take(&mut self.has_served) && !state.is_final() {
                continue;
            }
            let is_final = state.is_final();
            self.shared.set(state);
            if is_final {
                return;
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn serve_while_primary(&mut self, session: Session) -> Result<Infallible, LinkState> {
        tokio::select! {
            biased;
            () = session.until_demoted() => Err(LinkState::Down("its Redis is no longer the one to use".into())),
            ended = self.serve(session) => ended,
        }
    }

    async fn serve(&mut self, mut session: Session) -> Result<Infallible, LinkState> {
        let mut stamp = Stamp { connection: self.token.connections.fetch_add(1, Ordering::Relaxed) + 1, call: 0 };

        // Storage rule 11. The higher connection number makes Redis refuse the lost call, should it still be on its
        // way. If it has run, its puts and gets are undone, which makes its operations safe to resend.
        if let Some(lost) = self.unanswered {
            self.undo_call(&mut session, stamp, lost).await?;
        }
        let (_, mut due) = self.send(&mut session, stamp, std::iter::empty()).await?;
        self.unanswered = None;
        batch::prepare_resend(&mut self.batch);
        self.shared.set(LinkState::Up);
        if std::mem::replace(&mut self.was_up, true) {
            (self.on_wake)(Wake::Reconnected);
        }

        // The operations left from a broken connection are resent one per call. Redis drops a connection whose reply
        // overflows its output buffer, and would do so every time that the same batch was sent.
        let mut is_resending = true;
        loop {
            if self.batch.is_empty() && !self.backlog.is_empty() {
                is_resending = false;
                self.gather().await;
            } else if self.batch.is_empty() {
                let arrivals = self.inbox.recv_many(&mut self.batch, MAX_BATCH_OPERATIONS);
                let arrived = match due {
                    Some(due) => timeout_at(due, arrivals).await.ok(),
                    None => Some(arrivals.await),
                };
                match arrived {
                    Some(0) => return Err(LinkState::Closed),
                    Some(_) => {
                        is_resending = false;
                        self.gather().await;
                    }
                    // A delayed entry is due. Any call, even an empty one, makes it visible and wakes the waiting gets.
                    None => {
                        (_, due) = self.send(&mut session, stamp, std::iter::empty()).await?;
                        continue;
                    }
                }
            }
            let count = if is_resending {
                1
            } else {
                batch::call_length(self.batch.iter().map(|it| batch::weight(&it.operation)))
            };
            stamp.call += 1;
            self.unanswered = Some(stamp);
            let call = batch::merge(&self.batch[..count], self.token.epoch);
            let operations = call.iter().map(|merged| &*merged.operation);
            let (answers, next_due) = self.send(&mut session, stamp, operations).await?;
            due = next_due;
            self.unanswered = None;
            self.has_served = true;
            let counts = call.into_iter().map(|merged| merged.count).collect();
            batch::answer(self.batch.drain(..count), counts, answers);
        }
    }

    /// Lets the tasks that are ready add to the batch, as a call costs much more than an operation.
    async fn gather(&mut self) {
        for _ in 0..MAX_YIELDS {
            tokio::task::yield_now().await;
            let before = self.batch.len();
            let arrivals = std::iter::from_fn(|| self.inbox.try_recv().ok());
            self.batch.extend(arrivals.take(MAX_BATCH_OPERATIONS - before));
            if self.batch.len() == before {
                break;
            }
        }
        self.backlog.schedule(&mut self.batch);
        batch::arrange(&mut self.batch);
    }

    /// Undoes the puts and gets of a lost call. That scans all that the epoch holds, a page at a time.
    async fn undo_call(&self, session: &mut Session, stamp: Stamp, lost: Stamp) -> Result<(), LinkState> {
        let mut cursor = Bytes::from_static(b"0");
        loop {
            let undo = Operation::new(Op::UndoCall, lost.to_bytes().into(), cursor);
            let (mut answers, _) = self.send(session, stamp, [&undo].into_iter()).await?;
            cursor = Reply::of_operation(answers.next().ok_or(Error::BadReply)?)?.bytes()?;
            if cursor == "0" {
                return Ok(());
            }
        }
    }

    async fn connect(&self) -> Result<Session, LinkState> {
        let on_wake = self.on_wake.clone();
        let on_push = move |push: PushInfo| {
            if let (PushKind::Message, [_, Value::BulkString(message)]) = (push.kind, &push.data[..])
                && let Some(wake) = Wake::parse(message)
            {
                on_wake(wake);
            }
            Ok::<(), ()>(())
        };
        let mut session = self.facility.connect_with(AsyncConnectionConfig::new().set_push_sender(on_push)).await?;
        if let Some(why) = session.break_since(&self.identity) {
            return Err(LinkState::Failed(why.into()));
        }
        session.connection.subscribe(format!("{}wake", self.prefix)).await.map_err(Error::from)?;
        Ok(session)
    }

    /// Returns the answers, and when the structure's next delayed entry is due.
    async fn send<'a>(
        &self,
        session: &mut Session,
        stamp: Stamp,
        operations: impl Iterator<Item = &'a Operation> + Clone,
    ) -> Result<(std::vec::IntoIter<Value>, Option<Instant>), LinkState> {
        let (arguments, bytes) = operations.clone().fold((2, 32), |(arguments, bytes), operation| {
            (arguments + 3 + 2 * operation.entries.len(), bytes + 16 + operation.bytes())
        });
        let command = |function| {
            let mut command = library::call_with_room(function, &self.prefix, arguments, bytes);
            command.arg(self.token.epoch).arg(&stamp.to_bytes()[..]);
            for operation in operations.clone() {
                command.arg(operation.rules().name).arg(&operation.arguments[..]).arg(&operation.blob[..]);
                for (header, payload) in &operation.entries {
                    command.arg(&header[..]).arg(&payload[..]);
                }
            }
            command
        };
        let value = match command("batch").query_async(&mut session.connection).await {
            Err(error) if error.code() == Some("OOM") => {
                command("batch_without_memory").query_async(&mut session.connection).await
            }
            other => other,
        };
        let mut reply = Reply::new(value.map_err(Error::from)?)?;
        match &reply.bytes()?[..] {
            b"ok" => {
                self.shared.lrsn.store(reply.int()?, Ordering::Release);
                let due_in = Some(Duration::from_millis(reply.int()?)).filter(|wait| !wait.is_zero());
                Ok((reply.into_values(), due_in.and_then(|wait| Instant::now().checked_add(wait))))
            }
            b"fenced" => Err(LinkState::Fenced),
            b"failed" => Err(LinkState::Failed(reply.text()?)),
            _ => Err(LinkState::Down("a newer connection has replaced this one".into())),
        }
    }
}

//! The task that drives a connection's session, so that it answers heartbeats and reconnects between calls too.

use std::collections::VecDeque;
use std::future::pending;
use std::pin::Pin;
use std::time::{Duration, Instant};

use mqwire::Reason;
use mqwire::protocol::Flow;
pub(crate) use qproto::Lost;
use qproto::{Connected, Event, Failure, Session};
use tokio::sync::{mpsc, oneshot};

use crate::socket::Socket;

/// An attempt to connect again.
pub(crate) type Redial = Pin<Box<dyn Future<Output = Result<(Socket, Connected), Failure>> + Send>>;

/// Calls that are written together, and the channels on which their replies are returned.
#[derive(Default)]
pub(crate) struct CallBatch {
    calls: Vec<(Flow, Option<Duration>)>,
    awaited: VecDeque<Awaited>,
}

struct Awaited {
    count: usize,
    received: Vec<Flow>,
    /// Why a reply is missing, if one is.
    lost: Option<Lost>,
    replies: oneshot::Sender<Result<Vec<Flow>, Lost>>,
}

impl CallBatch {
    /// Adds a call, which may go for `time_limit` without progress.
    pub(crate) fn add(&mut self, call: Flow, time_limit: Option<Duration>) {
        self.calls.push((call, time_limit));
    }

    /// Awaits the next `count` replies, MQI or XA, or with 0 the end of the write. Dropping the future before then
    /// closes the socket.
    pub(crate) fn replies(&mut self, count: usize) -> impl Future<Output = Result<Vec<Flow>, Lost>> + Send + use<> {
        let (replies, answer) = oneshot::channel();
        self.awaited.push_back(Awaited { count, received: Vec::with_capacity(count), lost: None, replies });
        let gone =
            |_| Lost { sent: true, reason: Reason::CONNECTION_BROKEN, detail: "the client is shutting down".into() };
        async move { answer.await.map_err(gone)? }
    }
}

/// A handle to the session's task. Dropping it closes the socket.
#[derive(Debug)]
pub(crate) struct Link {
    requests: mpsc::Sender<CallBatch>,
}

impl Link {
    /// `redial` is given the pause before the attempt, and the connection's id.
    pub(crate) fn new(
        socket: Socket,
        session: Session,
        redial: impl Fn(Duration, [u8; 24]) -> Redial + Send + 'static,
    ) -> Self {
        let (requests, inbox) = mpsc::channel(1);
        tokio::spawn(run(Transport::Socket(socket), session, inbox, redial));
        Self { requests }
    }

    pub(crate) async fn send(&self, request: CallBatch) {
        // If the task has ended, each reply's future reports that.
        let _ = self.requests.send(request).await;
    }

    /// Sends an MQI or XA call, and waits for its reply.
    pub(crate) async fn exchange(&self, call: Flow, time_limit: Option<Duration>) -> Result<Flow, Lost> {
        let mut request = CallBatch::default();
        request.add(call, time_limit);
        let replies = request.replies(1);
        self.send(request).await;
        replies.await?.pop().ok_or_else(Lost::wrong_reply)
    }
}

enum Transport {
    Socket(Socket),
    Redial(Redial),
    None,
}

impl Transport {
    /// Waits until something has happened to the session. Cancel-safe.
    async fn step(&mut self, session: &mut Session) {
        let timeout = session.timeout();
        match (&mut *self, session.channel()) {
            (Self::Socket(socket), Some(channel)) => tokio::select! {
                // Read first: if this process was suspended, data may be waiting although the time has passed.
                biased;
                moved = socket.transfer(channel) => if let Err(error) = moved {
                    session.lose(error, Instant::now());
                },
                () = until(timeout) => session.handle_timeout(Instant::now()),
            },
            (Self::Redial(attempt), _) => {
                let outcome = attempt.await;
                *self = Self::None;
                let connected = outcome.map(|(socket, connected)| {
                    *self = Self::Socket(socket);
                    connected
                });
                session.redialled(connected, Instant::now());
            }
            _ => pending().await,
        }
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => pending().await,
    }
}

async fn run(
    mut transport: Transport,
    mut session: Session,
    mut inbox: mpsc::Receiver<CallBatch>,
    redial: impl Fn(Duration, [u8; 24]) -> Redial,
) {
    let (mut awaited, mut was_open) = (VecDeque::<Awaited>::new(), true);
    loop {
        while let Some(event) = session.poll(Instant::now()) {
            match event {
                Event::Reply(reply) => take_reply(&mut awaited, reply),
                Event::Reconnecting { delay, .. } => transport = Transport::Redial(redial(delay, session.id())),
                Event::Ended(_) => transport = Transport::None,
                _ => {}
            }
        }
        let is_sending = session.is_sending() || matches!(&transport, Transport::Socket(socket) if socket.is_unflushed);
        if let Some(written) = awaited.pop_front_if(|next| next.count == 0 && !is_sending) {
            let outcome = session.end().map_or(Ok(Vec::new()), |end| Err(Lost { sent: was_open, ..end.clone() }));
            drop(written.replies.send(outcome));
        }
        let is_idle = awaited.is_empty();
        let cancelled = async {
            match awaited.front_mut() {
                Some(next) => next.replies.closed().await,
                None => pending().await,
            }
        };
        tokio::select! {
            // Poll the socket first, so that no call is sent on a socket that is known to be closed.
            biased;
            () = transport.step(&mut session) => {}
            () = cancelled => session.close("an earlier call was cancelled"),
            request = inbox.recv(), if is_idle => {
                let Some(request) = request else { return };
                (awaited, was_open) = (request.awaited, session.end().is_none());
                let now = Instant::now();
                request.calls.into_iter().for_each(|(call, time_limit)| session.submit(call, time_limit, now));
            }
        }
    }
}

fn take_reply(awaited: &mut VecDeque<Awaited>, reply: Result<Flow, Lost>) {
    let Some(next) = awaited.front_mut() else { return };
    match reply {
        Ok(flow) => next.received.push(flow),
        Err(lost) => drop(next.lost.get_or_insert(lost)),
    }
    next.count -= 1;
    if let Some(Awaited { received, lost, replies, .. }) = awaited.pop_front_if(|next| next.count == 0) {
        drop(replies.send(lost.map_or(Ok(received), Err)));
    }
}

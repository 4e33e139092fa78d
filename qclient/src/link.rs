//! The task that owns a connection's socket, so that heartbeats are answered between calls too.

use std::io;
use std::time::Duration;

use mqwire::protocol::{Flags, Flow, Status};
use tokio::sync::{mpsc, oneshot};

use crate::socket::Socket;

/// Why a call has no reply.
pub(crate) struct Lost {
    /// Whether the member may have seen the call.
    pub sent: bool,
    pub detail: String,
}

impl Lost {
    pub(crate) fn wrong_reply() -> Self {
        Self { sent: true, detail: "the member answered another call".into() }
    }
}

/// Calls that are written together, and the channels on which their replies are returned.
#[derive(Default)]
pub(crate) struct CallBatch {
    calls: Vec<Flow>,
    awaited: Vec<Awaited>,
}

struct Awaited {
    count: usize,
    time_limit: Option<Duration>,
    replies: oneshot::Sender<Result<Vec<Flow>, Lost>>,
}

impl CallBatch {
    pub(crate) fn add(&mut self, call: Flow) {
        self.calls.push(call);
    }

    /// Awaits the next `count` replies, MQI or XA. Dropping the future before they arrive closes the socket.
    pub(crate) fn replies(
        &mut self,
        count: usize,
        time_limit: Option<Duration>,
    ) -> impl Future<Output = Result<Vec<Flow>, Lost>> + Send + use<> {
        let (replies, answer) = oneshot::channel();
        self.awaited.push(Awaited { count, time_limit, replies });
        async {
            answer.await.unwrap_or_else(|_| Err(Lost { sent: true, detail: "the client is shutting down".into() }))
        }
    }
}

/// A handle to the socket's task. Dropping it closes the socket.
#[derive(Debug)]
pub(crate) struct Link {
    requests: mpsc::Sender<CallBatch>,
}

impl Link {
    pub(crate) fn new(socket: Socket) -> Self {
        let (requests, inbox) = mpsc::channel(1);
        tokio::spawn(run(socket, inbox));
        Self { requests }
    }

    pub(crate) async fn send(&self, request: CallBatch) {
        // If the task has ended, each reply's future reports that.
        let _ = self.requests.send(request).await;
    }

    /// Sends an MQI or XA call, and waits for its reply.
    pub(crate) async fn exchange(&self, call: Flow, time_limit: Option<Duration>) -> Result<Flow, Lost> {
        let mut request = CallBatch::default();
        request.add(call);
        let replies = request.replies(1, time_limit);
        self.send(request).await;
        replies.await?.pop().ok_or_else(Lost::wrong_reply)
    }
}

async fn run(mut socket: Socket, mut inbox: mpsc::Receiver<CallBatch>) {
    let Err(cause) = serve(&mut socket, &mut inbox).await else { return };
    drop(socket);
    while let Some(request) = inbox.recv().await {
        fail(request.awaited, false, &cause);
    }
}

/// Returns once the link is dropped, or with what broke the connection.
async fn serve(socket: &mut Socket, inbox: &mut mpsc::Receiver<CallBatch>) -> Result<(), String> {
    loop {
        let CallBatch { calls, awaited } = tokio::select! {
            // Poll the socket first, so that no call is sent on a socket that is known to be closed.
            biased;
            unasked = socket.receive(None) => return Err(explain(unasked)),
            request = inbox.recv() => match request {
                Some(request) => request,
                None => return Ok(()),
            },
        };
        for call in calls {
            socket.send(Flags::empty(), call);
        }
        let mut awaited = awaited.into_iter();
        while let Some(mut next) = awaited.next() {
            let replies = tokio::select! {
                replies = receive(socket, next.count, next.time_limit) => replies,
                () = next.replies.closed() => Err("an earlier call was cancelled".into()),
            };
            match replies {
                Ok(replies) => drop(next.replies.send(Ok(replies))),
                Err(cause) => {
                    fail(std::iter::once(next).chain(awaited), true, &cause);
                    return Err(cause);
                }
            }
        }
    }
}

async fn receive(socket: &mut Socket, count: usize, time_limit: Option<Duration>) -> Result<Vec<Flow>, String> {
    let mut replies = Vec::with_capacity(count);
    while replies.len() < count {
        match socket.receive(time_limit).await {
            Ok(reply @ (Flow::Reply(_) | Flow::XaReply(_))) => replies.push(reply),
            other => return Err(explain(other)),
        }
    }
    Ok(replies)
}

fn fail(awaited: impl IntoIterator<Item = Awaited>, sent: bool, cause: &str) {
    for Awaited { replies, .. } in awaited {
        let _ = replies.send(Err(Lost { sent, detail: cause.into() }));
    }
}

/// Describes an error or an unexpected flow, for an error message.
pub(crate) fn explain(unexpected: io::Result<Flow>) -> String {
    match unexpected {
        Ok(Flow::Status(Status::QM_TERMINATING)) => "the member is stopping".into(),
        Ok(Flow::Status(Status(code))) => format!("the member ended the channel with status {code:#04x}"),
        Ok(_) => "the member broke the channel protocol".into(),
        Err(error) => error.to_string(),
    }
}

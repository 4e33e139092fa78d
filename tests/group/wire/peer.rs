//! A client that sends exactly the flows that a test gives it.

use std::collections::HashMap;
use std::net::SocketAddr;

use bytes::{Bytes, BytesMut};
use mqwire::constants::MAX_MSG_LENGTH;
use mqwire::protocol::{
    Assembler, Call, Completion, Connect, Flags, Flow, Header, Id, MAX_SEGMENT_LENGTH, Open, Output, Put, Route,
    Segment, SocketAction, Status, UserId, Verb,
};
use mqwire::{Dialect, Md, Od, OpenOptions, Pmo, PutOptions};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{Group, TIMEOUT};

pub const CHANNEL: &str = "DEV.APP.SVRCONN";

pub struct Peer {
    pub stream: TcpStream,
    /// The header of what is sent next.
    pub header: Header,
    input: BytesMut,
    assemblers: HashMap<u32, Assembler>,
}

impl Peer {
    /// A socket on which nothing has been said.
    pub async fn dial(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self { stream, header: Header::new(Route::Plain), input: BytesMut::new(), assemblers: HashMap::new() }
    }

    /// Conversation 1 on `channel` of QM1, connected.
    pub async fn connected(group: &Group, channel: &str) -> Self {
        let mut peer = Self::dial(group.address("QM1")).await;
        peer.negotiate(channel, Dialect::default()).await.unwrap();
        peer.connect().await;
        peer
    }

    pub async fn negotiate(&mut self, channel: &str, dialect: Dialect) -> Result<Id, Status> {
        self.header.dialect = dialect;
        let mut offer = Id { conversations: 10, ..Id::offer(channel, "") };
        loop {
            self.send(Flags::CONFIRM_REQUEST, Flow::Id(offer.into())).await;
            let answer = match self.receive().await {
                Flow::Id(answer) => *answer,
                Flow::Status(status) => return Err(status),
                other => panic!("{other:?}"),
            };
            if answer.conversations > 0 {
                self.header.route = Route::FIRST;
            }
            if !answer.is_counter_offer() {
                self.send(Flags::empty(), Flow::UserId(UserId::new("tester"))).await;
                return Ok(answer);
            }
            offer = answer.accepted();
        }
    }

    pub async fn connect(&mut self) {
        self.succeed(0, Verb::Connect(Box::new(Connect { appl_name: "peer".into(), ..Connect::default() }))).await;
    }

    /// Starts or ends a conversation, and makes it the one that is spoken on.
    pub async fn socket_action(&mut self, action: i32, conversation: u32) {
        self.header.route = Route::Socket;
        self.send(Flags::empty(), Flow::SocketAction(SocketAction { conversation, action })).await;
        self.speak_on(conversation);
    }

    pub fn speak_on(&mut self, id: u32) {
        self.header.route = Route::Conversation { id, request: 0 };
    }

    pub async fn open(&mut self, queue: &str) -> i32 {
        let options = OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT;
        self.succeed(0, Verb::Open(Box::new(Open { od: Od::queue(queue), options, defaults: None }))).await.hobj
    }

    pub async fn put(&mut self, hobj: i32, text: &str) {
        self.succeed(hobj, put(text.to_owned(), PutOptions::NO_SYNCPOINT)).await;
    }

    /// Makes a call, and asserts that the next flow is its reply and reports success.
    pub async fn succeed(&mut self, hobj: i32, verb: Verb) -> Call {
        let reply = self.call(hobj, verb).await;
        assert_eq!(reply.completion, Completion::Ok, "{}", reply.reason);
        reply
    }

    pub async fn call(&mut self, hobj: i32, verb: Verb) -> Call {
        self.request(hobj, verb).await;
        self.reply().await
    }

    pub async fn request(&mut self, hobj: i32, verb: Verb) {
        self.send(Flags::empty(), Flow::Request(Call::new(hobj, verb))).await;
    }

    pub async fn reply(&mut self) -> Call {
        match self.receive().await {
            Flow::Reply(reply) => reply,
            other => panic!("expected a reply, not {other:?}"),
        }
    }

    /// Asserts that the server has nothing to say about what was sent so far. A conversation answers in order, so
    /// anything of the kind would come before the reply to this call.
    pub async fn assert_silence(&mut self) {
        self.succeed(0, Verb::Stat(Box::default())).await;
    }

    /// A server that has closed the socket shows in what is received.
    pub async fn send(&mut self, flags: Flags, flow: Flow) {
        let mut output = Output::default();
        output.push(self.header.with_flags(flags), flow, MAX_SEGMENT_LENGTH);
        let _ = self.stream.write_all_buf(&mut output).await;
    }

    pub async fn receive(&mut self) -> Flow {
        self.try_receive().await.expect("the server closed the socket").1
    }

    /// Waits for the server to close the socket, and returns what it said first.
    pub async fn last_words(mut self) -> Vec<Flow> {
        let mut flows = Vec::new();
        while let Some((_, flow)) = self.try_receive().await {
            flows.push(flow);
        }
        flows
    }

    pub async fn try_receive(&mut self) -> Option<(Header, Flow)> {
        loop {
            while let Some(segment) = Segment::take(&mut self.input, MAX_SEGMENT_LENGTH).unwrap() {
                let id = if let Route::Conversation { id, .. } = segment.header.route { id } else { 0 };
                if let Some(whole) = self.assemblers.entry(id).or_default().push(segment, MAX_MSG_LENGTH).unwrap() {
                    return Some(whole);
                }
            }
            let read = tokio::time::timeout(TIMEOUT, self.stream.read_buf(&mut self.input)).await;
            read.expect("the server is silent").ok().filter(|&count| count > 0)?;
        }
    }
}

pub fn put(data: impl Into<Bytes>, options: PutOptions) -> Verb {
    Verb::Put(Box::new(Put::new(Md::default(), Pmo { options, ..Pmo::default() }, data.into())))
}

//! The channel handshake: finds the channel's definition, and answers the client's offers (ID flows) until both agree.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use mqsc::{Attr, Attrs, ObjectType, Strictness};
use mqwire::protocol::{Flags, Flow, Header, Id, MAX_SEGMENT_LENGTH, Output, Route, Segment, Status, Terms};
use mqwire::{ByteOrder, Dialect, WireError};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::front::transport::Transport;
use crate::member::client_channels::Instance;
use crate::member::{Member, Port};
use crate::security::{self, PendingSocket, operator};

/// The most conversations on one socket, whatever SHARECNV says.
const MAX_CONVERSATIONS: usize = 256;
/// The most offers in one handshake. A normal client needs two.
const MAX_OFFERS: usize = 4;
/// How long [`refuse_as_unavailable`] waits for a client's first offer before it closes the socket.
const TURN_AWAY_LIMIT: Duration = Duration::from_secs(2);

/// What has connected: a client, or another queue manager's message channel.
pub(super) enum Caller {
    Client(Box<Agreement>),
    /// A queue manager's first offer, which is still to be answered.
    QueueManager(Box<Id>),
}

/// The result of a client's successful handshake.
pub(super) struct Agreement {
    /// The server's last answer, but with the client's `product`.
    pub terms: Id,
    pub dialect: Dialect,
    pub instance: Instance,
}

/// Why a channel did not open.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The client closed the socket, as a port probe does, or is to be dropped with no reply.
    #[error(transparent)]
    Gone(#[from] io::Error),
    #[error(transparent)]
    Wire(#[from] WireError),
    /// The first offer was valid, but the answer to the counter-offer can't be decoded.
    #[error("{cause} (channel {channel:?}, client {client:?})")]
    Renegotiation { cause: WireError, channel: String, client: String },
    #[error("{cause}")]
    Refused { status: Status, cause: String },
}

fn refused(status: Status, cause: impl Into<String>) -> Failure {
    Failure::Refused { status, cause: cause.into() }
}

/// One socket's handshake. `input` keeps whatever arrives after it.
pub(super) struct Handshake<'a> {
    transport: &'a mut Transport,
    input: &'a mut BytesMut,
    /// The header for the answer to the last offer.
    answer: Header,
}

impl<'a> Handshake<'a> {
    pub fn new(transport: &'a mut Transport, input: &'a mut BytesMut) -> Self {
        Self { transport, input, answer: Header::new(Route::Plain) }
    }

    /// Runs the handshake. On [`Failure::Refused`], the status has already been sent to the client.
    pub async fn run(mut self, member: &Member, port: Port, peer: SocketAddr) -> Result<Caller, Failure> {
        let outcome = self.negotiate(member, port, peer).await;
        if let Err(Failure::Refused { status, .. }) = outcome {
            // Report the refusal, not a failure to send it.
            let _ = self.refuse(status).await;
        }
        outcome
    }

    async fn negotiate(&mut self, member: &Member, port: Port, peer: SocketAddr) -> Result<Caller, Failure> {
        let mut offer = self.offer().await?;
        if self.transport.exceeds_fd_limit && offer.channel != operator::CHANNEL {
            return Err(refused(Status::QM_UNAVAILABLE, qstore::open_files::TOO_MANY));
        }
        if !offer.is_client() {
            return Ok(Caller::QueueManager(offer.into()));
        }
        let channel = offer.channel.clone();
        let (terms, instance) = admit(member, port, peer, self.transport, &offer)?;
        for _ in 0..MAX_OFFERS {
            let Some(mut answer) = offer.answer(&terms).filter(|answer| answer.channel == channel) else { break };
            answer.ccsid = self.answer.dialect.ccsid() as u16;
            let countered = answer.is_counter_offer();
            self.send(if countered { Flags::ERROR } else { Flags::empty() }, Flow::Id(answer.clone().into())).await?;
            if !countered {
                let terms = Id { product: offer.product, ..answer };
                return Ok(Caller::Client(Agreement { terms, dialect: self.answer.dialect, instance }.into()));
            }
            offer = self.offer().await.map_err(|failure| match failure {
                Failure::Wire(cause) => {
                    Failure::Renegotiation { cause, channel: channel.clone(), client: offer.client() }
                }
                other => other,
            })?;
        }
        Err(refused(Status::NEGOTIATION_FAILED, format!("no terms could be agreed for channel {channel:?}")))
    }

    async fn offer(&mut self) -> Result<Id, Failure> {
        let segment = loop {
            if let Some(segment) = Segment::take(self.input, MAX_SEGMENT_LENGTH)? {
                break segment;
            }
            if self.transport.reader.read_buf(self.input).await? == 0 {
                return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
            }
        };
        self.answer = Header { dialect: segment.header.dialect.with_order(ByteOrder::Little), ..segment.header };
        match segment.decode()? {
            Flow::Id(offer) => Ok(*offer),
            // A client rejects a counter-offer by sending a status.
            Flow::Status(status) => {
                Err(refused(status, format!("it ended the handshake with status {:#04x}", status.0)))
            }
            _ => Err(refused(Status::PROTOCOL_ERROR, "it did not begin with its initial data")),
        }
    }

    async fn refuse(&mut self, status: Status) -> io::Result<()> {
        self.send(Flags::ERROR | Flags::CLOSE_CHANNEL, Flow::Status(status)).await
    }

    async fn send(&mut self, flags: Flags, flow: Flow) -> io::Result<()> {
        let mut output = Output::default();
        output.push(self.answer.with_flags(flags), flow, MAX_SEGMENT_LENGTH);
        self.transport.writer.write_all_buf(&mut output).await?;
        self.transport.writer.flush().await
    }
}

/// Tells a client that the member is not available, so that it tries its next address.
pub(super) async fn refuse_as_unavailable(
    member: Arc<Member>,
    port: Port,
    stream: TcpStream,
    peer: SocketAddr,
    place: PendingSocket,
) {
    let tell = async {
        let (mut transport, mut input) = (Transport::open(&member, port, stream, peer).await?, BytesMut::new());
        let mut handshake = Handshake::new(&mut transport, &mut input);
        handshake.offer().await?;
        Ok::<_, Failure>(handshake.refuse(Status::QM_UNAVAILABLE).await?)
    };
    tokio::select! {
        _ = tokio::time::timeout(TURN_AWAY_LIMIT, tell) => {}
        () = place.lost() => {}
    }
}

/// Checks a new socket against the blocked addresses and the channel's definition, and starts a channel instance.
fn admit(
    member: &Member,
    port: Port,
    peer: SocketAddr,
    transport: &Transport,
    offer: &Id,
) -> Result<(Terms, Instance), Failure> {
    let (catalog, name) = (member.catalog(), &offer.channel);
    if name == operator::CHANNEL && transport.is_local {
        return start(member, port, peer, name, &Attrs::defaults(ObjectType::Channel, Strictness::Default), usize::MAX);
    }
    if security::blocks_address(&catalog, member.name(), peer.ip()) {
        return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
    }
    let Some(channel) = catalog.live(member.name(), ObjectType::Channel, name).find(|_| name != operator::CHANNEL)
    else {
        // If the CCSID is unsupported, the name may have been misread. CHANNEL_WRONG_TYPE is sent because IBM's client
        // reports it as 2539, but reports the protocol's own status for a bad CCSID as 2059.
        return Err(match Dialect::new(ByteOrder::Little, offer.ccsid.into()) {
            None if offer.ccsid != 0 => {
                refused(Status::CHANNEL_WRONG_TYPE, format!("a connection can't be in CCSID {}", offer.ccsid))
            }
            _ => refused(Status::NO_CHANNEL, format!("channel {name:?} is not defined")),
        });
    };
    if channel.kind != ObjectType::Channel {
        return Err(refused(Status::CHANNEL_WRONG_TYPE, format!("channel {name} is not CHLTYPE(SVRCONN)")));
    }
    if member.store.view().running.is_stopped(channel) {
        let cause = format!("channel {name} is stopped: START CHANNEL starts it");
        return Err(refused(Status::CHANNEL_UNAVAILABLE, cause));
    }
    if let Some((attr, why)) = channel.attrs.closed_by(ObjectType::Channel) {
        let status = if attr == Attr::Sslciph { Status::CIPHER_SPEC } else { Status::CHANNEL_UNAVAILABLE };
        return Err(refused(status, format!("channel {name} has {}: {why}", attr.keyword())));
    }
    security::check_tls(&member.security, &catalog, channel, transport.tls.as_ref(), transport.is_local)
        .map_err(|(status, why)| refused(status, why))?;
    start(member, port, peer, name, &channel.attrs, member.config().limits.connections)
}

/// Registers a channel instance and returns its terms. Fails at MAXINST, MAXINSTC, or `connections` over all channels.
fn start(
    member: &Member,
    port: Port,
    peer: SocketAddr,
    name: &str,
    attrs: &Attrs,
    connections: usize,
) -> Result<(Terms, Instance), Failure> {
    let number = |attr| usize::try_from(attrs.int(attr)).unwrap_or(0);
    let instance = member
        .channel_instances()
        .start(name, peer.ip(), number(Attr::Maxinst), number(Attr::Maxinstc), connections)
        .map_err(|limit| refused(Status::CHANNEL_UNAVAILABLE, format!("channel {name} has reached {limit}")))?;
    let identity = member.identity(port);
    let terms = Terms {
        queue_manager: identity.name,
        qmid: identity.qmid,
        max_message_length: number(Attr::Maxmsgl),
        heartbeat_interval: number(Attr::Hbint),
        conversations: number(Attr::Sharecnv).min(MAX_CONVERSATIONS),
        is_syncpoint_default: member.config().strict,
    };
    Ok((terms, instance))
}

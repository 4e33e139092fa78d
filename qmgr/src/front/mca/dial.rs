//! Connects to the other end of a message channel, and negotiates its terms.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use mqsc::Attr;
use mqwire::protocol::transfer::{Luwid, Offer, Signal};
use mqwire::protocol::{Flags, Status};
use qcatalog::Object;
use qcatalog::channels::is_shared;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::end::End;
use super::terms;
use super::wire::{Socket, Wire};
use crate::member::Member;
use crate::member::message_channels::Instance;
use crate::security;

const DEFAULT_PORT: u16 = 1414;
/// How long one address has to agree terms.
const ANSWER_WAIT: Duration = Duration::from_secs(10);

/// Tries each address of CONNAME in turn. With `only`, skips any that is not that sync record's queue manager.
pub(super) async fn dial(
    member: &Member,
    instance: &Arc<Instance>,
    channel: &Object,
    only: Option<&crate::sync_record::SyncRecord>,
) -> Result<Wire, End> {
    let (conname, own) = (channel.attrs.text(Attr::Conname), terms::offer(member, channel, instance.is_shared)?);
    if channel.attrs.text(Attr::Trptype) != "TCP" {
        return Err(End::Link("channels run over TCP only".into()));
    }
    let mut failures = Vec::new();
    for address in conname.split(',').map(str::trim) {
        instance.progress.lock().address = address.to_owned();
        let called = tokio::select! {
            called = timeout(ANSWER_WAIT, call(member, instance, channel, &own, address)) => called,
            () = instance.stopping() => return Err(End::Stopped),
        };
        let failure = match called.unwrap_or_else(|_| Err(End::Link(format!("no answer in {ANSWER_WAIT:?}")))) {
            Ok(wire) => match wire.check_partner(only) {
                Ok(()) => return Ok(wire),
                Err(end) => end,
            },
            Err(end) => end,
        };
        failures.push(format!("{address}: {failure}"));
    }
    Err(End::Link(failures.join("; ")))
}

async fn call(
    member: &Member,
    instance: &Arc<Instance>,
    channel: &Object,
    own: &Offer,
    address: &str,
) -> Result<Wire, End> {
    let broken = |error: std::io::Error| End::Link(error.to_string());
    let (host, port) = host_and_port(address).ok_or_else(|| End::Link("that is not a host and a (port)".into()))?;
    let stream = TcpStream::connect((host, port)).await.map_err(broken)?;
    let peer = stream.set_nodelay(true).and_then(|()| stream.peer_addr()).map_err(broken)?;
    let address = peer.ip();
    let socket = if [Attr::Sslciph, Attr::Sslpeer].iter().all(|attr| channel.attrs.text(*attr).is_empty()) {
        security::check_clear_text(&member.security, channel, security::is_local(&stream, peer)).map_err(End::Link)?;
        let (reader, writer) = stream.into_split();
        Socket { reader: Box::new(reader), writer: Box::new(writer), input: BytesMut::new(), address }
    } else {
        let connected = security::connect_tls(&member.security, channel, instance.is_shared, host, stream).await;
        let (stream, session) = connected.map_err(End::Link)?;
        instance.progress.lock().tls = session.status();
        let (reader, writer) = tokio::io::split(stream);
        Socket { reader: Box::new(reader), writer: Box::new(writer), input: BytesMut::new(), address }
    };
    let mut wire = Wire::new(member, socket, instance.clone(), own);
    let Signal::Id(answer) = wire.ask(Signal::Id(own.to_id().into()), Luwid::default()).await?.signal else {
        return Err(End::unexpected());
    };
    let other = Offer::from_id(*answer);
    wire.agree(terms::agree(own, &other)?, other);
    Ok(wire)
}

fn host_and_port(address: &str) -> Option<(&str, u16)> {
    let (host, port) = match address.split_once('(') {
        Some((host, rest)) => (host.trim(), rest.strip_suffix(')')?.trim().parse().ok()?),
        None => (address, DEFAULT_PORT),
    };
    (!host.is_empty()).then_some((host, port))
}

/// PING CHANNEL: has the other end echo `length` bytes, and returns its queue manager's name.
pub async fn ping(member: &Member, channel: &Arc<Object>, length: usize) -> Result<String, End> {
    let instance = Instance::list(member, channel.clone(), is_shared(&member.catalog(), channel), member.quiescing());
    let mut wire = dial(member, &instance, channel, None).await?;
    let data: Bytes = std::iter::repeat_with(rand::random::<u8>).take(length.min(wire.ping_room())).collect();
    let answer = timeout(ANSWER_WAIT, wire.ask(Signal::Ping(data.clone()), Luwid::default())).await;
    let answer = answer.map_err(|_| End::Link(format!("no answer in {ANSWER_WAIT:?}")))??;
    let partner = wire.partner.queue_manager.clone();
    wire.close(&End::Stopped).await;
    if answer.signal == Signal::Ping(data) && !answer.flags.contains(Flags::ERROR) {
        Ok(partner)
    } else {
        Err(End::fault(Status::PROTOCOL_ERROR, "the data did not come back as it went"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_host_with_or_without_a_port() {
        assert_eq!(host_and_port("mq.example (1415)"), Some(("mq.example", 1415)));
        assert_eq!(host_and_port("::1"), Some(("::1", DEFAULT_PORT)));
        assert_eq!(["", "(1)", "a(", "a(x)", "a(70000)"].map(host_and_port), [None; 5]);
    }
}

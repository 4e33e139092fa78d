//! START and STOP LISTENER, and DISPLAY LSSTATUS.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use chrono::Utc;
use mqsc::{Attr, Attrs, ListenerChoice, Message, ObjectType, Reply, Row, Subject};
use qcatalog::Object;
use qconfig::MemberConfig;

use super::failure::Failure;
use super::locate::find_private;
use super::rows::set_moment;
use qmgr::member::listeners::Listening;
use qmgr::member::{Member, Port};
use qmgr::security;

/// What PORT(0) means.
const DEFAULT_PORT: u16 = 1414;

/// Starts the listeners that are not CONTROL(MANUAL), unless a restore has stopped them. A failure is logged, and does
/// not stop the member from starting.
pub(crate) async fn start_listeners(member: &Arc<Member>) {
    let view = member.store.view();
    let is_automatic = |object: &&Arc<Object>| {
        object.attrs.text(Attr::Control) != "MANUAL" && !view.running.stopped_listeners.contains(&object.name)
    };
    let is_own =
        |object: &&Arc<Object>| object.kind == ObjectType::Listener && object.owner.as_deref() == Some(member.name());
    for listener in view.catalog.objects().filter(is_own).filter(is_automatic) {
        match start_named(member, listener).await {
            Ok(done) => tracing::info!("LISTENER ({}): {done}", listener.name),
            Err(failure) => tracing::warn!("LISTENER ({}) has not started: {}", listener.name, failure.text),
        }
    }
}

pub(super) async fn start(member: &Arc<Member>, choice: &ListenerChoice, reply: &mut Reply) -> Result<(), Failure> {
    let done = match choice {
        ListenerChoice::Named(name) => {
            let listener = find_private(member, ObjectType::Listener, name)?;
            member.store.end_stop(|running| &mut running.stopped_listeners, name).await?;
            start_named(member, &listener).await?
        }
        ListenerChoice::Unnamed { port, address, as_group } => {
            let address = SocketAddr::new(interface(member, address)?, port.unwrap_or(DEFAULT_PORT));
            let port = if *as_group { Port::Group } else { Port::Member };
            let started = Utc::now();
            open(member, Listening { name: String::new(), attrs: Attrs::default(), address, port, started }).await?
        }
    };
    reply.say(Message::Note, done);
    Ok(())
}

pub(super) async fn stop(member: &Member, choice: &ListenerChoice, reply: &mut Reply) -> Result<(), Failure> {
    let listeners = member.listeners();
    let stopped = match choice {
        ListenerChoice::Named(name) => match listeners.stop(|listening| listening.name == *name).await {
            0 => find_private(member, ObjectType::Listener, name).map(|_| 0)?,
            stopped => stopped,
        },
        ListenerChoice::Unnamed { port, address, as_group } => {
            if let Some(port) = port.filter(|port| configured(member).any(|own| own.address.port() == *port)) {
                return Err(Failure::not_allowed(format!("Port {port} comes from sysplex.toml, and stays open")));
            }
            let ip = (!address.is_empty()).then(|| interface(member, address)).transpose()?;
            let is_meant = |listening: &Listening| {
                (listening.port == Port::Group) == *as_group
                    && port.is_none_or(|port| port == listening.address.port())
                    && ip.is_none_or(|ip| ip == listening.address.ip())
            };
            listeners.stop(is_meant).await
        }
    };
    let done = if stopped == 0 { "No such listener was running" } else { "Stopped. Its clients stay connected" };
    reply.say(Message::Note, done);
    Ok(())
}

pub(super) fn statuses(member: &Member) -> Vec<Row> {
    let row = |Listening { name, attrs, address, port, started }| {
        let mut attrs = attrs
            .with(Attr::Status, "RUNNING")
            .with(Attr::Port, i32::from(address.port()))
            .with(Attr::Ipaddr, address.ip().to_string())
            .with(Attr::Indisp, if port == Port::Group { "GROUP" } else { "QMGR" })
            .with(Attr::Pid, i64::from(std::process::id()));
        set_moment(&mut attrs, [Attr::Startda, Attr::Startti], Some(started));
        let name = if name.is_empty() { format!("SYSTEM.LISTENER.{}", address.port()) } else { name };
        Row { subject: Subject::ListenerStatus, name, attrs }
    };
    configured(member).chain(member.listeners().running()).map(row).collect()
}

async fn start_named(member: &Arc<Member>, Object { name, attrs, .. }: &Object) -> Result<String, Failure> {
    if let Some(running) = member.listeners().running().iter().find(|listening| listening.name == *name) {
        return Ok(format!("It is running already, on {}", running.address));
    }
    if attrs.text(Attr::Trptype) != "TCP" {
        return Err(Failure::new(Message::Unsupported, "Members listen on TCP only"));
    }
    let number = u16::try_from(attrs.int(Attr::Port)).ok().filter(|port| *port != 0).unwrap_or(DEFAULT_PORT);
    let address = SocketAddr::new(interface(member, attrs.text(Attr::Ipaddr))?, number);
    let started = Utc::now();
    open(member, Listening { name: name.clone(), attrs: attrs.clone(), address, port: Port::Member, started }).await
}

/// Opens a listener's port. It is no error if the member has it open already: scripts often start a listener on 1414.
async fn open(member: &Arc<Member>, listening: Listening) -> Result<String, Failure> {
    let Listening { address, port, .. } = listening;
    let covers = |open: SocketAddr| open == address || open.port() == address.port() && open.ip().is_unspecified();
    let mut own = configured(member).chain(member.listeners().running());
    if let Some(open) = own.find(|open| covers(open.address)) {
        if open.port != port {
            let whose = if open.port == Port::Group { "the group" } else { "itself" };
            return Ok(format!("{} is listening on {address} already, as {whose}", member.name()));
        }
        if !listening.name.is_empty() && configured(member).any(|open| covers(open.address)) {
            member.listeners().adopt(listening);
        }
        return Ok(format!("{} is listening on {address} already", member.name()));
    }
    security::check_listen_address(&member.security, address).map_err(Failure::not_allowed)?;
    let Err(error) = qmgr::front::channel::listen(member, listening).await else {
        return Ok(format!("{} is listening on {address}", member.name()));
    };
    match member.config().members.iter().find(|peer| ports(peer).any(|(_, open)| covers(open))) {
        Some(peer) => Ok(format!("{} is listening on {address} already", peer.name)),
        None => Err(Failure::unavailable(format!("{} cannot listen on {address}: {error}", member.name()))),
    }
}

/// The address to bind for an IPADDR. Blank means the member's own, so a listener is exposed no more widely than it is.
fn interface(member: &Member, address: &str) -> Result<IpAddr, Failure> {
    match address {
        "" => Ok(configured(member).next().map_or(Ipv4Addr::LOCALHOST.into(), |own| own.address.ip())),
        "*" => Ok(Ipv4Addr::UNSPECIFIED.into()),
        _ if address.eq_ignore_ascii_case("localhost") => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => address.parse().map_err(|_| {
            Failure::new(Message::BadValue, format!("IPADDR({address}) must be an IP address, localhost, * or blank"))
        }),
    }
}

fn ports(member: &MemberConfig) -> impl Iterator<Item = (Port, SocketAddr)> + use<> {
    [(Port::Member, member.listen)].into_iter().chain(member.group_listen.map(|address| (Port::Group, address)))
}

/// The member's ports in `sysplex.toml`.
fn configured(member: &Member) -> impl Iterator<Item = Listening> + use<'_> {
    member.config().member(member.name()).into_iter().flat_map(ports).map(|(port, address)| Listening {
        name: if port == Port::Group { "SYSTEM.LISTENER.GROUP" } else { "SYSTEM.LISTENER.MEMBER" }.to_owned(),
        attrs: Attrs::default().with(Attr::Descr, "From sysplex.toml").with(Attr::Control, "QMGR"),
        address,
        port,
        started: member.started,
    })
}

//! Drives a session on the caller's own thread: dials, moves its bytes, and dials again when it reconnects.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use mqwire::protocol::{Call, Flow};
use mqwire::{MsgId, Reason};
use nix::poll::{PollFd, PollFlags};
use qproto::{Connected, Event, Failure, Handshake, Session, Settings, address};

use crate::config::{Destination, Route};
use crate::mq;
use crate::socket::{self, Socket};

pub(crate) struct Link {
    pub session: Session,
    socket: Option<Socket>,
    destination: Destination,
    redial_at: Option<Instant>,
    /// The next of the MsgIds that the member has reserved for asynchronous puts, and how many are left.
    pub reserved_ids: (MsgId, i32),
}

/// Tries each address in turn. If all fail, the failure is that of one which could be reached, if any could.
fn dial(destination: &Destination, previous_id: Option<[u8; 24]>) -> Result<(Socket, Connected), Failure> {
    let mut failure = Failure::new(Reason::HOST_NOT_AVAILABLE, "there is no address");
    for (route, address) in
        destination.routes.iter().flat_map(|it| it.addresses.iter().map(move |address| (it, address)))
    {
        let settings = Settings { previous_id, ..route.settings.clone() };
        match attempt(route, settings, address, Instant::now() + destination.connect_timeout) {
            Ok(connected) => return Ok(connected),
            Err(Failure { reason, detail }) if failure.reason == Reason::HOST_NOT_AVAILABLE => {
                failure = Failure::new(reason, format_args!("{address}: {detail}"));
            }
            Err(_) => {}
        }
    }
    Err(failure)
}

fn attempt(route: &Route, settings: Settings, address: &str, until: Instant) -> Result<(Socket, Connected), Failure> {
    let malformed = || Failure::new(Reason::HOST_NOT_AVAILABLE, "an address is host(port)");
    let (host, port) = address::split(address).ok_or_else(malformed)?;
    let mut handshake = Handshake::new(settings, Instant::now())?;
    let mut socket = Socket::connect(host, port, until - Instant::now())?;
    if let Some(tls) = &route.tls {
        let subject = socket.secure(tls, &route.settings.channel, host, until)?.subject;
        if let Some(peer) = route.peer.as_ref().filter(|peer| !peer.matches(&subject)) {
            let detail =
                format!("its certificate is for {}, not {}", mqtls::CertificateNames::spell(&subject), peer.text());
            return Err(Failure::new(mq::MQRC_SSL_PEER_NAME_MISMATCH, detail));
        }
    }
    loop {
        if let Some(connected) = handshake.poll()? {
            return Ok((socket, connected));
        }
        // A member that refuses may close the socket at once, and its reason is then still to be read.
        let is_written = socket.write(handshake.channel()).unwrap_or(true);
        socket.wait(!is_written, Some(until), None);
        if !socket.read(handshake.channel()).map_err(socket::failure)? && Instant::now() >= until {
            return Err(Failure::unavailable("it does not answer"));
        }
    }
}

impl Link {
    pub fn connect(destination: Destination) -> Result<Self, Failure> {
        let (socket, connected) = dial(&destination, None)?;
        let session = Session::new(connected, destination.reconnect.clone());
        Ok(Self { session, socket: Some(socket), destination, redial_at: None, reserved_ids: (MsgId::NONE, 0) })
    }

    /// Makes a call, and returns its reply. An asynchronous put has none, and returns once it is written. `notify` is
    /// told of whatever happens to the connection meanwhile.
    pub fn call(&mut self, call: Call, notify: &mut dyn FnMut(&Event)) -> Result<Option<Call>, Reason> {
        // A call that is sent on a socket which the member has closed would have an unknown outcome.
        if self.session.reconnects() {
            self.read();
            while let Some(event) = self.poll() {
                notify(&event);
            }
        }
        let has_reply = !call.has_no_reply();
        self.session.submit(Flow::Request(call), None, Instant::now());
        loop {
            while let Some(event) = self.poll() {
                match event {
                    Event::Reply(Ok(Flow::Reply(reply))) => return Ok(Some(reply)),
                    Event::Reply(Ok(_)) => return Err(Reason::UNEXPECTED_ERROR),
                    Event::Reply(Err(lost)) => return Err(lost.reason),
                    event => notify(&event),
                }
            }
            if !has_reply && !self.session.is_sending() && !self.socket.as_ref().is_some_and(Socket::is_unflushed) {
                return self.session.end().map_or(Ok(None), |end| Err(end.reason));
            }
            self.step(None, None);
        }
    }

    /// The session's next event.
    pub fn poll(&mut self) -> Option<Event> {
        let now = Instant::now();
        let event = self.session.poll(now)?;
        match event {
            Event::Reconnecting { delay, .. } => (self.socket, self.redial_at) = (None, Some(now + delay)),
            Event::Ended(_) => (self.socket, self.redial_at) = (None, None),
            _ => {}
        }
        Some(event)
    }

    /// Writes, or else waits until something happens to the session. Returns false if the time `until` comes first, or
    /// if `waker` is ready.
    pub fn step(&mut self, until: Option<Instant>, waker: Option<BorrowedFd<'_>>) -> bool {
        let own = self.redial_at.or_else(|| self.session.timeout());
        let first = own.into_iter().chain(until).min();
        let is_woken = if let (Some(socket), Some(channel)) = (&mut self.socket, self.session.channel()) {
            let is_writing = channel.has_output() || socket.is_unflushed();
            match is_writing.then(|| socket.write(channel)) {
                Some(Ok(true)) => return true,
                Some(Err(error)) => {
                    self.session.lose(error, Instant::now());
                    return true;
                }
                _ => socket.wait(is_writing, first, waker),
            }
        } else {
            let mut waited: Vec<_> = waker.iter().map(|&waker| PollFd::new(waker, PollFlags::POLLIN)).collect();
            socket::poll(&mut waited, first);
            waited.iter().any(|waker| waker.any() == Some(true))
        };
        if self.read() || is_woken {
            return !is_woken;
        }
        if self.redial_at.take_if(|at| *at <= Instant::now()).is_some() {
            let connected = dial(&self.destination, Some(self.session.id())).map(|(socket, connected)| {
                self.socket = Some(socket);
                connected
            });
            self.session.redialled(connected, Instant::now());
        } else {
            self.session.handle_timeout(Instant::now());
        }
        until.is_none_or(|until| until > Instant::now())
    }

    /// Returns whether anything has come, or the socket has failed.
    fn read(&mut self) -> bool {
        let (Some(socket), Some(channel)) = (&mut self.socket, self.session.channel()) else { return false };
        socket.read(channel).unwrap_or_else(|error| {
            self.session.lose(error, Instant::now());
            true
        })
    }
}

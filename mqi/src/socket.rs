//! A socket that never blocks but in [`Socket::wait`], with or without TLS.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::{Duration, Instant};

use bytes::Buf;
use mqtls::{CertificateNames, Tls};
use mqwire::Reason;
use nix::poll::{PollFd, PollFlags, PollTimeout};
use qproto::{Channel, Failure};
use rustls::{ClientConnection, Stream};
use socket2::SockRef;

use crate::{mq, registry};

const READ_BYTES: usize = 64 << 10;
/// The most pieces of output that one write takes.
const SLICES: usize = 16;

/// A TCP stream whose writes raise no SIGPIPE, which would end a C program.
struct Tcp(TcpStream);

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Tcp {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        SockRef::from(&self.0).send_vectored_with_flags(slices, nix::libc::MSG_NOSIGNAL)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Tcp {
    fn drop(&mut self) {
        registry::remove_socket(self.0.as_raw_fd());
    }
}

pub(crate) struct Socket {
    tcp: Tcp,
    tls: Option<Box<ClientConnection>>,
    buffer: Box<[u8]>,
}

/// The failure of a handshake whose socket has failed.
pub(crate) fn failure(error: io::Error) -> Failure {
    // In TLS 1.3 it is only at its first read that a client learns that its certificate was refused.
    let is_tls = error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>());
    if is_tls { tls_failure(error) } else { Failure::unavailable(error) }
}

fn tls_failure(error: impl std::fmt::Display) -> Failure {
    Failure::new(mq::MQRC_SSL_INITIALIZATION_ERROR, format_args!("the TLS handshake failed: {error}"))
}

/// Waits until one of these is ready, or until a time. A signal also ends the wait.
pub(crate) fn poll(waited: &mut [PollFd<'_>], until: Option<Instant>) {
    // Rounded up, so that the time has come when the wait ends.
    let left = |until: Instant| until.saturating_duration_since(Instant::now()) + Duration::from_nanos(999_999);
    let timeout = until.map_or(PollTimeout::NONE, |until| left(until).try_into().unwrap_or(PollTimeout::MAX));
    let _ = nix::poll::poll(waited, timeout);
}

impl Socket {
    pub fn connect(host: &str, port: u16, timeout: Duration) -> Result<Self, Failure> {
        let connect = || {
            let mut connected = Err(io::Error::other("the name has no address"));
            for address in (host, port).to_socket_addrs()? {
                connected = connected.or_else(|_| TcpStream::connect_timeout(&address, timeout));
            }
            let tcp = Tcp(connected?);
            registry::add_socket(tcp.0.as_raw_fd());
            tcp.0.set_nodelay(true).and_then(|()| tcp.0.set_nonblocking(true)).map(|()| tcp)
        };
        let tcp = connect().map_err(|error| Failure::new(Reason::HOST_NOT_AVAILABLE, error))?;
        Ok(Self { tcp, tls: None, buffer: vec![0; READ_BYTES].into() })
    }

    /// Makes a TLS handshake, and returns the names in the member's certificate.
    pub fn secure(
        &mut self,
        tls: &Tls,
        channel: &str,
        host: &str,
        until: Instant,
    ) -> Result<CertificateNames, Failure> {
        let is_loopback = self.tcp.0.peer_addr().is_ok_and(|peer| peer.ip().is_loopback());
        let (config, name) = tls.for_channel(channel, host, is_loopback).map_err(tls_failure)?;
        let tls = self.tls.insert(Box::new(ClientConnection::new(config, name).map_err(tls_failure)?));
        while tls.is_handshaking() {
            if Instant::now() >= until {
                return Err(Failure::unavailable("no answer to the TLS handshake"));
            }
            if if_ready(tls.complete_io(&mut self.tcp)).map_err(tls_failure)?.is_none() {
                let wanted = if tls.wants_write() { PollFlags::POLLOUT } else { PollFlags::POLLIN };
                poll(&mut [PollFd::new(self.tcp.0.as_fd(), wanted)], Some(until));
            }
        }
        let certificate = tls.peer_certificates().and_then(<[_]>::first);
        Ok(certificate.and_then(|certificate| CertificateNames::of(certificate)).unwrap_or_default())
    }

    /// Whether some bytes have left the channel but not this process.
    pub fn is_unflushed(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.wants_write())
    }

    /// Gives the channel what has arrived. Returns whether there was anything.
    pub fn read(&mut self, channel: &mut Channel) -> io::Result<bool> {
        let mut has_read = false;
        loop {
            let read = match &mut self.tls {
                Some(tls) => Stream::new(&mut **tls, &mut self.tcp).read(&mut self.buffer),
                None => self.tcp.read(&mut self.buffer),
            };
            match if_ready(read) {
                Ok(Some(count @ 1..)) => channel.buffers().0.extend_from_slice(&self.buffer[..count]),
                Ok(None) => return Ok(has_read),
                // What came before the end is dealt with first. The socket stays readable.
                _ if has_read => return Ok(true),
                ended => {
                    return Err(ended.err().unwrap_or_else(|| io::Error::other("the member closed the connection")));
                }
            }
            channel.received(Instant::now());
            // TLS may hold more, of which a wait would not know.
            if self.tls.is_none() {
                return Ok(true);
            }
            has_read = true;
        }
    }

    /// Writes as much of the channel's output as the socket takes. Returns whether that was all.
    pub fn write(&mut self, channel: &mut Channel) -> io::Result<bool> {
        while channel.has_output() {
            let (output, mut slices) = (channel.buffers().1, [IoSlice::new(&[]); SLICES]);
            let count = output.chunks_vectored(&mut slices);
            let written = match &mut self.tls {
                Some(tls) => Stream::new(&mut **tls, &mut self.tcp).write_vectored(&slices[..count]),
                None => self.tcp.write_vectored(&slices[..count]),
            };
            let Some(written @ 1..) = if_ready(written)? else { return Ok(false) };
            output.advance(written);
            channel.sent(Instant::now());
        }
        while let Some(tls) = self.tls.as_mut().filter(|tls| tls.wants_write()) {
            if if_ready(tls.write_tls(&mut self.tcp))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Waits until there is something to read, room to write if `is_writing`, a time, or a wake-up. Returns whether
    /// there was a wake-up.
    pub fn wait(&self, is_writing: bool, until: Option<Instant>, waker: Option<BorrowedFd<'_>>) -> bool {
        let (own, wanted) = (self.tcp.0.as_fd(), if is_writing { PollFlags::POLLOUT } else { PollFlags::empty() });
        let mut waited =
            [PollFd::new(own, wanted | PollFlags::POLLIN), PollFd::new(waker.unwrap_or(own), PollFlags::POLLIN)];
        poll(&mut waited[..1 + usize::from(waker.is_some())], until);
        waited[1].any() == Some(true)
    }
}

fn if_ready<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => Ok(None),
        result => result.map(Some),
    }
}

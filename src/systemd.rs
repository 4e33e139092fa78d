//! Tells systemd when a service of `Type=notify` is ready, so that `systemctl restart` returns only then.

use std::ffi::OsStr;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

/// Names the socket on which systemd listens. It is meant for the service's main process alone.
pub const SOCKET_VARIABLE: &str = "NOTIFY_SOCKET";

/// Does nothing unless systemd has asked to be told.
pub fn notify_ready() {
    if let Some(Err(error)) = std::env::var_os(SOCKET_VARIABLE).map(|socket| send_ready(&socket)) {
        tracing::warn!("cannot tell systemd that this service is ready: {error}");
    }
}

fn send_ready(socket: &OsStr) -> io::Result<usize> {
    let address = match socket.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name)?,
        None => SocketAddr::from_pathname(socket)?,
    };
    UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address)
}

//! Accepts sockets, and keeps them from using up the file descriptors that logs, data sets and servers need.

use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};

/// How many descriptors are kept back, or a quarter of them all if that is less.
const RESERVE: u64 = 512;
/// The pause after a failure to accept.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub const TOO_MANY: &str = "the process is near its limit of open files: raise `ulimit -Hn`, or LimitNOFILE";

/// Accepts a socket. It may be [one too many](exceeds_fd_limit), so that the caller can send a refusal. Cancel-safe.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) if leaves_fewer_than(&stream, |reserve| reserve * 3 / 4) => {
                tracing::warn!(%peer, "refused a client: {TOO_MANY}");
            }
            Ok(accepted) => return accepted,
            Err(error) => {
                tracing::warn!("cannot accept a client: {error}");
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }
}

/// Whether a socket has a descriptor of the reserve, and so must be refused.
pub fn exceeds_fd_limit(stream: &TcpStream) -> bool {
    leaves_fewer_than(stream, |reserve| reserve)
}

/// A new descriptor is always the lowest that is free, so its number says how many were in use.
fn leaves_fewer_than(stream: &TcpStream, part_of_reserve: fn(u64) -> u64) -> bool {
    let Ok((limit, _)) = getrlimit(Resource::RLIMIT_NOFILE) else { return false };
    limit.saturating_sub(stream.as_raw_fd() as u64) <= part_of_reserve(RESERVE.min(limit / 4))
}

//! A TCP relay from a channel to any member of a group, which can break connections. It knows nothing of the protocol.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::proxy::accept_all;
use crate::within;

const BUFFER_BYTES: usize = 16 << 10;
/// How long the member's side of a stranded connection stays open. It is longer than the channels' heartbeat time-out.
const STRANDED_FOR: Duration = Duration::from_secs(3);
/// How long a break waits for something to be sent.
const TRAFFIC_WAIT: Duration = Duration::from_secs(1);

/// How a connection breaks. Either way, half of the bytes that were on their way arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Break {
    Cut,
    /// Only the caller's side is closed, which leaves the member with a half-open connection.
    Strand,
}

type Pending = Arc<Mutex<Option<Break>>>;

pub struct Relay {
    address: SocketAddr,
    pending: Pending,
    _accepting: AbortOnDropHandle<()>,
}

impl Relay {
    /// Starts a relay that forwards connections to `members`, round robin.
    pub async fn start(mut members: Vec<SocketAddr>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen for a channel")?;
        let address = listener.local_addr()?;
        let pending = Pending::default();
        let breaks = pending.clone();
        let serve = move |caller| {
            let member = members[0];
            members.rotate_left(1);
            relay(caller, member, breaks.clone())
        };
        Ok(Self { address, pending, _accepting: accept_all(move |context| listener.poll_accept(context), serve) })
    }

    pub fn conname(&self) -> String {
        format!("{}({})", self.address.ip(), self.address.port())
    }

    /// Breaks the connection that next carries anything, in either direction. Gives `None` if none does.
    pub async fn break_in_flight(&self, how: Break) -> Option<()> {
        *self.pending.lock() = Some(how);
        within(TRAFFIC_WAIT, async || self.pending.lock().is_none().then_some(())).await;
        self.pending.lock().take().is_none().then_some(())
    }
}

async fn relay(mut caller: TcpStream, member: SocketAddr, pending: Pending) {
    let Ok(mut member) = TcpStream::connect(member).await else { return };
    // Failing only costs speed.
    let _ = caller.set_nodelay(true).and(member.set_nodelay(true));
    let ((from_caller, to_caller), (from_member, to_member)) = (caller.split(), member.split());
    let broken = tokio::select! {
        broken = pass_on(from_caller, to_member, &pending) => broken,
        broken = pass_on(from_member, to_caller, &pending) => broken,
    };
    drop(caller);
    if broken == Some(Break::Strand) {
        sleep(STRANDED_FOR).await;
    }
}

/// Copies until the connection closes, or is to break.
async fn pass_on(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, pending: &Pending) -> Option<Break> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = from.read(&mut buffer).await.ok().filter(|&length| length > 0)?;
        let broken = pending.lock().take();
        to.write_all(&buffer[..if broken.is_some() { length / 2 } else { length }]).await.ok()?;
        if broken.is_some() {
            return broken;
        }
    }
}

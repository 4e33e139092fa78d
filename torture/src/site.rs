//! The other site: the receiver of a synchronous mirror, behind links that can be cut.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::signal::Signal;
use qconfig::MirrorConfig;
use rand::RngExt;
use supervisor::process;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::hold::Hold;
use super::rig::{self, LOG_FILE};
use super::schedule::Random;
use super::victim::Victim;

/// The mirror's receiver, and a separate link to it for each member.
pub struct Site {
    pub receiver: Victim,
    pub directory: PathBuf,
    links: Vec<Link>,
    /// Held from the loss of the group's site until the group is whole again.
    pub moving: Mutex<()>,
    _port: TcpSocket,
}

struct Link {
    port: u16,
    /// How many faults are keeping it cut.
    cuts: watch::Sender<usize>,
    _accepting: AbortOnDropHandle<()>,
}

impl Site {
    pub async fn start(home: &Path, members: usize) -> Result<Self> {
        // While this is bound, the kernel gives the port to nobody else, even with the receiver down.
        let port = TcpSocket::new_v4()?;
        port.set_reuseaddr(true)?;
        port.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let (address, directory, mut links) = (port.local_addr()?, home.join("mirror"), Vec::new());
        for _ in 0..members {
            links.push(Link::start(address).await?);
        }
        let (own, log) = (directory.clone(), home.join(LOG_FILE));
        let spawn = move || {
            std::future::ready(rig::qsg(&log).and_then(|mut command| {
                command.args(["dr", "receive", "--listen", &address.to_string()]).arg(&own);
                process::spawn(command.env_remove("QSG_MIRROR_SECRET"), Signal::SIGKILL, None)
            }))
        };
        let receiver = Victim::start("the mirror", Signal::SIGTERM, spawn);
        Ok(Self { receiver, directory, links, moving: Mutex::default(), _port: port })
    }

    /// The `[mirror]` of a member.
    pub fn config(&self, member: usize) -> MirrorConfig {
        let (host, port) = (Ipv4Addr::LOCALHOST.to_string(), self.links[member].port);
        MirrorConfig { host, port, is_synchronous: true, secret: None, ca: None }
    }

    /// Waits for the end of any promotion, which must not be cut short.
    pub async fn at_rest(&self) {
        drop(self.moving.lock().await);
    }

    /// Cuts one member's link, or more often than not all of them.
    pub fn cut(&self, member: usize, random: &mut Random) -> Vec<Hold<'_>> {
        let links = if random.random_ratio(2, 5) { &self.links[member..=member] } else { &self.links[..] };
        links.iter().map(|link| Hold::new(&link.cuts)).collect()
    }
}

impl Link {
    async fn start(receiver: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (port, (cuts, watched)) = (listener.local_addr()?.port(), watch::channel(0));
        let accepting = tokio::spawn(async move {
            let mut relays = JoinSet::new();
            loop {
                match listener.accept().await {
                    Ok((member, _)) => drop(relays.spawn(relay(member, receiver, watched.clone()))),
                    Err(_) => sleep(super::POLL_INTERVAL).await,
                }
                while relays.try_join_next().is_some() {}
            }
        });
        Ok(Self { port, cuts, _accepting: AbortOnDropHandle::new(accepting) })
    }
}

async fn relay(mut member: TcpStream, receiver: SocketAddr, mut cuts: watch::Receiver<usize>) {
    let passing = async {
        let mut receiver = TcpStream::connect(receiver).await?;
        member.set_nodelay(true).and(receiver.set_nodelay(true))?;
        tokio::io::copy_bidirectional(&mut member, &mut receiver).await
    };
    tokio::select! {
        biased;
        () = async { drop(cuts.wait_for(|&cuts| cuts > 0).await) } => {}
        _ = passing => {}
    }
}

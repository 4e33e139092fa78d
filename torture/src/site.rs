//! The other site: the receiver of a synchronous mirror, behind links that can be cut.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::Result;
use qconfig::MirrorConfig;
use rand::RngExt;
use supervisor::layout;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Mutex, watch};
use tokio_util::task::AbortOnDropHandle;

use super::hold::Hold;
use super::proxy::accept_all;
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
        let port = layout::bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = port.local_addr()?;
        let directory = home.join("mirror");
        let mut links = Vec::new();
        for _ in 0..members {
            links.push(Link::start(address).await?);
        }
        let (own, log) = (directory.clone(), home.join(LOG_FILE));
        let receiver = Victim::of_command("the mirror", move || {
            let mut command = rig::qsg(&log)?;
            command.args(["dr", "receive", "--listen", &address.to_string()]).arg(&own).env_remove("QSG_MIRROR_SECRET");
            Ok(command)
        });
        Ok(Self { receiver, directory, links, moving: Mutex::default(), _port: port })
    }

    /// The `[mirror]` of a member.
    pub fn config(&self, member: usize) -> MirrorConfig {
        let (host, port) = (Ipv4Addr::LOCALHOST.to_string(), self.links[member].port);
        MirrorConfig { host, port, is_synchronous: true, secret: None, ca: None }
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
        let port = listener.local_addr()?.port();
        let (cuts, watched) = watch::channel(0);
        let serve = move |member| relay(member, receiver, watched.clone());
        Ok(Self { port, cuts, _accepting: accept_all(move |context| listener.poll_accept(context), serve) })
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

//! Standby instances, and the services that move with the active one. `docs/reference/standbys.md` has the promises.

mod addresses;
mod services;
mod takeover;

use std::fs;
use std::net::Ipv4Addr;

use nix::sys::signal::Signal;
use tokio::net::TcpSocket;

use crate::harness::{Group, Running, eventually};

/// So that a busy machine brings about no take-over of its own.
pub const NEVER_HUNG: &str = "recovery.hung_after = '10m'";

/// Starts a further instance of QM1, and waits until it stands by.
pub async fn standby(group: &Group, config: &str) -> Running {
    let standby = group.qsg(["start", "QM1", "--standby", "--config", config]).spawn();
    eventually("it stands by", async || last_role(&standby) == "standby").await;
    standby
}

/// The word that starts the last line that an instance has printed.
fn last_role(instance: &Running) -> String {
    instance.stdout().lines().next_back().and_then(|line| line.split(':').next()).unwrap_or_default().to_owned()
}

/// Writes a configuration in which QM1 has its ports on another loopback address, and returns its name.
pub fn elsewhere(group: &Group) -> &'static str {
    let mut config = group.config.clone();
    let member = &mut config.members[0];
    for address in [Some(&mut member.listen), member.group_listen.as_mut(), member.http.as_mut()].into_iter().flatten()
    {
        address.set_ip([127, 0, 0, 2].into());
    }
    fs::write(group.path("elsewhere.toml"), config.to_toml()).unwrap();
    "elsewhere.toml"
}

/// A free port that a `qsg` process may listen on, and that the kernel gives to nobody else.
pub fn reserve_port() -> TcpSocket {
    let port = TcpSocket::new_v4().unwrap();
    port.set_reuseaddr(true).unwrap();
    port.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    port
}

/// Kills an instance alone, where dropping it would kill its children too.
async fn kill(instance: &Running) {
    instance.pid.signal(Signal::SIGKILL);
    instance.pid.ended().await;
}

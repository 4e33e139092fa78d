//! A mirror at another site, and its promotion.

mod asynchronous;
mod refusals;
mod standbys;
mod synchronous;

use std::path::PathBuf;

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::net::TcpSocket;

use crate::harness::{Group, Qsg, Running, TIMEOUT, eventually, eventually_some};
use crate::standby::reserve_port;

/// The other site: a directory with a mirror in it, and the receiver, whose port stays the same.
pub struct Site {
    receiver: Running,
    arguments: Vec<String>,
    port: TcpSocket,
    directory: TempDir,
}

impl Site {
    pub async fn start(options: &[&str]) -> Self {
        let (port, directory) = (reserve_port(), tempfile::tempdir().unwrap());
        let address = port.local_addr().unwrap().to_string();
        let arguments = [&["dr", "receive", "mirror", "--listen", &address], options].concat();
        let receiver = Qsg::new(directory.path(), &arguments).spawn();
        receiver.ready().await;
        Self { receiver, arguments: arguments.into_iter().map(str::to_owned).collect(), port, directory }
    }

    /// The start of a `[mirror]` that names it.
    pub fn config(&self, mode: &str) -> String {
        format!("[mirror]\naddress = '{}'\nmode = '{mode}'\n", self.port.local_addr().unwrap())
    }

    pub fn qsg(&self, arguments: &str) -> Qsg {
        Qsg::new(self.directory.path(), arguments.split(' '))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub async fn kill(&self) {
        self.receiver.pid.signal(Signal::SIGKILL);
        self.receiver.pid.ended().await;
    }

    async fn start_again(&mut self) {
        self.receiver = Qsg::new(self.directory.path(), &self.arguments).spawn();
        self.receiver.ready().await;
    }

    /// Starts the group here. Commands of this site then reach it.
    pub async fn promote(&self) -> Running {
        let group = self.qsg("dr promote mirror --port 0 --members 2").spawn();
        group.ready().await;
        group
    }
}

/// Waits until `qsg dr status` says this.
pub async fn status_shows(group: &Group, text: &str) {
    let shows = async || group.qsg(["dr", "status"]).run().await.stdout.contains(text);
    eventually(&format!("the mirror's status has {text:?}"), shows).await;
}

/// Waits until one of a member's metrics has a value.
async fn metric_is(group: &Group, member: &str, name: &str, value: &str) {
    let url = format!("{}/metrics", group.config.url_of(group.config.member(member).unwrap()).unwrap());
    let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT)).build().new_agent();
    let found = async || {
        let (agent, url) = (agent.clone(), url.clone());
        let text = tokio::task::spawn_blocking(move || agent.get(url).call().ok()?.body_mut().read_to_string().ok());
        let text = text.await.unwrap()?;
        text.lines()
            .any(|line| line.starts_with(&format!("{name}{{")) && line.ends_with(&format!("}} {value}")))
            .then_some(())
    };
    eventually_some(&format!("{name} is {value}"), found).await;
}

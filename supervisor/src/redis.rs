//! A private Redis or Valkey. It keeps nothing on disk, as the members' logs can rebuild all that matters.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::sys::signal::Signal;
use qconfig::{CfConfig, Secret};
use tokio::process::{Child, Command};

use super::directory::{Directory, remove_if_present};
use super::process;
use super::supervise::{End, Service, watch_server};

pub struct Redis {
    name: String,
    program: PathBuf,
    directory: PathBuf,
    socket_name: String,
    address: String,
    log: PathBuf,
}

impl Redis {
    /// A server for `cf`, whose URL it fills in.
    pub fn new(program: PathBuf, directory: &Directory, cf: &mut CfConfig) -> Self {
        let socket_name = format!("{}.sock", cf.name);
        let address = format!("{}/{socket_name}", directory.sockets());
        cf.url = Secret::new(format!("redis+unix://{address}"));
        let directory = directory.servers();
        let log = directory.join(format!("redis-{}.log", cf.name));
        Self { name: format!("Redis ({})", cf.name), program, directory, socket_name, address, log }
    }
}

impl Service for Redis {
    const STOP: Signal = Signal::SIGTERM;

    fn name(&self) -> &str {
        &self.name
    }

    fn log(&self) -> Option<&Path> {
        Some(&self.log)
    }

    async fn spawn(&self) -> Result<Child> {
        remove_if_present(&self.directory.join(&self.socket_name))?;
        let mut command = Command::new(&self.program);
        command.current_dir(&self.directory);
        command.args(["--port", "0", "--unixsocket", &self.socket_name, "--unixsocketperm", "700"]);
        command.args(["--save", "", "--appendonly", "no", "--maxmemory-policy", "noeviction"]);
        // Disable listpacks: they are searched linearly, and a queue's keys change with every message.
        command.args(["--zset-max-listpack-entries", "0", "--hash-max-listpack-entries", "0"]);
        command.args(["--latency-tracking", "no"]);
        process::log_to(&mut command, &self.log)?;
        process::spawn(&mut command, Signal::SIGKILL, None)
    }

    async fn watch(&self, child: &mut Child, ready: impl FnOnce() + Send) -> Result<End> {
        watch_server(child, || UnixStream::connect(&self.address).is_ok(), ready).await
    }
}

//! A process group that cannot outlive the member, however the member ends.

use std::io;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

/// The leader's fixed script. Its standard input closes when the member ends, and it then kills its process group.
const SCRIPT: &str = "trap '' HUP INT QUIT TERM USR1 USR2; read -r line; kill -s KILL 0";

/// Holds the shell that leads the process group. Dropping it kills the whole group, including grandchildren.
pub(super) struct ProcessGroup(Child);

impl ProcessGroup {
    pub fn new() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT, "qsg-service-leader"]).env_clear().current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Whether the leader is still alive.
    pub fn is_leader_alive(&self) -> bool {
        // WNOWAIT leaves a dead leader unreaped, so that its pid cannot be reused.
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
        self.group().is_some_and(|leader| waitid(Id::Pid(leader), flags) == Ok(WaitStatus::StillAlive))
    }

    /// Starts a program in the group.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.process_group(self.group().ok_or(io::ErrorKind::NotFound)?.as_raw()).spawn()
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only if every process has ended.
        let _ = self.group().map(|group| killpg(group, signal));
    }

    /// The process group id. The leader is reaped only after this is dropped, so its pid can't have been reused.
    fn group(&self) -> Option<Pid> {
        self.0.id().map(|id| Pid::from_raw(id.cast_signed()))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

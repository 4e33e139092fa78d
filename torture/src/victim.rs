//! A process that faults kill and pause. It is restarted at once, however often it dies, unless a fault holds it down.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;
use supervisor::process;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::hold::Hold;

const RESTART_PAUSE: Duration = Duration::from_millis(20);
/// How long a fault waits for a process that another has just killed.
const RESTART_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Victim {
    name: String,
    state: Arc<State>,
    stop: CancellationToken,
    keeper: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct State {
    /// Cleared in the same step that reaps the process. The runtime has one thread, so no signal reaches a reused pid.
    pid: watch::Sender<Option<Pid>>,
    /// How many faults are holding it down.
    holds: watch::Sender<usize>,
    /// The first crash or failure to start that no fault explains.
    unexpected_exit: Mutex<Option<String>>,
}

/// Keeps a process and its children paused.
pub struct Pause<'a>(&'a Victim);

impl Victim {
    /// Starts the process, and keeps restarting it. `stop_signal` is the signal that asks it to shut down cleanly.
    pub fn start<F>(name: &str, stop_signal: Signal, spawn: impl Fn() -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Child>> + Send + 'static,
    {
        let (state, stop) = (Arc::new(State::default()), CancellationToken::new());
        let keeper = tokio::spawn(keep(name.to_owned(), stop_signal, spawn, state.clone(), stop.clone()));
        Self { name: name.to_owned(), state, stop, keeper: Mutex::new(Some(keeper)) }
    }

    /// The same for a process that stops on SIGTERM, and that is killed if this one dies.
    pub fn of_command(name: &str, command: impl Fn() -> Result<Command> + Send + 'static) -> Self {
        let spawn = move || process::spawn(&mut command()?, Signal::SIGKILL, None);
        Self::start(name, Signal::SIGTERM, move || std::future::ready(spawn()))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn unexpected_exit(&self) -> Option<String> {
        self.state.unexpected_exit.lock().as_ref().map(|how| format!("{} {how}", self.name))
    }

    /// Waits a little for the process to be running.
    pub async fn running(&self) -> Option<Pid> {
        let mut pids = self.state.pid.subscribe();
        *timeout(RESTART_TIMEOUT, pids.wait_for(Option::is_some)).await.ok()?.ok()?
    }

    /// Sends a signal that ends the process, and keeps it down. Gives `None` if it was not running.
    pub async fn end(&self, signal: Signal) -> Option<Hold<'_>> {
        let pid = self.running().await?;
        let hold = self.hold();
        self.signal(signal);
        let _ = self.state.pid.subscribe().wait_for(|now| *now != Some(pid)).await;
        Some(hold)
    }

    /// Ends the process, and lets it restart after `lasts`.
    pub async fn end_for(&self, signal: Signal, lasts: Duration) -> Option<()> {
        let _down = self.end(signal).await?;
        sleep(lasts).await;
        Some(())
    }

    /// Like [`end`](Self::end) with SIGKILL, but it also holds down a process that was not running.
    pub async fn keep_down(&self) -> Hold<'_> {
        let (hold, mut pids) = (self.hold(), self.state.pid.subscribe());
        // A process that was just being spawned gets its pid a little later.
        while self.state.pid.borrow().is_some()
            || timeout(RESTART_PAUSE * 5, pids.wait_for(Option::is_some)).await.is_ok()
        {
            self.signal(Signal::SIGKILL);
            let _ = pids.wait_for(Option::is_none).await;
        }
        hold
    }

    pub fn pause(&self) -> Pause<'_> {
        self.signal(Signal::SIGSTOP);
        Pause(self)
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        let keeper = self.keeper.lock().take();
        if let Some(keeper) = keeper {
            let _ = keeper.await;
        }
    }

    /// Keeps the process from being restarted.
    pub fn hold(&self) -> Hold<'_> {
        Hold::new(&self.state.holds)
    }

    fn signal(&self, signal: Signal) {
        let Some(pid) = *self.state.pid.borrow() else { return };
        // SIGSTOP first, so that it forks and reaps no child meanwhile. `kill` fails only if a process has just ended.
        if matches!(signal, Signal::SIGKILL | Signal::SIGSTOP) {
            let _ = kill(pid, Signal::SIGSTOP);
        }
        for process in children(pid).into_iter().chain([pid]) {
            let _ = kill(process, signal);
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.signal(Signal::SIGCONT);
    }
}

async fn keep<F>(name: String, stop_signal: Signal, spawn: impl Fn() -> F, state: Arc<State>, stop: CancellationToken)
where
    F: Future<Output = Result<Child>>,
{
    let mut holds = state.holds.subscribe();
    while stop.run_until_cancelled(holds.wait_for(|holds| *holds == 0)).await.is_some() {
        let unexpected_exit = match spawn().await {
            Ok(mut child) => {
                state.pid.send_replace(child.id().map(|id| Pid::from_raw(id.cast_signed())));
                let status = stop.run_until_cancelled(child.wait()).await;
                state.pid.send_replace(None);
                let Some(status) = status else { return process::stop(&name, child, stop_signal).await };
                // An exit code is not a crash: a member gives up starting if a server dies meanwhile.
                let signal = status.ok().and_then(|status| Signal::try_from(status.signal()?).ok());
                let crash = signal.filter(|&signal| signal != Signal::SIGKILL && signal != stop_signal);
                crash.map(|signal| format!("died of {signal}"))
            }
            Err(error) => Some(format!("could not be started: {error:#}")),
        };
        if let Some(unexpected_exit) = unexpected_exit {
            state.unexpected_exit.lock().get_or_insert(unexpected_exit);
        }
        sleep(RESTART_PAUSE).await;
    }
}

/// The children of a process, from `/proc`. Postgres's each lead a process group, so only the parent pid finds them.
fn children(parent: Pid) -> Vec<Pid> {
    let is_child = |id: &i32| {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        let its_parent = stat.rsplit_once(')').and_then(|(_, rest)| rest.split_whitespace().nth(1)?.parse().ok());
        its_parent == Some(parent.as_raw())
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_child).map(Pid::from_raw).collect()
}

//! Keeps processes running until they are told to stop.

use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use nix::sys::signal::Signal;
use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::process;

/// A process that dies is restarted at once. If it keeps dying, the pause doubles between these bounds.
const RESTART_PAUSE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));
/// A process that ran for this long had started properly, so the restart pause is reset.
const SETTLED_AFTER: Duration = Duration::from_secs(2);

/// One kind of process.
pub trait Service: Send + Sync + 'static {
    /// The signal that asks the process to shut down cleanly.
    const STOP: Signal;

    fn name(&self) -> &str;

    /// The file that takes the process's output, or `None` if it shares this process's.
    fn log(&self) -> Option<&Path>;

    fn spawn(&self) -> impl Future<Output = Result<Child>> + Send;

    /// Waits for the process to end, and calls `ready` once it is serving.
    fn watch(&self, child: &mut Child, ready: impl FnOnce() + Send) -> impl Future<Output = Result<End>> + Send;
}

pub enum End {
    Died(ExitStatus),
    /// An operator stopped it, so it stays stopped.
    Dismissed,
}

/// Services that start together and stop together.
pub struct Tier {
    tasks: JoinSet<()>,
    stop: CancellationToken,
    /// How many services have yet to report.
    starting: usize,
    /// Each service reports how its first start went.
    reports: (mpsc::UnboundedSender<Result<()>>, mpsc::UnboundedReceiver<Result<()>>),
}

impl Default for Tier {
    fn default() -> Self {
        Self { tasks: JoinSet::new(), stop: CancellationToken::new(), starting: 0, reports: mpsc::unbounded_channel() }
    }
}

impl Tier {
    pub fn start(&mut self, service: impl Service) {
        self.starting += 1;
        self.tasks.spawn(supervise(service, self.stop.clone(), self.reports.0.clone()));
    }

    /// Waits until every service is ready, or one has failed to start.
    pub async fn ready(&mut self) -> Result<()> {
        for _ in 0..std::mem::take(&mut self.starting) {
            self.reports.1.recv().await.context("the services are gone")??;
        }
        Ok(())
    }

    pub async fn stop(self) {
        self.stop.cancel();
        self.tasks.join_all().await;
    }
}

async fn supervise(service: impl Service, stop: CancellationToken, report: mpsc::UnboundedSender<Result<()>>) {
    let name = service.name();
    let mut report = Some(report);
    let mut pause = Duration::ZERO;
    loop {
        let started = Instant::now();
        let ready = || match report.take() {
            Some(report) => drop(report.send(Ok(()))),
            None => tracing::info!("{name} is back"),
        };
        let Err(error) = run_once(&service, &stop, ready).await else { return };
        if let Some(report) = report {
            let log = service.log().map(|log| format!(". {}", process::quote_log(log))).unwrap_or_default();
            let _ = report.send(Err(anyhow!("{name} did not start: {error:#}{log}")));
            return;
        }
        if started.elapsed() > SETTLED_AFTER {
            pause = Duration::ZERO;
        }
        tracing::warn!("restarting {name}: {error:#}");
        if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
            return;
        }
        pause = (pause * 2).clamp(RESTART_PAUSE.0, RESTART_PAUSE.1);
    }
}

/// Runs the process once. An error means that it ended when it should not have.
async fn run_once<S: Service>(service: &S, stop: &CancellationToken, ready: impl FnOnce() + Send) -> Result<()> {
    let Some(mut child) = stop.run_until_cancelled(service.spawn()).await.transpose()? else { return Ok(()) };
    let name = service.name();
    match stop.run_until_cancelled(service.watch(&mut child, ready)).await.transpose()? {
        None => process::stop(name, child, S::STOP).await,
        Some(End::Dismissed) => tracing::info!("{name} was stopped; `qsg start {name}` brings it back"),
        Some(End::Died(status)) => bail!("it ended with {status}"),
    }
    Ok(())
}

/// [`Service::watch`] for a server that is ready once `serves` says so.
pub async fn watch_server(child: &mut Child, serves: impl Fn() -> bool, ready: impl FnOnce()) -> Result<End> {
    tokio::select! {
        status = child.wait() => return Ok(End::Died(status?)),
        () = crate::wait::until(|| serves().then_some(())) => ready(),
    }
    Ok(End::Died(child.wait().await?))
}

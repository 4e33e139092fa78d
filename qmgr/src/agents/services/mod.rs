//! The programs of SERVICE objects, which run beside whichever instance of their member is active.
//!
//! - Only what the configuration allows is run.
//! - No program outlives the epoch that started it.

mod launch;
mod process_group;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use mqsc::{Attr, Attrs, ObjectType};
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use qcatalog::Object;
use qstore::{Store, blocking};
use tokio::process::Child;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::launch::{Launcher, START, STOP, Step};
use self::process_group::ProcessGroup;

/// The most runs of one SERVTYPE(COMMAND) service at once.
const MAX_RUNS: usize = 100;
/// How long STOPCMD may take.
const STOP_COMMAND_TIME: Duration = Duration::from_secs(10);
/// How long a program gets to end after STOPCMD, and again after each signal.
const ENDING_TIME: Duration = Duration::from_secs(2);

/// Why a service did not start or stop as asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is running already, as process {0}")]
    Running(u32),
    #[error("it is not running")]
    NotRunning,
    #[error("it has no STARTCMD")]
    NoStartCommand,
    #[error("it has no STOPCMD, and is not running")]
    NoStopCommand,
    #[error("{0}")]
    NotAllowed(String),
    #[error("{0}")]
    Failed(String),
}

/// One epoch's services, by name.
pub struct Services {
    store: Arc<Store>,
    quiescing: CancellationToken,
    all: Mutex<BTreeMap<String, Arc<Service>>>,
    have_started: AtomicBool,
}

struct Service {
    /// The service's process group, from a start until the next stop. The lock is held throughout a start or a stop.
    process_group: tokio::sync::Mutex<Option<ProcessGroup>>,
    /// Its definition when it was last started.
    definition: Mutex<Arc<Object>>,
    server: Mutex<Option<Server>>,
    /// A task for each program that is running.
    programs: TaskTracker,
}

/// The running program of a SERVTYPE(SERVER) service.
#[derive(Clone)]
pub struct Server {
    pub definition: Arc<Object>,
    pub process: u32,
    pub started: DateTime<Utc>,
    pub is_stopping: bool,
}

impl Services {
    pub fn new(store: Arc<Store>, quiescing: CancellationToken) -> Self {
        Self { store, quiescing, all: Mutex::default(), have_started: AtomicBool::default() }
    }

    pub fn servers(&self) -> Vec<Server> {
        self.all.lock().values().filter_map(|service| service.server.lock().clone()).collect()
    }

    fn of(&self, definition: &Arc<Object>) -> Arc<Service> {
        let new = || {
            let programs = TaskTracker::new();
            // A closed `TaskTracker` still accepts tasks, and its `wait` returns as soon as it is empty.
            programs.close();
            let definition = Mutex::new(definition.clone());
            Arc::new(Service { process_group: None.into(), definition, server: Mutex::default(), programs })
        };
        self.all.lock().entry(definition.name.clone()).or_insert_with(new).clone()
    }

    /// The definition of a service that is running, which may since have been deleted.
    pub fn running(&self, name: &str) -> Option<Arc<Object>> {
        let service = self.all.lock().get(name).filter(|service| !service.programs.is_empty()).cloned();
        service.map(|service| service.definition.lock().clone())
    }
}

/// Starts every service that is not CONTROL(MANUAL). A failure is logged, and does not stop the member.
pub(crate) async fn start_all(services: &Services) {
    services.have_started.store(true, Ordering::Relaxed);
    for definition in defined(services).iter().filter(|it| it.attrs.text(Attr::Control) != "MANUAL") {
        match start(services, definition).await {
            Ok(_) | Err(Error::NoStartCommand | Error::Running(_)) => {}
            Err(error) => tracing::warn!("SERVICE ({}) has not started: {error}", definition.name),
        }
    }
}

/// Stops all services concurrently. STOPCMD is run only for a service with CONTROL(QMGR).
pub(crate) async fn stop_all(services: &Services) {
    let mut all: BTreeMap<_, _> =
        services.all.lock().iter().map(|(name, it)| (name.clone(), it.definition.lock().clone())).collect();
    all.retain(|name, _| services.running(name).is_some());
    if services.have_started.load(Ordering::Relaxed) {
        all.extend(defined(services).into_iter().map(|definition| (definition.name.clone(), definition)));
    }
    let stops = all.values().filter(|it| it.attrs.text(Attr::Control) == "QMGR").map(|definition| async move {
        if let Err(error @ (Error::NotAllowed(_) | Error::Failed(_))) = stop(services, definition).await {
            tracing::warn!("SERVICE ({}) was not asked to stop: {error}", definition.name);
        }
    });
    join_all(stops).await;
    let rest: Vec<_> = services.all.lock().values().cloned().collect();
    join_all(rest.iter().map(|service| async move { service.end(&mut *service.process_group.lock().await).await }))
        .await;
}

/// Runs STARTCMD, and returns the process id.
pub async fn start(services: &Services, definition: &Arc<Object>) -> Result<u32, Error> {
    let service = services.of(definition);
    let mut process_group = service.process_group.lock().await;
    if services.quiescing.is_cancelled() || services.store.ended().is_cancelled() {
        return Err(Error::Failed(format!("{} is stopping", services.store.member)));
    }
    if let Some(server) = &*service.server.lock() {
        return Err(Error::Running(server.process));
    }
    if definition.attrs.text(Attr::Startcmd).is_empty() {
        return Err(Error::NoStartCommand);
    }
    if service.programs.len() >= MAX_RUNS {
        return Err(Error::Failed(format!("{MAX_RUNS} runs of it have yet to end")));
    }
    let mut child = spawn(services, &mut process_group, definition, START, None).await?;
    let (process, name) = (child.id().unwrap_or_default(), definition.name.clone());
    tracing::info!("SERVICE ({name}) has started, as process {process}");
    *service.definition.lock() = definition.clone();
    let server = Server { definition: definition.clone(), process, started: Utc::now(), is_stopping: false };
    *service.server.lock() = is_server(definition).then_some(server);
    let followed = service.clone();
    service.programs.spawn(async move {
        let status = child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        followed.server.lock().take_if(|server| server.process == process);
        tracing::info!("SERVICE ({name}): process {process} has ended, with {status}");
    });
    Ok(process)
}

/// Runs STOPCMD, and then signals the service's remaining processes, even if STOPCMD could not be run.
pub async fn stop(services: &Services, definition: &Arc<Object>) -> Result<(), Error> {
    let service = services.of(definition);
    let mut process_group = service.process_group.lock().await;
    let server = service.server.lock().as_mut().map(|server| {
        server.is_stopping = true;
        server.process
    });
    let is_idle = service.programs.is_empty();
    let outcome = match definition.attrs.text(Attr::Stopcmd) {
        _ if is_idle && is_server(definition) => Err(Error::NotRunning),
        "" if is_idle => Err(Error::NoStopCommand),
        "" => Ok(()),
        _ => run_stop_command(services, &mut process_group, definition, server).await,
    };
    if outcome.is_ok() && server.is_some() && !definition.attrs.text(Attr::Stopcmd).is_empty() {
        let _ = timeout(ENDING_TIME, service.programs.wait()).await;
    }
    service.end(&mut process_group).await;
    outcome
}

/// The error that the STARTCMD or STOPCMD in `attrs` would be refused with, if the configuration forbids either.
pub fn refusal(services: &Services, attrs: &Attrs) -> Option<Error> {
    let launcher = Launcher::new(&services.store.config, &services.store.member, "", None);
    let mut named = [Attr::Startcmd, Attr::Stopcmd].into_iter().filter(|attr| attrs.get(*attr).is_some());
    named.find_map(|attr| launcher.program(attr, attrs.text(attr)).err().filter(|_| !attrs.text(attr).is_empty()))
}

impl Service {
    async fn end(&self, process_group: &mut Option<ProcessGroup>) {
        let Some(process_group) = process_group.take() else { return };
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            process_group.signal(signal);
            let _ = timeout(ENDING_TIME, self.programs.wait()).await;
        }
    }
}

async fn run_stop_command(
    services: &Services,
    process_group: &mut Option<ProcessGroup>,
    definition: &Arc<Object>,
    server: Option<u32>,
) -> Result<(), Error> {
    let mut child = spawn(services, process_group, definition, STOP, server).await?;
    let trouble = match timeout(STOP_COMMAND_TIME, child.wait()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => format!("ended with {status}"),
        Ok(Err(error)) => format!("could not be followed: {error}"),
        Err(_) => format!("is killed after {STOP_COMMAND_TIME:?}"),
    };
    tracing::warn!("SERVICE ({}): its STOPCMD {trouble}", definition.name);
    Ok(())
}

async fn spawn(
    services: &Services,
    process_group: &mut Option<ProcessGroup>,
    definition: &Arc<Object>,
    step: Step,
    server: Option<u32>,
) -> Result<Child, Error> {
    let (store, object) = (services.store.clone(), definition.clone());
    let prepare =
        move || Launcher::new(&store.config, &store.member, &object.name, server).command(&object.attrs, step);
    let command = blocking(prepare).await?;
    let group = process_group.take().filter(ProcessGroup::is_leader_alive).map_or_else(ProcessGroup::new, Ok);
    let group = group.map_err(|error| Error::Failed(format!("cannot run /bin/sh, to watch over it: {error}")))?;
    let program = command.as_std().get_program().to_owned();
    let spawned = process_group.insert(group).spawn(command);
    spawned.map_err(|error| Error::Failed(format!("cannot run {}: {error}", program.display())))
}

/// The member's own services and its copies of the group's, except those that a restore has stopped.
fn defined(services: &Services) -> Vec<Arc<Object>> {
    // A strict group keeps services that were defined earlier, but has no command to display or stop them.
    if services.store.config.strict {
        return Vec::new();
    }
    let is_own = |object: &&Arc<Object>| {
        object.kind == ObjectType::Service && object.owner.as_deref() == Some(services.store.member.as_str())
    };
    // The default object is only a template for other definitions.
    let is_template = |object: &Arc<Object>| object.kind.default_object() == Some(object.name.as_str());
    let view = services.store.view();
    let own = view.catalog.objects().filter(is_own);
    own.filter(|object| !is_template(object) && !view.running.stopped_services.contains(&object.name))
        .cloned()
        .collect()
}

fn is_server(definition: &Object) -> bool {
    definition.attrs.text(Attr::Servtype) == "SERVER"
}

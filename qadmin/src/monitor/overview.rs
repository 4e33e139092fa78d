//! Which members and servers are up. It is answered from memory, so that a hung server can't delay it.

use std::net::SocketAddr;
use std::time::Duration;

use db2shim::{EpochRow, EpochState, MemberRow};
use qstore::{Cf, Connectivity, Store, now_ms, status};
use serde::Serialize;
use tokio::time::timeout;

use qmgr::member::Member;

/// A member with no heartbeat for this long is shown as silent, well before it would be condemned.
const SILENT_AFTER: Duration = Duration::from_millis(800);
/// How long Postgres gets to say who holds a lock.
const LOCKS_WAIT: Duration = Duration::from_millis(400);
/// One broken disk can cause an error for every file.
const MOST_LOG_PROBLEMS: usize = 3;

#[derive(Serialize)]
pub(super) struct Overview {
    group: String,
    member: String,
    now: u64,
    pub members: Vec<MemberOverview>,
    pub facilities: Vec<Facility>,
    pub postgres_problem: Option<String>,
    pub disks: Vec<Disk>,
    log_problems: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct MemberOverview {
    pub name: String,
    pub state: State,
    epoch: Option<u32>,
    /// Where clients connect.
    address: Option<String>,
    /// The member's URL origin. That depends on the browser's request, so the console fills it in.
    pub origin: Option<String>,
    /// Where its active instance serves HTTP.
    #[serde(skip)]
    pub http: Option<SocketAddr>,
    pub standbys: Vec<Standby>,
    logged_bytes: u64,
    reaches: Vec<String>,
    /// The number of the log copy that is out of use, counting from 1.
    lost_log_copy: Option<i16>,
    pub failures: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Active,
    /// Only the member itself knows this.
    Quiescing,
    /// Its heartbeats have stopped, but it has not been condemned yet.
    Silent,
    Failed,
    Stopped,
    Created,
    /// Neither Redis nor Postgres can be reached to find out.
    Unknown,
}

#[derive(Serialize)]
pub(super) struct Standby {
    host: String,
    process: u32,
    /// Where clients will connect.
    address: String,
}

#[derive(Serialize)]
pub(super) struct Facility {
    pub name: String,
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Disk {
    pub directory: String,
    pub free_bytes: u64,
    pub total_bytes: u64,
    pub is_full: bool,
}

impl Overview {
    pub async fn of(member: &Member) -> Self {
        let store = &member.store;
        let facilities = store.structures.facilities.iter().map(|(name, cf)| Facility {
            name: name.clone(),
            problem: if let Connectivity::Lost { why, .. } = cf.connectivity() { Some(why) } else { None },
        });
        let disks = store.disks.file_systems().into_iter().map(|disk| Disk {
            directory: disk.directory.display().to_string(),
            free_bytes: disk.free_bytes,
            total_bytes: disk.total_bytes,
            is_full: disk.is_full(),
        });
        Self {
            members: members(member).await,
            group: store.config.group.clone(),
            member: store.member.clone(),
            now: now_ms(),
            facilities: facilities.collect(),
            postgres_problem: store.db2_outage(),
            disks: disks.collect(),
            log_problems: log_problems(store),
        }
    }
}

/// The members that have joined or are configured, sorted by name.
async fn members(member: &Member) -> Vec<MemberOverview> {
    let (store, view) = (&member.store, member.store.view());
    let (records, locked) = (&view.records, locks_if_needed(store).await);
    let state_of = |row: Option<&MemberRow>, epoch: Option<&EpochRow>| match (row, epoch) {
        (_, Some(epoch)) if epoch.id != store.epoch => peer_state(store, epoch.id, locked.as_deref()),
        (_, Some(_)) if member.quiescing().is_cancelled() => State::Quiescing,
        (_, Some(_)) => State::Active,
        (Some(row), None) if row.stopped_cleanly => State::Stopped,
        (Some(_), None) => State::Failed,
        (None, None) => State::Created,
    };
    let configured = store.config.members.iter().map(|settings| &settings.name);
    let newcomers = configured.filter(|name| records.members.iter().all(|row| row.name != **name));
    let mut names: Vec<_> = records.current_members().map(|row| &row.name).chain(newcomers).collect();
    names.sort_by_key(|name| (name.len(), *name));
    let describe = |name: &String| {
        let (row, epoch) = (records.member(name), records.epochs_in(EpochState::Live).find(|it| it.member == *name));
        let active = records.active_instance(name).map(|instance| &instance.at);
        let settings = store.config.member(name);
        let standbys = records.standbys_of(name).map(|instance| Standby {
            host: instance.at.host.clone(),
            process: instance.at.process,
            address: instance.at.listen.clone(),
        });
        MemberOverview {
            name: name.clone(),
            state: state_of(row, epoch),
            epoch: epoch.map(|epoch| epoch.id),
            address: active.map(|at| at.listen.clone()).or_else(|| Some(settings?.listen.to_string())),
            http: active.map_or_else(|| settings?.http, |at| at.http.as_ref()?.parse().ok()),
            standbys: standbys.collect(),
            origin: None,
            logged_bytes: epoch.map_or(0, |epoch| epoch.forced),
            reaches: epoch.map(|epoch| epoch.reaches.clone()).unwrap_or_default(),
            lost_log_copy: epoch.and_then(|epoch| epoch.log_dropped).map(|copy| copy + 1),
            failures: row.map_or(0, |row| row.failures),
        }
    };
    names.into_iter().map(describe).collect()
}

/// The epochs that hold their Postgres locks, and so are running. Read only if no facility is reachable for heartbeats.
async fn locks_if_needed(store: &Store) -> Option<Vec<u32>> {
    if store.structures.facilities.values().any(Cf::is_reachable) || store.db2_outage().is_some() {
        return None;
    }
    timeout(LOCKS_WAIT, status::locked_epochs(store)).await.ok()?.ok()
}

fn peer_state(store: &Store, epoch: u32, locked: Option<&[u32]>) -> State {
    let silence = store.structures.facilities.values().filter_map(|cf| cf.silence(epoch)).min();
    let is_beating = silence.map(|silence| silence < SILENT_AFTER);
    match is_beating.or(locked.map(|locked| locked.contains(&epoch))) {
        Some(true) => State::Active,
        Some(false) => State::Silent,
        None => State::Unknown,
    }
}

fn log_problems(store: &Store) -> Vec<String> {
    let round = store.log.housekeeping.borrow();
    let losses = round.findings.losses.iter().map(|loss| format!("recovery needs what is lost: {loss}"));
    losses.chain(round.findings.problems.iter().map(ToString::to_string)).take(MOST_LOG_PROBLEMS).collect()
}

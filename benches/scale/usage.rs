//! Reads the CPU time and memory of processes from `/proc`.

use std::fs;
use std::time::{Duration, Instant};

use crate::support::harness::{Group, Pid, Process, TIMEOUT};

pub const MB: f64 = (1 << 20) as f64;

/// The unit of CPU time in `/proc`.
const TICK: Duration = Duration::from_millis(10);
/// Long enough to tell a tenth of a percent.
const IDLE_PERIOD: Duration = Duration::from_secs(10);
/// Below this percentage of a core, a group has no backup or clearing up under way.
const AT_REST_PERCENT: f64 = 10.0;

/// Every member, and then Redis.
pub fn servers(group: &Group) -> Vec<Pid> {
    let members = group.config.members.iter().map(|member| group.pid(member.name.as_str()));
    members.chain([group.pid(Process::Redis)]).collect()
}

pub fn cpu(processes: &[Pid]) -> Duration {
    let ticks = |process: &Pid| -> u32 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", process.id)).unwrap();
        let user_and_system = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
        user_and_system.map(|field| field.parse::<u32>().unwrap()).sum()
    };
    TICK * processes.iter().map(ticks).sum::<u32>()
}

/// The percentage of one core that each process takes while nothing is asked of it.
pub async fn idle_percent(processes: &[Pid]) -> Vec<f64> {
    percent(processes, IDLE_PERIOD).await
}

async fn percent(processes: &[Pid], period: Duration) -> Vec<f64> {
    let before: Vec<_> = processes.chunks(1).map(cpu).collect();
    tokio::time::sleep(period).await;
    processes
        .chunks(1)
        .zip(before)
        .map(|(process, before)| 100.0 * (cpu(process) - before).div_duration_f64(period))
        .collect()
}

/// Waits for background work to end. If it never does, the figures that follow will show it.
pub async fn rest(group: &Group) {
    let (servers, deadline) = (servers(group), Instant::now() + TIMEOUT);
    while percent(&servers, Duration::from_secs(1)).await.iter().sum::<f64>() > AT_REST_PERCENT {
        if Instant::now() > deadline {
            return println!("the group does not come to rest");
        }
    }
}

/// Resident bytes.
pub fn memory(process: Pid) -> f64 {
    status_bytes(process, "VmRSS:")
}

/// Those of them that are not mapped from files, which other processes may share.
pub fn own_memory(process: Pid) -> f64 {
    status_bytes(process, "RssAnon:")
}

/// The most resident bytes since [`reset_peak`].
pub fn peak_memory(process: Pid) -> f64 {
    status_bytes(process, "VmHWM:")
}

pub fn reset_peak(process: Pid) {
    fs::write(format!("/proc/{}/clear_refs", process.id), "5").unwrap();
}

fn status_bytes(process: Pid, key: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id)).unwrap();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB")).unwrap();
    1024.0 * kilobytes.trim().parse::<f64>().unwrap()
}

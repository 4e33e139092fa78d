//! Measures how long recoveries take, as a client sees them: `cargo bench --bench recovery [-- DEPTH...]`.

pub mod support;

use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use qclient::constants::selector;
use qclient::{Get, OpenOptions, PutOptions};
use support::harness::{Group, Process, Running, TIMEOUT, eventually, eventually_some};
use support::{ROOMY, builder, fill, open, persistent};

const RUNS: usize = 5;
const DEPTHS: [usize; 2] = [100_000, 1_000_000];

#[tokio::main]
async fn main() {
    let asked: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    standby_takes_over().await;
    let group = builder().config(ROOMY).start().await;
    report("killed member: its get is back", async || member_fails(&group, Signal::SIGKILL).await).await;
    report("hung member: its get is back", async || member_fails(&group, Signal::SIGSTOP).await).await;
    let mut depth = 0;
    for &wanted in if asked.is_empty() { &DEPTHS[..] } else { &asked } {
        fill(&group, depth..wanted, |_| persistent()).await;
        depth = depth.max(wanted);
        report(&format!("killed Redis: {depth} messages of 1 KB are back"), async || redis_dies(&group, depth).await)
            .await;
    }
}

async fn report(what: &str, mut run: impl AsyncFnMut() -> Duration) {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        times.push(run().await.as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    println!("{what}: median {:.2} s, worst {:.2} s", times[RUNS / 2], times[RUNS - 1]);
}

/// In a group of one member, on that member's own ports. Each run's standby is the next one's victim.
async fn standby_takes_over() {
    let group = builder().members(1).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(PRIVATE) QSGDISP(QMGR)").await;
    group.qsg(["stop", "QM1"]).ok().await;
    let start = || group.qsg(["start", "QM1", "--standby"]).spawn();
    let mut active = start();
    for (what, is_killed) in [("killed member", true), ("switchover", false)] {
        let run = async || take_over(&group, &mut active, start, is_killed).await;
        report(&format!("{what}: its standby serves its private queue"), run).await;
    }
}

async fn take_over(group: &Group, active: &mut Running, start: impl Fn() -> Running, is_killed: bool) -> Duration {
    active.ready().await;
    let standby = start();
    eventually("it stands by", async || standby.stdout().starts_with("standby")).await;
    let mut connection = group.connect("QM1").await;
    let handle = connection.open("PRIVATE", OpenOptions::OUTPUT).await.unwrap();
    connection.put(&handle, persistent(), PutOptions::NO_SYNCPOINT, "x").await.unwrap();
    drop(connection);

    let started = Instant::now();
    if is_killed {
        active.pid.signal(Signal::SIGKILL);
    } else {
        group.qsg(["stop", "QM1", "--switchover"]).ok().await;
    }
    let mut connection = eventually_some("QM1 serves", async || group.connector("QM1").connect().await.ok()).await;
    let handle = connection.open("PRIVATE", OpenOptions::INPUT_SHARED).await.unwrap();
    connection.get(&handle, Get::new()).await.unwrap();
    let took = started.elapsed();
    *active = standby;
    took
}

async fn member_fails(group: &Group, signal: Signal) -> Duration {
    group.serving("QM1").await;
    let ((mut victim, held), (mut peer, waiting)) = (open(group, "QM1").await, open(group, "QM2").await);
    victim.put(&held, persistent(), PutOptions::NO_SYNCPOINT, "x").await.unwrap();
    victim.get(&held, Get::new().syncpoint()).await.unwrap();
    // The member stays down, so that its peers do the work.
    group.up.pid.freeze();
    let (process, started) = (group.pid("QM1"), Instant::now());
    process.signal(signal);
    peer.get(&waiting, Get::new().wait(TIMEOUT)).await.unwrap();
    let took = started.elapsed();
    process.signal(Signal::SIGKILL);
    process.ended().await;
    group.up.pid.signal(Signal::SIGCONT);
    took
}

/// The time includes the restart of Redis.
async fn redis_dies(group: &Group, depth: usize) -> Duration {
    let (mut connection, handle) = open(group, "QM2").await;
    group.kill(Process::Redis).await;
    let started = Instant::now();
    loop {
        // A call gives up on a rebuild that takes long.
        if let Ok(attributes) = connection.inquire(&handle, &[selector::CURRENT_Q_DEPTH]).await {
            assert_eq!(attributes.ints[0] as usize, depth);
            return started.elapsed();
        }
    }
}

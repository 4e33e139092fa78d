//! An asynchronous mirror always has a consistent state, catches up by itself, and keeps no more than it needs.

use std::fs;
use std::path::Path;

use bytes::Bytes;
use qclient::{Connector, Get, PutOptions};
use qconfig::Config;
use tokio_util::sync::CancellationToken;

use super::{Site, metric_is, status_shows};
use crate::failures::files;
use crate::harness::{Group, TIMEOUT, assert_contains, eventually};
use crate::mqi::queue::{EVERYTHING, Queue, bodies, persistent};
use crate::standby::elsewhere;

const RING: [&str; 3] = ["RING.A", "RING.B", "RING.C"];
const TRAIL: &str = "TRAIL";

/// Moves messages from one queue to another, a unit of work each, until it is told to stop.
async fn mover(mut from: Queue, to: &'static str, stop: CancellationToken) {
    while let Some(got) = stop.run_until_cancelled(from.get(Get::new().syncpoint().wait(TIMEOUT))).await {
        from.connection.put1(to, persistent(), PutOptions::SYNCPOINT, got.unwrap().body).await.unwrap();
        from.commit().await;
    }
}

/// Like [`mover`], but each unit of work leaves a message such as `a.7` on the trail, and passes on `a.8`.
async fn runner(mut from: Queue, to: &'static str, stop: CancellationToken) {
    while let Some(got) = stop.run_until_cancelled(from.get(Get::new().syncpoint().wait(TIMEOUT))).await {
        let baton = String::from_utf8(got.unwrap().body.to_vec()).unwrap();
        let (name, step) = baton.split_once('.').unwrap();
        let next = format!("{name}.{}", step.parse::<u32>().unwrap() + 1);
        for (queue, body) in [(TRAIL, baton), (to, next)] {
            from.connection.put1(queue, persistent(), PutOptions::SYNCPOINT, body).await.unwrap();
        }
        from.commit().await;
    }
}

fn size(directory: &Path) -> u64 {
    files(directory).iter().map(|(_, size)| size).sum()
}

/// Passes megabytes through a queue, and has the structures backed up so that the log before them can go.
async fn churn(group: &Group, megabytes: usize) {
    let (mut queue, body) = (Queue::open(group, "QM2", "DEV.QUEUE.1").await, Bytes::from(vec![7; 4 << 20]));
    for _ in 0..megabytes / 4 {
        queue.put_md(persistent(), body.clone()).await.unwrap();
        queue.get(Get::new()).await.unwrap();
    }
    let is_trimmed = async || {
        group.mqsc("QM1", "BACKUP CFSTRUCT(*)").await;
        let kept = "SELECT max(forced - floor) < 2000000 AND max(floor) > 0 FROM qsg.epochs WHERE member = 'QM2'";
        sqlx::query_scalar(kept).fetch_one(&mut group.postgres().await).await.unwrap()
    };
    eventually("the log is trimmed", is_trimmed).await;
}

#[tokio::test]
async fn it_is_added_to_a_group_with_a_backlog_and_always_has_one_consistent_moment() {
    let mut site = Site::start(&[]).await;
    let mut group = Group::builder().config("[log]\nretain_size = 0").start().await;
    let script = "DEFINE CFSTRUCT(OTHER)\nDEFINE QLOCAL(RING.A)\nDEFINE QLOCAL(RING.B) CFSTRUCT(OTHER)";
    group.mqsc("QM1", &format!("{script}\nDEFINE QLOCAL(RING.C)")).await;
    let mut numbers: Vec<String> = (10..30).map(|number| number.to_string()).collect();
    group.qsg(["put", RING[0], "--persistent"]).stdin(numbers[..10].join("\n")).ok().await;
    group.mqsc("QM1", "BACKUP CFSTRUCT(*)").await;
    group.qsg(["put", RING[1], "--persistent"]).stdin(numbers[10..].join("\n")).ok().await;
    group.stop().await;
    fs::write(group.path("sysplex.toml"), format!("[log]\nretain_size = 0\n{}", site.config("asynchronous"))).unwrap();
    group.start_again().await;
    status_shows(&group, "following, no lag").await;

    let (stop, mut movers) = (CancellationToken::new(), tokio::task::JoinSet::new());
    for (at, member) in ["QM1", "QM2", "QM3"].into_iter().enumerate() {
        movers.spawn(mover(Queue::open(&group, member, RING[at]).await, RING[(at + 1) % 3], stop.clone()));
    }
    let mut moments = std::collections::HashSet::new();
    for round in 0.. {
        let copied = site.qsg(&format!("dr export mirror copy{round}")).ok().await;
        assert_contains(&copied, " 20 messages");
        moments.insert(copied.split(" UTC").next().unwrap().to_owned());
        if moments.len() == 4 {
            break;
        }
        assert!(round < 1000, "the mirror's moment does not move on");
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    stop.cancel();
    movers.join_all().await;

    // While it is away the group trims its logs as usual, and it keeps the moment that it had.
    site.kill().await;
    churn(&group, 20).await;
    group.kill("QM3").await;
    group.mqsc("QM1", "DEFINE QLOCAL(LATE)").await;
    group.qsg(["put", "LATE", "QM1", "--persistent"]).stdin("30").ok().await;
    metric_is(&group, "QM2", "qsg_mirror_up", "0").await;
    assert_contains(&group.qsg(["status", "QM2"]).ok().await, "asynchronous, following, lag ");
    assert_contains(&site.qsg("dr export mirror away").ok().await, " 20 messages");
    site.start_again().await;
    status_shows(&group, "following, no lag\n").await;
    assert_contains(&site.qsg("dr export mirror back").ok().await, " 21 messages");

    churn(&group, 40).await;
    eventually("the mirror has let go of old logs", async || size(&site.path("mirror")) < 24 << 20).await;

    // An orderly stop leaves nothing behind.
    group.qsg(["put", "LATE", "QM2", "--persistent"]).stdin("31").ok().await;
    group.serving("QM3").await;
    group.stop().await;
    let _promoted = site.promote().await;
    let mut found = String::new();
    for queue in RING.iter().chain(&["LATE"]) {
        found += &site.qsg(&format!("get {queue}")).ok().await;
    }
    let mut found: Vec<_> = found.lines().collect();
    found.sort_unstable();
    numbers.extend(["30".into(), "31".into()]);
    assert_eq!(found, numbers);
}

#[tokio::test]
async fn a_moment_taken_in_traffic_has_each_unit_of_work_whole_and_all_that_it_follows_from() {
    let site = Site::start(&[]).await;
    let group = Group::builder().members(2).config(&site.config("asynchronous")).start().await;
    let script = "DEFINE CFSTRUCT(OTHER)\nDEFINE QLOCAL(RING.A)\nDEFINE QLOCAL(RING.B) CFSTRUCT(OTHER)";
    group.mqsc("QM1", &format!("{script}\nDEFINE QLOCAL({TRAIL}) MAXDEPTH(999999)")).await;
    group.qsg(["put", RING[0], "--persistent"]).stdin("a.0\nb.0\nc.0\nd.0").ok().await;
    let (stop, mut runners) = (CancellationToken::new(), tokio::task::JoinSet::new());
    for (at, member) in ["QM1", "QM2"].into_iter().enumerate() {
        runners.spawn(runner(Queue::open(&group, member, RING[at]).await, RING[1 - at], stop.clone()));
    }
    let mut growing = Queue::open(&group, "QM1", TRAIL).await;
    eventually("the batons go round", async || growing.depth().await > 30).await;
    let since = Some(chrono::Utc::now());
    let has_caught_up = async || qstore::mirror::contents(&site.path("mirror")).unwrap().moment > since;
    eventually("the mirror has a later moment", has_caught_up).await;
    site.kill().await;
    stop.cancel();
    runners.join_all().await;
    drop(group);

    let _promoted = site.promote().await;
    let there = Config::load(&site.path("data/sysplex.toml")).unwrap();
    let mut found = Vec::new();
    for name in [TRAIL, RING[0], RING[1]] {
        let mut connection = Connector::new([there.members[0].listen]).connect().await.unwrap();
        let mut queue = Queue { handle: connection.open(name, EVERYTHING).await.unwrap(), connection };
        found.push(bodies(&queue.all(Get::new().browse()).await));
    }
    let (trail, batons) = (&found[0], found[1..].join(" "));
    assert!(trail.split(' ').count() > 20, "{trail}");
    for name in ['a', 'b', 'c', 'd'] {
        let steps: Vec<_> = trail.split(' ').filter(|it| it.starts_with(name)).collect();
        assert_eq!(steps, (0..steps.len()).map(|step| format!("{name}.{step}")).collect::<Vec<_>>());
        let baton: Vec<_> = batons.split(' ').filter(|it| it.starts_with(name)).collect();
        assert_eq!(baton, [format!("{name}.{}", steps.len())]);
    }
}

#[tokio::test]
async fn its_promotion_ends_even_a_member_that_names_no_mirror_until_a_suspension_is_forced() {
    let mut site = Site::start(&[]).await;
    let group = Group::builder().members(1).config(&site.config("asynchronous")).start().await;
    let mut lax = Config::load(&group.path(elsewhere(&group))).unwrap();
    (lax.mirror, lax.members[0].name) = (None, "LAX".into());
    fs::write(group.path("lax.toml"), lax.to_toml()).unwrap();
    let mut member = group.qsg(["start", "LAX", "--config", "lax.toml"]).spawn();
    member.ready().await;
    status_shows(&group, "following, no lag").await;

    site.kill().await;
    group.qsg(["put", "DEV.QUEUE.1", "QM1", "--persistent"]).stdin("unmirrored").ok().await;
    site.qsg("dr promote mirror --port 0 --no-start").ok().await;
    // If QM1 were restarted after the suspension, it would hear of the promotion again.
    group.up.pid.freeze();
    site.start_again().await;
    assert_contains(&member.finish().await.stderr, "its mirror has been promoted");

    let start = || group.qsg(["start", "LAX", "--config", "lax.toml"]);
    assert_contains(&start().fails().await, "`qsg dr suspend --force`");
    assert_contains(&group.qsg(["dr", "suspend", "--force"]).ok().await, "commits no longer wait");
    let revived = start().spawn();
    revived.ready().await;
    assert_eq!(group.qsg(["get", "DEV.QUEUE.1", "LAX", "--config", "lax.toml"]).ok().await, "unmirrored\n");
}

#[tokio::test]
async fn it_takes_a_structures_backup() {
    let site = Site::start(&[]).await;
    let group = Group::builder().members(1).config(&site.config("asynchronous")).start().await;
    Queue::open(&group, "QM1", "DEV.QUEUE.1").await.put_md(persistent(), "kept").await.unwrap();
    group.mqsc("QM1", "BACKUP CFSTRUCT(*)").await;
    eventually("the mirror has the backup", async || size(&site.path("mirror/backups")) > 0).await;
}

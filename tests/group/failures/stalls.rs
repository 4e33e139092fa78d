//! A Redis that stalls and resumes keeps its non-persistent messages.

use std::time::{Duration, Instant};

use super::QUEUE;
use crate::facilities::servers::Server;
use crate::harness::{Group, eventually};
use crate::mqi::queue::{Queue, persistent};

/// Stalls a Redis until the members have said that they can't reach it, and for `longer` after that.
async fn stall(group: &Group, redis: &Server, longer: Duration) {
    let reaching = "SELECT count(*) FROM qsg.epochs WHERE state = 'live' AND 'CF01' = ANY (reaches)";
    let reaching =
        async || sqlx::query_scalar::<_, i64>(reaching).fetch_one(&mut group.postgres().await).await.unwrap();
    eventually("both members reach it", async || reaching().await == 2).await;
    redis.pause();
    eventually("no member reaches it", async || reaching().await == 0).await;
    let since = Instant::now();
    eventually("the stall has lasted", async || since.elapsed() > longer).await;
    redis.resume();
}

#[tokio::test]
async fn with_nowhere_to_go_a_structure_waits_however_long_it_takes() {
    let redis = Server::start().await;
    let group =
        Group::builder().members(2).config("recovery.hung_after = '3s'").config(&redis.as_cf("CF01")).start().await;
    let mut queue = Queue::open(&group, "QM1", QUEUE).await;
    queue.put("fleeting").await.unwrap();
    stall(&group, &redis, Duration::from_secs(5)).await;
    assert_eq!(queue.drain().await, "fleeting");
    assert!(!group.log().contains("has failed"), "{}", group.log());
}

#[tokio::test]
async fn a_structure_moves_away_from_silence_only_after_hung_after() {
    let (first, second) = (Server::start().await, Server::start().await);
    let config = ["recovery.hung_after = '15s'", &first.as_cf("CF01"), &second.as_cf("CF02")].join("\n");
    let group = Group::builder().members(2).config(&config).start().await;
    group.mqsc("QM1", "ALTER QMGR CFCONLOS(TERMINATE)").await;
    let mut queue = Queue::open(&group, "QM2", QUEUE).await;
    Queue::open(&group, "QM1", QUEUE).await.put("fleeting").await.unwrap();
    stall(&group, &first, Duration::from_secs(3)).await;
    assert_eq!(queue.drain().await, "fleeting");
    assert!(!group.log().contains("has failed") && !group.log().contains("restarting"), "{}", group.log());

    group.mqsc("QM1", "ALTER QMGR CFCONLOS(TOLERATE)").await;
    queue.put_md(persistent(), "kept").await.unwrap();
    first.pause();
    group.logged("is back on CF02").await;
    assert_eq!(queue.drain().await, "kept");
}

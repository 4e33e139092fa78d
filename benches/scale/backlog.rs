//! What a backlog on one queue of a default group costs: Redis's memory, and the time of gets with a selector.

use std::time::{Duration, Instant};

use qclient::{Get, Od, OpenOptions};

use crate::judge;
use crate::support::harness::Group;
use crate::support::{QUEUE, builder, fill, persistent};

const MATCHES_NOTHING: &str = "colour = 'none'";
const WAIT: Duration = Duration::from_millis(100);

pub async fn run(depth: usize) {
    let group = builder().members(2).start().await;
    let half = depth / 2;
    fill(&group, 0..half, |_| persistent()).await;
    let before = redis_bytes(&group).await;
    fill(&group, half..depth, |_| persistent()).await;
    let each = (redis_bytes(&group).await - before) / (depth - half) as f64;
    judge(&format!("Redis's memory for each message from depth {half} to {depth}"), each, 500.0, " bytes");

    let waiting = select(&group, Get::new().wait(WAIT)).await;
    judge(&format!("a get that waits {WAIT:?}, with a selector that matches nothing"), waiting, 200.0, " ms");
    println!("a get that does not wait reads the whole queue in {:.0} ms", select(&group, Get::new()).await);
    judge("the same get by a second consumer", select(&group, Get::new()).await, 100.0, " ms");
}

async fn redis_bytes(group: &Group) -> f64 {
    let info: redis::InfoDict = redis::cmd("INFO").arg("memory").query_async(&mut group.redis().await).await.unwrap();
    info.get("used_memory").unwrap()
}

/// The milliseconds that a new consumer's first get takes.
async fn select(group: &Group, get: Get) -> f64 {
    let mut connection = group.connect("QM1").await;
    let od = Od { selection_string: MATCHES_NOTHING.into(), ..Od::queue(QUEUE) };
    let handle = connection.open_with(od, OpenOptions::INPUT_SHARED).await.unwrap();
    let started = Instant::now();
    assert!(connection.try_get(&handle, get).await.unwrap().is_none());
    started.elapsed().as_secs_f64() * 1e3
}

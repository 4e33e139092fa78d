//! Whether a message costs more when many getters wait for it. Messages go one at a time, from QM1 to getters on QM2.

use std::time::{Duration, Instant};

use qclient::{Get, PutOptions};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::support::harness::{Group, Process, TIMEOUT};
use crate::support::{KILOBYTE, builder, open};
use crate::{correl_id, judge, numbered, usage};

const PERIOD: Duration = Duration::from_secs(4);
/// A herd would multiply the cost by the number of getters.
const NO_HERD: f64 = 1.5;

/// For each message.
struct Cost {
    redis_calls: f64,
    /// Those that the calls' scripts run too, since one call may do the work of many getters.
    redis_commands: f64,
    cpu_micros: f64,
}

pub async fn run(count: usize) {
    for (kind, by_correl_id) in [("for any message", false), ("each for its own CorrelId", true)] {
        println!("getters that wait {kind}");
        let (one, many) = (measure(1, by_correl_id).await, measure(count, by_correl_id).await);
        judge("  Redis calls, against one getter", many.redis_calls / one.redis_calls, NO_HERD, " x");
        judge("  Redis commands, against one getter", many.redis_commands / one.redis_commands, NO_HERD, " x");
        judge("  server CPU, against one getter", many.cpu_micros / one.cpu_micros, NO_HERD, " x");
    }
}

async fn measure(count: usize, by_correl_id: bool) -> Cost {
    let group = builder().members(2).start().await;
    let ((got, mut arrivals), mut getters) = (mpsc::unbounded_channel(), JoinSet::new());
    for number in 0..count {
        let ((mut connection, handle), got) = (open(&group, "QM2").await, got.clone());
        let get = Get::new().syncpoint().wait(Duration::MAX);
        let get = if by_correl_id { get.correl_id(correl_id(number)) } else { get };
        getters.spawn(async move {
            while let Ok(message) = connection.get(&handle, get.clone()).await {
                connection.commit().await.unwrap();
                got.send(message.md.correl_id).unwrap();
            }
        });
    }
    let (mut producer, handle) = open(&group, "QM1").await;
    usage::rest(&group).await;
    if count > 1 {
        let percent = usage::idle_percent(&[group.pid("QM2"), group.pid(Process::Redis)]).await;
        judge(&format!("  idle CPU, member ({:.1}%) and Redis", percent[0]), percent.iter().sum(), 2.0, "%");
    }

    let servers = usage::servers(&group);
    let (counted, cpu, started) = (redis_counts(&group).await, usage::cpu(&servers), Instant::now());
    let mut messages = 0.0;
    while started.elapsed() < PERIOD {
        messages += 1.0;
        let number = rand::random_range(0..count);
        producer.put(&handle, numbered(number), PutOptions::NO_SYNCPOINT, KILOBYTE).await.unwrap();
        assert_eq!(tokio::time::timeout(TIMEOUT, arrivals.recv()).await, Ok(Some(correl_id(number))));
    }
    let (took, cpu, now) = (started.elapsed(), usage::cpu(&servers) - cpu, redis_counts(&group).await);
    getters.shutdown().await;

    let [redis_calls, redis_commands, cpu_micros, micros] =
        [now.0 - counted.0, now.1 - counted.1, cpu.as_micros() as f64, took.as_micros() as f64]
            .map(|total| total / messages);
    println!(
        "  {count} waiting: a message takes {micros:.0} µs, {cpu_micros:.0} µs of server CPU, \
         {redis_calls:.1} Redis calls and {redis_commands:.1} commands"
    );
    Cost { redis_calls, redis_commands, cpu_micros }
}

/// The calls of functions so far, and the commands of every kind.
async fn redis_counts(group: &Group) -> (f64, f64) {
    let info: String = redis::cmd("INFO").arg("everything").query_async(&mut group.redis().await).await.unwrap();
    let count = |key: &str| {
        let value = info.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_else(|| panic!("INFO has no {key}"));
        value.split(',').next().unwrap().parse::<f64>().unwrap()
    };
    (count("cmdstat_fcall:calls="), count("total_commands_processed:"))
}

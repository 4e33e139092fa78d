//! What a publication costs: among many unrelated subscriptions, for each copy, and when it is large.

use std::path::Path;
use std::time::{Duration, Instant};

use qclient::{Connection, Get, Handle, Od, OpenOptions, PutOptions, Sd};
use tokio::task::JoinSet;

use crate::support::harness::{Group, TIMEOUT};
use crate::support::{KILOBYTE, builder, median, open, persistent};
use crate::{judge, usage};

const TOPIC: &str = "prices/fruit/apples";
const FEW: usize = 10;
const SUBSCRIBERS: usize = 10;
const SUBSCRIBERS_OF_LARGE: usize = 100;
const ROUNDS: usize = 3;
const PERIOD: Duration = Duration::from_secs(2);
/// How many messages a producer sends in a round of [`cpu_for_each`].
const MESSAGES: usize = 1_000;

pub async fn run(unrelated: usize) {
    among_unrelated(unrelated).await;
    for_each_copy().await;
    large().await;
}

async fn publisher(group: &Group) -> (Connection, Handle) {
    let mut connection = group.connect("QM1").await;
    let handle = connection.open_with(Od::topic(TOPIC), OpenOptions::OUTPUT).await.unwrap();
    (connection, handle)
}

async fn subscriber(group: &Group, number: usize) -> (Connection, Handle) {
    let mut connection = group.connect("QM2").await;
    let subscription = connection.subscribe(Sd::durable(format!("related {number}"), TOPIC)).await.unwrap();
    (connection, subscription.queue)
}

/// Makes durable subscriptions, a quarter of them with wildcards, beside the topic in the tree.
async fn subscribe_elsewhere(group: &Group, count: usize) {
    let mut tasks = JoinSet::new();
    for first in 0..FEW {
        let mut connection = group.connect("QM2").await;
        tasks.spawn(async move {
            for number in (first..count).step_by(FEW) {
                let topic = format!("prices/fruit/{number}{}", if number % 4 == 0 { "/#" } else { "" });
                let subscription = connection.subscribe(Sd::durable(number.to_string(), topic)).await.unwrap();
                for handle in [subscription.handle, subscription.queue] {
                    connection.close(&handle, qclient::CloseOptions::empty()).await.unwrap();
                }
            }
        });
    }
    tasks.join_all().await;
}

/// Two groups take turns, since the machine's speed drifts.
async fn among_unrelated(count: usize) {
    let mut rigs = Vec::new();
    for count in [FEW, count] {
        let group = builder().members(2).start().await;
        subscribe_elsewhere(&group, count).await;
        let ends = (publisher(&group).await, subscriber(&group, 0).await);
        usage::rest(&group).await;
        rigs.push((group, count, ends, Vec::new(), Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (group, _, ((publisher, topic), (subscriber, queue)), times, cpus) in &mut rigs {
            let servers = usage::servers(group);
            let (cpu, started, mut messages) = (usage::cpu(&servers), Instant::now(), 0.0);
            while started.elapsed() < PERIOD {
                publisher.put(topic, persistent(), PutOptions::NO_SYNCPOINT, KILOBYTE).await.unwrap();
                subscriber.get(queue, Get::new().wait(TIMEOUT)).await.unwrap();
                messages += 1.0;
            }
            times.push(started.elapsed().as_micros() as f64 / messages);
            cpus.push((usage::cpu(&servers) - cpu).as_micros() as f64 / messages);
        }
    }
    let mut costs = Vec::new();
    for (_, count, _, times, cpus) in rigs {
        let (time, cpu) = (median(times), median(cpus));
        println!(
            "among {count} other subscriptions, a publication and its get take {time:.0} µs, and {cpu:.0} µs of CPU"
        );
        costs.push((time, cpu));
    }
    judge("  time, against few", costs[1].0 / costs[0].0, 1.3, " x");
    judge("  server CPU, against few", costs[1].1 / costs[0].1, 1.3, " x");
}

/// As many producers and consumers use one queue as there are subscribers, so that both share their log forces.
async fn for_each_copy() {
    let group = builder().members(2).start().await;
    let (mut of_queue, mut of_topic) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let (mut producers, mut consumers, mut subscribers) = (Vec::new(), Vec::new(), Vec::new());
        for number in 0..SUBSCRIBERS {
            producers.push(open(&group, "QM1").await);
            consumers.push(open(&group, "QM2").await);
            subscribers.push(subscriber(&group, number).await);
        }
        of_queue.push(cpu_for_each(&group, producers, consumers).await);
        of_topic.push(cpu_for_each(&group, vec![publisher(&group).await], subscribers).await);
    }
    let (message, copy) = (median(of_queue), median(of_topic));
    println!("a queue's message takes {message:.0} µs of server CPU, and a copy for one of {SUBSCRIBERS} {copy:.0} µs");
    judge("  a copy, against a queue's message", copy / message, 1.0, " x");
}

/// The server's CPU for each message that is consumed, in microseconds. Each is put and got in a unit of its own.
async fn cpu_for_each(
    group: &Group,
    producers: Vec<(Connection, Handle)>,
    consumers: Vec<(Connection, Handle)>,
) -> f64 {
    let (servers, count, mut tasks) = (usage::servers(group), MESSAGES * consumers.len(), JoinSet::new());
    let before = usage::cpu(&servers);
    for (mut connection, handle) in producers {
        tasks.spawn(async move {
            for _ in 0..MESSAGES {
                connection.put_and_commit(&handle, [(persistent(), KILOBYTE)]).await.unwrap();
            }
            connection.disconnect().await.unwrap();
        });
    }
    for (mut connection, handle) in consumers {
        tasks.spawn(async move {
            for _ in 0..MESSAGES {
                connection.get(&handle, Get::new().syncpoint().wait(TIMEOUT)).await.unwrap();
                connection.commit().await.unwrap();
            }
            connection.disconnect().await.unwrap();
        });
    }
    tasks.join_all().await;
    (usage::cpu(&servers) - before).as_micros() as f64 / count as f64
}

/// Counts the copies of a body on disk by a run of its bytes, since files are made before they are filled.
async fn large() {
    let group = builder().members(2).start().await;
    let mut subscribers = Vec::new();
    for number in 0..SUBSCRIBERS_OF_LARGE {
        subscribers.push(subscriber(&group, number).await);
    }
    let ((mut publisher, topic), mut body) = (publisher(&group).await, vec![0; 1 << 20]);
    rand::fill(&mut body[..]);
    publisher.put(&topic, persistent(), PutOptions::NO_SYNCPOINT, body.clone()).await.unwrap();
    let mut holders = Vec::new();
    find(&group.config.data, &body[..16], &mut holders);
    println!("a 1 MB publication to {SUBSCRIBERS_OF_LARGE} subscribers is in:");
    holders.iter().for_each(|(path, count)| println!("  {path}: {count} x"));
    judge("  the most copies in one file", holders.iter().map(|(_, count)| *count).max().unwrap() as f64, 2.0, "");
    for (subscriber, queue) in &mut subscribers {
        assert!(subscriber.get(queue, Get::new()).await.unwrap().body == body, "the body has changed");
    }
}

/// Adds each file that has `bytes`, with how often it has them.
fn find(path: &Path, bytes: &[u8], holders: &mut Vec<(String, usize)>) {
    if let Ok(entries) = path.read_dir() {
        return entries.flatten().for_each(|entry| find(&entry.path(), bytes, holders));
    }
    let count = std::fs::read(path).unwrap_or_default().windows(bytes.len()).filter(|window| *window == bytes).count();
    holders.extend((count > 0).then(|| (path.display().to_string(), count)));
}

//! Whether memory and disk stay flat under a steady mixed load, from clients that come and go.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use qclient::constants::persistence;
use qclient::{CloseOptions, Connection, Connector, Error, Get, Handle, Md, OpenOptions, PutOptions};
use tokio::time::MissedTickBehavior;

use crate::support::harness::{Group, TIMEOUT};
use crate::support::{KILOBYTE, QUEUE, builder, open, persistent};
use crate::usage::{self, MB};
use crate::{correl_id, judge, numbered};

const CLIENTS: usize = 8;
/// How often each client puts and gets a message.
const PACE: Duration = Duration::from_millis(10);
const MESSAGES_A_CONNECTION: usize = 100;
/// Large enough to go to a data set.
static LARGE: &[u8] = &[7; 100 << 10];

const SAMPLES: usize = 400;
const SAMPLES_A_LINE: usize = 20;
/// The first quarter is left out: in it, caches and log archives grow to their limits.
const FLAT_PERCENT: f64 = 10.0;

pub async fn run(seconds: usize) {
    let group = builder().start().await;
    let period = Duration::from_secs(seconds as u64);
    let members: Vec<_> = group.config.members.iter().map(|member| group.connector(&member.name)).collect();
    let end = Instant::now() + period;
    let clients = (0..CLIENTS).map(|_| tokio::spawn(client(members.clone(), end)));
    let (messages, samples) = tokio::join!(futures_util::future::join_all(clients), watch(&group, period));
    let messages: usize = messages.into_iter().map(|count| count.unwrap().unwrap()).sum();

    let (mut connection, handle) = open(&group, "QM1").await;
    assert!(connection.try_get(&handle, Get::new()).await.unwrap().is_none(), "a message is left over");
    println!("{messages} messages, over {} connections", messages / MESSAGES_A_CONNECTION);
    let quarter = |number: usize| means(&samples[SAMPLES * (number - 1) / 4..SAMPLES * number / 4]);
    for ((name, early), late) in columns(&group).zip(quarter(2)).zip(quarter(4)) {
        let what = format!("{name} goes from {early:.1} MB in the second quarter to {late:.1} MB in the last");
        judge(&what, 100.0 * (late / early - 1.0), FLAT_PERCENT, "%");
    }
}

fn columns(group: &Group) -> impl Iterator<Item = &str> {
    group.config.members.iter().map(|member| member.name.as_str()).chain(["Redis", "data"])
}

/// Each sample has the megabytes of each column.
async fn watch(group: &Group, period: Duration) -> Vec<Vec<f64>> {
    println!("seconds{}", columns(group).map(|name| format!("{name:>8}")).collect::<String>());
    let (servers, started, mut samples) = (usage::servers(group), tokio::time::Instant::now(), Vec::new());
    for number in 1..=SAMPLES {
        tokio::time::sleep_until(started + period.mul_f64(number as f64 / SAMPLES as f64)).await;
        let bytes = servers.iter().copied().map(usage::memory).chain([disk_bytes(&group.config.data) as f64]);
        samples.push(bytes.map(|bytes| bytes / MB).collect::<Vec<_>>());
        if number % SAMPLES_A_LINE == 0 {
            let line: String =
                means(&samples[number - SAMPLES_A_LINE..]).iter().map(|mb| format!("{mb:8.1}")).collect();
            println!("{:7}{line}", started.elapsed().as_secs());
        }
    }
    samples
}

fn means(samples: &[Vec<f64>]) -> Vec<f64> {
    let mean = |column: usize| samples.iter().map(|sample| sample[column]).sum::<f64>() / samples.len() as f64;
    (0..samples[0].len()).map(mean).collect()
}

/// Files come and go while they are counted.
fn disk_bytes(directory: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => disk_bytes(&entry.path()),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    };
    fs::read_dir(directory).into_iter().flatten().flatten().map(size).sum()
}

/// Returns how many messages it put and got.
async fn client(members: Vec<Connector>, end: Instant) -> Result<usize, Error> {
    let (mut pace, mut messages) = (tokio::time::interval(PACE), 0);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    while Instant::now() < end {
        let member = &members[rand::random_range(0..members.len())];
        let mut connection = member.connect().await?;
        let queue = connection.open(QUEUE, OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT).await?;
        for _ in 0..MESSAGES_A_CONNECTION {
            pace.tick().await;
            match rand::random_range(0..100) {
                0..2 => through_temporary_queue(&mut connection).await?,
                2..4 => exchange(&mut connection, &queue, persistent(), LARGE).await?,
                4..30 => {
                    let md = Md { persistence: persistence::NOT_PERSISTENT, ..Md::default() };
                    exchange(&mut connection, &queue, md, KILOBYTE).await?;
                }
                _ => exchange(&mut connection, &queue, numbered(rand::random_range(0..usize::MAX)), KILOBYTE).await?,
            }
        }
        messages += MESSAGES_A_CONNECTION;
        // Half the clients vanish in the middle of a unit of work.
        if rand::random() {
            connection.put(&queue, persistent(), PutOptions::SYNCPOINT, KILOBYTE).await?;
        } else {
            connection.disconnect().await?;
        }
    }
    Ok(messages)
}

/// Puts a message and gets one, which may be another client's. One get in twenty is backed out first.
async fn exchange(connection: &mut Connection, queue: &Handle, md: Md, body: &'static [u8]) -> Result<(), Error> {
    connection.put(queue, md, PutOptions::SYNCPOINT, body).await?;
    connection.commit().await?;
    let get = Get::new().syncpoint().wait(TIMEOUT);
    if rand::random_ratio(1, 20) {
        connection.get(queue, get.clone()).await?;
        connection.back_out().await?;
    }
    connection.get(queue, get).await?;
    connection.commit().await
}

async fn through_temporary_queue(connection: &mut Connection) -> Result<(), Error> {
    let queue = connection.open("SYSTEM.DEFAULT.MODEL.QUEUE", OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT).await?;
    let md = Md { persistence: persistence::NOT_PERSISTENT, ..numbered(0) };
    connection.put(&queue, md, PutOptions::NO_SYNCPOINT, KILOBYTE).await?;
    connection.get(&queue, Get::new().correl_id(correl_id(0))).await?;
    connection.close(&queue, CloseOptions::empty()).await
}

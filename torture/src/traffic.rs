//! What the clients do while the faults come: put, publish, move, get, browse and back out, through any member.

use std::sync::Arc;
use std::time::Duration;

use qclient::{Error, Get};
use rand::RngExt;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::bodies;
use super::client::{Client, Shared, by_number};
use super::ledger::Shape;
use super::queues::{PUB_SUB, Queue, STRUCTURES, Stage};
use super::schedule::{Random, millis};

/// How long the first get of a unit waits for a message.
const GET_WAIT: Duration = Duration::from_millis(10);
pub const RECONNECT_PAUSE: Duration = Duration::from_millis(20);
/// How long a probe waits for its own message, which a dead member's unfinished commit may still hold.
const PROBE_WAIT: Duration = Duration::from_secs(1);
/// The most publications in a unit, so that each subscriber can keep up with all the publishers.
const MOST_PUBLICATIONS: usize = 8;

/// One client. It stays with a member for a while, or until a call fails, and then picks another.
pub async fn run_client(shared: Arc<Shared>, mut random: Random, stop: CancellationToken) {
    while !stop.is_cancelled() {
        let visit = async {
            let mut client = Client::connect(&shared, random.random_range(0..shared.members.len())).await?;
            for _ in 0..random.random_range(10..200) {
                do_something(&mut client, &mut random).await?;
                if stop.is_cancelled() {
                    break;
                }
            }
            // Drop the connection without MQDISC, in the middle of a unit of work.
            move_some(&mut client, Stage::In.on(random.random_range(0..2)), 2).await
        };
        if visit.await.is_err() {
            sleep(RECONNECT_PAUSE).await;
        }
    }
}

/// Issues BACKUP CFSTRUCT and ARCHIVE LOG at random intervals, since a short run would otherwise have neither.
pub async fn run_operator(shared: Arc<Shared>, mut random: Random, stop: CancellationToken) {
    let structures = [STRUCTURES[0], STRUCTURES[1], PUB_SUB];
    while stop.run_until_cancelled(sleep(millis(&mut random, 0..6000))).await.is_some() {
        let command = match structures.get(random.random_range(0..=structures.len())) {
            Some(structure) => format!("BACKUP CFSTRUCT({structure})"),
            None => "ARCHIVE LOG".into(),
        };
        if let Ok(mut connection) = shared.connect(random.random_range(0..shared.members.len())).await {
            // It fails whenever a fault is in the way.
            let _ = connection.command(&command).await;
        }
    }
}

async fn do_something(client: &mut Client, random: &mut Random) -> Result<(), Error> {
    let (side, count) = (random.random_range(0..2), unit_size(random));
    let choice = random.random_range(0..212);
    let is_global = matches!(choice, 0..163 | 193..197 | 200..208) && random.random_ratio(1, 8);
    let xid = if is_global { Some(client.begin_global(random).await?) } else { None };
    // Gets come a little more often than puts, which keeps the queues short.
    match choice {
        0..50 => put_some(client, Stage::In.on(side), count, random).await?,
        50..105 => move_some(client, Stage::In.on(side), count).await?,
        105..163 => get_some(client, Stage::Out.on(side), count).await?,
        163..178 => return client.put_alone(shape(Stage::In.on(side), random)).await.map(drop),
        178..193 => return client.get_alone(Stage::Out.on(side)).await,
        193..195 => put_some(client, Stage::Kept.on(side), count, random).await?,
        195 => get_some(client, Stage::Kept.on(side), count.min(3)).await?,
        196 => get_some(client, Stage::Kept.on(side), count).await?,
        200..208 => publish_some(client, count.min(MOST_PUBLICATIONS), random).await?,
        208.. => return client.publish_alone(shape(Stage::Managed.on(side), random)).await,
        other => return client.browse([Stage::In, Stage::Out, Stage::Kept][other - 197].on(side), 2 * count).await,
    }
    let commits = choice != 196 && !random.random_ratio(1, if is_global { 8 } else { 40 });
    match xid {
        Some(xid) => client.end_global(&xid, commits, random).await,
        None if commits => client.commit().await,
        None => client.back_out().await,
    }
}

async fn put_some(client: &mut Client, queue: Queue, count: usize, random: &mut Random) -> Result<(), Error> {
    // A unit with no persistent message takes a separate code path, which a random mixture would seldom reach.
    let may_persist = !random.random_ratio(1, 25);
    for _ in 0..count {
        let shape = shape(queue, random);
        if client.put(Shape { persistent: shape.persistent && may_persist, ..shape }).await?.is_none() {
            break;
        }
    }
    Ok(())
}

async fn publish_some(client: &mut Client, count: usize, random: &mut Random) -> Result<(), Error> {
    for _ in 0..count {
        client.publish(shape(Stage::Managed.on(0), random)).await?;
    }
    Ok(())
}

async fn move_some(client: &mut Client, from: Queue, count: usize) -> Result<(), Error> {
    for get in gets(count) {
        let Some((_, shape)) = client.get(from, get).await? else { break };
        client.put(shape.moved_to(Stage::Out)).await?;
    }
    Ok(())
}

pub async fn get_some(client: &mut Client, from: Queue, count: usize) -> Result<(), Error> {
    for get in gets(count) {
        if client.get(from, get).await?.is_none() {
            break;
        }
    }
    Ok(())
}

fn gets(count: usize) -> impl Iterator<Item = Get> {
    std::iter::once(Get::new().wait(GET_WAIT)).chain(std::iter::repeat_with(Get::new)).take(count)
}

fn unit_size(random: &mut Random) -> usize {
    match random.random_range(0..100) {
        0..20 => 1,
        20..65 => random.random_range(2..=10),
        65..98 => random.random_range(11..=50),
        _ => random.random_range(51..=300),
    }
}

fn shape(queue: Queue, random: &mut Random) -> Shape {
    let lengths = match random.random_range(0..50_000) {
        0 => 1 << 20..=bodies::MAX_BYTES,
        1..40 => 64_000..=200_000,
        // Kept messages are few, and some must be in a data set whenever one is damaged.
        40..2000 if queue.stage == Stage::Kept => 64_000..=100_000,
        // So are publications, whose copies share a large body.
        40..50 if queue.is_subscribed() => 1 << 20..=2 << 20,
        50..1000 if queue.is_subscribed() => 64_000..=100_000,
        40..200 => 300..=64_000,
        _ => bodies::MIN_BYTES..=300,
    };
    Shape { queue, length: random.random_range(lengths) as u32, persistent: !random.random_ratio(1, 25) }
}

/// A small persistent message for the queues that no client uses.
pub fn probe_message() -> Shape {
    Shape { queue: Stage::Probe.on(0), length: 100, persistent: true }
}

/// Puts, moves and gets one message through a member. Gives `None` if any step failed.
pub async fn probe(shared: &Arc<Shared>, member: usize) -> Option<()> {
    let (mut client, shape) = (Client::connect(shared, member).await.ok()?, probe_message());
    let number = client.put_alone(shape).await.ok()??;
    client.get(shape.queue, by_number(number).wait(PROBE_WAIT)).await.ok()??;
    let shape = shape.moved_to(Stage::Probe);
    let number = client.put(shape).await.ok()??;
    client.commit().await.ok()?;
    client.get(shape.queue, by_number(number).wait(PROBE_WAIT)).await.ok()??;
    client.commit().await.ok()
}

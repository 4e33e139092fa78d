//! Drives a run: when each set of clients works, and which intervals are measured.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, bail};
use qclient::{Connection, Connector};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::client::{Client, Run};
use super::ledger::Ledger;
use super::meter::{Figures, Meter};
use super::queues::Queues;
use super::{Plan, Work};

/// Producers pause at this many unconsumed units for each pair, so that the rate is one that consumers sustain.
const UNITS_AHEAD: usize = 16;
/// To measure puts or gets alone, a queue is filled to about this size and drained, again and again.
const FILL_BYTES: usize = 32 << 20;
/// What a message takes in a structure besides its body.
const OVERHEAD_BYTES: usize = 768;

type Tasks = JoinSet<Result<Client>>;

pub async fn run(plan: &Plan, members: &[Connector], queues: &Queues) -> Result<Figures> {
    let (clients, batch) = (usize::from(plan.clients), usize::from(plan.batch));
    let in_turn = matches!(plan.work, Work::Put | Work::Get);
    let units = if in_turn { FILL_BYTES.div_ceil((plan.size + OVERHEAD_BYTES) * clients * batch) } else { UNITS_AHEAD };
    let run = Arc::new(Run {
        plan: plan.clone(),
        ledger: Ledger::new(plan.size),
        meter: Meter::new()?,
        credit: Semaphore::new(units * clients * batch),
        is_draining: AtomicBool::new(in_turn),
    });
    let (near, far) = members.split_at(members.len().div_ceil(2));
    let far = if far.is_empty() { near } else { far };
    let (mut producers, mut consumers) = (Vec::new(), Vec::new());
    for number in 0..clients {
        let at = number % queues.requests.len();
        let (request, reply) = (&queues.requests[at], queues.replies.get(at).unwrap_or(&queues.requests[at]));
        producers.push(Client::connect(&run, &near[number % near.len()], request, reply).await?);
        consumers.push(Client::connect(&run, &far[number % far.len()], reply, request).await?);
    }
    let admin = &mut members[0].connect().await?;
    match plan.work {
        Work::Put | Work::Get => fill_and_drain(&run, admin, producers, consumers, units).await?,
        Work::Pairs => {
            let producers = start(producers, |client| client.produce(usize::MAX));
            together(&run, admin, producers, start(consumers, Client::consume)).await?;
        }
        Work::RequestReply => {
            let (requesters, responders) = (start(producers, Client::request), start(consumers, Client::respond));
            // Any reply that is left over is a repeat, or came very late.
            finish(start(together(&run, admin, requesters, responders).await?, Client::consume)).await?;
        }
    }
    let (lost, repeated) = run.ledger.balance();
    Ok(Figures { lost, repeated, ..run.meter.figures() })
}

/// Measures producers and consumers running together, drains the queues, and returns the producers.
async fn together(
    run: &Run,
    admin: &mut Connection,
    mut producers: Tasks,
    mut consumers: Tasks,
) -> Result<Vec<Client>> {
    let measured = async {
        sleep(run.plan.warm_up).await;
        run.meter.measure(admin, sleep(run.plan.seconds)).await
    };
    tokio::select! {
        measured = measured => measured?,
        Some(ended) = producers.join_next() => {
            ended??;
            bail!("a reply was lost");
        }
        Some(ended) = consumers.join_next() => drop(ended??),
    }
    run.credit.close();
    let producers = finish(producers).await?;
    run.is_draining.store(true, Ordering::Release);
    finish(consumers).await.map(|_| producers)
}

async fn fill_and_drain(
    run: &Run,
    admin: &mut Connection,
    mut producers: Vec<Client>,
    mut consumers: Vec<Client>,
    units: usize,
) -> Result<()> {
    let began = Instant::now();
    // Stop after a lost message: its credit is never returned, so the next round would run short.
    while run.meter.time() < run.plan.seconds && run.ledger.balance().0 == 0 {
        let counts = |work| run.plan.work == work && began.elapsed() >= run.plan.warm_up;
        let fill = async { finish(start(producers, |client| client.produce(units))).await };
        producers = if counts(Work::Put) { run.meter.measure(admin, fill).await? } else { fill.await }?;
        let drain = async { finish(start(consumers, Client::consume)).await };
        consumers = if counts(Work::Get) { run.meter.measure(admin, drain).await? } else { drain.await }?;
    }
    Ok(())
}

fn start<F: Future<Output = Result<Client>> + Send + 'static>(
    clients: Vec<Client>,
    job: impl Fn(Client) -> F,
) -> Tasks {
    clients.into_iter().map(job).collect()
}

/// Waits for all, or for the first failure.
async fn finish(mut tasks: Tasks) -> Result<Vec<Client>> {
    let mut clients = Vec::new();
    while let Some(ended) = tasks.join_next().await {
        clients.push(ended??);
    }
    Ok(clients)
}

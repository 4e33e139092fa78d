//! The benchmark's clients: producers, consumers, requesters and responders.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use qclient::constants::persistence;
use qclient::{Connection, Connector, CorrelId, Get, Handle, Md, OpenOptions};
use tokio::sync::Semaphore;

use super::ledger::{Ledger, MIN_BODY_BYTES};
use super::meter::Meter;
use super::{Plan, Work};

/// How long a consumer's get waits before it checks whether the run is over.
const IDLE_WAIT: Duration = Duration::from_millis(200);
/// A reply that takes longer counts as lost.
const REPLY_WAIT: Duration = Duration::from_secs(60);

/// What the clients of a run share.
pub struct Run {
    pub plan: Plan,
    pub ledger: Ledger,
    pub meter: Meter,
    /// How many more messages may be put. Closing it stops producers and requesters.
    pub credit: Semaphore,
    /// Set while no more messages will be put, so that a consumer or a responder ends when its queue is empty.
    pub is_draining: AtomicBool,
}

pub struct Client {
    run: Arc<Run>,
    connection: Connection,
    output: Handle,
    input: Handle,
    md: Md,
    batch: usize,
}

impl Client {
    pub async fn connect(run: &Arc<Run>, member: &Connector, output: &str, input: &str) -> Result<Self> {
        let mut connection = member.connect().await?;
        let output = connection.open(output, OpenOptions::OUTPUT).await?;
        let input = connection.open(input, OpenOptions::INPUT_SHARED).await?;
        let persistence = if run.plan.non_persistent { persistence::NOT_PERSISTENT } else { persistence::PERSISTENT };
        let (md, batch) = (Md { persistence, ..Md::default() }, run.plan.batch.into());
        Ok(Self { run: run.clone(), connection, output, input, md, batch })
    }

    /// Puts and commits up to `units` units, as credit allows.
    pub async fn produce(mut self, units: usize) -> Result<Self> {
        let run = self.run.clone();
        for _ in 0..units {
            let Ok(credit) = run.credit.acquire_many(self.batch as u32).await else { break };
            credit.forget();
            let began = Instant::now();
            let messages = (0..self.batch).map(|_| (self.md.clone(), run.ledger.make()));
            self.connection.put_and_commit(&self.output, messages).await?;
            run.meter.commit(began.elapsed());
            if run.plan.work == Work::Put {
                run.meter.messages(self.batch, began.elapsed());
            }
        }
        Ok(self)
    }

    /// Gets and commits until the queue has drained.
    pub async fn consume(mut self) -> Result<Self> {
        let (run, mut held, mut began) = (self.run.clone(), Vec::new(), Instant::now());
        loop {
            let is_draining = run.is_draining.load(Ordering::Acquire);
            let get = if is_draining { Get::new() } else { Get::new().wait(IDLE_WAIT) };
            if held.len() < self.batch {
                let more = self.connection.get_many(&self.input, &get, self.batch - held.len()).await?;
                if !more.is_empty() {
                    held.extend(more);
                    continue;
                }
            }
            if held.is_empty() && is_draining {
                return Ok(self);
            }
            let (committed, next) = self.connection.commit_and_get(&self.input, &get, self.batch).await;
            committed?;
            let took = std::mem::replace(&mut began, Instant::now()).elapsed();
            for message in &held {
                let age = run.ledger.arrived(&message.body)?;
                run.meter.messages(1, if run.plan.work == Work::Get { took } else { age });
            }
            run.credit.add_permits(held.len());
            held = next.await?;
        }
    }

    /// Sends requests one at a time, until there is no more credit or a reply is lost.
    pub async fn request(mut self) -> Result<Self> {
        let run = self.run.clone();
        while !run.credit.is_closed() {
            let (body, began, mut correl_id) = (run.ledger.make(), Instant::now(), CorrelId([b'Q'; 24]));
            correl_id.0[..MIN_BODY_BYTES].copy_from_slice(&body[..MIN_BODY_BYTES]);
            self.connection.put_and_commit(&self.output, [(Md { correl_id, ..self.md.clone() }, body)]).await?;
            run.meter.commit(began.elapsed());
            let get = Get::new().syncpoint().correl_id(correl_id).wait(REPLY_WAIT);
            let Some(reply) = self.connection.get_whole(&self.input, get).await? else { break };
            self.connection.commit().await?;
            run.meter.messages(1, run.ledger.arrived(&reply.body)?);
        }
        Ok(self)
    }

    /// Answers each request in the unit of work that gets it.
    pub async fn respond(mut self) -> Result<Self> {
        loop {
            let is_draining = self.run.is_draining.load(Ordering::Acquire);
            match self.connection.get_whole(&self.input, Get::new().syncpoint().wait(IDLE_WAIT)).await? {
                Some(request) => {
                    let md = Md { correl_id: request.md.correl_id, ..self.md.clone() };
                    self.connection.put_and_commit(&self.output, [(md, request.body)]).await?;
                }
                None if is_draining => return Ok(self),
                None => {}
            }
        }
    }
}

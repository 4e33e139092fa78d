//! Adds up time, CPU and latencies over the measured intervals of a run.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use parking_lot::Mutex;
use qclient::Connection;

const SIGNIFICANT_DIGITS: u8 = 3;
const LONGEST_MICROS: u64 = 3_600_000_000;

/// The results of a run.
#[derive(Clone)]
pub struct Figures {
    pub time: Duration,
    /// In microseconds, for each message.
    pub latencies: Histogram<u64>,
    /// In microseconds, for each unit of work that only puts.
    pub commits: Histogram<u64>,
    pub cpu: Cpu,
    pub lost: u64,
    pub repeated: u64,
}

/// Processor time in microseconds.
#[derive(Clone, Copy, Default)]
pub struct Cpu {
    pub members: i64,
    pub redis: i64,
    pub client: i64,
}

pub struct Meter(Mutex<State>);

struct State {
    /// The start of the interval being measured, or `None` between intervals.
    since: Option<Instant>,
    figures: Figures,
}

impl Meter {
    pub fn new() -> Result<Self> {
        let latencies = Histogram::new_with_max(LONGEST_MICROS, SIGNIFICANT_DIGITS)?;
        let commits = latencies.clone();
        let figures = Figures { time: Duration::ZERO, latencies, commits, cpu: Cpu::default(), lost: 0, repeated: 0 };
        Ok(Self(Mutex::new(State { since: None, figures })))
    }

    /// Counts all that happens while `stretch` runs.
    pub async fn measure<T>(&self, admin: &mut Connection, stretch: impl Future<Output = T>) -> Result<T> {
        let before = Cpu::used(admin).await?;
        self.0.lock().since = Some(Instant::now());
        let outcome = stretch.await;
        let began = self.0.lock().since.take();
        let time = began.map(|began| began.elapsed()).unwrap_or_default();
        let after = Cpu::used(admin).await?;
        let figures = &mut self.0.lock().figures;
        figures.time += time;
        figures.cpu.members += after.members - before.members;
        figures.cpu.redis += after.redis - before.redis;
        figures.cpu.client += after.client - before.client;
        Ok(outcome)
    }

    pub fn messages(&self, count: usize, latency: Duration) {
        self.record(|figures| figures.latencies.saturating_record_n(latency.as_micros() as u64, count as u64));
    }

    pub fn commit(&self, took: Duration) {
        self.record(|figures| figures.commits.saturating_record(took.as_micros() as u64));
    }

    fn record(&self, record: impl FnOnce(&mut Figures)) {
        let mut state = self.0.lock();
        if state.since.is_some() {
            record(&mut state.figures);
        }
    }

    pub fn time(&self) -> Duration {
        self.0.lock().figures.time
    }

    pub fn figures(&self) -> Figures {
        self.0.lock().figures.clone()
    }
}

impl Cpu {
    /// What every member, every Redis and this process have used since they started.
    async fn used(admin: &mut Connection) -> Result<Self> {
        let response = admin.command("DISPLAY USAGE TYPE(CPU) CMDSCOPE(*)").await?;
        ensure!(response.succeeded(), "cannot read the group's CPU time:\n{}", response.to_string().trim_end());
        let (mut members, mut facilities) = (0, HashMap::new());
        for process in response.objects() {
            let micros = process.int("CPUTIME").unwrap_or(0);
            match process.text("CFNAME") {
                // Every member reports every Redis, so count each only once.
                Some(facility) => drop(facilities.insert(facility.to_owned(), micros)),
                None => members += micros,
            }
        }
        let own = getrusage(UsageWho::RUSAGE_SELF)?;
        let client = (own.user_time() + own.system_time()).num_microseconds();
        Ok(Self { members, redis: facilities.values().sum(), client })
    }
}

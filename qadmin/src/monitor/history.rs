//! The last hour of each queue's depth and rates, so that a newly opened console can chart them at once.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use super::figures;
use qmgr::front::http::Web;

const INTERVAL: Duration = Duration::from_secs(10);
/// How often to check whether the member has joined the group.
const JOIN_POLL: Duration = Duration::from_secs(1);
const KEPT: Duration = Duration::from_secs(3600);
/// How long the structures get to answer.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Only this many queues, the oldest, have a history. That bounds it at 12 MB, if all of them are busy.
const MAX_QUEUES: usize = 1000;

#[derive(Default)]
pub(super) struct History(Mutex<Record>);

#[derive(Default)]
struct Record {
    queues: HashMap<u64, Trace>,
    total: Series,
}

#[derive(Default)]
struct Trace {
    series: Series,
    /// The latest counts that were read.
    counts: Option<Counts>,
}

#[derive(Clone, Copy)]
struct Counts {
    at: Instant,
    depth: u64,
    puts: u64,
    gets: u64,
}

/// Oldest first. Of a run of equal readings only the ends are kept, so an idle queue takes two.
#[derive(Default)]
struct Series(VecDeque<(Instant, Reading)>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
struct Reading {
    depth: u64,
    put_rate: f32,
    get_rate: f32,
}

#[derive(Serialize)]
pub(super) struct Point {
    age_ms: u128,
    #[serde(flatten)]
    reading: Reading,
}

impl History {
    /// Takes readings periodically, until the HTTP server is dropped.
    pub async fn keep(self: Arc<Self>, web: Weak<Web>) {
        while let Some(serving) = web.upgrade().map(|web| web.member()) {
            if let Some(member) = serving {
                let mut seen = 0;
                let is_wanted = |_: &_| {
                    seen += 1;
                    seen <= MAX_QUEUES
                };
                let (queues, at) = (figures::queues(&member, TIMEOUT, is_wanted).await, Instant::now());
                let counts = queues.iter().map(|queue| {
                    let counts =
                        queue.status.map(|it| Counts { at, depth: it.depth, puts: it.total_puts, gets: it.total_gets });
                    (queue.object.id, counts)
                });
                self.0.lock().add(at, counts);
                tokio::time::sleep(INTERVAL).await;
            } else {
                tokio::time::sleep(JOIN_POLL).await;
            }
        }
    }

    /// The readings of the queue with this id, or the sums of all. Oldest first.
    pub fn points(&self, queue: Option<u64>) -> Vec<Point> {
        let record = self.0.lock();
        let series = queue.map_or(Some(&record.total), |id| record.queues.get(&id).map(|trace| &trace.series));
        let point = |&(at, reading): &(Instant, Reading)| Point { age_ms: at.elapsed().as_millis(), reading };
        series.into_iter().flat_map(|series| &series.0).map(point).collect()
    }
}

impl Record {
    /// Takes a round of readings. A queue that is not among them is forgotten.
    fn add(&mut self, at: Instant, round: impl Iterator<Item = (u64, Option<Counts>)>) {
        let (mut known, mut total) = (std::mem::take(&mut self.queues), Some(Reading::default()));
        for (id, counts) in round {
            let mut trace = known.remove(&id).unwrap_or_default();
            let reading = counts.and_then(|counts| trace.add(counts));
            total = total.zip(reading).map(|(total, reading)| Reading {
                depth: total.depth + reading.depth,
                put_rate: total.put_rate + reading.put_rate,
                get_rate: total.get_rate + reading.get_rate,
            });
            self.queues.insert(id, trace);
        }
        // Skip the total if any queue's reading is missing, or it would show a false drop.
        if let Some(total) = total {
            self.total.add(at, total);
        }
    }
}

impl Trace {
    /// The first counts give no reading, as a rate needs two.
    fn add(&mut self, now: Counts) -> Option<Reading> {
        let before = self.counts.replace(now)?;
        let seconds = (now.at - before.at).as_secs_f32().max(1.0);
        // A rebuild starts the counts again.
        let rate = |now: u64, before: u64| now.checked_sub(before).unwrap_or(now) as f32 / seconds;
        let reading =
            Reading { depth: now.depth, put_rate: rate(now.puts, before.puts), get_rate: rate(now.gets, before.gets) };
        self.series.add(now.at, reading);
        Some(reading)
    }
}

impl Series {
    fn add(&mut self, at: Instant, reading: Reading) {
        if self.0.iter().rev().take(2).filter(|(_, earlier)| *earlier == reading).count() == 2 {
            self.0.pop_back();
        }
        self.0.push_back((at, reading));
        // Keep one reading from before the hour, which gives the value at its start.
        while self.0.get(1).is_some_and(|(then, _)| at - *then > KEPT) {
            self.0.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The record after a round for each pair of a depth and a count of puts.
    fn record_of(rounds: impl IntoIterator<Item = Option<(u64, u64)>>) -> Record {
        let (mut record, mut at) = (Record::default(), Instant::now());
        for round in rounds {
            at += INTERVAL;
            record.add(at, [(7, round.map(|(depth, puts)| Counts { at, depth, puts, gets: 0 }))].into_iter());
        }
        record
    }

    #[test]
    fn rates_span_a_gap_and_survive_a_rebuild() {
        let record = record_of([Some((0, 100)), Some((1, 150)), None, Some((2, 190)), Some((3, 10))]);
        let rates: Vec<_> = record.total.0.iter().map(|(_, reading)| reading.put_rate).collect();
        assert_eq!(rates, [5.0, 2.0, 1.0]);
    }

    #[test]
    fn an_idle_queue_takes_two_readings_and_a_busy_one_an_hour_of_them() {
        assert_eq!(record_of((0..1000).map(|_| Some((5, 5)))).queues[&7].series.0.len(), 2);
        assert_eq!(record_of((0..1000).map(|round| Some((round, round)))).queues[&7].series.0.len(), 362);
    }
}

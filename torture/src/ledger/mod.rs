//! The ledger: records what the clients were told, and checks that the group behaved accordingly. No I/O.
//!
//! Every put has its own number, even one that moves a message on. So each number is put once, by one unit of work, and
//! once the queues are drained it must have been got once if that unit committed, and otherwise never. A
//! publication is one put for each subscription that is owed a copy.

mod balance;
mod publications;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use qclient::{Error, Reason};

pub use self::publications::Owed;
use super::queues::{Queue, Stage};

/// How many violations are described. The rest are only counted.
const MAX_DESCRIBED: usize = 20;

/// The unique number of a put.
pub type Number = u32;

/// Identifies a unit of work. A call outside syncpoint is a unit of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnitId(u32);

/// What a client knows of a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The client has not asked for a commit.
    Open,
    /// The client has asked for a commit, and has had no answer.
    Unknown,
    Acknowledged,
    /// The commit was refused, or the client backed out, or it lost its connection before it asked to commit.
    Refused,
}

/// What is put, and where.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub queue: Queue,
    pub length: u32,
    pub persistent: bool,
}

struct Put {
    shape: Shape,
    unit: UnitId,
    /// If it is a copy of a publication, the number of the first copy. That is the number in their body.
    publication: Option<Number>,
    /// Whether its subscription ended before it was due.
    is_excused: bool,
    /// The next unused number when this put returned. Every put from that number on must be queued behind this one.
    ahead_of: Number,
    /// Whether any get or browse has returned it.
    seen: bool,
    acknowledged_got: bool,
    /// Whether a unit with an unknown outcome has got it.
    perhaps_got: bool,
}

struct Unit {
    member: u8,
    outcome: Outcome,
    /// When the outcome last changed.
    at: DateTime<Utc>,
}

/// The puts and gets of a unit that has not ended.
pub struct Work {
    unit: UnitId,
    puts: Vec<Number>,
    gets: Vec<Number>,
}

/// One pass over a queue, in which messages must come in order.
#[derive(Default)]
pub struct Pass {
    latest: Option<Number>,
}

/// A kind of violation of the group's guarantees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    Lost,
    Duplicated,
    /// A message was delivered although its put was refused or not committed.
    Phantom,
    Split,
    Corrupted,
    Reordered,
    Leaked,
    /// A damaged copy of a file was not repaired.
    Unrestored,
    Stalled,
    Crashed,
}

#[derive(Default)]
pub struct Totals {
    /// Acknowledged puts of new messages, moves, and last gets.
    pub put: u64,
    pub moved: u64,
    pub got: u64,
    pub acknowledged: u64,
    pub refused: u64,
    pub unknown: u64,
    /// How many of all those units were prepared first.
    pub prepared: u64,
    /// Acknowledged publications. Their copies count as puts.
    pub published: u64,
    /// How many subscriptions were made, and how often a durable one was resumed.
    pub subscribed: u64,
    pub resumed: u64,
    /// How often each reason code refused a call.
    pub reasons: BTreeMap<i32, u64>,
    /// The longest time in which no member acknowledged a unit, and when it ended.
    pub longest_stall: (Duration, DateTime<Utc>),
    pub breaches: BTreeMap<Violation, u64>,
    pub described: Vec<String>,
}

#[derive(Default)]
pub struct Ledger {
    pub totals: Totals,
    puts: Vec<Put>,
    units: Vec<Unit>,
    /// The gets of every unit that was acknowledged or is unknown.
    gets: Vec<(Number, UnitId)>,
    last_acknowledged: Option<Instant>,
    /// The queues of the subscriptions that are owed a copy of each new publication.
    subscribed: Vec<Queue>,
}

impl Ledger {
    /// Starts a unit through the member of that index.
    pub fn begin(&mut self, member: usize) -> Work {
        self.units.push(Unit { member: member as u8, outcome: Outcome::Open, at: Utc::now() });
        Work { unit: UnitId(self.units.len() as u32 - 1), puts: Vec::new(), gets: Vec::new() }
    }

    /// Numbers a put, before the call is made.
    pub fn put(&mut self, work: &mut Work, shape: Shape) -> Number {
        let number = self.puts.len() as Number;
        self.puts.push(Put {
            shape,
            unit: work.unit,
            publication: None,
            is_excused: false,
            ahead_of: Number::MAX,
            seen: false,
            acknowledged_got: false,
            perhaps_got: false,
        });
        work.puts.push(number);
        number
    }

    /// Records that a put call has succeeded, which fixes its place in each of its queues.
    pub fn placed(&mut self, number: Number) {
        for copy in self.copies(number) {
            self.puts[copy as usize].ahead_of = self.puts.len() as Number;
        }
    }

    /// Records that a unit's last put call was refused, whatever the outcome of the rest of the unit.
    pub fn refuse_last_put(&mut self, work: &mut Work, number: Number) {
        let alone = self.begin(self.unit(work.unit).member.into()).unit;
        self.set_outcome(alone, Outcome::Refused);
        for copy in self.copies(number) {
            work.puts.pop();
            self.puts[copy as usize].unit = alone;
        }
    }

    pub fn count_refusal(&mut self, reason: Reason) {
        *self.totals.reasons.entry(reason.0).or_default() += 1;
    }

    pub fn shape(&self, number: Number) -> Option<Shape> {
        self.puts.get(number as usize).map(|put| put.shape)
    }

    /// Records that a get or a browse has returned a message.
    pub fn seen(&mut self, number: Number) {
        let put = &mut self.puts[number as usize];
        let (unit, is_first) = (put.unit, !std::mem::replace(&mut put.seen, true));
        if is_first && matches!(self.unit(unit).outcome, Outcome::Open | Outcome::Refused) {
            self.breach(Violation::Phantom, format!("{}, and yet it came", self.story(number)));
        }
    }

    /// Checks the next message of a pass against those before it.
    pub fn check_order(&mut self, pass: &mut Pass, number: Number) {
        if let Some(latest) = pass.latest.filter(|&latest| latest >= self.puts[number as usize].ahead_of) {
            let (earlier, later) = (self.story(number), self.story(latest));
            self.breach(Violation::Reordered, format!("{earlier}, but it came after a later put: {later}"));
        }
        pass.latest = pass.latest.max(Some(number));
    }

    /// Call this before any call that may commit the unit.
    pub fn committing(&mut self, work: &Work) {
        self.set_outcome(work.unit, Outcome::Unknown);
    }

    pub fn end(&mut self, work: Work, outcome: Outcome) {
        self.set_outcome(work.unit, outcome);
        if work.puts.is_empty() && work.gets.is_empty() {
            return;
        }
        match outcome {
            Outcome::Open | Outcome::Refused => {
                self.totals.refused += 1;
                let came: Vec<_> = work.puts.into_iter().filter(|&number| self.puts[number as usize].seen).collect();
                for number in came {
                    self.breach(Violation::Phantom, format!("{}, and yet it came", self.story(number)));
                }
                return;
            }
            Outcome::Unknown => {
                self.totals.unknown += 1;
                work.gets.iter().for_each(|&number| self.puts[number as usize].perhaps_got = true);
            }
            Outcome::Acknowledged => self.acknowledge(&work),
        }
        self.gets.extend(work.gets.iter().map(|&number| (number, work.unit)));
    }

    pub fn breach(&mut self, breach: Violation, description: impl fmt::Display) {
        *self.totals.breaches.entry(breach).or_default() += 1;
        if self.totals.described.len() < MAX_DESCRIBED {
            self.totals.described.push(format!("{breach}: {description}"));
        }
    }

    pub fn is_clean(&self) -> bool {
        self.totals.breaches.is_empty()
    }

    fn acknowledge(&mut self, work: &Work) {
        let now = Instant::now();
        let stall = self.last_acknowledged.replace(now).map_or(Duration::ZERO, |last| now - last);
        self.totals.longest_stall = self.totals.longest_stall.max((stall, Utc::now()));
        self.totals.acknowledged += 1;
        let moved = work.puts.len().min(work.gets.len());
        self.totals.moved += moved as u64;
        self.totals.put += (work.puts.len() - moved) as u64;
        self.totals.got += (work.gets.len() - moved) as u64;
        self.totals.published += work.puts.iter().filter(|&&number| self.is_publication(number)).count() as u64;
        // `balance` would find these duplicates too, but only at the end of the run, long after their cause.
        for &number in &work.gets {
            if std::mem::replace(&mut self.puts[number as usize].acknowledged_got, true) {
                let earlier = self.gets.iter().filter(|&&(got, _)| got == number).map(|&(_, unit)| unit);
                let story = self.story_with_gets(number, earlier.chain([work.unit]));
                self.breach(Violation::Duplicated, story);
            }
        }
    }

    fn unit(&self, id: UnitId) -> &Unit {
        &self.units[id.0 as usize]
    }

    fn set_outcome(&mut self, id: UnitId, outcome: Outcome) {
        let unit = &mut self.units[id.0 as usize];
        (unit.outcome, unit.at) = (outcome, Utc::now());
    }

    fn story(&self, number: Number) -> String {
        let Put { shape: Shape { queue, length, persistent }, unit, publication, .. } = self.puts[number as usize];
        let kind = if persistent { "persistent" } else { "non-persistent" };
        let origin = publication.map(|first| format!(", a copy of publication {first}")).unwrap_or_default();
        format!("message {number} ({kind}, {length} bytes{origin}) was put on {queue} by {}", self.describe(unit))
    }

    fn story_with_gets(&self, number: Number, gets: impl Iterator<Item = UnitId>) -> String {
        let gets: Vec<_> = gets.map(|unit| self.describe(unit)).collect();
        let getters = if gets.is_empty() { "none".into() } else { gets.join(" and ") };
        format!("{}, and got by {getters}", self.story(number))
    }

    fn describe(&self, id: UnitId) -> String {
        let Unit { member, outcome, at } = self.unit(id);
        let outcome = format!("{outcome:?}").to_lowercase();
        format!("unit {} (QM{}, {outcome} at {})", id.0, member + 1, at.format("%H:%M:%S%.3f"))
    }
}

impl Outcome {
    /// What the result of a call that was to commit a unit says of it.
    pub fn of<T>(commit: &Result<T, Error>) -> Self {
        match commit {
            Ok(_) => Self::Acknowledged,
            Err(Error::OutcomeUnknown { .. }) => Self::Unknown,
            Err(_) => Self::Refused,
        }
    }
}

impl Work {
    pub fn add_get(&mut self, number: Number) {
        self.gets.push(number);
    }
}

impl Shape {
    /// The same message, moved to a queue of the other structure.
    pub fn moved_to(self, stage: Stage) -> Self {
        Self { queue: stage.on(1 - self.queue.side), ..self }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

//! Random MQI calls from several connections through three members, each checked against a queue in memory.
//!
//! A failure prints its seed and its last calls. `QSG_TEST_SEED` repeats a run.

mod gets;
mod puts;
mod queue;

use std::collections::{BTreeMap, VecDeque};

use qclient::constants::selector;
use qclient::{CloseOptions, Connection, Error, Handle, OpenOptions};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use self::queue::{Client, Queue};
use crate::harness::{Group, eventually, scaled};
use crate::wire::peer::{CHANNEL, Peer};

const MEMBERS: [&str; 3] = ["QM1", "QM2", "QM3"];
const CLIENTS: usize = 5;
const QUEUES: [&str; 2] = ["BY.PRIORITY", "BY.ARRIVAL"];
const MAX_DEPTH: usize = 12;
const MAX_LENGTH: usize = 100_000;
const LONGEST_INLINE: usize = 64_512;
/// Every client holds this open, which shows when a member has noticed that one has vanished.
const ROLL_CALL: &str = "DEV.QUEUE.1";
const REMEMBERED_CALLS: usize = 60;

#[tokio::test]
async fn random_calls_agree_with_a_queue_in_memory() {
    let seed = std::env::var("QSG_TEST_SEED").map_or_else(|_| rand::random(), |seed| seed.parse().unwrap());
    println!("QSG_TEST_SEED={seed}");
    let group = Group::start().await;
    let limits = format!("MAXDEPTH({MAX_DEPTH}) MAXMSGL({MAX_LENGTH})");
    let definitions = format!(
        "DEFINE CFSTRUCT(SECOND)
        DEFINE QLOCAL(BY.PRIORITY) {limits}
        DEFINE QLOCAL(BY.ARRIVAL) {limits} MSGDLVSQ(FIFO) CFSTRUCT(SECOND)"
    );
    group.mqsc("QM1", &definitions).await;
    let mut run = Run::new(&group, seed).await;
    for _ in 0..scaled(5_000, 15_000) {
        run.step().await;
    }
    println!("calls by reason: {:?}", run.reasons);
    assert!(run.reasons.keys().eq(&[0, 2030, 2033, 2034, 2042, 2053, 2079, 2080]), "the run missed some outcome");
    println!("cases: {:?}", run.cases);
    let cases = ["delay passed", "delayed", "expired", "pipelined gets", "pipelined puts", "whole group"];
    assert!(run.cases.keys().eq(&cases), "the run missed some case");
}

struct Session {
    connection: Connection,
    handles: [Option<Handle>; QUEUES.len()],
}

struct Run<'a> {
    group: &'a Group,
    random: StdRng,
    sessions: Vec<Session>,
    observer: Connection,
    /// Only IBM's own flows can ask for a delay.
    delayer: Peer,
    /// The observer's handles: one for each queue, then the roll call's.
    observed: Vec<Handle>,
    model: [Queue; QUEUES.len()],
    puts: u32,
    /// How many calls have ended with each reason.
    reasons: BTreeMap<i32, usize>,
    /// How often each of the rarer cases has come about.
    cases: BTreeMap<&'static str, usize>,
    calls: VecDeque<String>,
}

impl<'a> Run<'a> {
    async fn new(group: &'a Group, seed: u64) -> Self {
        let (mut observer, mut observed) = (group.connect("QM3").await, Vec::new());
        for name in QUEUES.into_iter().chain([ROLL_CALL]) {
            observed.push(observer.open(name, OpenOptions::INQUIRE | OpenOptions::BROWSE).await.unwrap());
        }
        let (random, model) = (StdRng::seed_from_u64(seed), [false, true].map(|fifo| Queue::new(fifo, MAX_DEPTH)));
        let (sessions, puts, reasons, cases, calls) = Default::default();
        let delayer = Peer::connected(group, CHANNEL).await;
        let mut run = Self { group, random, sessions, observer, delayer, observed, model, puts, reasons, cases, calls };
        for member in MEMBERS.into_iter().cycle().take(CLIENTS) {
            run.sessions.push(connect(group, member).await);
        }
        run
    }

    async fn step(&mut self) {
        let (client, queue) = (self.random.random_range(0..CLIENTS), self.random.random_range(0..QUEUES.len()));
        match (self.random.random_range(0..200), self.sessions[client].handles[queue].clone()) {
            (0, _) => self.reconnect(client).await,
            (1..=20, _) => self.end_unit(client).await,
            (21..=28, _) => {
                self.until_expired_are_gone(queue).await;
                self.browse_all(queue).await;
                let counts = self.counts(queue).await;
                assert_eq!(counts, self.model[queue].counts(), "the depth and handles of {}", QUEUES[queue]);
            }
            (29..=42, _) => self.put(client, queue, None).await,
            (43..=44, _) => self.put_delayed(queue).await,
            (_, None) => self.open(client, queue).await,
            (45..=56, Some(handle)) => {
                self.note(format!("{client} closes {}", QUEUES[queue]));
                self.sessions[client].connection.close(&handle, CloseOptions::empty()).await.unwrap();
                self.sessions[client].handles[queue] = None;
                self.model[queue].close(client);
            }
            (57..=84, Some(handle)) => self.put(client, queue, Some(handle)).await,
            (85..=90, Some(handle)) => self.put_pipelined(client, queue, handle).await,
            (91..=100, Some(handle)) => self.get_pipelined(client, queue, handle).await,
            (_, Some(handle)) => self.get(client, queue, handle).await,
        }
    }

    async fn open(&mut self, client: Client, queue: usize) {
        let exclusive = self.random.random_ratio(1, 5);
        self.note(format!("{client} opens {}, exclusive: {exclusive}", QUEUES[queue]));
        let input = if exclusive { OpenOptions::INPUT_EXCLUSIVE } else { OpenOptions::INPUT_SHARED };
        let options = input | OpenOptions::BROWSE | OpenOptions::OUTPUT;
        let opened = self.sessions[client].connection.open(QUEUES[queue], options).await;
        let expected = self.model[queue].open(client, exclusive);
        self.sessions[client].handles[queue] = self.agree(opened, expected).map(|(handle, ())| handle);
    }

    async fn end_unit(&mut self, client: Client) {
        let commit = self.random.random_ratio(2, 3);
        self.note(format!("{client} ends its unit, commit: {commit}"));
        let connection = &mut self.sessions[client].connection;
        if commit { connection.commit().await } else { connection.back_out().await }.unwrap();
        self.model.iter_mut().for_each(|queue| queue.end_unit(client, commit));
    }

    /// Disconnects or vanishes, and comes back through any member.
    async fn reconnect(&mut self, client: Client) {
        let (disconnects, member) = (self.random.random_ratio(1, 3), self.pick(&MEMBERS));
        self.note(format!("{client} moves to {member}, disconnecting: {disconnects}"));
        let Session { connection, .. } =
            std::mem::replace(&mut self.sessions[client], connect(self.group, member).await);
        for queue in &mut self.model {
            queue.end_unit(client, disconnects);
            queue.close(client);
        }
        if disconnects {
            return connection.disconnect().await.unwrap();
        }
        drop(connection);
        // A member backs a vanished client out before it closes any of its handles.
        let handles: Vec<_> = self.model.iter().map(|queue| queue.counts()[1]).chain([CLIENTS]).collect();
        for (observed, handles) in handles.into_iter().enumerate() {
            eventually("its handles are closed", async || self.counts(observed).await[1] == handles).await;
        }
    }

    /// An expired message counts in the depth until a get or a member's own check has met it.
    async fn until_expired_are_gone(&mut self, queue: usize) {
        if self.model[queue].discard_expired() {
            self.browse_all(queue).await;
            let depth = self.model[queue].counts()[0];
            eventually("the expired messages are gone", async || self.counts(queue).await[0] == depth).await;
        }
    }

    async fn counts(&mut self, observed: usize) -> [usize; 2] {
        let selectors = [selector::CURRENT_Q_DEPTH, selector::OPEN_OUTPUT_COUNT];
        let ints = self.observer.inquire(&self.observed[observed], &selectors).await.unwrap().ints;
        [ints[0] as usize, ints[1] as usize]
    }

    /// Asserts that a call succeeded or failed as the model did, and returns what both gave.
    #[track_caller]
    fn agree<A, E>(&mut self, actual: Result<A, Error>, expected: Result<E, i32>) -> Option<(A, E)> {
        let reason = actual.as_ref().err().map_or(0, |error| error.reason().0);
        assert_eq!(reason, expected.as_ref().err().copied().unwrap_or(0), "the group's reason, then the model's");
        *self.reasons.entry(reason).or_default() += 1;
        actual.ok().zip(expected.ok())
    }

    /// None, or one of so few ids that messages share them.
    fn id(&mut self) -> [u8; 24] {
        [self.pick(&[0, 0, 1, 255]); 24]
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn count(&mut self, case: &'static str) {
        *self.cases.entry(case).or_default() += 1;
    }

    fn note(&mut self, call: String) {
        if self.calls.len() == REMEMBERED_CALLS {
            self.calls.pop_front();
        }
        self.calls.push_back(call);
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.calls.iter().for_each(|call| println!("client {call}"));
        }
    }
}

async fn connect(group: &Group, member: &str) -> Session {
    let mut connection = group.connect(member).await;
    connection.open(ROLL_CALL, OpenOptions::OUTPUT).await.unwrap();
    Session { connection, handles: Default::default() }
}

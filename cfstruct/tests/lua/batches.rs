//! A batch does what its operations do one by one.
//!
//! A script is rounds of operations that concurrent callers could make. It is run in both ways, each on a structure of
//! its own, and they must give the same answers and leave the same state.

use std::collections::BTreeMap;

use cfstruct::{Entry, EntryId, Got, Header, Limits, ListStatus, Place, Put, Refusal, Search, Status, Stop};
use futures_util::future::join_all;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::*;

/// `PROPTEST_RNG_SEED` gives another, and `PROPTEST_CASES` a longer run.
const SEED: u64 = 1;
const CASES: u32 = 64;
const LISTS: u64 = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    /// Each round is queued at once, so that the link merges what it can, and a put or a get has several messages.
    Batched,
    OneByOne,
}

#[derive(Debug, Clone)]
struct Script {
    limits: Limits,
    offload_from: Option<u64>,
    rounds: Vec<Round>,
}

/// A round puts to one list, and gets from one.
#[derive(Debug, Clone)]
struct Round {
    put_list: u64,
    get_list: u64,
    /// The MsgId and the CorrelId that its gets want. 0 matches any.
    ids: (u8, u8),
    /// The size of every get's buffer.
    lock_below: u64,
    actions: Vec<Action>,
}

#[derive(Debug, Clone)]
enum Action {
    Put {
        kind: Kind,
        rank: u8,
        msg_id: u8,
        correl_id: u8,
        length: u32,
        persistent: bool,
        count: usize,
    },
    Get {
        most: usize,
    },
    /// Ends a unit of `count` of the entries that were held when the round began.
    End {
        how: End,
        from: usize,
        count: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Expiring,
    Expired,
    Delayed,
    Grouped,
    /// Its payload is stored apart from its header.
    Long,
}

#[derive(Debug, Clone, Copy)]
enum End {
    Commit,
    Apply,
    BackOut,
    Undo,
}

/// An action with all its arguments.
enum Call {
    Put(Vec<Put>),
    Get(u64, Search, usize),
    Commit(Vec<EntryId>),
    Apply(u64, Vec<EntryId>),
    BackOut(Vec<EntryId>),
    Undo(Vec<EntryId>),
}

#[derive(Debug, PartialEq)]
enum Answer {
    Put(Vec<(EntryId, Place)>, Option<Refusal>),
    Got(Got),
    Done,
}

#[derive(Debug, PartialEq)]
struct State {
    status: Status,
    lrsn: u64,
    lists: Vec<ListStatus>,
    entries: Vec<Option<Entry>>,
    /// The members of each sorted set in Redis, by its key without the structure's prefix.
    indexes: BTreeMap<Vec<u8>, Vec<Vec<u8>>>,
}

fn action() -> impl Strategy<Value = Action> {
    let others = prop::sample::select(&[Kind::Expiring, Kind::Expired, Kind::Delayed, Kind::Grouped, Kind::Long][..]);
    let kind = prop_oneof![3 => Just(Kind::Plain), 1 => others];
    let put = (kind, 0..3u8, 1..4u8, 0..3u8, 0..40u32, prop::bool::ANY, 1..4usize).prop_map(
        |(kind, rank, msg_id, correl_id, length, persistent, count)| Action::Put {
            kind,
            rank,
            msg_id,
            correl_id,
            length,
            persistent,
            count,
        },
    );
    let get = (1..4usize).prop_map(|most| Action::Get { most });
    let how = prop_oneof![3 => Just(End::Commit), 3 => Just(End::Apply), 1 => Just(End::BackOut), 1 => Just(End::Undo)];
    let end = (how, 0..16usize, 0..5usize).prop_map(|(how, from, count)| Action::End { how, from, count });
    prop_oneof![4 => put, 3 => get, 4 => end]
}

fn script() -> impl Strategy<Value = Script> {
    let bytes = || prop::option::weighted(0.25, 500..3000u64);
    let limits = (3..30u32, bytes(), 0..3u8, bytes()).prop_map(|(max_depth, size, share, capacity)| Limits {
        max_depth,
        size: size.unwrap_or(NO_LIMITS.size),
        share,
        capacity,
        ..NO_LIMITS
    });
    let ids = prop_oneof![2 => Just((0, 0)), 1 => (0..4u8, 0..3u8)];
    let round = (0..LISTS, 0..LISTS, ids, prop_oneof![3 => Just(100), 1 => 1..40u64], vec(action(), 1..24)).prop_map(
        |(put_list, get_list, ids, lock_below, actions)| Round { put_list, get_list, ids, lock_below, actions },
    );
    (limits, bytes(), vec(round, 1..12)).prop_map(|(limits, offload_from, rounds)| Script {
        limits,
        offload_from,
        rounds,
    })
}

impl Action {
    /// A link runs a batch's puts after its other operations, and its gets last.
    fn turn(&self) -> u8 {
        match self {
            Self::End { .. } => 0,
            Self::Put { .. } => 1,
            Self::Get { .. } => 2,
        }
    }
}

struct Run {
    member: Member,
    way: Way,
    limits: Limits,
    offload_from: Option<u64>,
    /// Every entry that a put was tried for.
    tried: Vec<EntryId>,
    /// The uncommitted puts and gets.
    held: Vec<EntryId>,
    watermark: u64,
}

impl Run {
    fn prepare(&mut self, round: &Round, action: &Action) -> Call {
        match *action {
            Action::Put { kind, rank, msg_id, correl_id, length, persistent, count } => {
                let (msg_id, correl_id, cost) = ([msg_id; 24], [correl_id; 24], 20 + 5 * length);
                let put = |_| {
                    let header = self.member.header(list(round.put_list));
                    let header = Header { rank, msg_id, correl_id, length, cost, persistent, ..header };
                    self.tried.push(header.id);
                    let header = match kind {
                        Kind::Plain | Kind::Long => header,
                        Kind::Expiring => Header { expires_ms: FAR_FUTURE_MS, ..header },
                        Kind::Expired => Header { expires_ms: 1, ..header },
                        Kind::Delayed => Header { due_ms: FAR_FUTURE_MS, ..header },
                        Kind::Grouped => Header {
                            group_id: [1; 24],
                            sequence: 1 + length % 2,
                            last_in_group: length % 2 == 1,
                            ..header
                        },
                    };
                    let payload = vec![header.id.0[11]; if kind == Kind::Long { 3000 } else { length as usize }];
                    Put { entry: Entry { header, payload: payload.into() }, offload_from: self.offload_from }
                };
                Call::Put((0..count).map(put).collect())
            }
            Action::Get { most } => {
                let (msg_id, correl_id) = ([round.ids.0; 24], [round.ids.1; 24]);
                Call::Get(
                    round.get_list,
                    Search { msg_id, correl_id, lock_below: round.lock_below, ..any_message() },
                    most,
                )
            }
            Action::End { how, from, count } => {
                let from = from % self.held.len().max(1);
                let unit = self.held.drain(from..self.held.len().min(from + count)).collect();
                match how {
                    End::Commit => Call::Commit(unit),
                    End::BackOut => Call::BackOut(unit),
                    End::Undo => Call::Undo(unit),
                    End::Apply => {
                        self.watermark += 1;
                        Call::Apply(self.watermark, unit)
                    }
                }
            }
        }
    }

    async fn make(&self, call: &Call) -> Answer {
        let member = &self.member;
        let ended = match call {
            Call::Put(puts) => return self.put(puts).await,
            Call::Get(id, search, most) => return Answer::Got(self.get(*id, search, *most).await),
            Call::Commit(unit) => member.commit(unit).await,
            Call::Apply(position, unit) => member.apply(record(member.epoch, position - 1, *position, unit)).await,
            Call::BackOut(unit) => member.back_out(unit).await,
            Call::Undo(unit) => member.undo(unit).await,
        };
        ended.unwrap();
        Answer::Done
    }

    async fn put(&self, puts: &[Put]) -> Answer {
        let (mut places, mut refusal) = (Vec::new(), None);
        for batch in puts.chunks(if self.way == Way::Batched { puts.len() } else { 1 }) {
            if refusal.is_none() {
                let added =
                    self.member.put(list(batch[0].entry.header.list.0), self.limits, batch.into()).await.unwrap();
                places.extend(batch.iter().map(|put| put.entry.header.id).zip(added.places));
                refusal = added.refusal;
            }
        }
        Answer::Put(places, refusal)
    }

    async fn get(&self, id: u64, search: &Search, most: usize) -> Got {
        if self.way == Way::Batched {
            return self.member.get(list(id), search, &[], most).await.unwrap();
        }
        let mut all = Got { locked: Vec::new(), stop: Stop::Unknown };
        while all.locked.len() < most && all.stop == Stop::Unknown {
            let got = self.member.get(list(id), search, &[], 1).await.unwrap();
            all.locked.extend(got.locked);
            all.stop = got.stop;
        }
        all
    }

    /// Returns the answers in the order of the round's actions.
    async fn play(&mut self, round: &Round) -> Vec<Answer> {
        let calls: Vec<_> = round.actions.iter().map(|action| self.prepare(round, action)).collect();
        let answers = if self.way == Way::Batched {
            join_all(calls.iter().map(|call| self.make(call))).await
        } else {
            let mut order: Vec<_> = (0..calls.len()).collect();
            order.sort_by_key(|&at| round.actions[at].turn());
            let mut answers = BTreeMap::new();
            for at in order {
                answers.insert(at, self.make(&calls[at]).await);
            }
            answers.into_values().collect()
        };
        for answer in &answers {
            match answer {
                Answer::Put(places, _) => self.held.extend(places.iter().map(|(id, _)| id)),
                Answer::Got(Got { locked, stop }) => {
                    self.held.extend(ids(locked));
                    if let Stop::Expired(headers) = stop {
                        self.held.extend(headers.iter().map(|header| header.id));
                    }
                }
                Answer::Done => {}
            }
        }
        answers
    }

    async fn state(&self, structure: &Structure) -> State {
        let mut lists = Vec::new();
        for id in 0..LISTS {
            let status = self.member.list_status(list(id).id).await.unwrap();
            // The times differ from run to run, so only whether they are set is compared.
            let (last_put_ms, last_get_ms) = (status.last_put_ms.min(1), status.last_get_ms.min(1));
            lists.push(ListStatus { last_put_ms, last_get_ms, ..status });
        }
        let entries = join_all(self.tried.iter().map(async |id| self.member.entry(*id).await.unwrap())).await;
        let status = self.member.status().await.unwrap();
        State { status, lrsn: self.member.lrsn(), lists, entries, indexes: indexes(structure) }
    }
}

fn indexes(structure: &Structure) -> BTreeMap<Vec<u8>, Vec<Vec<u8>>> {
    let (mut redis, prefix) = (structure.redis(), structure.key_prefix());
    let mut scan = redis::cmd("SCAN");
    scan.cursor_arg(0).arg(&["MATCH", &format!("{prefix}*"), "TYPE", "zset", "COUNT", "10000"]);
    let keys: Vec<Vec<u8>> = scan.iter(&mut redis).unwrap().map(Result::unwrap).collect();
    let mut indexes = BTreeMap::new();
    for key in keys {
        let members = redis::cmd("ZRANGE").arg(&key).arg(0).arg(-1).query(&mut redis).unwrap();
        indexes.insert(key[prefix.len()..].to_vec(), members);
    }
    indexes
}

/// Returns each round's answers, the state after the last, and the state once all that was left open is backed out.
async fn run(server: &Server, script: &Script, way: Way) -> (Vec<Vec<Answer>>, State, State) {
    let structure = server.new_structure().await;
    let member = connected(&structure).await;
    let mut run = Run {
        member,
        way,
        limits: script.limits,
        offload_from: script.offload_from,
        tried: Vec::new(),
        held: Vec::new(),
        watermark: 0,
    };
    let mut answers = Vec::new();
    for round in &script.rounds {
        answers.push(run.play(round).await);
    }
    let state = run.state(&structure).await;
    run.member.back_out(&run.held).await.unwrap();
    (answers, state, run.state(&structure).await)
}

/// A link merges nothing that was queued before it first connected.
async fn connected(structure: &Structure) -> Member {
    let member = structure.member(1);
    member.watermark().await.unwrap();
    member
}

#[test]
fn a_batch_equals_its_operations_one_by_one() {
    let server = Server::start();
    let config =
        Config { cases: CASES, rng_seed: RngSeed::Fixed(SEED), failure_persistence: None, ..Config::default() };
    let config = proptest::test_runner::contextualize_config(config);
    let seed = config.rng_seed;
    let outcome = TestRunner::new(config).run(&script(), |script| {
        let expected = block_on(run(&server, &script, Way::OneByOne));
        let actual = block_on(run(&server, &script, Way::Batched));
        prop_assert_eq!(&actual.0, &expected.0, "the answers");
        prop_assert_eq!(&actual.1, &expected.1, "the state");
        prop_assert_eq!(&actual.2, &expected.2, "the state after a backout");
        Ok(())
    });
    if let Err(error) = outcome {
        panic!("with the seed {seed:?}: {error}");
    }
}

/// Without this, the property above could hold because nothing was ever merged.
#[test]
fn operations_that_are_queued_together_share_a_call_and_its_commands() {
    scenario(async |structure| {
        let member = connected(structure).await;
        // The calls of the library, and the commands that it runs.
        let commands = ["hget", "hmget", "hset", "hdel", "zadd", "zrem", "zrange"];
        let calls = || [structure.calls_of("fcall"), commands.iter().map(|command| structure.calls_of(command)).sum()];
        let mut before = calls();
        let mut assert_merged = |what: &str| {
            let after = calls();
            let [fcalls, commands] = std::array::from_fn(|at| after[at] - before[at]);
            assert!(fcalls == 1 && commands < 8, "{what}: {fcalls} calls and {commands} commands");
            before = after;
        };

        let puts = join_all((0..20).map(|_| member.put_text(QUEUE, "x"))).await;
        assert_merged("puts");
        let applies = (0..).zip(puts.chunks(1)).map(|(at, unit)| member.apply(record(1, at, at + 1, unit)));
        assert!(join_all(applies).await.iter().all(Result::is_ok));
        assert_merged("applies");
        let got = join_all((0..20).map(|_| member.lock_first(QUEUE))).await;
        assert_merged("gets");
        assert!(join_all(puts.chunks(1).map(|unit| member.commit(unit))).await.iter().all(Result::is_ok));
        assert_merged("commits");

        assert_eq!(ids(&got), puts);
        assert_eq!(member.status().await.unwrap().entries, 0);
    });
}

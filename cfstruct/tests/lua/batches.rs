//! A batch does what its operations do one by one, and `plain.lua` does what the general path does.
//!
//! A script is rounds of operations that concurrent callers could make. It is run in three ways, each on a structure
//! of its own, and all must give the same answers and leave the same state.

use std::collections::BTreeMap;

use cfstruct::{Entry, EntryId, Get, Header, Limits, ListStatus, Place, Refusal, Search, Status};
use futures_util::future::join_all;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::*;

/// `PROPTEST_RNG_SEED` gives another, and `PROPTEST_CASES` a longer run.
const SEED: u64 = 1;
const CASES: u32 = 64;
const LISTS: u64 = 3;
/// The expiry that keeps a plain message off the fast path. It is taken out again before anything is compared.
const DISGUISE_MS: u64 = FAR_FUTURE_MS + 1;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    /// Each round is queued at once, so that the link merges what it can.
    Batched,
    OneByOne,
    /// One by one, and in a form that `plain.lua` declines.
    General,
}

#[derive(Debug, Clone)]
struct Script {
    limits: Limits,
    rounds: Vec<Round>,
}

/// A round puts to one list and gets from the others. A put that the fast path declines is tried again in the next
/// call, where a get from its list or a put to another could have changed the outcome.
#[derive(Debug, Clone)]
struct Round {
    put_list: u64,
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
    },
    /// From the list that is `skip` after the round's `put_list`. An id of 0 matches any.
    Get {
        skip: u64,
        msg_id: u8,
        correl_id: u8,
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
    Put(Header),
    Get(u64, Search),
    Commit(Vec<EntryId>),
    Apply(u64, Vec<EntryId>),
    BackOut(Vec<EntryId>),
    Undo(Vec<EntryId>),
}

#[derive(Debug, PartialEq)]
enum Answer {
    Put(EntryId, Place),
    Refused(Option<Refusal>),
    Got(Get),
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
    let others = prop::sample::select(&[Kind::Expiring, Kind::Expired, Kind::Delayed, Kind::Grouped][..]);
    let kind = prop_oneof![4 => Just(Kind::Plain), 1 => others];
    let put = (kind, 0..3u8, 1..4u8, 0..3u8, 0..40u32, prop::bool::ANY).prop_map(
        |(kind, rank, msg_id, correl_id, length, persistent)| Action::Put {
            kind,
            rank,
            msg_id,
            correl_id,
            length,
            persistent,
        },
    );
    let ids = prop_oneof![3 => Just((0, 0)), 1 => (0..4u8, 0..3u8)];
    let get = (1..LISTS, ids).prop_map(|(skip, (msg_id, correl_id))| Action::Get { skip, msg_id, correl_id });
    let how = prop_oneof![3 => Just(End::Commit), 3 => Just(End::Apply), 1 => Just(End::BackOut), 1 => Just(End::Undo)];
    let end = (how, 0..16usize, 0..5usize).prop_map(|(how, from, count)| Action::End { how, from, count });
    prop_oneof![4 => put, 3 => get, 4 => end]
}

fn script() -> impl Strategy<Value = Script> {
    let bytes = || prop::option::weighted(0.25, 500..3000u64);
    let limits =
        (3..30u32, bytes(), 0..3u8, bytes(), bytes()).prop_map(|(max_depth, size, share, capacity, offload_from)| {
            Limits { max_depth, size: size.unwrap_or(NO_LIMITS.size), share, capacity, offload_from, ..NO_LIMITS }
        });
    let round = (0..LISTS, prop_oneof![3 => Just(100), 1 => 1..40u64], vec(action(), 1..24))
        .prop_map(|(put_list, lock_below, actions)| Round { put_list, lock_below, actions });
    (limits, vec(round, 1..12)).prop_map(|(limits, rounds)| Script { limits, rounds })
}

impl Action {
    /// A link runs a batch's plain puts after its other operations, and its gets of any message last.
    fn turn(&self) -> u8 {
        match self {
            Self::Put { kind: Kind::Plain, .. } => 1,
            Self::Get { msg_id: 0, correl_id: 0, .. } => 2,
            _ => 0,
        }
    }
}

struct Run {
    member: Member,
    way: Way,
    limits: Limits,
    /// Every entry that a put was tried for.
    tried: Vec<EntryId>,
    /// The uncommitted puts and gets.
    held: Vec<EntryId>,
    watermark: u64,
}

impl Run {
    fn prepare(&mut self, round: &Round, action: &Action) -> Call {
        match *action {
            Action::Put { kind, rank, msg_id, correl_id, length, persistent } => {
                let (msg_id, correl_id, cost) = ([msg_id; 24], [correl_id; 24], 20 + 5 * length);
                let header = self.member.header(list(round.put_list));
                let header = Header { rank, msg_id, correl_id, length, cost, persistent, ..header };
                self.tried.push(header.id);
                Call::Put(match kind {
                    Kind::Plain if self.way == Way::General => Header { expires_ms: DISGUISE_MS, ..header },
                    Kind::Plain => header,
                    Kind::Expiring => Header { expires_ms: FAR_FUTURE_MS, ..header },
                    Kind::Expired => Header { expires_ms: 1, ..header },
                    Kind::Delayed => Header { due_ms: FAR_FUTURE_MS, ..header },
                    Kind::Grouped => {
                        Header { group_id: [1; 24], sequence: 1 + length % 2, last_in_group: length % 2 == 1, ..header }
                    }
                })
            }
            Action::Get { skip, msg_id, correl_id } => {
                // Every entry comes after this position, but the fast path takes no search that has one.
                let after = (self.way == Way::General).then(|| Header::default().order());
                let (msg_id, correl_id) = ([msg_id; 24], [correl_id; 24]);
                let search = Search { msg_id, correl_id, after, lock_below: round.lock_below, ..any_message() };
                Call::Get((round.put_list + skip) % LISTS, search)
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
            Call::Put(header) => {
                let payload = vec![header.id.0[11]; header.length as usize];
                return match member.put(list(header.list.0), self.limits, header, payload.into()).await {
                    Ok(place) => Answer::Put(header.id, place),
                    refused => Answer::Refused(refusal(refused)),
                };
            }
            Call::Get(id, search) => {
                let mut got = member.get(list(*id), search, &[]).await.unwrap();
                if let Get::Found { entry, .. } = &mut got {
                    remove_disguise(entry);
                }
                return Answer::Got(got);
            }
            Call::Commit(unit) => member.commit(unit).await,
            Call::Apply(position, unit) => member.apply(record(member.epoch, position - 1, *position, unit)).await,
            Call::BackOut(unit) => member.back_out(unit).await,
            Call::Undo(unit) => member.undo(unit).await,
        };
        ended.unwrap();
        Answer::Done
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
                Answer::Put(id, _) => self.held.push(*id),
                Answer::Got(Get::Found { entry, locked: true }) => self.held.push(entry.header.id),
                Answer::Got(Get::Expired(headers)) => self.held.extend(headers.iter().map(|header| header.id)),
                Answer::Got(_) | Answer::Refused(_) | Answer::Done => {}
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
        let mut entries = join_all(self.tried.iter().map(async |id| self.member.entry(*id).await.unwrap())).await;
        for entry in entries.iter_mut().flatten() {
            remove_disguise(entry);
        }
        let status = self.member.status().await.unwrap();
        State { status, lrsn: self.member.lrsn(), lists, entries, indexes: indexes(structure) }
    }
}

fn remove_disguise(entry: &mut Entry) {
    if entry.header.expires_ms == DISGUISE_MS {
        entry.header.expires_ms = 0;
    }
}

fn indexes(structure: &Structure) -> BTreeMap<Vec<u8>, Vec<Vec<u8>>> {
    let (mut redis, prefix) = (structure.redis(), structure.key_prefix());
    let mut scan = redis::cmd("SCAN");
    scan.cursor_arg(0).arg(&["MATCH", &format!("{prefix}*"), "TYPE", "zset", "COUNT", "10000"]);
    let keys: Vec<Vec<u8>> = scan.iter(&mut redis).unwrap().map(Result::unwrap).collect();
    let mut indexes = BTreeMap::new();
    for key in keys {
        // The range of scores leaves the disguised messages out of the expiry index.
        let members: Vec<_> =
            redis::cmd("ZRANGEBYSCORE").arg(&key).arg(0).arg(FAR_FUTURE_MS).query(&mut redis).unwrap();
        if !members.is_empty() {
            indexes.insert(key[prefix.len()..].to_vec(), members);
        }
    }
    indexes
}

/// Returns each round's answers, the state after the last, and the state once all that was left open is backed out.
async fn run(server: &Server, script: &Script, way: Way) -> (Vec<Vec<Answer>>, State, State) {
    let structure = server.new_structure().await;
    let member = connected(&structure).await;
    let mut run = Run { member, way, limits: script.limits, tried: Vec::new(), held: Vec::new(), watermark: 0 };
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
fn a_batch_equals_its_operations_one_by_one_on_either_path() {
    let server = Server::start();
    let config =
        Config { cases: CASES, rng_seed: RngSeed::Fixed(SEED), failure_persistence: None, ..Config::default() };
    let config = proptest::test_runner::contextualize_config(config);
    let seed = config.rng_seed;
    let outcome = TestRunner::new(config).run(&script(), |script| {
        let expected = block_on(run(&server, &script, Way::OneByOne));
        for way in [Way::Batched, Way::General] {
            let actual = block_on(run(&server, &script, way));
            prop_assert_eq!(&actual.0, &expected.0, "the answers of {:?}", way);
            prop_assert_eq!(&actual.1, &expected.1, "the state of {:?}", way);
            prop_assert_eq!(&actual.2, &expected.2, "the state of {:?} after a backout", way);
        }
        Ok(())
    });
    if let Err(error) = outcome {
        panic!("with the seed {seed:?}: {error}");
    }
}

/// Without this, the property above could hold because nothing was ever merged.
#[test]
fn operations_that_are_queued_together_are_merged_and_take_the_fast_path() {
    scenario(async |structure| {
        let member = connected(structure).await;
        // The calls of the library, and the commands that the general path would need at least one of for each message.
        let calls = || ["fcall", "hget", "hmget"].map(|command| structure.calls_of(command));
        let mut before = calls();
        let mut assert_merged = |what: &str| {
            let after = calls();
            let [fcalls, hgets, hmgets] = std::array::from_fn(|at| after[at] - before[at]);
            assert!(fcalls == 1 && hgets + hmgets < 8, "{what}: {fcalls} FCALL, {hgets} HGET, {hmgets} HMGET");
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

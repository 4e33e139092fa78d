//! A prepared branch outlives every failure, and is resolved once.

use std::fs;

use qclient::{Connector, Error, Get, OpenOptions, XaCode, Xid};
use qconfig::Config;
use tempfile::TempDir;

use super::{fill, in_doubt, moving, prepare, returned, shown, xid};
use crate::harness::{Group, Process, Qsg, eventually, scaled};
use crate::mqi::queue::{Queue, patterned, persistent};

const DEFINITIONS: &str = "
    DEFINE CFSTRUCT(ONE)
    DEFINE CFSTRUCT(TWO)
    DEFINE QLOCAL(FROM) CFSTRUCT(ONE)
    DEFINE QLOCAL(TO) CFSTRUCT(TWO)";

/// Empties Redis, and waits until every structure has been rebuilt.
async fn rebuild(group: &Group) {
    let generations = async || -> Vec<i64> {
        let query = sqlx::query_scalar("SELECT generation FROM qsg.structures WHERE active ORDER BY id");
        query.fetch_all(&mut group.postgres().await).await.unwrap()
    };
    let old = generations().await;
    group.kill(Process::Redis).await;
    let are_new = |new: Vec<i64>| new.len() == old.len() && new.iter().zip(&old).all(|(new, old)| new > old);
    eventually("the structures are rebuilt", async || are_new(generations().await)).await;
}

#[tokio::test]
async fn a_prepared_branch_outlives_its_member_redis_and_the_whole_group() {
    let mut group = Group::builder().members(2).start().await;
    group.mqsc("QM1", DEFINITIONS).await;
    let (mut from, large) = (Queue::open(&group, "QM1", "FROM").await, patterned(3, scaled(2 << 20, 100 << 20)));
    from.put_md(persistent(), large.clone()).await.unwrap();
    from.put("fleeting").await.unwrap();
    fill(&mut from, "a b c d rest").await;
    for (name, count) in [("large", 2), ("a", 1), ("b", 1), ("c", 1), ("d", 1)] {
        let id = moving(&mut from, name, count, "TO").await;
        prepare(&mut from.connection, &id).await;
    }

    group.kill("QM1").await;
    group.connect("QM2").await.xa_commit(&xid("b")).await.unwrap();
    group.mqsc("QM2", "BACKUP CFSTRUCT(*)").await;
    rebuild(&group).await;
    group.connect("QM2").await.xa_rollback(&xid("c")).await.unwrap();
    group.qsg(["backup", "copy"]).ok().await;
    group.kill_all().await;
    group.start_again().await;
    assert_eq!([shown(&group, "QM1", "FROM").await, shown(&group, "QM1", "TO").await], ["c rest", "b"]);
    assert!(!group.try_mqsc("QM1", "DELETE QLOCAL(TO) PURGE").await.succeeded());

    let elsewhere = tempfile::tempdir().unwrap();
    let restore = ["restore", group.path("copy").to_str().unwrap(), "--port", "0", "--members", "1"].map(String::from);
    let restored = Qsg::new(elsewhere.path(), restore).spawn();
    let ready = restored.ready().await;
    let file = ready.trim_end().split("; ").find_map(|part| part.strip_prefix("configuration in ")).unwrap();
    let address = Config::load(file.as_ref()).unwrap().member("QM1").unwrap().listen;

    for mut manager in [group.connect("QM1").await, Connector::new([address]).connect().await.unwrap()] {
        assert_eq!(in_doubt(&mut manager).await, ["a", "d", "large"]);
        manager.xa_commit(&xid("d")).await.unwrap();
        manager.xa_rollback(&xid("a")).await.unwrap();
        manager.xa_commit(&xid("large")).await.unwrap();
        let handle = manager.open("TO", OpenOptions::INPUT_SHARED).await.unwrap();
        let mut queue = Queue { connection: manager, handle };
        assert!(queue.body(Get::new()).await == large);
        assert_eq!(queue.drain().await, "b d");
        queue.handle = queue.connection.open("FROM", OpenOptions::INPUT_SHARED).await.unwrap();
        assert_eq!(queue.drain().await, "a c rest");
    }
}

/// A group in which QM1 can be made to crash in the middle of a move from FROM to TO.
struct Stage {
    group: Group,
    points: TempDir,
    /// What the queues should hold.
    from: Vec<String>,
    to: Vec<String>,
}

impl Stage {
    async fn start() -> Self {
        let points = TempDir::new().unwrap();
        let builder = Group::builder().members(2).config("[recovery]\nhung_after = '10m'");
        let group = builder.env("QSG_CRASH_POINTS", points.path().to_str().unwrap()).start().await;
        group.mqsc("QM1", DEFINITIONS).await;
        // Every other message is kept in a data set.
        let from: Vec<_> = (10..50).map(|number| number.to_string().repeat(1 + number % 2 * 35_000)).collect();
        fill(&mut Queue::open(&group, "QM2", "FROM").await, &from.join(" ")).await;
        Self { group, points, from, to: Vec::new() }
    }

    async fn begin(&self, name: &str) -> (Queue, Xid) {
        let mut queue = Queue::open(&self.group, "QM1", "FROM").await;
        let id = moving(&mut queue, name, 2, "TO").await;
        (queue, id)
    }

    fn arm(&self, step: &str) {
        fs::write(self.points.path().join(step), "").unwrap();
    }

    async fn check(&mut self, when: &str, has_moved: bool) {
        if has_moved {
            self.to.extend(self.from.drain(..2));
        }
        self.group.serving("QM1").await;
        let is_settled = async || {
            let reply = self.group.mqsc("QM2", "DISPLAY QSTATUS(FROM) ALL\nDISPLAY QSTATUS(TO) ALL").await;
            !reply.contains("UNCOM(YES)")
        };
        eventually("nothing is uncommitted", is_settled).await;
        for (queue, expected) in [("FROM", &self.from), ("TO", &self.to)] {
            assert!(shown(&self.group, "QM2", queue).await == expected.join(" "), "{when}: {queue} is wrong");
        }
        assert_eq!(self.group.connect("QM2").await.xa_recover().await.unwrap(), [], "{when}");
    }
}

#[track_caller]
fn assert_unknown<T: std::fmt::Debug>(outcome: Result<T, Error>, step: &str) {
    assert!(matches!(outcome, Err(Error::OutcomeUnknown { .. })), "{step}: {outcome:?}");
}

#[tokio::test]
async fn a_prepare_counts_whole_once_its_record_is_in_a_log_and_until_then_not_at_all() {
    let mut stage = Stage::start().await;
    let steps = [
        ("xa.prepare-copied", false),
        ("xa.prepare-staged", false),
        ("commit.forced", true),
        ("commit.applying", true),
        ("commit.applied", true),
    ];
    for (step, counts) in steps {
        let (mut queue, id) = stage.begin(step).await;
        stage.arm(step);
        assert_unknown(queue.connection.xa_prepare(&id).await, step);
        // At once, while the dead member's work is still held.
        let mut manager = stage.group.connect("QM2").await;
        if counts {
            manager.xa_commit(&id).await.unwrap();
        } else {
            returned(manager.xa_rollback(&id).await, XaCode::UNKNOWN_XID);
        }
        stage.check(step, counts).await;
    }
    rebuild(&stage.group).await;
    stage.check("after a rebuild", false).await;
}

#[tokio::test]
async fn a_resolution_that_was_cut_short_happens_once() {
    let mut stage = Stage::start().await;
    let steps = [
        ("xa.header-locked", false),
        ("xa.entries-locked", false),
        ("xa.resolve-staged", false),
        ("commit.forced", true),
        ("commit.applying", true),
    ];
    for (round, (step, counts)) in steps.repeat(scaled(1, 2)).into_iter().enumerate() {
        let ((mut queue, id), commits) = (stage.begin(step).await, round % 2 == 0);
        let resolve = async |manager: &mut qclient::Connection| {
            if commits { manager.xa_commit(&id).await } else { manager.xa_rollback(&id).await }
        };
        prepare(&mut queue.connection, &id).await;
        stage.arm(step);
        assert_unknown(resolve(&mut queue.connection).await, step);
        // The dead member still has the header locked, and that must not pass for its being gone.
        let again = resolve(&mut stage.group.connect("QM2").await).await;
        if counts {
            returned(again, XaCode::UNKNOWN_XID)
        } else {
            again.unwrap()
        }
        stage.check(step, commits).await;
    }
    rebuild(&stage.group).await;
    stage.check("after a rebuild", false).await;
}

//! A member dies at each step of a commit and of a recovery, and every message is there exactly once afterwards.

use std::fs;

use nix::sys::signal::Signal;
use qclient::constants::persistence::PERSISTENT;
use qclient::{Connection, Get, Md, OpenOptions, PutOptions, Reason};
use tempfile::TempDir;

use crate::harness::{Group, Process, eventually, eventually_some, scaled};

const DEFINITIONS: &str = "
    DEFINE CFSTRUCT(ONE)
    DEFINE CFSTRUCT(TWO)
    DEFINE QLOCAL(FROM) CFSTRUCT(ONE)
    DEFINE QLOCAL(TO) CFSTRUCT(TWO)";
const MEMBERS: [&str; 3] = ["QM1", "QM2", "QM3"];
/// Enough to be kept in a data set.
const OFFLOADED_BYTES: usize = 70_000;
/// Enough to go into the log ahead of its unit's record. No unit that crashes has one: that write would spring the
/// trap.
const CHUNKED_BYTES: usize = 1_500_000;

/// A group whose members can be made to crash, and what its two queues should hold.
struct Stage {
    group: Group,
    points: TempDir,
    from: Vec<Vec<u8>>,
    to: Vec<Vec<u8>>,
}

impl Stage {
    async fn start() -> Self {
        let points = TempDir::new().unwrap();
        // So that on a busy machine too, nothing fails but what the test breaks.
        let builder = Group::builder().config("[recovery]\nhung_after = '10m'");
        let group = builder.env("QSG_CRASH_POINTS", points.path().to_str().unwrap()).start().await;
        group.mqsc("QM1", DEFINITIONS).await;
        let mut stage = Self { group, points, from: Vec::new(), to: Vec::new() };
        stage.fill(20).await;
        // A move allocates the other structure too.
        stage.move_some(2).await;
        stage
    }

    /// Puts messages on FROM. Among the first twenty, every other one is large.
    async fn fill(&mut self, count: usize) {
        let mut connection = self.group.connect("QM1").await;
        let queue = connection.open("FROM", OpenOptions::OUTPUT).await.unwrap();
        for index in 0..count {
            let text = format!("message {};", self.from.len() + self.to.len()).into_bytes();
            let length = match index {
                1 => CHUNKED_BYTES,
                3..20 if index % 2 == 1 => OFFLOADED_BYTES,
                _ => text.len(),
            };
            let body = text.repeat(length / text.len());
            connection.put(&queue, persistent(), PutOptions::SYNCPOINT, body.clone()).await.unwrap();
            self.from.push(body);
        }
        connection.disconnect().await.unwrap();
    }

    /// Moves messages from one structure to the other through QM1, and does not commit.
    async fn begin_move(&self, count: usize) -> Result<Connection, qclient::Error> {
        let mut connection = self.group.connect("QM1").await;
        let from = connection.open("FROM", OpenOptions::INPUT_SHARED).await?;
        let to = connection.open("TO", OpenOptions::OUTPUT).await?;
        for _ in 0..count {
            let message = connection.get(&from, Get::new().syncpoint()).await?;
            connection.put(&to, persistent(), PutOptions::SYNCPOINT, message.body).await?;
        }
        Ok(connection)
    }

    async fn move_some(&mut self, count: usize) {
        self.begin_move(count).await.unwrap().disconnect().await.unwrap();
        self.expect_moved(count);
    }

    fn expect_moved(&mut self, count: usize) {
        self.to.extend(self.from.drain(..count));
    }

    fn arm(&self, step: &str) {
        fs::write(self.points.path().join(step), "").unwrap();
    }

    /// Waits for the crash, and for the group to be whole again, and checks both queues.
    async fn check_after(&self, step: &str) {
        let line = self.group.logged(&format!(" crashes at {step}")).await;
        let process = format!("/proc/{}", line.split(' ').nth(1).unwrap());
        eventually("the crashed process has gone", async || !fs::exists(&process).unwrap()).await;
        self.check(step).await;
    }

    async fn check(&self, when: &str) {
        for member in MEMBERS {
            self.group.serving(member).await;
        }
        let is_settled = async || {
            let reply = self.group.try_mqsc("QM1", "DISPLAY QSTATUS(*) ALL").await;
            let mut ours = reply.objects();
            ours.retain(|queue| ["FROM", "TO"].contains(&queue.name()) && queue.text("UNCOM") == Some("NO"));
            ours.retain(|queue| queue.int("IPPROCS") == Some(0) && queue.int("OPPROCS") == Some(0));
            ours.len() == 2
        };
        eventually("nothing is locked or open", is_settled).await;
        for member in &MEMBERS[..scaled(1, MEMBERS.len())] {
            for (queue, expected) in [("FROM", &self.from), ("TO", &self.to)] {
                let found = self.browse(member, queue).await;
                assert!(found == *expected, "{when}: {queue} has {:?}, not {:?}", labels(&found), labels(expected));
            }
        }
    }

    async fn browse(&self, member: &str, queue: &str) -> Vec<Vec<u8>> {
        let mut connection = self.group.connect(member).await;
        let (queue, mut bodies) = (connection.open(queue, OpenOptions::BROWSE).await.unwrap(), Vec::new());
        while let Some(message) = connection.try_get(&queue, Get::new().browse()).await.unwrap() {
            bodies.push(message.body.to_vec());
        }
        connection.disconnect().await.unwrap();
        bodies
    }

    async fn number(&self, query: &'static str) -> i64 {
        sqlx::query_scalar(query).fetch_one(&mut self.group.postgres().await).await.unwrap()
    }

    /// Empties Redis, and waits until both structures have been rebuilt.
    async fn rebuild(&self) {
        let generations = async || -> Vec<i64> {
            let query = sqlx::query_scalar("SELECT generation FROM qsg.structures WHERE active ORDER BY id");
            query.fetch_all(&mut self.group.postgres().await).await.unwrap()
        };
        let old = generations().await;
        redis::cmd("FLUSHALL").exec_async(&mut self.group.redis().await).await.unwrap();
        let are_new = |new: Vec<i64>| new.len() == old.len() && new.iter().zip(&old).all(|(new, old)| new > old);
        eventually("the structures are rebuilt", async || are_new(generations().await)).await;
    }

    /// What the structures showed must be what the backups and logs hold.
    async fn check_the_logs(&self) {
        self.rebuild().await;
        self.check("after a rebuild").await;
    }

    /// Has both structures backed up, whether or not the member lives through it.
    async fn back_up(&self) {
        let mut connection = self.group.connect("QM2").await;
        for command in ["BACKUP CFSTRUCT(ONE)", "BACKUP CFSTRUCT(TWO)"] {
            if let Ok(reply) = connection.command(command).await {
                assert!(reply.succeeded(), "{reply}");
            }
        }
    }
}

fn persistent() -> Md {
    Md { persistence: PERSISTENT, ..Md::default() }
}

fn labels(bodies: &[Vec<u8>]) -> Vec<String> {
    let label = |body: &Vec<u8>| String::from_utf8_lossy(body).split(';').next().unwrap_or_default().to_owned();
    bodies.iter().map(|body| format!("{} ({} bytes)", label(body), body.len())).collect()
}

#[tokio::test]
async fn a_unit_counts_whole_once_its_record_is_in_a_log_and_until_then_not_at_all() {
    let mut stage = Stage::start().await;
    let steps = [
        ("commit.added", false),
        ("commit.appended", false),
        ("commit.written-once", true),
        ("commit.forced", true),
        ("commit.fence-read", true),
        ("commit.applying", true),
        ("commit.applied", true),
    ];
    for (step, counts) in steps {
        let error = if step == "commit.added" {
            stage.arm(step);
            stage.begin_move(2).await.unwrap_err()
        } else {
            let mut connection = stage.begin_move(2).await.unwrap();
            stage.arm(step);
            connection.commit().await.unwrap_err()
        };
        assert_eq!(error.reason(), Reason::CONNECTION_BROKEN, "{step}");
        if counts {
            stage.expect_moved(2);
        }
        stage.check_after(step).await;
    }
    stage.check_the_logs().await;
}

#[tokio::test]
async fn another_member_finishes_a_peer_recovery_that_was_cut_short() {
    let mut stage = Stage::start().await;
    for step in ["peer.condemned", "peer.fenced", "peer.end-found", "peer.sealed", "peer.replayed"] {
        // QM1 leaves one unit to be applied, and one to be backed out.
        let mut committed = stage.begin_move(2).await.unwrap();
        let _open = stage.begin_move(2).await.unwrap();
        // The peers are held until the trap is set, and QM1 is not restarted until one of them has walked into it.
        stage.group.up.pid.signal(Signal::SIGSTOP);
        MEMBERS[1..].iter().for_each(|&peer| stage.group.pause(peer));
        stage.arm("commit.fence-read");
        committed.commit().await.unwrap_err();
        stage.arm(step);
        MEMBERS[1..].iter().for_each(|&peer| stage.group.resume(peer));
        stage.group.logged(&format!(" crashes at {step}")).await;
        stage.group.up.pid.signal(Signal::SIGCONT);
        stage.expect_moved(2);
        stage.check_after(step).await;
    }
    stage.check_the_logs().await;
}

#[tokio::test]
async fn another_member_takes_up_a_replay_where_it_stopped() {
    const FORCED: &str = "SELECT forced FROM qsg.epochs WHERE member = 'QM1' AND state = 'live'";
    let mut stage = Stage::start().await;
    let mut units = Vec::new();
    for _ in 0..5 {
        units.push(stage.begin_move(1).await.unwrap());
    }
    // Until QM1 has reported all that it has forced, a rise would not be that of a commit below.
    let is_reported = async || {
        let usage = stage.group.mqsc("QM1", "DISPLAY USAGE TYPE(DATASET)").await;
        let forced = stage.number(FORCED).await;
        usage.contains(&format!("latest RBA {forced:016X}")).then_some(forced)
    };
    let mut forced = eventually_some("QM1 reports its position", is_reported).await;

    // With Redis paused, records pile up in the log unapplied.
    stage.group.pause(Process::Redis);
    for mut unit in units {
        tokio::spawn(async move { unit.commit().await });
        let rises = async || Some(stage.number(FORCED).await).filter(|&now| now > forced);
        forced = eventually_some("the commit is forced", rises).await;
    }
    stage.arm("peer.replaying");
    stage.group.pid("QM1").signal(Signal::SIGKILL);
    stage.group.resume(Process::Redis);
    stage.expect_moved(5);
    stage.check_after("peer.replaying").await;
    stage.check_the_logs().await;
}

#[tokio::test]
async fn another_member_finishes_a_rebuild_that_was_cut_short() {
    let mut stage = Stage::start().await;
    // More than a rebuild has on their way at once.
    stage.fill(600).await;
    for step in ["rebuild.reported", "rebuild.claimed", "rebuild.loading", "rebuild.loaded", "rebuild.published"] {
        stage.move_some(2).await;
        let open = stage.begin_move(2).await.unwrap();
        stage.arm(step);
        stage.rebuild().await;
        drop(open);
        stage.check_after(step).await;
    }
}

#[tokio::test]
async fn a_backup_or_a_trim_that_was_cut_short_loses_nothing() {
    let mut stage = Stage::start().await;
    for step in ["backup.written", "backup.catalogued"] {
        stage.move_some(2).await;
        stage.arm(step);
        stage.back_up().await;
        stage.check_after(step).await;
        let (backups, catalogued) = (stage.group.config.data.join("backups"), usize::from(step == "backup.catalogued"));
        eventually("only what was catalogued is kept", async || fs::read_dir(&backups).unwrap().count() == catalogued)
            .await;
        stage.move_some(2).await;
        stage.check_the_logs().await;
    }

    // The floor rises to the older of two backups.
    stage.move_some(2).await;
    stage.back_up().await;
    stage.arm("trim.floor-raised");
    stage.back_up().await;
    stage.check_after("trim.floor-raised").await;
    stage.check_the_logs().await;
}

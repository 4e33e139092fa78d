//! Either end dies at each step of a batch, and every message arrives once and in order.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{address_of, conname, depth, link, named, numbered, put, refusal, shows, status, texts};
use crate::harness::{Group, Process, assert_contains, eventually, scaled};

const MEMBERS: [&str; 2] = ["QM1", "QM2"];
/// Each with whether it is the sending end's. The first four are those that leave a batch in doubt.
const STEPS: [(&str, bool); 7] = [
    ("channel.in-doubt", true),
    ("channel.confirmed", true),
    ("channel.stored", false),
    ("channel.storing", false),
    ("channel.sent", true),
    ("channel.committed", true),
    ("channel.received", false),
];
/// The steps of a commit, which each end reaches only through its batch while nothing else is going on.
const COMMIT_STEPS: [&str; 4] = ["commit.applying", "commit.forced", "commit.appended", "commit.applied"];

struct Pair {
    east: Group,
    west: Group,
    points: [TempDir; 2],
    sent: usize,
}

impl Pair {
    async fn start() -> Self {
        let points = [TempDir::new().unwrap(), TempDir::new().unwrap()];
        let start = |name, points: &Path| named(name, 2).env("QSG_CRASH_POINTS", points.to_str().unwrap()).start();
        let (east, west) = tokio::join!(start("EAST", points[0].path()), start("WEST", points[1].path()));
        link(&east, &west, "C", "BATCHSZ(4)", "").await;
        let mut pair = Self { east, west, points, sent: 0 };
        pair.load().await;
        pair.east.mqsc("QM1", "START CHANNEL(C)").await;
        pair.check().await;
        pair
    }

    /// Stops the channel, and gives it three batches to send.
    async fn load(&mut self) {
        self.east.mqsc("QM1", "STOP CHANNEL(C)").await;
        status(&self.east, "C", "STATUS(STOPPED)").await;
        put(&self.east, "C", numbered(self.sent..self.sent + 10)).await;
        self.sent += 10;
    }

    async fn check(&self) {
        depth(&self.east, "C.X", 0).await;
        depth(&self.west, "C", 10).await;
        assert_eq!(texts(&self.west, "C", 10).await, numbered(self.sent - 10..self.sent));
    }

    /// Starts the channel through QM2, and returns once a member has died at each of `steps`.
    async fn crash(&self, steps: &[&str], is_senders: bool) {
        let (group, points) = if is_senders { (&self.east, &self.points[0]) } else { (&self.west, &self.points[1]) };
        let deaths = || group.log().matches("crashes at").count();
        let before = deaths();
        steps.iter().for_each(|step| fs::write(points.path().join(step), "").unwrap());
        // The member may die before it has answered.
        let _ = self.east.connect("QM2").await.command("START CHANNEL(C)").await;
        eventually(&format!("members die at {steps:?}"), async || deaths() == before + steps.len()).await;
    }

    async fn recover(&self) {
        for member in MEMBERS {
            tokio::join!(self.east.serving(member), self.west.serving(member));
        }
        self.check().await;
    }
}

#[tokio::test]
async fn either_end_may_die_at_any_step_of_a_batch() {
    let mut pair = Pair::start().await;
    let of_commits = COMMIT_STEPS.into_iter().flat_map(|step| [(step, true), (step, false)]);
    for (step, is_senders) in STEPS.into_iter().chain(of_commits).take(scaled(4, usize::MAX)) {
        pair.load().await;
        pair.crash(&[step], is_senders).await;
        pair.recover().await;
    }
    pair.load().await;
    pair.crash(&["channel.confirmed", "channel.resolving"], true).await;
    pair.recover().await;
}

/// Passes connections on. While `is_mute` is set nothing comes back, and the far side never learns of a close.
async fn relay(listener: TcpListener, to: std::net::SocketAddr, is_mute: watch::Receiver<bool>) {
    let mut relays = tokio::task::JoinSet::new();
    while let Ok((mut near, _)) = listener.accept().await {
        let (mut far, mut is_mute) = (TcpStream::connect(to).await.unwrap(), is_mute.clone());
        relays.spawn(async move {
            let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), far.split());
            let back = async {
                tokio::select! {
                    biased;
                    _ = is_mute.wait_for(|is_mute| *is_mute) => {}
                    _ = tokio::io::copy(&mut from_far, &mut to_near) => {}
                }
            };
            let _ = tokio::join!(tokio::io::copy(&mut from_near, &mut to_far), back);
            if *is_mute.borrow() {
                std::future::pending::<()>().await;
            }
            let _ = to_far.shutdown().await;
        });
    }
}

#[tokio::test]
async fn a_batch_in_doubt_is_resolved_and_a_started_channel_outlasts_its_member() {
    let mut pair = Pair::start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (mute, is_mute)) = (conname([listener.local_addr().unwrap()]), watch::channel(false));
    // The second member, so that the instance to be adopted is not on the one that is called next.
    let far = pair.west.config.members[1].group_listen.unwrap();
    let _relay = AbortOnDropHandle::new(tokio::spawn(relay(listener, far, is_mute)));
    let aim = |address: &str| format!("ALTER CHANNEL(C) CHLTYPE(SDR) BATCHSZ(10) CONNAME('{address}')");

    for resolves_by_hand in [true, false] {
        mute.send_replace(false);
        pair.east.mqsc("QM1", "STOP CHANNEL(C)").await;
        status(&pair.east, "C", "STATUS(STOPPED)").await;
        pair.east.mqsc("QM1", &format!("{}\nSTART CHANNEL(C)", aim(&address))).await;
        status(&pair.east, "C", "STATUS(RUNNING)").await;
        mute.send_replace(true);
        put(&pair.east, "C", numbered(pair.sent..pair.sent + 10)).await;
        pair.sent += 10;
        status(&pair.east, "C", "INDOUBT(YES) CURMSGS(10)").await;
        depth(&pair.west, "C", 10).await;
        pair.east.mqsc("QM1", "STOP CHANNEL(C) MODE(FORCE)").await;
        depth(&pair.east, "C.X", 10).await;
        shows(&pair.east, "DISPLAY CHSTATUS(C) SAVED ALL", "INDOUBT(YES) CURMSGS(10)").await;
        if resolves_by_hand {
            pair.east.mqsc("QM1", "DEFINE QLOCAL(OTHER) USAGE(XMITQ)").await;
            assert_contains(&refusal(&pair.east, "MOVE QLOCAL(C.X) TOQLOCAL(OTHER)").await, "channel C is in doubt");
            let rival =
                format!("DEFINE CHANNEL(RIVAL) CHLTYPE(SDR) XMITQ(C.X) CONNAME('{address}')\nSTART CHANNEL(RIVAL)");
            pair.east.mqsc("QM1", &rival).await;
            pair.east.logged("channel C is in doubt about messages on C.X").await;
            pair.east.mqsc("QM1", "DELETE CHANNEL(RIVAL)").await;
            assert_contains(&refusal(&pair.east, "RESOLVE CHANNEL(C)").await, "ACTION");
            assert_contains(&pair.east.mqsc("QM2", "RESOLVE CHANNEL(C) ACTION(COMMIT)").await, "the 10 messages");
        } else {
            pair.east.kill(Process::Redis).await;
        }
        pair.east.mqsc("QM1", &format!("{}\nSTART CHANNEL(C)", aim(&address_of(&pair.west)))).await;
        status(&pair.east, "C", &format!("STATUS(RUNNING) LSTSEQNO({})", pair.sent)).await;
        pair.check().await;
    }

    // Nothing restarts the member that runs it.
    pair.load().await;
    pair.east.mqsc("QM2", "START CHANNEL(C)").await;
    pair.check().await;
    status(&pair.east, "C", "QMNAME(QM2)").await;
    pair.east.up.pid.freeze();
    pair.east.pid("QM2").signal(Signal::SIGKILL);
    status(&pair.east, "C", "QMNAME(QM1) STATUS(RUNNING)").await;

    pair.east.kill_all().await;
    pair.east.start_again().await;
    put(&pair.east, "C", numbered(pair.sent..pair.sent + 10)).await;
    pair.sent += 10;
    pair.check().await;
}

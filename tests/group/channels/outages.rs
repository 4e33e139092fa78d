//! What channels do while a member or Postgres is away.

use nix::sys::signal::Signal;
use qclient::{Get, Od, OpenOptions};

use super::commands::inactive;
use super::{conname, depth, link, persistent, put, put_with, refusal, status, texts};
use crate::harness::{Group, Process, Running, TIMEOUT, assert_contains};

async fn start_qm2(group: &Group) -> Running {
    let member = group.qsg(["start", "QM2"]).spawn();
    member.ready().await;
    member
}

/// A FIXSHARED channel, and a private queue that another member puts to.
#[tokio::test]
async fn what_is_a_members_own_waits_for_it() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "FIXED", "", "").await;
    link(east, west, "LOOSE", "", "").await;
    let commands = "DEFINE QLOCAL(OWN) QSGDISP(QMGR)\nSTART CHANNEL(FIXED) CHLDISP(FIXSHARED)\nSTART CHANNEL(LOOSE)";
    east.mqsc("QM2", commands).await;
    for name in ["FIXED", "LOOSE"] {
        status(east, name, "QMNAME(QM2) CHLDISP(SHARED) STATUS(RUNNING)").await;
    }
    east.qsg(["stop", "QM2"]).ok().await;
    put(east, "FIXED", ["for later"]).await;
    put_with(east, Od { object_q_mgr_name: "QM2".into(), ..Od::queue("OWN") }, persistent(), ["while down"]).await;
    // By the time that QM1 has taken one channel over, it would have taken both.
    status(east, "LOOSE", "QMNAME(QM1) STATUS(RUNNING)").await;
    inactive(east, "FIXED").await;
    depth(east, "FIXED.X", 1).await;

    let mut member = start_qm2(east).await;
    assert_eq!(texts(west, "FIXED", 1).await, ["for later"]);
    status(east, "FIXED", "QMNAME(QM2) BATCHES(1)").await;
    let mut owner = east.connect("QM2").await;
    let queue = owner.open("OWN", OpenOptions::INPUT_SHARED).await.unwrap();
    assert_eq!(owner.get(&queue, Get::new().wait(TIMEOUT)).await.unwrap().body, "while down");
    owner.disconnect().await.unwrap();
    east.qsg(["stop", "QM2"]).ok().await;
    member.finish().await;
}

#[tokio::test]
async fn a_new_member_has_a_stopped_receiver_stopped() {
    let (east, west) = &super::two_groups().await;
    east.qsg(["stop", "QM2"]).ok().await;
    east.qsg(["member", "remove", "QM2", "--purge"]).ok().await;
    link(west, east, "SHUT", "", "").await;
    let address = conname(east.config.members[1].group_listen);
    west.mqsc("QM1", &format!("ALTER CHANNEL(SHUT) CHLTYPE(SDR) CONNAME('{address}')")).await;
    east.mqsc("QM1", "STOP CHANNEL(SHUT)").await;

    let _qm2 = start_qm2(east).await;
    assert_contains(&refusal(west, "PING CHANNEL(SHUT)").await, "has its channel stopped");
    east.mqsc("QM1", "START CHANNEL(SHUT)").await;
    west.mqsc("QM1", "PING CHANNEL(SHUT)").await;
}

/// It leaves both groups without Postgres.
#[tokio::test]
async fn a_running_channel_needs_no_postgres() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "STEADY", "", "").await;
    east.mqsc("QM1", "START CHANNEL(STEADY)").await;
    let carry = async |body: &str| {
        put(east, "STEADY", [body]).await;
        assert_eq!(texts(west, "STEADY", 1).await, [body]);
    };
    carry("before").await;
    for group in [east, west] {
        group.up.pid.freeze();
        let postgres = group.pid(Process::Postgres);
        postgres.signal(Signal::SIGQUIT);
        postgres.ended().await;
    }
    for group in [east, west] {
        group.logged("queues in use keep working").await;
    }
    // The second batch begins only once the sender has committed the first.
    carry("first").await;
    carry("second").await;
}

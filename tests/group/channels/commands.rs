//! Starting, stopping and mending channels.

use qclient::PutOptions;

use super::{address_of, depth, link, persistent, put, refusal, shows, status, texts};
use crate::harness::{Group, assert_contains, eventually};

pub async fn inactive(group: &Group, channel: &str) {
    let command = format!("DISPLAY CHSTATUS({channel})");
    eventually("the channel is inactive", async || group.try_mqsc("QM1", &command).await.objects().is_empty()).await;
}

#[tokio::test]
async fn a_trigger_starts_a_channel_and_idleness_ends_it() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "LAZY", "DISCINT(1)", "").await;
    east.mqsc("QM1", "ALTER QLOCAL(LAZY.X) TRIGGER TRIGDATA(LAZY) INITQ(SYSTEM.CHANNEL.INITQ)").await;
    put(east, "LAZY", ["wake"]).await;
    assert_eq!(texts(west, "LAZY", 1).await, ["wake"]);
    inactive(east, "LAZY").await;
    inactive(west, "LAZY").await;
    put(east, "LAZY", ["again"]).await;
    assert_eq!(texts(west, "LAZY", 1).await, ["again"]);
    shows(east, "DISPLAY CHSTATUS(LAZY) SAVED ALL", "LSTSEQNO(2) INDOUBT(NO) RQMNAME(WEST)").await;
}

#[tokio::test]
async fn a_channel_is_stopped_pinged_and_reset() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "OPS", "", "").await;
    assert_contains(&east.mqsc("QM1", "PING CHANNEL(OPS) DATALEN(32768)").await, "WEST has answered");
    assert_contains(&refusal(west, "PING CHANNEL(OPS)").await, "only a sender");
    east.mqsc("QM1", "START CHANNEL(OPS)").await;
    status(east, "OPS", "STATUS(RUNNING)").await;
    assert_contains(&east.mqsc("QM1", "RESOLVE CHANNEL(OPS) ACTION(COMMIT)").await, "not in doubt");

    west.mqsc("QM1", "STOP CHANNEL(OPS)").await;
    status(west, "OPS", "STATUS(STOPPED)").await;
    status(east, "OPS", "STATUS(RETRYING)").await;
    assert_contains(&refusal(east, "PING CHANNEL(OPS)").await, "has its channel stopped");
    put(east, "OPS", ["held"]).await;
    west.mqsc("QM1", "RESET CHANNEL(OPS) SEQNUM(5)\nSTART CHANNEL(OPS)").await;
    east.logged("its next sequence number is 1, and the other end expects 5").await;

    east.mqsc("QM2", "STOP CHANNEL(OPS)\nRESET CHANNEL(OPS) SEQNUM(40)").await;
    status(east, "OPS", "STATUS(STOPPED)").await;
    shows(east, "DISPLAY CHANNEL(OPS)", "RESETSEQ(40)").await;
    depth(east, "OPS.X", 1).await;
    east.mqsc("QM2", "START CHANNEL(OPS)").await;
    assert_eq!(texts(west, "OPS", 1).await, ["held"]);
    status(west, "OPS", "LSTSEQNO(40)").await;
    shows(east, "DISPLAY CHANNEL(OPS)", "RESETSEQ(NO)").await;
}

#[tokio::test]
async fn retries_run_out() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "WRAP", "SHORTTMR(0) SHORTRTY(1) LONGTMR(0) LONGRTY(1)", "SEQWRAP(100)").await;
    east.mqsc("QM1", "START CHANNEL(WRAP)").await;
    status(east, "WRAP", "STATUS(STOPPED)").await;
    east.logged("channel WRAP has used up its retries").await;
    let log = east.log();
    assert_eq!(
        log.lines().filter(|line| line.contains("WRAP has ended") && line.contains("another SEQWRAP")).count(),
        3
    );

    east.mqsc("QM1", "ALTER CHANNEL(WRAP) CHLTYPE(SDR) MSGEXIT('audit')").await;
    assert_contains(&refusal(east, "START CHANNEL(WRAP)").await, "exits are not run");
    east.mqsc("QM1", "ALTER CHANNEL(WRAP) CHLTYPE(SDR) MSGEXIT(' ') XMITQ(PLAIN)").await;
    assert_contains(&refusal(east, "START CHANNEL(WRAP)").await, "PLAIN is no transmission queue");
}

#[tokio::test]
async fn a_requester_has_messages_sent_to_it() {
    let (east, west) = &super::two_groups().await;
    for (name, kind) in [("PULL", "SVR".to_owned()), ("CALL", format!("SDR) CONNAME('{}'", address_of(west)))] {
        let sending = format!(
            "DEFINE QLOCAL({name}.X) USAGE(XMITQ)
             DEFINE QREMOTE({name}) RNAME(DEV.QUEUE.2) RQMNAME(WEST) XMITQ({name}.X)
             DEFINE CHANNEL({name}) XMITQ({name}.X) CHLTYPE({kind})"
        );
        east.mqsc("QM1", &sending).await;
        put(east, name, [name]).await;
        let address = address_of(east);
        west.mqsc("QM1", &format!("DEFINE CHANNEL({name}) CHLTYPE(RQSTR) CONNAME('{address}')\nSTART CHANNEL({name})"))
            .await;
        assert_eq!(texts(west, "DEV.QUEUE.2", 1).await, [name]);
    }
}

#[tokio::test]
async fn a_stop_that_names_another_end_changes_nothing() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "SOME", "", "").await;
    east.mqsc("QM1", "START CHANNEL(SOME)").await;
    status(east, "SOME", "STATUS(RUNNING)").await;
    east.mqsc("QM1", "STOP CHANNEL(SOME) QMNAME(NORTH)\nSTOP CHANNEL(SOME) CONNAME('127.0.0.9')").await;
    put(east, "SOME", ["still running"]).await;
    assert_eq!(texts(west, "SOME", 1).await, ["still running"]);
    east.mqsc("QM2", "STOP CHANNEL(SOME) QMNAME(WEST)").await;
    inactive(east, "SOME").await;

    west.mqsc("QM1", "STOP CHANNEL(SOME)\nSTOP CHANNEL(SOME) QMNAME(NORTH)").await;
    assert_contains(&refusal(east, "PING CHANNEL(SOME)").await, "has its channel stopped");
}

#[tokio::test]
async fn a_channel_is_not_stopped_while_it_is_stopping() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "HELD", "", "MRRTY(999999)").await;
    west.mqsc("QM1", "ALTER QLOCAL(HELD) PUT(DISABLED)").await;
    put(east, "HELD", ["held"]).await;
    for member in ["QM1", "QM2"] {
        east.mqsc(member, "START CHANNEL(HELD)").await;
        status(east, "HELD", &format!("QMNAME({member}) STATUS(RUNNING) SUBSTATE(ENDBATCH) INDOUBT(YES)")).await;
        east.mqsc("QM1", "STOP CHANNEL(HELD)").await;
        let shown = east.try_mqsc("QM1", "DISPLAY CHSTATUS(HELD)").await;
        assert!(shown.objects().len() <= 1, "{shown}");
        east.mqsc("QM1", "STOP CHANNEL(HELD) MODE(FORCE)").await;
        status(east, "HELD", "STATUS(STOPPED)").await;
    }
    west.mqsc("QM1", "STOP CHANNEL(HELD)").await;
}

#[tokio::test]
async fn each_members_doubt_takes_its_own_verdict() {
    let (east, west) = &super::two_groups().await;
    west.mqsc("QM1", "DEFINE QLOCAL(TWO) PUT(DISABLED)\nDEFINE CHANNEL(TWO) CHLTYPE(RCVR) MRRTY(999999)").await;
    let sender = format!("DEFINE CHANNEL(TWO) CHLTYPE(SDR) XMITQ(TWO.X) CONNAME('{}')", address_of(west));
    east.mqsc("QM1", &format!("{sender}\nDEFINE QREMOTE(TWO) RNAME(TWO) RQMNAME(WEST) XMITQ(TWO.X)")).await;
    for member in ["QM1", "QM2"] {
        east.mqsc(member, "DEFINE QLOCAL(TWO.X) USAGE(XMITQ) QSGDISP(QMGR)").await;
        east.connect(member).await.put1("TWO", persistent(), PutOptions::NO_SYNCPOINT, member).await.unwrap();
    }
    east.mqsc("QM1", "START CHANNEL(TWO)").await;
    for member in ["QM1", "QM2"] {
        status(east, "TWO", &format!("QMNAME({member}) CHLDISP(PRIVATE) INDOUBT(YES)")).await;
    }
    east.mqsc("QM1", "STOP CHANNEL(TWO) MODE(FORCE)").await;
    // A paused receiver could still commit its batch.
    west.mqsc("QM1", "STOP CHANNEL(TWO)").await;
    status(west, "TWO", "STATUS(STOPPED)").await;
    assert_contains(&refusal(east, "RESOLVE CHANNEL(TWO) ACTION(COMMIT)").await, "several members");
    assert_contains(&east.mqsc("QM1", "RESOLVE CHANNEL(TWO) ACTION(COMMIT) CMDSCOPE(QM2)").await, "are removed");
    assert_contains(&east.mqsc("QM1", "RESOLVE CHANNEL(TWO) ACTION(BACKOUT)").await, "sent again");

    west.mqsc("QM1", "ALTER QLOCAL(TWO) PUT(ENABLED)\nSTART CHANNEL(TWO)").await;
    east.mqsc("QM1", "START CHANNEL(TWO)").await;
    assert_eq!(texts(west, "TWO", 1).await, ["QM1"]);
    east.mqsc("QM1", "STOP CHANNEL(TWO)").await;
    west.mqsc("QM1", "STOP CHANNEL(TWO)").await;
}

#[tokio::test]
async fn a_depth_trigger_waits_for_enough_messages() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "DEEP", "", "").await;
    put(east, "DEEP", ["one", "two"]).await;
    east.mqsc("QM1", "ALTER QLOCAL(DEEP.X) TRIGGER TRIGTYPE(DEPTH) TRIGDPTH(3) INITQ(SYSTEM.CHANNEL.INITQ)").await;
    depth(east, "DEEP.X", 2).await;
    inactive(east, "DEEP").await;
    put(east, "DEEP", ["three"]).await;
    assert_eq!(texts(west, "DEEP", 3).await, ["one", "two", "three"]);
    status(east, "DEEP", "MSGS(3) BATCHES(1)").await;
}

/// QM1 must be the oldest member, so that it runs the channel under both dispositions.
#[tokio::test]
async fn a_retrying_channel_takes_the_disposition_of_its_new_queue() {
    let (east, west) = &super::two_groups().await;
    east.qsg(["stop", "QM2"]).ok().await;
    link(east, west, "MOVED", "", "").await;
    west.mqsc("QM1", "STOP CHANNEL(MOVED)").await;
    let definitions = "ALTER QLOCAL(MOVED.X) TRIGGER
        DEFINE QLOCAL(MOVED.OWN.X) USAGE(XMITQ) QSGDISP(QMGR) TRIGGER
        DEFINE QREMOTE(MOVED.OWN) RNAME(MOVED) RQMNAME(WEST) XMITQ(MOVED.OWN.X)";
    east.mqsc("QM1", definitions).await;
    put(east, "MOVED", ["shared"]).await;
    put(east, "MOVED.OWN", ["private"]).await;
    status(east, "MOVED", "QMNAME(QM1) CHLDISP(SHARED) STATUS(RETRYING)").await;

    east.mqsc("QM1", "ALTER CHANNEL(MOVED) CHLTYPE(SDR) XMITQ(MOVED.OWN.X)").await;
    status(east, "MOVED", "QMNAME(QM1) CHLDISP(PRIVATE)").await;
    west.mqsc("QM1", "START CHANNEL(MOVED)").await;
    assert_eq!(texts(west, "MOVED", 1).await, ["private"]);
    status(west, "MOVED", "RQMNAME(QM1)").await;
}

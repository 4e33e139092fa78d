//! What becomes of the messages that a channel carries.

use mqwire::DeadLetter;
use qclient::constants::{feedback, format, msg_flags, msg_type, report};
use qclient::{CorrelId, Md, MsgId, Od, PutOptions};

use super::{address_of, depth, link, numbered, persistent, put, put_with, status, take, texts};
use crate::harness::Group;

const DEAD: &str = "DEV.DEAD.LETTER.QUEUE";

#[tokio::test]
async fn messages_arrive_whole_and_in_order() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "BULK", "BATCHSZ(50) SEQWRAP(100) COMPMSG(ZLIBFAST,RLE)", "BATCHSZ(20) SEQWRAP(100) COMPMSG(ANY)")
        .await;
    put(east, "BULK", numbered(0..130)).await;
    east.mqsc("QM2", "START CHANNEL(BULK)").await;
    assert_eq!(texts(west, "BULK", 130).await, numbered(0..130));
    let both = "STATUS(RUNNING) CHLDISP(SHARED) MSGS(130) BATCHES(7) BATCHSZ(20) LSTSEQNO(30) INDOUBT(NO)";
    status(east, "BULK", &format!("{both} CHLTYPE(SDR) QMNAME(QM2) RQMNAME(WEST) XMITQ(BULK.X)")).await;
    status(west, "BULK", &format!("{both} CHLTYPE(RCVR) RQMNAME(EAST)")).await;

    let large = "0123456789".repeat(300_000);
    let md =
        Md { msg_id: MsgId([7; 24]), priority: 3, ccsid: 819, msg_flags: msg_flags::LAST_MSG_IN_GROUP, ..persistent() };
    put_with(east, Od::queue("BULK"), md, [large.clone()]).await;
    let got = take(west, "BULK", 1).await.remove(0);
    assert!(got.body == large && !got.md.group_id.is_none());
    assert_eq!(
        (got.md.msg_id, got.md.priority, got.md.ccsid, &*got.md.reply_to_q_mgr),
        (MsgId([7; 24]), 3, 819, "QM1")
    );
    let sent: usize = status(east, "BULK", "MSGS(131)").await.text("BYTSSENT").unwrap().parse().unwrap();
    assert!(sent < large.len() / 10, "{sent}");

    // A fast message does not wait for its batch, which BATCHINT keeps open.
    link(east, west, "SLOW", "BATCHINT(600000) BATCHSZ(3) COMPHDR(SYSTEM)", "COMPHDR(SYSTEM)").await;
    east.mqsc("QM1", "START CHANNEL(SLOW)").await;
    put(east, "SLOW", ["kept"]).await;
    put_with(east, Od::queue("SLOW"), Md::default(), ["fast"]).await;
    assert_eq!(texts(west, "SLOW", 1).await, ["fast"]);
    status(west, "SLOW", "CURMSGS(2) BATCHES(0)").await;
    put(east, "SLOW", ["last"]).await;
    assert_eq!(texts(west, "SLOW", 2).await, ["kept", "last"]);

    link(east, west, "EVEN", "BATCHINT(600000) BATCHSZ(2)", "NPMSPEED(NORMAL)").await;
    put(east, "EVEN", ["kept"]).await;
    put_with(east, Od::queue("EVEN"), Md::default(), ["in turn"]).await;
    east.mqsc("QM1", "START CHANNEL(EVEN)").await;
    assert_eq!(texts(west, "EVEN", 2).await, ["kept", "in turn"]);
}

#[tokio::test]
async fn heartbeats_find_an_end_that_hangs() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "BEAT", "HBINT(1)", "HBINT(1)").await;
    east.mqsc("QM1", "START CHANNEL(BEAT)").await;
    status(east, "BEAT", "STATUS(RUNNING)").await;
    west.pause("QM1");
    east.logged("channel BEAT has ended: the other end has been silent").await;
    west.resume("QM1");
    west.serving("QM1").await;
    put(east, "BEAT", ["after"]).await;
    assert_eq!(texts(west, "BEAT", 1).await, ["after"]);
}

#[tokio::test]
async fn replies_and_reports_find_their_way_back() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "BULK", "", "").await;
    east.mqsc("QM2", "START CHANNEL(BULK)").await;
    // Both groups have a QM1, so the requests name EAST.
    let back = format!(
        "DEFINE QLOCAL(EAST) USAGE(XMITQ)
         DEFINE CHANNEL(BACK) CHLTYPE(SDR) XMITQ(EAST) CONNAME('{}')
         START CHANNEL(BACK)",
        address_of(east)
    );
    east.mqsc("QM1", "DEFINE CHANNEL(BACK) CHLTYPE(RCVR)\nDEFINE QLOCAL(REPLIES)\nDEFINE QREMOTE(WEST) XMITQ(BULK.X)")
        .await;
    west.mqsc("QM1", &back).await;
    let asking = |report| Md {
        report,
        reply_to_q: "REPLIES".into(),
        reply_to_q_mgr: "EAST".into(),
        msg_id: MsgId([9; 24]),
        ..persistent()
    };
    let in_west = |queue: &str| Od { object_q_mgr_name: "WEST".into(), ..Od::queue(queue) };
    let next_report = async || {
        let md = take(east, "REPLIES", 1).await.remove(0).md;
        assert_eq!((md.msg_type, md.correl_id), (msg_type::REPORT, CorrelId([9; 24])));
        md.feedback
    };

    put_with(east, Od::queue("BULK"), asking(report::COA | report::COD), ["tell me"]).await;
    assert_eq!(next_report().await, feedback::COA);
    take(west, "BULK", 1).await;
    assert_eq!(next_report().await, feedback::COD);
    put_with(east, in_west("ABSENT"), asking(report::EXCEPTION | report::DISCARD_MSG), ["lost"]).await;
    assert_eq!(next_report().await, 2085);
    link(east, west, "IDLE", "", "").await;
    put_with(east, Od::queue("IDLE"), Md { expiry: 1, ..asking(report::EXPIRATION) }, ["late"]).await;
    assert_eq!(next_report().await, feedback::EXPIRATION);

    let command = Md { format: format::STRING.into(), ..asking(report::NONE) };
    put_with(east, in_west("SYSTEM.COMMAND.INPUT"), command, ["DISPLAY QMGR QSGNAME"]).await;
    assert!(texts(east, "REPLIES", 3).await[1].contains("QSGNAME(WEST)"));
}

/// The reason, the destination and the body of the next dead letter.
pub async fn dead_letter(group: &Group) -> (i32, String, usize) {
    let mut message = take(group, DEAD, 1).await.remove(0);
    let (header, body) = DeadLetter::split(&mut message.md, &message.body).unwrap();
    (header.reason.0, header.queue, body.len())
}

#[tokio::test]
async fn what_cannot_be_delivered_is_dead_lettered() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "FULL", "", "MAXMSGL(1000) MRRTY(999999) MRTMR(20)").await;
    west.mqsc("QM1", "ALTER QLOCAL(FULL) MAXDEPTH(1)").await;
    east.mqsc("QM1", "START CHANNEL(FULL)\nDEFINE QREMOTE(ASTRAY) RNAME(ABSENT) RQMNAME(WEST) XMITQ(FULL.X)").await;
    put(east, "FULL", [vec![0; 1000]]).await;
    assert_eq!(dead_letter(east).await, (2218, "FULL".into(), 1000));
    put(east, "FULL.X", ["no header"]).await;
    assert_eq!(dead_letter(east).await, (271, "FULL.X".into(), 9));
    // The put takes in one MQMDE and the sender another, and each says that one more follows.
    let ints = |numbers: [i32; 4]| numbers.map(i32::to_le_bytes).concat();
    let mde = [b"MDE ".to_vec(), ints([2, 72, 0x222, 1208]), b"MQHMDE  ".to_vec(), vec![0; 28], ints([1, 0, 0, -1])];
    let md = Md { format: format::MD_EXTENSION.into(), ccsid: 1208, ..persistent() };
    let (unchecked, body) = (PutOptions::SET_ALL_CONTEXT, [mde.concat(), mde.concat(), b"junk".to_vec()].concat());
    east.connect("QM1").await.put1("FULL", md, unchecked, body).await.unwrap();
    assert_eq!(dead_letter(east).await, (271, "FULL".into(), 4));
    put(east, "ASTRAY", ["astray"]).await;
    assert_eq!(dead_letter(west).await, (2085, "ABSENT".into(), 6));

    put(east, "FULL", ["first"]).await;
    depth(west, "FULL", 1).await;
    put(east, "FULL", ["second"]).await;
    status(west, "FULL", "STATUS(PAUSED)").await;
    assert_eq!([texts(west, "FULL", 1).await, texts(west, "FULL", 1).await], [["first"], ["second"]]);
}

#[tokio::test]
async fn a_message_that_cannot_be_stored_holds_up_only_those_behind_it() {
    let (east, west) = &super::two_groups().await;
    link(east, west, "STUCK", "SHORTTMR(3600)", "USEDLQ(NO)").await;
    west.mqsc("QM1", "ALTER QLOCAL(STUCK) MAXMSGL(6)").await;
    put(east, "STUCK", ["one", "two", "too long", "four"]).await;
    east.mqsc("QM1", "START CHANNEL(STUCK)").await;
    status(east, "STUCK", "STATUS(RETRYING) SHORTRTS(9) INDOUBT(NO) LSTSEQNO(2)").await;
    depth(west, "STUCK", 2).await;

    west.mqsc("QM1", "ALTER QLOCAL(STUCK) MAXMSGL(100)").await;
    east.mqsc("QM1", "START CHANNEL(STUCK)").await;
    assert_eq!(texts(west, "STUCK", 4).await, ["one", "two", "too long", "four"]);
    depth(west, DEAD, 0).await;
}

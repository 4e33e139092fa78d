//! Reports of arrival, delivery and expiry.

use std::time::Duration;

use bytes::Bytes;
use mqwire::DeadLetter;
use qclient::constants::{appl_type, feedback, format, msg_type, persistence, report};
use qclient::{CorrelId, Get, GetOptions, Md, Message, MsgId, PutOptions, Reason};

use super::queue::{Queue, patterned, refused, with};
use crate::harness::{Group, TIMEOUT};

async fn start() -> (Group, Queue, Queue) {
    let group = Group::start().await;
    let (queue, _) = Queue::pair(&group, "ORDERS", "").await;
    let (_, reports) = Queue::pair(&group, "REPORTS", "").await;
    (group, queue, reports)
}

fn asking(report: i32) -> Md {
    Md { report, reply_to_q: "REPORTS".into(), ..Md::default() }
}

async fn feedbacks(reports: &mut Queue) -> Vec<i32> {
    reports.all(Get::new()).await.iter().map(|report| report.md.feedback).collect()
}

#[tokio::test]
async fn a_report_describes_its_message() {
    let (_, queue, reports) = &mut start().await;
    let md = Md { priority: 7, persistence: persistence::PERSISTENT, expiry: 9000, ..asking(report::COA) };
    let sent = queue.put_md(Md { format: format::STRING.into(), ..md.clone() }, "order").await.unwrap().md;
    let Message { md: got, body, .. } = reports.get(Get::new()).await.unwrap();
    assert_eq!((got.msg_type, got.feedback, got.report, got.expiry), (msg_type::REPORT, feedback::COA, 0, -1));
    assert_eq!((got.priority, got.persistence, &*got.format, got.original_length), (7, 1, "MQSTR", 5));
    assert_eq!((got.correl_id.0, &got.user_identifier, body.len()), (sent.msg_id.0, &sent.user_identifier, 0));
    assert_eq!((got.put_appl_type, &*got.put_appl_name, &*got.reply_to_q), (appl_type::QMGR, "QM1", ""));
    assert!(![MsgId::NONE, sent.msg_id].contains(&got.msg_id));

    let passing = report::PASS_MSG_ID | report::PASS_CORREL_ID | report::PASS_DISCARD_AND_EXPIRY | report::DISCARD_MSG;
    let md = Md { report: report::COA | passing, correl_id: CorrelId([7; 24]), ..md };
    let sent = queue.put_md(md, "").await.unwrap().md;
    let got = reports.get(Get::new()).await.unwrap().md;
    assert_eq!((got.msg_id, got.correl_id, got.report), (sent.msg_id, sent.correl_id, report::DISCARD_MSG));
    assert!((1..=9000).contains(&got.expiry), "{got:?}");
    queue.drain().await;
    assert_eq!(feedbacks(reports).await, [0; 0]);
}

#[tokio::test]
async fn a_report_has_the_data_that_was_asked_for() {
    let (_, queue, reports) = &mut start().await;
    let data = patterned(1, 100_000);
    queue.put_md(asking(report::COA_WITH_DATA | report::COD_WITH_FULL_DATA), data.clone()).await.unwrap();
    assert_eq!(reports.body(Get::new()).await, data.slice(..100));
    queue.get(with(GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(1)).await.unwrap();
    assert_eq!(reports.body(Get::new()).await, data);

    let numbers = |values: &[i32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let header = [&b"RFH "[..], &numbers(&[2, 36, 0x222, 1208]), b"MQSTR   ", &numbers(&[0, 1208])].concat();
    let body = Bytes::from([&header[..], &[b'x'; 200]].concat());
    queue
        .put_md(Md { format: format::RF_HEADER_2.into(), ..asking(report::COD_WITH_DATA) }, body.clone())
        .await
        .unwrap();
    queue.get(with(GetOptions::NO_PROPERTIES)).await.unwrap();
    assert_eq!(reports.body(Get::new()).await, body.slice(..136));
}

#[tokio::test]
async fn a_report_shares_the_unit_of_work() {
    let (_, queue, reports) = &mut start().await;
    let md = asking(report::COA | report::COD);
    queue.try_put(md.clone(), PutOptions::SYNCPOINT, "").await.unwrap();
    assert_eq!(feedbacks(reports).await, [0; 0]);
    queue.back_out().await;
    queue.try_put(md, PutOptions::SYNCPOINT, "").await.unwrap();
    queue.commit().await;
    assert_eq!(feedbacks(reports).await, [feedback::COA]);
    queue.get(Get::new().syncpoint()).await.unwrap();
    queue.back_out().await;
    queue.get(Get::new().syncpoint()).await.unwrap();
    assert_eq!(feedbacks(reports).await, [0; 0]);
    queue.commit().await;
    assert_eq!(feedbacks(reports).await, [feedback::COD]);
}

#[tokio::test]
async fn only_a_get_that_removes_is_a_delivery() {
    let (_, queue, reports) = &mut start().await;
    queue.put_md(asking(report::COD | report::EXCEPTION), "long").await.unwrap();
    queue.get(with(GetOptions::BROWSE_FIRST | GetOptions::LOCK)).await.unwrap();
    queue.get(Get::new().buffer_length(1)).await.unwrap();
    assert_eq!(feedbacks(reports).await, [0; 0]);
    queue.get(with(GetOptions::MSG_UNDER_CURSOR)).await.unwrap();
    assert_eq!(feedbacks(reports).await, [feedback::COD]);

    let mut astray = asking(report::COA | report::COD);
    let dead_letter = mqwire::DeadLetter::default().wrap(&mut astray, b"");
    queue.put_md(astray, dead_letter).await.unwrap();
    queue.get(Get::new()).await.unwrap();
    assert_eq!(feedbacks(reports).await, [0; 0]);
}

#[tokio::test]
async fn expiry_is_reported_once() {
    let (_, queue, reports) = &mut start().await;
    let options = report::EXPIRATION_WITH_FULL_DATA | report::COD | report::PASS_DISCARD_AND_EXPIRY;
    let md = Md { expiry: 1, persistence: persistence::PERSISTENT, ..asking(options) };
    // Nobody looks at the queue, so the members find these by themselves.
    let bodies = [patterned(2, 10), patterned(3, 100_000)];
    for body in &bodies {
        queue.put_md(md.clone(), body.clone()).await.unwrap();
        let got = reports.get(Get::new().wait(TIMEOUT)).await.unwrap();
        assert_eq!((got.md.feedback, &got.body), (feedback::EXPIRATION, body));
        assert!((1..=600).contains(&got.md.expiry), "{:?}", got.md);
    }
    // A get meets these first, or races the members for them.
    for _ in 0..20 {
        queue.put_md(md.clone(), "late").await.unwrap();
    }
    tokio::time::sleep(Duration::from_millis(110)).await;
    refused(queue.get(Get::new()).await, 2033);
    for _ in 0..20 {
        assert_eq!(reports.body(Get::new().wait(TIMEOUT)).await, "late");
    }
    assert_eq!((queue.depth().await, reports.depth().await), (0, 0));
}

#[tokio::test]
async fn a_report_reaches_a_private_queue() {
    let (group, queue, _) = &mut start().await;
    group.mqsc("QM3", "DEFINE QLOCAL(OWN) QSGDISP(QMGR)\nDEFINE QALIAS(OWN.ALIAS) TARGET(OWN) QSGDISP(QMGR)").await;
    let md = Md { reply_to_q: "OWN.ALIAS".into(), reply_to_q_mgr: "QM3".into(), ..asking(report::COD) };
    queue.put_md(md, "").await.unwrap();
    queue.drain().await;
    assert_eq!(feedbacks(&mut Queue::open(group, "QM3", "OWN").await).await, [feedback::COD]);
}

#[tokio::test]
async fn a_refused_report_is_a_dead_letter() {
    let (group, queue, _) = &mut start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(FULL) MAXDEPTH(0)\nDEFINE QLOCAL(SHUT) PUT(DISABLED)").await;
    let mut dead = Queue::open(group, "QM2", "DEV.DEAD.LETTER.QUEUE").await;
    let to = |name: &str, options| Md { reply_to_q: name.into(), ..asking(report::COA_WITH_DATA | options) };
    for (name, reason) in [("FULL", 2053), ("SHUT", 2051), ("MISSING", 2085), ("SYSTEM.COMMAND.INPUT", 2057)] {
        // The message's own disposition is the report's only if it is passed on.
        queue.put_md(to(name, report::DISCARD_MSG), "data").await.unwrap();
        let Message { mut md, body, .. } = dead.get(Get::new()).await.unwrap();
        let (header, data) = DeadLetter::split(&mut md, &body).unwrap();
        assert_eq!((header.reason, &*header.queue, &*header.queue_manager), (Reason(reason), name, "QM1"));
        assert_eq!((md.feedback, &data[..]), (feedback::COA, &b"data"[..]));
    }
    queue.put_md(to("FULL", report::DISCARD_MSG | report::PASS_DISCARD_AND_EXPIRY), "data").await.unwrap();
    assert_eq!(dead.depth().await, 0);

    group.mqsc("QM1", "ALTER QMGR DEADQ(SHUT)").await;
    queue.put_md(to("FULL", 0), "data").await.unwrap();
    group.logged("for FULL is discarded").await;
    assert_eq!(queue.depth().await, 6);
}

#[tokio::test]
async fn bad_options_are_refused() {
    let (_, queue, _) = &mut start().await;
    for options in [report::COA_WITH_DATA - report::COA, report::COD_WITH_FULL_DATA - 0x1000, 0x4_0000] {
        refused(queue.put_md(asking(options), "").await, 2061);
    }
    for report in [report::COA, report::COD, report::EXPIRATION] {
        refused(queue.put_md(Md { report, ..Md::default() }, "").await, 2027);
    }
}

#[tokio::test]
async fn a_report_that_cannot_be_delivered_is_kept_in_a_group_without_dev_objects() {
    let group = Group::builder().members(1).config("group.dev_objects = false").start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(ORDERS)").await;
    let md = Md { report: qclient::constants::report::COA, reply_to_q: "ABSENT".into(), ..super::queue::persistent() };
    Queue::open(&group, "QM1", "ORDERS").await.put_md(md, "order").await.unwrap();
    assert_eq!(Queue::open(&group, "QM1", "SYSTEM.DEAD.LETTER.QUEUE").await.depth().await, 1);
}

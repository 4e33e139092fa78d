//! STREAMQ and CAPEXPRY.

use qclient::constants::{EXPIRY_UNLIMITED, report};
use qclient::{Get, Md, PutOptions, Sd};

use super::{Publisher, Subscriber};
use crate::harness::Group;
use crate::mqi::queue::{Queue, patterned, persistent, refused};

#[tokio::test]
async fn a_streaming_queue_gets_a_duplicate_as_strmqos_says() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(SECOND)\nDEFINE QLOCAL(COPIES) CFSTRUCT(SECOND) MAXDEPTH(1)").await;
    let mut copies = Queue::open(group, "QM3", "COPIES").await;
    let mut reports = Queue::open(group, "QM3", "DEV.QUEUE.1").await;
    let (mut source, mut reader) = Queue::pair(group, "SOURCE", "STREAMQ(COPIES) STRMQOS(BESTEF)").await;

    let md = Md { expiry: 6000, report: report::COA, reply_to_q: "DEV.QUEUE.1".into(), ..persistent() };
    let sent = source.put_md(md, "first").await.unwrap();
    source.put("no-room").await.unwrap();
    let copy = copies.get(Get::new()).await.unwrap();
    assert_eq!((copy.md.msg_id, copy.md.expiry, copy.md.report), (sent.md.msg_id, EXPIRY_UNLIMITED, 0));
    assert_eq!((reader.drain().await, copies.depth().await, reports.depth().await), ("first no-room".into(), 0, 1));

    group.mqsc("QM3", "ALTER QLOCAL(SOURCE) STRMQOS(MUSTDUP)").await;
    source.put_in_unit("undone").await.unwrap();
    source.back_out().await;
    source.put_in_unit("both").await.unwrap();
    refused(source.put_in_unit("neither").await, 2053);
    source.commit().await;
    refused(source.put_md(persistent(), "neither").await, 2053);
    assert_eq!([reader.drain().await, copies.drain().await], ["both"; 2]);
    assert_eq!(reader.depth().await, 0);

    let large = patterned(1, 300_000);
    source.put_md(persistent(), large.clone()).await.unwrap();
    assert!(reader.body(Get::new()).await == large && copies.body(Get::new()).await == large);
}

#[tokio::test]
async fn capexpry_shortens_a_life_to_the_lowest_limit_on_the_way() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "CAPPED", "CAPEXPRY(9000)").await;
    let definitions = "DEFINE QALIAS(LOWER) TARGET(CAPPED) CAPEXPRY(6000)
        DEFINE TOPIC(CAPPED) TOPICSTR('capped') CAPEXPRY(3000)";
    group.mqsc("QM1", definitions).await;
    let unlimited = EXPIRY_UNLIMITED;
    let cases = [("CAPPED", unlimited, 9000), ("CAPPED", 50_000, 9000), ("CAPPED", 2000, 2000), ("LOWER", 8000, 6000)];
    for (name, expiry, expected) in cases {
        queue.connection.put1(name, Md { expiry, ..Md::default() }, PutOptions::empty(), "").await.unwrap();
        let left = queue.get(Get::new()).await.unwrap().md.expiry;
        assert!((expected - 900..=expected).contains(&left), "{name} {expiry}: {left}");
    }
    let mut subscriber = Subscriber::new(group, "QM1", Sd::topic("capped/#")).await;
    Publisher::new(group, "QM2").await.publish("capped/below", "").await;
    let left = subscriber.all().await[0].md.expiry;
    assert!((2100..=3000).contains(&left), "{left}");
}

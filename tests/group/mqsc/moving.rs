//! MOVE QLOCAL, RESET QSTATS, and resizing a structure that is in use.

use std::time::Duration;

use mqwire::Pmo;
use mqwire::protocol::{Put, Spi, SpiVerb, Verb};
use qclient::{Get, Md, OpenOptions, PutOptions, Reason};

use super::{check, persistent, put};
use crate::harness::Group;
use crate::wire::peer::{CHANNEL, Peer};

#[tokio::test]
async fn messages_are_moved_and_counted() {
    let group = &Group::builder().members(2).start().await;
    let definitions =
        "DEFINE QLOCAL(A) QSGDISP(QMGR)\nDEFINE QLOCAL(A) QSGDISP(SHARED)\nDEFINE QLOCAL(IN) QSGDISP(QMGR)
        DEFINE QLOCAL(SMALL) MAXDEPTH(5)\nDEFINE QLOCAL(NARROW) MAXMSGL(100)\nDEFINE QLOCAL(OUT)";
    group.mqsc("QM2", definitions).await;
    let mut client = group.connect("QM2").await;
    let (queue, mut sent) = (client.open("IN", OpenOptions::OUTPUT).await.unwrap(), Vec::new());
    for number in 0..250 {
        let body = vec![number; if number == 120 { 100_000 } else { 10 }];
        let md = if number % 2 == 0 { persistent() } else { Md::default() };
        let md = client.put(&queue, md, PutOptions::SYNCPOINT, body.clone()).await.unwrap().md;
        sent.push((md.msg_id, md.put_time, i32::from(number % 2 == 0), body));
    }
    client.commit().await.unwrap();
    check(group, "QM2! MOVE QLOCAL(IN) TOQLOCAL(OUT)\n IS CURRENTLY IN USE").await;
    client.disconnect().await.unwrap();
    check(
        group,
        "QM2! MOVE QLOCAL(IN) TOQLOCAL(SMALL)
           MAXDEPTH(5)
         QM2! MOVE QLOCAL(IN) TOQLOCAL(IN)
           itself
         QM2! MOVE QLOCAL(IN) TOQLOCAL(NARROW)
           QSGDISP(SHARED): 120
           MAXMSGL(100)
         QM1> MOVE QLOCAL(NARROW) TOQLOCAL(OUT)
         QM2! MOVE QLOCAL(IN) TOQLOCAL(OUT)
           TYPE(ADD)
         QM1> MOVE QLOCAL(IN) TOQLOCAL(OUT) TYPE(ADD) CMDSCOPE(QM2)
         QM1> MOVE QLOCAL(OUT) TOQLOCAL(A)
         QM2> MOVE QLOCAL(A) QSGDISP(SHARED) TOQLOCAL(A)
           QSGDISP(QMGR): 250
         QM2> DELETE QLOCAL(A) QSGDISP(SHARED)
         QM1> RESET QSTATS(OU*)
           HIQDEPTH(250) MSGSIN(250)
         QM2> RESET QSTATS(OUT)
           HIQDEPTH(0) MSGSIN(0) MSGSOUT(0)",
    )
    .await;

    let mut client = group.connect("QM2").await;
    let queue = client.open("A", OpenOptions::INPUT_SHARED).await.unwrap();
    for expected in sent {
        let got = client.get(&queue, Get::new()).await.unwrap();
        assert_eq!((got.md.msg_id, got.md.put_time, got.md.persistence, got.body.to_vec()), expected);
    }
    assert_eq!(client.get(&queue, Get::new()).await.unwrap_err().reason(), Reason::NO_MSG_AVAILABLE);
    check(group, "QM1> RESET QSTATS(A) CMDSCOPE(QM2)\nMSGSOUT(250)").await;
}

#[tokio::test]
async fn delayed_messages_keep_their_places() {
    let group = &Group::builder().members(2).start().await;
    const DELAY_MS: i32 = 2000;
    group.mqsc("QM1", "DEFINE QLOCAL(EARLY)\nDEFINE QLOCAL(LATE)").await;
    let mut peer = Peer::connected(group, CHANNEL).await;
    let hobj = peer.open("EARLY").await;
    for number in 0..12 {
        let pmo = Pmo { delivery_delay_ms: if number % 3 == 2 { 0 } else { DELAY_MS }, ..Pmo::default() };
        let verb = SpiVerb::Put(Box::new(Put::new(Md::default(), pmo, vec![number].into())));
        peer.succeed(hobj, Verb::Spi(Box::new(Spi { version: 1, max_reply_length: 1024, verb }))).await;
    }
    peer.succeed(0, Verb::Disconnect).await;
    group.mqsc("QM1", "MOVE QLOCAL(EARLY) TOQLOCAL(LATE)").await;
    tokio::time::sleep(Duration::from_millis(DELAY_MS as u64)).await;

    let mut client = group.connect("QM2").await;
    let queue = client.open("LATE", OpenOptions::INPUT_SHARED).await.unwrap();
    for number in 0..12 {
        assert_eq!(client.get(&queue, Get::new()).await.unwrap().body[..], [number]);
    }
}

#[tokio::test]
async fn a_structure_in_use_is_resized() {
    let group = &Group::builder().members(2).start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(TIGHT) CFLEVEL(4) SIZE(64K)\nDEFINE QLOCAL(T) CFSTRUCT(TIGHT)").await;
    let one_more = || put(group, "QM2", "T", persistent(), 40_000);
    assert_eq!((one_more().await, one_more().await), (Ok(()), Err(Reason::STORAGE_MEDIUM_FULL)));
    check(group, "QM1> SETXCF START,ALTER,STRNAME=QSG1TIGHT,SIZE=1M\nQM2> DISPLAY CFSTATUS(TIGHT)\nSIZEMAX(1024)")
        .await;
    assert_eq!(one_more().await, Ok(()));
    check(group, "QM1> ALTER CFSTRUCT(TIGHT) SIZE(32)\nputs fail with 2192\nQM1> DIS QL(T) CURDEPTH\nCURDEPTH(2)")
        .await;
    assert_eq!(one_more().await, Err(Reason::STORAGE_MEDIUM_FULL));
}

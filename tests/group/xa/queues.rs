//! What messages that are in doubt mean for their queues and structures.

use qclient::{CloseOptions, Get, Md, OpenOptions, PutOptions, XaCode, XaFlags};

use super::{end, fill, moving, prepare, put, putting, returned, shown, start};
use crate::harness::{Group, assert_contains, eventually};
use crate::mqi::queue::{Queue, bodies, patterned, persistent, refused};

async fn with_a_tight_structure() -> Group {
    Group::builder().config("[[structure]]\nname = 'QSG1TIGHT'\nsize = '16K'").start().await
}

#[tokio::test]
async fn places_and_depth() {
    let group = &with_a_tight_structure().await;
    let (mut one, mut other) = Queue::pair(group, "PLACES", "MAXDEPTH(3)").await;
    fill(&mut one, "a b").await;
    let id = start(&mut one, "places").await;
    let first = one.get(Get::new().syncpoint()).await.unwrap().md;
    put(&mut one, "c").await;
    end(&mut one, &id).await;
    prepare(&mut one.connection, &id).await;
    other.put("d").await.unwrap();
    refused(other.put("over").await, 2053);
    assert_contains(&group.mqsc("QM3", "DISPLAY QSTATUS(PLACES) ALL").await, "UNCOM(YES)");

    other.connection.xa_rollback(&id).await.unwrap();
    assert_contains(&group.mqsc("QM3", "DISPLAY QSTATUS(PLACES) ALL").await, "UNCOM(NO)");
    assert_eq!(other.depth().await, 3);
    let messages = other.all(Get::new()).await;
    assert_eq!(bodies(&messages), "a b d");
    assert_eq!(messages[0].md, Md { backout_count: 1, ..first });
}

#[tokio::test]
async fn only_a_commit_counts_as_traffic() {
    let group = &with_a_tight_structure().await;
    let (mut one, mut other) = Queue::pair(group, "TRAFFIC", "MAXDEPTH(3)").await;
    fill(&mut one, "a").await;
    group.mqsc("QM1", "RESET QSTATS(TRAFFIC)").await;
    for count in [0, 1] {
        let id = moving(&mut one, "traffic", 1, "TRAFFIC").await;
        prepare(&mut one.connection, &id).await;
        let manager = &mut other.connection;
        if count == 1 { manager.xa_commit(&id).await } else { manager.xa_rollback(&id).await }.unwrap();
        let statistics = group.mqsc("QM1", "RESET QSTATS(TRAFFIC)").await;
        assert_contains(&statistics, &format!("MSGSIN({count})"));
        assert_contains(&statistics, &format!("MSGSOUT({count})"));
    }
}

#[tokio::test]
async fn a_branch_gets_its_own_puts() {
    let group = &with_a_tight_structure().await;
    let (mut one, mut other) = Queue::pair(group, "TAKEN", "DEFPSIST(YES)").await;
    for left in ["left", ""] {
        let id = start(&mut one, "own").await;
        put(&mut one, "taken").await;
        if !left.is_empty() {
            put(&mut one, left).await;
        }
        assert_eq!(one.body(Get::new().syncpoint()).await, "taken");
        end(&mut one, &id).await;
        prepare(&mut one.connection, &id).await;
        other.connection.xa_commit(&id).await.unwrap();
        assert_eq!(other.drain().await, left);
    }
}

#[tokio::test]
async fn no_limit_refuses_a_resolution() {
    let group = &with_a_tight_structure().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(TIGHT)").await;
    let (mut one, mut other) = Queue::pair(group, "TIGHT", "CFSTRUCT(TIGHT)").await;
    fill(&mut one, "old").await;
    let (undone, done) = (moving(&mut one, "undone", 1, "TIGHT").await, putting(&mut one, "new").await);
    let mut fillers = 0;
    while other.put("").await.is_ok() {
        fillers += 1;
    }
    for id in [&undone, &done] {
        prepare(&mut one.connection, id).await;
    }
    refused(other.put("").await, 2192);
    group.mqsc("QM1", "ALTER QLOCAL(TIGHT) PUT(DISABLED) MAXDEPTH(0) MAXMSGL(1)").await;
    other.connection.xa_commit(&done).await.unwrap();
    other.connection.xa_rollback(&undone).await.unwrap();
    assert_eq!(other.drain().await, format!("old new{}", " ".repeat(fillers)));
    assert_contains(&group.mqsc("QM1", "DISPLAY CFSTATUS(TIGHT)").await, "ENTSUSED(0)");
}

#[tokio::test]
async fn a_queue_in_doubt_stays() {
    let group = &with_a_tight_structure().await;
    group.mqsc("QM1", "DEFINE QLOCAL(GOT)\nDEFINE QLOCAL(PUT)").await;
    let mut from = Queue::open(group, "QM1", "GOT").await;
    fill(&mut from, "held").await;
    let id = moving(&mut from, "stays", 1, "PUT").await;
    prepare(&mut from.connection, &id).await;
    from.disconnect().await;
    for queue in ["GOT", "PUT"] {
        for command in [format!("DELETE QLOCAL({queue}) PURGE"), format!("CLEAR QLOCAL({queue})")] {
            let reply = group.try_mqsc("QM2", &command).await;
            assert!(!reply.succeeded(), "{reply}");
        }
    }
    group.connect("QM3").await.xa_commit(&id).await.unwrap();
    group.mqsc("QM2", "DELETE QLOCAL(GOT)\nDELETE QLOCAL(PUT) PURGE").await;
}

#[tokio::test]
async fn every_kind_of_queue() {
    let group = &with_a_tight_structure().await;
    let script = "DEFINE CFSTRUCT(PLAIN) RECOVER(NO)
        DEFINE QLOCAL(PLAIN) CFSTRUCT(PLAIN)
        DEFINE QLOCAL(OWN) QSGDISP(QMGR)
        DEFINE QMODEL(SCRATCH) DEFTYPE(TEMPDYN)";
    group.mqsc("QM1", script).await;
    let mut own = Queue::open(group, "QM1", "OWN").await;
    let mut kept = Queue::open(group, "QM2", "SCRATCH").await;
    let mut dropped = Queue::open(group, "QM2", "SCRATCH").await;
    fill(&mut own, "private").await;
    let id = start(&mut own, "kinds").await;
    own.get(Get::new().syncpoint()).await.unwrap();
    put(&mut own, "replaced").await;
    for queue in ["PLAIN", kept.handle.name(), dropped.handle.name()] {
        own.connection.put1(queue, Md::default(), PutOptions::SYNCPOINT, "passing").await.unwrap();
    }
    end(&mut own, &id).await;
    prepare(&mut own.connection, &id).await;
    dropped.close(CloseOptions::empty()).await.unwrap();
    assert_eq!(kept.drain().await, "");

    group.connect("QM3").await.xa_commit(&id).await.unwrap();
    assert_eq!([own.drain().await, kept.drain().await], ["replaced", "passing"]);
    assert_eq!(shown(group, "QM3", "PLAIN").await, "passing");
}

#[tokio::test]
async fn large_bodies_and_many_messages() {
    let group = &with_a_tight_structure().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(LARGE)\nDEFINE QLOCAL(MOVED) CFSTRUCT(LARGE) MAXDEPTH(20000)").await;
    let (mut one, mut other) = Queue::pair(group, "LARGE", "CFSTRUCT(LARGE)").await;
    let body = patterned(1, 100 << 20);
    one.put_md(persistent(), body.clone()).await.unwrap();
    one.put(body.slice(..70_000)).await.unwrap();
    for commits in [false, true] {
        let id = moving(&mut one, "large", 2, "MOVED").await;
        prepare(&mut one.connection, &id).await;
        let manager = &mut other.connection;
        if commits { manager.xa_commit(&id).await } else { manager.xa_rollback(&id).await }.unwrap();
    }
    let mut moved = Queue::open(group, "QM3", "MOVED").await;
    assert!(moved.all(Get::new()).await.iter().map(|got| &got.body).eq([&body, &body.slice(..70_000)]));

    // The header's list of these is itself too long for a structure.
    let id = start(&mut moved, "many").await;
    for _ in 0..5400 {
        moved.put_in_unit("").await.unwrap();
    }
    end(&mut moved, &id).await;
    prepare(&mut moved.connection, &id).await;
    other.connection.xa_commit(&id).await.unwrap();
    assert_contains(&group.mqsc("QM1", "DISPLAY QSTATUS(MOVED) ALL").await, "UNCOM(NO)");
    assert_eq!(moved.depth().await, 5400);
    let has_files = |directory: std::fs::DirEntry| directory.path().read_dir().is_ok_and(|mut it| it.next().is_some());
    let is_freed = async || !group.config.data.join("smds").read_dir().unwrap().flatten().any(has_files);
    eventually("the data sets are empty", is_freed).await;
}

#[tokio::test]
async fn a_structure_that_fails_before_the_prepare() {
    let group = &with_a_tight_structure().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(FRAIL)\nDEFINE QLOCAL(FRAIL) CFSTRUCT(FRAIL)").await;
    let mut queue = Queue::open_for(group, "QM1", "FRAIL", OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT).await;
    fill(&mut queue, "kept").await;
    let id = moving(&mut queue, "frail", 1, "DEV.QUEUE.1").await;
    group.mqsc("QM2", "RESET CFSTRUCT(FRAIL) ACTION(FAIL)").await;
    returned(queue.connection.xa_prepare(&id).await, XaCode::ROLLED_BACK);
    assert_eq!([queue.drain().await, shown(group, "QM2", "DEV.QUEUE.1").await], ["kept", ""]);
    queue.connection.xa_start(&id, XaFlags::empty()).await.unwrap();
}

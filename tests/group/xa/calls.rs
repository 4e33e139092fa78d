//! The state machine: what each call returns, through one connection or several.

use qclient::{Get, GetOptions, Md, PutOptions, Vote, XaCode, XaFlags, Xid};

use super::{end, fill, in_doubt, moving, prepare, put, putting, returned, start, xid};
use crate::harness::{Group, TIMEOUT, eventually};
use crate::mqi::queue::{Queue, refused, with};

#[tokio::test]
async fn two_phases_and_one() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "PHASES", "").await;
    let id = putting(&mut one, "two").await;
    prepare(&mut one.connection, &id).await;
    assert_eq!((other.drain().await.as_str(), other.depth().await), ("", 1));
    one.connection.xa_commit(&id).await.unwrap();
    returned(one.connection.xa_commit(&id).await, XaCode::UNKNOWN_XID);

    let id = putting(&mut one, "one").await;
    one.connection.xa_commit_one_phase(&id).await.unwrap();
    let id = putting(&mut one, "never").await;
    one.connection.xa_rollback(&id).await.unwrap();
    assert_eq!(other.drain().await, "two one");

    // An XID is free again once its branch is over.
    let id = start(&mut other, "one").await;
    end(&mut other, &id).await;
    assert_eq!(other.connection.xa_prepare(&id).await.unwrap(), Vote::ReadOnly);
    returned(other.connection.xa_commit(&id).await, XaCode::UNKNOWN_XID);
}

#[tokio::test]
async fn calls_out_of_turn() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "TURNS", "").await;
    let (id, manager) = (xid("unknown"), &mut one.connection);
    for flags in [XaFlags::JOIN, XaFlags::RESUME] {
        returned(manager.xa_start(&id, flags).await, XaCode::UNKNOWN_XID);
    }
    returned(manager.xa_end(&id, XaFlags::SUCCESS).await, XaCode::UNKNOWN_XID);
    returned(manager.xa_prepare(&id).await, XaCode::UNKNOWN_XID);
    returned(manager.xa_commit_one_phase(&id).await, XaCode::UNKNOWN_XID);
    returned(manager.xa_rollback(&id).await, XaCode::UNKNOWN_XID);
    returned(manager.xa_forget(&id).await, XaCode::UNKNOWN_XID);
    returned(manager.xa_start(&id, XaFlags::JOIN | XaFlags::RESUME).await, XaCode::INVALID);
    returned(manager.xa_end(&id, XaFlags::empty()).await, XaCode::INVALID);
    returned(manager.xa_start(&id, XaFlags::ASYNC).await, XaCode::ASYNC);
    for bad in [Xid::new(-1, "g", "b"), Xid::new(1, "", "b"), Xid::new(1, [0; 65], "b"), Xid::new(1, "g", [0; 300])] {
        returned(manager.xa_start(&bad, XaFlags::empty()).await, XaCode::INVALID);
    }

    let id = start(&mut one, "turns").await;
    put(&mut one, "kept").await;
    returned(one.connection.xa_start(&xid("second"), XaFlags::empty()).await, XaCode::PROTOCOL);
    returned(one.connection.xa_prepare(&id).await, XaCode::PROTOCOL);
    returned(one.connection.xa_rollback(&id).await, XaCode::PROTOCOL);
    returned(group.connect("QM1").await.xa_prepare(&id).await, XaCode::PROTOCOL);
    end(&mut one, &id).await;
    for manager in [&mut one.connection, &mut other.connection] {
        returned(manager.xa_end(&id, XaFlags::SUCCESS).await, XaCode::PROTOCOL);
        returned(manager.xa_start(&id, XaFlags::RESUME).await, XaCode::PROTOCOL);
        returned(manager.xa_start(&id, XaFlags::empty()).await, XaCode::DUPLICATE_XID);
        returned(manager.xa_commit(&id).await, XaCode::PROTOCOL);
        assert_eq!(manager.xa_recover().await.unwrap(), []);
    }
    prepare(&mut one.connection, &id).await;
    for manager in [&mut one.connection, &mut other.connection] {
        returned(manager.xa_start(&id, XaFlags::empty()).await, XaCode::DUPLICATE_XID);
        returned(manager.xa_start(&id, XaFlags::JOIN).await, XaCode::PROTOCOL);
        returned(manager.xa_prepare(&id).await, XaCode::PROTOCOL);
        returned(manager.xa_commit_one_phase(&id).await, XaCode::PROTOCOL);
        returned(manager.xa_forget(&id).await, XaCode::UNKNOWN_XID);
    }
    other.connection.xa_commit(&id).await.unwrap();
    assert_eq!(other.drain().await, "kept");
}

#[tokio::test]
async fn local_work_stays_apart() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "LOCAL", "").await;
    put(&mut one, "local").await;
    returned(one.connection.xa_start(&xid("apart"), XaFlags::empty()).await, XaCode::OUTSIDE);
    one.commit().await;

    let id = start(&mut one, "apart").await;
    put(&mut one, "global").await;
    one.put("outside").await.unwrap();
    refused(one.connection.commit().await, 2012);
    refused(one.connection.back_out().await, 2012);
    let command = one.connection.put1("SYSTEM.COMMAND.INPUT", Md::default(), PutOptions::SYNCPOINT, "DISPLAY GROUP");
    refused(command.await, 2072);
    end(&mut one, &id).await;
    fill(&mut one, "after").await;
    assert_eq!(other.drain().await, "local outside after");
    one.connection.xa_commit_one_phase(&id).await.unwrap();
    assert_eq!(other.drain().await, "global");
}

#[tokio::test]
async fn suspending_and_joining() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "JOINED", "").await;
    let mut joiner = Queue::open(group, "QM1", "JOINED").await;
    let id = start(&mut one, "outer").await;
    put(&mut one, "a").await;
    one.connection.xa_end(&id, XaFlags::SUSPEND).await.unwrap();
    returned(one.connection.xa_prepare(&id).await, XaCode::PROTOCOL);
    returned(one.connection.xa_start(&id, XaFlags::JOIN).await, XaCode::PROTOCOL);
    let inner = putting(&mut one, "inner").await;
    one.connection.xa_commit_one_phase(&inner).await.unwrap();
    assert_eq!(other.drain().await, "inner");

    one.connection.xa_start(&id, XaFlags::RESUME).await.unwrap();
    joiner.connection.xa_start(&id, XaFlags::JOIN).await.unwrap();
    returned(other.connection.xa_start(&id, XaFlags::JOIN).await, XaCode::PROTOCOL);
    put(&mut joiner, "b").await;
    put(&mut one, "c").await;
    end(&mut one, &id).await;
    returned(one.connection.xa_prepare(&id).await, XaCode::PROTOCOL);
    // Suspended work may be ended without being resumed, and outlasts a connection that had ended its own.
    joiner.connection.xa_end(&id, XaFlags::SUSPEND).await.unwrap();
    one.disconnect().await;
    end(&mut joiner, &id).await;
    prepare(&mut joiner.connection, &id).await;
    joiner.connection.xa_commit(&id).await.unwrap();
    assert_eq!(other.drain().await, "a b c");
}

#[tokio::test]
async fn failed_work() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "FAILED", "").await;
    fill(&mut one, "work").await;
    for finish in ["prepare", "commit", "rollback"] {
        let id = start(&mut one, "failed").await;
        one.get(Get::new().syncpoint()).await.unwrap();
        one.connection.xa_end(&id, XaFlags::FAIL).await.unwrap();
        assert_eq!(other.body(with(GetOptions::BROWSE_FIRST)).await, "work");
        let manager = &mut one.connection;
        returned(manager.xa_start(&id, XaFlags::JOIN).await, XaCode::ROLLED_BACK);
        match finish {
            "prepare" => returned(manager.xa_prepare(&id).await, XaCode::ROLLED_BACK),
            "commit" => returned(manager.xa_commit_one_phase(&id).await, XaCode::ROLLED_BACK),
            _ => manager.xa_rollback(&id).await.unwrap(),
        }
    }

    // A transaction manager's time-out comes through another connection, while the work goes on.
    let id = start(&mut one, "timed out").await;
    put(&mut one, "late").await;
    group.connect("QM1").await.xa_rollback(&id).await.unwrap();
    returned(one.connection.xa_end(&id, XaFlags::SUCCESS).await, XaCode::ROLLED_BACK);
    assert_eq!(other.get(Get::new()).await.unwrap().md.backout_count, 3);
    assert_eq!(other.depth().await, 0);
}

#[tokio::test]
async fn other_connections_finish_a_branch() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "OTHERS", "").await;
    for member in ["QM1", "QM3"] {
        let mut manager = group.connect_as_group(member).await;
        let id = putting(&mut one, "two").await;
        prepare(&mut manager, &id).await;
        manager.xa_commit(&id).await.unwrap();
        let id = putting(&mut one, "one").await;
        manager.xa_commit_one_phase(&id).await.unwrap();
        let id = moving(&mut one, "undone", 2, "OTHERS").await;
        manager.xa_rollback(&id).await.unwrap();
        returned(one.connection.xa_prepare(&id).await, XaCode::UNKNOWN_XID);
        assert_eq!(other.drain().await, "two one", "{member}");
    }
}

#[tokio::test]
async fn a_client_that_vanishes() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "VANISH", "").await;
    for stage in ["active", "suspended", "ended", "disconnected"] {
        fill(&mut other, stage).await;
        let id = start(&mut one, "vanished").await;
        one.get(Get::new().syncpoint()).await.unwrap();
        put(&mut one, "never").await;
        let gone = std::mem::replace(&mut one, Queue::open(group, "QM1", "VANISH").await);
        let mut gone = gone.connection;
        match stage {
            "suspended" => gone.xa_end(&id, XaFlags::SUSPEND).await.unwrap(),
            "ended" => gone.xa_end(&id, XaFlags::SUCCESS).await.unwrap(),
            _ => {}
        }
        if stage == "disconnected" {
            refused(gone.disconnect().await, 2003)
        } else {
            drop(gone)
        }
        assert_eq!(other.body(Get::new().wait(TIMEOUT)).await, stage);
        let is_gone = async || one.connection.xa_commit(&id).await.is_err_and(|it| it.to_string().contains("NOTA"));
        eventually("the branch is gone", is_gone).await;
        assert_eq!(other.depth().await, 0);
    }

    let id = putting(&mut one, "prepared").await;
    prepare(&mut one.connection, &id).await;
    one.disconnect().await;
    assert_eq!(in_doubt(&mut other.connection).await, ["prepared"]);
    other.connection.xa_commit(&id).await.unwrap();
    assert_eq!(other.drain().await, "prepared");
}

#[tokio::test]
async fn racing_resolvers() {
    let group = &Group::start().await;
    let (mut from, mut to) = (Queue::pair(group, "RACE.FROM", "").await.0, Queue::pair(group, "RACE.TO", "").await.1);
    let (mut second, mut third) = (group.connect("QM2").await, group.connect("QM3").await);
    for _ in 0..20 {
        fill(&mut from, "x y").await;
        let id = moving(&mut from, "raced", 2, "RACE.TO").await;
        prepare(&mut from.connection, &id).await;
        let (a, b, undone) =
            tokio::join!(from.connection.xa_commit(&id), second.xa_commit(&id), third.xa_rollback(&id));
        let expected = if undone.is_ok() { ["x y", ""] } else { ["", "x y"] };
        let losers: Vec<_> = [a, b, undone].into_iter().filter(Result::is_err).collect();
        assert_eq!(losers.len(), 2);
        losers.into_iter().for_each(|lost| returned(lost, XaCode::UNKNOWN_XID));
        assert_eq!([from.drain().await, to.drain().await], expected);
    }
}

#[tokio::test]
async fn recovery_in_pages() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "PAGES", "").await;
    let names: Vec<_> = (100..230).map(|number| number.to_string()).collect();
    for name in &names {
        let id = putting(&mut one, name).await;
        prepare(&mut one.connection, &id).await;
    }
    assert_eq!(in_doubt(&mut other.connection).await, names);
    for name in names.iter().rev() {
        other.connection.xa_commit(&xid(name)).await.unwrap();
    }
    assert_eq!(other.drain().await, names.join(" "), "each is where it was put");
    assert_eq!(one.connection.xa_recover().await.unwrap(), []);
}

//! When a command returns, every member obeys it (storage rule 19).

use std::cell::Cell;

use qclient::{Get, Md, OpenOptions, PutOptions};

use super::queue::{EVERYTHING, Queue, persistent, refused};
use crate::harness::{Group, scaled};

const MEMBERS: [&str; 3] = ["QM1", "QM2", "QM3"];

#[tokio::test]
async fn a_change_holds_while_others_put_and_get() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "BUSY", "").await;
    let mut probes = Vec::new();
    for member in MEMBERS {
        probes.push(Queue::open(group, member, "BUSY").await);
    }
    let (done, mut acknowledged, mut received) = (Cell::new(false), Vec::new(), Vec::new());
    let puts = async {
        for number in (0..).take_while(|_| !done.get()) {
            match putter.put_md(persistent(), number.to_string()).await {
                Ok(_) => acknowledged.push(number.to_string()),
                failure => refused(failure, 2051),
            }
        }
    };
    let gets = async {
        while !done.get() {
            match getter.get(Get::new()).await {
                Ok(got) => received.push(got.body),
                Err(error) => assert!(matches!(error.reason().0, 2016 | 2033), "{error}"),
            }
        }
    };
    let changes = async {
        for member in MEMBERS.repeat(scaled(3, 15)) {
            group.mqsc(member, "ALTER QLOCAL(BUSY) PUT(DISABLED) GET(DISABLED)").await;
            for probe in &mut probes {
                refused(probe.put("").await, 2051);
                refused(probe.get(Get::new()).await, 2016);
            }
            group.mqsc(member, "ALTER QLOCAL(BUSY) PUT(ENABLED) GET(ENABLED)").await;
            for probe in &mut probes {
                probe.put_in_unit("").await.unwrap();
                probe.back_out().await;
            }
        }
        done.set(true);
    };
    tokio::join!(puts, gets, changes);
    received.extend(getter.all(Get::new()).await.into_iter().map(|got| got.body));
    assert!(!received.is_empty());
    assert_eq!(received, acknowledged);
}

#[tokio::test]
async fn a_redefined_queue_is_a_new_one() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(OTHER)").await;
    for (member, structure) in MEMBERS.into_iter().zip(["DEFAULT1", "OTHER", "OTHER"]) {
        group.mqsc(member, &format!("DEFINE QLOCAL(AGAIN) CFSTRUCT({structure})")).await;
        for (depth, user) in (0..).zip(MEMBERS) {
            let mut queue = Queue::open(group, user, "AGAIN").await;
            assert_eq!(queue.depth().await, depth);
            queue.put_md(persistent(), "old").await.unwrap();
            queue.disconnect().await;
        }
        group.mqsc(member, "DELETE QLOCAL(AGAIN) PURGE").await;
        for user in MEMBERS {
            refused(group.connect(user).await.open("AGAIN", EVERYTHING).await, 2085);
        }
    }
}

#[tokio::test]
async fn a_queue_in_use_is_not_deleted() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(HELD)").await;
    let is_refused = async |command| !group.try_mqsc("QM1", command).await.succeeded();
    let reader = Queue::open_for(group, "QM2", "HELD", OpenOptions::BROWSE).await;
    assert!(is_refused("DELETE QLOCAL(HELD) PURGE").await);
    reader.disconnect().await;
    let mut putter = group.connect("QM3").await;
    putter.put1("HELD", persistent(), PutOptions::SYNCPOINT, "kept").await.unwrap();
    assert!(is_refused("DELETE QLOCAL(HELD) PURGE").await && is_refused("CLEAR QLOCAL(HELD)").await);
    putter.commit().await.unwrap();
    assert!(is_refused("DELETE QLOCAL(HELD)").await && is_refused("ALTER QLOCAL(HELD) CFSTRUCT(OTHER)").await);
    assert_eq!(Queue::open(group, "QM2", "HELD").await.drain().await, "kept");
}

/// Of a put and a deletion that race, exactly one succeeds.
#[tokio::test]
async fn deleting_a_queue_strands_no_put() {
    let group = &Group::start().await;
    let (mut administrator, mut putter) = (group.connect("QM1").await, group.connect("QM2").await);
    for round in 0..scaled(12, 60) {
        group.mqsc("QM3", "DEFINE QLOCAL(RACE) REPLACE").await;
        let put = async {
            // Calls that change nothing shift the put against the command.
            for _ in 0..round % 12 * 4 {
                putter.commit().await.unwrap();
            }
            putter.put1("RACE", Md::default(), PutOptions::NO_SYNCPOINT, "racer").await
        };
        let (deletion, put) = tokio::join!(administrator.command("DELETE QLOCAL(RACE)"), put);
        if deletion.unwrap().succeeded() {
            assert!(matches!(put.unwrap_err().reason().0, 2052 | 2085));
        } else {
            let mut queue = Queue::open(group, "QM3", "RACE").await;
            assert_eq!((put.is_ok(), queue.drain().await), (true, "racer".into()));
            queue.disconnect().await;
        }
    }
}

//! A persistent message keeps its backout count through whatever rebuilds its structure.

use qclient::{Get, GetOptions};

use super::redis::flush;
use super::{QUEUE, put_persistent};
use crate::harness::{Group, TIMEOUT};
use crate::mqi::queue::{Queue, refused, with};

async fn count(group: &Group) -> i32 {
    let first = with(GetOptions::BROWSE_FIRST).wait(TIMEOUT);
    Queue::open(group, "QM2", QUEUE).await.get(first).await.unwrap().md.backout_count
}

async fn holder(group: &Group) -> Queue {
    let mut queue = Queue::open(group, "QM1", QUEUE).await;
    assert_eq!(queue.body(Get::new().syncpoint().wait(TIMEOUT)).await, "poison");
    queue
}

#[tokio::test]
async fn every_kind_of_backout_is_still_counted_after_a_restart_or_a_rebuild() {
    let mut group = Group::builder().members(2).start().await;
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "poison").await;
    holder(&group).await.back_out().await;
    group.mqsc("QM2", "BACKUP CFSTRUCT(*)\nBACKUP CFSTRUCT(*)").await;
    holder(&group).await.back_out().await;
    group.kill_all().await;
    group.start_again().await;
    assert_eq!(count(&group).await, 2, "after MQBACK");

    drop(holder(&group).await);
    assert_eq!(count(&group).await, 3);
    let _open_at_the_stop = holder(&group).await;
    group.stop().await;
    group.start_again().await;
    assert_eq!(count(&group).await, 4, "after a client has vanished, and a stop");

    let mut open_at_the_failure = holder(&group).await;
    flush(&group).await;
    assert_eq!(count(&group).await, 5, "after a failure of the structure");
    refused(open_at_the_failure.connection.commit().await, 2003);

    let _open_at_the_kill = holder(&group).await;
    group.kill("QM1").await;
    assert_eq!(count(&group).await, 6);
    group.logged("QM1 is back").await;
    group.stop().await;
    group.start_again().await;
    assert_eq!(count(&group).await, 6, "after a peer's recovery");
}

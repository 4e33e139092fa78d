//! Browse marks, and the mark that keeps a get from being backed out.

use std::collections::HashSet;

use qclient::{CloseOptions, Get, GetOptions, OpenOptions};

use super::queue::{EVERYTHING, Queue, bodies, refused, with};
use crate::harness::{Group, TIMEOUT};

const FIRST: GetOptions = GetOptions::BROWSE_FIRST;
const AGAIN: GetOptions = GetOptions::BROWSE_MSG_UNDER_CURSOR;
const UNMARKED: GetOptions = FIRST.union(GetOptions::UNMARKED_BROWSE_MSG);
const OWN: GetOptions = GetOptions::MARK_BROWSE_HANDLE;
const SHARED: GetOptions = GetOptions::MARK_BROWSE_CO_OP;

async fn start() -> Group {
    let group = Group::start().await;
    group.mqsc("QM1", "ALTER QMGR MARKINT(NOLIMIT) CMDSCOPE(*)").await;
    group
}

async fn cooperating(group: &Group, member: &str, name: &str) -> Queue {
    Queue::open_for(group, member, name, EVERYTHING | OpenOptions::CO_OP).await
}

#[tokio::test]
async fn a_handles_marks_are_its_own() {
    let group = &start().await;
    let (mut marker, mut other) = Queue::pair(group, "OWN", "").await;
    other.put_all(&["a", "b", "c"]).await;
    assert_eq!(marker.get(with(UNMARKED | OWN).buffer_length(0)).await.unwrap().length, 1);
    assert_eq!(bodies(&marker.all(with(UNMARKED | OWN)).await), "a b c");
    assert_eq!(other.body(with(UNMARKED)).await, "a");
    assert_eq!(marker.body(with(FIRST)).await, "a");
    marker.get(with(GetOptions::BROWSE_NEXT | GetOptions::UNMARK_BROWSE_HANDLE)).await.unwrap();
    other.get(Get::new().syncpoint()).await.unwrap();
    other.back_out().await;
    assert_eq!(bodies(&marker.all(with(UNMARKED | OWN)).await), "a b");
    assert_eq!(marker.drain().await, "a b c");
}

#[tokio::test]
async fn cooperating_handles_share_marks() {
    let group = &start().await;
    let (mut outsider, _) = Queue::pair(group, "SHARED", "").await;
    let (mut one, mut other) = (cooperating(group, "QM1", "SHARED").await, cooperating(group, "QM2", "SHARED").await);
    outsider.put_all(&["a", "b", "c"]).await;
    assert_eq!(one.body(with(UNMARKED | SHARED)).await, "a");
    assert_eq!(other.body(with(UNMARKED | OWN)).await, "b");
    assert_eq!(other.body(with(UNMARKED | SHARED)).await, "c");
    assert_eq!(outsider.body(with(UNMARKED)).await, "a");
    refused(other.get(with(FIRST | SHARED)).await, 2200);
    other.get(with(FIRST | GetOptions::UNMARK_BROWSE_CO_OP)).await.unwrap();
    assert_eq!(bodies(&one.all(with(UNMARKED | SHARED)).await), "a b");

    one.close(CloseOptions::empty()).await.unwrap();
    refused(other.get(with(UNMARKED)).await, 2033);
    other.close(CloseOptions::empty()).await.unwrap();
    assert_eq!(bodies(&cooperating(group, "QM3", "SHARED").await.all(with(UNMARKED | SHARED)).await), "a b c");
}

#[tokio::test]
async fn dispatchers_never_hand_out_one_message_twice() {
    let group = &start().await;
    let (mut putter, _) = Queue::pair(group, "DISPATCHED", "").await;
    for number in 0..300 {
        putter.put_in_unit(number.to_string()).await.unwrap();
    }
    putter.commit().await;
    let mut dispatchers = Vec::new();
    for member in ["QM1", "QM2", "QM3", "QM1"] {
        dispatchers.push(cooperating(group, member, "DISPATCHED").await);
    }
    let seen = futures_util::future::join_all(dispatchers.iter_mut().map(|it| it.all(with(UNMARKED | SHARED)))).await;
    let seen: Vec<_> = seen.into_iter().flatten().map(|message| message.body).collect();
    assert_eq!((seen.len(), HashSet::<_>::from_iter(seen).len()), (300, 300));
}

#[tokio::test]
async fn a_shared_mark_lapses() {
    let group = &start().await;
    group.mqsc("QM3", "ALTER QMGR MARKINT(50)\nDEFINE QLOCAL(LAPSED)").await;
    let (mut hasty, mut other) = (cooperating(group, "QM3", "LAPSED").await, cooperating(group, "QM2", "LAPSED").await);
    other.put("a").await.unwrap();
    hasty.get(with(UNMARKED | SHARED)).await.unwrap();
    assert_eq!(other.body(with(UNMARKED | SHARED).wait(TIMEOUT)).await, "a");
}

#[tokio::test]
async fn conflicting_options_are_refused() {
    let group = &start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(OWN)").await;
    let mut queue = Queue::open(group, "QM1", "OWN").await;
    refused(queue.connection.open("OWN", OpenOptions::INPUT_SHARED | OpenOptions::CO_OP).await, 2046);
    for options in [
        OWN,
        FIRST | SHARED,
        AGAIN | OWN | GetOptions::UNMARK_BROWSE_HANDLE,
        UNMARKED | GetOptions::UNMARK_BROWSE_HANDLE,
        UNMARKED | GetOptions::LOCK,
        FIRST | OWN | GetOptions::LOGICAL_ORDER,
        FIRST | GetOptions::MARK_SKIP_BACKOUT,
        GetOptions::NO_SYNCPOINT | GetOptions::MARK_SKIP_BACKOUT,
    ] {
        refused(queue.get(with(options)).await, 2046);
    }
}

#[tokio::test]
async fn a_marked_get_outlasts_one_backout() {
    let group = &start().await;
    let (mut getter, mut other) = Queue::pair(group, "SPARED", "DEFPSIST(YES)").await;
    let marked = with(GetOptions::MARK_SKIP_BACKOUT).syncpoint();
    other.put_all(&["poison", "b"]).await;
    assert_eq!(getter.body(marked.clone()).await, "poison");
    refused(getter.get(marked.clone()).await, 2062);
    getter.get(Get::new().syncpoint()).await.unwrap();
    getter.put_in_unit("reply").await.unwrap();
    getter.back_out().await;
    assert_eq!(bodies(&other.all(Get::new().browse()).await), "b");
    getter.back_out().await;

    assert_eq!(getter.get(marked.clone()).await.unwrap().md.backout_count, 1);
    getter.back_out().await;
    getter.commit().await;
    assert_eq!(getter.body(marked).await, "b");
    drop(getter);
    assert_eq!(other.body(Get::new().wait(TIMEOUT)).await, "b");
    assert_eq!(other.depth().await, 0);
}

//! Browse cursors and locks.

use qclient::{CloseOptions, CorrelId, Get, GetOptions, Md, Reason};

use super::queue::{Queue, at_priority, bodies, refused, with};
use crate::harness::{Group, eventually};

const FIRST: GetOptions = GetOptions::BROWSE_FIRST;
const NEXT: GetOptions = GetOptions::BROWSE_NEXT;
const AGAIN: GetOptions = GetOptions::BROWSE_MSG_UNDER_CURSOR;
const TAKE: GetOptions = GetOptions::MSG_UNDER_CURSOR;
const LOCK: GetOptions = GetOptions::LOCK;

#[tokio::test]
async fn the_cursor_moves_forward() {
    let group = &Group::start().await;
    let (mut browser, mut other) = Queue::pair(group, "FORWARD", "").await;
    other.put_all(&["a", "b"]).await;
    refused(browser.get(with(AGAIN)).await, 2034);
    refused(browser.get(with(TAKE)).await, 2034);
    assert_eq!(browser.body(with(NEXT)).await, "a");
    assert_eq!(other.body(with(NEXT)).await, "a");
    other.put_md(at_priority(9), "urgent").await.unwrap();
    assert_eq!(bodies(&browser.all(with(NEXT)).await), "b");
    other.put("c").await.unwrap();
    assert_eq!(browser.body(with(NEXT)).await, "c");
    assert_eq!(browser.body(with(FIRST)).await, "urgent");
    assert_eq!(browser.body(with(NEXT)).await, "a");
    assert_eq!(browser.body(with(AGAIN)).await, "a");
    assert_eq!(browser.body(with(TAKE)).await, "a");
    refused(browser.get(with(TAKE)).await, 2034);
    assert_eq!(other.drain().await, "urgent b c");
}

#[tokio::test]
async fn the_cursor_outlasts_its_message() {
    let group = &Group::start().await;
    let (mut browser, mut other) = Queue::pair(group, "OUTLAST", "").await;
    other.put_all(&["a", "b", "c"]).await;
    assert_eq!(browser.body(with(FIRST)).await, "a");
    assert_eq!(other.body(Get::new()).await, "a");
    assert_eq!(other.body(Get::new().syncpoint()).await, "b");
    refused(browser.get(with(AGAIN)).await, 2034);
    assert_eq!(browser.body(with(NEXT)).await, "c");
    other.back_out().await;
    refused(browser.get(with(NEXT)).await, 2033);
    assert_eq!(browser.body(with(FIRST)).await, "b");
}

#[tokio::test]
async fn a_browse_selects_and_truncates() {
    let group = &Group::start().await;
    let (mut browser, _) = Queue::pair(group, "SELECT", "").await;
    for (body, id) in [("first", 1), ("other", 2), ("second", 1)] {
        browser.put_md(Md { correl_id: CorrelId([id; 24]), ..Md::default() }, body).await.unwrap();
    }
    let next = with(NEXT).correl_id(CorrelId([1; 24]));
    assert_eq!(browser.get(next.clone().buffer_length(2)).await.unwrap().warning, Some(Reason(2080)));
    assert_eq!(browser.body(next.clone()).await, "first");
    let length_only = browser.get(next.options(GetOptions::ACCEPT_TRUNCATED_MSG).buffer_length(0)).await.unwrap();
    assert_eq!((length_only.warning, length_only.length), (Some(Reason(2079)), 6));
    assert_eq!(browser.body(with(AGAIN)).await, "second");
    assert_eq!(browser.depth().await, 3);
}

#[tokio::test]
async fn a_lock_hides_a_message_from_others() {
    let group = &Group::start().await;
    let (mut locker, mut other) = Queue::pair(group, "LOCKED", "").await;
    other.put_all(&["a", "b"]).await;
    let mut first_visible = async || other.body(with(FIRST)).await;
    assert_eq!(locker.get(with(GetOptions::UNLOCK)).await.unwrap().warning, Some(Reason(2209)));
    assert_eq!(locker.body(with(FIRST | LOCK)).await, "a");
    assert_eq!(first_visible().await, "b");
    for options in [NEXT, AGAIN] {
        assert_eq!(locker.get(with(options).buffer_length(0)).await.unwrap().warning, Some(Reason(2080)));
        assert_eq!(first_visible().await, "b");
    }
    locker.back_out().await;
    assert_eq!(first_visible().await, "b");
    assert_eq!(locker.get(with(GetOptions::UNLOCK)).await.unwrap().warning, None);
    assert_eq!(first_visible().await, "a");

    for unlocking in [NEXT, AGAIN, FIRST] {
        locker.get(with(FIRST | LOCK)).await.unwrap();
        locker.get(with(unlocking)).await.unwrap();
        assert_eq!(first_visible().await, "a");
    }
    locker.get(with(FIRST | LOCK)).await.unwrap();
    refused(locker.get(with(NEXT).correl_id(CorrelId([1; 24]))).await, 2033);
    assert_eq!(first_visible().await, "a");
    locker.get(with(FIRST | LOCK)).await.unwrap();
    locker.close(CloseOptions::empty()).await.unwrap();
    assert_eq!(first_visible().await, "a");
    Queue::open(group, "QM3", "LOCKED").await.get(with(FIRST | LOCK)).await.unwrap();
    eventually("a vanished client's lock goes", async || first_visible().await == "a").await;
    assert_eq!(other.get(Get::new()).await.unwrap().md.backout_count, 0);
}

#[tokio::test]
async fn a_locked_message_is_its_handles_to_get() {
    let group = &Group::start().await;
    let (mut locker, mut other) = Queue::pair(group, "OWN", "").await;
    other.put_all(&["a", "b", "c"]).await;
    locker.get(with(FIRST | LOCK)).await.unwrap();
    assert_eq!(locker.body(with(TAKE)).await, "a");
    assert_eq!(locker.body(with(NEXT | LOCK)).await, "b");
    other.put_md(at_priority(9), "urgent").await.unwrap();
    assert_eq!(locker.drain().await, "urgent b c");
}

#[tokio::test]
async fn conflicting_options_are_refused() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(OWN)").await;
    let mut queue = Queue::open(group, "QM1", "OWN").await;
    for options in [
        FIRST | NEXT,
        FIRST | GetOptions::SYNCPOINT,
        LOCK,
        GetOptions::SYNCPOINT | GetOptions::NO_SYNCPOINT,
        GetOptions::NO_PROPERTIES | GetOptions::PROPERTIES_FORCE_MQRFH2,
        GetOptions::from_bits_retain(1 << 30),
    ] {
        refused(queue.get(with(options)).await, 2046);
    }
}

//! Gets that wait.

use std::time::Duration;

use qclient::constants::selector;
use qclient::{CloseOptions, CorrelId, Error, Get, GetOptions, Md, Message};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::queue::{Queue, refused, with};
use crate::harness::{Group, TIMEOUT, eventually};

type Waiting = JoinHandle<Result<Message, Error>>;

/// Starts a get that waits for ever, and returns once a brief wait that began after it has run out.
async fn wait(group: &Group, member: &str, name: &str, get: Get) -> Waiting {
    let (mut queue, mut brief) = (Queue::open(group, member, name).await, Queue::open(group, member, name).await);
    let waiting = tokio::spawn(async move { queue.get(get.wait(Duration::MAX)).await });
    refused(brief.get(Get::new().correl_id(CorrelId([0xEE; 24])).wait(Duration::from_millis(50))).await, 2033);
    assert!(!waiting.is_finished());
    waiting
}

async fn outcome(waiting: Waiting) -> Result<Message, Error> {
    timeout(TIMEOUT, waiting).await.expect("the get was never woken").unwrap()
}

/// Were the getters woken only by the poll that backs up notifications, this would outlast our patience.
#[tokio::test]
async fn a_put_wakes_it_at_once() {
    let group = &Group::start().await;
    let ((mut ping_out, mut ping_in), (mut pong_in, mut pong_out)) =
        (Queue::pair(group, "PING", "").await, Queue::pair(group, "PONG", "").await);
    let next = || Get::new().wait(Duration::MAX);
    let client = async {
        for round in 0..300 {
            ping_out.put(round.to_string()).await.unwrap();
            assert_eq!(pong_in.body(next()).await, round.to_string());
        }
    };
    let server = async {
        for _ in 0..300 {
            pong_out.put(ping_in.body(next()).await).await.unwrap();
        }
    };
    timeout(TIMEOUT, async { tokio::join!(client, server) }).await.unwrap();
}

#[tokio::test]
async fn a_commit_or_a_backout_wakes_it() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "SETTLED", "DEFPSIST(YES)").await;
    queue.put_in_unit("committed").await.unwrap();
    let waiting = wait(group, "QM2", "SETTLED", Get::new()).await;
    queue.commit().await;
    assert_eq!(outcome(waiting).await.unwrap().body, "committed");

    queue.put("returned").await.unwrap();
    queue.get(Get::new().syncpoint()).await.unwrap();
    let waiting = wait(group, "QM3", "SETTLED", Get::new()).await;
    queue.back_out().await;
    assert_eq!(outcome(waiting).await.unwrap().md.backout_count, 1);
}

#[tokio::test]
async fn each_message_goes_to_one_waiter() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "MANY", "").await;
    let mut waiters = Vec::new();
    for (member, body) in ["QM1", "QM2", "QM3"].repeat(2).into_iter().zip(["a", "b", "c", "d", "e", "f"]) {
        waiters.push(wait(group, member, "MANY", Get::new()).await);
        queue.put_in_unit(body).await.unwrap();
    }
    queue.commit().await;
    let mut bodies = Vec::new();
    for waiting in waiters {
        bodies.push(outcome(waiting).await.unwrap().body);
    }
    bodies.sort();
    assert_eq!(bodies, ["a", "b", "c", "d", "e", "f"]);
}

#[tokio::test]
async fn it_waits_for_its_own_message() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "CHOSEN", "").await;
    let correl_id = CorrelId([1; 24]);
    let chooser = wait(group, "QM2", "CHOSEN", Get::new().correl_id(correl_id)).await;
    let browser = wait(group, "QM2", "CHOSEN", Get::new().browse()).await;
    queue.put("other").await.unwrap();
    assert_eq!(outcome(browser).await.unwrap().body, "other");
    queue.put_md(Md { correl_id, ..Md::default() }, "chosen").await.unwrap();
    assert_eq!(outcome(chooser).await.unwrap().body, "chosen");
    assert_eq!(queue.drain().await, "other");

    let mut negative = with(GetOptions::WAIT);
    negative.gmo.wait_interval = -2;
    refused(queue.get(negative).await, 2090);
}

#[tokio::test]
async fn disabling_or_deleting_its_queue_ends_it() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(DISABLED)").await;
    let waiters = [wait(group, "QM1", "DISABLED", Get::new()).await, wait(group, "QM2", "DISABLED", Get::new()).await];
    group.mqsc("QM3", "ALTER QLOCAL(DISABLED) GET(DISABLED)").await;
    for waiting in waiters {
        refused(outcome(waiting).await, 2016);
    }

    let mut temporary = Queue::open(group, "QM1", "SYSTEM.DEFAULT.MODEL.QUEUE").await;
    let name = temporary.handle.name().to_owned();
    let waiting = wait(group, "QM2", &name, Get::new()).await;
    temporary.set(selector::INHIBIT_GET, 1).await.unwrap();
    refused(outcome(waiting).await, 2016);
    temporary.set(selector::INHIBIT_GET, 0).await.unwrap();
    let waiting = wait(group, "QM2", &name, Get::new()).await;
    temporary.close(CloseOptions::empty()).await.unwrap();
    refused(outcome(waiting).await, 2052);
}

#[tokio::test]
async fn a_vanished_waiter_takes_nothing() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(LEFT)").await;
    let mut queue = Queue::open(group, "QM1", "LEFT").await;
    wait(group, "QM2", "LEFT", Get::new()).await.abort();
    eventually("its handle goes", async || queue.int(selector::OPEN_INPUT_COUNT).await == 1).await;
    queue.put("kept").await.unwrap();
    assert_eq!(queue.drain().await, "kept");
}

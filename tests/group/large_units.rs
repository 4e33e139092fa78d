//! A large unit of work ends in steps, so that it holds up nobody, and still takes effect whole.

use qclient::constants::persistence::{NOT_PERSISTENT, PERSISTENT};
use qclient::{CorrelId, Get, Md, PutOptions};
use redis::Value;

use crate::harness::{Group, TIMEOUT, eventually};
use crate::mqi::queue::Queue;

const QUEUE: &str = "DEV.QUEUE.1";
const COUNT: usize = 6000;
const LAST: CorrelId = CorrelId([7; 24]);

/// Puts a unit whose bodies count up, and whose last message has a CorrelId of its own.
async fn put_unit(queue: &mut Queue, persistence: i32) {
    let message = |number: usize| {
        let correl_id = if number == COUNT - 1 { LAST } else { CorrelId::default() };
        (Md { persistence, correl_id, ..Md::default() }, number.to_string())
    };
    queue.connection.put_and_commit(&queue.handle, (0..COUNT).map(message)).await.unwrap();
}

/// Gets every message in one unit, which it leaves open, and checks their order and backout counts.
async fn get_unit(queue: &mut Queue, backouts: i32) {
    let (get, mut got) = (Get::new().syncpoint().wait(TIMEOUT), 0);
    while got < COUNT {
        for message in queue.connection.get_many(&queue.handle, &get, COUNT - got).await.unwrap() {
            assert_eq!((message.body, message.md.backout_count), (got.to_string().into(), backouts));
            got += 1;
        }
    }
}

/// Waits for the first message to show, at which moment the last must be there too.
async fn see_whole(watcher: &mut Queue) {
    assert_eq!(watcher.body(Get::new().options(qclient::GetOptions::BROWSE_FIRST).wait(TIMEOUT)).await, "0");
    watcher.get(Get::new().options(qclient::GetOptions::BROWSE_FIRST).correl_id(LAST)).await.unwrap();
}

/// The most entries that any one operation in Redis's slow log has committed or backed out.
async fn largest_step(group: &Group) -> usize {
    let log: Vec<Vec<Value>> =
        redis::cmd("SLOWLOG").arg(&["GET", "-1"]).query_async(&mut group.redis().await).await.unwrap();
    let calls = log.into_iter().map(|entry| redis::from_redis_value::<Vec<Vec<u8>>>(entry[3].clone()).unwrap());
    let entries = |operation: &[Vec<u8>]| {
        let ids = String::from_utf8_lossy(&operation[2]).into_owned();
        // The log keeps the first 128 bytes of an argument.
        let more = ids.strip_suffix(" more bytes)")?.rsplit_once('(')?.1.parse::<usize>().ok()?;
        [&b"apply"[..], b"commit", b"backout"].contains(&&operation[0][..]).then_some((128 + more) / 12)
    };
    calls.filter_map(|call| call.windows(3).filter_map(entries).max()).max().unwrap()
}

#[tokio::test]
async fn commits_and_backouts_go_in_steps_and_show_whole_and_in_order() {
    let group = Group::builder().members(2).start().await;
    let (mut queue, mut watcher) = (Queue::open(&group, "QM1", QUEUE).await, Queue::open(&group, "QM2", QUEUE).await);
    let log_all = ["SET", "slowlog-log-slower-than", "500", "slowlog-max-len", "100000"];
    redis::cmd("CONFIG").arg(&log_all).exec_async(&mut group.redis().await).await.unwrap();
    for persistence in [PERSISTENT, NOT_PERSISTENT] {
        tokio::join!(put_unit(&mut queue, persistence), see_whole(&mut watcher));
        get_unit(&mut queue, 0).await;
        queue.back_out().await;
        watcher.get(Get::new().options(qclient::GetOptions::BROWSE_FIRST).correl_id(LAST)).await.unwrap();
        get_unit(&mut watcher, 1).await;
        watcher.commit().await;
        assert_eq!(queue.depth().await, 0);
    }
    assert_eq!(largest_step(&group).await, 1000);
}

#[tokio::test]
async fn a_peer_finishes_a_commit_that_is_half_applied_and_backs_out_the_rest_in_order() {
    let group = Group::builder().members(3).start().await;
    let (mut one, mut two) = (Queue::open(&group, "QM1", QUEUE).await, Queue::open(&group, "QM2", QUEUE).await);
    let mut three = Queue::open(&group, "QM3", QUEUE).await;
    for number in 0..COUNT {
        let md = Md { correl_id: if number == COUNT - 1 { LAST } else { CorrelId::default() }, ..Md::default() };
        one.try_put(md, PutOptions::SYNCPOINT, number.to_string()).await.unwrap();
    }
    let (mut redis, putter) = (group.redis().await, group.pid("QM1"));
    let held: Vec<String> = redis::cmd("KEYS").arg("*:held:*").query_async(&mut redis).await.unwrap();
    group.up.pid.freeze();
    let kill_midway = async {
        while redis::cmd("HLEN").arg(&held[0]).query_async::<usize>(&mut redis).await.unwrap() == COUNT {}
        putter.signal(nix::sys::signal::Signal::SIGKILL);
    };
    let _ = tokio::join!(one.connection.commit(), kill_midway, see_whole(&mut three));

    get_unit(&mut two, 0).await;
    group.kill("QM2").await;
    get_unit(&mut three, 1).await;
    three.commit().await;
    eventually("nothing is held", async || {
        redis::cmd("KEYS").arg("*:held:*").query_async::<Vec<String>>(&mut redis).await.unwrap().is_empty()
    })
    .await;
    assert!(!group.log().contains("has failed"), "{}", group.log());
}

//! Gets with a selector: what a handle remembers of its queue must never hide a message from it.

use std::time::Duration;

use qclient::{CorrelId, Get, GetOptions, Md, Od, PutOptions};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::timeout;

use super::queue::{EVERYTHING, Queue, bodies, refused, with};
use crate::harness::{Group, TIMEOUT};

const WANTED: &str = "Root.MQMD.Feedback = 65536";

async fn selecting(group: &Group, member: &str, name: &str, selector: &str) -> Queue {
    let mut connection = group.connect(member).await;
    let od = Od { selection_string: selector.into(), ..Od::queue(name) };
    Queue { handle: connection.open_with(od, EVERYTHING).await.unwrap(), connection }
}

fn wanted(priority: i32) -> Md {
    Md { feedback: 65536, priority, ..Md::default() }
}

async fn put_many(queue: &mut Queue, md: Md, count: usize) {
    for n in 0..count {
        queue.try_put(md.clone(), PutOptions::SYNCPOINT, n.to_string()).await.unwrap();
    }
    queue.commit().await;
}

#[tokio::test]
async fn what_turns_up_behind_it_comes_first() {
    let group = &Group::start().await;
    let (mut slow, mut other) = Queue::pair(group, "BEHIND", "").await;
    other.put_md(wanted(0), "backed-out").await.unwrap();
    slow.get(with(GetOptions::SYNCPOINT)).await.unwrap();
    let mut late = Queue::open(group, "QM3", "BEHIND").await;
    late.try_put(wanted(0), PutOptions::SYNCPOINT, "late").await.unwrap();
    put_many(&mut other, Md::default(), 600).await;
    let mut selective = selecting(group, "QM2", "BEHIND", WANTED).await;
    assert_eq!(selective.drain().await, "");

    other.put_md(wanted(0), "last").await.unwrap();
    late.commit().await;
    slow.back_out().await;
    other.put_md(wanted(9), "urgent").await.unwrap();
    assert_eq!(selective.drain().await, "urgent backed-out late last");
    assert_eq!(other.depth().await, 600);
}

#[tokio::test]
async fn it_agrees_with_a_model() {
    let group = &Group::start().await;
    let (mut putter, mut holder) = Queue::pair(group, "MODEL", "").await;
    let correl_id = CorrelId([7; 24]);
    let pinned = format!("{WANTED} AND Root.MQMD.CorrelId = \"0x{correl_id}\"");
    let mut getters = [selecting(group, "QM3", "MODEL", WANTED).await, selecting(group, "QM1", "MODEL", &pinned).await];
    // Each message is its rank, its number, and how many of the getters select it.
    let (mut random, mut visible, mut held) = (StdRng::seed_from_u64(1414), Vec::new(), Vec::new());
    for step in 0..800 {
        visible.sort_unstable();
        match random.random_range(0..10) {
            0..5 => {
                let (priority, selected_by) = (random.random_range(0..3), random.random_range(0..3));
                let md = [Md { priority, ..Md::default() }, wanted(priority), Md { correl_id, ..wanted(priority) }];
                putter.put_md(md[selected_by].clone(), step.to_string()).await.unwrap();
                visible.push((-priority, step, selected_by));
            }
            5 | 6 if !visible.is_empty() => {
                holder.get(with(GetOptions::SYNCPOINT)).await.unwrap();
                held.push(visible.remove(0));
            }
            7 => {
                holder.back_out().await;
                visible.append(&mut held);
            }
            _ => {
                let which = random.random_range(0..2);
                let Queue { connection, handle } = &mut getters[which];
                let got = connection.try_get(handle, Get::new()).await.unwrap();
                let expected = visible.iter().position(|message| message.2 > which).map(|at| visible.remove(at).1);
                assert_eq!(bodies(got.as_slice()), expected.map(|step| step.to_string()).unwrap_or_default());
            }
        }
    }
}

#[tokio::test]
async fn it_browses_and_locks() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "BROWSED", "").await;
    for (md, body) in [(Md::default(), "x"), (wanted(0), "a"), (Md::default(), "y"), (wanted(0), "b")] {
        queue.put_md(md, body).await.unwrap();
    }
    let mut selective = selecting(group, "QM2", "BROWSED", WANTED).await;
    assert_eq!(bodies(&selective.all(with(GetOptions::BROWSE_NEXT)).await), "a b");
    assert_eq!(selective.body(with(GetOptions::BROWSE_FIRST | GetOptions::LOCK)).await, "a");
    assert_eq!(selective.body(with(GetOptions::BROWSE_NEXT)).await, "b");
    assert_eq!(selective.body(with(GetOptions::MSG_UNDER_CURSOR)).await, "b");
    let unwanted = queue.get(with(GetOptions::BROWSE_FIRST)).await.unwrap();
    refused(selective.get(Get::new().msg_id(unwanted.md.msg_id)).await, 2033);
    assert_eq!(selective.drain().await, "a");

    let od = Od { selection_string: "colour ==".into(), ..Od::queue("BROWSED") };
    refused(queue.connection.open_with(od, EVERYTHING).await, 2459);
}

/// Were the plain getter woken only by the poll that backs up notifications, this would outlast our patience.
#[tokio::test]
async fn it_takes_no_wake_up_from_another_getter() {
    let group = &Group::start().await;
    let (mut putter, mut plain) = Queue::pair(group, "WOKEN", "").await;
    let mut selective = selecting(group, "QM2", "WOKEN", WANTED).await;
    let next = || Get::new().wait(Duration::MAX);
    let rounds = async {
        for _ in 0..300 {
            let (body, put) = tokio::join!(plain.body(next()), putter.put("plain"));
            assert!(body == "plain" && put.is_ok());
        }
        putter.put_md(wanted(0), "wanted").await.unwrap();
    };
    let (body, ()) = timeout(TIMEOUT, async { tokio::join!(selective.body(next()), rounds) }).await.unwrap();
    assert_eq!(body, "wanted");
}

#[tokio::test]
async fn rivals_share_the_matches() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "RIVALS", "").await;
    put_many(&mut queue, wanted(0), 300).await;
    let rivals =
        ["QM1", "QM2", "QM3"].map(async |member| selecting(group, member, "RIVALS", WANTED).await.drain().await);
    let shares = futures_util::future::join_all(rivals).await.join(" ");
    let mut all: Vec<usize> = shares.split_whitespace().map(|body| body.parse().unwrap()).collect();
    all.sort_unstable();
    assert_eq!(all, (0..300).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_selector_outlasts_a_flood_of_arrivals() {
    let group = &Group::start().await;
    let (mut queue, mut holder) = Queue::pair(group, "FLOODED", "").await;
    queue.put_md(wanted(0), "first").await.unwrap();
    holder.get(with(GetOptions::SYNCPOINT)).await.unwrap();
    queue.put("passed").await.unwrap();
    let mut selective = selecting(group, "QM3", "FLOODED", WANTED).await;
    assert_eq!(selective.drain().await, "");
    holder.back_out().await;
    // Each backout is an arrival. The short run has more of them than one call looks at, and the full one than are
    // kept.
    let rounds = crate::harness::scaled(600, 21_000);
    queue.put_md(Md { priority: 9, ..Md::default() }, "churned").await.unwrap();
    for _ in 0..rounds {
        queue.get(with(GetOptions::SYNCPOINT)).await.unwrap();
        queue.back_out().await;
    }
    assert_eq!(selective.drain().await, "first");
}

#[tokio::test]
async fn a_long_search_stops_when_its_wait_ends_and_is_not_repeated_for_the_next_consumer() {
    let group = &Group::builder().members(1).start().await;
    let mut putter = Queue::open(group, "QM1", "DEV.QUEUE.1").await;
    group.mqsc("QM1", "ALTER QLOCAL(DEV.QUEUE.1) MAXDEPTH(20000)").await;
    for _ in 0..2 {
        putter.connection.put_and_commit(&putter.handle, vec![(Md::default(), ""); 7000]).await.unwrap();
    }
    putter.put_md(wanted(0), "last").await.unwrap();

    // Each of these gets judges some thousands of messages, and the next goes on from there.
    let (mut first, mut misses) = (selecting(group, "QM1", "DEV.QUEUE.1", WANTED).await, 0);
    let hurried = Get::new().wait(Duration::from_millis(1));
    while first.connection.try_get(&first.handle, hurried.clone()).await.unwrap().is_none() {
        misses += 1;
        assert!(misses < 4, "the search does not get on");
    }
    assert!(misses > 0, "the get has outlasted its wait");

    putter.put_md(wanted(9), "urgent").await.unwrap();
    putter.put_md(wanted(0), "later").await.unwrap();
    let mut redis = group.redis().await;
    redis::cmd("CONFIG").arg("RESETSTAT").exec_async(&mut redis).await.unwrap();
    assert_eq!(selecting(group, "QM1", "DEV.QUEUE.1", WANTED).await.drain().await, "urgent later");
    let stats: redis::InfoDict = redis::cmd("INFO").arg("commandstats").query_async(&mut redis).await.unwrap();
    let pages = stats.get::<String>("cmdstat_zrangebylex").unwrap();
    let pages: u32 = pages.split(['=', ',']).nth(1).unwrap().parse().unwrap();
    assert!(pages < 20, "it has read {pages} pages, and the queue has 55");
}

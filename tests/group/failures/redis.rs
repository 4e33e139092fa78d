//! Redis loses its data, goes back in time, or drops connections, while clients stay connected.

use std::collections::BTreeSet;

use qclient::{Get, Od, OpenOptions, PutOptions, Reason};

use super::{QUEUE, begin_unit, next, put_persistent};
use crate::harness::{Group, Process, TIMEOUT, assert_contains, eventually, scaled};
use crate::mqi::queue::{Queue, bodies, patterned, persistent, refused};

pub async fn flush(group: &Group) {
    redis::cmd("FLUSHALL").exec_async(&mut group.redis().await).await.unwrap();
}

#[tokio::test]
async fn clients_carry_on_through_a_flush_and_a_kill() {
    let group = Group::start().await;
    let (mut one, mut two) = (Queue::open(&group, "QM1", QUEUE).await, Queue::open(&group, "QM2", QUEUE).await);
    let _exclusive = Queue::open_for(&group, "QM1", "DEV.QUEUE.3", OpenOptions::INPUT_EXCLUSIVE).await;
    let model = Od::queue("SYSTEM.DEFAULT.MODEL.QUEUE");
    let temporary = one.connection.open_with(model, OpenOptions::INPUT_SHARED).await.unwrap();
    let mut replier = Queue::open_for(&group, "QM3", temporary.name(), OpenOptions::OUTPUT | OpenOptions::SET).await;
    // From here on the two members know the temporary queue by different versions of its definition.
    replier.set(qclient::constants::selector::INHIBIT_PUT, 0).await.unwrap();

    for kill in [false, true] {
        let large = patterned(3, 200_000);
        put_persistent(&mut one, "consumed held kept").await;
        two.put_md(persistent(), large.clone()).await.unwrap();
        two.put("not-persistent").await.unwrap();
        assert_eq!(two.body(Get::new()).await, "consumed");
        assert_eq!(begin_unit(&mut one, "uncommitted").await, "held");
        let mut waiter = Queue::open(&group, "QM3", "DEV.QUEUE.2").await;
        let waiting = tokio::spawn(async move { next(&mut waiter).await.0 });

        if kill {
            group.kill(Process::Redis).await;
        } else {
            flush(&group).await;
        }

        let messages = two.all(Get::new()).await;
        assert_eq!(bodies(&messages[..2]), "held kept");
        assert!(messages.len() == 3 && messages[2].body == large);
        refused(one.connection.commit().await, 2003);
        assert_eq!(one.depth().await, 0);
        refused(two.connection.open("DEV.QUEUE.3", OpenOptions::INPUT_SHARED).await, 2042);
        replier.put("reply").await.unwrap();
        assert_eq!(one.connection.get(&temporary, Get::new()).await.unwrap().body, "reply");
        two.connection.put1("DEV.QUEUE.2", persistent(), PutOptions::NO_SYNCPOINT, "wake").await.unwrap();
        assert_eq!(waiting.await.unwrap(), "wake");
    }
    assert!(!group.log().contains("recovering the work of"), "no member is blamed for Redis");
}

#[tokio::test]
async fn an_old_snapshot_brings_nothing_back_and_is_cleared_away() {
    let group = Group::builder().members(2).start().await;
    let mut queue = Queue::open(&group, "QM1", QUEUE).await;
    put_persistent(&mut queue, "consumed kept").await;
    let keys = async || -> BTreeSet<Vec<u8>> {
        redis::cmd("KEYS").arg("*{*").query_async(&mut group.redis().await).await.unwrap()
    };
    let old_keys = keys().await;
    redis::cmd("SAVE").exec_async(&mut group.redis().await).await.unwrap();
    assert_eq!(queue.body(Get::new()).await, "consumed");
    put_persistent(&mut queue, "newer").await;

    group.kill(Process::Redis).await;

    assert_eq!(queue.drain().await, "kept newer");
    assert_contains(&std::fs::read_to_string(group.config.data.join("servers/redis-CF01.log")).unwrap(), "DB loaded");
    eventually("the old generation's keys go", async || keys().await.is_disjoint(&old_keys)).await;
}

#[tokio::test]
async fn a_damaged_structure_is_rebuilt() {
    let group = Group::builder().members(1).start().await;
    let mut queue = Queue::open(&group, "QM1", QUEUE).await;
    // Only a long body is stored apart from its header.
    for (key, text) in [("entries", "a b".to_owned()), ("bodies", format!("{} b", "a".repeat(300)))] {
        put_persistent(&mut queue, &text).await;
        let mut redis = group.redis().await;
        let keys: Vec<String> = redis::cmd("KEYS").arg(format!("*:{key}")).query_async(&mut redis).await.unwrap();
        redis::cmd("DEL").arg(keys).exec_async(&mut redis).await.unwrap();
        assert_eq!(queue.drain().await, text);
    }
}

/// Storage rule 11: a call whose reply is lost takes effect once, and costs no message, persistent or not.
#[tokio::test]
async fn dropped_connections_lose_and_repeat_nothing() {
    let group = Group::builder().members(2).start().await;
    let count = scaled(1500, 6000);
    let (mut putter, mut getter) = (Queue::open(&group, "QM1", QUEUE).await, Queue::open(&group, "QM2", QUEUE).await);
    let put = async {
        for number in 0..count {
            let md = if number % 2 == 0 { persistent() } else { qclient::Md::default() };
            putter.put_md(md, number.to_string()).await.unwrap();
        }
    };
    let (progress, mut got) = tokio::sync::watch::channel(0);
    let get = async {
        for number in 0..count {
            let (body, md) = next(&mut getter).await;
            assert_eq!((body, md.backout_count), (number.to_string(), 0));
            progress.send_replace(number + 1);
        }
    };
    let cut = async {
        let mut redis = group.redis().await;
        for mark in (0..count).step_by(25) {
            got.wait_for(|&got| got > mark).await.unwrap();
            // The links are the connections that subscribe.
            redis::cmd("CLIENT").arg(["KILL", "TYPE", "pubsub"].as_slice()).exec_async(&mut redis).await.unwrap();
        }
    };
    tokio::join!(put, get, cut);
    assert_eq!(getter.depth().await, 0);
    assert!(!group.log().contains("has failed"), "{}", group.log());
}

#[tokio::test]
async fn replies_that_overflow_the_output_buffer_together_still_arrive() {
    let group = Group::builder().members(1).start().await;
    let (mut getters, body) = (Vec::new(), patterned(7, 60_000));
    for _ in 0..32 {
        let mut getter = Queue::open(&group, "QM1", QUEUE).await;
        getter.put(body.clone()).await.unwrap();
        getters.push(getter);
    }
    let mut redis = group.redis().await;
    let limit = ["SET", "client-output-buffer-limit", "pubsub 100kb 0 0"];
    redis::cmd("CONFIG").arg(&limit).exec_async(&mut redis).await.unwrap();

    // The gets pile up behind the pause, and share a call.
    redis::cmd("CLIENT").arg(&["PAUSE", "200"]).exec_async(&mut redis).await.unwrap();
    let gets = futures_util::future::join_all(getters.iter_mut().map(|getter| getter.body(Get::new())));
    let got = tokio::time::timeout(TIMEOUT, gets).await.expect("the gets are answered");
    assert!(got.iter().all(|got| *got == body));
    assert_eq!(getters[0].depth().await, 0);
}

#[tokio::test]
async fn a_put_that_waits_through_a_rebuild_sees_that_its_queue_has_gone() {
    let group = Group::builder().members(2).config("recovery.hung_after = '60s'").start().await;
    Queue::open(&group, "QM2", QUEUE).await.disconnect().await;
    let mut redis = group.redis().await;
    // QM1 starts again, so that its links are the connections that subscribe after this one.
    let older: u64 = redis::cmd("CLIENT").arg("ID").query_async(&mut redis).await.unwrap();
    group.kill("QM1").await;
    group.serving("QM1").await;
    let mut putter = group.connect("QM1").await;

    // With no room for a new connection, QM1's links stay down. It goes on beating.
    redis::cmd("CONFIG").arg(&["SET", "maxclients", "1"]).exec_async(&mut redis).await.unwrap();
    let links: String = redis::cmd("CLIENT").arg(&["LIST", "TYPE", "pubsub"]).query_async(&mut redis).await.unwrap();
    let ids = links.split_whitespace().filter_map(|field| field.strip_prefix("id=")?.parse::<u64>().ok());
    for id in ids.filter(|&id| id > older) {
        redis::cmd("CLIENT").arg(&["KILL", "ID"]).arg(id).exec_async(&mut redis).await.unwrap();
    }
    let depth = format!("DISPLAY QSTATUS({QUEUE}) CURDEPTH");
    eventually("QM1 has lost its link", async || group.try_mqsc("QM1", &depth).await.to_string().contains("2345"))
        .await;

    let delete_and_fail = async {
        group.mqsc("QM2", &format!("DELETE QLOCAL({QUEUE})")).await;
        redis::cmd("FLUSHALL").exec_async(&mut redis).await.unwrap();
        redis::cmd("CONFIG").arg(&["SET", "maxclients", "1000"]).exec_async(&mut redis).await.unwrap();
    };
    let (put, ()) = tokio::join!(putter.put1(QUEUE, persistent(), PutOptions::NO_SYNCPOINT, "late"), delete_and_fail);
    let reason = put.expect_err("no queue holds the message").reason();
    assert!([Reason::Q_DELETED, Reason::UNKNOWN_OBJECT_NAME].contains(&reason), "{reason}");
}

#[tokio::test]
async fn commands_say_what_is_wrong_while_redis_is_down() {
    let group = Group::builder().members(2).start().await;
    let mut queue = Queue::open(&group, "QM1", QUEUE).await;
    put_persistent(&mut queue, "a").await;
    group.up.pid.freeze();
    group.kill(Process::Redis).await;
    group.logged("CF01 is out of reach").await;

    let status = group.qsg(["status"]).run().await;
    assert_contains(&status.stdout, QUEUE);
    assert_contains(&(status.stdout + &status.stderr), "out of reach");
    group.mqsc("QM2", "DISPLAY QLOCAL(*) MAXDEPTH\nDEFINE QLOCAL(MEANWHILE)").await;
    group.logged("no member can reach CF01").await;

    group.up.pid.signal(nix::sys::signal::Signal::SIGCONT);
    assert_eq!(queue.drain().await, "a");
    assert!(!group.log().contains("recovering the work of"), "an outage condemns nobody");
}

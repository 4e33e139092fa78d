//! Queues made from models.

use mqwire::protocol::{Connect, Open, Verb};
use mqwire::{ConnectOptions, Dialect};
use qclient::constants::selector;
use qclient::{CloseOptions, Get, Md, Od, OpenOptions, PutOptions};

use super::queue::{EVERYTHING, Queue, persistent, refused};
use crate::harness::{Group, eventually, eventually_some, scaled};
use crate::wire::peer::{CHANNEL, Peer};

async fn start() -> Group {
    let group = Group::start().await;
    let models = "DEFINE QMODEL(TEMP) DEFTYPE(TEMPDYN) MAXDEPTH(7)
        DEFINE QMODEL(PERM) DEFTYPE(PERMDYN)
        DEFINE QMODEL(SHAREDYN) DEFTYPE(SHAREDYN)";
    group.mqsc("QM1", models).await;
    group
}

#[tokio::test]
async fn names_follow_the_pattern() {
    let group = &start().await;
    let (mut first, mut second) = (group.connect("QM1").await, group.connect("QM2").await);
    let named = |model: &str, name: &str| Od { dynamic_q_name: name.into(), ..Od::queue(model) };
    let one = first.open_with(named("TEMP", "REPLY.*"), EVERYTHING).await.unwrap();
    let another = second.open_with(named("TEMP", "REPLY.*"), EVERYTHING).await.unwrap();
    assert!(one.name().starts_with("REPLY.") && one.name() != another.name(), "{one:?} {another:?}");
    let longest = first.open_with(named("TEMP", &format!("{}*", "L".repeat(32))), EVERYTHING).await.unwrap();
    assert_eq!(longest.name().len(), 48);

    assert_eq!(first.open_with(named("TEMP", "EXACT"), EVERYTHING).await.unwrap().name(), "EXACT");
    for model in ["TEMP", "PERM"] {
        for taken in ["EXACT", "DEV.QUEUE.1", "TEMP"] {
            refused(second.open_with(named(model, taken), EVERYTHING).await, 2100);
        }
        for bad in ["", "A*B", "A B", &format!("{}*", "L".repeat(33))] {
            refused(second.open_with(named(model, bad), EVERYTHING).await, 2011);
        }
        refused(second.put1(model, Md::default(), PutOptions::empty(), "").await, 2057);
    }
}

#[tokio::test]
async fn a_temporary_queue_is_seen_through_every_member() {
    let group = &start().await;
    let mut maker = Queue::open(group, "QM1", "TEMP").await;
    assert_eq!((maker.int(selector::DEFINITION_TYPE).await, maker.int(selector::MAX_Q_DEPTH).await), (3, 7));
    let request = Md { reply_to_q: maker.handle.name().into(), ..Md::default() };
    maker.connection.put1("DEV.QUEUE.1", request, PutOptions::NO_SYNCPOINT, "request").await.unwrap();

    let mut server = Queue::open(group, "QM2", "DEV.QUEUE.1").await;
    let request = server.get(Get::new()).await.unwrap().md;
    assert_eq!(request.reply_to_q_mgr, "QM1");
    let reply_to = Od { object_q_mgr_name: request.reply_to_q_mgr, ..Od::queue(request.reply_to_q) };
    refused(server.connection.put1_with(reply_to.clone(), persistent(), Default::default(), "").await, 2048);
    let large = vec![7; 100_000];
    server.connection.put1_with(reply_to, Md::default(), Default::default(), large.clone()).await.unwrap();
    assert!(maker.body(Get::new()).await == large);
}

#[tokio::test]
async fn a_temporary_queue_goes_with_its_maker() {
    let group = &start().await;
    let mut maker = Queue::open(group, "QM1", "TEMP").await;
    let mut other = Queue::open(group, "QM2", maker.handle.name()).await;
    other.put("committed").await.unwrap();
    other.put_in_unit("uncommitted").await.unwrap();
    refused(other.close(CloseOptions::DELETE_PURGE).await, 2045);
    maker.close(CloseOptions::empty()).await.unwrap();
    refused(other.put("").await, 2052);
    refused(other.get(Get::new()).await, 2052);
    refused(other.connection.inquire(&other.handle, &[selector::CURRENT_Q_DEPTH]).await, 2052);
    other.commit().await;
    other.close(CloseOptions::empty()).await.unwrap();
    refused(other.connection.open(maker.handle.name(), EVERYTHING).await, 2085);

    let name = Queue::open(group, "QM3", "TEMP").await.handle.od.object_name;
    eventually("a vanished client's queue goes", async || {
        let put = other.connection.put1(&name, Md::default(), PutOptions::NO_SYNCPOINT, "").await;
        put.is_err_and(|error| error.reason().0 == 2085)
    })
    .await;
}

#[tokio::test]
async fn an_orphan_goes_when_nobody_has_adopted_it() {
    let group = &start().await;
    let mut maker = Peer::dial(group.address("QM1")).await;
    maker.negotiate(CHANNEL, Dialect::default()).await.unwrap();
    maker.succeed(0, Verb::Connect(Connect { options: ConnectOptions::RECONNECT, ..Connect::default() }.into())).await;
    let od = Od { dynamic_q_name: "ORPHAN".into(), ..Od::queue("TEMP") };
    maker.succeed(0, Verb::Open(Open { od, options: EVERYTHING, defaults: None }.into())).await;
    let (mut other, mut redis) = (Queue::open(group, "QM2", "ORPHAN").await, group.redis().await);

    drop(maker);
    let orphans: String = eventually_some("the queue waits to be adopted", async || {
        redis::cmd("KEYS").arg("*:orphans").query_async::<Vec<_>>(&mut redis).await.unwrap().pop()
    })
    .await;
    other.put("reply").await.unwrap();
    // Only a full run waits out the 30 s.
    if scaled(true, false) {
        let overdue = [&orphans, "1", &orphans, "WEIGHTS", "0"];
        redis::cmd("ZUNIONSTORE").arg(&overdue).exec_async(&mut redis).await.unwrap();
    }
    eventually("it has gone", async || other.get(Get::new().browse()).await.is_err_and(|it| it.reason().0 == 2052))
        .await;
    refused(other.connection.open("ORPHAN", EVERYTHING).await, 2085);
}

#[tokio::test]
async fn every_handle_obeys_a_change_to_a_temporary_queue() {
    let group = &start().await;
    let mut maker = Queue::open(group, "QM1", "TEMP").await;
    let mut other = Queue::open(group, "QM2", maker.handle.name()).await;
    maker.set(selector::INHIBIT_PUT, 1).await.unwrap();
    other.set(selector::INHIBIT_GET, 1).await.unwrap();
    for queue in [&mut maker, &mut other] {
        refused(queue.put("").await, 2051);
        refused(queue.get(Get::new()).await, 2016);
    }
    other.set(selector::INHIBIT_PUT, 0).await.unwrap();
    maker.put("allowed again").await.unwrap();
    maker.set(selector::INHIBIT_GET, 0).await.unwrap();
    assert_eq!(maker.int(selector::INHIBIT_GET).await, 0);
    assert_eq!(other.drain().await, "allowed again");
}

#[tokio::test]
async fn a_permanent_queue_stays_until_it_is_deleted() {
    let group = &start().await;
    for model in ["PERM", "SHAREDYN"] {
        let mut maker = Queue::open(group, "QM1", model).await;
        let name = maker.handle.name().to_owned();
        maker.put_md(persistent(), "kept").await.unwrap();
        maker.disconnect().await;

        let (mut deleter, mut other) = (Queue::open(group, "QM2", &name).await, Queue::open(group, "QM3", &name).await);
        refused(deleter.close(CloseOptions::DELETE).await, 2055);
        assert_eq!(other.body(Get::new().syncpoint()).await, "kept");
        refused(deleter.close(CloseOptions::DELETE_PURGE).await, 2055);
        other.back_out().await;
        deleter.close(CloseOptions::DELETE_PURGE).await.unwrap();
        refused(other.put("").await, 2052);
        refused(other.connection.open(&name, OpenOptions::OUTPUT).await, 2085);

        let mut empty = Queue::open(group, "QM1", model).await;
        empty.close(CloseOptions::DELETE).await.unwrap();
        refused(other.connection.open(empty.handle.name(), OpenOptions::OUTPUT).await, 2085);
    }
}

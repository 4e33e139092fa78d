//! Retained publications.

use qclient::{Md, PutOptions, Sd, SubOptions};

use super::{Publisher, Subscriber, with_options};
use crate::failures::redis::flush;
use crate::harness::{Group, assert_contains, eventually};
use crate::mqi::queue::persistent;

#[tokio::test]
async fn a_new_subscription_or_a_request_gets_the_latest_of_each_topic() {
    let group = &Group::start().await;
    let (mut one, mut two) = (Publisher::new(group, "QM1").await, Publisher::new(group, "QM2").await);
    let on_request = with_options(SubOptions::PUBLICATIONS_ON_REQUEST, Sd::topic("price/apple"));
    let mut asker = Subscriber::new(group, "QM3", on_request).await;
    assert_eq!(asker.request().await, 0);
    one.retain("price/apple", "stale").await;
    two.retain("price/apple", "apple").await;
    two.publish("price/apple", "passing").await;
    one.retain("price/pear", "pear").await;
    one.retain("stock/pear", "stock").await;

    let mut all: Vec<_> = Subscriber::new(group, "QM3", Sd::topic("price/+")).await.all().await;
    all.sort_by_key(|message| message.body.clone());
    assert_eq!(crate::mqi::queue::bodies(&all), "apple pear");
    let mut late = Subscriber::new(group, "QM3", with_options(SubOptions::NEW_PUBLICATIONS_ONLY, Sd::topic("#"))).await;
    assert_eq!((late.drain().await, asker.drain().await), (String::new(), String::new()));
    assert_eq!((late.request().await, asker.request().await), (3, 1));
    assert_eq!(asker.drain().await, "apple");

    // Resuming sends nothing again.
    let durable = Sd::durable("pears", "price/pear");
    Subscriber::new(group, "QM1", durable.clone()).await.disconnect().await;
    assert_eq!(Subscriber::new(group, "QM2", durable).await.drain().await, "pear");

    let in_unit = PutOptions::RETAIN | PutOptions::SYNCPOINT;
    for (commits, expected) in [(false, "apple"), (true, "second")] {
        for body in ["first", "second"] {
            one.send("price/apple", persistent(), in_unit, body).await.unwrap();
        }
        assert_eq!((asker.request().await, asker.drain().await), (1, "apple".into()));
        if commits { one.0.commit().await } else { one.0.back_out().await }.unwrap();
        assert_eq!((asker.request().await, asker.drain().await), (1, expected.into()));
    }

    one.send("price/apple", Md { expiry: 2, ..persistent() }, PutOptions::RETAIN, "brief").await.unwrap();
    eventually("it expires, and no older one takes its place", async || asker.request().await == 0).await;
}

#[tokio::test]
async fn members_that_retain_at_once_leave_one_publication() {
    let group = &Group::start().await;
    let run = async |member: &'static str| {
        let mut publisher = Publisher::new(group, member).await;
        for _ in 0..30 {
            publisher.retain("raced", member).await;
        }
    };
    let watch = async {
        let mut first = Publisher::new(group, "QM3").await;
        first.retain("raced", "first").await;
        let on_request = with_options(SubOptions::PUBLICATIONS_ON_REQUEST, Sd::topic("raced"));
        let mut asker = Subscriber::new(group, "QM3", on_request).await;
        for _ in 0..10 {
            assert_eq!(asker.request().await, 1);
        }
    };
    tokio::join!(run("QM1"), run("QM2"), watch);
    assert_eq!(Subscriber::new(group, "QM3", Sd::topic("#")).await.all().await.len(), 1);
}

/// How many retained publications Redis has, including those that no longer count.
async fn stored(group: &Group) -> usize {
    let mut redis = group.redis().await;
    let keys: Vec<Vec<u8>> = redis::cmd("KEYS").arg("*retained").query_async(&mut redis).await.unwrap();
    let Some(key) = keys.first() else { return 0 };
    redis::cmd("ZCARD").arg(key).query_async(&mut redis).await.unwrap()
}

#[tokio::test]
async fn a_replaced_publication_that_an_open_unit_held_never_counts_again() {
    let group = &Group::builder().members(2).start().await;
    let (mut slow, mut fast) = (Publisher::new(group, "QM1").await, Publisher::new(group, "QM2").await);
    let on_request = with_options(SubOptions::PUBLICATIONS_ON_REQUEST, Sd::topic("#"));
    let mut asker = Subscriber::new(group, "QM2", on_request).await;
    let in_unit = PutOptions::RETAIN | PutOptions::SYNCPOINT;
    for commits in [false, true] {
        fast.retain("raced", "old").await;
        slow.send("raced", persistent(), in_unit, "overtaken").await.unwrap();
        fast.retain("raced", "latest").await;
        let refusal = group.try_mqsc("QM1", "CLEAR TOPICSTR('raced') CLTRTYPE(RETAINED)").await;
        assert_contains(&refusal.to_string(), "a unit of work that is still open");
        assert_eq!((asker.request().await, asker.drain().await), (1, "latest".into()));

        for topic in ["raced", "calm"] {
            fast.send(topic, Md { expiry: 1, ..persistent() }, PutOptions::RETAIN, "brief").await.unwrap();
        }
        eventually("the expired one of the other topic is removed", async || stored(group).await == 3).await;
        if commits { slow.0.commit().await } else { slow.0.back_out().await }.unwrap();
        assert_eq!(asker.request().await, 0);
        eventually("nothing is left", async || stored(group).await == 0).await;
    }
    flush(group).await;
    assert_eq!(asker.request().await, 0);
}

#[tokio::test]
async fn a_subscription_whose_member_died_in_making_it_gets_them_when_it_is_resumed() {
    let points = tempfile::tempdir().unwrap();
    let group = &Group::builder().members(2).env("QSG_CRASH_POINTS", points.path().to_str().unwrap()).start().await;
    Publisher::new(group, "QM2").await.retain("state", "kept").await;
    std::fs::write(points.path().join("subscribe.stored"), "").unwrap();
    let durable = Sd::durable("late", "state");
    assert!(Subscriber::try_new(group, "QM1", durable.clone()).await.is_err());
    group.serving("QM1").await;
    for expected in ["kept", ""] {
        let mut subscriber = Subscriber::new(group, "QM2", durable.clone()).await;
        assert_eq!(subscriber.drain().await, expected);
        subscriber.disconnect().await;
    }
}

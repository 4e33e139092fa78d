//! What survives the loss of a member, of Redis, or of everything.

use std::path::Path;

use qclient::constants::selector::CURRENT_Q_DEPTH;
use qclient::{Get, Md, PutOptions, Sd, Vote, XaFlags, Xid};
use qstore::StructureRef;

use super::{Publisher, Subscriber, resuming, without_properties};
use crate::failures::redis::flush;
use crate::harness::{Group, Process, assert_contains, eventually, eventually_some, scaled};
use crate::mirror::{Site, status_shows};
use crate::mqi::queue::{Queue, patterned, persistent, refused};

#[tokio::test]
async fn durable_subscriptions_and_persistent_retained_publications_survive() {
    let mut group = Group::start().await;
    Subscriber::new(&group, "QM1", Sd::durable("kept", "state/#")).await.disconnect().await;
    let mut removed = Subscriber::new(&group, "QM2", Sd::durable("removed", "state/#")).await;
    Publisher::new(&group, "QM2").await.publish("state", "taken").await;
    removed.connection.unsubscribe(&removed.subscription).await.unwrap();
    let mut subscriber = Subscriber::new(&group, "QM3", resuming("kept")).await;
    assert_eq!(subscriber.drain().await, "taken");
    subscriber.disconnect().await;

    for failure in ["member", "flush", "redis", "everything"] {
        let _subscriber = Subscriber::new(&group, "QM1", resuming("kept")).await;
        let mut publisher = Publisher::new(&group, "QM1").await;
        publisher.retain("state/a", "old").await;
        publisher.retain("state/a", failure).await;
        publisher.send("state/a", persistent(), PutOptions::SYNCPOINT | PutOptions::RETAIN, "open").await.unwrap();
        match failure {
            "member" => group.kill("QM1").await,
            "flush" => flush(&group).await,
            "redis" => group.kill(Process::Redis).await,
            _ => {
                group.kill_all().await;
                group.start_again().await;
            }
        }
        drop((publisher, _subscriber));
        group.serving("QM1").await;

        Publisher::new(&group, "QM2").await.publish("state/b", "after").await;
        let mut subscriber = Subscriber::new(&group, "QM3", resuming("kept")).await;
        assert_eq!(subscriber.drain().await, format!("old {failure} after"));
        subscriber.disconnect().await;
        assert_eq!(Subscriber::new(&group, "QM2", Sd::topic("state/#")).await.drain().await, failure);
        refused(Subscriber::try_new(&group, "QM2", resuming("removed")).await.map(drop), 2428);
    }
}

#[tokio::test]
async fn connected_subscribers_carry_on_when_redis_is_lost() {
    let group = &Group::start().await;
    let mut durable = Subscriber::new(group, "QM1", Sd::durable("live", "live")).await;
    let mut brief = Subscriber::new(group, "QM3", Sd::topic("live")).await;
    let mut publisher = Publisher::new(group, "QM2").await;
    for kill in [false, true] {
        publisher.publish("live", "before").await;
        assert_eq!(brief.drain().await, "before");
        publisher.send("live", Md::default(), PutOptions::RETAIN, "not-persistent").await.unwrap();
        if kill {
            group.kill(Process::Redis).await
        } else {
            flush(group).await
        }
        publisher.publish("live", "after").await;
        assert_eq!([durable.drain().await, brief.drain().await], ["before after", "after"]);
        assert_eq!(brief.request().await, 0);
        refused(Subscriber::try_new(group, "QM2", resuming("live")).await.map(drop), 2429);
    }
    drop(brief);
    durable.connection.unsubscribe(&durable.subscription).await.unwrap();
    publisher.unheard("live").await;
}

#[tokio::test]
async fn a_prepared_publication_outlasts_its_member_and_redis() {
    let group = &Group::start().await;
    let mut subscriber = Subscriber::new(group, "QM3", Sd::durable("global", "global")).await;
    let mut manager = Publisher::new(group, "QM2").await;
    manager.retain("global", "old").await;
    assert_eq!(subscriber.drain().await, "old");
    for (commits, body) in [(false, patterned(1, 100_000)), (true, patterned(2, 100_000))] {
        group.serving("QM1").await;
        let (mut publisher, xid) = (Publisher::new(group, "QM1").await, Xid::new(7, commits.to_string(), "branch"));
        publisher.0.xa_start(&xid, XaFlags::empty()).await.unwrap();
        let options = PutOptions::SYNCPOINT | PutOptions::RETAIN;
        publisher.send("global", persistent(), options, body.clone()).await.unwrap();
        publisher.0.xa_end(&xid, XaFlags::SUCCESS).await.unwrap();
        assert_eq!(publisher.0.xa_prepare(&xid).await.unwrap(), Vote::Prepared);
        group.kill("QM1").await;
        flush(group).await;
        assert_eq!(subscriber.drain().await, "");

        if commits { manager.0.xa_commit(&xid).await } else { manager.0.xa_rollback(&xid).await }.unwrap();
        assert_eq!(subscriber.request().await, 1);
        let got: Vec<_> = subscriber.all().await.into_iter().map(|message| message.body).collect();
        assert!(got == if commits { vec![body; 2] } else { vec!["old".into()] }, "{commits}: {} arrived", got.len());
    }
}

#[tokio::test]
async fn a_restored_group_has_the_durable_subscriptions_and_retained_publications() {
    let group = &Group::builder().members(2).start().await;
    for name in ["one", "two"] {
        Subscriber::new(group, "QM1", Sd::durable(name, "saved/#")).await.disconnect().await;
    }
    let _brief = Subscriber::new(group, "QM1", Sd::topic("#")).await;
    let (mut publisher, large) = (Publisher::new(group, "QM2").await, patterned(1, 200_000));
    publisher.publish("saved/large", large.clone()).await;
    publisher.retain("saved/state", "retained").await;
    group.qsg(["backup", "copy"]).ok().await;

    let restored = &Group::builder().members(2).made_by("restore", &group.path("copy")).start().await;
    let mut publisher = Publisher::new(restored, "QM1").await;
    publisher.publish("saved/later", "later").await;
    for name in ["one", "two"] {
        let got = Subscriber::new(restored, "QM2", resuming(name)).await.all().await;
        assert!(got.iter().map(|message| &message.body[..]).eq([&large[..], b"retained", b"later"]), "{name}");
    }
    assert_eq!(Subscriber::new(restored, "QM1", Sd::topic("saved/#")).await.drain().await, "retained");
    publisher.unheard("elsewhere").await;
}

#[tokio::test]
async fn a_promoted_mirror_has_them_too() {
    let site = Site::start(&[]).await;
    let group = Group::builder().members(1).config(&site.config("synchronous")).start().await;
    status_shows(&group, "in step").await;
    Subscriber::new(&group, "QM1", Sd::durable("kept", "saved/#")).await.disconnect().await;
    let mut publisher = Publisher::new(&group, "QM1").await;
    publisher.publish("saved/news", "backed-up").await;
    let backed_up = group.mqsc("QM1", "BACKUP CFSTRUCT(CSQPUBSUB)").await;
    assert_contains(&backed_up, "CSQPUBSUB");
    publisher.retain("saved/state", "retained").await;
    site.kill().await;
    drop(group);

    let _promoted = site.promote().await;
    assert_eq!(site.qsg("sub saved/# --durable kept --wait 0").ok().await, "backed-up\nretained\n");
    assert_eq!(site.qsg("sub saved/# --count 1").ok().await, "retained\n");
}

#[tokio::test]
async fn many_subscriptions_are_rebuilt_and_leave_nothing_behind() {
    let group = &Group::builder().members(2).start().await;
    group.mqsc("QM1", "ALTER QMGR MAXHANDS(100000)").await;
    let (mut connection, mut publisher) = (group.connect("QM1").await, Publisher::new(group, "QM2").await);
    let (count, mut subscriptions) = (scaled(300, 5000), Vec::new());
    for number in 0..count {
        subscriptions.push(connection.subscribe(Sd::topic("many")).await.unwrap());
        publisher
            .send(&format!("kept/{number}"), persistent(), PutOptions::RETAIN | PutOptions::SYNCPOINT, "")
            .await
            .unwrap();
    }
    publisher.0.commit().await.unwrap();
    flush(group).await;
    publisher.publish("many", "first").await;
    publisher.publish("many", "left").await;
    for subscription in &subscriptions {
        assert_eq!(without_properties(connection.get(&subscription.queue, Get::new()).await.unwrap()).body, "first");
    }
    let everything = connection.subscribe(Sd::topic("kept/#")).await.unwrap();
    assert_eq!(connection.inquire(&everything.queue, &[CURRENT_Q_DEPTH]).await.unwrap().ints, [count]);

    let keys = async || redis::cmd("DBSIZE").query_async::<i32>(&mut group.redis().await).await.unwrap();
    assert!(keys().await > count);
    drop(connection);
    publisher.unheard("many").await;
    eventually("the managed queues' keys go", async || keys().await < 100).await;
}

/// Fills the log until the structure for publish/subscribe has a backup, and returns the size of that.
async fn cause_backup(group: &Group) -> usize {
    let (mut queue, body) = (Queue::open(group, "QM1", "DEV.QUEUE.1").await, patterned(0, 4_000_000));
    for _ in 0..20 {
        queue.put_md(persistent(), body.clone()).await.unwrap();
        queue.body(Get::new()).await;
    }
    let bytes = eventually_some("a backup is taken", async || {
        let query = sqlx::query_scalar::<_, i64>("SELECT bytes FROM qsg.backups WHERE structure = $1");
        query.bind(i64::from(StructureRef::PubSub.id())).fetch_optional(&mut group.postgres().await).await.unwrap()
    });
    bytes.await as usize
}

/// How many bytes of the files under a directory are this one.
fn count_in_files(path: &Path, byte: u8) -> usize {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| count_in_files(&entry.unwrap().path(), byte)).sum(),
        Err(_) => std::fs::read(path).map_or(0, |bytes| bytes.into_iter().filter(|&it| it == byte).count()),
    }
}

#[tokio::test]
async fn a_large_publication_is_stored_once_and_lasts_until_its_last_copy_is_taken() {
    const SUBSCRIBERS: usize = 30;
    const LENGTH: usize = 1 << 20;
    let group = &Group::start().await;
    let mut connection = group.connect("QM1").await;
    let mut subscriptions = Vec::new();
    for number in 0..SUBSCRIBERS {
        subscriptions.push(connection.subscribe(Sd::durable(number.to_string(), "large")).await.unwrap());
    }
    let (body, mut publisher) = (vec![0xA7; LENGTH], Publisher::new(group, "QM2").await);
    publisher.publish("large", body.clone()).await;
    let stored = |name| count_in_files(&group.config.data.join(name), 0xA7) / LENGTH;
    assert_eq!([stored("log-a"), stored("smds")], [1, 1]);

    for (number, subscription) in subscriptions.iter().enumerate() {
        match number {
            10 => flush(group).await,
            25 => {
                let bytes = cause_backup(group).await;
                assert!((2 * LENGTH..3 * LENGTH).contains(&bytes), "a backup of two bodies has {bytes} bytes");
                flush(group).await;
            }
            20 => group.kill("QM2").await,
            // If the space had been freed, this would take it.
            5 | 15 => publisher.retain("other", patterned(number as u32, LENGTH)).await,
            _ => {}
        }
        let message = connection.get(&subscription.queue, Get::new()).await.unwrap();
        assert!(without_properties(message).body == body, "subscriber {number}");
    }
    assert!(Subscriber::new(group, "QM3", Sd::topic("other")).await.all().await[0].body == patterned(15, LENGTH));
}

//! Publications and subscriptions, in `/metrics` and in the console.

use qclient::{Md, Od, Pmo, PutOptions, Sd};
use serde_json::json;

use super::metrics::Scrape;
use super::{Site, items, named};
use crate::harness::Group;

/// Publishes three times through QM1, to a managed subscription and to one whose queue has room for one copy.
async fn publish() -> Group {
    let group = Group::builder().members(2).start().await;
    Scrape::of(&Site::of(&group, "QM1")).await.has("true", &[("qsg_subscriptions", 0)]);
    let definitions = "DEFINE QLOCAL(SMALL) MAXDEPTH(1)
        DEFINE QLOCAL(DEAD) MAXDEPTH(1)
        ALTER QMGR DEADQ(DEAD)
        DEFINE TOPIC(NEWS) TOPICSTR('news')
        DEFINE SUB(ALL.NEWS) TOPICSTR('news/#') DESTCLAS(MANAGED)
        DEFINE SUB(SPORT) TOPICSTR('news/sport') DEST(SMALL)";
    group.mqsc("QM1", definitions).await;
    let site = Site::of(&group, "QM1").with("content-type", "text/plain").with("ibm-mq-rest-csrf-token", "");
    for _ in 0..3 {
        site.send("POST", "/ibmmq/rest/v3/messaging/qmgr/QM1/topic/news/sport/message", "goal".into())
            .await
            .is(201, "");
    }
    group
}

#[tokio::test]
async fn publications_and_subscriptions_are_counted() {
    let group = &publish().await;
    let counts = [
        ("qsg_publications_total", 3),
        ("qsg_publication_copies_delivered_total", 4),
        ("qsg_publication_copies_dead_lettered_total", 1),
        ("qsg_publication_copies_discarded_total", 1),
    ];
    Scrape::of(&Site::of(group, "QM1")).await.has("QM1", &counts);
    let mut subscriber = group.connect("QM1").await;
    subscriber.subscribe(Sd::topic("weather")).await.unwrap();
    let other = Scrape::of(&Site::of(group, "QM2")).await;
    other.has("QM2", &counts.map(|(name, _)| (name, 0)));
    other.has("true", &[("qsg_subscriptions", 2)]);
    other.has("false", &[("qsg_subscriptions", 1)]);
}

#[tokio::test]
async fn the_console_has_each_subscriptions_backlog() {
    let group = &publish().await;
    let site = Site::of(group, "QM2");
    let answer = site.api("topics?filter=NEWS").await;
    let topics = &answer["topics"];
    assert_eq!(items(topics).map(|topic| &topic["string"]).collect::<Vec<_>>(), ["news", "news/#", "news/sport"]);
    assert_eq!(topics[0]["objects"], json!(["NEWS"]));
    let (managed, provided) = (named(&topics[1]["subscriptions"], "ALL.NEWS"), &topics[2]["subscriptions"][0]);
    assert_eq!([&managed["backlog"], &managed["subscribers"], &provided["backlog"]], [3, 0, 1]);
    assert_eq!(provided["queue_id"], site.queue_id("SMALL").await);
    assert_eq!(site.api("topics?filter=all.n").await["topics"], json!([topics[1]]));

    let mut connection = group.connect("QM1").await;
    connection.subscribe(Sd::topic("weather")).await.unwrap();
    let retain = Pmo { options: PutOptions::RETAIN, ..Pmo::default() };
    connection.put1_with(Od::topic("weather"), Md::default(), retain, "rain").await.unwrap();
    let weather = &site.api("topics?filter=weather").await["topics"][0];
    let open = &weather["subscriptions"][0];
    assert_eq!([&weather["is_retained"], &open["is_durable"]], [true, false]);
    assert_eq!([&open["subscribers"], &open["backlog"]], [1, 1]);
}

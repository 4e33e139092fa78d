//! Publishing.

use super::Client;
use crate::harness::Group;

const KEPT: &str = "v3/messaging/qmgr/QSG1/queue/KEPT/message";

fn topic(string: &str) -> String {
    format!("v3/messaging/qmgr/QSG1/topic/{string}/message")
}

#[tokio::test]
async fn a_publication_reaches_the_subscriptions_to_its_topic() {
    let group = &Group::builder().members(2).start().await;
    let (first, second) = (Client::of(group, "QM1"), Client::of(group, "QM2"));
    first.post_text(&topic("news/sport"), "unheard").expect(201);
    let definitions = "DEFINE QLOCAL(KEPT)
        DEFINE SUB(SPORT) TOPICSTR('news/sport') DEST(KEPT)
        DEFINE SUB(ODD) TOPICSTR('/é?/message/') DEST(KEPT)";
    group.mqsc("QM1", definitions).await;

    let headers = [("ibm-mq-md-persistence", "persistent"), ("ibm-mq-usr", "goals;3;integer")];
    let publisher = headers.iter().fold(second.clone(), |client, (name, value)| client.with(name, value));
    publisher.post_text(&topic("news/sport"), "grüße").expect(201);
    let got = first.delete(KEPT).expect(200);
    assert_eq!(got.text, "grüße");
    headers.iter().for_each(|(name, value)| assert_eq!(got.header(name), Some(*value)));

    // The last is longer than any body but a message may be.
    for (path, text) in [
        (topic("news%2Fsport").replace("v3", "v2"), "escaped".to_owned()),
        (topic("news/sport") + "/", "with a slash".to_owned()),
        (topic("%2F%C3%A9%3F/message%2F"), "x".repeat(2 << 20)),
    ] {
        second.post_text(&path, &text).expect(201);
        assert!(first.delete(KEPT).expect(200).text == text, "{path}");
    }
    second.post_text(&topic("news/Sport"), "another topic").expect(201);
    first.delete(KEPT).expect(204);
}

#[tokio::test]
async fn bad_publications_are_refused() {
    let builder = Group::builder().members(1).env("MQ_APP_PASSWORD", "app-secret");
    let group = &builder.env("MQ_ADMIN_PASSWORD", "admin-secret").start().await;
    let client = Client::of(group, "QM1").user("admin", "admin-secret");
    group.mqsc("QM1", "DEFINE TOPIC(SHUT) TOPICSTR('shut') PUB(DISABLED)").await;
    assert_eq!(client.post_text(&topic("shut/below"), "x").error(405)["reasonCode"], 2051);
    assert_eq!(client.user("app", "app-secret").post_text(&topic("payroll"), "x").error(403)["reasonCode"], 2035);
    assert_eq!(client.post_text(&topic(&"a/".repeat(300)), "x").error(400)["reasonCode"], 2425);
    client.post_text(&topic("a").replace("/message", ""), "x").error(404);
    client.post_text(&topic("a").replace("QSG1", "OTHER"), "x").error(404);
    client.post_text(&topic("a"), [0xFF]).error(400);
    client.get(&topic("a")).error(405);
}

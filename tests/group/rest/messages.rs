//! Putting, browsing and getting.

use std::io::Read;

use mqwire::{Md, PutOptions};
use serde_json::json;

use super::{CSRF, Client, status_on};
use crate::harness::{Group, assert_contains, eventually, eventually_some};

/// Defines a queue, and returns the path of its messages in version 3.
async fn queue(group: &Group, name: &str) -> String {
    group.mqsc("QM1", &format!("DEFINE QLOCAL({name}) DEFPRTY(2)")).await;
    format!("v3/messaging/qmgr/QSG1/queue/{name}/message")
}

async fn has_readers(group: &Group, queue: &str, count: usize) {
    let shown = async || group.mqsc("QM1", &format!("DISPLAY QSTATUS({queue}) IPPROCS")).await;
    eventually("the queue has that many readers", async || shown().await.contains(&format!("IPPROCS({count})"))).await;
}

fn delete_request(path: &str) -> String {
    format!("DELETE /ibmmq/rest/{path} HTTP/1.1\r\n{CSRF}: any\r\nConnection: close\r\n\r\n")
}

#[tokio::test]
async fn text_keeps_its_descriptor_and_properties() {
    let group = &Group::builder().members(2).start().await;
    let (path, first, second) = (queue(group, "WHOLE").await, Client::of(group, "QM1"), Client::of(group, "QM2"));
    let headers = [
        ("ibm-mq-md-correlationId", "order <7>"),
        ("ibm-mq-md-persistence", "persistent"),
        ("ibm-mq-md-priority", "7"),
        ("ibm-mq-md-replyTo", "ANSWERS@QM2"),
        ("ibm-mq-usr", r#"count;-5;short,flag;true;boolean,note;"a, \"b\"; <c> & é\n";string,rate;1.5;double"#),
    ];
    let sender =
        headers.iter().fold(first.with("ibm-mq-md-expiry", "900000"), |client, (name, value)| client.with(name, value));
    first.post_text(&path, "").expect(201);
    let put = sender.post_text(&path, "grüße").expect(201);

    for got in [second.get(&path), second.delete(&path)] {
        assert_eq!((got.status, got.text.as_str()), (200, "grüße"));
        assert_eq!(got.header("ibm-mq-md-messageId"), put.header("ibm-mq-md-messageId"));
        assert!((1..=900_000).contains(&got.header("ibm-mq-md-expiry").unwrap().parse().unwrap()));
        headers.iter().for_each(|(name, value)| assert_eq!(got.header(name), Some(*value)));
    }
    let plain = second.delete(&path).expect(200);
    let defaults =
        ["persistence", "priority", "expiry", "replyTo"].map(|name| plain.header(&format!("ibm-mq-md-{name}")));
    assert_eq!(defaults, [Some("nonPersistent"), Some("2"), Some("unlimited"), None]);
    assert_contains(
        &group.mqsc("QM1", "DISPLAY QSTATUS(WHOLE) IPPROCS UNCOM").await,
        "CURDEPTH(0) IPPROCS(0) UNCOM(NO)",
    );
    second.delete(&path).expect(204);
}

#[tokio::test]
async fn ids_select() {
    let group = &Group::builder().members(2).start().await;
    let (path, client) = (queue(group, "CHOSEN").await, Client::of(group, "QM1"));
    let (old, hex, stem) = (path.replace("v3", "v2"), "ab".repeat(24), "x".repeat(24));
    let put = |path: &str, id: &str| {
        let reply = client.with("ibm-mq-md-correlationId", id).post_text(path, id).expect(201);
        reply.header("ibm-mq-md-messageId").unwrap().to_owned()
    };
    let ids = [put(&old, &hex), put(&path, &format!("{stem}1")), put(&path, &format!("{stem}2"))];

    let first = json!({ "messageId": ids[0], "correlationId": hex, "format": "MQSTR" });
    assert_eq!(client.get(&format!("{old}list?limit=1")).json(), json!({ "messages": [first] }));
    assert_eq!(client.get(&format!("{path}list")).json()["messages"][2]["messageId"], ids[2]);
    assert_eq!(client.delete(&format!("{path}?correlationId={stem}2")).text, format!("{stem}2"));
    assert_eq!(client.delete(&format!("{path}?messageId={}", ids[1])).text, format!("{stem}1"));
    client.delete(&format!("{path}?correlationId=other&wait=1")).expect(204);
    assert_eq!(client.delete(&format!("{path}?correlationId=ID:{hex}")).text, hex);
}

#[tokio::test]
async fn bad_messages_are_refused() {
    let group = &Group::builder().members(2).start().await;
    let (path, client) = (queue(group, "REFUSING").await, Client::of(group, "QM1"));
    for (name, value) in [
        ("ibm-mq-md-correlationId", "ID:12"),
        ("ibm-mq-md-expiry", "-1"),
        ("ibm-mq-md-persistence", "yes"),
        ("ibm-mq-md-priority", "10"),
        ("ibm-mq-md-replyTo", "two words"),
        ("ibm-mq-md-format", "MQSTR"),
        ("ibm-mq-usr", "a;300;byte"),
        ("ibm-mq-usr", "a><b;1;integer"),
        ("ibm-mq-usr", "a;1;integer,a;2;integer"),
    ] {
        client.with(name, value).post_text(&path, "x").error(400);
    }
    client.post_text(&path, [0xFF]).error(400);
    client.with("content-type", "application/octet-stream").send("POST", &path, "x").error(415);
    client.delete(&format!("{path}?wait=soon")).error(400);
    assert_eq!(client.post_text(&path.replace("REFUSING", "ABSENT"), "x").error(404)["reasonCode"], 2085);
    client.post_text(&path.replace("QSG1", "QM2"), "x").error(404);
    client.get(&path).expect(204);

    group.mqsc("QM1", "ALTER QLOCAL(REFUSING) MAXMSGL(1) GET(DISABLED)").await;
    assert_eq!(client.post_text(&path, "xx").error(413)["reasonCode"], 2030);
    assert_eq!(client.delete(&path).error(405)["reasonCode"], 2016);
}

#[tokio::test]
async fn what_is_not_text_stays() {
    let group = &Group::builder().members(2).start().await;
    let (path, client) = (queue(group, "BINARY").await, Client::of(group, "QM1"));
    let mut connection = group.connect("QM2").await;
    let ebcdic = Md { format: "MQSTR".into(), ccsid: 500, ..Md::default() };
    connection.put1("BINARY", ebcdic, PutOptions::empty(), &b"\xC8\x89"[..]).await.unwrap();
    connection.put1("BINARY", Md::default(), PutOptions::empty(), &b"\x00"[..]).await.unwrap();

    assert_eq!(client.delete(&path).text, "Hi");
    assert_eq!(client.delete(&path).error(501)["reasonCode"], 2110);
    let handle = connection.open("BINARY", mqwire::OpenOptions::INPUT_EXCLUSIVE).await.unwrap();
    assert_eq!(connection.get(&handle, qclient::Get::new()).await.unwrap().md.backout_count, 0);
}

#[tokio::test]
async fn a_client_that_leaves_loses_nothing() {
    let group = &Group::builder().members(2).start().await;
    let (path, client) = (queue(group, "LEFT").await, Client::of(group, "QM1"));

    let waiting = client.raw(&delete_request(&format!("{path}?wait=600000")));
    has_readers(group, "LEFT", 1).await;
    drop(waiting);
    has_readers(group, "LEFT", 0).await;

    // Far more than the sockets between them can hold.
    let long = "x".repeat(24 << 20);
    client.post_text(&path, &long).expect(201);
    let mut reading = client.raw(&delete_request(&path));
    assert_eq!(status_on(&mut reading), "200");
    client.delete(&path).expect(204);
    drop(reading);
    let back =
        eventually_some("the message is back", async || Some(client.delete(&path)).filter(|got| got.status == 200));
    assert!(back.await.text == long);
}

#[tokio::test]
async fn a_wait_ends_with_a_message_or_with_the_member() {
    let group = &Group::builder().members(2).start().await;
    let (path, second) = (queue(group, "AWAITED").await, Client::of(group, "QM2"));
    let request = delete_request(&format!("{path}?wait=600000"));

    let (mut waiting, mut response) = (second.raw(&request), String::new());
    has_readers(group, "AWAITED", 1).await;
    Client::of(group, "QM1").post_text(&path, "at last").expect(201);
    waiting.read_to_string(&mut response).unwrap();
    assert!(response.ends_with("\r\nat last\r\n0\r\n\r\n"), "{response}");

    let mut waiting = second.raw(&request);
    has_readers(group, "AWAITED", 1).await;
    assert_eq!(second.mqsc("QM2", "STOP QMGR")["overallReasonCode"], 0);
    assert_eq!(status_on(&mut waiting), "503");
}

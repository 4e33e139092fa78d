//! MQSC as text and as JSON.

use serde_json::{Value, json};

use super::{Client, Reply};
use crate::harness::{Group, assert_contains};

fn send(client: &Client, command: &str, name: &str, parameters: Value, wanted: &[&str]) -> Reply {
    let (verb, qualifier) = command.split_once(' ').unwrap();
    let body = json!({
        "type": "runCommandJSON", "command": verb, "qualifier": qualifier, "name": name,
        "parameters": parameters, "responseParameters": wanted,
    });
    client.json("POST", "v2/admin/action/qmgr/QSG1/mqsc", body)
}

/// The elements of the response to a command that works.
#[track_caller]
fn run(client: &Client, command: &str, name: &str, parameters: Value, wanted: &[&str]) -> Value {
    let mut body = send(client, command, name, parameters, wanted).expect(200).json();
    assert_eq!(body["overallCompletionCode"], 0, "{body}");
    body["commandResponse"].take()
}

#[tokio::test]
async fn members_are_listed() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM2");
    let running = |name| json!({ "name": name, "state": "running" });

    assert_eq!(client.get("v3/admin/qmgr/").json(), json!({ "qmgr": [running("QM2"), running("QM1")] }));
    assert_eq!(client.get("v1/admin/qmgr/QSG1").json(), json!({ "qmgr": [running("QSG1")] }));
    assert_eq!(client.get("v2/admin/qmgr/qm1").error(404)["reasonCode"], 2058);
    assert_eq!(client.get("v3/admin/installation").json()["installation"][0]["version"], "9.4.3.0");
}

#[tokio::test]
async fn text_is_answered_as_on_zos() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM1");

    let shown = client.mqsc("QM1", "DISPLAY QMGR QSGNAME");
    assert_contains(shown["commandResponse"][0]["text"][0].as_str().unwrap(), "COUNT=       3, RETURN=00000000");
    assert_contains(shown["commandResponse"][0]["text"][1].as_str().unwrap(), "QMNAME(QM1) QSGNAME(QSG1)");
    let failed = client.mqsc("QM1", "DELETE QLOCAL(ABSENT)");
    assert_eq!(
        (&failed["commandResponse"][0]["reasonCode"], &failed["overallReasonCode"]),
        (&json!(2085), &json!(3008))
    );

    assert_contains(&client.mqsc("QM2", "DISPLAY QMGR QSGNAME").to_string(), "QMNAME(QM2)");
    let change = json!({ "type": "runCommand", "parameters": { "command": "DEFINE QLOCAL(ELSEWHERE)" } });
    client.json("POST", "v3/admin/action/qmgr/QM2/mqsc", change).error(404);
}

#[tokio::test]
async fn json_reads_back_as_it_was_set() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM1");
    let description = "it's ') PUT(DISABLED) é";
    let given = json!({ "qsgdisp": "shared", "MaxDepth": 50, "descr": description, "noshare": "yes", "defpsist": "yes", "REPLACE": "NO" });
    run(&client, "define qlocal", "json.in", given, &[]);

    let shown = run(&client, "DISPLAY QUEUE", "json.*", json!({}), &["maxdepth", "descr", "share", "put", "defpsist"]);
    let expected = json!({
        "queue": "json.in", "type": "QLOCAL", "qsgdisp": "SHARED", "maxdepth": 50, "descr": description,
        "share": "NO", "put": "ENABLED", "defpsist": "YES",
    });
    assert_eq!(shown, json!([{ "completionCode": 0, "reasonCode": 0, "sourceQmgr": "QM1", "parameters": expected }]));

    let matching =
        |filter| run(&client, "display qlocal", "json.*", json!({ "where": filter }), &[]).as_array().unwrap().len();
    assert_eq!(["maxdepth lt 51", "MAXDEPTH GT 50", "DESCR LK 'it''s*'"].map(matching), [1, 0, 1]);

    run(&client, "set chlauth", "JSON.*", json!({ "type": "blockuser", "userlist": ["eve", "mallory"] }), &[]);
    let rules = run(&client, "display chlauth", "JSON.*", json!({}), &["all"]);
    assert_eq!(rules[0]["parameters"]["userlist"], json!(["eve", "mallory"]));

    run(&client, "define namelist", "JSON.LIST", json!({ "names": ["one", "TWO"] }), &[]);
    let copies = run(&client, "display namelist", "JSON.LIST", json!({ "cmdscope": "*" }), &["names"]);
    assert_eq!((&copies[1]["sourceQmgr"], &copies[1]["parameters"]["names"]), (&json!("QM2"), &json!(["one", "TWO"])));
}

#[tokio::test]
async fn json_failures_have_reason_codes() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM1");
    let reason = |command, name, parameters| {
        let body = send(&client, command, name, parameters, &[]).expect(200).json();
        assert_eq!(body["overallReasonCode"], 3008, "{body}");
        body["commandResponse"][0]["reasonCode"].as_i64().unwrap()
    };

    assert_eq!(reason("display qlocal", "ABSENT", json!({})), 2085);
    assert_eq!(reason("define qlocal", "DEV.QUEUE.1", json!({})), 4001);
    assert_eq!(reason("alter qlocal", "DEV.QUEUE.1", json!({ "maxdepth": -1 })), 3229);
    assert_eq!(reason("alter qlocal", "DEV.QUEUE.1", json!({ "nosuch": 1 })), 3097);
    assert_eq!(reason("delete qlocal", "DEV.QUEUE.1') PURGE DESCR('", json!({})), 3229);
    for bad in [json!({ "descr(x) put": "disabled" }), json!({ "descr": {} }), json!({ "replace": "perhaps" })] {
        send(&client, "define qlocal", "BAD", bad, &[]).error(400);
    }
}

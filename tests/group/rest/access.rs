//! Who and what gets through.

use serde_json::json;

use super::{CSRF, Client, status_on};
use crate::harness::{Group, assert_contains};

const MESSAGE: &str = "v3/messaging/qmgr/QSG1/queue/DEV.QUEUE.1/message";
const MQSC: &str = "v3/admin/action/qmgr/QM1/mqsc";

#[tokio::test]
async fn other_sites_pages_are_refused() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM1");
    let origin = |member| format!("http://localhost:{}", Client::of(group, member).address.port());

    client.with("host", "pages.example").get("v3/admin/qmgr").error(403);
    client.with("host", "127.0.0.1.example").get("v3/admin/qmgr").error(403);
    for foreign in ["https://pages.example", "null", "http://localhost:1"] {
        client.with("origin", foreign).post_text(MESSAGE, "forged").error(403);
    }
    assert_eq!(client.without(CSRF).post_text(MESSAGE, "forged").error(403)["msgId"], "MQWB0100E");
    client.with("origin", &origin("QM2")).get(MESSAGE).expect(204);
    client.with("host", "localhost:8080").with("origin", "http://localhost:8080").get(MESSAGE).expect(204);
}

#[tokio::test]
async fn bad_requests_are_refused() {
    let group = &Group::builder().members(2).start().await;
    let client = Client::of(group, "QM1");
    let as_json = client.with("content-type", "application/json");

    client.get("v4/admin/qmgr").error(404);
    client.get(MQSC).error(405);
    client.post_text(MQSC, "{}").error(415);
    for body in ["", "{", "[]", r#"{"type":"runCommand"}"#, r#"{"type":"other"}"#, &"[".repeat(10_000)] {
        as_json.send("POST", MQSC, body).error(400);
    }
    as_json.send("POST", MQSC, " ".repeat((1 << 20) + 1)).error(413);
    let long_header = format!("GET /ibmmq/rest/v3/login HTTP/1.1\r\nx: {}", "y".repeat(128 << 10));
    assert_eq!(status_on(&mut client.raw(&long_header[..128 << 10])), "431");

    let body = r#"{"type":"runCommand","parameters":{"command":"PING QMGR"}}"#;
    let head = format!("POST /ibmmq/rest/{MQSC} HTTP/1.1\r\n{CSRF}:\r\nContent-Type: application/json\r\n");
    let chunked = format!("{head}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    assert_eq!(status_on(&mut client.raw(&chunked)), "200");
}

#[tokio::test]
async fn a_group_with_passwords() {
    let mut group =
        Group::builder().members(2).env("MQ_APP_PASSWORD", "app: é").env("MQ_ADMIN_PASSWORD", "secret").start().await;
    let (first, second) = (Client::of(&group, "QM1"), Client::of(&group, "QM2"));
    let app = first.user("app", "app: é");

    assert_contains(first.get("v3/admin/qmgr").expect(401).header("www-authenticate").unwrap(), "Basic");
    assert_eq!(first.post_text(MESSAGE, "unsigned").error(401)["msgId"], "MQWB0104E");
    assert_eq!(first.user("admin", "wrong").get("v3/admin/qmgr").error(401)["msgId"], "MQWB0105E");
    app.post_text(MESSAGE, "signed").expect(201);
    assert_eq!(app.mqsc("QM1", "DEFINE QLOCAL(APPS)")["commandResponse"][0]["reasonCode"], 2035);
    app.json("POST", "v1/admin/qmgr/QM1/queue", json!({ "name": "APPS" })).error(403);

    let log_in =
        |password| first.without(CSRF).json("POST", "v2/login", json!({ "username": "admin", "password": password }));
    log_in("wrong").error(401);
    let login = log_in("secret").expect(204);
    let (cookie, flags) = login.header("set-cookie").unwrap().split_once(';').unwrap();
    assert_contains(flags, "HttpOnly; SameSite=Strict");
    let admin = second.with("cookie", &format!("other=1; {cookie}"));
    assert_eq!(admin.get("v3/login").json()["user"][0]["name"], "admin");
    assert_eq!(admin.mqsc("QM2", "DEFINE QLOCAL(ADMINS)")["overallReasonCode"], 0);
    assert_eq!(admin.delete(MESSAGE).text, "signed");

    let display = "DISPLAY QUEUE(DEV.QUEUE.1)";
    assert_eq!(app.mqsc("QM1", display)["overallReasonCode"], 0);
    let shut_out = "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHRMV(CONNECT)";
    assert_eq!(admin.mqsc("QM2", shut_out)["overallReasonCode"], 0);
    assert_eq!(app.mqsc("QM1", display)["commandResponse"][0]["reasonCode"], 2035);

    let as_app = cookie.replacen("YWRtaW4", "YXBw", 1);
    assert_eq!(second.with("cookie", &as_app).get("v3/login").error(401)["msgId"], "MQWB0112E");
    assert_contains(admin.delete("v3/login").expect(204).header("set-cookie").unwrap(), "Max-Age=0");
    admin.get("v3/login").error(401);
    first.with("cookie", cookie).get("v3/login").error(401);
    assert!(!group.log().contains("secret"));

    let kept = log_in("secret").header("set-cookie").unwrap().to_owned();
    let status = |group: &Group, cookie| Client::of(group, "QM1").with("cookie", cookie).get("v3/login").status;
    group.stop().await;
    group.start_again().await;
    assert_eq!([status(&group, cookie), status(&group, &kept)], [401, 200]);

    // What Postgres holds is not enough to make a token.
    group.stop().await;
    std::fs::remove_file(group.config.data.join("token.key")).unwrap();
    group.start_again().await;
    assert_eq!(status(&group, &kept), 401);
}

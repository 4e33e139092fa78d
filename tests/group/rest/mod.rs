//! The REST API, as an HTTP client sees it.

mod access;
mod commands;
mod connections;
mod messages;
mod queues;
mod tools;
mod topics;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::harness::{Group, TIMEOUT};

const CSRF: &str = "ibm-mq-rest-csrf-token";

/// A client of one member, which sends the same headers each time.
#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Client {
    pub fn of(group: &Group, member: &str) -> Self {
        Self { address: group.config.member(member).unwrap().http.unwrap(), headers: Vec::new() }.with(CSRF, "")
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.without(name);
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub fn without(&self, name: &str) -> Self {
        Self {
            address: self.address,
            headers: self.headers.iter().filter(|(other, _)| other != name).cloned().collect(),
        }
    }

    pub fn user(&self, name: &str, password: &str) -> Self {
        self.with("authorization", &format!("Basic {}", STANDARD.encode(format!("{name}:{password}"))))
    }

    /// `path` follows `/ibmmq/rest/`.
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        let config =
            ureq::Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(TIMEOUT));
        let mut request = Request::builder().method(method).uri(format!("http://{}/ibmmq/rest/{path}", self.address));
        for (name, value) in &self.headers {
            request = request.header(name, value.as_bytes());
        }
        let agent = config.build().new_agent();
        let response = match method {
            "GET" | "DELETE" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body.as_ref()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        let text = body.with_config().limit(u64::MAX).read_to_string().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "")
    }

    pub fn post_text(&self, path: &str, text: impl AsRef<[u8]>) -> Reply {
        self.with("content-type", "text/plain;charset=utf-8").send("POST", path, text)
    }

    pub fn json(&self, method: &str, path: &str, body: Value) -> Reply {
        self.with("content-type", "application/json").send(method, path, body.to_string())
    }

    /// Runs a command given as text, and returns the response's body.
    pub fn mqsc(&self, qmgr: &str, command: &str) -> Value {
        let body = json!({ "type": "runCommand", "parameters": { "command": command } });
        self.json("POST", &format!("v3/admin/action/qmgr/{qmgr}/mqsc"), body).expect(200).json()
    }

    /// Sends these bytes on a connection of their own.
    pub fn raw(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap())
    }

    /// Asserts that it is an error in IBM's form, and returns that.
    #[track_caller]
    pub fn error(self, status: u16) -> Value {
        let error = self.expect(status).json()["error"][0].take();
        assert!(error["message"].as_str().unwrap().starts_with(error["msgId"].as_str().unwrap()), "{error}");
        error
    }
}

/// Reads the first line of a response, as far as its status.
fn status_on(stream: &mut TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

#[tokio::test]
async fn a_body_keeps_to_its_connections_memory() {
    let group = Group::builder().members(1).config("[limits]\nconnection_memory = '1M'").start().await;
    let (client, path) = (Client::of(&group, "QM1"), "v3/messaging/qmgr/QM1/queue/DEV.QUEUE.1/message");
    let most = (1 << 20) + (64 << 10);
    let refusal = client.post_text(path, "x".repeat(most + 1)).error(400);
    assert!(refusal["message"].as_str().unwrap().contains("connection_memory"), "{refusal}");
    for _ in 0..2 {
        client.post_text(path, "x".repeat(most)).expect(201);
    }
}

#[tokio::test]
async fn a_put_that_names_no_persistence_follows_its_queue_unless_the_group_is_strict() {
    for (builder, expected) in [(Group::builder(), "persistent"), (Group::builder().strict(), "nonPersistent")] {
        let group = builder.members(1).start().await;
        group.mqsc("QM1", "DEFINE QLOCAL(KEPT) DEFPSIST(YES)").await;
        let (client, path) = (Client::of(&group, "QM1"), "v3/messaging/qmgr/QM1/queue/KEPT/message");
        client.post_text(path, "order").expect(201);
        assert_eq!(client.get(path).expect(200).header("ibm-mq-md-persistence"), Some(expected));
    }
}

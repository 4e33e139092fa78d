//! Clients that would take a member's memory, or its file descriptors.

use std::process::Command;

use bytes::Buf;
use mqwire::protocol::{Flags, Flow, Get as GetCall, Header, Output, Route, SocketAction, Verb};
use mqwire::{GetOptions, Od, rfh2};
use qclient::{Get, Md, OpenOptions, PutOptions, Reason};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{as_operator, reason};
use crate::harness::{Group, Process, eventually};
use crate::mqi::queue::{Queue, patterned, persistent};
use crate::wire::peer::{CHANNEL, Peer};

const QUEUE: &str = "DEV.QUEUE.1";
const MB: usize = 1 << 20;

/// The most memory that QM1 has had.
fn peak_bytes(group: &Group) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", group.pid(Process::from("QM1")).id)).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}

/// Browses the first message, and reads nothing of the reply.
async fn slow_reader(group: &Group) -> Peer {
    let mut peer = Peer::connected(group, CHANNEL).await;
    let open = mqwire::protocol::Open { od: Od::queue(QUEUE), options: OpenOptions::BROWSE, defaults: None };
    let hobj = peer.succeed(0, Verb::Open(open.into())).await.hobj;
    let mut get = GetCall { length: 30 * MB, ..GetCall::default() };
    get.gmo.options = GetOptions::BROWSE_FIRST;
    peer.request(hobj, Verb::Get(get.into())).await;
    peer
}

#[tokio::test]
async fn slow_readers_share_one_budget_and_leave_room_for_others() {
    let group = Group::builder().members(1).config("[limits]\nmemory = '100M'").start().await;
    let (mut queue, large) = (Queue::open(&group, "QM1", QUEUE).await, patterned(1, 30 * MB));
    queue.put(large.clone()).await.unwrap();
    let (before, mut readers) = (peak_bytes(&group), Vec::new());
    for _ in 0..25 {
        readers.push(slow_reader(&group).await);
    }
    group.logged("`memory` in [limits]").await;
    assert!(peak_bytes(&group) < before + 150 * MB, "from {before} to {}", peak_bytes(&group));

    let mut other = Queue::open(&group, "QM1", "DEV.QUEUE.2").await;
    other.put(large.slice(..MB)).await.unwrap();
    assert_eq!(other.body(Get::new()).await, large[..MB]);
    let (got, put) = tokio::join!(queue.get(Get::new()), other.put(large.clone()));
    assert_eq!((reason(got), reason(put)), (Reason::STORAGE_NOT_AVAILABLE, Reason::CONNECTION_BROKEN));

    drop(readers);
    let got = queue.get(Get::new()).await.unwrap();
    assert!(got.body == large && got.md.backout_count == 0);
}

#[tokio::test]
async fn slow_readers_over_http_share_it_too() {
    let group = Group::builder().members(1).config("[limits]\nmemory = '100M'").start().await;
    let text = Md { format: "MQSTR".into(), ccsid: 1208, ..Md::default() };
    Queue::open(&group, "QM1", QUEUE).await.put_md(text, vec![b'a'; 30 * MB]).await.unwrap();
    let (before, address) = (peak_bytes(&group), group.config.members[0].http.unwrap());
    let request =
        format!("GET /ibmmq/rest/v3/messaging/qmgr/QM1/queue/{QUEUE}/message HTTP/1.1\r\nHost: localhost\r\n\r\n");
    let mut readers = Vec::new();
    for _ in 0..25 {
        readers.push(tokio::net::TcpStream::connect(address).await.unwrap());
        readers.last_mut().unwrap().write_all(request.as_bytes()).await.unwrap();
    }
    let mut served = 0;
    for reader in &mut readers {
        let mut status = [0; 12];
        reader.read_exact(&mut status).await.unwrap();
        assert!([b"HTTP/1.1 200", b"HTTP/1.1 503"].contains(&&status), "{}", status.escape_ascii());
        served += usize::from(status.ends_with(b"200"));
    }
    assert_eq!(served, 2);
    assert!(peak_bytes(&group) < before + 200 * MB, "from {before} to {}", peak_bytes(&group));
}

#[tokio::test]
async fn properties_and_conversations_take_little_memory() {
    let group = Group::builder().members(1).start().await;
    let (mut queue, before) = (Queue::open(&group, "QM1", QUEUE).await, peak_bytes(&group));

    // Each property's name repeats its group's.
    let group_name = "g".repeat(4000);
    let with_leaves = |count: usize| {
        let (mut md, leaves) = (Md::default(), "<a/>".repeat(count));
        let folder =
            rfh2::Property { name: format!("usr.{group_name}"), value: "-".repeat(leaves.len()), ..Default::default() };
        let body = rfh2::prepend(&mut md, &[folder], b"").to_vec();
        let at = body.windows(4).position(|four| four == b"----").unwrap();
        (md, [&body[..at], leaves.as_bytes(), &body[at + leaves.len()..]].concat())
    };
    let (md, body) = with_leaves(1 << 20);
    assert_eq!(reason(queue.put_md(md, body).await), Reason::RFH_ERROR);
    let (md, body) = with_leaves(2000);
    queue.put_md(md, body).await.unwrap();

    // Such a message may have been stored by an older release.
    let (mut md, body) = with_leaves(1 << 20);
    assert_eq!(rfh2::split(&mut md, body.clone().into()), (Vec::new(), body.into()));

    let mut peer = Peer::connected(&group, CHANNEL).await;
    let mut flood = Output::default();
    for action in [SocketAction::START, SocketAction::END].repeat(1000) {
        let flow = Flow::SocketAction(SocketAction { conversation: 2, action });
        flood.push(Header::new(Route::Socket).with_flags(Flags::empty()), flow, usize::MAX);
    }
    let flood = flood.copy_to_bytes(flood.remaining());
    // The member stops reading once the client has stopped, and then so must this.
    let time_limit = std::time::Duration::from_secs(2);
    let mut rounds = 0;
    while rounds < 1000 && tokio::time::timeout(time_limit, peer.stream.write_all(&flood)).await.is_ok() {
        rounds += 1;
    }
    assert!(rounds < 1000 && peak_bytes(&group) < before + 64 * MB, "{rounds} rounds, {} bytes", peak_bytes(&group));
    assert_eq!(queue.depth().await, 1);
}

#[tokio::test]
async fn clients_do_not_use_up_the_file_descriptors() {
    let group = Group::builder().members(1).start().await;
    let mut queue = Queue::open(&group, "QM1", QUEUE).await;
    let member = group.pid("QM1").id.to_string();
    assert!(Command::new("prlimit").args(["--pid", &member, "--nofile=200:200"]).status().unwrap().success());

    let mut crowd = Vec::new();
    let refusal = loop {
        match group.connector("QM1").connect().await {
            Ok(connection) => crowd.push(connection),
            Err(error) => break error.reason(),
        }
    };
    assert_eq!(refusal, Reason::Q_MGR_NOT_AVAILABLE);
    assert!(as_operator(&group).await.command("ARCHIVE LOG").await.unwrap().succeeded());
    let mut silent = Vec::new();
    for _ in 0..100 {
        silent.push(tokio::net::TcpStream::connect(group.address("QM1")).await.unwrap());
    }
    // These need new files: more of the log, and of a data set.
    let large = patterned(2, 40 * MB);
    queue.try_put(persistent(), PutOptions::NO_SYNCPOINT, large.clone()).await.unwrap();
    assert!(queue.body(Get::new()).await == large);

    drop((crowd, silent));
    eventually("there is room again", async || group.connector("QM1").connect().await.is_ok()).await;
}

//! The command queue, as an application uses it without `qclient`'s help.

use qclient::constants::{format, msg_type};
use qclient::{CorrelId, Get, Md, OpenOptions, PutOptions};

use super::queue::{Queue, bodies, refused};
use crate::harness::{Group, assert_contains};

const COMMAND_QUEUE: &str = "SYSTEM.COMMAND.INPUT";

async fn start() -> (Group, Queue, Queue) {
    let group = Group::builder().members(2).start().await;
    let commands = Queue::open_for(&group, "QM1", COMMAND_QUEUE, OpenOptions::OUTPUT).await;
    let replies = Queue::open(&group, "QM2", "DEV.QUEUE.1").await;
    (group, commands, replies)
}

fn request(reply_to: &str) -> Md {
    Md { msg_type: msg_type::REQUEST, format: format::STRING.into(), reply_to_q: reply_to.into(), ..Md::default() }
}

#[tokio::test]
async fn replies_go_to_any_queue() {
    let (_, commands, replies) = &mut start().await;
    // PING QMGR, in EBCDIC.
    let ping = &b"\xD7\xC9\xD5\xC7\x40\xD8\xD4\xC7\xD9"[..];
    let sent = commands.put_md(Md { ccsid: 500, ..request("DEV.QUEUE.1") }, ping).await.unwrap();
    let lines = replies.all(Get::new().correl_id(CorrelId::replying_to(&sent.md.msg_id))).await;
    assert!(lines[0].body.starts_with(b"CSQN205I") && lines.iter().all(|line| line.md.msg_type == msg_type::REPLY));
    assert_contains(&bodies(&lines), "CSQ9022I");
}

#[tokio::test]
async fn a_command_in_a_unit_runs_at_commit() {
    let (_, commands, replies) = &mut start().await;
    for commits in [false, true] {
        commands.try_put(request("DEV.QUEUE.1"), PutOptions::SYNCPOINT, "DEFINE QLOCAL(LATER)").await.unwrap();
        refused(replies.connection.open("LATER", OpenOptions::OUTPUT).await, 2085);
        if commits {
            commands.commit().await
        } else {
            commands.back_out().await
        }
        commands.commit().await;
        assert_eq!(replies.drain().await.contains("CSQ9022I"), commits);
    }
    replies.connection.open("LATER", OpenOptions::OUTPUT).await.unwrap();
}

#[tokio::test]
async fn bad_requests_do_no_harm() {
    let (_, commands, replies) = &mut start().await;
    refused(commands.connection.open(COMMAND_QUEUE, OpenOptions::INPUT_SHARED).await, 2042);
    refused(commands.put_md(request("DEV.QUEUE.1"), vec![b' '; (128 << 10) + 1]).await, 2030);
    refused(commands.put_md(Md { ccsid: 9999, ..request("DEV.QUEUE.1") }, "PING QMGR").await, 2111);
    for reply_to in ["MISSING", COMMAND_QUEUE, "SYSTEM.DEFAULT.MODEL.QUEUE"] {
        commands.put_md(request(reply_to), "PING QMGR").await.unwrap();
    }
    assert_eq!(replies.depth().await, 0);
}

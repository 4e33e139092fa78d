//! MQSC commands against a running group.

mod defaults;
mod dispositions;
mod dumping;
mod moving;
mod objects;
mod operating;
mod reports;
mod structures;
mod topics;

use qclient::constants::persistence;
use qclient::{Md, PutOptions, Reason};

use crate::harness::Group;

/// Plays a transcript. `QM1> command` must succeed and `QM1! command` must fail. The lines under a command must each
/// be somewhere in its reply, or after `no: ` nowhere in it.
async fn check(group: &Group, transcript: &str) {
    let (mut command, mut reply) = ("", String::new());
    for line in transcript.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match line.split_once(' ') {
            Some((prompt, text)) if prompt.starts_with("QM") && prompt.ends_with(['>', '!']) => {
                let response = group.try_mqsc(&prompt[..prompt.len() - 1], text).await;
                (command, reply) = (line, response.to_string());
                assert_eq!(response.succeeded(), prompt.ends_with('>'), "{command}\n{reply}");
            }
            Some(("no:", text)) => assert!(!reply.contains(text), "{command}\ndid not expect {text:?} in:\n{reply}"),
            _ => assert!(reply.contains(line), "{command}\nexpected {line:?} in:\n{reply}"),
        }
    }
}

/// The names that a DISPLAY command lists, in order.
async fn names(group: &Group, member: &str, command: &str) -> Vec<String> {
    let response = group.try_mqsc(member, command).await;
    assert!(response.succeeded(), "{command}\n{response}");
    response.objects().iter().map(|object| object.name().to_owned()).collect()
}

fn persistent() -> Md {
    Md { persistence: persistence::PERSISTENT, ..Md::default() }
}

/// Puts one message of this many bytes, and leaves the queue closed.
async fn put(group: &Group, member: &str, queue: &str, md: Md, length: usize) -> Result<(), Reason> {
    let mut connection = group.connect(member).await;
    let result = connection.put1(queue, md, PutOptions::NO_SYNCPOINT, vec![b'x'; length]).await;
    connection.disconnect().await.unwrap();
    result.map(drop).map_err(|error| error.reason())
}

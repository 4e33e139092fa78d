//! The messages in the fixture, with every field of each. Once a release has made its fixture, they never change.

use bytes::Bytes;
use mqwire::rfh2::{self, Property};
use qclient::constants::msg_flags;
use qclient::{BodyLocation, Connection, CorrelId, GetOptions, GroupId, Md, MsgId, OpenOptions, PutOptions};

use crate::mqi::queue::{patterned, persistent, with};

/// Where a rebuild finds a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Kept {
    Backup,
    SealedLog,
    UnsealedLog,
}

pub struct Sample {
    pub kept: Kept,
    pub member: &'static str,
    queue: &'static str,
    priority: i32,
    length: usize,
    is_offloaded: bool,
}

const fn sample(kept: Kept, member: &'static str, queue: &'static str, priority: i32, length: usize) -> Sample {
    Sample { kept, member, queue, priority, length, is_offloaded: false }
}

/// In the order in which they are put. A body over a megabyte is logged in chunks.
pub const SAMPLES: [Sample; 14] = [
    sample(Kept::Backup, "QM1", "ORDERS", 4, 10),
    sample(Kept::Backup, "QM2", "ORDERS", 0, 0),
    sample(Kept::Backup, "QM2", "ORDERS", 9, 100_000).offloaded(),
    sample(Kept::Backup, "QM1", "SPILLED", 4, 1000).offloaded(),
    sample(Kept::Backup, "QM2", "OWN", 4, 20),
    sample(Kept::SealedLog, "QM2", "ORDERS", 4, 30),
    sample(Kept::SealedLog, "QM1", "ORDERS", 7, 64_000),
    sample(Kept::SealedLog, "QM2", "SPILLED", 4, 1_200_000).offloaded(),
    sample(Kept::SealedLog, "QM2", "OWN", 5, 70_000).offloaded(),
    sample(Kept::UnsealedLog, "QM1", "ORDERS", 4, 40),
    sample(Kept::UnsealedLog, "QM2", "ORDERS", 9, 50),
    sample(Kept::UnsealedLog, "QM1", "SPILLED", 6, 1_100_000).offloaded(),
    sample(Kept::UnsealedLog, "QM1", "SPILLED", 4, 60),
    sample(Kept::UnsealedLog, "QM2", "OWN", 4, 70),
];

impl Sample {
    const fn offloaded(self) -> Self {
        Self { is_offloaded: true, ..self }
    }

    fn md(&self, number: u8) -> Md {
        let md = Md {
            msg_type: 65_536 + i32::from(number),
            feedback: 70_000,
            encoding: 546,
            ccsid: 819,
            format: "SAMPLE".into(),
            priority: self.priority,
            msg_id: MsgId([b'A' + number; 24]),
            correl_id: CorrelId([b'a' + number; 24]),
            reply_to_q: "REPLIES".into(),
            reply_to_q_mgr: "ELSEWHERE".into(),
            user_identifier: "someone".into(),
            accounting_token: [number; 32],
            appl_identity_data: "identity".into(),
            put_appl_type: 28,
            put_appl_name: format!("program {number}"),
            put_date: "20260131".into(),
            put_time: "23595999".into(),
            appl_origin_data: "orig".into(),
            ..persistent()
        };
        match number % 3 {
            0 => Md { group_id: GroupId([b'G'; 24]), msg_seq_number: 2, msg_flags: msg_flags::MSG_IN_GROUP, ..md },
            _ => md,
        }
    }

    fn body(&self, number: u8) -> Bytes {
        patterned(number.into(), self.length)
    }

    pub async fn put(&self, number: u8, connection: &mut Connection) {
        let (mut md, mut body) = (self.md(number), self.body(number));
        if !properties(number).is_empty() {
            body = rfh2::prepend(&mut md, &properties(number), &body);
        }
        let queue = connection.open(self.queue, OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT).await.unwrap();
        connection.put(&queue, md, PutOptions::SET_ALL_CONTEXT, body).await.unwrap();
    }
}

fn properties(number: u8) -> Vec<Property> {
    let property = |name: &str, value: String, kind: &str| Property {
        name: name.into(),
        value,
        kind: kind.into(),
        ..Default::default()
    };
    match number % 4 {
        2 => vec![property("usr.colour", "grün".into(), ""), property("usr.number", number.to_string(), "i4")],
        _ => Vec::new(),
    }
}

/// Gets all of a queue's messages, and asserts that they are just its samples, in order.
pub async fn take_all(connection: &mut Connection, name: &str) {
    let mut expected: Vec<_> = (0..).zip(&SAMPLES).filter(|(_, sample)| sample.queue == name).collect();
    expected.sort_by_key(|(_, sample)| -sample.priority);
    let queue = connection.open(name, OpenOptions::INPUT_SHARED).await.unwrap();
    let get = with(GetOptions::PROPERTIES_FORCE_MQRFH2);
    for (number, sample) in expected {
        let mut message = connection.get(&queue, get.clone()).await.unwrap();
        let (found, body) = rfh2::split(&mut message.md, message.body);
        assert_eq!((message.md, found), (sample.md(number), properties(number)));
        assert!(body == sample.body(number), "the body of sample {number} differs");
        assert_eq!(message.token.location() != BodyLocation::Structure, sample.is_offloaded, "sample {number}");
    }
    assert!(connection.try_get(&queue, get).await.unwrap().is_none(), "{name} has too many messages");
}

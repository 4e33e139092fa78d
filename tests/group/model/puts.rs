//! The model test's puts.

use std::time::Duration;

use mqwire::protocol::{Open, Put, Spi, SpiVerb, Verb};
use qclient::constants::msg_flags::{LAST_MSG_IN_GROUP, MSG_IN_GROUP};
use qclient::{CloseOptions, CorrelId, GroupId, Handle, Md, MsgId, Od, OpenOptions, Pmo, PutOptions};
use rand::RngExt;

use super::queue::{Client, Message, Timing};
use super::{LONGEST_INLINE, MAX_LENGTH, QUEUES, Run};
use crate::mqi::queue::patterned;

/// In tenths of a second.
const SHORT_EXPIRY: i32 = 1;
pub const LONG_EXPIRY: i32 = 36_000;
const SHORT_DELAY_MS: i32 = 20;
const LONG_DELAY_MS: i32 = 3_600_000;

/// Lets an expiry or a delay pass. Clocks count whole milliseconds.
async fn outlast(milliseconds: i32) {
    tokio::time::sleep(Duration::from_millis(milliseconds as u64 + 2)).await;
}

impl Run<'_> {
    /// A message that is in no group, and neither expires nor is delayed.
    fn plain_message(&mut self, lengths: &[usize]) -> Message {
        self.puts += 1;
        let md = Md {
            priority: self.pick(&[0, 0, 4, 9]),
            persistence: self.pick(&[0, 1]),
            msg_id: MsgId(self.id()),
            correl_id: CorrelId(self.id()),
            ccsid: 819,
            reply_to_q_mgr: "ORIGIN".into(),
            ..Md::default()
        };
        Message { serial: self.puts, md, length: self.pick(lengths), token: None, timing: Timing::Current }
    }

    /// A message that may expire, or be one of the first three of a group.
    fn any_message(&mut self, lengths: &[usize]) -> Message {
        let mut message = self.plain_message(lengths);
        let md = &mut message.md;
        match self.random.random_range(0..60) {
            0 => (md.expiry, message.timing) = (SHORT_EXPIRY, Timing::Expired),
            1..=6 => md.expiry = LONG_EXPIRY,
            7..=24 => {
                (md.group_id, md.msg_seq_number) = (GroupId([self.pick(&[1, 2]); 24]), self.pick(&[1, 1, 2, 2, 3]));
                md.msg_flags = MSG_IN_GROUP | self.pick(&[0, LAST_MSG_IN_GROUP]);
            }
            _ => {}
        }
        message
    }

    /// MQPUT, or without a handle MQPUT1.
    pub(super) async fn put(&mut self, client: Client, queue: usize, handle: Option<Handle>) {
        self.until_expired_are_gone(queue).await;
        let message =
            self.any_message(&[0, 1, 10, 10, 300, 300, 5000, LONGEST_INLINE, LONGEST_INLINE + 1, MAX_LENGTH + 1]);
        let unit = self.pick(&[None, Some(client)]);
        let options = if unit.is_some() { PutOptions::SYNCPOINT } else { PutOptions::NO_SYNCPOINT };
        self.note(format!("{client} puts to {} with {options:?}: {message}", QUEUES[queue]));
        let (connection, body) = (&mut self.sessions[client].connection, patterned(message.serial, message.length));
        let sent = match handle {
            Some(handle) => connection.put(&handle, message.md.clone(), options, body).await,
            None => connection.put1(QUEUES[queue], message.md.clone(), options, body).await,
        };
        let expected = if message.length > MAX_LENGTH { Err(2030) } else { self.model[queue].check_room() };
        if let Some((sent, ())) = self.agree(sent, expected) {
            self.let_expire(std::slice::from_ref(&message)).await;
            self.model[queue].put(Message { md: sent.md, ..message }, unit);
        }
    }

    /// Several puts and a commit in one flight. If any put fails, the unit is backed out.
    pub(super) async fn put_pipelined(&mut self, client: Client, queue: usize, handle: Handle) {
        self.until_expired_are_gone(queue).await;
        let mut messages = Vec::new();
        for _ in 0..self.random.random_range(1..=5) {
            let mut message = self.any_message(&[0, 10, 10, 10, 300, 300, 300, LONGEST_INLINE + 1]);
            // No reply says which id the member would have chosen.
            message.md.msg_id = MsgId([self.pick(&[1, 255]); 24]);
            self.note(format!("{client} pipelines to {}: {message}", QUEUES[queue]));
            messages.push(message);
        }
        let puts = messages.iter().map(|message| (message.md.clone(), patterned(message.serial, message.length)));
        let outcome = self.sessions[client].connection.put_and_commit(&handle, puts).await;
        self.let_expire(&messages).await;
        let expected = messages.into_iter().try_for_each(|message| {
            self.model[queue].check_room().map(|()| self.model[queue].put(message, Some(client)))
        });
        let commits = self.agree(outcome, expected).is_some();
        if commits {
            self.count("pipelined puts");
        }
        for queue in &mut self.model {
            queue.end_unit(client, commits);
        }
    }

    /// Puts a message whose delay passes at once, or, if the queue has none yet, perhaps one whose delay never does.
    pub(super) async fn put_delayed(&mut self, queue: usize) {
        self.until_expired_are_gone(queue).await;
        let mut message = self.plain_message(&[10, 300]);
        message.md.msg_id = MsgId([1; 24]);
        let stays = !self.model[queue].has_delayed() && self.random.random();
        self.note(format!("delays, for good: {stays}, on {}: {message}", QUEUES[queue]));
        let open = Open { od: Od::queue(QUEUES[queue]), options: OpenOptions::OUTPUT, defaults: None };
        let hobj = self.delayer.succeed(0, Verb::Open(Box::new(open))).await.hobj;
        let pmo = Pmo {
            options: PutOptions::NO_SYNCPOINT,
            delivery_delay_ms: if stays { LONG_DELAY_MS } else { SHORT_DELAY_MS },
            ..Pmo::default()
        };
        let verb = SpiVerb::Put(Box::new(Put::new(message.md.clone(), pmo, patterned(message.serial, message.length))));
        let reply =
            self.delayer.call(hobj, Verb::Spi(Box::new(Spi { version: 1, max_reply_length: 1024, verb }))).await;
        self.delayer.succeed(hobj, Verb::Close(CloseOptions::empty())).await;
        assert_eq!(reply.reason.0, self.model[queue].check_room().err().unwrap_or(0));
        if reply.reason.0 == 0 {
            outlast(SHORT_DELAY_MS).await;
            self.count(if stays { "delayed" } else { "delay passed" });
            self.model[queue]
                .put(Message { timing: if stays { Timing::Delayed } else { Timing::Current }, ..message }, None);
        }
    }

    async fn let_expire(&mut self, messages: &[Message]) {
        if messages.iter().any(|message| message.timing == Timing::Expired) {
            self.count("expired");
            outlast(SHORT_EXPIRY * 100).await;
        }
    }
}

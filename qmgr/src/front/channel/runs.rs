//! Finds runs: consecutive similar puts or gets that a client has pipelined, which can be one operation on a structure.

use mqwire::protocol::{Call, Flow, Header, Put, Segment, Verb};
use qstore::MAX_INLINE_BYTES;

use super::async_puts::has_no_reply;
use super::conversation::Conversation;

impl Conversation {
    /// If `segment` has just begun a get, sets that get's `run` by counting the identical gets queued behind it.
    pub fn count_run(&mut self, segment: &Segment) {
        if let Some(get) = &mut self.waiting_get {
            let like = self.inbox.look_ahead().take_while(|next| next.repeats(segment));
            get.wanted.run = 1 + like.take(self.link.bytes_ahead() / MAX_INLINE_BYTES).count();
        }
    }

    /// Carries out an asynchronous put together with those to the same handle that are queued behind it.
    pub async fn put_run(&mut self, reply: Header, first: Call) {
        let (hobj, limit) = (first.hobj, self.link.terms.max_message_length);
        let mut calls = vec![first];
        let follower = |segment: &Segment| match segment.is_whole().then(|| segment.decode())? {
            Ok(Flow::Request(call)) if call.hobj == hobj && has_no_reply(&call) => Some(call),
            _ => None,
        };
        calls.extend(self.inbox.look_ahead().map_while(follower));
        for _ in 1..calls.len() {
            self.inbox.skip();
            self.link.activity.count_call();
        }
        let mut done = 0;
        if let Some(connection) = self.connection.as_mut().filter(|_| calls.len() > 1 && self.waiting_get.is_none()) {
            let puts = calls.iter_mut().map_while(put_to_handle).take_while(|put| put.data.len() <= limit);
            done = connection.put_run(hobj, puts.collect()).await;
        }
        if done > 0 {
            self.enter_unit_of_work();
        }
        for (at, call) in calls.into_iter().enumerate() {
            if at < done {
                self.reply(reply, call, Ok(None));
            } else if !self.is_aborted {
                self.call(reply, call).await;
            }
        }
    }
}

fn put_to_handle(call: &mut Call) -> Option<&mut Put> {
    match &mut call.verb {
        Verb::Put(put) => Some(put),
        _ => None,
    }
}

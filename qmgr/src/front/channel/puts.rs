//! Carries out puts. Asynchronous ones that a client has sent together are made together.

use mqwire::protocol::{Call, Flow, Header, Put, Segment, Verb};
use mqwire::{Od, PutOptions, Reason};
use qstore::MqError;

use super::conversation::{Conversation, Outcome};
use crate::mqi::PutRequest;

impl Conversation {
    /// MQPUT. If it is asynchronous, those to the same handle that are queued behind it go with it.
    pub async fn put_queued(&mut self, reply: Header, first: Call) {
        let (hobj, link) = (first.hobj, self.link.clone());
        let may_join = |call: &Call| {
            call.hobj == hobj
                && call.has_no_reply()
                && matches!(&call.verb, Verb::Put(put) if check(put, 0, link.terms.max_message_length).is_ok())
        };
        let mut calls = vec![first];
        if may_join(&calls[0]) {
            let follower = |segment: &Segment| match segment.is_whole().then(|| segment.decode())? {
                Ok(Flow::Request(call)) if may_join(&call) => Some(call),
                _ => None,
            };
            calls.extend(self.inbox.look_ahead().map_while(follower));
            for _ in 1..calls.len() {
                self.inbox.skip();
                link.activity.count_call();
            }
        }
        let puts = calls
            .iter_mut()
            .filter_map(|call| if let Verb::Put(put) = &mut call.verb { Some(&mut **put) } else { None });
        let outcomes = self.put(hobj, None, puts.collect()).await;
        for (call, outcome) in calls.into_iter().zip(outcomes) {
            self.reply(reply, call, outcome);
        }
    }

    /// Puts messages to a handle, or one message to the queue that `od` names. Any but the first have passed [`check`].
    pub async fn put(&mut self, hobj: i32, od: Option<&mut Od>, mut puts: Vec<&mut Put>) -> Vec<Outcome> {
        let (link, ignores_quiescing) = (self.link.clone(), self.ignores_fail_if_quiescing());
        let checked = check(puts[0], od.as_ref().map_or(0, |od| od.recs_present), link.terms.max_message_length);
        let as_sent: Vec<_> = puts.iter().map(|put| put.pmo.options).collect();
        let mut requests = Vec::with_capacity(puts.len());
        for Put { md, pmo, data, .. } in puts.iter_mut().map(|put| &mut **put) {
            pmo.options = link.put_options(pmo.options);
            if ignores_quiescing {
                pmo.options.remove(PutOptions::FAIL_IF_QUIESCING);
            }
            requests.push(PutRequest { md, pmo, body: std::mem::take(data) });
        }
        let outcomes = match (checked.and_then(|()| self.connection()), od) {
            (Err(error), _) => vec![Err(error); requests.len()],
            (Ok(connection), None) => connection.put_all(hobj, &mut requests).await,
            (Ok(connection), Some(od)) => {
                let PutRequest { md, pmo, body } = requests.swap_remove(0);
                vec![Box::pin(connection.put1(od, md, pmo, body)).await]
            }
        };
        drop(requests);
        for ((put, options), outcome) in puts.into_iter().zip(as_sent).zip(&outcomes) {
            if outcome.is_ok() && put.pmo.options.contains(PutOptions::SYNCPOINT) {
                self.enter_unit_of_work();
            }
            put.pmo.options = options;
        }
        outcomes
    }
}

/// What a channel refuses by itself. `records` is the length of the MQOD's distribution list.
fn check(put: &Put, records: i32, max_length: usize) -> Result<(), MqError> {
    if put.data.len() > max_length {
        return Err(MqError::new(Reason::DATA_LENGTH_ERROR, format!("the channel's MAXMSGL is {max_length}")));
    }
    refuse_distribution_list(put.pmo.recs_present.max(records))
}

pub(super) fn refuse_distribution_list(records: i32) -> Result<(), MqError> {
    if records == 0 {
        Ok(())
    } else {
        Err(MqError::new(Reason::RECS_PRESENT_ERROR, "distribution lists are not supported"))
    }
}

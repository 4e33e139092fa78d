//! Pipelines the calls of a unit of work, so that the unit takes one round trip where that is safe.

use bytes::Bytes;
use mqwire::constants::persistence;
use mqwire::protocol::{Call, Completion, Flow, Put, Verb};
use mqwire::{GetOptions, Md, Pmo, PutOptions, Reason};

use crate::context::Context;
use crate::link::{CallBatch, Lost};
use crate::{Connection, Error, Get, Handle, Message};

/// The most gets that are sent together.
const MAX_PIPELINE_DEPTH: usize = 256;

/// A batch of pipelined gets that awaits its replies.
struct Round {
    context: Context,
    count: usize,
}

impl Connection {
    /// Puts messages within the unit of work, and commits it. If any put fails, the whole unit is backed out and the
    /// error has that put's reason. Nothing comes back for each message, so set `msg_id` if you need to know it.
    pub async fn put_and_commit<B: Into<Bytes>>(
        &mut self,
        handle: &Handle,
        messages: impl IntoIterator<Item = (Md, B)>,
    ) -> Result<(), Error> {
        let context = Context::new("MQPUT", handle.name());
        let pmo = Pmo { options: PutOptions::SYNCPOINT | PutOptions::ASYNC_RESPONSE, ..Pmo::default() };
        let puts: Vec<_> = messages.into_iter().map(|(md, body)| Put::new(md, pmo.clone(), body.into())).collect();
        if let Err(refusal) = puts.iter().try_for_each(|put| self.check_put(&context, put)) {
            return self.back_out().await.and(Err(refusal));
        }
        // A member refuses the commit if a persistent put has failed. If any other put fails, it commits the rest of
        // the unit. So unless all the puts are persistent, MQSTAT is needed to check them, and the commit is pipelined
        // only if the unit holds nothing but one put.
        let is_guarded = puts.iter().all(|put| put.md.persistence == persistence::PERSISTENT);
        let commit_goes_along = is_guarded || puts.len() == 1 && !self.may_hold_work;
        self.may_hold_work = true;
        let mut request = CallBatch::default();
        for put in puts {
            request.add(call(handle.hobj, Verb::Put(Box::new(put))), None);
        }
        let mut add = |verb| {
            request.add(call(0, verb), Some(self.call_timeout));
            request.replies(1)
        };
        let status = (!is_guarded).then(|| add(Verb::Stat(Box::default())));
        let commit = commit_goes_along.then(|| add(Verb::Commit));
        self.link.send(request).await;

        let committing = Context::new("MQCMIT", "").lasting(commit_goes_along);
        let mut failure = match status {
            Some(status) => failure_in(&committing, only(status.await))?,
            None => None,
        };
        let outcome = match commit {
            Some(reply) => self.committed(&committing, only(reply.await)),
            None if failure.is_some() => self.back_out().await,
            None => self.commit().await,
        };
        if let Err(Error::Interrupted { .. }) = outcome {
            return outcome;
        }
        if is_guarded && matches!(outcome, Err(Error::Refused { .. })) {
            let status = self.link.exchange(call(0, Verb::Stat(Box::default())), Some(self.call_timeout)).await;
            failure = failure_in(&Context::new("MQSTAT", ""), status)?;
        }
        failure.map_or(outcome, |reason| Err(context.refused(reason)))
    }

    /// Gets up to `most` whole messages within the unit of work. The list is empty if none arrives within the wait of
    /// `get`. While every get finds a message, each call pipelines more gets than the last.
    pub async fn get_many(&mut self, handle: &Handle, get: &Get, most: usize) -> Result<Vec<Message>, Error> {
        loop {
            let mut request = CallBatch::default();
            let round = self.ask(&mut request, handle, get, most);
            let replies = request.replies(round.count);
            self.link.send(request).await;
            if let Some(messages) = self.collect_messages(&round, replies.await)? {
                return Ok(messages);
            }
        }
    }

    /// Commits, and pipelines a [`get_many`](Self::get_many) for the next unit of work behind the commit. Returns when
    /// the commit completes, with its outcome and a future for the messages. Dropping that future may close the
    /// connection.
    pub async fn commit_and_get<'a>(
        &'a mut self,
        handle: &'a Handle,
        get: &'a Get,
        most: usize,
    ) -> (Result<(), Error>, impl Future<Output = Result<Vec<Message>, Error>> + 'a) {
        let mut request = CallBatch::default();
        request.add(call(0, Verb::Commit), Some(self.call_timeout));
        let commit = request.replies(1);
        let round = self.ask(&mut request, handle, get, most);
        let replies = request.replies(round.count);
        self.link.send(request).await;
        let outcome = self.committed(&Context::new("MQCMIT", "").lasting(true), only(commit.await));
        self.may_hold_work = true;
        let messages = async move {
            match self.collect_messages(&round, replies.await)? {
                Some(messages) => Ok(messages),
                None => self.get_many(handle, get, most).await,
            }
        };
        (outcome, messages)
    }

    /// Adds a batch of gets to `request`. No call may be sent behind a waiting get, so only a batch of one may wait.
    fn ask(&mut self, request: &mut CallBatch, handle: &Handle, get: &Get, most: usize) -> Round {
        let (mut get, count) = (get.clone().syncpoint(), self.pipeline_depth.min(most));
        get.gmo.options -= GetOptions::ACCEPT_TRUNCATED_MSG;
        if count > 1 {
            get.gmo.options -= GetOptions::WAIT;
        }
        let context = Context::new("MQGET", handle.name()).waiting(get.longest_wait());
        (0..count).for_each(|_| request.add(call(handle.hobj, self.get_verb(get.clone())), self.time_limit(&context)));
        self.may_hold_work = true;
        Round { context, count }
    }

    /// The messages in a batch's replies. `None` if it found none without waiting, so that a waiting get must follow.
    fn collect_messages(
        &mut self,
        round: &Round,
        replies: Result<Vec<Flow>, Lost>,
    ) -> Result<Option<Vec<Message>>, Error> {
        let (context, mut messages, mut failure) = (&round.context, Vec::new(), None);
        for reply in replies.map_err(|lost| context.lost(lost))? {
            match reply {
                Flow::Reply(call) if call.reason == Reason::NO_MSG_AVAILABLE => {}
                Flow::Reply(call)
                    if call.completion == Completion::Failed || call.reason == Reason::TRUNCATED_MSG_FAILED =>
                {
                    failure = failure.or(Some(call.reason));
                }
                Flow::Reply(call) => messages.push(context.message(call)?),
                _ => return Err(context.wrong_reply()),
            }
        }
        self.pipeline_depth =
            if messages.len() == round.count { MAX_PIPELINE_DEPTH.min(4 * self.pipeline_depth) } else { 1 };
        match failure {
            // Return the messages that were got. If the failure persists, the next call reports it.
            _ if !messages.is_empty() => Ok(Some(messages)),
            Some(reason) => Err(context.refused(reason)),
            None => Ok((round.count <= 1).then_some(messages)),
        }
    }
}

fn call(hobj: i32, verb: Verb) -> Flow {
    Flow::Request(Call::new(hobj, verb))
}

fn only(replies: Result<Vec<Flow>, Lost>) -> Result<Flow, Lost> {
    replies?.pop().ok_or_else(Lost::wrong_reply)
}

/// The reason code of the first failed put in an MQSTAT reply, if any failed.
fn failure_in(context: &Context, reply: Result<Flow, Lost>) -> Result<Option<Reason>, Error> {
    match context.reply(reply)?.verb {
        Verb::Stat(stat) => Ok((stat.completion == Completion::Failed).then_some(stat.reason)),
        _ => Err(context.wrong_reply()),
    }
}

//! Puts that do not wait for their outcome.

use bytes::Bytes;
use mqwire::protocol::{Call, Completion, Flow, Put, Verb};
use mqwire::{Md, Pmo, PutOptions, Reason};

use crate::context::Context;
use crate::link::CallBatch;
use crate::{Connection, Error, Handle};

/// What has become of some asynchronous puts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PutStatus {
    /// How many have worked.
    pub successes: usize,
    /// How many have worked with a warning.
    pub warnings: usize,
    /// How many have failed, or have an unknown outcome because the client has reconnected since.
    pub failures: usize,
    /// The reason of the first failure, or else of the first warning.
    pub reason: Option<Reason>,
}

impl Connection {
    /// MQPUT with [`PutOptions::ASYNC_RESPONSE`]: returns once the message is sent. [`put_status`](Self::put_status)
    /// tells of a failure, and so does the commit if the message is persistent and under syncpoint. Nothing comes back
    /// for each message, so set `msg_id` if you need to know it.
    pub async fn put_async(
        &mut self,
        handle: &Handle,
        md: Md,
        options: PutOptions,
        body: impl Into<Bytes>,
    ) -> Result<(), Error> {
        let options = options.or_syncpoint_option(PutOptions::NO_SYNCPOINT) | PutOptions::ASYNC_RESPONSE;
        let context = Context::new("MQPUT", handle.name()).lasting(!options.contains(PutOptions::SYNCPOINT));
        let put = Put::new(md, Pmo { options, ..Pmo::default() }, body.into());
        self.check_put(&context, &put)?;
        self.may_hold_work = true;
        let mut request = CallBatch::default();
        request.add(Flow::Request(Call::new(handle.hobj, Verb::Put(Box::new(put)))), None);
        let sent = request.replies(0);
        self.link.send(request).await;
        sent.await.map(drop).map_err(|lost| context.lost(lost))
    }

    /// MQSTAT: the outcomes of the asynchronous puts since it was last called.
    pub async fn put_status(&mut self) -> Result<PutStatus, Error> {
        let context = Context::new("MQSTAT", "");
        let Verb::Stat(stat) = self.call(&context, 0, Verb::Stat(Box::default())).await?.verb else {
            return Err(context.wrong_reply());
        };
        let [successes, warnings, failures] =
            [stat.successes, stat.warnings, stat.failures].map(|count| count.try_into().unwrap_or(0));
        let reason = (stat.completion != Completion::Ok).then_some(stat.reason);
        Ok(PutStatus { successes, warnings, failures, reason })
    }
}

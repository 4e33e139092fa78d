//! The MQI's calls.

use std::time::Duration;

use bytes::Bytes;
use mqwire::constants::{NAME_LENGTH, selector};
use mqwire::protocol::{self, Call, Flow, Id, Open, Put, Verb};
use mqwire::{CloseOptions, Dialect, GetOptions, Md, Od, OpenOptions, Pmo, PutOptions, Reason};

use crate::context::{Context, warning};
use crate::link::{Link, Lost};
use crate::{Error, Get, Message, Sent};

/// The width of the widest attribute that MQINQ returns: the 256 names of a namelist.
const MAX_ATTRIBUTE_WIDTH: usize = 256 * NAME_LENGTH;

/// An open object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Handle {
    /// The object handle (`Hobj`), as [`Pmo::context`] takes it.
    pub hobj: i32,
    /// The object descriptor as MQOPEN returned it, with the resolved names.
    pub od: Od,
}

impl Handle {
    /// The object's name; after opening a model, that of the new dynamic queue. For a topic that no object
    /// names, it is the topic string.
    pub fn name(&self) -> &str {
        name_in(&self.od)
    }
}

fn name_in(od: &Od) -> &str {
    if od.object_name.is_empty() { &od.object_string } else { &od.object_name }
}

/// The answer to MQINQ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attributes {
    /// The integer attributes, in the order of their selectors.
    pub ints: Vec<i32>,
    /// The character attributes, likewise, each padded with blanks to its width in bytes.
    pub chars: String,
    /// The reason, if the call worked with a warning.
    pub warning: Option<Reason>,
}

/// A connection to one member, with one unit of work. [`Connector`](crate::Connector) makes it.
#[derive(Debug)]
pub struct Connection {
    pub(crate) link: Link,
    terms: Id,
    id: [u8; 24],
    pub(crate) call_timeout: Duration,
    /// The reply queue for commands, which the first command opens.
    pub(crate) reply_queue: Option<Handle>,
    /// Whether there has been a put or a get since the last commit.
    pub(crate) may_hold_work: bool,
    /// How many gets to pipeline in the next round trip.
    pub(crate) pipeline_depth: usize,
}

impl Connection {
    pub(crate) fn new(link: Link, terms: Id, id: [u8; 24], call_timeout: Duration) -> Self {
        Self { link, terms, id, call_timeout, reply_queue: None, may_hold_work: false, pipeline_depth: 1 }
    }

    /// The queue manager name that the server reported: the member's name, or on a group port the group's.
    pub fn queue_manager(&self) -> &str {
        &self.terms.queue_manager
    }

    /// The queue manager's unique identifier.
    pub fn qmid(&self) -> &str {
        &self.terms.qmid
    }

    /// This connection's unique identifier. Like the names above, it is that of the first connection that was made.
    pub fn id(&self) -> [u8; 24] {
        self.id
    }

    /// The longest message that the channel carries.
    pub fn max_message_length(&self) -> usize {
        self.terms.max_message_length
    }

    /// MQOPEN of a queue.
    pub async fn open(&mut self, queue: &str, options: OpenOptions) -> Result<Handle, Error> {
        self.open_with(Od::queue(queue), options).await
    }

    /// MQOPEN with a full object descriptor.
    pub async fn open_with(&mut self, od: Od, options: OpenOptions) -> Result<Handle, Error> {
        let context = Context::new("MQOPEN", name_in(&od));
        context.check_names([&od.object_name, &od.object_q_mgr_name, &od.dynamic_q_name])?;
        match self.call(&context, 0, Verb::Open(Box::new(Open { od, options, defaults: None }))).await? {
            Call { hobj, verb: Verb::Open(open), .. } => Ok(Handle { hobj, od: open.od }),
            _ => Err(context.wrong_reply()),
        }
    }

    /// MQCLOSE.
    pub async fn close(&mut self, handle: &Handle, options: CloseOptions) -> Result<(), Error> {
        let deletes = options.intersects(CloseOptions::DELETE | CloseOptions::DELETE_PURGE | CloseOptions::REMOVE_SUB);
        let context = Context::new("MQCLOSE", handle.name()).lasting(deletes);
        self.call(&context, handle.hobj, Verb::Close(options)).await.map(drop)
    }

    /// MQPUT.
    pub async fn put(
        &mut self,
        handle: &Handle,
        md: Md,
        options: PutOptions,
        body: impl Into<Bytes>,
    ) -> Result<Sent, Error> {
        self.put_with(handle, md, Pmo { options, ..Pmo::default() }, body).await
    }

    /// MQPUT with a full MQPMO.
    pub async fn put_with(&mut self, handle: &Handle, md: Md, pmo: Pmo, body: impl Into<Bytes>) -> Result<Sent, Error> {
        self.send(Context::new("MQPUT", handle.name()), handle.hobj, Put::new(md, pmo, body.into()), Verb::Put).await
    }

    /// MQPUT1: opens the queue, puts one message and closes it.
    pub async fn put1(
        &mut self,
        queue: &str,
        md: Md,
        options: PutOptions,
        body: impl Into<Bytes>,
    ) -> Result<Sent, Error> {
        self.put1_with(Od::queue(queue), md, Pmo { options, ..Pmo::default() }, body).await
    }

    /// MQPUT1 with a full object descriptor and MQPMO.
    pub async fn put1_with(&mut self, od: Od, md: Md, pmo: Pmo, body: impl Into<Bytes>) -> Result<Sent, Error> {
        let context = Context::new("MQPUT1", name_in(&od));
        context.check_names([&od.object_name, &od.object_q_mgr_name])?;
        self.send(context, 0, Put::new(md, pmo, body.into()), |put| Verb::Put1(Box::new(od), put)).await
    }

    /// MQGET, which also browses. With no message it fails with [`Reason::NO_MSG_AVAILABLE`].
    pub async fn get(&mut self, handle: &Handle, get: Get) -> Result<Message, Error> {
        let undone_by_a_break = GetOptions::SYNCPOINT
            | GetOptions::BROWSE_FIRST
            | GetOptions::BROWSE_NEXT
            | GetOptions::BROWSE_MSG_UNDER_CURSOR;
        let lasts = !get.gmo.options.intersects(undone_by_a_break);
        let context = Context::new("MQGET", handle.name()).lasting(lasts).waiting(get.longest_wait());
        self.may_hold_work = true;
        context.message(self.call(&context, handle.hobj, self.get_verb(get)).await?)
    }

    pub(crate) fn get_verb(&self, mut get: Get) -> Verb {
        get.gmo.options = get.gmo.options.or_syncpoint_option(GetOptions::NO_SYNCPOINT);
        let length = get.buffer_length.unwrap_or(usize::MAX).min(self.max_message_length());
        Verb::Get(Box::new(protocol::Get { md: get.md, gmo: get.gmo, length, data: Bytes::new() }))
    }

    /// Like [`Self::get`], but returns `None` if there is no message.
    pub async fn try_get(&mut self, handle: &Handle, get: Get) -> Result<Option<Message>, Error> {
        match self.get(handle, get).await {
            Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => Ok(None),
            result => result.map(Some),
        }
    }

    /// Like [`Self::try_get`], but fails if the message does not fit the buffer or the channel.
    pub async fn get_whole(&mut self, handle: &Handle, get: Get) -> Result<Option<Message>, Error> {
        match self.try_get(handle, get).await? {
            Some(Message { warning: Some(reason @ Reason::TRUNCATED_MSG_FAILED), .. }) => {
                Err(Context::new("MQGET", handle.name()).refused(reason))
            }
            found => Ok(found),
        }
    }

    /// MQINQ. [`constants::selector`](crate::constants::selector) names the usual selectors.
    pub async fn inquire(&mut self, handle: &Handle, selectors: &[i32]) -> Result<Attributes, Error> {
        let context = Context::new("MQINQ", handle.name());
        let request = protocol::Attributes {
            selectors: selectors.to_vec(),
            int_room: selectors.iter().filter(|&&number| number <= selector::LAST_INTEGER).count(),
            char_room: selectors.len() * MAX_ATTRIBUTE_WIDTH,
            ..Default::default()
        };
        let reply = self.call(&context, handle.hobj, Verb::Inquire(request)).await?;
        let warning = warning(&reply);
        let Verb::Inquire(protocol::Attributes { ints, chars, .. }) = reply.verb else {
            return Err(context.wrong_reply());
        };
        Ok(Attributes { ints, chars: Dialect::NATIVE.text(&chars), warning })
    }

    /// MQSET. The values are laid out as in [`Attributes`].
    pub async fn set(&mut self, handle: &Handle, selectors: &[i32], ints: &[i32], chars: &str) -> Result<(), Error> {
        let (selectors, ints, chars) = (selectors.to_vec(), ints.to_vec(), chars.to_owned().into());
        let request = Verb::Set(protocol::Attributes { selectors, ints, chars, ..Default::default() });
        self.call(&Context::new("MQSET", handle.name()).lasting(true), handle.hobj, request).await.map(drop)
    }

    /// MQCMIT.
    pub async fn commit(&mut self) -> Result<(), Error> {
        self.end_unit("MQCMIT", Verb::Commit).await
    }

    /// MQBACK.
    pub async fn back_out(&mut self) -> Result<(), Error> {
        self.call(&Context::new("MQBACK", ""), 0, Verb::BackOut).await.map(drop)
    }

    /// MQDISC, which commits the unit of work.
    pub async fn disconnect(mut self) -> Result<(), Error> {
        self.end_unit("MQDISC", Verb::Disconnect).await
    }

    async fn end_unit(&mut self, call: &'static str, verb: Verb) -> Result<(), Error> {
        let reply = self.link.exchange(Flow::Request(Call::new(0, verb)), Some(self.call_timeout)).await;
        self.committed(&Context::new(call, "").lasting(true), reply)
    }

    /// Interprets the reply to a commit. MQ reports a commit that was backed out only as a warning. Here it is an
    /// error, so that it can't be overlooked.
    pub(crate) fn committed(&mut self, context: &Context, reply: Result<Flow, Lost>) -> Result<(), Error> {
        if context.reply(reply)?.reason == Reason::BACKED_OUT {
            return Err(context.refused(Reason::BACKED_OUT));
        }
        self.may_hold_work = false;
        Ok(())
    }

    pub(crate) fn check_put(&self, context: &Context, put: &Put) -> Result<(), Error> {
        context.check_names([&put.md.reply_to_q, &put.md.reply_to_q_mgr])?;
        if put.length > self.max_message_length() { Err(context.refused(Reason::DATA_LENGTH_ERROR)) } else { Ok(()) }
    }

    async fn send(
        &mut self,
        context: Context,
        hobj: i32,
        mut put: Put,
        verb: impl FnOnce(Box<Put>) -> Verb,
    ) -> Result<Sent, Error> {
        put.pmo.options = put.pmo.options.or_syncpoint_option(PutOptions::NO_SYNCPOINT);
        let context = context.lasting(!put.pmo.options.contains(PutOptions::SYNCPOINT));
        self.check_put(&context, &put)?;
        self.may_hold_work = true;
        // MQ allows a client to make an asynchronous put synchronous. Only `put_async` does without a reply.
        put.pmo.options -= PutOptions::ASYNC_RESPONSE;
        let reply = self.call(&context, hobj, verb(Box::new(put))).await?;
        let warning = warning(&reply);
        let (Verb::Put(put) | Verb::Put1(_, put)) = reply.verb else { return Err(context.wrong_reply()) };
        Ok(Sent { md: put.md, pmo: put.pmo, warning })
    }

    pub(crate) async fn call(&self, context: &Context, hobj: i32, verb: Verb) -> Result<Call, Error> {
        context.reply(self.link.exchange(Flow::Request(Call::new(hobj, verb)), self.time_limit(context)).await)
    }

    /// How long a call may go without progress: its own wait plus the call timeout. `None` is for ever.
    pub(crate) fn time_limit(&self, context: &Context) -> Option<Duration> {
        context.wait.map(|wait| wait.saturating_add(self.call_timeout))
    }
}

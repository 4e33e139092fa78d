//! Carries out MQI calls, and fills in their replies.

use std::sync::atomic::Ordering;

use mqwire::protocol::{
    Attributes, Call, Completion, Connect, Flow, Header, JmsSubscription, QueueDefaults, Segment, SpiVerb, Subscribe,
    UserId, Verb,
};
use mqwire::{CloseOptions, ConnectOptions, Dialect, Od, OpenOptions, Reason, SubOptions};
use qstore::MqError;

use super::conversation::{Conversation, Outcome};
use super::puts::refuse_distribution_list;
use crate::mqi::{ConnectRequest, Connection, Inquired, Reconnection};

/// The most failed MQCONN calls on a socket that has had no successful one. One more closes the socket.
const MAX_REFUSALS: u32 = 256;
/// The most MsgIds that one SPI call reserves: those that differ only in their last three bytes.
const RESERVED_IDS: i32 = 0xFF_FFFF;
/// The largest IntAttrCount that MQINQ accepts. The reply has to carry an array of that length.
const MAX_INT_ROOM: usize = 10_000;

fn not_connected() -> MqError {
    MqError::new(Reason::HCONN_ERROR, "the conversation is not connected")
}

impl Conversation {
    /// Empties the strings of a reply that have a 4-byte UTF-8 character, on which IBM's client fails the call.
    fn make_echoable<const N: usize>(&self, strings: [&mut String; N]) {
        let is_unreadable = |text: &&mut String| text.chars().any(|character| character.len_utf8() == 4);
        if !self.link.terms.is_library() {
            strings.into_iter().filter(is_unreadable).for_each(String::clear);
        }
    }

    pub fn connection(&mut self) -> Result<&mut Connection, MqError> {
        let stopped = || MqError::new(Reason::CONNECTION_STOPPING, "STOP CONN has ended the connection");
        self.connection.as_mut().ok_or_else(|| if self.was_stopped { stopped() } else { not_connected() })
    }

    /// Carries out `call`, and sends its reply with the header `reply`.
    pub async fn call(&mut self, reply: Header, mut call: Call) {
        let ends_a_wait = matches!(&call.verb, Verb::Spi(spi) if matches!(spi.verb, SpiVerb::Notify { .. }));
        if self.waiting_get.is_some() && !ends_a_wait {
            return self.abort("it made a call in the middle of a get");
        }
        let hobj = &mut call.hobj;
        // The rarer calls are boxed, to keep the state of every conversation small.
        let outcome = match &mut call.verb {
            Verb::Get(get) => return self.begin_get(reply, *hobj, std::mem::take(get)),
            Verb::Connect(connect) => Box::pin(self.connect(connect)).await,
            Verb::Disconnect => Box::pin(self.disconnect()).await,
            Verb::Open(open) => Box::pin(self.open(hobj, &mut open.od, open.options, open.defaults.as_mut())).await,
            Verb::Close(options) => Box::pin(self.close(hobj, *options)).await,
            Verb::Put(_) => return self.put_queued(reply, call).await,
            Verb::Put1(od, put) => {
                let outcome = Box::pin(self.put(*hobj, Some(od), vec![put])).await.remove(0);
                self.make_echoable([&mut od.object_string]);
                outcome
            }
            Verb::Inquire(attributes) => Box::pin(self.inquire(*hobj, attributes, reply.dialect)).await,
            Verb::Set(attributes) => Box::pin(self.set(*hobj, attributes, reply.dialect)).await,
            Verb::Commit => self.end_unit_of_work(true).await,
            Verb::BackOut => self.end_unit_of_work(false).await,
            Verb::Stat(stat) => self.async_puts.report(stat).map(|()| None),
            Verb::Spi(spi) => Box::pin(self.spi(hobj, &mut spi.verb)).await,
            Verb::Subscribe(subscribe) => Box::pin(self.subscribe(hobj, subscribe, None)).await,
            Verb::SubscriptionRequest(request) => {
                Box::pin(async { self.connection()?.request_publications(*hobj, request).await.map(|()| None) }).await
            }
        };
        self.reply(reply, call, outcome);
    }

    /// Sends the reply to `call`. An asynchronous put gets none, and an unknown outcome closes the socket instead.
    pub fn reply(&mut self, header: Header, mut call: Call, outcome: Outcome) {
        (call.completion, call.reason) = match outcome {
            Ok(None) => (Completion::Ok, Reason::NONE),
            Ok(Some(warning)) => (Completion::Warning, warning),
            Err(MqError { reason: Reason::CONNECTION_BROKEN, detail }) => return self.abort(detail),
            Err(MqError { reason, detail }) => {
                tracing::debug!(peer = %self.link.peer, "a call failed with {reason}: {detail}");
                (Completion::Failed, reason)
            }
        };
        if call.has_no_reply() {
            let queue = match &call.verb {
                Verb::Put1(od, _) => &od.object_name,
                _ => self.consumers.queue_name(call.hobj),
            };
            self.async_puts.record(&call, queue, &self.link);
        } else {
            self.send(header, Flow::Reply(call));
        }
    }

    /// Whether to ignore `FAIL_IF_QUIESCING`. A reconnectable client is made to reconnect instead of seeing a failure.
    pub fn ignores_fail_if_quiescing(&self) -> bool {
        self.link.reconnects()
    }

    fn unsupported(&self, what: &str) -> Outcome {
        let detail = format!("{what} are not supported");
        tracing::warn!(peer = %self.link.peer, "refused a call: {detail}");
        Err(MqError::new(Reason::FUNCTION_NOT_SUPPORTED, detail))
    }

    async fn connect(&mut self, connect: &mut Connect) -> Outcome {
        if self.connection.is_some() {
            return Err(MqError::new(Reason::ALREADY_CONNECTED, "the conversation is connected"));
        }
        let link = &self.link;
        let user = link.user.get().cloned().unwrap_or_else(UserId::default);
        let credentials = match self.credentials.take() {
            Some(credentials) => Some((credentials.user, credentials.password)),
            None => (!user.password.is_empty()).then(|| (user.name().to_owned(), user.password.clone())),
        };
        let reconnects =
            link.is_shared() && connect.options.intersects(ConnectOptions::RECONNECT | ConnectOptions::RECONNECT_Q_MGR);
        let previous_id = Some(std::mem::take(&mut connect.previous_id)).filter(|id| *id != [0; _]);
        let request = ConnectRequest {
            reconnection: reconnects.then_some(Reconnection { previous_id }),
            queue_manager: connect.queue_manager.clone(),
            port: link.port,
            channel: link.terms.channel.clone(),
            peer: link.peer,
            os_user: user.name().to_owned(),
            credentials,
            certificate: link.tls.as_ref().and_then(|session| session.certificate.clone()),
            appl_name: connect.appl_name.clone(),
            appl_type: connect.appl_type,
            options: connect.options,
            tag: std::mem::replace(&mut connect.tag, [0; _]).into(),
        };
        let connection = Connection::connect(&link.member, request).await.inspect_err(|_| {
            if link.refusals.fetch_add(1, Ordering::Relaxed) >= MAX_REFUSALS && !link.connected.is_cancelled() {
                link.abort(format_args!("it has failed to connect more than {MAX_REFUSALS} times"));
            }
        })?;
        connect.set_connection_id(connection.id());
        if reconnects {
            link.set_reconnects();
        }
        link.connected.cancel();
        self.listed =
            Some(link.activity.list(connection.id(), connection.user_name(), &connect.appl_name, connect.options));
        (self.connection, self.was_stopped) = (Some(connection), false);
        Ok(None)
    }

    /// Called once a reconnected client has reopened its handles. If its temporary queues can't be taken over, closes
    /// the socket so that it reconnects again.
    pub async fn reconnected(&mut self) {
        if let Some(connection) = &mut self.connection
            && let Err(error) = connection.adopt_temporary_queues().await
        {
            self.abort(format_args!("its temporary queues can't be taken over: {error}"));
        }
    }

    async fn disconnect(&mut self) -> Outcome {
        if std::mem::take(&mut self.was_stopped) {
            self.consumers = Default::default();
            return Ok(Some(Reason::BACKED_OUT));
        }
        let (connection, _listed) = (self.connection.take().ok_or_else(not_connected)?, self.listed.take());
        let complete = std::mem::take(&mut self.async_puts).end_unit();
        (self.consumers, self.unit_of_work) = Default::default();
        if complete && !connection.is_in_global_transaction() {
            connection.disconnect().await.map(|()| None)
        } else {
            connection.abandon().await;
            Ok(Some(Reason::BACKED_OUT))
        }
    }

    async fn open(
        &mut self,
        hobj: &mut i32,
        od: &mut Od,
        mut options: OpenOptions,
        defaults: Option<&mut QueueDefaults>,
    ) -> Outcome {
        refuse_distribution_list(od.recs_present)?;
        if self.ignores_fail_if_quiescing() {
            options.remove(OpenOptions::FAIL_IF_QUIESCING);
        }
        let opened = self.connection()?.open(od, options).await;
        self.make_echoable([&mut od.selection_string, &mut od.object_string, &mut od.resolved_object_string]);
        let opened = opened?;
        *hobj = opened.hobj;
        self.list_handle(opened.hobj, od)?;
        if let Some(defaults) = defaults {
            defaults.persistence = opened.default_persistence;
            defaults.put_response = opened.default_put_response;
            defaults.property_control = opened.property_control;
            defaults.read_ahead = opened.default_read_ahead;
        }
        Ok(None)
    }

    /// Makes a new handle known to the DISPLAY commands, and to the gets that are pushed.
    fn list_handle(&mut self, hobj: i32, od: &Od) -> Result<(), MqError> {
        if let (Some(object), Some(listed)) = (self.connection()?.describe(hobj, od), &self.listed) {
            listed.session.handles.lock().insert(hobj, object);
        }
        self.consumers.opened(hobj, &od.object_name);
        Ok(())
    }

    async fn subscribe(&mut self, hobj: &mut i32, call: &mut Subscribe, jms: Option<&mut JmsSubscription>) -> Outcome {
        let (sd, as_sent) = (&mut call.sd.clone(), call.sd.options);
        if self.ignores_fail_if_quiescing() {
            sd.options.remove(SubOptions::FAIL_IF_QUIESCING);
        }
        let subscribed = self.connection()?.subscribe(sd, *hobj, jms).await;
        self.make_echoable([&mut sd.object_string, &mut sd.name, &mut sd.user_data, &mut sd.selection_string]);
        self.make_echoable([&mut sd.resolved_object_string]);
        sd.options |= as_sent & SubOptions::FAIL_IF_QUIESCING;
        call.sd = std::mem::take(sd);
        let subscribed = subscribed?;
        if subscribed.hobj != *hobj {
            self.list_handle(subscribed.hobj, &Od::default())?;
        }
        self.list_handle(subscribed.hsub, &Od::default())?;
        (*hobj, call.hsub) = (subscribed.hobj, subscribed.hsub);
        Ok(None)
    }

    async fn close(&mut self, hobj: &mut i32, options: CloseOptions) -> Outcome {
        let warning = self.connection()?.close(*hobj, options).await?;
        self.consumers.closed(*hobj);
        if let Some(listed) = &self.listed {
            listed.session.handles.lock().remove(hobj);
        }
        *hobj = -1;
        Ok(warning)
    }

    async fn inquire(&mut self, hobj: i32, attributes: &mut Attributes, dialect: Dialect) -> Outcome {
        let Attributes { selectors, int_room, char_room, .. } = &*attributes;
        if *int_room > MAX_INT_ROOM {
            return Err(MqError::new(Reason::INT_ATTR_COUNT_ERROR, format!("MQINQ fills at most {MAX_INT_ROOM}")));
        }
        let Inquired { mut ints, texts, warning } = self.connection()?.inquire(hobj, selectors).await?;
        let mut chars = Vec::new();
        let mut too_many_chars = None;
        for (text, width) in texts {
            if chars.len() + width > *char_room {
                too_many_chars = Some(Reason::CHAR_ATTRS_TOO_SHORT);
                break;
            }
            chars.extend(dialect.field(&text, width));
        }
        let too_many_ints = (ints.len() > *int_room).then_some(Reason::INT_ATTR_COUNT_TOO_SMALL);
        ints.resize(*int_room, 0);
        (attributes.ints, attributes.chars) = (ints, chars.into());
        // When several warnings apply, this is their precedence in IBM's manual.
        Ok(warning.or(too_many_ints).or(too_many_chars))
    }

    async fn set(&mut self, hobj: i32, attributes: &Attributes, dialect: Dialect) -> Outcome {
        let Attributes { selectors, ints, chars, .. } = attributes;
        self.connection()?.set(hobj, selectors, ints, (chars, dialect)).await.map(|()| None)
    }

    async fn end_unit_of_work(&mut self, commit: bool) -> Outcome {
        self.connection()?.require_local(Reason::ENVIRONMENT_ERROR)?;
        let complete = self.async_puts.end_unit();
        self.unit_of_work = None;
        let is_get = |next: &Segment| matches!(next.decode(), Ok(Flow::Request(Call { verb: Verb::Get(_), .. })));
        let get_follows = commit && self.inbox.look_ahead().next().is_some_and(|next| next.is_whole() && is_get(next));
        let connection = self.connection()?;
        if get_follows && complete {
            self.applying = Some(connection.commit_before_get().await?);
            return Ok(None);
        }
        if commit && complete {
            return connection.commit().await.map(|()| None);
        }
        if commit {
            connection.back_out().await?;
            return Err(MqError::new(Reason::BACKED_OUT, "an asynchronous put in the unit of work failed"));
        }
        if connection.back_out_unmarked().await? {
            self.enter_unit_of_work();
        }
        Ok(None)
    }

    async fn spi(&mut self, hobj: &mut i32, verb: &mut SpiVerb) -> Outcome {
        match verb {
            SpiVerb::Query => {}
            SpiVerb::Open { od, options, private_options, defaults } => {
                // JMS passes the saved context on when it moves a poison message.
                let saves_context = *private_options & SpiVerb::SAVE_CONTEXT != 0;
                let options = if saves_context { *options | OpenOptions::SAVE_ALL_CONTEXT } else { *options };
                return self.open(hobj, od, options, Some(defaults)).await;
            }
            SpiVerb::Put(put) => return self.put(*hobj, None, vec![put]).await.remove(0),
            SpiVerb::Reserve { count, first } => {
                (*count, *first) = ((*count).min(RESERVED_IDS), self.connection()?.reserve_msg_ids());
            }
            SpiVerb::Notify { reason, .. } if self.waiting_get.is_some() => self.cancel_waiting_get(*reason),
            SpiVerb::Notify { reason, .. } => self.cancel_waiting_requests(*reason),
            SpiVerb::Subscribe(subscribe, jms) => return self.subscribe(hobj, subscribe, Some(jms)).await,
            SpiVerb::Other { number, .. } => return self.unsupported(&format!("calls of SPI verb {number}")),
        }
        Ok(None)
    }
}

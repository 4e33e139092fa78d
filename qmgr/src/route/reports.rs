//! Report messages: COA, COD, expiration and exception. Each is put in the same unit of work as the event that it
//! reports (storage rule 6), so that it exists if and only if the event happened.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use mqwire::constants::{EXPIRY_UNLIMITED, feedback, format, msg_type, report};
use mqwire::protocol::transfer::Transmission;
use mqwire::{CorrelId, Md, Reason, headers_length};
use qcatalog::Catalog;
use qstore::{Message, MqError, Store, Unit, now_ms};

use super::qmgr_message::QmgrMessage;
use super::{USER_LENGTH, descriptor, require};
use crate::security::Principal;

/// How much of the application's data a report "with data" has.
const DATA_BYTES: usize = 100;
/// The life of an expiry report with PASS_DISCARD_AND_EXPIRY, in tenths of a second.
const EXPIRY_REPORT_LIFE: i32 = 600;

/// What has happened to a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    Arrival,
    Delivery,
    Expiry,
    /// A channel could not deliver it.
    Exception(Reason),
}

impl Event {
    /// The options that ask for its report: bare, with data, and with full data.
    fn options(self) -> [i32; 3] {
        match self {
            Self::Arrival => [report::COA, report::COA_WITH_DATA, report::COA_WITH_FULL_DATA],
            Self::Delivery => [report::COD, report::COD_WITH_DATA, report::COD_WITH_FULL_DATA],
            Self::Expiry => [report::EXPIRATION, report::EXPIRATION_WITH_DATA, report::EXPIRATION_WITH_FULL_DATA],
            Self::Exception(_) => [report::EXCEPTION, report::EXCEPTION_WITH_DATA, report::EXCEPTION_WITH_FULL_DATA],
        }
    }

    fn feedback(self) -> i32 {
        match self {
            Self::Arrival => feedback::COA,
            Self::Delivery => feedback::COD,
            Self::Expiry => feedback::EXPIRATION,
            Self::Exception(reason) => reason.0,
        }
    }

    pub fn is_asked_for(self, md: &Md) -> bool {
        md.report & self.options()[0] != 0
    }

    /// Whether to send this report. A message with an MQDLH or MQXQH is not at its destination, so gets no COA or COD.
    fn is_reported(self, md: &Md) -> bool {
        let is_astray = || matches!(md.format.as_str(), format::DEAD_LETTER_HEADER | format::XMIT_Q_HEADER);
        self.is_asked_for(md) && (matches!(self, Self::Expiry | Self::Exception(_)) || !is_astray())
    }
}

/// Checks a put's report options.
pub(crate) fn check(md: &Md) -> Result<(), MqError> {
    let kinds = [Event::Arrival, Event::Delivery, Event::Expiry, Event::Exception(Reason::NONE)].map(Event::options);
    let is_one_of = |options: &[i32; 3]| md.report & options[2] == 0 || options.contains(&(md.report & options[2]));
    let is_valid = md.report & report::REJECT_UNSUP_MASK == 0 && kinds.iter().all(is_one_of);
    require(is_valid, Reason::REPORT_OPTIONS_ERROR, "the report options are unknown")?;
    let answered = report::COA | report::COD | report::EXPIRATION | report::EXCEPTION | report::PAN | report::NAN;
    let wants_answer = md.msg_type == msg_type::REQUEST || md.report & answered != 0;
    require(
        !wants_answer || !md.reply_to_q.is_empty(),
        Reason::MISSING_REPLY_TO_Q,
        "the message needs a reply-to queue",
    )
}

/// Adds an event's report to `unit`, if the message asks for one. As in MQ, a report that its queue and the dead-letter
/// queue both refuse is lost, and the event stands. With no `sender`, the authority is that of the user in `md`.
pub(crate) async fn send(
    store: &Arc<Store>,
    unit: &mut Unit,
    event: Event,
    sender: Option<&Principal>,
    md: &Md,
    body: &Bytes,
) -> Result<(), MqError> {
    if !event.is_reported(md) {
        return Ok(());
    }
    let mut report = report_of(store, event, md, body);
    // The sender chose the reply-to queue and the data, so the report is put with only the sender's authority.
    report.authority = match sender {
        Some(sender) => vec![sender.clone()],
        None => possible_senders(&store.catalog(), md),
    };
    match report.put_or_dead_letter(store, Some(unit)).await {
        Err(error) if error.reason != Reason::CONNECTION_BROKEN => {
            tracing::warn!("a report on message {} for {} is discarded: {error}", md.msg_id, md.reply_to_q);
            Ok(())
        }
        outcome => outcome,
    }
}

/// The users that an MQMD's UserIdentifier may mean. It truncates long names, so several users may match.
fn possible_senders(catalog: &Catalog, md: &Md) -> Vec<Principal> {
    if !catalog.access.has_passwords() {
        return Vec::new();
    }
    let named = md.user_identifier.as_str();
    let mut names = vec![named];
    if named.chars().count() == USER_LENGTH {
        let users = catalog.access.users().map(|user| user.name.as_str());
        names.extend(users.filter(|name| name.len() > named.len() && name.starts_with(named)));
    }
    names.into_iter().map(|name| Principal::known(name, format!("the sender of message {}", md.msg_id))).collect()
}

/// [`send`] for a message as it is stored.
pub(crate) async fn send_for(
    store: &Arc<Store>,
    unit: &mut Unit,
    event: Event,
    message: &Message,
) -> Result<(), MqError> {
    let Some(md) = descriptor::to_md(message, now_ms()) else { return Ok(()) };
    // On a transmission queue, the expiry report is about the message inside the MQXQH.
    match Transmission::unwrap(&md, &message.body).filter(|_| event == Event::Expiry) {
        Some(inner) => send(store, unit, event, None, &inner.md, &inner.body).await,
        None => send(store, unit, event, None, &md, &message.body).await,
    }
}

/// What the engine calls for an expired message that asks for a report.
pub(crate) fn report_expiry<'a>(
    store: &'a Arc<Store>,
    unit: &'a mut Unit,
    message: &'a Message,
) -> BoxFuture<'a, Result<(), MqError>> {
    Box::pin(send_for(store, unit, Event::Expiry, message))
}

fn report_of(store: &Store, event: Event, original: &Md, body: &Bytes) -> QmgrMessage {
    let asks = |option| original.report & option == option;
    let data = match event.options() {
        [_, _, full] if asks(full) => body.clone(),
        [_, some, _] if asks(some) => body.slice(..body.len().min(headers_length(original, body) + DATA_BYTES)),
        _ => Bytes::new(),
    };
    // IBM's JMS classes fail on a message whose format promises a header that is not there.
    let format = if data.is_empty() && headers_length(original, body) > 0 { format::NONE } else { &original.format };
    let QmgrMessage { md: own, queue, body: data, .. } = QmgrMessage::new(store, &original.reply_to_q, format, data);
    let (report, expiry) = match asks(report::PASS_DISCARD_AND_EXPIRY) {
        true if event == Event::Expiry => (original.report & report::DISCARD_MSG, EXPIRY_REPORT_LIFE),
        true => (original.report & report::DISCARD_MSG, original.expiry),
        false => (report::NONE, EXPIRY_UNLIMITED),
    };
    let md = Md {
        report,
        expiry,
        msg_type: msg_type::REPORT,
        feedback: event.feedback(),
        msg_id: if asks(report::PASS_MSG_ID) { original.msg_id } else { own.msg_id },
        correl_id: if asks(report::PASS_CORREL_ID) {
            original.correl_id
        } else {
            CorrelId::replying_to(&original.msg_id)
        },
        format: own.format,
        backout_count: 0,
        reply_to_q: String::new(),
        reply_to_q_mgr: own.reply_to_q_mgr,
        put_appl_type: own.put_appl_type,
        put_appl_name: own.put_appl_name,
        put_date: own.put_date,
        put_time: own.put_time,
        appl_origin_data: own.appl_origin_data,
        original_length: if original.original_length < 0 { body.len() as i32 } else { original.original_length },
        ..original.clone()
    };
    QmgrMessage::to(queue, original.reply_to_q_mgr.clone(), md, data)
}

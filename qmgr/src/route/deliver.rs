//! Puts messages at the destinations of a route. Every put goes through [`deliver`], whoever makes it.
//!
//! A put may cause a report or an event, which is another put. So those are sent from this file too.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mqwire::Reason;
use qstore::{Fault, Message, MqError, Queue, Refused, Store, Unit, retrying};

use super::report_options::Event;
use super::reports::{self, Report};
use super::{Delivery, Path, Putter, QmgrMessage, QueueEvent, resolve};

/// How long a call waits for its event to be raised. After that the event is raised in the background.
const EVENT_WAIT: Duration = Duration::from_secs(2);

/// Puts messages in order until one is refused, each at all of `paths` or at none, and sends the reports and the events
/// that they cause. They join `unit`, or with no unit are committed together at once.
pub async fn deliver(
    store: &Arc<Store>,
    unit: Option<&mut Unit>,
    paths: &[Path],
    deliveries: &[Delivery<'_>],
) -> Result<(), Refused> {
    let (is_alone, mut own_unit) = (unit.is_none(), Unit::default());
    let unit = unit.unwrap_or(&mut own_unit);
    // A message's further copies and its report come before the next message, so it ends its batch.
    let ends_batch = |delivery: &Delivery<'_>| paths.len() > 1 || delivery.arrival_report_for().is_some();
    let (mut outcome, mut accepted) = (Ok(()), 0);
    for batch in deliveries.split_inclusive(ends_batch) {
        if let Err(refused) = add_everywhere(store, unit, paths, batch).await {
            accepted += refused.accepted;
            outcome = Err(Refused { accepted, ..refused });
            break;
        }
        accepted += batch.len();
    }
    if accepted > 0 {
        if is_alone {
            store.commit_alone(own_unit).await?;
        }
        for queue in paths.iter().filter_map(|path| path.queue.as_ref()) {
            raise_if_due(store, queue, QueueEvent::High).await;
        }
    }
    outcome
}

async fn add_everywhere(
    store: &Arc<Store>,
    unit: &mut Unit,
    paths: &[Path],
    batch: &[Delivery<'_>],
) -> Result<(), Refused> {
    let [first, further @ ..] = paths else { return Ok(()) };
    // The further copies wait in a unit of their own, so that a refusal can back them out.
    let mut copies = Unit::default();
    let outcome = async {
        for path in further {
            add(store, &mut copies, path, batch).await?;
        }
        add(store, unit, first, batch).await
    };
    match outcome.await {
        Ok(()) => unit.absorb(copies),
        Err(refused) => {
            copies.back_out().await;
            return Err(refused);
        }
    }
    Ok(())
}

/// Adds the copies for one path to a unit, and raises Queue Full if MAXDEPTH refuses one.
async fn add(store: &Arc<Store>, unit: &mut Unit, path: &Path, batch: &[Delivery<'_>]) -> Result<(), Refused> {
    // If a reply or a report could run as a command, the two could cause each other for ever.
    let no_command = || MqError::new(Reason::Q_TYPE_ERROR, "the command queue takes only applications' messages");
    let queue = path.queue.as_ref().ok_or_else(no_command)?;
    let messages = batch.iter().map(|delivery| delivery.to_message(store, path)).collect();
    if let Err(refused) = store.put(unit, queue, messages).await {
        if matches!(&refused.fault, Fault::Final(error) if error.reason == Reason::Q_FULL) {
            raise_if_due(store, queue, QueueEvent::Full).await;
        }
        return Err(refused);
    }
    if let ([.., last], None) = (batch, &path.remote)
        && let Some(sender) = last.arrival_report_for()
    {
        send_report(store, unit, reports::on(store, Event::Arrival, Some(sender), &last.md, &last.body)).await?;
    }
    Ok(())
}

/// Puts a message of the queue manager's in `unit`, or with none commits it at once. A refusal leaves the unit as it
/// was.
pub(crate) fn send<'a>(
    store: &'a Arc<Store>,
    mut unit: Option<&'a mut Unit>,
    message: &'a QmgrMessage,
) -> BoxFuture<'a, Result<(), MqError>> {
    // Boxed, since a put may cause another.
    Box::pin(async move { retrying!(store, try_send(store, unit.as_deref_mut(), message).await) })
}

async fn try_send(store: &Arc<Store>, unit: Option<&mut Unit>, message: &QmgrMessage) -> Result<(), Fault> {
    let route = resolve(store, message.intra_group, &message.queue, &message.queue_manager).await?;
    let (catalog, putter) = (store.catalog(), Putter::QueueManager(&message.authority));
    let paths = route.paths(store, &catalog)?;
    let delivery = Delivery::admit(&catalog, &paths, putter, &message.md, message.body.clone())?;
    deliver(store, unit, &paths, &[delivery]).await.map_err(|refused| refused.fault)
}

/// Like [`send`], but a message that its queue refuses goes to [`dead_letter`].
async fn send_or_dead_letter(
    store: &Arc<Store>,
    mut unit: Option<&mut Unit>,
    message: QmgrMessage,
) -> Result<(), MqError> {
    match send(store, unit.as_deref_mut(), &message).await {
        Err(refusal) if refusal.reason != Reason::CONNECTION_BROKEN => dead_letter(store, unit, message, refusal).await,
        outcome => outcome,
    }
}

/// Puts a message that has met `refusal` on the dead-letter queue, or discards it if its `Report` says so.
pub(crate) async fn dead_letter(
    store: &Arc<Store>,
    unit: Option<&mut Unit>,
    message: QmgrMessage,
    refusal: MqError,
) -> Result<(), MqError> {
    let Some(letter) = message.into_dead_letter(store, &refusal)? else { return Ok(()) };
    let outcome = send(store, unit, &letter).await;
    outcome.map_err(|last| MqError::new(last.reason, format!("{}, and {}", refusal.detail, last.detail)))
}

/// Adds a report to `unit`, if there is one. As in MQ, a report that its queue and the dead-letter queue both refuse is
/// lost, and what it reports stands.
pub(crate) async fn send_report(store: &Arc<Store>, unit: &mut Unit, report: Option<Report>) -> Result<(), MqError> {
    let Some(Report { subject, message }) = report else { return Ok(()) };
    let queue = message.queue.clone();
    match send_or_dead_letter(store, Some(unit), message).await {
        Err(error) if error.reason != Reason::CONNECTION_BROKEN => {
            tracing::warn!("a report on message {subject} for {queue} is discarded: {error}");
            Ok(())
        }
        outcome => outcome,
    }
}

/// What the engine calls for an expired message that asks for a report.
pub fn report_expiry<'a>(
    store: &'a Arc<Store>,
    unit: &'a mut Unit,
    message: &'a Message,
) -> BoxFuture<'a, Result<(), MqError>> {
    Box::pin(send_report(store, unit, reports::on_stored(store, Event::Expiry, message)))
}

/// Raises a depth event if it is enabled and the queue's depth meets its threshold. Call it after a put or a get.
pub(crate) async fn raise_if_due(store: &Arc<Store>, queue: &Queue, event: QueueEvent) {
    let Some(claim) = event.claim_if_due(store, queue).await else { return };
    let (store, queue) = (store.clone(), queue.clone());
    let raising = tokio::spawn(async move {
        if let Err(error) = raise(&store, &queue, event).await {
            tracing::warn!("cannot raise {} for queue {}: {}", event.reason(), queue.object.name, error.detail);
        }
        drop(claim);
    });
    let _ = tokio::time::timeout(EVENT_WAIT, raising).await;
}

fn raise<'a>(store: &'a Arc<Store>, queue: &'a Queue, event: QueueEvent) -> BoxFuture<'a, Result<(), MqError>> {
    Box::pin(async move {
        let mut outcome = Ok(());
        for message in event.switch(store, queue).await? {
            outcome = outcome.and(send(store, None, &message).await);
        }
        outcome
    })
}

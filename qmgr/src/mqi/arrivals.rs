//! The puts of a receiving message channel, and the disposal of messages that a channel cannot deliver.

use std::sync::Arc;

use mqwire::constants::report;
use mqwire::protocol::transfer::Transmission;
use mqwire::{Od, Pmo, PutOptions, Reason};
use qstore::{MqError, Store, Unit};

use super::Connection;
use crate::route::report_options::Event;
use crate::route::{QmgrMessage, dead_letter, reports, send_report};
use crate::security::Principal;

/// What becomes of a message that can't be delivered, unless its report options have it discarded.
#[derive(Clone, Copy)]
pub struct Disposal {
    /// USEDLQ.
    pub may_dead_letter: bool,
    /// Whether it is a fast non-persistent message, outside any batch. It is discarded if it can't be dead-lettered.
    pub is_fast: bool,
}

impl Connection {
    /// Puts a message with its original context. `by_context` checks the authority of the MQMD's UserIdentifier.
    pub async fn deliver(&mut self, message: &Transmission, in_unit: bool, by_context: bool) -> Result<(), MqError> {
        let Transmission { queue, queue_manager, md, body } = message;
        let mut od = Od { object_q_mgr_name: queue_manager.clone(), ..Od::queue(queue) };
        let syncpoint = if in_unit { PutOptions::SYNCPOINT } else { PutOptions::NO_SYNCPOINT };
        let mut pmo = Pmo { options: PutOptions::SET_ALL_CONTEXT | syncpoint, ..Pmo::default() };
        let sender = by_context.then(|| self.principal.acting_as(&self.store.catalog(), &md.user_identifier));
        let own = sender.transpose()?.map(|sender| std::mem::replace(&mut self.principal, sender));
        let outcome = self.put1(&mut od, &mut md.clone(), &mut pmo, body.clone()).await;
        if let Some(own) = own {
            self.principal = own;
        }
        outcome.map(drop)
    }

    /// [`dispose`] of a message that [`deliver`](Self::deliver) has refused.
    pub async fn dispose(&mut self, message: Transmission, refusal: MqError, how: Disposal) -> Result<(), MqError> {
        let mut unit = Unit::default();
        dispose(&self.store, &mut unit, Some(&self.principal), message, refusal, how).await?;
        if how.is_fast {
            return self.store.commit(unit).await;
        }
        self.unit.absorb(unit);
        Ok(())
    }

    /// Commits the connection's unit of work and `also` as one.
    pub async fn commit_with(&mut self, also: Unit) -> Result<(), MqError> {
        self.unit.absorb(also);
        self.commit().await
    }
}

/// Adds to `unit` the dead letter for a message that failed with `refusal`, and any exception report that it asks for.
/// The report is put with the authority of `sender`, or else of the MQMD's UserIdentifier.
pub(crate) async fn dispose(
    store: &Arc<Store>,
    unit: &mut Unit,
    sender: Option<&Principal>,
    message: Transmission,
    refusal: MqError,
    how: Disposal,
) -> Result<(), MqError> {
    let (Transmission { queue, queue_manager, md, body }, reason) = (message, refusal.reason);
    let outcome = if how.may_dead_letter || md.report & report::DISCARD_MSG != 0 {
        let letter = QmgrMessage::to(queue, queue_manager, md.clone(), body.clone());
        dead_letter(store, Some(&mut *unit), letter, refusal).await
    } else {
        Err(MqError::new(reason, format!("{}, and the channel has USEDLQ(NO)", refusal.detail)))
    };
    match outcome {
        Err(error) if how.is_fast && error.reason != Reason::CONNECTION_BROKEN => {
            tracing::warn!("non-persistent message {} is discarded: {error}", md.msg_id);
        }
        outcome => outcome?,
    }
    send_report(store, unit, reports::on(store, Event::Exception(reason), sender, &md, &body)).await
}

//! Performance events: Queue Depth High, Queue Depth Low and Queue Full.
//!
//! Each event disables itself and enables others. That is a change of the running state, so of all the calls on any
//! member that reach a threshold, only one raises the event. That call waits for the change, so that the next call sees
//! the new settings. No other call waits for Postgres.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use db2shim::EpochState;
use futures_util::future::BoxFuture;
use mqsc::{Attr, ObjectType};
use mqwire::constants::{NAME_LENGTH, ccsid, encoding, format, selector};
use mqwire::{CorrelId, Reason, pcf};
use qcatalog::{Catalog, EventSwitches, RunningState};
use qstore::{MqError, Queue, Store, View, status};

use super::QmgrMessage;

const EVENT_QUEUE: &str = "SYSTEM.ADMIN.PERFM.EVENT";
/// How long a call waits for its event to be raised. After that the event is raised in the background.
const EVENT_WAIT: Duration = Duration::from_secs(2);

/// MQCC_WARNING.
const WARNING: i32 = 1;
/// MQCMD_PERFM_EVENT.
const PERFORMANCE_EVENT: i32 = 45;
const TIME_SINCE_RESET: i32 = 35;
const HIGH_Q_DEPTH: i32 = 36;
const MSG_ENQ_COUNT: i32 = 37;
const MSG_DEQ_COUNT: i32 = 38;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum QueueEvent {
    /// A put has brought the depth to QDEPTHHI.
    High,
    /// A get has brought the depth down to QDEPTHLO.
    Low,
    /// A put has been refused for MAXDEPTH.
    Full,
}

impl QueueEvent {
    fn reason(self) -> Reason {
        match self {
            Self::High => Reason::Q_DEPTH_HIGH,
            Self::Low => Reason::Q_DEPTH_LOW,
            Self::Full => Reason::Q_FULL,
        }
    }

    /// The switches after this event, or `None` if it is disabled.
    fn switched(self, before: EventSwitches) -> Option<EventSwitches> {
        match self {
            Self::High => before.high.then_some(EventSwitches { high: false, low: true, full: true }),
            Self::Low => before.low.then_some(EventSwitches { high: true, low: false, full: true }),
            Self::Full => before.full.then_some(EventSwitches { low: true, full: false, ..before }),
        }
    }

    /// Raises the event if it is enabled and the queue's depth meets its threshold. Call it after a put or a get.
    pub async fn check(self, store: &Arc<Store>, queue: &Queue) {
        // Only an event switches another, so a queue that is defined with none has none.
        if queue.object.queue().events != EventSwitches::default() && !queue.object.is_temporary() {
            self.check_boxed(store, queue).await;
        }
    }

    /// Boxed, since raising an event is itself a put.
    fn check_boxed<'a>(self, store: &'a Arc<Store>, queue: &'a Queue) -> BoxFuture<'a, ()> {
        Box::pin(self.check_depth(store, queue))
    }

    async fn check_depth(self, store: &Arc<Store>, queue: &Queue) {
        let is_enabled = self.switched(store.view().running.events_of(&queue.object)).is_some();
        if !is_enabled || listeners(&store.view(), queue).is_empty() || store.db2_outage().is_some() {
            return;
        }
        let Some(connected) = store.structures.connected(queue.structure_ref.id()) else { return };
        if self != Self::Full {
            let Ok(depth) = connected.depth(queue.list.id).await else { return };
            let definition = queue.object.queue();
            let mark = |percent| u64::from(percent) * u64::from(definition.max_depth);
            let is_met = match self {
                Self::High => depth * 100 >= mark(definition.high_depth),
                _ => depth * 100 <= mark(definition.low_depth),
            };
            if !is_met {
                return;
            }
        }
        if !connected.raising.lock().insert((queue.object.id, self.reason())) {
            return;
        }
        let (store, queue) = (store.clone(), queue.clone());
        let raising = tokio::spawn(async move {
            if let Err(error) = self.raise(&store, &queue).await {
                tracing::warn!("cannot raise {} for queue {}: {}", self.reason(), queue.object.name, error.detail);
            }
            connected.raising.lock().remove(&(queue.object.id, self.reason()));
        });
        let _ = tokio::time::timeout(EVENT_WAIT, raising).await;
    }

    async fn raise(self, store: &Arc<Store>, queue: &Queue) -> Result<(), MqError> {
        let switch = |running: &mut RunningState, catalog: &Catalog| {
            let switched = catalog.by_id(queue.object.id).and_then(|now| self.switched(running.events_of(now)));
            running.event_switches.extend(switched.map(|switches| (queue.object.id, switches)));
            switched.is_some()
        };
        if !store.change_running_state(switch).await? {
            return Ok(());
        }

        let statistics = status::reset_statistics(store, &queue.object).await?;
        let (view, mut served, mut outcome) = (store.view(), HashSet::new(), Ok(()));
        // The copies for a shared queue carry one CorrelId, by which a monitor can tell that they are one event.
        let mut first_id = None;
        for member in listeners(&view, queue) {
            let target = view.catalog.live(member, ObjectType::QLocal, EVENT_QUEUE).next();
            if !target.is_some_and(|target| served.insert(target.id)) {
                continue;
            }
            let name = |id, name: &str| (id, pcf::Value::Text(format!("{name:NAME_LENGTH$}")));
            let count = |id, count: u64| (id, pcf::Value::Int(count.min(999_999_999) as i32));
            let parameters = [
                name(selector::Q_MGR_NAME, member),
                name(selector::BASE_Q_NAME, &queue.object.name),
                count(TIME_SINCE_RESET, statistics.interval_ms / 1000),
                count(HIGH_Q_DEPTH, statistics.high_depth),
                count(MSG_ENQ_COUNT, statistics.puts),
                count(MSG_DEQ_COUNT, statistics.gets),
            ];
            let mut message =
                QmgrMessage::new(store, EVENT_QUEUE, format::EVENT, encode(self.reason(), parameters)?.into());
            message.queue_manager = member.to_owned();
            if queue.object.owner.is_none() {
                message.md.correl_id = *first_id.get_or_insert(CorrelId(message.md.msg_id.0));
            }
            outcome = outcome.and(message.put(store, None).await);
        }
        outcome
    }
}

/// The running members that have the queue and PERFMEV(ENABLED).
fn listeners<'a>(view: &'a View, queue: &Queue) -> Vec<&'a str> {
    let members = view.records.epochs_in(EpochState::Live).map(|epoch| epoch.member.as_str());
    let members = members.filter(|&member| queue.object.owner.as_deref().is_none_or(|owner| owner == member));
    members.filter(|member| view.catalog.qmgr(member).attrs.flag(Attr::Perfmev)).collect()
}

fn encode(reason: Reason, parameters: [(i32, pcf::Value); 6]) -> Result<Vec<u8>, MqError> {
    let header = pcf::Header { completion: WARNING, reason, ..pcf::Header::new(pcf::kind::EVENT, PERFORMANCE_EVENT) };
    let message =
        pcf::Message { header, parameters: parameters.map(|(id, value)| pcf::Parameter { id, value }).into() };
    message
        .encode(encoding::NATIVE, ccsid::UTF_8)
        .map_err(|error| MqError::new(Reason::UNEXPECTED_ERROR, error.to_string()))
}

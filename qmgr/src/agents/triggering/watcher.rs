//! Watches one queue for one member, and writes its trigger messages.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cfstruct::{Claim, Generation, ListId, Retrigger, TriggerState};
use db2shim::EpochState;
use mqsc::Attr;
use mqwire::Reason;
use mqwire::constants::{format, persistence};
use qcatalog::{Object, TriggerType};
use qstore::{Binding, ConnectedStructure, Fault, Inputs, MqError, Queue, Store, Unit, Wanted, retrying};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::rule::{self, Rule};
use crate::route::{QmgrMessage, send};

/// The pause after a check that wrote no trigger, so that a busy queue is not checked for every message.
const IDLE_PAUSE: Duration = Duration::from_millis(10);
const FAILURE_PAUSE: Duration = Duration::from_millis(500);
/// With no new message, TRIGTYPE(FIRST) triggers again after TRIGINT, but no sooner than this.
const SHORTEST_BACKSTOP: Duration = Duration::from_secs(5);
/// How long the definitions lock may be held while a TRIGTYPE(DEPTH) trigger message is put.
const LOCKED_PUT_WAIT: Duration = Duration::from_secs(3);

pub(super) struct Watcher {
    store: Arc<Store>,
    rule: Rule,
    /// This member's input handles on the initiation queue (`monitors`) and on the application queue (`servers`).
    monitors: watch::Receiver<Inputs>,
    servers: watch::Receiver<Inputs>,
    /// The state of the group at the last check.
    group_state: Option<GroupState>,
    /// For TRIGTYPE(FIRST): the last trigger's time and queue state. Cleared when that trigger may have been lost.
    fired: Option<(Instant, TriggerState)>,
    /// For TRIGTYPE(EVERY): why the next claim needs extra triggers, and the last claim whose triggers were written.
    retrigger: Retrigger,
    written: Claim,
}

/// The state that is compared between checks. While it stays the same, no trigger message can have been lost.
struct GroupState {
    generations: [Generation; 2],
    first_opens: u64,
    live_epochs: Vec<u32>,
}

impl Watcher {
    pub fn new(store: &Arc<Store>, rule: Rule) -> Self {
        let monitors = store.structures.inputs(ListId(rule.initiation_queue));
        let retrigger = if monitors.borrow().count > 0 { Retrigger::Definition } else { Retrigger::Monitor };
        let (servers, written) = (store.structures.inputs(ListId(rule.queue)), Claim::default());
        Self { store: store.clone(), rule, monitors, servers, group_state: None, fired: None, retrigger, written }
    }

    /// Watches the queue until `stop` is cancelled. It stops only between checks, so none is left half done.
    pub async fn run(mut self, stop: CancellationToken) {
        let (store, wakeup, mut last_error) = (self.store.clone(), Arc::new(Notify::new()), String::new());
        while stop.run_until_cancelled(self.monitors.wait_for(|open| open.count > 0)).await.is_some() {
            let _waiter = store.wait_on(ListId(self.rule.queue), Wanted::Some, wakeup.clone());
            let pause = match retrying!(&store, self.check().await) {
                Ok(has_triggered) => {
                    last_error.clear();
                    if has_triggered { Duration::ZERO } else { IDLE_PAUSE }
                }
                Err(error) => {
                    if error.detail != last_error && !stop.is_cancelled() && error.reason != Reason::Q_DELETED {
                        tracing::warn!("a trigger message must wait: {}", error.detail);
                    }
                    last_error = error.detail;
                    FAILURE_PAUSE
                }
            };
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            tokio::select! {
                () = wakeup.notified() => {}
                _ = self.monitors.changed() => {}
                () = stop.cancelled() => {}
            }
        }
    }

    /// Writes the triggers that are due, and returns whether there were any.
    async fn check(&mut self) -> Result<bool, Fault> {
        let (queue, initiation) = (self.queue(self.rule.queue)?, self.queue(self.rule.initiation_queue)?);
        // The definitions may have changed before `triggering::run` has replaced this watcher.
        if Rule::of(&self.store.view(), &self.store.member, &queue.object) != Ok(Some(self.rule)) {
            return Ok(false);
        }
        let connected = self.store.structure(&queue.structure_ref).await?;
        let initiation_generation = self.store.structure(&initiation.structure_ref).await?.generation;
        self.note_group_state([connected.generation, initiation_generation]);
        if self.rule.kind == TriggerType::Every {
            return self.trigger_every(&connected, &queue).await;
        }
        let state = connected.trigger_state(queue.list, self.rule.ranks).await.map_err(|e| queue.fault(e))?;
        // A private initiation queue starts a server on this member, so servers on other members don't count.
        let is_served = match self.rule.is_shared_initiation {
            true => state.inputs > 0,
            false => self.servers.borrow().count > 0 || state.is_exclusive,
        };
        if let TriggerType::Depth(depth) = self.rule.kind {
            let is_owed = self.store.view().running.triggers_owed.contains(&queue.object.id);
            let is_due = is_owed || state.messages >= depth && !is_served;
            return Ok(is_due && self.trigger_depth(&queue).await?);
        }
        if state.messages == 0 {
            self.fired = None;
        }
        let is_due = state.messages > 0 && !is_served && self.is_first_due(state);
        if is_due {
            self.write(&queue.object, 1, false).await?;
            self.fired = Some((Instant::now(), state));
        }
        Ok(is_due)
    }

    fn queue(&self, id: u64) -> Result<Queue, MqError> {
        let catalog = self.store.catalog();
        let object = catalog.by_id(id).ok_or_else(|| MqError::new(Reason::Q_DELETED, "a queue has been deleted"))?;
        self.store.queue(&catalog, &Binding::to(object.clone()))
    }

    /// Compares the group's state with that at the last check, and arranges to trigger again after a relevant change.
    fn note_group_state(&mut self, generations: [Generation; 2]) {
        let live_epochs = self.store.view().records.epochs_in(EpochState::Live).map(|epoch| epoch.id).collect();
        let now = GroupState { generations, first_opens: self.monitors.borrow().first_opens, live_epochs };
        if let Some(before) = &self.group_state {
            let has_lost_a_member = before.live_epochs.iter().any(|epoch| !now.live_epochs.contains(epoch));
            let is_rebuilt = before.generations != now.generations;
            let is_loss = is_rebuilt || has_lost_a_member && !self.rule.is_shared_initiation;
            if is_loss || has_lost_a_member || before.first_opens != now.first_opens {
                self.fired = None;
                if self.retrigger != Retrigger::Loss {
                    self.retrigger = if is_loss { Retrigger::Loss } else { Retrigger::Monitor };
                }
            }
            if before.generations[0] != now.generations[0] {
                self.written = Claim::default();
            }
        }
        self.group_state = Some(now);
    }

    fn is_first_due(&self, now: TriggerState) -> bool {
        let Some((at, then)) = self.fired else { return true };
        let interval = self.store.catalog().qmgr(&self.store.member).attrs.int(Attr::Trigint);
        let interval = Duration::from_millis(interval as u64);
        let has_arrival = now.total_puts != then.total_puts && now.messages > then.messages;
        now.round != then.round || at.elapsed() >= if has_arrival { interval } else { interval.max(SHORTEST_BACKSTOP) }
    }

    async fn trigger_every(&mut self, connected: &ConnectedStructure, queue: &Queue) -> Result<bool, Fault> {
        let mut has_triggered = false;
        loop {
            let claim = connected.claim_triggers(queue.list, self.rule.ranks, self.retrigger, self.written).await;
            let mut claim = claim.map_err(|error| queue.fault(error))?;
            self.retrigger = Retrigger::None;
            if claim.count == 0 {
                return Ok(has_triggered);
            }
            claim.count = self.write(&queue.object, claim.count, false).await?;
            (self.written, has_triggered) = (claim, true);
        }
    }

    /// TRIGTYPE(DEPTH) sets NOTRIGGER. The same change records that a trigger is owed, so that another member
    /// writes it if this one fails first.
    async fn trigger_depth(&self, queue: &Queue) -> Result<bool, MqError> {
        let mut change = self.store.change().await?;
        let Some(now) = change.catalog().by_id(queue.object.id).cloned() else { return Ok(false) };
        if change.running_state().triggers_owed.contains(&now.id) {
            // The triggered program may connect to any member, and must find NOTRIGGER there.
            drop(change);
            self.store.until_loaded(now.version).await?;
        } else if now.version != queue.object.version || !now.queue().trigger_enabled {
            return change.commit().await.map(|()| false);
        } else {
            change.amend(&now, now.attrs.clone().with(Attr::Trigger, false)).await?;
            change.running_state().triggers_owed.insert(now.id);
            change.commit().await?;
            crashpoint::at("trigger.owed");
        }
        let mut change = self.store.change().await?;
        let is_owed = change.running_state().triggers_owed.contains(&now.id);
        let Some(owing) = change.catalog().by_id(now.id).filter(|_| is_owed).cloned() else { return Ok(false) };
        // This trigger is never repeated, so it is persistent if possible, to survive a rebuild.
        let persistent = self.queue(self.rule.initiation_queue)?.structure_ref.is_recoverable();
        let mut writing = pin!(self.write(&owing, 1, persistent));
        if let Ok(written) = tokio::time::timeout(LOCKED_PUT_WAIT, &mut writing).await {
            written?;
        } else {
            // Release the definitions lock, but finish the put: cancelling it midway would strand its entry.
            drop(change);
            tracing::warn!("the trigger message of queue {} is held up by its initiation queue", owing.name);
            writing.await?;
            change = self.store.change().await?;
        }
        // If the definition has changed meanwhile, a later trigger may be owed by now.
        if change.catalog().by_id(owing.id).is_some_and(|queue| queue.version == owing.version) {
            change.running_state().triggers_owed.remove(&owing.id);
        }
        change.commit().await.map(|()| true)
    }

    /// Puts up to `most` trigger messages, as many as fit, and returns how many. It fails if that is none.
    async fn write(&self, queue: &Object, most: u64, persistent: bool) -> Result<u64, MqError> {
        let (store, mut unit) = (&self.store, Unit::default());
        let trigger = rule::message(&store.catalog(), &store.member, queue);
        let mut count = 0;
        while count < most {
            let mut message =
                QmgrMessage::new(store, queue.attrs.text(Attr::Initq), format::TRIGGER, Default::default());
            message.body = trigger.clone().into_body(&mut message.md);
            message.md.persistence = if persistent { persistence::PERSISTENT } else { persistence::NOT_PERSISTENT };
            match send(store, Some(&mut unit), &message).await {
                Ok(()) => count += 1,
                Err(refusal) if count == 0 => return Err(refusal),
                Err(_) => break,
            }
        }
        store.commit(unit).await.map(|()| count)
    }
}

//! A standby: waits until a member has no working instance, and takes over (storage rule 23).
//!
//! A standby judges the active instance as a peer would, so it needs no peer. That decides only when it asks for an
//! epoch. Safety comes from Postgres, which gives a member one live epoch, and the fence, which stops the old one.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use db2shim::{Claim, EventKind, InstanceAddress, MemberState, Registration, StandbyLock};
use futures_util::future::join_all;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Epoch;
use super::join::Membership;
use crate::store::Cf;
use crate::{Error, recovery};

const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// If no facility is reachable, an epoch counts as dead once its Postgres lock has been gone this long. After a restart
/// of Postgres, a running epoch takes its lock again sooner than this.
const UNLOCKED_AFTER: Duration = Duration::from_secs(3);
/// How long a standby delays its takeover for each place that it is behind other standbys.
const TURN: Duration = Duration::from_millis(600);
/// An epoch that claims to reach no facility may only be starting, and gets this many times `hung_after`.
const CUT_OFF_FACTOR: u32 = 3;

/// The ports of a standby's process.
pub trait StandbyPorts {
    /// Closes any port that the active instance needs.
    fn make_way_for(&mut self, active: &InstanceAddress) -> impl Future<Output = ()> + Send;

    /// Whether no process is listening on the ports for channels.
    fn are_free(&self) -> bool;
}

/// Waits until this process has an epoch. Calls `standing_by` once it has found another process to be active. Gives
/// `None` if it is stopped or dismissed first.
pub async fn take_over(
    membership: &Membership,
    instance: i64,
    ports: &mut impl StandbyPorts,
    stop: &CancellationToken,
    standing_by: impl FnOnce(),
) -> Result<Option<Epoch>, Error> {
    let watched = AtomicU32::new(0);
    let watchers =
        membership.cfs.values().map(|cf| recovery::watch_heartbeats(cf, || vec![watched.load(Ordering::Relaxed)]));
    let mut standby = Standby { membership, instance, watched: &watched, unlocked_since: None, free_since: None };
    tokio::select! {
        outcome = standby.wait(ports, stop, standing_by) => outcome,
        _ = join_all(watchers) => unreachable!("there is a facility, and listening in it never ends"),
    }
}

struct Standby<'a> {
    membership: &'a Membership,
    instance: i64,
    /// The epoch whose heartbeats are watched, or 0.
    watched: &'a AtomicU32,
    unlocked_since: Option<Instant>,
    free_since: Option<Instant>,
}

impl Standby<'_> {
    async fn wait(
        &mut self,
        ports: &mut impl StandbyPorts,
        stop: &CancellationToken,
        standing_by: impl FnOnce(),
    ) -> Result<Option<Epoch>, Error> {
        let Membership { name, config, db2, .. } = self.membership;
        let (mut lock, mut unannounced) = (StandbyLock::new(self.instance), Some(standing_by));
        let (mut stands_by, mut is_cut_off) = (false, false);
        while let Some(looked) = stop.run_until_cancelled(db2.poll_as_standby(name, &mut lock, stands_by)).await {
            let state = match looked {
                Ok(Some(state)) => state,
                Ok(None) => break,
                Err(error) => {
                    if !std::mem::replace(&mut is_cut_off, true) {
                        tracing::warn!("the standby cannot take over until Postgres is back: {error}");
                    }
                    (self.unlocked_since, self.free_since) = (None, None);
                    sleep(LOOK_INTERVAL).await;
                    continue;
                }
            };
            if std::mem::take(&mut is_cut_off) {
                tracing::info!("Postgres is back");
            }
            // A process that would be refused an epoch must not be listed as a standby, nor be switched over to.
            crate::mirror::admit(config, state.mirror)?;
            if state.is_locked && !std::mem::replace(&mut stands_by, true) {
                // Query again, so that Postgres lists it as a standby before it announces that.
                continue;
            }
            if let Some(active) = state.others.iter().find(|other| other.is_active) {
                ports.make_way_for(&active.at).await;
            }
            if let Some(standing_by) = unannounced.take_if(|_| stands_by) {
                standing_by();
            }
            if let Some(why) = self.why_due(&state, ports) {
                let claim = Claim { instance: Some(self.instance), replacing: state.epoch.map(|it| (it.id, why)) };
                match self.membership.ask_for_epoch(claim).await {
                    Ok(Registration::Registered(lock)) => {
                        if stands_by {
                            tracing::warn!("the standby takes over {name}: {why}");
                            db2.note(name, EventKind::MemberTakenOver, name, why);
                        }
                        return Ok(Some(Epoch(*lock)));
                    }
                    Ok(Registration::Dismissed) => break,
                    Ok(Registration::Occupied { .. }) => {}
                    Err(error) if error.is_transient() => {}
                    Err(error) => return Err(error),
                }
            }
            sleep(LOOK_INTERVAL).await;
        }
        Ok(None)
    }

    /// The reason for this standby to take over now. `None` if the member is running, or another standby goes first.
    fn why_due(&mut self, state: &MemberState, ports: &impl StandbyPorts) -> Option<&'static str> {
        let why = self.why_free(state);
        self.free_since = why.map(|_| self.free_since.unwrap_or_else(Instant::now));
        let free_for = self.free_since?.elapsed();
        let standbys = state.others.iter().filter(|other| !other.is_active);
        // The oldest standby goes first, unless its ports are taken or it reaches no facility.
        let ahead = match ports.are_free() && self.membership.cfs.values().any(Cf::is_reachable) {
            true => standbys.filter(|other| other.id < self.instance).count().min(1),
            false => standbys.count().min(1) * 2,
        };
        why.filter(|_| free_for >= TURN * ahead as u32)
    }

    /// The reason why the member can be taken over, if it can.
    fn why_free(&mut self, state: &MemberState) -> Option<&'static str> {
        let watched = state.epoch.as_ref().map_or(0, |epoch| epoch.id);
        if self.watched.swap(watched, Ordering::Relaxed) != watched || state.is_locked {
            self.unlocked_since = None;
        }
        let Some(epoch) = &state.epoch else { return Some("no instance is active") };
        let Membership { cfs, config, .. } = self.membership;
        let silence = cfs.values().filter_map(|cf| cf.silence(epoch.id)).min();
        if !state.is_locked {
            let unlocked_for = self.unlocked_since.get_or_insert_with(Instant::now).elapsed();
            let is_dead = silence.map_or(unlocked_for >= UNLOCKED_AFTER, |silence| silence >= recovery::DEAD_AFTER);
            return is_dead.then_some("its process has ended");
        }
        let silence = silence?;
        if epoch.reaches.is_empty() {
            return (silence >= config.hung_after * CUT_OFF_FACTOR).then_some("it reaches no coupling facility");
        }
        // Missing heartbeats prove nothing if the epoch reaches only facilities that this process can't.
        let should_be_heard = epoch.reaches.iter().any(|name| cfs.get(name).is_some_and(Cf::is_reachable));
        (should_be_heard && silence >= config.hung_after).then_some("it has stopped beating")
    }
}

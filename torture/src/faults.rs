//! Injects faults, and ends them. A fault that finds no target gives `None`, and is not counted.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use parking_lot::Mutex;
use rand::RngExt;
use rand::seq::SliceRandom;
use supervisor::directory::remove_if_present;
use tokio::time::sleep;

use super::channels::Channels;
use super::client::Shared;
use super::damage::{Damage, Dual};
use super::ledger::Violation;
use super::proxy::{Mode, Proxy};
use super::rig::{Member, Rig};
use super::schedule::{Fault, Kind, Random, millis};
use super::victim::Victim;

pub struct Faults<'a> {
    pub rig: &'a Rig,
    pub channels: Option<&'a Channels>,
    pub shared: &'a Arc<Shared>,
    pub damage: Damage,
    pub counts: Mutex<BTreeMap<Kind, u64>>,
}

impl<'a> Faults<'a> {
    pub fn new(rig: &'a Rig, channels: Option<&'a Channels>, shared: &'a Arc<Shared>) -> Self {
        Self { rig, channels, shared, damage: Damage::default(), counts: Mutex::default() }
    }

    pub fn total(&self) -> u64 {
        self.counts.lock().values().sum()
    }

    /// Adds a line to the members' log, in their format.
    pub fn note(&self, text: impl Display) {
        let line = format!("{} FAULT {text}\n", chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S%.3fZ"));
        // The log is only an aid, and a full disk will show elsewhere.
        let _ = File::options().append(true).open(&self.rig.log).and_then(|mut log| log.write_all(line.as_bytes()));
    }

    /// Records in the ledger that the group did not recover from a fault.
    pub fn breach(&self, what: String) {
        self.shared.ledger.lock().breach(Violation::Stalled, what);
    }

    /// Returns once the fault is over. Dropping the future ends it early.
    pub async fn inject(&self, fault: Fault) {
        sleep(fault.after).await;
        let kind = fault.kind;
        match self.run(fault).await {
            Some(()) => *self.counts.lock().entry(kind).or_default() += 1,
            None => self.note(format!("{kind} found nothing to hit")),
        }
    }

    async fn run(&self, Fault { kind, member: index, lasts, mut random, .. }: Fault) -> Option<()> {
        let (rig, random) = (self.rig, &mut random);
        let member = &rig.members[index];
        let announce = |target: &str| self.note(format!("{kind} of {target} for {} ms", lasts.as_millis()));
        let kill = async |victim: &Victim, signal| {
            announce(victim.name());
            victim.end_for(signal, lasts).await
        };
        let pause = async |victim: &Victim| {
            victim.running().await?;
            announce(victim.name());
            let _paused = victim.pause();
            sleep(lasts).await;
            Some(())
        };
        let impair = async |mode, random: &mut Random| {
            let (links, to) = pick_links(member, random);
            announce(&format!("{} to {to}", member.name));
            let _impaired: Vec<_> = links.into_iter().map(|link| link.impair(mode)).collect();
            sleep(lasts).await;
            Some(())
        };
        let damaged = |what: Option<String>| what.map(|what| self.note(format!("{kind}: {what}")));
        match kind {
            Kind::KillMember => kill(&member.process, Signal::SIGKILL).await,
            Kind::StopMember => kill(&member.process, Signal::SIGTERM).await,
            Kind::PauseMember => pause(&member.process).await,
            Kind::Zombie | Kind::ZombieUnlogged => super::zombie::run(self, index, kind == Kind::Zombie).await,
            Kind::StandbyKill | Kind::StandbyPause | Kind::Switchover => {
                super::standby::take_over(self, kind, index, lasts).await
            }
            Kind::KillRedis => {
                remove_if_present(&rig.redis_snapshot).ok()?;
                kill(&rig.redis, Signal::SIGKILL).await
            }
            Kind::PauseRedis => pause(&rig.redis).await,
            Kind::FlushRedis => {
                let command = if random.random_ratio(3, 4) { &["FLUSHALL"][..] } else { &["FUNCTION", "FLUSH"] };
                self.note(format!("{kind}: {}", command.join(" ")));
                rig.ask_redis(command).await.ok()
            }
            Kind::RewindRedis => {
                if !rig.redis_snapshot.exists() || random.random() {
                    rig.ask_redis::<()>(&["SAVE"]).await.ok()?;
                    sleep(lasts).await;
                }
                kill(&rig.redis, Signal::SIGKILL).await
            }
            Kind::KillPostgres => kill(&rig.postgres, Signal::SIGKILL).await,
            Kind::PausePostgres => pause(&rig.postgres).await,
            Kind::KillAll => {
                announce("everything");
                // Pause every process first, so that none sees another die.
                let _frozen: Vec<_> = rig.processes().map(Victim::pause).collect();
                let _down = join_all(rig.processes().map(|victim| victim.end(Signal::SIGKILL))).await;
                sleep(lasts).await;
                Some(())
            }
            Kind::PauseAll => {
                announce("everything");
                let mut paused: Vec<_> = rig.processes().map(Victim::pause).collect();
                paused.shuffle(random);
                sleep(lasts).await;
                while paused.pop().is_some() {
                    sleep(millis(random, 0..100)).await;
                }
                Some(())
            }
            Kind::CutLink => impair(Mode::Cut, random).await,
            Kind::StallLink => impair(Mode::Stall, random).await,
            Kind::DelayLink => impair(Mode::Delay(millis(random, 1..60)), random).await,
            Kind::DropReply => impair(Mode::DropReply, random).await,
            Kind::LateCall => impair(Mode::LateCall(millis(random, 20..600)), random).await,
            Kind::DamageLog => damaged(self.damage.dual(rig, Dual::Log, random)),
            Kind::DamageArchive => damaged(self.damage.dual(rig, Dual::Archive, random)),
            Kind::DamageBsds => damaged(self.damage.dual(rig, Dual::Bsds, random)),
            Kind::DamageFence => damaged(self.damage.dual(rig, Dual::Fence, random)),
            Kind::DamageDataSet => damaged(Damage::data_set(rig, random)),
            Kind::DamageBackup => damaged(self.damage.backup(rig, random).await),
            Kind::CutChannel | Kind::StrandChannel | Kind::KillPartner | Kind::KillPartnerRedis => {
                self.channels?.inject(kind, lasts, random, announce).await
            }
            Kind::CutMirrorLink | Kind::KillMirror | Kind::SuspendMirror | Kind::LoseSite => {
                super::mirror::run(self, kind, index, lasts, random).await
            }
        }
    }
}

fn pick_links<'a>(member: &'a Member, random: &mut Random) -> (Vec<&'a Proxy>, &'static str) {
    match random.random_range(0..4) {
        0 => (vec![&member.to_postgres], "Postgres"),
        1 => (vec![&member.to_postgres, &member.to_redis], "Postgres and Redis"),
        _ => (vec![&member.to_redis], "Redis"),
    }
}

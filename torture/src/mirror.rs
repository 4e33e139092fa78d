//! The faults that concern the mirror, up to the loss of the group's own site.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use nix::sys::signal::Signal;
use qconfig::Config;
use rand::RngExt;
use tokio::time::sleep;

use super::faults::Faults;
use super::rig::Rig;
use super::schedule::{Kind, Random};
use super::site::Site;
use super::victim::Victim;
use super::within;

/// How long the servers get to restart, and the mirror to catch up.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Injects one of the faults for which [`Kind::needs_mirror`] holds.
pub async fn run(faults: &Faults<'_>, kind: Kind, member: usize, lasts: Duration, random: &mut Random) -> Option<()> {
    let (rig, site) = (faults.rig, faults.rig.mirror.as_ref()?);
    faults.note(format!("{kind} for {} ms", lasts.as_millis()));
    match kind {
        Kind::KillMirror => site.receiver.end_for(Signal::SIGKILL, lasts).await?,
        Kind::SuspendMirror => {
            let config = Config { mirror: Some(site.config(member)), ..rig.config.clone() };
            let cut = site.cut(member, random);
            within(TIMEOUT, async || qstore::mirror::suspend(&config, false).await.ok()).await;
            sleep(lasts).await;
            drop(cut);
            // The fault ends only once the mirror is in step, as losing the site before that may lose messages.
            within(TIMEOUT, async || qstore::mirror::resume(&config).await.ok().and(in_step(rig).await)).await?;
        }
        Kind::LoseSite => {
            // Once the mirror has been in step it must lose nothing, so try to make it fall behind first.
            within(TIMEOUT, async || in_step(rig).await).await?;
            let _cut = random.random::<bool>().then(|| site.cut(member, random));
            let _dead = if random.random() { rig.members[member].process.end(Signal::SIGKILL).await } else { None };
            sleep(lasts * 4).await;
            if let Err(error) = move_group(faults, site).await {
                faults.breach(format!("the mirror could not be promoted: {error:#}"));
            }
        }
        _ => {
            let _cut = site.cut(member, random);
            sleep(lasts).await;
        }
    }
    Some(())
}

/// Wipes the group's site, promotes the mirror in its place, and gives the group a new, empty mirror.
async fn move_group(faults: &Faults<'_>, site: &Site) -> Result<()> {
    let (_moving, rig) = (site.moving.lock().await, faults.rig);
    // Pause every process first, so that none sees another die.
    let _frozen: Vec<_> = rig.processes().map(Victim::pause).collect();
    let _members = join_all(rig.members.iter().map(|member| member.process.keep_down())).await;
    let servers = tokio::join!(rig.redis.keep_down(), rig.postgres.keep_down());
    faults.damage.forget();
    rig.wipe().await?;
    drop(servers);
    // Connecting makes the schema.
    within(TIMEOUT, async || rig.connect().await.ok()).await.context("Postgres did not come back")?;
    qstore::mirror::promote(&rig.config, &site.directory).await?;
    let _receiver = site.receiver.keep_down().await;
    Ok(fs::remove_dir_all(&site.directory)?)
}

async fn in_step(rig: &Rig) -> Option<()> {
    rig.records().await.ok()?.mirror.in_step.then_some(())
}

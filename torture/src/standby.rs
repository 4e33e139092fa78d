//! Has a standby take over from a member, serve for a while, and die in its turn.

use std::time::Duration;

use nix::sys::signal::Signal;
use supervisor::process;
use tokio::process::Child;
use tokio::time::sleep;

use super::faults::Faults;
use super::rig::{self, Rig};
use super::schedule::Kind;
use super::within;

/// How long the member and its standby get to be running, and then how long the standby gets for each step.
const START_TIMEOUT: Duration = Duration::from_secs(20);
const STEP_TIMEOUT: Duration = Duration::from_secs(45);

/// Runs one takeover. The standby uses the member's ports and proxies, so clients find it as after a restart.
pub async fn take_over(faults: &Faults<'_>, kind: Kind, index: usize, lasts: Duration) -> Option<()> {
    let (rig, shared, member) = (faults.rig, faults.shared, &faults.rig.members[index]);
    let name = &member.name;
    within(START_TIMEOUT, async || shared.connect(index).await.ok()).await?;
    let mut command = rig::member_command(name, &rig.log).ok()?;
    // If the run ends early, dropping this future kills the standby.
    let mut standby = process::spawn(command.arg("--standby").kill_on_drop(true), Signal::SIGKILL, None).ok()?;
    within(START_TIMEOUT, async || is_listed(rig, &standby, false).await).await?;

    faults.note(format!("{kind} of {name}, whose standby then serves for {} ms", lasts.as_millis()));
    let _down = member.process.hold();
    let paused = match kind {
        Kind::StandbyKill => member.process.end(Signal::SIGKILL).await.map(|_| None)?,
        Kind::StandbyPause => Some(member.process.pause()),
        _ => {
            // Give up without a reply: if the member has not stopped, the wait below would blame the standby.
            let reply = shared.connect(index).await.ok()?.command("STOP QMGR SWITCHOVER").await.ok()?;
            reply.succeeded().then_some(None)?
        }
    };
    let has_name = within(STEP_TIMEOUT, async || is_listed(rig, &standby, true).await).await.is_some();
    // Resume the paused instance. It finds its clients' calls waiting, and must then give up its ports.
    drop(paused);
    // On a busy machine the standby may have taken over early, and so have received the STOP QMGR itself.
    if standby.try_wait().ok()?.is_some_and(|status| status.success()) {
        return None;
    }
    if !has_name || within(STEP_TIMEOUT, async || shared.connect(index).await.ok()).await.is_none() {
        faults.breach(format!("after {kind}, the standby of {name} did not take over"));
    }
    sleep(lasts).await;
    faults.note(format!("{kind}: the former standby of {name} is killed"));
    standby.kill().await.ok()
}

async fn is_listed(rig: &Rig, process: &Child, as_active: bool) -> Option<()> {
    let instances = rig.records().await.ok()?.instances;
    instances.iter().any(|it| Some(it.at.process) == process.id() && it.is_active == as_active).then_some(())
}

//! STOP QMGR, and what it means for the member's standbys.

use std::sync::Arc;
use std::time::Duration;

use db2shim::InstanceRow;
use mqsc::{Instances, Message, Reply};
use qstore::View;
use tokio::time::{Instant, sleep};

use super::failure::Failure;
use qmgr::member::Member;

/// How long to wait for a sign of life from a standby, and how often to poll for one.
const STANDBY_WAIT: Duration = Duration::from_secs(5);
const STANDBY_POLL: Duration = Duration::from_millis(50);
/// Under MODE(FORCE), the delay before the member ends, so that the command's reply can be sent.
const REPLY_GRACE: Duration = Duration::from_millis(250);

pub(super) async fn run(
    member: &Arc<Member>,
    instances: Instances,
    force: bool,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let store = &member.store;
    match instances {
        Instances::Standbys => {
            let count = required_standbys(member).await?.len();
            store.dismiss_standbys().await?;
            reply.say(Message::Note, format!("{}: standbys told to end: {count}", member.name()));
            return Ok(());
        }
        Instances::Active => require_live_standby(member).await?,
        // A member must be able to stop with Postgres down.
        Instances::All => {
            let is_told = store.db2_outage().is_none() && store.dismiss_standbys().await.is_ok();
            if !is_told && !standbys(member, &store.view()).is_empty() {
                let text =
                    "Postgres cannot be reached, so a standby will take over when it is back, unless it is ended";
                reply.say(Message::Warning, text);
            }
        }
    }
    reply.say(Message::Stopping, "QUEUE MANAGER STOPPING");
    member.request_stop();
    if force {
        let store = store.clone();
        tokio::spawn(async move {
            sleep(REPLY_GRACE).await;
            store.end("it was stopped");
        });
    }
    Ok(())
}

/// Fails unless some standby gives a new sign of life, which one that has just been paused does not.
async fn require_live_standby(member: &Member) -> Result<(), Failure> {
    let (deadline, before) = (Instant::now() + STANDBY_WAIT, required_standbys(member).await?);
    let is_alive = |now: &InstanceRow| before.iter().all(|then| then.id != now.id || then.seen != now.seen);
    while Instant::now() < deadline {
        sleep(STANDBY_POLL).await;
        let view = member.store.refresh().await?;
        if standbys(member, &view).iter().any(is_alive) {
            return Ok(());
        }
    }
    Err(Failure::not_allowed(format!("{0} has no standby that answers, so {0} stays active", member.name())))
}

async fn required_standbys(member: &Member) -> Result<Vec<InstanceRow>, Failure> {
    let found = standbys(member, &*member.store.refresh().await?);
    if found.is_empty() {
        let failure = Failure::not_allowed(format!("{} has no standby, and stays active", member.name()));
        return Err(failure.hint(format!("`qsg start {} --standby` starts one", member.name())));
    }
    Ok(found)
}

fn standbys(member: &Member, view: &View) -> Vec<InstanceRow> {
    view.records.standbys_of(member.name()).cloned().collect()
}

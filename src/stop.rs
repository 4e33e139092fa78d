//! `qsg stop`: quiesces a member, and waits until it has gone or a standby has taken over.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use mqsc::{GroupInstance, Message};
use qclient::{Connector, Error, Reason};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::client::{Access, Purpose};
use crate::locate::Locator;
use crate::output::print;

const TIMEOUT: Duration = Duration::from_secs(60);
const KNOCK_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Stop a member in good order, moving its clients to the others, and wait until it has gone
///
/// Its standbys end with it. `qsg up` leaves it stopped, and `qsg start MEMBER` brings it back.
#[derive(clap::Args)]
pub struct Args {
    /// The member to stop
    member: String,
    /// Have a standby take over, and wait until it has. With no standby, nothing is stopped
    #[arg(long)]
    switchover: bool,
    /// End the member's standbys, and leave it running
    #[arg(long, conflicts_with_all = ["switchover", "force"])]
    standby: bool,
    /// Give clients no time to finish their units of work
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    access: Access,
}

pub async fn run(Args { member, switchover, standby, force, access }: Args, locator: &Locator) -> Result<()> {
    let connector = access.connector(locator, Some(&member), Purpose::Operation)?;
    let mut connection = connector.connect().await?;
    let group = connection.command("DISPLAY GROUP").await?;
    let members = group.members();
    if !members.is_empty() && !members.iter().any(|listed| listed.name.eq_ignore_ascii_case(&member)) {
        bail!("{member} is the group: name one member. Ctrl-C in `qsg up` stops them all");
    }
    let keywords = [(switchover, " SWITCHOVER"), (standby, " STANDBY"), (force, " MODE(FORCE)")];
    let keywords: String = keywords.into_iter().filter_map(|(is_given, keyword)| is_given.then_some(keyword)).collect();
    let is_ending = match connection.command(&format!("STOP QMGR{keywords}")).await {
        Ok(response) if !response.succeeded() => bail!("{member} did not stop:\n{}", response.to_string().trim_end()),
        outcome if standby => return outcome.map(|_| print(format_args!("{member}'s standbys are ending\n")))?,
        // The member may stop before it replies. The wait below shows whether it has stopped.
        Err(Error::OutcomeUnknown { .. }) => false,
        Ok(response) => {
            for warning in response.messages().filter(|line| line.starts_with(Message::Warning.id())) {
                eprintln!("qsg: {warning}");
            }
            true
        }
        Err(error) => return Err(error.into()),
    };
    drop(connection);
    if switchover {
        let mut before = group.instances();
        before.retain(|it| it.name.eq_ignore_ascii_case(&member));
        let Ok(successor) = timeout(TIMEOUT, successor(&connector, &before, is_ending)).await else {
            bail!("no standby of {member} serves after {TIMEOUT:?}; see their logs");
        };
        return print(format_args!("{member} has switched over{successor}\n"));
    }
    let has_gone = timeout(TIMEOUT, gone(&connector)).await.is_ok();
    ensure!(has_gone, "{member} is still there after {TIMEOUT:?}; see its log");
    print(format_args!("{member} has stopped\n"))
}

/// Waits until a standby has taken over, and names it if possible. `before` lists the instances before the stop.
///
/// With `is_ending`, the old instance confirmed the stop and accepts no connection, so whichever answers next has taken
/// over. Without that reply it may only have been fenced, and may serve again itself.
async fn successor(connector: &Connector, before: &[GroupInstance], is_ending: bool) -> String {
    let standbys = || before.iter().filter(|it| !it.is_active);
    let stood_by = |it: &GroupInstance| standbys().any(|was| share_a_port(was, it) && was.process == it.process);
    let name = |it: &GroupInstance| format!(" to process {} on {}, at {}", it.process, it.host, it.address);
    loop {
        match connector.connect().await {
            Ok(mut connection) => {
                let instances = connection.command("DISPLAY GROUP").await.map(|it| it.instances()).unwrap_or_default();
                let _ = connection.disconnect().await;
                let active = instances.iter().find(|it| it.is_active && before.iter().any(|was| was.name == it.name));
                if is_ending || active.is_some_and(stood_by) {
                    return active.map(name).unwrap_or_default();
                }
            }
            // The connector may lack the standby's address: the operator's has none on other hosts.
            Err(error) if error.reason() == Reason::HOST_NOT_AVAILABLE => {
                for standby in standbys() {
                    // If they share a port, the listener may be the old instance, paused or rejoining.
                    let is_shared = before.iter().any(|was| was.is_active && share_a_port(was, standby));
                    if !is_shared && is_listening(standby).await {
                        return name(standby);
                    }
                }
            }
            Err(_) => {}
        }
        sleep(POLL_INTERVAL).await;
    }
}

fn share_a_port(one: &GroupInstance, other: &GroupInstance) -> bool {
    one.host == other.host && one.address == other.address
}

/// Whether a standby accepts TCP connections, which it does only once it is active.
async fn is_listening(standby: &GroupInstance) -> bool {
    let Ok(address) = standby.address.parse::<SocketAddr>() else { return false };
    let host = if address.ip().is_unspecified() { standby.host.clone() } else { address.ip().to_string() };
    matches!(timeout(KNOCK_TIMEOUT, TcpStream::connect((host, address.port()))).await, Ok(Ok(_)))
}

/// Waits until the member's port is closed, which happens only after it has left the group.
async fn gone(connector: &Connector) {
    let absent = |error: Error| matches!(error.reason(), Reason::HOST_NOT_AVAILABLE | Reason::Q_MGR_NAME_ERROR);
    while !connector.connect().await.is_err_and(absent) {
        sleep(POLL_INTERVAL).await;
    }
}

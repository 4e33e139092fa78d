//! `qsg bench`: measures a running group, and checks that every message arrived once.

mod client;
mod ledger;
mod meter;
mod queues;
mod report;
mod work;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use ledger::MIN_BODY_BYTES;
use meter::Figures;
use qclient::constants::MAX_MSG_LENGTH;
use qclient::{Connection, Connector};
use qconfig::parse_size;
use queues::Queues;
use supervisor::signals;

use crate::client::{Access, Purpose, seconds};
use crate::locate::Locator;
use crate::output::print;

/// The most bytes that all producers together may have in their units of work.
const MAX_BYTES_AT_ONCE: usize = 2 << 30;

/// Measure a running group, on queues that are defined for the run and deleted afterwards
///
/// Every put and get is committed. It prints the rate, the latency, and the CPU that members and Redis spend on a
/// message, and fails unless every message arrived once.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan: Plan,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Args, Clone)]
struct Plan {
    /// What to measure
    #[arg(value_enum, default_value_t = Work::Pairs)]
    work: Work,
    /// The length of a message, as in 200, 64K or 1M
    #[arg(long, default_value = "1K", value_parser = size)]
    size: usize,
    /// How many putters, getters or pairs, each end with a connection of its own
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..=4000))]
    clients: u16,
    /// How many messages go to a commit
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=10_000))]
    batch: u16,
    /// Send messages that are not logged
    #[arg(long)]
    non_persistent: bool,
    /// How many members to use: producers go to the first half, and consumers to the rest [default: 2, or all there
    /// are]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    members: Option<u16>,
    /// How many queues to spread the clients over
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=200))]
    queues: u16,
    /// Define the queues on this CFSTRUCT; give it several times to spread them [default: the default structure]
    #[arg(long = "structure", value_name = "NAME")]
    structures: Vec<String>,
    /// How long to measure
    #[arg(long, default_value = "10", value_parser = seconds)]
    seconds: Duration,
    /// How long to run before that
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    warm_up: Duration,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Work {
    /// Producers fill a queue
    Put,
    /// Consumers drain a queue
    Get,
    /// Producers and consumers run together
    Pairs,
    /// Requesters each wait for their reply, by CorrelId on a shared queue
    RequestReply,
}

pub async fn run(Args { plan, json, access }: Args, locator: &Locator) -> Result<()> {
    plan.check()?;
    let mut admin = access.connector(locator, None, Purpose::Administration)?.connect().await?;
    let members = members(&plan, &mut admin, &access, locator).await?;
    let queues = Queues::named_for(&plan);
    let interrupted = signals::stop_requested()?;
    let measured = async {
        queues.define(&mut admin, &plan.structures).await?;
        let measured = interrupted.run_until_cancelled(work::run(&plan, &members, &queues)).await;
        measured.context("it was interrupted")?
    };
    let measured = measured.await;
    let deleted = queues.delete(&mut admin).await;
    let figures = measured?;
    let report = if json { report::json } else { report::text };
    print(report(&plan, members.len(), &figures))?;
    let Figures { lost, repeated, .. } = figures;
    ensure!(lost + repeated == 0, "{lost} messages were lost, and {repeated} repeated");
    deleted
}

impl Plan {
    fn check(&self) -> Result<()> {
        let week = Duration::from_secs(7 * 24 * 3600);
        ensure!(!self.seconds.is_zero(), "--seconds must be more than 0");
        ensure!(self.seconds.max(self.warm_up) <= week, "a run lasts a week at most");
        ensure!(self.queues <= self.clients, "each of the --queues needs one of the --clients");
        ensure!(self.structures.len() <= self.queues.into(), "each --structure needs one of the --queues");
        ensure!(
            self.work != Work::RequestReply || self.batch == 1,
            "a requester has one request at a time: drop --batch"
        );
        let at_once = self.size * usize::from(self.batch) * usize::from(self.clients);
        ensure!(at_once <= MAX_BYTES_AT_ONCE, "--size times --batch times --clients must be no more than 2 GB");
        Ok(())
    }
}

/// A connector for each member that the run uses.
async fn members(plan: &Plan, admin: &mut Connection, access: &Access, locator: &Locator) -> Result<Vec<Connector>> {
    if std::env::var_os("MQSERVER").is_some_and(|server| !server.is_empty()) {
        ensure!(plan.members.is_none_or(|count| count == 1), "MQSERVER reaches one member: use --config for --members");
        return Ok(vec![access.connector(locator, None, Purpose::Administration)?]);
    }
    let mut active = admin.command("DISPLAY GROUP").await?.members();
    active.retain(|member| member.status == "ACTIVE");
    match plan.members.map(usize::from) {
        Some(count) if count > active.len() => bail!("--members is {count}, and {} are active", active.len()),
        count => active.truncate(count.unwrap_or(2)),
    }
    ensure!(!active.is_empty(), "no member is active");
    active.iter().map(|member| access.connector(locator, Some(&member.name), Purpose::Administration)).collect()
}

fn size(text: &str) -> Result<usize> {
    let bare = || text.trim().trim_end_matches(['B', 'b', ' ']).parse::<u64>().ok();
    let bytes = parse_size(text).or_else(bare).and_then(|bytes| usize::try_from(bytes).ok());
    let bytes = bytes.filter(|bytes| (MIN_BODY_BYTES..=MAX_MSG_LENGTH).contains(bytes));
    bytes.with_context(|| format!("it must be from {MIN_BODY_BYTES} bytes to 100M, as in 200, 64K or 1M"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_may_have_a_unit() {
        assert_eq!(["16", "1k", "2 KiB", "100MB"].map(|text| super::size(text).unwrap()), [16, 1024, 2048, 100 << 20]);
        assert!(["", "15", "101M", "1G", "-1K", "99999999999999999M"].iter().all(|text| super::size(text).is_err()));
    }
}

//! What a run prints.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use qclient::Reason;

use super::client::Shared;
use super::faults::Faults;
use super::ledger::Totals;
use super::schedule::Kind;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// Says on standard error how far the run has come.
pub async fn show_progress(faults: &Faults<'_>, shared: &Shared) -> Infallible {
    let started = Instant::now();
    loop {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        let messages = shared.ledger.lock().totals.put;
        eprintln!("{} s: {} faults, {messages} messages", started.elapsed().as_secs(), faults.total());
    }
}

pub fn summary(faults: &BTreeMap<Kind, u64>, totals: &Totals, channels: Option<String>, took: Duration) -> String {
    let Totals { put, moved, got, acknowledged, refused, unknown, longest_stall: (stall, until), .. } = totals;
    let kinds = faults.iter().map(|(kind, count)| (kind.to_string(), *count));
    let reasons = totals.reasons.iter().map(|(&reason, count)| (Reason(reason).to_string(), *count));
    let breaches: Vec<_> = totals.breaches.iter().map(|(breach, count)| format!("{count} {breach}")).collect();
    let lines = [
        counts("Fault", kinds.collect()),
        counts("Failed calls", reasons.collect()),
        format!("faults: {} in {} s", faults.values().sum::<u64>(), took.as_secs()),
        format!("messages: {put} put, {moved} moved, {got} got"),
        format!("units of work: {acknowledged} acknowledged, {refused} refused or backed out, {unknown} unknown"),
        format!("two-phase: {} prepared", totals.prepared),
        format!("publications: {} acknowledged", totals.published),
        format!("subscriptions: {} made, {} resumed", totals.subscribed, totals.resumed),
        format!("channels: {}", channels.as_deref().unwrap_or("none")),
        format!("longest stall: {:.2} s, until {}", stall.as_secs_f64(), until.format("%H:%M:%S%.3f")),
        format!("ledger: {}", if breaches.is_empty() { "clean".into() } else { breaches.join(", ") }),
    ];
    lines.into_iter().chain(totals.described.iter().map(|line| format!("  {line}"))).map(|line| line + "\n").collect()
}

/// Names and how often each occurred, in two columns.
fn counts(heading: &str, rows: Vec<(String, u64)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).fold(heading.len(), usize::max);
    let lines = rows.iter().map(|(name, count)| format!("{name:width$}  {count}\n"));
    format!("{heading:width$}  Count\n{}", lines.collect::<String>())
}

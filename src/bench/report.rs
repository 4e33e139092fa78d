//! A run's figures, as text or JSON.

use clap::ValueEnum;
use hdrhistogram::Histogram;
use indicatif::{HumanBytes, HumanCount};
use serde_json::{Value, json};

use super::meter::Figures;
use super::{Plan, Work};

const PERCENTILES: [(&str, &str, f64); 4] =
    [("p50", "p50", 0.5), ("p99", "p99", 0.99), ("p999", "p99.9", 0.999), ("max", "max", 1.0)];

impl Figures {
    fn rate(&self) -> f64 {
        self.latencies.len() as f64 / self.time.as_secs_f64()
    }

    /// Microseconds for each message, to a tenth.
    fn each(&self, micros: i64) -> f64 {
        (10.0 * micros as f64 / self.latencies.len().max(1) as f64).round() / 10.0
    }
}

fn name(work: Work) -> String {
    work.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

pub fn json(plan: &Plan, members: usize, figures: &Figures) -> String {
    let spread = |histogram: &Histogram<u64>| match histogram.is_empty() {
        true => Value::Null,
        false => PERCENTILES.iter().map(|&(key, _, quantile)| (key, histogram.value_at_quantile(quantile))).collect(),
    };
    let cpu = figures.cpu;
    let all = json!({
        "work": name(plan.work),
        "size": plan.size,
        "persistent": !plan.non_persistent,
        "batch": plan.batch,
        "clients": plan.clients,
        "members": members,
        "queues": plan.queues,
        "messages": figures.latencies.len(),
        "seconds": figures.time.as_secs_f64(),
        "rate": (10.0 * figures.rate()).round() / 10.0,
        "latency_us": spread(&figures.latencies),
        "commit_us": spread(&figures.commits),
        "server_cpu_us": {
            "members": figures.each(cpu.members),
            "redis": figures.each(cpu.redis),
            "total": figures.each(cpu.members + cpu.redis),
        },
        "client_cpu_us": figures.each(cpu.client),
        "lost": figures.lost,
        "repeated": figures.repeated,
    });
    format!("{all}\n")
}

pub fn text(plan: &Plan, members: usize, figures: &Figures) -> String {
    let spread = |histogram: &Histogram<u64>| {
        let milliseconds = |quantile| histogram.value_at_quantile(quantile) as f64 / 1000.0;
        PERCENTILES.map(|(_, name, quantile)| format!("{name} {:.2} ms", milliseconds(quantile))).join(", ")
    };
    let Plan { clients, batch, queues, .. } = plan;
    let Figures { cpu, lost, repeated, .. } = figures;
    let size = HumanBytes(plan.size as u64);
    let kind = if plan.non_persistent { "non-persistent" } else { "persistent" };
    let each = if plan.work == Work::RequestReply { "round trip" } else { "message" };
    let mut lines = vec![
        format!("work        {}: {size}, {kind}, {batch} to a commit", name(plan.work)),
        format!("with        clients {clients}, members {members}, queues {queues}"),
        format!("rate        {} {each}s a second, over {:.1?}", HumanCount(figures.rate() as u64), figures.time),
        format!("latency     {}", spread(&figures.latencies)),
    ];
    if matches!(plan.work, Work::Pairs | Work::RequestReply) {
        lines.push(format!("put+commit  {}", spread(&figures.commits)));
    }
    let [total, members, redis] = [cpu.members + cpu.redis, cpu.members, cpu.redis].map(|micros| figures.each(micros));
    lines.push(format!("server CPU  {total} µs a {each}: members {members}, Redis {redis}"));
    lines.push(format!("client CPU  {} µs a {each}", figures.each(cpu.client)));
    lines.push(format!("checked     {lost} lost, {repeated} repeated\n"));
    lines.join("\n")
}

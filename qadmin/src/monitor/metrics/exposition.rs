//! Prometheus's text format.
//!
//! Prometheus gives the suffixes `_total` and `_count` meanings that IBM's metric names don't follow, and its client
//! libraries would rename those metrics. Here they keep their names, and are left untyped.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

/// One scrape's samples, by the name of their family.
#[derive(Default)]
pub(super) struct Exposition(BTreeMap<&'static str, Family>);

struct Family {
    kind: &'static str,
    help: &'static str,
    /// Each sample's labels and value.
    samples: Vec<String>,
}

/// Adds the samples that share one set of labels.
pub(super) struct Row<'a> {
    exposition: &'a mut Exposition,
    labels: String,
}

impl Exposition {
    pub fn row(&mut self) -> Row<'_> {
        Row { exposition: self, labels: String::new() }
    }
}

impl Row<'_> {
    /// A row with these labels too.
    pub fn with(&mut self, labels: &[(&str, &str)]) -> Row<'_> {
        let escape = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let more: String = labels.iter().map(|(name, value)| format!(",{name}=\"{}\"", escape(value))).collect();
        Row { labels: self.labels.clone() + &more, exposition: self.exposition }
    }

    pub fn gauge(&mut self, name: &'static str, value: impl Display, help: &'static str) {
        let is_plain = !name.ends_with("_total") && !name.ends_with("_count");
        self.add(if is_plain { "gauge" } else { "untyped" }, name, value, help);
    }

    /// A gauge that is 1 or 0.
    pub fn flag(&mut self, name: &'static str, is_so: bool, help: &'static str) {
        self.gauge(name, u8::from(is_so), help);
    }

    /// A figure that only rises.
    pub fn counter(&mut self, name: &'static str, value: impl Display, help: &'static str) {
        self.add(if name.ends_with("_total") { "counter" } else { "untyped" }, name, value, help);
    }

    fn add(&mut self, kind: &'static str, name: &'static str, value: impl Display, help: &'static str) {
        let family = self.exposition.0.entry(name).or_insert(Family { kind, help, samples: Vec::new() });
        family.samples.push(format!("{{{}}} {value}", self.labels.trim_start_matches(',')));
    }
}

impl Display for Exposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, Family { kind, help, samples }) in &self.0 {
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            samples.iter().try_for_each(|sample| writeln!(f, "{name}{sample}"))?;
        }
        Ok(())
    }
}

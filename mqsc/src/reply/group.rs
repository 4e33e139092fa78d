//! The tables of members and instances in the reply to DISPLAY GROUP, written and read.

use super::{Message, Reply};

const HEADING: [&str; 7] = ["Name", "Num", "Prefix", "Status", "Ver", "Db2", "Connection"];

/// One row of DISPLAY GROUP.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupMember {
    /// The member's name.
    pub name: String,
    /// Its number in the group.
    pub number: u32,
    /// ACTIVE, INACTIVE, FAILED, CREATED or UNKNOWN.
    pub status: String,
    /// Its command level.
    pub version: u32,
    /// The state of its connection to the database: ACTIVE, INACTIVE, FAILED or UNKNOWN.
    pub connection: String,
}

impl GroupMember {
    #[doc(hidden)]
    pub fn new(name: &str, number: u32, status: &str, version: u32, connection: &str) -> Self {
        Self { name: name.to_owned(), number, status: status.to_owned(), version, connection: connection.to_owned() }
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [name, number, prefix, status, version, _, connection] = fields.as_slice() else { return None };
        let member = Self::new(name, number.parse().ok()?, status, version.parse().ok()?, connection);
        (prefix.strip_prefix('+')? == *name).then_some(member)
    }
}

/// One instance (process) of a member that has a standby, or whose active instance was one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupInstance {
    pub name: String,
    /// Whether this is the active instance. If not, it is a standby.
    pub is_active: bool,
    pub host: String,
    /// Its process id on that host.
    pub process: u32,
    /// Where it listens while it is active.
    pub address: String,
}

impl GroupInstance {
    pub fn role(&self) -> &'static str {
        if self.is_active { "ACTIVE" } else { "STANDBY" }
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.split_whitespace().collect();
        let &[name, role @ ("ACTIVE" | "STANDBY"), host, process, address] = fields.as_slice() else { return None };
        let (name, host, address) = (name.to_owned(), host.to_owned(), address.to_owned());
        Some(Self { name, is_active: role == "ACTIVE", host, process: process.parse().ok()?, address })
    }
}

impl Reply {
    /// Adds the report of DISPLAY GROUP.
    pub fn group(&mut self, group: &str, members: &[GroupMember]) {
        self.say(Message::GroupReport, "DISPLAY GROUP report ...");
        self.say(Message::GroupMembers, format!("Queue managers in group {group}"));
        let rows = members.iter().map(|member| {
            let GroupMember { name, number, status, version, connection } = member.clone();
            let prefix = format!("+{name}");
            [name, number.to_string(), prefix, status, version.to_string(), "Postgres".to_owned(), connection]
        });
        self.table(HEADING, rows.collect());
        self.report("End of queue managers report");
    }

    /// Adds DISPLAY GROUP's report of instances, if there are any.
    pub fn instances(&mut self, instances: &[GroupInstance]) {
        if !instances.is_empty() {
            self.say(Message::Note, "Active and standby instances");
            let row = |it: &GroupInstance| {
                [it.name.clone(), it.role().to_owned(), it.host.clone(), it.process.to_string(), it.address.clone()]
            };
            self.table(["Name", "Role", "Host", "Process", "Address"], instances.iter().map(row).collect());
            self.report("End of instances report");
        }
    }

    /// Adds a table to a report: a heading, a rule and the rows, with numbers right-aligned.
    pub fn table<const N: usize>(&mut self, heading: [&str; N], rows: Vec<[String; N]>) {
        let width = |column: usize| rows.iter().map(|row| row[column].len()).fold(heading[column].len(), usize::max);
        let widths: [usize; N] = std::array::from_fn(width);
        let line = |cells: &[String; N]| {
            let padded = cells.iter().zip(widths).map(|(cell, width)| match cell.parse::<u64>() {
                Ok(_) => format!(" {cell:>width$}"),
                Err(_) => format!(" {cell:width$}"),
            });
            padded.collect::<Vec<_>>().join(" ").trim_end().to_owned()
        };
        self.report(line(&heading.map(str::to_owned)));
        self.report(line(&widths.map(|width| "-".repeat(width))));
        for row in rows.iter() {
            self.report(line(row));
        }
    }
}

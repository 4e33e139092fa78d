//! The units of every member's log as one sequence, and the options that choose among them.

use std::iter::Peekable;

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{DateTime, NaiveDate, NaiveDateTime};
use qclient::MsgId;
use qmgr::audit::{self, Epoch, Logs, Lrsn, Unit};

use crate::messages::ids;
use crate::output::plural;

/// The options that choose units and messages. All that are given must hold.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only units that this member committed
    #[arg(long, value_name = "NAME")]
    pub member: Option<String>,
    /// Only messages on this local queue; case matters
    #[arg(long, value_name = "QUEUE")]
    queue: Option<String>,
    /// Only messages with this MsgId: 48 hexadecimal digits. May be repeated
    #[arg(long, value_name = "ID", value_parser = ids::msg_id)]
    msg_id: Vec<MsgId>,
    /// Only units committed at or after this time, such as 2026-01-31T14:00:00Z; UTC unless it has an offset
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Lrsn>,
    /// Only units committed at or before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Lrsn>,
    /// Only units with this LRSN or a later one, in hexadecimal
    #[arg(long, value_name = "LRSN", value_parser = lrsn)]
    from_lrsn: Option<Lrsn>,
    /// Only units with this LRSN or an earlier one
    #[arg(long, value_name = "LRSN", value_parser = lrsn)]
    to_lrsn: Option<Lrsn>,
}

impl Filter {
    pub fn takes_unit(&self, epoch: &Epoch, unit: &Unit) -> bool {
        self.member.as_ref().is_none_or(|member| *member == epoch.member)
            && [self.since, self.from_lrsn].into_iter().flatten().all(|from| unit.lrsn >= from)
            && [self.until, self.to_lrsn].into_iter().flatten().all(|to| unit.lrsn <= to)
    }

    /// Whether a message passes the queue and MsgId filters. `known` is `None` if its put is not in the logs.
    pub fn takes_message(&self, known: Option<(&str, &MsgId)>) -> bool {
        self.queue.as_ref().is_none_or(|wanted| known.is_some_and(|(queue, _)| queue == audit::logged_name(wanted)))
            && (self.msg_id.is_empty() || known.is_some_and(|(_, id)| self.msg_id.contains(id)))
    }
}

fn lrsn(text: &str) -> Result<Lrsn> {
    Lrsn::from_str_radix(text, 16).ok().context("it must be up to 16 hexadecimal digits, as `qsg log print` shows one")
}

fn time(text: &str) -> Result<Lrsn> {
    let text = text.trim().trim_end_matches("UTC").trim_end().replacen(' ', "T", 1);
    let plain = text.trim_end_matches('Z');
    let time = DateTime::parse_from_rfc3339(&text)
        .map(|time| time.naive_utc())
        .or_else(|_| NaiveDateTime::parse_from_str(plain, "%Y-%m-%dT%H:%M:%S%.f"))
        .or_else(|_| NaiveDateTime::parse_from_str(plain, "%Y-%m-%dT%H:%M"))
        .or_else(|_| NaiveDate::parse_from_str(plain, "%Y-%m-%d").map(NaiveDateTime::from))
        .map_err(|_| {
            anyhow!("it must be a date, with or without a time, such as 2026-01-31 or 2026-01-31T14:00:00Z")
        })?;
    Ok(time.and_utc().timestamp_micros().try_into().unwrap_or(0))
}

/// A queue's name, or its id if no BSDS has that.
pub fn queue_name(logs: &Logs, id: u64) -> String {
    logs.name(id).unwrap_or_else(|| format!("#{id}"))
}

type Source<'a> = Peekable<Box<dyn Iterator<Item = Result<(&'a Epoch, Unit), audit::Error>> + 'a>>;

/// Merges all members' committed units, as of its creation, in LRSN order. So a message's put comes before its get.
pub struct History<'a> {
    /// One for each member.
    sources: Vec<Source<'a>>,
    gaps: u64,
}

impl<'a> History<'a> {
    pub fn of(logs: &'a Logs) -> Result<Self> {
        let mut sources = Vec::new();
        for epochs in logs.epochs().chunk_by(|one, next| one.member == next.member) {
            let units = |epoch: &'a Epoch| Ok(epoch.units()?.map(move |unit| unit.map(|unit| (epoch, unit))));
            let all = epochs.iter().map(units).collect::<Result<Vec<_>>>()?;
            let source: Box<dyn Iterator<Item = _>> = Box::new(all.into_iter().flatten());
            sources.push(source.peekable());
        }
        Ok(Self { sources, gaps: 0 })
    }

    /// Reports an unreadable part of a log on standard error, and counts it.
    pub fn pass_over(&mut self, error: &audit::Error) {
        eprintln!("qsg: {error}");
        self.gaps += 1;
    }

    /// Fails if any part of a log could not be read.
    pub fn finish(self) -> Result<()> {
        ensure!(self.gaps == 0, "this is incomplete: {} of the logs could not be read", plural(self.gaps, "part"));
        Ok(())
    }
}

impl<'a> Iterator for History<'a> {
    type Item = (&'a Epoch, Unit);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let heads = self.sources.iter_mut().filter_map(|source| {
                let lrsn = source.peek()?.as_ref().map_or(0, |(_, unit)| unit.lrsn);
                Some((lrsn, source))
            });
            match heads.min_by_key(|(lrsn, _)| *lrsn)?.1.next()? {
                Ok(next) => return Some(next),
                Err(error) => self.pass_over(&error),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_people_write_it_and_as_it_is_printed() {
        let noon = time("2026-01-31T12:00:00Z").unwrap();
        for same in ["2026-01-31 12:00", "2026-01-31 12:00:00 UTC", "2026-01-31T13:00:00+01:00"] {
            assert_eq!(time(same).unwrap(), noon, "{same}");
        }
        assert_eq!(time("2026-01-31").unwrap(), noon - 12 * 3_600_000_000);
        assert_eq!(time(&crate::log::time_of(noon + 7)).unwrap(), noon + 7);
        assert!(["", "yesterday", "2026-13-01", "12:00"].iter().all(|bad| time(bad).is_err()));
    }
}

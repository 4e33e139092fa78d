//! `qsg log print`: shows the committed units of work, with their puts and gets.

use std::collections::HashMap;

use anyhow::Result;
use qclient::MsgId;
use qmgr::audit::{Entry, Epoch, Logs, Put, Step, Transaction, Unit};
use serde_json::{Value, json};

use super::history::{Filter, History, queue_name};
use super::{digits, time_of};
use crate::messages::descriptor;
use crate::output::{JsonArray, plural, print};

/// The verbs for the puts and gets that have taken effect.
const DONE: [&str; 2] = ["put", "get"];

/// Show the committed units of work of all members in order, with their puts and gets
#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON array, with whole descriptors
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub filter: Filter,
}

/// One put or get.
struct Line<'a> {
    verb: &'static str,
    entry: Entry,
    /// The queue and the MsgId, if the message's put is in the logs.
    known: Option<(String, MsgId)>,
    put: Option<&'a Put>,
}

pub fn run(logs: &Logs, Args { json, filter }: &Args) -> Result<()> {
    // A get's log record has only the entry id, so remember each put's queue and MsgId.
    let mut on_queues = HashMap::new();
    let (mut history, mut array, mut shown) = (History::of(logs)?, JsonArray::default(), 0);
    for (epoch, unit) in &mut history {
        let mut lines = lines_of(logs, &unit, &mut on_queues);
        lines.retain(|line| filter.takes_message(line.known.as_ref().map(|(queue, id)| (queue.as_str(), id))));
        let is_chosen = !lines.is_empty() || unit.transaction.is_some() && filter.takes_message(None);
        if filter.takes_unit(epoch, &unit) && is_chosen {
            shown += 1;
            match json {
                true => array.push(&to_json(epoch, &unit, &lines))?,
                false => print(readable(epoch, &unit, &lines))?,
            }
        }
    }
    match json {
        true => array.finish()?,
        false => print(format_args!("{} of work\n", plural(shown, "unit")))?,
    }
    history.finish()
}

/// The lines for one unit. It updates `on_queues`: the queue and MsgId of each entry that is put and not yet got.
fn lines_of<'a>(logs: &Logs, unit: &'a Unit, on_queues: &mut HashMap<Entry, (u64, MsgId)>) -> Vec<Line<'a>> {
    let transaction = unit.transaction.as_ref();
    let puts = unit.puts.iter().chain(transaction.into_iter().flat_map(|it| &it.puts));
    on_queues.extend(puts.map(|put| (put.entry, (put.queue, put.md.msg_id))));
    let line = |verb, entry: Entry, put| Line {
        verb,
        entry,
        known: on_queues.get(&entry).map(|&(queue, id)| (queue_name(logs, queue), id)),
        put,
    };
    let mut lines = Vec::new();
    let mut add = |[put_verb, get_verb]: [&'static str; 2], gets: &[Entry], puts: &'a [Put], others: &[Entry]| {
        lines.extend(gets.iter().map(|&entry| line(get_verb, entry, None)));
        lines.extend(puts.iter().map(|put| line(put_verb, put.entry, Some(put))));
        lines.extend(others.iter().map(|&entry| line(put_verb, entry, None)));
    };
    add(DONE, &unit.gets, &unit.puts, &unit.other_puts);
    if let Some(Transaction { step, gets, puts, other_puts, renamed, .. }) = transaction {
        add(pending_verbs(*step), gets, puts, other_puts);
        for (old, new) in renamed {
            let known = on_queues.remove(old);
            on_queues.extend(known.map(|known| (*new, known)));
        }
    }
    let discarded = transaction.filter(|it| it.step != Step::Prepare).map_or(&[][..], |it| &it.other_puts);
    for entry in unit.gets.iter().chain(discarded) {
        on_queues.remove(entry);
    }
    lines
}

/// The verbs for the puts and gets of a global transaction that have not taken effect.
fn pending_verbs(step: Step) -> [&'static str; 2] {
    if step == Step::Prepare { ["prepared put", "prepared get"] } else { ["discarded put", "returned get"] }
}

fn step_name(step: Step) -> &'static str {
    match step {
        Step::Prepare => "prepare",
        Step::Commit => "commit",
        Step::Rollback => "rollback",
        Step::HeuristicCommit => "heuristic commit",
        Step::HeuristicRollback => "heuristic rollback",
        Step::Forget => "forget",
    }
}

fn readable(epoch: &Epoch, unit: &Unit, lines: &[Line]) -> String {
    let (time, lrsn, rba) = (time_of(unit.lrsn), digits(unit.lrsn), digits(unit.rba));
    let line = |Line { verb, entry, known, put }: &Line| {
        let what = match (known, put) {
            (Some((queue, id)), Some(put)) => format!("{queue} MsgId {id}, {}", plural(put.length as u64, "byte")),
            (Some((queue, id)), None) => format!("{queue} MsgId {id}"),
            (None, _) if matches!(*verb, "put" | "prepared put") => "a message that is not persistent".into(),
            (None, _) => "a message that is not persistent, or is older than the logs".into(),
        };
        format!("  {} {what}, entry {}\n", verb.to_uppercase(), hex::encode_upper(entry.0))
    };
    let lines: String = lines.iter().map(line).collect();
    let step = unit.transaction.as_ref().map_or(String::new(), |Transaction { step, xid, .. }| {
        let xid = xid.as_ref().map_or("a transaction that was purged".into(), |xid| format!("XID {xid}"));
        format!(", {} of {xid}", step_name(*step))
    });
    format!("{time} LRSN {lrsn} {} epoch {} RBA {rba}{step}\n{lines}", epoch.member, epoch.number)
}

fn to_json(epoch: &Epoch, unit: &Unit, lines: &[Line]) -> Value {
    let all = |verb: &str| -> Vec<Value> {
        let one = |Line { entry, known, put, .. }: &Line| {
            let mut object = put.map_or_else(|| json!({}), message_json);
            object["entry"] = json!(hex::encode_upper(entry.0));
            object["queue"] = json!(known.as_ref().map(|(queue, _)| queue));
            object["msg_id"] = json!(known.as_ref().map(|(_, id)| id.to_string()));
            object
        };
        lines.iter().filter(|line| line.verb == verb).map(one).collect()
    };
    let mut object = unit_json(epoch, unit);
    let pending = unit.transaction.iter().filter(|it| !it.step.commits()).flat_map(|it| pending_verbs(it.step));
    for verb in DONE.into_iter().chain(pending) {
        object[format!("{}s", verb.replace(' ', "_"))] = all(verb).into();
    }
    object
}

pub fn unit_json(epoch: &Epoch, unit: &Unit) -> Value {
    let (time, lrsn, rba) = (time_of(unit.lrsn), digits(unit.lrsn), digits(unit.rba));
    let mut object = json!({"member": epoch.member, "epoch": epoch.number, "rba": rba, "lrsn": lrsn, "time": time});
    if let Some(Transaction { step, xid, .. }) = &unit.transaction {
        object["transaction"] = json!({"step": step_name(*step), "xid": xid.as_ref().map(ToString::to_string)});
    }
    object
}

pub fn message_json(put: &Put) -> Value {
    let mut object = descriptor::to_json(&put.md);
    object["entry"] = json!(hex::encode_upper(put.entry.0));
    object["length"] = json!(put.length);
    object
}

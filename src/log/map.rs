//! `qsg log map`: lists the logs' files, and verifies each copy.

use anyhow::{Result, ensure};
use qmgr::audit::{Condition, Epoch, FileCopy, FileSurvey, Logs, Survey};
use serde_json::{Value, json};

use super::{digits, time_of};
use crate::output::{plural, print};

/// List each member's epochs and log files, and verify every copy; exits with 1 unless all are sound
#[derive(clap::Args)]
pub struct Args {
    /// Only this member's logs
    #[arg(long, value_name = "NAME")]
    pub member: Option<String>,
    /// Print a JSON array, with an object for each epoch
    #[arg(long)]
    pub json: bool,
}

pub fn run(logs: &Logs, member: Option<&str>, as_json: bool) -> Result<()> {
    let (mut objects, mut unsound) = (Vec::new(), 0);
    for epoch in logs.epochs().iter().filter(|epoch| member.is_none_or(|member| epoch.member == member)) {
        let survey = epoch.survey()?;
        let copies = survey.files.iter().flat_map(|file| &file.copies).chain(&survey.bsds);
        // An epoch with no files is just being created or deleted.
        if survey.files.is_empty() && survey.bsds.iter().all(|copy| copy.condition == Condition::Missing) {
            continue;
        }
        unsound += copies.filter(|copy| copy.condition != Condition::Sound).count() as u64;
        match as_json {
            true => objects.push(json(epoch, &survey)),
            false => print(readable(epoch, &survey))?,
        }
    }
    if as_json {
        print(format_args!("{:#}\n", Value::from(objects)))?;
    }
    ensure!(unsound == 0, "{} missing or damaged. A running member restores each that it can", plural(unsound, "file"));
    Ok(())
}

fn readable(epoch: &Epoch, survey: &Survey) -> String {
    let state = match &survey.bootstrap {
        Some(known) if known.seal.is_some() => "sealed at",
        Some(_) => "not sealed, committed up to",
        None => "no BSDS, readable up to",
    };
    let mut lines = vec![format!("{} epoch {}: {state} RBA {}", epoch.member, epoch.number, digits(survey.end))];
    let copy = |FileCopy { path, condition }: &FileCopy| format!("    {condition:7}  {}", path.display());
    lines.push("  BSDS".into());
    lines.extend(survey.bsds.iter().map(copy));
    for file in &survey.files {
        let kind = if file.is_archived { "Archive" } else { "Active log" };
        let (from, to) = (digits(file.range.start), digits(file.range.end));
        lines.push(format!("  {kind}, RBA {from} to {to}, {}", plural(file.records, "record")));
        if let Some(lrsns) = &file.lrsns {
            let (first, last) = (*lrsns.start(), *lrsns.end());
            let times = format!("{} to {}", time_of(first), time_of(last));
            lines.push(format!("    LRSN {} to {}, {times}", digits(first), digits(last)));
        }
        lines.extend(file.copies.iter().map(copy));
        lines.extend(file.loss.iter().map(|loss| format!("    LOST: {loss}")));
    }
    lines.join("\n") + "\n"
}

fn json(epoch: &Epoch, survey: &Survey) -> Value {
    let copies = |all: &[FileCopy]| -> Vec<Value> {
        let copy = |it: &FileCopy| json!({"path": it.path.to_string_lossy(), "condition": it.condition.to_string()});
        all.iter().map(copy).collect()
    };
    let file = |file: &FileSurvey| {
        json!({
            "archived": file.is_archived,
            "start_rba": digits(file.range.start),
            "end_rba": digits(file.range.end),
            "first_lrsn": file.lrsns.as_ref().map(|lrsns| digits(*lrsns.start())),
            "last_lrsn": file.lrsns.as_ref().map(|lrsns| digits(*lrsns.end())),
            "records": file.records,
            "copies": copies(&file.copies),
            "loss": file.loss.as_ref().map(ToString::to_string),
        })
    };
    json!({
        "member": epoch.member,
        "epoch": epoch.number,
        "sealed": survey.bootstrap.as_ref().is_some_and(|known| known.seal.is_some()),
        "end_rba": digits(survey.end),
        "bsds": copies(&survey.bsds),
        "files": survey.files.iter().map(file).collect::<Vec<_>>(),
    })
}

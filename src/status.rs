//! `qsg status`: members, structures and queues at a glance.

use anyhow::Result;
use indicatif::HumanBytes;
use qclient::{Response, ResponseObject};

use crate::client::{Access, Purpose};
use crate::locate::Locator;
use crate::output::{print, table};

const QUEUE_COLUMNS: &str = "CURDEPTH MAXDEPTH CFSTRUCT IPPROCS OPPROCS";

/// Show the members, their standbys, any mirror, the structures, the local queues and any transactions in doubt
///
/// A queue whose name starts with SYSTEM. is left out while it is empty.
#[derive(clap::Args)]
pub struct Args {
    /// The member to ask [default: the group, which is any live member]
    target: Option<String>,
    #[command(flatten)]
    access: Access,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    let connector = args.access.connector(locator, args.target.as_deref(), Purpose::Operation)?;
    let mut connection = connector.connect().await?;

    let group = connection.command("DISPLAY GROUP").await?;
    let members = group.members().into_iter().map(|member| [member.name, member.status, member.connection]);
    section(table(["MEMBER", "STATUS", "POSTGRES"], members), &[&group])?;

    if let Some(mirror) = group.messages().find_map(|line| Some(&line[line.find("Mirror at ")?..])) {
        print(format_args!("\n{mirror}\n"))?;
    }

    let instances = group.instances();
    if !instances.is_empty() {
        let rows = instances.iter().map(|it| {
            [it.name.clone(), it.role().to_owned(), it.host.clone(), it.process.to_string(), it.address.clone()]
        });
        print(format_args!("\n{}", table(["INSTANCE OF", "ROLE", "HOST", "PROCESS", "ADDRESS"], rows)))?;
    }

    let structures = connection.command("DISPLAY CFSTATUS(*)").await?;
    let rows = structures.objects().into_iter().map(structure_row);
    print("\n")?;
    section(table(["STRUCTURE", "STATUS", "MESSAGES", "SIZE", "USED"], rows), &[&structures])?;

    let shared = connection.command(&format!("DISPLAY QLOCAL(*) QSGDISP(SHARED) {QUEUE_COLUMNS}")).await?;
    let private = format!("DISPLAY QLOCAL(*) QSGDISP(PRIVATE) CMDSCOPE(*) {QUEUE_COLUMNS}");
    let private = connection.command(&private).await?;
    let mut queues = [shared.objects(), private.objects()].concat();
    queues.retain(|queue| !queue.name().starts_with("SYSTEM.") || queue.int("CURDEPTH").is_some_and(|depth| depth > 0));
    queues.sort_by(|a, b| (a.name(), &a.member).cmp(&(b.name(), &b.member)));
    print("\n")?;
    let heading = ["QUEUE", "WHERE", "DEPTH", "MAXDEPTH", "GETTERS", "PUTTERS"];
    section(table(heading, queues.iter().map(queue_row)), &[&shared, &private])?;

    let prepared = connection.command("DISPLAY CONN(*) URDISP(GROUP) ALL").await?;
    let transactions = prepared.objects();
    if !transactions.is_empty() {
        print("\n")?;
        let heading = ["IN DOUBT", "STATE", "STARTED", "APPLICATION", "XID"];
        section(table(heading, transactions.iter().map(transaction_row)), &[&prepared])?;
    }

    let _ = connection.disconnect().await;
    Ok(())
}

/// Prints a table, followed by any errors and warnings in the responses that it was built from.
fn section(table: String, responses: &[&Response]) -> Result<()> {
    print(table)?;
    let is_trouble = |line: &&str| matches!(line.as_bytes().get(..8), Some([b'C' | b'Q', b'S', .., b'E' | b'W']));
    let mut trouble: Vec<_> = responses.iter().flat_map(|response| response.messages()).filter(is_trouble).collect();
    trouble.dedup();
    trouble.into_iter().try_for_each(|line| print(format_args!("{line}\n")))
}

fn cell(object: &ResponseObject, keyword: &str) -> String {
    object.text(keyword).filter(|text| !text.is_empty()).unwrap_or("-").to_owned()
}

fn structure_row(structure: ResponseObject) -> [String; 5] {
    let size = structure.int("SIZEMAX").and_then(|kilobytes| u64::try_from(kilobytes).ok());
    [
        structure.name().to_owned(),
        // z/OS shows NOTFOUND for a structure that no queue has used yet, which would look like an error.
        cell(&structure, "STATUS").replace("NOTFOUND", "UNALLOCATED"),
        cell(&structure, "ENTSUSED"),
        size.map_or("-".into(), |kilobytes| HumanBytes(kilobytes << 10).to_string()),
        structure.int("SIZEUSED").map_or("-".into(), |percent| format!("{percent}%")),
    ]
}

fn transaction_row(transaction: &ResponseObject) -> [String; 5] {
    let [id, state, date, time, application, xid] =
        ["NID", "UOWSTATE", "UOWSTDA", "UOWSTTI", "APPLTAG", "EXTURID"].map(|key| cell(transaction, key));
    [id, state, format!("{date} {time}"), application, xid]
}

fn queue_row(queue: &ResponseObject) -> [String; 6] {
    let place = match queue.text("QSGDISP") {
        Some("SHARED") => format!("shared in {}", cell(queue, "CFSTRUCT")),
        _ => format!("private to {}", queue.member),
    };
    let [depth, limit, getters, putters] = ["CURDEPTH", "MAXDEPTH", "IPPROCS", "OPPROCS"].map(|key| cell(queue, key));
    [queue.name().to_owned(), place, depth, limit, getters, putters]
}

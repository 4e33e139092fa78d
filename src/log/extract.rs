//! `qsg log extract`: copies logged messages to files, or puts them on a queue.

use std::collections::{HashMap, HashSet};
use std::fs::{DirBuilder, OpenOptions as FileOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use qclient::{Connection, Handle, OpenOptions, PutOptions};
use qmgr::audit::{Entry, Epoch, Logs, Put, Unit};

use super::digits;
use super::history::{Filter, History, queue_name};
use super::print::{message_json, unit_json};
use crate::client::{Access, Purpose};
use crate::locate::Locator;
use crate::output::{messages, print};

/// A commit takes up to this many messages, and no more once it has this many bytes.
const MESSAGES_PER_COMMIT: u64 = 100;
const BYTES_PER_COMMIT: usize = 16 << 20;

/// Copy persistent messages from the logs, with their descriptors, to a directory or onto a queue
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub struct Args {
    /// Write two files for each message here: NAME.body and NAME.json
    #[arg(long, short, value_name = "DIR", group = "destination")]
    output: Option<PathBuf>,
    /// Put each message on this queue, with its ids and its context
    #[arg(long, value_name = "QUEUE", group = "destination")]
    to_queue: Option<String>,
    /// The member to put through [default: the group, which is any live member]
    #[arg(long, value_name = "TARGET", conflicts_with = "output")]
    through: Option<String>,
    /// Leave out the messages that any logged unit got, purged or discarded
    #[arg(long)]
    not_got: bool,
    #[command(flatten)]
    pub filter: Filter,
    #[command(flatten)]
    access: Access,
}

pub async fn run(logs: &Logs, args: &Args, locator: &Locator) -> Result<()> {
    let mut history = History::of(logs)?;
    let got = if args.not_got { all_got(logs)? } else { HashSet::new() };
    let mut destination = Destination::open(args, locator).await?;
    while let Some((epoch, unit)) = history.next() {
        if !args.filter.takes_unit(epoch, &unit) {
            continue;
        }
        for put in &unit.puts {
            let queue = queue_name(logs, put.queue);
            if got.contains(&put.entry) || !args.filter.takes_message(Some((&queue, &put.md.msg_id))) {
                continue;
            }
            match epoch.body(put) {
                Ok(body) => {
                    destination.add(epoch, &unit, put, queue, body).await.with_context(|| destination.progress())?
                }
                Err(error) => history.pass_over(&error),
            }
        }
    }
    destination.commit().await.with_context(|| destination.progress())?;
    print(format_args!("{}\n", destination.progress()))?;
    if let Place::Queue(connection, _) = destination.place {
        let _ = connection.disconnect().await;
    }
    history.finish()
}

/// The messages that were got, each identified by the entry id that it had when it first became available.
fn all_got(logs: &Logs) -> Result<HashSet<Entry>> {
    let (mut history, mut got, mut origins) = (History::of(logs)?, HashSet::new(), HashMap::new());
    for (_, unit) in &mut history {
        got.extend(unit.gets.iter().map(|entry| origins.remove(entry).unwrap_or(*entry)));
        // An in-doubt put becomes available only at its commit, so renames by a commit are not followed.
        for (old, new) in unit.transaction.into_iter().filter(|it| !it.step.commits()).flat_map(|it| it.renamed) {
            let origin = origins.remove(&old).unwrap_or(old);
            origins.insert(new, origin);
        }
    }
    history.finish().context("--not-got can't tell which messages were got")?;
    Ok(got)
}

struct Destination {
    place: Place,
    done: u64,
    uncommitted: u64,
    uncommitted_bytes: usize,
}

enum Place {
    Directory(PathBuf),
    Queue(Box<Connection>, Box<Handle>),
}

impl Destination {
    async fn open(args: &Args, locator: &Locator) -> Result<Self> {
        let place = match &args.output {
            Some(directory) => {
                let made = DirBuilder::new().recursive(true).mode(0o770).create(directory);
                made.with_context(|| format!("cannot make the directory {}", directory.display()))?;
                Place::Directory(directory.clone())
            }
            None => {
                let connector = args.access.connector(locator, args.through.as_deref(), Purpose::Messaging)?;
                let mut connection = connector.connect().await?;
                let options = OpenOptions::OUTPUT | OpenOptions::SET_ALL_CONTEXT;
                let handle = connection.open(args.to_queue.as_deref().unwrap_or_default(), options).await?;
                Place::Queue(Box::new(connection), Box::new(handle))
            }
        };
        Ok(Self { place, done: 0, uncommitted: 0, uncommitted_bytes: 0 })
    }

    async fn add(&mut self, epoch: &Epoch, unit: &Unit, put: &Put, queue: String, body: Bytes) -> Result<()> {
        self.uncommitted += 1;
        self.uncommitted_bytes += body.len();
        match &mut self.place {
            Place::Directory(directory) => {
                // The file names sort in commit order.
                let name = directory.join(format!("{}-{}", digits(unit.lrsn), hex::encode_upper(put.entry.0)));
                let mut object = message_json(put);
                (object["queue"], object["unit"]) = (queue.into(), unit_json(epoch, unit));
                write(&name.with_extension("body"), &body)?;
                write(&name.with_extension("json"), format!("{object:#}\n").as_bytes())?;
            }
            Place::Queue(connection, handle) => {
                let options = PutOptions::SYNCPOINT | PutOptions::SET_ALL_CONTEXT;
                connection.put(handle, put.md.clone(), options, body).await?;
                if self.uncommitted < MESSAGES_PER_COMMIT && self.uncommitted_bytes < BYTES_PER_COMMIT {
                    return Ok(());
                }
            }
        }
        self.commit().await
    }

    async fn commit(&mut self) -> Result<()> {
        if let Place::Queue(connection, _) = &mut self.place {
            connection.commit().await?;
        }
        self.done += std::mem::take(&mut self.uncommitted);
        self.uncommitted_bytes = 0;
        Ok(())
    }

    fn progress(&self) -> String {
        match &self.place {
            Place::Directory(directory) => format!("{} written to {}", messages(self.done), directory.display()),
            Place::Queue(_, handle) => format!("{} put on {}", messages(self.done), handle.name()),
        }
    }
}

/// Writes a file that only its owner and group can read, so that messages are as private as in the logs.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let file = FileOptions::new().write(true).create(true).truncate(true).mode(0o660).open(path);
    file.and_then(|mut file| file.write_all(bytes)).with_context(|| format!("cannot write {}", path.display()))
}

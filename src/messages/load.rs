//! `qsg load`: puts the messages of a file. It reads all of the file before it puts any, and commits as seldom as it
//! may, so that a failure leaves either nothing or a known number of them on the queue.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use qclient::{Connection, Error, Handle, OpenOptions, PutOptions, Reason};
use supervisor::signals;

use super::file::{Entry, Reader};
use crate::client::{Purpose, Target};
use crate::locate::Locator;
use crate::output::messages;

const BUFFER_BYTES: usize = 1 << 20;

/// Put the messages of a file that `qsg unload` or IBM's dmpmqmsg wrote, with their ids and context
///
/// A file with a mistake in it loads nothing. Up to MAXUMSGS messages are loaded all or not at all.
#[derive(clap::Args)]
pub struct Args {
    /// The queue; case matters
    queue: String,
    /// The file [default: standard input]
    #[arg(long, short, value_name = "F")]
    file: Option<PathBuf>,
    /// Leave out the first N messages, as when an earlier load has put them
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,
    /// Put them as this user and at this time, which needs no authority to set context
    #[arg(long)]
    new_context: bool,
    /// Only check the file, which needs no group
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    let path = args.file.as_deref().filter(|path| *path != "-");
    let name = path.map_or_else(|| "standard input".into(), |path| path.display().to_string());
    let file = open(path).with_context(|| format!("cannot read {name}"))?;
    let total = count(&file).with_context(|| format!("nothing was loaded from {name}"))?;
    ensure!(args.skip <= total, "--skip {} is more than the {} in {name}", args.skip, messages(total));
    if args.check {
        eprintln!("{name} has {}, and no mistake", messages(total));
        return Ok(());
    }

    let mut connection = args.target.connector(locator, Purpose::Messaging)?.connect().await?;
    let (open, put) = match args.new_context {
        true => (OpenOptions::empty(), PutOptions::DEFAULT_CONTEXT),
        false => (OpenOptions::SET_ALL_CONTEXT, PutOptions::SET_ALL_CONTEXT),
    };
    let queue = connection.open(&args.queue, open | OpenOptions::OUTPUT | OpenOptions::FAIL_IF_QUIESCING).await?;
    let mut load =
        Load { connection, queue, options: put | PutOptions::SYNCPOINT, committed: args.skip, put: args.skip };
    if let Err(error) = load.all(read(&file)?).await {
        // If this fails, the connection is gone, which backs the puts out too.
        let _ = load.connection.back_out().await;
        let Load { committed, put, .. } = load;
        let is_unknown = matches!(error.downcast_ref(), Some(Error::OutcomeUnknown { .. }));
        return Err(error.context(match committed {
            _ if is_unknown => format!(
                "messages {} to {put} of {name} are all on the queue, or none is. Go on with --skip {put} or --skip \
                 {committed}",
                committed + 1
            ),
            0 => format!("nothing was loaded from {name}"),
            _ => format!("the first {} of {name} are loaded: go on with --skip {committed}", messages(committed)),
        }));
    }
    eprintln!("loaded {} from {name} to {}", messages(load.committed - args.skip), args.queue);
    let _ = load.connection.disconnect().await;
    Ok(())
}

/// The input as a file that can be read twice.
fn open(path: Option<&Path>) -> Result<File> {
    let mut stream: Box<dyn Read> = match path.map(File::open).transpose()? {
        Some(file) if file.metadata()?.is_file() => return Ok(file),
        Some(other) => Box::new(other),
        None => {
            ensure!(!io::stdin().is_terminal(), "it is a terminal. Give --file F");
            Box::new(io::stdin())
        }
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut stream, &mut copy)?;
    Ok(copy)
}

fn read(mut file: &File) -> Result<Reader<'_>> {
    file.rewind()?;
    Ok(Reader::new(BufReader::with_capacity(BUFFER_BYTES, file)))
}

fn count(file: &File) -> Result<u64> {
    let (mut reader, mut count) = (read(file)?, 0);
    while reader.next_message()?.is_some() {
        count += 1;
    }
    Ok(count)
}

struct Load {
    connection: Connection,
    queue: Handle,
    options: PutOptions,
    /// How many of the file's messages are on the queue.
    committed: u64,
    /// `committed`, plus the messages in the current unit of work.
    put: u64,
}

impl Load {
    async fn all(&mut self, mut reader: Reader<'_>) -> Result<()> {
        let stop = signals::stop_requested()?;
        for _ in 0..self.put {
            reader.next_message()?;
        }
        while let Some(Entry { line, md, body }) = reader.next_message()? {
            ensure!(!stop.is_cancelled(), "interrupted");
            let body = Bytes::from(body);
            while let Err(error) = self.connection.put(&self.queue, md.clone(), self.options, body.clone()).await {
                if error.reason() != Reason::SYNCPOINT_LIMIT_REACHED || self.put == self.committed {
                    return Err(error).with_context(|| format!("message {}, at line {line}", self.put + 1));
                }
                self.commit().await?;
            }
            self.put += 1;
        }
        self.commit().await
    }

    async fn commit(&mut self) -> Result<()> {
        self.connection.commit().await?;
        self.committed = self.put;
        Ok(())
    }
}

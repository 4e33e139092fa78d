//! `qsg unload`: copies or moves a queue's messages to a file. A get is committed only once the file is on disk.

use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use qclient::{Connection, CorrelId, Error, Get, GetOptions, Handle, OpenOptions, Reason};
use supervisor::signals;

use super::file::{write_heading, write_message};
use super::{ids, sync_directory_of};
use crate::client::{Purpose, Target};
use crate::locate::Locator;
use crate::output::{TerminalEscaper, messages};

/// A sync and a commit follow this many messages, or this many bytes.
const BATCH_MESSAGES: u64 = 500;
const BATCH_BYTES: usize = 16 << 20;

/// Write a queue's messages to a file, with their descriptors, in the format of IBM's dmpmqmsg
///
/// The messages stay on the queue unless --remove is given. `qsg load` puts them back.
#[derive(clap::Args)]
pub struct Args {
    /// The queue; case matters
    queue: String,
    /// The file; one that has content needs --append or --overwrite [default: standard output]
    #[arg(long, short, visible_alias = "output", value_name = "F")]
    file: Option<PathBuf>,
    /// Add to the file if it exists
    #[arg(long, requires = "file")]
    append: bool,
    /// Replace the file if it exists
    #[arg(long, requires = "file", conflicts_with = "append")]
    overwrite: bool,
    /// Take the messages off the queue, each once it is safely in the file
    #[arg(long)]
    remove: bool,
    /// Stop after this many messages
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Only messages with this correlation id: text, or 48 hexadecimal digits
    #[arg(long, value_name = "X", value_parser = ids::correl_id)]
    correl_id: Option<CorrelId>,
    /// Write the printable parts of bodies as strings, which can be edited, and not in hexadecimal
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    let mut connection = args.target.connector(locator, Purpose::Messaging)?.connect().await?;
    let purpose = if args.remove { OpenOptions::INPUT_SHARED } else { OpenOptions::BROWSE };
    let queue = connection.open(&args.queue, purpose | OpenOptions::FAIL_IF_QUIESCING).await?;
    let name = args.path().map_or_else(|| "standard output".into(), |path| path.display().to_string());
    let file = open(&args).with_context(|| format!("cannot write to {name}"))?;
    let metadata = file.metadata()?;
    ensure!(
        metadata.is_file() || !args.remove,
        "--remove needs a file, and {name} is not one: nothing would tell that the messages were safe. Give --file F"
    );
    let safe_length = metadata.is_file().then_some(metadata.len());
    let mut unload = Unload { args: &args, name: &name, connection, queue, file, safe_length, done: 0 };
    let outcome = unload.all().await;
    let verb = if args.remove { "moved" } else { "copied" };
    let summary = format!("{verb} {} from {} to {name}", messages(unload.done), args.queue);
    match outcome {
        Ok(()) => eprintln!("{summary}"),
        Err(error) if matches!(error.downcast_ref(), Some(Error::OutcomeUnknown { .. })) => {
            let doubt = format!("{summary}; those after them are in the file, and may also still be on the queue");
            return Err(error.context(doubt));
        }
        Err(error) => {
            // If this fails, the connection is gone, which backs the gets out too.
            let _ = unload.connection.back_out().await;
            let is_cut = unload.safe_length.is_none_or(|length| unload.file.set_len(length).is_ok());
            let caveat = if is_cut { "" } else { ", though the file may have some of them too" };
            return Err(error.context(format!("{summary}; the rest stay on the queue{caveat}")));
        }
    }
    let _ = unload.connection.disconnect().await;
    Ok(())
}

impl Args {
    fn path(&self) -> Option<&Path> {
        self.file.as_deref().filter(|path| *path != "-")
    }
}

fn open(args: &Args) -> Result<File> {
    let Some(path) = args.path() else { return Ok(io::stdout().as_fd().try_clone_to_owned()?.into()) };
    // An older unload may be the only copy of its messages.
    let has_content = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
    ensure!(!has_content || args.append || args.overwrite, "it exists. Give --append, --overwrite or another name");
    let mut file = File::options().create(true).append(true).open(path)?;
    ensure!(!matches!(file.try_lock(), Err(TryLockError::WouldBlock)), "another unload is writing to it");
    if has_content {
        if args.overwrite { file.set_len(0)? } else { writeln!(file)? }
    }
    sync_directory_of(path)?;
    Ok(file)
}

struct Unload<'a> {
    args: &'a Args,
    name: &'a str,
    connection: Connection,
    queue: Handle,
    file: File,
    /// Where the last committed message ends, if the output is a file.
    safe_length: Option<u64>,
    done: u64,
}

impl Unload<'_> {
    async fn all(&mut self) -> Result<()> {
        let (stop, name) = (signals::stop_requested()?, self.name);
        let cannot_write = || format!("cannot write to {name}");
        let mut get = if self.args.remove { Get::new().syncpoint() } else { Get::new().browse() };
        get = get.options(GetOptions::PROPERTIES_FORCE_MQRFH2 | GetOptions::FAIL_IF_QUIESCING);
        get.md.correl_id = self.args.correl_id.unwrap_or_default();
        let mut out = BufWriter::with_capacity(1 << 20, TerminalEscaper::new(self.file.try_clone()?));
        write_heading(&mut out, self.connection.queue_manager(), &self.args.queue).with_context(cannot_write)?;

        let mut is_over = false;
        while !is_over {
            let (mut count, mut bytes) = (0, 0);
            while count < BATCH_MESSAGES && bytes < BATCH_BYTES && !is_over {
                if stop.is_cancelled() {
                    ensure!(count > 0, "interrupted");
                    break;
                }
                let is_enough = self.args.count == Some(self.done + count);
                match if is_enough { Ok(None) } else { self.connection.get_whole(&self.queue, get.clone()).await } {
                    Ok(Some(message)) => {
                        write_message(&mut out, message.md, &message.body, self.args.text)
                            .with_context(cannot_write)?;
                        count += 1;
                        bytes += message.length;
                    }
                    Ok(None) => is_over = true,
                    // The refusal may be due to the size of the unit of work, so commit this batch and try again.
                    Err(Error::Refused { reason, .. }) if count > 0 && reason != Reason::BACKED_OUT => break,
                    Err(error) => return Err(error.into()),
                }
            }
            out.flush().with_context(cannot_write)?;
            self.commit(count).await?;
        }
        Ok(())
    }

    async fn commit(&mut self, count: u64) -> Result<()> {
        let sync = |_| self.file.sync_data().and_then(|()| Ok(self.file.metadata()?.len()));
        let length =
            self.safe_length.map(sync).transpose().with_context(|| format!("cannot write to {}", self.name))?;
        if self.args.remove {
            self.connection.commit().await?;
        }
        self.safe_length = length;
        self.done += count;
        Ok(())
    }
}

//! `qsg get`: takes messages off a queue. Each is committed only once it has been written out.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mqwire::constants::format;
use mqwire::{convert, rfh2};
use qclient::{Connection, CorrelId, Error, Get, GetOptions, Handle, Message, OpenOptions, Reason};

use super::progress::{LARGE_MESSAGE_BYTES, Progress};
use super::{ids, sync_directory_of};
use crate::client::{self, Purpose, Target};
use crate::locate::Locator;
use crate::output::TerminalEscaper;

/// Take messages until the queue is empty, and print their bodies, one a line
///
/// A message leaves the queue only once it has been written out. Text is printed in UTF-8, and a JMS message without
/// its MQRFH2 header. On a terminal, control characters are spelled out. An empty queue is an error only with --output.
#[derive(clap::Args)]
pub struct Args {
    /// The queue; case matters
    queue: String,
    /// Wait this long for each message
    #[arg(long, value_name = "SECONDS", value_parser = client::seconds)]
    wait: Option<Duration>,
    /// Stop after this many messages
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Take one message, and write its body to this file byte for byte
    #[arg(long, short, value_name = "F")]
    output: Option<PathBuf>,
    /// Take only messages with this correlation id: text, or 48 hexadecimal digits
    #[arg(long, value_name = "X", value_parser = ids::correl_id)]
    correl_id: Option<CorrelId>,
    /// Keep headers, and convert nothing
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    ensure!(args.output.is_none() || args.count.is_none_or(|count| count == 1), "--output takes exactly one message");
    let (progress, connector) = Progress::of(args.target.connector(locator, Purpose::Messaging)?);
    let mut connection = connector.connect().await?;
    let queue = connection.open(&args.queue, OpenOptions::INPUT_SHARED | OpenOptions::FAIL_IF_QUIESCING).await?;
    let mut get = Get::new().syncpoint().options(GetOptions::FAIL_IF_QUIESCING);
    get.md.correl_id = args.correl_id.unwrap_or_default();
    if let Some(wait) = args.wait {
        get = get.wait(wait);
    }

    for _ in 0..if args.output.is_some() { 1 } else { args.count.unwrap_or(u64::MAX) } {
        let message = match next(&mut connection, &queue, &get, &progress).await {
            Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE && args.output.is_none() => break,
            message => message?,
        };
        if let Err(error) = write_out(message, &args) {
            // If this fails, the connection is gone, which backs the get out too.
            let _ = connection.back_out().await;
            return Err(error.context(format!("the message stays on {}", args.queue)));
        }
        let still_there = || format!("the last message was written out, and may also still be on {}", args.queue);
        connection.commit().await.with_context(still_there)?;
    }
    let _ = connection.disconnect().await;
    Ok(())
}

/// The next message, whole.
async fn next(connection: &mut Connection, queue: &Handle, get: &Get, progress: &Progress) -> Result<Message, Error> {
    // The progress bar needs the length first, so on a terminal a short buffer is tried, which returns it.
    let first_buffer = if io::stderr().is_terminal() { LARGE_MESSAGE_BYTES } else { usize::MAX };
    let mut message = connection.get(queue, get.clone().buffer_length(first_buffer)).await?;
    let truncated = |message: &Message| message.warning == Some(Reason::TRUNCATED_MSG_FAILED);
    if truncated(&message) && message.length <= connection.max_message_length() {
        message = progress.during(queue.name(), message.length, connection.get(queue, get.clone())).await?;
    }
    if truncated(&message) {
        let object = queue.name().to_owned();
        return Err(Error::Refused { call: "MQGET", object, reason: Reason::TRUNCATED_MSG_FAILED });
    }
    Ok(message)
}

fn write_out(Message { mut md, mut body, .. }: Message, args: &Args) -> Result<()> {
    if !args.raw {
        (_, body) = rfh2::split(&mut md, body);
    }
    if let Some(path) = &args.output {
        return save(path, &body).with_context(|| format!("cannot write {}", path.display()));
    }
    let text = convert::text(&md, &body).filter(|_| !args.raw);
    if text.is_none() && !args.raw && md.format == format::STRING {
        eprintln!("qsg: this message is not converted, as its text can't be read in CCSID {}", md.ccsid);
    }
    let bytes = text.as_ref().map_or(&body[..], |text| text.as_bytes());
    let mut stdout = TerminalEscaper::new(io::stdout().lock());
    ensure!(
        args.raw || !io::stdout().is_terminal() || !bytes.contains(&0),
        "its {} bytes are not text, and would garble the terminal. Use --output FILE, or redirect the output",
        bytes.len()
    );
    let written = stdout.write_all(bytes).and_then(|()| stdout.write_all(b"\n")).and_then(|()| stdout.flush());
    written.context("cannot write to standard output")
}

/// Once the get is committed the file is the only copy, so it must be on disk first.
fn save(path: &Path, body: &[u8]) -> io::Result<()> {
    let file = File::create(path)?;
    TerminalEscaper::new(file.try_clone()?).write_all(body)?;
    if file.metadata()?.is_file() {
        file.sync_all()?;
        sync_directory_of(path)?;
    }
    Ok(())
}

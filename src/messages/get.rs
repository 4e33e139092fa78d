//! `qsg get` and `qsg sub`: take messages off a queue. Each is committed only once it has been written out.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mqwire::constants::format;
use mqwire::{convert, rfh2};
use qclient::{Connection, CorrelId, Error, Get, GetOptions, Handle, Message, OpenOptions, Reason, Sd, SubOptions};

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
    /// Take only messages with this correlation id: text, or 48 hexadecimal digits
    #[arg(long, value_name = "X", value_parser = ids::correl_id)]
    correl_id: Option<CorrelId>,
    #[command(flatten)]
    options: Options,
}

/// Subscribe to a topic, and print the bodies of its publications, one a line, until interrupted
///
/// It gets what is published through any member, and prints as `qsg get` does. Once the subscription is made, it says
/// so on standard error.
#[derive(clap::Args)]
pub struct SubArgs {
    /// The topic string, in which a level of + matches any one level, and # any number; case matters
    topic: String,
    /// Make or resume the durable subscription with this name, which collects publications between runs
    #[arg(long, value_name = "NAME")]
    durable: Option<String>,
    /// Remove the durable subscription, which must exist, and what is left on it once --count or --wait ends the run
    #[arg(long, requires = "durable")]
    remove: bool,
    /// Subscribe only to publications that match this JMS message selector
    #[arg(long, value_name = "TEXT")]
    selector: Option<String>,
    /// Do without the retained publications that a new subscription starts with
    #[arg(long)]
    new_only: bool,
    /// Print each publication's topic string and a tab before its body
    #[arg(long, conflicts_with_all = ["raw", "output"])]
    show_topic: bool,
    /// Stop when no publication has come for this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = client::seconds)]
    wait: Option<Duration>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Stop after this many messages
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Take one message, and write its body to this file byte for byte
    #[arg(long, short, value_name = "F")]
    output: Option<PathBuf>,
    /// Keep headers, and convert nothing
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    let mut taker = Taker::connect(args.options, locator).await?;
    let queue = taker.connection.open(&args.queue, OpenOptions::INPUT_SHARED | OpenOptions::FAIL_IF_QUIESCING).await?;
    let mut get = args.wait.map_or_else(Get::new, |wait| Get::new().wait(wait));
    get.md.correl_id = args.correl_id.unwrap_or_default();
    taker.take(&queue, get, &args.queue).await?;
    let _ = taker.connection.disconnect().await;
    Ok(())
}

pub async fn subscribe(args: SubArgs, locator: &Locator) -> Result<()> {
    let SubArgs { topic, durable, selector, .. } = args;
    let mut sd = durable.map_or_else(|| Sd::topic(&topic), |name| Sd::durable(name, &topic));
    sd.selection_string = selector.clone().unwrap_or_default();
    sd.options |= SubOptions::FAIL_IF_QUIESCING;
    sd.options.set(SubOptions::CREATE, !args.remove);
    sd.options.set(SubOptions::NEW_PUBLICATIONS_ONLY, args.new_only);
    let mut taker = Taker { shows_topic: args.show_topic, ..Taker::connect(args.options, locator).await? };
    let subscription = taker.connection.subscribe(sd).await?;

    // A resumed subscription keeps its topic and selector. A reply leaves out a string with a 4-byte UTF-8 character.
    let Sd { name, resolved_object_string: its_topic, selection_string: its_selector, .. } = &subscription.sd;
    let is_same = |asked: &str, own: &str| asked == own || own.is_empty() && asked.chars().any(|it| it.len_utf8() == 4);
    ensure!(
        is_same(&topic, its_topic),
        "the subscription {name} is to {its_topic}. Name that topic, or use a new name"
    );
    ensure!(
        selector.is_none_or(|selector| is_same(&selector, its_selector)),
        "the subscription {name} has the selector {its_selector:?}. Leave out --selector, or use a new name"
    );
    eprintln!("Subscribed to {topic}");

    let mut get = Get::new().wait(args.wait.unwrap_or(Duration::MAX));
    // The queue's PROPCTL may hide the property that names the topic.
    get.gmo.options.set(GetOptions::PROPERTIES_FORCE_MQRFH2, args.show_topic);
    taker.take(&subscription.queue, get, "the subscription's queue").await?;
    if args.remove {
        taker.connection.unsubscribe(&subscription).await?;
    }
    let _ = taker.connection.disconnect().await;
    Ok(())
}

/// A connection that takes messages and writes them out.
struct Taker {
    connection: Connection,
    progress: Progress,
    options: Options,
    shows_topic: bool,
}

impl Taker {
    async fn connect(options: Options, locator: &Locator) -> Result<Self> {
        let is_possible = options.output.is_none() || options.count.is_none_or(|count| count == 1);
        ensure!(is_possible, "--output takes exactly one message");
        let (progress, connector) = Progress::of(options.target.connector(locator, Purpose::Messaging)?);
        Ok(Self { connection: connector.connect().await?, progress, options, shows_topic: false })
    }

    /// Takes messages from a queue, which errors call `name`.
    async fn take(&mut self, queue: &Handle, get: Get, name: &str) -> Result<()> {
        let Self { connection, progress, options, shows_topic } = self;
        let get = get.syncpoint().options(GetOptions::FAIL_IF_QUIESCING);
        for _ in 0..if options.output.is_some() { 1 } else { options.count.unwrap_or(u64::MAX) } {
            let message = match next(connection, queue, &get, progress).await {
                Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE && options.output.is_none() => break,
                message => message?,
            };
            if let Err(error) = write_out(message, options, *shows_topic) {
                // If this fails, the connection is gone, which backs the get out too.
                let _ = connection.back_out().await;
                return Err(error.context(format!("the message stays on {name}")));
            }
            let still_there = || format!("the last message was written out, and may also still be on {name}");
            connection.commit().await.with_context(still_there)?;
        }
        Ok(())
    }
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

fn write_out(Message { mut md, mut body, .. }: Message, args: &Options, shows_topic: bool) -> Result<()> {
    let mut properties = Vec::new();
    if !args.raw {
        (properties, body) = rfh2::split(&mut md, body);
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
    let topic = properties.iter().find(|property| property.name == "mqps.Top").map_or("", |property| &property.value);
    let label = if shows_topic { format!("{}\t", topic.replace(char::is_control, "?")) } else { String::new() };
    let written = [label.as_bytes(), bytes, b"\n"].into_iter().try_for_each(|part| stdout.write_all(part));
    written.and_then(|()| stdout.flush()).context("cannot write to standard output")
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

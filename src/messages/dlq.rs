//! `qsg dlq`: shows why messages are on a dead-letter queue, and sends them on or discards them.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use mqwire::DeadLetter;
use qclient::constants::{feedback, selector};
use qclient::{Connection, Error, Get, GetOptions, Handle, Md, MsgId, Od, OpenOptions, Pmo, PutOptions, Reason};
use serde_json::{Value, json};

use super::{descriptor, ids};
use crate::client::{Purpose, Target};
use crate::locate::Locator;
use crate::output::{messages, print, printable, table};

/// The MQFB codes that may appear in the Reason field of an MQDLH.
const FEEDBACK: [(i32, &str); 7] = [
    (feedback::EXPIRATION, "MQFB_EXPIRATION"),
    (feedback::APPL_CANNOT_BE_STARTED, "MQFB_APPL_CANNOT_BE_STARTED"),
    (feedback::TM_ERROR, "MQFB_TM_ERROR"),
    (feedback::APPL_TYPE_ERROR, "MQFB_APPL_TYPE_ERROR"),
    (feedback::STOPPED_BY_MSG_EXIT, "MQFB_STOPPED_BY_MSG_EXIT"),
    (feedback::XMIT_Q_MSG_ERROR, "MQFB_XMIT_Q_MSG_ERROR"),
    (feedback::STOPPED_BY_CHAD_EXIT, "MQFB_STOPPED_BY_CHAD_EXIT"),
];

/// List the dead-letter queue with reasons; retry or discard its messages
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where each message was going, and why it did not arrive
    List {
        #[command(flatten)]
        choice: Choice,
        /// Print a JSON array, with whole descriptors
        #[arg(long)]
        json: bool,
    },
    /// Take the header off each message, and move it to the queue that it was going to
    ///
    /// Each move is one unit of work, and keeps the ids and the context. A message that is refused stays as it is.
    Retry {
        #[command(flatten)]
        choice: Choice,
        /// Move them to this queue instead, even those with no dead-letter header
        #[arg(long, value_name = "QUEUE")]
        to: Option<String>,
    },
    /// Delete messages for good
    Discard {
        #[command(flatten)]
        choice: Choice,
        /// Delete every message; otherwise --reason, --destination or --msg-id must choose some
        #[arg(long, required_unless_present_any = ["reason", "destination", "msg_id"])]
        all: bool,
    },
}

/// Which messages.
#[derive(clap::Args)]
struct Choice {
    /// The dead-letter queue [default: the queue manager's DEADQ]
    #[arg(long, value_name = "QUEUE")]
    queue: Option<String>,
    /// Only those with this reason, such as 2053 or MQRC_Q_FULL
    #[arg(long, value_name = "R", value_parser = reason)]
    reason: Option<Reason>,
    /// Only those that were going to this queue
    #[arg(long, value_name = "QUEUE")]
    destination: Option<String>,
    /// Only the one with this message id: 48 hexadecimal digits
    #[arg(long, value_name = "X", value_parser = ids::msg_id)]
    msg_id: Option<MsgId>,
    /// Stop after this many
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    target: Target,
}

/// A dead-letter message, split into its MQDLH and the original message.
struct Letter {
    header: Option<DeadLetter>,
    md: Md,
    body: Bytes,
    length: usize,
}

pub async fn run(Args { action }: Args, locator: &Locator) -> Result<()> {
    match action {
        Action::List { choice, json } => list(Walk::start(choice, locator, false).await?, json).await,
        Action::Retry { choice, to } => retry(Walk::start(choice, locator, true).await?, to.as_deref()).await,
        Action::Discard { choice, .. } => discard(Walk::start(choice, locator, true).await?).await,
    }
}

async fn list(mut walk: Walk, as_json: bool) -> Result<()> {
    let mut letters = Vec::new();
    while let Some(letter) = walk.next(Some(DeadLetter::BYTES)).await? {
        letters.push(letter);
    }
    if as_json {
        return print(format_args!("{:#}\n", letters.iter().map(Letter::json).collect::<Value>()));
    }
    if !letters.is_empty() {
        let heading = ["MSGID", "REASON", "DESTINATION", "BYTES", "SINCE (UTC)", "PUT THERE BY"];
        print(table(heading, letters.iter().map(Letter::row)))?;
    }
    print(format_args!("{} on {}\n", messages(letters.len() as u64), walk.queue.name()))
}

async fn retry(mut walk: Walk, to: Option<&str>) -> Result<()> {
    let (mut moved, mut refused) = (0, 0);
    let outcome = async {
        while let Some(letter) = walk.next(None).await? {
            let msg_id = letter.md.msg_id;
            match letter.send_on(&mut walk.connection, to).await? {
                Ok(()) => {
                    walk.take().await?;
                    moved += 1;
                }
                Err(why) => {
                    eprintln!("{msg_id} stays: {}", printable(&why));
                    refused += 1;
                }
            }
        }
        anyhow::Ok(())
    };
    let outcome = outcome.await;
    print(format_args!("moved {} from {}\n", messages(moved), walk.queue.name()))?;
    outcome?;
    ensure!(refused == 0, "{} could not be moved", messages(refused));
    Ok(())
}

async fn discard(mut walk: Walk) -> Result<()> {
    let mut discarded = 0;
    let outcome = async {
        while walk.next(Some(DeadLetter::BYTES)).await?.is_some() {
            walk.take().await?;
            discarded += 1;
        }
        Ok(())
    };
    let outcome = outcome.await;
    print(format_args!("discarded {} from {}\n", messages(discarded), walk.queue.name()))?;
    outcome
}

/// Goes through the chosen messages once.
struct Walk {
    connection: Connection,
    queue: Handle,
    choice: Choice,
    locks: bool,
    /// How many more messages to browse. Without a bound, one that is dead-lettered again would be retried for ever.
    left: i32,
}

impl Walk {
    async fn start(choice: Choice, locator: &Locator, takes: bool) -> Result<Self> {
        let connector = choice.target.connector(locator, Purpose::Messaging)?;
        let mut connection = connector.connect().await?;
        let name = match &choice.queue {
            Some(name) => name.clone(),
            None => dead_letter_queue(&mut connection).await?.context(
                "the queue manager has no dead-letter queue. Name one with --queue, or with ALTER QMGR DEADQ(name)",
            )?,
        };
        let input = if takes { OpenOptions::INPUT_SHARED } else { OpenOptions::empty() };
        let queue = connection.open(&name, input | OpenOptions::BROWSE).await?;
        let mut left = i32::MAX;
        if takes {
            let base = connection.open(&queue.od.resolved_q_name, OpenOptions::INQUIRE).await?;
            left = connection.inquire(&base, &[selector::CURRENT_Q_DEPTH]).await?.ints.first().copied().unwrap_or(0);
        }
        Ok(Self { connection, queue, choice, locks: takes, left })
    }

    /// The next chosen message, whole or cut to `length`. If messages are to be taken, it is locked.
    async fn next(&mut self, length: Option<usize>) -> Result<Option<Letter>> {
        let mut get = Get::new().browse().msg_id(self.choice.msg_id.unwrap_or_default());
        get = get.options(GetOptions::ACCEPT_TRUNCATED_MSG | GetOptions::PROPERTIES_FORCE_MQRFH2);
        get.gmo.options.set(GetOptions::LOCK, self.locks);
        get.buffer_length = length;
        while self.left > 0 && self.choice.count != Some(0) {
            self.left -= 1;
            let Some(mut message) = self.connection.try_get(&self.queue, get.clone()).await? else { break };
            let (header, body, length) = match DeadLetter::split(&mut message.md, &message.body) {
                Some((header, body)) => (Some(header), body, message.length - DeadLetter::BYTES),
                None => (None, message.body, message.length),
            };
            let Choice { reason, destination, count, .. } = &mut self.choice;
            if reason.is_none_or(|reason| header.as_ref().is_some_and(|header| header.reason == reason))
                && destination.as_ref().is_none_or(|queue| header.as_ref().is_some_and(|header| header.queue == *queue))
            {
                *count = count.map(|count| count - 1);
                return Ok(Some(Letter { header, md: message.md, body, length }));
            }
        }
        Ok(None)
    }

    /// Gets the locked message, and commits. After an error the connection must be dropped, which backs the unit out.
    async fn take(&mut self) -> Result<()> {
        let options = GetOptions::MSG_UNDER_CURSOR | GetOptions::ACCEPT_TRUNCATED_MSG;
        self.connection.get(&self.queue, Get::new().syncpoint().options(options).buffer_length(0)).await?;
        Ok(self.connection.commit().await?)
    }
}

impl Letter {
    /// Puts the message on its destination, or on `to`, under syncpoint. The inner error says why that was refused.
    async fn send_on(self, connection: &mut Connection, to: Option<&str>) -> Result<Result<(), String>> {
        let od = match (to, self.header) {
            _ if self.body.len() < self.length => return Ok(Err("it is longer than the channel's MAXMSGL".into())),
            (Some(queue), _) => Od::queue(queue),
            (None, Some(header)) => Od { object_q_mgr_name: header.queue_manager, ..Od::queue(header.queue) },
            (None, None) => return Ok(Err("it has no dead-letter header to say where it goes. Give --to".into())),
        };
        let pmo = Pmo { options: PutOptions::SYNCPOINT | PutOptions::SET_ALL_CONTEXT, ..Pmo::default() };
        match connection.put1_with(od, self.md, pmo, self.body).await {
            Ok(_) => Ok(Ok(())),
            Err(error @ Error::Refused { .. }) => Ok(Err(error.to_string())),
            Err(error) => Err(error.into()),
        }
    }

    fn row(&self) -> [String; 6] {
        let (id, length) = (self.md.msg_id.to_string(), self.length.to_string());
        let Some(header) = &self.header else {
            return [id, "no dead-letter header".into(), String::new(), length, String::new(), String::new()];
        };
        let since = descriptor::moment(&header.put_date, &header.put_time);
        [
            id,
            format!("{} ({})", name_of(header.reason), header.reason.0),
            printable(format!("{} at {}", header.queue, header.queue_manager).trim_end_matches(" at ")),
            length,
            since.unwrap_or_default(),
            printable(&header.put_appl_name),
        ]
    }

    fn json(&self) -> Value {
        let mut object = descriptor::to_json(&self.md);
        object["length"] = json!(self.length);
        object["dead_letter"] = self.header.as_ref().map_or(Value::Null, |header| {
            json!({
                "reason": header.reason.0,
                "reason_name": name_of(header.reason),
                "queue": header.queue,
                "queue_manager": header.queue_manager,
                "put_appl_name": header.put_appl_name,
                "put_date": header.put_date,
                "put_time": header.put_time,
            })
        });
        object
    }
}

/// The queue manager's DEADQ, if it has one.
pub async fn dead_letter_queue(connection: &mut Connection) -> Result<Option<String>, Error> {
    let manager = connection.open_with(Od::queue_manager(), OpenOptions::INQUIRE).await?;
    let name = connection.inquire(&manager, &[selector::DEAD_LETTER_Q_NAME]).await?.chars;
    connection.close(&manager, Default::default()).await?;
    Ok(Some(name.trim_end().to_owned()).filter(|name| !name.is_empty()))
}

fn name_of(reason: Reason) -> &'static str {
    FEEDBACK.iter().find(|(code, _)| *code == reason.0).map_or_else(|| reason.name(), |(_, name)| name)
}

/// Reads a reason's number, or its name with or without the prefix.
fn reason(text: &str) -> Result<Reason> {
    let is_named =
        |reason: &Reason| [name_of(*reason), &name_of(*reason)[5..]].iter().any(|it| it.eq_ignore_ascii_case(text));
    let found = text.parse().ok().map(Reason).or_else(|| (0..10_000).map(Reason).find(is_named));
    found.context("it must be a number such as 2053, or a name such as MQRC_Q_FULL")
}

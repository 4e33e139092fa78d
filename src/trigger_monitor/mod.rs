//! `qsg trigger-monitor`: starts a process for each trigger message on an initiation queue.
//!
//! Anyone who may put to that queue can forge a trigger message, so only its PROCESS name is trusted. The command comes
//! from that object's definition, and no shell is used.

mod launch;

use std::time::Duration;

use anyhow::{Result, anyhow};
use chrono::Utc;
use mqwire::{DeadLetter, TriggerMessage};
use qclient::constants::{appl_type, feedback, object_type};
use qclient::{Connection, Connector, Error, Get, GetOptions, Handle, Message, Od, OpenOptions, PutOptions, Reason};
use supervisor::signals;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::launch::Running;
use crate::client::{Purpose, Target};
use crate::locate::Locator;
use crate::messages::dlq::dead_letter_queue;
use crate::output::{print, printable};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// With this many applications running in the background, the next trigger waits for one to end.
const MAX_RUNNING: usize = 256;

const APPL_CANNOT_BE_STARTED: Reason = Reason(feedback::APPL_CANNOT_BE_STARTED);
const TM_ERROR: Reason = Reason(feedback::TM_ERROR);
const APPL_TYPE_ERROR: Reason = Reason(feedback::APPL_TYPE_ERROR);

/// MQIA_APPL_TYPE, MQCA_APPL_ID, MQCA_ENV_DATA and MQCA_USER_DATA.
const PROCESS_SELECTORS: [i32; 4] = [1, 2001, 2007, 2021];
/// MQAT_CICS and MQAT_IMS, whose APPLICID names a transaction and no program.
const TRANSACTION_TYPES: [i32; 2] = [1, 3];

/// Start the PROCESS of each queue that triggers, like IBM's runmqtrm
///
/// It runs APPLICID with the MQTMC2 structure and then ENVRDATA as arguments, and waits for it to end unless ENVRDATA
/// ends with &. No shell is used. It reconnects when its member goes, and stops on SIGINT or SIGTERM.
#[derive(clap::Args)]
pub struct Args {
    /// The initiation queue
    #[arg(default_value = "SYSTEM.DEFAULT.INITIATION.QUEUE")]
    queue: String,
    /// End after this many trigger messages
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    target: Target,
}

struct Monitor {
    connector: Connector,
    queue: String,
    left: u64,
    background: JoinSet<()>,
    stop: CancellationToken,
}

pub async fn run(args: Args, locator: &Locator) -> Result<()> {
    let connector = args.target.connector(locator, Purpose::Messaging)?;
    let stop = signals::stop_requested()?;
    let left = args.count.unwrap_or(u64::MAX);
    let mut monitor = Monitor { connector, queue: args.queue, left, background: JoinSet::new(), stop };
    let mut session = monitor.connect().await?;
    loop {
        let (connection, queue) = &mut session;
        print(format_args!("ready: waiting for triggers on {} at {}\n", queue.name(), connection.queue_manager()))?;
        let Err(error) = monitor.serve(connection, queue).await else { return Ok(()) };
        drop(session);
        let Some(next) = monitor.reconnect(error).await? else { return Ok(()) };
        session = next;
    }
}

impl Monitor {
    async fn connect(&self) -> Result<(Connection, Handle), Error> {
        let mut connection = self.connector.connect().await?;
        let queue = connection.open(&self.queue, OpenOptions::INPUT_AS_Q_DEF | OpenOptions::FAIL_IF_QUIESCING).await?;
        Ok((connection, queue))
    }

    /// Reconnects until it succeeds or is stopped. It fails at once on an error that waiting would not clear.
    async fn reconnect(&self, mut error: Error) -> Result<Option<(Connection, Handle)>> {
        let mut reported = Reason::NONE;
        loop {
            let lasting =
                [Reason::NOT_AUTHORIZED, Reason::UNKNOWN_OBJECT_NAME, Reason::Q_DELETED, Reason::GET_INHIBITED];
            if lasting.contains(&error.reason()) {
                return Err(error.into());
            }
            if error.reason() != reported {
                reported = error.reason();
                eprintln!("{error}; connecting again");
            }
            let attempt = async {
                tokio::time::sleep(RECONNECT_PAUSE).await;
                self.connect().await
            };
            match self.stop.run_until_cancelled(attempt).await.transpose() {
                Ok(session) => return Ok(session),
                Err(next) => error = next,
            }
        }
    }

    /// Handles triggers until a stop or --count. Each get commits after its application starts, so no trigger is lost.
    async fn serve(&mut self, connection: &mut Connection, queue: &Handle) -> Result<(), Error> {
        let get = Get::new().syncpoint().wait(Duration::MAX);
        // Keep the properties, since a message that is not a trigger goes to the dead-letter queue.
        let get = get.options(GetOptions::PROPERTIES_FORCE_MQRFH2);
        let get = get.options(GetOptions::FAIL_IF_QUIESCING | GetOptions::ACCEPT_TRUNCATED_MSG);
        while self.left > 0 && !self.stop.is_cancelled() {
            let next = async {
                while self.background.try_join_next().is_some() {}
                if self.background.len() >= MAX_RUNNING {
                    self.background.join_next().await;
                }
                connection.get(queue, get.clone()).await
            };
            let Some(message) = self.stop.run_until_cancelled(next).await.transpose()? else { break };
            let running = match start(connection, &message).await? {
                Ok(running) => Some(running),
                Err((reason, why)) => {
                    let fate = set_aside(connection, queue, message, reason).await?;
                    eprintln!("{}; the message {fate}", printable(&format!("{why:#}")));
                    None
                }
            };
            self.left -= 1;
            let committed = connection.commit().await;
            match running {
                Some(running) if running.is_background => drop(self.background.spawn(running.finish())),
                Some(running) => drop(self.stop.run_until_cancelled(running.finish()).await),
                None => {}
            }
            committed?;
        }
        Ok(())
    }
}

/// Starts a trigger's application. The inner error says why this message could not, with the reason for its MQDLH.
async fn start(
    connection: &mut Connection,
    message: &Message,
) -> Result<Result<Running, (Reason, anyhow::Error)>, Error> {
    let Some(mut trigger) = TriggerMessage::of(&message.md, &message.body) else {
        return Ok(Err((TM_ERROR, anyhow!("message {} is not a trigger message", message.md.msg_id))));
    };
    let subject = format!("cannot start PROCESS({}) for {}", trigger.process, trigger.queue);
    let started = match read_process(connection, &mut trigger).await {
        Err(error) if matches!(error.reason(), Reason::UNKNOWN_OBJECT_NAME | Reason::OBJECT_NAME_ERROR) => {
            Err((APPL_CANNOT_BE_STARTED, error.into()))
        }
        Err(error) => return Err(error),
        Ok(()) if TRANSACTION_TYPES.contains(&trigger.appl_type) => {
            Err((APPL_TYPE_ERROR, anyhow!("its APPLTYPE is CICS or IMS. Give it APPLTYPE(UNIX)")))
        }
        Ok(()) => Running::start(trigger, connection.queue_manager()).map_err(|error| (APPL_CANNOT_BE_STARTED, error)),
    };
    Ok(started.map_err(|(reason, error)| (reason, error.context(subject))))
}

/// Overwrites the process attributes in the trigger message with those of the PROCESS definition.
async fn read_process(connection: &mut Connection, trigger: &mut TriggerMessage) -> Result<(), Error> {
    let od = Od { object_type: object_type::PROCESS, ..Od::queue(&trigger.process) };
    let process = connection.open_with(od, OpenOptions::INQUIRE).await?;
    let attributes = connection.inquire(&process, &PROCESS_SELECTORS).await;
    connection.close(&process, Default::default()).await?;
    let attributes = attributes?;
    let field = |bytes| attributes.chars.get(bytes).map_or("", str::trim_end).to_owned();
    (trigger.appl_id, trigger.env_data, trigger.user_data) = (field(0..256), field(256..384), field(384..512));
    trigger.appl_type = attributes.ints.first().copied().unwrap_or_default();
    Ok(())
}

/// Puts a message that started nothing on the dead-letter queue, and says what became of it.
async fn set_aside(
    connection: &mut Connection,
    from: &Handle,
    message: Message,
    reason: Reason,
) -> Result<String, Error> {
    let mut md = message.md;
    let (put_date, put_time) = mqwire::put_time::write(Utc::now());
    let header = DeadLetter {
        reason,
        queue: from.name().to_owned(),
        queue_manager: connection.queue_manager().to_owned(),
        put_appl_type: appl_type::UNIX,
        put_appl_name: "qsg trigger-monitor".into(),
        put_date,
        put_time,
    };
    let body = header.wrap(&mut md, &message.body);
    let put = async {
        let Some(name) = dead_letter_queue(connection).await?.filter(|name| name != from.name()) else {
            return Ok("is discarded, as there is no DEADQ".to_owned());
        };
        connection.put1(&name, md, PutOptions::SYNCPOINT, body).await.map(|_| format!("is on {name}"))
    };
    match put.await {
        Err(error @ Error::Refused { .. }) => Ok(format!("is discarded, as {error}")),
        outcome => outcome,
    }
}

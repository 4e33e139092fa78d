//! The subscribers, which come and go while the other clients publish. A subscription has the name of its [`Queue`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use qclient::{Error, Reason, Sd, SubOptions, Subscription};
use rand::{RngExt, SeedableRng};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::client::{Client, Shared, run_commands};
use super::ledger::{Owed, Violation};
use super::queues::{PUB_SUB, Queue, Stage};
use super::schedule::{Random, millis};
use super::traffic::{RECONNECT_PAUSE, get_some};

/// The topic of every publication.
pub const TOPIC: &str = "torture/news";
/// How the subscriptions of each side name it.
const PATTERNS: [&str; 2] = [TOPIC, "torture/#"];
/// With these attributes, a publication that can't reach every subscription is refused.
const DEFINITION: &str = "DEFINE TOPIC(TORTURE) TOPICSTR('torture') USEDLQ(NO) PMSGDLV(ALL) NPMSGDLV(ALL)";
const MOST_IN_UNIT: usize = 60;
/// The longest pause between a subscriber's units, which lets copies gather.
const LONGEST_PAUSE_MS: u64 = 100;

/// Defines the topic, makes the subscriptions that last for the whole run, and backs them up.
pub async fn set_up(shared: &Arc<Shared>) -> Result<()> {
    run_commands(shared.connect(0).await?, [DEFINITION.into()]).await?;
    let mut client = Client::connect(shared, 0).await?;
    for queue in Queue::of_lasting_subscriptions() {
        client.subscribe(queue, SubOptions::CREATE).await?;
        shared.ledger.lock().subscribe(queue);
    }
    run_commands(shared.connect(0).await?, [format!("BACKUP CFSTRUCT({PUB_SUB})")]).await
}

/// Starts a subscriber for each subscribed queue. After `stop`, each has `patience` to get what it is owed.
pub fn run(
    shared: &Arc<Shared>,
    random: &mut Random,
    stop: &CancellationToken,
    patience: Duration,
    tasks: &mut JoinSet<()>,
) {
    let passing = [Stage::Durable, Stage::NonDurable].into_iter().flat_map(Stage::both);
    for queue in Queue::of_lasting_subscriptions().chain(passing) {
        let (shared, random, stop) = (shared.clone(), Random::from_rng(random), stop.clone());
        tasks.spawn(Subscriber { shared, queue, random, stop, patience, stopped: None }.run());
    }
}

/// Deletes the subscriptions that have lasted for the whole run. Call it until it succeeds.
pub async fn remove_lasting(shared: &Shared) -> Result<()> {
    let mut connection = shared.connect(0).await?;
    for queue in Queue::of_lasting_subscriptions() {
        if !connection.command(&format!("DISPLAY SUB({queue})")).await?.objects().is_empty() {
            let reply = connection.command(&format!("DELETE SUB({queue})")).await?;
            ensure!(reply.succeeded(), "the subscription {queue} can't be deleted with no client left: {reply}");
        }
    }
    Ok(())
}

impl Client {
    /// Resumes a durable subscription that must exist.
    pub async fn resume(&mut self, queue: Queue) -> Result<Subscription, Error> {
        let resumed = self.subscribe(queue, SubOptions::RESUME).await;
        let mut ledger = self.shared.ledger.lock();
        match &resumed {
            Ok(_) => ledger.totals.resumed += 1,
            Err(error) if error.reason() == Reason::NO_SUBSCRIPTION => {
                ledger.breach(Violation::Lost, format!("the durable subscription {queue} is gone: {error}"));
            }
            Err(_) => {}
        }
        resumed
    }

    async fn subscribe(&mut self, queue: Queue, options: SubOptions) -> Result<Subscription, Error> {
        let sd = Sd { options, ..Sd::topic(PATTERNS[usize::from(queue.side)]) };
        let durable = Sd { options: options | SubOptions::DURABLE, name: queue.to_string(), ..sd.clone() };
        let subscribed = match queue.stage {
            Stage::NonDurable => self.connection.subscribe(sd).await,
            Stage::Provided => {
                let handle = self.handle(queue).await?;
                self.connection.subscribe_to_queue(durable, &handle).await
            }
            _ => self.connection.subscribe(durable).await,
        };
        let subscription = self.counted(subscribed)?;
        self.handles.insert(queue, subscription.queue.clone());
        Ok(subscription)
    }
}

struct Subscriber {
    shared: Arc<Shared>,
    queue: Queue,
    random: Random,
    stop: CancellationToken,
    patience: Duration,
    /// When it first saw `stop`.
    stopped: Option<Instant>,
}

impl Subscriber {
    async fn run(mut self) {
        while !self.stop.is_cancelled() {
            // Each fails whenever a fault is in the way.
            let _ = match self.queue.stage {
                Stage::NonDurable => self.use_non_durable().await,
                Stage::Durable => self.use_durable().await,
                _ => self.visit().await,
            };
            sleep(RECONNECT_PAUSE).await;
        }
    }

    /// Resumes a durable subscription through any member, reads for a while, and at times stays away afterwards.
    async fn visit(&mut self) -> Result<(), Error> {
        let mut client = self.connect().await?;
        client.resume(self.queue).await?;
        self.read(&mut client).await?;
        drop(client);
        if self.random.random_ratio(1, 4) {
            self.stop.run_until_cancelled(sleep(millis(&mut self.random, 0..6000))).await;
        }
        Ok(())
    }

    /// The life of one non-durable subscription. It is owed its copies unless its connection ends first.
    async fn use_non_durable(&mut self) -> Result<(), Error> {
        let mut client = self.connect().await?;
        let subscription = client.subscribe(self.queue, SubOptions::CREATE).await?;
        let mut owed = self.shared.ledger.lock().subscribe(self.queue);
        let caught_up = async {
            self.read(&mut client).await?;
            self.catch_up(&mut client, &mut owed).await
        };
        let caught_up = caught_up.await;
        if !matches!(caught_up, Ok(false)) {
            self.shared.ledger.lock().excuse(owed);
        }
        caught_up?;
        match self.random.random_range(0..3) {
            0 => client.connection.unsubscribe(&subscription).await,
            // The connection is dropped, in the middle of a unit of work or between two.
            1 => get_some(&mut client, self.queue, 2).await,
            _ => Ok(()),
        }
    }

    /// The life of one durable subscription, over several connections.
    async fn use_durable(&mut self) -> Result<(), Error> {
        // An attempt that fails may have made it all the same, so it must go on until it knows.
        while self.try_create().await.is_err() && self.pause().await {}
        if self.has_given_up() {
            return Ok(());
        }
        let mut owed = self.shared.ledger.lock().subscribe(self.queue);
        for _ in 0..self.random.random_range(0..3) {
            let _ = self.visit().await;
        }
        while !self.try_catch_up(&mut owed).await.unwrap_or(false) {
            if !self.pause().await {
                return Ok(());
            }
        }
        self.shared.ledger.lock().excuse(owed);
        while self.try_remove().await.is_err() && self.pause().await {}
        Ok(())
    }

    async fn try_create(&mut self) -> Result<(), Error> {
        self.connect().await?.subscribe(self.queue, SubOptions::CREATE | SubOptions::RESUME).await.map(drop)
    }

    async fn try_catch_up(&mut self, owed: &mut Owed) -> Result<bool, Error> {
        let mut client = self.connect().await?;
        client.resume(self.queue).await?;
        self.catch_up(&mut client, owed).await
    }

    async fn try_remove(&mut self) -> Result<(), Error> {
        let mut client = self.connect().await?;
        match client.subscribe(self.queue, SubOptions::RESUME).await {
            Ok(subscription) => client.connection.unsubscribe(&subscription).await,
            Err(error) if error.reason() == Reason::NO_SUBSCRIPTION => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn read(&mut self, client: &mut Client) -> Result<(), Error> {
        for _ in 0..self.random.random_range(1..30) {
            if self.stop.run_until_cancelled(sleep(millis(&mut self.random, 0..LONGEST_PAUSE_MS))).await.is_none() {
                break;
            }
            self.take_some(client).await?;
        }
        Ok(())
    }

    /// Winds the subscription up, and gets what it is still owed. Returns whether that came before it gave up.
    async fn catch_up(&mut self, client: &mut Client, owed: &mut Owed) -> Result<bool, Error> {
        self.shared.ledger.lock().wind_up(owed);
        while self.shared.ledger.lock().awaits(owed) {
            if self.has_given_up() {
                return Ok(false);
            }
            self.take_some(client).await?;
        }
        Ok(true)
    }

    /// One unit of work. It fails only if the connection has ended, since a subscriber carries on through a rebuild.
    async fn take_some(&mut self, client: &mut Client) -> Result<(), Error> {
        let (browses, commits) = (self.random.random_ratio(1, 5), !self.random.random_ratio(1, 20));
        let unit = async {
            if browses {
                client.browse(self.queue, MOST_IN_UNIT).await?;
            }
            get_some(client, self.queue, MOST_IN_UNIT).await?;
            if commits { client.commit().await } else { client.back_out().await }
        };
        if unit.await.is_err() {
            client.back_out().await?;
            sleep(RECONNECT_PAUSE).await;
        }
        Ok(())
    }

    async fn connect(&mut self) -> Result<Client, Error> {
        Client::connect(&self.shared, self.random.random_range(0..self.shared.members.len())).await
    }

    /// Waits before another attempt, and returns whether to make one.
    async fn pause(&mut self) -> bool {
        sleep(RECONNECT_PAUSE).await;
        !self.has_given_up()
    }

    fn has_given_up(&mut self) -> bool {
        self.stop.is_cancelled() && self.stopped.get_or_insert_with(Instant::now).elapsed() >= self.patience
    }
}

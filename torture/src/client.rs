//! A client connection that records its calls and their outcomes in the ledger.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use qclient::constants::persistence;
use qclient::{
    Connection, Connector, Error, Get, GetOptions, Handle, Md, MsgId, Od, OpenOptions, PutOptions, Reason, Xid,
};

use super::bodies::Bodies;
use super::ledger::{Ledger, Number, Outcome, Pass, Shape, Violation, Work};
use super::queues::Queue;
use super::subscribers::TOPIC;

/// Longer than a member keeps a call waiting for a structure rebuild.
const CALL_TIMEOUT: Duration = Duration::from_secs(40);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// What all clients share.
pub struct Shared {
    pub ledger: Mutex<Ledger>,
    pub bodies: Bodies,
    /// Where each member listens.
    pub members: Vec<SocketAddr>,
    /// The transactions whose prepares got no answer.
    pub unanswered: Mutex<HashSet<Xid>>,
}

/// A test client. Dropping it drops the connection, which backs out its unit of work.
pub struct Client {
    pub shared: Arc<Shared>,
    member: usize,
    pub connection: Connection,
    pub handles: HashMap<Queue, Handle>,
    topic: Option<Handle>,
    /// The unit in progress, and the outcome to record if the connection is lost now.
    unit: Option<(Work, Outcome)>,
}

impl Shared {
    pub async fn connect(&self, member: usize) -> Result<Connection, Error> {
        self.connector(member).connect().await
    }

    pub fn connector(&self, member: usize) -> Connector {
        Connector::new([self.members[member]]).connect_timeout(CONNECT_TIMEOUT).call_timeout(CALL_TIMEOUT)
    }
}

impl Client {
    pub async fn connect(shared: &Arc<Shared>, member: usize) -> Result<Self, Error> {
        let connection = shared.connect(member).await?;
        Ok(Self { shared: shared.clone(), member, connection, handles: HashMap::new(), topic: None, unit: None })
    }

    /// Puts a message in the unit of work. Gives `None` if the queue is full.
    pub async fn put(&mut self, shape: Shape) -> Result<Option<Number>, Error> {
        let handle = self.handle(shape.queue).await?;
        self.send(&handle, shape, PutOptions::SYNCPOINT, Ledger::put).await
    }

    /// Puts a message outside syncpoint, between units.
    pub async fn put_alone(&mut self, shape: Shape) -> Result<Option<Number>, Error> {
        let handle = self.handle(shape.queue).await?;
        self.committing();
        let sent = self.send(&handle, shape, PutOptions::NO_SYNCPOINT, Ledger::put).await;
        self.end(sent)
    }

    /// Publishes a message in the unit of work. The queue of its shape is ignored.
    pub async fn publish(&mut self, shape: Shape) -> Result<(), Error> {
        let topic = self.topic().await?;
        self.send(&topic, shape, PutOptions::SYNCPOINT, Ledger::publish).await.map(drop)
    }

    /// Publishes a message outside syncpoint, between units.
    pub async fn publish_alone(&mut self, shape: Shape) -> Result<(), Error> {
        let topic = self.topic().await?;
        self.committing();
        let sent = self.send(&topic, shape, PutOptions::NO_SYNCPOINT, Ledger::publish).await;
        self.end(sent).map(drop)
    }

    /// Gets a message in the unit of work.
    pub async fn get(&mut self, queue: Queue, get: Get) -> Result<Option<(Number, Shape)>, Error> {
        let handle = self.handle(queue).await?;
        let got = self.receive(&handle, queue, get.syncpoint()).await?;
        if let Some((number, _)) = got {
            self.work().0.add_get(number);
        }
        Ok(got)
    }

    /// Gets the first message outside syncpoint, between units. It browses first, so that the ledger knows which
    /// message is in doubt if no answer comes.
    pub async fn get_alone(&mut self, queue: Queue) -> Result<(), Error> {
        let handle = self.handle(queue).await?;
        let first = Get::new().options(GetOptions::BROWSE_FIRST);
        let Some((number, _)) = self.receive(&handle, queue, first).await? else { return Ok(()) };
        self.committing();
        self.work().0.add_get(number);
        match self.receive(&handle, queue, by_number(number).options(GetOptions::NO_SYNCPOINT)).await {
            Ok(None) => {
                self.close_unit(Outcome::Refused);
                Ok(())
            }
            got => self.end(got).map(drop),
        }
    }

    /// Browses from the head of a queue, and checks the order of up to `most` messages.
    pub async fn browse(&mut self, queue: Queue, most: usize) -> Result<(), Error> {
        let (handle, mut pass) = (self.handle(queue).await?, Pass::default());
        let steps = std::iter::once(GetOptions::BROWSE_FIRST).chain(std::iter::repeat(GetOptions::BROWSE_NEXT));
        for step in steps.take(most) {
            let Some((number, _)) = self.receive(&handle, queue, Get::new().options(step)).await? else { break };
            self.shared.ledger.lock().check_order(&mut pass, number);
        }
        Ok(())
    }

    pub async fn commit(&mut self) -> Result<(), Error> {
        if self.unit.is_none() {
            return Ok(());
        }
        self.committing();
        let committed = self.connection.commit().await;
        self.end(self.counted(committed))
    }

    pub async fn back_out(&mut self) -> Result<(), Error> {
        self.close_unit(Outcome::Refused);
        self.connection.back_out().await
    }

    pub async fn handle(&mut self, queue: Queue) -> Result<Handle, Error> {
        if let Some(handle) = self.handles.get(&queue) {
            return Ok(handle.clone());
        }
        let options = OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT | OpenOptions::BROWSE;
        let opened = self.connection.open(&queue.to_string(), options).await;
        let handle = self.counted(opened)?;
        Ok(self.handles.entry(queue).or_insert(handle).clone())
    }

    async fn topic(&mut self) -> Result<Handle, Error> {
        if let Some(handle) = &self.topic {
            return Ok(handle.clone());
        }
        let opened = self.connection.open_with(Od::topic(TOPIC), OpenOptions::OUTPUT).await;
        let handle = self.counted(opened)?;
        Ok(self.topic.insert(handle).clone())
    }

    async fn send(
        &mut self,
        handle: &Handle,
        shape: Shape,
        options: PutOptions,
        record: fn(&mut Ledger, &mut Work, Shape) -> Number,
    ) -> Result<Option<Number>, Error> {
        let shared = self.shared.clone();
        let (work, _) = self.work();
        let number = record(&mut shared.ledger.lock(), work, shape);
        let persistence = if shape.persistent { persistence::PERSISTENT } else { persistence::NOT_PERSISTENT };
        let md = Md { msg_id: msg_id(number), persistence, ..Md::default() };
        let sent = self.connection.put(handle, md, options, shared.bodies.make(number, shape.length as usize)).await;
        match self.counted(sent) {
            Ok(_) => {
                shared.ledger.lock().placed(number);
                Ok(Some(number))
            }
            Err(error @ Error::Refused { reason, .. }) => {
                let (work, _) = self.work();
                shared.ledger.lock().refuse_last_put(work, number);
                if reason == Reason::Q_FULL { Ok(None) } else { Err(error) }
            }
            Err(error) => Err(error),
        }
    }

    /// Gets or browses a message, and checks it against what was put. It gives `None` too for a copy of a publication
    /// that its subscription was not owed.
    async fn receive(&mut self, handle: &Handle, queue: Queue, get: Get) -> Result<Option<(Number, Shape)>, Error> {
        let got = self.connection.try_get(handle, get.options(GetOptions::NO_PROPERTIES)).await;
        let Some(message) = self.counted(got)? else { return Ok(None) };
        let shared = self.shared.clone();
        let mut ledger = shared.ledger.lock();
        let claimed = Bodies::number_of(&message.body).and_then(|number| Some((number, ledger.shape(number)?)));
        let intact = claimed.filter(|&(number, shape)| {
            // Each copy of a publication has a MsgId of its own.
            let is_in_place = match ledger.is_publication(number) {
                true => queue.is_subscribed(),
                false => shape.queue == queue && message.md.msg_id == msg_id(number),
            };
            is_in_place
                && shape.persistent == (message.md.persistence == persistence::PERSISTENT)
                && shared.bodies.is_intact(number, shape.length as usize, &message.body)
        });
        let Some((number, shape)) = intact else {
            let (length, id) = (message.body.len(), hex::encode(message.md.msg_id.0));
            let what = format!("{length} bytes with MsgId {id} came from {queue} through QM{}", self.member + 1);
            ledger.breach(Violation::Corrupted, format!("{what}, and are not what was put"));
            return Ok(None);
        };
        let copy = ledger.copy_on(queue, number);
        ledger.seen(copy.unwrap_or(number));
        drop(ledger);
        if copy.is_none() {
            // The get must be committed all the same.
            self.work();
        }
        Ok(copy.map(|copy| (copy, Shape { queue, ..shape })))
    }

    pub fn counted<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.inspect_err(|error| self.shared.ledger.lock().count_refusal(error.reason()))
    }

    fn work(&mut self) -> &mut (Work, Outcome) {
        self.unit.get_or_insert_with(|| (self.shared.ledger.lock().begin(self.member), Outcome::Refused))
    }

    pub fn committing(&mut self) {
        let shared = self.shared.clone();
        let (work, outcome) = self.work();
        shared.ledger.lock().committing(work);
        *outcome = Outcome::Unknown;
    }

    /// Ends the unit by the result of the call that was to commit it.
    fn end<T>(&mut self, result: Result<T, Error>) -> Result<T, Error> {
        self.close_unit(Outcome::of(&result));
        result
    }

    pub fn close_unit(&mut self, outcome: Outcome) {
        if let Some((work, _)) = self.unit.take() {
            self.shared.ledger.lock().end(work, outcome);
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some((_, outcome)) = self.unit {
            self.close_unit(outcome);
        }
    }
}

/// Runs MQSC commands in turn, up to the first that fails.
pub async fn run_commands(
    mut connection: Connection,
    commands: impl IntoIterator<Item = String>,
) -> anyhow::Result<()> {
    for command in commands {
        let reply = connection.command(&command).await?;
        anyhow::ensure!(reply.succeeded(), "{command} failed: {reply}");
    }
    Ok(())
}

/// A get by MsgId of the message with this number.
pub fn by_number(number: Number) -> Get {
    Get::new().msg_id(msg_id(number))
}

fn msg_id(number: Number) -> MsgId {
    let mut id = *b"qsg torture message ....";
    id[20..].copy_from_slice(&number.to_be_bytes());
    MsgId(id)
}

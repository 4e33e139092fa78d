//! Publish/subscribe through the MQI, and the other ways in which one put has several destinations.

mod commands;
mod delivery;
mod failures;
mod retained;
mod streaming;
mod subscriptions;

use bytes::Bytes;
use mqwire::rfh2;
use qclient::{Connection, Error, Get, Md, Message, Od, Pmo, PutOptions, Sd, Sent, SubOptions, Subscription};

use crate::harness::{Group, eventually};
use crate::mqi::queue::{bodies, persistent};

/// A connection with one open subscription.
struct Subscriber {
    connection: Connection,
    subscription: Subscription,
}

impl Subscriber {
    async fn try_new(group: &Group, member: &str, sd: Sd) -> Result<Self, Error> {
        let mut connection = group.connect(member).await;
        Ok(Self { subscription: connection.subscribe(sd).await?, connection })
    }

    async fn new(group: &Group, member: &str, sd: Sd) -> Self {
        Self::try_new(group, member, sd).await.unwrap()
    }

    /// Takes every publication, each without its properties.
    async fn all(&mut self) -> Vec<Message> {
        let mut messages = Vec::new();
        while let Some(message) = self.connection.try_get(&self.subscription.queue, Get::new()).await.unwrap() {
            messages.push(without_properties(message));
        }
        messages
    }

    /// Takes every publication, and returns their bodies with a blank between each two.
    async fn drain(&mut self) -> String {
        bodies(&self.all().await)
    }

    async fn request(&mut self) -> usize {
        self.connection.request_publications(&self.subscription).await.unwrap()
    }

    async fn disconnect(self) {
        self.connection.disconnect().await.unwrap();
    }
}

struct Publisher(Connection);

impl Publisher {
    async fn new(group: &Group, member: &str) -> Self {
        Self(group.connect(member).await)
    }

    async fn send(&mut self, topic: &str, md: Md, options: PutOptions, body: impl Into<Bytes>) -> Result<Sent, Error> {
        self.0.put1_with(Od::topic(topic), md, Pmo { options, ..Pmo::default() }, body).await
    }

    /// Publishes a persistent message outside syncpoint.
    async fn publish(&mut self, topic: &str, body: impl Into<Bytes>) {
        self.send(topic, persistent(), PutOptions::empty(), body).await.unwrap();
    }

    async fn retain(&mut self, topic: &str, body: impl Into<Bytes>) {
        self.send(topic, persistent(), PutOptions::RETAIN, body).await.unwrap();
    }

    /// Waits until a topic has no subscription.
    async fn unheard(&mut self, topic: &str) {
        eventually("the topic has no subscription", async || {
            let sent = self.send(topic, Md::default(), PutOptions::WARN_IF_NO_SUBS_MATCHED, "").await.unwrap();
            sent.warning == Some(qclient::Reason::NO_SUBS_MATCHED)
        })
        .await;
    }
}

fn without_properties(mut message: Message) -> Message {
    message.body = rfh2::split(&mut message.md, message.body).1;
    message
}

fn with_options(options: SubOptions, sd: Sd) -> Sd {
    Sd { options: sd.options | options, ..sd }
}

/// Describes a durable subscription that must exist.
fn resuming(name: &str) -> Sd {
    Sd { options: SubOptions::RESUME | SubOptions::DURABLE, name: name.into(), ..Sd::default() }
}

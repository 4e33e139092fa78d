//! Trigger messages, the trigger monitor and performance events.

mod conditions;
mod events;
mod failures;
mod monitor;

use mqwire::TriggerMessage;
use qclient::{Get, OpenOptions};

use crate::harness::{Group, TIMEOUT};
use crate::mqi::queue::Queue;

/// An application queue called `name`, with an initiation queue of its own.
struct Triggered<'a> {
    group: &'a Group,
    name: &'a str,
}

impl<'a> Triggered<'a> {
    async fn define(group: &'a Group, name: &'a str, attributes: &str, initiation: &str) -> Self {
        let script = format!(
            "DEFINE PROCESS(SERVE) APPLICID('serve') USERDATA('user') ENVRDATA('env') REPLACE
             DEFINE QLOCAL({name}.INIT) {initiation}
             DEFINE QLOCAL({name}) TRIGGER INITQ({name}.INIT) PROCESS(SERVE) TRIGDATA('start') {attributes}"
        );
        group.mqsc("QM1", &script).await;
        Self { group, name }
    }

    async fn alter(&self, attributes: &str) {
        self.group.mqsc("QM1", &format!("ALTER QLOCAL({}) {attributes}", self.name)).await;
    }

    /// Labels the triggers from now on, so that one written before it was due is told from the one that is.
    async fn label(&self, label: &str) {
        self.alter(&format!("TRIGDATA('{label}')")).await;
    }

    async fn monitor(&self, member: &str) -> Monitor {
        Monitor(Queue::open(self.group, member, &format!("{}.INIT", self.name)).await)
    }

    async fn putter(&self, member: &str) -> Queue {
        Queue::open_for(self.group, member, self.name, OpenOptions::OUTPUT | OpenOptions::INQUIRE | OpenOptions::SET)
            .await
    }

    async fn server(&self, member: &str) -> Queue {
        Queue::open(self.group, member, self.name).await
    }
}

struct Monitor(Queue);

impl Monitor {
    async fn next(&mut self) -> TriggerMessage {
        let message = self.0.get(Get::new().wait(TIMEOUT)).await.unwrap();
        TriggerMessage::of(&message.md, &message.body).unwrap()
    }

    async fn expect(&mut self, label: &str, count: usize) {
        for _ in 0..count {
            assert_eq!(self.next().await.trigger_data, label);
        }
    }
}

//! The queues of a run: each stage has one in each of two structures, or two that subscriptions manage.

use std::fmt;

/// The two structures.
pub const STRUCTURES: [&str; 2] = ["LEFT", "RIGHT"];
/// The system structure that holds subscriptions and their managed queues.
pub const PUB_SUB: &str = qstore::StructureRef::PUB_SUB_NAME;

/// What a queue is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Takes new messages.
    In,
    /// Takes the messages that are moved from the `In` queue of the other structure.
    Out,
    /// Stays full, so that some messages must live through many rebuilds, backups and trimmed logs.
    Kept,
    /// For the messages that faults and checks send themselves.
    Probe,
    /// The provided queue of a durable subscription that lasts for the whole run.
    Provided,
    /// The managed queue of such a subscription.
    Managed,
    /// The managed queue of each of a series of durable subscriptions, which are made and removed.
    Durable,
    /// The same for non-durable subscriptions.
    NonDurable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue {
    pub stage: Stage,
    /// Which of [`STRUCTURES`] holds it. Of a managed queue, it only tells the two apart.
    pub side: u8,
}

impl Stage {
    pub fn on(self, side: u8) -> Queue {
        Queue { stage: self, side }
    }

    pub fn both(self) -> [Queue; 2] {
        [self.on(0), self.on(1)]
    }
}

impl Queue {
    /// The queues that have a [definition](Self::definition).
    pub fn defined() -> impl Iterator<Item = Self> {
        [Stage::In, Stage::Out, Stage::Kept, Stage::Probe, Stage::Provided].into_iter().flat_map(Stage::both)
    }

    /// The queues of the subscriptions that last for the whole run.
    pub fn of_lasting_subscriptions() -> impl Iterator<Item = Self> {
        [Stage::Provided, Stage::Managed].into_iter().flat_map(Stage::both)
    }

    /// Whether it takes publications.
    pub fn is_subscribed(self) -> bool {
        matches!(self.stage, Stage::Provided | Stage::Managed | Stage::Durable | Stage::NonDurable)
    }

    pub fn definition(self) -> String {
        let depth = match self.stage {
            Stage::In => 2000,
            Stage::Kept => 300,
            _ => 999_999_999,
        };
        format!("DEFINE QLOCAL({self}) QSGDISP(SHARED) CFSTRUCT({}) MAXDEPTH({depth})", self.structure())
    }

    fn structure(self) -> &'static str {
        STRUCTURES[usize::from(self.side)]
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.structure(), format!("{:?}", self.stage).to_uppercase())
    }
}

//! The queues of a run: each stage has one in each of two structures.

use std::fmt;

/// The two structures.
pub const STRUCTURES: [&str; 2] = ["LEFT", "RIGHT"];

/// What a queue is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Takes new messages.
    In,
    /// Takes the messages that are moved from the `In` queue of the other structure.
    Out,
    /// Stays full, so that some messages must live through many rebuilds, backups and trimmed logs.
    Kept,
    /// For the messages that faults and checks send themselves.
    Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Queue {
    pub stage: Stage,
    /// Which of [`STRUCTURES`] holds it.
    pub side: u8,
}

impl Stage {
    pub fn on(self, side: u8) -> Queue {
        Queue { stage: self, side }
    }
}

impl Queue {
    pub const COUNT: usize = 8;

    pub fn all() -> impl Iterator<Item = Self> {
        [Stage::In, Stage::Out, Stage::Kept, Stage::Probe].into_iter().flat_map(|stage| [stage.on(0), stage.on(1)])
    }

    /// Its position in [`Self::all`].
    pub fn index(self) -> usize {
        self.stage as usize * 2 + usize::from(self.side)
    }

    pub fn definition(self) -> String {
        let depth = match self.stage {
            Stage::In => 2000,
            Stage::Kept => 300,
            Stage::Out | Stage::Probe => 999_999_999,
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

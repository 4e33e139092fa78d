//! What the benchmarks share.

#[path = "../../tests/group/harness/mod.rs"]
pub mod harness;

use std::ops::Range;

use harness::{Builder, Group};
use qclient::constants::persistence;
use qclient::{Connection, Handle, Md, OpenOptions};
use tokio::task::JoinSet;

pub const QUEUE: &str = "DEV.QUEUE.1";
/// Room for a million messages of 1 KB, wherever their bodies are.
pub const ROOMY: &str = "[[structure]]\nname = 'QSG1DEFAULT1'\nsize = '4G'";
pub static KILOBYTE: &[u8] = &[7; 1024];

const FILLERS: usize = 10;
const UNIT: usize = 100;

/// A group of the binary that `QSG_BIN` names, or else of the one that Cargo has just built.
pub fn builder() -> Builder {
    match std::env::var_os("QSG_BIN") {
        Some(program) => Group::builder().program(std::fs::canonicalize(program).expect("QSG_BIN names no file")),
        None => Group::builder(),
    }
}

pub async fn open(group: &Group, member: &str) -> (Connection, Handle) {
    let mut connection = group.connect(member).await;
    let handle = connection.open(QUEUE, OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT | OpenOptions::INQUIRE).await;
    (connection, handle.unwrap())
}

pub fn persistent() -> Md {
    Md { persistence: persistence::PERSISTENT, ..Md::default() }
}

/// Puts a message of 1 KB for each of `numbers`, through every member.
pub async fn fill(group: &Group, numbers: Range<usize>, describe: fn(usize) -> Md) {
    let mut fillers = JoinSet::new();
    for (filler, member) in group.config.members.iter().cycle().take(FILLERS).enumerate() {
        group.serving(&member.name).await;
        let (mut connection, handle) = open(group, &member.name).await;
        let share: Vec<_> = numbers.clone().skip(filler).step_by(FILLERS).collect();
        fillers.spawn(async move {
            for unit in share.chunks(UNIT) {
                let messages = unit.iter().map(|&number| (describe(number), KILOBYTE));
                connection.put_and_commit(&handle, messages).await.unwrap();
            }
        });
    }
    fillers.join_all().await;
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

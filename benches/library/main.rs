//! Measures the caller's CPU for a put and a get, through the MQI library and through `qclient`:
//! `QSG_MQI=PREFIX cargo bench --bench library`.

#[path = "../support/mod.rs"]
pub mod support;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use qclient::{Get, Md, PutOptions};
use support::harness::{Group, Qsg};
use support::{KILOBYTE, median};

const MESSAGES: u32 = 10_000;
const RUNS: usize = 5;

fn own_cpu_seconds() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}

async fn through_qclient(group: &Group) -> f64 {
    let (mut connection, queue) = support::open(group, "QM1").await;
    let before = own_cpu_seconds();
    for _ in 0..MESSAGES {
        connection.put(&queue, Md::default(), PutOptions::NO_SYNCPOINT, KILOBYTE).await.unwrap();
        connection.get(&queue, Get::new()).await.unwrap();
    }
    own_cpu_seconds() - before
}

async fn through_library(group: &Group, prefix: &str) -> f64 {
    let server = format!("DEV.APP.SVRCONN/TCP/localhost({})", group.address("QM1").port());
    let program = Qsg::of_program(&group.path("pairs"), &group.path(""), [MESSAGES.to_string()]);
    program.env("MQSERVER", server).env("LD_LIBRARY_PATH", format!("{prefix}/lib64")).ok().await.parse().unwrap()
}

// One thread is the cheapest way to run `qclient`.
#[tokio::main(flavor = "current_thread")]
async fn main() {
    let prefix = std::env::var("QSG_MQI").expect("QSG_MQI does not name an installed MQI library");
    let prefix = std::fs::canonicalize(prefix).unwrap().display().to_string();
    let group = support::builder().members(1).start().await;
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/library/pairs.c");
    let arguments = ["-O2", "-o", "pairs", source, &format!("-I{prefix}/inc"), &format!("-L{prefix}/lib64"), "-lmqm"];
    Qsg::of_program("cc".as_ref(), &group.path(""), arguments).ok().await;

    let (mut library, mut qclient) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        library.push(through_library(&group, &prefix).await);
        qclient.push(through_qclient(&group).await);
    }
    for (name, seconds) in [("The MQI library", library), ("qclient", qclient)] {
        println!("{name}: {:.1} µs of CPU for a put and a get", median(seconds) * 1e6 / f64::from(MESSAGES));
    }
}

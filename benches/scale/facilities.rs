//! How the rate grows with structures and CFs, by `qsg bench`.
//!
//! A small machine runs out of cores before a Redis is busy. But a Redis has one thread, so its CPU time for a message
//! gives the rate at which the CFs would be the limit.

use qconfig::FILE_NAME;
use serde_json::Value;

use crate::support::{builder, median};

const ROUNDS: usize = 3;
/// The number of CFs, and of structures. There are two queues in each case.
const LAYOUTS: [(usize, usize); 3] = [(1, 1), (1, 2), (2, 2)];

pub async fn run(seconds: usize) {
    for (facilities, structures) in LAYOUTS {
        let group = builder().members(2).config(&policy(facilities, structures)).start().await;
        let mut command = format!("bench pairs --json --queues 2 --seconds {seconds}");
        for number in 1..=structures {
            group.mqsc("QM1", &format!("DEFINE CFSTRUCT(BENCH{number}) CFLEVEL(5) RECOVER(YES)")).await;
            command += &format!(" --structure BENCH{number}");
        }
        for batch in [1, 50] {
            let mut runs: Vec<Value> = Vec::new();
            for _ in 0..ROUNDS {
                let bench = group.qsg(format!("{command} --batch {batch}").split(' '));
                let json = bench.env("QSG_CONFIG", group.config.data.join(FILE_NAME)).ok().await;
                runs.push(serde_json::from_str(&json).unwrap());
            }
            let [rate, members, redis] = ["/rate", "/server_cpu_us/members", "/server_cpu_us/redis"].map(|path| {
                median(runs.iter().map(|run| run.pointer(path).and_then(Value::as_f64).unwrap()).collect())
            });
            let ceiling = facilities as f64 * 1e6 / redis;
            println!(
                "CFs {facilities}, structures {structures}, {batch} to a commit: {rate:.0}/s, at {members:.1} µs in \
                 members and {redis:.1} µs in Redis; with a core each the CFs top out at {ceiling:.0}/s"
            );
        }
    }
}

/// Private CFs, with the structures spread over them.
fn policy(facilities: usize, structures: usize) -> String {
    // `qsg up` replaces the URL.
    let facility = |number| format!("[[cf]]\nname = 'CF{number}'\nurl = 'redis+unix:///private'\nprivate = true\n");
    let structure = |number: usize| {
        format!("[[structure]]\nname = 'QSG1BENCH{number}'\npreflist = ['CF{}']\n", number.min(facilities))
    };
    (1..=facilities).map(facility).chain((1..=structures).map(structure)).collect()
}

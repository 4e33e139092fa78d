//! How long any one call holds Redis while large units of work are committed, and backed out by a client or a peer.

use qclient::{Connection, Get};
use redis::Value;

use crate::judge;
use crate::support::harness::{Group, TIMEOUT};
use crate::support::{builder, open, persistent};

const UNIT: usize = 10_000;

pub async fn run(units: usize) {
    let group = builder().members(2).start().await;
    let (mut producer, queue) = open(&group, "QM2").await;
    longest_call(&group).await;
    for _ in 0..units {
        producer.put_and_commit(&queue, (0..UNIT).map(|_| (persistent(), vec![0; 100]))).await.unwrap();
    }
    judge("the longest call while they are put", longest_call(&group).await, 50.0, " ms");

    let consumers = get_all(&group, "QM1", units).await;
    longest_call(&group).await;
    drop(consumers);
    let _consumers = get_all(&group, "QM1", units).await;
    judge("while their application dies, and they are got again", longest_call(&group).await, 50.0, " ms");

    group.kill("QM1").await;
    get_all(&group, "QM2", units).await;
    judge("while their member dies, and they are got again", longest_call(&group).await, 50.0, " ms");
}

/// Connections that each have a unit of gets open.
async fn get_all(group: &Group, member: &str, units: usize) -> Vec<Connection> {
    let mut consumers = Vec::new();
    for _ in 0..units {
        let ((mut consumer, queue), mut got) = (open(group, member).await, 0);
        while got < UNIT {
            got += consumer.get_many(&queue, &Get::new().syncpoint().wait(TIMEOUT), UNIT - got).await.unwrap().len();
        }
        consumers.push(consumer);
    }
    consumers
}

/// In milliseconds, since this was last asked.
async fn longest_call(group: &Group) -> f64 {
    let mut questions = redis::pipe();
    questions.cmd("SLOWLOG").arg(&["GET", "-1"]).cmd("SLOWLOG").arg("RESET").ignore();
    questions.cmd("CONFIG").arg(&["SET", "slowlog-log-slower-than", "2000", "slowlog-max-len", "100000"]).ignore();
    let (log,): (Vec<Vec<Value>>,) = questions.query_async(&mut group.redis().await).await.unwrap();
    let microseconds = log.into_iter().map(|entry| redis::from_redis_value::<u32>(entry[2].clone()).unwrap());
    f64::from(microseconds.max().unwrap_or(0)) / 1000.0
}

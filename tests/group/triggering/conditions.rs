//! When a queue triggers, and when it does not.

use mqwire::TriggerMessage;
use qclient::Get;

use super::Triggered;
use crate::harness::Group;
use crate::mqi::queue::at_priority;

const TRIGGER_CONTROL: i32 = 24;

#[tokio::test]
async fn trigtype_first_triggers_once_until_the_queue_is_served() {
    let group = &Group::builder().members(2).start().await;
    let queue = Triggered::define(group, "FIRST", "TRIGMPRI(5)", "").await;
    let (mut monitor, mut putter) = (queue.monitor("QM1").await, queue.putter("QM2").await);
    putter.put_md(at_priority(4), "too low").await.unwrap();
    putter.try_put(at_priority(5), qclient::PutOptions::SYNCPOINT, "uncommitted").await.unwrap();
    queue.label("committed").await;
    putter.commit().await;
    let [queue_name, process, trigger_data, appl_id, env_data, user_data] =
        ["FIRST", "SERVE", "committed", "serve", "env", "user"].map(String::from);
    let expected =
        TriggerMessage { queue: queue_name, process, trigger_data, appl_type: 6, appl_id, env_data, user_data };
    assert_eq!(monitor.next().await, expected);

    putter.put_md(at_priority(9), "second").await.unwrap();
    let (mut server, other) = (queue.server("QM2").await, queue.server("QM1").await);
    server.all(Get::new()).await;
    putter.put_md(at_priority(9), "left behind").await.unwrap();
    server.disconnect().await;
    queue.label("last close").await;
    other.disconnect().await;
    monitor.expect("last close", 1).await;

    monitor.0.disconnect().await;
    queue.label("monitor").await;
    let mut monitor = queue.monitor("QM2").await;
    monitor.expect("monitor", 1).await;

    for (off, on) in
        [("NOTRIGGER", "TRIGGER"), ("GET(DISABLED)", "GET(ENABLED)"), ("TRIGTYPE(NONE)", "TRIGTYPE(FIRST)")]
    {
        queue.alter(off).await;
        queue.alter(&format!("{on} TRIGDATA('{on}')")).await;
        monitor.expect(on, 1).await;
    }
    group.mqsc("QM1", "ALTER QLOCAL(FIRST.INIT) PUT(DISABLED)").await;
    queue.label("put").await;
    group.mqsc("QM1", "ALTER QLOCAL(FIRST.INIT) PUT(ENABLED)").await;
    monitor.expect("put", 1).await;

    putter.disconnect().await;
    group.mqsc("QM1", "CLEAR QLOCAL(FIRST)\nALTER QLOCAL(FIRST) TRIGDATA('cleared')").await;
    queue.putter("QM1").await.put_md(at_priority(5), "new").await.unwrap();
    monitor.expect("cleared", 1).await;
}

#[tokio::test]
async fn trigtype_first_triggers_again_after_its_interval() {
    let group = &Group::builder().members(2).start().await;
    let queue = Triggered::define(group, "AGAIN", "", "").await;
    let (mut monitor, mut putter) = (queue.monitor("QM1").await, queue.putter("QM2").await);
    group.mqsc("QM1", "ALTER QMGR TRIGINT(0)").await;
    for _ in 0..3 {
        putter.put("unserved").await.unwrap();
        monitor.expect("start", 1).await;
    }
    group.mqsc("QM1", "ALTER QMGR TRIGINT(999999999)").await;
}

#[tokio::test]
async fn trigtype_every_triggers_for_each_message() {
    let group = &Group::builder().members(2).start().await;
    let queue = Triggered::define(group, "EVERY", "TRIGTYPE(EVERY) TRIGMPRI(1) DEFPRTY(1)", "MAXDEPTH(90)").await;
    let mut putter = queue.putter("QM2").await;
    putter.put_all(&["before", "any monitor"]).await;
    let mut monitor = queue.monitor("QM1").await;
    monitor.expect("start", 2).await;

    let mut server = queue.server("QM1").await;
    server.get(Get::new().syncpoint()).await.unwrap();
    server.back_out().await;
    putter.put_md(at_priority(0), "too low").await.unwrap();
    putter.put_in_unit("backed out").await.unwrap();
    putter.back_out().await;
    queue.label("many").await;
    // More than the initiation queue holds at once.
    for _ in 0..220 {
        putter.put_in_unit("").await.unwrap();
    }
    putter.commit().await;
    monitor.expect("many", 220).await;
    queue.label("last").await;
    putter.put("").await.unwrap();
    monitor.expect("last", 1).await;
}

#[tokio::test]
async fn trigtype_depth_triggers_once() {
    let group = &Group::builder().members(2).start().await;
    let queue = Triggered::define(group, "DEPTH", "TRIGTYPE(DEPTH) TRIGDPTH(3)", "").await;
    let (mut monitor, _other) = (queue.monitor("QM1").await, queue.monitor("QM2").await);
    let mut putter = queue.putter("QM2").await;
    putter.put_all(&["1", "2"]).await;
    queue.label("third").await;
    putter.put("3").await.unwrap();
    monitor.expect("third", 1).await;
    assert_eq!(putter.int(TRIGGER_CONTROL).await, 0);

    putter.put("4").await.unwrap();
    queue.label("set").await;
    putter.set(TRIGGER_CONTROL, 1).await.unwrap();
    monitor.expect("set", 1).await;
}

#[tokio::test]
async fn private_initiation_queues() {
    let group = &Group::builder().members(2).start().await;
    let queue = Triggered::define(group, "EACH", "", "QSGDISP(GROUP)").await;
    let (mut first, mut second) = (queue.monitor("QM1").await, queue.monitor("QM2").await);
    let server = queue.server("QM1").await;
    queue.putter("QM1").await.put("work").await.unwrap();
    second.expect("start", 1).await;
    queue.label("closed").await;
    server.disconnect().await;
    first.expect("closed", 1).await;

    let own = Triggered::define(group, "OWN", "QSGDISP(QMGR)", "QSGDISP(QMGR)").await;
    let mut monitor = own.monitor("QM1").await;
    own.putter("QM1").await.put("work").await.unwrap();
    monitor.expect("start", 1).await;
}

//! What `qclient` promises when a connection goes wrong.

use std::time::Duration;

use qclient::{Connector, Error, Get, Md, OpenOptions, PutOptions, Reason};

use crate::harness::{Group, eventually};

const QUEUE: &str = "DEV.QUEUE.1";

#[tokio::test]
async fn a_call_that_may_have_taken_effect_is_told_from_one_that_did_not() {
    let group = Group::builder().members(1).start().await;
    let connector = group.connector("QM1").call_timeout(Duration::from_millis(200));
    let (mut inside, mut outside) = (connector.connect().await.unwrap(), connector.connect().await.unwrap());
    let mut committing = connector.connect().await.unwrap();
    group.pause("QM1");

    let in_unit = inside.put1(QUEUE, Md::default(), PutOptions::SYNCPOINT, "").await;
    assert!(matches!(in_unit, Err(Error::Broken { .. })), "{in_unit:?}");
    let alone = outside.put1(QUEUE, Md::default(), PutOptions::NO_SYNCPOINT, "").await;
    assert!(matches!(alone, Err(Error::OutcomeUnknown { .. })), "{alone:?}");
    assert!(matches!(committing.commit().await, Err(Error::OutcomeUnknown { .. })));
    assert!(matches!(inside.commit().await, Err(Error::Broken { .. })), "a commit that was never sent did not happen");
}

#[tokio::test]
async fn heartbeats_keep_an_idle_connection_and_expose_a_hung_member() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", "ALTER CHANNEL(DEV.APP.SVRCONN) CHLTYPE(SVRCONN) HBINT(1)").await;
    let (mut idle, mut waiting) = (group.connect("QM1").await, group.connect("QM1").await);
    let queue = waiting.open(QUEUE, OpenOptions::INPUT_SHARED).await.unwrap();
    assert!(waiting.try_get(&queue, Get::new().wait(Duration::from_secs(4))).await.unwrap().is_none());
    idle.commit().await.unwrap();

    group.pause("QM1");
    let error = waiting.get(&queue, Get::new().syncpoint().wait(Duration::MAX)).await.unwrap_err();
    assert!(error.to_string().contains("no answer to a heartbeat"), "{error}");
}

#[tokio::test]
async fn cancelling_a_call_ends_the_connection_and_its_unit_of_work() {
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connect("QM1").await;
    let queue = connection.open(QUEUE, OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT).await.unwrap();
    connection.put(&queue, Md::default(), PutOptions::NO_SYNCPOINT, "held").await.unwrap();
    connection.get(&queue, Get::new().syncpoint()).await.unwrap();
    let for_ever = connection.get(&queue, Get::new().syncpoint().wait(Duration::MAX));
    assert!(tokio::time::timeout(Duration::from_millis(50), for_ever).await.is_err());

    assert!(matches!(connection.commit().await, Err(Error::Broken { .. })));
    eventually("the get is backed out", async || group.qsg(["get", QUEUE]).ok().await == "held\n").await;
}

#[tokio::test]
async fn a_connection_list_finds_the_named_member() {
    let group = Group::builder().members(2).start().await;
    let both = Connector::new([group.address("QM1"), group.address("QM2")]);
    assert_eq!(both.clone().queue_manager("QM2").connect().await.unwrap().queue_manager(), "QM2");
    assert_eq!(both.queue_manager("QM3").connect().await.unwrap_err().reason(), Reason::Q_MGR_NAME_ERROR);
}

#[tokio::test]
async fn a_reconnecting_client_keeps_its_handles_and_loses_only_its_open_unit() {
    let group = Group::builder().members(2).start().await;
    let both = Connector::new([group.address("QM1"), group.address("QM2")]);
    let mut connection = both.reconnect(Duration::from_secs(60)).connect().await.unwrap();
    let queue = connection.open(QUEUE, OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT).await.unwrap();
    connection.put(&queue, Md::default(), PutOptions::SYNCPOINT, "lost").await.unwrap();
    group.kill("QM1").await;

    let rest = connection.put(&queue, Md::default(), PutOptions::SYNCPOINT, "rest").await;
    assert_eq!(rest.unwrap_err().reason(), Reason::BACKED_OUT);
    assert_eq!(connection.commit().await.unwrap_err().reason(), Reason::BACKED_OUT);
    connection.put(&queue, Md::default(), PutOptions::SYNCPOINT, "kept").await.unwrap();
    connection.commit().await.unwrap();
    assert_eq!(connection.get(&queue, Get::new()).await.unwrap().body, "kept");
    assert!(connection.try_get(&queue, Get::new()).await.unwrap().is_none());
}

#[tokio::test]
async fn asynchronous_puts_are_counted_and_their_first_failure_is_named() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", "ALTER QLOCAL(DEV.QUEUE.1) MAXDEPTH(2)").await;
    let mut connection = group.connect("QM1").await;
    let queue = connection.open(QUEUE, OpenOptions::OUTPUT).await.unwrap();
    for body in ["one", "two", "three"] {
        connection.put_async(&queue, Md::default(), PutOptions::NO_SYNCPOINT, body).await.unwrap();
    }
    let status = connection.put_status().await.unwrap();
    assert_eq!((status.successes, status.failures, status.reason), (2, 1, Some(Reason::Q_FULL)));
}

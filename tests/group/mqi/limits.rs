//! The limits that definitions set, and the features that are refused.

use qclient::{CloseOptions, Get, GetOptions, Md, Od, OpenOptions, PutOptions};

use super::queue::{Queue, refused, with};
use crate::harness::Group;

#[tokio::test]
async fn maxdepth_counts_every_member_and_uncommitted_puts() {
    let group = &Group::start().await;
    let (mut first, mut second) = Queue::pair(group, "SHALLOW", "MAXDEPTH(2)").await;
    first.put("a").await.unwrap();
    second.put_in_unit("dropped").await.unwrap();
    refused(first.put("").await, 2053);
    refused(first.put(vec![0; 100_000]).await, 2053);
    second.back_out().await;
    first.put("b").await.unwrap();
    // A backout is never refused, even if it takes the queue past its limit.
    second.get(Get::new().syncpoint()).await.unwrap();
    first.put("c").await.unwrap();
    second.back_out().await;
    assert_eq!(second.drain().await, "a b c");
}

#[tokio::test]
async fn maxmsgl_is_the_queues_and_the_channels() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "SHORT", "MAXMSGL(5)").await;
    queue.put_in_unit("12345").await.unwrap();
    refused(queue.put_in_unit("123456").await, 2030);
    queue.commit().await;
    group.mqsc("QM2", "ALTER QLOCAL(SHORT) MAXMSGL(0)").await;
    refused(queue.put("1").await, 2030);
    assert_eq!(queue.drain().await, "12345");

    group.mqsc("QM2", "DEFINE CHANNEL(NARROW) CHLTYPE(SVRCONN) MAXMSGL(40000)").await;
    let mut connection = group.connector("QM1").channel("NARROW").connect().await.unwrap();
    connection.put1("DEV.QUEUE.2", Md::default(), PutOptions::NO_SYNCPOINT, vec![0; 40_000]).await.unwrap();
    refused(connection.put1("DEV.QUEUE.2", Md::default(), PutOptions::NO_SYNCPOINT, vec![0; 40_001]).await, 2010);
    let mut wide = Queue::open(group, "QM2", "DEV.QUEUE.3").await;
    wide.put(vec![0; 40_001]).await.unwrap();
    let handle = connection.open("DEV.QUEUE.3", OpenOptions::INPUT_SHARED).await.unwrap();
    refused(connection.get(&handle, with(GetOptions::ACCEPT_TRUNCATED_MSG)).await, 2218);
    assert_eq!(wide.depth().await, 1);
}

#[tokio::test]
async fn put_and_get_can_be_disabled() {
    let group = &Group::start().await;
    let (mut base, _) = Queue::pair(group, "GATED", "").await;
    group.mqsc("QM2", "DEFINE QALIAS(GATE) TARGET(GATED)").await;
    let mut alias = Queue::open(group, "QM3", "GATE").await;
    base.put_in_unit("before").await.unwrap();
    group.mqsc("QM2", "ALTER QLOCAL(GATED) PUT(DISABLED) GET(DISABLED)").await;
    for queue in [&mut base, &mut alias] {
        refused(queue.put("").await, 2051);
        refused(queue.connection.put1(queue.handle.name(), Md::default(), PutOptions::empty(), "").await, 2051);
        refused(queue.get(Get::new()).await, 2016);
        refused(queue.get(Get::new().browse()).await, 2016);
    }
    base.commit().await;
    group.mqsc("QM2", "ALTER QLOCAL(GATED) PUT(ENABLED) GET(ENABLED)").await;
    group.mqsc("QM2", "ALTER QALIAS(GATE) PUT(DISABLED) GET(DISABLED)").await;
    refused(alias.put("").await, 2051);
    refused(alias.get(Get::new()).await, 2016);
    assert_eq!(base.drain().await, "before");
}

#[tokio::test]
async fn absent_features_are_refused() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "PLAIN", "").await;
    queue.put("untouched").await.unwrap();
    refused(queue.get(with(GetOptions::SET_SIGNAL)).await, 2298);
    assert_eq!(queue.drain().await, "untouched");
}

#[tokio::test]
async fn maxumsgs_limits_a_unit() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "UNITS", "").await;
    group.mqsc("QM2", "ALTER QMGR MAXUMSGS(2)").await;
    queue.put_all(&["a", "b"]).await;
    queue.get(Get::new().syncpoint()).await.unwrap();
    queue.put_in_unit("c").await.unwrap();
    refused(queue.put_in_unit("").await, 2024);
    refused(queue.get(Get::new().syncpoint()).await, 2024);
    queue.put("d").await.unwrap();
    queue.commit().await;
    queue.put_in_unit("e").await.unwrap();
    assert_eq!(queue.drain().await, "b c d");
}

#[tokio::test]
async fn maxhands_limits_a_connection() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(PLAIN)\nALTER QMGR MAXHANDS(2)").await;
    let mut queue = Queue::open(group, "QM1", "PLAIN").await;
    queue.connection.open_with(Od::queue_manager(), OpenOptions::INQUIRE).await.unwrap();
    refused(queue.connection.open("PLAIN", OpenOptions::OUTPUT).await, 2017);
    refused(queue.connection.put1("PLAIN", Md::default(), PutOptions::empty(), "").await, 2017);
    queue.close(CloseOptions::empty()).await.unwrap();
    queue.connection.open("PLAIN", OpenOptions::OUTPUT).await.unwrap();
}

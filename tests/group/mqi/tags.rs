//! Connection tags.

use db2shim::Db2;
use qclient::{ConnectOptions, Connection, Error, Get, OpenOptions};

use super::queue::{Queue, persistent, refused};
use crate::harness::{Group, Process, eventually_some};

const ON_MEMBER: ConnectOptions = ConnectOptions::SERIALIZE_CONN_TAG_Q_MGR;
const IN_GROUP: ConnectOptions = ConnectOptions::SERIALIZE_CONN_TAG_QSG;
const SHARED_ON_MEMBER: ConnectOptions = ConnectOptions::RESTRICT_CONN_TAG_Q_MGR;
const SHARED_IN_GROUP: ConnectOptions = ConnectOptions::RESTRICT_CONN_TAG_QSG;

/// Its connections end with their work still in the structures, which the tag's next holder would overtake.
#[tokio::test]
async fn a_condemned_epoch_cannot_give_a_tag_up() {
    let group = Group::builder().members(1).start().await;
    let _holder = connect(&group, "QM1", IN_GROUP, "kept").await.unwrap();
    let db2 = Db2::connect(&qstore::database(&group.config).unwrap()).await.unwrap();
    group.pause("QM1");
    let tags = async || -> Vec<(i64, i64)> {
        sqlx::query_as("SELECT epoch, connection FROM qsg.tags").fetch_all(&mut group.postgres().await).await.unwrap()
    };
    let [(epoch, connection)] = tags().await[..] else { panic!("one tag is held") };
    sqlx::query("UPDATE qsg.epochs SET state = 'condemned'").execute(&mut group.postgres().await).await.unwrap();

    db2.release_tags(epoch as u32, Some(connection as u64)).await.unwrap();
    assert_eq!(tags().await, [(epoch, connection)]);
    db2.release_tags(epoch as u32, None).await.unwrap();
    assert_eq!(tags().await, []);
}

async fn connect(group: &Group, member: &str, options: ConnectOptions, tag: &str) -> Result<Connection, Error> {
    group.connector(member).options(options).tag(tag).connect().await
}

#[tokio::test]
async fn each_option_has_its_scope() {
    let group = &Group::start().await;
    let options = [ON_MEMBER, IN_GROUP, SHARED_ON_MEMBER, SHARED_IN_GROUP];
    // For each holder on QM1: which options get in through QM1, and through QM2.
    for (held, expected) in options.into_iter().zip(["....y.y.", "........", "..yyy.y.", "..yy...."]) {
        let holder = connect(group, "QM1", held, "scope").await.unwrap();
        let mut admitted = String::new();
        for (member, asked) in ["QM1", "QM2"].into_iter().flat_map(|member| options.map(|asked| (member, asked))) {
            let outcome = connect(group, member, asked, "scope").await;
            admitted.push(if outcome.is_ok() { 'y' } else { '.' });
            match outcome {
                Ok(connection) => connection.disconnect().await.unwrap(),
                failed => refused(failed, 2271),
            }
        }
        assert_eq!(admitted, expected, "{held:?}");
        connect(group, "QM1", ConnectOptions::empty(), "scope").await.unwrap();
        connect(group, "QM1", IN_GROUP, "another").await.unwrap().disconnect().await.unwrap();
        holder.disconnect().await.unwrap();
    }
    let _untagged = connect(group, "QM1", IN_GROUP, "").await.unwrap();
    connect(group, "QM1", IN_GROUP, "").await.unwrap();
    refused(connect(group, "QM1", IN_GROUP | ON_MEMBER, "scope").await, 2046);
}

#[tokio::test]
async fn one_of_many_rivals_wins() {
    let group = &Group::start().await;
    let rivals = ["QM1", "QM2", "QM3"].repeat(4).into_iter().map(|member| connect(group, member, IN_GROUP, "race"));
    let outcomes = futures_util::future::join_all(rivals).await;
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1);
}

#[tokio::test]
async fn a_tag_outlasts_the_structures() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "REBUILT", "").await;
    queue.put_md(persistent(), "kept").await.unwrap();
    let holder = connect(group, "QM1", IN_GROUP, "rebuild").await.unwrap();
    group.kill(Process::Redis).await;
    eventually_some("the structure is rebuilt", async || queue.get(Get::new()).await.ok()).await;
    refused(connect(group, "QM2", IN_GROUP, "rebuild").await, 2271);
    holder.disconnect().await.unwrap();
    connect(group, "QM2", IN_GROUP, "rebuild").await.unwrap();
}

#[tokio::test]
async fn the_next_holder_finds_the_last_ones_work_backed_out() {
    let group = &Group::start().await;
    let (_, mut putter) = Queue::pair(group, "SERIAL", "").await;
    putter.put_all(&["first", "second"]).await;
    let take_over = async |member: &str, backouts| {
        let attempt = async || connect(group, member, IN_GROUP, "serial").await.ok();
        let mut connection = eventually_some("the tag is free", attempt).await;
        let handle = connection.open("SERIAL", OpenOptions::INPUT_SHARED).await.unwrap();
        let message = connection.get(&handle, Get::new().syncpoint()).await.unwrap();
        assert_eq!((&message.body[..], message.md.backout_count), (&b"first"[..], backouts));
        connection
    };
    drop(take_over("QM2", 0).await);
    let _doomed = take_over("QM1", 1).await;
    group.kill("QM1").await;
    take_over("QM3", 2).await;
}

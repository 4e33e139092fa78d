//! Postgres goes back in time, as after a restored snapshot or a fail-over to a replica that lagged.

use std::fs;
use std::path::PathBuf;

use qclient::Get;

use super::{QUEUE, copy_tree, files, put_persistent};
use crate::facilities::servers::Server;
use crate::harness::{Group, assert_contains, eventually};
use crate::mqi::queue::{Queue, patterned, persistent};

const REFUSAL: &str = "Postgres has gone back in time";
const UP: [&str; 5] = ["up", "--port", "0", "--members", "2"];
const TEN: &str = "1 2 3 4 5 6 7 8 9 10";

fn cluster(group: &Group) -> PathBuf {
    group.config.data.join("servers/postgres/cluster")
}

/// A group that has "consumed" and "old" on its queue, and a snapshot of its database from then.
async fn with_a_snapshot() -> Group {
    let mut group = Group::builder().members(2).start().await;
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "consumed old").await;
    group.stop().await;
    copy_tree(&cluster(&group), &group.path("snapshot"));
    group.start_again().await;
    let mut queue = Queue::open(&group, "QM2", QUEUE).await;
    assert_eq!(queue.body(Get::new()).await, "consumed");
    put_persistent(&mut queue, TEN).await;
    group
}

fn logs(group: &Group) -> Vec<(PathBuf, Vec<u8>)> {
    let mut all: Vec<_> = group.config.log_copies.iter().flat_map(|copy| files(copy)).map(|(path, _)| path).collect();
    all.sort();
    all.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[tokio::test]
async fn an_old_database_is_refused_and_a_catch_up_loses_nothing() {
    let mut group = with_a_snapshot().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(LATER)\nDEFINE QLOCAL(NEW) CFSTRUCT(LATER)\nDELETE QLOCAL(DEV.QUEUE.3)").await;
    group.qsg(["user", "add", "carol", "--no-password"]).ok().await;
    let large = patterned(1, 200_000);
    Queue::open(&group, "QM1", "NEW").await.put_md(persistent(), large.clone()).await.unwrap();
    group.mqsc("QM1", "BACKUP CFSTRUCT(*)\nBACKUP CFSTRUCT(*)").await;
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "last").await;
    let has_user = |(path, _): &(PathBuf, u64)| fs::read_to_string(path).is_ok_and(|text| text.contains("carol"));
    eventually("a checkpoint has it all", async || files(&group.config.data.join("checkpoints")).iter().any(has_user))
        .await;
    group.kill_all().await;
    copy_tree(&group.path("snapshot"), &cluster(&group));

    let before = logs(&group);
    let refusal = group.qsg(UP).fails().await;
    assert_contains(&refusal, REFUSAL);
    assert_contains(&refusal, "qsg log catch-up");
    assert!(logs(&group) == before, "the logs have changed");

    group.qsg(["log", "catch-up"]).ok().await;
    group.start_again().await;
    assert!(!group.config.data.join("catch-up").exists());
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "after").await;
    group.kill_all().await;
    group.start_again().await;
    assert_eq!(Queue::open(&group, "QM2", QUEUE).await.drain().await, format!("old {TEN} last after"));
    assert!(Queue::open(&group, "QM2", "NEW").await.body(Get::new()).await == large);
    assert!(!group.try_mqsc("QM1", "DISPLAY QLOCAL(DEV.QUEUE.3)").await.to_string().contains("QUEUE(DEV.QUEUE.3)"));
    assert_contains(&group.qsg(["user", "list"]).ok().await, "carol");
}

#[tokio::test]
async fn without_a_checkpoint_the_logs_alone_give_back_what_the_old_definitions_allow() {
    let mut group = with_a_snapshot().await;
    group.mqsc("QM1", "DEFINE QLOCAL(FORGOTTEN)\nDEFINE QLOCAL(OWN) QSGDISP(QMGR)").await;
    put_persistent(&mut Queue::open(&group, "QM1", "FORGOTTEN").await, "orphan").await;
    group.kill_all().await;
    copy_tree(&group.path("snapshot"), &cluster(&group));
    fs::remove_dir_all(group.config.data.join("checkpoints")).unwrap();
    assert_contains(&group.qsg(UP).fails().await, "the directory has epoch 4, and the database ends with epoch 2");

    group.qsg(["log", "catch-up"]).ok().await;
    group.start_again().await;
    assert_eq!(Queue::open(&group, "QM1", QUEUE).await.drain().await, format!("old {TEN}"));
    group.mqsc("QM1", "DEFINE QLOCAL(ANOTHER)").await;
    let mut another = Queue::open(&group, "QM1", "ANOTHER").await;
    assert_eq!(another.drain().await, "");
    group.qsg(["log", "extract", "--not-got", "--queue", "FORGOTTEN", "--to-queue", "ANOTHER"]).ok().await;
    assert_eq!(another.drain().await, "orphan");
}

#[tokio::test]
async fn running_members_end_and_tools_refuse_when_the_database_steps_back() {
    let group = Group::builder().members(2).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(NEW)").await;
    let mut queue = Queue::open(&group, "QM2", "NEW").await;
    put_persistent(&mut queue, "a b").await;
    let members = ["QM1", "QM2"].map(|member| group.pid(member));
    let step_back = "DELETE FROM qsg.objects WHERE name = 'NEW'; UPDATE qsg.catalog SET version = version - 1";
    sqlx::raw_sql(step_back).execute(&mut group.postgres().await).await.unwrap();

    for member in members {
        member.ended().await;
    }
    assert_contains(&group.logged(REFUSAL).await, "of the definitions");
    assert_contains(&group.qsg(["user", "add", "carol", "--no-password"]).fails().await, REFUSAL);
    group.qsg(["log", "catch-up"]).ok().await;
    group.serving("QM1").await;
    assert_eq!(Queue::open(&group, "QM1", "NEW").await.drain().await, "a b");
}

#[tokio::test]
async fn a_redis_that_is_ahead_of_both_the_database_and_the_directory_is_noticed() {
    let redis = Server::start().await;
    let mut group = Group::builder().members(2).config(&redis.as_cf("CF01")).start().await;
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "old").await;
    group.stop().await;
    copy_tree(&group.config.data, &group.path("snapshot"));
    group.start_again().await;
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "unlogged").await;
    group.stop().await;
    copy_tree(&group.path("snapshot"), &group.config.data);

    assert_contains(&group.qsg(UP).fails().await, "Redis has epoch");
    group.qsg(["log", "catch-up"]).ok().await;
    group.start_again().await;
    assert_eq!(Queue::open(&group, "QM1", QUEUE).await.drain().await, "old");
}

#[tokio::test]
async fn an_empty_database_takes_the_place_of_one_that_is_lost() {
    let mut group = with_a_snapshot().await;
    group.stop().await;
    fs::remove_dir_all(group.config.data.join("servers/postgres")).unwrap();
    assert_contains(&group.qsg(UP).fails().await, "qsg log catch-up");

    group.qsg(["log", "catch-up"]).ok().await;
    group.start_again().await;
    assert_eq!(Queue::open(&group, "QM2", QUEUE).await.drain().await, format!("old {TEN}"));
}

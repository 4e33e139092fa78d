//! BACKUP, RESET and RECOVER CFSTRUCT, RECAUTO, CFCONLOS and DISPLAY CFSTATUS.

mod lost_logs;
pub mod queues;

use std::path::PathBuf;

use nix::sys::signal::Signal;
use qclient::{Get, OpenOptions, Reason};
use queues::{column, define, define_named, drain, put, refused, try_get, try_put, until_status};

use crate::facilities::servers::Server;
use crate::harness::{Group, Process, assert_contains, eventually};

const FAIL: &str = "RESET CFSTRUCT(APP) ACTION(FAIL)";

/// The files of the group's backups.
fn backups(group: &Group) -> Vec<PathBuf> {
    let files = std::fs::read_dir(group.config.data.join("backups")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

#[tokio::test]
async fn a_backup_is_listed_and_a_reset_structure_comes_back_by_itself() {
    let group = Group::builder().members(2).start().await;
    define(&group, "").await;
    define_named(&group, "APP2", "Q2", "RECOVER(NO) RECAUTO(NO)").await;
    assert_contains(&refused(&group, "QM1", "BACKUP CFSTRUCT(APP)").await, "CSQE107E");
    assert_contains(&refused(&group, "QM1", FAIL).await, "CSQE107E");
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["got", "backed up", "fleeting"]).await;
    put(&mut connection, "Q2", &["fleeting"]).await;
    for (command, id) in [
        ("BACKUP CFSTRUCT(APP2)", "CSQE108E"),
        ("RECOVER CFSTRUCT(APP2)", "CSQE108E"),
        ("RECOVER CFSTRUCT(APP) TYPE(PURGE)", "CSQE102E"),
        ("BACKUP CFSTRUCT(CSQINDOUBT)", "CSQE107E"),
        ("BACKUP CFSTRUCT(CSQCHANNEL)", "CSQE107E"),
        ("BACKUP CFSTRUCT(NONE)", "CSQM094I"),
        ("BACKUP CFSTRUCT(NONE*)", "CSQM094I"),
    ] {
        assert_contains(&refused(&group, "QM2", command).await, id);
    }

    let reply = group.mqsc("QM2", "BACKUP CFSTRUCT(APP*) EXCLINT(30)").await;
    assert_contains(&reply, "CSQE121I +QM2 Structure APP is backed up");
    assert!(reply.contains("EXCLINT: accepted, with no effect") && !reply.contains("APP2"), "{reply}");
    let listed = group.mqsc("QM2", "DISPLAY CFSTATUS(APP) TYPE(BACKUP)").await;
    for expected in ["QMNAME(QM2)", "STATUS(ACTIVE)", "BKUPSIZE(1)", "LOGS(QM1,QM2)"] {
        assert_contains(&listed, expected);
    }
    let together = async |member| group.try_mqsc(member, "BACKUP CFSTRUCT(APP)").await.succeeded();
    assert_eq!(tokio::join!(together("QM1"), together("QM1")), (true, true));

    assert_eq!(try_get(&mut connection, "Q").await.unwrap(), "got");
    put(&mut connection, "Q", &["logged"]).await;
    group.mqsc("QM2", &format!("{FAIL}\nRESET CFSTRUCT(APP2) ACTION(FAIL)")).await;
    assert_eq!(drain(&mut connection, "Q").await, ["backed up", "logged"]);
    assert_eq!(drain(&mut connection, "Q2").await, [""; 0]);
}

#[tokio::test]
async fn with_recauto_no_a_structure_stays_failed_until_any_member_recovers_it() {
    let mut group = Group::builder().members(2).config("recovery.hung_after = '3s'").start().await;
    define(&group, "RECAUTO(NO)").await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["one", "fleeting", "two"]).await;
    let handle = connection.open("Q", OpenOptions::INPUT_SHARED).await.unwrap();

    assert_contains(&group.mqsc("QM2", FAIL).await, "stays FAILED until RECOVER CFSTRUCT(APP)");

    group.logged("stays failed until the command RECOVER CFSTRUCT(APP)").await;
    assert_eq!(connection.get(&handle, Get::new()).await.unwrap_err().reason(), Reason::CF_STRUC_FAILED);
    assert_eq!(try_put(&mut connection, "Q", "refused").await, Err(Reason::CF_STRUC_FAILED));
    put(&mut connection, "DEV.QUEUE.1", &["elsewhere"]).await;
    for kind in ["SUMMARY", "BACKUP"] {
        assert_eq!(column(&group, "QM1", &format!("DISPLAY CFSTATUS(APP) TYPE({kind})"), "STATUS").await, ["FAILED"]);
    }
    assert_contains(&refused(&group, "QM1", FAIL).await, "CSQE138I");
    assert_contains(&refused(&group, "QM1", "BACKUP CFSTRUCT(APP)").await, "has failed");
    assert_contains(&refused(&group, "QM1", "RECOVER CFSTRUCT(APP,DEFAULT1)").await, "DEFAULT1 has not failed");
    let reply = group.mqsc("QM2", "RECOVER CFSTRUCT(APP)").await;
    assert_contains(&reply, "CSQE131I +QM2 Structure APP is back, with 2 persistent messages");
    assert_eq!(connection.get(&handle, Get::new()).await.unwrap().body, "one");

    // The private Redis starts empty, which is a failure like any other.
    drop(connection);
    group.stop().await;
    group.start_again().await;
    until_status(&group, "QM1", "FAILED").await;
    group.kill("QM2").await;
    group.serving("QM2").await;
    assert_eq!(drain(&mut group.connect("QM2").await, "DEV.QUEUE.1").await, ["elsewhere"]);
    assert!(!group.log().contains("has not answered"), "{}", group.log());
    group.mqsc("QM1", "ALTER CFSTRUCT(APP) RECAUTO(YES)").await;
    assert_eq!(drain(&mut group.connect("QM2").await, "Q").await, ["two"]);
}

#[tokio::test]
async fn no_later_rebuild_brings_purged_messages_back() {
    let mut group = Group::builder().members(2).start().await;
    define(&group, "RECAUTO(NO)").await;
    let (mut one, mut two) = (group.connect("QM1").await, group.connect("QM2").await);
    put(&mut one, "Q", &["backed up"]).await;
    group.mqsc("QM1", "BACKUP CFSTRUCT(APP)\nBACKUP CFSTRUCT(APP)").await;
    put(&mut two, "Q", &["logged"]).await;
    group.mqsc("QM1", FAIL).await;
    backups(&group).iter().for_each(|file| std::fs::write(file, "damaged").unwrap());

    assert_contains(&refused(&group, "QM1", "RECOVER CFSTRUCT(APP)").await, "RECOVER CFSTRUCT(APP) TYPE(PURGE)");
    assert_contains(&group.mqsc("QM2", "RECOVER CFSTRUCT(APP) TYPE(PURGE)").await, "APP is back, empty");

    assert_eq!(drain(&mut one, "Q").await, [""; 0]);
    eventually("the old backups are deleted", async || backups(&group).is_empty()).await;
    put(&mut two, "Q", &["after the purge"]).await;
    group
        .mqsc("QM1", &format!("{FAIL}\nRECOVER CFSTRUCT(APP)\nBACKUP CFSTRUCT(APP)\nALTER CFSTRUCT(APP) RECAUTO(YES)"))
        .await;
    assert_eq!(column(&group, "QM1", "DISPLAY QSTATUS(Q)", "CURDEPTH").await, ["1"]);
    // With the newer backup gone, the rebuild starts from the one that the purge left.
    group.kill_all().await;
    backups(&group).iter().for_each(|file| std::fs::remove_file(file).unwrap());
    group.start_again().await;
    assert_eq!(drain(&mut group.connect("QM1").await, "Q").await, ["after the purge"]);
}

#[tokio::test]
async fn a_strict_group_fails_calls_while_a_facility_is_lost_and_display_says_why() {
    let mut redis = Server::start().await;
    let config = format!("recovery.hung_after = '2s'\n{}\n[[structure]]\nname = 'QSG1APP'", redis.as_cf("CF01"));
    let group = Group::builder().members(1).strict().config(&config).start().await;
    define(&group, "CFLEVEL(5) RECOVER(YES) RECAUTO(NO) DSGROUP('A.*')").await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["kept"]).await;

    redis.kill().await;

    until_status(&group, "QM1", "FAILED").await;
    assert_eq!(try_put(&mut connection, "Q", "refused").await, Err(Reason::CF_NOT_AVAILABLE));
    let why = format!("CF01: 127.0.0.1:{}", redis.port);
    for kind in ["SUMMARY", "CONNECT", "BACKUP", "SMDS"] {
        assert_contains(&group.mqsc("QM1", &format!("DISPLAY CFSTATUS(APP) TYPE({kind})")).await, &why);
    }
    assert_contains(&refused(&group, "QM1", "RECOVER CFSTRUCT(APP)").await, &why);
    redis.restart().await;
    group.logged("coupling facility CF01 is back").await;
    assert_eq!(try_put(&mut connection, "Q", "refused").await, Err(Reason::CF_STRUC_FAILED));
    group.mqsc("QM1", "RECOVER CFSTRUCT(APP)").await;
    assert_eq!(drain(&mut connection, "Q").await, ["kept"]);

    group.up.pid.signal(Signal::SIGSTOP);
    group.pid(Process::Postgres).signal(Signal::SIGQUIT);
    group.logged("changes must wait").await;
    for command in ["CFSTATUS(APP)", "CFSTATUS(APP) TYPE(BACKUP)", "CFSTATUS(APP) TYPE(SMDS)", "SMDS(*) CFSTRUCT(APP)"]
    {
        assert_contains(&group.mqsc("QM1", &format!("DISPLAY {command}")).await, "Postgres");
    }
    assert_contains(&refused(&group, "QM1", "BACKUP CFSTRUCT(APP)").await, "2342");
}

#[tokio::test]
async fn cfconlos_terminate_ends_a_member_once_and_it_comes_back_to_wait_for_the_facility() {
    let mut redis = Server::start().await;
    let group = Group::builder().members(2).config(&redis.as_cf("CF01")).start().await;
    define(&group, "").await;
    group.mqsc("QM2", "ALTER QMGR CFCONLOS(TERMINATE) CMDSCOPE(QM2)").await;
    let mut tolerant = group.connect("QM1").await;
    put(&mut tolerant, "Q", &["one"]).await;
    put(&mut group.connect("QM2").await, "Q", &["two"]).await;
    let (first, second) = (group.pid("QM1"), group.pid("QM2"));

    redis.kill().await;

    second.ended().await;
    group.logged("and the queue manager has CFCONLOS(TERMINATE)").await;
    group.logged("QM2 is back").await;
    let restarted = group.pid("QM2");
    assert_contains(&group.mqsc("QM2", "DISPLAY CFSTATUS(APP)").await, "out of reach");
    redis.restart().await;
    assert_eq!(drain(&mut tolerant, "Q").await, ["one", "two"]);
    assert!(first.is_running() && restarted.is_running());

    // The structure's own setting comes before the queue manager's.
    group.mqsc("QM1", "ALTER CFSTRUCT(APP) CFCONLOS(TERMINATE)").await;
    redis.kill().await;
    first.ended().await;
    group.logged("and structure APP has CFCONLOS(TERMINATE)").await;
}

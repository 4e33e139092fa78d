//! With both copies gone the group refuses, or gets out of needing them. It never serves a shorter queue.

use std::fs;

use qclient::{Get, OpenOptions};

use super::{Kind, QUEUE, drain, files, put};
use crate::harness::{Group, Process, assert_contains, eventually};

async fn with_two_messages() -> Group {
    let group = Group::builder().members(1).start().await;
    let mut client = group.connect("QM1").await;
    put(&mut client, "archived").await;
    group.mqsc("QM1", "ARCHIVE LOG").await;
    put(&mut client, "active").await;
    group
}

#[tokio::test]
async fn a_structure_is_not_rebuilt_without_a_file_until_one_copy_is_put_back() {
    let mut group = with_two_messages().await;
    group.stop().await;
    let lost = files(&group.config.data, Kind::Archive);
    let (bytes, named) = (fs::read(&lost[0]).unwrap(), lost.iter().map(|path| path.to_str().unwrap()));
    lost.iter().for_each(|path| fs::remove_file(path).unwrap());
    group.start_again().await;
    let refusal = group.logged("cannot rebuild").await;
    assert_eq!(named.filter(|path| refusal.contains(path)).count(), 2, "{refusal}");
    let mut client = group.connect("QM1").await;
    let get = async { client.open(QUEUE, OpenOptions::INPUT_SHARED).await };
    if let Ok(queue) = get.await {
        assert!(client.try_get(&queue, Get::new()).await.is_err());
    }

    fs::write(&lost[1], bytes).unwrap();
    eventually("the queue opens", async || client.open(QUEUE, OpenOptions::BROWSE).await.is_ok()).await;
    assert_eq!(drain(&mut client, QUEUE).await, ["archived", "active"]);
}

#[tokio::test]
async fn a_crashed_member_does_not_start_without_the_end_of_its_log() {
    let mut group = with_two_messages().await;
    group.kill_all().await;
    let refuses_without = async |kind| {
        let lost = files(&group.config.data, kind);
        lost.iter().for_each(|path| fs::rename(path, path.with_extension("away")).unwrap());
        let refusal = group.qsg(["up", "--port", "0", "--members", "1"]).fails().await;
        lost.iter().for_each(|path| assert_contains(&refusal, path.to_str().unwrap()));
        lost
    };
    let bsds = refuses_without(Kind::Bsds).await;

    group.qsg(["log", "accept-loss", "QM1", "1"]).ok().await;
    assert!(bsds.iter().all(|path| path.exists()));
    group.start_again().await;
    assert_eq!(drain(&mut group.connect("QM1").await, QUEUE).await, ["archived", "active"]);
    eventually("the seal is in the BSDS", async || {
        group.qsg(["log", "map"]).run().await.stdout.contains("QM1 epoch 1: sealed")
    })
    .await;
    assert_contains(&group.qsg(["log", "accept-loss", "QM1", "1"]).fails().await, "sealed already");
}

#[tokio::test]
async fn a_crashed_log_that_is_cut_short_in_both_copies_is_never_served() {
    let mut group = with_two_messages().await;
    group.kill_all().await;
    let cut = files(&group.config.data, Kind::Active);
    cut.iter().for_each(|path| fs::File::options().write(true).open(path).unwrap().set_len(40).unwrap());
    // It is the seal that finds this, or the rebuild if Postgres had heard how far the log went.
    let up = group.qsg(["up", "--port", "0", "--members", "1"]).spawn();
    let is_named = |line: &str| line.contains("cannot") && cut.iter().all(|path| line.contains(path.to_str().unwrap()));
    eventually("both files are named", async || up.stderr().lines().any(is_named)).await;
    eventually("it is ready or has given up", async || up.stdout().contains("ready") || !up.pid.is_running()).await;
    if up.pid.is_running() {
        assert_contains(&group.qsg(["get", QUEUE]).fails().await, "MQRC_CF_STRUC");
    }
}

#[tokio::test]
async fn a_loss_that_is_found_while_the_structures_are_whole_is_backed_up_away() {
    let group = with_two_messages().await;
    let mut client = group.connect("QM1").await;
    // Paused, so that it can't restore the first from the second.
    group.pause("QM1");
    group.config.log_copies.iter().for_each(|copy| fs::remove_dir_all(copy).unwrap());
    group.resume("QM1");
    put(&mut client, "after").await;
    assert_contains(&group.logged("is LOST").await, "ERROR");
    group.logged("every structure has been backed up").await;
    eventually("nothing needed is lost", async || !group.mqsc("QM1", "DISPLAY LOG").await.contains("Recovery needs"))
        .await;
    put(&mut client, "later").await;

    group.kill(Process::Redis).await;
    group.logged("has failed").await;
    eventually("the queue opens", async || client.open(QUEUE, OpenOptions::BROWSE).await.is_ok()).await;
    assert_eq!(drain(&mut client, QUEUE).await, ["archived", "active", "after", "later"]);
}

#[tokio::test]
async fn a_structure_that_is_purged_after_a_loss_gets_the_other_messages_back_from_the_logs() {
    let mut group = with_two_messages().await;
    group.stop().await;
    files(&group.config.data, Kind::Archive).iter().for_each(|path| fs::remove_file(path).unwrap());
    group.start_again().await;
    group.logged("cannot rebuild").await;
    group.mqsc("QM1", "RECOVER CFSTRUCT(DEFAULT1) TYPE(PURGE)").await;
    group.qsg(["log", "extract", "--not-got", "--queue", QUEUE, "--to-queue", QUEUE]).ok().await;
    assert_eq!(drain(&mut group.connect("QM1").await, QUEUE).await, ["active"]);
    eventually("nothing needed is lost", async || !group.mqsc("QM1", "DISPLAY LOG").await.contains("Recovery needs"))
        .await;
}

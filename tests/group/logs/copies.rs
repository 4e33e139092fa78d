//! Harm to one copy of anything is warned of, survived and put right.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;
use qclient::{Get, OpenOptions};

use super::{Kind, QUEUE, drain, files, put, until_restored};
use crate::harness::{Group, TIMEOUT, assert_contains, eventually, scaled};

const HARMS: [fn(&Path); 3] = [
    |path| fs::remove_file(path).unwrap(),
    |path| fs::write(path, vec![0x55; fs::read(path).unwrap().len().max(9)]).unwrap(),
    |path| fs::File::options().write(true).open(path).unwrap().set_len(30).unwrap(),
];

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[tokio::test]
async fn a_running_member_restores_any_file_and_keeps_its_clients() {
    let mut group = Group::builder().members(1).start().await;
    let (mut client, mut expected) = (group.connect("QM1").await, Vec::new());
    let kinds = [Kind::Active, Kind::Archive, Kind::Bsds, Kind::Fence];
    for case in 0..scaled(12, 24) {
        let (kind, harm, copy) = (kinds[case / 3 % 4], HARMS[case % 3], (case + case / 12) % 2);
        for when in ["archived", "before", "after"] {
            expected.push(format!("{when} {case}"));
            put(&mut client, format!("{when} {case}")).await;
            if when == "archived" {
                group.mqsc("QM1", "ARCHIVE LOG").await;
            } else if when == "before" {
                let (path, logged) = (files(&group.config.log_copies[copy], kind).pop().unwrap(), group.log().len());
                harm(&path);
                expected.push(format!("meanwhile {case}"));
                put(&mut client, format!("meanwhile {case}")).await;
                let is_named = |line: &str| line.contains("WARN") && line.contains(text(&path));
                eventually(&format!("a warning names {path:?}"), async || group.log()[logged..].lines().any(is_named))
                    .await;
                until_restored(&group, "QM1").await;
            }
        }
    }
    assert!(!group.log().contains("rejoining") && !group.log().contains("ERROR"), "{}", group.log());

    group.kill_all().await;
    fs::remove_dir_all(&group.config.log_copies[0]).unwrap();
    group.start_again().await;
    assert_eq!(drain(&mut group.connect("QM1").await, QUEUE).await, expected);
}

#[tokio::test]
async fn each_whole_directory_is_restored_in_turn_for_live_and_ended_epochs() {
    let mut group = Group::builder().members(2).start().await;
    put(&mut group.connect("QM2").await, "from a member that is down").await;
    group.qsg(["stop", "QM2"]).ok().await;
    let mut client = group.connect("QM1").await;
    for copy in group.config.log_copies.clone() {
        put(&mut client, "before").await;
        fs::rename(&copy, copy.with_extension("gone")).unwrap();
        put(&mut client, "after").await;
        group.logged(text(&copy.join("QM1"))).await;
        group.logged(text(&copy.join("QM2"))).await;
        until_restored(&group, "QM1").await;
        assert!(copy.join("group-id").exists());
    }
    group.kill_all().await;
    group.start_again().await;
    let expected = ["from a member that is down", "before", "after", "before", "after"];
    assert_eq!(drain(&mut group.connect("QM2").await, QUEUE).await, expected);
}

#[tokio::test]
async fn harm_done_while_the_group_is_down_is_put_right_when_it_starts() {
    let (mut group, mut expected) = (Group::builder().members(1).start().await, Vec::new());
    for (case, harm) in HARMS.into_iter().enumerate() {
        let mut client = group.connect("QM1").await;
        expected.extend([format!("archived {case}"), format!("active {case}")]);
        put(&mut client, format!("archived {case}")).await;
        group.mqsc("QM1", "ARCHIVE LOG").await;
        put(&mut client, format!("active {case}")).await;
        drop(client);
        if case == 1 {
            group.stop().await
        } else {
            group.kill_all().await
        }
        let copy = group.config.log_copies[case % 2].clone();
        let harmed = [Kind::Active, Kind::Archive, Kind::Bsds].map(|kind| files(&copy, kind)).concat();
        harmed.iter().for_each(|path| harm(path));
        group.start_again().await;
        for path in &harmed {
            group.logged(text(path)).await;
        }
        until_restored(&group, "QM1").await;
    }
    assert_eq!(drain(&mut group.connect("QM1").await, QUEUE).await, expected);
}

#[tokio::test]
async fn with_one_directory_unusable_members_commit_start_and_recover_each_other() {
    let group = Group::builder().members(2).start().await;
    let broken = group.config.log_copies[0].clone();
    // A member may make the directory anew between the two steps.
    for attempt in 0.. {
        let _ = fs::rename(&broken, broken.with_extension(format!("gone{attempt}")));
        if fs::write(&broken, "not a directory").is_ok() {
            break;
        }
    }
    let mut client = group.connect("QM1").await;
    put(&mut client, "held").await;
    assert_contains(&group.mqsc("QM1", "DISPLAY LOG").await, "DROPPED");
    let dropped = sqlx::query_scalar("SELECT log_dropped FROM qsg.epochs WHERE member = 'QM1' AND state = 'live'");
    assert_eq!(dropped.fetch_one(&mut group.postgres().await).await.ok(), Some(Some(0i16)));
    let queue = client.open(QUEUE, OpenOptions::INPUT_SHARED).await.unwrap();
    client.get(&queue, Get::new().syncpoint()).await.unwrap();

    group.up.pid.signal(Signal::SIGSTOP);
    group.kill("QM1").await;
    let mut peer = group.connect("QM2").await;
    let queue = peer.open(QUEUE, OpenOptions::INPUT_SHARED).await.unwrap();
    assert_eq!(peer.get(&queue, Get::new().wait(TIMEOUT)).await.unwrap().body, "held");
    group.up.pid.signal(Signal::SIGCONT);
    group.serving("QM1").await;
    put(&mut group.connect("QM1").await, "in one copy").await;

    fs::remove_file(&broken).unwrap();
    until_restored(&group, "QM1").await;
    until_restored(&group, "QM2").await;
}

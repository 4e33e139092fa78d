//! `qsg backup` and `qsg restore`.

use std::fs;

use qclient::{Get, PutOptions};
use tokio_util::sync::CancellationToken;

use super::{QUEUE, files, put_persistent};
use crate::harness::{Group, Qsg, TIMEOUT, assert_contains};
use crate::mqi::queue::{Queue, patterned, persistent};

/// Moves messages from one queue to another, a unit of work each, until it is told to stop.
async fn mover(mut from: Queue, to: &'static str, stop: CancellationToken) {
    while let Some(got) = stop.run_until_cancelled(from.get(Get::new().syncpoint().wait(TIMEOUT))).await {
        from.connection.put1(to, persistent(), PutOptions::SYNCPOINT, got.unwrap().body).await.unwrap();
        from.commit().await;
    }
}

#[tokio::test]
async fn a_backup_under_traffic_holds_one_consistent_moment() {
    let group = Group::start().await;
    let script =
        "DEFINE CFSTRUCT(OTHER)\nDEFINE QLOCAL(RING.A)\nDEFINE QLOCAL(RING.B) CFSTRUCT(OTHER)\nDEFINE QLOCAL(RING.C)";
    group.mqsc("QM1", script).await;
    let numbers: Vec<String> = (10..30).map(|number| number.to_string()).collect();
    put_persistent(&mut Queue::open(&group, "QM1", "RING.A").await, &numbers.join(" ")).await;
    let (stop, mut movers) = (CancellationToken::new(), tokio::task::JoinSet::new());
    for (member, from, to) in [("QM1", "RING.A", "RING.B"), ("QM2", "RING.B", "RING.C"), ("QM3", "RING.C", "RING.A")] {
        movers.spawn(mover(Queue::open(&group, member, from).await, to, stop.clone()));
    }
    let names: Vec<_> = (0..6).map(|round| format!("copy{round}")).collect();
    for name in &names {
        assert_contains(&group.qsg(["backup", name]).ok().await, "20 messages");
    }
    stop.cancel();
    movers.join_all().await;

    for name in &names {
        let elsewhere = tempfile::tempdir().unwrap();
        let qsg = |arguments: &[&str]| Qsg::new(elsewhere.path(), arguments);
        let restored = qsg(&["restore", group.path(name).to_str().unwrap(), "--port", "0", "--members", "1"]).spawn();
        restored.ready().await;
        let mut found = String::new();
        for queue in ["RING.A", "RING.B", "RING.C"] {
            found += &qsg(&["get", queue]).ok().await;
        }
        let mut found: Vec<_> = found.lines().collect();
        found.sort_unstable();
        assert_eq!(found, numbers);
    }
}

#[tokio::test]
async fn a_restored_group_has_its_definitions_users_and_messages_and_goes_on() {
    let group =
        Group::builder().members(2).env("MQ_ADMIN_PASSWORD", "secret").env("MQ_APP_PASSWORD", "other").start().await;
    group.mqsc("QM2", "DEFINE QLOCAL(OWN) QSGDISP(QMGR) MAXDEPTH(77)").await;
    for profile in [QUEUE, "OWN"] {
        group
            .mqsc("QM1", &format!("SET AUTHREC PROFILE({profile}) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(ALL)"))
            .await;
    }
    let (mut shared, large) = (Queue::open(&group, "QM1", QUEUE).await, patterned(7, 2 << 20));
    put_persistent(&mut shared, "consumed held kept").await;
    shared.get(Get::new()).await.unwrap();
    super::begin_unit(&mut shared, "uncommitted").await;
    Queue::open(&group, "QM2", "OWN").await.put_md(persistent(), large.clone()).await.unwrap();
    group.qsg(["backup", "copy"]).ok().await;
    shared.commit().await;
    assert_contains(&group.qsg(["backup", "copy"]).fails().await, "is not empty");

    let (elsewhere, copy) = (tempfile::tempdir().unwrap(), group.path("copy"));
    let qsg = |arguments: &[&str]| Qsg::new(elsewhere.path(), arguments);
    let restore = ["restore", copy.to_str().unwrap(), "--port", "0", "--no-start"];
    assert_contains(&qsg(&restore).ok().await, "3 messages");
    assert_contains(&qsg(&restore).fails().await, "a group has already run here");
    let up = qsg(&["up", "--port", "0", "--members", "2"]).spawn();
    up.ready().await;

    assert_contains(&qsg(&["get", QUEUE]).fails().await, "2035");
    let admin = |arguments: &[&str]| qsg(&[arguments, &["--user", "admin"]].concat()).env("QSG_PASSWORD", "secret");
    admin(&["put", QUEUE, "--persistent"]).stdin("new").ok().await;
    assert_eq!(admin(&["get", QUEUE]).ok().await, "held\nkept\nnew\n");
    admin(&["get", "OWN", "QM2", "--output", "large"]).ok().await;
    assert!(fs::read(elsewhere.path().join("large")).unwrap() == large);
    assert_contains(&admin(&["mqsc", "QM2"]).stdin("DISPLAY QLOCAL(OWN) MAXDEPTH").ok().await, "77");
}

#[tokio::test]
async fn a_damaged_or_newer_backup_is_refused_by_name() {
    let group = Group::builder().members(1).start().await;
    put_persistent(&mut Queue::open(&group, "QM1", QUEUE).await, "a").await;
    group.qsg(["backup", "copy"]).ok().await;
    let (elsewhere, copy) = (tempfile::tempdir().unwrap(), group.path("copy"));
    let restore = || Qsg::new(elsewhere.path(), ["restore", copy.to_str().unwrap(), "--port", "0", "--no-start"]);

    for (path, _) in files(&copy) {
        let (sound, name) = (fs::read(&path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        let mut damaged = sound.clone();
        damaged[sound.len() / 2] ^= 1;
        fs::write(&path, damaged).unwrap();
        assert_contains(&restore().fails().await, &format!("{name} is damaged"));
        fs::write(&path, sound).unwrap();
    }
    let (manifest, text) = (copy.join("manifest.json"), fs::read_to_string(copy.join("manifest.json")).unwrap());
    fs::write(&manifest, text.replacen("\"format\":2", "\"format\":3", 1)).unwrap();
    assert_contains(&restore().fails().await, "format version 3");
    fs::write(&manifest, text).unwrap();
    assert_contains(&restore().ok().await, "1 messages");
}

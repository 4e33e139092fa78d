//! A member whose directory is not the shared one, from its start or from some moment on.

use std::fs;
use std::path::Path;

use super::{QUEUE, files, put_persistent};
use crate::facilities::servers::Server;
use crate::harness::{Group, Qsg, assert_contains, eventually};
use crate::mqi::queue::{Queue, persistent};

const REFUSAL: &str = "is not the directory that group QSG1 has been using";

/// `qsg start QM2` with the group's configuration, after a change.
fn start_with(group: &Group, change: impl FnOnce(&mut qconfig::Config)) -> Qsg {
    let (mut config, file) = (group.config.clone(), group.path("elsewhere.toml"));
    change(&mut config);
    fs::write(&file, config.to_toml()).unwrap();
    group.qsg(["start", "QM2", "--config", file.to_str().unwrap()])
}

#[tokio::test]
async fn a_member_joins_only_with_the_directories_that_its_peers_use() {
    let group = Group::builder().members(2).start().await;
    group.qsg(["stop", "QM2"]).ok().await;
    let (missing, empty, copy) = (group.path("missing"), group.path("empty"), group.path("copy"));
    fs::create_dir(&empty).unwrap();
    for data in [&missing, &empty] {
        assert_contains(&start_with(&group, |config| config.move_data(data.clone())).fails().await, REFUSAL);
    }
    let unmounted = vec![missing.join("a"), missing.join("b")];
    assert_contains(&start_with(&group, |config| config.log_copies = unmounted).fails().await, REFUSAL);
    assert!(!missing.exists() && !empty.join("group-id").exists());

    fs::create_dir(&copy).unwrap();
    fs::copy(group.config.data.join("group-id"), copy.join("group-id")).unwrap();
    let refusal = start_with(&group, |config| config.move_data(copy)).fails().await;
    assert_contains(&refusal, "QM1 is running, and its log is not in");

    let _member = start_with(&group, |_| {}).spawn();
    group.serving("QM2").await;
    put_persistent(&mut Queue::open(&group, "QM2", QUEUE).await, "a").await;
    assert_eq!(Queue::open(&group, "QM1", QUEUE).await.drain().await, "a");
}

#[tokio::test]
async fn a_directory_that_goes_from_under_a_group_is_not_made_anew_and_is_waited_for() {
    let (host, redis) = (Group::builder().members(1).start().await, Server::start().await);
    let url = crate::formats::new_database(&host, "moved").await;
    let group =
        Group::builder().members(2).config(&format!("db2.url = {url:?}\n{}", redis.as_cf("CF01"))).start().await;
    let (data, away) = (&group.config.data, group.path("away"));
    let is_unwritten =
        |directory: &Path| files(directory).iter().all(|(path, _)| path.to_str().unwrap().contains(".spare"));
    for leaves_a_mount_point in [false, true] {
        let (mut queue, logged) = (Queue::open(&group, "QM1", QUEUE).await, group.log().len());
        put_persistent(&mut queue, "before").await;
        queue.put("fleeting").await.unwrap();
        fs::rename(data, &away).unwrap();
        if leaves_a_mount_point {
            fs::create_dir(data).unwrap();
        }
        queue.put_md(persistent(), "unknown").await.unwrap_err();
        let waiting = async || group.log()[logged..].matches("is waiting for its directory").count() == 2;
        eventually("both members wait", waiting).await;
        assert!(data.exists() == leaves_a_mount_point && is_unwritten(data), "{:?}", files(data));

        let _ = fs::remove_dir_all(data);
        fs::rename(&away, data).unwrap();
        group.serving("QM1").await;
        let mut queue = Queue::open(&group, "QM2", QUEUE).await;
        put_persistent(&mut queue, "after").await;
        assert_eq!(queue.drain().await.replace(" unknown", ""), "before fleeting after");
    }
}

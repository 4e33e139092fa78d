//! What a package is made of.

use std::fs;
use std::os::unix::net::UnixDatagram;

use qconfig::Config;

use super::in_project;
use crate::harness::{Group, Qsg, assert_contains};

#[tokio::test]
async fn bash_completes_commands_and_each_has_a_manual_page() {
    let directory = tempfile::tempdir().unwrap();
    let script = Qsg::new(directory.path(), ["completions", "bash"]).ok().await;
    let script = script + "COMP_WORDS=(qsg put --pers) COMP_CWORD=2; _qsg qsg --pers put; echo \"${COMPREPLY[@]}\"";
    assert_eq!(Qsg::of_program("bash".as_ref(), directory.path(), ["-s"]).stdin(script).ok().await, "--persistent\n");

    Qsg::new(directory.path(), ["man", "man1"]).ok().await;
    for (page, text) in [("qsg", "qsg\\-up(1)"), ("qsg-put", "persistent"), ("qsg-member-remove", "purge")] {
        assert_contains(&fs::read_to_string(directory.path().join(format!("man1/{page}.1"))).unwrap(), text);
    }
}

#[test]
fn the_packaged_configurations_are_valid() {
    for file in ["packaging/debian/sysplex.toml", "packaging/docker/sysplex.toml"] {
        assert_eq!(Config::load_without_secrets(&in_project(file)).unwrap().members.len(), 3, "{file}");
    }
}

#[tokio::test]
async fn systemd_is_told_once_by_a_group_and_once_by_a_member() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_nonblocking(true).unwrap();
    let heard = || {
        let mut state = [0; 64];
        let next =
            || systemd.recv(&mut state).ok().map(|length| String::from_utf8_lossy(&state[..length]).into_owned());
        std::iter::from_fn(next).collect::<Vec<_>>()
    };

    let group = Group::builder().members(1).env("NOTIFY_SOCKET", path.to_str().unwrap()).start().await;
    assert_eq!(heard(), ["READY=1"]);
    group.qsg(["stop", "QM1"]).ok().await;
    let member = group.qsg(["start", "QM1"]).env("NOTIFY_SOCKET", &path).spawn();
    member.ready().await;
    assert_eq!(heard(), ["READY=1"]);
}

#[tokio::test]
async fn a_stopped_groups_directory_does_not_hide_a_service_on_the_same_ports() {
    let (service, directory) = (Group::builder().members(1).start().await, tempfile::tempdir().unwrap());
    let member = format!("[[member]]\nname = 'QM1'\nlisten = '{}'", service.address("QM1"));
    fs::write(directory.path().join("sysplex.toml"), member).unwrap();
    fs::create_dir(directory.path().join("data")).unwrap();
    fs::write(directory.path().join("data/operator.key"), "0".repeat(64)).unwrap();
    assert_contains(&Qsg::new(directory.path(), ["status"]).ok().await, "ACTIVE");
}

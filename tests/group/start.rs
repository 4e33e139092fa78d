//! `qsg start` and `qsg stop`: one member at a time, on servers that someone else runs.

use std::fs;
use std::net::Ipv4Addr;

use nix::sys::signal::Signal;
use qconfig::Config;
use tempfile::TempDir;
use tokio::net::TcpSocket;

use crate::harness::{Group, Process, Qsg, assert_contains};

const QUEUE: &str = "DEV.QUEUE.1";

/// The configuration of a second group, in an empty database on the servers of a first.
struct Guest {
    directory: TempDir,
    postgres_url: String,
    /// Bound and not listening, so that only the members can take them.
    _ports: Vec<TcpSocket>,
}

impl Guest {
    async fn of(host: &Group, members: usize) -> Self {
        sqlx::query("CREATE DATABASE guest").execute(&mut host.postgres().await).await.unwrap();
        let postgres_url = host.config.db2.as_ref().unwrap().url.expose().replace("/postgres?", "/guest?");
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("redis.url"), host.config.cfs[0].url.expose()).unwrap();
        let mut file = "group.name = 'QSG2'\ndb2.url = { env = 'GUEST_DB2' }\n".to_owned();
        file += "[[cf]]\nname = 'CF01'\nurl = { file = 'redis.url' }\n";
        let mut ports = Vec::new();
        for number in 1..=members {
            let port = TcpSocket::new_v4().unwrap();
            port.set_reuseaddr(true).unwrap();
            port.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
            file += &format!("[[member]]\nname = 'G{number}'\nlisten = '{}'\n", port.local_addr().unwrap());
            ports.push(port);
        }
        fs::write(directory.path().join("sysplex.toml"), file).unwrap();
        Self { directory, postgres_url, _ports: ports }
    }

    /// A client command, which needs no secret.
    fn qsg<const N: usize>(&self, arguments: [&str; N]) -> Qsg {
        Qsg::new(self.directory.path(), arguments)
    }

    fn server<const N: usize>(&self, arguments: [&str; N]) -> Qsg {
        self.qsg(arguments).env("GUEST_DB2", &self.postgres_url)
    }
}

#[tokio::test]
async fn many_members_start_at_once_on_an_empty_database() {
    let host = Group::builder().members(1).start().await;
    let count = 32;
    let guest = Guest::of(&host, count).await;
    let names: Vec<_> = (1..=count).map(|number| format!("G{number}")).collect();
    let mut members: Vec<_> = names.iter().map(|name| guest.server(["start", name]).spawn()).collect();
    for member in &members {
        member.ready().await;
    }
    for name in &names {
        guest.qsg(["put", QUEUE, name, "--persistent"]).stdin(name).ok().await;
    }
    assert_eq!(host.qsg(["get", QUEUE]).ok().await, "", "the groups share servers, but no queue");
    assert_eq!(guest.qsg(["get", QUEUE]).ok().await, names.join("\n") + "\n");

    members.iter().for_each(|member| member.pid.signal(Signal::SIGTERM));
    for member in &mut members {
        let output = member.finish().await;
        assert_eq!(output.code, Some(0), "{output:#?}");
    }
}

#[tokio::test]
async fn up_starts_no_server_that_the_configuration_names() {
    let host = Group::builder().members(1).start().await;
    let guest = Guest::of(&host, 2).await;
    let up = guest.server(["up"]).spawn();
    up.ready().await;
    assert_eq!(up.pid.family().len(), 3, "the supervisor and two members");
    guest.qsg(["put", QUEUE, "G1"]).stdin("hello").ok().await;
    assert_eq!(guest.qsg(["get", QUEUE, "G2"]).ok().await, "hello\n");
    let written = fs::read_to_string(guest.directory.path().join("data/sysplex.toml")).unwrap();
    assert!(!written.contains(&guest.postgres_url), "{written}");
}

#[tokio::test]
async fn a_second_process_under_a_live_members_name_is_refused() {
    let group = Group::builder().members(1).start().await;
    let first = group.pid("QM1");
    assert_contains(&group.qsg(["start", "QM1"]).fails().await, "QM1");

    // On other ports, so that it is the name that is refused.
    let mut config: Config = group.config.clone();
    config.members[0].listen.set_ip([127, 0, 0, 2].into());
    config.members[0].group_listen = None;
    fs::write(group.path("twin.toml"), config.to_toml()).unwrap();
    assert_contains(&group.qsg(["start", "QM1", "--config", "twin.toml"]).fails().await, "already running");

    group.qsg(["put", QUEUE, "QM1"]).stdin("still serving").ok().await;
    assert_eq!(group.pid("QM1"), first);
}

#[tokio::test]
async fn a_stopped_member_stays_stopped_until_it_is_started() {
    let group = Group::builder().members(2).start().await;
    group.qsg(["put", QUEUE, "QM1", "--persistent"]).stdin("kept").ok().await;
    assert_eq!(group.qsg(["stop", "QM1"]).ok().await, "QM1 has stopped\n");
    group.logged("QM1 was stopped").await;
    assert_eq!(group.try_pid(Process::Member("QM1")), None);
    assert_contains(&group.qsg(["get", QUEUE, "QM1"]).fails().await, "MQRC_HOST_NOT_AVAILABLE (2538)");
    let status = group.qsg(["status"]).ok().await;
    assert!(status.lines().any(|line| line.split_whitespace().take(2).eq(["QM1", "INACTIVE"])), "{status}");

    for _ in 0..2 {
        let mut member = group.qsg(["start", "QM1", "--config", "data/sysplex.toml"]).spawn();
        member.ready().await;
        assert_contains(&group.qsg(["browse", QUEUE, "QM1"]).ok().await, "kept");
        group.qsg(["stop", "QM1"]).ok().await;
        assert_eq!(member.finish().await.code, Some(0));
    }
    assert_contains(&group.qsg(["stop", "QSG1"]).fails().await, "QSG1 is the group");
}

#[tokio::test]
async fn start_says_what_it_lacks() {
    let empty = tempfile::tempdir().unwrap();
    assert_contains(&Qsg::new(empty.path(), ["start", "QM1"]).fails().await, "the configuration names no [db2]");
    assert_contains(&Qsg::new(empty.path(), ["start", "QM9"]).fails().await, "no member QM9, only QM1, QM2, QM3");
}

#[tokio::test]
async fn without_a_password_a_member_listens_only_on_loopback() {
    let group = Group::builder().members(1).start().await;
    let mut config: Config = group.config.clone();
    config.members[0].name = "OPEN".into();
    config.members[0].listen.set_ip(Ipv4Addr::UNSPECIFIED.into());
    fs::write(group.path("open.toml"), config.to_toml()).unwrap();
    assert_contains(&group.qsg(["start", "OPEN", "--config", "open.toml"]).fails().await, "no password is set");
}

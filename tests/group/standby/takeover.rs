//! Who has a member's name after a kill, a pause, a switchover and a stop.

use nix::sys::signal::Signal;
use qclient::{Get, PutOptions};

use super::{NEVER_HUNG, elsewhere, kill, last_role, standby};
use crate::harness::{Group, Process, TIMEOUT, assert_contains, eventually};
use crate::mqi::queue::{Queue, persistent, refused};

const SAME: &str = "sysplex.toml";

/// The processes of QM1's instances, the active one first, or nothing if it does not answer.
async fn instances(group: &Group) -> Vec<u32> {
    let Ok(mut connection) = group.connector("QM1").connect().await else { return Vec::new() };
    let listed = connection.command("DISPLAY GROUP").await.map(|reply| reply.instances()).unwrap_or_default();
    listed.iter().map(|instance| instance.process).collect()
}

#[tokio::test]
async fn the_only_member_is_taken_over_on_its_own_ports() {
    let group = Group::builder().members(1).config(NEVER_HUNG).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(OWN) QSGDISP(QMGR)").await;
    assert_contains(&group.qsg(["stop", "QM1", "--switchover"]).fails().await, "QM1 has no standby");

    // The supervisor's next process and the standby settle it between them, and a plain stop ends both.
    let mut first = standby(&group, SAME).await;
    assert_eq!(instances(&group).await, [group.pid("QM1").id, first.pid.id]);
    assert_contains(&group.qsg(["status"]).ok().await, "STANDBY");
    assert_contains(&group.mqsc("QM1", "DISPLAY QMSTATUS").await, "STANDBYS(1)");
    let http = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT)).build().new_agent();
    let metrics = http.get(format!("http://{}/metrics", group.config.members[0].http.unwrap())).call().unwrap();
    let metrics = metrics.into_body().read_to_string().unwrap();
    assert!(metrics.lines().any(|line| line.starts_with("qsg_member_standbys") && line.ends_with(" 1")), "{metrics}");
    group.kill("QM1").await;
    eventually("one is active and one stands by", async || instances(&group).await.len() == 2).await;
    group.qsg(["stop", "QM1"]).ok().await;
    assert_eq!(first.finish().await.code, Some(0));
    group.logged("QM1 was stopped").await;

    // With no active instance, a standby is the active one.
    let active = group.qsg(["start", "QM1", "--standby"]).spawn();
    active.ready().await;
    let mut queue = Queue::open(&group, "QM1", "OWN").await;
    queue.put_md(persistent(), "held").await.unwrap();
    queue.put("unlogged").await.unwrap();
    queue.try_put(persistent(), PutOptions::SYNCPOINT, "uncommitted").await.unwrap();
    assert_eq!(queue.body(Get::new().syncpoint()).await, "held");

    // Nobody takes over while Postgres is down, nor from a running member when it is back.
    let mut heirs = [standby(&group, SAME).await, standby(&group, SAME).await];
    group.kill(Process::Postgres).await;
    eventually("a standby misses it", async || heirs[0].stderr().contains("Postgres is back")).await;
    eventually("all are listed", async || instances(&group).await.len() == 3).await;
    assert_eq!(last_role(&heirs[0]) + &last_role(&heirs[1]), "standbystandby");

    kill(&active).await;
    eventually("one takes over", async || heirs.iter().any(|heir| last_role(heir) == "ready")).await;
    heirs.sort_by_key(last_role);
    let [mut second, mut third] = heirs;
    assert_eq!(last_role(&third), "standby");
    assert_eq!(Queue::open(&group, "QM1", "OWN").await.drain().await, "held unlogged");

    let said = group.qsg(["stop", "QM1", "--switchover"]).ok().await;
    assert_contains(&said, &format!("QM1 has switched over to process {}", third.pid.id));
    assert_eq!(second.finish().await.code, Some(0));

    let mut dismissed = standby(&group, SAME).await;
    group.qsg(["stop", "QM1", "--standby"]).ok().await;
    assert_eq!(dismissed.finish().await.code, Some(0));

    // A standby that has died, or is paused, is no reason to stop. One that sleeps through a stop ends on waking.
    kill(&standby(&group, SAME).await).await;
    let mut sleeper = standby(&group, SAME).await;
    sleeper.pid.freeze();
    assert_contains(&group.qsg(["stop", "QM1", "--switchover"]).fails().await, "QM1 has no standby");
    group.qsg(["stop", "QM1", "--force"]).ok().await;
    assert_eq!(third.finish().await.code, Some(0));
    sleeper.pid.signal(Signal::SIGCONT);
    assert!(!sleeper.finish().await.stdout.contains("ready"));
}

#[tokio::test]
async fn a_paused_member_wakes_up_as_the_standby() {
    let mut group = Group::builder().members(1).config("recovery.hung_after = '3s'").start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(OWN) QSGDISP(QMGR)").await;
    let mut logged = Queue::open(&group, "QM1", "OWN").await;
    let mut unlogged = Queue::open(&group, "QM1", "OWN").await;
    logged.put_md(persistent(), "kept").await.unwrap();
    logged.try_put(persistent(), PutOptions::SYNCPOINT, "late").await.unwrap();
    let mut heir = standby(&group, elsewhere(&group)).await;
    assert_contains(&group.qsg(["ccdt"]).ok().await, "127.0.0.2");

    group.pause("QM1");
    let late_commit = tokio::spawn(async move { logged.connection.commit().await });
    let late_put = tokio::spawn(async move { unlogged.put("late too").await });
    heir.ready().await;
    // The commands' own configuration names only the paused process's address.
    group.qsg(["put", "OWN", "QM1"]).stdin("new").ok().await;
    group.resume("QM1");
    refused(late_commit.await.unwrap(), 2009);
    refused(late_put.await.unwrap(), 2009);
    group.logged("this one is its standby now").await;
    assert_eq!(group.qsg(["get", "OWN", "QM1"]).ok().await, "kept\nnew\n");

    let is_listed = async || group.qsg(["status"]).ok().await.contains("STANDBY");
    eventually("it is listed", is_listed).await;
    group.qsg(["stop", "QM1", "--switchover"]).ok().await;
    assert_eq!(heir.finish().await.code, Some(0));
    group.serving("QM1").await;

    // On the same ports, the standby has the name at once, and the ports when the sleeper gives them up.
    let mut heir = standby(&group, SAME).await;
    group.pause("QM1");
    eventually("it waits for the ports", async || heir.stderr().contains("waiting for it")).await;
    group.resume("QM1");
    heir.ready().await;
    eventually("they have changed places", async || instances(&group).await == [heir.pid.id, group.pid("QM1").id])
        .await;

    group.stop().await;
    assert_eq!(heir.finish().await.code, Some(0), "it ends with the servers that `qsg up` runs");
}

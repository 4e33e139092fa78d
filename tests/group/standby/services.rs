//! SERVICE objects.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{NEVER_HUNG, elsewhere, kill, standby};
use crate::harness::{Group, Pid, assert_contains, eventually, eventually_some};

/// Each prints its arguments. The server then waits for a child, which is not the member's own.
const SCRIPTS: [(&str, &str); 2] =
    [("server", "echo start \"$@\" $GREETING $UNSHARED; sleep 300 & wait"), ("say", "printf '[%s]' \"$@\"; echo")];

async fn start_group(config: &str) -> Group {
    let services = "services = { allow = ['bin'], env = { GREETING = 'hello' } }";
    let group = Group::builder().members(1).config(config).config(services).env("UNSHARED", "secret").start().await;
    fs::create_dir(group.path("bin")).unwrap();
    for (name, text) in SCRIPTS {
        let path = group.path("bin").join(name);
        fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let bin = group.path("bin").display().to_string();
    let define = format!(
        "DEFINE SERVICE(APP) SERVTYPE(SERVER) CONTROL(QMGR) STARTCMD('{bin}/server') STARTARG('+QMNAME+') \
         STOPCMD('{bin}/say') STOPARG('stop +MQ_SERVER_PID+') STDOUT('app.out')"
    );
    group.mqsc("QM1", &define).await;
    group
}

fn output(group: &Group, file: &str) -> String {
    fs::read_to_string(group.config.data.join("services/QM1").join(file)).unwrap_or_default()
}

/// The processes below an instance, once they are the warden, the server and its child.
async fn programs(instance: Pid) -> Vec<Pid> {
    eventually_some("the service runs", async || Some(instance.family()[1..].to_vec()).filter(|all| all.len() == 3))
        .await
}

async fn all_end(programs: Vec<Pid>) {
    for program in programs {
        program.ended().await;
    }
}

async fn failure(group: &Group, command: &str) -> String {
    let reply = group.try_mqsc("QM1", command).await;
    assert!(!reply.succeeded(), "{reply}");
    reply.to_string()
}

#[tokio::test]
async fn commands_start_and_stop_only_what_is_allowed() {
    let group = &start_group(NEVER_HUNG).await;
    assert_contains(&failure(group, "STOP SERVICE(APP)").await, "it is not running");
    group.mqsc("QM1", "START SERVICE(APP)\nSTART SERVICE(APP) IGNSTATE(YES)").await;
    assert_contains(&failure(group, "START SERVICE(APP)").await, "running already");
    let running = programs(group.pid("QM1")).await;
    let status = group.try_mqsc("QM1", "DISPLAY SVSTATUS(APP)").await.objects().remove(0);
    assert_eq!((status.text("STATUS"), status.text("CONTROL")), (Some("RUNNING"), Some("QMGR")));
    let server = status.int("PID").unwrap();
    assert!(running.iter().any(|program| i64::from(program.id) == server));
    group.mqsc("QM1", "STOP SERVICE(APP)").await;
    all_end(running).await;
    assert_eq!(output(group, "app.out"), format!("start QM1 hello\n[stop][{server}]\n"));
    assert!(group.try_mqsc("QM1", "DISPLAY SVSTATUS(*)").await.objects().is_empty());

    let say = group.path("bin/say").display().to_string();
    let define =
        format!("DEFINE SERVICE(SAY) STARTCMD('{say}') STARTARG('\"a b\" $(id) ; >x +MQ_SERVICE_NAME+') STDOUT('say')");
    group.mqsc("QM1", &format!("{define}\nSTART SERVICE(SAY)")).await;
    eventually("it has run", async || output(group, "say").ends_with('\n')).await;
    assert_eq!(output(group, "say"), "[a b][$(id)][;][>x][SAY]\n");

    group.mqsc("QM1", "ALTER SERVICE(SAY) STDOUT('../../stray')").await;
    assert_contains(&failure(group, "START SERVICE(SAY)").await, "`output` under [services]");
    assert_contains(&group.mqsc("QM1", "ALTER SERVICE(SAY) STDOUT('') STARTCMD('/bin/true')").await, "may not run");
    assert_contains(&failure(group, "START SERVICE(SAY)").await, "not in `allow`");
    assert_contains(&failure(group, "STOP SERVICE(SAY)").await, "no STOPCMD");
}

#[tokio::test]
async fn a_service_runs_beside_whichever_instance_is_active() {
    let group = start_group(NEVER_HUNG).await;
    let stops = || output(&group, "app.out").matches("[stop]").count();
    group.mqsc("QM1", "START SERVICE(APP)").await;
    let first = programs(group.pid("QM1")).await;

    let heir = standby(&group, elsewhere(&group)).await;
    assert_eq!(heir.pid.family().len(), 1, "a standby runs nothing");
    group.qsg(["stop", "QM1", "--switchover"]).ok().await;
    let second = programs(heir.pid).await;
    all_end(first).await;
    assert!(output(&group, "app.out").ends_with("]\nstart QM1 hello\n") && stops() == 1);

    let last = standby(&group, "sysplex.toml").await;
    kill(&heir).await;
    all_end(second).await;
    let third = programs(last.pid).await;
    group.qsg(["stop", "QM1"]).ok().await;
    all_end(third).await;
    assert_eq!(stops(), 2, "a killed member runs no STOPCMD");
}

#[tokio::test]
async fn a_member_that_wakes_up_replaced_stops_its_services() {
    let group = start_group("recovery.hung_after = '3s'").await;
    group.mqsc("QM1", "START SERVICE(APP)").await;
    let old = programs(group.pid("QM1")).await;
    let heir = standby(&group, elsewhere(&group)).await;
    group.pause("QM1");
    programs(heir.pid).await;
    group.resume("QM1");
    all_end(old).await;
    assert_contains(&output(&group, "app.out"), "[stop]");
}

#[tokio::test]
async fn a_group_that_has_become_strict_starts_no_service() {
    let mut group = start_group(NEVER_HUNG).await;
    group.stop().await;
    fs::write(group.path("sysplex.toml"), "group.strict = true\nservices.allow = ['bin']").unwrap();
    group.start_again().await;
    assert_eq!(group.pid("QM1").family().len(), 1);
}

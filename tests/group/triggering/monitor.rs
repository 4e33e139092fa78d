//! `qsg trigger-monitor`.

use std::fs;

use mqwire::TriggerMessage;
use nix::sys::signal::Signal;
use qclient::{Md, PutOptions};

use crate::harness::{Group, assert_contains, eventually};

#[tokio::test]
async fn starts_defined_programs() {
    let group = &Group::builder().members(2).start().await;
    let serve = format!("printf '%s|' \"$@\" > arguments\nexec '{}' get JOBS >> got\n", env!("CARGO_BIN_EXE_qsg"));
    fs::write(group.path("sérve it.sh"), serve).unwrap();
    let script = r#"DEFINE QLOCAL(JOBS.INIT)
        DEFINE PROCESS(JOB) APPLICID('sh "sérve it.sh"') ENVRDATA('$HOME "a b" &') USERDATA('`touch run`')
        DEFINE PROCESS(MISSING) APPLICID('./missing')
        DEFINE QLOCAL(JOBS) TRIGGER INITQ(JOBS.INIT) PROCESS(JOB) TRIGDATA('"; touch run; $(touch run)')"#;
    group.mqsc("QM1", script).await;
    let mut monitor = group.qsg(["trigger-monitor", "JOBS.INIT", "QM2"]).spawn();
    monitor.ready().await;
    let has_served = async |lines: &str| fs::read_to_string(group.path("got")).is_ok_and(|got| got == lines);
    group.qsg(["put", "JOBS"]).stdin("one").ok().await;
    eventually("it has ended", async || monitor.stdout().contains("ended PROCESS(JOB) for JOBS")).await;
    assert!(has_served("one\n").await);
    let arguments = fs::read_to_string(group.path("arguments")).unwrap();
    assert_eq!(
        (&arguments[..12], arguments[684..732].trim_end(), &arguments[732..]),
        ("TMC    2JOBS", "QM2", "|$HOME|a b|")
    );
    assert_contains(&arguments, "$(touch run)");

    let mut connection = group.connect("QM1").await;
    for process in ["UNDEFINED", "MISSING", "JOB"] {
        let forged = TriggerMessage { process: process.into(), appl_id: "touch run".into(), ..Default::default() };
        let mut md = Md::default();
        let body = forged.into_body(&mut md);
        connection.put1("JOBS.INIT", md, PutOptions::NO_SYNCPOINT, body).await.unwrap();
    }
    // In UTF-8 this name is too long to be asked for.
    let mut md = Md::default();
    let mut body = TriggerMessage::default().into_body(&mut md).to_vec();
    body[56..104].fill(0xE9);
    connection.put1("JOBS.INIT", Md { ccsid: 819, ..md }, PutOptions::NO_SYNCPOINT, body).await.unwrap();
    group.qsg(["put", "JOBS.INIT"]).stdin("touch run").ok().await;
    eventually("four are dead", async || group.qsg(["dlq", "list"]).ok().await.contains("4 messages")).await;
    let dead = group.qsg(["dlq", "list"]).ok().await;
    assert_eq!(["MQFB_APPL_CANNOT_BE_STARTED", "MQFB_TM_ERROR"].map(|reason| dead.matches(reason).count()), [3, 1]);

    group.kill("QM2").await;
    group.qsg(["put", "JOBS", "QM1"]).stdin("two").ok().await;
    eventually("it is served again", async || has_served("one\ntwo\n").await).await;
    monitor.pid.signal(Signal::SIGTERM);
    assert_eq!(monitor.finish().await.code, Some(0));
    assert!(!group.path("run").exists());
}

//! What commands and events switch is stored apart from the definitions, and outlasts a restart.

use qclient::Get;

use crate::harness::{Group, TIMEOUT, assert_contains};
use crate::mqi::queue::{Queue, refused};

const DEFINITIONS: &str = "
    ALTER QMGR PERFMEV(ENABLED)
    DEFINE QLOCAL(DEEP) MAXDEPTH(2) QDEPTHHI(50) QDPHIEV(ENABLED)
    DEFINE CHANNEL(CLIENTS) CHLTYPE(SVRCONN)
    DEFINE CHANNEL(INBOUND) CHLTYPE(RCVR)";

/// The version of the latest change, and that of the latest change of definitions.
async fn versions(group: &Group) -> (i64, i64) {
    let select = sqlx::query_as("SELECT version, definitions_version FROM qsg.catalog");
    select.fetch_one(&mut group.postgres().await).await.unwrap()
}

async fn assert_all_is_switched(group: &Group) {
    let shown = group.mqsc("QM2", "DISPLAY QLOCAL(DEEP) QDPHIEV QDPLOEV").await;
    assert!(shown.contains("QDPHIEV(DISABLED)") && shown.contains("QDPLOEV(ENABLED)"), "{shown}");
    assert_contains(&group.mqsc("QM2", "DISPLAY CHSTATUS(INBOUND)").await, "STATUS(STOPPED)");
    refused(group.connector("QM2").channel("CLIENTS").connect().await.map(drop), 2537);
}

#[tokio::test]
async fn a_switch_changes_no_definition_and_outlasts_a_restart_and_a_restore() {
    let mut group = Group::builder().members(2).start().await;
    group.mqsc("QM1", DEFINITIONS).await;
    let mut queue = Queue::open(&group, "QM1", "DEEP").await;
    let (version, definitions_version) = versions(&group).await;

    queue.put("raises Queue Depth High").await.unwrap();
    let raised = Get::new().wait(TIMEOUT);
    let mut events = Queue::open(&group, "QM1", "SYSTEM.ADMIN.PERFM.EVENT").await;
    events.get(raised).await.unwrap();
    group.mqsc("QM1", "STOP CHANNEL(CLIENTS)\nSTOP CHANNEL(INBOUND)").await;
    assert_all_is_switched(&group).await;
    assert_eq!(versions(&group).await, (version + 3, definitions_version));

    drop((queue, events));
    group.qsg(["backup", "copy"]).ok().await;
    group.stop().await;
    group.start_again().await;
    assert_all_is_switched(&group).await;
    assert_all_is_switched(&Group::builder().members(2).made_by("restore", &group.path("copy")).start().await).await;
}

#[tokio::test]
async fn a_command_takes_a_queues_events_as_they_are_switched() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", DEFINITIONS).await;
    let mut events = Queue::open(&group, "QM1", "SYSTEM.ADMIN.PERFM.EVENT").await;
    let mut raise = async || {
        let mut queue = Queue::open(&group, "QM1", "DEEP").await;
        queue.put("raises Queue Depth High").await.unwrap();
        events.get(Get::new().wait(TIMEOUT)).await.unwrap();
    };
    raise().await;
    assert_contains(&group.qsg(["dump"]).ok().await, "QDPLOEV(ENABLED)");
    group.mqsc("QM1", "DEFINE QLOCAL(TWIN) LIKE(DEEP)\nALTER QLOCAL(DEEP) DESCR('altered')").await;
    for name in ["DEEP", "TWIN"] {
        assert_contains(&group.mqsc("QM1", &format!("DISPLAY QLOCAL({name}) QDPHIEV")).await, "QDPHIEV(DISABLED)");
    }
    group.mqsc("QM1", "ALTER QLOCAL(DEEP) QDPHIEV(ENABLED)").await;
    raise().await;
}

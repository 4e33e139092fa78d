//! Storage classes, page sets and buffer pools.

use qclient::{BodyLocation, Get, Md};

use crate::harness::{Group, Qsg, assert_contains, eventually};
use crate::mqi::queue::{Queue, patterned, persistent, refused};

const POLICY: &str = "[[structure]]\nname = 'QSG1CSQPAGESET02'\nsize = '1M'\nsmds_size = '512K'";

/// The words of the first row after `heading` that starts with `number`.
async fn usage(group: &Group, heading: &str, number: &str) -> Vec<String> {
    let report = group.mqsc("QM2", "DISPLAY USAGE").await;
    let rows = report.split_once(heading).unwrap().1.lines().map(|line| line.split_whitespace().map(String::from));
    let mut rows =
        rows.map(|words| words.skip_while(|word| word.starts_with("CSQ") || word == "QM2").collect::<Vec<_>>());
    rows.find(|row| row.first().is_some_and(|first| first == number)).unwrap_or_else(|| panic!("{report}"))
}

/// A group whose QM2 has the queue RUNAWAY on a small page set, and CALM on the default one.
async fn with_small_page_set() -> Group {
    let group = Group::builder().members(2).config(POLICY).start().await;
    let script = "DEFINE BUFFPOOL(7) BUFFERS(100)
        DEFINE PSID(2) BUFFPOOL(7) EXPAND(NONE)
        DEFINE STGCLASS(SMALL) PSID(2) QSGDISP(QMGR)
        DEFINE QLOCAL(RUNAWAY) STGCLASS(SMALL) QSGDISP(QMGR)
        DEFINE QLOCAL(CALM) QSGDISP(QMGR)";
    group.mqsc("QM2", script).await;
    group
}

/// Like [`with_small_page_set`], with 15 messages on RUNAWAY, some of them on disk, and one on CALM.
async fn with_messages() -> Group {
    let group = with_small_page_set().await;
    for (name, count) in [("RUNAWAY", 15), ("CALM", 1)] {
        let mut queue = Queue::open(&group, "QM2", name).await;
        for _ in 0..count {
            queue.put_md(persistent(), patterned(1, 50_000)).await.unwrap();
        }
        queue.disconnect().await;
    }
    group
}

#[tokio::test]
async fn a_runaway_queue_fills_only_its_own_page_set() {
    let group = with_small_page_set().await;
    assert_contains(&group.mqsc("QM2", "DISPLAY QLOCAL(RUNAWAY) PSID").await, "PSID(2)");
    let (mut runaway, body) = (Queue::open(&group, "QM2", "RUNAWAY").await, patterned(1, 50_000));

    // One takes 50,688 bytes in memory, or 50,768 with its body on disk: 8 fit 100 buffers, and 20 fit 1M.
    for number in 0..20 {
        runaway.put_md(if number < 15 { persistent() } else { Md::default() }, body.clone()).await.unwrap();
    }
    refused(runaway.put(body.clone()).await, 2192);
    assert_contains(&group.logged("page set 2").await, "biggest queue is RUNAWAY");
    let in_memory = |message: &&qclient::Message| message.token.location() == BodyLocation::Structure;
    assert_eq!(runaway.all(Get::new().browse()).await.iter().filter(in_memory).count(), 8);
    assert_eq!(usage(&group, "Page set usage", "2").await[..8], ["2", "7", "256", "8", "186", "62", "NONE", "0"]);
    assert_eq!(usage(&group, "Buffer pool attributes", "7").await[..4], ["7", "100", "0", "0"]);
    let mut calm = Queue::open(&group, "QM2", "CALM").await;
    calm.put_md(persistent(), body.clone()).await.unwrap();
    calm.disconnect().await;

    group.mqsc("QM2", "ALTER PSID(2) EXPAND(SYSTEM)").await;
    for _ in 0..10 {
        runaway.put(body.clone()).await.unwrap();
    }
    refused(runaway.put(body.clone()).await, 2192);
}

#[tokio::test]
async fn no_command_strands_messages() {
    let group = &with_messages().await;
    for command in [
        "ALTER STGCLASS(SMALL) PSID(3)",
        "DEFINE STGCLASS(SMALL) PSID(3) QSGDISP(QMGR) REPLACE",
        "DELETE STGCLASS(SMALL)",
        "ALTER QLOCAL(RUNAWAY) STGCLASS(DEFAULT)",
        "ALTER STGCLASS(DEFAULT) PSID(2)",
        "DELETE PSID(2)",
        "DELETE BUFFPOOL(7)",
    ] {
        assert!(!group.try_mqsc("QM2", command).await.succeeded(), "{command}");
    }
    group.mqsc("QM2", "DEFINE STGCLASS(MOVING) PSID(3)\nDEFINE QLOCAL(EMPTY) STGCLASS(MOVING) QSGDISP(QMGR)").await;
    Queue::open(group, "QM2", "EMPTY").await.disconnect().await;
    group.mqsc("QM2", "ALTER STGCLASS(MOVING) PSID(99)").await;
    let mut moved = Queue::open(group, "QM2", "EMPTY").await;
    moved.put_md(persistent(), "moved").await.unwrap();
    moved.disconnect().await;
    assert_eq!(usage(group, "Page set usage", "99").await[4], "1");
}

#[tokio::test]
async fn a_backup_covers_every_page_set() {
    let group = with_messages().await;
    assert_contains(&group.qsg(["backup", "copy"]).ok().await, "16 messages");
    let (elsewhere, copy) = (tempfile::tempdir().unwrap(), group.path("copy"));
    let qsg = |arguments: &[&str]| Qsg::new(elsewhere.path(), arguments);
    let restored = qsg(&["restore", copy.to_str().unwrap(), "--port", "0", "--members", "2"]).spawn();
    restored.ready().await;
    assert_contains(&qsg(&["browse", "RUNAWAY", "QM2"]).ok().await, "15 messages on RUNAWAY");
    assert_contains(&qsg(&["browse", "CALM", "QM2"]).ok().await, "1 message on CALM");
}

#[tokio::test]
async fn a_removal_covers_every_page_set() {
    let group = &with_messages().await;
    group.qsg(["stop", "QM2"]).ok().await;
    let removed = group.qsg(["member", "remove", "QM2", "--move-to", "QM1"]).ok().await;
    for expected in ["CALM: 1 moved", "RUNAWAY: 15 moved"] {
        assert_contains(&removed, expected);
    }
    let mut heir = Queue::open(group, "QM1", "RUNAWAY").await;
    let got = heir.all(Get::new()).await;
    assert!(got.len() == 15 && got.iter().all(|message| message.body == patterned(1, 50_000)));
    let files = || crate::failures::files(&group.config.data.join("smds"));
    eventually("its data sets go", async || files().is_empty()).await;
}

#[tokio::test]
async fn a_strict_group_needs_its_storage_defined() {
    let group = Group::builder().members(1).strict().start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(Q) STGCLASS(LATER)").await;
    let put = async || {
        let mut connection = group.connect("QM1").await;
        connection.put1("Q", Md::default(), qclient::PutOptions::NO_SYNCPOINT, "").await
    };
    refused(put().await, 2105);
    group.mqsc("QM1", "DEFINE STGCLASS(LATER) PSID(9)").await;
    refused(put().await, 2193);
    group.mqsc("QM1", "DEFINE PSID(9)").await;
    put().await.unwrap();
}

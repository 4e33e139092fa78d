//! What an operator sees of prepared transactions, and can do about them.

use qclient::{Get, XaCode};
use serde_json::Value;

use super::{fill, in_doubt, moving, prepare, putting, returned, shown};
use crate::harness::{Group, assert_contains};
use crate::mqi::queue::Queue;

async fn start() -> Group {
    let group = Group::builder().members(2).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(FROM)\nDEFINE QLOCAL(TO)").await;
    group
}

#[tokio::test]
async fn the_logs_tell_what_took_effect() {
    let group = &start().await;
    let mut from = Queue::open(group, "QM1", "FROM").await;
    fill(&mut from, "moved returned pending").await;
    let (moved, returned) = (moving(&mut from, "a", 1, "TO").await, moving(&mut from, "b", 1, "TO").await);
    let pending = moving(&mut from, "c", 1, "TO").await;
    for id in [&moved, &returned, &pending] {
        prepare(&mut from.connection, id).await;
    }
    let mut manager = group.connect("QM2").await;
    manager.xa_commit(&moved).await.unwrap();
    manager.xa_rollback(&returned).await.unwrap();

    let units: Vec<Value> = serde_json::from_str(&group.qsg(["log", "print", "--json"]).ok().await).unwrap();
    let summary = |unit: &Value| {
        let kinds = ["puts", "gets", "prepared_puts", "prepared_gets", "discarded_puts", "returned_gets"];
        let lines = kinds.iter().flat_map(|kind| {
            unit[kind].as_array().into_iter().flatten().map(move |line| format!(" {kind} {}", line["queue"]))
        });
        format!("{}{}", unit["transaction"]["step"], lines.collect::<String>()).replace('"', "")
    };
    let prepared = "prepare prepared_puts TO prepared_gets FROM";
    let expected =
        [prepared, prepared, prepared, "commit puts TO gets FROM", "rollback discarded_puts TO returned_gets FROM"];
    assert_eq!(units[1..].iter().map(summary).collect::<Vec<_>>(), expected);
    assert_contains(
        &group.qsg(["log", "print"]).ok().await,
        &format!("rollback of XID {returned}\n  RETURNED GET FROM"),
    );

    let extracted = async |options: &[&str]| {
        group.qsg([&["log", "extract", "--to-queue", "DEV.QUEUE.1"], options].concat()).ok().await;
        Queue::open(group, "QM1", "DEV.QUEUE.1").await.drain().await
    };
    assert_eq!(extracted(&["--queue", "TO"]).await, "moved");
    assert_eq!(extracted(&["--queue", "FROM"]).await, "moved returned pending");
    assert_eq!(extracted(&["--queue", "FROM", "--not-got"]).await, "returned pending");
    from.get(Get::new()).await.unwrap();
    manager.xa_commit(&pending).await.unwrap();
    assert_eq!(extracted(&["--queue", "FROM", "--not-got"]).await, "");
    assert_eq!(Queue::open(group, "QM2", "TO").await.drain().await, "moved pending");
}

#[tokio::test]
async fn resolving_by_hand() {
    let group = &start().await;
    let (mut one, mut other) = (Queue::open(group, "QM1", "TO").await, Queue::open(group, "QM2", "TO").await);
    let (kept, undone) = (putting(&mut one, "kept").await, putting(&mut one, "undone").await);
    let elsewhere = putting(&mut other, "elsewhere").await;
    for id in [&kept, &undone, &elsewhere] {
        prepare(&mut other.connection, id).await;
    }
    let listed = async |state: &str| {
        let command = format!("DISPLAY CONN(*) ALL WHERE(UOWSTATE EQ {state}) CMDSCOPE(*)");
        group.try_mqsc("QM2", &command).await.objects()
    };
    let rows = listed("UNRESOLVED").await;
    assert_eq!(rows.len(), 3);
    let row = rows.iter().find(|row| row.text("EXTURID").unwrap().contains("XA_GTRID[6B657074]")).unwrap();
    let nid = row.text("NID").unwrap();
    assert_contains(&group.qsg(["status"]).ok().await, nid);

    for wrong in [format!("(QM2CHIN) NID({nid})"), format!("(*) NID({nid}, QM1.00)"), "(*) NID(*) QMNAME(QM9)".into()] {
        let reply = group.try_mqsc("QM2", &format!("RESOLVE INDOUBT{wrong} ACTION(COMMIT)")).await;
        assert!(!reply.succeeded() && reply.to_string().contains("is no transaction"), "{reply}");
    }
    let script = format!("RESOLVE INDOUBT(QM1CHIN) ACTION(COMMIT) NID({nid})\nRES IND(QM1) ACTION(BACKOUT) NID(*)");
    group.mqsc("QM2", &script).await;
    assert_eq!(shown(group, "QM1", "TO").await, "kept");
    assert_eq!([listed("UNRESOLVED").await.len(), listed("HEURCOM").await.len(), listed("HEURRB").await.len()], [1; 3]);

    // The transaction manager is told, whatever it had decided and whatever has failed since.
    redis::cmd("FLUSHALL").exec_async(&mut group.redis().await).await.unwrap();
    let manager = &mut one.connection;
    returned(manager.xa_rollback(&kept).await, XaCode::HEURISTIC_COMMIT);
    returned(manager.xa_commit(&undone).await, XaCode::HEURISTIC_ROLLBACK);
    assert_eq!(in_doubt(manager).await, ["elsewhere", "kept", "undone"]);
    manager.xa_forget(&kept).await.unwrap();
    group.mqsc("QM1", "RESOLVE INDOUBT(*) ACTION(FORGET) NID(*)").await;
    returned(manager.xa_forget(&undone).await, XaCode::UNKNOWN_XID);
    manager.xa_commit(&elsewhere).await.unwrap();
    assert_eq!(other.drain().await, "kept elsewhere");
}

#[tokio::test]
async fn messages_whose_transactions_are_lost() {
    let group = &start().await;
    let mut from = Queue::open(group, "QM1", "FROM").await;
    fill(&mut from, "lost known").await;
    let lost = moving(&mut from, "lost", 1, "TO").await;
    prepare(&mut from.connection, &lost).await;
    // To whoever looks for the header, this is as good as a purge of its structure.
    let mut redis = group.redis().await;
    let index: Vec<String> = redis::cmd("KEYS").arg("*:branches").query_async(&mut redis).await.unwrap();
    redis::cmd("DEL").arg(index).exec_async(&mut redis).await.unwrap();
    let known = moving(&mut from, "known", 1, "TO").await;
    prepare(&mut from.connection, &known).await;

    assert_contains(&group.mqsc("QM2", "RESOLVE INDOUBT(*) ACTION(COMMIT) NID(LOST)").await, "2 in-doubt messages");
    from.connection.xa_rollback(&known).await.unwrap();
    assert_eq!([from.drain().await, shown(group, "QM2", "TO").await], ["known", "lost"]);
}

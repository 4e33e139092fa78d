//! This release in a group with a later or an earlier one, whose part the test plays.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::harness::{Group, Process, assert_contains, eventually_some};

/// All that a later release may do to the database at one format level.
const ADDITIONS: [&str; 3] = [
    "SET search_path = qsg",
    // A table at a time, so that no member's statement deadlocks with it.
    "DO $$ DECLARE name text; BEGIN
         FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'qsg' AND tablename <> '_sqlx_migrations' LOOP
             EXECUTE format('ALTER TABLE %I ADD later bigint NOT NULL DEFAULT 0', name);
             COMMIT;
         END LOOP;
     END $$",
    "UPDATE catalog SET version = version + 1, definitions_version = version + 1, last_id = last_id + 1;
     INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0);
     INSERT INTO timeline (kind, subject) VALUES ('later_kind', 'QM1');
     INSERT INTO objects SELECT last_id, version, 'later', 'X', 'GROUP', NULL, '{}', now(), now() FROM catalog;
     UPDATE objects SET attributes = attributes || jsonb_build_object('LATER', 5), version = catalog.version
     FROM catalog WHERE name = 'DEV.QUEUE.1'",
];

#[tokio::test]
async fn a_member_serves_beside_a_later_release_until_the_format_level_rises() {
    let group = Group::builder().members(2).start().await;
    let mut postgres = group.postgres().await;
    group.qsg(["put", "DEV.QUEUE.1", "QM1", "--persistent"]).stdin("before").ok().await;
    for statement in ADDITIONS {
        sqlx::raw_sql(statement).execute(&mut postgres).await.unwrap();
    }

    group.mqsc("QM1", "ALTER QLOCAL(DEV.QUEUE.1) MAXDEPTH(9)\nDISPLAY CONN(*) CMDSCOPE(QM2)").await;
    let later = "SELECT count(*) FROM objects WHERE attributes ? 'LATER' OR kind = 'later'";
    assert_eq!(sqlx::query_scalar::<_, i64>(later).fetch_one(&mut postgres).await.unwrap(), 2);
    group.kill("QM2").await;
    group.kill(Process::Redis).await;
    group.serving("QM2").await;
    assert_eq!(group.qsg(["get", "DEV.QUEUE.1", "QM2"]).ok().await, "before\n");
    let db2 = db2shim::Db2::connect(&qstore::database(&group.config).unwrap()).await.unwrap();
    assert!(!db2.timeline(100).await.unwrap().is_empty());
    let listed = group.qsg(["member", "list"]).ok().await;
    assert!(listed.lines().any(|line| line.split_whitespace().eq(["QM2", "yes", db2shim::RELEASE, "2"])), "{listed}");

    let relay = r#"INSERT INTO relayed (epoch, request)
        SELECT id, '{"format": 2}' FROM epochs WHERE member = 'QM1' AND state = 'live'"#;
    sqlx::query(relay).execute(&mut postgres).await.unwrap();
    let answer = eventually_some("QM1 answers", async || {
        let answer = sqlx::query_scalar::<_, Value>("SELECT answer FROM relayed WHERE answer IS NOT NULL");
        answer.fetch_optional(&mut postgres).await.unwrap()
    });
    assert_contains(&answer.await.to_string(), "the relayed command has format version 2");

    group.qsg(["stop", "QM2"]).ok().await;
    let raise = "UPDATE group_record SET format_level = 3, oldest_release = '9.0.0'";
    sqlx::query(raise).execute(&mut postgres).await.unwrap();
    let refusal = "format level 3, which needs release 9.0.0";
    for command in [["start", "QM2"], ["backup", "copy"], ["user", "list"]] {
        assert_contains(&group.qsg(command).fails().await, refusal);
    }
    // A member that was paused while the level rose is connected already, and meets it as it rejoins.
    assert_contains(&db2.register("QM2", db2shim::Claim::default()).await.err().unwrap().to_string(), refusal);
}

#[tokio::test]
async fn the_first_member_raises_the_level_once_no_older_one_runs() {
    let group = Group::builder().members(2).start().await;
    group.qsg(["put", "DEV.QUEUE.1", "QM1", "--persistent"]).stdin("before").ok().await;
    group.qsg(["stop", "QM2"]).ok().await;
    let (mut postgres, level) = (group.postgres().await, "SELECT format_level FROM qsg.group_record");
    let lower = "UPDATE qsg.group_record SET format_level = 1, oldest_release = '0.1.0'";
    sqlx::query(lower).execute(&mut postgres).await.unwrap();

    assert_contains(&group.qsg(["start", "QM2"]).fails().await, "an older release is running as QM1");
    assert_contains(&group.qsg(["user", "list"]).fails().await, "format level 1, until every member has stopped");
    assert_eq!(sqlx::query_scalar::<_, i64>(level).fetch_one(&mut postgres).await.unwrap(), 1);

    group.kill("QM1").await;
    group.serving("QM1").await;
    assert_eq!(sqlx::query_scalar::<_, i64>(level).fetch_one(&mut postgres).await.unwrap(), 2);
    assert_eq!(group.qsg(["get", "DEV.QUEUE.1", "QM1"]).ok().await, "before\n");
}

/// Postgres refuses a prepared statement whose result has gained a column.
#[test]
fn no_statement_reads_every_column_of_a_table() {
    let texts = |directory: &str| {
        let files = crate::failures::files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(directory));
        files.into_iter().map(|(path, _)| fs::read_to_string(path).unwrap()).collect::<String>()
    };
    let (schema, code) = (texts("migrations"), texts("db2shim/src"));
    for table in schema.split(" TABLE ").skip(1).filter_map(|rest| rest.split_whitespace().next()) {
        assert!(!code.contains(&format!("SELECT * FROM {table}")), "name the columns of {table}");
    }
}

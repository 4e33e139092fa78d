//! Backups run by themselves, keep the disk from filling, and are what a rebuild starts from.

use qclient::{Get, PutOptions};

use super::redis::flush;
use super::{QUEUE, files, next, put_persistent, size};
use crate::harness::{Group, eventually};
use crate::mqi::queue::{Queue, patterned, persistent};

const MB: u64 = 1 << 20;

async fn pass_through(queue: &mut Queue, megabytes: u64) {
    let body = patterned(4, 4 << 20);
    for _ in 0..megabytes / 4 {
        queue.put_md(persistent(), body.clone()).await.unwrap();
        queue.get(Get::new()).await.unwrap();
    }
}

/// The bytes of log that some recovery may still need, and how many backups each structure has had at least.
async fn needed_and_backups(group: &Group) -> (u64, i64) {
    let query = "SELECT (SELECT sum(forced - floor)::bigint FROM qsg.epochs), (SELECT min(backup) FROM qsg.structures)";
    let (needed, backups): (i64, i64) = sqlx::query_as(query).fetch_one(&mut group.postgres().await).await.unwrap();
    (needed as u64, backups)
}

#[tokio::test]
async fn endless_traffic_leaves_bounded_files_and_old_messages_still_come_back() {
    let group = Group::builder().members(2).start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(IDLE)\nDEFINE QLOCAL(OLD) CFSTRUCT(IDLE)").await;
    let (mut old, large) = (Queue::open(&group, "QM2", "OLD").await, patterned(5, 2 << 20));
    put_persistent(&mut old, "locked small").await;
    old.put_md(persistent(), large.clone()).await.unwrap();
    assert_eq!(old.body(Get::new().syncpoint()).await, "locked");
    let mut busy = Queue::open(&group, "QM1", QUEUE).await;

    for _ in 0..10 {
        pass_through(&mut busy, 100).await;
        let on_disk = || group.config.log_copies.iter().map(|copy| size(copy)).max().unwrap();
        let is_trimmed = async || matches!(needed_and_backups(&group).await, (needed, 2..) if needed < 80 * MB);
        // What recovery needs, the archives that are retained, and part of a file at either end.
        let most = (80 + 64 + 2 * 16) * MB;
        eventually("the logs are trimmed", async || is_trimmed().await && on_disk() < most).await;
    }
    let backups = group.config.data.join("backups");
    eventually("two backups of each structure are kept", async || files(&backups).len() == 4).await;

    // With the newer backups spoilt, the older ones and the logs must do.
    let newest = "SELECT format('s%s-b%s-', id, backup) FROM qsg.structures";
    let newest: Vec<String> = sqlx::query_scalar(newest).fetch_all(&mut group.postgres().await).await.unwrap();
    for (path, _) in
        files(&backups).iter().filter(|(path, _)| newest.iter().any(|name| path.to_str().unwrap().contains(name)))
    {
        std::fs::write(path, "spoilt").unwrap();
    }
    flush(&group).await;
    let messages = Queue::open(&group, "QM1", "OLD").await.all(Get::new()).await;
    assert!(messages.iter().map(|message| &message.body[..]).eq([&b"locked"[..], b"small", &large]));
    assert_eq!(busy.depth().await, 0);
}

#[tokio::test]
async fn an_idle_structure_does_not_hold_the_chunks_of_a_unit_that_has_committed() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(IDLE)\nDEFINE QLOCAL(OLD) CFSTRUCT(IDLE)").await;
    put_persistent(&mut Queue::open(&group, "QM1", "OLD").await, "old").await;
    let mut busy = Queue::open(&group, "QM1", QUEUE).await;
    busy.try_put(persistent(), PutOptions::SYNCPOINT, patterned(7, 4 << 20)).await.unwrap();
    eventually("each structure's watermark has passed the chunks", async || {
        group.mqsc("QM1", "BACKUP CFSTRUCT(*)").await;
        let least = "SELECT min(value::bigint) FROM qsg.backups, jsonb_each_text(watermarks::jsonb)";
        sqlx::query_scalar::<_, i64>(least).fetch_one(&mut group.postgres().await).await.unwrap() > 4 << 20
    })
    .await;
    busy.commit().await;
    eventually("the log is trimmed", async || {
        group.mqsc("QM1", "BACKUP CFSTRUCT(*)").await;
        needed_and_backups(&group).await.0 < MB
    })
    .await;
}

#[tokio::test]
async fn the_chunks_of_a_unit_that_outlives_backups_are_kept() {
    let group = Group::builder().members(1).start().await;
    let (mut slow, large) = (Queue::open(&group, "QM1", "DEV.QUEUE.2").await, patterned(6, 3 << 20));
    slow.try_put(persistent(), PutOptions::SYNCPOINT, large.clone()).await.unwrap();
    let mut busy = Queue::open(&group, "QM1", QUEUE).await;
    for backups in [2, 4] {
        eventually("backups are taken", async || {
            pass_through(&mut busy, 20).await;
            needed_and_backups(&group).await.1 >= backups
        })
        .await;
    }
    slow.commit().await;

    flush(&group).await;
    assert!(slow.body(Get::new()).await == large);
}

#[tokio::test]
async fn a_member_that_is_recovered_as_a_backup_begins_has_nothing_repeated() {
    let group = Group::builder().config("recovery.hung_after = '60s'").start().await;
    let (mut putter, mut getter) = (Queue::open(&group, "QM2", QUEUE).await, Queue::open(&group, "QM3", QUEUE).await);
    put_persistent(&mut putter, "consumed held").await;
    assert_eq!(getter.body(Get::new()).await, "consumed");
    assert_eq!(putter.body(Get::new().syncpoint()).await, "held");
    // With an ended epoch to see to, the backup makes another call before the one that reads the watermarks.
    group.kill("QM3").await;
    group.serving("QM3").await;
    let (mut peer, mut redis) = (Queue::open(&group, "QM3", QUEUE).await, group.redis().await);

    redis::cmd("CLIENT").arg(&["PAUSE", "60000", "WRITE"]).exec_async(&mut redis).await.unwrap();
    let recover_the_putter = async {
        // These need no Redis, and outlast the backup's look at the epochs.
        group.mqsc("QM1", "DEFINE QALIAS(A)\nDEFINE QALIAS(B)").await;
        group.up.pid.freeze();
        group.pause("QM1");
        redis::cmd("CLIENT").arg("UNPAUSE").exec_async(&mut redis).await.unwrap();
        group.kill("QM2").await;
        assert_eq!(next(&mut peer).await.0, "held");
        group.resume("QM1");
    };
    tokio::join!(group.mqsc("QM1", "BACKUP CFSTRUCT(*)"), recover_the_putter);

    flush(&group).await;
    assert_eq!(peer.drain().await, "");
}

#[tokio::test]
async fn a_rebuild_replaces_a_backup_that_it_had_to_pass_over() {
    let group = Group::builder().members(1).start().await;
    let mut queue = Queue::open(&group, "QM1", QUEUE).await;
    put_persistent(&mut queue, "kept").await;
    group.mqsc("QM1", "BACKUP CFSTRUCT(*)\nBACKUP CFSTRUCT(*)").await;
    let kept = || files(&group.config.data.join("backups")).into_iter().map(|(path, _)| path);

    // The second round needs the backup before the newest to be a new one too.
    for newest in [2, 4] {
        let damaged = kept().find(|path| path.to_str().unwrap().contains(&format!("-b{newest}-e"))).unwrap();
        std::fs::write(&damaged, "spoilt").unwrap();
        flush(&group).await;
        eventually("the damaged backup has gone", async || !damaged.exists()).await;
    }
    assert_eq!(queue.drain().await, "kept");
}

//! What one member shows of a unit of work that runs through another, however its calls were batched.

use qclient::{Get, Md, PutOptions, Reason};
use tempfile::TempDir;

use crate::harness::{Group, TIMEOUT, assert_contains};
use crate::mqi::queue::{Queue, persistent, refused};

const QUEUE: &str = "DEV.QUEUE.1";

async fn through_both(group: &Group, name: &str) -> (Queue, Queue) {
    (Queue::open(group, "QM1", name).await, Queue::open(group, "QM2", name).await)
}

#[tokio::test]
async fn a_put_whose_commit_has_returned_is_got_at_once_through_another_member() {
    let group = Group::builder().members(2).start().await;
    let (mut putter, mut getter) = through_both(&group, QUEUE).await;
    for md in [persistent(), Md::default()].iter().cycle().take(50) {
        putter.put_md(md.clone(), "alone").await.unwrap();
        assert_eq!(getter.drain().await, "alone");

        putter.try_put(md.clone(), PutOptions::SYNCPOINT, "in a unit").await.unwrap();
        putter.commit().await;
        assert_eq!(getter.drain().await, "in a unit");

        putter.connection.put_and_commit(&putter.handle, [(md.clone(), "pipelined")]).await.unwrap();
        assert_eq!(getter.drain().await, "pipelined");
        std::mem::swap(&mut putter, &mut getter);
    }
}

#[tokio::test]
async fn an_open_unit_shows_in_curdepth_and_uncom_through_another_member() {
    let group = Group::builder().members(2).start().await;
    let (mut queue, mut other) = through_both(&group, QUEUE).await;
    let status = async || group.mqsc("QM2", &format!("DISPLAY QSTATUS({QUEUE}) CURDEPTH UNCOM")).await;
    for md in [persistent(), Md::default()] {
        queue.try_put(md, PutOptions::SYNCPOINT, "open").await.unwrap();
        assert_contains(&status().await, "CURDEPTH(1) UNCOM(YES)");
        refused(other.get(Get::new()).await, 2033);
        queue.commit().await;
        assert_contains(&status().await, "CURDEPTH(1) UNCOM(NO)");

        queue.get(Get::new().syncpoint()).await.unwrap();
        assert_contains(&status().await, "CURDEPTH(0) UNCOM(YES)");
        queue.commit().await;
        assert_contains(&status().await, "CURDEPTH(0) UNCOM(NO)");
    }
}

#[tokio::test]
async fn units_that_race_through_two_members_fill_a_structure_exactly() {
    // It has room for 200 empty messages.
    let policy = "[[structure]]\nname = 'QSG1SMALL'\nsize = '150K'";
    let group = Group::builder().strict().members(2).config(policy).start().await;
    let definitions = "DEFINE CFSTRUCT(SMALL) CFLEVEL(4) RECOVER(YES)
        DEFINE QLOCAL(SMALL) QSGDISP(SHARED) CFSTRUCT(SMALL) SHARE";
    group.mqsc("QM1", definitions).await;
    let (mut one, mut other) = through_both(&group, "SMALL").await;
    let fill = async |queue: &mut Queue| {
        let mut count = 0;
        for unit in [7, 1] {
            let refusal = loop {
                match queue.connection.put_and_commit(&queue.handle, vec![(persistent(), ""); unit]).await {
                    Ok(()) => count += unit,
                    Err(refusal) => break refusal,
                }
            };
            assert_eq!(refusal.reason(), Reason::STORAGE_MEDIUM_FULL);
        }
        count
    };
    let (first, second) = tokio::join!(fill(&mut one), fill(&mut other));
    assert_eq!((first + second, other.depth().await), (200, 200));
}

#[tokio::test]
async fn a_waiting_get_never_sees_a_put_whose_record_was_not_written() {
    let points = TempDir::new().unwrap();
    let group = Group::builder().members(2).env("QSG_CRASH_POINTS", points.path().to_str().unwrap()).start().await;
    let (mut doomed, mut getter) = through_both(&group, QUEUE).await;
    let mut survivor = Queue::open(&group, "QM2", QUEUE).await;
    let puts = async {
        std::fs::write(points.path().join("commit.appended"), "").unwrap();
        doomed.connection.put_and_commit(&doomed.handle, [(persistent(), "lost")]).await.unwrap_err();
        survivor.put("later").await.unwrap();
    };
    let (body, ()) = tokio::join!(getter.body(Get::new().wait(TIMEOUT)), puts);
    assert_eq!(body, "later");
}

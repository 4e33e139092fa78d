//! One queue's backlog stops neither the other queues of its structure nor its own consumers.

use qclient::{Get, Md, PutOptions};

use crate::harness::{Builder, Group, assert_contains};
use crate::mqi::queue::{Queue, refused};
use crate::structures::fill;

/// Room for 200 empty messages.
const POLICY: &str = "[[structure]]\nname = 'QSG1SMALL'\nsize = '150K'";

async fn with_queues(builder: Builder, names: &[&str]) -> (Group, Vec<Queue>) {
    let (group, mut queues) = (builder.members(1).config(POLICY).start().await, Vec::new());
    group.mqsc("QM1", "DEFINE CFSTRUCT(SMALL) CFLEVEL(4) RECOVER(YES)").await;
    for name in names {
        group.mqsc("QM1", &format!("DEFINE QLOCAL({name}) QSGDISP(SHARED) CFSTRUCT(SMALL) DEFPSIST(YES)")).await;
        queues.push(Queue::open(&group, "QM1", name).await);
    }
    (group, queues)
}

#[tokio::test]
async fn a_greedy_queue_leaves_room_and_a_full_structure_can_be_drained_by_units_that_reply() {
    let (group, mut queues) = with_queues(Group::builder(), &["HOG", "OTHER", "REPLIES", "DEAD"]).await;
    let [hog, other, replies, dead] = &mut queues[..] else { unreachable!() };
    assert_eq!(fill(hog, 0).await, 190);
    refused(hog.connection.put_and_commit(&hog.handle, vec![(Md::default(), ""); 2]).await, 2192);
    let warning = group.logged("% full").await;
    assert_contains(&warning, "biggest queue is HOG");
    assert_contains(&warning, "ALTER CFSTRUCT(SMALL) SIZE(300K)");
    assert_eq!([fill(other, 0).await, fill(replies, 0).await, fill(dead, 0).await], [8, 1, 1]);

    let reply = async |hog: &mut Queue| hog.connection.put1("REPLIES", Md::default(), PutOptions::SYNCPOINT, "").await;
    for _ in 0..3 {
        refused(reply(hog).await, 2192);
        hog.get(Get::new().syncpoint()).await.unwrap();
        reply(hog).await.unwrap();
        refused(reply(hog).await, 2192);
        hog.commit().await;
    }
    assert_eq!([hog.depth().await, replies.depth().await], [187, 4]);

    for queue in queues {
        queue.disconnect().await;
    }
    group.mqsc("QM1", "MOVE QLOCAL(HOG) TOQLOCAL(OTHER) TYPE(ADD)\nALTER CFSTRUCT(SMALL) SIZE(300K)").await;
    group.logged("structure SMALL has room again").await;
    assert_eq!(fill(&mut Queue::open(&group, "QM1", "OTHER").await, 0).await, (400 - 5) * 95 / 100 - 195);
}

#[tokio::test]
async fn in_a_strict_group_one_queue_fills_the_structure_as_on_z_os() {
    let (group, mut queues) = with_queues(Group::builder().strict(), &["HOG"]).await;
    let hog = &mut queues[0];
    assert_eq!(fill(hog, 0).await, 200);
    hog.get(Get::new().syncpoint()).await.unwrap();
    refused(hog.put_in_unit("").await, 2192);
    let warning = group.logged("% full").await;
    let command = warning.split("give the command ").nth(1).and_then(|rest| rest.split(". ").next()).unwrap();
    group.mqsc("QM1", command).await;
    hog.put_in_unit("").await.unwrap();
}

//! One queue's backlog takes little of its structure, and stops neither the other queues there nor its own consumers.

use qclient::{BodyLocation, Get, Md, PutOptions};

use crate::harness::{Builder, Group, Process, assert_contains};
use crate::mqi::queue::{Queue, patterned, persistent, refused};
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

/// Puts 68 MB to a queue in a structure of 200 MB, where no offload rule applies yet. Then adds 1,000 messages of 1 KB,
/// and returns the queue and how many bytes of the structure each of those has taken.
async fn put_behind_a_backlog(builder: Builder) -> (Group, Queue, u64) {
    let group = builder.members(1).config("[[structure]]\nname = 'QSG1DEEP'\nsize = '200M'").start().await;
    let definitions = "DEFINE CFSTRUCT(DEEP) CFLEVEL(5) RECOVER(YES) RECAUTO(YES) DSGROUP('QSG1.*.DEEP')
        DEFINE QLOCAL(DEEP) QSGDISP(SHARED) CFSTRUCT(DEEP) INDXTYPE(CORRELID)";
    group.mqsc("QM1", definitions).await;
    let mut queue = Queue::open(&group, "QM1", "DEEP").await;
    let backlog = vec![(Md::default(), patterned(0, 60_000)); 1130];
    queue.connection.put_and_commit(&queue.handle, backlog).await.unwrap();
    let before = used_bytes(&group).await;
    let messages = (0..1000).map(|number| (Md { priority: 9, ..persistent() }, patterned(number, 1024)));
    queue.connection.put_and_commit(&queue.handle, messages).await.unwrap();
    let each = (used_bytes(&group).await - before) / 1000;
    (group, queue, each)
}

async fn used_bytes(group: &Group) -> u64 {
    let address = group.config.members[0].http.unwrap();
    let metrics = ureq::get(format!("http://{address}/metrics")).call().unwrap().body_mut().read_to_string().unwrap();
    let line = metrics.lines().find(|line| line.starts_with("qsg_structure_used_bytes") && line.contains("DEEP"));
    line.unwrap_or_else(|| panic!("{metrics}")).rsplit(' ').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_deep_queue_keeps_its_further_bodies_in_a_data_set() {
    let (group, mut queue, each) = put_behind_a_backlog(Group::builder()).await;
    assert_eq!(each, 464);

    group.kill(Process::Redis).await;
    assert_eq!(queue.depth().await, 1000);
    assert_eq!(used_bytes(&group).await, 464_000);
    let room = ((200 << 20) - 464_000) / 768;
    assert_contains(&group.mqsc("QM1", "DISPLAY CFSTATUS(DEEP)").await, &format!("ENTSMAX({})", 1000 + room));
    let got = queue.all(Get::new().syncpoint()).await;
    assert!(got.iter().map(|message| message.body.clone()).eq((0..1000).map(|number| patterned(number, 1024))));
    assert!(got.iter().all(|message| message.token.location() != BodyLocation::Structure));
    queue.commit().await;

    queue.put_md(persistent(), patterned(0, 1024)).await.unwrap();
    assert_eq!(queue.get(Get::new()).await.unwrap().token.location(), BodyLocation::Structure);
}

#[tokio::test]
async fn a_strict_group_offloads_only_by_its_rules() {
    let (_group, mut queue, each) = put_behind_a_backlog(Group::builder().strict()).await;
    assert_eq!(each, 1792);
    assert_eq!(queue.get(Get::new()).await.unwrap().token.location(), BodyLocation::Structure);
}

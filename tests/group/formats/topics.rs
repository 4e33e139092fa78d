//! The subscriptions and the publications that a fixture holds from level 2, and the SUB objects of level 1.

use qclient::{Connection, Get, Od, OpenOptions, Pmo, PutOptions, Reason, Sd};

use crate::harness::Group;
use crate::mqi::queue::persistent;

const TOPIC: &str = "prices/fruit";
const SUBSCRIPTIONS: [&str; 2] = ["first", "second"];
/// Each publication's body is one byte repeated. A large body is stored once for all its copies.
const BACKED_UP: [(u8, usize); 2] = [(1, 100), (2, 100_000)];
const LOGGED: [(u8, usize); 2] = [(3, 100), (4, 100_000)];

/// Level 1 only recorded a SUB. This makes three out of the default object: a valid one of the group with its copy, and
/// one of QM1 alone that has no topic.
pub const RECORD_SUB_OBJECTS: &str = r#"
    UPDATE qsg.objects SET name = 'VAGUE', disposition = 'QMGR' WHERE kind = 'SUB' AND owner = 'QM1';
    UPDATE qsg.objects SET name = 'RECORDED', attributes = attributes || '{"TOPICSTR": "old/#", "DEST": "DEV.QUEUE.2"}'
        WHERE kind = 'SUB' AND name <> 'VAGUE'"#;

pub async fn recorded_sub_objects_have_come_to_life(admin: &mut Connection) {
    publish(admin, "old/news", PutOptions::empty(), b"new".to_vec()).await;
    let queue = admin.open("DEV.QUEUE.2", OpenOptions::INPUT_SHARED).await.unwrap();
    assert_eq!(admin.get(&queue, Get::new()).await.unwrap().body, "new");
    assert_eq!(admin.get(&queue, Get::new()).await.unwrap_err().reason(), Reason::NO_MSG_AVAILABLE);
    let shown = admin.command("DISPLAY SUB(*) QSGDISP(ALL) CMDSCOPE(*)").await.unwrap().objects();
    assert_eq!(shown.iter().map(|sub| sub.name()).collect::<Vec<_>>(), ["RECORDED", "VAGUE"]);
    assert!(admin.command("DELETE SUB(VAGUE) CMDSCOPE(QM1)").await.unwrap().succeeded());
    admin.subscribe(Sd::topic(TOPIC)).await.unwrap();
}

async fn publish(connection: &mut Connection, topic: &str, options: PutOptions, body: Vec<u8>) {
    let pmo = Pmo { options: options | PutOptions::NO_SYNCPOINT, ..Pmo::default() };
    connection.put1_with(Od::topic(topic), persistent(), pmo, body).await.unwrap();
}

async fn retain(group: &Group, publications: [(u8, usize); 2]) {
    let mut connection = group.connect("QM1").await;
    for (byte, length) in publications {
        publish(&mut connection, TOPIC, PutOptions::RETAIN, vec![byte; length]).await;
    }
    connection.disconnect().await.unwrap();
}

pub async fn make_before_backup(group: &Group) {
    for name in SUBSCRIPTIONS {
        group.mqsc("QM2", &format!("DEFINE SUB('{name}') TOPICSTR('prices/#') DESTCLAS(MANAGED)")).await;
    }
    retain(group, BACKED_UP).await;
}

pub async fn make_after_backup(group: &Group) {
    retain(group, LOGGED).await;
}

pub async fn check(admin: &mut Connection) {
    let all = [BACKED_UP, LOGGED].concat();
    let resumed = SUBSCRIPTIONS.map(|name| (Sd::durable(name, "prices/#"), &all[..]));
    for (sd, expected) in resumed.into_iter().chain([(Sd::topic(TOPIC), &LOGGED[1..])]) {
        let queue = admin.subscribe(sd).await.unwrap().queue;
        for &(byte, length) in expected {
            assert!(admin.get(&queue, Get::new()).await.unwrap().body == vec![byte; length], "publication {byte}");
        }
        assert_eq!(admin.get(&queue, Get::new()).await.unwrap_err().reason(), Reason::NO_MSG_AVAILABLE);
    }
}

//! Depth high, depth low and queue full.

use mqwire::pcf::{self, Value};
use qclient::{Get, Md, Message, PutOptions};

use crate::harness::{Group, TIMEOUT};
use crate::mqi::queue::{Queue, refused};

const EVENTS: &str = "SYSTEM.ADMIN.PERFM.EVENT";

/// An event's reason, then its parameters but for the time.
fn summary(message: &Message) -> String {
    assert_eq!(message.md.format, "MQEVENT");
    let event = pcf::Message::decode(&message.body, message.md.encoding, message.md.ccsid).unwrap();
    assert_eq!((event.header.kind, event.header.command), (7, 45));
    let spell = |parameter: &pcf::Parameter| match &parameter.value {
        _ if parameter.id == 35 => String::new(),
        Value::Text(text) => format!(" {}", text.trim_end()),
        Value::Int(number) => format!(" {}={number}", parameter.id),
        other => panic!("{other:?}"),
    };
    format!("{}{}", event.header.reason.0, event.parameters.iter().map(spell).collect::<String>())
}

async fn switches(group: &Group) -> String {
    let shown = group.try_mqsc("QM2", "DISPLAY QLOCAL(DEEP) ALL").await.to_string();
    ["QDPHIEV", "QDPLOEV", "QDPMAXEV"].into_iter().filter(|name| shown.contains(&format!("{name}(ENABLED)"))).collect()
}

#[tokio::test]
async fn switch_each_other() {
    let group = &Group::builder().members(2).start().await;
    let script = format!(
        "DEFINE QLOCAL(DEEP) MAXDEPTH(5) QDEPTHHI(60) QDEPTHLO(20) QDPHIEV(ENABLED)
         DELETE QLOCAL({EVENTS})
         DEFINE QLOCAL({EVENTS}) QSGDISP(GROUP)"
    );
    group.mqsc("QM1", &script).await;
    let (mut putter, mut getter) = (Queue::open(group, "QM1", "DEEP").await, Queue::open(group, "QM2", "DEEP").await);
    let (mut first, mut second) = (Queue::open(group, "QM1", EVENTS).await, Queue::open(group, "QM2", EVENTS).await);
    putter.put_all(&["1", "2", "3"]).await;
    assert_eq!((first.depth().await, switches(group).await), (0, "QDPHIEV".into()));

    group.mqsc("QM1", "ALTER QMGR PERFMEV(ENABLED)").await;
    group.mqsc("QM2", "ALTER QMGR PERFMEV(ENABLED)").await;
    putter.put("4").await.unwrap();
    let mut events = vec![first.get(Get::new().wait(TIMEOUT)).await.unwrap()];
    assert_eq!(switches(group).await, "QDPLOEVQDPMAXEV");
    putter.put("5").await.unwrap();
    for _ in 0..2 {
        refused(putter.put("6").await, 2053);
    }
    events.push(first.get(Get::new().wait(TIMEOUT)).await.unwrap());
    assert_eq!(switches(group).await, "QDPLOEV");
    for _ in 0..4 {
        getter.get(Get::new()).await.unwrap();
    }
    events.push(first.get(Get::new().wait(TIMEOUT)).await.unwrap());
    assert_eq!(switches(group).await, "QDPHIEVQDPMAXEV");

    let expected = ["2224 QM1 DEEP 36=4 37=4 38=0", "2053 QM1 DEEP 36=5 37=1 38=0", "2225 QM1 DEEP 36=5 37=0 38=4"];
    assert_eq!(events.iter().map(summary).collect::<Vec<_>>(), expected);
    for event in events {
        let copy = second.get(Get::new().wait(TIMEOUT)).await.unwrap();
        assert_eq!((summary(&copy), copy.md.correl_id), (summary(&event).replace("QM1", "QM2"), event.md.correl_id));
    }
    assert_eq!((first.depth().await, second.depth().await), (0, 0));
}

/// An event's reason and queue.
async fn next_event(events: &mut Queue) -> String {
    let event = summary(&events.get(Get::new().wait(TIMEOUT)).await.unwrap());
    event.split(' ').take(3).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn moved_messages_and_command_replies_raise_depth_events() {
    let group = Group::builder().members(1).start().await;
    let script = "ALTER QMGR PERFMEV(ENABLED)
         DEFINE QLOCAL(FROM) MAXDEPTH(10) QDEPTHLO(10) QDPLOEV(ENABLED)
         DEFINE QLOCAL(TO) MAXDEPTH(10) QDEPTHHI(30) QDPHIEV(ENABLED)
         DEFINE QLOCAL(REPLIES) MAXDEPTH(100) QDEPTHHI(1) QDPHIEV(ENABLED)";
    group.mqsc("QM1", script).await;
    let mut events = Queue::open(&group, "QM1", EVENTS).await;
    let mut source = Queue::open(&group, "QM1", "FROM").await;
    source.put_all(&["1", "2", "3"]).await;
    source.disconnect().await;
    group.mqsc("QM1", "MOVE QLOCAL(FROM) TOQLOCAL(TO)").await;
    assert_eq!(next_event(&mut events).await, "2224 QM1 TO");
    assert_eq!(next_event(&mut events).await, "2225 QM1 FROM");

    let request = Md { format: "MQSTR".into(), reply_to_q: "REPLIES".into(), ..Md::default() };
    let mut connection = group.connect("QM1").await;
    connection.put1("SYSTEM.COMMAND.INPUT", request, PutOptions::NO_SYNCPOINT, "DISPLAY QMGR").await.unwrap();
    assert_eq!(next_event(&mut events).await, "2224 QM1 REPLIES");
}

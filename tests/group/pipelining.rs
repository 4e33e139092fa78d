//! `qclient`'s calls that go together, and `qsg bench`, which uses them.

use std::time::Duration;

use mqwire::protocol::{Put, Verb};
use qclient::constants::persistence::{NOT_PERSISTENT, PERSISTENT};
use qclient::{CorrelId, Get, Md, OpenOptions, Pmo, PutOptions, Reason};
use serde_json::Value;

use crate::harness::{Group, TIMEOUT};
use crate::mqi::queue::Queue;
use crate::wire::peer::{CHANNEL, Peer};

const BOTH_WAYS: OpenOptions = OpenOptions::INPUT_SHARED.union(OpenOptions::OUTPUT);

fn messages(persistence: i32, count: usize) -> impl Iterator<Item = (Md, String)> {
    (0..count).map(move |number| (Md { persistence, ..Md::default() }, number.to_string()))
}

#[tokio::test]
async fn a_unit_that_is_sent_at_once_commits_whole_or_not_at_all() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(SMALL) MAXDEPTH(2)").await;
    let mut connection = group.connect("QM1").await;
    let small = connection.open("SMALL", BOTH_WAYS).await.unwrap();
    let source = connection.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    for persistence in [PERSISTENT, NOT_PERSISTENT] {
        let too_many = connection.put_and_commit(&small, messages(persistence, 3)).await;
        assert_eq!(too_many.unwrap_err().reason(), Reason::Q_FULL);
        connection.put_and_commit(&small, messages(persistence, 2)).await.unwrap();
        let one_more = connection.put_and_commit(&small, messages(persistence, 1)).await;
        assert_eq!(one_more.unwrap_err().reason(), Reason::Q_FULL);

        connection.put(&source, Md::default(), PutOptions::NO_SYNCPOINT, "request").await.unwrap();
        connection.get(&source, Get::new().syncpoint()).await.unwrap();
        let reply = connection.put_and_commit(&small, messages(persistence, 1)).await;
        assert_eq!(reply.unwrap_err().reason(), Reason::Q_FULL);
        assert_eq!(connection.get(&source, Get::new()).await.unwrap().md.backout_count, 1);

        assert_eq!(group.qsg(["get", "SMALL"]).ok().await, "0\n1\n");
    }
}

#[tokio::test]
async fn puts_that_go_together_through_several_members_stop_exactly_at_maxdepth() {
    let group = Group::builder().members(2).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(SMALL) MAXDEPTH(100)").await;
    let mut other = Queue::open(&group, "QM2", "SMALL").await;
    let mut peer = Peer::connected(&group, CHANNEL).await;
    let small = peer.open("SMALL").await;
    let together = async {
        for number in 0..150 {
            let pmo = Pmo { options: PutOptions::SYNCPOINT | PutOptions::ASYNC_RESPONSE, ..Pmo::default() };
            let put = Put::new(Md { persistence: NOT_PERSISTENT, ..Md::default() }, pmo, number.to_string().into());
            peer.request(small, Verb::Put(put.into())).await;
        }
        let Verb::Stat(status) = peer.succeed(0, Verb::Stat(Box::default())).await.verb else { unreachable!() };
        assert_eq!((status.successes + status.failures, status.reason), (150, Reason::Q_FULL));
        status.successes
    };
    let one_by_one = async {
        let mut count = 0;
        while other.put_in_unit("other").await.is_ok() {
            count += 1;
        }
        count
    };
    let (together, one_by_one) = tokio::join!(together, one_by_one);
    assert_eq!(together + one_by_one, 100);
    let status = &group.try_mqsc("QM2", "DISPLAY QSTATUS(SMALL) CURDEPTH UNCOM").await.objects()[0];
    assert_eq!((status.int("CURDEPTH"), status.text("UNCOM")), (Some(100), Some("YES")));

    other.back_out().await;
    assert_eq!(other.drain().await, "");
    peer.succeed(0, Verb::Commit).await;
    assert_eq!(other.drain().await, (0..together).map(|number| number.to_string()).collect::<Vec<_>>().join(" "));
}

#[tokio::test]
async fn a_commit_with_a_get_behind_it_is_applied_before_it_is_answered() {
    let group = Group::builder().members(2).start().await;
    let mut consumer = group.connect("QM1").await;
    let input = consumer.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    let empty = consumer.open("DEV.QUEUE.2", BOTH_WAYS).await.unwrap();
    // The get that follows the commit fails without a call to Redis.
    group.mqsc("QM1", "ALTER QLOCAL(DEV.QUEUE.2) GET(DISABLED)").await;
    let (mut redis, get) = (group.redis().await, Get::new());
    for persistence in [PERSISTENT, NOT_PERSISTENT] {
        consumer.put_and_commit(&input, messages(persistence, 1)).await.unwrap();
        consumer.get(&input, Get::new().syncpoint()).await.unwrap();

        redis::cmd("CLIENT").arg(&["PAUSE", "60000", "WRITE"]).exec_async(&mut redis).await.unwrap();
        let mut committing = std::pin::pin!(consumer.commit_and_get(&empty, &get, 1));
        assert!(tokio::time::timeout(Duration::from_millis(200), &mut committing).await.is_err());
        redis::cmd("CLIENT").arg("UNPAUSE").exec_async(&mut redis).await.unwrap();
        let (committed, next) = committing.await;
        committed.unwrap();
        let status = group.try_mqsc("QM2", "DISPLAY QSTATUS(DEV.QUEUE.1) UNCOM").await;
        assert_eq!(status.objects()[0].text("UNCOM"), Some("NO"));
        assert_eq!(next.await.unwrap_err().reason(), Reason::GET_INHIBITED);
    }
}

#[tokio::test]
async fn gets_that_go_together_keep_the_order_and_still_wait() {
    let group = Group::builder().members(2).start().await;
    let (mut producer, mut consumer) = (group.connect("QM1").await, group.connect("QM2").await);
    let output = producer.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    let input = consumer.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    // Every third message has an expiry.
    let mixed = messages(PERSISTENT, 1200).zip([-1, -1, 36_000].into_iter().cycle());
    producer.put_and_commit(&output, mixed.map(|((md, body), expiry)| (Md { expiry, ..md }, body))).await.unwrap();

    let (get, mut bodies) = (Get::new().wait(TIMEOUT), Vec::new());
    while bodies.len() < 1200 {
        let some = consumer.get_many(&input, &get, 100).await.unwrap();
        assert!((1..=100).contains(&some.len()));
        bodies.extend(some.into_iter().map(|message| message.body));
    }
    assert_eq!(bodies, messages(PERSISTENT, 1200).map(|(_, body)| body).collect::<Vec<_>>());

    let (committed, next) = consumer.commit_and_get(&input, &get, 100).await;
    committed.unwrap();
    producer.put_and_commit(&output, [(Md::default(), "late")]).await.unwrap();
    assert_eq!(next.await.unwrap()[0].body, "late");
    assert!(consumer.get_many(&input, &Get::new().wait(Duration::from_millis(10)), 100).await.unwrap().is_empty());
    consumer.commit().await.unwrap();
    assert!(group.mqsc("QM1", "DISPLAY CFSTATUS(DEFAULT1)").await.replace(' ', "").contains("ENTSUSED(0)"));
}

#[tokio::test]
async fn calls_that_go_together_stop_at_the_limit_of_a_unit_and_leave_the_rest_untouched() {
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connect("QM1").await;
    let queue = connection.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    connection.put_and_commit(&queue, messages(PERSISTENT, 100)).await.unwrap();
    group.mqsc("QM1", "ALTER QMGR MAXUMSGS(30)").await;
    let too_many = connection.put_and_commit(&queue, messages(PERSISTENT, 31)).await;
    assert_eq!(too_many.unwrap_err().reason(), Reason::SYNCPOINT_LIMIT_REACHED);

    let mut held = 0;
    let refusal = loop {
        match connection.get_many(&queue, &Get::new(), 100).await {
            Ok(some) => held += some.len(),
            Err(error) => break error.reason(),
        }
    };
    assert_eq!((held, refusal), (30, Reason::SYNCPOINT_LIMIT_REACHED));
    let mut other = group.connect("QM1").await;
    let same = other.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    for number in 30..100 {
        let message = other.get(&same, Get::new()).await.unwrap();
        assert_eq!((message.body, message.md.backout_count), (number.to_string().into(), 0));
    }
    assert_eq!(other.get(&same, Get::new()).await.unwrap_err().reason(), Reason::NO_MSG_AVAILABLE);
}

#[tokio::test]
async fn gets_that_go_together_pass_no_expired_message_on_and_overtake_none() {
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connect("QM1").await;
    let queue = connection.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    // Some bodies are in a data set, and every seventh message expires at once.
    let body = |number: usize| number.to_string().repeat(if number % 10 == 3 { 70_000 } else { 1 });
    let md = |number: usize| Md { expiry: if number % 7 == 6 { 1 } else { -1 }, ..Md::default() };
    connection.put_and_commit(&queue, (0..120).map(|number| (md(number), body(number)))).await.unwrap();
    let nothing =
        connection.get(&queue, Get::new().correl_id(CorrelId([1; 24])).wait(Duration::from_millis(150))).await;
    assert_eq!(nothing.unwrap_err().reason(), Reason::NO_MSG_AVAILABLE);

    let mut bodies = Vec::new();
    while let some @ [_, ..] = &connection.get_many(&queue, &Get::new(), 100).await.unwrap()[..] {
        bodies.extend(some.iter().map(|message| message.body.clone()));
    }
    assert!(bodies == (0..120).filter(|number| number % 7 != 6).map(body).collect::<Vec<_>>());
}

#[tokio::test]
async fn gets_whose_answer_overflows_the_output_buffer_of_redis_still_arrive() {
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connect("QM1").await;
    let queue = connection.open("DEV.QUEUE.1", BOTH_WAYS).await.unwrap();
    let bodies: Vec<_> = (0..21).map(|number| format!("{number:2}").repeat(30_000)).collect();
    connection.put_and_commit(&queue, bodies.iter().map(|body| (Md::default(), body.clone()))).await.unwrap();
    let limit = ["SET", "client-output-buffer-limit", "pubsub 100kb 0 0"];
    redis::cmd("CONFIG").arg(&limit).exec_async(&mut group.redis().await).await.unwrap();

    let mut got = Vec::new();
    while let some @ [_, ..] = &connection.get_many(&queue, &Get::new(), 100).await.unwrap()[..] {
        assert!(some.iter().all(|message| message.md.backout_count == 0));
        got.extend(some.iter().map(|message| message.body.clone()));
    }
    assert!(got == bodies);
}

#[tokio::test]
async fn the_benchmark_measures_each_kind_of_work_and_leaves_nothing_behind() {
    let group = Group::builder().members(2).start().await;
    let works =
        ["put --size 1M", "get --size 60K --batch 7", "pairs --batch 3 --non-persistent --queues 2", "request-reply"];
    for work in works {
        let arguments = format!("bench {work} --clients 2 --seconds 2 --warm-up 0 --json");
        let figures: Value = serde_json::from_str(&group.qsg(arguments.split(' ')).ok().await).unwrap();
        assert_eq!((&figures["lost"], &figures["repeated"], &figures["members"]), (&0.into(), &0.into(), &2.into()));
        for path in ["/rate", "/latency_us/p999", "/server_cpu_us/members", "/server_cpu_us/redis"] {
            assert!(figures.pointer(path).unwrap().as_f64().unwrap() > 0.0, "{path} of {figures}");
        }
    }
    let text = group.qsg(["bench", "--seconds", "0.2", "--warm-up", "0"]).ok().await;
    assert!(text.contains("messages a second") && text.contains("0 lost, 0 repeated"), "{text}");

    assert!(group.qsg(["bench", "--members", "3"]).fails().await.contains("2 are active"));
    assert!(group.qsg(["bench", "--structure", "NO') X"]).fails().await.contains("cannot define a queue"));
    assert!(!group.qsg(["status"]).ok().await.contains("QSG.BENCH"));
}

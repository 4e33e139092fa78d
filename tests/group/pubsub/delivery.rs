//! A publication is one unit of work, and a subscriber's full queue has the effect that its topic says.

use qclient::constants::format;
use qclient::{Get, Md, Od, OpenOptions, PutOptions, Sd};

use super::{Publisher, Subscriber};
use crate::harness::Group;
use crate::mqi::queue::{Queue, persistent, refused};

#[tokio::test]
async fn a_unit_of_work_has_all_the_copies() {
    let group = &Group::start().await;
    let mut one = Subscriber::new(group, "QM1", Sd::durable("one", "unit")).await;
    let mut two = Subscriber::new(group, "QM3", Sd::topic("unit")).await;
    let mut connection = group.connect("QM2").await;
    let topic = connection.open_with(Od::topic("unit"), OpenOptions::OUTPUT).await.unwrap();
    for (commits, expected) in [(false, ""), (true, "a b")] {
        for body in ["a", "b"] {
            connection.put(&topic, persistent(), PutOptions::SYNCPOINT, body).await.unwrap();
        }
        assert_eq!([one.drain().await, two.drain().await], ["", ""]);
        if commits { connection.commit().await } else { connection.back_out().await }.unwrap();
        // A get that is backed out leaves its copy.
        one.connection.try_get(&one.subscription.queue, Get::new().syncpoint()).await.unwrap();
        one.connection.back_out().await.unwrap();
        assert_eq!([one.drain().await, two.drain().await], [expected; 2]);
    }
}

#[tokio::test]
async fn pipelined_publications_reach_every_subscriber_or_none() {
    let group = &Group::builder().members(2).start().await;
    let definitions = "DEFINE QLOCAL(THREE) MAXDEPTH(3)
        DEFINE TOPIC(STRICT) TOPICSTR('strict') USEDLQ(NO) PMSGDLV(ALL)";
    group.mqsc("QM1", definitions).await;
    let mut roomy = Subscriber::new(group, "QM1", Sd::topic("strict")).await;
    let mut small = Queue::open(group, "QM1", "THREE").await;
    small.connection.subscribe_to_queue(Sd::topic("strict"), &small.handle).await.unwrap();
    let mut connection = group.connect("QM2").await;
    let topic = connection.open_with(Od::topic("strict"), OpenOptions::OUTPUT).await.unwrap();
    let messages = |bodies: &'static str| bodies.split(' ').map(|body| (persistent(), body));
    connection.put_and_commit(&topic, messages("1 2 3")).await.unwrap();
    assert_eq!([roomy.drain().await, small.drain().await], ["1 2 3"; 2]);
    refused(connection.put_and_commit(&topic, messages("4 5 6 7 8")).await, 2502);
    connection.commit().await.unwrap();
    assert_eq!([roomy.drain().await, small.drain().await], [""; 2]);
}

#[tokio::test]
async fn a_full_queue_fails_a_publication_or_loses_only_its_own_copy() {
    let group = &Group::start().await;
    let definitions = "DEFINE QMODEL(ONE.ONLY) DEFTYPE(PERMDYN) MAXDEPTH(1)
        DEFINE CFSTRUCT(SECOND)
        DEFINE QLOCAL(ROOMY) CFSTRUCT(SECOND) PROPCTL(NONE)
        DEFINE TOPIC(PARENT) TOPICSTR('p') USEDLQ(NO)
        DEFINE TOPIC(CHILD) TOPICSTR('p/c') MDURMDL(ONE.ONLY) MNDURMDL(ONE.ONLY)";
    group.mqsc("QM1", definitions).await;
    let mut publisher = Publisher::new(group, "QM2").await;
    let mut roomy = Queue::open(group, "QM3", "ROOMY").await;
    roomy.connection.subscribe_to_queue(Sd::topic("p/#"), &roomy.handle).await.unwrap();
    let mut managed = Subscriber::new(group, "QM3", Sd::topic("p/#")).await;
    let mut durable = Subscriber::new(group, "QM1", Sd::durable("full", "p/c/durable")).await;
    let _brief = Subscriber::new(group, "QM1", Sd::topic("p/c/brief")).await;
    for topic in ["p/c/durable", "p/c/brief"] {
        publisher.publish(topic, "fills").await;
    }
    assert_eq!([roomy.drain().await, managed.drain().await], ["fills fills"; 2]);

    // Each case says whether a full durable subscription, and a full non-durable one, fails the publication.
    let cases = [
        ("PMSGDLV(ASPARENT)", persistent(), [true, false]),
        ("PMSGDLV(ALL)", persistent(), [true, true]),
        ("NPMSGDLV(ASPARENT)", Md::default(), [false, false]),
        ("PMSGDLV(ALLAVAIL)", persistent(), [false, false]),
        ("NPMSGDLV(ALLDUR)", Md::default(), [true, false]),
    ];
    for (attribute, md, failures) in cases {
        group.mqsc("QM1", &format!("ALTER TOPIC(PARENT) {attribute}")).await;
        for (topic, fails) in ["p/c/durable", "p/c/brief"].into_iter().zip(failures) {
            for options in [PutOptions::SYNCPOINT, PutOptions::NO_SYNCPOINT] {
                let outcome = publisher.send(topic, md.clone(), options, "more").await;
                assert_eq!(outcome.err().map(|error| error.reason().0), fails.then_some(2502), "{attribute} {topic}");
                publisher.0.commit().await.unwrap();
                let expected = if fails { "" } else { "more" };
                assert_eq!([roomy.drain().await, managed.drain().await], [expected; 2], "{attribute} {topic}");
                assert_eq!(roomy.depth().await, 0);
            }
        }
    }

    // A refusal leaves the rest of the unit, and retains nothing.
    group.mqsc("QM1", "ALTER TOPIC(PARENT) PMSGDLV(ALL)").await;
    publisher.retain("p/c/other", "retained").await;
    publisher.send("p", persistent(), PutOptions::SYNCPOINT, "earlier").await.unwrap();
    refused(publisher.send("p/c/durable", persistent(), PutOptions::SYNCPOINT | PutOptions::RETAIN, "no").await, 2502);
    publisher.0.commit().await.unwrap();
    assert_eq!([roomy.drain().await, managed.drain().await], ["retained earlier"; 2]);
    assert_eq!(Subscriber::new(group, "QM1", Sd::topic("p/#")).await.drain().await, "retained");

    group.mqsc("QM1", "DEFINE QLOCAL(DEAD)").await;
    group.mqsc("QM2", "ALTER QMGR DEADQ(DEAD)\nALTER TOPIC(CHILD) USEDLQ(YES)").await;
    publisher.publish("p/c/durable", "dead").await;
    assert_eq!([roomy.drain().await, managed.drain().await, durable.drain().await], ["dead", "dead", "fills"]);
    let letters = Queue::open(group, "QM3", "DEAD").await.all(Get::new()).await;
    assert!(letters.len() == 1 && letters[0].body.ends_with(b"dead"), "{letters:?}");
    assert_eq!(letters[0].md.format, format::DEAD_LETTER_HEADER);
}

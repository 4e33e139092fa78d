//! Which subscriptions a publication reaches, and how long they last.

use mqwire::rfh2::{self, Property};
use qclient::{CloseOptions, CorrelId, Get, GetOptions, Md, Od, OpenOptions, Pmo, PutOptions, Sd, SubOptions};

use super::{Publisher, Subscriber, resuming, with_options, without_properties};
use crate::harness::{Group, TIMEOUT, scaled};
use crate::mqi::queue::{Queue, at_priority, persistent, refused, with};

#[tokio::test]
async fn a_durable_subscription_belongs_to_the_group() {
    let group = &Group::start().await;
    let mut publisher = Publisher::new(group, "QM2").await;
    publisher.publish("news/sport", "too-early").await;
    let mut first = Subscriber::new(group, "QM1", Sd::durable("reader", "news/#")).await;
    publisher.publish("news/sport", "one").await;
    assert_eq!(first.drain().await, "one");
    refused(Subscriber::try_new(group, "QM3", resuming("reader")).await.map(drop), 2429);
    first.disconnect().await;

    publisher.publish("news", "two").await;
    publisher.publish("weather", "other").await;
    let only_new = Sd { options: SubOptions::CREATE | SubOptions::DURABLE, ..Sd::durable("reader", "news/#") };
    refused(Subscriber::try_new(group, "QM3", only_new).await.map(drop), 2432);
    let moved = with_options(SubOptions::ALTER, Sd::durable("reader", "weather"));
    refused(Subscriber::try_new(group, "QM3", moved).await.map(drop), 2510);
    let mut second = Subscriber::new(group, "QM3", resuming("reader")).await;
    assert_eq!(second.subscription.sd.resolved_object_string, "news/#");
    assert_eq!(second.drain().await, "two");

    publisher.publish("news", "left").await;
    second.connection.unsubscribe(&second.subscription).await.unwrap();
    refused(Subscriber::try_new(group, "QM1", resuming("reader")).await.map(drop), 2428);
    assert_eq!(Subscriber::new(group, "QM1", Sd::durable("reader", "news/#")).await.drain().await, "");
}

#[tokio::test]
async fn a_publication_reaches_a_subscription_as_soon_as_that_is_made() {
    let group = &Group::builder().members(2).start().await;
    let (mut connection, mut publisher) = (group.connect("QM1").await, Publisher::new(group, "QM2").await);
    for round in 0..scaled(100, 2000) {
        let subscription = connection.subscribe(Sd::topic("quick")).await.unwrap();
        publisher.send("quick", Md::default(), PutOptions::empty(), round.to_string()).await.unwrap();
        let message = connection.get(&subscription.queue, Get::new()).await.unwrap();
        assert_eq!(without_properties(message).body, round.to_string());
        connection.unsubscribe(&subscription).await.unwrap();
    }
    publisher.unheard("quick").await;
}

#[tokio::test]
async fn wildcards_and_selectors_choose_publications() {
    let group = &Group::builder().members(2).start().await;
    group.mqsc("QM1", "DEFINE TOPIC(HIDDEN) TOPICSTR('a/hidden') WILDCARD(BLOCK)").await;
    let by_character = |pattern| with_options(SubOptions::WILDCARD_CHAR, Sd::topic(pattern));
    let cases = [
        (Sd::topic("#"), "a a/b a/b/c a/x/c ab b/c a/+"),
        (Sd::topic("a"), "a"),
        (Sd::topic("a/#"), "a a/b a/b/c a/x/c a/+"),
        (Sd::topic("a/+"), "a/b a/+"),
        (Sd::topic("a/+/c"), "a/b/c a/x/c"),
        (Sd::topic("#/c"), "a/b/c a/x/c b/c"),
        (Sd::topic("a#"), ""),
        (Sd::topic("a/hidden/#"), "a/hidden/c"),
        (Sd { object_name: "HIDDEN".into(), ..Sd::topic("+") }, "a/hidden/c"),
        (by_character("a?"), "ab"),
        (by_character("a/b*"), "a/b a/b/c"),
        (Sd { selection_string: "depth > 2".into(), ..Sd::topic("#") }, "a/b/c a/x/c"),
    ];
    let mut subscribers = Vec::new();
    for (sd, _) in &cases {
        subscribers.push(Subscriber::new(group, "QM1", sd.clone()).await);
    }
    let mut publisher = Publisher::new(group, "QM2").await;
    for topic in ["a", "a/b", "a/b/c", "a/x/c", "ab", "b/c", "a/+", "a/hidden/c"] {
        let value = topic.split('/').count().to_string();
        let (mut md, depth) =
            (Md::default(), Property { name: "usr.depth".into(), value, kind: "i4".into(), ..Default::default() });
        let body = rfh2::prepend(&mut md, &[depth], topic.as_bytes());
        publisher.send(topic, md, PutOptions::empty(), body).await.unwrap();
    }
    for (subscriber, (sd, expected)) in subscribers.iter_mut().zip(cases) {
        assert_eq!(subscriber.drain().await, expected, "{} {}", sd.object_string, sd.selection_string);
    }
}

#[tokio::test]
async fn a_copy_has_the_descriptor_and_properties_of_its_subscription() {
    let group = &Group::builder().members(2).start().await;
    let sd = Sd { user_data: "mine".into(), pub_priority: 7, ..Sd::topic("prices/+") };
    let Subscriber { mut connection, subscription } = Subscriber::new(group, "QM1", sd).await;
    let mut plain = Subscriber::new(group, "QM1", Sd::topic("prices/fruit")).await;
    let mut publisher = Publisher::new(group, "QM2").await;
    let get = with(GetOptions::PROPERTIES_FORCE_MQRFH2).wait(TIMEOUT);
    let (got, sent) = tokio::join!(
        connection.get(&subscription.queue, get),
        publisher.send("prices/fruit", at_priority(2), PutOptions::empty(), "3")
    );
    let (mut got, sent) = (got.unwrap(), sent.unwrap());
    let (properties, body) = rfh2::split(&mut got.md, got.body);
    let properties: Vec<_> = properties.iter().map(|it| (&*it.name, &*it.value)).collect();
    assert_eq!((properties, &*body), (vec![("mqps.Top", "prices/fruit"), ("mqps.Sud", "mine")], &b"3"[..]));
    assert_eq!((got.md.priority, got.md.correl_id), (7, subscription.sd.correl_id));
    let other = plain.all().await.remove(0).md;
    assert_eq!(other.priority, 2);
    assert!(other.correl_id != got.md.correl_id && other.msg_id != got.md.msg_id && got.md.msg_id != sent.md.msg_id);
}

#[tokio::test]
async fn provided_queues_and_aliases_join_queues_to_topics() {
    let group = &Group::start().await;
    let definitions = "DEFINE TOPIC(ORDERS) TOPICSTR('shop/orders') DEFPRTY(4)
        DEFINE QALIAS(TO.ORDERS) TARGTYPE(TOPIC) TARGET(ORDERS)
        DEFINE QLOCAL(INBOX) PROPCTL(NONE)";
    group.mqsc("QM3", definitions).await;
    let mut inbox = Queue::open(group, "QM1", "INBOX").await;
    let mut owner = Queue::open(group, "QM3", "INBOX").await;
    owner.connection.subscribe_to_queue(Sd::durable("inbox", "shop/#"), &owner.handle).await.unwrap();
    owner.disconnect().await;

    let mut alias = Queue::open_for(group, "QM2", "TO.ORDERS", OpenOptions::OUTPUT).await;
    alias.put("aliased").await.unwrap();
    assert_eq!(inbox.drain().await, "aliased");
    let od = Od { object_name: "ORDERS".into(), ..Od::topic("urgent") };
    let topic = alias.connection.open_with(od, OpenOptions::OUTPUT).await.unwrap();
    assert_eq!(topic.od.resolved_object_string, "shop/orders/urgent");
    alias.connection.put(&topic, Md::default(), PutOptions::empty(), "inherited").await.unwrap();
    assert_eq!(inbox.get(Get::new()).await.unwrap().md.priority, 4);
    refused(alias.connection.subscribe_to_queue(Sd::topic("shop/#"), &alias.handle).await, 2522);

    alias.put("kept").await.unwrap();
    let resumed = inbox.connection.subscribe_to_queue(resuming("inbox"), &inbox.handle).await.unwrap();
    inbox.connection.unsubscribe(&resumed).await.unwrap();
    alias.put("unheard").await.unwrap();
    assert_eq!(inbox.drain().await, "kept");
}

#[tokio::test]
async fn a_subscription_that_is_not_durable_goes_with_its_handle_connection_or_member() {
    let group = &Group::start().await;
    let mut publisher = Publisher::new(group, "QM2").await;
    let named = Sd { name: "brief".into(), ..Sd::topic("brief") };
    for way in ["close", "disconnect", "drop", "kill"] {
        let mut subscriber = Subscriber::new(group, "QM1", named.clone()).await;
        assert_eq!(subscriber.drain().await, "", "before {way}");
        publisher.publish("brief", "left").await;
        let Subscriber { connection, subscription } = &mut subscriber;
        match way {
            "close" => connection.close(&subscription.handle, CloseOptions::empty()).await.unwrap(),
            "disconnect" => subscriber.disconnect().await,
            "drop" => drop(subscriber),
            _ => group.kill("QM1").await,
        }
        publisher.unheard("brief").await;
    }
}

#[tokio::test]
async fn subscriptions_need_nothing_of_postgres_and_do_not_count_as_queues() {
    let group = &Group::builder().members(2).start().await;
    group.mqsc("QM1", "ALTER QMGR MAXHANDS(2000)").await;
    let (mut connection, mut publisher) = (group.connect("QM1").await, Publisher::new(group, "QM2").await);
    // The first use allocates the structure.
    publisher.publish("many", "unheard").await;
    let first = connection.subscribe(Sd::topic("many")).await.unwrap();
    let _lock = group.lock_definitions().await;
    let mut last = None;
    for _ in 0..512 {
        last = Some(connection.subscribe(Sd::topic("many")).await.unwrap());
    }
    publisher.publish("many", "heard").await;
    for subscription in [first, last.unwrap()] {
        assert_eq!(without_properties(connection.get(&subscription.queue, Get::new()).await.unwrap()).body, "heard");
    }
}

#[tokio::test]
#[ignore = "it takes minutes, so scripts/test --full runs it"]
async fn a_group_refuses_a_subscription_past_its_limit() {
    const CONNECTIONS: usize = 50;
    let group = &Group::builder().members(1).config("recovery.hung_after = '60s'").start().await;
    group.mqsc("QM1", "ALTER QMGR MAXHANDS(100000)").await;
    let fill = async |number: usize| {
        let mut connection = group.connect("QM1").await;
        for own in 1..100_000 / CONNECTIONS {
            connection.subscribe(Sd::topic(format!("{number}/{own}"))).await.unwrap();
        }
        let subscription = connection.subscribe(Sd::durable(number.to_string(), "last")).await.unwrap();
        Subscriber { connection, subscription }
    };
    let mut subscribers = futures_util::future::join_all((0..CONNECTIONS).map(fill)).await;
    refused(Subscriber::try_new(group, "QM1", Sd::topic("last")).await.map(drop), 2102);
    let Subscriber { connection, subscription } = &mut subscribers[0];
    connection.unsubscribe(subscription).await.unwrap();
    let mut admitted = Subscriber::new(group, "QM1", Sd::topic("last")).await;
    Publisher::new(group, "QM1").await.publish("last", "heard").await;
    assert_eq!([admitted.drain().await, subscribers[1].drain().await], ["heard", "heard"]);
}

#[tokio::test]
async fn levels_groups_and_own_subscriptions_narrow_who_receives() {
    let group = &Group::builder().members(2).start().await;
    let mut usual = Subscriber::new(group, "QM1", Sd::topic("levels")).await;
    let mut interceptor = Subscriber::new(group, "QM2", Sd { level: 5, ..Sd::topic("levels") }).await;
    for (pub_level, body) in [(9, "nine"), (4, "four"), (0, "none")] {
        let pmo = Pmo { version: 3, pub_level, ..Pmo::default() };
        usual.connection.put1_with(Od::topic("levels"), Md::default(), pmo, body).await.unwrap();
    }
    assert_eq!([interceptor.drain().await, usual.drain().await], ["nine", "four"]);

    let mut queue = Queue::open(group, "QM1", "DEV.QUEUE.1").await;
    for topic in ["g/#", "g/+", "g/a"] {
        let sd = Sd { correl_id: CorrelId([7; 24]), ..Sd::topic(topic) };
        let sd = with_options(SubOptions::GROUP_SUB | SubOptions::SET_CORREL_ID, sd);
        queue.connection.subscribe_to_queue(sd, &queue.handle).await.unwrap();
    }
    let mut own = Subscriber::new(group, "QM2", Sd::topic("g/a")).await;
    let pmo = Pmo { options: PutOptions::NOT_OWN_SUBS, ..Pmo::default() };
    own.connection.put1_with(Od::topic("g/a"), Md::default(), pmo, "once").await.unwrap();
    assert_eq!([queue.drain().await, own.drain().await], ["once", ""]);
}

#[tokio::test]
async fn a_subscription_expires() {
    let group = &Group::builder().members(1).start().await;
    Subscriber::new(group, "QM1", Sd { expiry: 5, ..Sd::durable("short", "short") }).await.disconnect().await;
    Publisher::new(group, "QM1").await.unheard("short").await;
    refused(Subscriber::try_new(group, "QM1", resuming("short")).await.map(drop), 2428);
}

#[tokio::test]
async fn limits_and_definitions_refuse_clearly() {
    let group = &Group::builder().members(1).start().await;
    let (mut connection, mut publisher) = (group.connect("QM1").await, Publisher::new(group, "QM1").await);
    let (longest, deepest) = ("x".repeat(10_240), ["x"; 256].join("/"));
    for (topic, beyond) in [(&longest, "x"), (&deepest, "/x")] {
        publisher.retain(topic, "fits").await;
        let sd = Sd::durable(topic.replace('x', "n"), topic);
        assert_eq!(Subscriber::new(group, "QM1", sd).await.drain().await, "fits");
        let topic = format!("{topic}{beyond}");
        refused(publisher.send(&topic, Md::default(), PutOptions::empty(), "").await, 2425);
        refused(connection.subscribe(Sd::topic(topic)).await, 2425);
    }

    group.mqsc("QM1", "DEFINE TOPIC(SHUT) TOPICSTR('shut') PUB(DISABLED) SUB(DISABLED)").await;
    group.mqsc("QM1", "DEFINE TOPIC(AJAR) TOPICSTR('shut/ajar') SUB(ENABLED) DURSUB(NO)").await;
    let refusals = [
        (Sd::topic(""), 2085),
        (Sd { object_name: "MISSING".into(), ..Sd::topic("a") }, 2085),
        (Sd::durable("", "a"), 2440),
        (Sd::durable(format!("{longest}x"), "a"), 2440),
        (Sd { selection_string: "a >".into(), ..Sd::topic("a") }, 2459),
        (Sd { options: SubOptions::empty(), ..Sd::topic("a") }, 2046),
        (Sd::topic("shut/tight"), 2503),
        (Sd::durable("lasting", "shut/ajar/+"), 2436),
    ];
    for (sd, reason) in refusals {
        refused(connection.subscribe(sd).await, reason);
    }
    connection.subscribe(Sd::topic("shut/ajar/+")).await.unwrap();
    refused(publisher.send("shut/ajar/a", Md::default(), PutOptions::empty(), "").await, 2051);
    refused(connection.put1("DEV.QUEUE.1", persistent(), PutOptions::RETAIN, "").await, 2046);

    // Each copy counts towards the unit of work's limit.
    group.mqsc("QM1", "ALTER QMGR MAXUMSGS(3)").await;
    let mut subscribers = Vec::new();
    for _ in 0..2 {
        subscribers.push(Subscriber::new(group, "QM1", Sd::topic("pair")).await);
    }
    publisher.send("pair", persistent(), PutOptions::SYNCPOINT, "first").await.unwrap();
    refused(publisher.send("pair", persistent(), PutOptions::SYNCPOINT, "second").await, 2024);
    publisher.0.commit().await.unwrap();
    for subscriber in &mut subscribers {
        assert_eq!(subscriber.drain().await, "first");
    }
}

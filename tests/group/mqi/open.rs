//! Connecting, opening by name, and a handle's attributes.

use qclient::constants::{object_type, persistence, selector};
use qclient::{CloseOptions, Get, Md, Od, OpenOptions, PutOptions, Reason};

use super::queue::{EVERYTHING, Queue, persistent, refused};
use crate::harness::{Group, eventually};

#[tokio::test]
async fn a_client_names_a_member_or_the_group() {
    let group = &Group::start().await;
    for name in ["QM2", "QSG1", "", "*ANY"] {
        assert_eq!(group.connector("QM2").queue_manager(name).connect().await.unwrap().queue_manager(), "QM2");
    }
    for name in ["QM1", "OTHER", "qm2"] {
        refused(group.connector("QM2").queue_manager(name).connect().await, 2058);
    }
    let (first, second) = (group.connect_as_group("QM1").await, group.connect_as_group("QM2").await);
    assert_eq!((first.queue_manager(), first.qmid()), ("QSG1", second.qmid()));
    assert_ne!(first.id(), second.id());
    assert_ne!(group.connect("QM1").await.qmid(), group.connect("QM2").await.qmid());
}

#[tokio::test]
async fn a_shared_queue_is_one_queue() {
    let group = &Group::start().await;
    let (mut first, mut second) = Queue::pair(group, "SHARED", "QSGDISP(SHARED)").await;
    let sent = first.put("put").await.unwrap();
    assert_eq!((&*sent.pmo.resolved_q_name, &*sent.pmo.resolved_q_mgr_name), ("SHARED", "QSG1"));
    assert_eq!(first.handle.od.resolved_q_mgr_name, "QSG1");
    let mut third = group.connect_as_group("QM3").await;
    for manager in ["", "QSG1", "QM1"] {
        let od = Od { object_q_mgr_name: manager.into(), ..Od::queue("SHARED") };
        third.put1_with(od, persistent(), Default::default(), "put1").await.unwrap();
    }
    assert_eq!(second.drain().await, "put put1 put1 put1");
    refused(first.get(Get::new()).await, 2033);
}

#[tokio::test]
async fn a_private_queue_is_its_members_alone() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(PRIVATE) QSGDISP(QMGR)").await;
    let mut own = Queue::open(group, "QM1", "PRIVATE").await;
    assert_eq!(own.put_md(persistent(), "mine").await.unwrap().pmo.resolved_q_mgr_name, "QM1");
    let mut other = group.connect("QM2").await;
    refused(other.open("PRIVATE", EVERYTHING).await, 2085);
    let at_owner = Od { object_q_mgr_name: "QM1".into(), ..Od::queue("PRIVATE") };
    refused(other.open_with(at_owner, EVERYTHING).await, 2045);
    assert_eq!(own.drain().await, "mine");

    let (mut first, mut second) = Queue::pair(group, "COPIED", "QSGDISP(GROUP)").await;
    first.put("first").await.unwrap();
    second.put("second").await.unwrap();
    assert_eq!((first.drain().await, second.drain().await), ("first".into(), "second".into()));

    group.mqsc("QM1", "DEFINE QLOCAL(BOTH) QSGDISP(SHARED)\nDEFINE QLOCAL(BOTH) QSGDISP(QMGR)").await;
    refused(own.connection.open("BOTH", EVERYTHING).await, 2343);
    other.open("BOTH", EVERYTHING).await.unwrap();
}

#[tokio::test]
async fn an_alias_gives_its_own_defaults() {
    let group = &Group::start().await;
    let (mut base, _) = Queue::pair(group, "BASE", "DEFPRTY(2)").await;
    let aliases = "DEFINE QALIAS(ALIAS) TARGET(BASE) DEFPRTY(7) DEFPSIST(YES)
        DEFINE QALIAS(DANGLING) TARGET(NOWHERE)
        DEFINE QALIAS(CHAIN) TARGET(ALIAS)";
    group.mqsc("QM1", aliases).await;
    let mut alias = Queue::open(group, "QM2", "ALIAS").await;
    assert_eq!((alias.handle.name(), &*alias.handle.od.resolved_q_name), ("ALIAS", "BASE"));
    alias.put("by alias").await.unwrap();
    base.put("direct").await.unwrap();
    let got = alias.all(Get::new()).await;
    let seen: Vec<_> = got.iter().map(|got| (got.md.priority, got.md.persistence, &*got.queue)).collect();
    assert_eq!(seen, [(7, persistence::PERSISTENT, "BASE"), (2, persistence::NOT_PERSISTENT, "BASE")]);

    let selectors = [selector::Q_TYPE, selector::CURRENT_Q_DEPTH, selector::BASE_Q_NAME];
    let inquired = alias.connection.inquire(&alias.handle, &selectors).await.unwrap();
    assert_eq!((inquired.ints, inquired.chars.trim_end(), inquired.warning), (vec![3, -1], "BASE", Some(Reason(2068))));
    refused(alias.connection.open("DANGLING", OpenOptions::OUTPUT).await, 2082);
    refused(alias.connection.open("CHAIN", OpenOptions::OUTPUT).await, 2001);
    group.mqsc("QM1", "ALTER QALIAS(ALIAS) TARGET(SHARED) FORCE").await;
    refused(alias.put("lost?").await, 2041);
}

#[tokio::test]
async fn bad_names_and_options_are_refused() {
    let group = &Group::start().await;
    let mut connection = group.connect("QM1").await;
    for name in ["MISSING", "shared", ""] {
        refused(connection.open(name, EVERYTHING).await, 2085);
        refused(connection.put1(name, Md::default(), PutOptions::empty(), "").await, 2085);
    }
    let remote = Od { object_q_mgr_name: "ELSEWHERE".into(), ..Od::queue("SHARED") };
    refused(connection.open_with(remote, OpenOptions::OUTPUT).await, 2087);
    refused(connection.open_with(Od { object_type: 77, ..Od::queue("SHARED") }, EVERYTHING).await, 2043);
    let namelist = Od { object_type: object_type::NAMELIST, ..Od::queue("SHARED") };
    refused(connection.open_with(namelist, OpenOptions::INQUIRE).await, 2085);
    refused(connection.open_with(Od::queue_manager(), OpenOptions::OUTPUT).await, 2045);
    for options in [
        OpenOptions::empty(),
        OpenOptions::INPUT_SHARED | OpenOptions::INPUT_EXCLUSIVE,
        OpenOptions::BROWSE | OpenOptions::SAVE_ALL_CONTEXT,
        OpenOptions::INPUT_SHARED | OpenOptions::SET_ALL_CONTEXT,
        OpenOptions::OUTPUT | OpenOptions::BIND_ON_OPEN | OpenOptions::BIND_NOT_FIXED,
        OpenOptions::OUTPUT | OpenOptions::from_bits_retain(1 << 30),
    ] {
        refused(connection.open("SHARED", options).await, 2046);
    }
}

#[tokio::test]
async fn a_handle_allows_only_its_options() {
    let group = &Group::start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(SHARED)").await;
    let mut output = Queue::open_for(group, "QM1", "SHARED", OpenOptions::OUTPUT).await;
    refused(output.get(Get::new().browse()).await, 2036);
    refused(output.get(Get::new()).await, 2037);
    refused(output.connection.inquire(&output.handle, &[selector::Q_TYPE]).await, 2038);
    refused(output.set(selector::INHIBIT_PUT, 1).await, 2040);
    refused(Queue::open_for(group, "QM1", "SHARED", OpenOptions::BROWSE).await.put("").await, 2039);
    refused(output.close(CloseOptions::DELETE).await, 2045);
    refused(output.close(CloseOptions::DELETE | CloseOptions::DELETE_PURGE).await, 2046);
    output.close(CloseOptions::empty()).await.unwrap();
    output.connection.open("SHARED", OpenOptions::OUTPUT).await.unwrap();
    refused(output.put("").await, 2019);
    refused(output.close(CloseOptions::empty()).await, 2019);
}

#[tokio::test]
async fn exclusive_input_holds_across_the_group() {
    let group = &Group::start().await;
    let queues = "DEFINE QLOCAL(ONE)
        DEFINE QALIAS(ONE.ALIAS) TARGET(ONE)
        DEFINE QLOCAL(UNSHARED) NOSHARE
        DEFINE QLOCAL(EXCL) DEFSOPT(EXCL)";
    group.mqsc("QM1", queues).await;
    let mut other = group.connect("QM2").await;
    let mut holder = Queue::open_for(group, "QM1", "ONE", OpenOptions::INPUT_EXCLUSIVE).await;
    for options in [OpenOptions::INPUT_EXCLUSIVE, OpenOptions::INPUT_SHARED, OpenOptions::INPUT_AS_Q_DEF] {
        refused(other.open("ONE", options).await, 2042);
        refused(other.open("ONE.ALIAS", options).await, 2042);
    }
    other.open("ONE", OpenOptions::BROWSE | OpenOptions::OUTPUT).await.unwrap();
    holder.close(CloseOptions::empty()).await.unwrap();
    let sharer = Queue::open_for(group, "QM3", "ONE", OpenOptions::INPUT_SHARED).await;
    refused(other.open("ONE", OpenOptions::INPUT_EXCLUSIVE).await, 2042);
    drop(sharer);
    eventually("a vanished client's handle goes", async || {
        other.open("ONE", OpenOptions::INPUT_EXCLUSIVE).await.is_ok()
    })
    .await;

    for (queue, options) in [("UNSHARED", OpenOptions::INPUT_SHARED), ("EXCL", OpenOptions::INPUT_AS_Q_DEF)] {
        let holder = Queue::open_for(group, "QM1", queue, options).await;
        refused(other.open(queue, OpenOptions::INPUT_SHARED).await, 2042);
        holder.disconnect().await;
        other.open(queue, OpenOptions::INPUT_SHARED).await.unwrap();
    }
}

#[tokio::test]
async fn attributes_are_inquired() {
    let group = &Group::start().await;
    let (mut queue, _other) = Queue::pair(group, "ASKED", "MAXDEPTH(50) BOTHRESH(3) BOQNAME(POISON)").await;
    let _putter = Queue::open_for(group, "QM3", "ASKED", OpenOptions::OUTPUT).await;
    queue.put_all(&["a", "b"]).await;
    let selectors = [
        selector::Q_NAME,
        selector::CURRENT_Q_DEPTH,
        selector::MAX_Q_DEPTH,
        selector::BACKOUT_REQ_Q_NAME,
        selector::BACKOUT_THRESHOLD,
        selector::OPEN_INPUT_COUNT,
        selector::OPEN_OUTPUT_COUNT,
        selector::QSG_DISP,
        selector::CF_STRUC_NAME,
    ];
    let inquired = queue.connection.inquire(&queue.handle, &selectors).await.unwrap();
    assert_eq!((inquired.ints, inquired.warning), (vec![2, 50, 3, 2, 3, 2], None));
    assert_eq!(inquired.chars, format!("{:48}{:48}{:12}", "ASKED", "POISON", "DEFAULT1"));
    refused(queue.connection.inquire(&queue.handle, &[selector::PLATFORM]).await, 2067);

    for (mut connection, name) in [(group.connect("QM2").await, "QM2"), (group.connect_as_group("QM2").await, "QSG1")] {
        let manager = connection.open_with(Od::queue_manager(), OpenOptions::INQUIRE).await.unwrap();
        let selectors = [
            selector::PLATFORM,
            selector::COMMAND_LEVEL,
            selector::MAX_PRIORITY,
            selector::MAX_MSG_LENGTH,
            selector::MAX_HANDLES,
            selector::MAX_UNCOMMITTED_MSGS,
            selector::Q_MGR_NAME,
            selector::QSG_NAME,
        ];
        let inquired = connection.inquire(&manager, &selectors).await.unwrap();
        assert_eq!(inquired.ints, [1, 943, 9, 104_857_600, 256, 10_000]);
        assert_eq!(inquired.chars, format!("{name:48}QSG1"));
    }
}

#[tokio::test]
async fn a_namelist_is_inquired() {
    let group = &Group::start().await;
    const SELECTORS: [i32; 3] = [19, 2010, 2020]; // MQIA_NAME_COUNT, MQCA_NAMELIST_NAME and MQCA_NAMES
    group.mqsc("QM1", "DEFINE NAMELIST(PAIR) NAMES(ONE, TWO)").await;
    let (mut connection, od) =
        (group.connect("QM2").await, Od { object_type: object_type::NAMELIST, ..Od::queue("PAIR") });
    refused(connection.open_with(od.clone(), OpenOptions::OUTPUT).await, 2045);
    let namelist = connection.open_with(od, OpenOptions::INQUIRE).await.unwrap();
    let inquired = connection.inquire(&namelist, &SELECTORS).await.unwrap();
    assert_eq!((inquired.ints, inquired.warning), (vec![2], None));
    assert_eq!(inquired.chars, format!("{:48}{:48}{:48}", "PAIR", "ONE", "TWO"));
    refused(connection.inquire(&namelist, &[selector::CURRENT_Q_DEPTH]).await, 2067);
    group.mqsc("QM1", "DELETE NAMELIST(PAIR)").await;
    refused(connection.inquire(&namelist, &SELECTORS).await, 2041);
}

#[tokio::test]
async fn attributes_are_set() {
    let group = &Group::start().await;
    let (mut setter, mut other) = Queue::pair(group, "SET", "").await;
    let inhibits = [selector::INHIBIT_PUT, selector::INHIBIT_GET];
    refused(setter.connection.set(&setter.handle, &inhibits, &[1, 2], "").await, 2020);
    refused(setter.connection.set(&setter.handle, &inhibits, &[1], "").await, 2021);
    refused(setter.set(selector::MAX_Q_DEPTH, 1).await, 2067);
    other.put("nothing was set").await.unwrap();

    setter.connection.set(&setter.handle, &inhibits, &[1, 1], "").await.unwrap();
    refused(other.put("").await, 2051);
    refused(other.get(Get::new()).await, 2016);
    assert_eq!(group.try_mqsc("QM3", "DISPLAY QLOCAL(SET)").await.objects()[0].text("PUT"), Some("DISABLED"));
    setter.set(selector::INHIBIT_GET, 0).await.unwrap();
    assert_eq!(other.drain().await, "nothing was set");
}

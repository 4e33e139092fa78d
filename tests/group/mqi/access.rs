//! What a group refuses once it has passwords, or is strict.

use qclient::constants::{report, selector};
use qclient::{Connector, CorrelId, Get, GetOptions, Md, MsgId, OpenOptions};

use super::queue::{EVERYTHING, Queue, persistent, refused};
use crate::harness::Group;

const INPUT: OpenOptions = OpenOptions::INPUT_SHARED;

#[tokio::test]
async fn passwords_are_checked() {
    let passwords = Group::builder().members(2).env("MQ_APP_PASSWORD", "passw0rd").env("MQ_ADMIN_PASSWORD", "s3cret");
    let group = passwords.start().await;
    for member in ["QM1", "QM2"] {
        group.connect(member).await;
        let connector = || Connector::new([group.address(member)]);
        refused(connector().connect().await, 2035);
        refused(connector().credentials("app", "s3cret").connect().await, 2035);
        refused(group.connector(member).channel("DEV.ADMIN.SVRCONN").connect().await, 2035);
    }
    group.logged("the password is wrong").await;
    assert!(!group.log().contains("passw0rd") && !group.log().contains("s3cret"));

    let mut app = group.connect("QM2").await;
    let queue = app.open("DEV.QUEUE.1", OpenOptions::OUTPUT).await.unwrap();
    assert_eq!(app.put(&queue, Md::default(), Default::default(), "").await.unwrap().md.user_identifier, "app");
    assert!(!app.command("ALTER QLOCAL(DEV.QUEUE.1) PUT(DISABLED)").await.unwrap().succeeded());
    refused(app.open("DEV.QUEUE.1", OpenOptions::SET).await, 2035);

    // A report goes nowhere that its sender may not put.
    group.mqsc("QM1", "DEFINE QLOCAL(PAYROLL)").await;
    group.mqsc("QM1", "SET AUTHREC PROFILE(DEV.DEAD.LETTER.QUEUE) OBJTYPE(QUEUE) PRINCIPAL('app') AUTHADD(GET)").await;
    for (reply_to, lands_on) in [("DEV.QUEUE.3", "DEV.QUEUE.3"), ("PAYROLL", "DEV.DEAD.LETTER.QUEUE")] {
        let mut source = Queue::open_for(&group, "QM1", "DEV.QUEUE.2", OpenOptions::OUTPUT | INPUT).await;
        let md = Md { report: report::COA | report::COD, reply_to_q: reply_to.into(), ..Md::default() };
        source.put_md(md, "").await.unwrap();
        source.drain().await;
        assert_eq!(Queue::open_for(&group, "QM2", lands_on, INPUT).await.all(Get::new()).await.len(), 2);
    }

    let mut administrator = group.connector("QM1").credentials("admin", "s3cret").connect().await.unwrap();
    let handle = administrator.open("DEV.QUEUE.1", OpenOptions::SET).await.unwrap();
    administrator.set(&handle, &[selector::INHIBIT_PUT], &[1], "").await.unwrap();
    refused(app.put(&queue, Md::default(), Default::default(), "").await, 2051);
}

#[tokio::test]
async fn a_strict_group_refuses_what_zos_refuses() {
    let policy = "[[structure]]\nname = 'QSG1BARE'\nsize = '10M'";
    let group = Group::builder().members(2).strict().config(policy).start().await;
    let definitions = "DEFINE CFSTRUCT(BARE)
        DEFINE CFSTRUCT(UNLISTED)
        DEFINE QLOCAL(NONE) QSGDISP(SHARED) CFSTRUCT(BARE)
        DEFINE QLOCAL(MSGID) QSGDISP(SHARED) CFSTRUCT(BARE) INDXTYPE(MSGID)
        DEFINE QLOCAL(CORRELID) QSGDISP(SHARED) CFSTRUCT(BARE) INDXTYPE(CORRELID)
        DEFINE QLOCAL(UNLISTED) QSGDISP(SHARED) CFSTRUCT(UNLISTED)
        DEFINE QLOCAL(PRIVATE)";
    group.mqsc("QM1", definitions).await;

    let (mut queue, mut other) = (Queue::open(&group, "QM1", "NONE").await, group.connect("QM2").await);
    refused(queue.put_md(persistent(), "").await, 2048);
    refused(queue.put(vec![0; 64_513]).await, 2030);
    queue.put(vec![0; 64_512]).await.unwrap();
    refused(other.open("NONE", OpenOptions::INPUT_SHARED).await, 2042);
    refused(other.open("UNLISTED", EVERYTHING).await, 2349);
    refused(other.put1("UNLISTED", Md::default(), Default::default(), "").await, 2349);
    refused(other.open("PRIVATE", EVERYTHING).await, 2085);
    queue.disconnect().await;

    let (msg_id, correl_id) = (Get::new().msg_id(MsgId([1; 24])), CorrelId([1; 24]));
    let gets = [msg_id.clone(), Get::new().correl_id(correl_id), msg_id.correl_id(correl_id)];
    for (name, reasons) in [
        ("NONE", [2206, 2207, 2207]),
        ("MSGID", [2033, 2207, 2033]),
        ("CORRELID", [2206, 2033, 2033]),
        ("PRIVATE", [2033, 2033, 2033]),
    ] {
        let mut queue = Queue::open(&group, "QM1", name).await;
        for (get, reason) in gets.iter().zip(reasons) {
            refused(queue.get(get.clone()).await, reason);
        }
        refused(queue.get(Get::new().options(GetOptions::LOGICAL_ORDER)).await, 2394);
    }

    let mut private = Queue::open(&group, "QM1", "SYSTEM.DEFAULT.MODEL.QUEUE").await;
    refused(private.put(vec![0; (4 << 20) + 1]).await, 2030);
    Queue::open(&group, "QM2", "DEV.QUEUE.1").await.put_md(persistent(), "the defaults work").await.unwrap();
}

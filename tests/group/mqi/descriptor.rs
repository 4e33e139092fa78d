//! The message descriptor and its context.

use std::collections::HashSet;

use qclient::constants::{appl_type, encoding, msg_flags, msg_type, persistence, report};
use qclient::{CorrelId, Get, GroupId, Md, MsgId, Od, OpenOptions, Pmo, PutOptions, Reason};

use super::queue::{EVERYTHING, Queue, at_priority, patterned, refused};
use crate::harness::Group;

const NAME: &str = "DEV.QUEUE.1";

async fn start() -> (Group, Queue, Queue) {
    let group = Group::builder().members(2).start().await;
    let putter = Queue::open_for(&group, "QM1", NAME, EVERYTHING | OpenOptions::SET_ALL_CONTEXT).await;
    let getter = Queue::open_for(&group, "QM2", NAME, EVERYTHING | OpenOptions::SAVE_ALL_CONTEXT).await;
    (group, putter, getter)
}

/// No field has its default.
fn unusual() -> Md {
    Md {
        report: report::PASS_MSG_ID | report::EXCEPTION | report::DISCARD_MSG,
        msg_type: msg_type::REQUEST,
        feedback: 65_540,
        encoding: encoding::BIG_ENDIAN,
        ccsid: 500,
        format: "MYFORMAT".into(),
        priority: 6,
        persistence: persistence::PERSISTENT,
        msg_id: MsgId([0xFF; 24]),
        correl_id: CorrelId(std::array::from_fn(|at| at as u8)),
        reply_to_q: "R".repeat(48),
        reply_to_q_mgr: "FAR.AWAY".into(),
        user_identifier: "someone else".into(),
        accounting_token: std::array::from_fn(|at| 31 - at as u8),
        appl_identity_data: "identity".into(),
        put_appl_type: appl_type::ZOS,
        put_appl_name: "PAYROLL".into(),
        put_date: "19991231".into(),
        put_time: "23595999".into(),
        appl_origin_data: "ORIG".into(),
        group_id: GroupId([3; 24]),
        msg_seq_number: 4,
        msg_flags: msg_flags::MSG_IN_GROUP | msg_flags::SEGMENTATION_ALLOWED,
        ..Md::default()
    }
}

fn identity(md: &Md) -> (&str, [u8; 32], &str) {
    (&md.user_identifier, md.accounting_token, &md.appl_identity_data)
}

fn origin(md: &Md) -> (i32, &str, &str, &str, &str) {
    (md.put_appl_type, &md.put_appl_name, &md.put_date, &md.put_time, &md.appl_origin_data)
}

/// Asserts that the origin is this program, of late.
#[track_caller]
fn assert_own_origin(md: &Md) {
    assert_eq!((md.put_appl_type, &md.put_appl_name[..5], &*md.appl_origin_data), (appl_type::UNIX, "group", ""));
    let put = chrono::NaiveDateTime::parse_from_str(&format!("{}{:.6}", md.put_date, md.put_time), "%Y%m%d%H%M%S");
    assert!((chrono::Utc::now().naive_utc() - put.unwrap()).num_minutes().abs() < 10, "{md:?}");
}

#[tokio::test]
async fn every_field_survives() {
    let (_, putter, getter) = &mut start().await;
    for length in [0, 1000, 100_000] {
        let (md, body) = (Md { backout_count: 5, ..unusual() }, patterned(1, length));
        putter.try_put(md, PutOptions::SET_ALL_CONTEXT, body.clone()).await.unwrap();
        let got = getter.get(Get::new()).await.unwrap();
        assert_eq!((got.md, got.length, got.body == body), (unusual(), length, true));
    }
}

#[tokio::test]
async fn defaults_are_filled_in() {
    let (_, putter, getter) = &mut start().await;
    let sent = putter.put("").await.unwrap().md;
    let filled = Md { priority: 0, persistence: 0, ccsid: 1208, reply_to_q_mgr: "QM1".into(), ..sent };
    assert_eq!(getter.get(Get::new()).await.unwrap().md, filled);

    assert_eq!(putter.put_md(at_priority(10), "").await.unwrap().warning, Some(Reason(2049)));
    assert_eq!(getter.get(Get::new()).await.unwrap().md.priority, 10);

    let sent = putter.put_md(Md { msg_flags: msg_flags::LAST_MSG_IN_GROUP, ..Md::default() }, "").await.unwrap().md;
    let got = getter.get(Get::new()).await.unwrap().md;
    assert!(!sent.group_id.is_none());
    assert_eq!((got.group_id, got.msg_flags), (sent.group_id, msg_flags::LAST_MSG_IN_GROUP | msg_flags::MSG_IN_GROUP));
}

#[tokio::test]
async fn new_ids_are_unique() {
    let (_, first, second) = &mut start().await;
    let mut ids = HashSet::from([unusual().msg_id.0, unusual().correl_id.0, [0; 24]]);
    for _ in 0..10 {
        for queue in [&mut *first, &mut *second] {
            let options = PutOptions::NEW_MSG_ID | PutOptions::NEW_CORREL_ID;
            let sent = queue.try_put(unusual(), options, "").await.unwrap().md;
            let got = queue.get(Get::new()).await.unwrap().md;
            assert_eq!((got.msg_id, got.correl_id), (sent.msg_id, sent.correl_id));
            assert!(ids.insert(sent.msg_id.0) && ids.insert(sent.correl_id.0), "{sent:?}");
        }
    }
}

#[tokio::test]
async fn bad_fields_are_refused() {
    let (_, putter, _) = &mut start().await;
    let md = Md::default;
    for (md, reason) in [
        (Md { expiry: 0, ..md() }, 2013),
        (Md { feedback: -1, ..md() }, 2014),
        (Md { msg_type: msg_type::REQUEST, ..md() }, 2027),
        (Md { report: report::EXCEPTION, ..md() }, 2027),
        (Md { msg_type: 0, ..md() }, 2029),
        (Md { persistence: 3, ..md() }, 2047),
        (Md { priority: -2, ..md() }, 2050),
        (Md { msg_flags: 0x100, ..md() }, 2249),
        (Md { msg_flags: msg_flags::MSG_IN_GROUP, msg_seq_number: 0, ..md() }, 2250),
    ] {
        refused(putter.put_md(md, "").await, reason);
    }
    for options in [
        PutOptions::SYNCPOINT | PutOptions::NO_SYNCPOINT,
        PutOptions::NO_CONTEXT | PutOptions::DEFAULT_CONTEXT,
        PutOptions::from_bits_retain(1 << 30),
    ] {
        refused(putter.try_put(md(), options, "").await, 2046);
    }
    assert_eq!(putter.depth().await, 0);
}

#[tokio::test]
async fn context_is_set_as_asked() {
    let (_, putter, getter) = &mut start().await;
    let mut put = async |options| {
        let sent = putter.try_put(unusual(), options, "").await.unwrap().md;
        let got = getter.get(Get::new()).await.unwrap().md;
        assert_eq!(got, sent);
        got
    };
    let user = nix::unistd::User::from_uid(nix::unistd::geteuid()).unwrap().map(|user| user.name).unwrap_or_default();
    for options in [PutOptions::empty(), PutOptions::DEFAULT_CONTEXT] {
        let md = put(options).await;
        assert_eq!(identity(&md), (&*format!("{user:.12}"), [0; 32], ""));
        assert_own_origin(&md);
    }
    let md = put(PutOptions::NO_CONTEXT).await;
    assert_eq!((identity(&md), origin(&md)), (("", [0; 32], ""), (appl_type::NO_CONTEXT, "", "", "", "")));
    let md = put(PutOptions::SET_IDENTITY_CONTEXT).await;
    assert_eq!(identity(&md), identity(&unusual()));
    assert_own_origin(&md);
}

#[tokio::test]
async fn context_is_passed_on() {
    let (_, putter, mover) = &mut start().await;
    let output = mover.connection.open(NAME, OpenOptions::OUTPUT | OpenOptions::PASS_ALL_CONTEXT).await.unwrap();
    let pass = |options, context| Pmo { options, context, ..Pmo::default() };
    let (all, source) = (PutOptions::PASS_ALL_CONTEXT, mover.handle.hobj);
    putter.try_put(unusual(), PutOptions::SET_ALL_CONTEXT, "").await.unwrap();
    mover.get(Get::new().browse()).await.unwrap();
    refused(mover.connection.put_with(&output, Md::default(), pass(all, source), "").await, 2098);
    refused(mover.connection.put_with(&output, Md::default(), pass(all, output.hobj), "").await, 2097);

    mover.get(Get::new()).await.unwrap();
    mover.connection.put_with(&output, Md::default(), pass(all, source), "").await.unwrap();
    let md = putter.get(Get::new()).await.unwrap().md;
    assert_eq!((identity(&md), origin(&md)), (identity(&unusual()), origin(&unusual())));
    let pmo = pass(PutOptions::PASS_IDENTITY_CONTEXT, source);
    mover.connection.put1_with(Od::queue(NAME), Md::default(), pmo, "").await.unwrap();
    let md = putter.get(Get::new()).await.unwrap().md;
    assert_eq!(identity(&md), identity(&unusual()));
    assert_own_origin(&md);
}

#[tokio::test]
async fn context_needs_its_open_option() {
    let (group, _, _) = &start().await;
    let mut plain = Queue::open(group, "QM1", NAME).await;
    for (options, reason) in [
        (PutOptions::PASS_ALL_CONTEXT, 2093),
        (PutOptions::PASS_IDENTITY_CONTEXT, 2094),
        (PutOptions::SET_ALL_CONTEXT, 2095),
        (PutOptions::SET_IDENTITY_CONTEXT, 2096),
    ] {
        refused(plain.try_put(Md::default(), options, "").await, reason);
    }
}

#[tokio::test]
async fn an_alternate_user_is_named() {
    let (_, putter, getter) = &mut start().await;
    let (connection, od) = (&mut putter.connection, Od { alternate_user_id: "deputy".into(), ..Od::queue(NAME) });
    let options = OpenOptions::OUTPUT | OpenOptions::ALTERNATE_USER_AUTHORITY;
    let handle = connection.open_with(od.clone(), options).await.unwrap();
    connection.put(&handle, Md::default(), PutOptions::empty(), "").await.unwrap();
    for options in [PutOptions::ALTERNATE_USER_AUTHORITY, PutOptions::empty()] {
        connection.put1_with(od.clone(), Md::default(), Pmo { options, ..Pmo::default() }, "").await.unwrap();
    }
    let named: Vec<_> = getter.all(Get::new()).await.iter().map(|got| got.md.user_identifier == "deputy").collect();
    assert_eq!(named, [true, true, false]);
}

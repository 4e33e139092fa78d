//! Which message a get takes, and how much of it.

use mqwire::rfh2;
use qclient::constants::format;
use qclient::{CorrelId, Get, GetOptions, MatchOptions, Md, MsgId, OpenOptions, PutOptions, Reason};

use super::queue::{EVERYTHING, Queue, at_priority, bodies, patterned, persistent, refused, with};
use crate::harness::{Group, eventually};

#[tokio::test]
async fn order_is_by_priority_or_by_arrival() {
    let group = &Group::start().await;
    for (sequence, order) in [("PRIORITY", "c e b f a d"), ("FIFO", "a b c d e f")] {
        let (mut first, mut second) = Queue::pair(group, sequence, &format!("MSGDLVSQ({sequence})")).await;
        for (body, priority) in [("a", 0), ("b", 5), ("c", 9), ("d", 0), ("e", 12), ("f", 5)] {
            first.put_md(at_priority(priority), body).await.unwrap();
            std::mem::swap(&mut first, &mut second);
        }
        let got = second.all(Get::new()).await;
        assert_eq!(bodies(&got), order);
        assert_eq!(got.iter().find(|got| got.body == "b").unwrap().md.priority, 5);
    }
}

fn with_ids(msg_id: u8, correl_id: u8) -> Md {
    Md { msg_id: MsgId([msg_id; 24]), correl_id: CorrelId([correl_id; 24]), ..Md::default() }
}

#[tokio::test]
async fn ids_select_a_message() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "IDS", "").await;
    for (body, msg_id, correl_id) in [("a", 1, 0), ("b", 2, 255), ("c", 2, 8), ("d", 3, 255), ("e", 4, 8), ("f", 2, 0)]
    {
        putter.put_md(with_ids(msg_id, correl_id), body).await.unwrap();
    }
    putter.put_md(Md { priority: 3, ..with_ids(5, 255) }, "urgent").await.unwrap();
    let (msg_id, correl_id) = (|id| Get::new().msg_id(MsgId([id; 24])), |id| CorrelId([id; 24]));
    refused(getter.get(msg_id(9)).await, 2033);
    refused(getter.get(msg_id(3).correl_id(correl_id(8))).await, 2033);
    assert_eq!(getter.body(msg_id(2).correl_id(correl_id(8))).await, "c");
    assert_eq!(bodies(&getter.all(Get::new().correl_id(correl_id(255))).await), "urgent b d");
    assert_eq!(getter.body(msg_id(2)).await, "f");
    let mut unmatched = msg_id(4);
    unmatched.gmo.match_options = MatchOptions::empty();
    assert_eq!(bodies(&getter.all(unmatched).await), "a e");
}

#[tokio::test]
async fn a_match_is_found_behind_many_others() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "DEEP", "").await;
    for _ in 0..450 {
        putter.put_md(with_ids(1, 1), "").await.unwrap();
    }
    putter.put_md(with_ids(1, 2), "last").await.unwrap();
    assert_eq!(getter.body(Get::new().msg_id(MsgId([1; 24])).correl_id(CorrelId([2; 24]))).await, "last");
}

#[tokio::test]
async fn a_token_selects_a_message() {
    let group = &Group::start().await;
    let (mut browser, mut getter) = Queue::pair(group, "TOKENS", "").await;
    for body in ["a", "b", "c"] {
        browser.put_md(with_ids(1, 1), body).await.unwrap();
    }
    let token = browser.all(Get::new().browse()).await[1].token;
    refused(Queue::open(group, "QM2", "DEV.QUEUE.1").await.get(Get::new().token(token)).await, 2033);
    assert_eq!(getter.body(Get::new().token(token).syncpoint()).await, "b");
    refused(browser.get(Get::new().token(token)).await, 2033);
    getter.back_out().await;
    assert_eq!(browser.body(Get::new().token(token)).await, "b");
    assert_eq!(getter.drain().await, "a c");
}

#[tokio::test]
async fn a_short_buffer_truncates() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "LONG", "").await;
    let accept = GetOptions::ACCEPT_TRUNCATED_MSG;
    for length in [1, 100, 100_000] {
        let body = patterned(2, length);
        for _ in 0..2 {
            putter.put_md(persistent(), body.clone()).await.unwrap();
        }
        for (options, room, warning, depth) in [
            (GetOptions::empty(), 0, Some(Reason(2080)), 2),
            (GetOptions::SYNCPOINT, length - 1, Some(Reason(2080)), 2),
            (accept, length - 1, Some(Reason(2079)), 1),
            (GetOptions::empty(), length, None, 0),
        ] {
            let got = getter.get(with(options).buffer_length(room)).await.unwrap();
            assert_eq!((got.warning, got.length, got.md.backout_count), (warning, length, 0));
            assert!(got.body == body[..room]);
            assert_eq!(putter.depth().await, depth);
        }
    }
}

#[tokio::test]
async fn text_is_converted_on_request() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "TEXT", "").await;
    let text = |ccsid| Md { ccsid, format: format::STRING.into(), ..Md::default() };
    let to = |ccsid| {
        let mut get = with(GetOptions::CONVERT);
        get.md.ccsid = ccsid;
        get
    };
    putter.put_md(text(37), &b"\xC8\x89"[..]).await.unwrap();
    assert_eq!(getter.body(Get::new().browse()).await, &b"\xC8\x89"[..]);
    assert_eq!(getter.body(to(1208)).await, "Hi");

    // What must fit the buffer is the converted text.
    putter.put_md(text(1208), "éé").await.unwrap();
    assert_eq!(getter.body(to(819).buffer_length(2)).await, &b"\xE9\xE9"[..]);
    putter.put_md(Md { ccsid: 37, ..Md::default() }, "binary").await.unwrap();
    let got = getter.get(to(1208)).await.unwrap();
    assert_eq!((got.warning, &*got.body, got.md.ccsid), (Some(Reason(2110)), &b"binary"[..], 37));
    assert_eq!(putter.depth().await, 0);
}

#[tokio::test]
async fn properties_are_dropped_on_request() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "PROPERTIES", "PROPCTL(NONE)").await;
    let (before, after) = ([2, 60, 0x222, 1208].map(i32::to_le_bytes), [0, 1208, 20].map(i32::to_le_bytes));
    let whole = [&b"RFH "[..], &before.concat(), b"MQSTR   ", &after.concat(), b"<usr><a>1</a></usr> text"].concat();
    putter.put_md(Md { format: format::RF_HEADER_2.into(), ..Md::default() }, whole.clone()).await.unwrap();
    assert_eq!(getter.body(with(GetOptions::BROWSE_FIRST | GetOptions::PROPERTIES_FORCE_MQRFH2)).await, whole);
    assert_eq!(getter.body(with(GetOptions::BROWSE_FIRST)).await, "text");
    group.mqsc("QM1", "ALTER QLOCAL(PROPERTIES) PROPCTL(COMPAT) FORCE").await;
    assert_eq!(getter.body(with(GetOptions::BROWSE_FIRST)).await, whole);
    let got = getter.get(with(GetOptions::NO_PROPERTIES).buffer_length(4)).await.unwrap();
    assert_eq!((&*got.md.format, &*got.body, got.warning), (format::STRING, &b"text"[..], None));
    assert_eq!(putter.depth().await, 0);
}

#[tokio::test]
async fn propctl_compat_keeps_properties_only_beside_one_of_jms() {
    let group = Group::builder().members(1).start().await;
    let names = |message: &qclient::Message| {
        let (properties, body) = rfh2::split(&mut message.md.clone(), message.body.clone());
        assert_eq!(body, "text");
        properties.into_iter().map(|property| property.name).collect::<Vec<_>>().join(" ")
    };
    for (control, alone) in [("COMPAT", ""), ("ALL", "mqps.Top"), ("FORCE", "mqps.Top"), ("V6COMPAT", "mqps.Top")] {
        group.mqsc("QM1", &format!("DEFINE QLOCAL({control}) PROPCTL({control})")).await;
        let mut queue = Queue::open(&group, "QM1", control).await;
        for folders in [&["mqps.Top"][..], &["mqps.Top", "usr.a"]] {
            let property =
                |name: &&str| rfh2::Property { name: (*name).into(), value: "1".into(), ..Default::default() };
            let mut md = Md { ccsid: 1208, ..Md::default() };
            let body = rfh2::prepend(&mut md, &folders.iter().map(property).collect::<Vec<_>>(), b"text");
            queue.put_md(md, body).await.unwrap();
        }
        let forced = queue.get(with(GetOptions::BROWSE_FIRST | GetOptions::PROPERTIES_FORCE_MQRFH2)).await.unwrap();
        assert_eq!(names(&forced), "mqps.Top");
        assert_eq!(queue.all(Get::new()).await.iter().map(names).collect::<Vec<_>>(), [alone, "mqps.Top usr.a"]);
    }
}

#[tokio::test]
async fn a_false_header_is_refused_among_pipelined_puts_and_one_that_is_stored_stays_readable() {
    let group = Group::builder().members(1).start().await;
    let mut queue = Queue::open_for(&group, "QM1", "DEV.QUEUE.1", EVERYTHING | OpenOptions::SET_ALL_CONTEXT).await;
    let md = Md { format: format::RF_HEADER_2.into(), ..persistent() };
    let unit = [(persistent(), "sound"), (persistent(), "sound"), (md.clone(), "no header"), (persistent(), "sound")];
    refused(queue.connection.put_and_commit(&queue.handle, unit).await, 2334);
    assert_eq!(queue.depth().await, 0);

    queue.try_put(md, PutOptions::SET_ALL_CONTEXT, "no header").await.unwrap();
    group.qsg(["unload", "DEV.QUEUE.1", "--file", "unloaded"]).ok().await;
    group.qsg(["load", "DEV.QUEUE.1", "--file", "unloaded"]).ok().await;
    assert_eq!(queue.drain().await, "no header no header");
}

#[tokio::test]
async fn expired_messages_are_discarded() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "EXPIRY", "").await;
    putter.put_md(Md { expiry: 1, ..persistent() }, "brief").await.unwrap();
    putter.put_md(Md { expiry: 36_000, ..persistent() }, "lasting").await.unwrap();
    let lasting = putter.put_md(Md { expiry: 36_000, ..Md::default() }, "clock").await.unwrap().md.msg_id;
    let clock = || with(GetOptions::BROWSE_FIRST).msg_id(lasting);
    eventually("expiry counts down", async || getter.get(clock()).await.unwrap().md.expiry < 35_998).await;
    assert_eq!(getter.drain().await, "lasting clock");

    putter.put_md(Md { expiry: 1, ..persistent() }, patterned(3, 100_000)).await.unwrap();
    eventually("it goes with nobody getting", async || getter.depth().await == 0).await;
}

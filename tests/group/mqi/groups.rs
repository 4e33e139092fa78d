//! Message groups, logical order, segments and MQMDE.

use qclient::constants::msg_flags::{LAST_MSG_IN_GROUP, LAST_SEGMENT, MSG_IN_GROUP, SEGMENT};
use qclient::{CloseOptions, Get, GetOptions, GroupId, MatchOptions, Md, MsgId, PutOptions, Reason, XaFlags, Xid};

use super::queue::{Queue, bodies, persistent, refused, with};
use crate::harness::{Group, Process, TIMEOUT, eventually_some, scaled};

const LOGICAL: GetOptions = GetOptions::LOGICAL_ORDER;
const WHOLE: GetOptions = GetOptions::ALL_MSGS_AVAILABLE;
const FIRST: GetOptions = GetOptions::BROWSE_FIRST;
const NEXT: GetOptions = GetOptions::BROWSE_NEXT;
const IN_ORDER: PutOptions = PutOptions::LOGICAL_ORDER;

fn flagged(msg_flags: i32) -> Md {
    Md { msg_flags, ..Md::default() }
}

/// Puts messages named by group and number, such as `a1`. A final `.` marks the last, and `-` is in no group.
async fn put(queue: &mut Queue, names: &'static str) {
    for name in names.split(' ') {
        let md = match name.as_bytes() {
            [b'-', ..] => persistent(),
            [group, number, end @ ..] => Md {
                group_id: GroupId([*group; 24]),
                msg_seq_number: (number - b'0').into(),
                msg_flags: if end.is_empty() { MSG_IN_GROUP } else { LAST_MSG_IN_GROUP },
                ..persistent()
            },
            _ => panic!("{name} names no message"),
        };
        queue.put_md(md, name).await.unwrap();
    }
}

async fn all(queue: &mut Queue, get: Get) -> String {
    bodies(&queue.all(get).await)
}

fn matching(group: Option<u8>, number: Option<i32>, offset: Option<i32>) -> Get {
    let mut get = Get::new();
    get.md.group_id = GroupId([group.unwrap_or(9); 24]);
    (get.md.msg_seq_number, get.md.offset) = (number.unwrap_or(9), offset.unwrap_or(9));
    get.gmo.match_options.set(MatchOptions::GROUP_ID, group.is_some());
    get.gmo.match_options.set(MatchOptions::MSG_SEQ_NUMBER, number.is_some());
    get.gmo.match_options.set(MatchOptions::OFFSET, offset.is_some());
    get
}

#[tokio::test]
async fn a_put_in_logical_order_is_numbered() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "NUMBERED", "").await;
    let mut sent = Vec::new();
    for flags in [MSG_IN_GROUP, MSG_IN_GROUP, LAST_MSG_IN_GROUP, 0, LAST_MSG_IN_GROUP] {
        let stale = Md { group_id: GroupId([1; 24]), msg_seq_number: 7, offset: 7, ..flagged(flags) };
        let md = putter.try_put(stale, IN_ORDER, "").await.unwrap().md;
        sent.push((md.group_id, md.msg_seq_number, md.offset));
    }
    let (one, other) = (sent[0].0, sent[4].0);
    assert_eq!(sent, [(one, 1, 0), (one, 2, 0), (one, 3, 0), (GroupId::NONE, 1, 0), (other, 1, 0)]);
    assert!(![other, GroupId::NONE, GroupId([1; 24])].contains(&one));
    let got = getter.all(Get::new()).await;
    assert_eq!(got.iter().map(|it| (it.md.group_id, it.md.msg_seq_number, it.md.offset)).collect::<Vec<_>>(), sent);

    refused(putter.try_put(Md { version: 1, ..Md::default() }, IN_ORDER, "").await, 2257);
    refused(putter.connection.put1("NUMBERED", Md::default(), IN_ORDER, "").await, 2046);
    refused(putter.put_md(Md { msg_seq_number: 1_000_000_000, ..flagged(MSG_IN_GROUP) }, "").await, 2250);
}

#[tokio::test]
async fn a_get_follows_one_group_at_a_time() {
    let group = &Group::start().await;
    let (mut one, mut other) = Queue::pair(group, "FOLLOWED", "").await;
    put(&mut one, "a3. b2. a1 -x b1 c2. a2 -y").await;
    assert_eq!(one.body(with(LOGICAL)).await, "a1");
    assert_eq!(all(&mut other, with(LOGICAL)).await, "-x b1 b2. -y");
    assert_eq!(all(&mut one, with(LOGICAL)).await, "a2 a3.");

    put(&mut one, "d1 -z").await;
    assert_eq!(all(&mut one, with(LOGICAL)).await, "d1");
    let (rest, ()) = tokio::join!(one.body(with(LOGICAL).wait(TIMEOUT)), put(&mut other, "d2."));
    assert_eq!((rest, one.drain().await), ("d2.".into(), "c2. -z".into()));
}

#[tokio::test]
async fn a_get_can_wait_for_a_whole_group() {
    let group = &Group::start().await;
    let (mut getter, mut putter) = Queue::pair(group, "WHOLE", "").await;
    put(&mut putter, "a1 a1 a3. b2. c1 -x b1").await;
    assert_eq!(all(&mut getter, with(LOGICAL | WHOLE | NEXT)).await, "-x b1 b2.");
    assert_eq!(all(&mut putter, with(WHOLE | NEXT)).await, "b2. -x b1");
    assert_eq!(all(&mut getter, with(LOGICAL | WHOLE)).await, "-x b1 b2.");
    let (first, ()) = tokio::join!(getter.body(with(LOGICAL | WHOLE).wait(TIMEOUT)), put(&mut putter, "a2"));
    assert_eq!((first, all(&mut getter, with(LOGICAL | WHOLE)).await), ("a1".into(), "a2 a3.".into()));

    // A message that is not committed, or that another unit has got, is not there.
    let last = Md { group_id: GroupId([b'c'; 24]), msg_seq_number: 2, ..flagged(LAST_MSG_IN_GROUP) };
    putter.try_put(last, PutOptions::SYNCPOINT, "c2.").await.unwrap();
    refused(getter.get(with(WHOLE)).await, 2033);
    putter.commit().await;
    putter.get(matching(Some(b'c'), Some(2), None).syncpoint()).await.unwrap();
    refused(getter.get(with(WHOLE)).await, 2033);
    putter.back_out().await;
    assert_eq!(all(&mut getter, with(WHOLE)).await, "c1");
}

#[tokio::test]
async fn a_browse_returns_to_where_its_group_began() {
    let group = &Group::start().await;
    let (mut browser, _) = Queue::pair(group, "BROWSED", "").await;
    put(&mut browser, "b2. a1 b1 -x a3. a2").await;
    assert_eq!(all(&mut browser, with(LOGICAL | NEXT)).await, "a1 a2 a3. b1 b2. -x");
    refused(browser.get(with(NEXT)).await, 2259);
    assert_eq!(browser.body(with(FIRST)).await, "b2.");
    refused(browser.get(with(LOGICAL | NEXT)).await, 2259);
    assert_eq!(browser.body(with(LOGICAL | FIRST)).await, "a1");
    assert_eq!(browser.body(with(LOGICAL | NEXT)).await, "a2");
    assert_eq!(browser.body(with(GetOptions::MSG_UNDER_CURSOR)).await, "a2");
    assert_eq!(all(&mut browser, with(LOGICAL | NEXT)).await, "a3. b1 b2. -x");
}

#[tokio::test]
async fn a_get_matches_on_each_field() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "MATCHED", "").await;
    put(&mut queue, "a3. b2 -x a1 b1 a2 b3.").await;
    assert_eq!(all(&mut queue, matching(None, Some(2), None)).await, "b2 a2");
    assert_eq!(all(&mut queue, matching(Some(b'b'), Some(3), Some(0))).await, "b3.");
    assert_eq!(all(&mut queue, matching(Some(b'a'), None, None)).await, "a3. a1");
    assert_eq!(all(&mut queue, matching(None, None, Some(1))).await, "");
    assert_eq!(all(&mut queue, matching(Some(0), Some(1), None)).await, "-x b1");

    // A handle takes up a group from the last message that it got, however it got that.
    put(&mut queue, "-y b3. b2").await;
    refused(queue.get(matching(Some(b'a'), None, None).options(LOGICAL)).await, 2247);
    refused(queue.get(with(LOGICAL).msg_id(MsgId([1; 24]))).await, 2247);
    assert_eq!(all(&mut queue, with(LOGICAL)).await, "b2 b3. -y");
}

#[tokio::test]
async fn a_backout_restores_the_handles_place() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "RESTORED", "").await;
    let mut put = async |flags, body, commits| {
        let sent = putter.try_put(flagged(flags), IN_ORDER | PutOptions::SYNCPOINT, body).await.unwrap();
        if commits {
            putter.commit().await
        } else {
            putter.back_out().await
        }
        sent.md.msg_seq_number
    };
    assert_eq!([put(MSG_IN_GROUP, "1", true).await, put(LAST_MSG_IN_GROUP, "no", false).await], [1, 2]);
    assert_eq!([put(MSG_IN_GROUP, "2", true).await, put(LAST_MSG_IN_GROUP, "3", true).await], [2, 3]);

    let get = with(LOGICAL).syncpoint();
    assert_eq!(getter.body(get.clone()).await, "1");
    getter.back_out().await;
    assert_eq!(getter.body(get.clone()).await, "1");
    getter.commit().await;
    assert_eq!(all(&mut getter, get.clone()).await, "2 3");
    getter.back_out().await;
    refused(getter.get(with(LOGICAL)).await, 2245);
    for commits in [false, true] {
        let xid = Xid::new(7, "restored", "branch");
        getter.connection.xa_start(&xid, XaFlags::empty()).await.unwrap();
        assert_eq!(all(&mut getter, get.clone()).await, "2 3");
        getter.connection.xa_end(&xid, XaFlags::SUCCESS).await.unwrap();
        match commits {
            true => getter.connection.xa_commit_one_phase(&xid).await.unwrap(),
            false => getter.connection.xa_rollback(&xid).await.unwrap(),
        }
    }
}

#[tokio::test]
async fn breaking_off_is_refused_or_warned_of() {
    let group = &Group::start().await;
    let (mut putter, mut getter) = Queue::pair(group, "BROKEN", "").await;
    putter.try_put(flagged(MSG_IN_GROUP), IN_ORDER, "1").await.unwrap();
    refused(putter.try_put(flagged(0), IN_ORDER, "").await, 2241);
    refused(putter.try_put(Md { msg_flags: MSG_IN_GROUP, ..persistent() }, IN_ORDER, "").await, 2185);
    refused(putter.try_put(flagged(MSG_IN_GROUP), IN_ORDER | PutOptions::SYNCPOINT, "").await, 2245);
    assert_eq!(putter.put("alone").await.unwrap().warning, Some(Reason(2241)));
    assert_eq!(putter.try_put(flagged(MSG_IN_GROUP), IN_ORDER, "1").await.unwrap().md.msg_seq_number, 1);
    putter.close(CloseOptions::empty()).await.unwrap();

    getter.get(with(LOGICAL)).await.unwrap();
    let got = getter.get(Get::new()).await.unwrap();
    assert_eq!((&got.body[..], got.warning), (&b"alone"[..], Some(Reason(2241))));
    let mut old = with(LOGICAL);
    old.gmo.version = 1;
    refused(getter.get(old).await, 2256);
}

#[tokio::test]
async fn segments_travel_as_they_were_put() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "SEGMENTS", "").await;
    queue.try_put(flagged(SEGMENT), IN_ORDER, "abc").await.unwrap();
    refused(queue.try_put(flagged(0), IN_ORDER, "x").await, 2242);
    refused(queue.try_put(flagged(SEGMENT), IN_ORDER, "").await, 2253);
    queue.connection.put1("SEGMENTS", Md::default(), PutOptions::empty(), "-").await.unwrap();
    assert_eq!(queue.try_put(flagged(LAST_SEGMENT), IN_ORDER, "de").await.unwrap().md.offset, 3);
    assert_eq!(queue.get(with(GetOptions::COMPLETE_MSG | FIRST)).await.unwrap().warning, Some(Reason(2242)));
    assert_eq!(all(&mut queue, with(LOGICAL)).await, "abc de -");

    let (mut indexed, _) = Queue::pair(group, "INDEXED", "INDXTYPE(GROUPID)").await;
    refused(indexed.put_md(flagged(SEGMENT), "abc").await, 2365);
}

#[tokio::test]
async fn version_1_has_an_extension() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "EXTENDED", "").await;
    put(&mut queue, "a2. -x").await;
    let mut old = Get::new();
    old.md.version = 1;
    let extended = queue.get(old.clone()).await.unwrap();
    assert_eq!(
        (&*extended.md.format, &extended.body[..4], &extended.body[72..]),
        ("MQHMDE", &b"MDE "[..], &b"a2."[..])
    );
    assert_eq!(queue.body(old.clone()).await, "-x");
    refused(queue.get(old.options(LOGICAL)).await, 2257);

    refused(queue.put_md(extended.md.clone(), extended.body.slice(..40)).await, 2248);
    queue.put_md(extended.md, extended.body).await.unwrap();
    let got = queue.get(matching(Some(b'a'), Some(2), None)).await.unwrap();
    assert_eq!((&*got.md.format, &got.body[..]), ("", &b"a2."[..]));
}

/// Counts Redis's commands, and so needs no clock.
#[tokio::test]
async fn a_get_passes_over_any_number_of_messages_at_once() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "DEEP", "").await;
    let depth = scaled(500, 5000);
    for (number, flags) in [(2, LAST_MSG_IN_GROUP), (1, MSG_IN_GROUP)] {
        for _ in 0..depth {
            queue.try_put(Md { msg_seq_number: number, ..flagged(flags) }, PutOptions::SYNCPOINT, "odd").await.unwrap();
        }
        queue.commit().await;
    }
    put(&mut queue, "a2. a1 -x").await;
    let mut redis = group.redis().await;
    let mut reads = async || {
        let stats: String = redis::cmd("INFO").arg("commandstats").query_async(&mut redis).await.unwrap();
        let calls = |line: &str| line.strip_prefix("cmdstat_z")?.split(['=', ',']).nth(1)?.parse::<u64>().ok();
        stats.lines().filter(|line| !line.contains("score")).filter_map(calls).sum::<u64>()
    };
    let before = reads().await;
    assert_eq!(all(&mut queue, with(LOGICAL | WHOLE)).await, "a1 a2. -x");
    assert_eq!(queue.get(with(LOGICAL)).await.unwrap().md.msg_seq_number, 1);
    let used = reads().await - before;
    assert!(used < 2 * depth, "{used} commands");
}

#[tokio::test]
async fn groups_survive_a_rebuild() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "REBUILT", "").await;
    put(&mut queue, "a1 b2. c1 a2. b1").await;
    assert_eq!(queue.body(with(LOGICAL | WHOLE)).await, "a1");
    group.kill(Process::Redis).await;
    let next = eventually_some("the structure is rebuilt", async || queue.get(with(LOGICAL | WHOLE)).await.ok()).await;
    assert_eq!((next.body, all(&mut queue, with(LOGICAL | WHOLE)).await), ("a2.".into(), "b1 b2.".into()));
}

//! Which message a get finds.

use cfstruct::{Header, Index, Limits, Search};

use crate::harness::*;

#[test]
fn messages_come_by_priority_and_then_in_the_order_of_their_puts() {
    scenario(async |structure| {
        let member = structure.member(1);
        for (rank, text) in [(9, "lowest"), (5, "first"), (0, "highest"), (5, "second")] {
            member.send(Header { rank, ..member.header(QUEUE) }, text).await;
        }
        // Its expiry must not change its place.
        member.send(Header { expires_ms: FAR_FUTURE_MS, ..member.header(QUEUE) }, "third").await;
        member.send_all(QUEUE, &["fourth"]).await;
        member.send_all(OTHER_QUEUE, &["elsewhere"]).await;

        let expected = ["highest", "first", "second", "third", "fourth", "lowest"];
        assert_eq!(member.texts(QUEUE).await, expected);
        assert_eq!(member.lock_matches(QUEUE, &any_message()).await, expected);
    });
}

#[test]
fn a_place_is_fixed_by_the_put_and_not_by_the_commit() {
    scenario(async |structure| {
        let (one, other) = (structure.member(1), structure.member(2));
        let early = one.put_text(QUEUE, "early").await;
        other.send_all(QUEUE, &["late"]).await;
        one.commit(&[early]).await.unwrap();

        assert_eq!(other.texts(QUEUE).await, ["early", "late"]);
    });
}

#[test]
fn a_get_by_id_finds_only_its_matches_in_order() {
    scenario(async |structure| {
        let member = structure.member(1);
        for (msg_id, correl_id, text) in [(1, 0, "a"), (2, 7, "b"), (1, 7, "c"), (2, 8, "d"), (3, 7, "e"), (2, 0, "f")]
        {
            let header = Header { msg_id: [msg_id; 24], correl_id: [correl_id; 24], ..member.header(QUEUE) };
            member.send(header, text).await;
        }
        let by = |msg_id, correl_id| Search { msg_id: [msg_id; 24], correl_id: [correl_id; 24], ..any_message() };

        assert_eq!(member.lock_matches(QUEUE, &by(1, 7)).await, ["c"]);
        assert_eq!(member.lock_matches(QUEUE, &by(0, 7)).await, ["b", "e"]);
        assert_eq!(member.lock_matches(QUEUE, &by(2, 0)).await, ["d", "f"]);
        assert_eq!(member.lock_matches(QUEUE, &any_message()).await, ["a"]);
        assert_eq!(member.find(QUEUE, &by(1, 0)).await, None, "a get of any message left the index behind");
    });
}

#[test]
fn a_message_too_long_for_the_buffer_is_shown_but_not_locked() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send_all(QUEUE, &["four", "x"]).await;

        let shown = member.find(QUEUE, &Search { lock_below: 4, ..any_message() }).await.unwrap();
        assert_eq!((text(&shown).as_str(), member.counts(QUEUE).await), ("four", (2, 0, 0)));
        let locked = member.find(QUEUE, &Search { lock_below: 5, ..any_message() }).await.unwrap();
        assert_eq!((locked, member.counts(QUEUE).await), (shown, (1, 0, 1)));
    });
}

#[test]
fn a_search_goes_on_past_more_mismatches_than_one_call_looks_at() {
    scenario(async |structure| {
        let member = structure.member(1);
        for _ in 0..250 {
            member.send(Header { msg_id: [1; 24], ..member.header(QUEUE) }, "other").await;
        }
        member.send(Header { msg_id: [1; 24], correl_id: [2; 24], ..member.header(QUEUE) }, "wanted").await;

        let search = Search { msg_id: [1; 24], correl_id: [2; 24], ..any_message() };
        assert_eq!(member.lock_matches(QUEUE, &search).await, ["wanted"]);
    });
}

#[test]
fn a_list_has_an_index_only_once_a_get_or_its_definition_asks_for_it() {
    scenario(async |structure| {
        let member = structure.member(1);
        let indexed = |list: cfstruct::ListRef| -> usize {
            let key = [structure.key_prefix().as_bytes(), b"ids:", &list.id.0.to_be_bytes()].concat();
            redis::cmd("ZCARD").arg(key).query(&mut structure.redis()).unwrap()
        };
        let puts = member.put_numbers(QUEUE, 2500).await;
        member.apply(record(1, 0, 10, &puts)).await.unwrap();
        let last = member.entry(puts[2499]).await.unwrap().unwrap().header;
        assert_eq!(indexed(QUEUE), 0);

        // The index takes three steps to build. Meanwhile one message leaves, and another comes to the head.
        let by_id = Search { msg_id: last.msg_id, ..any_message() };
        let meanwhile = async {
            member.lock_first(QUEUE).await;
            member.send(Header { rank: 0, ..member.header(QUEUE) }, "urgent").await;
        };
        let (found, ()) = tokio::join!(member.find(QUEUE, &by_id), meanwhile);
        assert_eq!((found.unwrap().header, indexed(QUEUE)), (last, 2499));

        let header = Header { correl_id: [7; 24], ..member.header(OTHER_QUEUE) };
        member.try_put(header, Limits { index: Some(Index::CorrelId), ..NO_LIMITS }, "x").await.unwrap();
        member.commit(&[header.id]).await.unwrap();
        assert_eq!(indexed(OTHER_QUEUE), 1);
    });
}

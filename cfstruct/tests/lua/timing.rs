//! Expiry and delivery delay, which go by the Redis server's clock.

use std::time::{SystemTime, UNIX_EPOCH};

use cfstruct::{EntryId, Header, Search, Stop};

use crate::harness::*;

const LONG_AGO_MS: u64 = 1;

fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

fn ids_of(headers: &[Header]) -> Vec<EntryId> {
    headers.iter().map(|header| header.id).collect()
}

#[test]
fn a_get_hands_over_the_expired_messages_in_its_way_to_be_discarded() {
    scenario(async |structure| {
        let member = structure.member(1);
        let mut expired = Vec::new();
        for _ in 0..2 {
            expired.push(member.send(Header { expires_ms: LONG_AGO_MS, ..member.header(QUEUE) }, "expired").await);
        }
        member.send(Header { expires_ms: FAR_FUTURE_MS, ..member.header(QUEUE) }, "alive").await;

        let Stop::Expired(headers) = member.get(QUEUE, &any_message(), &[], 1).await.unwrap().stop else {
            panic!("none expired")
        };
        assert_eq!((ids_of(&headers), member.counts(QUEUE).await), (expired.clone(), (1, 0, 2)));

        member.commit(&expired).await.unwrap();
        assert_eq!(member.list_status(QUEUE.id).await.unwrap().total_gets, 0, "a discard is not an application's get");
        assert_eq!(text(&member.lock_first(QUEUE).await), "alive");
    });
}

#[test]
fn a_sweep_takes_the_committed_expired_messages_of_every_queue() {
    scenario(async |structure| {
        let member = structure.member(1);
        let expiring = |list, expires_ms| Header { expires_ms, ..member.header(list) };
        let later = member.send(expiring(QUEUE, LONG_AGO_MS + 1), "expired later").await;
        let first = member.send(expiring(OTHER_QUEUE, LONG_AGO_MS), "expired first").await;
        member.send(expiring(QUEUE, FAR_FUTURE_MS), "alive").await;
        member.try_put(expiring(QUEUE, LONG_AGO_MS), NO_LIMITS, "uncommitted").await.unwrap();

        assert_eq!(ids_of(&member.take_expired(1).await.unwrap()), [first]);
        assert_eq!(ids_of(&member.take_expired(10).await.unwrap()), [later]);
        assert_eq!(member.take_expired(10).await.unwrap(), []);

        member.undo(&[later]).await.unwrap();
        assert_eq!(ids_of(&member.take_expired(10).await.unwrap()), [later]);
    });
}

#[test]
fn a_delayed_message_counts_in_the_depth_and_can_be_cleared_but_not_got() {
    scenario(async |structure| {
        let member = structure.member(1);
        let delayed = member.send(Header { due_ms: FAR_FUTURE_MS, ..member.header(QUEUE) }, "delayed").await;
        let due = member.send(Header { due_ms: LONG_AGO_MS, ..member.header(QUEUE) }, "due").await;

        assert_eq!(member.texts(QUEUE).await, ["due"]);
        assert_eq!(member.counts(QUEUE).await, (2, 0, 0));

        assert_eq!(ids_of(&member.take(QUEUE, 10).await.unwrap()), [delayed, due]);
        member.undo(&[delayed, due]).await.unwrap();
        assert_eq!(member.texts(QUEUE).await, ["due"]);
    });
}

#[test]
fn a_delayed_message_wakes_a_waiting_get_when_it_is_due() {
    scenario(async |structure| {
        let member = structure.member(1);
        let due_ms = now_ms() + 300;
        member.send(Header { due_ms, ..member.header(QUEUE) }, "delayed").await;

        // Nothing else calls the structure meanwhile, so the link has to do that by itself.
        let got = loop {
            match member.find(QUEUE, &Search { waiting: true, ..any_message() }).await {
                Some(entry) => break entry,
                None => assert_eq!(member.woken().await, QUEUE.id),
            }
        };
        assert!(now_ms() >= due_ms);
        assert_eq!(text(&got), "delayed");
    });
}

#[test]
fn a_delayed_message_can_expire_before_it_is_due() {
    scenario(async |structure| {
        let member = structure.member(1);
        let header = Header { due_ms: FAR_FUTURE_MS, expires_ms: LONG_AGO_MS, ..member.header(QUEUE) };
        member.send(header, "never due").await;

        assert_eq!(ids_of(&member.take_expired(10).await.unwrap()), [header.id]);
        member.commit(&[header.id]).await.unwrap();
        assert_eq!((member.counts(QUEUE).await, member.take(QUEUE, 10).await.unwrap()), ((0, 0, 0), vec![]));
    });
}

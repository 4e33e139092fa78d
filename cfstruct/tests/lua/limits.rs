//! What refuses a put.

use cfstruct::{Entry, Header, Limits, ListRef, Put, Refusal};

use crate::harness::*;

/// Runs a scenario with the shortest headers, and again with ones that have an expiry.
fn with_and_without_expiry(test: impl AsyncFn(&Member, u64)) {
    for expires_ms in [0, FAR_FUTURE_MS] {
        scenario(async |structure| test(&structure.member(1), expires_ms).await);
    }
}

/// Puts and commits messages until one is refused. Returns how many were not, and the refusal.
async fn fill(member: &Member, list: ListRef, limits: Limits, expires_ms: u64) -> (usize, Refusal) {
    for count in 0..1000 {
        let header = Header { expires_ms, ..member.header(list) };
        match refusal(member.try_put(header, limits, "x").await) {
            Some(refusal) => return (count, refusal),
            None => member.commit(&[header.id]).await.unwrap(),
        }
    }
    panic!("nothing refuses a put");
}

#[test]
fn max_depth_counts_uncommitted_puts_but_not_uncommitted_gets() {
    with_and_without_expiry(async |member, expires_ms| {
        let limits = Limits { max_depth: 3, ..NO_LIMITS };
        member.put_text(QUEUE, "uncommitted").await;
        assert_eq!(fill(member, QUEUE, limits, expires_ms).await, (2, Refusal::ListFull));
        assert_eq!(fill(member, OTHER_QUEUE, limits, expires_ms).await, (3, Refusal::ListFull));

        let got = member.lock_first(QUEUE).await;
        assert_eq!(fill(member, QUEUE, limits, expires_ms).await, (1, Refusal::ListFull));

        // No limit refuses a backout.
        member.back_out(&[got.header.id]).await.unwrap();
        assert_eq!(member.counts(QUEUE).await, (4, 1, 0));
    });
}

#[test]
fn a_full_structure_has_room_again_only_once_a_get_is_committed() {
    with_and_without_expiry(async |member, expires_ms| {
        let limits = Limits { size: 5 * u64::from(COST), ..NO_LIMITS };
        assert_eq!(fill(member, QUEUE, limits, expires_ms).await, (5, Refusal::StructureFull));
        let status = member.status().await.unwrap();
        assert_eq!((status.used_bytes, status.entries), (limits.size, 5));

        let got = member.lock_first(QUEUE).await;
        assert_eq!(fill(member, OTHER_QUEUE, limits, expires_ms).await, (0, Refusal::StructureFull));
        member.commit(&[got.header.id]).await.unwrap();
        assert_eq!(fill(member, OTHER_QUEUE, limits, expires_ms).await, (1, Refusal::StructureFull));

        let exempt = Header { expires_ms, ..member.header(QUEUE) };
        assert_eq!(refusal(member.try_put(exempt, Limits { size: 0, ..limits }, "x").await), None);
    });
}

#[test]
fn a_backlog_stops_at_its_share_and_leaves_room_for_other_queues() {
    with_and_without_expiry(async |member, expires_ms| {
        // The structure holds 100 messages. With a share of 3 the first backlog stops at three quarters of that.
        let limits = Limits { size: 100 * u64::from(COST), share: 3, ..NO_LIMITS };
        assert_eq!(fill(member, QUEUE, limits, expires_ms).await, (75, Refusal::OverShare));
        assert_eq!(fill(member, OTHER_QUEUE, limits, expires_ms).await, (14, Refusal::OverShare));
        assert_eq!(fill(member, list(3), limits, expires_ms).await, (5, Refusal::OverShare));

        let unshared = Limits { share: 0, ..limits };
        assert_eq!(fill(member, QUEUE, unshared, expires_ms).await, (6, Refusal::StructureFull));
    });
}

#[test]
fn past_the_offload_threshold_a_put_is_sent_to_a_data_set() {
    with_and_without_expiry(async |member, expires_ms| {
        let entry = || Entry { header: Header { expires_ms, ..member.header(QUEUE) }, payload: "x".into() };
        let puts = (0..5).map(|_| Put { entry: entry(), offload_from: Some(3 * u64::from(COST)) });
        let added = member.put(QUEUE, NO_LIMITS, puts.collect()).await.unwrap();
        assert_eq!((added.places.len(), added.refusal, added.list_bytes), (3, Some(Refusal::Offload), 300));
    });
}

#[test]
fn capacity_counts_the_bodies_in_data_sets() {
    with_and_without_expiry(async |member, expires_ms| {
        let (segment, pointer) = (1 << 32, vec![0; 26]);
        let offloaded = Header { segment, length: 700, ..member.header(OTHER_QUEUE) };
        let entry = Entry { header: offloaded, payload: pointer.into() };
        member.put_one(NO_LIMITS, Put { entry, offload_from: None }).await.unwrap();
        assert_eq!(member.segment_use(&[segment]).await.unwrap()[0].references, 1);

        let limits = Limits { capacity: Some(1000), ..NO_LIMITS };
        assert_eq!(fill(member, QUEUE, limits, expires_ms).await, (2, Refusal::StructureFull));

        member.back_out(&[offloaded.id]).await.unwrap();
        assert_eq!(member.segment_use(&[segment]).await.unwrap()[0].references, 0);
        assert_eq!(fill(member, QUEUE, limits, expires_ms).await, (8, Refusal::StructureFull));
    });
}

#[test]
fn redis_over_maxmemory_refuses_puts_but_can_be_drained() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send_all(QUEUE, &["old"]).await;
        redis::cmd("CONFIG").arg(&["SET", "maxmemory", "1"]).exec(&mut structure.redis()).unwrap();

        assert_eq!(fill(&member, QUEUE, NO_LIMITS, 0).await, (0, Refusal::StructureFull));
        member.commit(&[member.lock_first(QUEUE).await.header.id]).await.unwrap();
        assert_eq!(member.status().await.unwrap().entries, 0);
    });
}

#[test]
fn a_list_refuses_puts_under_an_old_definition_or_once_it_is_shut() {
    with_and_without_expiry(async |member, expires_ms| {
        let altered = ListRef { seen: 2, changed: 2, ..QUEUE };
        member.touch(altered).await.unwrap();
        assert_eq!(fill(member, QUEUE, NO_LIMITS, expires_ms).await, (0, Refusal::Stale));

        let put = member.put_text(OTHER_QUEUE, "uncommitted").await;
        assert_eq!(refusal(member.shut(OTHER_QUEUE, false).await), Some(Refusal::NotEmpty));
        member.back_out(&[put]).await.unwrap();
        member.shut(OTHER_QUEUE, false).await.unwrap();
        assert_eq!(fill(member, OTHER_QUEUE, NO_LIMITS, expires_ms).await, (0, Refusal::Closed));
    });
}

#[test]
fn a_segment_keeps_the_pointer_that_reaches_furthest_into_it() {
    with_and_without_expiry(async |member, expires_ms| {
        let pointer = |offset: u64| [&[0; 10][..], &offset.to_be_bytes(), &[0; 8]].concat();
        let segment = 1 << 32;
        for offsets in [[20, 300], [100, 40]] {
            let put = |offset| {
                let correl_id = [u8::from(offset > 50); 24];
                let header = Header { segment, expires_ms, correl_id, ..member.header(QUEUE) };
                Put { entry: Entry { header, payload: pointer(offset).into() }, offload_from: None }
            };
            member.put(QUEUE, NO_LIMITS, offsets.map(put).into()).await.unwrap();
        }
        assert_eq!(member.segment_use(&[segment]).await.unwrap()[0].references, 4);
        assert_eq!(member.last_pointers().await.unwrap(), [pointer(300)]);
    });
}

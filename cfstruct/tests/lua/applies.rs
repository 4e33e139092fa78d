//! Applying log records, and watermarks (storage rule 4).

use cfstruct::{Error, LinkState, Refusal, STEP_ENTRIES};

use crate::harness::*;

/// A unit that takes five steps.
const LARGE: usize = 4 * STEP_ENTRIES + 500;

#[test]
fn an_apply_commits_its_entries_and_moves_only_its_epochs_watermark() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        other.send_all(QUEUE, &["request"]).await;
        let unit = [member.put_text(QUEUE, "reply").await, member.lock_first(QUEUE).await.header.id];

        member.apply(record(1, 0, 10, &unit)).await.unwrap();

        assert_eq!(other.texts(QUEUE).await, ["reply"]);
        assert_eq!(other.status().await.unwrap().watermarks, [(1, 10), (2, 0)].into());
        assert_eq!(other.lrsn(), record(1, 0, 10, &[]).lrsn);
    });
}

#[test]
fn a_repeated_apply_does_nothing() {
    scenario(async |structure| {
        let member = structure.member(1);
        let put = [member.put_text(QUEUE, "once").await];
        member.apply(record(1, 0, 10, &put)).await.unwrap();
        // The epoch holds the same entry again, now as a get, which the repeat must not commit.
        member.lock_first(QUEUE).await;

        member.apply(record(1, 0, 10, &put)).await.unwrap();
        member.apply(record(1, 10, 20, &[])).await.unwrap();
        member.apply(record(1, 0, 10, &put)).await.unwrap();

        assert_eq!((member.counts(QUEUE).await, member.watermark().await.unwrap()), ((0, 0, 1), 20));
    });
}

#[test]
fn an_apply_that_skips_a_record_fails_the_structure_for_every_member() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        other.send_all(QUEUE, &["sound"]).await;

        assert!(matches!(member.apply(record(1, 10, 20, &[])).await, Err(Error::Failed)));

        assert!(matches!(other.depth(QUEUE.id).await, Err(Error::Failed)));
        assert!(matches!(*other.state().borrow(), LinkState::Failed(_)));
    });
}

#[test]
fn an_apply_of_an_entry_that_its_epoch_does_not_hold_fails_the_structure() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        let put = other.put_text(QUEUE, "another's").await;

        assert!(matches!(member.apply(record(1, 0, 10, &[put])).await, Err(Error::Failed)));
        assert!(matches!(*member.state().borrow(), LinkState::Failed(_)));
    });
}

#[test]
fn a_large_unit_appears_whole_while_other_queues_are_served_between_its_steps() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send_all(OTHER_QUEUE, &["unrelated"]).await;
        let puts = member.put_numbers(QUEUE, LARGE).await;

        // The first get goes in one call with the first step, and each later operation with another step.
        let applied = member.apply(record(1, 0, 10, &puts));
        let next_applied = member.apply(record(1, 10, 20, &[]));
        assert_eq!(refusal(member.get(QUEUE, &any_message(), &[], 1).await), Some(Refusal::Busy));
        assert_eq!(text(&member.lock_first(OTHER_QUEUE).await), "unrelated");
        assert_eq!(member.watermark().await.unwrap(), 0);

        applied.await.unwrap();
        next_applied.await.unwrap();
        assert_eq!(member.watermark().await.unwrap(), 20);
        assert_eq!(member.lock_all(QUEUE).await.iter().map(text).collect::<Vec<_>>(), numbers(LARGE));
    });
}

#[test]
fn a_peer_finishes_a_large_unit_that_was_half_applied() {
    scenario(async |structure| {
        let (member, peer) = (structure.member(1), structure.member(2));
        let puts = member.put_numbers(QUEUE, LARGE).await;
        drop(member.apply(record(1, 0, 10, &puts)));
        assert_eq!(refusal(member.get(QUEUE, &any_message(), &[], 1).await), Some(Refusal::Busy));
        member.close();

        assert_eq!(peer.fence(1).await.unwrap(), Some(0));
        assert_eq!(refusal(peer.get(QUEUE, &any_message(), &[], 1).await), Some(Refusal::Busy));
        peer.apply(record(1, 0, 10, &puts)).await.unwrap();

        assert_eq!(peer.list_status(QUEUE.id).await.unwrap().total_puts, LARGE as u64);
        assert_eq!(ids(&peer.lock_all(QUEUE).await), puts);
    });
}

//! Commit, backout and undo (storage rule 1).

use cfstruct::{Entry, STEP_ENTRIES, Search, Stop};

use crate::harness::*;

#[test]
fn a_unit_is_invisible_until_it_commits() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        member.send_all(QUEUE, &["request"]).await;
        let get = member.lock_first(QUEUE).await.header.id;
        let put = member.put_text(OTHER_QUEUE, "reply").await;

        assert_eq!(
            (other.find(QUEUE, &any_message()).await, other.find(OTHER_QUEUE, &any_message()).await),
            (None, None)
        );
        assert_eq!((other.counts(QUEUE).await, other.counts(OTHER_QUEUE).await), ((0, 0, 1), (1, 1, 0)));

        member.commit(&[put, get]).await.unwrap();
        assert_eq!(other.texts(OTHER_QUEUE).await, ["reply"]);
        assert_eq!((other.counts(QUEUE).await, other.counts(OTHER_QUEUE).await), ((0, 0, 0), (1, 0, 0)));
        assert!(!other.exists(get).await.unwrap());
        let totals = other.list_status(QUEUE.id).await.unwrap();
        assert_eq!((totals.total_puts, totals.total_gets, totals.bytes), (1, 1, 0));
    });
}

#[test]
fn a_backout_removes_puts_and_returns_gets_to_their_places_with_a_count() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send_all(QUEUE, &["first", "second"]).await;
        for backouts in 0..3 {
            let got = member.lock_first(QUEUE).await;
            assert_eq!((text(&got).as_str(), got.header.backouts), ("first", backouts));
            let put = member.put_text(QUEUE, "never").await;
            member.back_out(&[put, got.header.id]).await.unwrap();
        }

        assert_eq!(member.texts(QUEUE).await, ["first", "second"]);
        assert_eq!(member.counts(QUEUE).await, (2, 0, 0));
        let status = member.status().await.unwrap();
        assert_eq!((status.entries, status.used_bytes, status.persistent_bytes), (2, 200, 200));
    });
}

#[test]
fn an_undo_is_a_backout_that_is_not_counted() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send_all(QUEUE, &["first", "second"]).await;
        let before = member.browse(QUEUE).await;

        let unit = [member.put_text(QUEUE, "never").await, member.lock_first(QUEUE).await.header.id];
        member.undo(&unit).await.unwrap();

        assert_eq!(member.browse(QUEUE).await, before);
        assert_eq!(member.counts(QUEUE).await, (2, 0, 0));
    });
}

#[test]
fn an_epoch_ends_only_its_own_work_and_only_once() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        let put = [member.put_text(QUEUE, "mine").await];
        other.commit(&put).await.unwrap();
        other.back_out(&put).await.unwrap();
        assert_eq!(member.counts(QUEUE).await, (1, 1, 0));

        member.commit(&put).await.unwrap();
        member.commit(&put).await.unwrap();
        member.back_out(&put).await.unwrap();
        assert_eq!(member.texts(QUEUE).await, ["mine"]);
        assert_eq!(member.counts(QUEUE).await, (1, 0, 0));
    });
}

#[test]
fn a_message_locked_by_a_browse_stays_in_the_depth_and_is_not_counted_as_backed_out() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send_all(QUEUE, &["browsed"]).await;
        let got = member.lock_first(QUEUE).await;
        member.set_browsed(got.header.id, true).await.unwrap();
        assert_eq!((member.counts(QUEUE).await, member.find(QUEUE, &any_message()).await), ((1, 0, 0), None));

        member.back_out(&[got.header.id]).await.unwrap();
        assert_eq!((member.counts(QUEUE).await, member.browse(QUEUE).await), ((1, 0, 0), vec![got]));
    });
}

#[test]
fn a_backout_of_several_steps_returns_every_message_once() {
    scenario(async |structure| {
        let (member, count) = (structure.member(1), 2 * STEP_ENTRIES + 500);
        let puts = member.put_numbers(QUEUE, count).await;
        member.apply(record(1, 0, 10, &puts)).await.unwrap();

        member.back_out(&ids(&member.lock_all(QUEUE).await)).await.unwrap();

        let again = member.lock_all(QUEUE).await;
        assert_eq!(ids(&again), puts);
        assert!(again.iter().all(|entry| entry.header.backouts == 1));
    });
}

#[test]
fn a_commit_and_a_backout_wake_the_gets_that_wait_on_other_members() {
    scenario(async |structure| {
        let (member, waiter) = (structure.member(1), structure.member(2));
        let waiting = Search { waiting: true, ..any_message() };
        for list in [QUEUE, OTHER_QUEUE] {
            member.send_all(list, &["taken"]).await;
        }
        member.lock_first(QUEUE).await;
        let Entry { header: taken, .. } = member.lock_first(OTHER_QUEUE).await;

        assert_eq!(waiter.get(QUEUE, &waiting, &[], 1).await.unwrap().stop, Stop::Drained);
        member.send_all(QUEUE, &["new"]).await;
        assert_eq!(waiter.woken().await, QUEUE.id);

        assert_eq!(waiter.get(OTHER_QUEUE, &waiting, &[], 1).await.unwrap().stop, Stop::Drained);
        member.back_out(&[taken.id]).await.unwrap();
        assert_eq!(waiter.woken().await, OTHER_QUEUE.id);
    });
}

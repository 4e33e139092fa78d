//! Peer recovery: fencing a dead epoch, and settling what it held (storage rule 9).

use cfstruct::{Error, Header, LinkState, OpenMode, Refusal, STEP_ENTRIES};

use crate::harness::*;

#[test]
fn a_fenced_epoch_can_change_nothing() {
    scenario(async |structure| {
        let (member, peer) = (structure.member(1), structure.member(2));
        member.apply(record(1, 0, 10, &[])).await.unwrap();
        let put = member.put_text(QUEUE, "late").await;

        assert_eq!(peer.fence(1).await.unwrap(), Some(10));

        assert!(matches!(member.commit(&[put]).await, Err(Error::Failed)));
        assert_eq!(*member.state().borrow(), LinkState::Fenced);
        assert_eq!(peer.counts(QUEUE).await, (1, 1, 0));
    });
}

#[test]
fn an_epoch_that_was_fenced_before_it_connected_is_refused() {
    scenario(async |structure| {
        assert_eq!(structure.member(2).fence(1).await.unwrap(), None);

        let late = structure.member(1);
        assert!(matches!(late.watermark().await, Err(Error::Failed)));
        assert_eq!(*late.state().borrow(), LinkState::Fenced);
    });
}

#[test]
fn a_peer_applies_what_was_logged_and_backs_out_the_rest() {
    scenario(async |structure| {
        let (member, peer) = (structure.member(1), structure.member(2));
        peer.send_all(QUEUE, &["logged get", "open get"]).await;
        peer.send(Header { persistent: false, ..peer.header(QUEUE) }, "open get, not persistent").await;
        let got = member.lock_all(QUEUE).await;
        let logged = [member.put_text(QUEUE, "logged put").await, got[0].header.id];
        member.put_text(QUEUE, "open put").await;

        assert_eq!(peer.fence(1).await.unwrap(), Some(0));
        peer.apply(record(1, 0, 10, &logged)).await.unwrap();
        let (is_done, backed_out) = peer.settle(1).await.unwrap();

        assert!(is_done);
        assert_eq!(backed_out, [Header { backouts: 1, ..got[1].header }]);
        assert_eq!(peer.texts(QUEUE).await, ["open get", "open get, not persistent", "logged put"]);
        assert_eq!(peer.counts(QUEUE).await, (3, 0, 0));
        assert_eq!(peer.status().await.unwrap().watermarks, [(2, 0)].into());
    });
}

#[test]
fn a_second_peer_that_repeats_a_recovery_changes_nothing() {
    scenario(async |structure| {
        let (member, peer, slow_peer) = (structure.member(1), structure.member(2), structure.member(3));
        let logged = [member.put_text(QUEUE, "logged").await];
        assert_eq!(slow_peer.fence(1).await.unwrap(), Some(0));
        assert_eq!(peer.fence(1).await.unwrap(), Some(0));
        peer.apply(record(1, 0, 10, &logged)).await.unwrap();
        assert_eq!(peer.settle(1).await.unwrap(), (true, vec![]));

        slow_peer.apply(record(1, 0, 10, &logged)).await.unwrap();
        assert_eq!(slow_peer.settle(1).await.unwrap(), (true, vec![]));

        assert_eq!(slow_peer.fence(1).await.unwrap(), None);
        assert_eq!(peer.texts(QUEUE).await, ["logged"]);
        assert!(matches!(member.watermark().await, Err(Error::Failed)), "a settled epoch stays fenced");
    });
}

#[test]
fn settling_closes_the_epochs_handles() {
    scenario(async |structure| {
        let (member, peer) = (structure.member(1), structure.member(2));
        let exclusive = OpenMode { input: true, exclusive: true, ..OpenMode::default() };
        member.open_handle(QUEUE, 1, exclusive).await.unwrap();
        peer.fence(1).await.unwrap();
        assert_eq!(refusal(peer.open_handle(QUEUE, 1, exclusive).await), Some(Refusal::InUse));

        peer.settle(1).await.unwrap();

        peer.open_handle(QUEUE, 1, exclusive).await.unwrap();
        assert_eq!(peer.list_status(QUEUE.id).await.unwrap().inputs, 1);
    });
}

#[test]
fn a_queue_refuses_gets_until_the_last_step_of_settling_so_that_order_is_kept() {
    scenario(async |structure| {
        let (member, peer) = (structure.member(1), structure.member(2));
        let puts = peer.put_numbers(QUEUE, STEP_ENTRIES + 500).await;
        peer.apply(record(2, 0, 10, &puts)).await.unwrap();
        member.lock_all(QUEUE).await;
        peer.fence(1).await.unwrap();

        let (is_done, backed_out) = peer.settle(1).await.unwrap();
        assert_eq!((is_done, backed_out.len()), (false, STEP_ENTRIES));
        assert_eq!(refusal(peer.get(QUEUE, &any_message(), &[], 1).await), Some(Refusal::Busy));

        let (is_done, backed_out) = peer.settle(1).await.unwrap();
        assert_eq!((is_done, backed_out.len()), (true, 500));
        assert_eq!(ids(&peer.lock_all(QUEUE).await), puts);
    });
}

//! Units of work.

use qclient::{CloseOptions, Get, GetOptions, Md, Od, PutOptions};

use super::queue::{EVERYTHING, Queue, at_priority, patterned, persistent, refused, with};
use crate::harness::{Group, eventually};

#[tokio::test]
async fn a_put_shows_at_commit_in_the_place_it_was_put() {
    let group = &Group::start().await;
    for persistence in ["YES", "NO"] {
        let (putter, getter) = &mut Queue::pair(group, persistence, &format!("DEFPSIST({persistence})")).await;
        putter.put_in_unit("dropped").await.unwrap();
        putter.put("outside").await.unwrap();
        assert_eq!(getter.depth().await, 2);
        putter.back_out().await;
        assert_eq!((getter.drain().await, getter.depth().await), ("outside".into(), 0));

        putter.put_in_unit("early").await.unwrap();
        refused(getter.get(Get::new()).await, 2033);
        refused(getter.get(with(GetOptions::BROWSE_FIRST)).await, 2033);
        getter.put("late").await.unwrap();
        putter.commit().await;
        assert_eq!(getter.drain().await, "early late");
    }
}

#[tokio::test]
async fn a_unit_gets_its_own_puts_in_their_places() {
    let group = &Group::start().await;
    for persistence in ["YES", "NO"] {
        let (putter, other) = &mut Queue::pair(group, persistence, &format!("DEFPSIST({persistence})")).await;
        for commits in [false, true] {
            other.put("first").await.unwrap();
            putter.put_in_unit("own").await.unwrap();
            other.put("third").await.unwrap();
            putter.put_in_unit("left").await.unwrap();
            for body in ["first", "own", "third"] {
                assert_eq!(putter.body(Get::new().syncpoint()).await, body);
            }
            refused(putter.get(Get::new()).await, 2033);
            refused(other.get(Get::new().syncpoint()).await, 2033);
            assert_eq!(other.depth().await, 1);
            if commits {
                putter.commit().await
            } else {
                putter.back_out().await
            }
            assert_eq!(other.drain().await, if commits { "left" } else { "first third" });
            assert_eq!(other.depth().await, 0);
        }
        for md in [Md::default(), persistent()] {
            putter.try_put(md, PutOptions::SYNCPOINT, "only").await.unwrap();
            assert_eq!(putter.body(Get::new().syncpoint()).await, "only");
            putter.commit().await;
            assert_eq!(other.depth().await, 0);
        }
    }
}

#[tokio::test]
async fn an_own_put_is_selected_and_stays_gone_after_a_rebuild() {
    let group = &Group::start().await;
    let (mut queue, mut other) = Queue::pair(group, "OWN", "DEFPSIST(YES)").await;
    let (large, urgent) =
        (patterned(1, 3 << 20), Od { selection_string: "JMSPriority = 7".into(), ..Od::queue("OWN") });
    let selecting = queue.connection.open_with(urgent, EVERYTHING).await.unwrap();
    queue.try_put(at_priority(9), PutOptions::SYNCPOINT, "kept").await.unwrap();
    queue.try_put(at_priority(7), PutOptions::SYNCPOINT, large.clone()).await.unwrap();
    assert!(queue.connection.get(&selecting, Get::new().syncpoint()).await.unwrap().body == large);
    refused(queue.connection.get(&selecting, Get::new().syncpoint()).await, 2033);
    queue.commit().await;

    group.mqsc("QM1", "RESET CFSTRUCT(DEFAULT1) ACTION(FAIL)").await;
    assert_eq!(other.drain().await, "kept");
}

#[tokio::test]
async fn a_backout_restores_order_and_is_counted() {
    let group = &Group::start().await;
    for persistence in ["YES", "NO"] {
        let (first, second) = &mut Queue::pair(group, persistence, &format!("DEFPSIST({persistence})")).await;
        first.put_all(&["a", "b", "c"]).await;
        for count in 0..3 {
            for body in ["a", "b"] {
                let got = first.get(Get::new().syncpoint()).await.unwrap();
                assert_eq!((got.body, got.md.backout_count), (body.into(), count));
            }
            assert_eq!((second.depth().await, second.body(with(GetOptions::BROWSE_FIRST)).await), (1, "c".into()));
            first.back_out().await;
            std::mem::swap(first, second);
        }
        let counts: Vec<_> = first.all(Get::new().syncpoint()).await.iter().map(|got| got.md.backout_count).collect();
        assert_eq!(counts, [3, 3, 0]);
        first.commit().await;
        first.back_out().await;
        assert_eq!(second.depth().await, 0);
    }
}

#[tokio::test]
async fn a_vanished_client_is_backed_out() {
    let group = &Group::start().await;
    for persistence in ["YES", "NO"] {
        let (mut vanishing, mut other) = Queue::pair(group, persistence, &format!("DEFPSIST({persistence})")).await;
        other.put_all(&["got", "left"]).await;
        vanishing.get(Get::new().syncpoint()).await.unwrap();
        vanishing.put_in_unit("never").await.unwrap();
        drop(vanishing);
        eventually("its get comes back", async || other.body(with(GetOptions::BROWSE_FIRST)).await == "got").await;
        assert_eq!(other.get(Get::new()).await.unwrap().md.backout_count, 1);
        assert_eq!((other.drain().await, other.depth().await), ("left".into(), 0));
    }
}

#[tokio::test]
async fn a_unit_outlasts_its_handle_and_a_disconnect_commits_it() {
    let group = &Group::start().await;
    for persistence in ["YES", "NO"] {
        let (mut leaving, mut other) = Queue::pair(group, persistence, &format!("DEFPSIST({persistence})")).await;
        other.put("got").await.unwrap();
        leaving.get(Get::new().syncpoint()).await.unwrap();
        leaving.put_in_unit("put").await.unwrap();
        leaving.close(CloseOptions::empty()).await.unwrap();
        leaving.connection.put1(other.handle.name(), Md::default(), PutOptions::SYNCPOINT, "put1").await.unwrap();
        refused(other.get(Get::new()).await, 2033);
        leaving.disconnect().await;
        assert_eq!(other.drain().await, "put put1");
    }
}

#[tokio::test]
async fn only_a_persistent_get_may_join_the_unit() {
    let group = &Group::start().await;
    let (mut queue, _) = Queue::pair(group, "MIXED", "").await;
    queue.put("express").await.unwrap();
    queue.put_md(persistent(), "persistent").await.unwrap();
    assert_eq!(queue.all(with(GetOptions::SYNCPOINT_IF_PERSISTENT)).await.len(), 2);
    queue.back_out().await;
    assert_eq!(queue.drain().await, "persistent");
}

#[tokio::test]
async fn a_unit_spans_structures() {
    let group = &Group::start().await;
    let definitions = "DEFINE CFSTRUCT(SECOND)
        DEFINE CFSTRUCT(VOLATILE) RECOVER(NO)
        DEFINE QLOCAL(ON.SECOND) CFSTRUCT(SECOND) DEFPSIST(YES)
        DEFINE QLOCAL(ON.VOLATILE) CFSTRUCT(VOLATILE)
        DEFINE QLOCAL(ON.PAGESET) QSGDISP(QMGR) DEFPSIST(YES)";
    group.mqsc("QM1", definitions).await;
    let mut targets = Vec::new();
    for (member, name) in
        [("QM2", "ON.SECOND"), ("QM3", "ON.VOLATILE"), ("QM1", "ON.PAGESET"), ("QM2", "SYSTEM.DEFAULT.MODEL.QUEUE")]
    {
        targets.push(Queue::open(group, member, name).await);
    }
    let mut mover = Queue::open(group, "QM1", "DEV.QUEUE.1").await;
    mover.put_md(persistent(), "moved").await.unwrap();
    for commits in [false, true] {
        let body = mover.body(Get::new().syncpoint()).await;
        for target in &mut targets {
            let handle = mover.connection.open(target.handle.name(), EVERYTHING).await.unwrap();
            mover.connection.put(&handle, Md::default(), PutOptions::SYNCPOINT, body.clone()).await.unwrap();
            refused(target.get(Get::new()).await, 2033);
        }
        if commits {
            mover.commit().await
        } else {
            mover.back_out().await
        }
        assert_eq!(mover.depth().await, i32::from(!commits));
        for target in &mut targets {
            assert_eq!(target.drain().await, if commits { "moved" } else { "" });
        }
    }
}

#[tokio::test]
async fn a_unit_holds_ten_thousand_messages() {
    let group = Group::start().await;
    let (mut putter, mut getter) = Queue::pair(&group, "BIG", "DEFPSIST(YES)").await;
    let body = |number: i32| format!("{number:200}");
    for number in 0..10_000 {
        putter.put_in_unit(body(number)).await.unwrap();
    }
    refused(putter.put_in_unit("").await, 2024);
    putter.commit().await;
    for number in 0..10_000 {
        assert_eq!(getter.body(Get::new().syncpoint()).await, body(number));
    }
    getter.commit().await;
    getter.back_out().await;
    assert_eq!(putter.depth().await, 0);
}

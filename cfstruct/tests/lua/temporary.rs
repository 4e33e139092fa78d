//! Temporary lists (storage rule 20).

use std::time::Duration;

use cfstruct::{DefineMode, ListId, Owner, Refusal, Temporary};

use crate::harness::*;

fn reply_queue() -> Temporary {
    Temporary { name: "REPLY".into(), id: ListId::temporary(1, 1), version: 1, definition: "definition".into() }
}

fn owner(epoch: u32, time_limit: Duration) -> Owner {
    Owner { id: ListId::temporary(epoch, 2), time_limit }
}

#[test]
fn a_temporary_list_goes_with_its_owners_epoch() {
    scenario(async |structure| {
        let (member, peer, queue) = (structure.member(1), structure.member(2), reply_queue());
        member.define_temporary(&queue, DefineMode::Make(owner(1, Duration::ZERO))).await.unwrap();
        peer.send_all(list(queue.id.0), &["reply"]).await;
        assert_eq!(peer.temporaries().await.unwrap(), [reply_queue()]);

        peer.fence(1).await.unwrap();
        assert!(peer.settle(1).await.unwrap().0);

        assert_eq!((peer.find_temporary("REPLY").await.unwrap(), peer.status().await.unwrap().entries), (None, 0));
        let too_late = peer.try_put(peer.header(list(queue.id.0)), NO_LIMITS, "reply").await;
        assert_eq!(refusal(too_late), Some(Refusal::Deleted));
    });
}

#[test]
fn an_orphan_keeps_its_messages_for_the_owner_that_adopts_it() {
    scenario(async |structure| {
        let (member, other, queue) = (structure.member(1), structure.member(2), reply_queue());
        let (old, new) = (owner(1, TIME_LIMIT), owner(2, TIME_LIMIT));
        member.define_temporary(&queue, DefineMode::Make(old)).await.unwrap();
        member.send_all(list(queue.id.0), &["reply"]).await;

        member.give_up_temporary(queue.id, old, true).await.unwrap();
        other.drop_orphans().await.unwrap();
        other.define_temporary(&Temporary { version: 2, ..reply_queue() }, DefineMode::Adopt(new)).await.unwrap();
        member.give_up_temporary(queue.id, old, false).await.unwrap();
        assert_eq!(other.depth(queue.id).await.unwrap(), 1);

        other.give_up_temporary(queue.id, new, false).await.unwrap();
        assert_eq!((other.find_temporary("REPLY").await.unwrap(), other.status().await.unwrap().entries), (None, 0));
    });
}

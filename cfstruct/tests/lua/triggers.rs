//! The counts that triggering rests on.

use cfstruct::{Claim, Header, Limits, OpenMode, Retrigger};

use crate::harness::*;

/// Priorities 4 to 9 count. The harness's messages have priority 4.
const RANKS: u8 = 6;

#[test]
fn a_round_starts_with_the_first_message_of_sufficient_priority_and_when_an_input_handle_closes() {
    scenario(async |structure| {
        let member = structure.member(1);
        let messages_and_round = async || {
            let state = member.trigger_state(QUEUE, RANKS).await.unwrap();
            (state.messages, state.round)
        };
        assert_eq!(messages_and_round().await, (0, 0));
        member.send(Header { rank: RANKS, ..member.header(QUEUE) }, "too low").await;
        assert_eq!(messages_and_round().await, (0, 0));

        member.send_all(QUEUE, &["first", "second"]).await;
        assert_eq!(messages_and_round().await, (2, 1));

        member.open_handle(QUEUE, 1, OpenMode { input: true, ..OpenMode::default() }).await.unwrap();
        member.close_handle(1).await.unwrap();
        assert_eq!(messages_and_round().await, (2, 2));
    });
}

#[test]
fn each_message_is_owed_one_trigger_which_one_member_claims() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        let claim =
            async |by: &Member, written| by.claim_triggers(QUEUE, RANKS, Retrigger::None, written).await.unwrap();
        for _ in 0..3 {
            let put = member.try_put(member.header(QUEUE), Limits { triggering_ranks: RANKS, ..NO_LIMITS }, "x").await;
            member.commit(&[put.unwrap()]).await.unwrap();
        }
        member.back_out(&[member.lock_first(QUEUE).await.header.id]).await.unwrap();

        let mut claimed = claim(&member, Claim::default()).await;
        assert_eq!((claimed.count, claim(&other, Claim::default()).await.count), (3, 0));

        claimed.count = 2;
        assert_eq!(claim(&member, claimed).await.count, 1);
    });
}

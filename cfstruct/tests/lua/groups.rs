//! Gets that select by message group.

use cfstruct::{GroupSearch, Header, Search};

use crate::harness::*;

fn in_group(member: &Member, group: u8, sequence: u32, last_in_group: bool) -> Header {
    Header { group_id: [group; 24], sequence, last_in_group, ..member.header(QUEUE) }
}

fn search(group: GroupSearch) -> Search {
    Search { group, ..any_message() }
}

/// What a get in logical order with MQGMO_ALL_MSGS_AVAILABLE starts with.
fn start_of_whole_group() -> Search {
    search(GroupSearch { sequence: Some(1), whole: true, ..GroupSearch::default() })
}

#[test]
fn a_get_selects_by_group_id_sequence_number_and_offset() {
    scenario(async |structure| {
        let member = structure.member(1);
        for (group, sequence, text) in [(1, 3, "a3"), (2, 2, "b2"), (1, 1, "a1"), (1, 2, "a2"), (2, 1, "b1")] {
            member.send(in_group(&member, group, sequence, false), text).await;
        }
        member.send(Header { offset: 80, ..in_group(&member, 2, 2, false) }, "b2 at 80").await;
        member.send_all(QUEUE, &["single"]).await;
        let matches = async |group: Option<u8>, sequence, offset| {
            let wanted = GroupSearch { group_id: group.map(|group| [group; 24]), sequence, offset, whole: false };
            member.lock_matches(QUEUE, &search(wanted)).await
        };

        assert_eq!(matches(Some(1), Some(2), None).await, ["a2"]);
        assert_eq!(matches(Some(2), Some(2), Some(80)).await, ["b2 at 80"]);
        assert_eq!(matches(None, Some(2), None).await, ["b2"]);
        assert_eq!(matches(Some(1), None, None).await, ["a3", "a1"]);
        assert_eq!(matches(None, Some(1), None).await, ["b1", "single"]);
    });
}

#[test]
fn a_group_is_whole_once_every_number_up_to_its_last_is_committed() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send(in_group(&member, 1, 3, true), "a3").await;
        member.send(in_group(&member, 1, 1, false), "a1").await;
        member.send(in_group(&member, 1, 1, false), "a1 again").await;
        member.send(in_group(&member, 2, 1, false), "b1, with no last").await;
        let middle = member.try_put(in_group(&member, 1, 2, false), NO_LIMITS, "a2").await.unwrap();
        member.send_all(QUEUE, &["single"]).await;
        assert_eq!(member.lock_matches(QUEUE, &start_of_whole_group()).await, ["single"]);

        member.commit(&[middle]).await.unwrap();

        assert_eq!(member.lock_matches(QUEUE, &start_of_whole_group()).await, ["a1", "a1 again"]);
    });
}

#[test]
fn a_group_is_not_whole_while_one_of_its_messages_is_locked() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        member.send(in_group(&member, 1, 2, true), "a2").await;
        member.send(in_group(&member, 1, 1, false), "a1").await;
        let any_of_whole_group = search(GroupSearch { whole: true, ..GroupSearch::default() });

        let got = other.find(QUEUE, &any_of_whole_group).await.unwrap();
        assert_eq!(text(&got), "a2");
        assert_eq!(member.find(QUEUE, &start_of_whole_group()).await, None);
        assert_eq!(member.find(QUEUE, &any_of_whole_group).await, None);

        other.back_out(&[got.header.id]).await.unwrap();
        assert_eq!(member.lock_matches(QUEUE, &start_of_whole_group()).await, ["a1"]);
    });
}

#[test]
fn a_drained_queue_leaves_no_index_behind() {
    scenario(async |structure| {
        let member = structure.member(1);
        member.send(Header { correl_id: [1; 24], ..member.header(QUEUE) }, "single").await;
        member.send(Header { expires_ms: FAR_FUTURE_MS, ..in_group(&member, 1, 1, false) }, "a1").await;
        member.send(Header { correl_id: [1; 24], ..in_group(&member, 1, 2, true) }, "a2").await;

        member.commit(&ids(&member.lock_all(QUEUE).await)).await.unwrap();

        let mut keys: Vec<Vec<u8>> = redis::cmd("KEYS").arg("*").query(&mut structure.redis()).unwrap();
        keys.sort();
        assert_eq!(keys, ["epochs", "state"].map(|name| (structure.key_prefix() + name).into_bytes()));
    });
}

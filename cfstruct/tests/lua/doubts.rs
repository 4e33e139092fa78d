//! The entries of prepared XA transactions (storage rule 21).

use cfstruct::{Doubt, Refusal};

use crate::harness::*;

#[test]
fn a_prepared_put_stays_hidden_until_one_member_resolves_it() {
    scenario(async |structure| {
        let (member, other) = (structure.member(1), structure.member(2));
        let put = member.put_text(QUEUE, "prepared").await;
        member.doubt_puts(&[put]).await.unwrap();
        member.apply(record(1, 0, 10, &[put])).await.unwrap();
        member.send_all(QUEUE, &["later"]).await;
        assert_eq!(other.texts(QUEUE).await, ["later"]);
        assert_eq!((other.counts(QUEUE).await, other.doubts().await.unwrap()), ((2, 1, 0), vec![put]));

        assert_eq!(other.take_doubts(&[put], true).await.unwrap()[0].doubt, Some(Doubt::Put));
        assert_eq!(refusal(member.take_doubts(&[put], true).await), Some(Refusal::Busy));
        let copy = other.header(QUEUE).id;
        other.copy_to_successors(&[[put, copy]], None, false).await.unwrap();
        other.apply(record(2, 0, 10, &[copy, put])).await.unwrap();

        assert_eq!(member.texts(QUEUE).await, ["prepared", "later"]);
        assert_eq!((member.counts(QUEUE).await, member.doubts().await.unwrap()), ((2, 0, 0), vec![]));
        assert_eq!(member.take_doubts(&[put], true).await.unwrap(), []);
    });
}

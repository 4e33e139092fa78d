//! Histories that the ledger must pass, and histories that it must not.

use super::Outcome::{Acknowledged, Refused, Unknown};
use super::*;

/// A unit: its outcome, how many messages it puts, which are numbered from 0 on, and which it gets.
type Step = (Outcome, usize, &'static [Number]);

fn record(persistent: bool, history: &[Step]) -> Ledger {
    let mut ledger = Ledger::default();
    for &(outcome, puts, gets) in history {
        let mut work = ledger.begin(0);
        for &number in gets {
            ledger.seen(number);
            work.add_get(number);
        }
        for _ in 0..puts {
            let number = ledger.put(&mut work, Shape { queue: Stage::In.on(0), length: 4, persistent });
            ledger.placed(number);
        }
        ledger.committing(&work);
        ledger.end(work, outcome);
    }
    ledger
}

fn breaches(mut ledger: Ledger, a_structure_failed: bool) -> Vec<Violation> {
    ledger.balance(a_structure_failed);
    ledger.totals.breaches.into_keys().collect()
}

#[track_caller]
fn check(history: &[Step], expected: &[Violation]) {
    assert_eq!(breaches(record(true, history), true), expected);
}

#[test]
fn an_acknowledged_put_is_got_exactly_once() {
    check(&[(Acknowledged, 1, &[]), (Refused, 0, &[0]), (Acknowledged, 0, &[0])], &[]);
    check(&[(Acknowledged, 1, &[])], &[Violation::Lost]);
    check(&[(Acknowledged, 1, &[]), (Refused, 0, &[0])], &[Violation::Lost]);
    check(&[(Acknowledged, 1, &[]), (Acknowledged, 0, &[0]), (Acknowledged, 0, &[0])], &[Violation::Duplicated]);
}

#[test]
fn a_refused_put_never_comes() {
    check(&[(Refused, 1, &[])], &[]);
    check(&[(Refused, 1, &[]), (Refused, 0, &[0])], &[Violation::Phantom]);
}

#[test]
fn a_message_may_not_come_before_its_commit_or_despite_its_refusal() {
    for has_asked in [false, true] {
        let mut ledger = Ledger::default();
        let mut work = ledger.begin(0);
        let number = ledger.put(&mut work, Shape { queue: Stage::In.on(0), length: 4, persistent: true });
        if has_asked {
            ledger.committing(&work);
        }
        ledger.seen(number);
        assert_eq!(ledger.is_clean(), has_asked);
        ledger.end(work, Refused);
        assert_eq!(breaches(ledger, true), [Violation::Phantom]);
    }
}

#[test]
fn an_unknown_unit_counts_whole_or_not_at_all() {
    check(&[(Unknown, 2, &[])], &[]);
    check(&[(Unknown, 2, &[]), (Acknowledged, 0, &[0, 1])], &[]);
    check(&[(Unknown, 2, &[]), (Acknowledged, 0, &[1])], &[Violation::Split]);

    check(&[(Acknowledged, 2, &[]), (Unknown, 0, &[0, 1])], &[]);
    check(&[(Acknowledged, 2, &[]), (Unknown, 0, &[0, 1]), (Acknowledged, 0, &[0, 1])], &[]);
    check(&[(Acknowledged, 2, &[]), (Unknown, 0, &[0, 1]), (Acknowledged, 0, &[0])], &[Violation::Split]);
    check(&[(Acknowledged, 2, &[]), (Unknown, 0, &[0, 1]), (Acknowledged, 0, &[1])], &[Violation::Split]);
}

#[test]
fn an_unknown_move_leaves_its_message_on_one_side() {
    let moved = |rest: &[Step]| [&[(Acknowledged, 1, &[][..]), (Unknown, 1, &[0][..])], rest].concat();
    check(&moved(&[(Acknowledged, 0, &[0])]), &[]);
    check(&moved(&[(Acknowledged, 0, &[1])]), &[]);
    check(&moved(&[(Acknowledged, 0, &[0, 1])]), &[Violation::Split]);
    check(&moved(&[]), &[Violation::Split]);
}

#[test]
fn one_unknown_unit_decides_another() {
    check(&[(Acknowledged, 2, &[]), (Unknown, 0, &[0]), (Unknown, 0, &[0, 1])], &[]);
    check(&[(Acknowledged, 3, &[]), (Unknown, 0, &[0, 1]), (Unknown, 0, &[0, 2])], &[Violation::Split]);
}

#[test]
fn only_a_failed_structure_may_lose_a_non_persistent_message() {
    let lost = || record(false, &[(Acknowledged, 1, &[])]);
    assert_eq!(breaches(lost(), true), []);
    assert_eq!(breaches(lost(), false), [Violation::Lost]);
    let twice = record(false, &[(Acknowledged, 1, &[]), (Acknowledged, 0, &[0]), (Acknowledged, 0, &[0])]);
    assert_eq!(breaches(twice, true), [Violation::Duplicated]);
}

#[test]
fn only_puts_that_overlapped_may_come_in_either_order() {
    let mut ledger = Ledger::default();
    let mut work = ledger.begin(0);
    let mut put =
        |ledger: &mut Ledger| ledger.put(&mut work, Shape { queue: Stage::In.on(0), length: 4, persistent: true });
    let (first, second) = (put(&mut ledger), put(&mut ledger));
    ledger.placed(first);
    let third = put(&mut ledger);
    for (order, is_clean) in [([second, first, third], true), ([third, second, first], false)] {
        let mut pass = Pass::default();
        order.into_iter().for_each(|number| ledger.check_order(&mut pass, number));
        assert_eq!(ledger.is_clean(), is_clean);
    }
}

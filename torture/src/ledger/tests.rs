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

const SUBSCRIBED: [Queue; 2] = [Queue { stage: Stage::Provided, side: 0 }, Queue { stage: Stage::Managed, side: 0 }];

fn with_subscriptions() -> Ledger {
    let mut ledger = Ledger::default();
    for queue in SUBSCRIBED {
        ledger.subscribe(queue);
    }
    ledger
}

fn start_publication(ledger: &mut Ledger) -> (Work, Number) {
    let mut work = ledger.begin(0);
    let number = ledger.publish(&mut work, Shape { queue: SUBSCRIBED[0], length: 4, persistent: true });
    (work, number)
}

fn publish(ledger: &mut Ledger, outcome: Outcome) -> Number {
    let (work, number) = start_publication(ledger);
    ledger.placed(number);
    ledger.end(work, outcome);
    number
}

fn take(ledger: &mut Ledger, publication: Number, queues: &[Queue]) {
    for &queue in queues {
        let (mut work, copy) = (ledger.begin(0), ledger.copy_on(queue, publication).unwrap());
        ledger.seen(copy);
        work.add_get(copy);
        ledger.end(work, Acknowledged);
    }
}

#[test]
fn a_publication_reaches_every_subscription_once_or_none_at_all() {
    let [first, second] = SUBSCRIBED;
    let histories: [(Outcome, &[Queue], &[Violation]); 9] = [
        (Acknowledged, &[first, second], &[]),
        (Acknowledged, &[], &[Violation::Lost]),
        (Acknowledged, &[first], &[Violation::Lost]),
        (Acknowledged, &[first, second, second], &[Violation::Duplicated]),
        (Unknown, &[], &[]),
        (Unknown, &[first, second], &[]),
        (Unknown, &[second], &[Violation::Split]),
        (Refused, &[], &[]),
        (Refused, &[second], &[Violation::Phantom]),
    ];
    for (outcome, queues, expected) in histories {
        let mut ledger = with_subscriptions();
        let number = publish(&mut ledger, outcome);
        take(&mut ledger, number, queues);
        assert_eq!(breaches(ledger, true), expected, "{outcome:?}, {queues:?}");
    }
}

#[test]
fn a_refused_publication_leaves_no_copy_in_a_unit_that_commits() {
    for (queues, expected) in [(&[][..], &[][..]), (&SUBSCRIBED[1..], &[Violation::Phantom])] {
        let mut ledger = with_subscriptions();
        let (mut work, number) = start_publication(&mut ledger);
        ledger.refuse_last_put(&mut work, number);
        ledger.end(work, Acknowledged);
        take(&mut ledger, number, queues);
        assert_eq!(breaches(ledger, true), expected);
    }
}

#[test]
fn each_subscription_has_its_publications_in_order() {
    for queue in SUBSCRIBED {
        let (mut ledger, mut pass) = (with_subscriptions(), Pass::default());
        let (first, second) = (publish(&mut ledger, Unknown), publish(&mut ledger, Unknown));
        for number in [second, first] {
            ledger.check_order(&mut pass, ledger.copy_on(queue, number).unwrap());
        }
        assert_eq!(breaches(ledger, true), [Violation::Reordered]);
    }
}

#[test]
fn a_passing_subscription_is_owed_what_was_published_and_acknowledged_in_its_time() {
    let queue = Stage::NonDurable.on(0);
    for (gets, is_cut_off) in [(true, false), (false, true), (false, false)] {
        let mut ledger = with_subscriptions();
        let before = publish(&mut ledger, Acknowledged);
        let mut owed = ledger.subscribe(queue);
        let during = publish(&mut ledger, Acknowledged);
        let (work, unfinished) = start_publication(&mut ledger);
        ledger.wind_up(&mut owed);
        ledger.end(work, Acknowledged);
        let after = publish(&mut ledger, Acknowledged);
        assert_eq!([before, after].map(|number| ledger.copy_on(queue, number)), [None, None]);

        for number in [before, during, unfinished, after] {
            take(&mut ledger, number, &SUBSCRIBED);
        }
        if gets {
            take(&mut ledger, during, &[queue]);
        }
        assert_eq!(ledger.awaits(&owed), !gets);
        if is_cut_off {
            ledger.excuse(owed);
        }
        assert_eq!(breaches(ledger, true), if gets || is_cut_off { vec![] } else { vec![Violation::Lost] });
    }
}

//! Turns the queued operations into one Redis call, and that call's replies into a reply for each operation.
//!
//! An operation costs Redis far more than each message within it, so operations of the same kind are merged.

use std::borrow::Cow;

use redis::Value;
use tokio::sync::oneshot;

use crate::operation::{Blob, Merge, Operation, Resend};
use crate::steps::{STEP_ENTRIES, WHOLE};

/// The most [`weight`] in one call, unless it is a single operation. While Redis runs a call it can't record the
/// members' heartbeats, so calls must be short.
const MAX_CALL_BYTES: usize = 256 << 10;
/// The least weight of a put or a get. It bounds the size of a reply, and the number of arguments of a Redis command.
const MESSAGE_WEIGHT: usize = MAX_CALL_BYTES / 128;
/// The weight of each entry that is committed, backed out or looked up.
const ID_WEIGHT: usize = MAX_CALL_BYTES / (2 * STEP_ENTRIES);

pub(crate) struct QueuedOperation {
    pub operation: Operation,
    pub answer: oneshot::Sender<Value>,
}

/// One operation of a call, merged from `count` queued operations.
pub(crate) struct Merged<'a> {
    pub operation: Cow<'a, Operation>,
    pub count: usize,
}

/// An estimate of Redis's work for an operation, in bytes.
pub(crate) fn weight(operation: &Operation) -> usize {
    let item_weight = match operation.rules().blob {
        Blob::Opaque => 0,
        Blob::IdsToSettle | Blob::IdsToLookUp => ID_WEIGHT,
        Blob::IdPairs | Blob::ItemPerEntry | Blob::BytePerGet => MESSAGE_WEIGHT,
    };
    operation.bytes().max(operation.items() * item_weight)
}

/// Moves the puts and gets to the end, next to those that they can merge with. Their callers wait for the reply before
/// they go on, so no operation that overtakes them depends on them.
pub(crate) fn arrange(batch: &mut [QueuedOperation]) {
    fn sort_key(QueuedOperation { operation, .. }: &QueuedOperation) -> (u8, &[u8]) {
        match operation.rules().merge {
            Merge::Never | Merge::SameArguments | Merge::ConsecutiveRecords => (0, &[]),
            Merge::Puts => (1, &operation.arguments),
            Merge::Gets => (2, &operation.arguments),
        }
    }
    batch.sort_by(|one, other| sort_key(one).cmp(&sort_key(other)));
}

/// Orders and trims operations that may have run already. [`Resend`] says why.
pub(crate) fn prepare_resend(batch: &mut [QueuedOperation]) {
    for QueuedOperation { operation, .. } in batch.iter_mut() {
        if operation.rules().resend == Resend::ForOneEntry {
            operation.blob.truncate(1);
        }
    }
    batch.sort_by_key(|request| match request.operation.rules().resend {
        Resend::First => 0,
        Resend::Freely | Resend::WithOtherReply | Resend::AfterUndo | Resend::ForOneEntry => 1,
    });
}

/// How many of the operations with these weights go in the next call.
pub(crate) fn call_length(weights: impl Iterator<Item = usize>) -> usize {
    let mut total = 0;
    let fits = |weight: &usize| {
        total += weight;
        total <= MAX_CALL_BYTES
    };
    weights.take_while(fits).count().max(1)
}

/// Merges what may be merged among the operations of a call that `epoch` makes.
pub(crate) fn merge(requests: &[QueuedOperation], epoch: u32) -> Vec<Merged<'_>> {
    let runs = requests.chunk_by(|one, next| can_merge(&one.operation, &next.operation, epoch));
    runs.map(|run| Merged { operation: merge_run(run), count: run.len() }).collect()
}

/// An apply's arguments start with its epoch, predecessor, position and LRSN.
const EPOCH: std::ops::Range<usize> = 0..4;
const PREDECESSOR: std::ops::Range<usize> = 4..12;
const POSITION: std::ops::Range<usize> = 12..20;

fn can_merge(one: &Operation, next: &Operation, epoch: u32) -> bool {
    if one.op != next.op {
        return false;
    }
    match one.rules().merge {
        Merge::Never => false,
        Merge::SameArguments | Merge::Puts | Merge::Gets => one.arguments == next.arguments,
        Merge::ConsecutiveRecords => {
            // A dead epoch's records are not merged: another peer may be applying them too, and may have left the
            // watermark between any two.
            let is_own_and_whole =
                |it: &Operation| it.arguments[EPOCH] == epoch.to_be_bytes() && it.arguments.ends_with(&WHOLE);
            is_own_and_whole(one) && is_own_and_whole(next) && one.arguments[POSITION] == next.arguments[PREDECESSOR]
        }
    }
}

fn merge_run(run: &[QueuedOperation]) -> Cow<'_, Operation> {
    let [first, .., last] = run else { return Cow::Borrowed(&run[0].operation) };
    let blob = run.iter().map(|request| &request.operation.blob[..]).collect::<Vec<_>>().concat();
    let mut operation = Operation::new(last.operation.op, last.operation.arguments.clone(), blob.into());
    operation.entries = run.iter().flat_map(|request| &request.operation.entries).cloned().collect();
    if operation.rules().merge == Merge::ConsecutiveRecords {
        operation.arguments[PREDECESSOR].copy_from_slice(&first.operation.arguments[PREDECESSOR]);
    }
    Cow::Owned(operation)
}

/// Sends each request its reply, or its part of a merged one. `counts` has how many requests each reply is for.
pub(crate) fn answer(
    mut requests: impl Iterator<Item = QueuedOperation>,
    counts: Vec<usize>,
    replies: impl Iterator<Item = Value>,
) {
    for (count, reply) in counts.into_iter().zip(replies) {
        let mut requests = requests.by_ref().take(count).peekable();
        match (requests.peek().filter(|_| count > 1).map(|first| first.operation.rules().merge), reply) {
            (Some(Merge::Puts), Value::Array(values)) if values.len() >= 2 => share_outcomes(requests, values),
            (Some(Merge::Gets), Value::Array(values)) if values.len() >= 3 => share_entries(requests, values),
            (_, reply) => {
                for (request, reply) in requests.zip(std::iter::repeat_n(reply, count)) {
                    let _ = request.answer.send(reply);
                }
            }
        }
    }
}

/// Deals out the reply to merged puts, which is `[status, the list's bytes, outcomes...]`.
fn share_outcomes(requests: impl Iterator<Item = QueuedOperation>, mut reply: Vec<Value>) {
    let mut outcomes = reply.split_off(2).into_iter();
    for request in requests {
        let share = reply.iter().cloned().chain(outcomes.by_ref().take(request.operation.items()));
        let _ = request.answer.send(Value::Array(share.collect()));
    }
}

/// Deals out the reply to merged gets, which is `[status, why it stopped, detail, entries...]`. Only the requests that
/// come up short are told why, and only the first of them gets the expired entries to discard.
fn share_entries(requests: impl Iterator<Item = QueuedOperation>, mut reply: Vec<Value>) {
    let mut entries = reply.split_off(3).into_iter();
    let not_stopped = |reply: &[Value]| vec![reply[0].clone(), Value::BulkString("more".into()), Value::Nil];
    for request in requests {
        // An entry is two values.
        let wanted = 2 * request.operation.items();
        let mut share = not_stopped(&reply);
        if entries.len() < wanted {
            let has_expired = matches!(&reply[1], Value::BulkString(why) if why == b"expired");
            share = if has_expired { std::mem::replace(&mut reply, share) } else { reply.clone() };
        }
        share.extend(entries.by_ref().take(wanted));
        let _ = request.answer.send(Value::Array(share));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operation::Op;

    fn request(op: Op, arguments: &[u8], blob: &'static str) -> QueuedOperation {
        let operation = Operation::new(op, arguments.into(), blob.into());
        QueuedOperation { operation, answer: oneshot::channel().0 }
    }

    fn apply(epoch: u32, predecessor: u64, position: u64, ids: &'static str) -> QueuedOperation {
        let lrsn = 100 + position;
        let numbers = [predecessor, position, lrsn].map(u64::to_be_bytes).concat();
        request(Op::Apply, &[&epoch.to_be_bytes()[..], &numbers, &WHOLE].concat(), ids)
    }

    #[test]
    fn resent_commits_and_backouts_go_before_resent_gets() {
        let ops = [Op::Get, Op::Commit, Op::Apply, Op::Relabel, Op::TakeDoubts, Op::Backout, Op::Undo];
        let mut batch = ops.map(|op| request(op, &[], ""));
        prepare_resend(&mut batch);
        let ops = batch.map(|request| request.operation.op);
        assert_eq!(ops, [Op::Commit, Op::Relabel, Op::Backout, Op::Undo, Op::Get, Op::Apply, Op::TakeDoubts]);
    }

    #[test]
    fn large_units_do_not_share_a_call() {
        let length = |sizes: &[usize]| call_length(sizes.iter().copied());
        assert_eq!(length(&[1500; 128]), 128);
        assert_eq!(length(&[12 * 10_000; 128]), 2);
        assert_eq!(length(&[12 * 100_000, 0]), 1);
    }

    #[test]
    fn only_an_unbroken_run_of_an_epochs_own_applies_is_merged() {
        let mut batch = [
            apply(7, 0, 10, "a"),
            request(Op::Put, &[], "p"),
            apply(7, 10, 20, "b"),
            apply(7, 30, 40, "c"),
            apply(6, 0, 10, "d"),
            apply(6, 10, 20, "e"),
        ];
        arrange(&mut batch);
        let call = merge(&batch, 7);
        assert_eq!(call.iter().map(|merged| &merged.operation.blob).collect::<Vec<_>>(), ["ab", "c", "d", "e", "p"]);
        assert_eq!(call[0].operation.arguments, apply(7, 0, 20, "").operation.arguments);
    }

    #[test]
    fn merged_gets_divide_the_entries_of_one_reply() {
        let (mut batch, mut answers) = (Vec::new(), Vec::new());
        for (list, gets) in [(1, "1"), (2, "1"), (1, "11"), (1, "1")] {
            let (answer, answered) = oneshot::channel();
            batch.push(QueuedOperation { answer, ..request(Op::Get, &[list], gets) });
            answers.push(answered);
        }
        arrange(&mut batch);
        let call = merge(&batch, 7);
        assert_eq!(call.iter().map(|merged| &merged.operation.blob).collect::<Vec<_>>(), ["1111", "1"]);

        let array = |values: &[&str]| Value::Array(values.iter().map(|&it| Value::BulkString(it.into())).collect());
        let counts = call.iter().map(|merged| merged.count).collect();
        let replies = [array(&["ok", "expired", "headers", "a", "A", "b", "B"]), array(&["stale"])];
        answer(batch.into_iter(), counts, replies.into_iter());
        let word = |value: &Value| redis::from_redis_value_ref::<String>(value).unwrap_or("-".into());
        let words = |share: Value| share.as_sequence().unwrap().iter().map(word).collect::<Vec<_>>().join(" ");
        let shares: Vec<_> = answers.iter_mut().map(|answered| words(answered.try_recv().unwrap())).collect();
        assert_eq!(shares, ["ok more - a A", "stale", "ok expired headers b B", "ok more -"]);
    }
}

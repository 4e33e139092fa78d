//! Turns the queued operations into one Redis call, and that call's replies into a reply for each operation.
//!
//! An operation costs Redis far more than each message within it, so operations of the same kind are merged.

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
pub(crate) struct Merged {
    pub operation: Operation,
    count: usize,
}

/// An estimate of Redis's work for an operation, in bytes.
pub(crate) fn weight(operation: &Operation) -> usize {
    let sent = operation.blob.len() + operation.payloads.iter().map(|payload| payload.len()).sum::<usize>();
    let item_weight = match operation.rules().blob {
        Blob::Opaque => 0,
        Blob::IdsToSettle | Blob::IdsToLookUp => ID_WEIGHT,
        Blob::IdPairs | Blob::HeaderPerPut | Blob::BytePerGet => MESSAGE_WEIGHT,
    };
    sent.max(operation.items() * item_weight)
}

/// Moves the fast path's puts and gets to the end, next to those that they can merge with. Their callers wait for the
/// reply before they go on, so no operation that overtakes them depends on them.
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

/// Orders operations that may have run already. [`Resend::First`] says why.
pub(crate) fn order_for_resend(batch: &mut [QueuedOperation]) {
    batch.sort_by_key(|request| match request.operation.rules().resend {
        Resend::First => 0,
        Resend::Freely | Resend::WithOtherReply | Resend::AfterUndo | Resend::OnlyIfSingle => 1,
    });
}

/// Answers each get of several entries with none, instead of resending it. Its caller then gets them one at a time.
pub(crate) fn decline_multiple_gets(batch: &mut Vec<QueuedOperation>) {
    let is_declined = |request: &mut QueuedOperation| match request.operation.rules().resend {
        Resend::OnlyIfSingle => request.operation.items() > 1,
        Resend::Freely | Resend::WithOtherReply | Resend::AfterUndo | Resend::First => false,
    };
    for request in batch.extract_if(.., is_declined) {
        let _ = request.answer.send(Value::Array(vec![Value::BulkString("ok".into()), Value::Int(0)]));
    }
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
pub(crate) fn merge(requests: &[QueuedOperation], epoch: u32) -> Vec<Merged> {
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

fn merge_run(run: &[QueuedOperation]) -> Operation {
    let [first, .., last] = run else { return run[0].operation.clone() };
    let mut operation = last.operation.clone();
    operation.blob = run.iter().map(|request| &request.operation.blob[..]).collect::<Vec<_>>().concat().into();
    operation.payloads = run.iter().flat_map(|request| &request.operation.payloads).cloned().collect();
    if operation.rules().merge == Merge::ConsecutiveRecords {
        operation.arguments[PREDECESSOR].copy_from_slice(&first.operation.arguments[PREDECESSOR]);
    }
    operation
}

/// Sends each request its reply, or its part of a merged operation's reply.
pub(crate) fn answer(
    mut requests: impl Iterator<Item = QueuedOperation>,
    call: &[Merged],
    replies: impl Iterator<Item = Value>,
) {
    for (merged, reply) in call.iter().zip(replies) {
        // The reply to puts or gets is `[status, flag, items...]`. Every request gets the status and the flag, and the
        // items are dealt out in order until they run out.
        let values_per_item = match merged.operation.rules().merge {
            Merge::Never | Merge::SameArguments | Merge::ConsecutiveRecords => 0,
            Merge::Puts => 1,
            Merge::Gets => 2,
        };
        let (common, mut items) = match reply {
            Value::Array(mut values) if values_per_item > 0 && values.len() > 2 => {
                let items = values.split_off(2);
                (Value::Array(values), items.into_iter())
            }
            other => (other, Default::default()),
        };
        let copies = std::iter::repeat_n(common, merged.count);
        for (request, mut reply) in requests.by_ref().take(merged.count).zip(copies) {
            if let Value::Array(values) = &mut reply {
                values.extend(items.by_ref().take(values_per_item * request.operation.items()));
            }
            let _ = request.answer.send(reply);
        }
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
        order_for_resend(&mut batch);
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
            request(Op::PutPlain, &[], "p"),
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
            batch.push(QueuedOperation { answer, ..request(Op::GetHead, &[list], gets) });
            answers.push(answered);
        }
        arrange(&mut batch);
        let call = merge(&batch, 7);
        assert_eq!(call.iter().map(|merged| &merged.operation.blob).collect::<Vec<_>>(), ["1111", "1"]);

        let array = |values: &[i64]| Value::Array(values.iter().copied().map(Value::Int).collect());
        answer(batch.into_iter(), &call, [array(&[0, 1, 10, 11, 20, 21, 30, 31]), array(&[9])].into_iter());
        let shares: Vec<_> = answers.iter_mut().map(|answered| answered.try_recv().unwrap()).collect();
        assert_eq!(shares, [array(&[0, 1, 10, 11]), array(&[9]), array(&[0, 1, 20, 21, 30, 31]), array(&[0, 1])]);
    }
}

//! Turns the operations that are waiting into one call, and its answers back into theirs.
//!
//! Each operation costs Redis far more than each message within one, so like operations are merged.

use bytes::Bytes;
use redis::Value;
use tokio::sync::oneshot;

use crate::steps::{STEP_ENTRIES, WHOLE};

/// A call carries no more than this, or one operation. Work grows with the ids that are sent, and while Redis runs a call
/// it hears no beats.
const MAX_CALL_BYTES: usize = 256 << 10;
/// What each put or get counts as, at least. That bounds a call's answer, and the arguments of Lua's commands.
const ITEM_BYTES: usize = MAX_CALL_BYTES / 128;
/// What each entry that is committed or backed out counts as.
const ENTRY_BYTES: usize = MAX_CALL_BYTES / (2 * STEP_ENTRIES);
pub(crate) const ID_BYTES: usize = size_of::<crate::EntryId>();

pub(crate) struct QueuedOperation {
    pub operation: Operation,
    pub answer: oneshot::Sender<Value>,
}

#[derive(Clone)]
pub(crate) struct Operation {
    pub name: &'static str,
    pub arguments: Vec<u8>,
    pub blob: Bytes,
    /// One for each item of the blob, if it has items.
    pub payloads: Vec<Bytes>,
}

impl Operation {
    pub fn new(name: &'static str, arguments: Vec<u8>, blob: Bytes) -> Self {
        Self { name, arguments, blob, payloads: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        let sent = self.blob.len() + self.payloads.iter().map(Bytes::len).sum::<usize>();
        let copies = if self.name == "succeed" { self.blob.len() / (2 * ID_BYTES) } else { 0 };
        let looked_up = if matches!(self.name, "doubt_puts" | "take_doubts") { self.blob.len() / ID_BYTES } else { 0 };
        sent.max((self.items() + copies) * ITEM_BYTES).max((self.ids() + looked_up) * ENTRY_BYTES)
    }

    /// How many entries it commits or backs out.
    pub fn ids(&self) -> usize {
        if matches!(self.name, "apply" | "commit" | "backout" | "undo") { self.blob.len() / ID_BYTES } else { 0 }
    }

    /// How many quick puts or gets it stands for.
    fn items(&self) -> usize {
        if self.name == "get_head" { self.blob.len() } else { self.payloads.len() }
    }
}

/// One operation of a call, which stands for `count` requests.
pub(crate) struct Merged {
    pub operation: Operation,
    count: usize,
}

/// Moves puts and gets behind the rest, and like ones together. Whoever queues one waits for its answer before going on, so
/// nothing that is overtaken depends on it.
pub(crate) fn arrange(batch: &mut [QueuedOperation]) {
    fn place(QueuedOperation { operation, .. }: &QueuedOperation) -> (u8, &[u8]) {
        match operation.name {
            "put_plain" => (1, &operation.arguments),
            "get_head" => (2, &operation.arguments),
            _ => (0, &[]),
        }
    }
    batch.sort_by(|one, other| place(one).cmp(&place(other)));
}

/// Orders operations that may have run already. One that ends a hold names only the entry, so if a get went before it
/// and locked what it had let go the first time, it would end that get's hold.
pub(crate) fn put_holders_first(batch: &mut [QueuedOperation]) {
    batch.sort_by_key(|request| !matches!(request.operation.name, "commit" | "backout" | "undo" | "relabel"));
}

/// Answers each run of gets with no entries, so that its first get asks for itself. A run's answer may be too long to arrive.
pub(crate) fn decline_runs(batch: &mut Vec<QueuedOperation>) {
    let is_run = |request: &mut QueuedOperation| request.operation.name == "get_head" && request.operation.items() > 1;
    for request in batch.extract_if(.., is_run) {
        let _ = request.answer.send(Value::Array(vec![Value::BulkString("ok".into()), Value::Int(0)]));
    }
}

/// How many of the operations with these sizes go in the next call.
pub(crate) fn call_length(sizes: impl Iterator<Item = usize>) -> usize {
    let mut total = 0;
    let fits = |size: &usize| {
        total += size;
        total <= MAX_CALL_BYTES
    };
    sizes.take_while(fits).count().max(1)
}

/// The operations of a call that `epoch` makes.
pub(crate) fn merge(requests: &[QueuedOperation], epoch: u32) -> Vec<Merged> {
    let runs = requests.chunk_by(|one, next| goes_with(&one.operation, &next.operation, epoch));
    runs.map(|run| Merged { operation: joined(run), count: run.len() }).collect()
}

/// An apply's arguments start with its epoch, predecessor, position and LRSN.
const EPOCH: std::ops::Range<usize> = 0..4;
const PREDECESSOR: std::ops::Range<usize> = 4..12;
const POSITION: std::ops::Range<usize> = 12..20;

fn goes_with(one: &Operation, next: &Operation, epoch: u32) -> bool {
    one.name == next.name
        && match one.name {
            "commit" | "put_plain" | "get_head" => one.arguments == next.arguments,
            // Several peers may be applying a dead epoch's log, and leave its watermark between any two records.
            "apply" => {
                let is_own_and_whole =
                    |it: &&Operation| it.arguments[EPOCH] == epoch.to_be_bytes() && it.arguments.ends_with(&WHOLE);
                [one, next].iter().all(is_own_and_whole) && one.arguments[POSITION] == next.arguments[PREDECESSOR]
            }
            _ => false,
        }
}

fn joined(run: &[QueuedOperation]) -> Operation {
    let [first, .., last] = run else { return run[0].operation.clone() };
    let mut operation = last.operation.clone();
    operation.blob = run.iter().map(|request| &request.operation.blob[..]).collect::<Vec<_>>().concat().into();
    operation.payloads = run.iter().flat_map(|request| &request.operation.payloads).cloned().collect();
    if operation.name == "apply" {
        operation.arguments[PREDECESSOR].copy_from_slice(&first.operation.arguments[PREDECESSOR]);
    }
    operation
}

/// Hands each request its answer, or its share of one.
pub(crate) fn answer(
    mut requests: impl Iterator<Item = QueuedOperation>,
    call: &[Merged],
    answers: impl Iterator<Item = Value>,
) {
    for (merged, answer) in call.iter().zip(answers) {
        // After two values that are for all, these answer with so many for each item that they could serve.
        let each = match merged.operation.name {
            "put_plain" => 1,
            "get_head" => 2,
            _ => 0,
        };
        let (common, mut entries) = match answer {
            Value::Array(mut values) if each > 0 && values.len() > 2 => {
                let entries = values.split_off(2);
                (Value::Array(values), entries.into_iter())
            }
            other => (other, Default::default()),
        };
        for (request, mut share) in requests.by_ref().take(merged.count).zip(std::iter::repeat_n(common, merged.count))
        {
            if let Value::Array(values) = &mut share {
                values.extend(entries.by_ref().take(each * request.operation.items()));
            }
            let _ = request.answer.send(share);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(name: &'static str, arguments: &[u8], blob: &'static str) -> QueuedOperation {
        let operation = Operation::new(name, arguments.into(), blob.into());
        QueuedOperation { operation, answer: oneshot::channel().0 }
    }

    fn apply(epoch: u32, predecessor: u64, position: u64, ids: &'static str) -> QueuedOperation {
        let lrsn = 100 + position;
        let numbers = [predecessor, position, lrsn].map(u64::to_be_bytes).concat();
        request("apply", &[&epoch.to_be_bytes()[..], &numbers, &WHOLE].concat(), ids)
    }

    #[test]
    fn holds_end_before_anything_is_locked_again() {
        let names = ["get", "commit", "apply", "relabel", "take_doubts", "backout", "undo"];
        let mut batch = names.map(|name| request(name, &[], ""));
        put_holders_first(&mut batch);
        let names = batch.map(|request| request.operation.name);
        assert_eq!(names, ["commit", "relabel", "backout", "undo", "get", "apply", "take_doubts"]);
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
            request("put_plain", &[], "p"),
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
    fn like_gets_share_out_the_entries_of_one_answer() {
        let (mut batch, mut answers) = (Vec::new(), Vec::new());
        for (list, gets) in [(1, "1"), (2, "1"), (1, "11"), (1, "1")] {
            let (answer, answered) = oneshot::channel();
            batch.push(QueuedOperation { answer, ..request("get_head", &[list], gets) });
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

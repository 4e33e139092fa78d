//! Cuts a large commit or backout into steps, and lets other operations run between them (storage rule 4). So no call
//! blocks Redis for long, and no caller waits for more than one step of another's work.

use std::collections::VecDeque;

use tokio::sync::oneshot;

use crate::batch::QueuedOperation;
use crate::operation::{ID_BYTES, Op, Operation};

/// The most entries that one step commits or backs out. A larger unit can be committed only by its log record.
pub const STEP_ENTRIES: usize = 1000;
/// An operation on at most this many entries skips the backlog, unless it is an apply behind one that is in it.
const FEW_ENTRIES: usize = 64;

/// An apply's arguments end with how many of its record's ids earlier steps have applied (4 bytes), and whether more
/// steps follow (1 byte). This is the value for a record that is applied in one step.
pub(crate) const WHOLE: [u8; 5] = [0; 5];

/// The large operations that have steps left.
#[derive(Default)]
pub(crate) struct Backlog {
    /// In the log's order.
    applies: VecDeque<QueuedOperation>,
    /// Commits, backouts and undos, served round-robin.
    others: VecDeque<QueuedOperation>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.applies.is_empty() && self.others.is_empty()
    }

    /// Moves a new batch's large operations to the backlog. Then adds one step of applies, and one of the others, to
    /// it.
    pub fn schedule(&mut self, batch: &mut Vec<QueuedOperation>) {
        // Applies keep the log's order, so once one of them waits, all later ones wait behind it.
        let mut applies_wait = !self.applies.is_empty();
        let must_wait = |request: &mut QueuedOperation| {
            let is_large = request.operation.settled_entries() > FEW_ENTRIES;
            if request.operation.op == Op::Apply {
                applies_wait |= is_large;
                return applies_wait;
            }
            is_large
        };
        for request in batch.extract_if(.., must_wait) {
            let queue = if request.operation.op == Op::Apply { &mut self.applies } else { &mut self.others };
            queue.push_back(request);
        }
        take_step(&mut self.applies, batch);
        if take_step(&mut self.others, batch) {
            self.others.rotate_left(1);
        }
    }
}

/// Moves up to [`STEP_ENTRIES`] entries' work from the head of a queue to the batch. Returns whether it had to split
/// the first operation.
fn take_step(queue: &mut VecDeque<QueuedOperation>, batch: &mut Vec<QueuedOperation>) -> bool {
    if let Some(first) = queue.front_mut().filter(|first| first.operation.settled_entries() > STEP_ENTRIES) {
        // Nobody needs this step's reply: it can fail only with the generation, which fails the last step too.
        batch.push(QueuedOperation { operation: split_step(&mut first.operation), answer: oneshot::channel().0 });
        return true;
    }
    let mut room = STEP_ENTRIES;
    while let Some(next) = queue.pop_front_if(|next| next.operation.settled_entries() <= room) {
        room -= next.operation.settled_entries();
        batch.push(next);
    }
    false
}

/// Returns the first step of an operation, and leaves the rest.
fn split_step(rest: &mut Operation) -> Operation {
    let mut step = Operation::new(rest.op, rest.arguments.clone(), rest.blob.split_to(STEP_ENTRIES * ID_BYTES));
    if rest.op == Op::Apply
        && let Some([.., has_more]) = step.arguments.last_chunk_mut::<5>()
        && let Some([ids_before @ .., _]) = rest.arguments.last_chunk_mut::<5>()
    {
        *has_more = 1;
        *ids_before = (u32::from_be_bytes(*ids_before) + STEP_ENTRIES as u32).to_be_bytes();
    }
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(op: Op, ids: usize) -> QueuedOperation {
        let arguments = if op == Op::Apply { WHOLE.into() } else { Vec::new() };
        QueuedOperation {
            operation: Operation::new(op, arguments, vec![0; ids * ID_BYTES].into()),
            answer: oneshot::channel().0,
        }
    }

    fn next(backlog: &mut Backlog, mut batch: Vec<QueuedOperation>) -> Vec<(Op, usize, Vec<u8>)> {
        backlog.schedule(&mut batch);
        batch
            .into_iter()
            .map(|QueuedOperation { operation, .. }| (operation.op, operation.settled_entries(), operation.arguments))
            .collect()
    }

    #[test]
    fn applies_keep_their_order_and_say_how_far_they_have_come() {
        let (mut backlog, whole) = (Backlog::default(), WHOLE.to_vec());
        let batch =
            vec![request(Op::Apply, 1), request(Op::Apply, 2500), request(Op::Apply, 2), request(Op::Commit, 3)];
        let first = [(Op::Apply, 1, whole.clone()), (Op::Commit, 3, vec![]), (Op::Apply, 1000, vec![0, 0, 0, 0, 1])];
        assert_eq!(next(&mut backlog, batch), first);
        assert_eq!(next(&mut backlog, vec![request(Op::Apply, 4)]), [(Op::Apply, 1000, vec![0, 0, 3, 232, 1])]);
        let last = [(Op::Apply, 500, vec![0, 0, 7, 208, 0]), (Op::Apply, 2, whole.clone()), (Op::Apply, 4, whole)];
        assert_eq!(next(&mut backlog, vec![]), last);
        assert!(backlog.is_empty());
    }

    #[test]
    fn large_backouts_take_turns() {
        let mut backlog = Backlog::default();
        let mut batch = vec![request(Op::Backout, 2100), request(Op::Undo, 1200), request(Op::Commit, 100)];
        let mut steps = Vec::new();
        while !batch.is_empty() || !backlog.is_empty() {
            steps.push(next(&mut backlog, std::mem::take(&mut batch)).iter().map(|step| step.1).collect::<Vec<_>>());
        }
        assert_eq!(steps, [vec![1000], vec![1000], vec![100], vec![1000], vec![200, 100]]);
    }
}

//! Cuts the end of a large unit of work into steps, and lets other operations go between them (storage rule 4). So no
//! call holds Redis for long, and nobody waits for more than a step of work that is not theirs.

use std::collections::VecDeque;

use tokio::sync::oneshot;

use crate::batch::{ID_BYTES, Operation, QueuedOperation};

/// The most entries that one operation commits or backs out. A larger unit can be committed only by its log record.
pub const STEP_ENTRIES: usize = 1000;
/// An operation on no more entries than this never waits for a turn, unless it must keep its place in the log's order.
const FEW_ENTRIES: usize = 64;

/// An apply's arguments end with how many of its record's ids went before it, and whether more follow.
pub(crate) const WHOLE: [u8; 5] = [0; 5];

/// The operations that are waiting for their turns.
#[derive(Default)]
pub(crate) struct Backlog {
    /// In the order of calling.
    applies: VecDeque<QueuedOperation>,
    /// These take turns.
    others: VecDeque<QueuedOperation>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.applies.is_empty() && self.others.is_empty()
    }

    /// Takes what is large out of a new batch, and gives it a step's worth of each kind of work instead.
    pub fn ration(&mut self, batch: &mut Vec<QueuedOperation>) {
        let mut is_behind = !self.applies.is_empty();
        let must_wait = |QueuedOperation { operation, .. }: &mut QueuedOperation| {
            let is_large = operation.ids() > FEW_ENTRIES;
            is_behind |= is_large && operation.name == "apply";
            is_large || is_behind && operation.name == "apply"
        };
        for request in batch.extract_if(.., must_wait) {
            if request.operation.name == "apply" { &mut self.applies } else { &mut self.others }.push_back(request);
        }
        take_step(&mut self.applies, batch);
        if take_step(&mut self.others, batch) {
            self.others.rotate_left(1);
        }
    }
}

/// Moves a step's worth from the head of a queue to the batch. Returns whether it had to cut the first request.
fn take_step(queue: &mut VecDeque<QueuedOperation>, batch: &mut Vec<QueuedOperation>) -> bool {
    if let Some(first) = queue.front_mut().filter(|first| first.operation.ids() > STEP_ENTRIES) {
        // Only the loss of the generation fails a step, and that fails the last one too.
        batch.push(QueuedOperation { operation: split_step(&mut first.operation), answer: oneshot::channel().0 });
        return true;
    }
    let mut room = STEP_ENTRIES;
    while let Some(next) = queue.pop_front_if(|next| next.operation.ids() <= room) {
        room -= next.operation.ids();
        batch.push(next);
    }
    false
}

/// Returns the first step of an operation, and leaves the rest.
fn split_step(rest: &mut Operation) -> Operation {
    let mut step = Operation::new(rest.name, rest.arguments.clone(), rest.blob.split_to(STEP_ENTRIES * ID_BYTES));
    if let ("apply", Some([.., has_more]), Some([before @ .., _])) =
        (rest.name, step.arguments.last_chunk_mut::<5>(), rest.arguments.last_chunk_mut::<5>())
    {
        *has_more = 1;
        *before = (u32::from_be_bytes(*before) + STEP_ENTRIES as u32).to_be_bytes();
    }
    step
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(name: &'static str, ids: usize) -> QueuedOperation {
        let arguments = if name == "apply" { WHOLE.into() } else { Vec::new() };
        QueuedOperation {
            operation: Operation::new(name, arguments, vec![0; ids * ID_BYTES].into()),
            answer: oneshot::channel().0,
        }
    }

    fn next(backlog: &mut Backlog, mut batch: Vec<QueuedOperation>) -> Vec<(&'static str, usize, Vec<u8>)> {
        backlog.ration(&mut batch);
        batch
            .into_iter()
            .map(|QueuedOperation { operation, .. }| (operation.name, operation.ids(), operation.arguments))
            .collect()
    }

    #[test]
    fn applies_keep_their_order_and_say_how_far_they_have_come() {
        let (mut backlog, whole) = (Backlog::default(), WHOLE.to_vec());
        let batch = vec![request("apply", 1), request("apply", 2500), request("apply", 2), request("commit", 3)];
        let first = [("apply", 1, whole.clone()), ("commit", 3, vec![]), ("apply", 1000, vec![0, 0, 0, 0, 1])];
        assert_eq!(next(&mut backlog, batch), first);
        assert_eq!(next(&mut backlog, vec![request("apply", 4)]), [("apply", 1000, vec![0, 0, 3, 232, 1])]);
        let last = [("apply", 500, vec![0, 0, 7, 208, 0]), ("apply", 2, whole.clone()), ("apply", 4, whole)];
        assert_eq!(next(&mut backlog, vec![]), last);
        assert!(backlog.is_empty());
    }

    #[test]
    fn large_backouts_take_turns() {
        let mut backlog = Backlog::default();
        let mut batch = vec![request("backout", 2100), request("undo", 1200), request("commit", 100)];
        let mut steps = Vec::new();
        while !batch.is_empty() || !backlog.is_empty() {
            steps.push(next(&mut backlog, std::mem::take(&mut batch)).iter().map(|step| step.1).collect::<Vec<_>>());
        }
        assert_eq!(steps, [vec![1000], vec![1000], vec![100], vec![1000], vec![200, 100]]);
    }
}

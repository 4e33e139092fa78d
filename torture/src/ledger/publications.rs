//! Publications. The copies of one are consecutive puts of its unit, so the ledger's checks of a unit cover them.

use std::ops::Range;

use super::{Ledger, Number, Outcome, Shape, Work};
use crate::queues::Queue;

/// The copies that a subscription was owed: those for its queue, among some numbers.
pub struct Owed {
    queue: Queue,
    numbers: Range<Number>,
}

impl Ledger {
    /// Records that MQSUB has made a subscription, so that it is owed every publication that starts from now on.
    pub fn subscribe(&mut self, queue: Queue) -> Owed {
        self.totals.subscribed += 1;
        self.subscribed.push(queue);
        Owed { queue, numbers: self.puts.len() as Number..Number::MAX }
    }

    pub fn is_subscribed(&self, queue: Queue) -> bool {
        self.subscribed.contains(&queue)
    }

    /// Records that a subscription is about to end. It stays owed only the persistent copies that are acknowledged.
    pub fn wind_up(&mut self, owed: &mut Owed) {
        self.subscribed.retain(|&queue| queue != owed.queue);
        owed.numbers.end = owed.numbers.end.min(self.puts.len() as Number);
        for number in self.numbers_of(owed).collect::<Vec<_>>() {
            let put = &self.puts[number];
            let is_due = put.shape.persistent && self.unit(put.unit).outcome == Outcome::Acknowledged;
            self.puts[number].is_excused |= !is_due;
        }
    }

    /// Whether a subscription that is wound up has a copy that no unit can have taken.
    pub fn awaits(&self, owed: &Owed) -> bool {
        let mut puts = self.numbers_of(owed).map(|number| &self.puts[number]);
        puts.any(|put| !(put.is_excused || put.acknowledged_got || put.perhaps_got))
    }

    /// Records that a subscription's queue is going, with whatever is on it.
    pub fn excuse(&mut self, mut owed: Owed) {
        self.wind_up(&mut owed);
        for number in self.numbers_of(&owed).collect::<Vec<_>>() {
            self.puts[number].is_excused = true;
        }
    }

    /// Numbers the copies of a publication, before the call is made, and returns the first. It needs a subscription.
    pub fn publish(&mut self, work: &mut Work, shape: Shape) -> Number {
        let first = self.puts.len() as Number;
        for queue in self.subscribed.clone() {
            let copy = self.put(work, Shape { queue, ..shape });
            self.puts[copy as usize].publication = Some(first);
        }
        first
    }

    /// Whether a number is the one in the body of a publication.
    pub fn is_publication(&self, number: Number) -> bool {
        self.puts[number as usize].publication == Some(number)
    }

    /// The put that brought the body with this number to a queue. There is none if the publication started before
    /// MQSUB returned, or after the subscription was wound up.
    pub fn copy_on(&self, queue: Queue, number: Number) -> Option<Number> {
        self.copies(number).find(|&copy| self.puts[copy as usize].shape.queue == queue)
    }

    /// The puts of the call that has this number: one, unless it is a publication.
    pub(super) fn copies(&self, number: Number) -> Range<Number> {
        let others = self.puts[number as usize + 1..].iter().take_while(|put| put.publication == Some(number));
        number..number + 1 + others.count() as Number
    }

    fn numbers_of(&self, owed: &Owed) -> impl Iterator<Item = usize> {
        owed.numbers.clone().map(|number| number as usize).filter(|&number| self.puts[number].shape.queue == owed.queue)
    }
}

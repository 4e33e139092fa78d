//! The last check, once the queues are drained: is there an outcome for each unknown unit under which every message was
//! got exactly as often as it was put?

use super::{Ledger, Number, Outcome, Put, UnitId, Violation};

/// Whether each unit took effect, as far as that can be told.
struct Effects(Vec<Option<bool>>);

impl Effects {
    fn of(&self, unit: UnitId) -> Option<bool> {
        self.0[unit.0 as usize]
    }

    /// Sets whether a unit took effect, unless that is already decided.
    fn decide(&mut self, unit: UnitId, took_effect: bool) {
        self.0[unit.0 as usize].get_or_insert(took_effect);
    }

    fn count(&self, gets: &[(Number, UnitId)], effect: Option<bool>) -> usize {
        gets.iter().filter(|&&(_, unit)| self.of(unit) == effect).count()
    }
}

impl Ledger {
    /// Reports lost messages and partly applied units. `a_structure_failed` excuses only lost non-persistent messages.
    pub fn balance(&mut self, a_structure_failed: bool) {
        let must_arrive = |put: &Put| !put.is_excused && (put.shape.persistent || !a_structure_failed);
        let mut gets = std::mem::take(&mut self.gets);
        gets.sort_unstable();
        let effects = self.infer(&gets, must_arrive);

        let mut by_message = gets.chunk_by(|a, b| a.0 == b.0).peekable();
        for number in 0..self.puts.len() as Number {
            let gets = by_message.next_if(|gets| gets[0].0 == number).unwrap_or_default();
            let put = &self.puts[number as usize];
            let units = || gets.iter().map(|&(_, unit)| unit);
            let is_unknown = |unit| self.unit(unit).outcome == Outcome::Unknown;
            let is_due = must_arrive(put) && effects.of(put.unit) == Some(true);
            let breach = match (effects.count(gets, Some(true)), effects.count(gets, None)) {
                // The unit's outcome is inferred from its other messages, and this one contradicts it.
                (0, 0) if is_due && (is_unknown(put.unit) || !gets.is_empty()) => Violation::Split,
                (0, 0) if is_due => Violation::Lost,
                // Two acknowledged gets have already been reported as a duplicate, by `acknowledge`.
                (2.., _) if units().filter(|&unit| !is_unknown(unit)).count() < 2 => Violation::Split,
                _ => continue,
            };
            self.breach(breach, self.story_with_gets(number, units()));
        }
    }

    fn infer(&self, gets: &[(Number, UnitId)], must_arrive: impl Fn(&Put) -> bool) -> Effects {
        let known = |outcome| (outcome != Outcome::Unknown).then_some(outcome == Outcome::Acknowledged);
        let mut effects = Effects(self.units.iter().map(|unit| known(unit.outcome)).collect());
        self.puts.iter().filter(|put| put.seen).for_each(|put| effects.decide(put.unit, true));
        self.puts.iter().filter(|put| must_arrive(put)).for_each(|put| effects.decide(put.unit, false));

        // Most undecided units now have only gets. Deciding one may decide others that got the same messages.
        let mut open: Vec<_> = gets.chunk_by(|a, b| a.0 == b.0).collect();
        loop {
            let before = open.len();
            open.retain(|gets| {
                let took_effect = match (effects.count(gets, Some(true)), effects.count(gets, None)) {
                    (1.., _) | (0, 0) => false,
                    (0, 1) if must_arrive(&self.puts[gets[0].0 as usize]) => true,
                    _ => return true,
                };
                for &(_, unit) in gets.iter() {
                    effects.decide(unit, took_effect);
                }
                false
            });
            if open.len() == before {
                return effects;
            }
        }
    }
}

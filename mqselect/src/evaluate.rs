//! Evaluates an expression for one message, in three-valued logic: `None` is unknown.

use crate::expression::Expression;
use crate::subject::Subject;
use crate::value::Value;

/// How many characters all the LIKEs of a selector may compare for one message. Past that they are unknown.
const MAX_LIKE_STEPS: usize = 20_000_000;

pub(crate) struct Evaluation<'a> {
    subject: &'a Subject<'a>,
    like_steps: usize,
}

impl<'a> Evaluation<'a> {
    pub fn of(subject: &'a Subject<'a>) -> Self {
        Self { subject, like_steps: MAX_LIKE_STEPS }
    }

    pub fn truth(&mut self, expression: &'a Expression) -> Option<bool> {
        match expression {
            Expression::Not(condition) => self.truth(condition).map(|truth| !truth),
            Expression::And(terms) => decide(false, terms.iter().map(|term| self.truth(term))),
            Expression::Or(terms) => decide(true, terms.iter().map(|term| self.truth(term))),
            Expression::CompareAny(left, others) | Expression::CompareAll(left, others) => {
                let (left, any) = (self.value(left), matches!(expression, Expression::CompareAny(..)));
                decide(any, others.iter().map(|(comparison, right)| left.compare(*comparison, &self.value(right))))
            }
            Expression::Like { field, pattern, is_negated } => match field.read(self.subject) {
                Value::Null => None,
                value => match value.text() {
                    Some(text) => pattern.matches(&text, &mut self.like_steps).map(|is_like| is_like != *is_negated),
                    None => Some(false),
                },
            },
            Expression::IsNull(field) => Some(field.read(self.subject) == Value::Null),
            Expression::Literal(_) | Expression::Field(_) | Expression::Arithmetic(..) => {
                match self.value(expression) {
                    Value::Boolean(truth) => Some(truth),
                    _ => None,
                }
            }
        }
    }

    fn value(&mut self, expression: &'a Expression) -> Value<'a> {
        match expression {
            Expression::Literal(value) => value.borrowed(),
            Expression::Field(field) => field.read(self.subject),
            Expression::Arithmetic(first, rest) => {
                let first = self.value(first);
                rest.iter().fold(first, |left, (operator, right)| left.combine(*operator, &self.value(right)))
            }
            condition => self.truth(condition).map_or(Value::Null, Value::Boolean),
        }
    }
}

/// Three-valued AND (`decisive` is false) or OR (`decisive` is true). One term equal to `decisive` settles the result.
fn decide(decisive: bool, terms: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut outcome = Some(!decisive);
    for term in terms {
        match term {
            Some(truth) if truth == decisive => return term,
            Some(_) => {}
            None => outcome = None,
        }
    }
    outcome
}

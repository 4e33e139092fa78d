//! A recursive-descent parser for selectors, with the type checks that need no message.
//!
//! Precedence, from the lowest: OR; AND; NOT; comparisons, BETWEEN, IN, LIKE and IS; `+` and `-`; `*` and `/`; signs.

use crate::expression::{Expression, Kind};
use crate::fields::Field;
use crate::lexer::{Token, error_at, tokens};
use crate::like::Pattern;
use crate::value::{Comparison, Operator, Value};
use crate::{MAX_DEPTH, SyntaxError};

type Parsed<T = Expression> = Result<T, SyntaxError>;
type Rule<'a> = fn(&mut Parser<'a>) -> Parsed;

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(usize, Token<'a>)>,
    /// The index of the next token. It never passes the last.
    next: usize,
    depth: usize,
}

pub(crate) fn parse(text: &str) -> Parsed<Option<Expression>> {
    let mut parser = Parser { text, tokens: tokens(text)?, next: 0, depth: 0 };
    if *parser.peek() == Token::End {
        return Ok(None);
    }
    let condition = parser.or()?;
    if *parser.peek() != Token::End {
        return Err(parser.expected("AND, OR or the end"));
    }
    parser.check(0, &condition, Kind::Condition)?;
    Ok(Some(condition))
}

impl<'a> Parser<'a> {
    fn or(&mut self) -> Parsed {
        self.chain("OR", Self::and, Expression::Or)
    }

    fn and(&mut self) -> Parsed {
        self.chain("AND", Self::not, Expression::And)
    }

    fn chain(&mut self, word: &'static str, term: Rule<'a>, join: fn(Vec<Expression>) -> Expression) -> Parsed {
        let (start, first) = (self.next, term(self)?);
        if *self.peek() != Token::Word(word) {
            return Ok(first);
        }
        self.check(start, &first, Kind::Condition)?;
        let mut terms = vec![first];
        while self.accept(word) {
            terms.push(self.typed(Kind::Condition, term)?);
        }
        Ok(join(terms))
    }

    fn not(&mut self) -> Parsed {
        if !self.accept("NOT") {
            let (start, left) = (self.next, self.sum()?);
            return self.predicate(start, left);
        }
        Ok(Expression::Not(self.nested(|parser| parser.typed(Kind::Condition, Self::not))?.into()))
    }

    /// Parses the comparison, IS, BETWEEN, IN or LIKE after `left`, if there is one. `left` began at token `start`.
    fn predicate(&mut self, start: usize, left: Expression) -> Parsed {
        if let Token::Comparison(comparison) = *self.peek() {
            self.next += 1;
            return self.comparison(start, left, comparison);
        }
        let is_null_test = self.accept("IS");
        let is_negated = self.accept("NOT");
        if is_null_test {
            self.expect("NULL")?;
            let is_null = Expression::IsNull(self.field(start, left)?);
            Ok(if is_negated { Expression::Not(is_null.into()) } else { is_null })
        } else if self.accept("BETWEEN") {
            self.between(start, left, is_negated)
        } else if self.accept("IN") {
            self.list(self.field(start, left)?, is_negated)
        } else if self.accept("LIKE") {
            Ok(Expression::Like { field: self.field(start, left)?, pattern: self.pattern()?, is_negated })
        } else if is_negated {
            Err(self.expected("BETWEEN, IN or LIKE"))
        } else {
            Ok(left)
        }
    }

    fn comparison(&mut self, start: usize, left: Expression, comparison: Comparison) -> Parsed {
        let kind = match comparison {
            Comparison::Equal | Comparison::NotEqual => left.kind(),
            _ => self.check(start, &left, Kind::Number).map(|()| Some(Kind::Number))?,
        };
        let right = match kind {
            Some(kind) => self.typed(kind, Self::sum)?,
            None => self.sum()?,
        };
        Ok(Expression::CompareAny(left.into(), vec![(comparison, right)]))
    }

    fn between(&mut self, start: usize, tested: Expression, is_negated: bool) -> Parsed {
        self.check(start, &tested, Kind::Number)?;
        let low = self.typed(Kind::Number, Self::sum)?;
        self.expect("AND")?;
        let high = self.typed(Kind::Number, Self::sum)?;
        Ok(if is_negated {
            Expression::CompareAny(tested.into(), vec![(Comparison::Less, low), (Comparison::Greater, high)])
        } else {
            let bounds = vec![(Comparison::GreaterOrEqual, low), (Comparison::LessOrEqual, high)];
            Expression::CompareAll(tested.into(), bounds)
        })
    }

    fn list(&mut self, field: Field, is_negated: bool) -> Parsed {
        let comparison = if is_negated { Comparison::NotEqual } else { Comparison::Equal };
        self.expect("(")?;
        let mut choices = Vec::new();
        while choices.is_empty() || self.accept(",") {
            choices.push((comparison, Expression::Literal(Value::Text(self.string()?.into()))));
        }
        self.expect(")")?;
        let compare = if is_negated { Expression::CompareAll } else { Expression::CompareAny };
        Ok(compare(Expression::Field(field).into(), choices))
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let (start, text) = (self.next, self.string()?);
        let mut escape = None;
        if self.accept("ESCAPE") {
            let character = self.string()?.parse();
            escape = Some(character.map_err(|_| self.error(self.next - 1, "ESCAPE takes one character"))?);
        }
        Pattern::new(&text, escape).ok_or_else(|| self.error(start, "the pattern ends in its escape character"))
    }

    fn sum(&mut self) -> Parsed {
        self.arithmetic([Operator::Add, Operator::Subtract], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.arithmetic([Operator::Multiply, Operator::Divide], Self::operand)
    }

    fn arithmetic(&mut self, operators: [Operator; 2], operand: Rule<'a>) -> Parsed {
        let (start, first, mut rest) = (self.next, operand(self)?, Vec::new());
        while let Token::Operator(operator) = *self.peek()
            && operators.contains(&operator)
        {
            self.next += 1;
            rest.push((operator, self.typed(Kind::Number, operand)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        self.check(start, &first, Kind::Number)?;
        Ok(Expression::Arithmetic(first.into(), rest))
    }

    fn operand(&mut self) -> Parsed {
        if self.accept("(") {
            let inner = self.nested(Self::or)?;
            self.expect(")")?;
            return Ok(inner);
        }
        let operand = match *self.peek() {
            Token::Operator(sign @ (Operator::Add | Operator::Subtract)) => return self.signed(sign),
            Token::Literal(ref value) => Expression::Literal(value.clone()),
            Token::Identifier(name) => {
                Expression::Field(Field::named(name).map_err(|problem| self.error(self.next, problem))?)
            }
            Token::MinI64Magnitude => return Err(self.error(self.next, "the number is out of range")),
            Token::Word("NULL") => return Err(self.error(self.next, "NULL can only follow IS or IS NOT")),
            _ => return Err(self.expected("a name, a literal or a parenthesis")),
        };
        self.next += 1;
        Ok(operand)
    }

    fn signed(&mut self, sign: Operator) -> Parsed {
        self.next += 1;
        if sign == Operator::Subtract && *self.peek() == Token::MinI64Magnitude {
            self.next += 1;
            return Ok(Expression::Literal(Value::Exact(i64::MIN)));
        }
        let operand = self.nested(|parser| parser.typed(Kind::Number, Self::operand))?;
        let factor = Expression::Literal(Value::Exact(if sign == Operator::Add { 1 } else { -1 }));
        Ok(Expression::Arithmetic(factor.into(), vec![(Operator::Multiply, operand)]))
    }

    fn string(&mut self) -> Parsed<String> {
        let Token::Literal(Value::Text(text)) = self.peek() else { return Err(self.expected("a string")) };
        let text = text.to_string();
        self.next += 1;
        Ok(text)
    }

    fn field(&self, start: usize, expression: Expression) -> Parsed<Field> {
        match expression {
            Expression::Field(field) => Ok(field),
            _ => Err(self.error(start, "IN, LIKE and IS need the name of a property or header field")),
        }
    }

    fn nested(&mut self, rule: Rule<'a>) -> Parsed {
        if self.depth == MAX_DEPTH {
            return Err(self.error(self.next, format!("a selector nests at most {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let inner = rule(self);
        self.depth -= 1;
        inner
    }

    fn typed(&mut self, kind: Kind, rule: Rule<'a>) -> Parsed {
        let (start, expression) = (self.next, rule(self)?);
        self.check(start, &expression, kind).map(|()| expression)
    }

    fn check(&self, start: usize, expression: &Expression, wanted: Kind) -> Parsed<()> {
        match expression.kind() {
            Some(kind) if kind != wanted => {
                Err(self.error(start, format!("expected {}, not {}", wanted.name(), kind.name())))
            }
            _ => Ok(()),
        }
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].1
    }

    fn accept(&mut self, word: &'static str) -> bool {
        let is_next = *self.peek() == Token::Word(word);
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, word: &'static str) -> Parsed<()> {
        if self.accept(word) { Ok(()) } else { Err(self.expected(word)) }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        self.error(self.next, format!("expected {what}"))
    }

    fn error(&self, token: usize, problem: impl Into<String>) -> SyntaxError {
        error_at(self.text, self.tokens[token].0, problem)
    }
}

//! Message selectors: the SQL-92 subset of JMS, with IBM MQ's byte strings and dotted names. Does no I/O, and knows
//! nothing of queues.
//!
//! - Every error in a selector is found by [`Selector::parse`]. Evaluating it for a message never fails.
//! - If a selector requires an [id](Selector::msg_id), every match has that id, so an index may be used to find it.

mod evaluate;
mod expression;
mod fields;
mod lexer;
mod like;
mod parser;
mod subject;
mod value;

use bytes::Bytes;
use mqwire::{CorrelId, Md, MsgId};

use evaluate::Evaluation;
use expression::Expression;
pub use subject::{MAX_PROPERTY_BYTES, Subject};

/// The longest selector, in bytes, as in IBM MQ.
pub const MAX_LENGTH: usize = 10_240;
/// The deepest nesting of parentheses, signs and NOT.
pub const MAX_DEPTH: usize = 100;

/// A condition on a message's descriptor and properties.
#[derive(Debug, Clone)]
pub struct Selector {
    condition: Expression,
}

/// Why a selector is refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}, at character {position}")]
pub struct SyntaxError {
    pub problem: String,
    /// Counted from 1.
    pub position: usize,
}

impl Selector {
    /// `None` if the text is blank, which selects every message.
    pub fn parse(text: &str) -> Result<Option<Self>, SyntaxError> {
        if text.len() > MAX_LENGTH {
            let problem = format!("a selector has at most {MAX_LENGTH} bytes");
            return Err(lexer::error_at(text, text.floor_char_boundary(MAX_LENGTH), problem));
        }
        Ok(parser::parse(text)?.map(|condition| Self { condition }))
    }

    /// Whether the condition is true of a message, rather than false or unknown.
    pub fn matches(&self, md: &Md, body: &Bytes) -> bool {
        self.selects(&Subject::new(md, body))
    }

    /// Like [`matches`](Self::matches). However many selectors are given one subject, its properties are parsed once.
    pub fn selects(&self, subject: &Subject<'_>) -> bool {
        Evaluation::of(subject).truth(&self.condition) == Some(true)
    }

    /// Like [`matches`](Self::matches), given only the start of the body. `None` if that is too little to tell.
    pub fn matches_start(&self, md: &Md, start: &Bytes) -> Option<bool> {
        let subject = Subject::new(md, start);
        let matches = self.selects(&subject);
        (!subject.was_cut_short() || start.len() >= MAX_PROPERTY_BYTES).then_some(matches)
    }

    /// The MsgId that the selector requires of every match, if any.
    pub fn msg_id(&self) -> Option<MsgId> {
        self.condition.pinned(["JMSMessageID", "Root.MQMD.MsgId"]).map(MsgId)
    }

    /// The CorrelId that the selector requires of every match, if any.
    pub fn correl_id(&self) -> Option<CorrelId> {
        self.condition.pinned(["JMSCorrelationID", "Root.MQMD.CorrelId"]).map(CorrelId)
    }
}

//! Builds MQSC text for PCF and REST requests, so that one parser checks them all.
//!
//! User input can't inject MQSC: a keyword is only letters and digits, and a value is always quoted.

use mqsc::ObjectType;
use mqsc::access::quoted;

use super::locate;
use qmgr::member::Member;

/// The text of a command, as it is built.
#[derive(Clone, Debug)]
pub(crate) struct MqscBuilder(String);

/// A word that is letters and digits alone, in capitals.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Keyword(String);

impl Keyword {
    pub fn new(word: &str) -> Option<Self> {
        (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric())).then(|| Self(word.to_uppercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A string literal is trusted, and is not checked.
impl From<&'static str> for Keyword {
    fn from(word: &'static str) -> Self {
        Self(word.to_owned())
    }
}

impl MqscBuilder {
    pub fn new(verb: impl Into<Keyword>) -> Self {
        Self(verb.into().0)
    }

    /// Adds a keyword alone.
    pub fn word(&mut self, keyword: impl Into<Keyword>) -> &mut Self {
        self.0 += &format!(" {}", keyword.into().0);
        self
    }

    /// Adds a keyword, with NO before it unless `is_on`.
    pub fn flag(&mut self, keyword: impl Into<Keyword>, is_on: bool) -> &mut Self {
        self.0 += &format!(" {}{}", if is_on { "" } else { "NO" }, keyword.into().0);
        self
    }

    pub fn value(&mut self, keyword: impl Into<Keyword>, value: &str) -> &mut Self {
        self.values(keyword, &[value])
    }

    pub fn values(&mut self, keyword: impl Into<Keyword>, values: &[impl AsRef<str>]) -> &mut Self {
        let values: Vec<_> = values.iter().map(|value| quoted(value.as_ref())).collect();
        let values = if values.is_empty() { quoted("") } else { values.join(",") };
        self.0 += &format!(" {}({values})", keyword.into().0);
        self
    }

    /// Adds a WHERE clause.
    pub fn filter(&mut self, keyword: impl Into<Keyword>, operator: impl Into<Keyword>, value: &str) -> &mut Self {
        self.0 += &format!(" WHERE({} {} {})", keyword.into().0, operator.into().0, quoted(value));
        self
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The type of the queue with this name. MQSC needs one where PCF and REST do not.
pub(crate) fn queue_keyword(member: &Member, name: &str) -> &'static str {
    let queues = locate::visible(&member.catalog(), member.name(), ObjectType::QLocal, name);
    queues.first().map_or(ObjectType::QLocal, |queue| queue.kind).keyword()
}

//! Topic strings, their limits, and the wildcards with which a subscription matches many of them.

/// The longest topic string, in bytes, as in IBM MQ.
pub const MAX_BYTES: usize = 10_240;
/// The most levels in a topic string.
pub const MAX_LEVELS: usize = 256;
/// The longest topic string with character wildcards, in bytes. Matching it takes time for each of its characters.
pub const MAX_CHARACTER_PATTERN_BYTES: usize = 1024;

/// Why a string can't be a topic's, if it can't.
pub fn check(string: &str) -> Result<(), String> {
    match string.len() {
        0 => Err("the topic string is empty".into()),
        length if length > MAX_BYTES => Err(format!("a topic string has at most {MAX_BYTES} bytes, not {length}")),
        _ if string.split('/').count() > MAX_LEVELS => Err(format!("a topic string has at most {MAX_LEVELS} levels")),
        _ => Ok(()),
    }
}

/// The string of an object's topic followed by an application's. Either may be empty.
pub fn join(of_object: &str, own: &str) -> String {
    if of_object.is_empty() || own.is_empty() { [of_object, own].concat() } else { format!("{of_object}/{own}") }
}

/// A topic string and each of those above it, nearest first.
pub fn ancestors(string: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(string), |string| string.rsplit_once('/').map(|(parent, _)| parent))
}

/// One element of a pattern over levels, or over characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Token<T> {
    Literal(T),
    /// `+` or `?`.
    One,
    /// `#` or `*`: any number, or none.
    Any,
}

/// A topic string whose wildcards have been parsed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    /// With character wildcards, only the whole levels before the first wildcard.
    pub(crate) levels: Vec<Token<String>>,
    /// The whole pattern, if it has character wildcards.
    pub(crate) characters: Option<Vec<Token<char>>>,
}

impl Pattern {
    /// Parses `#` and `+`, each of which is a wildcard only as a whole level.
    pub fn of_levels(string: &str) -> Self {
        let token = |level: &str| match level {
            "#" => Token::Any,
            "+" => Token::One,
            _ => Token::Literal(level.to_owned()),
        };
        Self { levels: string.split('/').map(token).collect(), characters: None }
    }

    /// Parses `*` and `?`. A `%` escapes either, or another `%`.
    pub fn of_characters(string: &str) -> Result<Self, String> {
        let (mut characters, mut tokens) = (string.chars(), Vec::new());
        while let Some(character) = characters.next() {
            tokens.push(match character {
                '*' => Token::Any,
                '?' => Token::One,
                '%' => Token::Literal(
                    characters.next().filter(|next| "*?%".contains(*next)).ok_or("% must come before *, ? or %")?,
                ),
                _ => Token::Literal(character),
            });
        }
        let literal: String = tokens.iter().map_while(Token::literal).collect();
        let mut levels: Vec<_> = literal.split('/').map(|level| Token::Literal(level.to_owned())).collect();
        if literal.chars().count() == tokens.len() {
            return Ok(Self { levels, characters: None });
        }
        if string.len() > MAX_CHARACTER_PATTERN_BYTES {
            return Err(format!("a topic string with * or ? has at most {MAX_CHARACTER_PATTERN_BYTES} bytes"));
        }
        levels.pop();
        Ok(Self { levels, characters: Some(tokens) })
    }

    pub fn has_wildcards(&self) -> bool {
        self.characters.is_some() || self.literal_levels().count() < self.levels.len()
    }

    /// The levels with which every match begins.
    pub fn literal_levels(&self) -> impl Iterator<Item = &str> {
        self.levels.iter().map_while(Token::literal).map(String::as_str)
    }

    /// The topic at or below which every match lies. It is empty for the root.
    pub fn root(&self) -> String {
        self.literal_levels().collect::<Vec<_>>().join("/")
    }

    pub fn matches(&self, topic: &str) -> bool {
        match &self.characters {
            Some(characters) => matches(characters, &topic.chars().collect::<Vec<_>>()),
            None => matches(&self.levels, &topic.split('/').collect::<Vec<_>>()),
        }
    }
}

impl<T> Token<T> {
    fn literal(&self) -> Option<&T> {
        if let Self::Literal(literal) = self { Some(literal) } else { None }
    }
}

/// After a mismatch only the latest `Any` takes one more item, so the work is at most the product of the lengths.
fn matches<P: PartialEq<T>, T>(pattern: &[Token<P>], items: &[T]) -> bool {
    let (mut token, mut item, mut retry) = (0, 0, None);
    while item < items.len() {
        match pattern.get(token) {
            Some(Token::Any) => (token, retry) = (token + 1, Some((token, item + 1))),
            Some(next) if next.literal().is_none_or(|literal| *literal == items[item]) => {
                (token, item) = (token + 1, item + 1);
            }
            _ => match retry {
                Some(again) => (token, item) = again,
                None => return false,
            },
        }
    }
    pattern[token..].iter().all(|token| matches!(token, Token::Any))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_wildcard_is_special_only_as_a_whole_level() {
        let topics = ["a", "a/", "/a", "a/b", "a/b/c", "a/#", "ab", "b/c"];
        let matched =
            |pattern| topics.into_iter().filter(|it| Pattern::of_levels(pattern).matches(it)).collect::<Vec<_>>();
        assert_eq!(matched("a"), ["a"]);
        assert_eq!(matched("a/#"), ["a", "a/", "a/b", "a/b/c", "a/#"]);
        assert_eq!(matched("a/+"), ["a/", "a/b", "a/#"]);
        assert_eq!(matched("#/c"), ["a/b/c", "b/c"]);
        assert_eq!(matched("+/+"), ["a/", "/a", "a/b", "a/#", "b/c"]);
        assert_eq!(matched("#/#"), topics);
        assert_eq!(matched("a#"), [""; 0]);
    }

    #[test]
    fn a_character_wildcard_crosses_levels_and_can_be_escaped() {
        let matches = |pattern, topic| Pattern::of_characters(pattern).unwrap().matches(topic);
        assert!(matches("a/b*", "a/bc/d") && matches("a?b", "a/b") && matches("a/#", "a/#") && matches("5%%%*", "5%*"));
        assert!(!matches("a/b*", "a/c") && !matches("a/#", "a/b") && !matches("a%*", "ab") && !matches("?", "ab"));
        assert_eq!(Pattern::of_characters("a/b/c*/d").unwrap().root(), "a/b");
        assert!(Pattern::of_characters("50%").is_err());
        assert!(Pattern::of_characters(&"*".repeat(MAX_CHARACTER_PATTERN_BYTES + 1)).is_err());
    }
}

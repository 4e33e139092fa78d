//! Splits a command into keywords, each with the values in its parentheses.

use std::iter::Peekable;
use std::str::Chars;

use super::error::{ErrorKind, SyntaxError, Word};
use crate::Position;

/// `KEYWORD` or `KEYWORD(values)`.
#[derive(Clone, Debug)]
pub(super) struct Param {
    pub keyword: Word,
    pub values: Option<Vec<Word>>,
}

/// Returns the parameters up to the first error, and that error. A parameter with bad values is included, without them.
pub(super) fn lex(text: &str) -> (Vec<Param>, Option<SyntaxError>) {
    let mut lexer = Lexer { rest: text.chars().peekable(), position: Position { line: 1, column: 1 } };
    let mut params = Vec::new();
    let fault = lexer.params(&mut params).err();
    (params, fault)
}

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    position: Position,
}

impl Lexer<'_> {
    fn params(&mut self, params: &mut Vec<Param>) -> Result<(), SyntaxError> {
        while let Some(next) = self.skip_separators() {
            if !next.is_ascii_alphanumeric() {
                let detail = match next {
                    '#' | '*' | '/' => "a comment is a line of its own that starts with *",
                    '+' | '-' => "to continue a command it must be last on its line",
                    _ => "expected a keyword",
                };
                return Err(self.unexpected(next, detail));
            }
            let keyword = self.word(|c| c.is_ascii_alphanumeric());
            let values = (self.skip_separators() == Some('(')).then(|| self.values()).transpose();
            params.push(Param { keyword, values: values.clone().unwrap_or_default() });
            values?;
        }
        Ok(())
    }

    fn values(&mut self) -> Result<Vec<Word>, SyntaxError> {
        let opening = self.here("(");
        self.advance();
        let mut values = Vec::new();
        loop {
            match self.skip_separators() {
                Some(')') => break,
                Some('\'') => values.push(self.quoted()?),
                Some(next) if is_bare(next) => values.push(self.word(is_bare)),
                Some('(') => return Err(self.unexpected('(', "a ) is missing before it, or the value needs quotes")),
                Some(next) => return Err(self.unexpected(next, "a value with this character needs single quotes")),
                None => return Err(opening.error(ErrorKind::Invalid, "it has no closing parenthesis")),
            }
        }
        self.advance();
        Ok(values)
    }

    fn quoted(&mut self) -> Result<Word, SyntaxError> {
        let mut word = self.here("");
        self.advance();
        loop {
            match self.advance() {
                Some('\'') if self.rest.peek() != Some(&'\'') => return Ok(word),
                Some('\'') => word.text.extend(self.advance()),
                Some(next) => word.text.push(next),
                None => return Err(word.error(ErrorKind::Invalid, "the string has no closing quote")),
            }
        }
    }

    fn word(&mut self, belongs: fn(char) -> bool) -> Word {
        let mut word = self.here("");
        while self.rest.peek().copied().is_some_and(belongs) {
            word.text.extend(self.advance().map(|c| c.to_ascii_uppercase()));
        }
        word
    }

    /// Returns the first character after the separators. NUL is one, because programs pad commands with NULs.
    fn skip_separators(&mut self) -> Option<char> {
        while self.rest.peek().is_some_and(|&c| c.is_whitespace() || matches!(c, ',' | '\0')) {
            self.advance();
        }
        self.rest.peek().copied()
    }

    fn advance(&mut self) -> Option<char> {
        let next = self.rest.next()?;
        let Position { line, column } = self.position;
        self.position =
            if next == '\n' { Position { line: line + 1, column: 1 } } else { Position { line, column: column + 1 } };
        Some(next)
    }

    fn here(&self, text: impl Into<String>) -> Word {
        Word { text: text.into(), position: self.position }
    }

    fn unexpected(&self, character: char, detail: &str) -> SyntaxError {
        let detail =
            if "\"`‘’“”".contains(character) { "strings take plain single quotes (')" } else { detail };
        self.here(character).error(ErrorKind::Invalid, detail)
    }
}

/// Whether a value may have this character without quotes.
fn is_bare(character: char) -> bool {
    character.is_ascii_alphanumeric() || "./_%*:-$#@+".contains(character)
}

//! Cuts a selector into tokens. Numbers and identifiers are written as in Java.

use crate::SyntaxError;
use crate::value::{Comparison, Operator, Value};

const KEYWORDS: [&str; 9] = ["AND", "BETWEEN", "ESCAPE", "IN", "IS", "LIKE", "NOT", "NULL", "OR"];

const SYMBOLS: [(&str, Token); 13] = [
    ("<>", Token::Comparison(Comparison::NotEqual)),
    ("<=", Token::Comparison(Comparison::LessOrEqual)),
    (">=", Token::Comparison(Comparison::GreaterOrEqual)),
    ("<", Token::Comparison(Comparison::Less)),
    (">", Token::Comparison(Comparison::Greater)),
    ("=", Token::Comparison(Comparison::Equal)),
    ("+", Token::Operator(Operator::Add)),
    ("-", Token::Operator(Operator::Subtract)),
    ("*", Token::Operator(Operator::Multiply)),
    ("/", Token::Operator(Operator::Divide)),
    ("(", Token::Word("(")),
    (")", Token::Word(")")),
    (",", Token::Word(",")),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Token<'a> {
    Literal(Value<'static>),
    /// 9223372036854775808, which is in range only after a minus sign.
    MinI64Magnitude,
    Identifier(&'a str),
    /// A keyword, in upper case, or a parenthesis or comma.
    Word(&'static str),
    Comparison(Comparison),
    Operator(Operator),
    End,
}

/// The tokens, each with its offset in bytes. The last is [`Token::End`].
pub(crate) fn tokens(text: &str) -> Result<Vec<(usize, Token<'_>)>, SyntaxError> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(|character: char| character.is_whitespace());
        let at = text.len() - rest.len();
        let (token, length) = token(rest).map_err(|problem| error_at(text, at, problem))?;
        tokens.push((at, token));
        if length == 0 {
            return Ok(tokens);
        }
        rest = &rest[length..];
    }
}

pub(crate) fn error_at(text: &str, offset: usize, problem: impl Into<String>) -> SyntaxError {
    SyntaxError { problem: problem.into(), position: text[..offset].chars().count() + 1 }
}

/// The first token, and its length.
fn token(text: &str) -> Result<(Token<'_>, usize), String> {
    match text.chars().next() {
        None => Ok((Token::End, 0)),
        Some('\'') => string(text),
        Some('"') => byte_string(text),
        Some('0'..='9' | '.') => number(text),
        Some(first) if starts_identifier(first) => Ok(word(text)),
        Some(other) => {
            let symbol = SYMBOLS.into_iter().find(|(symbol, _)| text.starts_with(symbol));
            symbol.map(|(symbol, token)| (token, symbol.len())).ok_or_else(|| match other {
                '!' => "write <> for not equal, and NOT for not".into(),
                '&' | '|' => "write AND and OR".into(),
                _ => format!("{other:?} has no meaning here"),
            })
        }
    }
}

fn starts_identifier(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '_' | '$' | '¢'..='¥' | '\u{20A0}'..='\u{20C0}')
}

/// An identifier may contain dots, which separate a property's folder from its name.
fn continues_identifier(character: char) -> bool {
    starts_identifier(character) || character.is_numeric() || matches!(character, '.' | '\u{300}'..='\u{36F}')
}

fn word(text: &str) -> (Token<'_>, usize) {
    let word = &text[..text.find(|character| !continues_identifier(character)).unwrap_or(text.len())];
    let token = match KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word)) {
        Some(keyword) => Token::Word(keyword),
        None if word.eq_ignore_ascii_case("TRUE") => Token::Literal(Value::Boolean(true)),
        None if word.eq_ignore_ascii_case("FALSE") => Token::Literal(Value::Boolean(false)),
        None => Token::Identifier(word),
    };
    (token, word.len())
}

fn string(text: &str) -> Result<(Token<'_>, usize), String> {
    let mut end = 0;
    while text[end..].starts_with('\'') {
        end += 2 + text[end + 1..].find('\'').ok_or("the string has no closing quote")?;
    }
    Ok((Token::Literal(Value::Text(text[1..end - 1].replace("''", "'").into())), end))
}

fn byte_string(text: &str) -> Result<(Token<'_>, usize), String> {
    let content = text[1..].split_once('"').map(|(content, _)| content);
    let digits = content.and_then(hexadecimal).filter(|digits| !digits.is_empty());
    let bytes = digits.and_then(|digits| hex::decode(digits).ok());
    let bytes = bytes.ok_or("double quotes are for bytes, as in \"0x0AFC\"; a string takes single quotes")?;
    let length = 2 * bytes.len() + 4;
    Ok((Token::Literal(Value::Bytes(bytes.into())), length))
}

fn hexadecimal(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

fn number(text: &str) -> Result<(Token<'_>, usize), String> {
    let is_exponent_sign =
        |at: usize, sign| matches!(sign, '+' | '-') && text[..at].ends_with(['e', 'E']) && hexadecimal(text).is_none();
    let end = text.char_indices().find(|&(at, next)| !continues_identifier(next) && !is_exponent_sign(at, next));
    let written = &text[..end.map_or(text.len(), |(at, _)| at)];
    let is_exact = hexadecimal(written).is_some() || !written.contains(['.', 'e', 'E', 'f', 'F', 'd', 'D']);
    let token = if is_exact { exact(written) } else { approximate(written) };
    Ok((token.ok_or_else(|| format!("{written} is not a number, or is out of range"))?, written.len()))
}

fn exact(written: &str) -> Option<Token<'static>> {
    let digits = written.strip_suffix(['l', 'L']).unwrap_or(written);
    let bits = match hexadecimal(digits) {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?.cast_signed(),
        None if digits.starts_with('0') => u64::from_str_radix(digits, 8).ok()?.cast_signed(),
        None if digits.parse() == Ok(i64::MIN.unsigned_abs()) => return Some(Token::MinI64Magnitude),
        None => digits.parse().ok()?,
    };
    Some(Token::Literal(Value::Exact(bits)))
}

fn approximate(written: &str) -> Option<Token<'static>> {
    let value = match written.strip_suffix(['f', 'F']) {
        Some(digits) => Value::Float(digits.parse().ok().filter(|number: &f32| number.is_finite())?),
        None => {
            let digits = written.strip_suffix(['d', 'D']).unwrap_or(written);
            Value::Double(digits.parse().ok().filter(|number: &f64| number.is_finite())?)
        }
    };
    Some(Token::Literal(value))
}

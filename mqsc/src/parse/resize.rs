//! The two ways to give a structure a size: its SIZE attribute, and z/OS's operator command SETXCF.

use super::error::{ErrorKind, SyntaxError, Word};
use crate::{Action, Attr, Attrs, Command, ObjectType, Position, Scope, Target, Value, ValueType};

/// 1T.
const MAX_KILOBYTES: i64 = 1 << 30;
/// In the CFRM policy a structure's name starts with the group's name, padded to this length.
const GROUP_NAME_LENGTH: usize = 4;

/// A size in kilobytes, which may have a unit: K, M, G or T.
pub(super) fn kilobytes(word: &Word) -> Result<Value, SyntaxError> {
    let text = word.text.trim().to_ascii_uppercase();
    let unit = ['K', 'M', 'G', 'T'].iter().position(|unit| text.ends_with(*unit));
    let number = text[..text.len() - usize::from(unit.is_some())].parse::<u32>().ok();
    let size = number.and_then(|number| i64::from(number).checked_mul(1 << (10 * unit.unwrap_or(0))));
    let unfit = || word.error(ErrorKind::BadValue, "SIZE takes up to 1T, in KB or with a unit: K, M, G or T");
    size.filter(|size| *size <= MAX_KILOBYTES).map(Value::Int).ok_or_else(unfit)
}

/// `SETXCF START,ALTER,STRNAME=name,SIZE=size`, if the text starts with that verb.
pub(super) fn setxcf(text: &str) -> Option<Result<Command, SyntaxError>> {
    let mut words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
    words.next().filter(|verb| verb.eq_ignore_ascii_case("SETXCF"))?;
    let words: Vec<_> = words.map(str::to_ascii_uppercase).collect();
    let column = 1 + text.chars().take_while(|c| *c == ',' || c.is_whitespace()).count();
    let word = |text: &str| Word { text: text.to_owned(), position: Position { line: 1, column } };
    let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key));
    let resize = || {
        let is_alter = matches!(words.as_slice(), [start, alter, _, _] if start == "START" && alter == "ALTER");
        let (true, Some(full_name), Some(size)) = (is_alter, value("STRNAME=").or(value("STRNM=")), value("SIZE="))
        else {
            let detail = "its one form is START,ALTER,STRNAME=name,SIZE=size";
            return Err(word("SETXCF").error(ErrorKind::Unsupported, detail));
        };
        let name = full_name.get(GROUP_NAME_LENGTH..).filter(|name| !name.is_empty());
        let detail = "expected the group's name, padded to 4 with @, then a CFSTRUCT's";
        let name = name.filter(|name| ValueType::StructureName.parse(name).is_ok());
        let name = name.ok_or_else(|| word(full_name).error(ErrorKind::BadValue, detail))?;
        let target = Target { kind: ObjectType::CfStruct, name: name.to_owned(), disposition: None };
        let changes = Attrs::default().with(Attr::Size, kilobytes(&word(size))?);
        let action = Action::Alter { target, changes, force: false };
        Ok(Command { name: "ALTER CFSTRUCT".to_owned(), scope: Scope::Local, action, sub_id: None })
    };
    Some(resize())
}

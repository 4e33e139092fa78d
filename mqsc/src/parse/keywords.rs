//! Checks each keyword of a command, and its value, against the grammar and the attribute table.

use std::collections::{BTreeMap, BTreeSet};

use super::display;
use super::error::{ErrorKind, SyntaxError, Word};
use super::form::Form;
use super::lexer::Param;
use super::operations::OperationForm;
use super::parameter::Parameter;
use super::resize;
use crate::attribute::MAX_LIST_ITEMS;
use crate::{Attr, Attrs, Effect, Filter, ObjectType, Platform, Spec, Strictness, Value, ValueType};

/// What is stored in place of a password.
const HIDDEN: &str = "********";

/// The parsed keywords that follow a command's object.
#[derive(Debug, Default)]
pub(super) struct Given {
    /// Keywords that are not attributes.
    pub parameters: BTreeMap<&'static str, Value>,
    /// Attributes that DEFINE or ALTER sets.
    pub changes: Attrs,
    /// Attributes that DISPLAY asks for. `None` is one that no object here has.
    pub requested: Vec<Option<Attr>>,
    /// The WHERE clause, with its keyword.
    pub filter: Option<(Filter, Word)>,
}

impl Given {
    pub fn read(form: Form, command: &str, params: &[Param], strictness: Strictness) -> Result<Self, SyntaxError> {
        let vocabulary = Vocabulary::of(form);
        let mut given = Self::default();
        let mut seen = BTreeSet::new();
        // These keywords decide which others are valid, so they are checked first.
        let is_type = |param: &&Param| ["CHLTYPE", "AUTHTYPE"].contains(&param.keyword.text.as_str());
        let (types, others): (Vec<_>, Vec<_>) = params.iter().partition(is_type);
        for param in types.into_iter().chain(others) {
            let Some(meaning) = vocabulary.meaning(param) else {
                if param.values.is_none()
                    && matches!(form, Form::Operation(OperationForm::Inert(form)) if form.is_display())
                {
                    continue;
                }
                return Err(vocabulary.unknown(&param.keyword, command));
            };
            if !seen.insert(meaning.keyword()) {
                let detail = format!("a command takes {} once, in any of its forms", meaning.keyword());
                return Err(param.keyword.error(ErrorKind::Repeated, detail));
            }
            given.take(&vocabulary, meaning, param, strictness)?;
        }
        Ok(given)
    }

    fn take(
        &mut self,
        vocabulary: &Vocabulary,
        meaning: Meaning,
        param: &Param,
        strictness: Strictness,
    ) -> Result<(), SyntaxError> {
        let is_display = vocabulary.form.is_display();
        match meaning {
            Meaning::Parameter(parameter) => {
                let value = value_of(param, parameter.keyword, parameter.value_type)?;
                if strictness == Strictness::Strict && !vocabulary.form.takes_on_zos(parameter.keyword) {
                    return Err(param.keyword.not_on_zos());
                }
                if parameter.unsupported.contains(&parameter.value_type.spell(&value).as_str()) {
                    let detail = "it is valid for IBM MQ, but OpenQSG does not have it";
                    return Err(spelled(param, parameter.value_type, &value).error(ErrorKind::Unsupported, detail));
                }
                self.parameters.insert(parameter.keyword, value);
            }
            Meaning::Where => self.filter = Some(display::filter(vocabulary, param)?),
            Meaning::Foreign(_) | Meaning::Attribute(_) if is_display && param.values.is_some() => {
                let detail =
                    format!("DISPLAY takes it without a value; to select, use WHERE({} EQ ...)", meaning.keyword());
                return Err(param.keyword.error(ErrorKind::Invalid, detail));
            }
            Meaning::Foreign(_) => self.requested.push(None),
            Meaning::Attribute(spec) => {
                let on_zos = spec.platform == Platform::Zos || is_display && spec.platform == Platform::FixedOnZos;
                if strictness == Strictness::Strict && !on_zos {
                    return Err(param.keyword.not_on_zos());
                }
                if is_display {
                    self.requested.push(Some(spec.attr));
                } else {
                    self.changes.set(spec.attr, setting(spec, param)?);
                    let limit = spec.zos_length.filter(|_| strictness == Strictness::Strict);
                    if let Some(limit) = limit.filter(|limit| self.changes.text(spec.attr).len() > *limit) {
                        let detail = format!("z/OS takes at most {limit} characters, so strict mode refuses it");
                        return Err(param.keyword.error(ErrorKind::Invalid, detail));
                    }
                }
            }
        }
        Ok(())
    }

    pub fn text(&self, keyword: &str) -> Option<&str> {
        match self.parameters.get(keyword) {
            Some(Value::Text(text)) => Some(text),
            _ => None,
        }
    }

    /// Like [`text`](Self::text), but a blank value counts as none.
    pub fn non_blank(&self, keyword: &str) -> Option<&str> {
        self.text(keyword).filter(|text| !text.is_empty())
    }

    pub fn int(&self, keyword: &str) -> Option<i64> {
        match self.parameters.get(keyword) {
            Some(&Value::Int(number)) => Some(number),
            _ => None,
        }
    }

    pub fn flag(&self, keyword: &str) -> bool {
        self.parameters.get(keyword) == Some(&Value::Flag(true))
    }

    /// SUBID, in capitals as DISPLAY shows it.
    pub fn sub_id(&self) -> Option<String> {
        self.text("SUBID").map(str::to_ascii_uppercase)
    }

    /// PSID, unless it is missing or `*`.
    pub fn page_set(&self) -> Option<i64> {
        self.int("PSID").filter(|&number| number >= 0)
    }
}

fn setting(spec: &Spec, param: &Param) -> Result<Value, SyntaxError> {
    if !spec.is_settable() {
        return Err(param.keyword.error(ErrorKind::Invalid, "it can be displayed, but not set"));
    }
    let value = match (spec.attr, param.values.as_deref()) {
        (Attr::Size, Some([size])) => resize::kilobytes(size),
        _ => value_of(param, spec.attr.keyword(), spec.value_type),
    };
    if spec.is_secret {
        let unfit = |_| param.keyword.error(ErrorKind::Invalid, format!("it takes {}", spec.value_type.describe()));
        return value.map(|value| if value == "".into() { value } else { HIDDEN.into() }).map_err(unfit);
    }
    let value = value?;
    match spec.effect_of(&value) {
        Effect::Refused(reason) => Err(spelled(param, spec.value_type, &value).error(ErrorKind::Unsupported, reason)),
        _ => Ok(value),
    }
}

fn spelled(param: &Param, value_type: ValueType, value: &Value) -> Word {
    param.keyword.renamed(format!("{}({})", param.keyword.text, value_type.spell(value)))
}

fn value_of(param: &Param, keyword: &str, value_type: ValueType) -> Result<Value, SyntaxError> {
    match (value_type, param.values.as_deref()) {
        (ValueType::Flag, None) => Ok(Value::Flag(param.keyword.text == keyword)),
        (ValueType::Flag, Some(_)) => Err(param.keyword.error(ErrorKind::Invalid, "it takes no value")),
        (ValueType::List(_), Some([])) => Ok(Value::List(Vec::new())),
        (_, None | Some([])) => {
            let blank = if value_type.parse("").is_ok() { "; a blank is ' '" } else { "" };
            let detail = format!("it needs a value in parentheses: {}{blank}", value_type.describe());
            Err(param.keyword.error(ErrorKind::Invalid, detail))
        }
        (ValueType::Text(_), Some([_, extra, ..])) => {
            Err(extra.error(ErrorKind::BadValue, format!("{keyword} takes one value; text with blanks needs quotes")))
        }
        (ValueType::List(_), Some(words)) if words.len() > MAX_LIST_ITEMS => {
            let detail = format!("{keyword} takes at most {MAX_LIST_ITEMS} items");
            Err(words[MAX_LIST_ITEMS].error(ErrorKind::BadValue, detail))
        }
        (_, Some(words)) => {
            let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
            value_type.parse_list(&texts).map_err(|_| {
                let at_fault = words.iter().find(|word| value_type.parse(&word.text).is_err());
                bad_value(at_fault.unwrap_or(&words[words.len() - 1]), keyword, value_type)
            })
        }
    }
}

pub(super) fn bad_value(word: &Word, keyword: &str, value_type: ValueType) -> SyntaxError {
    let expected = format!("{keyword} takes {}", value_type.describe());
    let valid = value_type.words().iter().map(|(valid, _)| *valid).filter(|valid| *valid != word.text);
    match word.suggestion(valid) {
        Some(suggestion) => word.error(ErrorKind::BadValue, format!("{suggestion} {expected}")),
        None => word.error(ErrorKind::BadValue, expected),
    }
}

/// What a keyword is in one command.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Parameter(Parameter),
    Attribute(&'static Spec),
    Foreign(&'static str),
    Where,
}

impl Meaning {
    fn keyword(self) -> &'static str {
        match self {
            Self::Parameter(Parameter { keyword, .. }) | Self::Foreign(keyword) => keyword,
            Self::Attribute(spec) => spec.attr.keyword(),
            Self::Where => "WHERE",
        }
    }

    /// The type of the value that follows it, if one does.
    pub fn value_type(self, form: Form) -> Option<ValueType> {
        let value_type = match self {
            Self::Parameter(parameter) => parameter.value_type,
            Self::Attribute(spec) if !form.is_display() => spec.value_type,
            Self::Where => ValueType::Text(0),
            _ => ValueType::Flag,
        };
        (value_type != ValueType::Flag).then_some(value_type)
    }
}

/// Every keyword of one command, with synonyms and NO forms.
pub(super) struct Vocabulary {
    pub form: Form,
    words: Vec<(String, Meaning)>,
}

impl Vocabulary {
    pub fn of(form: Form) -> Self {
        let mut words = Vec::new();
        for parameter in form.parameters() {
            let negative = parameter.negatable.then(|| format!("NO{}", parameter.keyword));
            let spellings = [parameter.keyword.to_owned()].into_iter().chain(negative);
            words.extend(spellings.map(|word| (word, Meaning::Parameter(parameter))));
        }
        for spec in form.specs() {
            let negative = (spec.value_type == ValueType::Flag).then(|| format!("NO{}", spec.attr));
            let spellings = [spec.attr.keyword()].into_iter().chain(spec.synonym).map(str::to_owned).chain(negative);
            words.extend(spellings.map(|word| (word, Meaning::Attribute(spec))));
        }
        words.extend(form.foreign_attributes().map(|word| (word.to_owned(), Meaning::Foreign(word))));
        words.extend((form.is_display() && form.takes_name()).then(|| ("WHERE".to_owned(), Meaning::Where)));
        Self { form, words }
    }

    pub fn meanings<'a>(&'a self, word: &'a str) -> impl Iterator<Item = Meaning> + 'a {
        self.words.iter().filter(move |(known, _)| known == word).map(|(_, meaning)| *meaning)
    }

    /// In DISPLAY, a keyword such as CFSTRUCT is a filter if it has a value, and requests the attribute if it has none.
    fn meaning(&self, param: &Param) -> Option<Meaning> {
        let fits = |meaning: &Meaning| meaning.value_type(self.form).is_some() == param.values.is_some();
        self.meanings(&param.keyword.text).find(fits).or_else(|| self.meanings(&param.keyword.text).next())
    }

    /// The keywords to offer in completions and suggestions.
    pub fn offered(&self) -> impl Iterator<Item = (&str, Meaning)> {
        let is_display = self.form.is_display();
        self.words.iter().map(|(word, meaning)| (word.as_str(), *meaning)).filter(move |(_, meaning)| match meaning {
            Meaning::Attribute(spec) => is_display || spec.is_settable(),
            Meaning::Foreign(_) => false,
            Meaning::Parameter(_) | Meaning::Where => true,
        })
    }

    pub fn unknown(&self, word: &Word, command: &str) -> SyntaxError {
        let not_taken = format!("{command} has no such keyword");
        let detail = if super::Verb::named(&word.text).is_some() && word.text != "PURGE" {
            format!("{not_taken}; does the line before end in a stray + or -?")
        } else if super::is_keyword(&word.text) {
            let subtype = self.form.named_type().filter(|_| !self.form.is_display()).and_then(ObjectType::subtype);
            let subtype = subtype.map(|(attr, word)| format!(" with {attr}({word})")).unwrap_or_default();
            format!("it does not apply to {command}{subtype}")
        } else {
            word.suggestion(self.offered().map(|(word, _)| word)).unwrap_or(not_taken)
        };
        word.error(ErrorKind::Invalid, detail)
    }
}

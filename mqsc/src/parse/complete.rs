//! Completes the word that a user is typing at a prompt.

use super::display::operators_for;
use super::form::Form;
use super::keywords::{Meaning, Vocabulary};
use super::lexer::{Param, lex};
use super::verbs::{VERBS, Verb};

/// The possible completions of the word before the cursor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    /// The byte offset at which that word starts.
    pub start: usize,
    /// Whole words that could replace it, sorted. A keyword that takes a value ends in `(`, and a value ends in `)`.
    pub candidates: Vec<String>,
}

/// Completes the end of `text`, which is a command up to the cursor.
pub fn complete(text: &str) -> Completion {
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let typed = text[before.len()..].to_ascii_uppercase();
    let mut candidates = words_after(before).unwrap_or_default();
    candidates.retain(|candidate| candidate.starts_with(&typed));
    candidates.sort();
    candidates.dedup();
    Completion { start: before.len(), candidates }
}

fn words_after(before: &str) -> Option<Vec<String>> {
    let (params, in_value) = match (lex(before), lex(&format!("{before})"))) {
        ((params, None), _) => (params, false),
        (_, (params, None)) => (params, true),
        _ => return None,
    };
    let [verb, rest @ ..] = params.as_slice() else {
        let verbs = VERBS.iter().filter(|verb| verb.supported_objects().next().is_some());
        return Some(verbs.map(|verb| verb.keyword).chain(["END"]).map(str::to_owned).collect());
    };
    let verb = Verb::named(&verb.keyword.text)?;
    let [object, rest @ ..] = rest else {
        let takes_name = |object| Form::of(verb.keyword, object).is_some_and(Form::takes_name);
        return Some(verb.supported_objects().map(|object| opened(object, takes_name(object))).collect());
    };
    let vocabulary = Vocabulary::of(Form::of(verb.keyword, verb.object(&object.keyword.text)?)?);
    if in_value {
        return values(&vocabulary, rest.last()?);
    }
    let unused = vocabulary.offered().filter(|(word, _)| rest.iter().all(|param| param.keyword.text != *word));
    Some(unused.map(|(word, meaning)| opened(word, meaning.value_type(vocabulary.form).is_some())).collect())
}

fn opened(word: &str, takes_value: bool) -> String {
    if takes_value { format!("{word}(") } else { word.to_owned() }
}

fn values(vocabulary: &Vocabulary, param: &Param) -> Option<Vec<String>> {
    let attribute = |meaning| if let Meaning::Attribute(spec) = meaning { Some(spec) } else { None };
    let value_type = match (param.keyword.text.as_str(), param.values.as_deref()?) {
        ("WHERE", []) => {
            let specs = vocabulary.offered().filter_map(|(_, meaning)| attribute(meaning));
            return Some(specs.map(|spec| spec.attr.to_string()).collect());
        }
        ("WHERE", [keyword, rest @ ..]) => {
            let value_type = vocabulary.meanings(&keyword.text).find_map(attribute)?.value_type;
            if rest.is_empty() {
                return Some(operators_for(value_type).iter().map(|(word, _)| (*word).to_owned()).collect());
            }
            value_type
        }
        (keyword, _) => vocabulary.meanings(keyword).find_map(|meaning| meaning.value_type(vocabulary.form))?,
    };
    Some(value_type.words().iter().map(|(word, _)| format!("{word})")).collect())
}

//! Builds the query of a DISPLAY command, with its WHERE clause.

use super::error::{ErrorKind, SyntaxError, Word};
use super::form::QMGR_SETS;
use super::keywords::{Given, Meaning, Vocabulary, bad_value};
use super::lexer::Param;
use crate::attribute::alternatives;
use crate::{
    Attr, Filter, ObjectType, Operator, Pattern, Platform, Query, Selection, Spec, StatusType, Subject, Value,
    ValueType,
};

/// What MONITOR asks DISPLAY QSTATUS for.
const MONITORED: &[Attr] =
    &[Attr::Monq, Attr::Lgetdate, Attr::Lgettime, Attr::Lputdate, Attr::Lputtime, Attr::Msgage, Attr::Qtime];

/// The WHERE operators, ordered so that those valid for each type of value are a contiguous slice.
pub(super) const OPERATORS: &[(&str, Operator)] = &[
    ("EQ", Operator::Equal),
    ("NE", Operator::NotEqual),
    ("LT", Operator::Less),
    ("LE", Operator::LessOrEqual),
    ("GT", Operator::Greater),
    ("GE", Operator::GreaterOrEqual),
    ("LK", Operator::Like),
    ("NL", Operator::NotLike),
    ("CT", Operator::Contains),
    ("EX", Operator::Excludes),
    ("CTG", Operator::ContainsLike),
    ("EXG", Operator::ExcludesLike),
];

pub(super) fn operators_for(value_type: ValueType) -> &'static [(&'static str, Operator)] {
    match value_type {
        ValueType::Flag | ValueType::Choice(_) => &OPERATORS[..2],
        ValueType::Int { .. } | ValueType::Kilobytes => &OPERATORS[..6],
        ValueType::Text(_) | ValueType::Name(_) | ValueType::StructureName => &OPERATORS[..8],
        ValueType::List(_) => &OPERATORS[8..],
    }
}

pub(super) fn query(
    subjects: &'static [Subject],
    name: String,
    disposition: Option<Selection>,
    given: Given,
) -> Result<Query, SyntaxError> {
    // CFSTATUS has a subject for each TYPE.
    let asked = given.text("TYPE").unwrap_or("SUMMARY");
    let status = subjects.iter().find(|it| matches!(it, Subject::StructureStatus(kind) if kind.keyword() == asked));
    let subjects = status.map_or(subjects, std::slice::from_ref);
    let is_qmgr = subjects == [Subject::Object(ObjectType::QMgr)];
    let name = Pattern(if is_qmgr { "*".to_owned() } else { name });
    let mut attrs: Vec<_> = given.requested.iter().flatten().copied().collect();
    if given.flag("MONITOR") {
        attrs.extend(MONITORED);
    }
    if given.flag("SUMMARY") {
        attrs.extend([Attr::Durable, Attr::Subtype]);
    }
    if is_qmgr {
        let set_of = |attr: Attr| QMGR_SETS.iter().find(|(_, set)| set.split_whitespace().any(|k| k == attr.keyword()));
        let zos = Spec::all(ObjectType::QMgr).filter(|spec| spec.platform != Platform::Distributed);
        attrs.extend(zos.map(|spec| spec.attr).filter(|&attr| given.flag(set_of(attr).map_or("SYSTEM", |set| set.0))));
    }
    let asks_for_nothing = attrs.is_empty() && given.requested.is_empty();
    let shows_all_unasked = is_qmgr || !name.is_generic() || status.is_some() || given.sub_id().is_some();
    let all = given.flag("ALL") || asks_for_nothing && shows_all_unasked;
    if subjects == [Subject::QueueStatus] {
        attrs.push(Attr::Curdepth);
    }

    let mut filters = selectors(subjects, &given);
    let as_defined = given.text("DISTYPE") == Some("DEFINED");
    if let Some((filter, keyword)) = given.filter {
        if filters.iter().any(|selector| selector.attr == filter.attr) {
            return Err(keyword.error(ErrorKind::Invalid, "WHERE cannot test a keyword that the command selects by"));
        }
        filters.push(filter);
    }
    Ok(Query {
        subjects,
        name,
        disposition: disposition.unwrap_or(Selection::Live),
        filters,
        attrs,
        all,
        only: None,
        as_defined,
    })
}

/// The conditions that keywords such as TYPE(QLOCAL) and CFSTRUCT(APP*) stand for.
fn selectors(subjects: &[Subject], given: &Given) -> Vec<Filter> {
    let filter = |attr, operator, value: Value| Filter { attr: Some(attr), operator, value };
    if subjects == [Subject::StructureStatus(StatusType::Smds)] {
        return given.text("SMDS").map(|owner| filter(Attr::Smds, Operator::Like, owner.into())).into_iter().collect();
    }
    match given.text("OPENTYPE") {
        Some("INPUT") => return vec![filter(Attr::Ipprocs, Operator::Greater, 0.into())],
        Some("OUTPUT") => return vec![filter(Attr::Opprocs, Operator::Greater, 0.into())],
        _ => {}
    }
    let [Subject::Object(kind), ..] = subjects else { return Vec::new() };
    let type_attr = if *kind == ObjectType::Channel { Attr::Chltype } else { Attr::Type };
    let choices =
        [Attr::Chltype, Attr::Targtype, Attr::Authtype, Attr::Nltype, Attr::Trptype, Attr::Subtype, Attr::Durable];
    let choices = choices.map(|attr| (attr.keyword(), attr)).into_iter().chain([("TYPE", type_attr)]);
    let chosen = choices.filter_map(|(keyword, attr)| {
        let word = given.text(keyword).filter(|word| !["ALL", "USER"].contains(word))?;
        Some(filter(attr, Operator::Equal, word.into()))
    });
    let named = [Attr::Cfstruct, Attr::Stgclass, Attr::Cluster, Attr::Clusnl]
        .into_iter()
        .filter_map(|attr| given.text(attr.keyword()).map(|pattern| filter(attr, Operator::Like, pattern.into())));
    let page_set = given.page_set().map(|number| filter(Attr::Psid, Operator::Equal, number.into()));
    let id = given.sub_id().map(|id| filter(Attr::Subid, Operator::Equal, id.into()));
    chosen.chain(named).chain(page_set).chain(id).collect()
}

/// Parses `WHERE(keyword operator value)`, and returns the keyword too.
pub(super) fn filter(vocabulary: &Vocabulary, param: &Param) -> Result<(Filter, Word), SyntaxError> {
    let Some([keyword, operator, value]) = param.values.as_deref() else {
        let detail = "it takes one keyword, operator and value, as in WHERE(CURDEPTH GT 0)";
        return Err(param.keyword.error(ErrorKind::Invalid, detail));
    };
    if ["QSGDISP", "CMDSCOPE"].contains(&keyword.text.as_str()) {
        let detail = format!("WHERE cannot test it; write {}(...) in the command", keyword.text);
        return Err(keyword.error(ErrorKind::Invalid, detail));
    }
    let subject = vocabulary.meanings(&keyword.text).find_map(|meaning| match meaning {
        Meaning::Attribute(spec) if keyword.text != format!("NO{}", spec.attr) => Some(Some(spec)),
        Meaning::Foreign(_) => Some(None),
        _ => None,
    });
    let spec = subject.ok_or_else(|| vocabulary.unknown(keyword, "WHERE in this command"))?;

    let allowed = spec.map_or(OPERATORS, |spec| operators_for(spec.value_type));
    let Some(&(_, operator)) = allowed.iter().find(|(word, _)| *word == operator.text) else {
        let words = alternatives(allowed.iter().map(|(word, _)| (*word).to_owned()));
        return Err(operator.error(ErrorKind::Invalid, format!("{} is compared with {words}", keyword.text)));
    };
    let text = value.text.trim_end_matches(' ');
    let value = match spec.map(|spec| spec.value_type) {
        Some(ValueType::Flag) => {
            let parsed = ValueType::Flag.parse(text);
            parsed.map_err(|_| value.error(ErrorKind::BadValue, format!("{} is YES or NO", keyword.text)))?
        }
        Some(value_type @ (ValueType::Int { .. } | ValueType::Choice(_) | ValueType::Kilobytes)) => {
            // WHERE may compare with a number outside the attribute's range.
            let any_number = text.parse().ok().filter(|_| matches!(value_type, ValueType::Int { .. })).map(Value::Int);
            any_number.or(value_type.parse(text).ok()).ok_or_else(|| bad_value(value, &keyword.text, value_type))?
        }
        _ => text.into(),
    };
    Ok((Filter { attr: spec.map(|spec| spec.attr), operator, value }, keyword.clone()))
}

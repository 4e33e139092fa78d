//! What holds for any input.

use mqsc::{Action, Attr, Effect, ObjectType, Reply, Response, Spec, Strictness, Value, ValueType, statements};
use proptest::prelude::*;
use proptest::sample::select;

use crate::command;
use crate::replies::{row, shown};

/// Fragments of MQSC in any order, which get much further into the parser than random characters do.
fn soup() -> impl Strategy<Value = String> {
    let start = select(
        &["", "DEF QL(A) ", "DIS Q(*) ", "ALT CHL(A) ", "DIS QMGR ", "DEF CFSTRUCT(A) ", "DIS QS(A) WHERE("][..],
    );
    let fragment = prop_oneof![
        select(Attr::ALL).prop_map(|attr| attr.to_string()),
        select(&["(", ")", "'", " ", ",", ";", "+\n", "-\n", "\n", "*", "WHERE", " EQ ", "NO", "1"][..])
            .prop_map(String::from),
        ".{0,3}",
    ];
    (start, prop::collection::vec(fragment, 0..12)).prop_map(|(start, rest)| start.to_owned() + &rest.concat())
}

/// A valid value of a type.
fn value(value_type: ValueType) -> BoxedStrategy<Value> {
    match value_type {
        ValueType::Flag => any::<bool>().prop_map(Value::Flag).boxed(),
        ValueType::Int { min, max, .. } => (min..=max).prop_map(Value::Int).boxed(),
        ValueType::Choice(words) => select(words).prop_map(move |(word, _)| value_type.parse(word).unwrap()).boxed(),
        ValueType::Text(_) if value_type.width() == 0 => "[a-z/]{0,8}".prop_map(Value::Text).boxed(),
        ValueType::Text(_) => "[!-~]?[ -~]?".prop_map(|text| text.trim_end().into()).boxed(),
        ValueType::Name(_) => "[A-Za-z0-9./_%]{0,8}".prop_map(Value::Text).boxed(),
        ValueType::StructureName => "[A-Z][A-Z0-9]{0,11}".prop_map(Value::Text).boxed(),
        ValueType::Kilobytes => (0..=64).prop_map(|size| format!("{size}K").into()).boxed(),
        ValueType::List(item) => value(*item).prop_map(move |one| item.spell(&one)).prop_map(list_of).boxed(),
    }
}

fn list_of(item: String) -> Value {
    let item = item.replace(['(', ')'], "");
    Value::List(if item.trim().is_empty() { Vec::new() } else { vec![item] })
}

fn setting() -> impl Strategy<Value = (ObjectType, &'static Spec, Value)> {
    let rows = ObjectType::ALL.iter().flat_map(|&kind| Spec::all(kind).map(move |spec| (kind, spec)));
    select(
        rows.filter(|(kind, spec)| {
            let is_subtype = kind.subtype().is_some_and(|(attr, _)| attr == spec.attr);
            // SSLPEER has a grammar of its own.
            spec.is_settable() && !spec.is_secret && !is_subtype && spec.attr != Attr::Sslpeer
        })
        .collect::<Vec<_>>(),
    )
    .prop_flat_map(|(kind, spec)| (Just(kind), Just(spec), value(spec.value_type)))
    .prop_filter("refused", |(_, spec, value)| !matches!(spec.effect_of(value), Effect::Refused(_)))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_command_or_an_error_that_points_into_the_script(script in soup()) {
        prop_assert!(script.is_char_boundary(mqsc::complete(&script).start));
        for statement in statements(&script) {
            let Err(error) = mqsc::parse(statement.text(), Strictness::Default) else { continue };
            let place = statement.locate(error.position.column);
            let line = script.split(['\n', '\r', '\u{85}']).nth(place.line - 1).unwrap().trim_start_matches('\u{feff}');
            let in_text = statement.text().chars().nth(error.position.column - 1);
            prop_assert!(script.contains('\r') || line.chars().nth(place.column - 1) == in_text);

            let response = Response::from_iter(Reply::syntax_error("QM1", statement.text(), &error));
            prop_assert!(response.is_complete() && !response.succeeded());
        }
    }

    #[test]
    fn any_bytes_decode_to_text_without_nulls_or_are_refused(bytes in prop::collection::vec(any::<u8>(), 0..24)) {
        prop_assert!(!mqsc::decode(&bytes).is_ok_and(|text| text.contains('\0')));
    }

    #[test]
    fn any_line_can_be_read_as_a_reply(id in select(&["CSQM401I +Q ", "CSQN205I COUNT=", ""][..]), rest in soup()) {
        let line = format!("{id}{rest}");
        let response = Response::from_iter([line.as_str()]);
        prop_assert!(!response.succeeded() && response.objects().len() <= 1);
        prop_assert!(mqsc::readable(&line).starts_with(id.trim_end()));
    }

    #[test]
    fn a_command_may_be_continued_anywhere(descr in "[a-z '()+;]{0,30}", cuts in prop::collection::vec(any::<bool>(), 100)) {
        let text = format!("DEFINE QLOCAL(A) DESCR({}) NOSHARE", quoted(&descr));
        let mut script = String::new();
        for (character, cut) in text.chars().zip(cuts) {
            if cut {
                script += if character == ' ' { "-\n* comment +\n" } else { "+\n   " };
            }
            script.push(character);
        }
        let read = statements(&script);
        prop_assert_eq!(read.iter().map(|statement| statement.text()).collect::<Vec<_>>(), [text]);
    }

    #[test]
    fn a_folded_command_fits_a_record_and_reads_back(texts in prop::collection::vec("[a-zé '*+;()-]{0,150}", 1..4)) {
        let text: String = texts.iter().map(|text| format!(" DESCR({})", quoted(text))).collect();
        let (text, script) = (format!("DEFINE{text}"), mqsc::fold(&format!("DEFINE{text}")));
        let read = statements(&script);
        prop_assert_eq!(read.iter().map(|statement| statement.text()).collect::<Vec<_>>(), [text]);
        prop_assert!(script.contains("**") || read[0].overlong_line().is_none());
    }

    #[test]
    fn any_valid_setting_is_parsed_and_displayed_unchanged((kind, spec, value) in setting()) {
        let (attr, text) = (spec.attr, spec.value_type.spell(&value));
        let name = if kind == ObjectType::QMgr { "" } else if kind.name_length() == 2 { "(1)" } else { "(A)" };
        let subtype = kind.subtype().map(|(attr, word)| format!("{attr}({word})")).unwrap_or_default();
        let (keyword, spelled, displayed) = match value {
            Value::Flag(true) => (attr.to_string(), String::new(), ""),
            Value::Flag(false) => (format!("NO{attr}"), String::new(), ""),
            _ => (attr.to_string(), format!("({})", quoted(&text)), text.as_str()),
        };
        let Action::Alter { changes, .. } = command(&format!("ALTER {kind}{name} {subtype} {keyword}{spelled}")).action else {
            unreachable!()
        };
        prop_assert_eq!(changes.get(attr), Some(&value));

        let objects = shown(&format!("DISPLAY {kind}{name} ALL {attr}"), &row(kind, |attrs| attrs.with(attr, value))).objects();
        prop_assert_eq!(objects[0].text(&keyword).map(str::trim), Some(displayed.trim()));
    }

    #[test]
    fn a_description_with_any_parentheses_is_read_back(descr in "[a-zé() ]{0,30}[a-z()]") {
        let objects = shown("DIS Q(Q1)", &row(ObjectType::QLocal, |attrs| attrs.with(Attr::Descr, descr.as_str()))).objects();
        prop_assert_eq!(objects[0].text("DESCR"), Some(descr.as_str()));
        prop_assert_eq!(objects[0].int("MAXDEPTH"), Some(999_999_999));
    }
}

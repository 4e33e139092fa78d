//! The language of the JMS specification's section on selectors.

use mqselect::{MAX_DEPTH, MAX_LENGTH, Selector};

use super::Message;

fn sample() -> Message {
    Message::with(&["<usr><colour>blue</colour><weight dt='i4'>2500</weight><rate dt='r8'>0.2</rate>\
        <single dt='r4'>1.1</single><on dt='boolean'>1</on><off dt='boolean'>0</off><two>2</two><empty></empty>\
        <quote>it&apos;s 100%_</quote><raw dt='bin.hex'>0AFC23</raw><nothing xsi:nil='true'></nothing>\
        <größe>groß</größe><$a dt='i1'>-1</$a><least dt='i8'>-9223372036854775808</least></usr>"])
}

#[test]
fn literals() {
    sample().check(
        Some(true),
        "TRUE; true <> False; 0x1F = 31; 0X1f = 31L; 017 = 15; 0 = 00; 7E3 = 7000; -57.9E2 = -5790; 7. = 7; .5 = 5e-1; \
         +6.2 = 6.2D; 1e+2 = 100; 09.5 = 9.5; 0x1E+1 = 31; 2f = 2; 0xFFFFFFFFFFFFFFFF = -1; least = -9223372036854775808; \
         quote = 'it''s 100%_'; empty = ''; '''' <> ''; raw = \"0x0afc23\"; raw <> \"0x0AFC2300\"; größe = 'groß'; $a = -1",
    );
}

#[test]
fn arithmetic_follows_java() {
    sample().check(
        Some(true),
        "1 + 2 * 3 = 7; (1 + 2) * 3 = 9; 10 - 3 - 2 = 5; 24 / 4 / 2 = 3; 7 / 2 = 3; -7 / 2 = -3; 7 / 2.0 = 3.5; \
         - -weight = 2500; 1--1 = 2; weight * rate = 500; single = 1.1f; single <> 1.1; 1 / 0.0 > 1e300; \
         9223372036854775807 + 1 = least; least / -1 = least; 9007199254740993 > 9007199254740992",
    );
    sample().check(None, "weight / 0 = 1; missing * 0 = 0; colour + missing = 1");
}

#[test]
fn a_float_stays_a_float_until_it_meets_a_double() {
    sample().check(
        Some(true),
        "single * 3 = 3.3000002f; single + 0.1f = 1.2f; -single = -1.1f; single * 3.0 <> 3.3000002f; \
         16777216f = 16777217; 16777216.0 <> 16777217; 1 / 3f <> 1 / 3.0",
    );
}

#[test]
fn unlike_types_are_neither_equal_nor_unequal() {
    sample().check(Some(false), "two = 2; two <> 2; two > 1; weight = '2500'; on = 1; on <> 'true'; colour >= colour");
    sample().check(Some(false), "weight LIKE '25%'; weight IN ('2500'); two BETWEEN 1 AND 3; two NOT BETWEEN 1 AND 3");
}

/// Each operator on a property of each type. An operator and its opposite are both false of a type that they don't
/// take.
#[test]
fn every_operator_is_false_of_a_type_that_it_does_not_take() {
    let (strings, numbers, booleans) = (&["colour", "two"][..], &["weight", "rate", "single", "$a"][..], &["on"][..]);
    let operators = [
        (strings, "# = 'x'", "# <> 'x'"),
        (strings, "# IN ('x', '2500', '1')", "# NOT IN ('x', '2500', '1')"),
        (strings, "# LIKE 'x%'", "# NOT LIKE 'x%'"),
        (strings, "# LIKE '!%' ESCAPE '!'", "# NOT LIKE '!%' ESCAPE '!'"),
        (numbers, "# = 2", "# <> 2"),
        (numbers, "# > 1e9", "# <= 1e9"),
        (numbers, "# < -9", "# >= -9"),
        (numbers, "# BETWEEN 2 AND 3", "# NOT BETWEEN 2 AND 3"),
        (numbers, "# + 1 = 3", "# + 1 <> 3"),
        (numbers, "1 - # = 3", "1 - # <> 3"),
        (numbers, "# * 2 / 2 = 2", "# * 2 / 2 <> 2"),
        (numbers, "-# = -2", "+# <> 2"),
        (booleans, "# = FALSE", "# <> FALSE"),
        (&["raw"], "# = \"0x02\"", "# <> \"0x02\""),
    ];
    let message = sample();
    for (taken, never, opposite) in operators {
        for name in [strings, numbers, booleans, &["raw"]].concat() {
            message.check(Some(false), &never.replace('#', name));
            message.check(Some(taken.contains(&name)), &opposite.replace('#', name));
        }
        for name in ["missing", "nothing"] {
            message.check(None, &format!("{never}; {opposite}").replace('#', name));
        }
    }
}

#[test]
fn logic_has_three_values() {
    let message = sample();
    message.check(None, "missing; nothing = 1; missing <> 1; missing AND on; missing OR off; colour; Colour = 'blue'");
    message.check(None, "missing IN ('a'); missing NOT IN ('a'); missing NOT LIKE '%'; missing BETWEEN 1 AND 2");
    message.check(Some(false), "missing AND off; off AND missing; empty IS NULL; weight BETWEEN missing AND 1");
    message.check(Some(true), "missing OR on; on OR missing; missing IS NULL; nothing is null; colour IS NOT NULL");
    message.check(Some(true), "on OR on AND off; NOT off AND on; NOT weight = 1; NOT NOT on; (weight > 1) = on");
}

#[test]
fn ranges_lists_and_patterns() {
    let message = sample();
    message.check(
        Some(true),
        "weight BETWEEN 2500 AND 2500; weight not between 1 and 2 AND on; weight + 1 BETWEEN rate AND 50 * 51; \
         colour IN ('red', 'blue'); colour NOT IN ('BLUE'); colour LIKE 'blue'; colour LIKE '_l%'; colour LIKE '%%u_'; \
         empty LIKE '%'; größe LIKE 'gro_'; quote LIKE '%\\%\\_' ESCAPE '\\'; quote LIKE '%100000%_' ESCAPE '0'; \
         \tcolour\n=\r'blue'\x0c",
    );
    message.check(Some(false), "colour LIKE 'blu'; colour LIKE 'b.*'; empty LIKE '_'; colour LIKE 'blu!_' ESCAPE '!'");
}

#[test]
fn a_blank_selector_is_none() {
    assert!(["", " \t\n"].iter().all(|blank| Selector::parse(blank).unwrap().is_none()));
}

#[test]
fn what_is_not_a_condition_is_refused() {
    let refused = "1; 'a'; a + 1; a =; = 1; a == 1; a != 1; a && b; (a; a); (); a b; 1 < a < 2; a = 'open; a = \"text\"; \
        a = \"0xABC\"; a = \"0x\"; 1a = 1; %a = 1; a = 09; a = 0x; a = 1e; a = 1.2.3; a = 1e999; a = 1.0L; a = .; \
        a = 9223372036854775808; a = NULL; NULL = a; NULL IS NULL; AND > 0; NOT > 0; ESCAPE > 0; TRUE > 0; a > 'b'; \
        'a' < b; 'a' = 1; TRUE = 1; a + 'b' = 1; -TRUE = 1; NOT 1; 1 AND a; a OR 'b'; a IN (); a IN (1); a IN ('b',); \
        a IN 'b'; 'a' IN ('a'); a LIKE b; a LIKE 1; 'a' LIKE 'a'; a LIKE 'b' ESCAPE ''; a LIKE 'b' ESCAPE 'cd'; \
        a LIKE 'b!' ESCAPE '!'; a BETWEEN 1; a BETWEEN 'b' AND 'c'; a NOT; a IS; a IS 1; a IS NOT TRUE; 1 IS NULL; \
        JMSColour = 1; Root.MQMD.Colour = 1; a..b = 1; a. = 1; a = 1 // why";
    for selector in refused.split(';') {
        assert!(Selector::parse(selector).is_err(), "{selector}");
    }
}

#[test]
fn an_error_says_what_and_where() {
    let error = |selector| Selector::parse(selector).unwrap_err().to_string();
    assert_eq!(error("größe != 1"), "write <> for not equal, and NOT for not, at character 7");
    assert_eq!(error("a = 1 AND b > 'c'"), "expected a number, not a string, at character 15");
    assert_eq!(error("a IN ('b'"), "expected ), at character 10");
}

#[test]
fn length_and_nesting_are_limited() {
    let nested = |open: &str, close: &str, depth| format!("{}weight{} > 0", open.repeat(depth), close.repeat(depth));
    for (open, close) in [("(", ")"), ("NOT ", ""), ("- ", ""), ("(1*", "+1)")] {
        assert!(sample().matches(&nested(open, close, MAX_DEPTH)));
        assert!(Selector::parse(&nested(open, close, MAX_DEPTH + 1)).is_err());
    }
    let longest = format!("{}1 > 0", "1+".repeat((MAX_LENGTH - 6) / 2)) + " ";
    assert!(longest.len() == MAX_LENGTH && sample().matches(&longest));
    assert!(Selector::parse(&(longest + " ")).is_err());
}

#[test]
fn a_pattern_that_would_take_too_long_is_unknown() {
    let message = Message::with(&[&format!("<usr><long>{}</long></usr>", "a".repeat(100_000))]);
    assert_eq!(message.truth("long LIKE '%a%a%a%a%a%a%a%b'"), Some(false));
    assert!(!message.matches(&format!("long NOT LIKE '%{}b'", "a".repeat(5000))));
}

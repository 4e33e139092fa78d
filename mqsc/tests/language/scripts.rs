//! From the bytes of a script to the text of its commands.

use mqsc::{DecodeError, Reply, ScriptReader, Strictness, decode, statements};

#[track_caller]
fn check(script: &str, expected: &[&str]) {
    let read = statements(script);
    assert_eq!(read.iter().map(|statement| statement.text()).collect::<Vec<_>>(), expected);
}

#[test]
fn plus_continues_at_the_next_word_and_minus_at_the_next_column() {
    check("DEF QL(A) +\n   REPLACE", &["DEF QL(A) REPLACE"]);
    check("DEF QL(A) MAX+  \n\tDEPTH(1)", &["DEF QL(A) MAXDEPTH(1)"]);
    check("DEF QL(A) DESCR('a-\n  b +\n  c')", &["DEF QL(A) DESCR('a  b c')"]);
    check("DEF QL(A) DESCR('+QMNAME+')\nDIS QMGR +", &["DEF QL(A) DESCR('+QMNAME+')", "DIS QMGR"]);
}

#[test]
fn comments_and_blank_lines_are_skipped_even_inside_a_command() {
    check("* one +\n\n  * two\nDEF QL(A) +\n* CRDATE(x) +\n\n   * three\n REPLACE", &["DEF QL(A) REPLACE"]);
    check("DIS QL(+\n  *)", &["DIS QL(*)"]);
}

#[test]
fn a_semicolon_outside_quotes_ends_a_command() {
    check(
        "DEF QL(A) DESCR('a;b'); DEF QL(B);  * why +\nDEF QL(C) +\n;",
        &["DEF QL(A) DESCR('a;b')", "DEF QL(B)", "DEF QL(C)"],
    );
}

#[test]
fn an_unclosed_quote_does_not_reach_the_next_command() {
    check("DEF QL(A) DESCR('oops)\nDIS QMGR; DIS GROUP", &["DEF QL(A) DESCR('oops)", "DIS QMGR", "DIS GROUP"]);
}

#[test]
fn end_stops_the_script() {
    check("DIS QMGR\n end \nDELETE QL(A)", &["DIS QMGR"]);
}

#[test]
fn sequence_numbers_are_dropped_but_long_lines_are_kept() {
    let record = |text: &str, number: &str| format!("{text:72}{number}\n");
    let script = record("DEF QL(A) +", "00010000") + &record("", "00020000") + &record(" REPLACE", "CSQ00030");
    check(&script, &["DEF QL(A) REPLACE"]);

    let long = record("DEF QL(A)", "HARDENBO");
    check(&long, &[long.trim_end()]);
}

#[test]
fn every_encoding_and_line_end_gives_the_same_commands() {
    let script = "DEF QL(A) +\n DESCR('café €')\nDIS QMGR\n";
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let with_mark = format!("\u{feff}{script}");
    let files = [
        script.replace('\n', "\r\n").into_bytes(),
        script.replace('\n', "\r").into_bytes(),
        format!("{with_mark}\u{1a}").into_bytes(),
        utf16(script, u16::to_le_bytes),
        utf16(script, u16::to_be_bytes),
        utf16(&with_mark, u16::to_le_bytes),
        utf16(&with_mark, u16::to_be_bytes),
        b"DEF QL(A) +\n DESCR('caf\xE9 \x80')\nDIS QMGR".to_vec(),
    ];
    for file in files {
        check(&decode(&file).unwrap(), &["DEF QL(A) DESCR('café €')", "DIS QMGR"]);
    }
}

#[test]
fn ebcdic_is_read_in_lines_or_in_records() {
    let lines = ["* note", "DEF QL(A) +", " DESCR('café')", "DIS QMGR"];
    let records = lines.iter().zip(1..).map(|(line, number)| format!("{line:72}{number:08}")).collect();
    for text in [lines.join("\u{85}"), lines.join("\r\n"), records] {
        let bytes = mqwire::Charset::new(37, mqwire::ByteOrder::Big).unwrap().encode(&text).unwrap();
        check(&decode(&bytes).unwrap(), &["DEF QL(A) DESCR('café')", "DIS QMGR"]);
        assert!(!mqsc::is_line_by_line(&bytes));
    }
}

#[test]
fn what_is_not_a_script_is_refused_by_name() {
    assert_eq!(decode(b"\xFF\xFED\0I"), Err(DecodeError::Utf16));
    assert_eq!(decode(b"\x7FELF\x02\0\0"), Err(DecodeError::Binary));
}

#[test]
fn a_prompt_gets_each_command_as_its_last_line_arrives() {
    let mut reader = ScriptReader::new();

    assert!(reader.push_line("DEF QL(A) +").is_empty() && reader.is_continuing());
    assert_eq!(reader.push_line("REPLACE")[0].text(), "DEF QL(A) REPLACE");
    assert!(!reader.is_continuing() && !reader.is_ended());
    assert!(reader.push_line("quit").is_empty() && reader.is_ended());
}

#[test]
fn an_error_is_reported_at_its_place_in_the_script() {
    let statement = &statements("* queues\nDIS QMGR\n  DEF QL(A) +\n* note\n     DESCR('é') MAXDEPT(5)")[1];
    let error = mqsc::parse(statement.text(), Strictness::Default).unwrap_err();
    let reply = Reply::syntax_error("QM1", statement.text(), &error).lines;

    assert_eq!(statement.line(), 3);
    assert_eq!(
        statement.relocate(reply.iter().map(String::as_str)),
        [
            "CSQN205I   COUNT=       3, RETURN=00000008, REASON=FFFFFFFF",
            "CSQ9001E +QM1 'MAXDEPT' is invalid at line 5, column 17: did you mean MAXDEPTH?",
            "CSQ9023E +QM1 CSQ9SCND ' DEF QL' ABNORMAL COMPLETION",
        ]
    );
}

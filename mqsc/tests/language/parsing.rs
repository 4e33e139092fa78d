//! From the text of a command to a typed command, an error or a completion.

use mqsc::{
    Action, Attr, Attrs, Define, Disposition, ErrorKind, ObjectType, Scope, Selection, Strictness, Target, Value,
};

use crate::command;

#[test]
fn every_spelling_of_a_command_means_the_same() {
    let expected = Action::Define(Define {
        target: Target {
            kind: ObjectType::QLocal,
            name: "PAY.IN".into(),
            disposition: Some(Selection::Only(Disposition::Shared)),
        },
        changes: Attrs::default().with(Attr::Cfstruct, "APP1").with(Attr::Share, false).with(Attr::Descr, "Bob's, (1)"),
        like: None,
        replace: true,
    });
    for text in [
        "DEFINE QLOCAL(PAY.IN) QSGDISP(SHARED) CFSTRUCT(APP1) NOSHARE DESCR('Bob''s, (1)') REPLACE",
        "def ql ( pay.in ),,qsgdisp(shared)cfstruct('APP1')descr('Bob''s, (1)   ')noshare\treplace;",
        "DEFINE REPLACE CFSTRUCT(APP1) QSGDISP(SHARED) QLOCAL('PAY.IN') NOSHARE DESCR('Bob''s, (1)')  \0\0",
    ] {
        assert_eq!(command(text).action, expected, "{text}");
    }
}

#[test]
fn values_take_their_canonical_form() {
    let changes = |text| match command(text).action {
        Action::Alter { changes, .. } => changes,
        other => panic!("{other:?}"),
    };

    assert_eq!(changes("ALT QA(A) TARGQ('lower')").text(Attr::Target), "lower");
    assert_eq!(
        changes("ALT QL(A) BOQNAME('') DESCR(' ')"),
        Attrs::default().with(Attr::Boqname, "").with(Attr::Descr, "")
    );
    assert_eq!(changes("ALT CFSTRUCT(A) OFFLD1SZ(08k)").text(Attr::Offld1sz), "8K");
    assert_eq!(changes("ALT NL(A) NLTYPE(Q)").text(Attr::Nltype), "QUEUE");
    for text in ["DIS NL(*) NLTYPE(Q)", "DIS NL(*) WHERE(NLTYPE EQ Q)"] {
        assert_eq!(crate::query(text).filters[0].value, Value::from("QUEUE"));
    }
    let channel = changes("ALT CHL(A) KAINT(AUTO) COMPMSG(rle, NONE)");
    assert_eq!(channel.int(Attr::Kaint), -1);
    assert_eq!(channel.get(Attr::Compmsg), Some(&Value::List(vec!["RLE".into(), "NONE".into()])));
    assert_eq!(command("DIS Q(*) CMDSCOPE(*)").scope, Scope::All);
    assert_eq!(command("DIS Q(*) CMDSCOPE(' ')").scope, Scope::Local);
}

#[test]
fn an_error_gives_the_column_and_what_would_be_right() {
    use ErrorKind::*;
    for (text, kind, column, detail) in [
        ("DEFI QL(A)", Invalid, 1, "did you mean DEFINE?"),
        ("DEL QL(A)", Invalid, 1, "DELETE"),
        ("MAXDEPTH(5)", Invalid, 1, "+ missing"),
        ("# queues", Invalid, 1, "starts with *"),
        ("DEFINE QLOCL(A) CFSTRUCT(B)", Invalid, 8, "did you mean QLOCAL?"),
        ("DEFINE QUEUE(A)", Invalid, 8, "QLOCAL"),
        ("DEFINE", Missing, 1, "QLOCAL"),
        ("DEFINE QL", Missing, 8, "parentheses"),
        ("DEFINE QL(A*)", BadValue, 11, "generic"),
        ("DEFINE QL('A B')", BadValue, 11, "48"),
        ("DEFINE CFSTRUCT(1A)", BadValue, 17, "starts with a letter"),
        ("DEFINE CFSTRUCT(CSQ_ADMIN)", BadValue, 17, "administration"),
        ("DEFINE CFSTRUCT(A) QSGDISP(GROUP)", Invalid, 20, "does not apply"),
        ("DEFINE CHANNEL(A)", Missing, 8, "CHLTYPE(SVRCONN)"),
        ("DEFINE QA(A) QSGDISP(SHARED)", BadValue, 22, "QMGR, COPY or GROUP"),
        ("DEF QL(A) QSGDISP(SHRED)", BadValue, 19, "did you mean SHARED?"),
        ("DEF QL(A) DEFPSIT(YES)", Invalid, 11, "did you mean DEFPSIST?"),
        ("DEF QL(A) DEFPRTY(10)", BadValue, 19, "0 to 9"),
        ("DEF QL(A) MAXDEPTH(99999999999999999999)", BadValue, 20, "0 to 999999999"),
        ("DEF QL(A) MAXDEPTH(5,000)", BadValue, 22, "0 to 999999999"),
        ("DEF QL(A) DESCR()", Invalid, 11, "a blank is ' '"),
        ("DEF QL(A) DESCR(two words)", BadValue, 21, "needs quotes"),
        ("DEF QL(A) DESCR(\"x\")", Invalid, 17, "single quotes"),
        ("DEF QL(A) DESCR('x)", Invalid, 17, "closing quote"),
        ("DEF QL(A REPLACE", Invalid, 7, "closing parenthesis"),
        ("DEF QL(A) SHARE(YES)", Invalid, 11, "no value"),
        ("DEF QL(A) REPLACE NOREPLACE", Repeated, 19, "REPLACE once"),
        ("DEF QL(A) PUT(ENABLED) PUT(ENABLED)", Repeated, 24, "PUT once"),
        ("DEF QL(A) CURDEPTH(0)", Invalid, 11, "not set"),
        ("DEF QL(A) DEF QL(B)", Invalid, 11, "stray +"),
        ("DIS Q(*) MAXDEPTH(5)", Invalid, 10, "WHERE(MAXDEPTH EQ"),
        ("DIS Q(*) WHERE(CURDEPT GT 0)", Invalid, 16, "did you mean CURDEPTH?"),
        ("DIS Q(*) WHERE(PUT GT ENABLED)", Invalid, 20, "EQ or NE"),
        ("DIS Q(*) WHERE(QSGDISP EQ SHARED)", Invalid, 16, "cannot test"),
        ("DIS Q(*) CFSTRUCT(A) WHERE(CFSTRUCT EQ B)", Invalid, 28, "selects by"),
        ("RESET CFSTRUCT(A)", Missing, 7, "ACTION(FAIL)"),
        ("RESET CFSTRUCT(A*) ACTION(FAIL)", BadValue, 16, "generic"),
        ("RECOVER CFSTRUCT(A,B,A)", BadValue, 22, "twice"),
        ("RECOVER CFSTRUCT(A) TYPE(PURG)", BadValue, 26, "did you mean PURGE?"),
        ("RECOVER CFSTRUCT(A) CMDSCOPE(*)", BadValue, 9, "one member"),
        ("BACKUP CFSTRUCT(A,B)", BadValue, 19, "one name"),
        ("BACKUP CFSTRUCT", Missing, 8, "parentheses"),
        ("BACKUP CFSTRUCT(A) EXCLINT(10)", BadValue, 28, "30 to 600"),
        ("DIS SMDS(*)", Missing, 5, "CFSTRUCT(name)"),
        ("DIS SMDS(*) CFSTRUCT(A*)", BadValue, 22, "CFSTRUCT takes"),
        ("DIS CFSTATUS(A) SMDS(QM1)", Missing, 5, "TYPE(SMDS)"),
        ("RESET SMDS(QM1) CFSTRUCT(A)", Missing, 7, "ACCESS, STATUS or both"),
        ("ALTER SMDS(QM1) CFSTRUCT(A) DSBUFS(0)", BadValue, 36, "DEFAULT"),
        ("SET POLICY(*) RECIP(\"x\")", Unsupported, 1, "IBM MQ command"),
        ("DEF QR(A) GET(ENABLED)", Invalid, 11, "does not apply"),
        ("DEF CHL(A) XMITQ(B) CHLTYPE(SDR)", Missing, 5, "CONNAME"),
        ("DEF CHL(A) XMITQ(B) CHLTYPE(RCVR)", Invalid, 12, "CHLTYPE(RCVR)"),
        ("DEF CHL(A) XMITQ(B) CHLTYPE(SRD)", BadValue, 29, "did you mean SDR?"),
        ("DEF AUTHINFO(A) CHCKCLNT(NONE)", Missing, 5, "AUTHTYPE"),
        ("DEF PSID(100)", BadValue, 10, "0 to 99"),
        ("STOP QMGR MODE(RESTART)", Unsupported, 11, "valid for IBM MQ"),
        ("STOP QMGR MODE(FORCE) STANDBY", Invalid, 6, "has no clients"),
        ("STOP QMGR SWITCHOVER STANDBY", Invalid, 6, "needs the standbys"),
        ("MOVE QL(A)", Missing, 6, "TOQLOCAL"),
        ("MOVE QL(A*) TOQLOCAL(B)", BadValue, 9, "generic"),
        ("STOP CONN(XYZ)", BadValue, 6, "hexadecimal"),
        ("START LISTENER(A) PORT(1)", Invalid, 7, "its own"),
        ("RESET CHANNEL(A) SEQNO(1)", Invalid, 18, "did you mean SEQNUM?"),
        ("ALTER CFSTRUCT(A) SIZE(2T)", BadValue, 24, "1T"),
        ("SETXCF START,REBUILD,STRNAME=QSG1A", Unsupported, 1, "one form"),
        ("ALTER CHL(A) SSLPEER('app1')", BadValue, 14, "such as 'CN="),
    ] {
        let error = mqsc::parse(text, Strictness::Default).expect_err(text);
        assert_eq!((error.kind, error.position.column), (kind, column), "{text}: {error}");
        assert!(error.detail.contains(detail), "{text}: {error}");
    }
}

#[test]
fn a_password_is_neither_kept_nor_repeated() {
    for length in [1, 1000] {
        let text = format!("ALTER QMGR KEYRPWD('{}')", "hunter2".repeat(length));
        let parsed = mqsc::parse(&text, Strictness::Default);
        assert_eq!(parsed.is_ok(), length == 1);
        assert!(!format!("{parsed:?}").contains("hunter2"), "{parsed:?}");
    }
}

#[test]
fn an_oversized_command_is_refused_in_a_short_line() {
    let text = format!("DEF QL({})", "A".repeat(mqsc::MAX_COMMAND_BYTES));
    let error = mqsc::parse(&text, Strictness::Default).unwrap_err().to_string();
    assert!(error.contains("at most 32768 bytes") && error.len() < 200, "{error}");
}

#[test]
fn strict_refuses_what_only_other_platforms_take() {
    for text in [
        "DEF QL(A) DISTL(NO)",
        "ALTER QMGR MAXMSGL(65536)",
        "ALTER CHL(A) DESCR(B)",
        "DIS LISTENER(*)",
        "DEF CHL(A) CHLTYPE(AMQP)",
        "DEF PSID(1) QSGDISP(GROUP)",
    ] {
        command(text);
        assert!(mqsc::parse(text, Strictness::Strict).is_err(), "{text}");
    }
    assert!(mqsc::parse("DISPLAY QMGR MAXMSGL", Strictness::Strict).is_ok());
}

#[test]
fn completion_follows_the_grammar() {
    for (text, start, expected) in [
        ("de", 0, &["DEFINE", "DELETE"][..]),
        ("dis qm", 4, &["QMGR", "QMODEL(", "QMSTATUS"]),
        ("DEF QL(A) MAXMSGL(1) max", 21, &["MAXDEPTH(", "MAXFSIZE("]),
        ("DEF QL(A) QSGDISP(s", 18, &["SHARED)"]),
        ("RESET SM", 6, &["SMDS("]),
        ("RECOVER CFSTRUCT(A) TYPE(", 25, &["NORMAL)", "PURGE)"]),
        ("DIS QL(*) curd", 10, &["CURDEPTH"]),
        ("DIS QL(*) WHERE(PUT ", 20, &["EQ", "NE"]),
        ("DEF QL(A) DESCR('max", 17, &[]),
    ] {
        let completion = mqsc::complete(text);
        assert_eq!(completion.candidates, expected, "{text}");
        assert_eq!(completion.start, start, "{text}");
    }
}

#[test]
fn a_list_that_is_too_long_is_refused_at_its_first_extra_item() {
    let namelist = |count: usize| {
        let names: Vec<_> = (1..=count).map(|number| format!("Q{number}")).collect();
        mqsc::parse(&format!("DEFINE NAMELIST(N) NAMES({})", names.join(",")), Strictness::Default)
    };
    assert!(namelist(256).is_ok());
    let error = namelist(300).unwrap_err();
    assert_eq!((error.word.as_str(), error.detail.as_str()), ("Q257", "NAMES takes at most 256 items"));
}

//! What DISPLAY selects, the text of replies, and how clients read it.

use mqsc::{Attr, Attrs, GroupMember, Message, ObjectType, Reply, Response, Row, Scope, Strictness, Value};

use crate::query;

pub fn row(kind: ObjectType, change: impl FnOnce(Attrs) -> Attrs) -> Row {
    let attrs = Attrs::defaults(kind, Strictness::Default).with(Attr::Type, kind.keyword()).with(Attr::Qsgdisp, "QMGR");
    Row { subject: kind.into(), name: "Q1".into(), attrs: change(attrs) }
}

pub fn shown(text: &str, row: &Row) -> Response {
    let mut reply = Reply::new("QM1", "DISPLAY QUEUE");
    reply.show(&query(text), row);
    reply.finish().into_iter().collect()
}

#[test]
fn replies_have_the_columns_of_zos() {
    assert_eq!(
        Reply::new("CSQ1", "DEFINE QLOCAL").finish().lines,
        [
            "CSQN205I   COUNT=       2, RETURN=00000000, REASON=00000000",
            "CSQ9022I +CSQ1 CSQMMSGP ' DEFINE QLOCAL' NORMAL COMPLETION"
        ]
    );
    let mut reply = Reply::new("CSQ1", "DELETE QLOCAL");
    reply.fail(Message::NotFound, "QLOCAL (Q2) QSGDISP(QMGR) WAS NOT FOUND");
    assert_eq!(
        reply.finish().lines,
        [
            "CSQN205I   COUNT=       4, RETURN=0000000C, REASON=00000008",
            "CSQM125I +CSQ1 CSQMUQLC QLOCAL (Q2) QSGDISP(QMGR) WAS NOT FOUND",
            "CSQM090E +CSQ1 CSQMUQLC FAILURE REASON CODE X'00D44002'",
            "CSQ9023E +CSQ1 CSQMUQLC ' DELETE QLOCAL' ABNORMAL COMPLETION",
        ]
    );
}

#[test]
fn an_object_is_one_line_of_fixed_widths() {
    let response =
        shown("DIS Q(*) CURDEPTH SHARE TARGET", &row(ObjectType::QLocal, |attrs| attrs.with(Attr::Curdepth, 12)));
    let line = &response.lines()[1];

    assert_eq!(
        line[15..],
        format!("QUEUE({:48}) TYPE(QLOCAL  ) QSGDISP(QMGR      ) SHARE   CURDEPTH(        12)", "Q1")
    );
    assert_eq!(mqsc::readable(line), "CSQM401I +QM1 QUEUE(Q1) TYPE(QLOCAL) QSGDISP(QMGR) SHARE CURDEPTH(12)");
    assert_eq!(response.objects()[0].int("CURDEPTH"), Some(12));
}

#[test]
fn all_leaves_out_what_zos_would() {
    let has = |row: Row, keyword| shown("DIS Q(Q1)", &row).objects()[0].text(keyword).is_some();

    assert!(!has(row(ObjectType::QLocal, |attrs| attrs), "DISTL"));
    assert!(has(row(ObjectType::QLocal, |attrs| attrs.with(Attr::Distl, "YES")), "DISTL"));
    assert!(has(row(ObjectType::CfStruct, |attrs| attrs), "OFFLOAD"));
    assert!(!has(row(ObjectType::CfStruct, |attrs| attrs.with(Attr::Cflevel, 4)), "OFFLOAD"));
}

#[test]
fn filters_compare_by_type() {
    let queue = row(ObjectType::QLocal, |attrs| attrs.with(Attr::Curdepth, 10).with(Attr::Cfstruct, "APP1"));
    let channel = row(ObjectType::Channel, |attrs| attrs.with(Attr::Compmsg, Value::List(vec!["RLE".into()])));
    let structure = row(ObjectType::CfStruct, |attrs| attrs);
    for (text, row, expected) in [
        ("Q(*) WHERE(CURDEPTH GT 9)", &queue, true),
        ("Q(*) WHERE(CURDEPTH LT 10)", &queue, false),
        ("Q(*) WHERE(CURDEPTH LE 10)", &queue, true),
        ("Q(*) WHERE(CFSTRUCT LK APP*)", &queue, true),
        ("Q(*) WHERE(CFSTRUCT NL APP*)", &queue, false),
        ("Q(*) WHERE(DESCR EQ ' ')", &queue, true),
        ("Q(*) WHERE(SHARE EQ NO)", &queue, false),
        ("Q(*) WHERE(TARGET NE X)", &queue, false),
        ("Q(*) WHERE(RNAME NE X)", &queue, false),
        ("Q(*) CFSTRUCT(A*) TYPE(QLOCAL)", &queue, true),
        ("Q(*) TYPE(QALIAS)", &queue, false),
        ("CHL(*) WHERE(COMPMSG CT RLE)", &channel, true),
        ("CHL(*) WHERE(COMPMSG EXG R*)", &channel, false),
        ("CHL(*) CHLTYPE(SDR)", &channel, false),
        ("CFSTRUCT(*) WHERE(OFFLD1SZ GT 4K)", &structure, true),
    ] {
        assert_eq!(query(&format!("DISPLAY {text}")).accepts(row), expected, "{text}");
    }
}

#[test]
fn a_reply_from_several_members_is_complete_at_its_last_line_and_fails_if_any_did() {
    let mut parts = vec![Reply::new("QM1", "DEFINE QLOCAL"), Reply::new("QM2", "DEFINE QLOCAL")];
    parts[0].fail(Message::AlreadyExists, "QLOCAL (Q1) QSGDISP(QMGR) ALREADY EXISTS");
    let answer = Reply::new("QM1", "DEFINE QLOCAL").finish_for(Message::ScopeGenerated, &Scope::All, parts);
    assert_eq!(answer.parts().map(|part| part.failure).collect::<Vec<_>>(), [None, Some(4001), None]);
    let lines = answer.lines;

    let mut response = Response::default();
    for line in &lines {
        assert!(!response.is_complete());
        response.push(line);
    }
    assert!(response.is_complete() && !response.succeeded());
    assert_eq!(lines[1], "CSQN138I +QM1 'DEFINE QLOCAL' command generated for CMDSCOPE(*), sent to 2");
    assert_eq!(lines.last().unwrap(), "CSQN123E +QM1 'DEFINE QLOCAL' command for CMDSCOPE(*) abnormal completion");
}

#[test]
fn the_members_of_a_group_can_be_read_back() {
    let member = |name, number| GroupMember::new(name, number, "ACTIVE", 943, "ACTIVE");
    let members = [member("QM1", 1), member("A.LONGER.NAME", 12)];
    let mut reply = Reply::new("QM1", "DISPLAY GROUP");
    reply.group("QSG1", &members);

    assert_eq!(Response::from_iter(reply.finish()).members(), members);
}

#[test]
fn a_rule_has_an_id_of_its_own_and_its_free_text_is_read_back() {
    let mut reply = Reply::new("QM1", "DISPLAY CHLAUTH");
    let fields = [("CHLAUTH", "APP"), ("DESCR", "a) b("), ("CUSTOM", ")"), ("WARN", "NO")];
    reply.show_record(Message::ChannelRule, fields.map(|(keyword, text)| (keyword, text.to_owned())));
    let rule = Response::from_iter(reply.finish()).objects().remove(0);
    assert_eq!(fields.map(|(keyword, _)| (keyword, rule.text(keyword).unwrap())), fields);

    let mut objects = Reply::new("QM1", "DISPLAY");
    ObjectType::ALL.iter().for_each(|kind| objects.show(&query("DISPLAY QLOCAL(*)"), &row(*kind, |attrs| attrs)));
    let ids = [Message::ChannelRule.id(), Message::AuthorityRecord.id()];
    assert_eq!(objects.finish().into_iter().find(|line| ids.contains(&&line[..8])), None);
}

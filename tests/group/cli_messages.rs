//! `qsg put`, `get` and `browse`.

use std::fs::{self, File};
use std::io::Write;

use qclient::constants::{MAX_MSG_LENGTH, ccsid, encoding, format};
use qclient::{Md, PutOptions};
use serde_json::{Value, json};

use crate::harness::{Group, Qsg, assert_contains, eventually, scaled};

const QUEUE: &str = "DEV.QUEUE.1";

async fn browse(group: &Group, queue: &str) -> Vec<Value> {
    serde_json::from_str(&group.qsg(["browse", queue, "--json"]).ok().await).unwrap()
}

#[tokio::test]
async fn a_line_and_a_large_file_go_in_through_two_members_and_out_through_a_third() {
    let group = Group::start().await;
    group.qsg(["mqsc", "QM1"]).stdin("DEFINE CFSTRUCT(APPLICATION1)").ok().await;
    group.qsg(["mqsc", "QM2"]).stdin("DEFINE QLOCAL(SHRDQ1) QSGDISP(SHARED) CFSTRUCT(APPLICATION1)").ok().await;
    let large: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(MAX_MSG_LENGTH / 250)[..MAX_MSG_LENGTH].into();
    fs::write(group.path("in.bin"), &large).unwrap();
    group.qsg(["put", "SHRDQ1", "QM1", "--persistent"]).stdin("hello\n").ok().await;
    group.qsg(["put", "SHRDQ1", "QM2", "--file", "in.bin", "--persistent"]).ok().await;

    let shown = group.qsg(["browse", "SHRDQ1"]).ok().await;
    for expected in ["the CF structure", "hello", "104857600 bytes", "the data set (SMDS) of QM2", "2 messages"] {
        assert_contains(&shown, expected);
    }
    assert_eq!(group.qsg(["get", "SHRDQ1", "QM3", "--count", "1"]).ok().await, "hello\n");
    assert_eq!(group.qsg(["get", "SHRDQ1", "QM3", "--output", "out.bin"]).ok().await, "");
    assert!(fs::read(group.path("out.bin")).unwrap() == large);

    File::options().append(true).open(group.path("in.bin")).unwrap().write_all(b"!").unwrap();
    assert_contains(&group.qsg(["put", "SHRDQ1", "--file", "in.bin"]).fails().await, "MQRC_MSG_TOO_BIG_FOR_Q (2030)");
}

#[tokio::test]
async fn every_line_is_a_message() {
    let group = Group::builder().members(1).start().await;
    group.qsg(["put", QUEUE]).stdin("windows\r\n\n  é  \nunended").ok().await;
    assert_eq!(group.qsg(["get", QUEUE]).ok().await, "windows\n\n  é  \nunended\n");
    assert_eq!(group.qsg(["get", QUEUE]).ok().await, "");

    group.mqsc("QM1", "ALTER QMGR MAXUMSGS(7)").await;
    let many: String = (0..scaled(250, 1000)).map(|number| format!("{number}\n")).collect();
    group.qsg(["put", QUEUE, "--persistent"]).stdin(&many).ok().await;
    assert_eq!(group.qsg(["get", QUEUE]).ok().await, many);
}

#[tokio::test]
async fn a_waiting_get_has_each_line_while_the_put_still_runs() {
    let group = Group::builder().members(2).start().await;
    let mut get = group.qsg(["get", QUEUE, "QM2", "--wait", "60", "--count", "2"]).spawn();
    let mut put = group.qsg(["put", QUEUE, "QM1"]).piped().spawn();
    let mut input = put.stdin();
    input.write_all(b"one\ntw").unwrap();
    eventually("the first line arrives", async || get.stdout() == "one\n").await;
    input.write_all(b"o\n").unwrap();
    assert_eq!(get.finish().await.stdout, "one\ntwo\n");
    drop(input);
    assert_eq!(put.finish().await.code, Some(0));
    assert_eq!(group.qsg(["get", QUEUE, "--wait", "0.1"]).ok().await, "");
}

#[tokio::test]
async fn the_options_of_put_reach_the_descriptor() {
    let group = Group::builder().members(1).start().await;
    group.qsg(["put", QUEUE, "--file", "-"]).stdin([0, 255]).ok().await;
    let options = ["--persistent", "--priority", "7", "--correl-id", "order-1", "--expiry", "600", "--reply-to", "R"];
    group.qsg(["put", QUEUE].into_iter().chain(options)).stdin("urgent\u{1b}[2J").ok().await;

    let [urgent, binary] = &browse(&group, QUEUE).await[..] else { panic!("not two messages") };
    let fields = |message: &Value| {
        json!(["persistent", "priority", "format", "reply_to_q", "location"].map(|key| &message[key]))
    };
    assert_eq!(fields(urgent), json!([true, 7, "MQSTR", "R", "CF"]));
    assert_eq!(fields(binary), json!([false, 0, "", "", "CF"]));
    assert!((1..=6000).contains(&urgent["expiry"].as_i64().unwrap()));
    assert_eq!(binary["body_base64"], "AP8=");
    assert_contains(&group.qsg(["browse", QUEUE]).ok().await, r"urgent\u{1b}[2J");

    assert_eq!(group.qsg(["get", QUEUE, "--correl-id", "order-2"]).ok().await, "");
    let digits = urgent["correl_id"].as_str().unwrap();
    assert_eq!(group.qsg(["get", QUEUE, "--correl-id", digits]).ok().await, "urgent\u{1b}[2J\n");
    assert_eq!(browse(&group, QUEUE).await.len(), 1);
    assert!(browse(&group, "DEV.QUEUE.2").await.is_empty());
}

#[tokio::test]
async fn text_is_printed_without_its_jms_header_and_in_utf8() {
    let group = Group::builder().members(1).start().await;
    let folder = b"<usr><colour>red</colour></usr> ";
    let words = |words: &[i32]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>();
    let fixed = [words(&[2, 72, encoding::BIG_ENDIAN, ccsid::LATIN_1]), b"MQSTR   ".into(), words(&[0, 1208, 32])];
    let message = [b"RFH ", &fixed.concat()[..], folder, b"caf\xe9"].concat();
    let md = Md { format: format::RF_HEADER_2.into(), encoding: encoding::BIG_ENDIAN, ccsid: 1208, ..Md::default() };
    let mut connection = group.connect("QM1").await;
    for _ in 0..2 {
        connection.put1(QUEUE, md.clone(), PutOptions::NO_SYNCPOINT, message.clone()).await.unwrap();
    }

    let first = &browse(&group, QUEUE).await[0];
    assert_eq!((&first["body"], &first["properties"]), (&json!("café"), &json!({"usr.colour": "red"})));
    assert_eq!(group.qsg(["get", QUEUE, "--count", "1"]).ok().await, "café\n");
    group.qsg(["get", QUEUE, "--raw", "--output", "raw"]).ok().await;
    assert_eq!(fs::read(group.path("raw")).unwrap(), message);
}

#[tokio::test]
async fn a_message_that_cannot_be_written_out_stays_on_the_queue() {
    let group = Group::builder().members(1).start().await;
    group.qsg(["put", QUEUE]).stdin("precious").ok().await;
    let mut to_full_disk = group.qsg(["get", QUEUE]);
    to_full_disk.command.stdout(File::create("/dev/full").unwrap());
    let mut to_closed_pipe = group.qsg(["get", QUEUE]);
    to_closed_pipe.command.stdout(std::io::pipe().unwrap().1);
    for get in [to_full_disk, to_closed_pipe, group.qsg(["get", QUEUE, "--output", "absent/file"])] {
        assert_contains(&get.fails().await, "the message stays on DEV.QUEUE.1");
    }
    group.qsg(["get", QUEUE, "--output", "file"]).ok().await;
    assert_contains(&group.qsg(["get", QUEUE, "--output", "file"]).fails().await, "MQRC_NO_MSG_AVAILABLE (2033)");
    assert_eq!(fs::read(group.path("file")).unwrap(), b"precious");
}

#[tokio::test]
async fn text_that_cannot_be_converted_is_printed_as_it_is_with_a_warning() {
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connect("QM1").await;
    let md = Md { format: format::STRING.into(), ccsid: 9999, ..Md::default() };
    connection.put1(QUEUE, md, PutOptions::empty(), "unknown").await.unwrap();
    let output = group.qsg(["get", QUEUE]).run().await;
    assert_eq!((output.code, output.stdout.as_str()), (Some(0), "unknown\n"));
    assert_contains(&output.stderr, "not converted, as its text can't be read in CCSID 9999");
}

#[tokio::test]
async fn a_failure_gives_the_reason_the_object_and_what_to_do() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", "DEFINE QLOCAL(SMALL) MAXDEPTH(2)").await;
    let refusal = group.qsg(["put", "SMALL"]).stdin("1\n2\n3\n4\n").fails().await;
    for expected in ["after line 2", "MQPUT of SMALL failed: MQRC_Q_FULL (2053)", "ALTER QLOCAL(SMALL) MAXDEPTH"] {
        assert_contains(&refusal, expected);
    }
    assert_eq!(group.qsg(["get", "SMALL"]).ok().await, "1\n2\n");

    group.mqsc("QM1", "DEFINE QREMOTE(AWAY) RNAME(X) RQMNAME(Y)\nDEFINE QREMOTE(OTHER) RQMNAME(Y)").await;
    group.mqsc("QM1", "DEFINE QALIAS(SHUT) TARGET(SMALL) GET(DISABLED)").await;
    let too_long = "Q".repeat(49);
    for (arguments, expected) in [
        (&["get", "ABSENT"][..], "MQOPEN of ABSENT failed: MQRC_UNKNOWN_OBJECT_NAME (2085)"),
        (&["get", "A B"], "A name is 1 to 48"),
        (&["browse", "small"], "try SMALL"),
        (&["put", &too_long], "MQRC_OBJECT_NAME_ERROR (2152)"),
        (&["put", "SMALL", "QM7"], "MQRC_Q_MGR_NAME_ERROR (2058)"),
        (&["put", "SMALL", "--file", "absent"], "cannot read absent"),
        (&["put", "SMALL", "--priority", "10"], "0..=9"),
        (&["get", "SMALL", "--ca", "ca.pem"], "cannot use ca.pem"),
        (&["get", "SMALL", "--channel", "ABSENT"], "Name another with --channel"),
        (&["get", "AWAY"], "can only be put to"),
        (&["put", "OTHER"], "an alias for a queue manager"),
        (&["get", "SHUT"], "If it is an alias or a remote queue, DISPLAY QUEUE(SHUT)"),
    ] {
        assert_contains(&group.qsg(arguments).fails().await, expected);
    }
}

#[tokio::test]
async fn the_group_is_reached_through_any_live_member() {
    let group = Group::start().await;
    group.qsg(["stop", "QM1"]).ok().await;
    group.pause("QM2");
    group.qsg(["put", QUEUE]).stdin("one").ok().await;
    assert_eq!(group.qsg(["get", QUEUE, "QSG1"]).ok().await, "one\n");
}

#[tokio::test]
async fn mqserver_needs_no_configuration() {
    let group = Group::builder().members(1).config("group.dev_objects = false").start().await;
    group.qsg(["mqsc"]).stdin("DEFINE QLOCAL(Q)\nDEFINE CHANNEL(MINE) CHLTYPE(SVRCONN)").ok().await;
    group.qsg(["put", "Q"]).stdin("hello").ok().await;
    let (elsewhere, port) = (tempfile::tempdir().unwrap(), group.address("QM1").port());
    let get = |mqserver: String| Qsg::new(elsewhere.path(), ["get", "Q"]).env("MQSERVER", mqserver);
    assert_contains(&get(format!("OTHER/TCP/127.0.0.1({port})")).fails().await, "MQRC_UNKNOWN_CHANNEL_NAME (2540)");
    assert_contains(&get(format!("127.0.0.1({port})")).fails().await, "MQSERVER is");
    assert_eq!(get(format!("MINE/TCP/localhost({port})")).ok().await, "hello\n");
}

#[tokio::test]
async fn passwords_come_from_the_environment() {
    let builder = Group::builder().members(1).env("MQ_APP_PASSWORD", "pässword").env("MQ_ADMIN_PASSWORD", "other");
    let group = builder.start().await;
    let put = || group.qsg(["put", QUEUE, "--user", "app"]).stdin("hello");
    assert_contains(&group.qsg(["put", QUEUE]).fails().await, "MQRC_NOT_AUTHORIZED (2035)");
    assert_contains(&put().fails().await, "set QSG_PASSWORD");
    assert_contains(&put().env("QSG_PASSWORD", "other").fails().await, "MQRC_NOT_AUTHORIZED (2035)");
    put().env("QSG_PASSWORD", "pässword").ok().await;

    let as_user = |user, password, command| group.qsg([command, "--user", user]).env("QSG_PASSWORD", password);
    assert_contains(&as_user("app", "pässword", "status").ok().await, QUEUE);
    assert_eq!(as_user("app", "pässword", "mqsc").stdin("DEFINE QLOCAL(Q)").run().await.code, Some(10));
    as_user("admin", "other", "mqsc").stdin("DEFINE QLOCAL(Q)").ok().await;
    assert!(!group.log().contains("pässword"));
}

#[tokio::test]
async fn lines_are_the_same_messages_however_their_file_was_saved() {
    let (group, text) = (Group::builder().members(1).start().await, "\u{feff}größer\r\n€ 2\r\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for saved in [text.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        group.qsg(["put", "DEV.QUEUE.1"]).stdin(saved).ok().await;
        assert_eq!(group.qsg(["get", "DEV.QUEUE.1", "--raw"]).ok().await, "größer\n€ 2\n");
    }
    let utf32: Vec<_> = text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    assert_contains(&group.qsg(["put", "DEV.QUEUE.1"]).stdin(utf32).fails().await, "UTF-32");
}

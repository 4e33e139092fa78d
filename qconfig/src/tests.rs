//! Configurations as people write and save them.

use super::*;

const FULL: &str = r#"[group]
name = "QSG2"
data = "./shared dir"
strict = true
dev_objects = false

[db2]
url = "postgres://qsg:hunter2@127.0.0.1:5432/qsg"

[[cf]]
name = "CF01"
url = "redis://:hunter2@127.0.0.1:6379"

[[cf]]
name = "CF02"
url = "redis+unix:///run/redis.sock"

[[structure]]
name = "QSG2APPLICATION1"
size = "256M"
preflist = ["CF02"]

[[structure]]
name = "QSG2ODD"
size = "1.3 MiB"

[log]
copies = ["/logs/é"]

[recovery]
hung_after = "1500ms"

[[member]]
name = "QM1"
listen = "localhost:2414"
http = 9443
"#;

const SENTINELS: &str = r#"[[cf]]
name = "CF01"
url = "rediss://qsg@main"
password = "hunter2"
sentinels = ["rediss://s1:26379", "rediss://s2:26379"]
sentinel_password = "hunter2"
ca = "ca.pem"
cert = "client.pem"
key = "client.key"

[[structure]]
name = "QSG1A"
smds_size = "8M"
"#;

fn parse(text: &str) -> Result<Config, ConfigError> {
    Config::parse(text, Path::new("/etc/qsg"))
}

#[test]
fn every_key_is_read() {
    let config = parse(FULL).unwrap();
    assert_eq!((config.group.as_str(), config.strict, config.dev_objects), ("QSG2", true, false));
    assert_eq!(config.data, Path::new("/etc/qsg/shared dir"));
    assert_eq!(config.log_copies, [Path::new("/logs/é")]);
    assert_eq!(config.hung_after, Duration::from_millis(1500));
    assert_eq!(config.cfs[1].url.expose(), "redis+unix:///run/redis.sock");
    let policy = config.policy("APPLICATION1").unwrap();
    assert_eq!((policy.size, policy.preflist.join(" ")), (256 << 20, "CF02".to_owned()));
    assert_eq!(config.policy("ODD").unwrap().preflist, ["CF01", "CF02"]);
    assert_eq!(config.policy("OTHER"), None);
    let member = config.member("QM1").unwrap();
    assert_eq!((member.listen.to_string().as_str(), member.group_listen), ("127.0.0.1:2414", None));
    assert_eq!(member.http.unwrap().to_string(), "127.0.0.1:9443");
}

#[test]
fn the_shipped_file_is_the_built_in_default() {
    let default = parse("").unwrap();
    assert_eq!(parse(include_str!("../../sysplex.toml")).unwrap(), default);
    let ports: Vec<_> = default.members.iter().map(|m| (m.listen.port(), m.group_listen.unwrap().port())).collect();
    assert_eq!(ports, [(1414, 1424), (1415, 1425), (1416, 1426)]);
}

#[test]
fn what_is_written_reads_back_the_same_from_anywhere() {
    for text in ["", FULL, SENTINELS] {
        let config = parse(text).unwrap();
        assert_eq!(Config::parse(&config.to_toml(), Path::new("/elsewhere")).unwrap(), config);
    }
}

#[test]
fn a_short_group_name_may_be_padded_as_on_zos() {
    let config = parse("group.name = 'SG'\n[[structure]]\nname = 'SG@@A'\n[[structure]]\nname = 'SGB'").unwrap();
    assert!(config.policy("A").is_some() && config.policy("B").is_some());
}

#[test]
fn editors_encodings_give_the_same_result() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(FILE_NAME);
    let marked = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 5] = [
        FULL.replace(" = ", "\u{a0}=\u{a0}").into(),
        marked.clone().into(),
        FULL.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for bytes in saved {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Config::load(&path).unwrap(), Config::parse(FULL, directory.path()).unwrap());
    }
}

#[test]
fn other_encodings_are_refused_and_never_guessed() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(FILE_NAME);
    let ebcdic = b"\xAD\x87\x99\x96\xA4\x97\xBD\x15".to_vec();
    let latin_1 = FULL.chars().map(|c| c as u8).collect();
    let unmarked_utf_16 = FULL.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [ebcdic, latin_1, unmarked_utf_16] {
        std::fs::write(&path, bytes).unwrap();
        assert!(Config::load(&path).unwrap_err().to_string().contains("it is not UTF-8 text"));
    }
}

#[test]
fn sizes_and_durations_take_the_usual_spellings() {
    let sizes = ["64K", "64k", " 64 KB", "1.5 GiB", "2T", "512", "512B", "-1K", "K"].map(parse_size);
    assert_eq!(sizes[..5], [64 << 10, 64 << 10, 64 << 10, 3 << 29, 2 << 40].map(Some));
    assert_eq!(sizes[5..], [None; 4]);
    let millis = |text: &str| values::duration(&text.into()).map(|time| time.as_millis());
    let durations = ["250ms", "1.5 s", "2M", "1h", "1h 30m", "0.5d", "5", "soon"].map(millis);
    assert_eq!(durations[..6], [250, 1500, 120_000, 3_600_000, 5_400_000, 43_200_000].map(Some));
    assert_eq!(durations[6..], [None; 2]);
}

#[test]
fn mistakes_are_reported_with_their_line() {
    for (right, wrong, expected) in [
        ("strict =", "stict =", "line 4: unknown key `stict`; did you mean `strict`?"),
        ("[[member]]", "[[members]]", "line 33: unknown key `members`; did you mean `member`?"),
        ("[[member]]", "[member]", "line 33: this is a list"),
        ("\"QSG2\"", "\"GROUP\"", "line 2: group name \"GROUP\" must be 1 to 4"),
        ("\"QM1\"", "\"QMGR1\"", "line 34: member name \"QMGR1\" must be 1 to 4"),
        ("\"QM1\"", "\"QSG2\"", "line 34: member QSG2 has the name of the group"),
        ("name = \"CF02\"", "name = \"CF01\"", "line 15: CF CF01 is listed twice"),
        ("[\"CF02\"]", "[\"CF2\"]", "line 21: no [[cf]] is named \"CF2\"; did you mean \"CF02\"?"),
        ("QSG2ODD", "ODD", "line 24: structure name \"ODD\" must start with the group's"),
        ("QSG2ODD", "QSG2APPLICATION1", "line 24: structure QSG2APPLICATION1 is listed twice"),
        ("\"256M\"", "262144", "line 20: size 262144 must be a number and a unit"),
        ("\"256M\"", "\"0M\"", "line 20: size \"0M\" must be from 1K to 1T"),
        ("[\"/logs/é\"]", "[\"a\", \"./a/\"]", "line 28: the two log copies must be in separate directories"),
        ("[\"/logs/é\"]", "[]", "line 28: copies must list two directories"),
        ("1500ms", "5", "line 31: hung_after \"5\" must be"),
        ("9443", "2414", "line 34: QM1 can't listen on 127.0.0.1:2414"),
        ("9443", "0", "line 36: address 0 needs a port"),
        ("redis://", "http://", "line 12: the URL must start with redis:// or rediss://"),
        ("6379\"", "6379\"\ncert = 'c.pem'", "line 11: CF CF01 needs both cert and key"),
        ("6379\"", "6379\"\nsentinel_password = 'hunter2'", "line 11: CF CF01 has a sentinel_password, but no"),
        ("6379\"", "6379\"\nsentinels = 'redis://:hunter2@s'", "line 13: sentinels must be a list of URLs"),
        ("6379\"", "6379\"\nsentinels = ['s:26379']", "line 13: the URL must start with redis://"),
        ("6379\"", "6379\"\npassword = ['hunter2']", "line 13: password must be a string"),
        ("strict = true", "strict = 'hunter2'", "line 4: expected a boolean"),
        ("[\"CF02\"]", "'hunter2'", "line 21: expected a list in square brackets"),
        ("name = \"CF02\"", "", "line 14: missing key `name`"),
        ("postgres://", "mysql://", "line 8: the URL must start with postgres://"),
        ("5432/qsg\"", "5432/qsg", "line 8: "),
    ] {
        let error = parse(&FULL.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.starts_with(expected) && !error.contains("hunter2"), "{wrong}: {error}");
    }
}

#[test]
fn characters_that_only_look_right_are_named() {
    assert!(parse("[group]\nname\u{a0}= 'A'").unwrap_err().to_string().contains("no-break space"));
    assert!(parse("[group]\nname = “A”").unwrap_err().to_string().contains("curly quotes"));
}

#[test]
fn a_member_name_cannot_leave_its_directory() {
    assert!(parse("[[member]]\nname = 'Payments.qm_1'").is_ok());
    for name in ["..", "a/b", ""] {
        assert!(parse(&format!("[[member]]\nname = '{name}'")).is_err(), "{name}");
    }
}

#[test]
fn secrets_come_from_a_file_or_the_environment_and_are_not_shown() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(FILE_NAME);
    std::fs::write(directory.path().join("url"), "postgres://qsg:hunter2@127.0.0.1/qsg\n").unwrap();
    std::fs::write(&path, "db2.url = { file = 'url' }").unwrap();
    let config = Config::load(&path).unwrap();
    assert_eq!(config.db2.as_ref().unwrap().url.expose(), "postgres://qsg:hunter2@127.0.0.1/qsg");
    let misplaced = parse("db2 = 'postgres://qsg:hunter2@127.0.0.1/qsg'").unwrap_err();
    assert!(!format!("{config:?} {} {misplaced}", config.to_toml()).contains("hunter2"));

    std::fs::write(&path, "db2.url = { env = 'QSG_UNSET_IN_THIS_TEST' }").unwrap();
    assert!(Config::load(&path).unwrap_err().to_string().ends_with("the variable QSG_UNSET_IN_THIS_TEST is not set"));
    assert!(Config::load_without_secrets(&path).is_ok());
}

//! Which crate may use which, and which part of a member, as ARCHITECTURE.md lays it out.

const CRATES: [(&str, &[&str]); 12] = [
    ("cfstruct", &["mqtls"]),
    ("crashpoint", &[]),
    ("db2shim", &["mqtls"]),
    ("disk", &[]),
    ("mqsc", &["mqwire"]),
    ("mqselect", &["mqwire"]),
    ("mqtls", &[]),
    ("mqwire", &[]),
    ("qclient", &["mqsc", "mqtls", "mqwire"]),
    ("qlog", &["crashpoint", "disk"]),
    ("qmgr", &["cfstruct", "crashpoint", "db2shim", "disk", "mqsc", "mqselect", "mqtls", "mqwire", "qlog", "smds"]),
    ("smds", &["disk"]),
];

#[test]
fn each_crate_uses_only_those_below_it() {
    for (name, allowed) in CRATES {
        let manifest = std::fs::read_to_string(format!("{}/{name}/Cargo.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let is_used = |other: &&str| manifest.lines().any(|line| line.split(['.', ' ']).next() == Some(other));
        let used: Vec<_> = CRATES.iter().map(|(other, _)| *other).filter(is_used).collect();
        assert_eq!(used, allowed, "{name}");
    }
}

/// Directories of `qmgr/src`, each with the modules that it must not name.
const STRANGERS: [(&str, &[&str]); 11] = [
    ("channel", &["command", "http", "pcf", "recovery", "rest"]),
    ("command", &["http", "pcf", "rest"]),
    ("config", &["channel", "command", "http", "member", "mqi", "recovery", "store"]),
    ("copy", &["channel", "command", "http", "member", "mqi"]),
    ("mirror", &["channel", "command", "http", "member", "mqi"]),
    ("mqi", &["channel", "http", "recovery", "rest"]),
    ("recovery", &["channel", "command", "http", "member", "mqi"]),
    ("security", &["channel", "command", "http", "mqi"]),
    ("services", &["channel", "command", "http", "mqi"]),
    ("store", &["channel", "command", "http", "member", "mqi", "recovery"]),
    ("triggering", &["channel", "command", "http", "member"]),
];

#[test]
fn no_part_of_a_member_names_one_that_it_must_not_know() {
    for (part, strangers) in STRANGERS {
        let mut paths = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("qmgr/src").join(part)];
        while let Some(path) = paths.pop() {
            if path.is_dir() {
                paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
                continue;
            }
            let source = std::fs::read_to_string(&path).unwrap();
            for after in source.split("crate::").skip(1) {
                let names = match after.strip_prefix('{') {
                    Some(list) => list.split_once('}').unwrap().0,
                    None => after.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap(),
                };
                for name in names.split([',', ':']).map(str::trim) {
                    assert!(!strangers.contains(&name), "{} uses {name}", path.display());
                }
            }
        }
    }
}

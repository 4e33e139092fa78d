//! `qsg dump` and `qsg mqsc --check`.

use crate::harness::{Builder, Group, Qsg, assert_contains};

/// What z/OS takes.
const COMMON: &str = "
    ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) QSGDISP(GROUP) MAXDEPTH(77)
    DEFINE CFSTRUCT(OLD) CFLEVEL(3) RECOVER(NO)
    DEFINE CFSTRUCT(APP) CFLEVEL(5) RECOVER(YES) OFFLOAD(DB2) OFFLD1SZ(8K)
    SETXCF START,ALTER,STRNAME=QSG1APP,SIZE=5M
    DEFINE QLOCAL('pay.in') QSGDISP(SHARED) CFSTRUCT(APP) MAXDEPTH(999999999) DESCR('  Bob''s (1) +') NOSHARE
    DEFINE QLOCAL(EACH) QSGDISP(GROUP) TRIGDATA('é')
    ALTER QLOCAL(EACH) QSGDISP(COPY) CMDSCOPE(QM2) PUT(DISABLED)
    DEFINE QALIAS(MASKED) QSGDISP(GROUP) TARGET(EACH)
    DELETE QALIAS(MASKED) QSGDISP(COPY) CMDSCOPE(QM1)
    DEFINE QREMOTE(MASKED) QSGDISP(QMGR) CMDSCOPE(QM1) RNAME(X) RQMNAME(Y)
    DELETE QLOCAL(DEV.QUEUE.3) QSGDISP(SHARED)
    DELETE QLOCAL(DEV.QUEUE.2) QSGDISP(SHARED)
    DEFINE QMODEL(DEV.QUEUE.2) QSGDISP(GROUP) DEFTYPE(PERMDYN)
    DEFINE CHANNEL(C) CHLTYPE(SVRCONN) QSGDISP(GROUP) COMPMSG(RLE,NONE) MCAUSER('app')
    DEFINE CHANNEL(C) CHLTYPE(CLNTCONN) QSGDISP(GROUP) CONNAME('a.invalid(1),b.invalid(2)') PASSWORD('hunter2')
    DEFINE NAMELIST(N) QSGDISP(GROUP) NAMES('a',B)
    DEFINE PSID(4) BUFFPOOL(2) CMDSCOPE(QM2)
    DEFINE STGCLASS(FOUR) PSID(4) CMDSCOPE(QM2)
    DEFINE SUB('a subscription') TOPICSTR('a/b') DEST(EACH) +
        SELECTOR('colour = ''red'' AND size * 2 > 10 AND shape IN (''round'', ''square'', ''long and thin'')')
    ALTER QMGR DEADQ(' ') MAXHANDS(99)
    ALTER QMGR CMDSCOPE(QM2) DESCR('second')
    SET CHLAUTH(C) TYPE(ADDRESSMAP) ADDRESS('10.*') USERSRC(NOACCESS)
    SET AUTHREC PROFILE('pay.**') OBJTYPE(QUEUE) PRINCIPAL('bob') AUTHADD(PUT)";

const NOT_ON_ZOS: &str = "
    DEFINE LISTENER(L) TRPTYPE(TCP) PORT(9)
    DEFINE SERVICE(S) STARTCMD('never run')
    ALTER QLOCAL(EACH) DISTL(YES)";

/// Every definition as DISPLAY has it, which does not depend on how the dump reads them.
async fn definitions(group: &Group) -> Vec<String> {
    let types = ["QUEUE", "CHANNEL", "NAMELIST", "STGCLASS", "AUTHINFO"];
    let commands = types.map(|kind| format!("DISPLAY {kind}(*) QSGDISP(ALL) ALL CMDSCOPE(*)"));
    let others = ["DISPLAY SUB(*) ALL CMDSCOPE(*)", "DISPLAY QMGR ALL CMDSCOPE(*)", "DISPLAY CFSTRUCT(*) ALL"];
    let mut all = Vec::new();
    for command in commands.iter().map(String::as_str).chain(others) {
        for mut object in group.try_mqsc("QM1", command).await.objects() {
            let is_generated = |key: &str| ["QMID", "SUBID", "DESTCORL"].contains(&key);
            object.attributes.retain(|(key, _)| !key.ends_with("DATE") && !key.ends_with("TIME") && !is_generated(key));
            all.push(format!("{object:?}"));
        }
    }
    all
}

async fn round_trip(builder: fn() -> Builder, script: &str, check: &[&str]) {
    let (first, second) = tokio::join!(builder().members(2).start(), builder().members(2).start());
    first.qsg(["mqsc", "QM1"]).stdin(script).ok().await;
    let dump = first.qsg(["dump"]).ok().await;
    assert!(!dump.contains("hunter2") && !dump.contains("SYSTEM.DEF.SENDER"), "{dump}");
    assert_contains(&dump, "SET AUTHREC PROFILE('pay.**')");
    assert!(!first.qsg(check).stdin(&dump).ok().await.contains("columns"));

    second.qsg(["mqsc", "QM2"]).stdin(&dump).ok().await;
    assert_eq!(second.qsg(["dump"]).ok().await, dump);
    let (expected, rebuilt) = (definitions(&first).await, definitions(&second).await);
    assert!(expected.len() > 100 && expected.len() == rebuilt.len());
    expected.iter().zip(&rebuilt).for_each(|(expected, rebuilt)| assert_eq!(expected, rebuilt));
}

#[tokio::test]
async fn a_dump_rebuilds_a_default_group() {
    round_trip(Group::builder, &format!("{COMMON}{NOT_ON_ZOS}"), &["mqsc", "--check"]).await;
}

#[tokio::test]
async fn a_strict_group_dumps_what_zos_takes() {
    round_trip(|| Group::builder().strict(), COMMON, &["mqsc", "--check", "--strict"]).await;
}

#[tokio::test]
async fn a_script_is_checked_without_a_group() {
    let directory = tempfile::tempdir().unwrap();
    let check = |arguments: &[&str]| Qsg::new(directory.path(), arguments).stdin(NOT_ON_ZOS).run();
    assert_eq!(check(&["mqsc", "--check"]).await.code, Some(0));
    let strict = check(&["mqsc", "--check", "--strict"]).await;
    assert_eq!(strict.code, Some(10));
    assert_contains(&strict.stdout, "-:4:24: error: 'DISTL' is invalid");
    assert_contains(&strict.stdout, "3 failed, at lines 2, 3, 4");
}

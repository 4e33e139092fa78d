//! Scripts judged without a group.

use mqsc::{Checker, Strictness, statements};

/// The line of each fault.
fn faults(script: &str, strictness: Strictness) -> Vec<usize> {
    let mut checker = Checker::new(strictness);
    statements(script).iter().filter_map(|statement| Some(checker.check(statement).err()?.position.line)).collect()
}

#[test]
fn strict_finds_what_zos_would_refuse() {
    let script = "\
        DEFINE CFSTRUCT(A) CFLEVEL(2)
        DEFINE CFSTRUCT(B) OFFLOAD(SMDS)
        DEFINE CFSTRUCT(C) CFLEVEL(5)
        DEFINE QLOCAL(Q1) QSGDISP(SHARED)
        DEFINE QLOCAL(Q2) QSGDISP(SHARED) CFSTRUCT(A) INDXTYPE(GROUPID)
        DEFINE QLOCAL(Q3) QSGDISP(SHARED) CFSTRUCT(ELSEWHERE)
        DEFINE QLOCAL(Q4) QSGDISP(SHARED) LIKE(Q3)
        DEFINE QLOCAL(Q5) +
               DISTL(NO)
        DEFINE QLOCAL(Q6) QSGDISP(GROUP) CMDSCOPE(*)
        DEFINE LISTENER(L) TRPTYPE(TCP)
        START LISTENER(L)
        START LISTENER TRPTYPE(TCP) PORT(1415) INDISP(GROUP)
        DISPLAY QMSTATUS
        DISPLAY CHINIT
        DEFINE CHANNEL(C) CHLTYPE(SVRCONN) MCAUSER('thirteenchars')
        SUSPEND QMGR FACILITY(DB2)";
    assert_eq!(faults(script, Strictness::Default), [5, 10, 17]);
    assert_eq!(faults(script, Strictness::Strict), [2, 3, 4, 5, 9, 10, 11, 12, 14, 16, 17]);
}

#[test]
fn the_commands_of_every_part_of_ibm_mq_are_taken() {
    let script = "\
        DEFINE CHANNEL(A) CHLTYPE(SDR) CONNAME('host(1)') XMITQ(X) BATCHSZ(20) MSGEXIT('a','b') SHORTRTY(3)
        DEFINE CHANNEL(A) CHLTYPE(CLNTCONN) CONNAME('host(1)') QMNAME('*QSG1') AFFINITY(NONE) DEFRECON(YES)
        DEFINE CHANNEL(B) CHLTYPE(CLUSRCVR) CLUSTER(C) CLWLWGHT(9) PUTAUT(CTX) MRRTY(0)
        DEFINE CHANNEL(C) CHLTYPE(MQTT) TRPTYPE(TCP) PORT(1) PROTOCOL(MQTTV3,HTTP) JAASCFG('x')
        DELETE CHANNEL(A) CHLTABLE(CLNTTBL)
        DEFINE AUTHINFO(L) AUTHTYPE(IDPWLDAP) CONNAME('host') SHORTUSR('uid') SECCOMM(ANON) LDAPPWD('x')
        DEFINE NAMELIST(N) NAMES() NLTYPE(Q)
        DEFINE PROCESS(P) APPLTYPE(65536) APPLICID('x')
        DEFINE SERVICE(S) STARTARG(+QMNAME+) CONTROL(STARTONLY)
        DEFINE TOPIC(T) TOPICSTR('a/#') SUB(DISABLED) COMMINFO(M) DEFPRTY(ASPARENT)
        DEFINE SUB('any name *') TOPICOBJ(T) DEST(Q) EXPIRY(UNLIMITED) SELECTOR('a = ''b''')
        DEFINE PSID(03) BUFFPOOL(1) EXPAND(SYSTEM)
        DEFINE MAXSMSGS(500)
        DISPLAY SUB(*) SUBTYPE(ADMIN) ALL DISTYPE(DEFINED)
        DISPLAY CONN(*) TYPE(*) WHERE(OBJNAME LK A*) PID CHANNEL
        DISPLAY CHSTATUS(*) CURRENT XQTIME WHERE(STATUS EQ RETRYING)
        DISPLAY QSTATUS(Q) TYPE(HANDLE) OPENTYPE(INPUT) APPLTAG
        DISPLAY CLUSQMGR(*) QMTYPE STATUS WHERE(CLUSTER EQ C)
        DISPLAY TPSTATUS('#') TYPE(SUB) ALL
        RESET CHANNEL(A) SEQNUM(1)
        SUSPEND QMGR CLUSTER(C) MODE(FORCE)
        START TRACE(STAT) CLASS(01:04) DEST(SMF)
        SET SYSTEM STATIME(5)";
    let mut checker = Checker::new(Strictness::Default);
    statements(script).iter().for_each(|statement| assert_eq!(checker.check(statement), Ok(None)));
}

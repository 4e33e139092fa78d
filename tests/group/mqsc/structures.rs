//! CFSTRUCT objects, their levels and their limits.

use qclient::{Md, Reason};

use super::{check, names, persistent, put};
use crate::harness::{Group, assert_contains};

const OVER_63_KB: usize = 64_513;

#[tokio::test]
async fn a_bare_structure_takes_any_message() {
    let group = Group::builder().members(2).start().await;
    check(
        &group,
        "QM1> DEFINE CFSTRUCT(APPLICATION1)
         QM2> DEFINE QLOCAL(SHRDQ1) QSGDISP(SHARED) CFSTRUCT(APPLICATION1)
         QM1> DISPLAY CFSTRUCT(APPLICATION1)
           CFLEVEL(5)
           RECOVER(YES)
           OFFLOAD(SMDS)
           DSGROUP(QSG1.APPLICATION1.*.SMDS)",
    )
    .await;

    put(&group, "QM2", "SHRDQ1", persistent(), 104_857_600).await.unwrap();
}

#[tokio::test]
async fn a_bare_structure_in_a_strict_group_is_as_on_zos() {
    let policy = "[[structure]]\nname = \"QSG1APP1\"\nsize = \"64M\"";
    let group = Group::builder().members(1).strict().config(policy).start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(APP1)\nDEFINE QLOCAL(Q) QSGDISP(SHARED) CFSTRUCT(APP1)").await;

    assert_eq!(put(&group, "QM1", "Q", persistent(), 1).await, Err(Reason::PERSISTENT_NOT_ALLOWED));
    assert_eq!(put(&group, "QM1", "Q", Md::default(), OVER_63_KB).await, Err(Reason::MSG_TOO_BIG_FOR_Q));
    check(
        &group,
        "QM1! DEFINE CFSTRUCT(APP2) CFLEVEL(5)
           needs DSGROUP
         QM1! DEFINE CFSTRUCT(APP2) CFLEVEL(5) DSGROUP('NO.STAR')
         QM1> ALTER CFSTRUCT(APP1) CFLEVEL(5) RECOVER(YES)
         QM1> DISPLAY CFSTRUCT(APP1) RECAUTO OFFLOAD OFFLD1SZ
           RECAUTO(NO) OFFLOAD(DB2) OFFLD1SZ(64K)",
    )
    .await;
    put(&group, "QM1", "Q", persistent(), OVER_63_KB).await.unwrap();
}

#[tokio::test]
async fn a_structure_keeps_the_abilities_that_its_messages_need() {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", "DEFINE CFSTRUCT(APP1)\nDEFINE CFSTRUCT(APP2)\nDEFINE QLOCAL(Q) CFSTRUCT(APP1)").await;
    put(&group, "QM1", "Q", persistent(), 1).await.unwrap();
    check(
        &group,
        "QM1! ALTER CFSTRUCT(APP1) RECOVER(NO)
           CSQM103I
         QM1! DEFINE CFSTRUCT(APP1) CFLEVEL(4) REPLACE
           CSQM103I
         QM1! ALTER QLOCAL(Q) CFSTRUCT(APP2)
           CSQM103I
         QM1> DEFINE QLOCAL(Q) REPLACE
           CFSTRUCT(APP1)
         QM1! DELETE CFSTRUCT(APP1)
           Delete its queues first
         QM1> CLEAR QLOCAL(Q)
         QM1! ALTER CFSTRUCT(APP1) CFLEVEL(2)
           RECOVER(YES) needs CFLEVEL(3)
         QM1! ALTER CFSTRUCT(APP1) CFLEVEL(4) OFFLD1TH(10)
           OFFLD1TH needs CFLEVEL(5)
         QM1> ALTER CFSTRUCT(APP1) CFLEVEL(2) RECOVER(NO)
         QM1! ALTER QLOCAL(Q) INDXTYPE(GROUPID)
         QM1! ALTER QLOCAL(Q) INDXTYPE(MSGTOKEN)
         QM1> ALTER QLOCAL(Q) DEFPSIST(YES)
           fail with 2048
         QM1! ALTER QLOCAL(Q) CFSTRUCT(MISSING)
           DEFINE CFSTRUCT(MISSING)
         QM1> ALTER QLOCAL(Q) CFSTRUCT(APP2)
         QM1> DELETE CFSTRUCT(APP1)
         QM1> DEFINE CFSTRUCT(OLD) CFLEVEL(1)
         QM1> DEFINE QLOCAL(LAST) CFSTRUCT(OLD)
         QM1> DELETE QLOCAL(LAST)
         QM1! DELETE CFSTRUCT(OLD)
           CSQM094I",
    )
    .await;
    put(&group, "QM1", "Q", persistent(), 1).await.unwrap();
}

#[tokio::test]
async fn a_structure_has_512_queues_and_a_group_63_structures() {
    let group = Group::builder().members(1).config("[group]\ndev_objects = false").start().await;
    let queues = (1..=513).map(|number| format!("DEFINE QLOCAL(Q{number})\n"));
    let commands: Vec<_> = queues.chain((3..=63).map(|number| format!("DEFINE CFSTRUCT(S{number})\n"))).collect();
    for some in commands.chunks(50) {
        group.qsg(["mqsc"]).stdin(some.concat()).ok().await;
    }

    assert_eq!(names(&group, "QM1", "DISPLAY QLOCAL(*) CFSTRUCT(DEFAULT1)").await.len(), 512);
    assert_eq!(names(&group, "QM1", "DISPLAY QLOCAL(*) CFSTRUCT(DEFAULT2)").await, ["Q513"]);
    check(
        &group,
        "QM1! DEFINE QLOCAL(Q514) CFSTRUCT(DEFAULT1)
           has 512 queues
         QM1! ALTER QLOCAL(Q513) CFSTRUCT(DEFAULT1)
         QM1> DEFINE QLOCAL(Q1) CFSTRUCT(DEFAULT1) REPLACE
         QM1! DEFINE CFSTRUCT(S64)
           has 63 structures
         QM1> DEFINE CFSTRUCT(S63) REPLACE",
    )
    .await;
    assert_contains(&group.mqsc("QM1", "DEFINE QLOCAL(Q514) LIKE(Q1)").await, "CFSTRUCT(DEFAULT2)");
}

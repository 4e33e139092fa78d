//! Triggering, with PROCESS.

use crate::attribute::vocabulary::*;

rows! {
    Trigger: row(STORING, Flag, "NO").id(24).mqset();
    Trigtype: row(STORING, TRIGGER_TYPE, "FIRST").id(28).mqset();
    Trigdpth: row(STORING, int(1, 999_999_999), "1").id(29).mqset();
    Trigmpri: row(STORING, int(0, 9), "0").id(26).mqset();
    Trigdata: row(STORING, Text(64), "").id(2023).mqset();
    Initq: row(STORING, Name(48), "").id(2008);
    Process: row(STORING, Name(48), "").id(2012);
    Trigint: row(QMGR, COUNT, "999999999").id(25);
    Appltype: row(PROCESS, APPLICATION_TYPE, "UNIX").strict("CICS").id(1);
    Applicid: row(PROCESS, Text(256), "").id(2001);
    Envrdata: row(PROCESS, Text(128), "").id(2007);
    Userdata: row(PROCESS, Text(128), "").id(2021);
}

//! The attributes that enable event messages.

use crate::attribute::vocabulary::*;

rows! {
    Qdepthhi: row(STORING, PERCENT, "80").id(40);
    Qdepthlo: row(STORING, PERCENT, "40").id(41);
    Qdpmaxev: row(STORING, SWITCH, "DISABLED").id(42);
    Qdphiev: row(STORING, SWITCH, "DISABLED").id(43);
    Qdploev: row(STORING, SWITCH, "DISABLED").id(44);
    Qsvciev: row(STORING, Choice(&[("NONE", 0), ("HIGH", 1), ("OK", 2)]), "NONE").id(46).unless(&["NONE"], NO_EVENTS);
    Qsvcint: row(STORING, COUNT, "999999999").id(54).is(NO_EVENTS);
    Authorev: event(QMGR).id(47);
    Authevsc: row(QMGR, EVENT_SCOPE, "FAILURES").id(277).distributed().is(NO_EVENTS);
    Bridgeev: event(QMGR).id(74);
    Chadev: event(QMGR).id(56).distributed();
    Chlev: event_of(QMGR, Choice(&[("DISABLED", 0), ("ENABLED", 1), ("EXCEPTION", 2)])).id(73);
    Cmdev: event_of(QMGR, Choice(&[("DISABLED", 0), ("ENABLED", 1), ("NODISPLAY", 3)])).id(99);
    Configev: event(QMGR).id(51);
    Inhibtev: event(QMGR).id(48);
    Localev: event(QMGR).id(49);
    Loggerev: event(QMGR).id(94).distributed();
    Perfmev: row(QMGR, SWITCH, "DISABLED").id(53);
    Remoteev: event(QMGR).id(50);
    Sslev: event(QMGR).id(75);
    Strstpev: event(QMGR).id(52);
}

//! Who may connect, and as whom: AUTHINFO, and its counterparts on channels and queue managers.

use crate::attribute::vocabulary::*;

rows! {
    Mcauser: row(WITH_AGENT, Text(64), "").id(3527).zos_length(12);
    Putaut: row(CHANNEL, Choice(&[("DEF", 1), ("ONLYMCA", 3)]), "DEF").id(1508).unless(&["DEF"], UNUSED),
        row(RECEIVING, Choice(&[("DEF", 1), ("CTX", 2), ("ONLYMCA", 3), ("ALTMCA", 4)]), "DEF").id(1508);
    Chlauth: row(QMGR, SWITCH, "ENABLED").id(248);
    Connauth: row(QMGR, Name(48), "SYSTEM.DEFAULT.AUTHINFO.IDPWOS").id(2125);
    Revdns: row(QMGR, Choice(&[("ENABLED", 0), ("DISABLED", 1)]), "DISABLED").id(254).unless(&["DISABLED"], UNUSED);
    Scycase: row(QMGR, Choice(&[("UPPER", 0), ("MIXED", 1)]), "UPPER").id(141).is(UNUSED);
    // Internal, and hidden from commands: the user who created a temporary queue.
    Creator: row(&[], Text(67), "").fixed();
    Authtype: row(AUTHINFOS, AUTHINFO_TYPE, "IDPWOS").id(66);
    Adoptctx: row(LOGINS, NO_YES, "YES").id(260);
    Chckclnt: row(LOGINS, PASSWORD_CHECK, "OPTIONAL").id(258);
    Chcklocl: row(LOGINS, PASSWORD_CHECK, "OPTIONAL").id(257).is(Recorded("every application is a client"));
    Faildlay: row(LOGINS, int(0, 60), "1").id(259);
    Authenmd: row(AUTHINFO, Choice(&[("OS", 0), ("PAM", 1)]), "OS").id(266).distributed()
        .is(Recorded("passwords are checked against the group's own users"));
    Conname: row(LDAP, Text(264), "").id(2053);
    Ldapuser: row(LDAP, Text(1024), "").id(2047);
    Ldappwd: row(LDAP, Text(32), "").id(2048).secret();
    Ocspurl: row(OCSP, Text(256), "").id(2109);
    Authormd: row(LDAP_LOGIN, Choice(&[("OS", 0), ("SEARCHGRP", 1), ("SEARCHUSR", 2), ("SRCHGRPSN", 3)]), "OS").id(263);
    Basedng: row(LDAP_LOGIN, Text(1024), "").id(2132);
    Basednu: row(LDAP_LOGIN, Text(1024), "").id(2126);
    Classgrp: row(LDAP_LOGIN, Text(128), "").id(2133);
    Classusr: row(LDAP_LOGIN, Text(128), "").id(2128);
    Findgrp: row(LDAP_LOGIN, Text(128), "").id(2135);
    Grpfield: row(LDAP_LOGIN, Text(128), "").id(2134);
    Nestgrp: row(LDAP_LOGIN, NO_YES, "NO").id(264);
    Seccomm: row(LDAP_LOGIN, Choice(&[("NO", 0), ("YES", 1), ("ANON", 2)]), "NO").id(261);
    Shortusr: row(LDAP_LOGIN, Text(128), "").id(2127);
    Usrfield: row(LDAP_LOGIN, Text(128), "").id(2129);
}

//! Channels of every type.

use crate::attribute::vocabulary::*;

const NO_MESSAGE_EXITS: Effect = Recorded("as in IBM MQ, a client's channel has no use for a message exit");
const NO_LZ4: Effect = Recorded("LZ4 is never agreed: use ZLIBFAST");
const NO_PROTECTION: Effect = Closed("messages are not signed or encrypted, so the channel does not run");

rows! {
    Chltype: row(CHANNELS, CHANNEL_TYPE, "SVRCONN").id(1511);
    Maxmsgl: row(PEERED, int(0, MAX_MESSAGE), "104857600").strict("4194304").id(1510);
    Trptype: row(TRANSPORTED, TRANSPORT, "TCP").id(1501).unless(&["TCP"], ONLY_TCP);
    Sharecnv: row(CLIENT_CHANNELS, COUNT, "10").id(1615);
    Hbint: row(MQ_CHANNELS, int(0, 999_999), "300").id(1563);
    Maxinst: row(INSTANCED, COUNT, "999999999").id(1618);
    Maxinstc: row(CHANNEL, COUNT, "999999999").id(1619);
    Discint: row(CHANNEL, int(0, 999_999), "0").id(1503).unless(&["0"], UNUSED),
        row(SENDING, int(0, 999_999), "6000").id(1503);
    Kaint: row(MQ_CHANNELS, int_or(0, 99_999, &[("AUTO", -1)]), "AUTO").id(1566).is(UNUSED);
    Defcdisp: row(RUNNING_CHANNELS, Choice(&[("PRIVATE", 4), ("SHARED", 2), ("FIXSHARED", 5)]), "PRIVATE").id(1614);
    Comphdr: row(MESSAGE_CHANNELS, List(&HEADER_COMPRESSION), "NONE").id(1575),
        row(CLIENT_CHANNELS, List(&HEADER_COMPRESSION), "NONE").id(1575).unless(&["NONE"], NO_COMPRESSION);
    Compmsg: row(MESSAGE_CHANNELS, List(&MESSAGE_COMPRESSION), "NONE").id(1576).when(&["LZ4FAST", "LZ4HIGH"], NO_LZ4),
        row(CLIENT_CHANNELS, List(&MESSAGE_COMPRESSION), "NONE").id(1576).unless(&["NONE"], NO_COMPRESSION);
    Monchl: statistic(RUNNING_CHANNELS, RATE_OR_QMGR, "QMGR").id(122);
    Statchl: statistic(RUNNING_CHANNELS, RATE_OR_QMGR, "QMGR").id(129);
    Scyexit: exit(MQ_CHANNELS, Text(128)).id(3508).closes_channel();
    Sendexit: exit(MQ_CHANNELS, List(&Text(128))).id(3510).closes_channel();
    Rcvexit: exit(MQ_CHANNELS, List(&Text(128))).id(3511).closes_channel();
    Scydata: exit(MQ_CHANNELS, Text(32)).id(3513);
    Senddata: exit(MQ_CHANNELS, List(&Text(32))).id(3515);
    Rcvdata: exit(MQ_CHANNELS, List(&Text(32))).id(3516);
    Conname: row(CALLING, Text(264), "").id(3506).zos_length(48);
    Xmitq: row(TRANSMITTING, Name(48), "").id(3505);
    Locladdr: row(ADDRESSED, Text(48), "").id(3520).unless(BLANK, UNUSED);
    Modename: row(CALLING, Text(8), "").id(3503).unless(BLANK, ONLY_TCP);
    Tpname: row(CALLING, Text(64), "").id(3504).unless(BLANK, ONLY_TCP);
    Userid: row(CALLING, Text(12), "").id(3517).unless(BLANK, UNUSED);
    Password: row(CALLING, Text(12), "").id(3518).unless(BLANK, NO_SECRETS).secret();
    Batchsz: row(MESSAGE_CHANNELS, int(1, 9999), "50").id(1502);
    Batchhb: row(SENDING, int(0, 999_999), "0").id(1567);
    Batchint: row(SENDING, COUNT, "0").id(1564);
    Batchlim: row(SENDING, int(0, 999_999), "5000").id(1624);
    Convert: row(SENDING, NO_YES, "NO").id(1515);
    Shortrty: row(SENDING, COUNT, "10").id(1505);
    Shorttmr: row(SENDING, COUNT, "60").id(1504);
    Longrty: row(SENDING, COUNT, "999999999").id(1507);
    Longtmr: row(SENDING, COUNT, "1200").id(1506);
    Propctl: row(SENDING, Choice(&[("COMPAT", 0), ("NONE", 1), ("ALL", 2)]), "COMPAT").id(190);
    Mcaname: row(MESSAGE_CHANNELS, Text(20), "").id(3507).unless(BLANK, UNUSED);
    Mcatype: row(MESSAGE_CHANNELS, Choice(&[("PROCESS", 1), ("THREAD", 2)]), "THREAD").id(1517).unless(&["THREAD"], UNUSED);
    Msgexit: exit(MESSAGE_CHANNELS, List(&Text(128))).id(3509).closes_channel(),
        row(CLIENT_CHANNELS, List(&Text(128)), "").id(3509).distributed().unless(BLANK, NO_MESSAGE_EXITS);
    Msgdata: exit(MESSAGE_CHANNELS, List(&Text(32))).id(3514),
        row(CLIENT_CHANNELS, List(&Text(32)), "").id(3514).distributed().unless(BLANK, NO_MESSAGE_EXITS);
    Npmspeed: row(MESSAGE_CHANNELS, Choice(&[("NORMAL", 1), ("FAST", 2)]), "FAST").id(1562);
    Seqwrap: row(MESSAGE_CHANNELS, int(100, 999_999_999), "999999999").id(1509);
    Usedlq: row(MESSAGE_CHANNELS, Choice(&[("NO", 1), ("YES", 2)]), "YES").id(234);
    Splprot: row(MESSAGE_CHANNELS, Choice(&[("PASSTHRU", 0), ("REMOVE", 1), ("ASPOLICY", 2)]), "PASSTHRU").id(1646)
        .unless(&["PASSTHRU"], NO_PROTECTION).closes_channel();
    Resetseq: row(MESSAGE_CHANNELS, int_or(1, 999_999_999, &[("NO", 0)]), "NO").id(1623).fixed();
    Mrexit: exit(RECEIVING, Text(128)).id(3534).closes_channel();
    Mrdata: exit(RECEIVING, Text(32)).id(3535);
    Mrrty: row(RECEIVING, COUNT, "10").id(1544);
    Mrtmr: row(RECEIVING, COUNT, "1000").id(1545);
    Cluster: row(CLUSTER_CHANNELS, Name(48), "").id(2029);
    Clusnl: row(CLUSTER_CHANNELS, Name(48), "").id(2030);
    Clwlprty: row(CLUSTER_CHANNELS, int(0, 9), "0").id(1578);
    Clwlrank: row(CLUSTER_CHANNELS, int(0, 9), "0").id(1577);
    Clwlwght: row(CLUSTER_CHANNELS, int(1, 99), "50").id(1579);
    Netprty: row(CLUSTER_CHANNELS, int(0, 9), "0").id(1565);
    Qmname: row(CLNTCONN, Text(48), "").id(2015);
    Affinity: row(CLNTCONN, Choice(&[("NONE", 0), ("PREFERRED", 1)]), "PREFERRED").id(1621);
    Clntwght: row(CLNTCONN, int(0, 99), "0").id(1620);
    Defrecon: row(CLNTCONN, Choice(&[("NO", 0), ("YES", 1), ("QMGR", 2), ("DISABLED", 3)]), "NO").id(1640);
    Port: row(AMQP, int(0, 65_535), "5672").id(1522), row(MQTT, int(0, 65_535), "1883").id(1522);
    Usecltid: row(TELEMETRY, NO_YES, "NO").id(1629);
    Amqpka: row(AMQP, int_or(0, 99_999, &[("AUTO", -1)]), "AUTO").id(1644);
    Tproot: row(AMQP, Name(48), "SYSTEM.BASE.TOPIC").id(3571);
    Tmpmodel: row(AMQP, Name(48), "SYSTEM.DEFAULT.MODEL.QUEUE").id(3572);
    Tmpqprfx: row(AMQP, Text(32), "AMQP.*").id(3573);
    Backlog: row(MQTT, COUNT, "4096").id(1602);
    Jaascfg: row(MQTT, Text(1024), "").id(3563);
    Protocol: row(MQTT, List(&Choice(&[("MQTTV3", 1), ("HTTP", 2), ("MQTTV311", 4)])), "").id(1643);
    Sslkeyr: row(MQTT, Text(256), "").id(2049);
    Sslkeyp: row(MQTT, Text(1024), "").id(3565).secret();
}

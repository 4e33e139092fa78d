//! Negotiation, limits, heartbeats, and clients that break the protocol.

use bytes::Buf;
use mqwire::protocol::{
    Call, Credentials, Flags, Flow, Get, Id, MAX_SEGMENT_LENGTH, Open, Output, Route, SocketAction, Status, Verb,
};
use mqwire::{ByteOrder, Dialect, Od, PutOptions, Reason};
use tokio::io::AsyncWriteExt;

use super::peer::{CHANNEL, Peer, put};
use crate::harness::{Group, assert_contains, eventually};

/// A group of one member, with a channel `C` that has these attributes.
async fn group_with_channel(attributes: &str) -> Group {
    let group = Group::builder().members(1).start().await;
    group.mqsc("QM1", &format!("DEFINE CHANNEL(C) CHLTYPE(SVRCONN) {attributes}")).await;
    group
}

async fn negotiate(group: &Group, channel: &str) -> Result<(Peer, Id), Status> {
    let mut peer = Peer::dial(group.address("QM1")).await;
    let terms = peer.negotiate(channel, Dialect::default()).await?;
    Ok((peer, terms))
}

#[tokio::test]
async fn the_definition_sets_the_terms() {
    let group = group_with_channel("MAXMSGL(5000) SHARECNV(2) HBINT(77)").await;
    let (mut peer, terms) = negotiate(&group, "C").await.unwrap();
    assert_eq!((terms.max_message_length, terms.conversations, terms.heartbeat_interval), (5000, 2, 77));
    assert_eq!((terms.fap_level, terms.queue_manager.as_str()), (12, "QM1"));

    peer.connect().await;
    let queue = peer.open("DEV.QUEUE.1").await;
    assert_eq!(peer.call(queue, put(vec![0; 5001], PutOptions::empty())).await.reason, Reason::DATA_LENGTH_ERROR);

    peer.socket_action(SocketAction::START, 3).await;
    peer.receive().await;
    peer.socket_action(SocketAction::START, 5).await;
    assert_eq!(peer.last_words().await, [Flow::Status(Status::PROTOCOL_ERROR)]);
    group.logged("more than SHARECNV allows").await;

    assert_eq!(negotiate(&group, "NONE").await.err(), Some(Status::NO_CHANNEL));
    let mut sender = Peer::dial(group.address("QM1")).await;
    sender.send(Flags::empty(), Flow::Id(Id { capabilities: [0; 3], ..Id::offer("C", "") }.into())).await;
    assert_eq!(sender.last_words().await, [Flow::Status(Status::CHANNEL_WRONG_TYPE)]);
}

#[tokio::test]
async fn instances_are_limited_across_both_ports_until_one_ends() {
    let group = group_with_channel("MAXINST(2)").await;
    for (change, limit) in [("MAXINSTC(9)", "MAXINST"), ("MAXINST(9) MAXINSTC(2)", "MAXINSTC")] {
        group.mqsc("QM1", &format!("ALTER CHANNEL(C) CHLTYPE(SVRCONN) {change}")).await;
        let mut on_group_port = Peer::dial(group.config.members[0].group_listen.unwrap()).await;
        let terms = on_group_port.negotiate("C", Dialect::default()).await.unwrap();
        assert_eq!(terms.queue_manager, "QSG1");
        let (on_own_port, _) = negotiate(&group, "C").await.unwrap();
        assert_eq!(negotiate(&group, "C").await.err(), Some(Status::CHANNEL_UNAVAILABLE));
        eventually("the log names the limit", async || group.log().lines().any(|line| line.contains(limit))).await;

        for mut peer in [on_group_port, on_own_port] {
            peer.stream.shutdown().await.unwrap();
            peer.last_words().await;
        }
    }
}

#[tokio::test]
async fn a_big_endian_ebcdic_client_is_answered_in_kind() {
    let group = Group::builder().members(1).start().await;
    let (mut peer, dialect) = (Peer::dial(group.address("QM1")).await, Dialect::new(ByteOrder::Big, 1047).unwrap());
    peer.negotiate(CHANNEL, dialect).await.unwrap();
    peer.connect().await;
    let queue = peer.open("DEV.QUEUE.1").await;
    peer.put(queue, "data").await;
    peer.request(queue, Verb::Get(Box::new(Get { length: 9, ..Get::default() }))).await;
    let (header, Flow::Reply(Call { verb: Verb::Get(get), .. })) = peer.try_receive().await.unwrap() else { panic!() };
    assert_eq!(header.dialect, dialect);
    assert_eq!((get.md.put_appl_name.as_str(), &get.data[..]), ("peer", &b"data"[..]));
}

#[tokio::test]
async fn heartbeats_are_answered_and_a_silent_client_is_backed_out() {
    let group = group_with_channel("HBINT(1)").await;
    let mut peer = Peer::connected(&group, "C").await;
    let queue = peer.open("DEV.QUEUE.1").await;
    peer.succeed(queue, put("uncommitted", PutOptions::SYNCPOINT)).await;
    peer.header.route = Route::Socket;
    peer.send(Flags::CONFIRM_REQUEST, Flow::Heartbeat).await;

    for asks in [false, true] {
        let (header, flow) = peer.try_receive().await.unwrap();
        assert_eq!((flow, header.flags.contains(Flags::CONFIRM_REQUEST)), (Flow::Heartbeat, asks));
    }
    assert_eq!(peer.last_words().await, [Flow::Status(Status::TIMEOUT_EXPIRED)]);
    let depth = async || group.mqsc("QM1", "DISPLAY QLOCAL(DEV.QUEUE.1) CURDEPTH").await.contains("CURDEPTH(0)");
    eventually("its put is backed out", depth).await;
}

#[tokio::test]
async fn a_client_that_has_not_connected_can_do_nothing_and_send_little() {
    let group = Group::builder().members(1).env("MQ_APP_PASSWORD", "secret").start().await;
    let (mut peer, _) = negotiate(&group, CHANNEL).await.unwrap();
    assert_eq!(peer.call(0, Verb::Connect(Box::default())).await.reason, Reason::NOT_AUTHORIZED);
    let open = Verb::Open(Box::new(Open { od: Od::queue("DEV.QUEUE.1"), ..Open::default() }));
    assert_eq!(peer.call(0, open).await.reason, Reason::HCONN_ERROR);
    peer.request(2, put(vec![0; 100_000], PutOptions::empty())).await;
    peer.last_words().await;
    group.logged("a flow is longer than the limit").await;

    let (mut peer, _) = negotiate(&group, CHANNEL).await.unwrap();
    for _ in 0..20 {
        peer.send(Flags::empty(), Flow::Credentials(Credentials { user: "app".into(), password: "x".repeat(20_000) }))
            .await;
    }
    peer.last_words().await;
    group.logged("bytes without connecting").await;
}

#[tokio::test]
async fn a_flow_that_cannot_be_read_is_logged_with_its_name_channel_and_client() {
    let group = Group::builder().members(1).start().await;
    let mut peer = Peer::connected(&group, CHANNEL).await;
    assert_contains(&group.mqsc("QM1", "DISPLAY CHSTATUS(DEV.APP.*) RPRODUCT").await, "RPRODUCT(MQCC)");
    let mut output = Output::default();
    output.push(peer.header, Flow::Request(Call::new(0, Verb::Open(Box::default()))), MAX_SEGMENT_LENGTH);
    let mut bytes = output.copy_to_bytes(output.remaining()).to_vec();
    // The version of its MQOD.
    bytes[56] = 9;
    peer.stream.write_all(&bytes).await.unwrap();
    peer.last_words().await;
    group.logged("its MQOPEN flow can't be read: invalid structure version").await;
    assert_contains(&group.log(), r#"channel="DEV.APP.SVRCONN" client="MQCC 9.4.3.0""#);
}

#[tokio::test]
async fn a_client_that_breaks_the_protocol_loses_only_its_own_socket() {
    let group = Group::builder().members(1).start().await;
    let mut bystander = Peer::connected(&group, CHANNEL).await;

    let openings: [(&[u8], _); 3] = [
        (b"GET / HTTP/1.1\r\n\r\n", "does not speak the MQ channel protocol"),
        (b"\x16\x03\x01\x00\x05hello", "TLS handshake"),
        (b"TSH \xFF\xFF\xFF\xFF", "4294967295 bytes"),
    ];
    for (bytes, cause) in openings {
        let mut peer = Peer::dial(group.address("QM1")).await;
        peer.stream.write_all(bytes).await.unwrap();
        assert_eq!(peer.last_words().await, []);
        assert_contains(&group.logged(cause).await, "refused a client");
    }

    let mut peer = Peer::connected(&group, CHANNEL).await;
    peer.speak_on(9);
    peer.request(0, Verb::Commit).await;
    assert_eq!(peer.last_words().await, [Flow::Status(Status::PROTOCOL_ERROR)]);

    let mut peer = Peer::connected(&group, CHANNEL).await;
    peer.send(Flags::empty(), Flow::Reply(Call::new(0, Verb::Commit))).await;
    assert_eq!(peer.last_words().await, []);

    bystander.assert_silence().await;
}

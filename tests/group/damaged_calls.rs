//! A running member, whose calls and commands lie behind the parsers. A panic in it fails the test.

use std::time::Duration;

use mqwire::constants::encoding::BIG_ENDIAN;
use mqwire::constants::format;
use mqwire::protocol::{Flow, Id, Route, UserId};
use proptest::strategy::{Strategy, ValueTree};
use qclient::{Md, PutOptions};
use qsg_fuzz::samples::{COMMANDS, calls, encoded, pcf_command};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{Group, scaled};

/// How long a socket's calls get to be answered, since damage may have made one wait. If a busy machine lets no put
/// through in the first of these times, the calls are sent again with the next.
const ANSWER_TIMES: [Duration; 3] = [Duration::from_millis(10), Duration::from_millis(100), Duration::from_secs(1)];

/// The same damaged copies of the samples each time, with their first `kept` bytes whole.
fn damaged(samples: Vec<Vec<u8>>, kept: usize, count: usize) -> Vec<Vec<u8>> {
    let (strategy, mut runner) = (qsg_fuzz::damaged(samples, kept), qsg_fuzz::seeded(0));
    (0..count * scaled(1, 20)).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

#[tokio::test]
async fn a_member_outlives_damaged_calls_and_commands() {
    let group = Group::builder().members(1).start().await;
    let mut connection = group.connect("QM1").await;
    let terms = acceptable_offer(&group).await;

    let opening = [terms, encoded(Route::FIRST, Flow::UserId(UserId::new("u"))), calls()[..2].concat()].concat();
    let mut depth = None;
    for answer_time in ANSWER_TIMES {
        for some in damaged(calls(), 36, 600).chunks(4) {
            send(&group, &[opening.clone(), some.concat()].concat(), answer_time).await;
        }
        depth = connection.command("DISPLAY QLOCAL(DEV.QUEUE.2) CURDEPTH").await.unwrap().objects()[0].int("CURDEPTH");
        if depth > Some(0) {
            break;
        }
    }
    assert!(depth > Some(0), "no call got as far as a queue");

    for (samples, format) in [(vec![pcf_command()], format::ADMIN), (COMMANDS.map(Vec::from).into(), format::STRING)] {
        for command in damaged(samples, 0, 300) {
            let md = Md { format: format.into(), encoding: BIG_ENDIAN, ccsid: 819, ..Md::default() };
            let put = connection.put1("SYSTEM.COMMAND.INPUT", md, PutOptions::NO_SYNCPOINT, command).await;
            assert!(matches!(put, Ok(_) | Err(qclient::Error::Refused { .. })), "{put:?}");
        }
    }
    assert!(connection.command("PING QMGR").await.unwrap().succeeded());
}

/// Sends bytes on a new socket, and reads until the member closes it or is silent for `answer_time`.
async fn send(group: &Group, bytes: &[u8], answer_time: Duration) {
    let mut socket = TcpStream::connect(group.address("QM1")).await.unwrap();
    let _ = socket.write_all(bytes).await;
    while let Ok(Ok(1..)) = tokio::time::timeout(answer_time, socket.read(&mut [0; 4096])).await {}
}

/// The offer that the member accepts without a counter-offer.
async fn acceptable_offer(group: &Group) -> Vec<u8> {
    let mut peer = crate::wire::peer::Peer::dial(group.address("QM1")).await;
    let agreed: Id = peer.negotiate("DEV.APP.SVRCONN", Default::default()).await.unwrap();
    encoded(Route::Plain, Flow::Id(agreed.accepted().into()))
}

//! Calls that name no syncpoint option. IBM's Java client and `qclient` always add one, as C programs need not.

use mqwire::constants::persistence;
use mqwire::protocol::{Flags, Flow, Get, MessageRequest, Put, RequestFlags, Verb};
use mqwire::{GetOptions, Gmo, Md, Od, Pmo, PutOptions, Reason};

use super::peer::{CHANNEL, Peer, put};
use crate::harness::Group;
use crate::mqi::queue::Queue;

const QUEUE: &str = "DEV.QUEUE.1";

fn get(options: GetOptions) -> Verb {
    Verb::Get(Box::new(Get { gmo: Gmo { options, ..Gmo::default() }, length: 100, ..Get::default() }))
}

/// Puts and gets in each way with no option, backs out after each, and returns what the queue then held.
async fn left_by_backouts(group: &Group) -> Vec<String> {
    let mut peer = Peer::connected(group, CHANNEL).await;
    let (hobj, mut other) = (peer.open(QUEUE).await, Queue::open(group, "QM1", QUEUE).await);
    let Verb::Put(reply) = peer.succeed(hobj, put("put", PutOptions::empty())).await.verb else { panic!() };
    assert_eq!(reply.pmo.options, PutOptions::empty(), "the application's options stay as they were");
    let put1 = Put::new(Md::default(), Pmo::default(), "put1".into());
    peer.succeed(0, Verb::Put1(Od::queue(QUEUE).into(), put1.into())).await;
    peer.request(hobj, put("async", PutOptions::ASYNC_RESPONSE)).await;
    peer.succeed(hobj, put("outside", PutOptions::NO_SYNCPOINT)).await;
    peer.succeed(0, Verb::BackOut).await;
    let mut left = vec![other.drain().await];

    other.put_all(&["outside", "got", "pushed"]).await;
    peer.succeed(hobj, get(GetOptions::NO_SYNCPOINT)).await;
    peer.succeed(hobj, get(GetOptions::empty())).await;
    let request = MessageRequest { hobj, max_length: -1, flags: RequestFlags::SYNCHRONOUS, ..Default::default() };
    peer.send(Flags::empty(), Flow::MessageRequest(request.into())).await;
    assert!(matches!(peer.receive().await, Flow::Delivery(_)));
    peer.succeed(0, Verb::BackOut).await;
    left.push(other.drain().await);
    left
}

#[tokio::test]
async fn by_default_they_are_outside_the_unit_of_work() {
    let group = Group::builder().members(1).start().await;
    assert_eq!(left_by_backouts(&group).await, ["put put1 async outside", ""]);
}

#[tokio::test]
async fn in_a_strict_group_they_are_inside_it() {
    let group = Group::builder().members(1).strict().start().await;
    assert_eq!(left_by_backouts(&group).await, ["outside", "got pushed"]);

    let mut peer = Peer::connected(&group, CHANNEL).await;
    let (hobj, mut other) = (peer.open(QUEUE).await, Queue::open(&group, "QM1", QUEUE).await);
    peer.succeed(hobj, put("committed", PutOptions::empty())).await;
    peer.succeed(0, Verb::Commit).await;
    let browse = qclient::Get::new().options(GetOptions::BROWSE_FIRST);
    assert_eq!(other.body(browse).await, "committed", "a browse is in no unit of work");

    // A failure that the application was not told of spoils the unit, as it does with the option.
    let md = Md { persistence: persistence::PERSISTENT, priority: -9, ..Md::default() };
    let pmo = Pmo { options: PutOptions::ASYNC_RESPONSE, ..Pmo::default() };
    peer.request(hobj, Verb::Put(Put::new(md, pmo, "bad".into()).into())).await;
    assert_eq!(peer.call(0, Verb::Commit).await.reason, Reason::BACKED_OUT);

    other.try_put(Md::default(), PutOptions::empty(), "qclient").await.unwrap();
    assert_eq!(other.body(qclient::Get::new()).await, "committed");
    other.back_out().await;
    assert_eq!(other.drain().await, "qclient", "qclient's calls are the same in every group");
}

//! A route with several destinations. No name resolves to one, so the test joins the group and calls `deliver` itself.

use std::sync::Arc;

use qclient::constants::report;
use qclient::{Md, Reason};
use qmgr::route::{Delivery, IntraGroup, Putter, deliver, report_expiry, resolve};
use qmgr::security::Principal;
use qstore::membership::{self, Membership};
use qstore::{Fault, Refused, Store, Unit};
use tokio_util::sync::CancellationToken;

use crate::harness::Group;
use crate::mqi::queue::{Queue, persistent};

/// Delivers each body to all the queues. A refusal says how many went before it.
async fn fan_out(
    store: &Arc<Store>,
    unit: Option<&mut Unit>,
    queues: [&str; 3],
    md: &Md,
    bodies: &[&'static str],
) -> Result<(), (usize, Reason)> {
    let (catalog, mut paths) = (store.catalog(), Vec::new());
    for queue in queues {
        paths.extend(resolve(store, IntraGroup::Always, queue, "").await.unwrap().paths(store, &catalog).unwrap());
    }
    let sender = Principal::known("app", "the test");
    let admit = |&body: &&'static str| Delivery::admit(&catalog, &paths, Putter::Application(&sender), md, body.into());
    let deliveries: Vec<_> = bodies.iter().map(admit).collect::<Result<_, _>>().map_err(|error| (0, error.reason))?;
    deliver(store, unit, &paths, &deliveries).await.map_err(|Refused { accepted, fault }| match fault {
        Fault::Final(error) => (accepted, error.reason),
        _ => panic!("nothing has changed or failed"),
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_reaches_all_its_destinations_or_none() {
    let group = Group::builder().members(2).start().await;
    let definitions = "DEFINE CFSTRUCT(SECOND)
        DEFINE QLOCAL(A)
        DEFINE QLOCAL(B) CFSTRUCT(SECOND)
        DEFINE QLOCAL(TWO) MAXDEPTH(2)
        DEFINE QLOCAL(SHUT) PUT(DISABLED)
        DEFINE QLOCAL(DEV.REPORTS)";
    group.mqsc("QM1", definitions).await;
    let mut queues = Vec::new();
    for name in ["A", "B", "TWO", "DEV.REPORTS"] {
        queues.push(Queue::open(&group, "QM1", name).await);
    }
    let mut drain = async || {
        let mut all = Vec::new();
        for queue in &mut queues {
            all.push((queue.depth().await, queue.drain().await));
        }
        all
    };
    group.qsg(["stop", "QM2"]).ok().await;
    let membership = Membership::new(group.config.clone(), "QM2").await.unwrap();
    let epoch = membership.register(None, None, &CancellationToken::new()).await.unwrap().unwrap();
    let (store, _recovery) = membership.open_store(epoch, report_expiry).await.unwrap();

    // The queue that refuses the third message is the first, the middle and the last in turn.
    let reported = Md { report: report::COA_WITH_DATA, reply_to_q: "DEV.REPORTS".into(), ..persistent() };
    for order in [["TWO", "A", "B"], ["A", "TWO", "B"], ["A", "B", "TWO"]] {
        let mut unit = Unit::default();
        let outcome = fan_out(&store, Some(&mut unit), order, &reported, &["1", "2", "3"]).await;
        assert_eq!(outcome, Err((2, Reason::Q_FULL)));
        store.commit(unit).await.unwrap();
        let copies = (2, "1 2".to_owned());
        assert_eq!(drain().await, [copies.clone(), copies.clone(), copies, (6, "1 1 1 2 2 2".into())], "{order:?}");
    }

    let inhibited = fan_out(&store, None, ["A", "B", "SHUT"], &persistent(), &["4"]).await;
    assert_eq!(inhibited, Err((0, Reason::PUT_INHIBITED)));
    fan_out(&store, None, ["A", "B", "TWO"], &persistent(), &["5"]).await.unwrap();
    let copy = (1, "5".to_owned());
    assert_eq!(drain().await, [copy.clone(), copy.clone(), copy, (0, String::new())]);
    membership::leave(&store).await;
}

//! A restored copy of a group, and its promoted mirror, as the original's partner sees them.

use super::{depth, link, named, put, refusal, shows, status, texts};
use crate::harness::{Group, assert_contains};
use crate::mirror::{Site, status_shows};
use crate::standby::reserve_port;

async fn qmids(west: &Group) -> Vec<String> {
    let saved = west.try_mqsc("QM1", "DISPLAY CHSTATUS(ORDERS) SAVED ALL").await.objects();
    saved.iter().map(|status| status.text("RQMID").unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_restored_copy_reaches_nobody_until_it_is_told_to_and_never_passes_for_the_original() {
    let services = "[services]\nallow = ['/usr/bin']";
    let (east, west) = tokio::join!(named("EAST", 1).config(services).start(), named("WEST", 1).start());
    link(&east, &west, "ORDERS", "", "").await;
    let service = "DEFINE SERVICE(FEED) SERVTYPE(SERVER) CONTROL(QMGR) STARTCMD('/usr/bin/sleep') STARTARG('300')";
    east.mqsc("QM1", &format!("{service}\nSTART CHANNEL(ORDERS)")).await;
    put(&east, "ORDERS", ["first"]).await;
    depth(&east, "ORDERS.X", 0).await;
    east.qsg(["backup", "copy"]).ok().await;
    let original = qmids(&west).await;

    let mut copy = named("EAST", 1).config(services).made_by("restore", &east.path("copy")).start().await;
    assert_contains(
        &copy.made,
        "until RESET CHANNEL('ORDERS') and START CHANNEL('ORDERS')\nleft stopped, until START SERVICE('FEED')\n",
    );
    put(&copy, "ORDERS", ["test"]).await;
    status(&copy, "ORDERS", "STATUS(STOPPED)").await;
    assert!(copy.try_mqsc("QM1", "DISPLAY SVSTATUS(FEED)").await.objects().is_empty());

    // Even once it is started, the partner keeps the original's place.
    copy.mqsc("QM1", "START SERVICE(FEED)\nRESET CHANNEL(ORDERS)\nSTART CHANNEL(ORDERS)").await;
    assert_eq!(texts(&west, "ORDERS", 2).await, ["first", "test"]);
    east.mqsc("QM1", "STOP CHANNEL(ORDERS)").await;
    status(&east, "ORDERS", "STATUS(STOPPED)").await;
    east.mqsc("QM1", "START CHANNEL(ORDERS)").await;
    put(&east, "ORDERS", ["second"]).await;
    assert_eq!(texts(&west, "ORDERS", 1).await, ["second"]);

    let twin = qmids(&west).await.into_iter().find(|qmid| !original.contains(qmid)).unwrap();
    let delete = format!("DELETE CHSTATUS(ORDERS) RQMID('{twin}')");
    assert_contains(&refusal(&west, &delete).await, "it is running");
    copy.mqsc("QM1", "STOP CHANNEL(ORDERS)").await;
    copy.stop().await;
    west.mqsc("QM1", &delete).await;
    assert_eq!(qmids(&west).await, original);
    assert_contains(&refusal(&west, &delete).await, "no such saved status");

    copy.start_again().await;
    shows(&copy, "DISPLAY SVSTATUS(FEED)", "STATUS(RUNNING)").await;
}

#[tokio::test]
async fn a_restored_copy_leaves_the_originals_listener_port_alone_until_it_is_told_to_take_it() {
    let (mut original, port) = (named("EAST", 1).start().await, reserve_port());
    let number = port.local_addr().unwrap().port();
    original.mqsc("QM1", &format!("DEFINE LISTENER(EXTRA) TRPTYPE(TCP) PORT({number}) CONTROL(QMGR)")).await;
    original.qsg(["backup", "copy"]).ok().await;
    original.stop().await;

    let mut copy = named("EAST", 1).made_by("restore", &original.path("copy")).start().await;
    assert_contains(&copy.made, "left stopped, until START LISTENER('EXTRA')\n");
    assert!(copy.try_mqsc("QM1", "DISPLAY LSSTATUS(EXTRA)").await.objects().is_empty());
    copy.mqsc("QM1", "START LISTENER(EXTRA)").await;
    copy.stop().await;
    copy.start_again().await;
    shows(&copy, "DISPLAY LSSTATUS(EXTRA)", "STATUS(RUNNING)").await;
}

#[tokio::test]
async fn a_promoted_mirror_carries_on_the_originals_channels() {
    let site = Site::start(&[]).await;
    let east = named("EAST", 1).config(&site.config("synchronous"));
    let (mut east, west) = tokio::join!(east.start(), named("WEST", 1).start());
    status_shows(&east, "in step").await;
    link(&east, &west, "ORDERS", "", "").await;
    east.mqsc("QM1", "START CHANNEL(ORDERS)").await;
    put(&east, "ORDERS", ["before"]).await;
    assert_eq!(texts(&west, "ORDERS", 1).await, ["before"]);
    let original = qmids(&west).await;
    east.kill_all().await;

    let promoted = named("EAST", 1).made_by("dr promote", &site.path("mirror")).start().await;
    put(&promoted, "ORDERS", ["after"]).await;
    assert_eq!(texts(&west, "ORDERS", 1).await, ["after"]);
    assert_eq!(qmids(&west).await, original);
}

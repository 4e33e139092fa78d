//! A synchronous mirror has all that was acknowledged, and all that anyone has seen.

use std::fs;

use nix::sys::signal::Signal;
use qclient::{Connector, Get, PutOptions, XaFlags, Xid};
use qconfig::Config;
use tokio::task::JoinHandle;

use super::{Site, metric_is, status_shows};
use crate::harness::{Group, Process, Qsg, TIMEOUT, assert_contains, eventually};
use crate::mqi::queue::{Queue, bodies, patterned, persistent};
use crate::security::certificates::Certificates;

const QUEUE: &str = "DEV.QUEUE.1";

/// Starts a persistent put, and waits until it is in the member's log and waiting for the mirror.
pub(super) async fn held_put(group: &Group, mut queue: Queue, member: &str, body: &'static str) -> JoinHandle<bool> {
    let put = tokio::spawn(async move { queue.put_md(persistent(), body).await.is_ok() });
    metric_is(group, member, "qsg_mirror_waiting_commits", "1").await;
    put
}

async fn figure(group: &Group, query: &'static str) -> i64 {
    sqlx::query_scalar(query).fetch_one(&mut group.postgres().await).await.unwrap()
}

#[tokio::test]
async fn a_promoted_mirror_has_all_that_was_acknowledged_and_the_old_site_acknowledges_no_more() {
    let pem = Certificates::new();
    pem.self_signed("site");
    fs::write(pem.path("secret"), "0123456789abcdef\n").unwrap();
    let [cert, key, secret] = ["site.pem", "site.key", "secret"].map(|name| pem.path(name).display().to_string());
    let site = Site::start(&["--cert", &cert, "--key", &key, "--secret-file", &secret]).await;
    let config = format!("{}ca = '{cert}'\nsecret = {{ file = '{secret}' }}", site.config("synchronous"));
    let group = Group::builder().members(2).config(&config).start().await;
    let script = "DEFINE CFSTRUCT(SPARE) RECAUTO(NO)\nDEFINE QLOCAL(PURGED) CFSTRUCT(SPARE)\nDEFINE QLOCAL(GONE)";
    group.mqsc("QM2", &format!("{script}\nDEFINE QLOCAL(OWN) QSGDISP(QMGR)")).await;
    status_shows(&group, "in step").await;
    assert_contains(&group.qsg(["status"]).ok().await, "synchronous, in step, no lag");

    let (mut one, mut two) = (Queue::open(&group, "QM1", QUEUE).await, Queue::open(&group, "QM2", QUEUE).await);
    for body in ["got", "in-doubt", "kept"] {
        one.put_md(persistent(), body).await.unwrap();
    }
    let large = patterned(1, 5 << 20);
    Queue::open(&group, "QM2", "OWN").await.put_md(persistent(), large.clone()).await.unwrap();
    group.qsg(["put", "PURGED", "--persistent"]).stdin("purged").ok().await;
    group
        .mqsc("QM1", "BACKUP CFSTRUCT(*)\nRESET CFSTRUCT(SPARE) ACTION(FAIL)\nRECOVER CFSTRUCT(SPARE) TYPE(PURGE)")
        .await;
    two.get(Get::new()).await.unwrap();
    let xid = Xid::new(7, "global", "branch");
    two.connection.xa_start(&xid, XaFlags::empty()).await.unwrap();
    two.get(Get::new().syncpoint()).await.unwrap();
    two.try_put(persistent(), PutOptions::SYNCPOINT, "prepared").await.unwrap();
    two.connection.xa_end(&xid, XaFlags::SUCCESS).await.unwrap();
    two.connection.xa_prepare(&xid).await.unwrap();
    group.mqsc("QM2", "DELETE QLOCAL(GONE)\nDEFINE QLOCAL(LAST) MAXDEPTH(77)").await;
    one.put_md(persistent(), "last").await.unwrap();
    group.qsg(["user", "add", "auditor", "--no-password"]).ok().await;

    // The old site is still running.
    let _promoted = site.promote().await;
    assert!(two.put("fleeting").await.is_err() && one.put_md(persistent(), "late").await.is_err());
    group.logged("its mirror has been promoted").await;
    assert_contains(&group.qsg(["dr", "suspend"]).fails().await, "--force");
    assert_contains(&site.qsg("dr status mirror").ok().await, "Promoted    yes");

    let there = Config::load(&site.path("data/sysplex.toml")).unwrap();
    let mut connection = Connector::new([there.members[0].listen]).connect().await.unwrap();
    assert_eq!(connection.xa_recover().await.unwrap(), std::slice::from_ref(&xid));
    connection.xa_commit(&xid).await.unwrap();
    assert_eq!(site.qsg("get DEV.QUEUE.1").ok().await, "kept\nprepared\nlast\n");
    assert_eq!(site.qsg("get PURGED").ok().await, "");
    site.qsg("get OWN QM2 --output large").ok().await;
    assert!(fs::read(site.path("large")).unwrap() == large);
    assert_contains(&site.qsg("mqsc").stdin("DISPLAY QLOCAL(LAST) MAXDEPTH").ok().await, "77");
    assert_contains(&site.qsg("user list").ok().await, "auditor");
    assert_contains(&site.qsg("get GONE").fails().await, "2085");
}

#[tokio::test]
async fn stopping_a_rebuild_that_waits_for_the_mirror_brings_no_advice_to_purge() {
    let site = Site::start(&[]).await;
    let mut group = Group::builder().members(2).config(&site.config("synchronous")).start().await;
    let queue = Queue::open(&group, "QM1", QUEUE).await;
    site.kill().await;
    let put = held_put(&group, queue, "QM1", "a").await;
    group.kill("QM1").await;
    assert!(!put.await.unwrap());
    group.logged("waiting for the mirror").await;
    group.kill(Process::Redis).await;
    let is_building = async || figure(&group, "SELECT max(builder) FROM qsg.structures WHERE id > 99").await > 0;
    eventually("a rebuild has begun", is_building).await;

    group.stop().await;
    assert!(!group.log().contains("TYPE(PURGE)"), "{}", group.log());
}

#[tokio::test]
async fn nothing_is_seen_while_the_mirror_is_away_until_an_operator_suspends_it() {
    let mut site = Site::start(&[]).await;
    let mut group = Group::builder().members(2).config(&site.config("synchronous")).start().await;
    let (one, mut two) = (Queue::open(&group, "QM1", QUEUE).await, Queue::open(&group, "QM2", QUEUE).await);

    // Neither its own member, nor a peer that recovers that, nor a rebuild shows a record that the mirror lacks.
    site.kill().await;
    let put = held_put(&group, one, "QM1", "a").await;
    status_shows(&group, "holding up commits").await;
    assert!(!put.is_finished() && two.all(Get::new().browse()).await.is_empty());
    group.up.pid.freeze();
    group.kill("QM1").await;
    assert!(!put.await.unwrap());
    let is_sealed = async || figure(&group, "SELECT count(*) FROM qsg.epochs WHERE state = 'sealed'").await > 0;
    eventually("QM1's log is sealed", is_sealed).await;
    group.up.pid.signal(Signal::SIGCONT);
    group.logged("waiting for the mirror").await;
    assert!(two.all(Get::new().browse()).await.is_empty());
    group.kill(Process::Redis).await;
    let is_building = async || figure(&group, "SELECT max(builder) FROM qsg.structures WHERE id > 99").await > 0;
    eventually("a rebuild has begun", is_building).await;
    status_shows(&group, "holding up commits").await;
    assert!(is_building().await);
    site.start_again().await;
    assert_eq!(two.body(Get::new().browse().wait(TIMEOUT)).await, "a");

    site.kill().await;
    let put = held_put(&group, two, "QM2", "b").await;
    group.qsg(["dr", "suspend"]).ok().await;
    assert!(put.await.unwrap());
    group.qsg(["put", QUEUE, "QM2", "--persistent"]).stdin("c").ok().await;
    status_shows(&group, "suspended, lag").await;
    status_shows(&group, "refused").await;
    assert_contains(&group.qsg(["dr", "resume"]).fails().await, "commits would only wait");
    site.start_again().await;
    status_shows(&group, "suspended, no lag\n").await;
    assert_contains(&group.qsg(["dr", "resume"]).ok().await, "in step");
    group.serving("QM1").await;
    let mut one = Queue::open(&group, "QM1", QUEUE).await;
    one.put_md(persistent(), "d").await.unwrap();
    assert_eq!(bodies(&one.all(Get::new().browse()).await), "a b c d");

    // A member that would not wait is turned away.
    let mut lax = group.config.clone();
    (lax.mirror, lax.members[0].name) = (None, "LAX".into());
    fs::write(group.path("lax.toml"), lax.to_toml()).unwrap();
    let start = Qsg::new(&group.path(""), ["start", "LAX", "--config", "lax.toml"]);
    assert_contains(&start.fails().await, "`qsg dr suspend` first");

    group.kill_all().await;
    site.kill().await;
    // It starts though its own mirror, at the old site, is not there yet. Then it fails back.
    let mut home = Site::start(&[]).await;
    home.kill().await;
    fs::write(site.path("sysplex.toml"), home.config("synchronous")).unwrap();
    let mut promoted = site.promote().await;
    site.qsg("put DEV.QUEUE.1 --persistent").stdin("e").ok().await;
    home.start_again().await;
    let is_resumed = async || site.qsg("dr resume").run().await.stdout.contains("in step");
    eventually("the old site's mirror is in step", is_resumed).await;
    promoted.pid.signal(Signal::SIGINT);
    promoted.finish().await;
    let _back = home.promote().await;
    assert_eq!(home.qsg("get DEV.QUEUE.1").ok().await, "a\nb\nc\nd\ne\n");
}

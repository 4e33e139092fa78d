//! Coupling facilities that someone else runs: several of them, Sentinel sets, TLS and passwords.

pub mod servers;

use std::time::Duration;

use qclient::{Get, Md, OpenOptions, PutOptions, Reason};
use servers::{Certificates, PRIMARY_NAME, Server, Settings, sentinel_cf};

use crate::harness::{Group, Qsg, assert_contains, eventually};
use crate::structure_commands::queues::{define, define_named, drain, put, try_put};

/// Two members on these facilities, with queue Q in structure APP.
async fn group_on(cfs: &str) -> Group {
    let group = Group::builder().members(2).config(cfs).start().await;
    define(&group, "").await;
    group
}

/// A primary, its replica, and three Sentinels.
async fn sentinel_set(primary: Settings, down_after_ms: u32) -> (Server, Server, Vec<Server>) {
    let primary = primary.start().await;
    let replica = Settings::default().replica_of(&primary).await;
    let sentinels = Settings::default().sentinels_of(&primary, down_after_ms).await;
    (primary, replica, sentinels)
}

#[tokio::test]
async fn clients_stay_connected_through_a_sentinel_fail_over_that_drops_the_last_writes() {
    let (primary, replica, sentinels) = sentinel_set(Settings::default(), 1500).await;
    let group = group_on(&sentinel_cf(&sentinels)).await;
    define_named(&group, "OTHER", "WAITED.FOR", "").await;
    let (mut one, mut two, mut waiter) =
        (group.connect("QM1").await, group.connect("QM2").await, group.connect("QM2").await);
    let waited_for = waiter.open("WAITED.FOR", OpenOptions::INPUT_EXCLUSIVE).await.unwrap();
    let waiting = tokio::spawn(async move { waiter.get(&waited_for, Get::new().wait(Duration::MAX)).await });
    put(&mut one, "Q", &["got", "kept"]).await;
    eventually("the replica has them", async || replica.structures_with_messages().await == 1).await;

    // The replica misses what follows: it can't log in again.
    replica.run("CONFIG SET masterauth wrong").await;
    primary.run("CLIENT KILL TYPE replica").await;
    let queue = two.open("Q", OpenOptions::INPUT_SHARED | OpenOptions::OUTPUT).await.unwrap();
    assert_eq!(two.get(&queue, Get::new()).await.unwrap().body, "got");
    put(&mut two, "Q", &["missed"]).await;
    two.put(&queue, Md::default(), PutOptions::SYNCPOINT, "uncommitted").await.unwrap();
    primary.kill().await;

    group.logged("structure APP is back on CF01").await;
    assert_eq!(replica.info("role").await, "master");
    put(&mut one, "WAITED.FOR", &["awaited"]).await;
    assert_eq!(waiting.await.unwrap().unwrap().body, "awaited");
    assert_eq!(drain(&mut one, "Q").await, ["kept", "missed"]);
    assert_eq!(two.commit().await.unwrap_err().reason(), Reason::BACKED_OUT);
}

#[tokio::test]
async fn members_leave_a_deposed_primary_that_still_answers_even_with_a_sentinel_down() {
    let deaf = Settings::default().line("rename-command SLAVEOF ''").line("rename-command REPLICAOF ''");
    let (primary, replica, sentinels) = sentinel_set(deaf, 600_000).await;
    let group = group_on(&sentinel_cf(&sentinels)).await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["before"]).await;

    sentinels[0].kill().await;
    let fail_over = format!("SENTINEL FAILOVER {PRIMARY_NAME}");
    eventually("a fail-over starts", async || sentinels[2].try_ask::<()>(&fail_over).await.is_ok()).await;

    group.logged("structure APP is back on CF01").await;
    assert_eq!([primary.info("role").await, replica.info("role").await], ["master", "master"]);
    let has_members = async || primary.try_ask::<String>("CLIENT LIST").await.unwrap().contains("cmd=fcall");
    eventually("no member uses the old primary", async || !has_members().await).await;
    put(&mut connection, "Q", &["after"]).await;
    assert_eq!(drain(&mut group.connect("QM2").await, "Q").await, ["before", "after"]);
}

#[tokio::test]
async fn a_primary_restarted_empty_before_its_sentinels_notice_is_rebuilt() {
    let (mut primary, _replica, sentinels) = sentinel_set(Settings::default(), 600_000).await;
    let group = group_on(&sentinel_cf(&sentinels)).await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["one", "fleeting", "two"]).await;

    primary.restart().await;

    assert_eq!(drain(&mut connection, "Q").await, ["one", "two"]);
    for sentinel in &sentinels {
        sentinel.kill().await;
    }
    put(&mut connection, "Q", &["fleeting, with no Sentinel left"]).await;
    assert_eq!(drain(&mut group.connect("QM2").await, "Q").await, ["fleeting, with no Sentinel left"]);
}

#[tokio::test]
async fn a_first_replica_and_a_freed_backlog_cost_no_rebuild_but_a_spell_as_a_replica_does() {
    let primary = Settings::default().line("repl-backlog-ttl 1").start().await;
    let mut group = group_on(&primary.as_cf("CF01")).await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["fleeting", "got"]).await;

    let first_id = primary.info("master_replid").await;
    let replica = Settings::default().replica_of(&primary).await;
    assert_ne!(primary.info("master_replid").await, first_id);
    replica.run("REPLICAOF NO ONE").await;
    let has_freed_backlog = async || primary.info("repl_backlog_active").await == "0";
    eventually("the primary frees its backlog", has_freed_backlog).await;
    primary.run("CLIENT KILL TYPE normal").await;
    primary.run("CLIENT KILL TYPE pubsub").await;
    assert_eq!(drain(&mut connection, "Q").await, ["fleeting", "got"]);
    assert!(!group.log().contains("has failed"), "{}", group.log());

    // With no member there to see it, the same process takes the replica's old data, and loses the mark of its
    // promotion.
    put(&mut connection, "Q", &["new"]).await;
    drop(connection);
    group.stop().await;
    primary.follow(&replica).await;
    primary.run("REPLICAOF NO ONE").await;
    eventually("the primary frees its backlog", has_freed_backlog).await;
    group.start_again().await;

    group.logged("structure APP has failed: Redis has been a replica meanwhile").await;
    assert_eq!(drain(&mut group.connect("QM2").await, "Q").await, ["new"]);
}

#[tokio::test]
async fn a_change_of_maxmemory_policy_raises_an_alarm_and_an_eviction_fails_the_structure() {
    let redis = Server::start().await;
    let group = group_on(&format!("recovery.hung_after = '60m'\n{}", redis.as_cf("CF01"))).await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "Q", &["fleeting"]).await;

    redis.run("CONFIG SET maxmemory-policy allkeys-lru").await;
    group.logged("Redis has maxmemory-policy allkeys-lru").await;
    let shows_it = async || group.mqsc("QM1", "DISPLAY CFSTATUS(APP)").await.contains("maxmemory-policy allkeys-lru");
    eventually("DISPLAY shows the alarm", shows_it).await;
    redis.run("CONFIG SET maxmemory-policy noeviction").await;
    assert_eq!(drain(&mut connection, "Q").await, ["fleeting"]);

    put(&mut connection, "Q", &["one", "two"]).await;
    redis.run("CONFIG SET maxmemory-policy allkeys-random maxmemory 1").await;
    eventually("Redis evicts", async || redis.info("evicted_keys").await != "0").await;
    redis.run("CONFIG SET maxmemory 0 maxmemory-policy noeviction").await;
    group.logged("structure APP is back on CF01").await;
    assert_eq!(drain(&mut connection, "Q").await, ["one", "two"]);
}

#[tokio::test]
async fn flushing_the_functions_under_load_loses_nothing_and_fails_no_call() {
    let redis = Server::start().await;
    let group = group_on(&redis.as_cf("CF01")).await;
    let (mut putter, mut getter) = (group.connect("QM1").await, group.connect("QM2").await);
    let bodies: Vec<_> = (0..300).map(|n| format!("{} {n}", ["fleeting", "persistent"][n % 2])).collect();

    let putting = async {
        for body in &bodies {
            try_put(&mut putter, "Q", body.clone()).await.unwrap();
        }
    };
    let getting = async {
        let queue = getter.open("Q", OpenOptions::INPUT_SHARED).await.unwrap();
        for (count, body) in bodies.iter().enumerate() {
            if count % 10 == 0 {
                redis.run("FUNCTION FLUSH").await;
            }
            let message = getter.get(&queue, Get::new().wait(crate::harness::TIMEOUT)).await.unwrap();
            assert_eq!((&message.body[..], message.md.backout_count), (body.as_bytes(), 0));
        }
    };
    tokio::join!(putting, getting);

    assert_eq!(drain(&mut getter, "Q").await, [""; 0]);
    assert!(!group.log().contains("has failed"), "{}", group.log());
}

#[tokio::test]
async fn structures_spread_over_two_facilities_and_move_down_their_preflists() {
    let (mut first, second) = (Server::start().await, Server::start().await);
    let policy = "[[structure]]\nname = 'QSG1APP'\npreflist = ['CF01', 'CF02']\n\
                  [[structure]]\nname = 'QSG1FAR'\npreflist = ['CF02']\n\
                  [[structure]]\nname = 'QSG1PINNED'\npreflist = ['CF01']";
    let group = group_on(&[first.as_cf("CF01"), second.as_cf("CF02"), policy.to_owned()].join("\n")).await;
    define_named(&group, "FAR", "FAR.Q", "").await;
    define_named(&group, "PINNED", "PINNED.Q", "").await;
    let mut connection = group.connect("QM1").await;
    put(&mut connection, "FAR.Q", &["fleeting"]).await;
    for queue in ["Q", "FAR.Q", "PINNED.Q"] {
        let md = Md { persistence: qclient::constants::persistence::PERSISTENT, ..Md::default() };
        connection.put1(queue, md, PutOptions::SYNCPOINT, "one unit").await.unwrap();
    }
    connection.commit().await.unwrap();
    assert_eq!((first.structures_with_messages().await, second.structures_with_messages().await), (2, 1));

    first.kill().await;

    assert_eq!(drain(&mut connection, "Q").await, ["one unit"]);
    group.logged("structure APP is back on CF02").await;
    assert_eq!(drain(&mut connection, "FAR.Q").await, ["fleeting", "one unit"]);
    first.restart().await;
    assert_eq!(drain(&mut connection, "PINNED.Q").await, ["one unit"]);
    group.logged("structure PINNED is back on CF01").await;
}

#[tokio::test]
async fn tls_and_passwords_let_a_member_in_only_when_they_are_right_and_stay_out_of_the_log() {
    const PASSWORD: &str = "hunter2/#@?";
    let certificates = Certificates::new();
    let secure = Settings::default().tls(&certificates);
    let primary = secure.clone().password(PASSWORD).start().await;
    let _replica = secure.clone().password(PASSWORD).replica_of(&primary).await;
    let sentinels = secure.password("hunter2-sentinel").sentinels_of(&primary, 600_000).await;
    std::fs::write(certificates.path("password"), format!("{PASSWORD}\r\n")).unwrap();
    let from_file = format!("{{ file = '{}' }}", certificates.path("password"));
    let passwords = format!("password = {from_file}\nsentinel_password = 'hunter2-sentinel'");
    let right = format!("{}\n{}\n{passwords}", sentinel_cf(&sentinels), certificates.keys());
    let plain = format!("{}\n{}\npassword = '{PASSWORD}'", primary.as_cf("CF01"), certificates.keys());
    let sentinel_as_redis = plain.replace(&primary.url(), &sentinels[0].url()).replace(PASSWORD, "hunter2-sentinel");
    let wrong = [
        (right.replace(&from_file, "'hunter2-wrong'"), "refuses the user name or password"),
        (right.replace("hunter2-sentinel", "hunter2-wrong"), "no Sentinel names the primary"),
        (right.replace(PRIMARY_NAME, "unknown"), "knows no primary named \"unknown\""),
        (plain.replace("password =", "#"), "wants a password"),
        (plain.replace("ca.pem", "other-ca.pem"), "invalid peer certificate"),
        (plain.replace("127.0.0.1", "localhost"), "invalid peer certificate"),
        (plain.replace("cert =", "#").replace("key =", "#"), "ertificate"),
        (primary.as_cf("CF01").replace("rediss", "redis"), "does it want TLS"),
        (sentinel_as_redis, "is a Sentinel"),
    ];
    let named = |(n, (cf, _)): (usize, &(String, &str))| cf.replace("CF01", &format!("WRONG{n}"));
    let cfs: Vec<_> =
        [right.clone(), plain.replace("CF01", "CF02")].into_iter().chain(wrong.iter().enumerate().map(named)).collect();
    let policy =
        "[[structure]]\nname = 'QSG1APP'\npreflist = ['CF01']\n[[structure]]\nname = 'QSG1FAR'\npreflist = ['CF02']";
    let group = Group::builder().members(1).config(&cfs.join("\n")).config(policy).start().await;

    define(&group, "").await;
    define_named(&group, "FAR", "FAR.Q", "").await;
    let mut connection = group.connect("QM1").await;
    for queue in ["Q", "FAR.Q"] {
        put(&mut connection, queue, &["over TLS"]).await;
        assert_eq!(drain(&mut connection, queue).await, ["over TLS"]);
    }
    for (n, (_, why)) in wrong.iter().enumerate() {
        let says_why = |line: &str| line.contains(&format!("WRONG{n} is out of reach")) && line.contains(why);
        eventually(&format!("the log says of WRONG{n} {why:?}"), async || group.log().lines().any(says_why)).await;
    }
    assert!(!group.log().contains("hunter2"), "{}", group.log());

    for (mistake, why) in [
        (plain.replace("ca.pem", "missing.pem"), "missing.pem: No such file"),
        (plain.replace("client.key", "client.pem"), "client.pem holds no private key"),
        (plain.replace("rediss", "redis"), "must start with rediss://"),
        (plain.replace("rediss://", &format!("rediss://:{PASSWORD}@")), "percent-encoded"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let db2 = group.config.db2.as_ref().unwrap().url.expose();
        std::fs::write(directory.path().join("sysplex.toml"), format!("db2.url = {db2:?}\n{mistake}")).unwrap();
        let error = Qsg::new(directory.path(), ["start", "QM2"]).fails().await;
        assert_contains(&error, why);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

//! TLS on channels.

use qclient::{Connector, Reason, Tls};

use super::certificates::Certificates;
use super::{client, follow_advice, reason, run, user_of};
use crate::harness::{Group, Qsg, assert_contains};

const HERE: &str = "subjectAltName=DNS:localhost";
const LEAF: &str = "basicConstraints=CA:FALSE";

async fn outcome(group: &Group, channel: &str, tls: Tls) -> Reason {
    reason(client(group, channel).tls(tls).connect().await)
}

/// A group with certificates of every kind, and their files.
async fn start() -> (Group, Certificates) {
    let files = Certificates::new();
    ["ca", "other", "pinned"].into_iter().for_each(|name| files.self_signed(name));
    files.issue("ca", "server", "/CN=QSG1", HERE);
    files.issue("other", "labelled", "/CN=QSG1", "");
    files.issue("ca", "elsewhere", "/CN=QSG1", "subjectAltName=DNS:elsewhere.invalid");
    files.issue("ca", "alice", "/O=Example/CN=alice", LEAF);
    files.issue("ca", "bare", "/O=Example/CN=bare", "");
    files.issue("ca", "revoked", "/CN=revoked", LEAF);
    files.issue("other", "stranger", "/O=Example/CN=alice", LEAF);
    files.issue("other", "barestranger", "/O=Example/CN=alice", "");
    files.issue("alice", "forged", "/CN=forged", "");
    files.revoke("revoked");
    let trusted = ["ca.pem", "pinned.pem", "alice.pem"].map(|file| std::fs::read(files.path(file)).unwrap()).concat();
    std::fs::write(files.path("trusted.pem"), trusted).unwrap();
    let pair = |name: &str| {
        format!("cert = {:?}\nkey = {:?}", files.path(&format!("{name}.pem")), files.path(&format!("{name}.key")))
    };
    let config = format!(
        "[tls]\n{}\nca = {:?}\ncrl = {:?}\n[[tls.certificate]]\nlabel = 'second'\n{}\n[[tls.certificate]]\nlabel = 'far'\n{}",
        pair("server"),
        files.path("trusted.pem"),
        files.path("crl.pem"),
        pair("labelled"),
        pair("elsewhere"),
    );
    let group = Group::builder().members(2).config(&config).start().await;
    (group, files)
}

#[tokio::test]
async fn a_channel_takes_the_sessions_and_certificates_that_its_definition_names() {
    let (group, files) = start().await;
    let define = |name: &str, attributes: &str| format!("DEFINE CHANNEL({name}) CHLTYPE(SVRCONN) {attributes}\n");
    let optional = |name: &str, ciphers: &str| define(name, &format!("SSLCAUTH(OPTIONAL) SSLCIPH({ciphers})"));
    let anonymous = || files.trusting("ca");

    for (name, ciphers) in [("T12", "ANY_TLS12"), ("T13", "TLS_CHACHA20_POLY1305_SHA256"), ("CODE", "C02C")] {
        run(&group, &optional(name, ciphers)).await;
        assert_eq!(outcome(&group, name, anonymous()).await, Reason::NONE, "{name}");
        assert_eq!(reason(client(&group, name).connect().await), Reason::SSL_INITIALIZATION_ERROR);
    }
    assert_eq!(outcome(&group, "T12", files.trusting("other")).await, Reason::JSSE_ERROR);
    assert_eq!(outcome(&group, "DEV.APP.SVRCONN", anonymous()).await, Reason::SSL_INITIALIZATION_ERROR);
    assert_contains(&run(&group, &optional("OLD", "TLS_RSA_WITH_AES_128_CBC_SHA256")).await, "closed");
    assert_eq!(outcome(&group, "OLD", anonymous()).await, Reason::SSL_INITIALIZATION_ERROR);

    run(&group, &define("MUTUAL", "SSLCIPH(ANY_TLS12_OR_HIGHER)")).await;
    for version in ["ANY_TLS12", "ANY_TLS13"] {
        run(&group, &format!("ALTER CHANNEL(MUTUAL) CHLTYPE(SVRCONN) SSLCIPH({version})")).await;
        assert_eq!(outcome(&group, "MUTUAL", anonymous()).await, Reason::SSL_INITIALIZATION_ERROR);
        for name in ["alice", "bare", "pinned"] {
            assert_eq!(outcome(&group, "MUTUAL", files.presenting(name)).await, Reason::NONE, "{name}");
        }
        for name in ["stranger", "barestranger", "forged", "revoked"] {
            assert_ne!(outcome(&group, "MUTUAL", files.presenting(name)).await, Reason::NONE, "{name}");
        }
    }
    group.logged("Revoked").await;

    run(&group, &define("PEER", "SSLCIPH(ANY) SSLCAUTH(OPTIONAL) SSLPEER('CN=ali*, O=example')")).await;
    assert_eq!(outcome(&group, "PEER", files.presenting("alice")).await, Reason::NONE);
    assert_eq!(outcome(&group, "PEER", anonymous()).await, Reason::SSL_PEER_NAME_MISMATCH);
    assert_eq!(outcome(&group, "PEER", files.presenting("bare")).await, Reason::SSL_PEER_NAME_MISMATCH);
    follow_advice(&group, "CN=bare").await;
    assert_eq!(outcome(&group, "PEER", files.presenting("bare")).await, Reason::NONE);

    let rules = "SET CHLAUTH(MUTUAL) TYPE(SSLPEERMAP) SSLPEER('O=Example') USERSRC(NOACCESS)
        SET CHLAUTH(MUTUAL) TYPE(SSLPEERMAP) SSLPEER('CN=alice') SSLCERTI('CN=ca') MCAUSER('app')";
    run(&group, rules).await;
    assert_eq!(user_of(client(&group, "MUTUAL").tls(files.presenting("alice"))).await, "app");
    assert_eq!(outcome(&group, "MUTUAL", files.presenting("bare")).await, Reason::NOT_AUTHORIZED);

    run(&group, &optional("LABELLED", "ANY) CERTLABL('second'")).await;
    assert_eq!(outcome(&group, "LABELLED", files.trusting("other")).await, Reason::NONE);
    for (label, refusal) in [("far", Reason::JSSE_ERROR), ("none", Reason::SSL_INITIALIZATION_ERROR)] {
        run(&group, &format!("ALTER CHANNEL(LABELLED) CHLTYPE(SVRCONN) CERTLABL('{label}')")).await;
        assert_eq!(outcome(&group, "LABELLED", anonymous()).await, refusal, "{label}");
    }
}

#[tokio::test]
async fn https_has_the_same_certificate() {
    let (group, files) = &start().await;
    let address = group.config.members[0].http.unwrap();
    assert_contains(&group.up.stdout(), &format!("https://{address}"));
    std::fs::write(files.path("request"), "GET /ibmmq/rest/v2/login HTTP/1.0\r\n\r\n").unwrap();
    let mut fetch = std::process::Command::new("openssl");
    fetch.args(["s_client", "-quiet", "-verify_return_error", "-connect", &address.to_string(), "-CAfile"]);
    let output = fetch.arg(files.path("ca.pem")).stdin(std::fs::File::open(files.path("request")).unwrap()).output();
    assert_contains(&String::from_utf8_lossy(&output.unwrap().stdout), "200 OK");
}

#[tokio::test]
async fn commands_carry_a_large_message() {
    let (group, files) = &start().await;
    run(group, "DEFINE CHANNEL(MUTUAL) CHLTYPE(SVRCONN) SSLCIPH(ANY_TLS13)").await;
    let secured = |arguments: &str| {
        let mut qsg = group.qsg(arguments.split(' '));
        qsg.command.args(["--channel", "MUTUAL"]);
        for (option, file) in [("--ca", "ca.pem"), ("--cert", "alice.pem"), ("--key", "alice.key")] {
            qsg.command.arg(option).arg(files.path(file));
        }
        qsg
    };
    let body: Vec<_> = (0..3_000_000_u32).map(|at| (at % 251) as u8).collect();
    std::fs::write(group.path("sent"), &body).unwrap();
    secured("put DEV.QUEUE.1 QM1 --file sent").ok().await;
    secured("get DEV.QUEUE.1 QM2 --output got").ok().await;
    assert!(std::fs::read(group.path("got")).unwrap() == body);
    assert_contains(&group.qsg(["put", "DEV.QUEUE.1", "--channel", "MUTUAL"]).fails().await, "needs --ca");
}

#[tokio::test]
async fn a_refresh_reaches_every_member() {
    let (group, files) = &start().await;
    run(group, "DEFINE CHANNEL(T13) CHLTYPE(SVRCONN) SSLCAUTH(OPTIONAL) SSLCIPH(ANY_TLS13)").await;
    let second = async |authority| {
        reason(Connector::new([group.address("QM2")]).channel("T13").tls(files.trusting(authority)).connect().await)
    };
    files.issue("other", "server", "/CN=QSG1", HERE);
    assert_eq!(second("ca").await, Reason::NONE);
    run(group, "REFRESH SECURITY(*) TYPE(SSL)").await;
    assert_eq!((second("ca").await, second("other").await), (Reason::JSSE_ERROR, Reason::NONE));

    std::fs::copy(files.path("alice.key"), files.path("server.key")).unwrap();
    assert_contains(&group.try_mqsc("QM2", "REFRESH SECURITY TYPE(SSL)").await.to_string(), "it is not the key of");
    assert_eq!(second("other").await, Reason::NONE);
}

#[tokio::test]
async fn a_member_does_not_start_without_its_certificate() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("sysplex.toml"), "[tls]\ncert = 'no.pem'\nkey = 'no.key'").unwrap();
    assert_contains(&Qsg::new(directory.path(), ["up", "--port", "0", "--members", "1"]).fails().await, "no.pem");
}

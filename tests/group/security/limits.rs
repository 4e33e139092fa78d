//! `[limits]`, and clients that would keep others out.

use qclient::{Md, PutOptions, Reason};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::{PASSWORD, as_operator, client, reason, run};
use crate::harness::{Group, TIMEOUT, eventually};

const CHANNEL: &str = "DEV.APP.SVRCONN";

async fn closed(mut socket: TcpStream) {
    let _ = tokio::time::timeout(TIMEOUT, socket.read_to_end(&mut Vec::new())).await.expect("the socket is still open");
}

#[tokio::test]
async fn each_limit_refuses_the_client_that_passes_it() {
    let limits = "[limits]\nconnections = 2\nhandshake_time = '3s'\nconnection_memory = '1M'";
    let group = Group::builder().members(1).config(limits).start().await;
    let silent = TcpStream::connect(group.address("QM1")).await.unwrap();
    let mut stalled = TcpStream::connect(group.address("QM1")).await.unwrap();
    stalled.write_all(&[0x16, 3, 1]).await.unwrap();

    let (mut first, _second) = (group.connect("QM1").await, group.connect("QM1").await);
    assert_eq!(reason(client(&group, CHANNEL).connect().await), Reason::CHANNEL_NOT_AVAILABLE);
    drop(as_operator(&group).await);

    first.put1("DEV.QUEUE.1", Md::default(), PutOptions::empty(), vec![0; 900_000]).await.unwrap();
    first.put1("DEV.QUEUE.1", Md::default(), PutOptions::empty(), vec![0; 900_000]).await.unwrap();
    let too_much = first.put1("DEV.QUEUE.1", Md::default(), PutOptions::empty(), vec![0; 2 << 20]).await;
    assert_eq!(reason(too_much), Reason::CONNECTION_BROKEN);
    group.logged("connection_memory").await;
    eventually("its place is free", async || client(&group, CHANNEL).connect().await.is_ok()).await;

    closed(silent).await;
    closed(stalled).await;
}

#[tokio::test]
async fn a_client_gets_in_past_silent_sockets_and_guessers() {
    let builder = Group::builder().members(1).config("[limits]\nhandshake_time = '10m'");
    let group = builder.env("MQ_APP_PASSWORD", PASSWORD).start().await;
    run(&group, "ALTER AUTHINFO(SYSTEM.DEFAULT.AUTHINFO.IDPWOS) AUTHTYPE(IDPWOS) FAILDLAY(60)").await;
    let (_, most) = nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE).unwrap();
    nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE, most, most).unwrap();
    let mut silent = Vec::new();
    for _ in 0..1100 {
        silent.push(TcpStream::connect(group.address("QM1")).await.unwrap());
    }
    closed(silent.remove(0)).await;

    let mut guesses = JoinSet::new();
    for guess in 0..20 {
        let guesser = client(&group, CHANNEL).credentials("app", guess.to_string()).connect_timeout(TIMEOUT);
        guesses.spawn(async move { guesser.connect().await.is_ok() });
    }
    group.connect("QM1").await;
    assert!(guesses.try_join_next().is_none(), "a guess was answered before FAILDLAY had passed");
}

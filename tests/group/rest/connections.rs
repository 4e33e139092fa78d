//! How many HTTP connections a member keeps, and for how long.

use std::net::SocketAddr;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::harness::{Group, TIMEOUT, eventually};

const MOST: usize = 2048;
const MOST_SILENT: usize = 1024;

async fn start() -> (Group, SocketAddr) {
    let (_, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, hard, hard).unwrap();
    let group = Group::builder().members(1).start().await;
    let address = group.config.members[0].http.unwrap();
    (group, address)
}

#[tokio::test]
async fn silent_ones_make_way() {
    let (_group, address) = start().await;
    let mut silent = Vec::new();
    for _ in 0..MOST_SILENT {
        silent.push(TcpStream::connect(address).await.unwrap());
    }
    let mut newcomer = served(address).await.unwrap();
    until_closed(&mut silent[0]).await;
    assert!(is_served(&mut newcomer).await);
}

#[tokio::test]
async fn one_too_many_is_closed() {
    let (_group, address) = start().await;
    let mut kept = Vec::new();
    eventually("the member has as many as it allows", async || {
        while let Some(stream) = served(address).await {
            kept.push(stream);
            assert!(kept.len() < 2 * MOST);
        }
        kept.len() >= MOST
    })
    .await;
    assert!(is_served(kept.last_mut().unwrap()).await);
    drop(kept);
    eventually("there is room again", async || served(address).await.is_some()).await;
}

#[tokio::test]
async fn slow_ones_are_closed() {
    let (_group, address) = start().await;
    let mut silent = TcpStream::connect(address).await.unwrap();
    let mut halfway = TcpStream::connect(address).await.unwrap();
    halfway.write_all(b"GET /healthz HTTP/1.1\r\n").await.unwrap();
    let mut idle = served(address).await.unwrap();
    tokio::join!(until_closed(&mut silent), until_closed(&mut halfway), until_closed(&mut idle));
}

/// A new connection on which one request has been answered, unless it was closed instead.
async fn served(address: SocketAddr) -> Option<TcpStream> {
    let mut stream = TcpStream::connect(address).await.unwrap();
    is_served(&mut stream).await.then_some(stream)
}

async fn is_served(stream: &mut TcpStream) -> bool {
    let exchange = async {
        stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").await.ok()?;
        let mut response = Vec::with_capacity(256);
        while !response.ends_with(b"alive\n") {
            stream.read_buf(&mut response).await.ok().filter(|count| *count > 0)?;
        }
        Some(())
    };
    timeout(TIMEOUT, exchange).await.unwrap().is_some()
}

async fn until_closed(stream: &mut TcpStream) {
    let _closed_or_reset = timeout(TIMEOUT, stream.read_to_end(&mut Vec::new())).await.unwrap();
}

//! A call that ran, but whose reply was lost with its connection (storage rule 11).

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cfstruct::Header;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::harness::*;

/// Stands between a member and its Redis.
struct Proxy {
    loses_next_reply: Arc<AtomicBool>,
}

impl Proxy {
    /// Returns the proxy, and a member that is connected through it.
    async fn start(structure: &Structure) -> (Self, Member) {
        let (socket, server) = (structure.socket.with_file_name("proxy.sock"), structure.socket.clone());
        let listener = UnixListener::bind(&socket).unwrap();
        let proxy = Self { loses_next_reply: Arc::default() };
        let loses_next_reply = proxy.loses_next_reply.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, UnixStream::connect(&server).await.unwrap(), loses_next_reply.clone()));
            }
        });
        let member = structure.member_through(&socket, 1);
        member.watermark().await.unwrap();
        (proxy, member)
    }

    /// Breaks the connection when Redis replies to the first call of `work`.
    async fn losing_a_reply<T>(&self, work: impl Future<Output = T>) -> T {
        self.loses_next_reply.store(true, Ordering::Relaxed);
        let outcome = work.await;
        assert!(!self.loses_next_reply.load(Ordering::Relaxed), "no reply was lost");
        outcome
    }
}

async fn relay(mut client: UnixStream, mut server: UnixStream, loses_next_reply: Arc<AtomicBool>) {
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let replies = async {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = from_server.read(&mut buffer).await {
            if loses_next_reply.swap(false, Ordering::Relaxed) || to_client.write_all(&buffer[..length]).await.is_err()
            {
                return;
            }
        }
    };
    tokio::select! {
        _ = tokio::io::copy(&mut from_client, &mut to_server) => {}
        () = replies => {}
    }
}

#[test]
fn a_put_an_apply_and_a_get_each_take_effect_once() {
    for expires_ms in [0, FAR_FUTURE_MS] {
        scenario(async |structure| {
            let (proxy, member) = Proxy::start(structure).await;
            let header = Header { expires_ms, ..member.header(QUEUE) };

            let put = [proxy.losing_a_reply(member.try_put(header, NO_LIMITS, "first")).await.unwrap()];
            assert_eq!(member.counts(QUEUE).await, (1, 1, 0));

            proxy.losing_a_reply(member.apply(record(1, 0, 10, &put))).await.unwrap();
            member.send_all(QUEUE, &["second"]).await;
            assert_eq!(member.counts(QUEUE).await, (2, 0, 0));

            let got = proxy.losing_a_reply(member.lock_first(QUEUE)).await;
            assert_eq!((text(&got).as_str(), got.header.backouts), ("first", 0));
            assert_eq!(member.counts(QUEUE).await, (1, 0, 1));
        });
    }
}

#[test]
fn a_resent_backout_does_not_unlock_what_a_resent_get_has_locked() {
    scenario(async |structure| {
        let (proxy, member) = Proxy::start(structure).await;
        member.send_all(QUEUE, &["only"]).await;
        let header = member.lock_first(QUEUE).await.header;

        // In the lost call the get finds nothing, and the backout then releases the message.
        let by_id = cfstruct::Search { msg_id: header.msg_id, ..any_message() };
        let backout = async { member.back_out(&[header.id]).await.unwrap() };
        let both = async { tokio::join!(biased; member.find(QUEUE, &by_id), backout) };
        let (got, ()) = proxy.losing_a_reply(both).await;

        assert_eq!(got.unwrap().header, Header { backouts: 1, ..header });
        assert_eq!(member.counts(QUEUE).await, (0, 0, 1));
    });
}

#[test]
fn a_get_of_several_messages_is_undone_and_resent_for_one() {
    scenario(async |structure| {
        let (proxy, member) = Proxy::start(structure).await;
        member.send_all(QUEUE, &["first", "second"]).await;

        let got = proxy.losing_a_reply(member.get(QUEUE, &any_message(), &[], 2)).await.unwrap();

        assert_eq!(
            (got.locked.iter().map(text).collect(), got.stop),
            (vec!["first".to_owned()], cfstruct::Stop::Unknown)
        );
        assert_eq!(member.texts(QUEUE).await, ["second"]);
    });
}

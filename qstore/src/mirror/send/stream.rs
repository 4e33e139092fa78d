//! Sends this epoch's log to a synchronous mirror as it is forced, and lets each commit go on once the mirror has it
//! (storage rule 26). Sending never waits for a reply.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use qconfig::MirrorConfig;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::link::{self, Cursor, Link};
use super::{FailureLog, RETRY_PAUSE};
use crate::mirror::Error;
use crate::mirror::protocol::MirrorRequest;
use crate::mirror::state::Outline;
use crate::store::{Barrier, Mark, Store};

/// How often an idle stream renews its lease, and how soon commits go on once the mirror has come into step.
const HEARTBEAT: Duration = Duration::from_millis(200);
/// How many requests may be unanswered: seconds' worth, at the fastest that a disk forces.
const WINDOW: usize = 64 << 10;

/// Returns only if the mirror has been promoted.
pub(super) async fn run(store: &Store, mirror: &MirrorConfig) {
    let Some(barrier) = &store.log.barrier else { return std::future::pending().await };
    let consequence = "commits wait for it, unless `qsg dr suspend` has said that they need not";
    let mut failures = FailureLog { mirror, consequence, last: None };
    loop {
        match stream(store, barrier, mirror, &mut failures).await {
            Err(Error::Promoted) => return,
            Err(error) => failures.failed(&error),
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn stream(
    store: &Store,
    barrier: &Barrier,
    mirror: &MirrorConfig,
    failures: &mut FailureLog<'_>,
) -> Result<Infallible, Error> {
    let mut link = Link::open(mirror, &store.db2).await?;
    let mut seen = store.view();
    let mut sent = link.update(&store.db2, &seen).await?;
    let mirrored = link.ends().await?.get(&store.epoch).copied().unwrap_or(0);
    let floor = store.view().records.epoch(store.epoch).map_or(0, |own| own.floor);
    let mut cursor = Cursor::new(
        crate::directories::log_directories(&store.config, &store.member).log(store.epoch),
        mirrored,
        floor,
    );
    let ((mut reader, mut writer), (posted, mut awaited)) = (link.into_halves(), mpsc::channel::<Option<Mark>>(WINDOW));

    let sending = async {
        loop {
            // Read the view last, so that it is no older than any view under which these records were written.
            let mark = barrier.mark();
            let end = mark.end.max(store.log.statistics().forced);
            let view = store.view();
            if !Arc::ptr_eq(&view, &seen) && sent.merged(&Outline::of(&view)) != sent {
                let update = link::update_to(&store.db2, &view, sent.version).await?;
                sent = sent.merged(&update.outline);
                writer.write(&MirrorRequest::Update(update), &[]).await?;
                let _ = posted.send(None).await;
            }
            seen = view;
            loop {
                let (request, records) = cursor.next(end).await?.unwrap_or((MirrorRequest::Ping, Default::default()));
                let mark = mark.up_to(cursor.position);
                writer.write(&request, &records).await?;
                let _ = posted.send(Some(mark)).await;
                if cursor.position >= end {
                    break;
                }
            }
            let _ = timeout(HEARTBEAT, barrier.wanted.notified()).await;
        }
    };
    let releasing = async {
        loop {
            let mark = awaited.recv().await.flatten();
            let receipt = link::next_receipt(&mut reader, link::TIMEOUT).await?;
            failures.worked();
            if let Some(mark) = mark.filter(|_| receipt.in_step) {
                barrier.release(mark);
            }
        }
    };
    tokio::select! {
        biased;
        failed = releasing => failed,
        failed = sending => failed,
    }
}

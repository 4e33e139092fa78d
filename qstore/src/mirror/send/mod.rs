//! The members' side of a mirror. One member runs `moment_sender`. With a synchronous mirror, each member also sends
//! its own log (`stream`), and must send another epoch's log before it applies any of it (`peer_logs`).

mod link;
mod moment_sender;
mod peer_logs;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use db2shim::{Db2, MirrorState};
use qconfig::{Config, MirrorConfig};

use self::link::Link;
use super::Error;
use super::control::PROMOTED;
use crate::store::{Store, View};

pub use self::moment_sender::send_final_moment;
pub(crate) use self::peer_logs::send_peer_logs;

/// How soon a connection that failed is made again.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Runs an epoch's mirror tasks until the future is dropped, or the mirror is promoted.
pub(crate) async fn run(store: Arc<Store>) {
    let sending = async {
        // A member that sends nothing must still end once a peer has heard of the promotion.
        let Some(mirror) = &store.config.mirror else { return std::future::pending::<()>().await };
        tokio::select! {
            () = stream::run(&store, mirror) => {}
            () = moment_sender::run(&store, mirror) => {}
        }
        // If this fails, the next epoch learns of the promotion from the mirror.
        let _ = store.db2.record_promotion().await;
    };
    let mut views = store.views();
    let is_promoted = |view: &Arc<View>| view.records.mirror.state == MirrorState::Promoted;
    tokio::select! {
        () = sending => {}
        () = async { drop(views.wait_for(is_promoted).await) } => {}
    }
    store.terminate(PROMOTED.into());
}

/// Waits until a synchronous mirror has a change of definitions that was made offline, by no member.
pub(crate) async fn confirm(config: &Config, db2: &Db2) -> Result<(), crate::Error> {
    if matches!(db2.mirror().await?.state, MirrorState::Free | MirrorState::Suspended) {
        return Ok(());
    }
    let sent = async {
        let mirror = config.mirror.as_ref().ok_or_else(|| Error::Refused("this configuration lacks it".into()))?;
        let mut link = Link::open(mirror, db2).await?;
        link.update(db2, &View::default()).await?;
        link.await_replies().await?.in_step.then_some(()).ok_or_else(|| Error::Refused("it is not in step".into()))
    };
    let unconfirmed = |error| format!("the change is made here, but the mirror has not confirmed it: {error}");
    sent.await.map_err(|error: Error| crate::Error::Refused(unconfirmed(error)))
}

/// Logs why a link fails, once for each cause, and when it works again.
struct FailureLog<'a> {
    mirror: &'a MirrorConfig,
    /// The effect of a failure, for the log message.
    consequence: &'static str,
    last: Option<String>,
}

impl FailureLog<'_> {
    fn failed(&mut self, error: &Error) {
        let text = error.to_string();
        if self.last.replace(text.clone()).is_none_or(|last| last != text) {
            tracing::warn!("cannot send to the mirror at {}: {text}; {}", self.mirror.address(), self.consequence);
        }
    }

    fn worked(&mut self) {
        if self.last.take().is_some() {
            tracing::info!("sending to the mirror at {} again", self.mirror.address());
        }
    }
}

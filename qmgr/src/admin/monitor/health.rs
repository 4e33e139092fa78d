//! The routes that a supervisor and a load balancer probe. They need no login, so they name nothing.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use qstore::Cf;

use crate::front::http::Web;
use crate::member::Member;

/// A member that waits for a server is not mended by a restart, so it is alive whenever it answers.
pub(super) async fn alive() -> &'static str {
    "alive\n"
}

pub(super) async fn ready(State(web): State<Arc<Web>>) -> (StatusCode, String) {
    match web.member().map_or(Some("it is not in the group"), |member| why_not_ready(&member)) {
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("not ready: {why}\n")),
        None => (StatusCode::OK, "ready\n".into()),
    }
}

/// Why new clients should go elsewhere, if they should. Postgres has no say, as queues keep working without it.
pub(super) fn why_not_ready(member: &Member) -> Option<&'static str> {
    if member.quiescing().is_cancelled() {
        Some("it is quiescing")
    } else if !member.store.cfs.values().any(Cf::is_reachable) {
        Some("it reaches no coupling facility")
    } else {
        None
    }
}

//! The liveness and readiness probes. They need no login, so they reveal no names.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use qstore::Cf;

use qmgr::front::http::Web;
use qmgr::member::Member;

/// Liveness always succeeds: a restart would not help a member that is waiting for Redis or Postgres.
pub(super) async fn alive() -> &'static str {
    "alive\n"
}

pub(super) async fn ready(State(web): State<Arc<Web>>) -> (StatusCode, String) {
    match web.member().map_or(Some("it is not in the group"), |member| why_not_ready(&member)) {
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("not ready: {why}\n")),
        None => (StatusCode::OK, "ready\n".into()),
    }
}

/// Why new clients should go elsewhere, if they should. Postgres is not checked, as queues keep working without it.
pub(super) fn why_not_ready(member: &Member) -> Option<&'static str> {
    if member.quiescing().is_cancelled() {
        Some("it is quiescing")
    } else if !member.store.structures.facilities.values().any(Cf::is_reachable) {
        Some("it reaches no coupling facility")
    } else {
        None
    }
}

//! Bounds the time and the memory that requests' bodies take to arrive.

use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, HttpBody};
use axum::http::Request;
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use qstore::memory::{FREE_BYTES, Reservation};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::{MAX_BODY_BYTES, Web};

/// How long a body may take to arrive.
const BODY_TIME: Duration = Duration::from_secs(120);

/// The room that a request's body has in the member's memory. It is to be kept until the request has been answered.
pub(super) type Room = Arc<Mutex<Reservation>>;

/// The room is taken only when the body is first asked for, by which time its user is known.
pub(super) fn bound(web: &Web, request: Request<Incoming>) -> (Request<Body>, Option<Room>) {
    // With no member, a request is refused unread.
    let Some(member) = web.member().filter(|_| !request.body().is_end_stream()) else {
        return (request.map(|_| Body::empty()), None);
    };
    let room = Arc::new(Mutex::new(member.store.memory.nothing()));
    let announced = request.body().size_hint().lower().min(MAX_BODY_BYTES as u64) as usize;
    let (most, deadline) = (web.config.limits.connection_memory + FREE_BYTES as u64, Instant::now() + BODY_TIME);
    let bounded = |body: Incoming| {
        let start = (Body::new(body).into_data_stream(), room.clone(), 0);
        Body::from_stream(stream::try_unfold(start, move |(mut parts, room, mut received)| async move {
            room.lock().await.grow_to(announced.max(received)).await?;
            let late = |_| format!("it took over {} s", BODY_TIME.as_secs());
            let Some(part) = timeout_at(deadline, parts.next()).await.map_err(late)?.transpose()? else {
                return Ok(None);
            };
            received += part.len();
            if received as u64 > most {
                return Err(BoxError::from("it is longer than `connection_memory` of [limits]"));
            }
            Ok(Some((part, (parts, room, received))))
        }))
    };
    (request.map(bounded), Some(room))
}

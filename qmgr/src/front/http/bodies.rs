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

/// The memory reserved for a request's body. Keep it until the request has been answered.
pub(super) type Room = Arc<Mutex<Reservation>>;

/// Wraps a request's body in the limits. Memory is reserved only at the first read, by when the user is authenticated.
pub(super) fn bound(web: &Web, request: Request<Incoming>) -> (Request<Body>, Option<Room>) {
    // Between epochs a request is refused, and its body is not read.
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

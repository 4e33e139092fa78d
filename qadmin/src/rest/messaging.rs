//! `/messaging`: puts, publishes, browses, gets and lists text messages.
//!
//! A get is committed after the whole message has been written to the socket, and before the response is ended. So a
//! client that leaves early loses nothing, and one that has read a complete response will not see its message again.

use std::time::Duration;

use axum::body::Body;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use mqwire::{GetOptions, MsgId, Od, OpenOptions, Pmo, PutOptions, Reason};
use qstore::MqError;
use serde::Deserialize;
use serde_json::json;

use super::message::{self, MESSAGE_ID};
use super::reader::{Reader, Selection};
use super::request::{Names, Parameters};
use super::{Version, members};
use qmgr::front::http::{ApiError, Peer, User};

const DEFAULT_LIST_LENGTH: u32 = 10;
const MAX_LIST_LENGTH: u32 = 100_000;

/// A queue manager's name and a queue's.
type Queue = Names<(String, String)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Wanted {
    message_id: Option<String>,
    correlation_id: Option<String>,
    /// In milliseconds.
    wait: Option<u32>,
    limit: Option<u32>,
}

impl Wanted {
    fn selection(&self, version: Version) -> Result<Selection, ApiError> {
        let msg_id = self.message_id.as_ref().map(|id| version.read_id("messageId", id)).transpose()?;
        let correlation = self.correlation_id.as_ref().map(|id| version.read_correlation("correlationId", id));
        Ok(Selection {
            msg_id: msg_id.map(MsgId).unwrap_or_default(),
            correlation: correlation.transpose()?.unwrap_or_default(),
        })
    }
}

fn only_for(is_given: bool, parameter: &str, request: &str) -> Result<(), ApiError> {
    if is_given { Err(ApiError::bad_request(format!("{parameter} is only for {request}."))) } else { Ok(()) }
}

pub(super) async fn put(
    user: User,
    Extension(version): Extension<Version>,
    Names((qmgr, queue)): Queue,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, ApiError> {
    members::require_here(&user.member, &qmgr)?;
    send(user, version, Od::queue(queue), &headers, body?).await
}

/// A topic string has any number of levels, so the rest of the path is that string and then `/message`.
pub(super) async fn publish(
    user: User,
    Extension(version): Extension<Version>,
    Names((qmgr, rest)): Names<(String, String)>,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, ApiError> {
    members::require_here(&user.member, &qmgr)?;
    let missing = || ApiError::new(StatusCode::NOT_FOUND, "MQWB0116E", "The path must end with /message.");
    let topic = rest.strip_suffix('/').unwrap_or(&rest).strip_suffix("/message").ok_or_else(missing)?;
    send(user, version, Od::topic(topic), &headers, body?).await
}

async fn send(
    user: User,
    version: Version,
    mut od: Od,
    headers: &HeaderMap,
    body: Bytes,
) -> Result<Response, ApiError> {
    let (mut md, body) = message::from_request(version, user.member.config().strict, headers, body)?;
    let mut connection = user.connect().await?;
    let put = async move {
        let mut pmo = Pmo { options: PutOptions::NO_SYNCPOINT | PutOptions::FAIL_IF_QUIESCING, ..Pmo::default() };
        let outcome = connection.put1(&mut od, &mut md, &mut pmo, body).await;
        connection.abandon().await;
        outcome.map(|_| md.msg_id)
    };
    let id = user.web.run_to_end(put).await.map_err(refusal)?;
    Ok((StatusCode::CREATED, [(MESSAGE_ID, version.show_id(&id.0))]).into_response())
}

/// Gives statuses to the reason codes that a put has because of a topic.
fn refusal(error: MqError) -> ApiError {
    let (status, id, action) = match error.reason {
        Reason::TOPIC_STRING_ERROR => (StatusCode::BAD_REQUEST, "QSGW0400E", "Correct the topic string."),
        Reason::PUT_INHIBITED => (
            StatusCode::METHOD_NOT_ALLOWED,
            "QSGW0405E",
            "Alter the queue to PUT(ENABLED), or the topic to PUB(ENABLED).",
        ),
        Reason::PUBSUB_INHIBITED => {
            (StatusCode::METHOD_NOT_ALLOWED, "QSGW0405E", "Alter the member to PSMODE(ENABLED).")
        }
        Reason::PUBLICATION_FAILURE => {
            (StatusCode::SERVICE_UNAVAILABLE, "QSGW0503E", "Try again once the subscription's queue takes messages.")
        }
        _ => return error.into(),
    };
    ApiError::new(status, id, error.to_string()).action(action).reason(error.reason)
}

pub(super) async fn browse(
    user: User,
    Extension(version): Extension<Version>,
    Names((qmgr, queue)): Queue,
    Parameters(wanted): Parameters<Wanted>,
) -> Result<Response, ApiError> {
    members::require_here(&user.member, &qmgr)?;
    only_for(wanted.wait.is_some(), "wait", "DELETE")?;
    only_for(wanted.limit.is_some(), "limit", "messagelist")?;
    let mut reader = Reader::open(&user, &queue, OpenOptions::BROWSE, wanted.selection(version)?).await?;
    let found = reader.browse(GetOptions::empty()).await;
    reader.finish().await?;
    Ok(match found? {
        Some(message) => {
            let (headers, text) = message.to_response(version)?;
            (headers, user.member.store.memory.count(text)).into_response()
        }
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

pub(super) async fn get(
    user: User,
    Extension(version): Extension<Version>,
    Names((qmgr, queue)): Queue,
    Parameters(wanted): Parameters<Wanted>,
) -> Result<Response, ApiError> {
    members::require_here(&user.member, &qmgr)?;
    only_for(wanted.limit.is_some(), "limit", "messagelist")?;
    let options = OpenOptions::BROWSE | OpenOptions::INPUT_AS_Q_DEF;
    let mut reader = Reader::open(&user, &queue, options, wanted.selection(version)?).await?;
    match take(&mut reader, version, Duration::from_millis(wanted.wait.unwrap_or(0).into())).await {
        Ok(Some((headers, text))) => {
            let text = user.member.store.memory.count(text);
            Ok((headers, written_then_committed(text, reader, user.peer)).into_response())
        }
        outcome => {
            reader.finish().await?;
            outcome.map(|_| StatusCode::NO_CONTENT.into_response())
        }
    }
}

/// Browses with a lock before it gets, so that a message that HTTP can't carry keeps its backout count.
async fn take(reader: &mut Reader, version: Version, wait: Duration) -> Result<Option<(HeaderMap, Bytes)>, ApiError> {
    while let Some(message) = reader.lock_first(wait).await? {
        let response = message.to_response(version)?;
        if reader.take_locked().await? {
            return Ok(Some(response));
        }
    }
    Ok(None)
}

/// A chunked body whose final empty chunk is sent only after the commit. If the commit fails, the connection is broken.
fn written_then_committed(text: Bytes, reader: Reader, peer: Peer) -> Body {
    let commit = async move {
        peer.flushed().await;
        // The first write to a socket that the client has closed still succeeds. Yield, so the server sees the close.
        tokio::task::yield_now().await;
        reader.finish().await.map(|()| Bytes::new())
    };
    Body::from_stream(stream::iter([Ok::<_, MqError>(text)]).chain(stream::once(commit)))
}

pub(super) async fn list(
    user: User,
    Extension(version): Extension<Version>,
    Names((qmgr, queue)): Queue,
    Parameters(wanted): Parameters<Wanted>,
) -> Result<Response, ApiError> {
    members::require_here(&user.member, &qmgr)?;
    only_for(wanted.wait.is_some(), "wait", "DELETE")?;
    let limit = wanted.limit.unwrap_or(DEFAULT_LIST_LENGTH);
    if limit > MAX_LIST_LENGTH {
        return Err(ApiError::bad_request(format!("limit is at most {MAX_LIST_LENGTH}.")));
    }
    let mut reader = Reader::open(&user, &queue, OpenOptions::BROWSE, wanted.selection(version)?).await?;
    let mut messages = Vec::new();
    for _ in 0..limit {
        let message = match reader.browse(GetOptions::BROWSE_NEXT).await {
            Ok(Some(message)) => message,
            Err(error) if error.reason != Reason::GET_INHIBITED => return Err(error.into()),
            _ => break,
        };
        let mut entry = json!({ "messageId": version.show_id(&message.md.msg_id.0), "format": message.md.format });
        if let Some(id) = message.correlation_id(version) {
            entry["correlationId"] = id.into();
        }
        messages.push(entry);
    }
    reader.finish().await?;
    Ok(Json(json!({ "messages": messages })).into_response())
}

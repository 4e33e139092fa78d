//! CORS for the console: a page that one member served may call the other members, and no other origin may.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::Response;
use qconfig::Config;

use qmgr::front::http::{Peer, Web};

const ALLOWED_HEADERS: &str = "authorization, content-type, ibm-mq-rest-csrf-token";

/// The origin at which the requesting browser can reach the member that serves HTTP at `address`.
pub(super) fn of_member(address: SocketAddr, request: &Parts) -> Option<String> {
    // A member with a certificate still serves plain HTTP on loopback, so keep the request's scheme.
    let scheme = if request.extensions.get::<Peer>()?.is_tls { "https" } else { "http" };
    // Keep the host name that the browser used for this machine, since the certificate will be for that name.
    let is_here = |host: &str| address.ip().is_unspecified() || (address.ip().is_loopback() && host == "localhost");
    Some(match host_in(request).filter(|host| is_here(host)) {
        Some(host) => format!("{scheme}://{host}:{}", address.port()),
        None => format!("{scheme}://{address}"),
    })
}

pub(super) fn of_all(config: &Config, request: &Parts) -> Vec<String> {
    config.members.iter().chain(&config.standbys).filter_map(|member| of_member(member.http?, request)).collect()
}

/// Adds CORS headers for the members' origins. Cookies are not allowed, so such a page must send a bearer token.
pub(super) async fn admit_peers(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let origin = peer_origin(&web, &head);
    let mut response = next.run(Request::from_parts(head, body)).await;
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if let Some(origin) = origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, HeaderValue::from_static(ALLOWED_HEADERS));
        headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    }
    response
}

/// The request's `Origin`, if that is a member's.
fn peer_origin(web: &Web, request: &Parts) -> Option<HeaderValue> {
    let is_peer =
        |origin: &str| web.is_own_origin(origin) || of_all(&web.config, request).iter().any(|own| own == origin);
    request.headers.get(header::ORIGIN).filter(|origin| origin.to_str().is_ok_and(is_peer)).cloned()
}

/// The request's host, if it is a plain name or address, and so is safe in a header.
fn host_in(request: &Parts) -> Option<String> {
    let authority: Authority = request.headers.get(header::HOST)?.to_str().ok()?.parse().ok()?;
    let is_plain = authority.host().chars().all(|c| c.is_ascii_alphanumeric() || ".-:[]".contains(c));
    is_plain.then(|| authority.host().to_ascii_lowercase())
}

//! `/admin/qmgr` and `/admin/installation`, and which member a path's name means.

use axum::Json;
use axum::http::StatusCode;
use mqwire::Reason;
use qstore::status;
use qstore::status::MemberState;
use serde::Deserialize;
use serde_json::{Value, json};

use super::request::{Names, Parameters};
use qmgr::front::http::{ApiError, User};
use qmgr::member::Member;
use qmgr::mqi::COMMAND_LEVEL;

const INSTALLATION: &str = "OpenQSG";

/// Whether a queue manager's name in a path means the member that was reached.
pub(super) fn is_here(member: &Member, name: &str) -> bool {
    name == member.name() || name == member.config().group
}

pub(super) fn require_here(member: &Member, name: &str) -> Result<(), ApiError> {
    if is_here(member, name) { Ok(()) } else { Err(not_here(member, name)) }
}

pub(super) fn not_here(member: &Member, name: &str) -> ApiError {
    let text = format!("This is {} of the group {}, not {name:.64}.", member.name(), member.config().group);
    ApiError::new(StatusCode::NOT_FOUND, "MQWB0009E", text)
        .action("Name this member or its group, or send the request to the other member's own address.")
        .reason(Reason::Q_MGR_NAME_ERROR)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Wanted {
    name: Option<String>,
    state: Option<String>,
    attributes: Option<String>,
    status: Option<String>,
}

pub(super) async fn list(user: User, Parameters(wanted): Parameters<Wanted>) -> Json<Value> {
    let pattern = mqsc::Pattern(wanted.name.clone().unwrap_or_else(|| "*".into()));
    let mut states = states(&user.member).await;
    states.retain(|(name, state)| {
        pattern.matches(name) && wanted.state.as_ref().is_none_or(|it| it == state || it == "all")
    });
    Json(json!({ "qmgr": states.iter().map(|(name, state)| describe(name, state, &wanted)).collect::<Vec<_>>() }))
}

pub(super) async fn show(
    user: User,
    Names(name): Names<String>,
    Parameters(wanted): Parameters<Wanted>,
) -> Result<Json<Value>, ApiError> {
    let meant = if is_here(&user.member, &name) { user.member.name() } else { &name };
    let state = states(&user.member).await.into_iter().find(|(candidate, _)| candidate == meant);
    let (_, state) = state.ok_or_else(|| not_here(&user.member, &name))?;
    Ok(Json(json!({ "qmgr": [describe(&name, state, &wanted)] })))
}

/// Each member's name and state, this one's first.
async fn states(member: &Member) -> Vec<(String, &'static str)> {
    let mut members = status::members(&member.store).await;
    members.sort_by_key(|other| (other.name != member.name(), other.name.clone()));
    let state = |name: &str, state| match state {
        _ if name == member.name() && member.quiescing().is_cancelled() => "quiescing",
        MemberState::Active => "running",
        MemberState::Failed => "endedUnexpectedly",
        MemberState::Inactive | MemberState::Created => "ended",
    };
    members.into_iter().map(|other| (other.name.clone(), state(&other.name, other.state))).collect()
}

fn describe(name: &str, state: &str, wanted: &Wanted) -> Value {
    let mut qmgr = json!({ "name": name, "state": state });
    if wanted.attributes.is_some() {
        qmgr["extended"] =
            json!({ "installationName": INSTALLATION, "isDefaultQmgr": false, "permitStandby": "permitted" });
    }
    if wanted.status.is_some() && state == "running" {
        qmgr["status"] = json!({ "channelInitiatorState": "running" });
    }
    qmgr
}

pub(super) async fn installation(_: User) -> Json<Value> {
    let version = format!("{}.{}.{}.0", COMMAND_LEVEL / 100, COMMAND_LEVEL / 10 % 10, COMMAND_LEVEL % 10);
    Json(json!({ "installation": [{ "name": INSTALLATION, "platform": "z/os", "version": version }] }))
}

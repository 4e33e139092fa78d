//! `/admin/qmgr/{name}/queue`, which only version 1 has.

use std::cmp::Ordering;
use std::collections::HashMap;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use mqsc::{Answer, Attr, Item, Subject};
use mqwire::Reason;
use qstore::MqError;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::members::require_here;
use super::queue_fields::{ATTRIBUTES, Field, STATUS, TYPE};
use super::request::{JsonBody, Names, Parameters};
use crate::command::builder::{MqscBuilder, queue_keyword};
use qmgr::front::http::{ApiError, User};

/// Each operator of a filter, with the orderings that pass it.
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("equalTo", &[Ordering::Equal]),
    ("notEqualTo", &[Ordering::Less, Ordering::Greater]),
    ("lessThan", &[Ordering::Less]),
    ("greaterThan", &[Ordering::Greater]),
    ("lessThanOrEqualTo", &[Ordering::Less, Ordering::Equal]),
    ("greaterThanOrEqualTo", &[Ordering::Greater, Ordering::Equal]),
];

#[derive(Deserialize)]
pub(super) struct Path {
    qmgr: String,
    queue: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Inquiry {
    name: Option<String>,
    r#type: Option<String>,
    attributes: Option<String>,
    status: Option<String>,
    filter: Option<String>,
    queue_sharing_group_disposition: Option<String>,
}

/// The query parameters of a change. A switch such as `force` is on if it is present, whatever its value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Change {
    like: Option<String>,
    no_replace: Option<String>,
    force: Option<String>,
    purge: Option<String>,
    queue_sharing_group_disposition: Option<String>,
    command_scope: Option<String>,
}

pub(super) async fn list(
    user: User,
    Names(path): Names<Path>,
    Parameters(inquiry): Parameters<Inquiry>,
) -> Result<Json<Value>, ApiError> {
    require_here(&user.member, &path.qmgr)?;
    let (attributes, status) = (chosen(ATTRIBUTES, &inquiry.attributes)?, chosen(STATUS, &inquiry.status)?);
    let filter = inquiry.filter.as_deref().map(Filter::read).transpose()?;
    let name = path.queue.as_deref().or(inquiry.name.as_deref()).unwrap_or("*");
    let mut display = MqscBuilder::new("DISPLAY");
    display.value(inquiry.r#type.as_deref().filter(|kind| *kind != "all").map_or(Ok("QUEUE"), keyword_of)?, name);
    if let Some(disposition) = &inquiry.queue_sharing_group_disposition {
        display.value("QSGDISP", disposition);
    }
    let queues = run(&user, display.word("ALL")).await?.own.items;
    if let (Some(name), []) = (&path.queue, queues.as_slice()) {
        return Err(MqError::new(Reason::UNKNOWN_OBJECT_NAME, format!("there is no queue {name}")).into());
    }
    let statuses = match status.is_empty() {
        true => Vec::new(),
        false => run(&user, MqscBuilder::new("DISPLAY").value("QSTATUS", name).word("ALL")).await?.own.items,
    };
    let key = |item: &Item| (item.name.clone(), item.attrs.text(Attr::Qsgdisp).to_owned());
    let statuses: HashMap<_, _> = statuses.iter().map(|item| (key(item), item)).collect();
    let describe = |queue: &Item| {
        let mut json = json!({ "name": queue.name, "type": TYPE.read(queue) });
        add_fields(&mut json, &attributes, queue);
        if let Some(item) = statuses.get(&key(queue)) {
            add_fields(&mut json, &status, item);
        }
        json
    };
    let passing = queues.iter().filter(|queue| filter.as_ref().is_none_or(|filter| filter.passes(queue)));
    Ok(Json(json!({ "queue": passing.map(describe).collect::<Vec<_>>() })))
}

pub(super) async fn create(
    user: User,
    Names(path): Names<Path>,
    Parameters(change): Parameters<Change>,
    JsonBody(mut body): JsonBody<Map<String, Value>>,
) -> Result<impl IntoResponse, ApiError> {
    require_here(&user.member, &path.qmgr)?;
    let Some(Value::String(name)) = body.remove("name") else {
        return Err(ApiError::bad_request("The queue needs a name."));
    };
    let kind = body.remove("type").map_or(Ok("QLOCAL"), |kind| keyword_of(kind.as_str().unwrap_or_default()))?;
    let mut define = change.command("DEFINE", kind, &name);
    write_fields("", &body, define.flag("REPLACE", change.no_replace.is_none()))?;
    run(&user, &define).await?;
    let name = name.trim_end().replace('%', "%25").replace('/', "%2F");
    let location = format!("/ibmmq/rest/v1/admin/qmgr/{}/queue/{name}", path.qmgr);
    Ok((StatusCode::CREATED, [(LOCATION, location)]))
}

pub(super) async fn alter(
    user: User,
    Names(path): Names<Path>,
    Parameters(change): Parameters<Change>,
    JsonBody(mut body): JsonBody<Map<String, Value>>,
) -> Result<StatusCode, ApiError> {
    let (name, kind) = find(&user, &path)?;
    let kind = body.remove("type").map_or(Ok(kind), |kind| keyword_of(kind.as_str().unwrap_or_default()))?;
    let mut alter = change.command("ALTER", kind, name);
    write_fields("", &body, &mut alter)?;
    run(&user, &alter).await.map(|_| StatusCode::NO_CONTENT)
}

pub(super) async fn delete(
    user: User,
    Names(path): Names<Path>,
    Parameters(change): Parameters<Change>,
) -> Result<StatusCode, ApiError> {
    let (name, kind) = find(&user, &path)?;
    run(&user, &change.command("DELETE", kind, name)).await.map(|_| StatusCode::NO_CONTENT)
}

impl Change {
    /// Begins the MQSC command with these parameters. The MQSC parser refuses any that do not belong in it.
    fn command(&self, verb: &'static str, kind: &'static str, name: &str) -> MqscBuilder {
        let mut builder = MqscBuilder::new(verb);
        builder.value(kind, name);
        let disposition = &self.queue_sharing_group_disposition;
        for (keyword, value) in [("LIKE", &self.like), ("QSGDISP", disposition), ("CMDSCOPE", &self.command_scope)] {
            if let Some(value) = &value {
                builder.value(keyword, value);
            }
        }
        for (keyword, switch) in [("FORCE", &self.force), ("PURGE", &self.purge)] {
            if switch.is_some() {
                builder.word(keyword);
            }
        }
        builder
    }
}

/// The name in a path, and the type of the queue that has it.
fn find<'a>(user: &User, path: &'a Path) -> Result<(&'a str, &'static str), ApiError> {
    require_here(&user.member, &path.qmgr)?;
    let name = path.queue.as_deref().unwrap_or_default();
    Ok((name, queue_keyword(&user.member, name)))
}

fn keyword_of(kind: &str) -> Result<&'static str, ApiError> {
    TYPE.word_for(kind).ok_or_else(|| ApiError::bad_request("type is local, alias, model or remote."))
}

async fn run(user: &User, command: &MqscBuilder) -> Result<Answer, ApiError> {
    let answer = user.execute(command.as_str()).await;
    let Some(part) = answer.failed() else { return Ok(answer) };
    let (reason, text) = (Reason(part.failure.unwrap_or_default()), part.messages.join(" "));
    Err(match reason {
        Reason::NOT_AUTHORIZED | Reason::UNKNOWN_OBJECT_NAME | Reason::DB2_NOT_AVAILABLE => {
            MqError::new(reason, text).into()
        }
        _ => ApiError::bad_request(text).reason(reason),
    })
}

/// The fields that a list such as `general,storage.maximumDepth` names.
fn chosen(fields: &'static [Field], list: &Option<String>) -> Result<Vec<&'static Field>, ApiError> {
    let names: Vec<_> = list.iter().flat_map(|list| list.split(',')).collect();
    if let Some(name) = names.iter().find(|name| !fields.iter().any(|field| field.is_within(name))) {
        return Err(ApiError::bad_request(format!("Queues have nothing called {name:.64} here.")));
    }
    Ok(fields.iter().filter(|field| names.iter().any(|name| field.is_within(name))).collect())
}

fn add_fields(json: &mut Value, fields: &[&Field], item: &Item) {
    let is_model = item.subject == Subject::Object(mqsc::ObjectType::QModel);
    for field in fields.iter().filter(|field| is_model || !field.is_within("model")) {
        if let Some(value) = field.read(item) {
            *field.path.split('.').fold(&mut *json, |place, key| &mut place[key]) = value;
        }
    }
}

/// Adds each field of a JSON object to the command. The JSON parser's nesting limit bounds the recursion.
fn write_fields(prefix: &str, object: &Map<String, Value>, builder: &mut MqscBuilder) -> Result<(), ApiError> {
    for (key, value) in object {
        let path = format!("{prefix}{key}");
        match (ATTRIBUTES.iter().find(|field| field.path == path), value) {
            (Some(field), _) => field.write(value, builder)?,
            (None, Value::Object(inner)) => write_fields(&format!("{path}."), inner, builder)?,
            (None, _) => {
                return Err(ApiError::bad_request(format!("{path:.64} can't be set here: use the mqsc action.")));
            }
        }
    }
    Ok(())
}

/// `field:operator:value`.
struct Filter<'a> {
    field: &'static Field,
    passing: &'static [Ordering],
    value: &'a str,
}

impl<'a> Filter<'a> {
    fn read(text: &'a str) -> Result<Self, ApiError> {
        let read = || {
            let mut parts = text.splitn(3, ':');
            let (path, operator, value) = (parts.next()?, parts.next()?, parts.next()?);
            let field = ATTRIBUTES.iter().chain(&STATUS[..3]).find(|field| field.path == path)?;
            Some(Self { field, passing: OPERATORS.iter().find(|(name, _)| *name == operator)?.1, value })
        };
        read().ok_or_else(|| ApiError::bad_request("filter is like storage.maximumDepth:greaterThan:5000."))
    }

    fn passes(&self, queue: &Item) -> bool {
        let ordering = match self.field.read(queue) {
            Some(Value::Number(number)) => {
                self.value.parse().ok().zip(number.as_i64()).map(|(wanted, actual)| actual.cmp(&wanted))
            }
            Some(Value::String(text)) if mqsc::Pattern(self.value.to_owned()).matches(&text) => Some(Ordering::Equal),
            Some(Value::String(text)) => Some(text.as_str().cmp(self.value)),
            other => other.map(|value| value.to_string().as_str().cmp(self.value)),
        };
        ordering.is_some_and(|ordering| self.passing.contains(&ordering))
    }
}

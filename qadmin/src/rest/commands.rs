//! `/admin/action/qmgr/{name}/mqsc`: a command as text or as JSON.

use axum::Json;
use mqsc::{Answer, Attr, Item, Scope, Strictness, ValueType};
use qstore::status;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::elements::LISTS;
use super::request::{JsonBody, Names};
use super::{elements, members};
use crate::command::builder::{Keyword, MqscBuilder};
use crate::pcf::reason::{self, COMMAND_FAILED};
use qmgr::front::http::{ApiError, User};

/// The keywords that take no value and are not attributes. Each has a form with NO.
const SWITCHES: [&str; 2] = ["REPLACE", "PURGE"];
/// The keywords that take no value and have no form with NO.
const BARE_WORDS: [&str; 6] = ["FORCE", "ALL", "CURRENT", "SAVED", "SHORT", "MONITOR"];

#[derive(Deserialize)]
#[serde(tag = "type", deny_unknown_fields)]
pub(super) enum CommandBody {
    #[serde(rename = "runCommand")]
    Text { parameters: Text },
    #[serde(rename = "runCommandJSON")]
    Json(JsonCommand),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct JsonCommand {
    command: String,
    qualifier: String,
    name: Option<Value>,
    parameters: Option<Map<String, Value>>,
    response_parameters: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Text {
    command: String,
}

pub(super) async fn run(
    user: User,
    Names(qmgr): Names<String>,
    JsonBody(request): JsonBody<CommandBody>,
) -> Result<Json<Value>, ApiError> {
    let (response, has_failed) = match request {
        CommandBody::Text { parameters } => elements::as_text(run_on(&user, &qmgr, &parameters.command).await?),
        CommandBody::Json(command) => run_json(&user, &qmgr, command).await?,
    };
    let (completion, reason) = reason::codes(has_failed.then_some(COMMAND_FAILED));
    Ok(Json(json!({ "commandResponse": response, "overallCompletionCode": completion, "overallReasonCode": reason })))
}

async fn run_json(user: &User, qmgr: &str, given: JsonCommand) -> Result<(Vec<Value>, bool), ApiError> {
    let JsonCommand { command, qualifier, name, parameters, response_parameters } = given;
    let mut builder = MqscBuilder::new(keyword(&command)?);
    let qualifier = keyword(&qualifier)?;
    match name {
        Some(name) => builder.values(qualifier.clone(), &texts("name", &name)?),
        None => builder.word(qualifier.clone()),
    };
    let parameters = parameters.unwrap_or_default();
    parameters.iter().try_for_each(|(key, value)| add_parameter(&mut builder, key, value))?;
    let strict = user.member.config().strict;
    let wanted = response_parameters.unwrap_or_default();
    let mut keywords = wanted.iter().map(|word| keyword(word)).collect::<Result<Vec<_>, _>>()?;
    // Clients ask every DISPLAY for `all`, even a report that has no such keyword.
    if mqsc::parse(builder.clone().word("ALL").as_str(), Strictness::of(strict)).is_err() {
        keywords.retain(|keyword| keyword.as_str() != "ALL");
    }
    for keyword in keywords {
        builder.word(keyword);
    }
    let names = |word: &str| parameters.keys().chain(&wanted).any(|key| key.eq_ignore_ascii_case(word));
    let none_found = (!names("WHERE")).then(|| reason::none_found(qualifier.as_str()));
    let hides =
        |item: &Item, attr: Attr| !strict && elements::breaks_distributed_clients(item, attr) && !names(attr.keyword());
    Ok(elements::as_json(&run_on(user, qmgr, builder.as_str()).await?, none_found, hides))
}

/// Runs a command on this member. If the path names another member, a read-only command is sent there by CMDSCOPE.
async fn run_on(user: &User, qmgr: &str, text: &str) -> Result<Answer, ApiError> {
    if members::is_here(&user.member, qmgr) {
        return Ok(user.execute(text).await);
    }
    let is_member = status::members(&user.member.store).await.iter().any(|member| member.name == qmgr);
    match mqsc::parse(text, Strictness::of(user.member.config().strict)) {
        Ok(command) if is_member && command.action.is_read_only() && command.scope == Scope::Local => {
            let text = text.trim_end_matches(|c: char| c.is_whitespace() || c == ';');
            Ok(user.execute(&format!("{text} CMDSCOPE('{qmgr}')")).await)
        }
        Err(_) if is_member => Ok(user.execute(text).await),
        _ => Err(members::not_here(&user.member, qmgr)),
    }
}

fn keyword(word: &str) -> Result<Keyword, ApiError> {
    Keyword::new(word)
        .ok_or_else(|| ApiError::bad_request(format!("{:.64} is not an MQSC keyword.", json!(word).to_string())))
}

/// A value, or the items of an array, as text.
fn texts(key: &str, value: &Value) -> Result<Vec<String>, ApiError> {
    let text = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        Value::Bool(flag) => Ok(if *flag { "YES" } else { "NO" }.to_owned()),
        _ => Err(ApiError::bad_request(format!("{key:.64} takes a string, a number or an array of them."))),
    };
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(text).collect()
}

fn add_parameter(builder: &mut MqscBuilder, key: &str, value: &Value) -> Result<(), ApiError> {
    let (keyword, mut texts) = (keyword(key)?, texts(key, value)?);
    let name = keyword.as_str();
    let has_type = |name: &str, is_it: fn(ValueType) -> bool| {
        Attr::from_keyword(name).is_some_and(|attr| attr.specs().iter().any(|spec| is_it(spec.value_type)))
    };
    let is_switch = |name: &str| SWITCHES.contains(&name) || has_type(name, |kind| kind == ValueType::Flag);
    let is_on = || match texts.concat().to_uppercase().as_str() {
        "YES" | "TRUE" => Ok(true),
        "NO" | "FALSE" => Ok(false),
        _ => Err(ApiError::bad_request(format!("{key} takes \"yes\" or \"no\"."))),
    };
    if name == "WHERE" {
        add_filter(builder, &texts.concat())?;
    } else if is_switch(name) {
        builder.flag(keyword.clone(), is_on()?);
    } else if let Some(positive) = name.strip_prefix("NO").filter(|name| is_switch(name)).and_then(Keyword::new) {
        builder.flag(positive, !is_on()?);
    } else if BARE_WORDS.contains(&name) {
        if is_on()? {
            builder.word(keyword);
        }
    } else {
        if value.is_string() && (LISTS.contains(&name) || has_type(name, |kind| matches!(kind, ValueType::List(_)))) {
            texts = texts.concat().split(',').map(|item| item.trim().to_owned()).collect();
        }
        builder.values(keyword, &texts);
    }
    Ok(())
}

/// Adds a WHERE clause from text such as `CURDEPTH GT 0`. As in MQSC, the value keeps its case only in single quotes.
fn add_filter(builder: &mut MqscBuilder, filter: &str) -> Result<(), ApiError> {
    let parts = filter.trim().split_once(' ').and_then(|(name, rest)| Some((name, rest.trim_start().split_once(' ')?)));
    let (name, (operator, value)) =
        parts.ok_or_else(|| ApiError::bad_request("where takes a keyword, an operator and a value: CURDEPTH GT 0."))?;
    let quoted = value.trim_start().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let value = quoted.map_or_else(|| value.trim_start().to_uppercase(), |text| text.replace("''", "'"));
    builder.filter(keyword(name)?, keyword(operator)?, &value);
    Ok(())
}

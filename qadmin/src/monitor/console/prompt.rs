//! The MQSC prompt.

use axum::Json;
use axum::extract::rejection::JsonRejection;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use qmgr::front::http::{ApiError, User};

/// The most commands that may be pasted at once.
const MAX_COMMANDS: usize = 1000;

#[derive(Deserialize)]
pub(super) struct Script {
    script: String,
}

#[derive(Serialize)]
pub(super) struct Reply {
    command: String,
    lines: Vec<String>,
    succeeded: bool,
}

#[derive(Deserialize)]
pub(super) struct Typed {
    text: String,
}

/// Runs each command of a script, whether or not the one before it failed.
pub(super) async fn run(user: User, body: Result<Json<Script>, JsonRejection>) -> Result<Json<Vec<Reply>>, ApiError> {
    let statements = mqsc::statements(&body.map_err(refuse)?.script);
    if statements.len() > MAX_COMMANDS {
        return Err(ApiError::bad_request(format!("The prompt takes {MAX_COMMANDS} commands at once. None was run."))
            .action("Run a longer script with qsg mqsc."));
    }
    let web = user.web.clone();
    let script = async move {
        let mut replies = Vec::new();
        for statement in statements {
            let mut response = mqsc::Response::default();
            user.execute(statement.text()).await.into_iter().for_each(|line| response.push(line));
            let lines = response.lines().iter().map(|line| mqsc::readable(line)).collect();
            replies.push(Reply { command: statement.text().to_owned(), lines, succeeded: response.succeeded() });
        }
        replies
    };
    Ok(Json(web.run_to_end(script).await))
}

/// The completions of a command's last word, and the text that comes before that word.
pub(super) async fn complete(_: User, body: Result<Json<Typed>, JsonRejection>) -> Result<Json<Value>, ApiError> {
    let Json(Typed { text }) = body.map_err(refuse)?;
    if text.len() > mqsc::MAX_COMMAND_BYTES {
        return Err(ApiError::bad_request("The command is too long."));
    }
    let completion = mqsc::complete(&text);
    Ok(Json(json!({ "stem": text[..completion.start], "candidates": completion.candidates })))
}

fn refuse(rejection: JsonRejection) -> ApiError {
    ApiError::new(rejection.status(), "QSGW0400E", rejection.body_text())
}

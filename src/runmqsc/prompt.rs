//! The MQSC prompt, with history and completion.

use std::path::PathBuf;

use anyhow::Result;
use mqsc::{ScriptReader, Statement};
use qclient::{Connector, Error};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use super::Session;
use crate::advice;

const HISTORY_LINES: usize = 1000;

pub(super) async fn run(session: &mut Session, connector: &Connector) -> Result<()> {
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_LINES)?.build();
    let mut editor: Editor<Words, FileHistory> = Editor::with_config(config)?;
    // History is optional: the prompt still works if its file can't be used.
    let history = history_file().unwrap_or_default();
    let _ = editor.load_history(&history);
    let name = session.connection.queue_manager().to_owned();
    eprintln!("MQSC for {name}. Tab completes, + continues a line, and END or Ctrl-D leaves.");

    let mut reader = ScriptReader::new();
    let mut earlier_lines = String::new();
    while !reader.is_ended() {
        if !reader.is_continuing() {
            earlier_lines.clear();
        }
        editor.set_helper(Some(Words { earlier_lines: earlier_lines.clone() }));
        let prompt = if reader.is_continuing() { format!("{:1$}> ", "", name.len()) } else { format!("{name}> ") };
        let input = match editor.readline(&prompt) {
            Ok(input) => input,
            Err(ReadlineError::Interrupted) => {
                reader = ScriptReader::new();
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        earlier_lines += input.trim_end().trim_end_matches(['+', '-']);
        // A paste arrives as one input of many lines.
        for statement in input.split(['\r', '\n']).flat_map(|line| reader.push_line(line)) {
            let _ = editor.add_history_entry(statement.text()).and_then(|_| editor.append_history(&history));
            execute(session, connector, &statement).await?;
        }
    }
    Ok(())
}

/// Runs a command, on a new connection if the old one was gone before the command could be sent.
async fn execute(session: &mut Session, connector: &Connector, statement: &Statement) -> Result<()> {
    let mut response = session.execute(statement).await;
    if matches!(response, Err(Error::Broken { .. })) {
        response = match connector.connect().await {
            Ok(connection) => {
                eprintln!("Connected again.");
                session.connection = connection;
                session.failed_at.pop();
                session.execute(statement).await
            }
            Err(error) => Err(error),
        };
    }
    match response {
        Ok(response) => session.show(response.lines().to_vec())?,
        Err(error) => advice::report(&error.into()),
    }
    Ok(())
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let directory = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("qsg");
    std::fs::create_dir_all(&directory).ok()?;
    Some(directory.join("mqsc_history"))
}

/// Completes MQSC's keywords and values.
struct Words {
    /// The lines of this command that have been entered already.
    earlier_lines: String,
}

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = self.earlier_lines.clone() + &line[..cursor];
        let mqsc::Completion { start, mut candidates } = mqsc::complete(&typed);
        if let [only] = &mut candidates[..]
            && !only.ends_with('(')
        {
            only.push(' ');
        }
        Ok(start.checked_sub(self.earlier_lines.len()).map_or((cursor, Vec::new()), |start| (start, candidates)))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Words {}

impl rustyline::validate::Validator for Words {}

impl rustyline::Helper for Words {}

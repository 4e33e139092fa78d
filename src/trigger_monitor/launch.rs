//! Builds a command line from a PROCESS definition, and runs it.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use mqwire::TriggerMessage;
use tokio::process::{Child, Command};

use crate::output::{print, printable};

pub struct Running {
    child: Child,
    pub is_background: bool,
    name: String,
}

impl Running {
    /// Runs APPLICID's words, the MQTMC2, and ENVRDATA's words. Words are quoted as in a shell, and nothing is
    /// expanded.
    pub fn start(trigger: TriggerMessage, queue_manager: &str) -> Result<Self> {
        let split = |keyword, text| shlex::split(text).with_context(|| format!("its {keyword} has an unclosed quote"));
        let foreground = trigger.env_data.strip_suffix('&');
        let is_background = foreground.is_some();
        let mut words = split("APPLICID", &trigger.appl_id)?;
        let after = split("ENVRDATA", foreground.unwrap_or(&trigger.env_data))?;
        ensure!(!words.is_empty(), "its APPLICID is blank");
        let name = printable(&format!("PROCESS({}) for {}", trigger.process, trigger.queue));
        let is_for_a_shell =
            |word: &&String| word.trim_start_matches(['1', '2']).starts_with(['<', '>', '|', '&', ';']);
        if let Some(word) = words.iter().chain(&after).find(is_for_a_shell) {
            eprintln!("{name}: no shell is used, so {word:?} is a plain argument. Redirect in a script instead");
        }
        words.push(trigger.into_text(queue_manager));
        words.extend(after);
        let child = Command::new(&words[0]).args(&words[1..]).stdin(Stdio::null()).spawn();
        let child = child.with_context(|| words[0].clone())?;
        let _ = print(format_args!("started {name}, as process {}\n", child.id().unwrap_or_default()));
        Ok(Self { child, is_background, name })
    }

    /// Waits for the program to end, and reports how it did.
    pub async fn finish(mut self) {
        let status = self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        let _ = print(format_args!("ended {}, with {status}\n", self.name));
    }
}

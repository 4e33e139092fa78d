//! Writes reports on standard output.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use serde_json::Value;

/// What shells report for a process that SIGPIPE ended.
const EXIT_BROKEN_PIPE: i32 = 141;

/// Prints `text`. If its reader has gone, as `head` does, the process ends quietly like any Unix tool.
pub fn print(text: impl Display) -> Result<()> {
    match write!(TerminalEscaper::new(std::io::stdout().lock()), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(EXIT_BROKEN_PIPE),
        written => written.context("cannot write to standard output"),
    }
}

/// A writer that escapes control characters if it writes to a terminal. A file or a pipe gets the bytes as they are.
pub struct TerminalEscaper<W> {
    out: W,
    is_terminal: bool,
}

impl<W: Write + IsTerminal> TerminalEscaper<W> {
    pub fn new(out: W) -> Self {
        Self { is_terminal: out.is_terminal(), out }
    }
}

impl<W: Write> Write for TerminalEscaper<W> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if !self.is_terminal {
            return self.out.write(bytes);
        }
        let mut shown = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            for c in chunk.valid().replace("\r\n", "\n").chars() {
                if drives_terminal(c) && !matches!(c, '\n' | '\t') {
                    // This form is valid in JSON too.
                    shown += &format!("\\u{:04x}", u32::from(c));
                } else {
                    shown.push(c);
                }
            }
            shown += &chunk.invalid().escape_ascii().to_string();
        }
        self.out.write_all(shown.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.out.flush()
    }
}

/// Sets rows out in columns under `heading`.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = std::iter::once(heading.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// Prints a JSON array as its items come, one a line.
#[derive(Default)]
pub struct JsonArray {
    has_items: bool,
}

impl JsonArray {
    pub fn push(&mut self, item: &Value) -> Result<()> {
        let before = if std::mem::replace(&mut self.has_items, true) { "," } else { "[" };
        print(format_args!("{before}\n{item}"))
    }

    pub fn finish(self) -> Result<()> {
        print(if self.has_items { "\n]\n" } else { "[]\n" })
    }
}

/// A count with its noun, such as "1 message" or "2 messages".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn messages(count: u64) -> String {
    plural(count, "message")
}

pub fn yes_or_no(is_so: bool) -> String {
    if is_so { "yes" } else { "no" }.to_owned()
}

/// Escapes control characters, so that a message can neither break the layout nor send commands to the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if drives_terminal(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Whether `c` is a control character, or a Unicode bidirectional embedding, override or isolate.
fn drives_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

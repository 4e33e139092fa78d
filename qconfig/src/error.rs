//! What is wrong with a configuration, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// A configuration that can't be used. It never quotes the file, whose lines may hold passwords.
#[derive(Debug, thiserror::Error)]
pub struct ConfigError {
    file: Option<PathBuf>,
    line: Option<usize>,
    message: String,
}

impl ConfigError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { file: None, line: None, message: message.into() }
    }

    /// An error at byte `offset` of `text`.
    pub(crate) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Self { line: Some(line), ..Self::new(message) }
    }

    /// Like [`at`](Self::at), for text that does not parse or does not fit the keys.
    pub(crate) fn unreadable(text: &str, offset: Option<usize>, message: &str) -> Self {
        match offset {
            Some(offset) => Self::at(text, offset, format!("{message}{}", lookalike(text, offset))),
            None => Self::new(message),
        }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { file: Some(path.to_owned()), ..self }
    }

    pub(crate) fn without_line(self) -> Self {
        Self { line: None, ..self }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}, line {line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

/// The candidate that is most like `word`.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// A hint if the line at `offset` has no-break spaces or curly quotes, as text pasted from a web page often does.
fn lookalike(text: &str, offset: usize) -> &'static str {
    let start = text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |newline| newline + 1);
    let line = text[start..].split(['\n', '#']).next().unwrap_or_default();
    if line.contains('\u{a0}') {
        "; the line has a no-break space, where a plain one is needed"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; the line has curly quotes, where straight ones are needed"
    } else {
        ""
    }
}

//! `mqclient.ini`: stanzas such as `CHANNELS:`, each with lines of `Key=value`.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mqwire::Reason;
use qproto::Failure;

use super::{DEFAULT_DIRECTORY, read_text, variable};

const FILE_NAME: &str = "mqclient.ini";

#[derive(Default)]
pub(super) struct Ini {
    path: PathBuf,
    /// By stanza and key, both in lower case.
    values: HashMap<(String, String), String>,
}

/// The failure for a setting or a file that can't be used.
pub(super) fn invalid(detail: impl Display) -> Failure {
    Failure::new(Reason::ENVIRONMENT_ERROR, detail)
}

/// The value of ReconDelay.
pub(super) fn delays(text: &str) -> Option<Vec<(Duration, Duration)>> {
    let milliseconds = |text: &str| text.trim().parse::<u32>().ok().map(|count| Duration::from_millis(count.into()));
    let pair = |text: &str| {
        let (pause, extra) = text.trim().strip_prefix('(')?.split_once(',')?;
        milliseconds(pause).zip(milliseconds(extra))
    };
    text.strip_suffix(')')?.split(')').map(pair).collect()
}

impl Ini {
    /// Reads the file that `MQCLNTCF` names, or else the first of the usual ones. With none, nothing is set.
    pub fn find() -> Result<Self, Failure> {
        let directories = [Some(".".into()), Some(DEFAULT_DIRECTORY.into()), variable("HOME")];
        let mut usual = directories.into_iter().flatten().map(|directory| Path::new(&directory).join(FILE_NAME));
        match variable("MQCLNTCF").map(PathBuf::from).or_else(|| usual.find(|path| path.is_file())) {
            Some(path) => Self::parse(&read_text(&path).map_err(invalid)?, path),
            None => Ok(Self::default()),
        }
    }

    fn parse(text: &str, path: PathBuf) -> Result<Self, Failure> {
        let (mut values, mut stanza) = (HashMap::new(), None);
        for (at, line) in text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim).enumerate() {
            match (line.split_once('='), line.strip_suffix(':'), &stanza) {
                _ if line.is_empty() || line.starts_with(['#', ';', '*']) => {}
                (None, Some(name), _) => stanza = Some(name.trim().to_lowercase()),
                (Some((key, value)), _, Some(stanza)) => {
                    values.insert((stanza.clone(), key.trim().to_lowercase()), value.trim().to_owned());
                }
                // The line is not shown, as it may hold a password.
                _ => {
                    return Err(invalid(format_args!(
                        "line {} of {} is not `STANZA:` or a `Key=value` in one",
                        at + 1,
                        path.display()
                    )));
                }
            }
        }
        Ok(Self { path, values })
    }

    pub fn text(&self, stanza: &str, key: &str) -> Option<String> {
        self.values.get(&(stanza.to_lowercase(), key.to_lowercase())).filter(|value| !value.is_empty()).cloned()
    }

    pub fn number(&self, stanza: &str, key: &str) -> Result<Option<u32>, Failure> {
        self.parsed(stanza, key, "a number", |text| text.parse().ok())
    }

    /// A value that must be what `expected` describes, if it is set.
    pub fn parsed<T>(
        &self,
        stanza: &str,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let wrong = |text: &str| invalid(format_args!("{key} in {} is {text:?}, not {expected}", self.path.display()));
        self.text(stanza, key).map(|text| parse(&text).ok_or_else(|| wrong(&text))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_blanks_comments_and_line_ends_do_not_matter() {
        for end in ["\n", "\r\n", "\r"] {
            let text =
                ["# one", "Channels :", "; two", "\tdefrecon = yes ", "", "SSL:", " SSLKeyRepository=C:"].join(end);
            let ini = Ini::parse(&text, PathBuf::new()).unwrap();
            assert_eq!(ini.text("CHANNELS", "DefRecon").unwrap(), "yes");
            assert_eq!(ini.text("SSL", "SSLKeyRepository").unwrap(), "C:");
            assert_eq!(ini.text("SSL", "DefRecon"), None);
        }
    }

    #[test]
    fn a_stray_line_is_named_by_its_number() {
        let failure = Ini::parse("CHANNELS:\r\nsecret", "here".into()).err().unwrap();
        assert!(failure.detail.starts_with("line 2 of here") && !failure.detail.contains("secret"), "{failure:?}");
    }

    #[test]
    fn delays_are_pairs() {
        let [one, two] = [1, 2].map(Duration::from_millis);
        assert_eq!(delays("(1,2) ( 2, 1)"), Some(vec![(one, two), (two, one)]));
        for malformed in ["", "(1)", "(1,2", "1,2)", "(1,-2)"] {
            assert_eq!(delays(malformed), None, "{malformed}");
        }
    }
}

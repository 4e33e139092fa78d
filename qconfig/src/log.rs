//! The keys of `[log]` other than `copies`.

use std::path::PathBuf;
use std::time::Duration;

use toml::{Spanned, Value};

use super::checker::Checker;
use super::{Config, ConfigError, file, values};

const DEFAULT_RETAIN_TIME: Duration = Duration::from_secs(7 * 86_400);
const DEFAULT_RETAIN_SIZE: u64 = 64 << 20;
const MAX_RETAIN_TIME: Duration = Duration::from_secs(36_500 * 86_400);
const MAX_BYTES: f64 = (1u64 << 50) as f64;
const TIME_UNITS: [(&str, u64); 3] = [("d", 86_400), ("h", 3600), ("m", 60)];

/// Where archive logs and bootstrap data sets go, how long archives are kept, and how much disk space stays free.
#[derive(Clone, Debug, PartialEq)]
pub struct LogConfig {
    /// Up to two directories for closed log files.
    pub archives: Vec<PathBuf>,
    /// One or two directories for the bootstrap data sets.
    pub bsds: Vec<PathBuf>,
    /// How long an archive that recovery does not need is kept.
    pub retain_time: Duration,
    /// How many bytes of such archives are kept, for each member and in each directory.
    pub retain_size: u64,
    /// The bytes that puts must leave free on each file system. The default depends on the file system's size.
    pub reserve: Option<u64>,
}

impl Config {
    /// Every directory that holds a log, an archive or a BSDS, once.
    pub fn log_roots(&self) -> Vec<&PathBuf> {
        let all: Vec<_> = self.log_copies.iter().chain(&self.log.archives).chain(&self.log.bsds).collect();
        all.iter().enumerate().filter(|(at, root)| !all[..*at].contains(root)).map(|(_, root)| *root).collect()
    }
}

impl Checker<'_> {
    pub(crate) fn log(&self, log: &file::Log, copies: &[PathBuf]) -> Result<LogConfig, ConfigError> {
        let directories = |key: &str, given: &Option<Spanned<Vec<Spanned<String>>>>, fewest: usize, rule: &str| {
            let Some(given) = given else { return Ok(copies.to_vec()) };
            let paths = given.get_ref().iter().map(|path| self.read(path, |path| self.path(path)));
            let paths = paths.collect::<Result<Vec<_>, _>>()?;
            self.read(given, |_| match &paths[..] {
                [a, b] if a.starts_with(b) || b.starts_with(a) => Err(format!("{key} must list separate directories")),
                _ if (fewest..=2).contains(&paths.len()) => Ok(paths.clone()),
                _ => Err(format!("{key} must list two directories, {rule}")),
            })
        };
        let size = |key: &str, given| self.optional(given, |value| bytes(key, value));
        Ok(LogConfig {
            archives: directories("archives", &log.archives, 0, "one for a single archive, or none for no archiving")?,
            bsds: directories("bsds", &log.bsds, 1, "or one for a single BSDS")?,
            retain_time: self.optional(&log.retain_time, retain_time)?.unwrap_or(DEFAULT_RETAIN_TIME),
            retain_size: size("retain_size", &log.retain_size)?.unwrap_or(DEFAULT_RETAIN_SIZE),
            reserve: size("reserve", &log.reserve)?,
        })
    }
}

/// Whether a value is a bare 0, which needs no unit.
fn is_zero(value: &Value) -> bool {
    value.as_integer() == Some(0) || value.as_str().is_some_and(|text| text.trim() == "0")
}

fn bytes(key: &str, value: &Value) -> Result<u64, String> {
    let bytes = values::bytes(value).or(is_zero(value).then_some(0)).filter(|&bytes| bytes as f64 <= MAX_BYTES);
    bytes.ok_or_else(|| format!("{key} {value} must be a number and a unit (K, M, G or T), from 0 to \"1024T\""))
}

fn retain_time(value: &Value) -> Result<Duration, String> {
    values::duration(value)
        .map(|time| Duration::from_secs(time.as_secs_f64().round() as u64))
        .or(is_zero(value).then_some(Duration::ZERO))
        .filter(|time| *time <= MAX_RETAIN_TIME)
        .ok_or_else(|| format!("retain_time {value} must be a number and a unit (s, m, h or d), from 0 to \"36500d\""))
}

impl LogConfig {
    /// `retain_time` as the file would give it.
    pub fn retain_time_text(&self) -> String {
        let seconds = self.retain_time.as_secs();
        let (name, unit) = TIME_UNITS.into_iter().find(|(_, unit)| seconds.is_multiple_of(*unit)).unwrap_or(("s", 1));
        format!("{}{name}", seconds / unit)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn parse(keys: &str) -> Result<Config, ConfigError> {
        Config::parse(&format!("[log]\n{keys}"), Path::new("/g"))
    }

    #[test]
    fn archives_and_bsds_follow_the_copies_unless_they_are_named() {
        let dual = parse("").unwrap();
        assert_eq!((&dual.log.archives, &dual.log.bsds), (&dual.log_copies, &dual.log_copies));
        assert_eq!(dual.log_roots().len(), 2);
        let mixed = parse("copies = ['one']\narchives = []\nbsds = ['one', 'two']").unwrap();
        assert_eq!(mixed.log_roots(), [Path::new("/g/one"), Path::new("/g/two")]);
        assert!(mixed.log.archives.is_empty());
    }

    #[test]
    fn every_key_is_written_as_it_reads() {
        let config = parse("archives = ['x']\nretain_time = '1.5 h'\nretain_size = 0\nreserve = '2GiB'").unwrap();
        assert_eq!((config.log.retain_time.as_secs(), config.log.retain_size), (5400, 0));
        assert_eq!(config.log.reserve, Some(2 << 30));
        assert_eq!(Config::parse(&config.to_toml(), Path::new("/elsewhere")).unwrap(), config);
    }

    #[test]
    fn a_bad_value_names_its_key() {
        let bad = ["bsds = []", "archives = ['a', 'a/b']", "archives = ['a', 'b', 'c']", "retain_time = 7"];
        for line in bad.into_iter().chain(["retain_time = '99999d'", "retain_size = '5'", "reserve = '9999T'"]) {
            let message = parse(line).unwrap_err().to_string();
            assert!(message.contains(line.split(' ').next().unwrap()) && message.contains("must"), "{message}");
        }
    }
}

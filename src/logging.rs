//! The log on standard error, as text or as JSON. Each line names its process, since a whole group writes to one
//! terminal.

use std::fmt;
use std::io::Write;
use std::sync::OnceLock;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::registry::LookupSpan;

/// Turns off sqlx's logging. It reports every notice and slow statement, and waiting for a lock is slow on purpose. Its
/// errors are about broken connections, which are already reported where they are found.
const DEFAULT_FILTER: &str = "info,sqlx=off";
/// The first of these that is set chooses the format. The second is that of IBM's container.
const FORMAT_VARIABLES: [&str; 2] = ["QSG_LOG_FORMAT", "MQ_LOGGING_CONSOLE_FORMAT"];

static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, Default, PartialEq)]
enum Format {
    #[default]
    Text,
    Json,
}

/// Starts logging under the name `process`, at the levels in `QSG_LOG`.
pub fn start(process: &str) {
    let filter = EnvFilter::try_from_env("QSG_LOG").unwrap_or_else(|_| EnvFilter::new(DEFAULT_FILTER));
    let chosen = chosen_format();
    FORMAT.get_or_init(|| chosen.clone().unwrap_or_default());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_ansi(false)
        .log_internal_errors(false)
        .with_writer(std::io::stderr)
        .event_format(Line { process: process.to_owned() })
        .init();
    if let Err(problem) = chosen {
        tracing::warn!("{problem}");
    }
}

/// Whether this process keeps a log in JSON, which a line of plain text would spoil.
pub fn is_json() -> bool {
    FORMAT.get() == Some(&Format::Json)
}

/// Prints a line for scripts on standard output. A write error is ignored, so that a server outlives its reader.
pub fn announce(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

fn chosen_format() -> Result<Format, String> {
    let set = |name: &'static str| Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?));
    let Some((name, value)) = FORMAT_VARIABLES.into_iter().find_map(set) else { return Ok(Format::Text) };
    match value.to_lowercase().as_str() {
        "text" | "basic" => Ok(Format::Text),
        "json" => Ok(Format::Json),
        _ => Err(format!("{name} is {value:?}, which is neither text nor json, so the log is in text")),
    }
}

struct Line {
    process: String,
}

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let (time, level) = (chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S%.3fZ"), event.metadata().level());
        if is_json() {
            let mut fields = Fields::default();
            event.record(&mut fields);
            fields.set("time", time.to_string());
            fields.set("level", level.as_str());
            fields.set("process", self.process.as_str());
            return writeln!(writer, "{}", Value::Object(fields.0));
        }
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        // The text may include client input, which must not be able to forge a log entry.
        let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "?").replace('\n', "\n    ");
        writeln!(writer, "{time} {level:>5} {}: {text}", self.process)
    }
}

/// An event's message and fields, as the members of one object.
#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }
}

//! The values and the rows of a reply to DISPLAY.

use chrono::{DateTime, Utc};
use mqsc::{Attr, Attrs, Message, Query, Reply, Row, Value};

/// How many queues or subscriptions are asked for their status at once, so that they share Redis calls.
pub(super) const STATUS_BATCH: usize = 128;

/// Shows the rows, or says that there are none.
pub(super) fn show_rows(query: &Query, rows: &[Row], command: &str, reply: &mut Reply) {
    for row in rows {
        reply.show(query, row);
    }
    if rows.is_empty() {
        none_found(command, reply);
    }
}

/// Says that nothing matched. The last word of `command` is what was looked for.
pub(super) fn none_found(command: &str, reply: &mut Reply) {
    let what = command.rsplit(' ').next().unwrap_or_default();
    reply.say(Message::NoneFound, format!("NO {what} FOUND MATCHING REQUEST CRITERIA"));
}

/// A time in milliseconds since 1970, where 0 is none.
pub(super) fn moment(ms: u64) -> Option<DateTime<Utc>> {
    i64::try_from(ms).ok().filter(|ms| *ms > 0).and_then(DateTime::from_timestamp_millis)
}

pub(super) fn figure(count: u64) -> Value {
    Value::Int(i64::try_from(count).unwrap_or(i64::MAX))
}

pub(super) fn set_moment(attrs: &mut Attrs, [date, time]: [Attr; 2], moment: Option<DateTime<Utc>>) {
    if let Some(moment) = moment {
        attrs.set(date, moment.format("%Y-%m-%d").to_string());
        attrs.set(time, moment.format("%H.%M.%S").to_string());
    }
}

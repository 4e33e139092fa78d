//! When a message was put, as an MQMD or an MQDLH says it: `YYYYMMDD` and `HHMMSSTH`, in UTC.

use chrono::{DateTime, Datelike, NaiveDateTime, Timelike, Utc};

/// Parses a PutDate and a PutTime. `None` if they are invalid, as an application that sets its own context may make
/// them.
pub fn read(date: &str, time: &str) -> Option<DateTime<Utc>> {
    // The appended zero turns hundredths of a second into milliseconds.
    Some(NaiveDateTime::parse_from_str(&format!("{date}{time}0"), "%Y%m%d%H%M%S%3f").ok()?.and_utc())
}

/// The PutDate and the PutTime of a moment.
pub fn write(moment: DateTime<Utc>) -> (String, String) {
    let date = moment.year().unsigned_abs() * 10_000 + moment.month() * 100 + moment.day();
    let hundredths = moment.nanosecond() / 10_000_000 % 100;
    let time = moment.hour() * 1_000_000 + moment.minute() * 10_000 + moment.second() * 100 + hundredths;
    (date.to_string(), format!("{time:08}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_kept_to_the_hundredth_of_a_second() {
        let moment = read("20231114", "02132012").unwrap();
        assert_eq!(moment.timestamp_millis(), 1_699_928_000_120);
        assert_eq!(write(moment), ("20231114".to_owned(), "02132012".to_owned()));
        assert_eq!(read("", ""), None);
    }
}

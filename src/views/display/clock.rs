//! Times as a person reads and writes them.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::problem::{Problem, Result};
use crate::text;

/// The source's time, in the zone that the user chose.
#[derive(Clone, Debug)]
pub struct Clock {
    pub now: Timestamp,
    pub zone: TimeZone,
}

impl Clock {
    /// `10:17` today, `Mar 03 10:17` on another day.
    pub fn short(&self, time: Timestamp) -> String {
        let then = time.to_zoned_datetime(self.zone.clone());
        let now = self.now.to_zoned_datetime(self.zone.clone());
        then.strftime(if then.date() == now.date() { "%H:%M" } else { "%b %d %H:%M" }).to_string()
    }

    /// `2025-03-03 10:17:05 UTC`.
    pub fn full(&self, time: Timestamp) -> String {
        self.format(time, "%Y-%m-%d %H:%M:%S %Z")
    }

    pub fn format(&self, time: Timestamp, pattern: &str) -> String {
        time.to_zoned_datetime(self.zone.clone()).strftime(pattern).to_string()
    }

    pub fn age(&self, time: Timestamp) -> String {
        text::age(time, self.now)
    }

    /// The ways to write a time, as a sentence.
    pub const TIME_HELP: &str = "A date (2025-03-01), a time today (10:30), both, or how long ago (2h, 3d).";

    /// The start of a range, as a person typed it.
    pub fn read_start(&self, text: &str) -> Result<Timestamp> {
        self.read(text.trim(), Some)
    }

    /// The end of a range. A date alone includes that day.
    pub fn read_end(&self, text: &str) -> Result<Timestamp> {
        self.read(text.trim(), |day| day.tomorrow().ok())
    }

    /// `midnight_of` picks the day whose start a date alone stands for.
    fn read(&self, text: &str, midnight_of: fn(Date) -> Option<Date>) -> Result<Timestamp> {
        let now = self.now.to_zoned_datetime(self.zone.clone());
        let on_the_wall: Option<DateTime> = if text.contains(':') {
            text.parse().ok().or_else(|| Some(now.date().to_datetime(Time::strptime("%H:%M", text).ok()?)))
        } else {
            text.parse().ok().and_then(midnight_of).map(DateTime::from)
        };
        // Months and years have no fixed length, so only the calendar can go back by them.
        let by_calendar = || Some(now.checked_sub(text.parse::<Span>().ok()?.abs()).ok()?.timestamp());
        let time = (text.parse().ok())
            .or_else(|| self.zone.to_timestamp(on_the_wall?).ok())
            .or_else(|| text::parse_ago(text, self.now))
            .or_else(by_calendar);
        time.filter(|time| time.as_second() >= 0)
            .ok_or_else(|| Problem::usage(format!("{text} is not a time")).next(Self::TIME_HELP))
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    #[test]
    fn times_are_read_in_the_readers_zone() {
        let clock = Clock { now: "2025-03-10T12:00:00Z".parse().unwrap(), zone: TimeZone::fixed(offset(2)) };
        for (typed, start) in [
            ("2025-03-01", "2025-02-28T22:00:00Z"),
            ("2025-03-01T10:30", "2025-03-01T08:30:00Z"),
            ("2025-03-01T10:30:00Z", "2025-03-01T10:30:00Z"),
            ("9:30", "2025-03-10T07:30:00Z"),
            ("3D", "2025-03-07T12:00:00Z"),
            ("2h ago", "2025-03-10T10:00:00Z"),
            ("1mo", "2025-02-10T12:00:00Z"),
        ] {
            assert_eq!(clock.read_start(typed).unwrap().to_string(), start);
        }
        assert_eq!(clock.read_end("2025-03-01").unwrap().to_string(), "2025-03-01T22:00:00Z");
        assert_eq!(clock.read_end("2025-03-01 10:30").unwrap().to_string(), "2025-03-01T08:30:00Z");
        for typed in ["2025-02-30", "soon", "999999d", ""] {
            assert!(clock.read_start(typed).is_err(), "{typed}");
        }
    }
}

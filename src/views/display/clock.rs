//! Times as a person reads them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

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
}

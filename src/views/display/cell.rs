//! What a column makes of a row.

use std::borrow::Cow;
use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Clock, LONGEST_INLINE, Rich, Tone};
use crate::model::{Status, value_text};
use crate::text;

/// A cell knows its type, so it shows, sorts, filters and exports as that type should.
#[derive(Clone, Debug)]
pub enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>, Tone),
    Rich(Rich),
    /// Zero shows as a dot, so that other counts stand out.
    Count(usize, Tone),
    /// A number that names something, so it is shown as it is typed.
    Serial(u64),
    Seconds(f64),
    Status(Status),
    /// `5m ago`.
    Age(Timestamp),
    /// `10:17`.
    Time(Timestamp),
    /// Strings show without quotes unless they would pass for another type.
    Value(&'a Value),
    /// A share from 0 to 1, as wide as the column.
    Bar(f64, Tone),
}

impl<'a> Cell<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into(), Tone::Text)
    }

    pub fn toned(text: impl Into<Cow<'a, str>>, tone: Tone) -> Self {
        Self::Text(text.into(), tone)
    }

    pub fn maybe(text: Option<&'a str>) -> Self {
        text.map_or(Self::Empty, Self::text)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Count(..) | Self::Serial(_) | Self::Seconds(_) | Self::Age(_))
    }

    /// At most a little more than `width` cells of it.
    pub fn shown(&self, width: usize, clock: &Clock) -> Rich {
        match self {
            Self::Empty => Rich::default(),
            Self::Text(text, tone) => Rich::new(text::fit(text, width), *tone),
            Self::Rich(rich) => Rich(rich.0.iter().map(|(text, tone)| (text::fit(text, width), *tone)).collect()),
            Self::Count(0, _) => Rich::new("·", Tone::Dim),
            Self::Count(count, tone) => Rich::new(text::thousands(*count), *tone),
            Self::Serial(number) => number.to_string().into(),
            Self::Seconds(seconds) => format!("{seconds:.2}s").into(),
            Self::Status(status) => Rich::status(*status),
            Self::Age(time) => clock.age(*time).into(),
            Self::Time(time) => clock.short(*time).into(),
            Self::Value(Value::String(text)) if !passes_for_json(text) => text::fit(text, width).into(),
            Self::Value(value) => Self::Rich(Rich::value(value)).shown(width, clock),
            Self::Bar(share, tone) => Rich::new(bar(*share, width), *tone),
        }
    }

    /// As a command's table has it: a status is its word, a count its digits, and a time has its date.
    pub fn printed(&self, clock: &Clock) -> String {
        match self {
            Self::Count(count, _) => count.to_string(),
            Self::Status(status) => status.to_string(),
            Self::Time(time) => clock.format(*time, "%F %R"),
            _ => self.shown(LONGEST_INLINE, clock).plain(),
        }
    }

    /// The words that a filter looks in.
    pub fn searchable(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text, _) => Some(Cow::Borrowed(text)),
            Self::Rich(rich) => Some(rich.plain().into()),
            Self::Status(status) => Some(Cow::Borrowed(status.into())),
            Self::Value(value) => Some(value_text(value)),
            _ => None,
        }
    }

    pub fn exported(&self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::Count(count, _) => json!(count),
            Self::Serial(number) => json!(number),
            Self::Seconds(number) | Self::Bar(number, _) => json!(number),
            Self::Age(time) | Self::Time(time) => json!(time),
            Self::Value(value) => (*value).clone(),
            Self::Text(..) | Self::Rich(_) | Self::Status(_) => json!(self.searchable()),
        }
    }

    /// The order that people want first: worst, most and newest on top, text in natural order, blanks last.
    pub fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Count(a, _), Self::Count(b, _)) => b.cmp(a),
            (Self::Serial(a), Self::Serial(b)) => b.cmp(a),
            (Self::Seconds(a) | Self::Bar(a, _), Self::Seconds(b) | Self::Bar(b, _)) => b.total_cmp(a),
            (Self::Age(a) | Self::Time(a), Self::Age(b) | Self::Time(b)) => b.cmp(a),
            (Self::Status(a), Self::Status(b)) => a.cmp(b),
            (Self::Value(Value::Number(a)), Self::Value(Value::Number(b))) => {
                a.as_f64().unwrap_or(f64::MAX).total_cmp(&b.as_f64().unwrap_or(f64::MAX))
            }
            _ => self.kind().cmp(&other.kind()).then_with(|| {
                let [a, b] = [self, other].map(|cell| cell.searchable().unwrap_or_default());
                // Under a day, Facter gives an uptime as `3:05 hours`, which is less than `1 day`.
                let is_in_hours = |text: &str| text.ends_with(" hours") && text.contains(':');
                is_in_hours(&b).cmp(&is_in_hours(&a)).then_with(|| text::natural_order(&a, &b))
            }),
        }
    }

    /// Keeps the order total in a column of mixed cells.
    fn kind(&self) -> u8 {
        match self {
            Self::Status(_) => 0,
            Self::Count(..) => 1,
            Self::Seconds(_) | Self::Bar(..) => 2,
            Self::Age(_) | Self::Time(_) => 3,
            Self::Value(Value::Number(_)) => 4,
            Self::Value(Value::Null) => 6,
            Self::Text(..) | Self::Rich(_) | Self::Value(_) => 5,
            Self::Serial(_) => 7,
            Self::Empty => 8,
        }
    }
}

fn passes_for_json(text: &str) -> bool {
    text.is_empty() || (text.len() < 64 && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok())
}

fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * width as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uptimes_sort_by_length() {
        let mut uptimes = ["10 days", "3:05 hours", "1 day", "12:00 hours"];
        uptimes.sort_by(|a, b| Cell::text(*a).order(&Cell::text(*b)));
        assert_eq!(uptimes, ["3:05 hours", "12:00 hours", "1 day", "10 days"]);
    }

    #[test]
    fn a_serial_number_has_no_separator_and_the_newest_is_first() {
        let clock = Clock { now: Timestamp::UNIX_EPOCH, zone: jiff::tz::TimeZone::UTC };
        assert_eq!(Cell::Serial(20_000).shown(10, &clock).plain(), "20000");
        assert!(Cell::Serial(10).order(&Cell::Serial(9)).is_lt());
    }
}

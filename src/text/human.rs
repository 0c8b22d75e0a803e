//! Numbers and times as people read them.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

/// `10000` as `10,000`.
pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 node`, `2,000 nodes`.
pub fn count_of(number: usize, noun: &str) -> String {
    let ending = match (number, noun.ends_with('s') || noun.ends_with("ch")) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", thousands(number))
}

/// Seconds in the largest unit that still says something: `8s`, `12m`, `30h`, `3d`.
pub fn duration(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..7_200 => format!("{}m", seconds / 60),
        7_200..172_800 => format!("{}h", seconds / 3_600),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// `90s`, `2H` or `1 day`, where a day is 24 hours. `2h ago` is negative.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = text.trim().to_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// The moment that `2h` or `3 days ago` means, unless that is before 1970.
pub fn parse_ago(text: &str, now: Timestamp) -> Option<Timestamp> {
    now.checked_sub(parse_duration(text)?.abs()).ok().filter(|then| *then >= Timestamp::UNIX_EPOCH)
}

/// `8s ago`, or `in 5m` for a node whose clock runs ahead.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.as_second() - then.as_second() {
        seconds @ ..-59 => format!("in {}", duration(seconds.unsigned_abs())),
        seconds => format!("{} ago", duration(seconds.max(0).unsigned_abs())),
    }
}

/// `1.50 MiB`.
pub fn bytes(size: u64) -> String {
    indicatif::HumanBytes(size).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_and_agree_with_their_noun() {
        assert_eq!(count_of(1, "node"), "1 node");
        assert_eq!(count_of(1_002_003, "class"), "1,002,003 classes");
    }

    #[test]
    fn ages_allow_for_skewed_clocks() {
        let at = |second| Timestamp::from_second(second).unwrap();
        assert_eq!(age(at(0), at(3 * 86_400)), "3d ago");
        assert_eq!(age(at(5), at(0)), "0s ago");
        assert_eq!(age(at(300), at(0)), "in 5m");
    }
}

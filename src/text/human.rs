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

/// The bytes in `400GB` or `1.5 GiB`, in any letter case. `GB` is decimal; `GiB`, and `G` as `df -h` has it, are binary.
pub fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let number: f64 = number.parse().ok()?;
    let bytes_in_unit = match unit.trim_start() {
        "b" | "byte" | "bytes" => 1,
        unit => {
            let (prefix, ending) = unit.split_at_checked(1)?;
            let power = ["k", "m", "g", "t", "p"].iter().position(|known| *known == prefix)? as u32 + 1;
            match ending {
                "b" => 1000_u64.pow(power),
                "" | "i" | "ib" => 1024_u64.pow(power),
                _ => return None,
            }
        }
    };
    let bytes = (number * bytes_in_unit as f64).round();
    (bytes < u64::MAX as f64).then_some(bytes as u64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sizes_are_decimal_or_binary_as_their_unit_says() {
        let sizes = ["400GB", "1.5 GiB", "2g", "1.1kb", "512 bytes"].map(parse_size);
        assert_eq!(sizes, [400_000_000_000, 1_610_612_736, 2_147_483_648, 1_100, 512].map(Some));
        assert_eq!(["400", "GB", "-1GB", "1,5GB", "1.2.3G", "4 GBit", "99999PB"].map(parse_size), [None; 7]);
    }

    proptest! {
        #![proptest_config(crate::seeded::cases(1_000))]

        #[test]
        fn a_printed_size_reads_back_to_within_its_rounding(size in (0..50_u32, 0..1024_u64).prop_map(|(shift, n)| n << shift)) {
            prop_assert!(parse_size(&bytes(size)).unwrap().abs_diff(size) <= size / 200);
        }

        #[test]
        fn a_printed_duration_reads_back_to_within_its_last_unit(seconds in 0..100_000_000_u64) {
            let read = parse_duration(&duration(seconds)).unwrap().as_secs().unsigned_abs();
            prop_assert!(read <= seconds && seconds - read <= read);
            prop_assert_eq!(duration(read), duration(seconds));
        }

        #[test]
        fn no_amount_panics_and_letter_case_means_nothing(text in "[0-9.]{0,22} ?(ago|ib|[a-z é山-]){0,3}") {
            prop_assert_eq!(parse_size(&text.to_uppercase()), parse_size(&text));
            prop_assert_eq!(parse_duration(&text.to_uppercase()), parse_duration(&text));
        }
    }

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

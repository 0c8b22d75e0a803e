//! The common patterns of PostgreSQL's `to_char`, in UTC.

use super::entities::ColumnKind;
use super::{Answer, Translator, refuse};

/// Where each part stands in a stored time: the pattern, the first character and the length.
const DIGITS: [(&str, u8, u8); 8] = [
    ("YYYY", 1, 4),
    ("YY", 3, 2),
    ("MM", 6, 2),
    ("DD", 9, 2),
    ("HH24", 12, 2),
    ("MI", 15, 2),
    ("SS", 18, 2),
    ("MS", 21, 3),
];

/// Patterns that start as one of the above does.
const LOOKALIKES: [&str; 3] = ["DDD", "SSSS", "YYY"];

const DAYS: &str = r#"'["Sunday","Monday","Tuesday","Wednesday","Thursday","Friday","Saturday"]'"#;

impl Translator<'_> {
    pub(super) fn formatted(&mut self, kind: ColumnKind, sql: &str, format: &str) -> Answer<String> {
        let formatted = match kind {
            ColumnKind::Time => time(sql, format),
            ColumnKind::Number => number(sql, format),
            _ => None,
        };
        match formatted {
            Some(text) => Ok(format!("iif({sql} is null, null, {text})")),
            None => refuse(format!("the to_string format {format:?}")),
        }
    }
}

fn time(sql: &str, mut format: &str) -> Option<String> {
    let day = format!("({DAYS} ->> cast(strftime('%w', {sql}) as integer))");
    let words = [
        ("AD", "'AD'".to_owned()),
        ("FMDAY", format!("upper({day})")),
        ("FMDay", day.clone()),
        ("DAY", format!("printf('%-9s', upper({day}))")),
        ("Day", format!("printf('%-9s', {day})")),
        ("Dy", format!("substr({day}, 1, 3)")),
    ];
    let digits = DIGITS.map(|(pattern, first, length)| (pattern, format!("substr({sql}, {first}, {length})")));
    let marks = ["-", ":", " ", "/", "."].map(|mark| (mark, format!("'{mark}'")));
    let mut parts = Vec::new();
    while !format.is_empty() {
        let (pattern, part) =
            words.iter().chain(&digits).chain(&marks).find(|(pattern, _)| format.starts_with(pattern))?;
        if LOOKALIKES.iter().any(|longer| longer.len() > pattern.len() && format.starts_with(longer)) {
            return None;
        }
        parts.push(part.as_str());
        format = &format[pattern.len()..];
    }
    (!parts.is_empty()).then(|| parts.join(" || "))
}

/// `FM000` and `FM999`, of any width. PostgreSQL rounds, and prints `#` for each digit of a number too wide.
fn number(sql: &str, format: &str) -> Option<String> {
    let digits = format.strip_prefix("FM").filter(|digits| (1..=15).contains(&digits.len()))?;
    let is_all = |digit| digits.bytes().all(|byte| byte == digit);
    let least = if is_all(b'0') { digits.len() } else { is_all(b'9').then_some(1)? };
    let size = format!("abs(round({sql}))");
    let overflow = "#".repeat(digits.len());
    let shown = format!("iif({size} < 1e{}, printf('%0{least}d', {size}), '{overflow}')", digits.len());
    Some(format!("iif(round({sql}) < 0, '-', '') || {shown}"))
}

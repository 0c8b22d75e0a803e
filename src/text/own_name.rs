//! Makes what different nodes say about themselves comparable.

use std::sync::LazyLock;

use regex::Regex;

pub const NODE: &str = "<node>";
/// In place of checksums that are not all the same.
pub const DIFFERS: &str = "<differs>";

/// `text` with [`NODE`] wherever the certname, or its first label, stands alone.
pub fn without_own_name(text: &str, certname: &str) -> String {
    let label = certname.split('.').next().unwrap_or(certname);
    [certname, label]
        .into_iter()
        .filter(|name| is_telling(name))
        .fold(text.into(), |text, name| replace_word(&text, name, NODE))
}

/// A plain word such as `puppet` or `mail` is in many a text by chance, and an address has no short name.
pub fn is_telling(name: &str) -> bool {
    !name.chars().all(char::is_alphabetic) && !name.chars().all(|c| c.is_ascii_digit())
}

/// Only where `word` stands alone.
pub fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            replaced.extend([&text[copied..start], replacement]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

/// `text` with [`DIFFERS`] for the digits of each of Puppet's checksums.
pub fn without_checksums(text: &str) -> String {
    static CHECKSUMS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\{(?:md5|sha)[0-9a-z]*\})[0-9a-f]+").expect("the pattern is fixed"));
    CHECKSUMS.replace_all(text, format!("${{1}}{DIFFERS}")).into_owned()
}

/// `text` with `<time>` for each date, time of day, and duration.
pub fn without_times(text: &str) -> std::borrow::Cow<'_, str> {
    static TIMES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?x-u)
              \b (?: (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\  )?
                 (?: \d{4}-\d\d-\d\d[T\ ] | [A-Z][a-z]{2}\ +\d{1,2}\  )?
                 \d{1,2}:\d\d (?::\d\d (?:[.,]\d+)?)? (?:Z|\ ?[+-]\d\d:?\d\d)? \b
            | \b \d{4}-\d\d-\d\d \b
            | \b (?: \d+(?:\.\d+)? \ ? (?:ms|s|secs?|seconds?|min|minutes?|h|hours?|days?|weeks?|months?) \b \ ? )+";
        Regex::new(pattern).expect("the pattern is fixed")
    });
    TIMES.replace_all(text, "<time>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_and_telling_name_is_taken_out() {
        assert_eq!(without_own_name("/ssl/web1.dc.pem web1 web12", "web1.dc"), "/ssl/<node>.pem <node> web12");
        assert_eq!(without_own_name("puppet on puppet.dc", "puppet.dc"), "puppet on <node>");
        assert_eq!(without_own_name("10 of 10.0.0.1", "10.0.0.1"), "10 of <node>");
    }

    #[test]
    fn times_go_and_other_numbers_stay() {
        for time in ["Tue 2026-03-03 10:17:05", "Mar  3 10:17:05", "2026-03-03T10:17:05.12Z", "2h 5min", "0.31 seconds"]
        {
            assert_eq!(without_times(&format!("at {time};")), "at <time>;");
        }
        assert_eq!(without_times("nginx 1.22.1 on 10.0.0.1:9100, 3 sites"), "nginx 1.22.1 on 10.0.0.1:9100, 3 sites");
    }
}

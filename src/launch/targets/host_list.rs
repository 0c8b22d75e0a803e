//! Lists of targets as people type or save them.

use crate::problem::Result;
use crate::session::text_behind;

/// One value of `--targets`: words, `@FILE`, or `-` for standard input.
pub fn read_list(value: &str) -> Result<Vec<String>> {
    Ok(split_words(text_behind(value)?.as_deref().unwrap_or(value)))
}

/// Splits at commas and white space, but not inside braces or brackets. A `#` before a word starts a comment.
pub fn split_words(text: &str) -> Vec<String> {
    let words_of = |line: &str| {
        let mut depth = 0_usize;
        let is_separator = |c: char| {
            depth = if matches!(c, '{' | '[') {
                depth + 1
            } else {
                depth.saturating_sub(usize::from(matches!(c, '}' | ']')))
            };
            c.is_whitespace() || (c == ',' && depth == 0)
        };
        let words = line.split(is_separator).map(|word| word.trim_matches('"')).filter(|word| !word.is_empty());
        words.take_while(|word| !word.starts_with('#')).map(String::from).collect::<Vec<_>>()
    };
    text.split(['\n', '\r']).flat_map(words_of).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_split_outside_braces_and_comments() {
        let words = super::split_words("a, web{1,2}*\tb,,\n# c\n\"d\" # e\rf");
        assert_eq!(words, ["a", "web{1,2}*", "b", "d", "f"]);
        assert_eq!(super::split_words("db[03,08].test,[::1]:22,a"), ["db[03,08].test", "[::1]:22", "a"]);
    }
}

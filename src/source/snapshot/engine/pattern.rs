//! PostgreSQL's regular expressions, rewritten for `fancy_regex`.

use std::iter::Peekable;
use std::str::Chars;

use fancy_regex::Regex;

use super::{Answer, refuse};
use crate::problem::Problem;

pub(super) struct Pattern(Regex);

impl Pattern {
    pub(super) fn new(source: &str) -> Answer<Self> {
        let rewritten = rewrite(source).or_else(|feature| refuse(format!("a regular expression with {feature}")))?;
        let invalid = |error| Problem::usage(format!("{source:?} is not a valid regular expression: {error}"));
        Ok(Self(Regex::new(&rewritten).map_err(invalid)?))
    }

    pub(super) fn finds(&self, text: &str) -> Answer<bool> {
        self.0.is_match(text).or_else(|_| refuse("a regular expression that backtracks so much"))
    }
}

/// The error names a feature that has no exact equivalent.
type Rewritten = Result<String, String>;
type Input<'a> = Peekable<Chars<'a>>;

fn rewrite(source: &str) -> Rewritten {
    if source.starts_with("***") {
        return Err("a *** prefix".into());
    }
    let (flags, source) = source.strip_prefix("(?i)").map_or(("(?s)", source), |rest| ("(?si)", rest));
    let source = source.replace("[[:<:]]", r"\m").replace("[[:>:]]", r"\M");
    let mut input = source.chars().peekable();
    let mut output = String::from(flags);
    while let Some(c) = input.next() {
        output += &match c {
            '\\' => escape(&mut input, false)?,
            '[' => bracket(&mut input)?,
            '(' if input.next_if_eq(&'?').is_some() => group(&mut input)?,
            '{' if !input.peek().is_some_and(char::is_ascii_digit) => literal(c),
            '*' | '+' | '?' if input.peek() == Some(&'+') => return Err("two quantifiers in a row".into()),
            other => other.into(),
        };
    }
    Ok(output)
}

fn literal(c: char) -> String {
    format!("\\x{{{:x}}}", u32::from(c))
}

fn group(input: &mut Input) -> Rewritten {
    let behind = input.next_if_eq(&'<').map_or("", |_| "<");
    match (behind, input.next()) {
        (_, Some(c @ ('=' | '!'))) | ("", Some(c @ ':')) => Ok(format!("(?{behind}{c}")),
        (_, other) => Err(format!("(?{behind}{}", other.map(String::from).unwrap_or_default())),
    }
}

fn escape(input: &mut Input, is_in_bracket: bool) -> Rewritten {
    let c = input.next().ok_or("a backslash at its end")?;
    Ok(match (c, is_in_bracket) {
        ('d', _) => "[0-9]".into(),
        ('D', _) => "[^0-9]".into(),
        ('s' | 'S' | 'w' | 'W' | 'n' | 'r' | 't' | 'f', _) | ('A', false) => format!("\\{c}"),
        ('1'..='9', false) if !input.peek().is_some_and(char::is_ascii_digit) => format!("\\{c}"),
        ('a', _) => literal('\x07'),
        ('b', _) => literal('\x08'),
        ('v', _) => literal('\x0b'),
        ('e', _) => literal('\x1b'),
        ('B', _) => literal('\\'),
        ('Z', false) => r"\z".into(),
        ('y', false) => r"\b".into(),
        ('Y', false) => r"\B".into(),
        ('m', false) => r"(?<!\w)(?=\w)".into(),
        ('M', false) => r"(?<=\w)(?!\w)".into(),
        ('x' | 'u' | 'U', _) => {
            let most = if c == 'u' { 4 } else { 8 };
            let digits: String = std::iter::from_fn(|| input.next_if(char::is_ascii_hexdigit)).take(most).collect();
            format!("\\x{{{digits}}}")
        }
        _ if c.is_alphanumeric() => return Err(format!("\\{c}")),
        _ => literal(c),
    })
}

/// Every member is spelled out, since `[`, `&&` and `--` mean more to Rust than to PostgreSQL.
fn bracket(input: &mut Input) -> Rewritten {
    let mut output = String::from(if input.next_if_eq(&'^').is_some() { "[^" } else { "[" });
    let start = output.len();
    loop {
        let is_first = output.len() == start;
        let member = match input.next().ok_or("an unclosed [")? {
            ']' if !is_first => return Ok(output + "]"),
            '-' if !is_first && !output.ends_with('-') && input.peek() != Some(&']') => "-".into(),
            '\\' => escape(input, true)?,
            '[' if input.next_if_eq(&':').is_some() => class(input)?,
            '[' if matches!(input.peek(), Some('.' | '=')) => return Err("a collating element".into()),
            other => literal(other),
        };
        output += &member;
    }
}

fn class(input: &mut Input) -> Rewritten {
    let name: String = input.by_ref().take_while(|&c| c != ']').collect();
    Ok(match name.as_str() {
        "alpha:" => r"\p{Alphabetic}".into(),
        "alnum:" => r"\p{Alphabetic}0-9".into(),
        "upper:" => r"\p{Uppercase}".into(),
        "lower:" => r"\p{Lowercase}".into(),
        "space:" => r"\s".into(),
        "word:" => r"\w".into(),
        "cntrl:" => r"\p{Cc}".into(),
        "digit:" | "xdigit:" | "blank:" | "ascii:" => format!("[:{name}]"),
        _ => return Err(format!("[:{name}], which depends on the server's locale")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn postgresql_spellings_keep_their_meaning() {
        for (pattern, matching, other) in [
            (r"\yweb\y", "a web b", "cobweb"),
            (r"a\b", "a\x08", "a b"),
            ("^a.b$", "a\nb", "a\nb\n"),
            ("^[]a[&&-]+$", "]&[-", "b"),
            ("^a{x}$", "a{x}", "ax"),
            (r"^(a|b)\1[[:digit:]x-z]{2}$", "aa1y", "ab1y"),
            (r"\<", "<", "a"),
        ] {
            let compiled = Pattern::new(pattern).unwrap();
            assert!(compiled.finds(matching).unwrap() && !compiled.finds(other).unwrap(), "{pattern}");
        }
    }

    #[test]
    fn no_pattern_panics() {
        let pieces: Vec<&str> = r"\ [ ] ( ) ? < = ! : ^ - { } 1 x u * + . é [: alpha:] | $".split(' ').collect();
        let mut dice = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..3000 {
            let source: String = (0..dice.usize(1..9)).map(|_| pieces[dice.usize(..pieces.len())]).collect();
            accepted += usize::from(Pattern::new(&source).and_then(|pattern| pattern.finds("x1é")).is_ok());
        }
        assert!((300..2700).contains(&accepted), "{accepted}");
    }
}

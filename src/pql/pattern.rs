//! PostgreSQL's regular expressions, which PuppetDB hands patterns to.

use std::iter::Peekable;
use std::str::Chars;

type Rest<'a> = Peekable<Chars<'a>>;
type Checked<T = ()> = Result<T, &'static str>;

const CLASSES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";

/// A pattern that matches exactly `text`, anywhere.
pub fn escape_pattern(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if "\\^$.|?*+()[]{}".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// Finds the faults that make PostgreSQL refuse a pattern. Rust's regex crates read another dialect, so cannot judge.
pub(super) fn check_pattern(pattern: &str) -> Checked {
    let Some(body) = after_options(pattern)? else { return Ok(()) };
    let mut rest = body.chars().peekable();
    // For each open group, whether it may be repeated: lookarounds may not.
    let mut open = Vec::new();
    let mut closed = 0;
    let mut repeatable = false;
    while let Some(c) = rest.next() {
        repeatable = match c {
            '\\' => escape(&mut rest, closed)?,
            '[' => bracket(&mut rest).map(|()| true)?,
            '(' => {
                open.push(group(&mut rest)?);
                false
            }
            ')' => {
                closed += 1;
                open.pop().ok_or("a `)` closes nothing")?
            }
            '{' if !rest.peek().is_some_and(char::is_ascii_digit) => true,
            '*' | '+' | '?' | '{' => {
                if !repeatable {
                    return Err("a repeat such as `*` follows nothing that can be repeated");
                }
                if c == '{' {
                    bound(&mut rest)?;
                }
                rest.next_if_eq(&'?');
                false
            }
            _ => !matches!(c, '^' | '$' | '|'),
        };
    }
    if open.is_empty() { Ok(()) } else { Err("a `(` is not closed") }
}

/// The pattern after a leading `(?i)`, or `None` if that switches to another syntax.
fn after_options(pattern: &str) -> Checked<Option<&str>> {
    if pattern.starts_with("***=") || pattern.starts_with("***:") {
        return Ok(None);
    }
    let Some(inside) = pattern.strip_prefix("(?").filter(|inside| inside.starts_with(char::is_alphabetic)) else {
        return Ok(Some(pattern));
    };
    match inside.split_once(')') {
        Some((options, body)) if options.chars().all(|option| "bceimnpqstwx".contains(option)) => {
            Ok((!options.contains(['b', 'e', 'q', 'x'])).then_some(body))
        }
        _ => Err("PostgreSQL knows options only as a leading (?i), and has no named groups"),
    }
}

fn group(rest: &mut Rest) -> Checked<bool> {
    if rest.next_if_eq(&'?').is_none() {
        return Ok(true);
    }
    match rest.next() {
        Some(':' | '#') => Ok(true),
        Some('=' | '!') => Ok(false),
        Some('<') if matches!(rest.next(), Some('=' | '!')) => Ok(false),
        _ => Err("PostgreSQL knows options only as a leading (?i), and has no named groups"),
    }
}

/// Whether the escape may be repeated.
fn escape(rest: &mut Rest, groups: u32) -> Checked<bool> {
    let hex_digits = |rest: &Rest| rest.clone().take_while(char::is_ascii_hexdigit).count();
    match rest.next().ok_or("it ends in a backslash")? {
        'A' | 'Z' | 'm' | 'M' | 'y' | 'Y' => Ok(false),
        digit @ '1'..='9' if digit.to_digit(10) > Some(groups) && !rest.peek().is_some_and(char::is_ascii_digit) => {
            Err("a back-reference names no group")
        }
        'c' if rest.next().is_some() => Ok(true),
        'x' if hex_digits(rest) >= 1 => Ok(true),
        'u' if hex_digits(rest) >= 4 => Ok(true),
        'U' if hex_digits(rest) >= 8 => Ok(true),
        c if !c.is_ascii_alphabetic() || "abBdDefnrsStvwW".contains(c) => Ok(true),
        _ => Err("it has an escape that PostgreSQL does not know"),
    }
}

fn bound(rest: &mut Rest) -> Checked {
    const BAD: &str = "a count must read {2} or {2,5}, up to 255";
    let inside: String = std::iter::from_fn(|| rest.next_if(|c| c.is_ascii_digit() || *c == ',')).collect();
    let (least, most) = inside.split_once(',').unwrap_or((&inside, ""));
    let most = if most.is_empty() { least } else { most };
    match (least.parse::<u8>(), most.parse::<u8>(), rest.next()) {
        (Ok(least), Ok(most), Some('}')) if least <= most => Ok(()),
        _ => Err(BAD),
    }
}

fn bracket(rest: &mut Rest) -> Checked {
    const BAD_RANGE: &str = "a range in `[ ]` runs backwards or has a class at one end";
    rest.next_if_eq(&'^');
    loop {
        let low = member(rest)?;
        let mut ahead = rest.clone();
        if ahead.next() == Some('-') && ahead.next() != Some(']') {
            rest.next();
            low.zip(member(rest)?).filter(|(low, high)| low <= high).ok_or(BAD_RANGE)?;
        }
        if rest.next_if_eq(&']').is_some() {
            return Ok(());
        }
    }
}

/// One member of a bracket: a character, or `None` for a class.
fn member(rest: &mut Rest) -> Checked<Option<char>> {
    match rest.next().ok_or("a `[` is not closed")? {
        '[' if rest.next_if_eq(&':').is_some() => {
            let name: String = rest.by_ref().take_while(|&c| c != ':').collect();
            let known = name == "<" || name == ">" || CLASSES.split(' ').any(|class| class == name);
            (known && rest.next() == Some(']')).then_some(None).ok_or("it names an unknown character class")
        }
        '\\' => {
            let escaped = rest.peek().copied();
            escape(rest, 0)?.then_some(()).ok_or("an anchor cannot stand in `[ ]`")?;
            Ok(match escaped {
                Some('d' | 'D' | 's' | 'S' | 'w' | 'W') => None,
                Some(code @ ('x' | 'u' | 'U')) => {
                    let most = if code == 'u' { 4 } else { 8 };
                    let hex: String = std::iter::from_fn(|| rest.next_if(char::is_ascii_hexdigit)).take(most).collect();
                    u32::from_str_radix(&hex, 16).ok().and_then(char::from_u32)
                }
                Some(control) if control.is_ascii_alphanumeric() => Some('\t'),
                other => other,
            })
        }
        c => Ok(Some(c)),
    }
}

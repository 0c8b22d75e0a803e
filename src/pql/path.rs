//! Paths into facts and parameters: reading them, quoting them and following them.

use std::fmt::{self, Write};

use serde::Deserialize;
use serde_json::Value;

use super::{Path, PathSegment};
use crate::problem::{Problem, Result};

impl Path {
    pub fn keys(keys: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { segments: keys.into_iter().map(|key| PathSegment::Key(key.into())).collect() }
    }

    /// From the `path` of a `fact_paths` or `fact_contents` row.
    pub fn from_json(parts: &[Value]) -> Self {
        let segment = |part: &Value| match (part.as_str(), part.as_u64().map(u32::try_from)) {
            (Some(key), _) => PathSegment::Key(key.into()),
            (_, Some(Ok(index))) => PathSegment::Index(index),
            _ => PathSegment::Key(part.to_string()),
        };
        Self { segments: parts.iter().map(segment).collect() }
    }

    /// A fact path as people type it: `os.name`, `disks."a.b".size` or `models[0]`, with or without `facts.` in front.
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |why: &str| {
            Problem::usage(format!("`{text}` is not a fact path: {why}"))
                .next("Write it as os.release.major, with double quotes around a key that holds a dot.")
        };
        let mut path = Self::default();
        let mut rest = text.trim();
        rest = rest.strip_prefix("facts.").unwrap_or(rest);
        loop {
            let closer = [("\"", "\"."), ("match(\"", "\").")].into_iter().find(|(open, _)| rest.starts_with(open));
            let closer = closer.map_or(".", |(_, closer)| closer);
            let dot = rest.find(closer).map(|at| at + closer.len() - 1);
            path.push_written(&rest[..dot.unwrap_or(rest.len())]).map_err(bad)?;
            match dot {
                Some(dot) => rest = &rest[dot + 1..],
                None => return Ok(path),
            }
        }
    }

    /// Adds one segment as it stands between two dots.
    pub(super) fn push_written(&mut self, written: &str) -> Result<(), &'static str> {
        if let Some(inside) = written.strip_prefix("match(\"") {
            let pattern = inside.strip_suffix("\")").ok_or("this match(\"...\") is not closed")?;
            self.segments.push(PathSegment::Match(pattern.into()));
            return Ok(());
        }
        let key = match written.strip_prefix('"') {
            Some(inside) => inside.strip_suffix('"').ok_or("a quoted key is not closed")?,
            None => written,
        };
        let (key, index) = split_index(key).map_or((key, None), |(key, index)| (key, Some(index)));
        if key.is_empty() {
            return Err("a key is missing");
        }
        self.segments.push(PathSegment::Key(key.into()));
        self.segments.extend(index.map(PathSegment::Index));
        Ok(())
    }

    /// Whether PQL's dotted form can name it. That form has no escapes, so a few keys are out of its reach.
    pub fn is_writable(&self) -> bool {
        let follows_key = |at: usize| at > 0 && matches!(self.segments[at - 1], PathSegment::Key(_));
        self.segments.iter().enumerate().all(|(at, segment)| match segment {
            PathSegment::Key(key) => is_writable(key) && split_index(key).is_none(),
            PathSegment::Index(index) => follows_key(at) && i32::try_from(*index).is_ok(),
            PathSegment::Match(pattern) => is_writable(pattern) && !pattern.contains(')'),
        })
    }

    /// Whether it has neither index nor pattern, as a column needs.
    pub fn is_plain(&self) -> bool {
        self.segments.iter().all(|segment| matches!(segment, PathSegment::Key(_)))
    }

    /// PuppetDB mangles these characters in a `group by` and then fails. Project such a path and count the rows.
    pub fn is_groupable(&self) -> bool {
        self.is_plain() && !self.has_any(&['/', '-', ';'])
    }

    /// PuppetDB cuts the path at a slash in `is null`, and then fails.
    pub(super) fn takes_null_test(&self) -> bool {
        !self.has_pattern() && !self.has_any(&['/'])
    }

    fn has_any(&self, characters: &[char]) -> bool {
        self.segments.iter().any(|segment| matches!(segment, PathSegment::Key(key) if key.contains(characters)))
    }

    pub fn has_pattern(&self) -> bool {
        self.segments.iter().any(|segment| matches!(segment, PathSegment::Match(_)))
    }

    /// The value at this path. A pattern finds nothing.
    pub fn find<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.segments.iter().try_fold(root, |value, segment| match segment {
            PathSegment::Key(key) => value.get(key),
            PathSegment::Index(index) => value.get(*index as usize),
            PathSegment::Match(_) => None,
        })
    }
}

fn split_index(key: &str) -> Option<(&str, u32)> {
    let (name, digits) = key.strip_suffix(']')?.rsplit_once('[')?;
    let index = digits.parse().ok().filter(|_| !name.is_empty() && !digits.starts_with('+'))?;
    Some((name, index))
}

fn breaks_quotes(c: char) -> bool {
    matches!(c, '\0' | '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_writable(key: &str) -> bool {
    let quote_is_inert = |(at, _): (usize, &str)| at > 0 && key[at + 1..].starts_with(char::is_alphanumeric);
    !key.is_empty()
        && !key.ends_with('\\')
        && !key.contains(breaks_quotes)
        && key.match_indices('"').all(quote_is_inert)
}

/// Text that cannot be written is spelled out, so that it names nothing and cannot leave its quotes.
fn write_inside_quotes(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    if is_writable(text) {
        return f.write_str(text);
    }
    if text.is_empty() {
        return f.write_str("(empty)");
    }
    text.chars().try_for_each(|c| match c {
        _ if breaks_quotes(c) || matches!(c, '"' | '\\') => write!(f, "\\u{:04x}", u32::from(c)),
        _ => f.write_char(c),
    })
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut segments = self.segments.iter().peekable();
        let mut separator = "";
        while let Some(segment) = segments.next() {
            f.write_str(std::mem::replace(&mut separator, "."))?;
            match segment {
                PathSegment::Key(key) => {
                    let bare = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-/:@".contains(c));
                    let quote = if bare { "" } else { "\"" };
                    f.write_str(quote)?;
                    write_inside_quotes(f, key)?;
                    // PuppetDB reads an index only inside the quotes.
                    if let Some(PathSegment::Index(index)) =
                        segments.next_if(|next| matches!(next, PathSegment::Index(_)))
                    {
                        write!(f, "[{index}]")?;
                    }
                    f.write_str(quote)?;
                }
                PathSegment::Index(index) => write!(f, "{index}")?,
                PathSegment::Match(pattern) => {
                    f.write_str("match(\"")?;
                    write_inside_quotes(f, pattern)?;
                    f.write_str("\")")?;
                }
            }
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Path {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(|problem| serde::de::Error::custom(problem.cause))
    }
}

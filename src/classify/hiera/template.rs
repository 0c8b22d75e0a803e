//! The syntax of `%{...}`, and the text that Ruby makes of a value put there.

use std::borrow::Cow;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplatePart<'a> {
    Text(&'a str),
    /// `written` is the whole `%{...}`. A bare variable has no function.
    Hole {
        written: &'a str,
        function: Option<&'a str>,
        argument: &'a str,
    },
}

pub fn pieces(mut rest: &str) -> impl Iterator<Item = TemplatePart<'_>> {
    std::iter::from_fn(move || {
        let hole = rest.find("%{").and_then(|start| Some((start, start + rest[start..].find('}')? + 1)));
        let (written, after) = rest.split_at(match hole {
            Some((0, end)) => end,
            Some((start, _)) => start,
            None => rest.len(),
        });
        rest = after;
        match hole {
            Some((0, _)) => Some(read_hole(written)),
            _ => (!written.is_empty()).then_some(TemplatePart::Text(written)),
        }
    })
}

fn read_hole(written: &str) -> TemplatePart<'_> {
    let inside = written[2..written.len() - 1].trim();
    if ["", "::", "''", "\"\"", "'::'", "\"::\""].contains(&inside) {
        return TemplatePart::Text("");
    }
    match call(inside) {
        Some((function, argument)) => TemplatePart::Hole { written, function: Some(function), argument },
        None => TemplatePart::Hole { written, function: None, argument: inside },
    }
}

/// `name('argument')`, with no spaces. Anything else is a variable, as far as Puppet is concerned.
fn call(text: &str) -> Option<(&str, &str)> {
    let (name, quoted) = text.strip_suffix(')')?.split_once('(')?;
    let unquote = |quote: char| quoted.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote));
    let argument = unquote('\'').or_else(|| unquote('"')).filter(|argument| !argument.is_empty())?;
    (!name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')).then_some((name, argument))
}

pub fn ruby_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => inspect(other).into(),
    }
}

fn inspect(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Null => "nil".into(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(inspect).collect())),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| format!("{}=>{}", Value::from(key.as_str()), inspect(value));
            format!("{{{}}}", joined(entries.iter().map(entry).collect()))
        }
        scalar => scalar.to_string(),
    }
}

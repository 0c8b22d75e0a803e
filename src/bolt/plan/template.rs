//! The part of Puppet's language that a plan's values may use: plain parameters, alone or inside double quotes.

use serde_json::Value;

use crate::bolt::parameters::ParameterValues;
use crate::text;
use crate::yaml::{Style, YamlContent, YamlNode};

/// A line of the plan, and what is wrong there.
pub type TemplateError = (usize, String);

#[derive(Clone, Debug, PartialEq)]
pub enum Template {
    Literal(Value),
    /// Keeps the parameter's type.
    Variable(String),
    /// Literals and variables, joined as text.
    Text(Vec<Template>),
    List(Vec<Template>),
    Map(Vec<(String, Template)>),
}

impl Template {
    /// Quoting carries meaning: `'` and `>` are literal, `"` interpolates, and `|` or a bare `$` is Puppet code.
    pub fn read(node: &YamlNode) -> Result<Self, TemplateError> {
        let at_line = |cause| (node.line, cause);
        match &node.content {
            YamlContent::Scalar(text, Style::DoubleQuoted) => interpolated(text).map_err(at_line),
            YamlContent::Scalar(text, Style::Literal) => variable(text).ok_or_else(|| {
                at_line(
                    "a `|` block is Puppet code, which needs Puppet's evaluator (for plain text, use `>` or quotes)"
                        .into(),
                )
            }),
            YamlContent::Scalar(text, Style::Plain) if text.starts_with('$') => {
                variable(text).ok_or_else(|| at_line(needs_evaluator(text)))
            }
            YamlContent::Scalar(..) => Ok(Self::Literal(node.to_json())),
            YamlContent::List(items) => items.iter().map(Self::read).collect::<Result<_, _>>().map(Self::List),
            YamlContent::Map(entries) => {
                let entry = |(key, value): (&String, &YamlNode)| {
                    if key.starts_with('$') {
                        Err((value.line, needs_evaluator(key)))
                    } else {
                        Ok((key.clone(), Self::read(value)?))
                    }
                };
                entries.iter().map(entry).collect::<Result<_, _>>().map(Self::Map)
            }
        }
    }

    pub fn variables(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Variable(name) => vec![name],
            Self::Text(parts) | Self::List(parts) => parts.iter().flat_map(Self::variables).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(_, value)| value.variables()).collect(),
        }
    }

    pub fn fill(&self, values: &ParameterValues) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Variable(name) => values.get(name).cloned().unwrap_or_default(),
            Self::Text(parts) => parts.iter().map(|part| as_text(&part.fill(values))).collect::<String>().into(),
            Self::List(items) => items.iter().map(|item| item.fill(values)).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.as_str(), value.fill(values))).collect(),
        }
    }
}

/// As Puppet writes a value into a string.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(as_text).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries: Vec<String> =
                entries.iter().map(|(key, value)| format!("{key} => {}", as_text(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        scalar => crate::model::value_text(scalar).into(),
    }
}

fn needs_evaluator(code: &str) -> String {
    format!("`{}` needs Puppet's evaluator", text::fit(code.trim(), 60))
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `$name`, or `$name.unwrap`, which is how Bolt's plans get at a sensitive value.
fn variable(code: &str) -> Option<Template> {
    let name = code.trim().strip_prefix('$')?;
    let name = name.strip_suffix(".unwrap").or(name.strip_suffix(".unwrap()")).unwrap_or(name);
    (!name.is_empty() && name.chars().all(is_word_character)).then(|| Template::Variable(name.into()))
}

fn interpolated(mut rest: &str) -> Result<Template, String> {
    let mut parts = Vec::new();
    while let Some((before, after)) = rest.split_once('$') {
        parts.push(Template::Literal(before.into()));
        let (name, tail) = match after.strip_prefix('{') {
            Some(inside) => inside.split_once('}').ok_or("a `${` is never closed")?,
            None => after.split_at(after.find(|c| !is_word_character(c)).unwrap_or(after.len())),
        };
        parts.push(match variable(&format!("${}", name.trim().trim_start_matches('$'))) {
            Some(variable) => variable,
            None if after.starts_with('{') => return Err(needs_evaluator(&format!("${{{name}}}"))),
            None => Template::Literal("$".into()),
        });
        rest = tail;
    }
    parts.push(Template::Literal(rest.into()));
    Ok(Template::Text(parts))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn filled(yaml: &str) -> Result<Value, TemplateError> {
        let values = json!({"n": 8, "list": ["a", "b"]});
        let node = crate::yaml::parse(yaml, "f").map_err(|problem| (0, problem.cause))?;
        Ok(Template::read(&node)?.fill(values.as_object().unwrap()))
    }

    #[test]
    fn quoting_decides_what_is_interpolated() {
        let yaml = r#"[$n, "$n", '$n', a $n, "${n}x ${ $list } $(date) $", $list]"#;
        assert_eq!(filled(yaml).unwrap(), json!([8, "8", "$n", "a $n", "8x [a, b] $(date) $", ["a", "b"]]));
        assert_eq!(filled(">\n  echo $n\n").unwrap(), "echo $n\n");
    }

    #[test]
    fn code_is_refused_at_its_line() {
        for code in ["$list[0]", "$n + 1", "\"${n.upcase}\"", "|\n  echo hi"] {
            let (line, cause) = filled(&format!("a: 1\nb: {code}\n")).unwrap_err();
            assert!(line == 2 && cause.contains("evaluator"), "{code}: {line} {cause}");
        }
    }
}

//! The typed parameters of tasks and plans.
//!
//! Start at [`Parameters`]. `syntax.rs` reads a type, and `types.rs` checks a value against it.

mod syntax;
#[cfg(test)]
mod type_properties;
mod types;

use regex::RegexSet;
use serde::Deserialize;
use serde_json::{Map, Value};

use self::types::{PuppetType, TypeAliases};
use crate::bolt::secrets::{REDACTED, Secrets};
use crate::problem::{Problem, Result};
use crate::text;

pub type ParameterValues = Map<String, Value>;

/// A parameter as a task's metadata or a plan writes it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Written {
    #[serde(rename = "type")]
    type_text: Option<String>,
    description: Option<String>,
    default: Option<Value>,
    sensitive: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub type_text: String,
    pub description: String,
    pub default: Option<Value>,
    /// Puppet code that works the default out, in place of `default`.
    default_code: Option<String>,
    pub sensitive: bool,
    kind: PuppetType,
}

impl Parameter {
    pub fn read(name: &str, written: Value, aliases: TypeAliases) -> Result<Self> {
        let bad = |cause: String| Problem::usage(cause).within(format!("parameter `{name}`"));
        check_name(name)?;
        let written: Option<Written> = serde_json::from_value(written).map_err(|error| bad(error.to_string()))?;
        let Written { type_text, description, default, sensitive } = written.unwrap_or_default();
        let type_text = type_text.unwrap_or_else(|| "Any".into());
        let kind = PuppetType::parse(&type_text, aliases)
            .map_err(|cause| bad(format!("cannot read the type `{}`: {cause}", text::fit(&type_text, 80))))?;
        let sensitive = sensitive || kind.is_sensitive();
        let description = description.unwrap_or_default();
        Ok(Self { name: name.into(), type_text, description, default, default_code: None, sensitive, kind })
    }

    /// Of a plan in the Puppet language. A type that cannot be read here is left to Puppet.
    pub fn of_code(
        name: &str,
        type_text: &str,
        default: Option<&str>,
        description: &str,
        aliases: TypeAliases,
    ) -> Self {
        let type_text = if type_text.is_empty() { "Any" } else { type_text };
        let kind = PuppetType::parse(type_text, aliases).unwrap_or(PuppetType::Any);
        let literal = default.and_then(literal_value).filter(|value| kind.accepts(value));
        Self {
            name: name.into(),
            type_text: type_text.into(),
            description: description.into(),
            default_code: default.filter(|_| literal.is_none()).map(Into::into),
            default: literal,
            sensitive: kind.is_sensitive() || type_text.contains("Sensitive"),
            kind,
        }
    }

    pub fn holds_targets(&self) -> bool {
        self.kind.holds_targets()
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.kind.accepts(value)
    }

    pub fn is_required(&self) -> bool {
        self.default.is_none() && self.default_code.is_none() && !self.kind.accepts(&Value::Null)
    }

    /// The values to offer in a form, for an enumeration or a boolean.
    pub fn choices(&self) -> Option<Vec<String>> {
        self.kind.choices()
    }

    /// The default as it may be shown.
    pub fn shown_default(&self) -> Option<Value> {
        let code = self.default_code.as_deref().filter(|code| *code != "undef").map(Value::from);
        self.default.clone().or(code).map(|default| if self.sensitive { REDACTED.into() } else { default })
    }

    /// `Integer[1], default 3`
    pub fn summary(&self) -> String {
        let mut parts = vec![self.type_text.split_whitespace().collect::<Vec<_>>().join(" ")];
        if self.is_required() {
            parts.push("required".into());
        }
        if let Some(default) = self.shown_default() {
            let code = default.as_str().filter(|_| self.default_code.is_some());
            parts.push(format!("default {}", code.map_or_else(|| default.to_string(), Into::into)));
        }
        if self.sensitive {
            parts.push("sensitive".into());
        }
        parts.join(", ")
    }

    /// As in Bolt, typed text is JSON if that fits the type, and otherwise a string.
    pub fn value_of(&self, typed: &str) -> Value {
        serde_json::from_str(typed).ok().filter(|value| self.kind.accepts(value)).unwrap_or_else(|| typed.into())
    }

    /// `text`, alone or in a list, whichever fits the type.
    pub fn stand_in(&self, text: &str) -> Value {
        if self.kind.accepts(&text.into()) { text.into() } else { vec![text].into() }
    }

    fn bind(&self, given: Option<Value>) -> Result<Option<Value>> {
        // As in Bolt, a null that no default replaces is passed on.
        let has_default = self.default.is_some() || self.default_code.is_some();
        let value = given.filter(|value| !(value.is_null() && has_default)).or_else(|| self.default.clone());
        let Self { name, type_text, .. } = self;
        match value {
            None if self.default_code.is_some() => Ok(None),
            _ if self.kind.accepts(value.as_ref().unwrap_or(&Value::Null)) => Ok(value),
            None | Some(Value::Null) => {
                Err(Problem::usage(format!("the parameter `{name}` ({type_text}) is required")))
            }
            Some(_) if self.sensitive => Err(Problem::usage(format!("the parameter `{name}` must be {type_text}"))),
            Some(value) => {
                let shown = text::fit(&value.to_string(), 60);
                Err(Problem::usage(format!("the parameter `{name}` must be {type_text}, not {shown}")))
            }
        }
    }
}

/// The value of Puppet code that is only a number, a boolean, a plain string or a list of such strings.
fn literal_value(code: &str) -> Option<Value> {
    if code.contains(['$', '\\', '{', '#']) || (code.contains('\'') && code.contains('"')) {
        return None;
    }
    serde_json::from_str(&code.replace('\'', "\"")).ok().filter(|value: &Value| !value.is_null())
}

/// A name becomes part of an environment variable's.
fn check_name(name: &str) -> Result<()> {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Ok(());
    }
    Err(Problem::usage(format!("`{name}` is not a parameter's name"))
        .next("Start it with a letter, and use only letters, digits and underscores."))
}

#[derive(Clone, Debug)]
pub enum Parameters {
    /// A task that declares nothing accepts anything.
    Undeclared,
    Declared(Vec<Parameter>),
}

impl Parameters {
    pub fn declared(&self) -> &[Parameter] {
        match self {
            Self::Undeclared => &[],
            Self::Declared(parameters) => parameters,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.declared().iter().find(|parameter| parameter.name == name)
    }

    /// The values of `NAME=VALUE` words.
    pub fn read_words(&self, words: &[String]) -> Result<ParameterValues> {
        let read = |(index, word): (usize, &String)| {
            // The word is not repeated in the message, since it may be half of a secret.
            let (name, typed) = word.split_once('=').ok_or_else(|| {
                Problem::usage(format!("parameter {} has no `=`", index + 1))
                    .next("Write each as NAME=VALUE, and quote values that hold spaces.")
            })?;
            let undeclared = || serde_json::from_str(typed).unwrap_or_else(|_| typed.into());
            Ok((name.to_owned(), self.get(name).map_or_else(undeclared, |parameter| parameter.value_of(typed))))
        };
        words.iter().enumerate().map(read).collect()
    }

    /// Checks the given values and fills in the defaults.
    pub fn bind(&self, mut given: ParameterValues) -> Result<ParameterValues> {
        let Self::Declared(parameters) = self else {
            return given.keys().try_for_each(|name| check_name(name)).map(|()| given);
        };
        if let Some(unknown) = given.keys().find(|name| self.get(name).is_none()) {
            let known: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            return Err(Problem::usage(format!("there is no parameter `{unknown}` (it takes {known})")));
        }
        let mut bound = ParameterValues::new();
        for parameter in parameters {
            bound.extend(parameter.bind(given.remove(&parameter.name))?.map(|value| (parameter.name.clone(), value)));
        }
        Ok(bound)
    }

    /// Real tasks and plans take passwords without calling them sensitive. A choice among known words is no secret.
    pub fn hide_named(&mut self, secret_names: &RegexSet) {
        let Self::Declared(parameters) = self else { return };
        for parameter in parameters {
            parameter.sensitive |= secret_names.is_match(&parameter.name) && parameter.choices().is_none();
        }
    }

    /// The sensitive ones among `values`, and whatever the others hold under a secret name. Where nothing is declared,
    /// only a name can tell.
    pub fn secrets(&self, values: &ParameterValues, secret_names: &RegexSet) -> Secrets {
        let is_secret = |name: &str| self.get(name).map_or_else(|| secret_names.is_match(name), |it| it.sensitive);
        let parts = |(name, value)| if is_secret(name) { vec![value] } else { secret_parts(value, secret_names) };
        values.iter().map(|(name, value)| (name.as_str(), value)).flat_map(parts).collect()
    }
}

/// The values, at any depth, whose keys look secret.
pub fn secret_parts<'a>(value: &'a Value, secret_names: &RegexSet) -> Vec<&'a Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| secret_parts(item, secret_names)).collect(),
        Value::Object(entries) => {
            let parts = |(key, item): (&String, &'a Value)| {
                if secret_names.is_match(key) { vec![item] } else { secret_parts(item, secret_names) }
            };
            entries.iter().flat_map(parts).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn bind(words: &[&str]) -> Result<Value> {
        let written = [
            ("version", json!({"type": "String"})),
            ("tries", json!({"type": "Integer[1]", "default": 3})),
            ("pin", json!({"type": "Optional[Integer]", "sensitive": true})),
        ];
        let declared = written.map(|(name, written)| Parameter::read(name, written, &|_| None).unwrap());
        let parameters = Parameters::Declared(declared.into());
        let words: Vec<String> = words.iter().map(|&word| word.into()).collect();
        parameters.bind(parameters.read_words(&words)?).map(Value::Object)
    }

    #[test]
    fn words_are_json_only_where_that_fits() {
        assert_eq!(bind(&["version=1.10", "tries=5"]).unwrap(), json!({"version": "1.10", "tries": 5}));
        assert_eq!(bind(&["version=a=b"]).unwrap(), json!({"version": "a=b", "tries": 3}));
    }

    #[test]
    fn mistakes_are_named_without_showing_secrets() {
        let cause = |words| bind(words).unwrap_err().cause;
        assert_eq!(cause(&[]), "the parameter `version` (String) is required");
        assert_eq!(cause(&["version=1", "tries=x"]), "the parameter `tries` must be Integer[1], not \"x\"");
        assert_eq!(cause(&["version=1", "pin=hunter2"]), "the parameter `pin` must be Optional[Integer]");
        assert_eq!(cause(&["verison=1"]), "there is no parameter `verison` (it takes version, tries, pin)");
    }
}

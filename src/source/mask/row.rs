//! Finds the secrets in one row's JSON text and writes over them.

use std::borrow::Cow;

use indexmap::IndexMap;
use regex::RegexSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Result, Value, from_str};

use super::MASK;
use super::plan::{ChildEntity, FieldContent, MaskPlan, MaskVerdict, is_secret};

type Object<'a> = IndexMap<String, &'a RawValue>;

pub(super) fn mask<'a>(row: &'a str, plan: &MaskPlan, names: &RegexSet) -> Result<Cow<'a, str>> {
    if plan.is_plain() {
        return Ok(row.into());
    }
    let mut search = Search { names, found: Vec::new() };
    search.row(&from_str(row)?, plan)?;
    let masked = overwrite(row, search.found);
    let MaskVerdict::ByField { name, is_added: true } = plan.verdict else { return Ok(masked) };
    let mut fields: Object = from_str(&masked)?;
    fields.shift_remove(name);
    serde_json::to_string(&fields).map(Cow::Owned)
}

struct Search<'a, 'n> {
    names: &'n RegexSet,
    /// Parts of the row that do not overlap.
    found: Vec<&'a str>,
}

/// The fields that matter of a child row of any kind.
#[derive(Deserialize)]
struct ChildRow<'a> {
    name: Option<Value>,
    property: Option<Value>,
    source: Option<Value>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    parameters: Option<&'a RawValue>,
    old_value: Option<&'a RawValue>,
    new_value: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
}

impl<'a> Search<'a, '_> {
    fn row(&mut self, row: &Object<'a>, plan: &MaskPlan) -> Result<()> {
        let has_secret_name = match plan.verdict {
            // Without its name, a value cannot be shown to be harmless.
            MaskVerdict::ByField { name, .. } => match row.get(name) {
                Some(name) => is_secret(&from_str(name.get())?, self.names),
                None => true,
            },
            _ => false,
        };
        for (key, value) in row {
            match (plan.content(key), &plan.verdict) {
                (FieldContent::Plain, _) => {}
                (FieldContent::Secret, _) => self.value(value, true)?,
                (FieldContent::Tree, _) => self.value(value, false)?,
                (FieldContent::Children(kind), _) => self.children(value, kind)?,
                (FieldContent::Named, MaskVerdict::ByValue(secrets)) => {
                    self.value(value, secrets.contains(&from_str::<Value>(value.get())?.to_string()))?;
                }
                (FieldContent::Derived, MaskVerdict::ByValue(secrets)) => self.value(value, !secrets.is_empty())?,
                (FieldContent::Named | FieldContent::Derived, _) => self.value(value, has_secret_name)?,
            }
        }
        Ok(())
    }

    fn children(&mut self, children: &'a RawValue, kind: ChildEntity) -> Result<()> {
        #[derive(Deserialize)]
        struct Children<'a> {
            #[serde(borrow)]
            data: Option<Vec<ChildRow<'a>>>,
        }
        let rows = from_str::<Option<Children>>(children.get())?.and_then(|children| children.data);
        for row in rows.unwrap_or_default() {
            let name = match kind {
                ChildEntity::Facts => row.name,
                ChildEntity::Events => row.property,
                ChildEntity::Logs => row.source.as_ref().and_then(property_of_source).map(Value::from),
                ChildEntity::Resources => None,
            };
            let has_secret_name = name.is_some_and(|name| is_secret(&name, self.names));
            for value in [row.value, row.parameters, row.old_value, row.new_value, row.message].into_iter().flatten() {
                self.value(value, has_secret_name)?;
            }
        }
        Ok(())
    }

    /// Null stays, so that a missing fact is not mistaken for a secret one.
    fn value(&mut self, value: &'a RawValue, is_secret: bool) -> Result<()> {
        match value.get() {
            "null" => {}
            json if is_secret => self.found.push(json),
            json if json.starts_with(['{', '[']) => self.secret_keys(json)?,
            _ => {}
        }
        Ok(())
    }

    /// Hops from string to string. That is far cheaper than building a tree of every node's facts.
    fn secret_keys(&mut self, mut json: &'a str) -> Result<()> {
        while let Some((string, rest)) = next_string(json) {
            json = rest;
            let Some(rest) = rest.trim_ascii_start().strip_prefix(':') else { continue };
            let key =
                if string.contains('\\') { Cow::Owned(from_str(string)?) } else { string.trim_matches('"').into() };
            if self.names.is_match(&key) {
                let rest = rest.trim_ascii_start();
                let value = <&RawValue>::deserialize(&mut Deserializer::from_str(rest))?;
                self.value(value, true)?;
                json = &rest[value.get().len()..];
            }
        }
        Ok(())
    }
}

/// The first string in JSON text, with its quotes, and what follows it.
fn next_string(json: &str) -> Option<(&str, &str)> {
    let bytes = json.as_bytes();
    let start = bytes.iter().position(|&byte| byte == b'"')?;
    let mut end = start + 1;
    loop {
        end += memchr::memchr2(b'"', b'\\', bytes.get(end..)?)?;
        if bytes[end] == b'"' {
            return Some((&json[start..=end], &json[end + 1..]));
        }
        end += 2;
    }
}

/// A log line about a change has a source such as `/Stage[main]/Db/User[app]/password`, and quotes both values.
fn property_of_source(source: &Value) -> Option<&str> {
    let (_, property) = source.as_str()?.rsplit_once("]/")?;
    (!property.ends_with(']')).then_some(property)
}

fn overwrite<'a>(row: &'a str, mut secrets: Vec<&'a str>) -> Cow<'a, str> {
    if secrets.is_empty() {
        return row.into();
    }
    secrets.sort_by_key(|secret| secret.as_ptr());
    let mut masked = String::with_capacity(row.len());
    let mut copied = 0;
    for secret in secrets {
        let start = secret.as_ptr().addr() - row.as_ptr().addr();
        masked.extend([&row[copied..start], "\"", MASK, "\""]);
        copied = start + secret.len();
    }
    (masked + &row[copied..]).into()
}

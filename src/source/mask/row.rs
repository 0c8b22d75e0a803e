//! Finds the secrets in one row's JSON text and writes over them.

use std::borrow::Cow;

use indexmap::IndexMap;
use regex::RegexSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Result, Value, from_str};

use super::Secrecy;
use super::plan::{ChildEntity, FieldContent, MaskPlan, MaskVerdict};
use super::tree::TreeSearch;
use crate::text::secrets::Hint;

type Object<'a> = IndexMap<String, &'a RawValue>;

pub(super) fn mask<'a>(row: &'a str, plan: &MaskPlan, names: &RegexSet, hint: &Hint) -> Result<Cow<'a, str>> {
    let mut search = TreeSearch::new(row, names, hint);
    search_row(&mut search, &from_str(row)?, plan)?;
    let masked = search.overwrite();
    let added = match &plan.verdict {
        MaskVerdict::ByFields { added } if !added.is_empty() => added,
        _ => return Ok(masked),
    };
    let mut fields: Object = from_str(&masked)?;
    fields.retain(|key, _| !added.contains(key));
    serde_json::to_string(&fields).map(Cow::Owned)
}

fn search_row<'a>(search: &mut TreeSearch<'a, '_>, row: &Object<'a>, plan: &MaskPlan) -> Result<()> {
    let by_name = match plan.verdict {
        MaskVerdict::ByFields { .. } => plan.secrecy(|key| from_str(row.get(key)?.get()).ok(), search.names),
        _ => Secrecy::Open,
    };
    for (key, value) in row {
        match (plan.content(key), &plan.verdict) {
            (FieldContent::Plain, _) => {}
            (FieldContent::Text, _) => search.texts(value)?,
            (FieldContent::Tree, _) => search.value(value, Secrecy::Open)?,
            (FieldContent::Under(secrecy), _) => search.value(value, secrecy)?,
            (FieldContent::Parameters, _) => search.parameters(value, by_name)?,
            (FieldContent::Children(kind), _) => search_children(search, value, kind)?,
            (FieldContent::Named, MaskVerdict::ByValue(secrets)) => {
                let secrecy = secrets.get(&from_str::<Value>(value.get())?.to_string());
                search.value(value, secrecy.copied().unwrap_or_default())?;
            }
            (FieldContent::Derived, MaskVerdict::ByValue(secrets)) => {
                search.value(value, secrets.values().copied().max().unwrap_or_default())?;
            }
            (FieldContent::Named | FieldContent::Derived, _) => search.value(value, by_name)?,
        }
    }
    Ok(())
}

/// The fields that matter of a child row of any kind.
#[derive(Deserialize)]
struct ChildRow<'a> {
    name: Option<Value>,
    property: Option<Value>,
    #[serde(borrow, alias = "resource_title", alias = "source")]
    title: Option<&'a RawValue>,
    containment_path: Option<&'a RawValue>,
    value: Option<&'a RawValue>,
    parameters: Option<&'a RawValue>,
    old_value: Option<&'a RawValue>,
    new_value: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
}

fn search_children<'a>(search: &mut TreeSearch<'a, '_>, children: &'a RawValue, kind: ChildEntity) -> Result<()> {
    #[derive(Deserialize)]
    struct Children<'a> {
        #[serde(borrow)]
        data: Option<Vec<ChildRow<'a>>>,
    }
    if !search.has_hint(children.get()) {
        return Ok(());
    }
    let rows = from_str::<Option<Children>>(children.get())?.and_then(|children| children.data);
    for row in rows.unwrap_or_default() {
        let names = search.names;
        let title = row.title.map(RawValue::get).filter(|title| search.has_hint(title)).unwrap_or_default();
        let title = title.trim_matches('"');
        let secrecy = match kind {
            ChildEntity::Facts => row.name.map(|name| Secrecy::of_json(&name, names)),
            ChildEntity::Resources => (!title.is_empty()).then(|| Secrecy::of_name(title, names)),
            ChildEntity::Events => {
                row.property.and_then(|name| Some(Secrecy::of_property(name.as_str()?, title, names)))
            }
            ChildEntity::Logs => change_of_source(title).map(|(title, name)| Secrecy::of_property(name, title, names)),
        };
        for text in [row.title, row.containment_path].into_iter().flatten() {
            search.texts(text)?;
        }
        if let Some(parameters) = row.parameters {
            search.parameters(parameters, secrecy.unwrap_or_default())?;
        }
        for value in [row.value, row.old_value, row.new_value, row.message].into_iter().flatten() {
            search.value(value, secrecy.unwrap_or_default())?;
        }
    }
    Ok(())
}

/// A log line about a change has a source such as `/Stage[main]/Db/User[app]/password`, and quotes both values.
/// This gives the resource's title and the property.
fn change_of_source(source: &str) -> Option<(&str, &str)> {
    let (path, property) = source.rsplit_once("]/")?;
    let title = path.rsplit_once('[').map_or(path, |(_, title)| title);
    (!property.ends_with(']')).then_some((title, property))
}

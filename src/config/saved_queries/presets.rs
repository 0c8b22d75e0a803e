//! Shared files of named queries: Puppetboard's presets, or a copy of someone's `queries.toml`.

use std::path::Path;

use super::file::parse;
use super::named::{SavedFile, SavedQuery};
use crate::pql::{Entity, from_json_form};
use crate::problem::{Problem, Result};
use crate::text::file;
use crate::yaml::{self, YamlContent, YamlNode};

/// Each entry, or why it cannot be used: one bad entry does not hide the others.
pub fn read_presets(path: &Path) -> Result<Vec<Result<SavedQuery>>> {
    let text = file::read(path)?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return Ok(parse::<SavedFile>(&text, path)?.saved.into_iter().map(Ok).collect());
    }
    let name = path.display().to_string();
    let root = yaml::parse(&text, &name)?;
    let Some(presets) = root.as_list().or(root.is_null().then_some(&[][..])) else {
        return Err(Problem::usage(format!("{name} is not a list"))
            .next("Write a YAML list whose entries have a name and a query."));
    };
    let read = |preset: &YamlNode| {
        read_preset(preset).map_err(|problem| problem.within(format!("{name}, line {}", preset.line)))
    };
    Ok(presets.iter().filter(|preset| !preset.is_null()).map(read).collect())
}

fn read_preset(preset: &YamlNode) -> Result<SavedQuery> {
    let field = |wanted: &str| {
        let (_, value) = preset.as_map()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(wanted))?;
        Some(value).filter(|value| !value.is_null())
    };
    let text = |wanted| field(wanted).and_then(YamlNode::as_text);
    let name = text("name").ok_or_else(|| Problem::usage("it has no name").next("Give it one."))?;
    // To YAML, a JSON query without quotes around it is a list.
    let written = field("query").map_or_else(String::new, |query| match &query.content {
        YamlContent::Scalar(text, _) => text.trim().into(),
        _ => query.to_json().to_string(),
    });
    let query = match text("endpoint").unwrap_or("pql").trim().to_lowercase().replace('-', "_").as_str() {
        "pql" if written.is_empty() => return Err(Problem::usage("it has no query").next("Give it one.")),
        "pql" => written,
        "fact_names" => "fact_paths[name] { group by name }".into(),
        endpoint => {
            let entity = endpoint.parse().map_err(|_| {
                Problem::usage(format!("PQL has no entity `{endpoint}`")).next("Use the endpoint `pql`.")
            })?;
            as_pql(entity, &written)?
        }
    };
    let json = field("raw_json").is_some_and(|flag| flag.to_json() == true);
    Ok(SavedQuery { name: name.into(), description: text("description").unwrap_or_default().into(), query, json })
}

fn as_pql(entity: Entity, written: &str) -> Result<String> {
    if crate::pql::parse(written).is_ok() {
        return Ok(written.into());
    }
    // Puppetboard lets people leave off the outer brackets.
    let json = if written.starts_with('[') { written.into() } else { format!("[{written}]") };
    let query = serde_json::from_str(&json).ok().and_then(|form| from_json_form(entity, &form));
    let query = query.ok_or_else(|| Problem::usage("its JSON query has no PQL form").next("Rewrite it in PQL."))?;
    Ok(query.to_string())
}

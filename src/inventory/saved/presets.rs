//! Shared files of named queries: Puppetboard's presets, or a copy of someone's `queries.toml`.

use std::path::Path;

use serde::Deserialize;

use super::file::parse;
use super::named::{SavedFile, SavedQuery};
use crate::pql::{Entity, from_json_form};
use crate::problem::{Problem, Result};
use crate::text::file;

#[derive(Deserialize)]
struct Preset {
    name: Option<String>,
    description: Option<String>,
    query: Option<String>,
    endpoint: Option<String>,
    raw_json: Option<bool>,
}

/// Each entry, or why it cannot be used: one bad entry does not hide the others.
pub fn read_presets(path: &Path) -> Result<Vec<Result<SavedQuery>>> {
    let text = file::read(path)?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return Ok(parse::<SavedFile>(&text, path)?.saved.into_iter().map(Ok).collect());
    }
    let presets: Option<Vec<Option<Preset>>> = serde_saphyr::from_str(&text).map_err(|error| {
        Problem::usage(error.to_string().lines().next().unwrap_or_default())
            .within(path.display())
            .next("Write a YAML list whose entries have a name and a query.")
    })?;
    let presets = presets.into_iter().flatten().flatten().zip(1..);
    let place = |number: usize| format!("{}, preset {number}", path.display());
    Ok(presets.map(|(preset, number)| preset.into_query().map_err(|problem| problem.within(place(number)))).collect())
}

impl Preset {
    fn into_query(self) -> Result<SavedQuery> {
        let name = self.name.ok_or_else(|| Problem::usage("it has no name").next("Give it one."))?;
        let written = self.query.as_deref().unwrap_or_default().trim();
        let query = match self.endpoint.as_deref().unwrap_or("pql").trim().to_lowercase().replace('-', "_").as_str() {
            "pql" if written.is_empty() => return Err(Problem::usage("it has no query").next("Give it one.")),
            "pql" => written.to_owned(),
            "fact_names" => "fact_paths[name] { group by name }".into(),
            endpoint => {
                let entity = endpoint.parse().map_err(|_| {
                    Problem::usage(format!("PQL has no entity `{endpoint}`")).next("Use the endpoint `pql`.")
                })?;
                as_pql(entity, written)?
            }
        };
        let description = self.description.unwrap_or_default();
        Ok(SavedQuery { name, description, query, json: self.raw_json.unwrap_or_default() })
    }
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

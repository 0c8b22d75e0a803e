//! pupdeck's settings file, in which each named context is laid over the common sections.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use ratatui::style::Color;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Error as _};
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, Error};

use super::{Paths, Settings};
use crate::problem::{Problem, Result};
use crate::text::file;

/// A site, and how carefully to treat it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    /// `None` when no context is chosen.
    #[serde(skip)]
    pub name: Option<String>,
    #[serde(alias = "color", deserialize_with = "colour")]
    pub colour: Option<Color>,
    pub read_only: bool,
    pub protected: bool,
}

const CONTEXT_KEYS: [&str; 4] = ["colour", "color", "read_only", "protected"];

fn colour<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Color>, D::Error> {
    let name = String::deserialize(input)?;
    let unknown =
        |_| D::Error::custom(format!(r##"unknown colour "{name}", expected one such as "red" or "#ff8800""##));
    name.parse().map(Some).map_err(unknown)
}

#[derive(Deserialize)]
struct Outline {
    default_context: Option<Spanned<String>>,
    #[serde(default)]
    contexts: IndexMap<String, serde::de::IgnoredAny>,
}

/// Every context is checked when the file is read, so that switching to one cannot fail on a typing mistake.
#[derive(Clone, Debug)]
pub struct SettingsFile {
    common: (Context, Settings),
    contexts: IndexMap<String, (Context, Settings)>,
    default_context: Option<String>,
}

impl SettingsFile {
    /// Reads the named file, or else the user's own, which need not exist.
    pub fn load(named: Option<&Path>, paths: &Paths) -> Result<Self> {
        let path = named.map_or_else(|| paths.config_dir.join("config.toml"), PathBuf::from);
        let text = if named.is_some() || path.exists() { file::read(&path)? } else { String::new() };
        Self::parse(&text, &std::path::absolute(&path).unwrap_or(path))
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let at = |offset, cause: String| {
            Problem::usage(cause).within(format!("{name}, line {}", file::line_at(text, offset)))
        };
        let located = |error: Error| file::toml_problem(&error, text, &name);
        let mut common = DeTable::parse(text).map_err(located)?.into_inner();
        let outline: Outline = typed(common.clone()).map_err(located)?;
        if let Some(name) = outline.default_context.as_ref().filter(|n| !outline.contexts.contains_key(n.get_ref())) {
            return Err(at(name.span().start, format!("there is no [contexts.{}]", name.get_ref()))
                .next("Add that section, or correct default_context."));
        }
        common.remove("default_context");
        let overlays = common.remove("contexts").and_then(|value| value.get_ref().as_table().cloned());

        let plain = site(common.clone(), None, path).map_err(located)?;
        let mut contexts = IndexMap::new();
        for (name, overlay) in overlays.unwrap_or_default() {
            let start = name.span().start;
            let name = name.into_inner().into_owned();
            let DeValue::Table(overlay) = overlay.into_inner() else {
                return Err(at(start, format!("{name} is not inside a context"))
                    .next("Put it under a heading such as [contexts.prod]."));
            };
            let mut merged = common.clone();
            lay_over(&mut merged, overlay);
            contexts.insert(name.clone(), site(merged, Some(name), path).map_err(located)?);
        }
        Ok(Self { common: plain, contexts, default_context: outline.default_context.map(Spanned::into_inner) })
    }

    pub fn context_names(&self) -> Vec<String> {
        self.contexts.keys().cloned().collect()
    }

    /// The context to use when none is asked for: `default_context`, or else the only one.
    pub fn default_context(&self) -> Option<&str> {
        let only = self.contexts.first().filter(|_| self.contexts.len() == 1).map(|(name, _)| name);
        self.default_context.as_ref().or(only).map(String::as_str)
    }

    /// A named context, or the common sections alone.
    pub fn select(&self, name: Option<&str>) -> Result<(Context, Settings)> {
        let Some(name) = name else { return Ok(self.common.clone()) };
        self.contexts.get(name).cloned().ok_or_else(|| {
            let step = match self.context_names().as_slice() {
                [] => format!("Add a [contexts.{name}] section to it."),
                names => format!("Choose one of: {}.", names.join(", ")),
            };
            Problem::usage(format!("no context \"{name}\" in {}", self.common.1.file.display())).next(step)
        })
    }
}

fn site(mut table: DeTable<'_>, name: Option<String>, path: &Path) -> Result<(Context, Settings), Error> {
    let own_keys = CONTEXT_KEYS.iter().filter_map(|&key| table.remove_entry(key)).collect();
    Ok((Context { name, ..typed(own_keys)? }, Settings { file: path.into(), ..typed(table)? }))
}

/// Values keep their place in the text through merging, so an error can still name its line.
fn typed<T: DeserializeOwned>(table: DeTable<'_>) -> Result<T, Error> {
    T::deserialize(Deserializer::from(Spanned::new(0..0, table)))
}

fn lay_over<'i>(base: &mut DeTable<'i>, overlay: DeTable<'i>) {
    for (key, value) in overlay {
        match (base.get_mut(&key).map(Spanned::get_mut), value.get_ref()) {
            (Some(DeValue::Table(inner)), DeValue::Table(more)) => lay_over(inner, more.clone()),
            _ => drop(base.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<SettingsFile> {
        SettingsFile::parse(text, Path::new("/etc/site/config.toml"))
    }

    #[test]
    fn a_context_changes_only_the_keys_that_it_names() {
        let file = parse(
            "[fleet]\nrole_fact = 'tier'\nunreported_after = '1d'\n\
             [contexts.prod]\ncolour = 'Red'\nprotected = true\nfleet.unreported_after = '90m'",
        )
        .unwrap();
        let (context, settings) = file.select(file.default_context()).unwrap();
        assert_eq!(
            (context.name.as_deref(), context.colour, context.protected),
            (Some("prod"), Some(Color::Red), true)
        );
        assert_eq!((settings.fleet.role_fact.is_some(), settings.fleet.unreported_after.as_mins()), (true, 90));
        assert_eq!(file.select(None).unwrap().1.fleet.unreported_after.as_hours(), 24);
        assert_eq!(settings.path("ssl/ca.pem"), Path::new("/etc/site/ssl/ca.pem"));
    }

    #[test]
    fn mistakes_name_their_line_even_in_a_context_that_is_not_in_use() {
        for (text, expected) in [
            ("[contexts.a]\n[contexts.b]\nreadonly = true", "line 3: unknown field `readonly`"),
            ("[fleet]\n[contexts.a.fleet]\nunreported_after = 2", "line 3: expected a time"),
            ("[fleet]\nunreported_after = '-2h'", "line 2: expected a time"),
            ("[contexts.a]\ncolour = 'reddish'", "line 2: unknown colour"),
            ("\ndefault_context = 'b'\n[contexts.a]", "line 2: there is no [contexts.b]"),
            ("[contexts]\nread_only = true", "line 2: read_only is not inside a context"),
            ("[actions.a]\ncommand = 'id'\nkey = 'a-b'", "`a-b` is not a key"),
            ("[secrets]\npatterns = ['(']", "line 2: "),
        ] {
            let cause = parse(text).unwrap_err().cause;
            assert!(cause.contains(expected), "{cause}");
        }
    }
}

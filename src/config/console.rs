//! The `[console]` settings, and the user's own themes and keymaps.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::problem::{Problem, Result};
use crate::{pql, text};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleSettings {
    pub theme: String,
    pub keymap: String,
    /// Seconds between background refreshes; 0 turns them off.
    pub refresh: u32,
    pub mouse: bool,
    pub utc: bool,
    /// Draw with ASCII alone. Unset, the locale decides.
    pub ascii: Option<bool>,
    /// Named sets of fact paths for the node list. One named `default` shows from the start.
    pub columns: IndexMap<String, Vec<pql::Path>>,
}

impl Default for ConsoleSettings {
    fn default() -> Self {
        Self {
            theme: "default".into(),
            keymap: "default".into(),
            refresh: 30,
            mouse: true,
            utc: false,
            ascii: None,
            columns: IndexMap::new(),
        }
    }
}

const BUILT_IN_COLUMNS: [(&str, &[&str]); 5] = [
    ("default", &["role", "os.name", "os.release.full", "networking.ip"]),
    ("system", &["os.name", "os.release.full", "os.architecture", "kernelrelease", "system_uptime.days"]),
    ("hardware", &["processors.count", "memory.system.total", "virtual", "dmi.product.name"]),
    ("network", &["networking.ip", "networking.ip6", "networking.mac", "networking.domain"]),
    ("none", &[]),
];

impl ConsoleSettings {
    /// The user's sets, then the built-in ones that they leave alone.
    pub fn column_sets(&self) -> IndexMap<String, Vec<pql::Path>> {
        let mut sets = self.columns.clone();
        for (name, paths) in BUILT_IN_COLUMNS {
            sets.entry(name.into())
                .or_insert_with(|| paths.iter().map(|path| pql::Path::keys(path.split('.'))).collect());
        }
        sets
    }

    pub fn default_columns(&self) -> Vec<pql::Path> {
        self.column_sets().swap_remove("default").unwrap_or_default()
    }

    /// A set's name, or fact paths with commas between them.
    pub fn fact_columns(&self, written: &str) -> Result<Vec<pql::Path>> {
        self.column_sets().swap_remove(written.trim()).map_or_else(
            || written.split(',').map(str::trim).filter(|path| !path.is_empty()).map(pql::Path::parse).collect(),
            Ok,
        )
    }
}

/// A TOML file's text, and the name that errors give it.
pub struct ConsoleOverrides {
    pub name: String,
    pub text: String,
}

/// Themes or keymaps: files inside the binary, which files in the user's config folder extend.
pub struct Collection {
    pub kind: &'static str,
    pub embedded: &'static [(&'static str, &'static str)],
}

impl Collection {
    /// The files that make up `name`, weakest first: the default, the embedded one and the user's.
    pub fn layers(&self, name: &str, config_dir: Option<&Path>) -> Result<Vec<ConsoleOverrides>> {
        let kind = self.kind;
        let wanted = name.to_lowercase();
        let embedded = self.embedded.iter().filter(|(known, _)| *known == "default" || *known == wanted);
        let mut layers: Vec<ConsoleOverrides> = embedded
            .map(|(known, text)| ConsoleOverrides { name: format!("{kind} {known}"), text: (*text).into() })
            .collect();
        let own_name = |name: &str| format!("{kind}s/{}.toml", text::file_name(name));
        let own_files =
            config_dir.into_iter().flat_map(|folder| [name, &wanted].map(|name| folder.join(own_name(name))));
        // `Dark` finds the built-in theme, so it must find the user's changes to it too.
        if let Some(path) = own_files.reduce(|exact, lower| if exact.exists() { exact } else { lower })
            && let Some(text) = text::file::read_if_present(&path)?
        {
            layers.push(ConsoleOverrides { name: path.display().to_string(), text });
        } else if !self.embedded.iter().any(|(known, _)| *known == wanted) {
            let known = self.embedded.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", ");
            return Err(Problem::usage(format!("there is no {kind} named {name:?}"))
                .next(format!("Choose one of {known}, or write {} in pupdeck's config folder.", own_name(name))));
        }
        Ok(layers)
    }
}

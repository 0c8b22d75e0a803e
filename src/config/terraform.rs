//! The `[terraform]` settings.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::pql;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TerraformSettings {
    /// State files, or Terraform folders that keep their state locally.
    pub states: Vec<PathBuf>,
    /// More facts that hold a machine's instance id.
    pub id_facts: Vec<pql::Path>,
    /// More resource types that are machines, or other attributes for the built-in ones.
    pub types: IndexMap<String, MachineType>,
}

/// Dotted paths of attributes, best first. A list on the way stands for each of its items.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MachineType {
    pub id: String,
    pub names: Vec<String>,
    pub addresses: Vec<String>,
}

impl Default for MachineType {
    fn default() -> Self {
        Self { id: "id".into(), names: vec!["name".into()], addresses: Vec::new() }
    }
}

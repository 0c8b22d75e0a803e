//! What a user asks of one Puppet run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::problem::{Problem, Result};

/// What a run says about Puppet's `noop` setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredNoop", into = "StoredNoop")]
pub enum Noop {
    /// The settings and the node's puppet.conf decide.
    #[default]
    AsConfigured,
    On,
    Off,
}

/// Journals store whether noop was asked for, so `false` is not [`Noop::Off`], which is the string `"off"`.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected true, false or \"off\"")]
enum StoredNoop {
    WasAsked(bool),
    Word(OffWord),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum OffWord {
    Off,
}

impl From<StoredNoop> for Noop {
    fn from(stored: StoredNoop) -> Self {
        match stored {
            StoredNoop::WasAsked(was_asked) => was_asked.into(),
            StoredNoop::Word(OffWord::Off) => Self::Off,
        }
    }
}

impl From<Noop> for StoredNoop {
    fn from(noop: Noop) -> Self {
        match noop {
            Noop::AsConfigured => Self::WasAsked(false),
            Noop::On => Self::WasAsked(true),
            Noop::Off => Self::Word(OffWord::Off),
        }
    }
}

/// Not asking for noop leaves it as configured.
impl From<bool> for Noop {
    fn from(was_asked: bool) -> Self {
        if was_asked { Self::On } else { Self::AsConfigured }
    }
}

impl Noop {
    /// Puppet and pupdeck spell it alike.
    pub(super) fn flag(self) -> Option<&'static str> {
        match self {
            Self::AsConfigured => None,
            Self::On => Some("--noop"),
            Self::Off => Some("--no-noop"),
        }
    }
}

/// Where a control repository's catalogs are compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CompiledIn {
    #[default]
    Node,
    /// With a class, only that is applied, in place of the main manifest.
    Here { class: Option<String> },
}

impl CompiledIn {
    pub fn is_node(&self) -> bool {
        *self == Self::Node
    }

    /// Each after a space, for the run's title.
    pub fn as_flags(&self) -> String {
        match self {
            Self::Node => String::new(),
            Self::Here { class: None } => " --compile-here".into(),
            Self::Here { class: Some(class) } => format!(" --compile-here --class {class}"),
        }
    }
}

/// Puppet code on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manifest {
    File(PathBuf),
    Code(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PuppetRun {
    pub noop: Noop,
    /// A path on the node for `puppet apply`. Without one the agent runs.
    pub manifest: Option<String>,
    pub tags: Vec<String>,
    pub environment: Option<String>,
    /// Fails a node whose report does not arrive.
    pub require_report: bool,
    /// A saved preview's path, or a noop run's number. A node is changed only as that predicted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<String>,
}

impl PuppetRun {
    /// pupdeck's own flags for this run, each after a space, for the run's title.
    pub fn as_flags(&self) -> String {
        let mut flags = String::new();
        if let Some(flag) = self.noop.flag() {
            flags += &format!(" {flag}");
        }
        if let Some(manifest) = &self.manifest {
            flags += &format!(" --manifest {manifest}");
        }
        if !self.tags.is_empty() {
            flags += &format!(" --tags {}", self.tags.join(","));
        }
        if let Some(environment) = &self.environment {
            flags += &format!(" --puppet-environment {environment}");
        }
        if let Some(expectation) = &self.expect {
            flags += &format!(" --expect {expectation}");
        }
        flags
    }

    /// An empty tag must not widen a run to everything, nor a value turn into one of Puppet's options.
    pub(super) fn check(&self) -> Result<()> {
        if let Some(tag) = self.tags.iter().find(|tag| !is_word(tag, "_:.-")) {
            return Err(Problem::usage(format!("`{tag}` is not a tag"))
                .next("Use letters, digits and _ : . - with commas between tags."));
        }
        if let Some(name) = &self.environment {
            check_environment_name(name)?;
        }
        if let Some(path) = &self.manifest
            && (path.trim().is_empty() || path.starts_with('-'))
        {
            return Err(Problem::usage(format!("`{path}` is not a manifest")).next("Give its path on the nodes."));
        }
        Ok(())
    }
}

pub(super) fn check_environment_name(name: &str) -> Result<()> {
    if is_word(name, "_") {
        return Ok(());
    }
    Err(Problem::usage(format!("`{name}` is not a Puppet environment")).next("Use letters, digits and underscores."))
}

/// Whether `text` is one or more letters, digits and characters of `punctuation`.
pub(super) fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_noop_survives_the_journal_and_false_is_not_off() {
        for (noop, stored) in [(Noop::AsConfigured, json!(false)), (Noop::On, json!(true)), (Noop::Off, json!("off"))] {
            assert_eq!(serde_json::to_value(noop).unwrap(), stored);
            assert_eq!(serde_json::from_value::<Noop>(stored).unwrap(), noop);
        }
    }
}

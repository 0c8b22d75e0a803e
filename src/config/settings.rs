//! The sections of the settings file.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use jiff::SignedDuration;
use serde::{Deserialize, Deserializer, de::Error};

use super::{actions, classify, console, puppet, puppetdb, queries, run, secrets, ssh, terraform, triage};
use crate::pql;

/// What is in force in one context.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub puppetdb: puppetdb::PuppetDbSettings,
    pub fleet: FleetSettings,
    pub secrets: secrets::SecretSettings,
    pub console: console::ConsoleSettings,
    pub queries: queries::QuerySettings,
    pub triage: triage::TriageSettings,
    pub ssh: ssh::SshSettings,
    pub run: run::RunSettings,
    pub puppet: puppet::PuppetSettings,
    pub actions: IndexMap<String, actions::NamedAction>,
    pub classify: classify::ClassifySettings,
    pub terraform: terraform::TerraformSettings,
    /// Where these came from, or would have if the file existed.
    #[serde(skip)]
    pub file: PathBuf,
}

impl Settings {
    /// Where a path in these settings leads.
    pub fn path(&self, written: impl AsRef<Path>) -> PathBuf {
        super::resolve_path(self.file.parent().unwrap_or(&self.file), written)
    }
}

/// The `[fleet]` settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FleetSettings {
    /// The fact that `--role` tests, in place of `role` and the `pp_role` certificate extension.
    pub role_fact: Option<pql::Path>,
    /// The fact that `--env` tests, in place of Puppet's environment.
    pub environment_fact: Option<pql::Path>,
    #[serde(deserialize_with = "positive_duration")]
    pub unreported_after: SignedDuration,
}

impl Default for FleetSettings {
    fn default() -> Self {
        Self { role_fact: None, environment_fact: None, unreported_after: SignedDuration::from_hours(2) }
    }
}

/// Reads `"90s"`, `"2h"` or `"1 day"`.
pub(super) fn positive_duration<'de, D: Deserializer<'de>>(input: D) -> Result<SignedDuration, D::Error> {
    const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 3650);
    let expected = || D::Error::custom(r#"expected a time from a second to ten years, such as "30s", "2h" or "1d""#);
    let text = String::deserialize(input).map_err(|_| expected())?;
    let duration = crate::text::parse_duration(&text).ok_or_else(expected)?;
    (SignedDuration::from_secs(1)..=LONGEST).contains(&duration).then_some(duration).ok_or_else(expected)
}

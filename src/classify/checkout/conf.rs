//! `environment.conf`.

use std::path::Path;

use crate::problem::Result;
use crate::text::file;

pub struct EnvironmentConf {
    settings: Vec<(String, String)>,
}

impl EnvironmentConf {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let text = file::read_if_present(&root.join("environment.conf"))?.unwrap_or_default();
        let mut settings = Vec::new();
        let mut is_in_main = true;
        for line in text.lines().map(str::trim) {
            if line.starts_with('[') {
                is_in_main = line == "[main]";
            } else if is_in_main && let Some((name, value)) = line.split_once('=') {
                settings.push((name.trim().into(), value.trim().trim_matches(['"', '\'']).into()));
            }
        }
        Ok(Self { settings })
    }

    /// As in Puppet, the first of two equal settings counts.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.settings.iter().find(|(written, _)| written == name)?;
        (!value.is_empty()).then_some(value)
    }
}

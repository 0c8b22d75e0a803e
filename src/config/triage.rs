//! The `[triage]` settings.

use regex::RegexSet;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TriageSettings {
    /// Logged errors that a site knows to be harmless.
    pub ignore_errors: ErrorPatterns,
    /// The package that carries the site's Puppet code, which the rollout view offers first.
    pub code_package: Option<String>,
    /// Finds the commit or tag in a code version, where the usual forms do not.
    pub commit_pattern: Option<CommitPattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CommitPattern(pub regex::Regex);

impl TryFrom<String> for CommitPattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        regex::Regex::new(&pattern).map(Self)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct ErrorPatterns(RegexSet);

impl ErrorPatterns {
    pub fn is_match(&self, message: &str) -> bool {
        self.0.is_match(message)
    }
}

impl TryFrom<Vec<String>> for ErrorPatterns {
    type Error = regex::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        RegexSet::new(patterns).map(Self)
    }
}

//! The variables that choose or fill a checkout's data.
//!
//! Where a node and `lookup` disagree about a variable, that matters only if it is one of these. They are found by
//! their spelling alone, so there may be too many.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// A variable, and the first key into it, as in `%{trusted.certname}` and `%{scope('::role')}`.
static IN_HIERA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"%\{\s*(?:scope\(\\?['"]+)?(?:::)?(\w+)(?:\.\\?['"]*(\w+))?"#).expect("a valid pattern")
});
/// The same in `$trusted['certname']`, `${::role}` and `$facts.dig('role')`, and in `getvar('facts.role')`.
static IN_MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\$\{?|(?:getvar|fact)\(['"])(?:::)?(\w+)(?:(?:\[|\.dig\(|\.get\(|\.)['"]?(\w+))?"#)
        .expect("a valid pattern")
});

#[derive(Default)]
pub(super) struct UsedVariables(BTreeSet<String>);

impl UsedVariables {
    pub fn add_from_hiera(&mut self, text: &str) {
        self.add(&IN_HIERA, text);
    }

    pub fn add_from_manifest(&mut self, text: &str) {
        self.add(&IN_MANIFEST, text);
    }

    fn add(&mut self, pattern: &Regex, text: &str) {
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            for found in pattern.captures_iter(line) {
                let name = match (&found[1], found.get(2).map(|key| key.as_str())) {
                    ("facts" | "server_facts", Some(key)) => key.to_owned(),
                    ("trusted", Some(key)) => format!("trusted.{key}"),
                    (name, _) => name.to_owned(),
                };
                self.0.insert(name);
            }
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// A fact goes by its bare name, and a key of `$trusted` as in `trusted.extensions`.
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}

//! What a control repository means a node to get, and why: Hiera, manifests and external classifiers.

mod classifier;
mod external;
mod hiera;
mod intent;
mod listed;
mod manifest;
mod repo;
mod rows;
mod survey;
mod variables;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;

pub use self::classifier::{Classifier, Subject};
pub use self::external::{ExternalClassifier, Verdicts};
pub use self::hiera::{Answer, Finding, Merge, Step};
pub use self::intent::{Fate, Intended, Intent};
pub use self::repo::{ControlRepo, environment_setting};
pub use self::rows::{ClassRow, Standing};
pub use self::survey::{Agreement, NodeClasses};

/// A line in a file, which is named from the control repository's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What to bear in mind about a result, as sentences.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    /// What only Puppet could find out. With any of these, Puppet's result may differ.
    pub unknown: IndexSet<String>,
    pub notes: IndexSet<String>,
}

impl Remarks {
    fn absorb(&mut self, other: &Self) {
        self.unknown.extend(other.unknown.iter().cloned());
        self.notes.extend(other.notes.iter().cloned());
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let unknown = self.unknown.iter().map(|text| format!("unknown: {text}"));
        unknown.chain(self.notes.iter().map(|text| format!("note: {text}")))
    }
}

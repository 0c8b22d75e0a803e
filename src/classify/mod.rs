//! What a control repository means a node to get, and why: Hiera, manifests and external classifiers.
//!
//! Start at [`Classifier`]: its `lookup` resolves one Hiera key for a node, and its `intent` lists the node's classes.
//! [`checkout`] knows where the repository keeps things, [`ControlRepo`] reads those files, `hiera/` resolves keys,
//! `manifest/` parses Puppet code and `trace/` follows a node through it. `survey.rs` fetches a fleet's applied classes,
//! and `verdict.rs` compares. No Puppet is started: what only Puppet could tell goes in [`Caveats`].

mod branches;
pub mod checkout;
mod classifier;
mod code_files;
mod external;
mod hiera;
mod intent;
mod listed;
mod manifest;
mod repo;
mod rows;
mod survey;
mod trace;
mod variables;
mod verdict;

use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;

pub use self::branches::{Branches, write_tree};
pub use self::classifier::{Classifier, NodeToClassify};
pub use self::code_files::{CodeFiles, code_digest};
pub use self::external::{EncResult, EncResults, ExternalClassifier};
pub use self::hiera::secrets::hide as hide_secrets;
pub use self::hiera::{Backend, Hierarchy, Level, LevelResult, LookupAnswer, LookupStep, Merge};
pub use self::intent::{Classification, Inclusion, IntendedClass, normal_name};
pub use self::repo::ControlRepo;
pub use self::rows::{ClassRow, ClassStatus};
pub use self::variables::NodeFacts;
pub use self::verdict::{Agreement, NodeClasses, RoleProblem};

/// A line in a file, which is named from the control repository's root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileLocation {
    pub file: Arc<str>,
    pub line: usize,
}

impl fmt::Display for FileLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What to bear in mind about a result, as sentences.
#[derive(Clone, Debug, Default)]
pub struct Caveats {
    /// What only Puppet could find out. With any of these, Puppet's result may differ.
    pub unknown: IndexSet<String>,
    pub notes: IndexSet<String>,
}

impl Caveats {
    fn absorb(&mut self, other: &Self) {
        self.unknown.extend(other.unknown.iter().cloned());
        self.notes.extend(other.notes.iter().cloned());
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let unknown = self.unknown.iter().map(|text| format!("unknown: {text}"));
        unknown.chain(self.notes.iter().map(|text| format!("note: {text}")))
    }
}

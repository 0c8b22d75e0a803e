//! One node's classes as rows, for the command line and the console alike.

use std::sync::Arc;

use super::{Agreement, Classification, Inclusion, IntendedClass, NodeClasses};

#[derive(Clone, Debug)]
pub struct ClassRow {
    pub class: Arc<str>,
    pub standing: ClassStatus,
    /// `None` for a class that only the catalog has.
    pub intended: Option<IntendedClass>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ClassStatus {
    /// Intended, and in the catalog.
    Applied,
    /// Intended, for a node with no catalog.
    Intended,
    Missing,
    Extra,
    /// Under a condition, and not in the catalog.
    Conditional,
    /// Taken away by a stronger level.
    Dropped,
    /// In the catalog through code that cannot be followed.
    Indirect,
}

impl ClassRow {
    pub fn all(intent: Classification, node: &NodeClasses) -> Vec<Self> {
        let has = |list: &[Arc<str>], class: &Arc<str>| list.binary_search(class).is_ok();
        let row = |intended: IntendedClass| {
            let standing = match intended.fate {
                _ if has(&node.extra, &intended.class) => ClassStatus::Extra,
                Inclusion::Dropped { .. } => ClassStatus::Dropped,
                _ if has(&node.applied, &intended.class) => ClassStatus::Applied,
                Inclusion::Conditional => ClassStatus::Conditional,
                Inclusion::Included if node.state == Agreement::NoCatalog => ClassStatus::Intended,
                Inclusion::Included => ClassStatus::Missing,
            };
            Self { class: intended.class.clone(), standing, intended: Some(intended) }
        };
        let mut rows: Vec<Self> = intent.classes.into_iter().map(row).collect();
        let unexplained = node.applied.iter().filter(|class| rows.iter().all(|row| row.class != **class));
        let (extra, indirect): (Vec<_>, Vec<_>) = unexplained.partition(|class| has(&node.extra, class));
        for (classes, standing) in [(extra, ClassStatus::Extra), (indirect, ClassStatus::Indirect)] {
            rows.extend(classes.into_iter().map(|class| Self { class: class.clone(), standing, intended: None }));
        }
        rows
    }

    /// Indented below the class that includes it.
    pub fn indented(&self) -> String {
        "  ".repeat(self.intended.as_ref().map_or(0, |intended| intended.depth)) + &self.class
    }

    /// The file and line that gave it.
    pub fn source(&self) -> Option<String> {
        Some(self.intended.as_ref()?.place.as_ref()?.to_string())
    }

    pub fn why(&self) -> String {
        match &self.intended {
            Some(IntendedClass { fate: Inclusion::Included, reason, .. }) => reason.to_string(),
            Some(IntendedClass { fate, reason, .. }) => format!("{fate}; {reason}"),
            None if self.standing == ClassStatus::Extra => "nothing gives it now".into(),
            None => "through code that cannot be followed".into(),
        }
    }
}

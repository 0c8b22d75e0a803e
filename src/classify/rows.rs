//! One node's classes as rows, for the command line and the console alike.

use std::sync::Arc;

use super::{Agreement, Fate, Intended, Intent, NodeClasses};

#[derive(Clone, Debug)]
pub struct ClassRow {
    pub class: Arc<str>,
    pub standing: Standing,
    /// `None` for a class that only the catalog has.
    pub intended: Option<Intended>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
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
    pub fn all(intent: Intent, node: &NodeClasses) -> Vec<Self> {
        let has = |list: &[Arc<str>], class: &Arc<str>| list.binary_search(class).is_ok();
        let row = |intended: Intended| {
            let standing = match intended.fate {
                _ if has(&node.extra, &intended.class) => Standing::Extra,
                Fate::Dropped { .. } => Standing::Dropped,
                _ if has(&node.applied, &intended.class) => Standing::Applied,
                Fate::Conditional => Standing::Conditional,
                Fate::Included if node.state == Agreement::NoCatalog => Standing::Intended,
                Fate::Included => Standing::Missing,
            };
            Self { class: intended.class.clone(), standing, intended: Some(intended) }
        };
        let mut rows: Vec<Self> = intent.classes.into_iter().map(row).collect();
        let unexplained = node.applied.iter().filter(|class| rows.iter().all(|row| row.class != **class));
        let (extra, indirect): (Vec<_>, Vec<_>) = unexplained.partition(|class| has(&node.extra, class));
        for (classes, standing) in [(extra, Standing::Extra), (indirect, Standing::Indirect)] {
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
            Some(Intended { fate: Fate::Included, reason, .. }) => reason.to_string(),
            Some(Intended { fate, reason, .. }) => format!("{fate}; {reason}"),
            None if self.standing == Standing::Extra => "nothing gives it now".into(),
            None => "through code that cannot be followed".into(),
        }
    }
}

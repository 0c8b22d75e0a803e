//! One node's intended classes against its catalog: they agree, they differ, or it cannot be told.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::manifest::DefinitionKind;
use super::{Classification, Classifier, Inclusion};

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    Error,
    Differs,
    /// Nothing was compared, or what only Puppet knows could change the verdict.
    Unknown,
    NoCatalog,
    Agrees,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeClasses {
    pub certname: String,
    pub role: Option<String>,
    pub state: Agreement,
    /// This and the other lists of classes are sorted.
    pub intended: Vec<Arc<str>>,
    pub applied: Vec<Arc<str>>,
    /// Intended, but not in the catalog.
    pub missing: Vec<Arc<str>>,
    /// In the catalog, although the site's code no longer gives it.
    pub extra: Vec<Arc<str>>,
    pub unknown: Vec<String>,
    pub error: Option<String>,
    pub role_problem: Option<RoleProblem>,
    /// The role classes that it has, apart from those that another role includes.
    #[serde(skip)]
    pub role_classes: Vec<Arc<str>>,
    #[serde(skip)]
    pub files: Vec<Arc<str>>,
}

impl NodeClasses {
    /// Takes the classes of a real compile, in order, as what is intended.
    pub fn settle(&mut self, compiled: Result<Vec<Arc<str>>, String>) {
        self.unknown.clear();
        (self.intended, self.error) =
            compiled.map_or_else(|error| (Vec::new(), Some(error)), |classes| (classes, None));
        let is_compared = self.error.is_none() && !self.applied.is_empty();
        let only_in = |these: &[Arc<str>], others: &[Arc<str>]| -> Vec<Arc<str>> {
            these.iter().filter(|class| is_compared && others.binary_search(class).is_err()).cloned().collect()
        };
        self.missing = only_in(&self.intended, &self.applied);
        self.extra = only_in(&self.applied, &self.intended);
        self.state = match self.state {
            _ if self.error.is_some() => Agreement::Error,
            _ if self.applied.is_empty() => Agreement::NoCatalog,
            _ if self.missing.is_empty() && self.extra.is_empty() => Agreement::Agrees,
            _ => Agreement::Differs,
        };
    }
}

/// One copy of each class name, however many nodes have it.
#[derive(Default)]
pub(super) struct Names(HashSet<Arc<str>>);

impl Names {
    pub fn share(&mut self, name: &str) -> Arc<str> {
        self.0.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.0.insert(name.clone());
            name
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum RoleProblem {
    #[strum(to_string = "no role")]
    None,
    #[strum(to_string = "several roles")]
    Several,
}

#[derive(Default)]
struct Differences {
    missing: Vec<Arc<str>>,
    extra: Vec<Arc<str>>,
    /// Why there may be others.
    doubt: Option<String>,
}

impl Classifier {
    pub(super) fn compare(
        &self,
        certname: String,
        intent: Result<&Classification, String>,
        catalog: Option<&Vec<Arc<str>>>,
        names: &mut Names,
    ) -> NodeClasses {
        let blank = Classification::default();
        let (intent, error) = intent.map_or_else(|error| (&blank, Some(error)), |intent| (intent, None));
        let certain = with_fate(intent, |fate| *fate == Inclusion::Included);
        let intended: Vec<_> = certain.into_iter().map(|name| names.share(name)).collect();
        let Differences { missing, extra, doubt } = catalog
            .filter(|_| error.is_none())
            .map(|catalog| self.differences(intent, &intended, catalog))
            .unwrap_or_default();
        let unknown: Vec<String> = intent.remarks.unknown.iter().cloned().chain(doubt).collect();
        let state = match catalog {
            _ if error.is_some() => Agreement::Error,
            None => Agreement::NoCatalog,
            Some(_) if !missing.is_empty() || !extra.is_empty() => Agreement::Differs,
            Some(_) if !unknown.is_empty() => Agreement::Unknown,
            Some(_) => Agreement::Agrees,
        };
        let role_classes = self.role_classes(intent, catalog.unwrap_or(&intended));
        NodeClasses {
            certname,
            role: intent.role.as_ref().map(|(role, _)| role.clone()),
            state,
            intended,
            applied: catalog.cloned().unwrap_or_default(),
            missing,
            extra,
            unknown,
            error,
            role_problem: (role_classes.len() > 1).then_some(RoleProblem::Several),
            role_classes,
            files: intent.files.clone(),
        }
    }

    fn differences(&self, intent: &Classification, intended: &[Arc<str>], catalog: &[Arc<str>]) -> Differences {
        let missing = intended.iter().filter(|class| catalog.binary_search(class).is_err()).cloned().collect();
        let possible = with_fate(intent, |fate| !matches!(fate, Inclusion::Dropped { .. }));
        let dropped = with_fate(intent, |fate| matches!(fate, Inclusion::Dropped { .. }));
        let is_site = |class: &str| self.settings.is_site_class(class);
        // A component module may be another version on the server, so its classes are never called extra.
        let (mut extra, others): (Vec<_>, Vec<_>) =
            (catalog.iter().filter(|class| !possible.contains(&***class)).cloned())
                .partition(|class| dropped.contains(&**class) || is_site(class));
        let is_in_checkout =
            |class: &&Arc<str>| matches!(self.repo.definition(DefinitionKind::Class, class), Ok(Some(_)));
        let gives_site_classes = possible.iter().any(|class| is_site(class));
        let doubt = match (&intent.unfollowed, &intent.absent) {
            _ if !intent.remarks.unknown.is_empty() => None,
            _ if possible.is_empty() && dropped.is_empty() => {
                Some("nothing in the checkout gives this node a class, so nothing was compared".into())
            }
            (Some(unfollowed), _) if !extra.is_empty() => Some(unfollowed.clone()),
            (_, Some(absent))
                if !extra.is_empty() && (is_site(absent) || !gives_site_classes) && dropped.is_empty() =>
            {
                Some(format!("{absent} is not in the checkout, and may include the catalog's other classes"))
            }
            (None, None) => others.iter().find(is_in_checkout).filter(|_| extra.is_empty()).map(|class| {
                format!(
                    "the catalog has {class}, which nothing here gives; it is extra if site_modules names its module"
                )
            }),
            _ => None,
        };
        if doubt.is_some() || !intent.remarks.unknown.is_empty() {
            extra.clear();
        }
        Differences { missing, extra, doubt }
    }

    fn role_classes(&self, intent: &Classification, classes: &[Arc<str>]) -> Vec<Arc<str>> {
        let is_role = |class: &str| class.starts_with(&self.settings.role_prefix) || class.starts_with("roles::");
        // A class's reason is the class that includes it.
        let is_part = |class: &Arc<str>| intent.classes.iter().any(|row| row.class == *class && is_role(&row.reason));
        classes.iter().filter(|class| is_role(class) && !is_part(class)).cloned().collect()
    }

    /// Only at a site that has roles.
    pub(super) fn flag_roleless(&self, nodes: &mut [NodeClasses]) {
        let has_role = |node: &NodeClasses| node.role.is_some() || !node.role_classes.is_empty();
        let module = self.settings.role_prefix.split("::").next().unwrap_or_default();
        if nodes.iter().any(has_role) || self.repo.has_module(module) {
            for node in nodes.iter_mut().filter(|node| node.error.is_none() && !has_role(node)) {
                node.role_problem = Some(RoleProblem::None);
            }
        }
    }
}

fn with_fate(intent: &Classification, test: fn(&Inclusion) -> bool) -> BTreeSet<&str> {
    intent.classes.iter().filter(|row| test(&row.fate)).map(|row| &*row.class).collect()
}

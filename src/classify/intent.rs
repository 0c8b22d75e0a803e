//! The classes that a node is meant to have, each with what gave it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::hiera::key::KeySegment;
use super::hiera::{LookupStep, template};
use super::manifest::DefinitionKind;
use super::trace::{Goal, Origin, Tracer};
use super::variables::{VariableValue, Variables};
use super::{Caveats, Classifier, ControlRepo, FileLocation, Merge, NodeToClassify};
use crate::config::classify::{ClassifyMethod, Strategy};
use crate::problem::Result;

#[derive(Clone, Debug, Default)]
pub struct Classification {
    /// The role, and the fact or extension that holds it.
    pub role: Option<(String, String)>,
    /// Each class is followed by those that it includes.
    pub classes: Vec<IntendedClass>,
    /// The data files in the node's hierarchy.
    pub files: Vec<Arc<str>>,
    pub remarks: Caveats,
    /// An include in a component module that could not be followed, as a sentence.
    pub unfollowed: Option<String>,
    /// A class that the checkout does not have, and which may include any other.
    pub absent: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct IntendedClass {
    pub class: Arc<str>,
    pub fate: Inclusion,
    /// A role has none.
    pub place: Option<FileLocation>,
    /// As in `hiera classes, unique` or `node /^web/`.
    pub reason: Arc<str>,
    /// How many classes stand between the node and this one.
    pub depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inclusion {
    Included,
    /// Only the compiler can decide.
    Conditional,
    Dropped {
        how: &'static str,
        by: FileLocation,
    },
}

impl fmt::Display for Inclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Included => f.write_str("included"),
            Self::Conditional => f.write_str("conditional"),
            Self::Dropped { how, by } => write!(f, "{how} by {by}"),
        }
    }
}

impl Classifier {
    pub fn intent(&self, subject: &NodeToClassify) -> Result<Classification> {
        let repo = self.repo_for(subject)?;
        let uses = |way| self.settings.uses(way);
        let mut tracer = Tracer::new(self, &repo, self.given_variables(subject), Goal::Classes);
        tracer.intent.remarks.notes.extend(repo.remark.clone());
        tracer.intent.remarks.unknown.extend(subject.verdict.withheld.clone());
        if !uses(ClassifyMethod::Manifests) {
            tracer.goal = Goal::Variables;
        }
        tracer.run_site()?;
        tracer.goal = Goal::Classes;
        tracer.intent.role = self.role(&tracer.variables)?;
        for (class, place) in &subject.verdict.classes {
            let origin = Origin::top("external classifier");
            match !subject.verdict.class_parameters.is_empty() {
                true => tracer.include_with_any_parameters(class, place, &origin)?,
                false => tracer.include(class, Some(place), &origin)?,
            }
        }
        if uses(ClassifyMethod::Role) {
            self.add_role(&mut tracer, &repo)?;
        }
        if uses(ClassifyMethod::Hiera) {
            self.add_keys(&mut tracer)?;
        }
        let modules: BTreeSet<&str> = tracer.is_certain.keys().filter_map(|class| class.split("::").next()).collect();
        let files = tracer.resolver().files(modules)?;
        let Tracer { mut intent, is_certain, .. } = tracer;
        // One mention is enough for a class, and a certain one beats the others.
        intent.classes.retain(|row| row.fate != Inclusion::Conditional || !is_certain[&row.class]);
        Ok(Classification { files, ..intent })
    }

    fn role(&self, variables: &Variables) -> Result<Option<(String, String)>> {
        let usual = [&["facts", "role"][..], &["trusted", "extensions", "pp_role"]];
        let paths: Vec<Vec<KeySegment>> = match &self.role_fact {
            Some(fact) => vec![super::hiera::key::split(&format!("facts.{fact}").replace('[', ".").replace(']', ""))?],
            None => usual.map(|path| path.iter().map(|&name| KeySegment::Name(name.into())).collect()).into(),
        };
        Ok(paths.iter().find_map(|path| match variables.read(path) {
            Ok(VariableValue::Known(Value::String(role))) if !role.is_empty() => {
                Some((role, path.iter().map(KeySegment::to_string).collect::<Vec<_>>().join(".")))
            }
            _ => None,
        }))
    }

    /// Unless the settings ask for it, a role gives a class only if there is one, and the node has no other role.
    fn add_role(&self, tracer: &mut Tracer, repo: &ControlRepo) -> Result<()> {
        let Some((role, source)) = tracer.intent.role.clone() else { return Ok(()) };
        let prefix = &self.settings.role_prefix;
        let class = normal_name(&format!("{prefix}{}", role.strip_prefix(prefix).unwrap_or(&role)));
        let has_role = tracer.is_certain.iter().any(|(class, &is_certain)| is_certain && class.starts_with(prefix));
        if self.settings.by.is_none() && (has_role || repo.definition(DefinitionKind::Class, &class)?.is_none()) {
            return Ok(());
        }
        tracer.include(&class, None, &Origin::top(source))
    }

    fn add_keys(&self, tracer: &mut Tracer) -> Result<()> {
        let usual = ["classes".to_owned()];
        let is_up_to_manifests = self.settings.uses(ClassifyMethod::Manifests) && tracer.has_lookup_of(&usual[0]);
        let guessed: &[String] = if tracer.keys_read.is_empty() && !is_up_to_manifests { &usual } else { &[] };
        for template in self.settings.keys.as_deref().unwrap_or(guessed) {
            let (key, remarks) =
                tracer.resolver().fill_from_variables(template).map_err(|p| p.within("classify.keys"))?;
            tracer.intent.remarks.absorb(&remarks);
            // Keys of classes are in lower case, and facts such as `kernel` are not.
            let key = template::ruby_text(&key).to_lowercase();
            if remarks.unknown.is_empty() && !tracer.keys_read.contains(&key) {
                let merge = self
                    .settings
                    .merge
                    .map_or_else(|| customary_merge(tracer, &key), |asked| Ok(Some(asked.into())))?;
                let answer = tracer.resolver().lookup(&key, merge.as_ref(), None)?;
                tracer.include_key(&answer)?;
            }
        }
        Ok(())
    }
}

/// Where neither a manifest nor `lookup_options` says how a key is merged, it is as nearly every site does it.
fn customary_merge(tracer: &Tracer, key: &str) -> Result<Option<Merge>> {
    let answer = tracer.resolver().lookup(key, None, None)?;
    let is_hash = answer.steps.iter().filter_map(LookupStep::found).any(|found| found.value.is_object());
    Ok(answer.merge_place.is_none().then(|| if is_hash { Strategy::Deep } else { Strategy::Unique }.into()))
}

/// Catalogs capitalise class names, and older code starts them with `::`.
pub fn normal_name(class: &str) -> String {
    class.trim_start_matches("::").to_lowercase()
}

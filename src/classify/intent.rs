//! The classes that a node is meant to have, each with what gave it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::hiera::key::KeySegment;
use super::hiera::{LookupStep, Resolver, template};
use super::manifest::{Expression, Statement, StatementKind, StringPart};
use super::variables::{VariableValue, Variables};
use super::{Caveats, Classifier, FileLocation, Merge, NodeToClassify, listed};
use crate::config::classify::{ClassifyMethod, Strategy};
use crate::problem::{Problem, Result};

/// Of classes that include each other.
const LONGEST_CHAIN: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Classification {
    /// The role, and the fact or extension that holds it.
    pub role: Option<(String, String)>,
    /// Each class is followed by those that it includes.
    pub classes: Vec<IntendedClass>,
    /// The data files in the node's hierarchy.
    pub files: Vec<Arc<str>>,
    pub remarks: Caveats,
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
        let variables = self.variables(subject);
        let resolver = Resolver::new(&self.repo, &variables);
        let (intent, is_certain, keys_read) = Default::default();
        let mut tracer =
            Tracer { classifier: self, variables: &variables, resolver: &resolver, intent, is_certain, keys_read };
        tracer.intent.role = self.role(&variables)?;
        tracer.add_external(subject)?;
        if self.settings.uses(ClassifyMethod::Manifests) {
            tracer.add_manifests()?;
        }
        if self.settings.uses(ClassifyMethod::Role) {
            tracer.add_role()?;
        }
        if self.settings.uses(ClassifyMethod::Hiera) {
            tracer.add_keys()?;
        }
        let Tracer { mut intent, is_certain, .. } = tracer;
        // One mention is enough for a class, and a certain one beats the others.
        intent.classes.retain(|row| row.fate != Inclusion::Conditional || !is_certain[&row.class]);
        let modules: BTreeSet<&str> = is_certain.keys().filter_map(|class| class.split("::").next()).collect();
        intent.files = resolver.files(modules)?;
        Ok(intent)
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
}

struct Tracer<'a> {
    classifier: &'a Classifier,
    variables: &'a Variables<'a>,
    resolver: &'a Resolver<'a>,
    intent: Classification,
    /// For each class so far, whether something includes it without a condition.
    is_certain: HashMap<Arc<str>, bool>,
    keys_read: HashSet<String>,
}

/// What is doing the including.
#[derive(Clone)]
struct Origin {
    reason: Arc<str>,
    depth: usize,
    is_conditional: bool,
    /// Whether it is the site's own code, whose gaps are worth a remark. Component modules are full of them.
    is_site: bool,
}

impl Origin {
    fn top(reason: impl Into<Arc<str>>) -> Self {
        Self { reason: reason.into(), depth: 0, is_conditional: false, is_site: true }
    }
}

impl Tracer<'_> {
    fn add_external(&mut self, subject: &NodeToClassify) -> Result<()> {
        self.intent.remarks.unknown.extend(subject.verdict.withheld.clone());
        let mut classes = subject.verdict.classes.iter();
        classes.try_for_each(|(class, place)| self.include(class, Some(place), &Origin::top("external classifier")))
    }

    fn add_manifests(&mut self) -> Result<()> {
        let site = &self.classifier.repo.site;
        self.follow(&site.top, &Origin::top("top scope"))?;
        match site.node_block(&self.variables.node.certname) {
            Some(block) => self.follow(&block.body, &Origin::top(block.heading.clone()))?,
            None if site.has_node_blocks() => {
                self.intent.remarks.notes.insert("no node block matches, so Puppet will not compile a catalog".into());
            }
            None => {}
        }
        Ok(())
    }

    /// Unless the settings ask for it, a role gives a class only if there is one, and the node has no other role.
    fn add_role(&mut self) -> Result<()> {
        let (Classifier { settings, repo, .. }, Some((role, source))) = (self.classifier, &self.intent.role) else {
            return Ok(());
        };
        let prefix = &settings.role_prefix;
        let class = normal_name(&format!("{prefix}{}", role.strip_prefix(prefix).unwrap_or(role)));
        let has_role = self.is_certain.iter().any(|(class, &is_certain)| is_certain && class.starts_with(prefix));
        if settings.by.is_none() && (has_role || repo.class(&class)?.is_none()) {
            return Ok(());
        }
        self.include(&class, None, &Origin::top(source.as_str()))
    }

    fn add_keys(&mut self) -> Result<()> {
        let settings = &self.classifier.settings;
        let usual = ["classes".to_owned()];
        for template in settings.keys.as_deref().unwrap_or(if self.keys_read.is_empty() { &usual } else { &[] }) {
            let (key, remarks) = self.resolver.fill_from_variables(template).map_err(|p| p.within("classify.keys"))?;
            self.intent.remarks.absorb(&remarks);
            // Keys of classes are in lower case, and facts such as `kernel` are not.
            let key = template::ruby_text(&key).to_lowercase();
            if remarks.unknown.is_empty() && !self.keys_read.contains(&key) {
                let merge =
                    settings.merge.map_or_else(|| self.customary_merge(&key), |asked| Ok(Some(asked.into())))?;
                self.include_key(key, merge.as_ref(), &Origin::top(""))?;
            }
        }
        Ok(())
    }

    /// Where neither a manifest nor `lookup_options` says how a key is merged, it is as nearly every site does it.
    fn customary_merge(&self, key: &str) -> Result<Option<Merge>> {
        let answer = self.resolver.lookup(key, None, None)?;
        let is_hash = answer.steps.iter().filter_map(LookupStep::found).any(|found| found.value.is_object());
        Ok(answer.merge_place.is_none().then(|| if is_hash { Strategy::Deep } else { Strategy::Unique }.into()))
    }

    fn include_key(&mut self, key: String, merge: Option<&Merge>, origin: &Origin) -> Result<()> {
        let answer = self.resolver.lookup(&key, merge, None)?;
        self.intent.remarks.absorb(&answer.remarks);
        let origin = Origin { reason: format!("hiera {key}, {}", answer.merge).into(), ..origin.clone() };
        self.keys_read.insert(key);
        for listed::ListedClass { class, place, fate } in listed::classes_in(&answer) {
            if fate == Inclusion::Included {
                self.include(&class, Some(&place), &origin)?;
            } else {
                self.push(normal_name(&class).into(), fate, Some(&place), &origin);
            }
        }
        Ok(())
    }

    fn follow(&mut self, body: &[Statement], origin: &Origin) -> Result<()> {
        for Statement { place, is_conditional, action } in body {
            let StatementKind::Include(what) = action else { continue };
            let origin = Origin { is_conditional: origin.is_conditional || *is_conditional, ..origin.clone() };
            let evaluate = |parts: &[StringPart]| match self.variables.evaluate(parts) {
                Ok(VariableValue::Known(value)) => Some(value),
                _ => None,
            };
            match what {
                Expression::Text(parts) if let Some(value) = evaluate(parts) => {
                    let names = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
                    names
                        .iter()
                        .filter_map(Value::as_str)
                        .try_for_each(|name| self.include(name, Some(place), &origin))?;
                }
                Expression::Lookup { .. } if !self.classifier.settings.uses(ClassifyMethod::Hiera) => {}
                Expression::Lookup { key, merge } if let Some(Value::String(key)) = evaluate(key) => {
                    self.include_key(key, merge.as_ref(), &origin)?;
                }
                // Naming the keys in the settings is how a site explains such code.
                _ if origin.is_site && self.classifier.settings.keys.is_none() => {
                    self.intent.remarks.unknown.insert(format!("only the compiler knows what {place} includes"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn include(&mut self, written: &str, place: Option<&FileLocation>, origin: &Origin) -> Result<()> {
        let class: Arc<str> = normal_name(written).into();
        if self.is_certain.get(&class).is_some_and(|&is_certain| is_certain || origin.is_conditional) {
            return Ok(());
        }
        if !super::repo::is_class_name(&class) {
            // Under a condition, this is usually the guard against an empty fact at work.
            if !origin.is_conditional {
                let source = place.map_or_else(|| origin.reason.to_string(), FileLocation::to_string);
                self.intent.remarks.unknown.insert(format!("{source} gives {written:?}, which is not a class name"));
            }
            return Ok(());
        }
        if origin.depth == LONGEST_CHAIN {
            return Err(Problem::usage(format!("{class} ends a chain of more than {LONGEST_CHAIN} includes"))
                .next("Shorten the chain."));
        }
        self.is_certain.insert(class.clone(), !origin.is_conditional);
        self.push(
            class.clone(),
            if origin.is_conditional { Inclusion::Conditional } else { Inclusion::Included },
            place,
            origin,
        );
        let is_site = self.classifier.settings.is_site_class(&class);
        match self.classifier.repo.class(&class) {
            Ok(Some(definition)) => {
                self.follow(&definition.body, &Origin { reason: class, depth: origin.depth + 1, is_site, ..*origin })?;
            }
            Ok(None) if is_site => {
                _ = self.intent.remarks.notes.insert(format!("{class} is not in the control repository"))
            }
            Ok(None) => {}
            Err(problem) => _ = self.intent.remarks.unknown.insert(format!("what {class} includes: {}", problem.cause)),
        }
        Ok(())
    }

    fn push(&mut self, class: Arc<str>, fate: Inclusion, place: Option<&FileLocation>, origin: &Origin) {
        let place = place.cloned();
        let reason = origin.reason.clone();
        let depth = origin.depth;
        self.intent.classes.push(IntendedClass { class, fate, place, reason, depth });
    }
}

/// Catalogs capitalise class names, and older code starts them with `::`.
pub fn normal_name(class: &str) -> String {
    class.trim_start_matches("::").to_lowercase()
}

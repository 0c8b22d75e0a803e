//! Every way to declare a class: by a function, as a resource, by inheritance, or inside a defined type.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::functions::flattened;
use super::scope::{Bindings, ClassScope};
use super::value::Traced;
use super::{Goal, Origin, Tracer};
use crate::classify::intent::normal_name;
use crate::classify::manifest::DefinitionKind;
use crate::classify::manifest::syntax::{Code, Definition, Expression, Resource};
use crate::classify::repo::is_class_name;
use crate::classify::{FileLocation, Inclusion, IntendedClass, LookupAnswer, listed};
use crate::config::classify::{ClassifyMethod, Strategy};
use crate::problem::{Problem, Result};

/// Of classes that include each other.
pub const LONGEST_CHAIN: usize = 100;

/// The parameters of a declaration.
#[derive(Clone, Default)]
pub struct Given {
    known: Bindings,
    /// A hash of them is unknown, so any parameter may be given.
    may_be_any: bool,
}

impl Given {
    fn add_hash(&mut self, hash: &Traced) {
        match hash.certain() {
            Some(Value::Object(entries)) => {
                self.known.extend(entries.iter().map(|(name, value)| (name.clone(), hash.derive(value.clone()))));
            }
            Some(Value::Null) => {}
            _ => self.may_be_any = true,
        }
    }

    fn bindings(mut self, definition: &Definition) -> Bindings {
        for parameter in definition.parameters.iter().filter(|_| self.may_be_any) {
            self.known.entry(parameter.name.clone()).or_default();
        }
        self.known
    }
}

/// What a resource's type turns out to be.
enum Declared {
    Class,
    DefinedType(Arc<Definition>),
    NoClasses,
}

impl Tracer<'_> {
    /// For code that the running code calls.
    pub(super) fn inner_origin(&self) -> Origin {
        Origin { is_conditional: self.frame.is_conditional(), ..self.frame.origin.clone() }
    }

    /// A written list is taken item by item, so that each has its own line, and one that is unknown hides no other.
    pub(super) fn include_each(&mut self, arguments: &[Code], line: usize) -> Result<()> {
        for argument in arguments {
            if let Expression::List(items) = &argument.expression {
                self.include_each(items, line)?;
            } else if let Expression::Index(kind, names) = &argument.expression
                && matches!(&kind.expression, Expression::Type(kind) if kind.eq_ignore_ascii_case("class"))
            {
                self.include_each(names, line)?;
            } else if self.goal == Goal::Classes {
                let names = self.evaluate(argument)?;
                self.include_named(&names, argument.line.max(line))?;
            }
        }
        Ok(())
    }

    pub(super) fn include_named(&mut self, names: &Traced, line: usize) -> Result<()> {
        self.declare_named(names, &Given::default(), line)
    }

    fn declare_named(&mut self, names: &Traced, given: &Given, line: usize) -> Result<()> {
        let is_from_hiera = !names.lookups.is_empty();
        if self.goal != Goal::Classes || (is_from_hiera && !self.classifier.settings.uses(ClassifyMethod::Hiera)) {
            return Ok(());
        }
        if let Some(fault) = names.fault.as_deref().filter(|_| !self.frame.is_conditional()) {
            return Err(fault.clone());
        }
        self.note_doubts(names);
        let Some(value) = names.guess() else {
            self.cannot_follow(line);
            return Ok(());
        };
        let mut origin = self.inner_origin();
        origin.is_conditional |= names.lookups.iter().any(|answer| may_be_overridden(answer));
        let listings: Vec<_> = names.lookups.iter().map(|answer| (answer, listed::classes_in(answer))).collect();
        for name in flattened(value).into_iter().filter_map(Value::as_str) {
            let listing = listings.iter().find_map(|(answer, listed)| {
                Some((answer, listed.iter().find(|it| it.fate == Inclusion::Included && it.class == name)?))
            });
            match listing {
                Some((answer, listed)) => {
                    self.declare(name, given.clone(), Some(&listed.place), &from_hiera(answer, &origin))?
                }
                None => self.declare(name, given.clone(), Some(&self.place(line)), &origin)?,
            }
        }
        for (answer, _) in listings {
            self.add_dropped(answer, &origin);
        }
        Ok(())
    }

    pub(super) fn note_doubts(&mut self, names: &Traced) {
        for answer in &names.lookups {
            if self.frame.origin.is_site || answer.value.is_some() {
                self.intent.remarks.absorb(&answer.remarks);
            }
        }
    }

    pub(super) fn cannot_follow(&mut self, line: usize) {
        if self.goal != Goal::Classes {
            return;
        }
        let why = format!("only the compiler knows what {} includes", self.place(line));
        // Naming the keys in the settings is how a site explains such code.
        match (self.frame.origin.is_site, &self.classifier.settings.keys) {
            (true, None) => _ = self.intent.remarks.unknown.insert(why),
            (false, None) => _ = self.intent.unfollowed.get_or_insert(why),
            (_, Some(_)) => {}
        }
    }

    /// The classes that a key lists, for one that the settings name.
    pub fn include_key(&mut self, answer: &LookupAnswer) -> Result<()> {
        self.intent.remarks.absorb(&answer.remarks);
        let origin = from_hiera(answer, &Origin { is_conditional: may_be_overridden(answer), ..Origin::top("") });
        for listed in listed::classes_in(answer).iter().filter(|listed| listed.fate == Inclusion::Included) {
            self.include(&listed.class, Some(&listed.place), &origin)?;
        }
        self.add_dropped(answer, &origin);
        Ok(())
    }

    /// The classes that a stronger level took away, once for each key.
    fn add_dropped(&mut self, answer: &LookupAnswer, origin: &Origin) {
        let is_list = answer.value.as_ref().is_none_or(|value| value.is_array() || value.is_object());
        if !is_list || !self.keys_read.insert(answer.key.clone()) {
            return;
        }
        for listed in listed::classes_in(answer).into_iter().filter(|listed| listed.fate != Inclusion::Included) {
            self.push(normal_name(&listed.class).into(), listed.fate, Some(&listed.place), &from_hiera(answer, origin));
        }
    }

    pub(super) fn resource(&mut self, resource: &Resource, line: usize) -> Result<Traced> {
        let kind = match &resource.kind.expression {
            Expression::Type(name) => Value::from(name.as_str()).into(),
            // `Resource['class']`
            Expression::Index(_, names) if names.len() == 1 => match &names[0].expression {
                Expression::Type(name) => Value::from(name.as_str()).into(),
                _ => self.evaluate(&names[0])?,
            },
            _ => self.evaluate(&resource.kind)?,
        };
        let declared = self.declared(&kind, line);
        if matches!(declared, Declared::NoClasses) {
            return Ok(Traced::unknown());
        }
        let is_default = |title: &Code| matches!(title.expression, Expression::Default);
        let mut defaults = Given::default();
        for (_, attributes) in resource.bodies.iter().filter(|(title, _)| is_default(title)) {
            defaults = self.given(attributes, defaults)?;
        }
        self.frame.undecided += usize::from(resource.is_virtual);
        for (title, attributes) in resource.bodies.iter().filter(|(title, _)| !is_default(title)) {
            let given = self.given(attributes, defaults.clone())?;
            let titles = self.evaluate(title)?;
            self.declare_resource(&declared, &titles, given, title.line)?;
        }
        self.frame.undecided -= usize::from(resource.is_virtual);
        Ok(Traced::unknown())
    }

    fn given(&mut self, attributes: &[(String, Code)], mut given: Given) -> Result<Given> {
        for (name, value) in attributes {
            let value = self.evaluate(value)?;
            if name == "*" {
                given.add_hash(&value);
            } else {
                given.known.insert(name.clone(), value);
            }
        }
        Ok(given)
    }

    /// `create_resources` and `ensure_resources` take a hash of titles, and `ensure_resource` the titles themselves.
    pub(super) fn resources_from(&mut self, function: &str, arguments: &[Traced], line: usize) -> Result<()> {
        let [kind, titles, defaults @ ..] = arguments else { return Ok(()) };
        let declared = self.declared(kind, line);
        let mut given = Given::default();
        for hash in defaults {
            given.add_hash(hash);
        }
        match titles.guess() {
            _ if matches!(declared, Declared::NoClasses) => Ok(()),
            Some(Value::Object(entries)) => {
                self.note_doubts(titles);
                entries.iter().try_for_each(|(title, parameters)| {
                    let mut given = given.clone();
                    given.add_hash(&titles.derive(parameters.clone()));
                    self.declare_resource(&declared, &titles.derive(title.as_str().into()), given, line)
                })
            }
            _ if function == "ensure_resource" => self.declare_resource(&declared, titles, given, line),
            _ => {
                let given = Given { may_be_any: true, ..Given::default() };
                self.undecided(|tracer| tracer.declare_resource(&declared, titles, given, line))
            }
        }
    }

    fn declared(&mut self, kind: &Traced, line: usize) -> Declared {
        let Some(name) = kind.guess().and_then(Value::as_str).map(normal_name) else {
            self.cannot_follow(line);
            return Declared::NoClasses;
        };
        match self.repo.definition(DefinitionKind::DefinedType, &name) {
            _ if self.goal != Goal::Classes => Declared::NoClasses,
            _ if name == "class" => Declared::Class,
            Ok(Some(definition)) if definition.may_declare() => Declared::DefinedType(definition),
            _ => Declared::NoClasses,
        }
    }

    fn declare_resource(&mut self, declared: &Declared, titles: &Traced, given: Given, line: usize) -> Result<()> {
        let Declared::DefinedType(definition) = declared else { return self.declare_named(titles, &given, line) };
        let mut origin = self.inner_origin();
        origin.is_site = self.classifier.settings.is_site_class(&definition.name);
        origin.reason = definition.name.clone();
        // Unknown titles may be an empty list.
        origin.is_conditional |= titles.certain().is_none();
        let each_title = match titles.guess() {
            Some(value) => flattened(value).into_iter().map(|title| titles.derive(title.clone())).collect(),
            None => vec![Traced::unknown()],
        };
        for title in each_title {
            let scope = ClassScope::of_use(definition.clone(), title, given.clone().bindings(definition));
            self.run_body(&scope, origin.clone())?;
        }
        Ok(())
    }

    pub fn include(&mut self, written: &str, place: Option<&FileLocation>, origin: &Origin) -> Result<()> {
        self.declare(written, Given::default(), place, origin)
    }

    /// For an external classifier, whose parameters are not read.
    pub fn include_with_any_parameters(&mut self, written: &str, place: &FileLocation, origin: &Origin) -> Result<()> {
        self.declare(written, Given { may_be_any: true, ..Given::default() }, Some(place), origin)
    }

    fn declare(&mut self, written: &str, given: Given, place: Option<&FileLocation>, origin: &Origin) -> Result<()> {
        let class: Arc<str> = normal_name(written).into();
        if self.is_certain.get(&class).is_some_and(|&is_certain| is_certain || origin.is_conditional) {
            return Ok(());
        }
        if !is_class_name(&class) {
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
        let fate = if origin.is_conditional { Inclusion::Conditional } else { Inclusion::Included };
        self.push(class.clone(), fate, place, origin);
        let is_site = self.classifier.settings.is_site_class(&class);
        match self.repo.definition(DefinitionKind::Class, &class) {
            Ok(Some(definition)) => {
                let origin = Origin { reason: class, depth: origin.depth + 1, is_site, ..*origin };
                return self.enter(definition, given, origin);
            }
            Ok(None) if is_site => {
                _ = self.intent.remarks.notes.insert(format!("{class} is not in the control repository"))
            }
            Ok(None) => {}
            Err(problem) => _ = self.intent.remarks.unknown.insert(format!("what {class} includes: {}", problem.cause)),
        }
        self.intent.absent.get_or_insert(class);
        Ok(())
    }

    fn enter(&mut self, definition: Arc<Definition>, given: Given, origin: Origin) -> Result<()> {
        if let Some(parent) = &definition.parent {
            self.include(
                parent,
                Some(&FileLocation { file: definition.file.clone(), line: definition.line }),
                &origin,
            )?;
        }
        let mut bindings = given.bindings(&definition);
        // A conditional declaration came first, and its parameters hold if its condition did.
        let earlier = self.scopes.get(&definition.name).map(Rc::clone);
        for name in earlier.iter().flat_map(|scope| &scope.given) {
            bindings.insert(name.clone(), Traced::unknown());
        }
        // Another branch may give other values.
        if origin.is_conditional && !bindings.is_empty() {
            bindings = Given { may_be_any: true, ..Given::default() }.bindings(&definition);
        }
        let scope = ClassScope::of_class(definition.clone(), bindings);
        self.scopes.insert(definition.name.clone(), scope.clone());
        if definition.may_declare() { self.run_body(&scope, origin) } else { Ok(()) }
    }

    fn push(&mut self, class: Arc<str>, fate: Inclusion, place: Option<&FileLocation>, origin: &Origin) {
        let place = place.cloned();
        let reason = origin.reason.clone();
        self.intent.classes.push(IntendedClass { class, fate, place, reason, depth: origin.depth });
    }
}

/// A level that cannot be read can only add to a `unique` merge.
fn may_be_overridden(answer: &LookupAnswer) -> bool {
    !answer.remarks.unknown.is_empty() && answer.merge.strategy != Strategy::Unique
}

fn from_hiera(answer: &LookupAnswer, origin: &Origin) -> Origin {
    Origin { reason: format!("hiera {}, {}", answer.key, answer.merge).into(), ..origin.clone() }
}

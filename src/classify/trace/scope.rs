//! Variables: a lambda's, a class's, the node block's and the top scope's.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::value::Traced;
use super::{Goal, Origin, Tracer};
use crate::classify::hiera::key::KeySegment;
use crate::classify::manifest::syntax::{Code, Definition, Expression};
use crate::classify::variables::{TopLevel, VariableValue};
use crate::problem::Result;

pub type Bindings = HashMap<String, Traced>;

/// The code that is running.
pub struct Frame {
    pub file: Arc<str>,
    pub origin: Origin,
    owner: Owner,
    /// How many undecided conditions of this frame stand around the code.
    pub undecided: usize,
    /// Those of each lambda around it, outermost first.
    pub lambdas: Vec<Bindings>,
}

enum Owner {
    Site(TopLevel, Bindings),
    Definition(Rc<ClassScope>),
}

/// The variables of a class, or of one use of a defined type or a function.
pub struct ClassScope {
    pub definition: Arc<Definition>,
    /// Only a class gets its parameters from Hiera.
    is_class: bool,
    /// A parameter is added when it is first read.
    bindings: RefCell<Bindings>,
    /// A body that declares nothing runs only when one of its variables is read.
    pub has_run: Cell<bool>,
    /// The parameters that its declaration gave.
    pub given: Vec<String>,
}

impl ClassScope {
    pub fn of_class(definition: Arc<Definition>, given: Bindings) -> Rc<Self> {
        let title = Value::from(&*definition.name).into();
        Self::new(definition, true, title, given)
    }

    pub fn of_use(definition: Arc<Definition>, title: Traced, given: Bindings) -> Rc<Self> {
        Self::new(definition, false, title, given)
    }

    fn new(definition: Arc<Definition>, is_class: bool, title: Traced, mut given: Bindings) -> Rc<Self> {
        // `undef` leaves a parameter to Hiera and its default.
        given.retain(|_, value| value.certain() != Some(&Value::Null));
        let names = given.keys().cloned().collect();
        given.entry("name".into()).or_insert_with(|| title.clone());
        given.insert("title".into(), title);
        given.insert("module_name".into(), Value::from(definition.name.split("::").next()).into());
        Rc::new(Self { definition, is_class, bindings: given.into(), has_run: Cell::new(false), given: names })
    }
}

impl Frame {
    pub fn top(file: Arc<str>, origin: Origin) -> Self {
        Self::of(file, origin, Owner::Site(TopLevel::Top, Bindings::new()))
    }

    pub fn node(file: Arc<str>, origin: Origin) -> Self {
        Self::of(file, origin, Owner::Site(TopLevel::Node, Bindings::new()))
    }

    fn of(file: Arc<str>, origin: Origin, owner: Owner) -> Self {
        Self { file, origin, owner, undecided: 0, lambdas: Vec::new() }
    }

    pub fn is_conditional(&self) -> bool {
        self.origin.is_conditional || self.undecided > 0
    }
}

impl Tracer<'_> {
    pub(super) fn within<T>(&mut self, scope: &Rc<ClassScope>, origin: Origin, work: impl FnOnce(&mut Self) -> T) -> T {
        let inner = Frame::of(scope.definition.file.clone(), origin, Owner::Definition(scope.clone()));
        let outer = std::mem::replace(&mut self.frame, inner);
        let done = work(self);
        self.frame = outer;
        done
    }

    pub(super) fn run_body(&mut self, scope: &Rc<ClassScope>, origin: Origin) -> Result<()> {
        scope.has_run.set(true);
        self.within(scope, origin, |tracer| tracer.run(&scope.definition.body))
    }

    pub(super) fn assignment(&mut self, target: &Code, value: &Code) -> Result<Traced> {
        let traced = self.evaluate(value)?;
        match &target.expression {
            Expression::Variable(name) => self.assign(name, traced.clone(), target.line),
            Expression::List(targets) => {
                for (index, target) in targets.iter().enumerate() {
                    if let Expression::Variable(name) = &target.expression {
                        let key = if traced.guess().is_some_and(Value::is_object) {
                            name.as_str().into()
                        } else {
                            index.into()
                        };
                        self.assign(name, traced.dig(&[key]), target.line);
                    }
                }
            }
            _ => {}
        }
        Ok(traced)
    }

    fn assign(&mut self, name: &str, traced: Traced, line: usize) {
        let is_undecided = self.frame.undecided > 0;
        let place = self.place(line);
        let traced = if is_undecided { Traced::unknown() } else { traced };
        match (self.frame.lambdas.last_mut(), &mut self.frame.owner) {
            (Some(bindings), _) => _ = bindings.insert(name.into(), traced),
            (None, Owner::Definition(scope)) => _ = scope.bindings.borrow_mut().insert(name.into(), traced),
            // Puppet refuses to assign a fact anew, so a node that has the fact does not come this way.
            (None, Owner::Site(TopLevel::Top, _)) if is_undecided && self.variables.node.fact(name).is_some() => {}
            (None, Owner::Site(level, bindings)) => {
                let value = match traced.guess().filter(|_| !traced.is_doubted()).cloned() {
                    Some(value) if self.goal == Goal::Variables => self.classifier.hidden(name, value),
                    Some(value) => VariableValue::Known(value),
                    None => VariableValue::Unknown(format!("only the compiler knows ${name}, set at {place}")),
                };
                self.variables.assign_at(*level, name, value);
                bindings.insert(name.into(), traced);
                self.layers = Default::default();
            }
        }
    }

    /// The variable's value at `path`.
    pub(super) fn variable(&mut self, name: &str, path: &[Value]) -> Result<Traced> {
        let found = match name.trim_start_matches("::").rsplit_once("::") {
            Some((class, name)) => match self.scopes.get(class).cloned() {
                Some(scope) => self.member_of(&scope, name)?.or(Some(Traced::unknown())),
                None => Some(Traced::unknown()),
            },
            // What a pattern captured.
            None if name.starts_with(|c: char| c.is_ascii_digit()) => Some(Traced::unknown()),
            None if name.starts_with("::") => None,
            None => self.local(name)?,
        };
        Ok(found.map_or_else(|| self.top_scope(name, path), |traced| traced.dig(path)))
    }

    fn local(&mut self, name: &str) -> Result<Option<Traced>> {
        if let Some(traced) = self.frame.lambdas.iter().rev().find_map(|bindings| bindings.get(name)) {
            return Ok(Some(traced.clone()));
        }
        match &self.frame.owner {
            Owner::Site(_, bindings) => Ok(bindings.get(name).cloned()),
            Owner::Definition(scope) => self.member_of(&scope.clone(), name),
        }
    }

    /// `None` if neither the class nor a parent has such a variable.
    fn member_of(&mut self, scope: &Rc<ClassScope>, name: &str) -> Result<Option<Traced>> {
        let mut scope = scope.clone();
        for _ in 0..super::declare::LONGEST_CHAIN {
            if let Some(traced) = self.own_member(&scope, name)? {
                return Ok(Some(traced));
            }
            let Some(parent) = &scope.definition.parent else { return Ok(None) };
            let Some(parent) = self.scopes.get(parent.as_str()) else { break };
            scope = parent.clone();
        }
        Ok(Some(Traced::unknown()))
    }

    fn own_member(&mut self, scope: &Rc<ClassScope>, name: &str) -> Result<Option<Traced>> {
        let bound = || scope.bindings.borrow().get(name).cloned();
        let origin = self.frame.origin.clone();
        match (bound(), scope.definition.parameters.iter().find(|parameter| parameter.name == name)) {
            (Some(traced), _) => return Ok(Some(traced)),
            (None, Some(parameter)) => {
                // In case its default reads itself.
                scope.bindings.borrow_mut().insert(name.into(), Traced::unknown());
                let key = scope.is_class.then(|| format!("{}::{name}", scope.definition.name));
                let traced = self.within(scope, origin, |tracer| tracer.parameter(key, parameter.default.as_ref()))?;
                scope.bindings.borrow_mut().insert(name.into(), traced);
            }
            (None, None) if !scope.has_run.get() => self.run_body(scope, origin)?,
            (None, None) => {}
        }
        Ok(bound())
    }

    fn top_scope(&self, name: &str, path: &[Value]) -> Traced {
        let (first, rest) = match path {
            [Value::String(key), rest @ ..] => (Some(KeySegment::Name(key.clone())), rest),
            _ => (None, path),
        };
        let segments: Vec<_> = [KeySegment::Name(name.into())].into_iter().chain(first).collect();
        match self.variables.read(&segments) {
            Ok(VariableValue::Known(value)) => Traced::from(value).dig(rest),
            Ok(VariableValue::Unset) if path.is_empty() => Value::Null.into(),
            _ => Traced::unknown(),
        }
    }

    /// As `defined('$name')` sees it.
    pub(super) fn is_defined(&mut self, name: &str) -> Result<Option<bool>> {
        if ["facts", "trusted"].contains(&name.trim_start_matches("::")) {
            return Ok(Some(true));
        }
        let is_unset = || self.variables.read(&[KeySegment::Name(name.into())]) == Ok(VariableValue::Unset);
        let is_unset = is_unset() && self.local(name)?.is_none();
        Ok(if is_unset { Some(false) } else { self.variable(name, &[])?.certain().map(|_| true) })
    }
}

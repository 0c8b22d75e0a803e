//! Follows a node's way through the manifests, to find its classes and its top-scope variables.
//!
//! This is no compiler. It works out what facts, Hiera and plain operators decide. Any other value is unknown, and the
//! classes that depend on one are conditional.
//!
//! Start at [`Tracer::run_site`]. `scope.rs` has the variables, `branch.rs` the conditions, `functions.rs` the calls,
//! and `declare.rs` every way to declare a class.

mod branch;
mod declare;
mod functions;
mod lookup;
mod operators;
mod scope;
mod value;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Map, Value};

use self::scope::{ClassScope, Frame};
use self::value::Traced;
use super::hiera::LayerCache;
use super::hiera::template::ruby_text;
use super::manifest::syntax::{Code, Expression};
use super::variables::Variables;
use super::{Classification, Classifier, ControlRepo, FileLocation};
use crate::problem::Result;

/// Of expressions within expressions, across classes. Beyond these a value is unknown.
const DEEPEST: usize = 300;
const MOST_STEPS: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Only the variables that Hiera may use, with secrets hidden in them.
    Variables,
    Classes,
}

/// What is doing the including.
#[derive(Clone)]
pub struct Origin {
    reason: Arc<str>,
    /// How many classes stand between the node and this code.
    depth: usize,
    is_conditional: bool,
    /// Whether it is the site's own code, whose gaps are worth a remark. Component modules are full of them.
    is_site: bool,
}

impl Origin {
    pub fn top(reason: impl Into<Arc<str>>) -> Self {
        Self { reason: reason.into(), depth: 0, is_conditional: false, is_site: true }
    }
}

pub struct Tracer<'a> {
    classifier: &'a Classifier,
    repo: &'a ControlRepo,
    pub goal: Goal,
    pub variables: Variables<'a>,
    /// The node's Hiera layers, until a variable changes.
    layers: LayerCache,
    frame: Frame,
    scopes: HashMap<Arc<str>, Rc<ClassScope>>,
    pub intent: Classification,
    /// For each class so far, whether something includes it without a condition.
    pub is_certain: HashMap<Arc<str>, bool>,
    /// The Hiera keys whose values were included.
    pub keys_read: HashSet<String>,
    depth: usize,
    steps: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(classifier: &'a Classifier, repo: &'a ControlRepo, variables: Variables<'a>, goal: Goal) -> Self {
        Self {
            classifier,
            repo,
            goal,
            variables,
            layers: LayerCache::default(),
            frame: Frame::top("".into(), Origin::top("")),
            scopes: HashMap::new(),
            intent: Classification::default(),
            is_certain: HashMap::new(),
            keys_read: HashSet::new(),
            depth: 0,
            steps: 0,
        }
    }

    /// The main manifests, and then the node's block.
    pub fn run_site(&mut self) -> Result<()> {
        let site = &self.repo.site;
        for (file, block) in &site.top {
            self.frame = Frame::top(file.clone(), Origin::top("top scope"));
            self.run(block)?;
        }
        match site.node_block(&self.variables.node.certname) {
            Some(block) => {
                self.frame = Frame::node(block.file.clone(), Origin::top(block.heading.clone()));
                self.run(&block.body)?;
            }
            None if site.has_node_blocks() && self.goal == Goal::Classes => {
                self.intent.remarks.notes.insert("no node block matches, so Puppet will not compile a catalog".into());
            }
            None => {}
        }
        Ok(())
    }

    /// For its effects alone.
    fn run(&mut self, block: &[Code]) -> Result<()> {
        for code in block {
            let has_effect = code.may_declare
                || match &code.expression {
                    Expression::Assign(..) | Expression::If(..) | Expression::Case(..) => true,
                    Expression::Call(call) => functions::is_jump(&call.function),
                    _ => false,
                };
            if has_effect {
                self.evaluate(code)?;
            }
        }
        Ok(())
    }

    /// The value of its last statement.
    fn block_value(&mut self, block: &[Code]) -> Result<Traced> {
        let Some((last, first)) = block.split_last() else { return Ok(Value::Null.into()) };
        self.run(first)?;
        self.evaluate(last)
    }

    fn evaluate(&mut self, code: &Code) -> Result<Traced> {
        self.steps += 1;
        if self.depth >= DEEPEST || self.steps > MOST_STEPS {
            self.intent.remarks.unknown.insert("the code is too long or too deep to be followed to its end".into());
            return Ok(Traced::unknown());
        }
        self.depth += 1;
        let traced = self.evaluate_expression(code);
        self.depth -= 1;
        traced
    }

    fn evaluate_expression(&mut self, code: &Code) -> Result<Traced> {
        match &code.expression {
            Expression::Literal(value) => Ok(value.clone().into()),
            Expression::Default | Expression::Pattern(_) | Expression::Type(_) => Ok(Traced::unknown()),
            Expression::Text(parts) => self.text(parts),
            Expression::Variable(name) => self.variable(name, &[]),
            Expression::List(items) => self.list(items),
            Expression::Hash(entries) => self.hash(entries),
            Expression::Index(whole, keys) => self.index(whole, keys),
            Expression::Not(operand) => self.negation(operand),
            Expression::Unfold(list) => self.evaluate(list),
            Expression::Binary(operator, left, right) => self.binary(operator, left, right),
            Expression::Assign(target, value) => self.assignment(target, value),
            Expression::Call(call) => self.call(call, code.line),
            Expression::If(branches, otherwise) => self.conditional(branches, otherwise),
            Expression::Case(subject, branches) => self.case(subject, branches),
            Expression::Resource(resource) if code.may_declare => self.resource(resource, code.line),
            Expression::Resource(_) => Ok(Traced::unknown()),
            Expression::Other(parts) => self.run(parts).map(|()| Traced::unknown()),
        }
    }

    /// With `*list` spread out.
    fn evaluate_all(&mut self, codes: &[Code]) -> Result<Vec<Traced>> {
        let mut values = Vec::new();
        for code in codes {
            let value = self.evaluate(code)?;
            match (&code.expression, value.guess()) {
                (Expression::Unfold(_), Some(Value::Array(items))) => {
                    values.extend(items.iter().map(|item| value.derive(item.clone())));
                }
                _ => values.push(value),
            }
        }
        Ok(values)
    }

    fn text(&mut self, parts: &[Code]) -> Result<Traced> {
        let join = |parts: &[&Value]| {
            // Puppet writes a list or a hash differently from Ruby.
            let is_plain = parts.iter().all(|part| !part.is_array() && !part.is_object());
            is_plain.then(|| parts.iter().map(|part| ruby_text(part)).collect::<String>().into())
        };
        Ok(Traced::combine(&self.evaluate_all(parts)?, join))
    }

    fn list(&mut self, items: &[Code]) -> Result<Traced> {
        Ok(Traced::combine(&self.evaluate_all(items)?, |items| Some(items.iter().copied().cloned().collect())))
    }

    fn hash(&mut self, entries: &[(Code, Code)]) -> Result<Traced> {
        let mut parts = Vec::new();
        for (key, value) in entries {
            parts.extend([self.evaluate(key)?, self.evaluate(value)?]);
        }
        let entry = |pair: &[&Value]| Some((pair[0].as_str()?.to_owned(), pair[1].clone()));
        Ok(Traced::combine(&parts, |parts| {
            parts.chunks(2).map(entry).collect::<Option<Map<_, _>>>().map(Value::Object)
        }))
    }

    /// A variable is read with all its keys at once, so that `$facts['a']` needs only that fact.
    fn index<'c>(&mut self, mut whole: &'c Code, mut keys: &'c [Code]) -> Result<Traced> {
        let mut path = Vec::new();
        loop {
            let [key] = keys else { return Ok(Traced::unknown()) };
            let Some(key) = self.evaluate(key)?.certain().cloned() else { return Ok(Traced::unknown()) };
            path.insert(0, key);
            match &whole.expression {
                Expression::Index(inner, inner_keys) => (whole, keys) = (inner, inner_keys),
                Expression::Variable(name) => return self.variable(name, &path),
                _ => return Ok(self.evaluate(whole)?.dig(&path)),
            }
        }
    }

    fn place(&self, line: usize) -> FileLocation {
        FileLocation { file: self.frame.file.clone(), line }
    }
}

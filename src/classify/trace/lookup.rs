//! `lookup`, the older `hiera` functions, and the parameters that a class gets from Hiera.

use std::rc::Rc;

use serde_json::Value;

use super::value::Traced;
use super::{Goal, Tracer};
use crate::classify::Merge;
use crate::classify::hiera::Resolver;
use crate::classify::manifest::syntax::{Call, Code, Expression, literal_text};
use crate::config::classify::Strategy;
use crate::problem::Result;

/// The arguments of a call, whichever of its forms it has.
#[derive(Default)]
struct Arguments<'c> {
    name: Option<&'c Code>,
    merge: Option<&'c Code>,
    default: Option<&'c Code>,
    /// It has one whose effect is not followed.
    has_others: bool,
}

impl<'c> Arguments<'c> {
    fn of_lookup(arguments: &'c [Code]) -> Self {
        let (name, options) = match arguments {
            [Code { expression: Expression::Hash(options), .. }] => (None, options),
            [name, Code { expression: Expression::Hash(options), .. }] => (Some(name), options),
            _ => {
                let is_type = |code: &Code| {
                    matches!(
                        code.expression,
                        Expression::Type(_) | Expression::Index(..) | Expression::Literal(Value::Null)
                    )
                };
                let has_others = arguments.get(1).is_some_and(|second| !is_type(second));
                return Self {
                    name: arguments.first(),
                    merge: arguments.get(2),
                    default: arguments.get(3),
                    has_others,
                };
            }
        };
        let mut found = Self { name, ..Self::default() };
        for (key, value) in options {
            match literal_text(key) {
                Some("name") => found.name = Some(value),
                Some("merge") => found.merge = Some(value),
                Some("default_value") => found.default = Some(value),
                Some("value_type") => {}
                _ => found.has_others = true,
            }
        }
        found
    }
}

impl Tracer<'_> {
    pub fn resolver(&self) -> Resolver<'_> {
        Resolver::with_layers(self.repo, &self.variables, self.layers.clone())
    }

    /// Whether the main manifests or one of the node's classes look the key up, even in a branch that it does not take.
    pub fn has_lookup_of(&self, key: &str) -> bool {
        let of_classes = self.scopes.values().flat_map(|scope| &scope.definition.keys);
        self.repo.site.keys.iter().chain(of_classes).any(|known| known == key)
    }

    pub(super) fn lookup_call(&mut self, call: &Call) -> Result<Traced> {
        let older = |strategy: Strategy| {
            let has_others = call.arguments.len() > 2;
            let name = call.arguments.first();
            (Arguments { name, merge: None, default: call.arguments.get(1), has_others }, Some(strategy.into()))
        };
        let (arguments, mut merge) = match call.function.as_str() {
            "hiera" => older(Strategy::First),
            "hiera_array" | "hiera_include" => older(Strategy::Unique),
            "hiera_hash" => older(Strategy::Hash),
            _ => (Arguments::of_lookup(&call.arguments), None),
        };
        let Some(name) = arguments.name.filter(|_| !arguments.has_others) else { return Ok(Traced::unknown()) };
        if let Some(written) = arguments.merge {
            merge = match self.evaluate(written)?.certain() {
                Some(Value::Null) => None,
                Some(written) if let Ok(merge) = Merge::parse(written) => Some(merge),
                _ => return Ok(Traced::unknown()),
            };
        }
        let name = self.evaluate(name)?;
        let Some(Value::String(key)) = name.certain() else { return Ok(Traced::unknown()) };
        let fallback = |tracer: &mut Self| match (arguments.default, &call.lambda) {
            (Some(default), _) => tracer.evaluate(default),
            (None, Some(lambda)) => tracer.apply(lambda, std::slice::from_ref(&name)),
            (None, None) => Ok(Traced::unknown()),
        };
        self.look_up(key, merge.as_ref(), |_| true, fallback)
    }

    /// `key` is `None` for a defined type.
    pub(super) fn parameter(&mut self, key: Option<String>, default: Option<&Code>) -> Result<Traced> {
        let fallback = |tracer: &mut Self| default.map_or(Ok(Traced::unknown()), |default| tracer.evaluate(default));
        match key {
            Some(key) => self.look_up(&key, None, |value| !value.is_null() || default.is_none(), fallback),
            None => fallback(self),
        }
    }

    fn look_up(
        &mut self,
        key: &str,
        merge: Option<&Merge>,
        is_usable: impl Fn(&Value) -> bool,
        fallback: impl FnOnce(&mut Self) -> Result<Traced>,
    ) -> Result<Traced> {
        let secrets = self.classifier.secrets.as_ref().filter(|_| self.goal == Goal::Variables);
        let answer = match self.resolver().lookup(key, merge, secrets) {
            Ok(answer) => answer,
            Err(problem) => return Ok(Traced::faulty(problem)),
        };
        let mut traced = match answer.value.clone().filter(is_usable) {
            Some(value) => value.into(),
            None => fallback(self)?,
        };
        traced.lookups.push(Rc::new(answer));
        Ok(traced)
    }
}

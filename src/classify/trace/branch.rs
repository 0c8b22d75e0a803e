//! `if`, `case` and selectors. Where a test cannot be decided, every branch that is left is followed.

use serde_json::Value;

use super::Tracer;
use super::operators::are_equal;
use super::value::Traced;
use crate::classify::manifest::syntax::{Block, Code, Expression};
use crate::problem::Result;

impl Tracer<'_> {
    pub(super) fn conditional(&mut self, branches: &[(Code, Block)], otherwise: &[Code]) -> Result<Traced> {
        let mut possible = Vec::new();
        for (test, block) in branches {
            match self.evaluate(test)?.truth() {
                Some(true) => return self.one_of(&possible, block),
                Some(false) => {}
                None => possible.push(&block[..]),
            }
        }
        self.one_of(&possible, otherwise)
    }

    pub(super) fn case(&mut self, subject: &Code, branches: &[(Vec<Code>, Block)]) -> Result<Traced> {
        let subject = self.evaluate(subject)?;
        let mut possible = Vec::new();
        let mut default: &[Code] = &[];
        for (options, block) in branches {
            let mut is_undecided = false;
            for option in options {
                match &option.expression {
                    Expression::Default => default = block,
                    _ => match self.fits(&subject, option)? {
                        Some(true) => return self.one_of(&possible, block),
                        Some(false) => {}
                        None => is_undecided = true,
                    },
                }
            }
            if is_undecided {
                possible.push(&block[..]);
            }
        }
        self.one_of(&possible, default)
    }

    /// `last` runs unless one of the `possible` does.
    fn one_of(&mut self, possible: &[&[Code]], last: &[Code]) -> Result<Traced> {
        if possible.is_empty() {
            return self.block_value(last);
        }
        self.undecided(|tracer| possible.iter().chain([&last]).try_for_each(|block| tracer.run(block)))?;
        Ok(Traced::unknown())
    }

    /// For code that may or may not run.
    pub(super) fn undecided<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.undecided += 1;
        let done = work(self);
        self.frame.undecided -= 1;
        done
    }

    /// Whether a `case` would take this option.
    fn fits(&mut self, subject: &Traced, option: &Code) -> Result<Option<bool>> {
        if let Expression::Pattern(_) | Expression::Type(_) = option.expression {
            return Ok(subject.certain().and_then(|subject| matches(subject, option)));
        }
        let options = self.evaluate_all(std::slice::from_ref(option))?;
        let fits = |option: &Traced| {
            // A list or a hash is matched part by part.
            let plain = option.certain().filter(|option| !option.is_array() && !option.is_object())?;
            Some(are_equal(subject.certain()?, plain))
        };
        Ok(options.iter().map(fits).collect::<Option<Vec<_>>>().map(|fits| fits.contains(&true)))
    }
}

/// `=~` with a pattern, or with a type that has no arguments.
pub fn matches(subject: &Value, option: &Code) -> Option<bool> {
    match &option.expression {
        Expression::Pattern(pattern) => subject.as_str().map_or(Some(false), |text| pattern.matches(text)),
        Expression::Type(name) => match name.as_str() {
            "Undef" => Some(subject.is_null()),
            "NotUndef" => Some(!subject.is_null()),
            "Boolean" => Some(subject.is_boolean()),
            "String" => Some(subject.is_string()),
            "Integer" => Some(subject.is_i64()),
            "Array" => Some(subject.is_array()),
            "Hash" => Some(subject.is_object()),
            _ => None,
        },
        _ => None,
    }
}

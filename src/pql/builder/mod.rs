//! A scope as rows of field, operator and value. Any scope converts to rows and back with its meaning kept.
//!
//! Start at [`FilterBuilder`]. `rule.rs` turns a row into a filter, and `recognise.rs` a filter into a row.

mod recognise;
mod rule;
mod values;

pub use rule::{FilterRule, Operator, RuleSubject};

use std::collections::HashMap;

use super::scope::complement;
use super::{Cutoff, Entity, Expr, HeldVersion, Naming, Scope, SyntaxError, Versioned};

/// What `role` and `status` mean at this site.
#[derive(Clone, Debug)]
pub struct SiteConventions {
    pub naming: Naming,
    pub cutoff: Cutoff,
    /// Those that have been fetched, for rows that compare versions.
    pub versions: HashMap<Versioned, Vec<HeldVersion>>,
}

impl SiteConventions {
    pub fn new(naming: Naming, cutoff: Cutoff) -> Self {
        Self { naming, cutoff, versions: HashMap::new() }
    }
}

/// Rows joined by `or` form a group, and a node must pass every group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FilterBuilder {
    pub rows: Vec<BuilderRow>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BuilderRow {
    /// Joined to the row above by `or`, not `and`.
    pub is_alternative: bool,
    /// Keeps exactly the nodes that the test drops, those without the fact included.
    pub is_negated: bool,
    pub test: BuilderTest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BuilderTest {
    Rule(FilterRule),
    /// What no rule can show.
    Raw(Scope),
}

impl FilterBuilder {
    pub fn of(scope: &Scope, site: &SiteConventions) -> Self {
        Self { rows: scope.parts().into_iter().flat_map(|part| recognise::rows(part, site)).collect() }
    }

    pub fn groups(&self) -> impl Iterator<Item = &[BuilderRow]> {
        self.rows.chunk_by(|_, next| next.is_alternative)
    }

    pub fn scope(&self, site: &SiteConventions) -> Result<Scope, SyntaxError> {
        self.groups().try_fold(Scope::default(), |scope, group| Ok(scope.and(group_scope(group, site)?)))
    }

    pub fn remove(&mut self, at: usize) {
        let removed = self.rows.remove(at);
        // The rest of its group must not join the group above.
        if let Some(next) = self.rows.get_mut(at) {
            next.is_alternative &= removed.is_alternative && at > 0;
        }
    }
}

fn group_scope(group: &[BuilderRow], site: &SiteConventions) -> Result<Scope, SyntaxError> {
    if let [BuilderRow { is_negated: false, test: BuilderTest::Raw(scope), .. }] = group {
        return Ok(scope.clone());
    }
    let filters = group.iter().map(|row| row.filter(site)).collect::<Result<Vec<_>, _>>()?;
    let words: Vec<String> = group.iter().zip(&filters).map(|(row, filter)| row.words(filter)).collect();
    let Some(filter) = Expr::any(filters) else { return Ok(Scope::default()) };
    let scope = Scope::of(filter, Some(site.cutoff))?;
    Ok(match &words[..] {
        _ if scope.to_string() == words.join(" or ") => scope,
        [only] => scope.labelled(only),
        _ => scope.labelled(format!("({})", words.join(" or "))),
    })
}

impl BuilderRow {
    pub fn new(test: BuilderTest) -> Self {
        Self { is_alternative: false, is_negated: false, test }
    }

    fn filter(&self, site: &SiteConventions) -> Result<Expr, SyntaxError> {
        let filter = match &self.test {
            BuilderTest::Rule(rule) => rule.filter(site)?,
            BuilderTest::Raw(scope) => scope.filter().unwrap_or_else(|| Expr::is_not_null("certname")),
        };
        // PuppetDB deletes `node_state = "any"` where it stands, which is wrong beside `or` or under `!`.
        let is_state = filter.field().is_some_and(|field| field.is("node_state"));
        let filter = if is_state { Expr::certname_in(Entity::Nodes, filter) } else { filter };
        Ok(if self.is_negated { complement(filter) } else { filter })
    }

    /// For the scope bar: the PQL itself where that is one plain test.
    fn words(&self, filter: &Expr) -> String {
        let not = if self.is_negated { "not " } else { "" };
        match (&self.test, filter) {
            (BuilderTest::Rule(rule), _) if rule.operator == Operator::BelowVersion => format!("{not}{rule}"),
            (_, Expr::Compare { .. } | Expr::InList { .. }) => filter.to_string(),
            (BuilderTest::Rule(rule), _) => format!("{not}{rule}"),
            (BuilderTest::Raw(scope), _) => format!("{not}({scope})"),
        }
    }
}

//! The command line's selectors, and what role, environment and class mean in PQL.

use super::facts::fact_reads_as;
use super::{Below, Cutoff, Scope};
use crate::model::Status;
use crate::pql::{Entity, Expr, Field, Path};
use crate::problem::{Problem, Result, UserOption};

/// The facts that a site keeps its roles and stages in, where the settings name them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Naming {
    /// By default `role`, or else `trusted.extensions.pp_role`.
    pub role_fact: Option<Path>,
    /// By default the environment is Puppet's.
    pub environment_fact: Option<Path>,
}

impl Naming {
    pub(in crate::pql) fn has_role(&self, role: &str) -> Expr {
        if let Some(path) = &self.role_fact {
            return fact_reads_as(path, role);
        }
        let fact = Path::keys(["role"]);
        let certified = Expr::equals(Field::dotted("trusted", Path::keys(["extensions", "pp_role"])), role);
        // Repeating the indexed test spares the subquery from opening every node's facts.
        let overridden = certified.clone().and(Expr::is_not_null(Field::fact(fact.clone())));
        fact_reads_as(&fact, role).or(certified.and(!Expr::certname_in(Entity::Inventory, overridden)))
    }

    pub(super) fn in_environment(&self, name: &str) -> Expr {
        match &self.environment_fact {
            Some(path) => fact_reads_as(path, name),
            None => Expr::equals("facts_environment", name),
        }
    }
}

/// A type or a class as Puppet stores it, however it was declared: `apache::vhost` is `Apache::Vhost`.
pub fn capitalised(name: &str) -> String {
    let part = |part: &str| {
        let (first, rest) = part.split_at(part.ceil_char_boundary(1));
        first.to_uppercase() + &rest.to_lowercase()
    };
    name.split("::").map(part).collect::<Vec<_>>().join("::")
}

pub(in crate::pql) fn has_class(name: &str) -> Expr {
    let title = capitalised(name.trim().trim_start_matches("::"));
    Expr::certname_in(Entity::Resources, Expr::equals("type", "Class").and(Expr::equals("title", title)))
}

/// Joined by "and".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selectors {
    pub query: Option<String>,
    /// This and `env` may have commas between alternatives.
    pub role: Option<String>,
    pub env: Option<String>,
    /// Alternatives.
    pub status: Vec<Status>,
    /// Each is `PATH=VALUE`.
    pub facts: Vec<String>,
    pub class: Option<String>,
    /// The name of a saved scope. Only a session can settle this and `below`, so [`scope`](Self::scope) leaves them out.
    pub saved: Option<String>,
    pub below: Vec<Below>,
}

impl Selectors {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn scope(&self, naming: &Naming, cutoff: Cutoff) -> Result<Scope> {
        let given = [
            (UserOption::Query, &self.query),
            (UserOption::Role, &self.role),
            (UserOption::Env, &self.env),
            (UserOption::Class, &self.class),
        ];
        // An unset shell variable must not select the whole fleet.
        if let Some((option, _)) =
            given.iter().find(|(_, text)| text.as_ref().is_some_and(|text| text.trim().is_empty()))
        {
            return Err(Problem::usage(format!("{option} is empty")).next("Give it a value, or leave it out."));
        }
        for (option, list) in [(UserOption::Role, &self.role), (UserOption::Env, &self.env)] {
            if list.iter().flat_map(|list| alternatives(list)).any(str::is_empty) {
                return Err(Problem::usage(format!("{option} has an empty value")).next("Put one between its commas."));
            }
        }
        let mut parts = Vec::new();
        parts.extend(self.query.as_deref().map(|text| Scope::read(text, Some(cutoff))).transpose()?);
        parts.extend(self.role.as_deref().map(|roles| any_of("role", roles, |role| naming.has_role(role))));
        parts.extend(self.env.as_deref().map(|names| any_of("env", names, |name| naming.in_environment(name))));
        let statuses = Expr::any(self.status.iter().map(|status| Expr::equals(super::STATUS, status.to_string())));
        parts.extend(statuses.map(|filter| Scope::of(filter, Some(cutoff))).transpose()?);
        for fact in &self.facts {
            parts.push(fact_selector(fact)?);
        }
        parts.extend(self.class.as_deref().map(Scope::class));
        Ok(parts.into_iter().fold(Scope::default(), Scope::and))
    }
}

/// The values of a selector that takes several.
pub fn alternatives(list: &str) -> impl Iterator<Item = &str> {
    let is_list = list.contains(',');
    list.split(',').map(move |value| if is_list { value.trim() } else { value })
}

fn any_of(what: &str, list: &str, test: impl Fn(&str) -> Expr) -> Scope {
    let scope = Expr::any(alternatives(list).map(test)).map(Scope::passing).unwrap_or_default();
    scope.labelled(format!("{what} {list}"))
}

fn fact_selector(text: &str) -> Result<Scope> {
    use UserOption::{Fact, Query};
    let outside_quotes = |at: &usize| text[..*at].matches('"').count().is_multiple_of(2);
    let equals = text.match_indices('=').map(|(at, _)| at).find(outside_quotes);
    let Some((path, value)) = equals.map(|at| (text[..at].trim_end(), &text[at + 1..])) else {
        return Err(
            Problem::usage(format!("{Fact} {text} has no value")).next(format!("Write it as {Fact} os.family=Debian."))
        );
    };
    if path.ends_with(['!', '<', '>', '~']) {
        return Err(Problem::usage(format!("{Fact} {text}: only = is known here"))
            .next(format!("For other tests use a filter, as in {Query} 'facts.os.family != \"Debian\"'.")));
    }
    let path = Path::parse(path).map_err(|problem| problem.within(Fact))?;
    let filter = fact_reads_as(&path, value);
    let either_type = matches!(filter, Expr::Or(_));
    let scope = Scope::of(filter, None)?;
    Ok(if either_type { scope.labelled(format!("{}={value}", Field::fact(path))) } else { scope })
}

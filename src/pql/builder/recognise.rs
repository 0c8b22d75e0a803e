//! From filters back to rows. A guess counts only if it makes the very same filter again, so no meaning can shift.

use strum::VariantArray;

use super::rule::ANY_CASE;
use super::{BuilderRow, BuilderTest, FilterRule, Operator, RuleSubject, SiteConventions};
use crate::pql::{Expr, Field, Literal, Op, Path, Scope};

/// A longer list is easier to read as its label than in a row.
const LONGEST_LIST: usize = 50;

/// How many terms of an `or` one role can become.
const ROLE_TERMS: usize = 3;

/// The rows of one group.
pub(super) fn rows(part: Scope, site: &SiteConventions) -> Vec<BuilderRow> {
    let Some(filter) = part.filter() else { return Vec::new() };
    if let Some(row) = row_for(&filter, site) {
        return vec![row];
    }
    if filter.mentions_node_state() {
        return vec![BuilderRow::new(BuilderTest::Raw(part))];
    }
    let terms = filter.into_disjuncts();
    let mut rest = &terms[..];
    let mut rows = Vec::new();
    while let Some(first) = rest.first().filter(|_| terms.len() <= LONGEST_LIST) {
        let same_field = rest.iter().take_while(|term| term.field() == first.field()).count();
        let lengths = (1..=ROLE_TERMS.max(same_field).min(rest.len())).rev();
        let mut found =
            lengths.filter_map(|length| Some((length, row_for(&Expr::any(rest[..length].to_vec())?, site)?)));
        let raw = || Some((1, BuilderRow::new(BuilderTest::Raw(Scope::of(first.clone(), Some(site.cutoff)).ok()?))));
        let Some((length, row)) = found.next().or_else(raw) else { break };
        rows.push(BuilderRow { is_alternative: !rows.is_empty(), ..row });
        rest = &rest[length..];
    }
    let shows_a_rule = rows.iter().any(|row| matches!(row.test, BuilderTest::Rule(_)));
    if rest.is_empty() && shows_a_rule { rows } else { vec![BuilderRow::new(BuilderTest::Raw(part))] }
}

fn row_for(filter: &Expr, site: &SiteConventions) -> Option<BuilderRow> {
    let mut found = Found::default();
    found.gather(filter);
    let subjects = [RuleSubject::Role, RuleSubject::Class].into_iter().chain(found.subjects());
    let rules: Vec<FilterRule> = subjects.flat_map(|subject| found.rules(subject)).collect();
    let rows = [false, true].into_iter().flat_map(|is_negated| {
        rules.iter().map(move |rule| BuilderRow {
            is_alternative: false,
            is_negated,
            test: BuilderTest::Rule(rule.clone()),
        })
    });
    // A site's role fact reads better as the fact that it is.
    let is_own_fact =
        |row: &BuilderRow| !matches!(&row.test, BuilderTest::Rule(FilterRule { subject: RuleSubject::Role, .. }));
    let mut same: Vec<BuilderRow> = rows.filter(|row| row.filter(site).as_ref() == Ok(filter)).collect();
    let best = same.iter().position(is_own_fact).unwrap_or(0);
    (best < same.len()).then(|| same.swap_remove(best))
}

/// The fields and values that a filter mentions.
#[derive(Default)]
struct Found {
    first_field: Option<Field>,
    values: Vec<Literal>,
}

impl Found {
    fn gather(&mut self, filter: &Expr) {
        if self.values.len() > LONGEST_LIST {
            return;
        }
        match filter {
            Expr::And(terms) | Expr::Or(terms) => terms.iter().for_each(|term| self.gather(term)),
            Expr::Not(term) => self.gather(term),
            Expr::InQuery { query, .. } => query.filter.iter().for_each(|inner| self.gather(inner)),
            Expr::Compare { field, op: Op::Eq, value: Literal::String(name), .. } if field.is("name") => {
                self.first_field.get_or_insert_with(|| Field::fact(Path::keys([name])));
            }
            Expr::Compare { field, .. } if field.is("type") => {}
            Expr::Compare { field, value, .. } => self.note(field, std::slice::from_ref(value)),
            Expr::InList { field, values, .. } => self.note(field, values),
            Expr::IsNull { field, .. } => self.note(field, &[]),
            Expr::Related(_) => {}
        }
    }

    fn note(&mut self, field: &Field, values: &[Literal]) {
        self.first_field.get_or_insert_with(|| field.clone());
        for value in values.iter().take(LONGEST_LIST + 1) {
            if !self.values.contains(value) {
                self.values.push(value.clone());
            }
        }
    }

    fn subjects(&self) -> Option<RuleSubject> {
        self.first_field.as_ref().and_then(RuleSubject::of_field)
    }

    fn rules(&self, subject: RuleSubject) -> Vec<FilterRule> {
        let rule = |&operator: &Operator| {
            let values = match (&subject, operator, &self.values[..]) {
                (_, _, values) if values.len() > LONGEST_LIST => return None,
                (_, Operator::Missing | Operator::Present, _) => Vec::new(),
                (RuleSubject::Role, ..) => {
                    self.values.iter().filter(|value| value.as_str().is_some()).cloned().collect()
                }
                (_, Operator::Contains, [Literal::String(pattern)]) => vec![unescape(pattern.strip_prefix(ANY_CASE)?)],
                _ => self.values.clone(),
            };
            (values.len() <= 1 || operator == Operator::OneOf).then(|| FilterRule {
                subject: subject.clone(),
                operator,
                values,
            })
        };
        // `~ ""` reads better as "is present" than as a pattern.
        let mut operators = Operator::VARIANTS.to_vec();
        operators.retain(|&operator| operator != Operator::BelowVersion);
        operators.sort_by_key(|operator| operator.takes_value());
        operators.iter().filter_map(rule).collect()
    }
}

fn unescape(pattern: &str) -> Literal {
    let mut letters = pattern.chars();
    let unescaped =
        std::iter::from_fn(|| letters.next().and_then(|c| if c == '\\' { letters.next() } else { Some(c) }));
    Literal::String(unescaped.collect())
}

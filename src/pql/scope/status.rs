//! The `status` of a node filter, in PuppetDB's own fields. It must agree with [`crate::model::Node::status`].

use jiff::{SignedDuration, Timestamp};
use strum::VariantArray;

use crate::model::Status;
use crate::pql::error::did_you_mean;
use crate::pql::{Entity, Expr, Literal, Op, SyntaxError};

pub const FIELD: &str = "status";

/// How old a report may be before its node is unreported, and by which clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cutoff {
    frozen_at: Option<Timestamp>,
    unreported_after: SignedDuration,
}

impl Cutoff {
    /// Reads the clock anew for each query.
    pub fn live(unreported_after: SignedDuration) -> Self {
        Self { frozen_at: None, unreported_after }
    }

    /// For a source whose clock stands still.
    pub fn at(now: Timestamp, unreported_after: SignedDuration) -> Self {
        Self { frozen_at: Some(now), unreported_after }
    }

    pub fn now(self) -> Timestamp {
        self.frozen_at.unwrap_or_else(Timestamp::now)
    }

    /// Rounded up, since the literal keeps only milliseconds.
    fn oldest_report(self) -> Timestamp {
        let reach = self.unreported_after.saturating_sub(SignedDuration::from_nanos(999_999));
        self.now().checked_sub(reach).unwrap_or(Timestamp::UNIX_EPOCH).max(Timestamp::UNIX_EPOCH)
    }
}

/// Looks past `and`, `or` and `!`, but not into subqueries, where `status` is a field of reports or events.
pub(super) fn is_tested(filter: &Expr) -> bool {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().any(is_tested),
        Expr::Not(term) => is_tested(term),
        _ => filter.field().is_some_and(|field| field.is(FIELD)),
    }
}

pub(super) fn check(test: &Expr) -> Result<(), SyntaxError> {
    statuses(test).map(drop)
}

/// The statuses that pass one test of `status`.
fn statuses(test: &Expr) -> Result<Vec<Status>, SyntaxError> {
    let (values, span, wanted) = match test {
        Expr::Compare { op: op @ (Op::Eq | Op::Ne), value, span, .. } => {
            (std::slice::from_ref(value), *span, *op == Op::Eq)
        }
        Expr::InList { values, span, .. } => (&values[..], *span, true),
        _ => {
            let span = test.field().map(|field| field.span).unwrap_or_default();
            return Err(SyntaxError::new(span, "`status` takes =, != or `in`").instead("Write status = \"failed\"."));
        }
    };
    let named = |value: &Literal| {
        let text = value.as_str().unwrap_or_default();
        text.parse::<Status>().map_err(|_| {
            SyntaxError::new(span, format!("{value} is not a status"))
                .advise(did_you_mean(text, Status::VARIANTS.iter().map(<&str>::from)))
        })
    };
    let named = values.iter().map(named).collect::<Result<Vec<_>, _>>()?;
    Ok(Status::VARIANTS.iter().copied().filter(|status| named.contains(status) == wanted).collect())
}

/// Rewrites each test of `status` in a checked filter.
pub(super) fn expand(filter: Expr, cutoff: Option<Cutoff>) -> Expr {
    match cutoff {
        Some(cutoff) => rewrite(filter, cutoff.oldest_report(), false),
        None => filter,
    }
}

fn rewrite(filter: Expr, oldest: Timestamp, negated: bool) -> Expr {
    let each = |terms: Vec<Expr>| terms.into_iter().map(move |term| rewrite(term, oldest, negated));
    match filter {
        Expr::And(terms) => Expr::And(each(terms).flat_map(Expr::into_conjuncts).collect()),
        Expr::Or(terms) => Expr::Or(each(terms).flat_map(Expr::into_disjuncts).collect()),
        Expr::Not(term) => !rewrite(*term, oldest, true),
        test if is_tested(&test) => {
            let passing = statuses(&test).unwrap_or_default().into_iter().map(|status| has(status, oldest));
            let any = Expr::any(passing).unwrap_or_else(|| Expr::is_null("certname"));
            // A null field makes the test unknown, and so its negation too. A subquery makes it false.
            if negated { Expr::certname_in(Entity::Nodes, any) } else { any }
        }
        other => other,
    }
}

fn has(status: Status, oldest: Timestamp) -> Expr {
    const ENDED: &str = "latest_report_status";
    const NOOP: &str = "latest_report_noop";
    const PENDING: &str = "latest_report_noop_pending";
    let reported = Expr::compare("report_timestamp", Op::Ge, oldest);
    let not_ended = |ways: &[&str]| Expr::is_null(ENDED).or(!Expr::one_of(ENDED, ways.iter().copied()));
    let unset = |flag: &'static str| Expr::is_null(flag).or(Expr::equals(flag, false));
    let nothing_pending = unset(NOOP).or(unset(PENDING));
    match status {
        Status::Unreported => Expr::is_null("report_timestamp").or(Expr::compare("report_timestamp", Op::Lt, oldest)),
        Status::Failed => reported.and(Expr::equals(ENDED, "failed")),
        Status::Noop => {
            reported.and(Expr::equals(NOOP, true)).and(Expr::equals(PENDING, true)).and(not_ended(&["failed"]))
        }
        Status::Changed => reported.and(Expr::equals(ENDED, "changed")).and(nothing_pending),
        Status::Unchanged => reported.and(not_ended(&["failed", "changed"])).and(nothing_pending),
    }
}

//! Rewrites a query so that PostgreSQL does not read the whole history of reports to answer it.
//!
//! Each rewrite keeps the query's rows as they are. `tests/site/reading.rs` counts what the server then reads.

use crate::pql::{Delivery, Entity, Expr, Op, Query};
use crate::source::queries::latest;

/// The fields of `nodes` that come from the latest report, besides those named `latest_report_…`.
const FROM_THE_REPORT: [&str; 3] = ["report_timestamp", "report_environment", "cached_catalog_status"];

pub(super) fn steered(query: &Query) -> Query {
    let mut query = query.clone();
    if query.delivery != Delivery::Verbatim {
        start_from_the_nodes(&mut query);
        start_from_the_latest(&mut query);
    }
    query
}

/// A test of a node's latest report lets the planner start from every report that passes it, of any age. One that
/// also depends on the node can only be made once each node has been joined to its one report.
fn start_from_the_nodes(query: &mut Query) {
    let Some(mut filter) = query.filter.take() else { return };
    for_each_subquery(&mut filter, &mut start_from_the_nodes);
    if query.entity != Entity::Nodes {
        query.filter = Some(filter);
        return;
    }
    let (of_report, others): (Vec<Expr>, Vec<Expr>) =
        filter.into_conjuncts().into_iter().partition(|test| any_part(test, &tests_the_report));
    query.filter = Expr::all(others.into_iter().chain(after_joining("certname", of_report)));
}

/// A test of the node lets the planner start from all that node's reports, which is right only for a history, or for
/// one node. The test with which PuppetDB hides inactive nodes misleads it likewise on the way from events to reports.
fn start_from_the_latest(query: &mut Query) {
    let own_field = match query.entity {
        Entity::Reports => "hash",
        Entity::Events => "status",
        _ => return,
    };
    let hides_inactive = !query.filter.as_ref().is_some_and(Expr::mentions_node_state);
    let tests = query.filter.take().map(Expr::into_conjuncts).unwrap_or_default();
    let names_one_node = |test: &Expr| matches!(test, Expr::Compare { op: Op::Eq, .. }) && tests_the_node(test);
    let is_steered = tests.contains(&latest()) && !tests.iter().any(names_one_node);
    let (mut of_node, others): (Vec<Expr>, Vec<Expr>) =
        tests.into_iter().partition(|test| is_steered && any_part(test, &tests_the_node));
    if hides_inactive && query.entity == Entity::Events {
        of_node.push(Expr::equals("node_state", "active"));
    }
    query.filter = Expr::all(others.into_iter().chain(after_joining(own_field, of_node)));
}

/// The tests, or else one on `field` that never passes. No index serves that, and it waits for `field`'s table.
fn after_joining(field: &'static str, tests: Vec<Expr>) -> Option<Expr> {
    Some(Expr::all(tests)?.or(Expr::compare(field, Op::NotMatches, "")))
}

fn any_part(filter: &Expr, passes: &impl Fn(&Expr) -> bool) -> bool {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().any(|term| any_part(term, passes)),
        Expr::Not(term) => any_part(term, passes),
        _ => passes(filter),
    }
}

fn tests_the_report(test: &Expr) -> bool {
    test.field()
        .is_some_and(|field| field.name.starts_with("latest_report_") || FROM_THE_REPORT.contains(&&*field.name))
}

fn tests_the_node(test: &Expr) -> bool {
    match test {
        Expr::InQuery { fields, .. } => fields.iter().any(|field| field.is("certname")),
        _ => test.field().is_some_and(|field| field.is("certname")),
    }
}

fn for_each_subquery(filter: &mut Expr, change: &mut impl FnMut(&mut Query)) {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => {
            for term in terms {
                for_each_subquery(term, change);
            }
        }
        Expr::Not(term) => for_each_subquery(term, change),
        Expr::InQuery { query, .. } | Expr::Related(query) => change(query),
        Expr::Compare { .. } | Expr::IsNull { .. } | Expr::InList { .. } => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pql::parse;

    fn sent(text: &str) -> String {
        steered(&parse(text).unwrap()).to_string()
    }

    #[test]
    fn tests_of_the_latest_report_wait_for_the_join_in_subqueries_too() {
        assert_eq!(
            sent(r#"facts { !certname in nodes[certname] { latest_report_noop = true and expired is null } }"#),
            parse(
                r#"facts { !certname in nodes[certname] {
                    expired is null and (latest_report_noop = true or certname !~ "") } }"#
            )
            .unwrap()
            .to_string()
        );
    }

    #[test]
    fn tests_of_the_node_wait_for_the_latest_runs_unless_a_history_is_wanted() {
        assert_eq!(
            sent(r#"reports { latest_report? = true and certname ~ "a" }"#),
            r#"reports { latest_report? = true and (certname ~ "a" or hash !~ "") }"#
        );
        assert_eq!(
            sent(r#"events { certname ~ "a" }"#),
            r#"events { certname ~ "a" and (node_state = "active" or status !~ "") }"#
        );
    }

    #[test]
    fn other_queries_and_the_users_own_go_as_they_are() {
        for text in [r#"nodes { facts_environment = "a" }"#, r#"reports { cached_catalog_status = "on_failure" }"#] {
            assert_eq!(sent(text), text);
        }
        let own = parse("nodes { latest_report_noop = true }").unwrap().sent(Delivery::Verbatim);
        assert_eq!(steered(&own), own);
    }
}

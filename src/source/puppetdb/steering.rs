//! Rewrites a query so that PostgreSQL does not read the whole history of reports to answer it.
//!
//! Each rewrite keeps the query's rows as they are. `tests/site/reading.rs` counts what the server then reads.

use crate::pql::{Delivery, Entity, Expr, Op, Query};

/// The fields of `nodes` that come from the latest report, besides those named `latest_report_…`.
const FROM_THE_REPORT: [&str; 3] = ["report_timestamp", "report_environment", "cached_catalog_status"];

pub(super) fn steered(query: &Query) -> Query {
    let mut query = query.clone();
    if query.delivery != Delivery::Verbatim {
        start_from_the_nodes(&mut query);
        query = hide_inactive_nodes_by_a_join(query);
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
    let (of_report, others): (Vec<Expr>, Vec<Expr>) = filter.into_conjuncts().into_iter().partition(tests_the_report);
    let never = Expr::compare("certname", Op::NotMatches, "");
    query.filter = Expr::all(others.into_iter().chain(Expr::all(of_report).map(|test| test.or(never))));
}

fn tests_the_report(filter: &Expr) -> bool {
    match filter {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().any(tests_the_report),
        Expr::Not(term) => tests_the_report(term),
        _ => filter
            .field()
            .is_some_and(|field| field.name.starts_with("latest_report_") || FROM_THE_REPORT.contains(&&*field.name)),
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

/// PuppetDB hides inactive nodes with a subquery, whose cost the planner counts again for each look-up of an event's
/// report. Reading every report then seems cheaper.
fn hide_inactive_nodes_by_a_join(query: Query) -> Query {
    if query.entity != Entity::Events || query.filter.as_ref().is_some_and(Expr::mentions_node_state) {
        return query;
    }
    let is_active = Expr::is_null("deactivated").and(Expr::is_null("expired"));
    query.and(Expr::equals("node_state", "any")).and(Expr::certname_in(Entity::Nodes, is_active))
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
    fn other_queries_and_the_users_own_go_as_they_are() {
        for text in [r#"nodes { facts_environment = "a" }"#, r#"reports { cached_catalog_status = "on_failure" }"#] {
            assert_eq!(sent(text), text);
        }
        let own = parse("nodes { latest_report_noop = true }").unwrap().sent(Delivery::Verbatim);
        assert_eq!(steered(&own), own);
    }
}

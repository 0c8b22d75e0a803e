use pupdeck::model::Status;
use pupdeck::pql::{Cutoff, Path, Scope, Selectors};
use serde_json::json;

use super::generated::site;

fn narrowed(scope: &str, query: &str) -> String {
    Scope::parse(scope).unwrap().query(query).unwrap().to_string()
}

#[test]
fn every_node_costs_nothing() {
    for everything in ["", " ", "nodes {}", "nodes[certname] { order by certname }"] {
        assert_eq!(narrowed(everything, "events[count()] {}"), "events[count()] {}");
    }
}

#[test]
fn each_part_is_tested_where_it_is_cheapest() {
    let scope = r#"facts.a = 1 and certname ~ "x" and facts_environment = "p" and facts.b = 2"#;
    let facts = "facts.a = 1 and facts.b = 2";
    let environment = r#"facts_environment = "p""#;
    assert_eq!(
        narrowed(scope, "inventory {}"),
        format!(r#"inventory {{ certname ~ "x" and {facts} and certname in nodes[certname] {{ {environment} }} }}"#)
    );
    assert_eq!(
        narrowed(scope, "nodes { limit 1 }"),
        format!(
            r#"nodes {{ certname ~ "x" and certname in inventory[certname] {{ {facts} }} and {environment} limit 1 }}"#
        )
    );
    assert_eq!(narrowed(scope, "environments {}"), "environments {}");
}

#[test]
fn an_or_in_the_query_cannot_escape_the_scope() {
    assert_eq!(
        narrowed(r#"certname = "a""#, "resources { line = 1 or line = 2 }"),
        r#"resources { (line = 1 or line = 2) and certname = "a" }"#
    );
}

#[test]
fn a_scope_never_brings_back_inactive_nodes() {
    let scope = r#"reports { node_state = "any" }"#;
    assert!(narrowed(scope, "nodes {}").ends_with(r#"} and node_state = "active" }"#));
    assert!(!narrowed(scope, r#"nodes { node_state = "inactive" }"#).contains("\"active\""));
}

#[test]
fn only_a_short_list_of_names_counts_as_named() {
    let names_two = |filter| Scope::parse(filter).unwrap().names_at_most(2);
    assert!(names_two(r#"certname = "a""#) && names_two(r#"certname in ["a", "b"]"#));
    for filter in ["", r#"certname in ["a", "b", "c"]"#, r#"certname ~ "a""#, r#"facts.role = "a""#] {
        assert!(!names_two(filter), "{filter}");
    }
}

#[test]
fn a_query_must_name_nodes() {
    for text in ["nodes[count()] {}", "environments {}", "facts[value] {}"] {
        assert!(Scope::parse(text).unwrap_err().cause.contains("no certname"), "{text}");
    }
    let advice = Scope::parse("kernel = \"Linux\"").unwrap_err().next_step;
    assert_eq!(advice.as_deref(), Some("For a fact, write facts.kernel."));
}

#[test]
fn a_live_status_follows_the_clock() {
    let scope = Scope::status(Status::Failed, Cutoff::live(jiff::SignedDuration::from_hours(2)));
    let first = scope.certnames();
    std::thread::sleep(std::time::Duration::from_millis(3));
    assert_ne!(scope.certnames(), first);
}

#[test]
fn the_scope_bar_stays_short() {
    let scope = Scope::of_names(["a", "b", "c"])
        .and(Scope::class("Profile::DB"))
        .and(Scope::fact(&Path::keys(["os"]), &json!({"name": "x"})).unwrap())
        .and(Scope::parse("facts.a = 1 or facts.a = 2").unwrap())
        .and(Scope::class("profile::db"));
    let shown = r#"3 chosen nodes and class profile::db and facts.os = {"name":"x"} and (facts.a = 1 or facts.a = 2)"#;
    assert_eq!(scope.to_string(), shown);
}

#[test]
fn fact_selectors_match_either_type() {
    let scope = |fact: &str| {
        Selectors { facts: vec![fact.into()], ..Selectors::default() }.scope(&site().naming, site().cutoff)
    };
    let filter = |fact: &str| scope(fact).unwrap().filter().unwrap().to_string();
    assert_eq!(filter("k=8"), r#"facts.k = "8" or facts.k = 8"#);
    assert_eq!(filter("facts.k=true"), r#"facts.k = "true" or facts.k = true"#);
    assert_eq!(filter("k=007"), r#"facts.k = "007""#);
    assert_eq!(filter(r#""a=b".c=d=e"#), r#"facts."a=b".c = "d=e""#);
    assert!(scope("k").unwrap_err().cause.contains("has no value"));
    assert!(scope("k!=1").unwrap_err().cause.contains("only = is known"));
}

#[test]
fn an_empty_selector_does_not_select_the_fleet() {
    let selectors = Selectors { query: Some(String::new()), ..Selectors::default() };
    let cause = selectors.scope(&site().naming, site().cutoff).unwrap_err().cause;
    assert_eq!(cause.trim_start_matches('-'), "query is empty");
}

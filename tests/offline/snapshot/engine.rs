//! What needs no PuppetDB to compare with. The engine's answers are checked in `tests/servers/snapshot`.

use std::time::Duration;

use pupdeck::demo::Demo;
use pupdeck::pql::{self, Expr, Query};
use pupdeck::problem::{Problem, ProblemKind};
use pupdeck::source::Source;
use serde_json::Value;

#[tokio::test]
async fn what_cannot_be_answered_is_refused_by_name() {
    let demo: &dyn Source = &*Demo::start(3).unwrap();
    for (query, name) in [
        (r#"reports[to_string(end_time, "IW")] {}"#, r#"the to_string format "IW""#),
        (r#"reports[to_string(end_time, "DDD")] {}"#, r#"the to_string format "DDD""#),
        ("nodes { certname ~ '(?x) w e b' }", "(?x"),
        ("nodes { certname ~ '[[.w.]]' }", "a collating element"),
        ("facts[sum(value)] { name = 'role' }", "not a number"),
        ("inventory { facts.match(\"absent.*\").size = 1 }", "matches no known fact path"),
    ] {
        let problem = demo.rows::<Value>(&pql::parse(query).unwrap()).await.unwrap_err();
        assert!(problem.kind == ProblemKind::Usage && problem.cause.contains(name), "{query}: {problem}");
    }
}

#[tokio::test]
async fn text_in_a_query_stays_text() {
    let demo: &dyn Source = &*Demo::start(3).unwrap();
    for text in ["' or 1=1 --", "\"]", "a\\", "$.os", "?1", "\0"] {
        let key = pql::Field::fact(pql::Path::keys(["os", text]));
        for test in [Expr::equals("certname", text), Expr::one_of("certname", [text, "b"]), Expr::equals(key, 1)] {
            let query = Query::of(pql::Entity::Inventory).select([pql::SelectedColumn::count()]).and(test);
            if pql::check(&query).is_ok() {
                assert_eq!(demo.count(&query).await, Ok(0), "{query}");
            }
        }
    }
}

#[tokio::test]
async fn abandoned_queries_give_their_readers_back() {
    let demo: &dyn Source = &*Demo::start(40).unwrap();
    let long = pql::parse("reports {}").unwrap();
    let short = pql::parse("nodes[count()] {}").unwrap();
    let silent = pql::parse("fact_contents[count()] { value ~ 'absent' }").unwrap();
    for _ in 0..10 {
        let refused = demo.stream(&long, &mut |_| Err(Problem::failed("enough"))).await;
        assert_eq!(refused.unwrap_err().cause, "enough");
        let _ = tokio::time::timeout(Duration::from_millis(1), demo.count(&silent)).await;
        assert_eq!(demo.count(&short).await, Ok(39));
    }
}

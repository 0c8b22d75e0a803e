use pupdeck::pql::{self, Entity, Expr, Lookup, SyntaxClass};
use pupdeck::source::snapshot::Snapshot;
use pupdeck::source::suggest::FactPaths;
use serde_json::{Value, json};

use crate::support::home::Home;

/// `|` marks the cursor.
fn at(marked: &str) -> pql::Completion {
    pql::complete(&marked.replace('|', ""), marked.find('|').unwrap())
}

#[test]
fn the_place_decides_the_words() {
    let places = [
        ("inv|", "inventory", "certname"),
        ("reports[certname, |", "logs", "latest_report?"),
        ("reports[certname] { noop = true and |", "latest_report?", "logs"),
        ("reports { noop |", "is not null", "and "),
        ("reports { noop = |", "true", "noop"),
        ("reports { noop = true |", "order by ", "true"),
        ("reports { order by |", "end_time", "latest_report?"),
        ("nodes { certname in |", "events", "environments"),
        ("nodes { certname in events[certname] { | } }", "resource_title", "expired"),
        ("nodes { events { line = 1 } and | }", "expired", "resource_title"),
    ];
    for (marked, offered, withheld) in places {
        let words: Vec<String> = at(marked).words.into_iter().map(|word| word.text).collect();
        assert!(words.contains(&offered.into()) && !words.contains(&withheld.into()), "{marked}: {words:?}");
    }
}

#[test]
fn paths_and_values_come_from_the_source() {
    let path = at("inventory { facts.os.|nam = 1 }");
    assert_eq!((path.typed.as_str(), path.replace, path.lookup), ("facts.os.", 12..24, Some(Lookup::FactPaths)));

    let value = at(r#"resources { type = "Class" and title in ["A", "Pro| }"#);
    let within = Some(Box::new(Expr::equals("type", "Class")));
    assert_eq!(value.lookup, Some(Lookup::Values { entity: Entity::Resources, field: "title".into(), within }));
    assert_eq!((value.typed.as_str(), value.replace), ("\"Pro", 46..50));
}

#[tokio::test]
async fn the_closest_of_ninety_thousand_paths_come_first() {
    let mounts: Value = (0..90_000).map(|number| (format!("/run/major.{number}"), json!({"size": "1"}))).collect();
    let facts = json!({"mountpoints": mounts, "os": {"release": {"Major": "12"}}, "kernelmajversion": "6", "cpus": ["a"], "a\".": ""});
    let home = Home::new();
    let paths = FactPaths::all(&Snapshot::open(&super::snapshot_of_facts(&home, facts)).unwrap()).await.unwrap();
    let best = |typed: &str, most| {
        paths.matching(typed, most).iter().map(|path| format!("{} {}", path.text, path.kind)).collect::<Vec<_>>()
    };
    assert_eq!(best("MAJOR", 1), ["facts.os.release.Major string"]);
    assert_eq!(best("os maj", 9), ["facts.os.release.Major string"]);
    assert_eq!(best("facts.", 3), ["facts.cpus list", "facts.kernelmajversion string", "facts.mountpoints map"]);
    assert_eq!(best("89999 size", 9), ["facts.mountpoints.\"/run/major.89999\".size string"]);
}

#[tokio::test]
async fn the_insides_of_a_huge_fact_wait_until_asked_for_and_are_bounded() {
    let home = Home::new();
    let facts = json!({"many": vec![0; 100_010], "zone": "a"});
    let snapshot = Snapshot::open(&super::snapshot_of_facts(&home, facts)).unwrap();
    let usual = FactPaths::usual(&snapshot).await.unwrap();
    assert_eq!((usual.matching("", usize::MAX).len(), usual.lacks("many[")), (2, true));
    let all = FactPaths::all(&snapshot).await.unwrap();
    assert_eq!((all.matching("many[", usize::MAX).len(), all.kind_of("facts.zone")), (100_000, Some("string")));
}

#[test]
fn unfinished_text_is_coloured_and_can_be_closed() {
    let parts: Vec<SyntaxClass> = pql::highlight("facts[count()] { facts.a in [1, \"x").map(|(_, part)| part).collect();
    let words: Vec<SyntaxClass> = parts.into_iter().filter(|part| *part != SyntaxClass::Punctuation).collect();
    assert_eq!(
        words,
        [
            SyntaxClass::Entity,
            SyntaxClass::Keyword,
            SyntaxClass::Field,
            SyntaxClass::Keyword,
            SyntaxClass::Number,
            SyntaxClass::String
        ]
    );
    assert_eq!(pql::closers("nodes[a] { (a = \"{\" or b in [1"), " ] ) }");
}

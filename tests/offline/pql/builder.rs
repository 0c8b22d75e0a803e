use pupdeck::pql::builder::{BuilderRow, BuilderTest, FilterBuilder, FilterRule, Operator, RuleSubject};
use pupdeck::pql::{self, Literal, Scope};

use super::generated::{self, site};

fn rows(scope: &Scope) -> Vec<String> {
    let words = |row: &BuilderRow| {
        let or = if row.is_alternative { "or " } else { "" };
        let not = if row.is_negated { "not " } else { "" };
        match &row.test {
            BuilderTest::Rule(rule) => format!("{or}{not}{rule}"),
            BuilderTest::Raw(scope) => format!("{or}{not}raw {scope}"),
        }
    };
    FilterBuilder::of(scope, &site()).rows.iter().map(words).collect()
}

#[test]
fn text_becomes_rows_and_the_rest_stays_raw() {
    let text = r#"(facts.a = 8 or status = "failed" or facts.b !~ "x") and !(facts.c = "8") and events { line = 1 }
        and (facts.d = 1 or facts.d = true) and certname ~ "(?i)a\\.b""#;
    let expected = [
        "facts.a is 8",
        "or status is failed",
        r#"or raw facts.b !~ "x""#,
        r#"not facts.c is "8""#,
        "raw events { line = 1 }",
        "facts.d is one of 1, true",
        "certname contains a.b",
    ];
    assert_eq!(rows(&Scope::read(text, Some(site().cutoff)).unwrap()), expected);
}

#[test]
fn scopes_from_other_screens_become_rows_or_keep_their_words() {
    let scope = Scope::role("web", &site().naming)
        .and(Scope::class("profile::db"))
        .and(Scope::fact_missing(&pql::Path::keys(["serial"])))
        .and(Scope::parse("events { line = 1 }").unwrap().labelled("cause: disk full"));
    assert_eq!(
        rows(&scope),
        ["role is web", "class is Profile::Db", "facts.serial is missing", "raw cause: disk full"]
    );
}

#[test]
fn typed_values_keep_their_types_apart() {
    let values = |field: &str, text: &str| {
        FilterRule::typed(RuleSubject::parse(field).unwrap(), Operator::OneOf, text, &site()).unwrap().values
    };
    let expected: [Literal; 7] =
        [8.into(), "8".into(), true.into(), "8.10".into(), "007".into(), "a, b".into(), "web".into()];
    assert_eq!(values("k", r#"8, "8", true, 8.10, 007, "a, b", web, "#), expected);
    assert_eq!(values("certname", "8"), ["8".into()]);
}

#[test]
fn deleting_a_groups_first_row_keeps_the_group_apart() {
    let scope = Scope::parse("facts.a = 1 and (facts.b = 2 or facts.c = 3)").unwrap();
    let mut builder = FilterBuilder::of(&scope, &site());
    builder.remove(1);
    assert_eq!(builder.scope(&site()).unwrap().to_string(), "facts.a = 1 and facts.c = 3");
}

#[test]
fn any_rows_survive_the_trip_through_text() {
    let mut rng = fastrand::Rng::with_seed(3);
    let site = site();
    for _ in 0..500 {
        let builder = generated::builder(&mut rng, &site);
        let filter = builder.scope(&site).unwrap().filter().unwrap();
        let read = Scope::read(&filter.to_string(), Some(site.cutoff)).unwrap();
        assert_eq!(FilterBuilder::of(&read, &site).scope(&site).unwrap().filter(), Some(filter));
        pql::parse_checked(&read.certnames().to_string()).unwrap();
        for row in &builder.rows {
            if let BuilderTest::Rule(rule) = &row.test {
                assert_eq!(
                    FilterRule::typed(rule.subject.clone(), rule.operator, &rule.values_text(), &site).as_ref(),
                    Ok(rule)
                );
            }
        }
    }
}

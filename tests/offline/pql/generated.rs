//! The cases and the seeded filters that the tests with and without a server share.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use pupdeck::pql::builder::{BuilderRow, BuilderTest, FilterBuilder, FilterRule, RuleSubject, SiteConventions};
use pupdeck::pql::{Cutoff, Naming, Scope};

#[derive(serde::Deserialize)]
pub struct Cases {
    pub accepted: Vec<String>,
    pub refused: Vec<[String; 3]>,
}

pub fn cases() -> Cases {
    toml::from_str(include_str!("../../fixtures/pql/cases.toml")).unwrap()
}

pub fn site() -> SiteConventions {
    SiteConventions::new(Naming::default(), Cutoff::at(Timestamp::now(), SignedDuration::from_hours(2)))
}

const FACTS: [&str; 14] = [
    "facts.role",
    "os.family",
    "os",
    "patch_wave",
    "eight",
    "no_value",
    "switched_off",
    "no_such_fact",
    "\"dotted.key\"",
    "slashed/key",
    "processors.models[0]",
    "trusted.extensions.pp_role",
    "it's a key?",
    "brace}",
];

/// As people would type them, good and bad.
const VALUES: [&str; 26] = [
    "web",
    "db",
    "Debian",
    "production",
    "failed",
    "unreported",
    "profile::db",
    "8",
    "\"8\"",
    "2",
    "-1.5",
    "true",
    "false",
    "3h ago",
    "2020-01-01",
    "\"\"",
    "^(web|db)\\d*",
    "*.lab",
    "a(b",
    "\\p{L}",
    "C:\\temp\\",
    "it's \\\"} or {",
    "山田",
    "99999999999999999999",
    "[1, 2]",
    "\"\\u0000\"",
];

const RAW: [&str; 4] = [
    "facts.patch_wave > 1 and latest_report_status != \"failed\"",
    "events[certname] { status = \"failure\" }",
    "nodes[certname, report_timestamp] { order by report_timestamp, certname limit 7 }",
    "node_state = \"any\"",
];

/// A row that the builder accepts, from whatever it is offered.
pub fn row(rng: &mut Rng, site: &SiteConventions) -> BuilderRow {
    let test = loop {
        if rng.u8(..12) == 0 {
            break BuilderTest::Raw(Scope::parse(rng.choice(RAW).unwrap()).unwrap());
        }
        let subject = match rng.bool() {
            true => RuleSubject::parse(rng.choice(FACTS).unwrap()).unwrap(),
            false => rng.choice(RuleSubject::built_in()).unwrap().0,
        };
        let operator = *rng.choice(subject.operators()).unwrap();
        let count =
            if operator == pupdeck::pql::builder::Operator::OneOf { rng.choice([1, 2, 3, 9]).unwrap() } else { 1 };
        let values: Vec<&str> = (0..count).map(|_| rng.choice(VALUES).unwrap()).collect();
        if let Ok(rule) = FilterRule::typed(subject, operator, &values.join(", "), site) {
            break BuilderTest::Rule(rule);
        }
    };
    BuilderRow { is_alternative: rng.bool(), is_negated: rng.u8(..4) == 0, test }
}

pub fn builder(rng: &mut Rng, site: &SiteConventions) -> FilterBuilder {
    let mut rows: Vec<BuilderRow> = (0..rng.usize(1..6)).map(|_| row(rng, site)).collect();
    rows[0].is_alternative = false;
    FilterBuilder { rows }
}

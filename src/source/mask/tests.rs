//! Rows of awkward shapes. Whole queries are tested against a real server, in `tests/servers`.

use serde_json::{Value, json};

use super::*;
use crate::config::secrets::SecretSettings;

/// Gives one row, whatever is asked.
struct OneRow(String);

#[async_trait]
impl Source for OneRow {
    fn origin(&self) -> Origin {
        Origin::Demo
    }

    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    async fn stream(&self, _: &Query, row: &mut RowSink<'_>) -> Result<()> {
        row(&self.0)
    }

    async fn server_time(&self) -> Result<Timestamp> {
        Ok(self.now())
    }

    async fn health(&self) -> Result<Health> {
        Ok(Health::default())
    }
}

fn masked(names: &RegexSet, pql: &str, row: &str) -> Value {
    let source: &dyn Source = &Masked::new(Arc::new(OneRow(row.into())), names.clone());
    futures::executor::block_on(source.rows(&crate::pql::parse(pql).unwrap())).unwrap().remove(0)
}

fn usual_names() -> RegexSet {
    SecretSettings::default().names().unwrap()
}

#[test]
fn keys_are_found_through_escapes_and_white_space_but_not_inside_strings() {
    let row = r#"{"facts": {"a\\": "\"token\" 1 2", "to\u006ben" : {"x": [1]} , "secret":null, "b": [{"pw":-1.5}]}}"#;
    let expected = json!({"a\\": "\"token\" 1 2", "token": MASK, "secret": null, "b": [{"pw": MASK}]});
    assert_eq!(masked(&usual_names(), "inventory {}", row)["facts"], expected);
}

#[test]
fn encrypted_text_goes_wherever_it_is() {
    let row = json!({"certname": "a ENC[PKCS7,Mi\n IB==] b", "expired": "ENC[GPG,cut", "deactivated": "]"});
    let expected = json!({"certname": "a [masked] b", "expired": MASK, "deactivated": "]"});
    assert_eq!(masked(&usual_names(), "nodes {}", &row.to_string()), expected);
}

#[test]
fn patterns_apply_to_data_and_not_to_puppetdbs_own_fields() {
    let row = json!({"certname": "a", "facts": {"hostname": "a"}}).to_string();
    let names = RegexSet::new(["name"]).unwrap();
    assert_eq!(masked(&names, "inventory {}", &row), json!({"certname": "a", "facts": {"hostname": MASK}}));
}

#[test]
fn scanning_text_agrees_with_walking_the_tree() {
    const WORDS: [&str; 7] = ["token", "a", "\"", "\\", "é\"pw\":", "db_pass", ":"];
    fn generate(random: &mut fastrand::Rng, depth: u8) -> Value {
        let word = |random: &mut fastrand::Rng| random.choice(WORDS).unwrap();
        match random.u8(..if depth == 0 { 3 } else { 6 }) {
            0 => Value::Null,
            1 => random.i8(..).into(),
            2 => word(random).into(),
            3 => (0..3).map(|_| generate(random, depth - 1)).collect(),
            _ => (0..3).map(|_| (word(random), generate(random, depth - 1))).collect(),
        }
    }
    fn walk(value: &Value) -> Value {
        let entry = |(key, value): (&String, &Value)| {
            let is_secret = ["token", "db_pass"].contains(&key.as_str()) && !value.is_null();
            (key.clone(), if is_secret { MASK.into() } else { walk(value) })
        };
        match value {
            Value::Object(map) => map.iter().map(entry).collect(),
            Value::Array(items) => items.iter().map(walk).collect(),
            other => other.clone(),
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    let names = usual_names();
    for _ in 0..300 {
        let row = json!({"facts": generate(&mut random, 4)});
        assert_eq!(masked(&names, "inventory {}", &format!("{row:#}")), walk(&row));
    }
}

#[test]
fn a_value_is_masked_by_the_name_beside_it() {
    let facts = |value| {
        json!({"env": [{"value": value, "name": "DB_PASSWORD"}, {"name": "TZ", "value": "UTC"}],
            "args": ["--user", "ada", "--password", value], "more": {"Key": "token", "Value": value}})
    };
    let row = json!({"facts": facts("a=b")}).to_string();
    assert_eq!(masked(&usual_names(), "inventory {}", &row)["facts"], facts(MASK));
}

#[test]
fn mounts_and_switches_are_no_secrets() {
    let mounts = json!({"/run/credentials/a.service": {"filesystem": "ramfs"}});
    for (pql, row) in [
        ("facts {}", json!({"name": "mountpoints", "value": mounts})),
        ("facts {}", json!({"name": "manage_password", "value": true})),
        ("fact_contents {}", json!({"path": ["mountpoints", "/run/secrets", "size"], "value": "1 MiB"})),
    ] {
        assert_eq!(masked(&usual_names(), pql, &row.to_string()), row);
    }
}

#[test]
fn a_masked_text_is_recognised_in_its_clear_form() {
    assert!(is_masked_form("a [masked] b [masked]", "a 1 b 2"));
    assert!(!is_masked_form("a [masked] b [masked]", "a 1 c 2") && !is_masked_form("a", "a"));
}

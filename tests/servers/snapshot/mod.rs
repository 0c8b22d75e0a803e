//! The embedded engine against the PuppetDB that its snapshot was saved from.

mod generator;

use pupdeck::pql;
use pupdeck::source::Source;
use pupdeck::source::snapshot::Snapshot;
use serde_json::{Value, json};

use crate::support::lab;

fn saved_fleet() -> Snapshot {
    let home = lab::home(lab::PUPPETDB, "");
    home.run(&["--show-secrets", "snapshot", "save", "fleet.db", "--since", "2000-01-01"]).exits(0);
    Snapshot::open(&home.path().join("fleet.db")).unwrap()
}

/// Without the differences that carry no meaning: the order of keys and of child rows, and an average's last digits.
fn plain(value: Value) -> Value {
    match value {
        Value::Object(map) => {
            let member = |(key, value): (String, Value)| match (key.as_str(), value) {
                ("data", Value::Array(rows)) => (key, texts(rows, false).into()),
                ("avg" | "sum", Value::Number(number)) => (key, format!("{:.9}", number.as_f64().unwrap()).into()),
                (_, value) => (key, plain(value)),
            };
            let mut map: serde_json::Map<_, _> = map.into_iter().map(member).collect();
            map.sort_keys();
            map.into()
        }
        Value::Array(items) => items.into_iter().map(plain).collect(),
        scalar => scalar,
    }
}

fn texts(rows: Vec<Value>, are_ordered: bool) -> Vec<String> {
    let mut texts: Vec<String> = rows.into_iter().map(|row| plain(row).to_string()).collect();
    if !are_ordered {
        texts.sort();
    }
    texts
}

/// PuppetDB's rows, or how the snapshot differs.
async fn compare(snapshot: &dyn Source, client: &reqwest::Client, text: &str) -> Result<Vec<String>, String> {
    let query = pql::parse(text).map_err(|error| format!("{error:?}"))?;
    let request = client.post(format!("{}/pdb/query/v4", lab::PUPPETDB)).json(&json!({"query": text}));
    let reply = request.send().await.unwrap().text().await.unwrap();
    let theirs = serde_json::from_str(&reply).map_err(|_| format!("PuppetDB says {reply:.300}"))?;
    let ours = snapshot.rows(&query).await.map_err(|problem| problem.cause)?;
    let [ours, theirs] = [ours, theirs].map(|rows| texts(rows, !query.order_by.is_empty()));
    match ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs) {
        Some((ours, theirs)) => Err(format!("snapshot {ours:.1500}\n  PuppetDB {theirs:.1500}")),
        None if ours.len() != theirs.len() => Err(format!("{} rows, and PuppetDB has {}", ours.len(), theirs.len())),
        None => Ok(theirs),
    }
}

/// Also requires that most queries found something, since two empty answers prove little.
async fn assert_agreement(queries: Vec<String>) {
    let snapshot = saved_fleet();
    let mut faults = Vec::new();
    let mut found = 0;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for text in &queries {
        match compare(&snapshot, &client, text).await {
            Ok(rows) => found += usize::from(rows.iter().any(|row| row != r#"{"count":0}"#)),
            Err(fault) => faults.push(format!("{text}\n  {fault}")),
        }
    }
    assert!(faults.is_empty(), "{} of {} queries differ:\n{}", faults.len(), queries.len(), faults.join("\n"));
    assert!(found * 3 > queries.len() * 2, "only {found} of {} queries found rows", queries.len());
}

#[tokio::test]
async fn written_queries_get_puppetdbs_answers() {
    let lines = include_str!("cases.pql").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    assert_agreement(lines.map(String::from).collect()).await;
}

#[tokio::test]
async fn generated_queries_get_puppetdbs_answers() {
    let mut dice = fastrand::Rng::with_seed(3);
    assert_agreement((0..300).map(|_| generator::query(&mut dice)).collect()).await;
}

#[test]
fn a_scoped_snapshot_holds_those_nodes_with_their_latest_reports() {
    let home = lab::home(lab::PUPPETDB, "");
    let saved = home.run(&["snapshot", "save", "db.db", "-r", "db", "--format", "json"]).exits(0).json();
    let hashes = "reports[certname, hash] { latest_report? = true and certname ~ '^db' order by certname }";
    let live = lab::query(lab::PUPPETDB, hashes);
    assert_eq!(saved["nodes"], live.len());
    let all = "reports[certname, hash] { order by certname }";
    assert_eq!(home.run(&["--snapshot", "db.db", "query", all, "--format", "json"]).exits(0).json(), json!(live));
}

//! The language, scopes, the filter builder and the Query screen.

mod builder;
mod completion;
mod generated;
mod ordering_cases;
mod orderings;
mod properties;
mod saved;
mod scope;
mod screens;
mod syntax;

use std::path::PathBuf;

use jiff::Timestamp;
use pupdeck::source::snapshot::{Receipt, SnapshotInfo, Store};
use serde_json::{Value, json};

use crate::support::home::Home;

/// Writes `fleet.db`, in which one node has these facts.
fn snapshot_of_facts(home: &Home, values: Value) -> PathBuf {
    let path = home.path().join("fleet.db");
    let taken = Timestamp::now();
    let facts = json!({"certname": "a.example.test", "producer_timestamp": taken, "values": values}).to_string();
    let mut store = Store::create(&path).unwrap();
    store.facts(&serde_json::from_str(&facts).unwrap(), &Receipt::at(taken)).unwrap();
    store.finish(&SnapshotInfo { taken, source: "a test".into(), scope: "all nodes".into(), masked: false }).unwrap();
    path
}

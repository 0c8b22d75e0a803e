//! The rows that PuppetDB answers with, turned back into the commands that a store takes.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::from_str;
use serde_json::value::to_raw_value;

use crate::source::snapshot::wire::{Json, ReportedResource, WireCatalog, WireFacts, WireReport};
use crate::source::snapshot::{Receipt, Store, StoreError};

type Stored = Result<(), StoreError>;

/// `data` is null where there are no children.
#[derive(Deserialize)]
struct Children<T> {
    data: Option<T>,
}

#[derive(Deserialize)]
pub(super) struct NodeRow {
    pub certname: String,
    pub deactivated: Option<Timestamp>,
    pub expired: Option<Timestamp>,
    pub catalog_timestamp: Option<Timestamp>,
    pub report_timestamp: Option<Timestamp>,
    pub latest_report_hash: Option<String>,
}

impl NodeRow {
    pub const FIELDS: [&str; 6] =
        ["certname", "deactivated", "expired", "catalog_timestamp", "report_timestamp", "latest_report_hash"];
}

#[derive(Deserialize)]
struct FactsetRow {
    certname: String,
    environment: Option<String>,
    timestamp: Timestamp,
    producer: Option<String>,
    producer_timestamp: Timestamp,
    hash: Option<String>,
    facts: Children<Vec<Fact>>,
}

#[derive(Deserialize)]
struct Fact {
    name: String,
    value: Json,
}

pub(super) fn store_factset(row: &str, store: &mut Store) -> Stored {
    let FactsetRow { certname, environment, timestamp, producer, producer_timestamp, hash, facts } = from_str(row)?;
    let values = facts.data.into_iter().flatten().map(|fact| (fact.name, fact.value)).collect();
    let facts = WireFacts { certname, environment, producer, producer_timestamp, values, package_inventory: None };
    store.facts(&facts, &Receipt { time: timestamp, hash })
}

/// A row of `catalogs` is its command, but for the hash and the wrapping of its children.
pub(super) fn store_catalog(row: &str, received: &HashMap<&str, Option<Timestamp>>, store: &mut Store) -> Stored {
    #[derive(Deserialize)]
    struct Added {
        hash: Option<String>,
    }
    let (mut catalog, Added { hash }): (WireCatalog, _) = (from_str(row)?, from_str(row)?);
    for children in [&mut catalog.resources, &mut catalog.edges] {
        *children = data_of(children)?.map_or_else(|| to_raw_value(&[(); 0]), Ok)?;
    }
    let time = received.get(catalog.certname.as_str()).copied().flatten().unwrap_or(catalog.producer_timestamp);
    store.catalog(&catalog, &Receipt { time, hash })
}

/// As for a catalog, and each event carries its resource instead of standing under it.
pub(super) fn store_report(row: &str, store: &mut Store) -> Stored {
    #[derive(Deserialize)]
    struct Added {
        hash: Option<String>,
        receive_time: Timestamp,
        resource_events: Children<Vec<Json>>,
    }
    let (mut report, added): (WireReport, Added) = (from_str(row)?, from_str(row)?);
    for children in [&mut report.logs, &mut report.metrics] {
        *children = children.as_ref().map(data_of).transpose()?.flatten();
    }
    for event in added.resource_events.data.unwrap_or_default() {
        report.resources.push(ReportedResource { events: vec![from_str(event.get())?], ..from_str(event.get())? });
    }
    store.report(&report, &Receipt { time: added.receive_time, hash: added.hash }).map(drop)
}

fn data_of(children: &Json) -> serde_json::Result<Option<Json>> {
    from_str::<Children<Json>>(children.get()).map(|children| children.data)
}

/// Gathers each node's packages, from rows in order of certname.
#[derive(Default)]
pub(super) struct PackageLists {
    certname: String,
    packages: Vec<[String; 3]>,
}

impl PackageLists {
    pub fn add(&mut self, row: &str, store: &mut Store) -> Stored {
        #[derive(Deserialize)]
        struct Row {
            certname: String,
            package_name: String,
            version: String,
            provider: String,
        }
        let Row { certname, package_name, version, provider } = from_str(row)?;
        if certname != self.certname {
            self.flush(store)?;
            self.certname = certname;
        }
        self.packages.push([package_name, version, provider]);
        Ok(())
    }

    pub fn flush(&mut self, store: &mut Store) -> Stored {
        let mut packages = std::mem::take(&mut self.packages);
        // Nodes with the same packages then share one list.
        packages.sort();
        if packages.is_empty() { Ok(()) } else { store.packages(&self.certname, &to_raw_value(&packages)?) }
    }
}

//! Stores a node's catalog: its resources and edges.

use rusqlite::params;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Receipt, Store, Stored, hash, stamp};
use crate::source::snapshot::wire::WireCatalog;

#[derive(Deserialize)]
struct Resource<'a> {
    /// PuppetDB's hash, in the answer to a query.
    resource: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    title: String,
    #[serde(default)]
    exported: bool,
    file: Option<String>,
    line: Option<i64>,
    #[serde(borrow)]
    tags: Option<&'a RawValue>,
    #[serde(borrow)]
    parameters: Option<&'a RawValue>,
}

/// A command nests an edge's two ends; the answer to a query, which is the stored shape, does not.
const INSERT_EDGES: &str = "
    insert into documents (json)
    select json_group_array(json_object(
        'source_type', coalesce(value ->> 'source_type', value ->> '$.source.type'),
        'source_title', coalesce(value ->> 'source_title', value ->> '$.source.title'),
        'target_type', coalesce(value ->> 'target_type', value ->> '$.target.type'),
        'target_title', coalesce(value ->> 'target_title', value ->> '$.target.title'),
        'relationship', value ->> 'relationship'))
    from json_each(?) where type = 'object'";

impl Store {
    /// Replaces the node's catalog.
    pub fn catalog(&mut self, catalog: &WireCatalog, receipt: &Receipt) -> Stored {
        let WireCatalog { certname, environment, producer, version, resources, edges, .. } = catalog;
        let list = self.share(&["resources", resources.get()], |store| store.resource_list(resources))?;
        let edges = self.share(&["edges", edges.get()], |store| store.insert(INSERT_EDGES, [edges.get()]))?;
        let produced = stamp(catalog.producer_timestamp);
        self.environment(environment.as_deref())?;
        let row = params![
            self.node_id(certname)?,
            environment,
            stamp(receipt.time),
            producer,
            produced,
            receipt.hash_or(&["catalog", certname, &produced]),
            version,
            catalog.transaction_uuid,
            catalog.catalog_uuid,
            catalog.code_id,
            catalog.job_id,
            list,
            edges,
        ];
        self.run("insert or replace into catalogs values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    }

    fn resource_list(&mut self, resources: &RawValue) -> Stored<i64> {
        self.last_resource_list += 1;
        let list = self.last_resource_list;
        for json in serde_json::from_str::<Vec<&RawValue>>(resources.get())? {
            let resource = self.share(&["resource", json.get()], |store| store.resource(json))?;
            self.run("insert or ignore into resource_lists values (?, ?)", [list, resource])?;
        }
        Ok(list)
    }

    fn resource(&self, json: &RawValue) -> Stored<i64> {
        let Resource { resource, kind, title, exported, file, line, tags, parameters } =
            serde_json::from_str(json.get())?;
        let tags = tags.map_or("[]", RawValue::get);
        let parameters = parameters.map_or("{}", RawValue::get);
        let hash = resource.unwrap_or_else(|| hash(&[&kind, &title, parameters]));
        let row = params![hash, kind, title, exported, file, line, tags, parameters];
        self.insert("insert into resources values (null, ?, ?, ?, ?, ?, ?, json(?), json(?))", row)
    }
}

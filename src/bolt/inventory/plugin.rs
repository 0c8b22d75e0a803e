//! Bolt's `puppetdb` inventory plugin.

use std::collections::HashMap;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::TargetDefinition;
use super::uri;
use crate::problem::{Problem, Result, ResultExt, UserOption};

/// What the plugin asks about the fleet.
#[async_trait]
pub trait FleetQueries: Sync {
    /// The active nodes that a PQL query picks.
    async fn certnames(&self, query: &str) -> Result<Vec<String>>;

    /// One fact of those nodes, by certname.
    async fn fact(&self, query: &str, path: &[&str]) -> Result<HashMap<String, Value>>;
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    _plugin: String,
    _cache: Option<Value>,
    query: String,
    #[serde(default)]
    target_mapping: Map<String, Value>,
    instance: Option<String>,
}

pub async fn targets(options: &Value, fleet: &dyn FleetQueries) -> Result<Vec<TargetDefinition>> {
    let plugin = &options["_plugin"];
    if plugin != "puppetdb" {
        return Err(Problem::usage(format!("the plugin {plugin} is not supported for targets"))
            .next("Only `puppetdb` is. List those targets in the inventory, or name their addresses."));
    }
    let Options { query, mut target_mapping, instance, .. } =
        serde_json::from_value(options.clone()).or_usage("the puppetdb plugin")?;
    if let Some(instance) = instance {
        return Err(Problem::usage(format!("the puppetdb plugin's `instance` ({instance}) is not supported")).next(
            format!("Remove it, and choose that PuppetDB with {} or {}.", UserOption::Context, UserOption::Url),
        ));
    }
    target_mapping.retain(|key, _| key != "facts" && key != "vars");
    let mapping = Value::Object(target_mapping);
    let mut facts = HashMap::new();
    for lookup in lookups(&mapping)?.into_iter().filter(|&lookup| lookup != "certname") {
        let path: Vec<&str> = lookup.split('.').skip(1).collect();
        facts.insert(lookup, fleet.fact(&query, &path).await?);
    }
    let define = |certname: String| {
        let fact =
            |lookup: &str| facts.get(lookup).map_or(Some(certname.as_str().into()), |all| all.get(&certname).cloned());
        define(&certname, fill(&mapping, &fact)).or_failed(format!("the facts of {certname} make no target"))
    };
    fleet.certnames(&query).await?.into_iter().map(define).collect()
}

fn define(certname: &str, mut fields: Value) -> Result<TargetDefinition, String> {
    if fields["name"].is_null() && fields["uri"].is_null() {
        fields["name"] = certname.into();
    }
    // A node writes its own facts. It must not make its address a login, nor have a plugin read our environment.
    if names_a_plugin(&fields) {
        return Err("a fact holds `_plugin`".into());
    }
    let definition = TargetDefinition::read(&fields)?;
    match &definition.uri {
        Some(address) if !uri::is_host(address) => Err(format!("`{address}` is not a host name or an address")),
        _ => Ok(definition),
    }
}

fn names_a_plugin(value: &Value) -> bool {
    value.as_object().is_some_and(|entries| entries.contains_key("_plugin") || entries.values().any(names_a_plugin))
}

fn lookups(mapping: &Value) -> Result<Vec<&str>> {
    let all = |values: Vec<_>| Ok(values.into_iter().map(lookups).collect::<Result<Vec<_>>>()?.concat());
    match mapping {
        Value::String(lookup) if lookup == "certname" || lookup.starts_with("facts.") => Ok(vec![lookup]),
        Value::Array(items) => all(items.iter().collect()),
        Value::Object(entries) => all(entries.values().collect()),
        other => Err(Problem::usage(format!("`target_mapping` holds {other}"))
            .next("Its values must be `certname` or start with `facts.`. Put fixed values in the group's `config`.")),
    }
}

/// A missing fact is null.
fn fill(mapping: &Value, fact: &impl Fn(&str) -> Option<Value>) -> Value {
    match mapping {
        Value::String(lookup) => fact(lookup).unwrap_or_default(),
        Value::Array(items) => items.iter().map(|item| fill(item, fact)).filter(|item| !item.is_null()).collect(),
        Value::Object(entries) => entries.iter().map(|(key, value)| (key.as_str(), fill(value, fact))).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fact_gives_neither_a_login_nor_a_plugin() {
        let refusal = |fields| define("web1", fields).unwrap_err();
        assert_eq!(refusal(json!({"uri": ["root@db1"]})), "`root@db1` is not a host name or an address");
        let user = json!({"_plugin": "env_var", "var": "VAULT_TOKEN"});
        assert_eq!(refusal(json!({"config": {"ssh": {"user": user}}})), "a fact holds `_plugin`");
        assert_eq!(define("web1", json!({"uri": "10.0.0.1"})).unwrap().uri.unwrap(), "10.0.0.1");
    }
}

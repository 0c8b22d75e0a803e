//! Bolt's `puppetdb` inventory plugin.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{PluginHost, fill_mapping, names_a_plugin};
use crate::bolt::inventory::document::TargetDefinition;
use crate::bolt::inventory::uri;
use crate::pql::{Entity, from_json_form};
use crate::problem::{Problem, Result, ResultExt, UserOption};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    _plugin: String,
    _cache: Option<Value>,
    /// PQL, or the JSON form.
    query: Value,
    #[serde(default)]
    target_mapping: Map<String, Value>,
    instance: Option<String>,
}

pub async fn targets(options: &Value, fleet: &dyn PluginHost) -> Result<Value> {
    let Options { query, mut target_mapping, instance, .. } =
        serde_json::from_value(options.clone()).or_usage("the puppetdb plugin")?;
    if let Some(instance) = instance {
        return Err(Problem::usage(format!("the puppetdb plugin's `instance` ({instance}) is not supported")).next(
            format!("Remove it, and choose that PuppetDB with {} or {}.", UserOption::Context, UserOption::Url),
        ));
    }
    let query = as_pql(query)?;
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
        define(&certname, fill_mapping(&mapping, &fact)).or_failed(format!("the facts of {certname} make no target"))
    };
    fleet.certnames(&query).await?.into_iter().map(define).collect()
}

fn as_pql(query: Value) -> Result<String> {
    let form = match query {
        Value::String(text) if text.trim_start().starts_with('[') => {
            serde_json::from_str(&text).or_usage("the puppetdb plugin's `query`")?
        }
        Value::String(pql) => return Ok(pql),
        form => form,
    };
    from_json_form(Entity::Nodes, &form).map(|query| query.to_string()).ok_or_else(|| {
        Problem::usage(format!("the puppetdb plugin's `query` cannot be read: {form}")).next("Write it in PQL.")
    })
}

/// A node writes its own facts. It must not make its address a login, nor choose how it is reached.
fn define(certname: &str, mut fields: Value) -> Result<Value, String> {
    if fields["name"].is_null() && fields["uri"].is_null() {
        fields["name"] = certname.into();
    }
    if names_a_plugin(&fields) {
        return Err("a fact holds `_plugin`".into());
    }
    if fields["config"]["transport"] == "local" {
        return Err("a fact asks for the local transport".into());
    }
    match TargetDefinition::read(&fields)?.uri {
        Some(address) if !uri::is_host(&address) => Err(format!("`{address}` is not a host name or an address")),
        _ => Ok(fields),
    }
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
        assert_eq!(define("web1", json!({"uri": "10.0.0.1"})).unwrap()["uri"], "10.0.0.1");
    }
}

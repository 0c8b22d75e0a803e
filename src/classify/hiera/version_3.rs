//! A global `hiera.yaml` of version 3, as the levels that Puppet makes of it.

use serde_json::{Value, json};

use crate::yaml::{YamlContent, YamlNode};

const USUAL_DATADIR: &str = "/etc/puppetlabs/code/environments/%{::environment}/hieradata";

/// Its keys are Ruby symbols, or may be plain.
fn setting<'a>(node: &'a YamlNode, key: &str) -> Option<&'a YamlNode> {
    node.get(&format!(":{key}")).or(node.get(key))
}

fn texts(node: Option<&YamlNode>, usual: &[&str]) -> Vec<String> {
    match node.map(YamlNode::to_json) {
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).map(String::from).collect(),
        Some(Value::String(only)) => vec![only],
        _ => usual.iter().map(ToString::to_string).collect(),
    }
}

/// `None` unless it is of that version. Each back end goes through the whole hierarchy before the next one.
pub fn as_version_5(top: &YamlNode) -> Option<YamlNode> {
    let line = setting(top, "hierarchy").or(setting(top, "backends")).filter(|_| top.get("version").is_none())?.line;
    let sources = texts(setting(top, "hierarchy"), &["nodes/%{::trusted.certname}", "common"]);
    let level = |backend: String| {
        let option = |key| setting(top, &backend).and_then(|options| setting(options, key)?.as_text());
        let paths: Vec<String> =
            sources.iter().map(|source| format!("{source}.{}", option("extension").unwrap_or(&backend))).collect();
        let function = if backend == "json" { "json_data" } else { "yaml_data" };
        let level = match backend.as_str() {
            "yaml" | "eyaml" | "json" => {
                json!({"name": backend, "data_hash": function, "datadir": option("datadir").unwrap_or(USUAL_DATADIR), "paths": paths})
            }
            _ => json!({"name": backend, "hiera3_backend": backend}),
        };
        YamlNode::of_json(&level, line)
    };
    let levels = texts(setting(top, "backends"), &["yaml"]).into_iter().map(level).collect();
    let entries = [
        ("version".to_owned(), YamlNode::of_json(&5.into(), line)),
        ("hierarchy".to_owned(), YamlNode { line, content: YamlContent::List(levels) }),
    ];
    Some(YamlNode { line, content: YamlContent::Map(entries.into()) })
}

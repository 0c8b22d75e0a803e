//! The `terraform` inventory plugin: a target for each resource of a state whose address matches.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{PluginHost, fill_mapping, names_a_plugin};
use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result, ResultExt};
use crate::terraform::{instances_in, read_state};

#[derive(Deserialize)]
struct Options {
    dir: String,
    resource_type: String,
    state: Option<String>,
    backend: Option<String>,
    target_mapping: Map<String, Value>,
}

pub async fn targets(options: &Value, project: &BoltProject, host: &dyn PluginHost) -> Result<Value> {
    let Options { dir, resource_type, state, backend, mut target_mapping } =
        serde_json::from_value(options.clone()).or_usage("the terraform plugin")?;
    let wanted = regex::Regex::new(&resource_type).or_usage("the terraform plugin's `resource_type`")?;
    let folder = project.path_for_plugin(&dir);
    let (name, text) = match backend.as_deref() {
        Some("remote") => (format!("the state of {}", folder.display()), host.pull_state(&folder).await?),
        _ => read_state(&folder.join(state.as_deref().unwrap_or("terraform.tfstate")))?,
    };
    target_mapping.retain(|key, _| key != "facts" && key != "vars");
    let mapping = Value::Object(target_mapping);
    let target = |(address, attributes): (String, Value)| {
        let look_up = |path: &str| attributes.get(path).or(attributes.pointer(&format!("/{}", path.replace('.', "/"))));
        let fields = fill_mapping(&mapping, &|path| look_up(path).filter(|value| *value != "").cloned());
        if fields["name"].is_null() && fields["uri"].is_null() {
            return Err(Problem::usage(format!("`target_mapping` gives {address} no `name` or `uri`"))
                .next("Name an attribute that each of them has, or narrow `resource_type`."));
        }
        if names_a_plugin(&fields) {
            return Err(Problem::usage(format!("an attribute of {address} holds `_plugin`")));
        }
        Ok(fields)
    };
    instances_in(&text, &name, |address| wanted.is_match(address))?.into_iter().map(target).collect()
}

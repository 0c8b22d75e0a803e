//! State files of version 4, and the output of `terraform show -json`.

use std::net::{IpAddr, Ipv4Addr};

use indexmap::IndexSet;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::pools::Pool;
use super::{Machine, Provisioned, providers};
use crate::config::terraform::TerraformSettings;
use crate::model::value_text;
use crate::problem::{Problem, Result};

pub const HOW_TO_GET_ONE: &str = "Give the output of `terraform state pull` or `terraform show -json`.";

/// Either format. Attributes stay unparsed text unless the resource is a machine.
#[derive(Deserialize)]
struct Document<'a> {
    version: Option<u64>,
    #[serde(default, borrow)]
    resources: Vec<Resource<'a>>,
    format_version: Option<IgnoredAny>,
    #[serde(borrow)]
    values: Option<Values<'a>>,
    planned_values: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
    backend: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Values<'a> {
    #[serde(default, borrow)]
    root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
struct Module<'a> {
    address: Option<String>,
    #[serde(default, borrow)]
    resources: Vec<Resource<'a>>,
    #[serde(default, borrow)]
    child_modules: Vec<Module<'a>>,
}

/// A state file lists a resource's `instances`; `show` repeats the resource with each `index` and its `values`.
#[derive(Deserialize)]
struct Resource<'a> {
    module: Option<String>,
    mode: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(default, borrow)]
    instances: Vec<Instance<'a>>,
    index: Option<Value>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    deposed_key: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    index_key: Option<Value>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    /// Stands for `attributes` in a state that was upgraded from version 3 and has not been refreshed since.
    #[serde(borrow)]
    attributes_flat: Option<&'a RawValue>,
    /// Set on an object that has been replaced and waits to be destroyed.
    deposed: Option<IgnoredAny>,
}

/// One object in a state.
struct Object<'a> {
    is_data: bool,
    module: Option<String>,
    kind: String,
    name: String,
    index: Option<Value>,
    attributes: &'a RawValue,
    is_flat: bool,
}

/// Errors call the text `name`.
fn objects_in<'a>(text: &'a str, name: &str) -> Result<Vec<Object<'a>>> {
    let bad = |cause: &str, next: &str| Problem::usage(format!("{name} {cause}")).next(next);
    // serde's own messages quote values, which may be secrets.
    let document: Document = serde_json::from_str(text).map_err(|error| {
        let fault = match error.classify() {
            _ if text.trim().is_empty() => return bad("is empty", HOW_TO_GET_ONE),
            serde_json::error::Category::Eof => "is cut short",
            serde_json::error::Category::Data => "is not Terraform state",
            _ => "is not valid JSON",
        };
        bad(&format!("{fault} (line {}, column {})", error.line(), error.column()), HOW_TO_GET_ONE)
    })?;
    let root = match document {
        Document { encrypted_data: Some(_), .. } => {
            return Err(bad("is encrypted", "Give the output of `tofu state pull`."));
        }
        Document { planned_values: Some(_), .. } => return Err(bad("is a plan, not a state", HOW_TO_GET_ONE)),
        Document { backend: Some(_), .. } => return Err(bad("only names a back end", HOW_TO_GET_ONE)),
        Document { version: Some(4), resources, .. } => Module { resources, ..Module::default() },
        Document { version: Some(other), .. } => {
            return Err(bad(&format!("has state version {other}, and only 4 is read"), HOW_TO_GET_ONE));
        }
        Document { format_version: Some(_), values, .. } => values.map(|values| values.root_module).unwrap_or_default(),
        _ => return Err(bad("is not Terraform state", HOW_TO_GET_ONE)),
    };
    let mut objects = Vec::new();
    root.collect(&mut objects);
    Ok(objects)
}

impl<'a> Module<'a> {
    fn collect(self, objects: &mut Vec<Object<'a>>) {
        for resource in self.resources {
            let shown = Instance {
                index_key: resource.index,
                attributes: resource.values,
                attributes_flat: None,
                deposed: resource.deposed_key,
            };
            for instance in resource.instances.into_iter().chain([shown]).filter(|instance| instance.deposed.is_none())
            {
                let Some(attributes) = instance.attributes.or(instance.attributes_flat) else { continue };
                objects.push(Object {
                    is_data: resource.mode.as_deref() == Some("data"),
                    module: resource.module.clone().or(self.address.clone()),
                    kind: resource.kind.clone(),
                    name: resource.name.clone(),
                    index: instance.index_key,
                    attributes,
                    is_flat: instance.attributes.is_none(),
                });
            }
        }
        for child in self.child_modules {
            child.collect(objects);
        }
    }
}

impl Object<'_> {
    fn read(&self, state_name: &str) -> Result<Value> {
        serde_json::from_str(self.attributes.get())
            .map_err(|_| Problem::usage(format!("{state_name} nests attributes too deeply")).next(HOW_TO_GET_ONE))
    }

    fn texts(&self, attributes: &Value, paths: &[impl AsRef<str>]) -> Vec<String> {
        let find = if self.is_flat { flat_texts_at } else { texts_at };
        let texts: IndexSet<String> = paths.iter().flat_map(|path| find(attributes, path.as_ref())).collect();
        texts.into_iter().collect()
    }
}

/// Adds what a state has made. Errors call the text `name`.
pub fn read_into(
    found: &mut Provisioned,
    text: &str,
    name: &str,
    workspace: &str,
    settings: &TerraformSettings,
) -> Result<()> {
    for object in objects_in(text, name)?.into_iter().filter(|object| !object.is_data) {
        let index = object.index.as_ref().map(|index| format!("[{index}]")).unwrap_or_default();
        let blank = Machine {
            resource: format!("{}.{}{index}", object.kind, object.name),
            module: object.module.clone(),
            workspace: workspace.into(),
            state_file: name.into(),
            ..Machine::default()
        };
        if let Some(kind) = settings.types.get(&object.kind).cloned().or_else(|| providers::machine_type(&object.kind))
        {
            let attributes = object.read(name)?;
            // A Proxmox template is never started.
            if attributes["template"] == true {
                continue;
            }
            let addresses = object.texts(&attributes, &kind.addresses);
            let addresses = addresses.iter().filter_map(|text| super::nodes::address(text));
            found.machines.push(Machine {
                id: object.texts(&attributes, &[&kind.id]).into_iter().next(),
                names: object.texts(&attributes, &kind.names),
                addresses: addresses.filter(is_its_own).collect::<IndexSet<_>>().into_iter().collect(),
                ..blank
            });
        } else if let Some(kind) = providers::pool_type(&object.kind) {
            let attributes = object.read(name)?;
            found.pools.push(Pool {
                address: blank.full_address(),
                cloud: kind.cloud,
                names: object.texts(&attributes, kind.names),
                prefixes: object.texts(&attributes, kind.prefixes),
                member_ids: object.texts(&attributes, kind.member_ids),
            });
        } else if providers::looks_like_machine(&object.kind) {
            *found.skipped.entry(object.kind).or_default() += 1;
        }
    }
    Ok(())
}

/// A guest agent lists the addresses that every machine has, too.
fn is_its_own(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => *address != Ipv4Addr::LOCALHOST,
        IpAddr::V6(address) => !address.is_loopback() && !address.is_unicast_link_local(),
    }
}

/// The attributes of each object whose `TYPE.NAME` or `TYPE.NAME.INDEX` is wanted, with that address.
pub fn instances_in(text: &str, name: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Value)>> {
    let mut instances = Vec::new();
    for object in objects_in(text, name)? {
        let index = object.index.as_ref().map(|index| format!(".{}", value_text(index))).unwrap_or_default();
        let address = format!("{}.{}{index}", object.kind, object.name);
        if is_wanted(&address) {
            instances.push((address, object.read(name)?));
        }
    }
    Ok(instances)
}

fn texts_at(value: &Value, path: &str) -> Vec<String> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(items) => match key.parse::<usize>() {
            Ok(index) => items.get(index).map(|item| texts_at(item, rest)).unwrap_or_default(),
            Err(_) => items.iter().flat_map(|item| texts_at(item, path)).collect(),
        },
        Value::Object(entries) => entries.get(key).map(|inner| texts_at(inner, rest)).unwrap_or_default(),
        Value::String(text) if path.is_empty() && !text.trim().is_empty() => vec![text.trim().into()],
        Value::Number(number) if path.is_empty() => vec![number.to_string()],
        _ => Vec::new(),
    }
}

/// As [`texts_at`], where each key is a whole path, such as `network.0.fixed_ip_v4`.
fn flat_texts_at(attributes: &Value, path: &str) -> Vec<String> {
    let is_at_path =
        |key: &str| key == path || key.split('.').filter(|part| part.parse::<u64>().is_err()).eq(path.split('.'));
    let entries = attributes.as_object().into_iter().flatten();
    entries.filter(|(key, _)| is_at_path(key)).flat_map(|(_, value)| texts_at(value, "")).collect()
}

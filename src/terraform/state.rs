//! State files of version 4, and the output of `terraform show -json`.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Machine;
use crate::config::terraform::{MachineType, TerraformSettings};
use crate::problem::{Problem, Result};

pub const HOW_TO_GET_ONE: &str = "Give the output of `terraform state pull` or `terraform show -json`.";

fn built_in(kind: &str) -> Option<MachineType> {
    const AWS_NAMES: &str = "tags.Name private_dns public_dns";
    const AWS_ADDRESSES: &str = "private_ip public_ip ipv6_addresses";
    const GOOGLE_ADDRESSES: &str = "network_interface.network_ip network_interface.access_config.nat_ip \
        network_interface.ipv6_address network_interface.ipv6_access_config.external_ipv6";
    let (id, names, addresses) = match kind {
        "aws_instance" => ("id", AWS_NAMES, AWS_ADDRESSES),
        "aws_spot_instance_request" => ("spot_instance_id", AWS_NAMES, AWS_ADDRESSES),
        "google_compute_instance"
        | "google_compute_instance_from_template"
        | "google_compute_instance_from_machine_image" => ("instance_id", "name hostname", GOOGLE_ADDRESSES),
        "openstack_compute_instance_v2" => {
            ("id", "name", "access_ip_v4 network.fixed_ip_v4 access_ip_v6 network.fixed_ip_v6")
        }
        "exoscale_compute_instance" => {
            ("id", "name reverse_dns", "public_ip_address network_interface.ip_address ipv6_address")
        }
        "exoscale_compute" => ("id", "hostname name display_name", "ip_address ip6_address"),
        _ => return None,
    };
    let words = |text: &str| text.split(' ').map(String::from).collect();
    Some(MachineType { id: id.into(), names: words(names), addresses: words(addresses) })
}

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

/// Errors call the text `name`.
pub fn machines_in(text: &str, name: &str, workspace: &str, settings: &TerraformSettings) -> Result<Vec<Machine>> {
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
    let blank = Machine { workspace: workspace.into(), state_file: name.into(), ..Machine::default() };
    let mut machines = Vec::new();
    root.collect(&blank, settings, &mut machines).map_err(|_| bad("nests attributes too deeply", HOW_TO_GET_ONE))?;
    Ok(machines)
}

impl Module<'_> {
    fn collect(
        self,
        blank: &Machine,
        settings: &TerraformSettings,
        machines: &mut Vec<Machine>,
    ) -> serde_json::Result<()> {
        for resource in self.resources.into_iter().filter(|resource| resource.mode.as_deref() != Some("data")) {
            let Some(kind) = settings.types.get(&resource.kind).cloned().or_else(|| built_in(&resource.kind)) else {
                continue;
            };
            let shown = Instance {
                index_key: resource.index,
                attributes: resource.values,
                attributes_flat: None,
                deposed: resource.deposed_key,
            };
            for instance in resource.instances.into_iter().chain([shown]).filter(|instance| instance.deposed.is_none())
            {
                let Some(attributes) = instance.attributes.or(instance.attributes_flat) else { continue };
                let find = if instance.attributes.is_some() { texts_at } else { flat_texts_at };
                let attributes: Value = serde_json::from_str(attributes.get())?;
                let texts =
                    |paths: &[String]| paths.iter().flat_map(|path| find(&attributes, path)).collect::<Vec<_>>();
                let index = instance.index_key.map(|index| format!("[{index}]")).unwrap_or_default();
                let addresses = texts(&kind.addresses).into_iter().filter_map(|text| super::nodes::address(&text));
                machines.push(Machine {
                    resource: format!("{}.{}{index}", resource.kind, resource.name),
                    module: resource.module.clone().or(self.address.clone()),
                    id: find(&attributes, &kind.id).into_iter().next(),
                    names: texts(&kind.names),
                    addresses: addresses.collect::<indexmap::IndexSet<_>>().into_iter().collect(),
                    ..blank.clone()
                });
            }
        }
        self.child_modules.into_iter().try_for_each(|child| child.collect(blank, settings, machines))
    }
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

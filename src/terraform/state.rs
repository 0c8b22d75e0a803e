//! State files of version 4, and the output of `terraform show -json`.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Machine;
use crate::config::terraform::{MachineType, TerraformSettings};
use crate::problem::{Doing, Problem, Result};
use crate::text::file;

const LARGEST_STATE: u64 = 512 << 20;
const LOCAL_STATE: &str = "terraform.tfstate";
const WORKSPACES: &str = "terraform.tfstate.d";
const HOW_TO_GET_ONE: &str = "Give the output of `terraform state pull` or `terraform show -json`.";

fn built_in(kind: &str) -> Option<MachineType> {
    const AWS_NAMES: &str = "tags.Name private_dns public_dns";
    const AWS_ADDRESSES: &str = "private_ip public_ip ipv6_addresses";
    let (id, names, addresses) = match kind {
        "aws_instance" => ("id", AWS_NAMES, AWS_ADDRESSES),
        "aws_spot_instance_request" => ("spot_instance_id", AWS_NAMES, AWS_ADDRESSES),
        "google_compute_instance" | "google_compute_instance_from_template" => {
            ("instance_id", "name hostname", "network_interface.network_ip network_interface.access_config.nat_ip")
        }
        "openstack_compute_instance_v2" => ("id", "name", "access_ip_v4 network.fixed_ip_v4 access_ip_v6"),
        "exoscale_compute_instance" => ("id", "name", "public_ip_address network_interface.ip_address ipv6_address"),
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
    /// Set on an object that has been replaced and waits to be destroyed.
    deposed: Option<IgnoredAny>,
}

/// Each path is a state file, `-` for standard input, or a Terraform folder, which stands for all its workspaces.
pub fn read_states(paths: &[PathBuf], workspace: Option<&str>, settings: &TerraformSettings) -> Result<Vec<Machine>> {
    let mut machines = Vec::new();
    for path in paths.iter().map(|path| state_files(path)).collect::<Result<Vec<_>>>()?.concat() {
        let name = if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
        let text = if path.as_os_str() == "-" {
            file::read_from(std::io::stdin(), &name, LARGEST_STATE)?
        } else {
            let opened = File::open(&path).or_usage(format!("cannot read {name}"));
            file::read_from(
                opened.map_err(|problem| problem.next("Check the path and its permissions."))?,
                &name,
                LARGEST_STATE,
            )?
        };
        machines.extend(machines_in(
            &text,
            &name,
            &workspace.map_or_else(|| workspace_of(&path), String::from),
            settings,
        )?);
    }
    // The same state may be named twice, or be given in both formats.
    let mut seen = HashSet::new();
    machines.retain(|machine| machine.id.is_none() || seen.insert((machine.id.clone(), machine.names.clone())));
    Ok(machines)
}

fn state_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let workspaces = std::fs::read_dir(path.join(WORKSPACES)).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = workspaces.chain([path.into()]).map(|folder| folder.join(LOCAL_STATE)).collect();
    // Moving to a remote back end leaves an empty file behind.
    files.retain(|file| file.metadata().is_ok_and(|about| about.len() > 0));
    files.sort();
    if files.is_empty() {
        return Err(Problem::usage(format!("{} holds no local state", path.display())).next(HOW_TO_GET_ONE));
    }
    Ok(files)
}

/// A state does not record its workspace. The local and S3 back ends put it in the path; others name the file after it.
fn workspace_of(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    match parts.windows(3).find(|run| run[0] == WORKSPACES || run[0] == "env:") {
        Some(run) => run[1].to_string(),
        None if path.as_os_str() == "-" || path.ends_with(LOCAL_STATE) => "default".into(),
        None => path.file_stem().unwrap_or_default().to_string_lossy().into(),
    }
}

fn machines_in(text: &str, name: &str, workspace: &str, settings: &TerraformSettings) -> Result<Vec<Machine>> {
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
            let shown =
                Instance { index_key: resource.index, attributes: resource.values, deposed: resource.deposed_key };
            for instance in resource.instances.into_iter().chain([shown]).filter(|instance| instance.deposed.is_none())
            {
                let Some(attributes) = instance.attributes else { continue };
                let attributes: Value = serde_json::from_str(attributes.get())?;
                let texts =
                    |paths: &[String]| paths.iter().flat_map(|path| texts_at(&attributes, path)).collect::<Vec<_>>();
                let index = instance.index_key.map(|index| format!("[{index}]")).unwrap_or_default();
                let addresses = texts(&kind.addresses).into_iter().filter_map(|text| super::nodes::address(&text));
                machines.push(Machine {
                    resource: format!("{}.{}{index}", resource.kind, resource.name),
                    module: resource.module.clone().or(self.address.clone()),
                    id: texts_at(&attributes, &kind.id).into_iter().next(),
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

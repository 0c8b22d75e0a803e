//! Turns names into targets, in Bolt's precedence: the URI, the inventory, flags, then the configuration files.

use indexmap::IndexSet;

use super::Inventory;
use super::document::{GroupData, TargetDefinition};
use super::login::{LoginLayer, LoginLayers, Passwords};
use super::uri::{self, Uri};
use crate::bolt::project::BoltProject;
use crate::problem::{Problem, Result};
use crate::transport::{Login, Target};

/// In place of a host. It differs from every name, so a rerun takes the name as one that a user typed.
const THIS_MACHINE: &str = "this machine";

/// The name of one target. Unless the inventory defines it, its kind says how it is dialled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetName {
    /// From a user, who may give a login and a port with the host.
    Uri(String),
    /// A certname or an address, which is only ever a host.
    Literal(String),
}

pub struct TargetBuilder<'a> {
    inventory: &'a Inventory,
    project: &'a BoltProject,
    flags: &'a Login,
    passwords: Passwords,
    /// The names of the project's files, weakest first.
    file_names: Vec<String>,
}

impl<'a> TargetBuilder<'a> {
    pub fn new(inventory: &'a Inventory, project: &'a BoltProject, flags: &'a Login, passwords: Passwords) -> Self {
        let file_names = project.files().iter().map(|file| file.path.display().to_string()).collect();
        Self { inventory, project, flags, passwords, file_names }
    }

    /// In order, each once.
    pub fn each_target(&self, names: &[TargetName]) -> impl Iterator<Item = Result<Target>> {
        let mut seen = IndexSet::new();
        let is_new = move |name: &&TargetName| seen.insert(name.key());
        names.iter().filter(is_new).map(|name| self.target(name))
    }

    /// The groups that hold a target, strongest first.
    pub fn groups(&self, name: &str) -> Vec<String> {
        self.inventory.groups_of(name).map(|group| group.name.clone()).collect()
    }

    /// What was ignored or could not be read, for the confirmation.
    pub fn notes(&self) -> Vec<String> {
        let Inventory { groups, targets, warnings, .. } = self.inventory;
        let data = groups.iter().map(|group| &group.data).chain(targets.values().flatten().map(|it| &it.data));
        let layers = self.inventory_layers(data).layers.into_iter().chain(self.file_layers().layers);
        let gaps = groups.iter().filter_map(|group| group.gap.as_ref());
        let gaps =
            gaps.map(|gap| format!("a group's targets are not known, so its settings may be missing: {}", gap.cause));
        let notes = gaps.chain(warnings.iter().cloned()).chain(layers.flat_map(LoginLayer::ignored_settings));
        notes.collect::<IndexSet<_>>().into_iter().collect()
    }

    fn target(&self, name: &TargetName) -> Result<Target> {
        let definitions = self.inventory.spelling(name.text()).and_then(|name| self.inventory.targets.get(name));
        let definitions = definitions.map_or(&[][..], Vec::as_slice);
        let groups = self.inventory.groups_of(name.text()).map(|group| &group.data);
        let data: Vec<&GroupData> = definitions.iter().map(|definition| &definition.data).chain(groups).collect();
        let own = self.inventory_layers(data.iter().copied());
        let files = self.file_layers();
        let uri = address(name, definitions, &own, &files)?;
        let is_a_nodes_name =
            matches!(name, TargetName::Literal(_)) || definitions.iter().any(|it| it.is_from_puppetdb);
        let name = uri::without_password(name.text());
        let is_localhost = name == "localhost";
        let transport =
            uri.transport.or(own.transport()?).or(is_localhost.then(|| "local".into())).or(files.transport()?);
        let (host, mut login) = match transport.as_deref().unwrap_or("ssh") {
            "ssh" => {
                let ssh = |layers: &LoginLayers| layers.ssh_login(self.project, self.passwords);
                (uri.host, uri.login.or(&ssh(&own)?).or(self.flags).or(&ssh(&files)?))
            }
            // A machine whose host name was never set reports under this name.
            "local" if is_localhost && is_a_nodes_name => {
                return Err(Problem::usage("a node is called localhost, and that name would run on this machine")
                    .next("Leave that node out, and give it a certname of its own."));
            }
            "local" => {
                let login = own.local_login(self.passwords)?.or(self.flags).or(&files.local_login(self.passwords)?);
                (THIS_MACHINE.into(), Login { local: Some(true), ..login })
            }
            other => {
                return Err(Problem::usage(format!("{name} needs the transport `{other}`, which is not supported"))
                    .next("Only ssh and local are. Leave that target out, or write it as ssh://HOST."));
            }
        };
        let features: IndexSet<&String> = data.iter().flat_map(|data| &data.features).collect();
        login.features = (!features.is_empty()).then(|| features.into_iter().cloned().collect());
        Ok(Target { name, host, login })
    }

    fn inventory_layers<'b>(&'b self, data: impl Iterator<Item = &'b GroupData>) -> LoginLayers<'b> {
        let source = self.inventory.source.as_deref().unwrap_or_default();
        let layers = data.filter(|data| !data.config.is_null()).map(|data| LoginLayer { config: &data.config, source });
        LoginLayers { layers: layers.collect(), answers: &self.inventory.answers }
    }

    fn file_layers(&self) -> LoginLayers<'_> {
        let files = self.project.files().iter().zip(&self.file_names).rev();
        let layers = files.filter_map(|(file, source)| Some(LoginLayer { config: file.transport_config()?, source }));
        LoginLayers { layers: layers.collect(), answers: &self.inventory.answers }
    }
}

fn address(name: &TargetName, definitions: &[TargetDefinition], own: &LoginLayers, files: &LoginLayers) -> Result<Uri> {
    let host = |host: String| Uri { host, ..Uri::default() };
    match (name, definitions.iter().find_map(|definition| definition.uri.as_ref())) {
        (_, Some(uri)) => Uri::parse(uri),
        _ if !definitions.is_empty() => Ok(host(own.host()?.or(files.host()?).unwrap_or_else(|| name.text().into()))),
        (TargetName::Uri(uri), None) => Uri::parse(uri),
        (TargetName::Literal(certname), None) => Ok(host(certname.clone())),
    }
}

impl TargetName {
    /// The same for every spelling of one target, and the lower case of that target's own name.
    pub fn key(&self) -> String {
        uri::without_password(self.text()).to_lowercase()
    }

    pub fn text(&self) -> &str {
        let (Self::Uri(text) | Self::Literal(text)) = self;
        text
    }
}

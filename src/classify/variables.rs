//! A node's top scope, as far as it can be known without compiling.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde_json::Value;

use super::hiera::key::{self, KeySegment};
use crate::problem::Result;
use crate::source::mask::MASK;

/// Variables that the compiler sets as it goes.
const COMPILER_VARIABLES: [&str; 11] = [
    "servername",
    "serverip",
    "serverversion",
    "calling_class",
    "calling_class_path",
    "calling_module",
    "caller_module_name",
    "module_name",
    "name",
    "title",
    "server_facts",
];

/// A row of `inventory`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NodeFacts {
    pub certname: String,
    pub environment: Value,
    pub facts: Value,
    pub trusted: Value,
    /// Set where only some facts were fetched.
    #[serde(skip)]
    pub(super) projection: Option<Arc<Projection>>,
}

/// Which facts were fetched, and which others turned out to be needed.
#[derive(Debug, Default)]
pub(super) struct Projection {
    pub fetched: BTreeSet<String>,
    lacking: Mutex<BTreeSet<String>>,
}

impl Projection {
    /// Stands for `$facts` as a whole.
    pub const EVERY_FACT: &str = "";

    pub fn of(fetched: BTreeSet<String>) -> Arc<Self> {
        Arc::new(Self { fetched, lacking: Mutex::default() })
    }

    pub fn lacking(&self) -> BTreeSet<String> {
        self.lacking.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl NodeFacts {
    pub fn new(certname: String, environment: Value, facts: Value, trusted: Value) -> Self {
        Self { certname, environment, facts, trusted, projection: None }
    }

    pub(super) fn fact(&self, name: &str) -> Option<&Value> {
        self.need(name);
        self.facts.get(name).filter(|value| !value.is_null())
    }

    /// Whether its Puppet is strict by default, as from version 8. `None` if no fact has the version.
    pub fn is_strict(&self) -> Option<bool> {
        let facts = ["puppetversion", "clientversion", "aio_agent_version"].map(|name| self.fact(name));
        let major =
            facts.into_iter().flatten().find_map(|version| version.as_str()?.split('.').next()?.parse::<u32>().ok());
        major.map(|major| major >= 8)
    }

    fn need(&self, name: &str) {
        if let Some(projection) = self.projection.as_ref().filter(|projection| !projection.fetched.contains(name)) {
            projection.lacking.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        }
    }

    /// Old agents and imported archives store no trusted data, but Puppet always derives this much from the name.
    pub fn trusted(&self) -> Cow<'_, Value> {
        if self.trusted.get("certname").is_some() {
            return Cow::Borrowed(&self.trusted);
        }
        let (hostname, domain) = self.certname.split_once('.').unwrap_or((&self.certname, ""));
        let extensions = self.trusted.get("extensions");
        Cow::Owned(serde_json::json!({
            "certname": self.certname, "hostname": hostname, "domain": domain, "extensions": extensions,
        }))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum VariableValue {
    /// Null where a hash has no such key.
    Known(Value),
    /// No fact, manifest or classifier sets this variable.
    Unset,
    /// Why it cannot be known.
    Unknown(String),
}

/// The scopes that every class can see.
#[derive(Clone, Copy)]
pub enum TopLevel {
    Top,
    Node,
}

#[derive(Clone)]
pub struct Variables<'a> {
    pub node: &'a NodeFacts,
    /// By manifests and the external classifier. These hide facts of the same names.
    assigned: HashMap<String, VariableValue>,
    /// By the node's block. `$::name` does not see these.
    in_node_block: HashMap<String, VariableValue>,
    /// Whether a classifier that could not be asked may have set others.
    pub may_lack_parameters: bool,
}

impl<'a> Variables<'a> {
    pub fn of(node: &'a NodeFacts) -> Self {
        Self { node, assigned: HashMap::new(), in_node_block: HashMap::new(), may_lack_parameters: false }
    }

    pub fn assign(&mut self, name: &str, reading: VariableValue) {
        self.assigned.insert(name.into(), reading);
    }

    pub fn assign_at(&mut self, level: TopLevel, name: &str, reading: VariableValue) {
        match level {
            TopLevel::Top => self.assign(name, reading),
            TopLevel::Node => _ = self.in_node_block.insert(name.into(), reading),
        }
    }

    /// Reads a variable, named by the first segment, and digs into it by the rest.
    pub fn read(&self, path: &[KeySegment]) -> Result<VariableValue> {
        let Some((KeySegment::Name(name), mut rest)) = path.split_first() else { return Ok(VariableValue::Unset) };
        let in_node_block = self.in_node_block.get(name);
        let name = name.strip_prefix("::").unwrap_or(name);
        let trusted;
        let root = match (in_node_block.or(self.assigned.get(name)), name, rest) {
            (Some(VariableValue::Known(value)), ..) => value,
            (Some(other), ..) => return Ok(other.clone()),
            (_, "facts", [KeySegment::Name(fact), deeper @ ..]) => {
                rest = deeper;
                self.node.fact(fact).unwrap_or(&Value::Null)
            }
            (_, "facts", _) => {
                self.node.need(Projection::EVERY_FACT);
                &self.node.facts
            }
            (_, "trusted", _) => {
                trusted = self.node.trusted();
                &*trusted
            }
            (_, "environment", _) => &self.node.environment,
            (_, "server_facts", [KeySegment::Name(key)]) if key == "environment" => {
                return Ok(VariableValue::Known(self.node.environment.clone()));
            }
            _ if name.contains("::") || COMPILER_VARIABLES.contains(&name) => {
                return Ok(VariableValue::Unknown(format!("only the compiler knows ${name}")));
            }
            _ => match self.node.fact(name) {
                Some(value) => value,
                None if name == "clientcert" => return Ok(VariableValue::Known(self.node.certname.as_str().into())),
                None if self.may_lack_parameters => {
                    return Ok(VariableValue::Unknown(format!(
                        "the external classifier, which was not asked, may set ${name}"
                    )));
                }
                None => return Ok(VariableValue::Unset),
            },
        };
        if root == MASK {
            return Ok(VariableValue::Known(root.clone()));
        }
        Ok(VariableValue::Known(key::dig(root, rest)?.cloned().unwrap_or_default()))
    }
}

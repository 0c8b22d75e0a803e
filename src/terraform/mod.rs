//! Which machines Terraform or OpenTofu has made, and which nodes they are.
//!
//! Start at [`check`]. `files.rs` finds the states, `state.rs` reads [`Machine`]s from one, and `matching.rs` pairs
//! them with nodes.

mod files;
mod matching;
mod nodes;
mod pools;
mod providers;
mod state;

use std::collections::BTreeMap;
use std::net::IpAddr;

pub use self::files::{read_state, read_states};
pub use self::matching::{Evidence, MachineMatch, MatchState};
use self::pools::Pool;
pub use self::state::instances_in;
use crate::config::terraform::TerraformSettings;
use crate::pql::Scope;
use crate::problem::Result;
use crate::source::Source;

pub const WHY_UNKNOWN: &str =
    "No fact names an unknown node's autoscaling group. Turn on instance_metadata_tags in its launch template.";

/// All that is kept of states, which also hold secrets.
#[derive(Clone, Debug, Default)]
pub struct Provisioned {
    pub machines: Vec<Machine>,
    pub pools: Vec<Pool>,
    /// The types that look like machines and are not known, each with its number of resources.
    pub skipped: BTreeMap<String, usize>,
}

impl Provisioned {
    pub fn warning(&self) -> Option<String> {
        let types: Vec<String> = self.skipped.iter().map(|(kind, count)| format!("{kind} ({count})")).collect();
        (!types.is_empty()).then(|| {
            format!(
                "not checked, though they look like machines: {}. Describe them under [terraform.types].",
                types.join(", ")
            )
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Machine {
    /// As in `aws_instance.web["a"]`.
    pub resource: String,
    /// As in `module.shop.module.web[0]`; `None` for the root module.
    pub module: Option<String>,
    pub workspace: String,
    pub state_file: String,
    pub id: Option<String>,
    pub names: Vec<String>,
    pub addresses: Vec<IpAddr>,
}

impl Machine {
    /// Terraform's own name for it.
    pub fn full_address(&self) -> String {
        self.module.as_ref().map_or_else(|| self.resource.clone(), |module| format!("{module}.{}", self.resource))
    }
}

/// Machines are matched against every active node, so that a narrow scope makes none look missing. Only nodes in the
/// scope can be orphaned.
pub async fn check(
    provisioned: Provisioned,
    source: &dyn Source,
    scope: &Scope,
    settings: &TerraformSettings,
) -> Result<Vec<MachineMatch>> {
    let mut nodes = nodes::identities(source, scope, &settings.id_facts).await?;
    if !provisioned.pools.is_empty() {
        let mut facts = pools::facts(source, scope).await?;
        for node in &mut nodes {
            node.pool = facts.remove(&node.certname).unwrap_or_default();
        }
    }
    Ok(matching::findings(provisioned, &nodes))
}

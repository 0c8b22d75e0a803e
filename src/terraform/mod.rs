//! Which machines Terraform or OpenTofu has made, and which nodes they are.
//!
//! Start at [`check`]. `files.rs` finds the states, `state.rs` reads [`Machine`]s from one, and `matching.rs` pairs
//! them with nodes.

mod files;
mod matching;
mod nodes;
mod state;

use std::net::IpAddr;

pub use self::files::read_states;
pub use self::matching::{Evidence, MachineMatch, MatchState};
use crate::config::terraform::TerraformSettings;
use crate::pql::Scope;
use crate::problem::Result;
use crate::source::Source;

/// All that is kept of a state, which also holds secrets.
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
    machines: Vec<Machine>,
    source: &dyn Source,
    scope: &Scope,
    settings: &TerraformSettings,
) -> Result<Vec<MachineMatch>> {
    Ok(matching::findings(machines, &nodes::identities(source, scope, &settings.id_facts).await?))
}

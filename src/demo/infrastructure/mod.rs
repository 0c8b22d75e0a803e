//! The code and the Terraform state behind the demo's fleet.
//!
//! Start at [`control_repo`] and [`machines`].

mod releases;

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use self::releases::{SIMULATED, SimulatedCatalogs};
use super::fleet::{Condition, DemoFleet, DemoNode, Flavour, NodeRole};
use crate::problem::{Result, ResultExt};
use crate::terraform::Machine;

/// Files, each after a line of `--- PATH`. It holds the newest release, so nodes on the one before lack a class.
const CONTROL_REPO: &str = include_str!("control-repo.txt");

/// Writes the control repository below `scratch`, unless it is there already.
pub fn control_repo(scratch: &Path) -> Result<PathBuf> {
    let root = scratch.join("control-repo");
    let write = || {
        let draft = tempfile::tempdir_in(scratch)?;
        for (name, content) in CONTROL_REPO.split("--- ").filter_map(|file| file.split_once('\n')) {
            let path = draft.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(draft.path()))?;
            fs::write(path, content)?;
        }
        releases::commit_each(draft.path()).map_err(std::io::Error::other)?;
        // Another screen may have got there first.
        fs::rename(draft.path(), &root).or_else(|error| if root.is_dir() { Ok(()) } else { Err(error) })
    };
    if !root.is_dir() {
        write().or_failed("cannot write the demo's control repository")?;
    }
    Ok(root)
}

/// The database servers are physical, and two machines were made whose first boot failed.
pub fn machines(fleet_size: usize) -> Vec<Machine> {
    let fleet = DemoFleet::new(Flavour::Demo, fleet_size, Timestamp::UNIX_EPOCH);
    let living = fleet.nodes().filter(|node| node.role != NodeRole::Db && node.condition != Condition::Deactivated);
    living.chain(unborn(&fleet)).map(|node| machine(&node)).collect()
}

/// The machines whose first boot failed. They are beyond the fleet, so its store has nothing of them.
pub(super) fn unborn(fleet: &DemoFleet) -> impl Iterator<Item = DemoNode> {
    let next = (fleet.size..).map(|index| fleet.node(index)).filter(|node| node.role == NodeRole::Web);
    next.take(2).map(|node| DemoNode { condition: Condition::NeverReported, ..node })
}

fn machine(node: &DemoNode) -> Machine {
    Machine {
        resource: format!("openstack_compute_instance_v2.node[\"{}\"]", node.hostname()),
        module: Some(format!("module.{}_{}", node.role, node.datacenter)),
        workspace: node.environment.into(),
        state_file: "the demo's state".into(),
        id: None,
        names: vec![node.certname.clone()],
        addresses: node.address.parse().into_iter().collect(),
    }
}

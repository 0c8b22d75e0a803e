//! Pending updates and reboots, from the facts of the os_patching and puppetlabs-apt modules.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::pql::{Entity, Expr};
use crate::problem::Result;
use crate::source::queries::ScopedSource;
use crate::text::natural_order;

/// Puppet Enterprise's fact has the same shape.
const OS_PATCHING: [&str; 2] = ["os_patching", "pe_patch"];
/// Its warnings that a list is missing or old.
const STALE_LISTS: [&str; 4] = ["update_file", "update_file_time", "security_update_file", "sec_update_file_time"];
const APT_UPDATES: [&str; 2] = ["apt_package_updates", "apt_package_dist_updates"];
const APT_SECURITY: [&str; 2] = ["apt_package_security_updates", "apt_package_security_dist_updates"];
const APT_HAS_UPDATES: &str = "apt_has_updates";
const APT_REBOOT: &str = "apt_reboot_required";

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Pending {
    Reboot,
    Security,
    Update,
    /// The node has no such facts, or its own say that they cannot be trusted.
    Unknown,
}

pub struct Patch {
    pub pending: Pending,
    pub package: Option<String>,
    pub nodes: Vec<String>,
}

pub struct Patches {
    /// By urgency, then most widespread first.
    pub rows: Vec<Patch>,
    pub up_to_date: usize,
}

impl Patches {
    pub async fn load(fleet: &ScopedSource) -> Result<Self> {
        #[derive(Deserialize)]
        struct Fact {
            certname: String,
            name: String,
            value: Value,
        }
        let wanted = [OS_PATCHING, APT_UPDATES, APT_SECURITY, [APT_HAS_UPDATES, APT_REBOOT]].concat();
        let facts = fleet.rows::<Fact>("facts[certname, name, value] {}", Expr::one_of("name", wanted));
        let (mut certnames, facts) = tokio::try_join!(fleet.names(Entity::Nodes, None), facts)?;
        certnames.sort_by(|a, b| natural_order(a, b));
        let mut by_node: HashMap<String, Map<String, Value>> = HashMap::new();
        for Fact { certname, name, value } in facts {
            by_node.entry(certname).or_default().insert(name, value);
        }
        let mut alike: BTreeMap<(Pending, Option<String>), Vec<String>> = BTreeMap::new();
        let mut up_to_date = 0;
        for certname in certnames {
            let pending = pending_on(&Value::Object(by_node.remove(&certname).unwrap_or_default()));
            up_to_date += usize::from(pending.is_empty());
            for patch in pending {
                alike.entry(patch).or_default().push(certname.clone());
            }
        }
        let mut rows: Vec<Patch> =
            alike.into_iter().map(|((pending, package), nodes)| Patch { pending, package, nodes }).collect();
        rows.sort_by_key(|patch| (patch.pending, std::cmp::Reverse(patch.nodes.len())));
        Ok(Self { rows, up_to_date })
    }
}

/// With `stringify_facts`, and under Facter 1, a list is one text with commas.
fn packages_in(list: &Value) -> Vec<&str> {
    let names: Vec<&str> = match list {
        Value::String(text) => text.split(',').collect(),
        other => other.as_array().into_iter().flatten().filter_map(Value::as_str).collect(),
    };
    names.into_iter().map(str::trim).filter(|name| !name.is_empty()).collect()
}

fn pending_on(facts: &Value) -> Vec<(Pending, Option<String>)> {
    let is = |value: &Value, truth: bool| {
        *value == truth || value.as_str().and_then(|text| text.parse().ok()) == Some(truth)
    };
    let patching = OS_PATCHING.iter().map(|name| &facts[name]).find(|fact| !fact.is_null()).unwrap_or(&Value::Null);
    let updates = APT_UPDATES.iter().map(|name| &facts[name]).chain([&patching["package_updates"]]);
    let security = APT_SECURITY.iter().map(|name| &facts[name]).chain([&patching["security_package_updates"]]);
    let mut packages: BTreeMap<&str, Pending> =
        updates.flat_map(packages_in).map(|name| (name, Pending::Update)).collect();
    packages.extend(security.flat_map(packages_in).map(|name| (name, Pending::Security)));

    // Until its cron job has run, os_patching gives an empty list with a warning. One that blocks patching is elsewhere.
    let warnings = patching["blocked_reasons"].as_array().into_iter().flatten().chain([&patching["warnings"]]);
    let is_stale = warnings.into_iter().any(|warnings| STALE_LISTS.iter().any(|name| warnings.get(name).is_some()));
    let is_known = (patching["package_updates"].is_array() && !is_stale)
        || is(&facts[APT_HAS_UPDATES], false)
        || APT_UPDATES.iter().any(|name| !facts[name].is_null());
    let needs_reboot = is(&facts[APT_REBOOT], true) || is(&patching["reboots"]["reboot_required"], true);

    let whole_node = [(Pending::Reboot, needs_reboot), (Pending::Unknown, !is_known)];
    let whole_node = whole_node.into_iter().filter(|(_, holds)| *holds).map(|(pending, _)| (pending, None));
    whole_node.chain(packages.into_iter().map(|(name, pending)| (pending, Some(name.into())))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_list_that_can_be_trusted_means_up_to_date() {
        assert_eq!(pending_on(&json!({"apt_has_updates": false})), []);
        assert_eq!(pending_on(&json!({"os_patching": {"package_updates": [], "warnings": {}}})), []);
        for facts in [
            json!({}),
            json!({"apt_has_updates": true}),
            json!({"apt_reboot_required": false}),
            json!({"os_patching": "text"}),
            json!({"os_patching": {"package_updates": [], "warnings": {"update_file": "not found"}}}),
            json!({"os_patching": {"package_updates": [], "warnings": {"security_update_file": "not found"}}}),
            json!({"os_patching": {"package_updates": [], "warnings": {"sec_update_file_time": "old"}}}),
            json!({"os_patching": {"package_updates": [], "blocked_reasons": [{"update_file_time": "old"}]}}),
        ] {
            assert_eq!(pending_on(&facts), [(Pending::Unknown, None)], "{facts}");
        }
    }

    #[test]
    fn a_security_update_is_listed_once() {
        let facts = json!({"apt_package_updates": "curl,tzdata", "apt_package_security_updates": ["curl"], "apt_reboot_required": "true"});
        let expected = [
            (Pending::Reboot, None),
            (Pending::Security, Some("curl".into())),
            (Pending::Update, Some("tzdata".into())),
        ];
        assert_eq!(pending_on(&facts), expected);
    }
}

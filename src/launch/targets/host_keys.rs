//! Host keys from the nodes' `ssh` fact, for machines that are too short-lived for known_hosts.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use crate::pql::{Entity, Expr, Query, Scope};
use crate::problem::Result;
use crate::session::Session;
use crate::transport::Target;

#[derive(Deserialize)]
struct SshFact {
    certname: String,
    value: Value,
}

/// Gives each target that asks for it the keys in the fact of the node with its name.
pub async fn add_from_facts(session: &Session, targets: &mut [Target]) -> Result<()> {
    let by_default = session.settings().ssh.host_keys_from_facts;
    let wants = |target: &&mut Target| target.login.host_keys_from_facts.unwrap_or(by_default) && !target.is_local();
    let targets: Vec<&mut Target> = targets.iter_mut().filter(wants).collect();
    if targets.is_empty() {
        return Ok(());
    }
    let names: Vec<String> = targets.iter().map(|target| target.name.to_lowercase()).collect();
    let query = Query::of(Entity::Facts).select(["certname", "value"]).and(Expr::one_of("name", ["ssh"]));
    let fetched = async { session.source().await?.rows::<SshFact>(&Scope::of_names(&names).narrow(query)).await };
    let facts = fetched.await.map_err(|problem| problem.within("cannot read the nodes' host keys"))?;
    let keys: HashMap<_, _> = facts.into_iter().map(|fact| (fact.certname, keys_in(&fact.value))).collect();
    for (target, name) in targets.into_iter().zip(names) {
        target.login.fact_host_keys = Some(keys.get(&name).cloned().unwrap_or_default());
    }
    Ok(())
}

/// A node writes its own facts, and these go into a known_hosts file, so each must be two plain words.
fn keys_in(fact: &Value) -> Vec<String> {
    let is_plain =
        |word: &&str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "+/=-".contains(c));
    let key = |entry: &Value| {
        Some(format!("{} {}", entry["type"].as_str().filter(is_plain)?, entry["key"].as_str().filter(is_plain)?))
    };
    fact.as_object().into_iter().flat_map(|by_algorithm| by_algorithm.values()).filter_map(key).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fact_adds_no_line_of_its_own_to_known_hosts() {
        let fact = json!({
            "ed25519": {"type": "ssh-ed25519", "key": "AAAA+/=", "fingerprints": {}},
            "rsa": {"type": "ssh-rsa", "key": "AAAA\n@cert-authority * ssh-rsa BBBB"},
            "dsa": {"key": "AAAA"},
        });
        assert_eq!(keys_in(&fact), ["ssh-ed25519 AAAA+/="]);
    }
}

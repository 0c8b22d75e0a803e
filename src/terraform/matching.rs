//! Pairs machines with nodes, on the strongest evidence first.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use serde_json::json;
use strum::VariantArray;

use super::nodes::Identity;
use super::pools::{self, Membership};
use super::{Machine, Provisioned};
use crate::model::Table;
use crate::text;

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum MatchState {
    /// Provisioned, but no node.
    Missing,
    /// Several nodes fit the machine, or several machines fit its node.
    Ambiguous,
    /// A node in the scope that no state has.
    Orphaned,
    /// A node that no state has, but which may be in one of its autoscaling groups.
    Unknown,
    /// A member of an autoscaling group or another pool.
    Pooled,
    Matched,
}

impl MatchState {
    /// With the number of findings in each. Those that only a pool can give are left out when there are none.
    pub fn tally(findings: &[MachineMatch]) -> impl Iterator<Item = (Self, usize)> {
        let counts =
            Self::VARIANTS.iter().map(|&state| (state, findings.iter().filter(|it| it.state == state).count()));
        counts.filter(|(state, count)| *count > 0 || !matches!(state, Self::Unknown | Self::Pooled))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Evidence {
    Id,
    Name,
    /// The first label of a name, where the other side has no domain.
    #[strum(to_string = "short name")]
    ShortName,
    Address,
}

#[derive(Clone, Debug)]
pub struct MachineMatch {
    pub state: MatchState,
    /// The certname of a matched or orphaned node, or else the machine's name.
    pub name: String,
    /// One certname, none for a missing machine, or every candidate for an ambiguous one.
    pub nodes: Vec<String>,
    pub evidence: Option<Evidence>,
    pub machine: Option<Machine>,
    /// The resource whose member a pooled node is.
    pub pool: Option<String>,
}

impl MachineMatch {
    pub fn table(findings: &[Self]) -> Table {
        let row = |finding: &Self| {
            let machine = finding.machine.as_ref();
            vec![
                json!(finding.state.to_string()),
                json!(finding.name),
                json!(finding.match_text()),
                json!(finding.address()),
                json!(machine.map(|machine| &machine.workspace)),
                json!(machine.and_then(|machine| machine.module.as_ref())),
                json!(machine.map(|machine| &machine.resource).or(finding.pool.as_ref())),
            ]
        };
        Table::new(&["state", "name", "match", "address", "workspace", "module", "resource"], findings.iter().map(row))
    }

    /// Where to reach the machine.
    pub fn address(&self) -> Option<IpAddr> {
        self.machine.as_ref()?.addresses.first().copied()
    }

    pub fn match_text(&self) -> Option<String> {
        let evidence = self.evidence?;
        Some(if self.state == MatchState::Ambiguous {
            format!("{evidence}: {}", self.nodes.join(", "))
        } else {
            evidence.to_string()
        })
    }
}

impl Evidence {
    /// What a side is known by. A machine and a node fit if they share one of these.
    fn keys<'a>(
        self,
        ids: &[String],
        names: impl Iterator<Item = &'a String>,
        addresses: &[IpAddr],
        is_node: bool,
    ) -> Vec<String> {
        let names = names.map(|name| name.trim_end_matches('.').to_lowercase());
        match self {
            Self::Id => ids.iter().map(|id| id.to_lowercase()).collect(),
            Self::Address => addresses.iter().map(IpAddr::to_string).collect(),
            Self::Name => names.collect(),
            // `web1.a` must not fit `web1.b`, so a key says which side has the domain.
            Self::ShortName => {
                let key = |name: String| match name.split_once('.') {
                    _ if name.parse::<IpAddr>().is_ok() => name,
                    Some((host, _)) => format!("{host} {is_node}"),
                    None => format!("{name} {}", !is_node),
                };
                names.map(key).collect()
            }
        }
    }

    fn of_machine(self, machine: &Machine) -> Vec<String> {
        let ids: Vec<String> =
            machine.id.iter().cloned().chain(machine.id.as_deref().and_then(as_firmware_shows)).collect();
        self.keys(&ids, machine.names.iter(), &machine.addresses, false)
    }

    fn of_node(self, node: &Identity) -> Vec<String> {
        // A node with a domain has a bare `hostname` too, which says nothing more.
        let is_covered = |name: &str| {
            node.names
                .iter()
                .chain([&node.certname])
                .any(|full| full.split_once('.').is_some_and(|(host, _)| host == name))
        };
        let names = node.names.iter().filter(|name| !is_covered(name));
        self.keys(&node.ids, names.chain([&node.certname]), &node.addresses, true)
    }
}

/// VMware and Hyper-V guests see the first three fields of their UUID in the other byte order.
fn as_firmware_shows(uuid: &str) -> Option<String> {
    let mut fields = uuid.split('-').map(|field| hex::decode(field).ok()).collect::<Option<Vec<_>>>()?;
    for field in fields.get_mut(..3)? {
        field.reverse();
    }
    Some(fields.iter().map(hex::encode).collect::<Vec<_>>().join("-"))
}

/// The nodes that a machine could be, by their indexes, and the evidence that last narrowed them.
#[derive(Clone, Default)]
struct Candidates {
    nodes: BTreeSet<usize>,
    evidence: Option<Evidence>,
    is_settled: bool,
}

/// Worst first. Weaker evidence can choose among the candidates of stronger evidence, but never go against it.
pub fn findings(Provisioned { machines, pools, .. }: Provisioned, nodes: &[Identity]) -> Vec<MachineMatch> {
    let mut candidates = vec![Candidates::default(); machines.len()];
    let mut is_taken = vec![false; nodes.len()];
    for &evidence in Evidence::VARIANTS {
        let mut by_key: HashMap<String, BTreeSet<usize>> = HashMap::new();
        for (index, node) in nodes.iter().enumerate().filter(|(index, _)| !is_taken[*index]) {
            for key in evidence.of_node(node) {
                _ = by_key.entry(key).or_default().insert(index);
            }
        }
        let mut suitors = vec![0; nodes.len()];
        let mut narrowed = Vec::new();
        for (machine, known) in machines.iter().zip(&mut candidates).filter(|(_, known)| !known.is_settled) {
            let keys = evidence.of_machine(machine);
            let fitting = keys.iter().filter_map(|key| by_key.get(key)).flatten().copied();
            let fitting: BTreeSet<_> =
                fitting.filter(|node| known.nodes.is_empty() || known.nodes.contains(node)).collect();
            if !fitting.is_empty() {
                for &node in fitting.iter() {
                    suitors[node] += 1;
                }
                *known = Candidates { nodes: fitting, evidence: Some(evidence), is_settled: false };
                narrowed.push(known);
            }
        }
        for known in narrowed {
            if let Some(&node) = known.nodes.first().filter(|&&node| known.nodes.len() == 1 && suitors[node] == 1) {
                known.is_settled = true;
                is_taken[node] = true;
            }
        }
        for known in candidates.iter_mut().filter(|known| !known.is_settled) {
            known.nodes.retain(|&node| !is_taken[node]);
        }
    }
    let spoken_for: BTreeSet<usize> = candidates.iter().flat_map(|known| &known.nodes).copied().collect();
    let orphans = nodes.iter().enumerate().filter(|(index, node)| node.is_in_scope && !spoken_for.contains(index));
    let orphans = orphans.map(|(_, node)| {
        let (state, pool) = match pools::membership(&pools, node) {
            Membership::Member(pool) => (MatchState::Pooled, Some(pool.address.clone())),
            Membership::Unknown => (MatchState::Unknown, None),
            Membership::None => (MatchState::Orphaned, None),
        };
        let name = node.certname.clone();
        MachineMatch { state, nodes: vec![name.clone()], name, evidence: None, machine: None, pool }
    });
    let of_machines = machines.into_iter().zip(candidates).map(|(machine, known)| finding(machine, &known, nodes));
    let mut findings: Vec<_> = of_machines.chain(orphans).collect();
    findings.sort_by(|a, b| a.state.cmp(&b.state).then_with(|| text::natural_order(&a.name, &b.name)));
    findings
}

fn finding(machine: Machine, known: &Candidates, nodes: &[Identity]) -> MachineMatch {
    let mut certnames: Vec<String> = known.nodes.iter().map(|&node| nodes[node].certname.clone()).collect();
    certnames.sort();
    let own_name = || machine.names.first().cloned().unwrap_or_else(|| machine.full_address());
    let (state, name) = match certnames.first() {
        Some(certname) if known.is_settled => (MatchState::Matched, certname.clone()),
        Some(_) => (MatchState::Ambiguous, own_name()),
        None => (MatchState::Missing, own_name()),
    };
    let evidence = known.evidence.filter(|_| state != MatchState::Missing);
    MachineMatch { state, name, nodes: certnames, evidence, machine: Some(machine), pool: None }
}
